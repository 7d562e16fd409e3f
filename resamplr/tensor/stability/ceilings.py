"""Slices that reach the ceiling of the instrument, and so bend a model."""

import numpy as np

from resamplr.extend.checks import preview
from resamplr.tensor.data.labelled import Tensor, other_axes

_BAND = 0.025
_FEWEST_CELLS, _FEWEST_VALUES, _PILED = 10, 50, 3


def saturation(x: Tensor, axis: int) -> list[str]:
    """A note on the slices that reach a ceiling, if values pile up just under the largest.

    A smooth peak has about as many cells in each band of height. Ratings, and slices that were all
    scaled to one maximum, pile up harmlessly.
    """
    top = float(np.nanmax(x.values))
    high = x.values > (1 - _BAND) * top
    below = ((x.values > (1 - 9 * _BAND) * top).sum() - high.sum()) / 8
    if top <= 0 or high.sum() < max(_FEWEST_CELLS, _PILED * below):
        return []
    reached = high.any(axis=other_axes(axis, high.ndim))
    if reached.mean() > 0.5 or len(np.unique(x.values)) < _FEWEST_VALUES:
        return []
    mode = x.axes[axis]
    return [
        f"The slices {preview(mode.labels.labels()[reached], 20)} of {mode.name!r} look saturated: "
        f"{high.sum():,} of their cells pile up at a ceiling near {top:.4g}. That bends the model "
        "and can change the rank. Leave them out with drop_sel(), or make those cells missing."
    ]
