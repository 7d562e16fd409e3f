"""Functions that make, reorder and read factors."""

from dataclasses import replace
from functools import partial

import numpy as np

from resamplr.core.arrays import Array
from resamplr.core.checks import preview, shown, suggest
from resamplr.core.data.columns import Column, Kind
from resamplr.core.data.levels import interval_names
from resamplr.core.errors import FormulaError
from resamplr.core.limits import check_limit
from resamplr.formula.functions.registry import define, stage
from resamplr.formula.functions.values import (
    Value,
    column_of,
    is_constant,
    labels_of,
    listed,
    numbers,
    scalar,
)


@stage
def _as_factor(
    kind: Kind, levels: tuple[str, ...] | None, labels: tuple[str, ...] | None, x: Value
) -> Column:
    factor = column_of(x).as_factor()
    if levels is not None:
        factor = factor.recode(levels)
        factor = replace(factor, levels=labels or levels).recode(
            list(dict.fromkeys(labels or levels))
        )
    return replace(
        factor, kind=kind, declared=levels is not None
    )  # R's factor() drops unused levels


def _labels_found_levels(x: Value, levels: Value = None, labels: Value = None, **_: Value) -> bool:
    return levels is None and labels is not None


@define("factor", learns=_labels_found_levels)
def _factor(x: Value, levels: Value = None, labels: Value = None, ordered: Value = None) -> Value:
    factor = column_of(x).as_factor()
    kept = None if levels is None else tuple(dict.fromkeys(labels_of(levels)))
    names = None if labels is None else tuple(labels_of(labels))
    if names:
        kept = kept or factor.drop_unused().levels
        if len(names) != len(kept):
            raise FormulaError(
                f"there are {len(names)} labels for the {len(kept)} levels {preview(kept)}"
            )
    is_ordered = factor.kind == "ordered" if ordered is None else ordered
    return _as_factor("ordered" if is_ordered else "factor", kept, names)


define("ordered", "as.ordered", learns=_labels_found_levels)(partial(_factor, ordered=True))


@define("as.factor", "droplevels")
def _keep_factor(x: Value) -> Value:
    factor = column_of(x).as_factor()
    return replace(factor, kind="factor") if factor.kind == "text" else factor


@define("as.character")
def _as_character(x: Value) -> Value:
    return replace(column_of(x).as_factor().sort_levels(), kind="text", declared=False)


def _counts_levels(x: Value, ref: Value) -> bool:
    return not isinstance(ref, str) and not column_of(x).declared


@define("relevel", learns=_counts_levels)
def _relevel(x: Value, ref: Value) -> Value:
    factor = column_of(x).as_factor()
    levels = (factor.drop_unused() if _counts_levels(x, ref) else factor).levels
    if not isinstance(ref, str) and 1 <= scalar(ref, "ref") <= len(levels):
        ref = levels[int(ref) - 1]  # a number is a position, as in R
    if ref not in levels:
        raise FormulaError(
            f"{shown(ref)} is not a level. {suggest(ref, levels)}The levels are {preview(levels)}"
        )
    return _lead_with(ref)


@stage
def _lead_with(ref: str, x: Value) -> Column:
    factor = column_of(x).as_factor()
    return replace(factor.recode(list(dict.fromkeys((ref, *factor.levels)))), kind="factor")


def _has_found_levels(x: Value, whole: Value = False) -> bool:
    return isinstance(x, Column) and x.kind in ("factor", "ordered") and not x.declared


@define("as.numeric", "as.double", learns=_has_found_levels)
def _as_numeric(x: Value, whole: Value = False) -> Value:
    column = column_of(x)
    if column.kind not in ("factor", "ordered"):
        return _parse_numbers(bool(whole))
    return _level_numbers((column if column.declared else column.drop_unused()).levels)


define("as.integer", learns=_has_found_levels)(partial(_as_numeric, whole=True))


@stage
def _level_numbers(levels: tuple[str, ...], x: Value) -> Column:
    codes = column_of(x).as_factor().recode(levels).values
    return Column(np.where(codes < 0, np.nan, codes + 1.0))


