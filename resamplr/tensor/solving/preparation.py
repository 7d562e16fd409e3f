"""Centring across modes and scaling within one, learned from the cells that a fit may see."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from resamplr.extend.arrays import Floats
from resamplr.tensor.data.labelled import other_axes


@dataclass(frozen=True, eq=False)
class Preparation:
    """The tensor is divided by `scales`, and then each of the `offsets` is taken from it."""

    scales: Floats
    offsets: tuple[Floats, ...]

    @classmethod
    def learn(cls, values: Floats, center: Sequence[int], scale: int | None) -> "Preparation":
        """Scales are the slices' root mean squares after centring. Centring comes last, since
        scaling within a mode would undo the centring across it.
        """
        scales = np.ones(())
        if scale is not None:
            across = other_axes(scale, values.ndim)
            centred = cls.learn(values, center, None).apply(values)
            spread, size = (np.sqrt(_mean(part**2, across)) for part in (centred, values))
            scales = np.where(spread > 1e-12 * size, spread, 1)  # never blow up rounding errors
        offsets: list[Floats] = []
        for axis in center:
            offsets.append(_mean(cls(scales, tuple(offsets)).apply(values), (axis,)))
        return cls(scales, tuple(offsets))

    def scales_of(self, axis: int) -> Floats:
        """What each slice of a mode was divided by, as a column."""
        within = self.scales.ndim and self.scales.shape[axis] > 1
        return self.scales.reshape(-1, 1) if within else np.ones((1, 1))

    def apply(self, values: Floats) -> Floats:
        """Values on the scale of the model."""
        return values / self.scales - sum(self.offsets)

    def undo(self, values: Floats) -> Floats:
        """The model's values in the units of the data; NaN where no mean could be learned."""
        return (values + sum(self.offsets)) * self.scales


def _mean(values: Floats, axes: tuple[int, ...]) -> Floats:
    observed = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return values.sum(axes, where=observed, keepdims=True) / observed.sum(axes, keepdims=True)
