"""Gathering the parameters that a search ranges over."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

from resamplr.core.checks import shown, verb
from resamplr.core.errors import ArgumentError
from resamplr.formula.design import Preprocessor
from resamplr.models.base import Model
from resamplr.models.wrapped import SklearnModel
from resamplr.post.tailors import Tailor
from resamplr.tuning.catalogue import usual_parameter
from resamplr.tuning.dials import Parameter, ParameterSet, as_parameter
from resamplr.workflows.single import AnyModel, Workflow, gather_workflow

__all__ = ["extract_parameter_dials", "extract_parameter_set_dials", "parameters"]

Tunable: TypeAlias = Workflow | AnyModel | Preprocessor | Tailor
Ranges: TypeAlias = Parameter | ParameterSet | Tunable | Mapping[str, object] | Sequence[object]
"""Whatever `parameters` can make a set of."""


@verb
def parameters(*members: Ranges, **named: Parameter | Collection[object]) -> ParameterSet:
    """A set of parameters, for the grid functions or for `param_info`.

    Parameters
    ----------
    *members : parameters, sets of them, or dicts or lists of them
        A parameter goes by its own name. A model, recipe or workflow stands for those that it
        marks with `tune()`.
    **named : parameters or lists of values
        By id.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.parameters(rs.penalty(range=(-4, 0)), lat_df=rs.deg_free(), kind=["a", "b"])
    A set of 3 parameters
    id       range
    penalty  0.0001 to 1 on a log10 scale
    lat_df   1 to 5
    kind     'a', 'b'
    """
    found: dict[str, Parameter] = {}
    for member in (*members, named):
        for id, parameter in _members(member).items():
            if id in found:
                raise ArgumentError(
                    f"Two parameters go by the id {id!r}.\n"
                    f"Name one, as in {id}_2=rs.{parameter.name}()."
                )
            found[id] = parameter
    return ParameterSet(found)


@verb
def extract_parameter_set_dials(x: Tunable, /) -> ParameterSet:
    """The usual range of each argument that a workflow, or a part of one, marks with `tune()`.

    The arguments of a scikit-learn estimator have none: set theirs with ``update``.

    Examples
    --------
    >>> import resamplr as rs
    >>> spec = rs.linear_reg(penalty=rs.tune(), mixture=rs.tune())
    >>> spec.extract_parameter_set_dials().update(penalty=rs.penalty(range=(-3, -1)))
    A set of 2 parameters
    id       range
    penalty  0.001 to 0.1 on a log10 scale
    mixture  0.05 to 1
    """
    if not _is_tunable(x):
        raise ArgumentError(f"This verb needs a workflow, a model or a recipe, not {shown(x)}.")
    flow = gather_workflow([x])
    found = {}
    for id, (name, step, _) in flow.tunable().items():
        foreign = step is None and isinstance(flow.model, SklearnModel)  # its names mean otherwise
        found[id] = (None if foreign else usual_parameter(name, step)) or Parameter(id, id)
    return ParameterSet(found)


@verb
def extract_parameter_dials(x: Tunable | ParameterSet, /, parameter: str) -> Parameter:
    """One parameter, by its id, of a workflow, a model, a recipe or a set of parameters.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.linear_reg(penalty=rs.tune()).extract_parameter_dials("penalty")
    Amount of regularisation: 1e-10 to 1 on a log10 scale
    """
    return (x if isinstance(x, ParameterSet) else extract_parameter_set_dials(x))[parameter]


def _is_tunable(x: object) -> bool:
    return isinstance(x, Workflow | Model | Preprocessor | Tailor) or hasattr(x, "get_params")


def _members(member: Any) -> dict[str, Parameter]:
    if isinstance(member, ParameterSet):
        return member.members
    if isinstance(member, Mapping):
        return {str(id): as_parameter(given, id) for id, given in member.items()}
    if isinstance(member, list | tuple):
        return parameters(*member).members
    if _is_tunable(member):
        return extract_parameter_set_dials(member).members
    if isinstance(member, Parameter) and member.name:
        return {member.name: member}
    if isinstance(member, Parameter):
        raise ArgumentError("A parameter of your own needs an id: write alpha=..., for example.")
    hint = f" Write {member.__name__}(), with parentheses." if hasattr(member, "__name__") else ""
    raise ArgumentError(f"A parameter must be one such as rs.penalty(), not {shown(member)}.{hint}")
