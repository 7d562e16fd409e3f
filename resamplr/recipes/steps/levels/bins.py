"""Steps that sort numbers into intervals."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Unpack

import numpy as np

from resamplr.core.arrays import Floats, quantiles
from resamplr.core.checks import check_flag, is_number, plural, shown
from resamplr.core.data.columns import Column
from resamplr.core.data.levels import interval_names
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.notes import note
from resamplr.formula.functions.registry import stage
from resamplr.recipes.arguments import (
    Checked,
    Common,
    Count,
    Flag,
    Options,
    as_list,
    at_least,
    check_label,
    keyed_by,
)
from resamplr.recipes.data import Data
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned, Part, Tidy, listing, numbered
from resamplr.recipes.selectors import Selection
from resamplr.recipes.steps.levels.conversions import check_levels, note_lost

__all__ = ["step_cut", "step_discretize"]

_DIGITS = 3


def _check_breaks(value: object, *, arg: str) -> tuple[float, ...]:
    listed = as_list(value)
    valid = all(is_number(item) and item == item for item in listed)
    if not listed or not valid or len(set(listed)) < len(listed):
        raise ArgumentError(f"`{arg}` must be one or more distinct numbers, not {shown(value)}.")
    return tuple(sorted(map(float, listed)))


_Options = Annotated[Options, keyed_by("prefix", "labels", "keep_na", "infs", "na_rm")]


@declare("numeric")
def step_cut(
    data: Data,
    /,
    *columns: Selection,
    breaks: Annotated[float | Sequence[float], Checked(_check_breaks)],
    include_outside_range: Flag = False,
    **_: Unpack[Common],
) -> Learned:
    """Sort numbers into the intervals between `breaks` and the ends of the training range.

    A new value beyond those becomes missing, with a note, unless `include_outside_range`.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins()).step_cut("bill_depth_mm", breaks=17)
    >>> birds.prep().juice()["bill_depth_mm"].cat.categories.tolist()
    ['[13.1,17]', '(17,21.5]']
    """
    parts, found = [], {}
    for name in columns:
        x, given = data.present(name), np.ravel(breaks)
        edges = found[name] = np.union1d(given, [min(x.min(), given[0]), max(x.max(), given[-1])])
        if len(edges) < 2:
            raise DataError(f"Column {name!r} is constant at the one break.\nGive more `breaks`.")
        labels = interval_names(edges, _DIGITS, True, True)
        if include_outside_range:
            labels[0] = f"[min,{labels[0].partition(',')[2]}"
            labels[-1] = f"{labels[-1].partition(',')[0]},max]"
        parts.append(
            Part((name,), (name,), _bin(name, _opened(edges, include_outside_range), labels, None))
        )
    return Learned(parts, tidy=_breaks_table(found))


@declare("numeric")
def step_discretize(
    data: Data,
    /,
    *columns: Selection,
    num_breaks: Annotated[int, at_least(2)] = 4,
    min_unique: Count = 10,
    options: _Options | None = None,
    **_: Unpack[Common],
) -> Learned:
    """Sort numbers into `num_breaks` bins that hold equal shares of the training rows.

    Parameters
    ----------
    min_unique : int, default 10
        A column with fewer distinct values than this for each break stays as it is, with a note.
    options : dict, optional
        "prefix" ("bin"; None names the intervals), "labels", "infs" (True: the end bins are open)
        and "keep_na" (True: a bin for missing values, if training rows have any).

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins().dropna())
    >>> birds.step_discretize("body_mass_g").prep().tidy(1)["value"].tolist()
    [-inf, 3550.0, 4050.0, 4775.0, inf]
    """
    given = {"prefix": "bin", "labels": None, "keep_na": True, "infs": True, **(options or {})}
    prefix = None if given["prefix"] is None else check_label(given["prefix"], arg="prefix")
    keep_na, infs = (check_flag(given[flag], arg=flag) for flag in ("keep_na", "infs"))
    parts, found = [], {}
    for name in columns:
        x = data.present(name)
        gappy, distinct = len(x) < len(data), len(np.unique(x))
        if distinct + gappy < min_unique * (num_breaks + 1) or distinct < 2:
            note(
                f"step_discretize() leaves {name!r} as numbers: it has "
                f"{plural(distinct, 'distinct value')}. Lower `min_unique` or `num_breaks`.",
                location="preprocessor",
            )
            continue
        edges = np.unique(quantiles(x, np.linspace(0, 1, num_breaks + 1)))
        edges = found[name] = _opened(edges, infs)
        if len(edges) <= num_breaks:
            note(
                f"Tied values leave {name!r} with only {plural(len(edges) - 1, 'bin')}.",
                location="preprocessor",
            )
        missing = f"{prefix}_missing" if prefix else "[missing]"
        labels = _bin_names(edges, prefix, given["labels"])
        parts.append(
            Part(
                (name,), (name,), _bin(name, edges, labels, missing if keep_na and gappy else None)
            )
        )
    return Learned(parts, tidy=_breaks_table(found))


def _opened(edges: Floats, open: bool) -> Floats:
    return np.array([-np.inf, *edges[1:-1], np.inf]) if open else edges


def _bin_names(edges: Floats, prefix: str | None, labels: object) -> Sequence[str]:
    count = len(edges) - 1
    if labels is None:
        return numbered(prefix, count) if prefix else interval_names(edges, _DIGITS, True, True)
    if len(given := check_levels(labels, arg="labels")) != count:
        raise ArgumentError(f"There are {len(given)} `labels` for {count} bins. Give one for each.")
    return [f"{prefix or ''}{label}" for label in given]


def _breaks_table(found: Mapping[str, Floats]) -> dict[str, Tidy]:
    terms = [name for name, edges in found.items() for _ in edges]
    return listing(terms=terms, value=np.concatenate([np.empty(0), *found.values()]))


@stage
def _bin(
    name: str, edges: Floats, labels: Sequence[str], missing: str | None, n: int, column: Column
) -> list[Column]:
    x = column.values
    inside = (x >= edges[0]) & (x <= edges[-1])
    note_lost(name, column, ~inside, f"outside the bins, from {edges[0]:g} to {edges[-1]:g}")
    codes = np.where(inside, np.searchsorted(edges[1:-1], x), -1).astype(np.int32)
    if missing:
        codes, labels = codes + inside + np.isnan(x), (missing, *labels)
    return [Column(codes, "factor", tuple(labels), declared=True)]
