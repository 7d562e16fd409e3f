"""The range of a tuning parameter, and sets of them, as in dials."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

import resamplr
from resamplr.core.checks import (
    check_choice,
    check_count,
    check_flag,
    check_number,
    is_number,
    plural,
    preview,
    shown,
    suggest,
    verb,
)
from resamplr.core.data.frames import Frame
from resamplr.core.data.tables import as_table
from resamplr.core.errors import ArgumentError
from resamplr.core.interface.chaining import Chainable, chained
from resamplr.core.interface.printing import Summary
from resamplr.core.streams import Seed, stream_for
from resamplr.workflows.values import check_grid_size, labels, native

__all__ = [
    "finalize",
    "new_qual_param",
    "new_quant_param",
    "range_get",
    "range_set",
    "unknown",
    "value_sample",
    "value_seq",
]

Range = tuple[float | None, float | None]
RangesT = TypeVar("RangesT", "Parameter", "ParameterSet")

_BASES = {"log10": 10.0, "log2": 2.0, "log": math.e}


class Ends(NamedTuple):
    """The ends of a range. None is unknown."""

    lower: float | None
    upper: float | None


def unknown() -> None:
    """An end of a range that `finalize` or a search fills in from the data. It is None.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.mtry(range=(2, rs.unknown())).range
    (2, None)
    """


@verb
def range_get(parameter: "Parameter", /, original: bool = True) -> Ends:
    """A range's `lower` and `upper` end: as values, or unless `original` on the scale of `trans`.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.penalty(range=(-2, 0)).range_get()
    Ends(lower=0.01, upper=1.0)
    """
    ends = _check_ranged(parameter).range
    if not check_flag(original, arg="original") or not parameter.trans:
        return Ends(*ends)
    return Ends(*(None if end is None else _BASES[parameter.trans] ** end for end in ends))


@verb
def range_set(parameter: "Parameter", /, range: Sequence[float | None]) -> "Parameter":
    """A parameter with another range, on the same scale.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.penalty().range_set((-3, -1))
    Amount of regularisation: 0.001 to 0.1 on a log10 scale
    """
    _check_ranged(parameter)
    if not isinstance(range, list | tuple | np.ndarray) or len(range) != 2:
        raise ArgumentError(f"`range` must be two numbers, such as (1, 10), not {shown(range)}.")
    if parameter.trans is not None:
        check_choice(parameter.trans, _BASES, arg="trans")
    low, high = (None if end is None else parameter._check_end(end) for end in range)
    if low is not None and high is not None and low > high:
        raise ArgumentError(f"`range` runs from {low:g} down to {high:g}. Put the lesser first.")
    return replace(parameter, range=(low, high))


@verb
def value_seq(parameter: "Parameter", /, n: int) -> list[Any]:
    """Up to `n` values of a parameter, evenly spaced on its scale.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.penalty(range=(-2, 0)).value_seq(3)
    [0.01, 0.1, 1.0]
    """
    check_grid_size(n := check_count(n, arg="n"))
    if _check_parameter(parameter).values:
        return list(parameter.values[:n])
    return list(dict.fromkeys(parameter.natural(np.linspace(*parameter.bounds(), n))))


@verb
def value_sample(parameter: "Parameter", /, n: int, *, seed: Seed = None) -> list[Any]:
    """`n` random values of a parameter: those that R draws after ``set.seed(seed)``.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.trees().value_sample(3, seed=1)
    [1017, 1860, 679]
    """
    check_grid_size(n := check_count(n, arg="n"))
    stream = stream_for(seed)
    if _check_parameter(parameter).values:
        return [parameter.values[k] for k in stream.integers(len(parameter.values), n)]
    low, high = parameter.bounds()
    if parameter.type == "integer" and not parameter.trans:
        return parameter.natural(low + stream.integers(int(high - low) + 1, n))
    return parameter.natural(low + (high - low) * stream.uniform(n))


@verb
def finalize(object: RangesT, /, x: Frame) -> RangesT:
    """Fill in the open end of a range, such as that of `mtry`, from a frame of the predictors.

    It takes a parameter or a set of them. `tune_grid` does this itself.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.mtry().finalize(rs.datasets.penguins().drop(columns="species")).range
    (1, 6)
    """
    table = as_table(x, arg="x")
    if not isinstance(object, ParameterSet):
        _check_parameter(object)
    return object.sized(table.n, len(table.names))


@dataclass(frozen=True, eq=False, repr=False)
class Parameter(Chainable):
    """A `range` on the scale of `trans`, or a list of `values`.

    An end of the range that is None depends on the data's number of rows or columns (`counts`).
    """

    name: str
    label: str
    type: str = "double"
    range: Range = (None, None)
    trans: str | None = None
    values: tuple[Any, ...] = ()
    counts: str = ""

    range_get = range_get
    range_set = range_set
    value_seq = value_seq
    value_sample = value_sample
    finalize = finalize

    @property
    def is_open(self) -> bool:
        """Whether an end of the range is still unknown."""
        return not self.values and None in self.range

    def bounds(self) -> tuple[float, float]:
        """The two ends of the range, which must be known."""
        low, high = self.range
        if low is None or high is None:
            raise ArgumentError(
                f"The range of {self.name} depends on the data.\n"
                f"Give it, as in rs.{self.name}(range=(1, 10)), "
                f"or call finalize() with the predictors."
            )
        return low, high

    def natural(self, points: Iterable[float]) -> list[Any]:
        """Points on this parameter's scale, as the values that a model takes."""
        values = [_BASES[self.trans] ** x if self.trans else x for x in map(float, points)]
        return list(map(math.floor, values)) if self.type == "integer" else values

    def scaled(self, value: float) -> float:
        """A value that a model takes, as a point on this parameter's scale."""
        if not self.trans:
            return value
        return math.log(value, _BASES[self.trans]) if value > 0 else self.bounds()[0]

    def sized(self, rows: int, columns: int) -> "Parameter":
        """With any open end set for data of this shape."""
        if not self.is_open or not self.counts:
            return self
        most = rows if self.counts == "rows" else columns
        ends = (max(most // 10, 1), most)
        low, high = (math.log(end, _BASES[self.trans]) for end in ends) if self.trans else ends
        given = zip(self.range, (low, high), strict=True)
        return self.range_set([found if end is None else end for end, found in given])

    def span(self) -> str:
        """The range or the values, in words."""
        if self.values:
            return preview(labels(self.values), 10)
        low, high = ("?" if end is None else f"{self.natural([end])[0]:g}" for end in self.range)
        return f"{low} to {high}" + (f" on a {self.trans} scale" if self.trans else "")

    def _check_end(self, end: object) -> float:
        if self.type == "integer" and not self.trans:
            return check_count(end, arg="range", minimum=0)
        end = check_number(end, arg="range")
        if self.trans and end * math.log10(_BASES[self.trans]) > 30:
            raise ArgumentError(
                f"The range of {self.name} is on a {self.trans} scale, where {end:g} stands for an "
                "absurdly large value.\nGive the exponents, or set trans=None."
            )
        return end

    def _summary(self) -> Summary:
        return Summary(f"{self.label}: {self.span()}")


@dataclass(frozen=True, eq=False, repr=False)
class ParameterSet(Chainable):
    """Parameters by id; see `parameters`."""

    members: dict[str, Parameter]

    finalize = finalize
    extract_parameter_dials = chained(lambda: resamplr.extract_parameter_dials)
    grid_regular = chained(lambda: resamplr.grid_regular)
    grid_random = chained(lambda: resamplr.grid_random)
    grid_space_filling = chained(lambda: resamplr.grid_space_filling)

    def __len__(self) -> int:
        return len(self.members)

    def __iter__(self) -> Iterator[str]:
        return iter(self.members)

    def __getitem__(self, id: str) -> Parameter:
        return self.members[check_choice(id, self.members, arg="id")]

    def update(self, **ranges: Any) -> "ParameterSet":
        """This set with other parameters, or lists of values, for some ids."""
        if unknown := [id for id in ranges if id not in self.members]:
            raise ArgumentError(
                f"The set has no parameter {unknown[0]!r}.\n"
                f"{suggest(unknown[0], self)}Its ids are: {preview(self.members, 20)}."
            )
        return ParameterSet(self.members | {id: as_parameter(v, id) for id, v in ranges.items()})

    def sized(self, rows: int, columns: int) -> "ParameterSet":
        """With any open ends set for data of this shape."""
        return ParameterSet({id: p.sized(rows, columns) for id, p in self.members.items()})

    def _summary(self) -> Summary:
        table = {"id": list(self), "range": [member.span() for member in self.members.values()]}
        return Summary(f"A set of {plural(len(self), 'parameter')}", table if len(self) else None)


@verb
def new_quant_param(
    type: str = "double",
    range: Sequence[float] = (),
    inclusive: Sequence[bool] = (True, True),
    *,
    trans: str | None = None,
    label: str | Mapping[str, str] = "Parameter",
) -> Parameter:
    """A numeric parameter of your own, such as an argument of a scikit-learn estimator.

    Parameters
    ----------
    type : {"double", "integer"}
    range : two numbers
        The least and greatest values, on the scale of `trans`.
    inclusive : two flags, default (True, True)
        Whether each end may itself be tried.
    trans : {"log10", "log2", "log"}, optional
    label : str or dict
        What it is called in print. ``{"alpha": "Ridge penalty"}`` gives it an id too.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.new_quant_param("double", (-3, 2), trans="log10", label="Ridge penalty")
    Ridge penalty: 0.001 to 100 on a log10 scale
    """
    check_choice(type, ("double", "integer"), arg="type")
    parameter = Parameter(*_name_and_label(label), type, trans=trans).range_set(range)
    if parameter.is_open:
        raise ArgumentError(f"`range` must be two numbers, not {shown(range)}.")
    if not isinstance(inclusive, list | tuple) or len(inclusive) != 2:
        raise ArgumentError(f"`inclusive` must be two flags, not {shown(inclusive)}.")
    low, high = parameter.bounds()
    step = 1 if type == "integer" and not trans else 1e-9 * (high - low)
    inward = [0 if check_flag(flag, arg="inclusive") else step for flag in inclusive]
    return parameter.range_set((low + inward[0], high - inward[1]))


@verb
def new_qual_param(
    type: str = "character",
    values: Sequence[str | bool] = (),
    *,
    label: str | Mapping[str, str] = "Parameter",
) -> Parameter:
    """A parameter of your own that takes words or flags. For other objects, give a plain list.

    Parameters
    ----------
    type : {"character", "logical"}
    values : list
    label : str or dict
        As in `new_quant_param`.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.new_qual_param("character", ["gini", "entropy"], label={"criterion": "Impurity"})
    Impurity: 'gini', 'entropy'
    """
    kinds = {"character": str, "logical": bool}
    kind = kinds[check_choice(type, kinds, arg="type")]
    parameter = with_values(Parameter(*_name_and_label(label), type), values)
    if odd := [value for value in parameter.values if not isinstance(value, kind)]:
        raise ArgumentError(
            f"`type` is {type!r}, but `values` holds {shown(odd[0])}.\n"
            "For numbers use new_quant_param(), and for other objects a plain list."
        )
    return parameter


def _name_and_label(label: str | Mapping[str, str]) -> tuple[str, str]:
    if not isinstance(label, Mapping):
        return "", str(label)
    if len(label) != 1:
        raise ArgumentError(f'`label` must be text or {{"id": "text"}}, not {shown(label)}.')
    ((name, text),) = label.items()
    return str(name), str(text)


def with_values(parameter: Parameter, values: Any) -> Parameter:
    """A parameter that takes the given values, which may be any objects."""
    if isinstance(values, str | Mapping) or not hasattr(values, "__len__") or not len(values):
        raise ArgumentError(
            f"{parameter.name!r} needs a parameter such as rs.penalty(), or a list of values, "
            f"not {shown(values)}."
        )
    check_grid_size(len(values))
    return replace(parameter, values=tuple(map(native, values)))


def as_parameter(given: object, id: str) -> Parameter:
    """A parameter, from a parameter or a list of values."""
    if isinstance(given, tuple) and len(given) == 2 and all(map(is_number, given)):
        raise ArgumentError(
            f"{id}={shown(given)} could be a range or two values.\n"
            f"Write rs.new_quant_param(range={shown(given)}), or the list {shown(list(given))}."
        )
    return given if isinstance(given, Parameter) else with_values(Parameter(id, id, "list"), given)


def _check_parameter(parameter: object) -> Parameter:
    if not isinstance(parameter, Parameter):
        raise ArgumentError(
            f"This verb needs a parameter such as rs.penalty(), not {shown(parameter)}."
        )
    return parameter


def _check_ranged(parameter: Parameter) -> Parameter:
    if _check_parameter(parameter).values:
        raise ArgumentError(f"{parameter.name} has a list of values, not a range. Set `values`.")
    return parameter
