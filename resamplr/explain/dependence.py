"""Partial dependence: the average prediction when variables are set to given values."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import (
    check_count,
    check_flag,
    is_number,
    plural,
    preview,
    shown,
    suggest,
    verb,
)
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import FrameT, Values, repeat_values
from resamplr.core.data.tables import Table, as_table
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.limits import check_limit
from resamplr.core.notes import note, one_warning
from resamplr.evaluation.results.base import Results
from resamplr.explain.swaps import Encoded, Swapped, Swaps, check_fit
from resamplr.models.fits import ModelFit
from resamplr.models.weights import as_weights
from resamplr.scoring.prediction import Prediction

__all__ = ["partial_dependence"]

_USUAL_POINTS = 25


@verb
def partial_dependence(
    fit: ModelFit | Results,
    /,
    data: FrameT,
    variables: str | Sequence[str],
    *,
    grid: int | Iterable[object] | Mapping[str, int | Iterable[object]] = _USUAL_POINTS,
    ice: bool = False,
    case_weights: str | None = None,
) -> FrameT:
    """The average prediction for the rows of `data`, with a variable set to each of some values.

    Parameters
    ----------
    variables : str or list of two
        Columns of `data`, as they are before the formula or the recipe. Two are crossed.
    grid : int, list or dict, default 25
        The values, or how many to take: all that `data` holds if it has no more, and otherwise
        evenly spaced quantiles. Categories are all taken. A dict gives either by variable.
    ice : bool, default False
        Give each row's own curve, under its `.row`, rather than the average.
    case_weights : str, optional
        A column that weighs the rows in the average.

    Returns
    -------
    DataFrame
        `variable` and `value`; for a second, `variable2` and `value2`; then `.pred`, or a
        `.pred_LEVEL` for each class. For a model with no probabilities, these are shares of rows.

    Examples
    --------
    >>> import resamplr as rs
    >>> ames = rs.datasets.ames()
    >>> fit = rs.linear_reg().fit("log10(Sale_Price) ~ log(Gr_Liv_Area) + Year_Built", ames)
    >>> fit.partial_dependence(ames, "Gr_Liv_Area", grid=[1000, 2000]).round(2)
          variable  value  .pred
    0  Gr_Liv_Area   1000   5.11
    1  Gr_Liv_Area   2000   5.33
    """
    fit = check_fit(fit, "partial_dependence")
    table, ice = as_table(data), check_flag(ice, arg="ice")
    axes = _axes(table, variables, grid)
    sizes = [len(axis) for axis in axes.values()]
    cells = int(np.prod(sizes)) * (table.n * fit.outcome.lines * 8 if ice else len(table.names))
    check_limit("cells", cells, what="The result", fix="Use a smaller `grid`, or fewer rows")
    places = np.indices(sizes).reshape(len(sizes), -1)
    points = {name: axis.take(own) for (name, axis), own in zip(axes.items(), places, strict=True)}
    weighting, count = as_weights(case_weights), places.shape[1]
    with one_warning():
        swaps, rows = _usable_rows(fit, table, points)
        weights = weighting.read(table)[rows] if weighting else np.ones(len(rows))
        donors = Encoded(fit, Swapped(swaps.table, np.zeros(count, dtype=np.intp), points))
        batches = map(_as_shares, swaps.predictions(points, donors, np.arange(count)[:, None]))
        whole = Prediction.join([part if ice else _averaged(part, weights) for part in batches])
        if whole.missing.any():
            note("Some values cannot be predicted for every row, so their predictions are missing.")
    whole = whole.part(np.arange(len(whole.rows)).reshape(count, -1).T.ravel())  # row by row
    row, point = np.divmod(np.arange(len(whole.rows)).repeat(fit.outcome.lines), count)
    columns: dict[str, Values] = {".row": rows[row]} if ice else {}
    for end, (name, values) in zip(("", "2"), points.items(), strict=False):
        columns[f"variable{end}"] = repeat_values([name], np.zeros_like(point))
        columns[f"value{end}"] = values.take(point)
    return table.frame(columns | whole.columns())


def _axes(table: Table, variables: str | Sequence[str], grid: object) -> dict[str, Column]:
    """The values to try for each variable."""
    listed = variables if isinstance(variables, list | tuple) else [variables]
    names = [table.check_name(name, arg="variables") for name in listed]
    if len(names) not in (1, 2) or len(set(names)) < len(names):
        raise ArgumentError(
            f"`variables` must be one column, or two different ones, not {shown(variables)}.\n"
            "For more, call partial_dependence() once for each."
        )
    if not isinstance(grid, Mapping):
        if len(names) > 1 and not is_number(grid):
            raise ArgumentError(
                f"For two variables, give `grid` as a dict, as in {{{names[0]!r}: [...]}}."
            )
        grid = dict.fromkeys(names, grid)
    if unknown := [name for name in grid if name not in names]:
        raise ArgumentError(
            f"`grid` names {preview(unknown)}, which is not among `variables`: {preview(names)}."
        )
    return {name: _axis(table, name, grid.get(name, _USUAL_POINTS)) for name in names}


def _axis(table: Table, name: str, grid: object) -> Column:
    column = table.column(name)
    if isinstance(grid, Iterable) and not isinstance(grid, str):
        listed = grid if isinstance(grid, np.ndarray) else list(grid)
        given = Table(table.frame({name: listed}), table.backend).column(name)
        if not len(given) or given.missing().any():
            raise ArgumentError(f"`grid` needs values for {name!r}, with none missing.")
        if not column.is_nominal:
            return given if given.is_numeric else given.conform(column.kind, name)
        if unknown := [v for v in given.labels() if v not in column.levels]:
            raise ArgumentError(
                f"`grid` has {preview(unknown)}, which is no value of {name!r}.\n"
                f"{suggest(unknown[0], column.levels)}Its values are: {preview(column.levels)}."
            )
        return replace(column, values=given.as_factor().recode(column.levels).values)
    count = check_count(grid, arg="grid", minimum=2)
    known = np.sort(column.values[~column.missing()])
    if not len(known):
        raise DataError(f"Column {name!r} has only missing values.\nGive its values as `grid`.")
    if len(values := np.unique(known)) > count and not column.is_nominal:
        values = np.unique(known[np.linspace(0, len(known) - 1, count).round().astype(np.intp)])
    return Column(values, column.kind, column.levels, column.declared, column.zone)


def _usable_rows(fit: ModelFit, table: Table, points: Mapping[str, Column]) -> tuple[Swaps, Floats]:
    """The rows that can be predicted once the variables are set, and their positions."""
    rows, filled = np.arange(table.n), {}
    for name in points:
        if (gaps := (column := table.column(name)).missing()).all():
            filled[name] = points[name].take(np.zeros_like(rows))
        elif gaps.any():
            filled[name] = column.take(np.where(gaps, gaps.argmin(), rows))
    swaps = Swaps(fit, Swapped(table, rows, filled))
    if unused := [name for name in points if name not in swaps.variables]:
        raise ArgumentError(
            f"The model does not use {unused[0]!r}.\n"
            f"Its variables are: {preview(swaps.variables) or 'none'}."
        )
    if (complete := swaps.design.complete).all():
        return swaps, rows
    if not complete.any():
        raise DataError("Every row of `data` has a missing predictor.\nImpute them, in a recipe.")
    note(f"Left out: {plural(int((~complete).sum()), 'row')} with missing predictors.")
    return Swaps(fit, Swapped(swaps.table, rows[complete], {})), rows[complete]


def _as_shares(prediction: Prediction) -> Prediction:
    """What can be averaged: numbers, curves, or probabilities in place of classes."""
    outcome, estimate, prob = prediction.outcome, prediction.estimate, prediction.prob
    if outcome.levels and estimate is not None:
        if prob is None:
            codes = estimate[:, None]
            prob = np.where(np.isnan(codes), np.nan, codes == np.arange(len(outcome.levels)))
        estimate = None
    return Prediction(prediction.rows, outcome, None, estimate, prob)


def _averaged(prediction: Prediction, weights: Floats) -> Prediction:
    """A row for each copy of the rows."""
    n = len(weights)

    def mean(values: Floats | None) -> Floats | None:
        if values is None:
            return None
        copies = np.moveaxis(values.reshape(-1, n, *values.shape[1:]), 1, -1)
        return copies @ weights / weights.sum()

    estimate, prob = mean(prediction.estimate), mean(prediction.prob)
    return Prediction(prediction.rows[::n], prediction.outcome, None, estimate, prob)
