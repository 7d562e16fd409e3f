"""Steps that mark missing values, or fill them in with typical ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Unpack

import numpy as np

from resamplr.core.arrays import Array, Floats, Ints, row_blocks
from resamplr.core.checks import check_number, plural, verb
from resamplr.core.data.columns import Column
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.notes import note
from resamplr.formula.functions.registry import stage
from resamplr.recipes.arguments import Checked, Common, Count, Flag, Label
from resamplr.recipes.data import PREDICTOR, Data, with_levels
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned, Part, commonest, listing
from resamplr.recipes.selectors import Selection, Selector, all_predictors, as_selectors, select
from resamplr.recipes.steps.levels.dummies import fill_level

__all__ = [
    "imp_vars",
    "step_impute_knn",
    "step_impute_mean",
    "step_impute_median",
    "step_impute_mode",
    "step_indicate_na",
]

_Trim = Annotated[float, Checked(partial(check_number, minimum=0, maximum=0.5))]
_BLOCK_CELLS = 1 << 15


@declare("numeric")
def step_impute_mean(
    data: Data, /, *columns: Selection, trim: _Trim = 0, **_: Unpack[Common]
) -> Learned:
    """Fill in with the training mean, leaving out the share `trim` at each end.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_impute_mean("bill_depth_mm").prep().tidy(1)["value"].round(2).tolist()
    [17.15]
    """

    def mean(x: Floats, weights: Floats | None) -> float:
        cut = min(int(len(x) * trim), (len(x) - 1) // 2)
        kept = np.argsort(x, kind="stable")[cut:-cut] if cut else slice(None)
        return float(np.average(x[kept], weights=None if weights is None else weights[kept]))

    return _filled(data, columns, mean)


@declare("numeric")
def step_impute_median(data: Data, /, *columns: Selection, **_: Unpack[Common]) -> Learned:
    """Fill in with the training median.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_impute_median("bill_depth_mm").prep().tidy(1)["value"].tolist()
    [17.3]
    """
    return _filled(data, columns, _median)


@declare("nominal")
def step_impute_mode(data: Data, /, *columns: Selection, **_: Unpack[Common]) -> Learned:
    """Fill in with the commonest training level; of several, the first.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_impute_mode("sex").prep().tidy(1)["value"].tolist()
    ['male']
    """
    parts, modes = [], []
    for name in columns:
        column = _with_values(data, name)
        modes.append(column.levels[commonest(data.counts(name))])
        like = replace(column, values=np.empty(0), declared=True)
        parts.append(Part((name,), (name,), fill_level(like, modes[-1])))
    return Learned(parts, tidy=listing(terms=columns, value=modes))


@declare()
def step_impute_knn(
    data: Data,
    /,
    *columns: Selection,
    neighbors: Count = 5,
    impute_with: Selection = None,
    **_: Unpack[Common],
) -> Learned:
    """Fill in with the mean or the commonest level of the nearest training rows.

    Parameters
    ----------
    neighbors : int, default 5
        How many rows. Nearness is Gower's distance, on the ranges of the training rows.
    impute_with : names or selectors, optional
        The columns that the distance is measured on; by default all the predictors.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_impute_knn("sex").prep().juice()["sex"].isna().any().item()
    False
    """
    helpers = helpers_of(data, columns, impute_with)
    pairs = [(name, helper) for name in columns for helper in helpers if helper != name]
    known = {name: data[name] for name in (*columns, *helpers)}
    ranges = {
        name: float(np.ptp(data.present(name)))
        for name in helpers
        if not known[name].is_nominal and not known[name].missing().all()
    }
    search = _Neighbours(known, columns, tuple(helpers), ranges, neighbors)
    tidy = listing(
        terms=[name for name, _ in pairs],
        predictors=[helper for _, helper in pairs],
        neighbors=np.full(len(pairs), neighbors),
    )
    return Learned([Part(tuple(known), columns, search)] if columns else [], tidy=tidy)


@declare(depends="nothing", rewrites=False)
def step_indicate_na(
    data: Data,
    /,
    *columns: Selection,
    prefix: Label = "na_ind",
    keep_original_cols: Flag = True,
    role: Label = PREDICTOR,
    **_: Unpack[Common],
) -> Learned:
    """Add a column that is 1 where a value is missing, and otherwise 0.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("species ~ .", rs.datasets.penguins())
    >>> birds.step_indicate_na("sex").prep().juice()["na_ind_sex"].sum().item()
    11
    """
    return Learned([Part((name,), (f"{prefix}_{name}",), _indicate()) for name in columns])


@verb
def imp_vars(*columns: Selection) -> Selector:
    """Names and selectors as one, for `impute_with`. A list of them does as well.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.imp_vars(rs.all_numeric_predictors(), "-year")
    imp_vars(all_numeric_predictors(), -year)
    """
    if not (selectors := as_selectors(columns)):
        raise ArgumentError(
            'imp_vars() was given no columns.\nName some, as in imp_vars("a", "b").'
        )
    text = ", ".join(selector.text for selector in selectors)
    return Selector(f"imp_vars({text})", partial(select, selectors))


def helpers_of(data: Data, columns: tuple[str, ...], impute_with: Selection) -> list[str]:
    """The columns to impute with, once each of `columns` is known to have values and a helper."""
    helpers = select(as_selectors([all_predictors() if impute_with is None else impute_with]), data)
    for name in columns:
        _with_values(data, name)
        if not set(helpers) - {name}:
            raise DataError(
                f"There is no other column to impute {name!r} with.\nSet `impute_with`."
            )
    return helpers


@stage
def _indicate(n: int, column: Column) -> list[Column]:
    return [Column(column.missing().astype(float), "integer")]


@dataclass(frozen=True, eq=False)
class _Neighbours:
    """Training rows to fill `targets` from. Every distance is taken before any value is filled."""

    known: dict[str, Column]
    targets: tuple[str, ...]
    helpers: tuple[str, ...]
    ranges: dict[str, float]
    count: int

    def __call__(self, n: int, *columns: Column) -> list[Column]:
        new = {
            name: with_levels(column, known) if known.is_nominal else column
            for (name, known), column in zip(self.known.items(), columns, strict=True)
        }
        return [self._fill(name, new) for name in self.targets]

    def _fill(self, name: str, new: dict[str, Column]) -> Column:
        column, known = new[name], self.known[name]
        gaps = np.flatnonzero(column.missing())
        column = Column(column.values) if column.is_numeric else column
        if not len(gaps):
            return column
        donors = np.flatnonzero(~known.missing())
        sides = [
            (
                helper,
                _as_floats(new[helper].take(gaps)),
                _as_floats(self.known[helper].take(donors)),
            )
            for helper in self.helpers
            if helper != name and (self.known[helper].is_nominal or self.ranges.get(helper))
        ]
        values, offered = column.values.copy(), known.values[donors]
        for block in row_blocks(len(gaps), 1, max(_BLOCK_CELLS // len(donors), 1)):
            distances = self._distances(sides, block, len(donors))
            for row, line in zip(gaps[block], distances, strict=True):
                if len(nearest := _nearest(line, self.count)):
                    values[row] = _typical(offered[nearest], known)
        filled = replace(column, values=values)
        if left := int(filled.missing().sum()):
            note(
                f"{name} stays missing in {plural(left, 'row')} with no values to compare.",
                location="preprocessor",
            )
        return filled

    def _distances(self, sides: list[tuple[str, Floats, Floats]], block: slice, n: int) -> Floats:
        """The mean difference over the columns that both rows have; NaN if there is none."""
        total, count = np.zeros((2, block.stop - block.start, n))
        everywhere, gap = 0, np.empty_like(total)
        for name, ours, theirs in sides:
            np.abs(np.subtract(ours[block, None], theirs, out=gap), out=gap)
            if self.known[name].is_nominal:
                np.minimum(gap, 1, out=gap)
            else:
                gap /= self.ranges[name]
            if self.known[name].kind == "logical":  # two Falses are no sign of likeness
                gap[ours[block, None] + theirs == 0] = np.nan
            elif not np.isnan(ours[block]).any() and not np.isnan(theirs).any():
                total += gap
                everywhere += 1
                continue
            count += gap == gap
            total += np.fmax(gap, 0, out=gap)
        with np.errstate(invalid="ignore"):
            return total / (count + everywhere)


def _as_floats(column: Column) -> Floats:
    return np.where(column.missing(), np.nan, column.values)


def _nearest(distances: Floats, count: int) -> Ints:
    """The positions of the `count` least distances; of equal ones, the earlier."""
    last = min(count, len(distances)) - 1
    edge = np.partition(distances, last)[last]
    near = np.flatnonzero(distances <= (edge if edge == edge else np.inf))
    return near[np.argsort(distances[near], kind="stable")[:count]]


def _typical(values: Array, like: Column) -> float:
    if like.is_nominal:
        return commonest(np.bincount(values))
    mean = float(values.sum()) / len(values)
    return round(mean) if like.kind in ("logical", "date") else mean


def _with_values(data: Data, name: str) -> Column:
    if data[name].missing().all():
        raise DataError(
            f"Column {name!r} is missing in every training row.\nRemove it with step_zv()."
        )
    return data[name]


def _median(x: Floats, weights: Floats | None) -> float:
    if weights is None:
        return float(np.median(x))
    order = np.argsort(x)  # as in R, the first value that is past half of the weight
    return float(x[order[np.argmax(weights[order].cumsum() > weights.sum() / 2)]])


def _filled(
    data: Data, names: tuple[str, ...], centre: Callable[[Floats, Floats | None], float]
) -> Learned:
    parts, values = [], []
    for name in names:
        values.append(centre(data.present(name), data.present_weights(name)))
        parts.append(Part((name,), (name,), _fill_number(values[-1])))
    return Learned(parts, tidy=listing(terms=names, value=np.array(values, dtype=float)))


@stage
def _fill_number(value: float, n: int, column: Column) -> list[Column]:
    missing = column.missing()
    values = np.where(missing, value, column.values) if missing.any() else column.values
    return [Column(values)]
