"""Steps that shift and stretch numbers."""

from typing import Unpack

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import preview
from resamplr.core.data.columns import Column
from resamplr.core.errors import ArgumentError
from resamplr.core.notes import note
from resamplr.formula.functions.registry import stage
from resamplr.recipes.arguments import Common, Flag, Number, Size
from resamplr.recipes.data import Data, is_flat
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned, Part, listing, on_numbers
from resamplr.recipes.selectors import Selection

__all__ = ["step_center", "step_normalize", "step_range", "step_scale"]


@declare("numeric", depends="span", rescales=True)
def step_center(
    data: Data, /, *columns: Selection, na_rm: Flag = True, **_: Unpack[Common]
) -> Learned:
    """Subtract the training mean.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_center("bill_depth_mm").prep().tidy(1)["value"].round(2).tolist()
    [17.15]
    """
    means = _moments(data, columns, na_rm)[0]
    parts = _rescaled(columns, means, np.ones(len(columns)))
    return Learned(parts, tidy=listing(terms=columns, value=means))


@declare("numeric", depends="span", rescales=True)
def step_scale(
    data: Data, /, *columns: Selection, factor: Size = 1, na_rm: Flag = True, **_: Unpack[Common]
) -> Learned:
    """Divide by `factor` times the training standard deviation.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_scale("bill_depth_mm").prep().tidy(1)["value"].round(2).tolist()
    [1.97]
    """
    if not factor:
        raise ArgumentError("`factor` must be above 0; it is usually 1 or 2.")
    units = factor * _usable(columns, _moments(data, columns, na_rm)[1])
    parts = _rescaled(columns, np.zeros(len(columns)), units)
    return Learned(parts, tidy=listing(terms=columns, value=units))


@declare("numeric", depends="span", rescales=True)
def step_normalize(
    data: Data, /, *columns: Selection, na_rm: Flag = True, **_: Unpack[Common]
) -> Learned:
    """Subtract the training mean, and divide by the training standard deviation.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_normalize("bill_depth_mm").prep().tidy(1).round(2)
               terms statistic  value           id
    0  bill_depth_mm      mean  17.15  normalize_1
    1  bill_depth_mm        sd   1.97  normalize_1
    """
    means, deviations = _moments(data, columns, na_rm)
    units = _usable(columns, deviations)
    tidy = listing(
        terms=columns * 2,
        statistic=["mean"] * len(columns) + ["sd"] * len(columns),
        value=np.concatenate([means, units]),
    )
    return Learned(_rescaled(columns, means, units), tidy=tidy)


@declare("numeric", rescales=True)
def step_range(
    data: Data,
    /,
    *columns: Selection,
    min: Number = 0,
    max: Number = 1,
    clipping: Flag = True,
    **_: Unpack[Common],
) -> Learned:
    """Map the training range onto `min` to `max`. With `clipping`, new values stay inside it.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_range("bill_depth_mm").prep().tidy(1)
               terms   min   max       id
    0  bill_depth_mm  13.1  21.5  range_1
    """
    if min >= max:
        raise ArgumentError(f"`min` must be below `max`, but they are {min:g} and {max:g}.")
    lows = np.array([data.present(name).min() for name in columns])
    highs = np.array([data.present(name).max() for name in columns])
    parts = [
        on_numbers(name, _stretch(low, width, min, max, clipping))
        for name, low, width in zip(columns, lows, _usable(columns, highs - lows), strict=True)
    ]
    return Learned(parts, tidy=listing(terms=columns, min=lows, max=highs))


def covariance(x: Floats, weights: Floats) -> Floats:
    """Of a matrix's columns, with the unbiased divisor of R's cov.wt. A constant column gets 0."""
    shares = weights / weights.sum()
    centred = x - x[shares.argmax()]
    centred -= shares @ centred
    return (centred.T * shares) @ centred / (1 - shares @ shares or 1)


def _moments(data: Data, names: tuple[str, ...], na_rm: bool) -> tuple[Floats, Floats]:
    """Means and standard deviations. Equal values get exactly 0, whatever the rounding."""
    means, deviations = np.zeros((2, len(names)))
    for j, name in enumerate(names):
        values = data.present(name, na_rm=na_rm)
        if (weights := data.present_weights(name)) is not None:
            means[j] = np.average(values, weights=weights)
            flat = is_flat(values[weights > 0])
            deviations[j] = 0 if flat else covariance(values[:, None], weights).item()
            continue
        centred = values - values[0]
        shift = centred.sum() / len(values)
        centred -= shift
        means[j], deviations[j] = values[0] + shift, centred @ centred / (len(values) - 1 or 1)
    return means, np.sqrt(deviations)


def _usable(names: tuple[str, ...], spreads: Floats) -> Floats:
    if flat := [name for name, spread in zip(names, spreads, strict=True) if not spread]:
        note(
            f"No scale can be learned for {preview(flat)}, whose training values are all equal. "
            "Put step_zv() first to remove such columns.",
            location="preprocessor",
        )
    return np.where(spreads > 0, spreads, 1.0)


def _rescaled(names: tuple[str, ...], shifts: Floats, units: Floats) -> list[Part]:
    return [
        Part((name,), (name,), _shift_and_scale(shift, unit))
        for name, shift, unit in zip(names, shifts.tolist(), units.tolist(), strict=True)
    ]


@stage
def _shift_and_scale(shift: float, unit: float, n: int, column: Column) -> list[Column]:
    return [Column((column.values - shift) / unit)]


@stage
def _stretch(low: float, width: float, start: float, end: float, clip: bool, x: Floats) -> Floats:
    stretched = (x - low) * (end - start) / width + start
    return np.clip(stretched, start, end) if clip else stretched
