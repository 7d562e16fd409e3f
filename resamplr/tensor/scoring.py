"""Scores in the units of the data, for a fit's own samples and for new ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from resamplr import ArgumentError, DataError, note
from resamplr.extend.arrays import Bools, Floats
from resamplr.extend.checks import plural, preview
from resamplr.tensor.data.labelled import Tensor, other_axes
from resamplr.tensor.solving.contractions import outer_rows
from resamplr.tensor.solving.preparation import Preparation
from resamplr.tensor.solving.settings import Settings
from resamplr.tensor.solving.solutions import Solution


def peaks(solution: Solution, preparation: Preparation, axis: int) -> Floats:
    """Each component's value at its peak over the other modes, in the data's units per loading."""
    found = np.ones(len(solution.model.weights))
    for k, factor in enumerate(solution.model.factors):
        if k != axis:
            curves = np.nan_to_num(factor * preparation.scales_of(k))
            found *= curves[np.abs(curves).argmax(axis=0), np.arange(len(found))]
    return found


@dataclass(frozen=True, eq=False)
class Projection:
    """What it takes to score a sample: the components over the cells that the fit `used`.

    The arrays have the samples' mode first. A sample is divided by `scales`, and then each of the
    `offsets` is taken from it: an array that was learned, or its own mean across a mode.
    """

    design: Floats
    used: Bools
    scales: Floats
    offsets: tuple[Floats | int, ...]
    peaks: Floats
    clipped: bool

    @classmethod
    def of(
        cls, spec: Settings, x: Tensor, preparation: Preparation, solution: Solution, axis: int
    ) -> Self:
        """From a fit to `x`, whose samples lie along `axis`."""
        center, scale = spec.modes_in(x)
        if scale == axis and axis in center:
            raise ArgumentError(
                f"The fit both centres across {x.modes[axis]!r} and scales within it, so a new "
                "slice has no mean to be centred by.\nFit again with only one of them."
            )
        rest = other_axes(axis, len(x.axes))
        scales = np.ones(()) if scale in (None, axis) else np.moveaxis(preparation.scales, axis, 0)
        return cls(
            outer_rows([solution.model.factors[k].T for k in rest]).T,
            np.asarray(~np.isnan(x.values).all(axis=axis)),
            scales,
            tuple(
                np.moveaxis(offset, axis, 0) if k == axis else rest.index(k) + 1
                for k, offset in zip(center, preparation.offsets, strict=True)
            ),
            peaks(solution, preparation, axis),
            axis in spec.clipped(x),
        )

    def scores(self, values: Floats) -> Floats:
        """A row for each sample, by least squares on the cells that it and the fit both have."""
        from scipy.optimize import nnls

        values = np.where(self.used & np.isfinite(values), values, np.nan) / self.scales
        for offset in self.offsets:
            if isinstance(offset, int):
                values = Preparation.learn(values, [offset], None).apply(values)
            else:
                values = values - offset
        rank = len(self.peaks)
        found, last = np.full((len(values), rank), np.nan), None
        for k, row in enumerate(values.reshape(len(values), self.used.size)):
            seen = ~np.isnan(row)
            if last is None or (seen != last).any():
                last, (basis, triangle) = seen, np.linalg.qr(self.design[seen])
                solvable = seen.sum() >= rank and np.linalg.matrix_rank(triangle) == rank
            if solvable:
                target = row[seen] @ basis
                found[k] = (
                    nnls(triangle, target)[0] if self.clipped else np.linalg.solve(triangle, target)
                )
        if lost := int(np.isnan(found[:, 0]).sum()):
            note(
                f"{plural(lost, 'sample')} had too few cells to tell the components apart, so the "
                "scores are missing."
            )
        return found * self.peaks


def conform(new: Tensor, x: Tensor, axis: int) -> Floats:
    """The new samples, first, on the slices of `x` in its other modes, by name and label."""
    if sorted(new.modes) != sorted(x.modes):
        raise DataError(
            f"The new samples have the modes {preview(new.modes)}, but the fit has "
            f"{preview(x.modes)}.\nGive them the same names."
        )
    rest = [x.axes[k] for k in other_axes(axis, len(x.axes))]
    values = new.values.transpose([new.axis(mode.name) for mode in (x.axes[axis], *rest)])
    for k, mode in enumerate(rest, 1):
        places = new.axes[new.axis(mode.name)].places(mode.labels)
        if (absent := places < 0).all():
            raise DataError(
                f"The new samples have none of the fit's slices of {mode.name!r}: "
                f"{preview(mode.labels.labels())}.\nIf the samples lie along it, set `mode`."
            )
        values = values.take(places, axis=k)
        if absent.any():
            np.moveaxis(values, k, 0)[absent] = np.nan
            note(
                f"The new samples lack {preview(mode.labels.labels()[absent])} of {mode.name!r}, "
                "and are scored on the rest."
            )
    return values
