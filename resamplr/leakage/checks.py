"""The audit: what the assessment rows of each split give away, or lack."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from resamplr.core.arrays import Bools, Floats, Ints
from resamplr.core.checks import shown, verb
from resamplr.core.data.columns import Column, text_column
from resamplr.core.data.frames import Frame, Values, repeat_values
from resamplr.core.data.stacking import stack
from resamplr.core.data.tables import Table
from resamplr.core.errors import ArgumentError
from resamplr.core.notes import gathering
from resamplr.evaluation.running.progress import Progress
from resamplr.evaluation.running.workers import run_each
from resamplr.formula.encoder import FormulaEncoder
from resamplr.leakage.duplicate_rows import originals
from resamplr.leakage.outcome_leak import dependence
from resamplr.scoring.outcomes import Classes
from resamplr.splits.clock import read_index
from resamplr.splits.ids import named
from resamplr.splits.plans import Listed, Plan
from resamplr.splits.rset import Rset
from resamplr.splits.split import Split, ValidationSplit
from resamplr.splits.units import column_names, find_groups

__all__ = ["audit"]

_LOOK_FORWARD = ("sliding_index", "sliding_period", "panel_cv")
_WIDE_GAP = 0.1
_FALSE_ALARMS = 0.001


class _Check(NamedTuple):
    """`measure(analysis rows, assessment rows)` gives a value, and whether to flag it."""

    name: str
    column: str | None
    measure: Callable[[Ints, Ints], tuple[float, bool]]


@verb
def audit(
    rset: Rset[Any] | Split[Any] | ValidationSplit[Any],
    /,
    group: str | list[str] | None = None,
    index: str | None = None,
    formula: str | None = None,
    *,
    n_jobs: int | None = None,
) -> Frame:
    """Check splits for leaks that would flatter a score. `autoplot` draws the result.

    The checks, with what their `value` is:

    - `group_overlap`: the share of assessment rows whose group is among the analysis rows.
    - `time_overlap`: the share that are no later than the last analysis row.
    - `duplicate_rows`: the share with a copy among the analysis rows, row numbers aside. Rows that
      could well be equal by coincidence, as in a table of a few categories, do not count.
    - `unseen_levels`: the share with a level of a predictor that the analysis rows lack.
    - `class_balance`: the widest gap between a class's shares of the two sides. It is flagged if a
      side lacks a class that it should hold, or if the gap is large and beyond chance.
    - `outcome_leak`: the share of the outcome's variance that the predictors explain. It is flagged
      if they fix the outcome exactly, by a sum, a product, a look-up or thresholds, and `column`
      then names them. It concerns the whole frame, so it has one row, with no id.

    Parameters
    ----------
    rset : Rset or Split
        The inner splits of nested resamples are checked too, and named in `inner_id`.
    group : str or list of str, optional
        What must not be on both sides. By default, what the scheme was told to group by.
    index : str, optional
        The time of each row. By default, the index of a scheme that looks forward.
    formula : str, optional
        The last three checks need it.
    n_jobs : int, optional
        Worker processes, as in joblib.

    Returns
    -------
    DataFrame
        `id`, `check`, `column`, `value` and `flagged`.

    Examples
    --------
    >>> import resamplr as rs
    >>> survey = rs.datasets.enterprise_survey()
    >>> rs.vfold_cv(survey, v=2, seed=1).audit(group="enterprise_id").round(1)
          id           check         column  value  flagged
    0  Fold1   group_overlap  enterprise_id    0.7     True
    1  Fold1  duplicate_rows            NaN    0.0    False
    2  Fold2   group_overlap  enterprise_id    0.7     True
    3  Fold2  duplicate_rows            NaN    0.0    False
    """
    rset = _as_rset(rset)
    table, outer = rset.table, rset if rset.outer is None else rset.outer
    group = outer.arguments.get("group") if group is None else group
    if index is None and outer.scheme in _LOOK_FORWARD:
        index = outer.arguments.get("index")
    grouping = [] if group is None else column_names(table, group, arg="group")
    checks = []
    if grouping:
        codes = find_groups(table, group).codes
        checks.append(_Check("group_overlap", ", ".join(grouping), partial(_overlap, codes)))
    if index is not None:
        times = read_index(table, index, ascending=False).values
        checks.append(_Check("time_overlap", str(index), partial(_too_early, times)))
    checks.append(_Check("duplicate_rows", None, partial(_overlap, originals(table))))
    total = len(rset) + sum(map(len, rset.inner_resamples))
    leak: list[dict[str, Values]] = []
    if formula is not None:
        more, leak = _of_formula(formula, table, grouping, total)
        checks += more
    with Progress(total) as progress:
        parts = [_measure(*item, checks, progress, n_jobs) for item in _levels(rset)] + leak
    columns = stack(parts, [len(part["value"]) for part in parts])
    last = ("check", "column", "value", "flagged")
    return table.frame({name: columns[name] for name in sorted(columns, key=last.__contains__)})


def _as_rset(given: Any) -> Rset[Any]:
    if isinstance(given, ValidationSplit):
        seen = np.concatenate([given.train_id, given.val_id])
        pairs = [(given.train_id, given.val_id), (seen, given.test_id)]
        return Rset(given.table, Listed(pairs, given.table.n), named(["validation", "testing"]), "")
    if not isinstance(given, Rset | Split):
        raise ArgumentError(
            f"audit() needs an rset or a split first, not {shown(given)}.\n"
            "Split the frame first, as in rs.vfold_cv(data).audit(...)."
        )
    if given.permuted:
        raise ArgumentError("Permutations have no assessment rows, so there is nothing to audit.")
    if isinstance(given, Split):
        plan = Listed([(given.in_id, given.plan.assessment(given.index))], given.table.n)
        return Rset(given.table, plan, named([" ".join(given.ids.values()) or "Split"]), "")
    if not len(given):
        raise ArgumentError("The rset has no splits.")
    return given


def _levels(rset: Rset[Any]) -> Iterator[tuple[Rset[Any], Callable[[Ints], dict[str, Column]]]]:
    """The outer splits and then each one's inner splits, with a way to give their ids."""

    def inner_ids(outer: int, splits: Ints) -> dict[str, Column]:
        own = rset.inner_resamples[outer].id_columns(splits)
        ids = rset.id_columns(np.full(len(splits), outer))
        return ids | {f"inner_{name}": column for name, column in own.items()}

    yield rset, rset.id_columns
    for outer, inner in enumerate(rset.inner_resamples):
        yield inner, partial(inner_ids, outer)