@stage
def _parse_numbers(whole: bool, x: Value) -> Column:
    column = column_of(x)
    values = column.values
    if column.is_nominal:
        import pandas as pd

        parsed = pd.to_numeric(pd.Series([*column.levels, None], dtype=object), errors="coerce")
        values = parsed.to_numpy(float)[values]
    return Column(np.trunc(values) if whole else values)


@define("interaction")
def _interaction(
    *args: Value, sep: Value = ".", drop: Value = True, lex_order: Value = False
) -> Value:
    factors, way = [column_of(arg).as_factor() for arg in args], 1 if lex_order else -1
    codes = np.column_stack([factor.values for factor in factors[::way]])
    present = (codes >= 0).all(axis=1)
    distinct, inverse = np.unique(codes[present], axis=0, return_inverse=True)
    levels = [
        str(sep).join(factor.levels[code] for factor, code in zip(factors, row[::way], strict=True))
        for row in distinct.tolist()
    ]
    if len(set(levels)) < len(levels):
        raise FormulaError(
            f"joining with {shown(sep)} makes different combinations alike. Choose another `sep`"
        )
    values = np.full(len(codes), -1)
    values[present] = inverse.reshape(-1)
    return Column(values, "factor", tuple(levels))


def _counts_intervals(x: Value, breaks: Value, *_: Value, **__: Value) -> bool:
    return len(listed(breaks)) == 1


@define("cut", learns=_counts_intervals)
def _cut(
    x: Value,
    breaks: Value,
    labels: Value = None,
    include_lowest: Value = False,
    right: Value = True,
    dig_lab: Value = 3.0,
    ordered_result: Value = False,
) -> Value:
    values, counted = numbers(column_of(x)), len(listed(breaks)) == 1
    edges = (
        _even_edges(values, scalar(breaks, "breaks"))
        if counted
        else np.sort(numbers(listed(breaks)))
    )
    if len(edges) < 2 or not (np.diff(edges) > 0).all():
        raise FormulaError(f"the breaks must be distinct numbers, not {preview(edges.tolist())}")
    names = interval_names(
        edges, int(scalar(dig_lab, "dig.lab")), bool(right), bool(include_lowest)
    )
    if labels is not None and labels is not False:
        if len(labels_of(labels)) != len(names):
            raise FormulaError(
                f"there are {len(labels_of(labels))} labels for {len(names)} intervals"
            )
        names = labels_of(labels)
    if counted:
        edges[[0, -1]] = -np.inf, np.inf  # new rows beyond the learned range join the end bins
    kind: Kind = "number" if labels is False else "ordered" if ordered_result else "factor"
    return _bin(edges, tuple(names), bool(right), bool(include_lowest), kind)


def _even_edges(values: Array, count: float) -> Array:
    if count < 2:
        raise FormulaError("the number of intervals must be at least 2")
    check_limit("columns", int(count), what="This cut()", fix="Ask for fewer intervals")
    low, high = np.nanmin(values), np.nanmax(values)
    high = low if is_constant(low, high) else high
    margin = (high - low or abs(low) or 1) / 1000
    edges = (
        np.linspace(low, high, int(count) + 1)
        if high > low
        else np.linspace(low - margin, high + margin, int(count) + 1)
    )
    edges[[0, -1]] = low - margin, high + margin
    return edges


@stage
def _bin(
    edges: Array, names: tuple[str, ...], right: bool, closed: bool, kind: Kind, x: Value
) -> Column:
    values = numbers(x)
    codes = np.searchsorted(edges, values, side="left" if right else "right") - 1
    if closed:
        codes[values == edges[0 if right else -1]] = 0 if right else len(names) - 1
    codes[codes >= len(names)] = -1
    if kind == "number":
        return Column(np.where(codes < 0, np.nan, codes + 1.0))
    return Column(codes, kind, names, declared=True).recode(list(dict.fromkeys(names)))
