"""Several workflows that are evaluated on the same splits."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, TypeAlias

import resamplr
from resamplr.core.checks import check_choice, check_flag, plural, preview, repeats, shown, verb
from resamplr.core.errors import ArgumentError
from resamplr.core.interface.chaining import Chainable, chained
from resamplr.core.interface.printing import Summary
from resamplr.formula.python.translation import as_formula
from resamplr.models.weights import CaseWeights
from resamplr.models.wrapped import SklearnModel
from resamplr.workflows.single import (
    AnyModel,
    AnyPreprocessor,
    Workflow,
    add_case_weights,
    gather_workflow,
)

__all__ = ["WorkflowSet", "option_add", "option_remove", "workflow_set"]


OWN_OPTIONS = ("grid", "param_info", "initial", "iter", "objective")
"""The options in which the workflows of one run may differ."""

_SHARED_OPTIONS = ("resamples", "metrics", "control", "eval_time", "event_level", "extract")


@verb
def option_add(
    flows: "WorkflowSet",
    /,
    *,
    id: str | Sequence[str] | None = None,
    strict: bool = False,
    **options: Any,
) -> "WorkflowSet":
    """Store options for `workflow_map` and the searches. Those given in the call come first.

    Parameters
    ----------
    id : str or list of str, optional
        The workflows that get them; by default all.
    strict : bool, default False
        Refuse to replace an option that is stored already.
    **options
        `grid`, `param_info`, `initial`, `iter` and `objective` may differ by workflow. `resamples`,
        `metrics`, `control` and the like must be the same for all that have them.

    Examples
    --------
    >>> import resamplr as rs
    >>> models = {"lm": rs.linear_reg(), "lasso": rs.linear_reg(penalty=rs.tune())}
    >>> rs.workflow_set("y ~ x", models).option_add(grid=20, id="lasso").options
    {'lasso': {'grid': 20}}
    """
    stored = dict(_check_set(flows).options)
    for name in options:
        check_choice(name, OWN_OPTIONS + _SHARED_OPTIONS, arg="options")
    for one in flows if id is None else id if isinstance(id, list | tuple) else [id]:
        old = stored.get(one := check_choice(one, flows.workflows, arg="id"), {})
        if check_flag(strict, arg="strict") and (taken := [k for k in options if k in old]):
            raise ArgumentError(f"{one!r} has {preview(taken)} already. Set strict=False.")
        stored[one] = old | options
    return replace(flows, options=stored)


@verb
def option_remove(flows: "WorkflowSet", /, *names: str) -> "WorkflowSet":
    """Take some options of `option_add` from every workflow.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.workflow_set("y ~ x", rs.linear_reg()).option_add(grid=5).option_remove("grid").options
    {}
    """
    for name in names:
        check_choice(name, OWN_OPTIONS + _SHARED_OPTIONS, arg="names")
    stored = _check_set(flows).options.items()
    left = {id: {k: v for k, v in own.items() if k not in names} for id, own in stored}
    return replace(flows, options={id: own for id, own in left.items() if own})


def _check_set(flows: "WorkflowSet") -> "WorkflowSet":
    if not isinstance(flows, WorkflowSet):
        raise ArgumentError(f"This verb needs a workflow_set() first, not {shown(flows)}.")
    return flows


@dataclass(frozen=True, eq=False, repr=False)
class WorkflowSet(Chainable):
    """Workflows by their `wflow_id`; see `workflow_set`.

    Examples
    --------
    >>> import resamplr as rs
    >>> list(rs.workflow_set("y ~ x", [rs.linear_reg(), rs.null_model()]))
    ['linear_reg', 'null_model']
    """

    workflows: dict[str, Workflow]
    options: dict[str, dict[str, Any]] = field(default_factory=dict)

    option_add = option_add
    option_remove = option_remove
    fit_resamples = chained(lambda: resamplr.fit_resamples)
    learning_curve = chained(lambda: resamplr.learning_curve)
    workflow_map = chained(lambda: resamplr.workflow_map)
    tune_grid = chained(lambda: resamplr.tune_grid)
    tune_race_anova = chained(lambda: resamplr.tune_race_anova)
    tune_race_win_loss = chained(lambda: resamplr.tune_race_win_loss)
    tune_bayes = chained(lambda: resamplr.tune_bayes)
    tune_sim_anneal = chained(lambda: resamplr.tune_sim_anneal)
    extract_workflow = chained(lambda: resamplr.extract_workflow)
    extract_spec_parsnip = chained(lambda: resamplr.extract_spec_parsnip)
    extract_preprocessor = chained(lambda: resamplr.extract_preprocessor)
    extract_postprocessor = chained(lambda: resamplr.extract_postprocessor)

    def __len__(self) -> int:
        return len(self.workflows)

    def __iter__(self) -> Iterator[str]:
        return iter(self.workflows)

    def weighted(self, case_weights: str | CaseWeights | None) -> "WorkflowSet":
        """This set with the given case weights, if any, in every workflow."""
        if case_weights is None:
            return self
        flows = {id: add_case_weights(flow, case_weights) for id, flow in self.workflows.items()}
        return replace(self, workflows=flows)

    def _summary(self) -> Summary:
        flows = self.workflows.values()
        table = {
            "wflow_id": list(self),
            "preprocessor": [
                flow.preprocessor
                if isinstance(flow.preprocessor, str)
                else kind_of(flow.preprocessor)
                for flow in flows
            ],
            "model": [flow.model.title() if flow.model else "none" for flow in flows],
        }
        if self.options:
            table["options"] = [", ".join(self.options.get(id, ())) for id in self]
        return Summary(f"A set of {plural(len(self), 'workflow')}", table)


Part: TypeAlias = WorkflowSet | Workflow | AnyModel | AnyPreprocessor | None
"""What an evaluation verb takes beside its splits, in any order."""


@verb
def workflow_set(
    preproc: Any = None,
    models: Any = None,
    cross: bool = True,
    case_weights: str | CaseWeights | None = None,
) -> WorkflowSet:
    """Combine formulas or recipes with models, to compare them on the same splits.

    Parameters
    ----------
    preproc : dict, list, formula, recipe or None
        Formulas or recipes by name. None suits models that take neither.
    models : dict, list or model
        Models by name. A `wflow_id` joins the two names, as in "all_lm"; a lone formula or recipe
        adds nothing to it. The members of a list are named after their kind.
    cross : bool, default True
        Make every combination, rather than pairing the two in order.
    case_weights : str, optional
        As in `add_case_weights`, for every workflow.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.workflow_set({"one": "y ~ x", "all": "y ~ ."}, {"lm": rs.linear_reg()})
    A set of 2 workflows
    wflow_id  preprocessor  model
    one_lm    y ~ x         Linear regression
    all_lm    y ~ .         Linear regression
    """
    if models is None:
        raise ArgumentError(
            '`models` is missing.\nWrite, say, workflow_set("y ~ .", {"lm": rs.linear_reg()}).'
        )
    several = isinstance(preproc, Mapping | list | tuple)
    left = _named(preproc, arg="preproc") if several else [("", preproc)]
    right = _named(models, arg="models")
    if check_flag(cross, arg="cross") or 1 in (len(left), len(right)):
        pairs = list(product(left, right))
    elif len(left) == len(right):
        pairs = list(zip(left, right, strict=True))
    else:
        raise ArgumentError(
            f"With cross=False, `preproc` and `models` are paired in order, but their lengths are "
            f"{len(left)} and {len(right)}.\nGive as many of each, or set cross=True."
        )
    ids = [f"{first}_{second}" if several else second for (first, _), (second, _) in pairs]
    if repeated := repeats(ids):
        raise ArgumentError(
            f"More than one workflow would be called {preview(repeated)}.\nChange one of the names."
        )
    flows = [gather_workflow([first, second]) for (_, first), (_, second) in pairs]
    return WorkflowSet(dict(zip(ids, flows, strict=True))).weighted(case_weights)


def _named(parts: Any, *, arg: str) -> list[tuple[str, Any]]:
    if isinstance(parts, Mapping):
        named = [(str(name), part) for name, part in parts.items()]
    else:
        listed = parts if isinstance(parts, list | tuple) else [parts]
        kinds = Counter(map(kind_of, listed))
        named = [
            (kind_of(part) + (f"_{k}" if kinds[kind_of(part)] > 1 else ""), part)
            for k, part in enumerate(listed, start=1)
        ]
    if not named:
        raise ArgumentError(f"`{arg}` is empty. Give it at least one member.")
    return named


def kind_of(part: Any) -> str:
    """What sort of preprocessor or model this is, as in "formula" or "linear_reg"."""
    if part is None or isinstance(as_formula(part), str):
        return "none" if part is None else "formula"
    name = type(part.estimator if isinstance(part, SklearnModel) else part).__name__
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