def _measure(
    rset: Rset[Any],
    ids: Callable[[Ints], dict[str, Column]],
    checks: list[_Check],
    progress: Progress,
    n_jobs: int | None,
) -> dict[str, Values]:
    splits = np.flatnonzero(~rset.is_apparent()) if len(rset) > 1 else np.arange(1)
    found = np.empty((len(splits), len(checks), 2))
    with closing(run_each(partial(_one, rset.plan, checks), splits.tolist(), n_jobs)) as measured:
        for k, values in enumerate(measured):
            found[k] = values
            progress.advance(1)
    place, which = np.divmod(np.arange(found.size // 2), len(checks))
    return {
        **ids(splits[place]),
        "check": repeat_values([check.name for check in checks], which),
        "column": text_column([check.column for check in checks]).take(which),
        "value": found[:, :, 0].ravel(),
        "flagged": found[:, :, 1].ravel() > 0,
    }


def _one(plan: Plan, checks: list[_Check], split: int) -> list[tuple[float, bool]]:
    fitted, scored = plan.analysis(split), plan.assessment(split)
    if not (len(fitted) and len(scored)):
        return [(np.nan, False)] * len(checks)
    return [check.measure(fitted, scored) for check in checks]


def _of_formula(
    formula: str, table: Table, grouping: list[str], splits: int
) -> tuple[list[_Check], list[dict[str, Values]]]:
    """The checks that need a formula. A dot leaves out the groups, which are meant to be unseen."""
    with gathering():  # its notes belong to a fit, which will give them
        encoder = FormulaEncoder(formula, table, exclude=grouping)
        values = {node.text: encoder.evaluator.column(node, None, {}) for node in encoder.nodes}
    terms = encoder.terms
    predictors = {node.text: values[node.text] for node in (*terms.variables, *terms.offsets)}
    checks = [
        _Check("unseen_levels", name, partial(_unseen, column.as_factor().values))
        for name, column in predictors.items()
        if column.is_nominal or (column.kind == "logical" and column.values.ndim == 1)
    ]
    if terms.response is None:
        return checks, []
    name, y = str(encoder.outcome_name), values[terms.response.text]
    if y.values.ndim == 1 and Classes.read(name, y):
        y = y.as_factor().drop_unused()
        checks.append(_Check("class_balance", name, partial(_imbalance, y, splits)))
    share, culprits = dependence(encoder, table, predictors, y)
    leak: dict[str, Values] = {
        "check": text_column(["outcome_leak"]),
        "column": text_column([", ".join(culprits) or name]),
        "value": np.array([share]),
        "flagged": np.array([bool(culprits)]),
    }
    return checks, [leak]


def _among(codes: Ints, fitted: Ints, scored: Ints) -> Bools:
    """Which assessment rows have a code that an analysis row has."""
    return np.isin(codes[scored], codes[fitted])


def _share(rows: Bools) -> tuple[float, bool]:
    count = np.count_nonzero(rows)
    return count / len(rows), bool(count)


def _overlap(codes: Ints, fitted: Ints, scored: Ints) -> tuple[float, bool]:
    return _share(_among(codes, fitted, scored))


def _too_early(times: Floats, fitted: Ints, scored: Ints) -> tuple[float, bool]:
    return _share(times[scored] <= times[fitted].max())


def _unseen(codes: Ints, fitted: Ints, scored: Ints) -> tuple[float, bool]:
    return _share(~_among(codes, fitted, scored) & (codes[scored] >= 0))


def _imbalance(y: Column, splits: int, fitted: Ints, scored: Ints) -> tuple[float, bool]:
    inside, outside = y.take(fitted).counts(), y.take(scored).counts()
    if not inside.any() or not outside.any():
        return np.nan, False
    size = outside.sum()
    gaps = np.abs(outside / size - inside / inside.sum())
    both = (inside + outside) / (inside.sum() + size)
    lacking = ((inside == 0) & (outside > 0)) | ((outside == 0) & (both * size > 1))
    spread = np.sqrt(both * (1 - both) * (1 / size + 1 / inside.sum()))
    chance = np.minimum(special.bdtr(outside, size, both), special.bdtrc(outside - 1, size, both))
    rarely = _FALSE_ALARMS / (splits * len(gaps))
    beyond = (gaps > -special.ndtri(rarely) * spread) & (chance < 0.01)
    wide = gaps > np.minimum(_WIDE_GAP, both / 2)
    return gaps.max(), bool((lacking | (beyond & wide)).any())
