"""The audit: what the assessment rows of each split give away, or lack."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from resamplr.core.arrays import Bools, Floats, Ints
from resamplr.core.checks import Names, shown, verb
from resamplr.core.data.columns import Column, text_column
from resamplr.core.data.frames import FrameT, Values, repeat_values
from resamplr.core.data.stacking import stack
from resamplr.core.errors import ArgumentError
from resamplr.evaluation.running.progress import Progress
from resamplr.evaluation.running.workers import run_each
from resamplr.formula.python.translation import Formula
from resamplr.leakage.duplicate_rows import originals
from resamplr.leakage.outcome_leak import dependence
from resamplr.leakage.repeated_ids import repeated_ids
from resamplr.leakage.variables import Variables, read_variables
from resamplr.recipes.specification import Recipe
from resamplr.scoring.outcomes import Classes
from resamplr.splits.clock import read_index
from resamplr.splits.ids import named
from resamplr.splits.plans import Listed, Plan
from resamplr.splits.rset import Rset
from resamplr.splits.schemes.manual import manual_rset
from resamplr.splits.split import Positions, Split, ValidationSplit
from resamplr.splits.units import column_names, find_groups
from resamplr.workflows.single import Workflow

__all__ = ["audit"]

_WIDE_GAP = 0.1
_FALSE_ALARMS = 0.001


class _Check(NamedTuple):
    """`measure(analysis rows, assessment rows)` gives a value, and whether to flag it."""

    name: str
    column: str | None
    measure: Callable[[Ints, Ints], tuple[float, bool]]


@verb
def audit(
    rset: Positions[FrameT],
    /,
    group: Names | None = None,
    index: str | None = None,
    formula: Formula | Recipe | Workflow | None = None,
    *,
    n_jobs: int | None = None,
) -> FrameT:
    """Check splits for leaks that would flatter a score. `autoplot` draws the result.

    The checks, with what their `value` is:

    - `group_overlap`: the share of assessment rows whose group is among the analysis rows.
    - `time_overlap`: the share that are no later than the last analysis row.
    - `duplicate_rows`: the share with a copy among the analysis rows, row numbers aside. Rows that
      could well be equal by coincidence, as in a table of a few categories, do not count.
    - `unseen_levels`: the share with a level of a predictor that the analysis rows lack.
    - `class_balance`: the widest gap between a class's shares of the two sides. It is flagged if a
      side lacks a class that it should hold, or if the gap is large and beyond chance.
    - `repeated_id`: as `group_overlap`, for any other column that looks like an id (many values
      with few rows each, or a name such as `firm_id`) and whose rows share what the predictors
      leave unexplained. Other columns get no row. Splits in time expect to meet an id again, so
      they skip this check.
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
    formula : str, Recipe or Workflow, optional
        The last four checks need it. A recipe counts as far as its first step with a `tune()`.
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
    table, ties = rset.table, rset.ties
    group = ties.group if group is None else group
    index = ties.index if index is None and ties.along == "future" else index
    grouping = [] if group is None else column_names(table, group, arg="group")
    checks, groups = [], np.arange(table.n)
    if group is not None:
        groups = find_groups(table, group).codes
        checks.append(_Check("group_overlap", ", ".join(grouping), partial(_overlap, groups)))
    if index is not None:
        times = read_index(table, index, ascending=False).values
        checks.append(_Check("time_overlap", str(index), partial(_too_early, times)))
    first_like = originals(table)
    checks.append(_Check("duplicate_rows", None, partial(_overlap, first_like)))
    total = len(rset) + sum(map(len, rset.inner_resamples))
    leak: list[dict[str, Values]] = []
    if formula is not None:
        variables = read_variables(formula, table, grouping)  # groups are meant to be unseen
        more, leak = _of_variables(variables, total)
        checks += more
        if ties.along != "future" or ties.group is not None:
            others = table.readable(n for n in table.names if n not in (*grouping, index))
            checks += [
                _Check("repeated_id", name, partial(_overlap, codes))
                for name, codes in repeated_ids(others, variables, np.unique(first_like))
                if not _within(codes, groups)  # or else group_overlap says it all
            ]
    with Progress(total) as progress:
        parts = [_measure(*item, checks, progress, n_jobs) for item in _levels(rset)] + leak
    columns = stack(parts, [len(part["value"]) for part in parts])
    last = ("check", "column", "value", "flagged")
    return table.frame({name: columns[name] for name in sorted(columns, key=last.__contains__)})


def _as_rset(given: Positions[FrameT]) -> Rset[FrameT]:
    if isinstance(given, ValidationSplit):
        seen = np.concatenate([given.train_id, given.val_id])
        pairs = [(given.train_id, given.val_id), (seen, given.test_id)]
        ids = named(["validation", "testing"])
        return Rset(given.table, Listed(pairs, given.table.n), ids, "", ties=given.ties)
    if not isinstance(given, Rset | Split):
        raise ArgumentError(
            f"audit() needs an rset or a split first, not {shown(given)}.\n"
            "Split the frame first, as in rs.vfold_cv(data).audit(...)."
        )
    if given.permuted:
        raise ArgumentError("Permutations have no assessment rows, so there is nothing to audit.")
    if isinstance(given, Split):
        return manual_rset([given], [" ".join(given.ids.values()) or "Split"])
    if not len(given):
        raise ArgumentError("The rset has no splits.")
    return given


def _levels(rset: Rset) -> Iterator[tuple[Rset, Callable[[Ints], dict[str, Column]]]]:
    """The outer splits and then each one's inner splits, with a way to give their ids."""

    def inner_ids(outer: int, splits: Ints) -> dict[str, Column]:
        own = rset.inner_resamples[outer].id_columns(splits)
        ids = rset.id_columns(np.full(len(splits), outer))
        return ids | {f"inner_{name}": column for name, column in own.items()}

    yield rset, rset.id_columns
    for outer, inner in enumerate(rset.inner_resamples):
        yield inner, partial(inner_ids, outer)


def _measure(
    rset: Rset,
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


def _of_variables(
    variables: Variables, splits: int
) -> tuple[list[_Check], list[dict[str, Values]]]:
    """The checks of levels and classes, and the one row about the outcome."""
    checks = [
        _Check("unseen_levels", name, partial(_unseen, column.values))
        for name, column in variables.factors.items()
    ]
    name, y = variables.name, variables.y
    if y is None:
        return checks, []
    if y.values.ndim == 1 and Classes.read(name, y):
        y = y.as_factor().drop_unused()
        checks.append(_Check("class_balance", name, partial(_imbalance, y, splits)))
    share, culprits = dependence(variables, y)
    leak: dict[str, Values] = {
        "check": text_column(["outcome_leak"]),
        "column": text_column([", ".join(culprits) or name]),
        "value": np.array([share]),
        "flagged": np.array([bool(culprits)]),
    }
    return checks, [leak]


def _within(codes: Ints, groups: Ints) -> bool:
    """Whether each code keeps to one group."""
    known, own = codes >= 0, np.zeros(codes.max() + 1, dtype=groups.dtype)
    own[codes[known]] = groups[known]
    return bool((own[codes] == groups)[known].all())


def _among(codes: Ints, fitted: Ints, scored: Ints) -> Bools:
    """Which assessment rows have a code that an analysis row has."""
    return np.isin(codes[scored], codes[fitted])


def _share(rows: Bools) -> tuple[float, bool]:
    count = np.count_nonzero(rows)
    return count / len(rows), bool(count)


def _overlap(codes: Ints, fitted: Ints, scored: Ints) -> tuple[float, bool]:
    return _share(_among(codes, fitted, scored) & (codes[scored] >= 0))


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
