"""glmnet's path of penalties on a sparse design, whose zeros are never laid out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from resamplr.core.arrays import Floats
from resamplr.core.least_squares import varies
from resamplr.core.notes import note
from resamplr.models.engines.dense_path import Path, Penalty
from resamplr.models.engines.multinomial import Multinomial
from resamplr.models.sample import Sample
from resamplr.models.solvers.families import Family

_SMALL_CELLS, _SMALL_WIDTH = 4_000_000, 200
_TOLERANCES = 1e-14, 1e-8  # for the slopes; small penalties leave the objective flatter
_STRIDE = 3  # the most that the penalty falls by, from one warm start to the next


def path_of(
    family: Family | Multinomial,
    sample: Sample,
    penalties: Sequence[Penalty],
    factors: Floats,
    *,
    standardize: bool,
) -> Path:
    """The path that suits the design. A small sparse one is quicker laid out."""
    design = sample.design
    n, width = design.x.shape
    if design.is_sparse:
        if width > _SMALL_WIDTH or n * width > _SMALL_CELLS:
            return SparsePath(family, sample, penalties, factors, standardize=standardize)
        sample = replace(sample, design=replace(design, x=design.x.toarray()))
    return Path(family, sample, penalties, factors, standardize=standardize)


class SparsePath(Path):
    """Columns are scaled, but centred only if they have no zeros to fill.

    A column with a zero cannot lie far from 0 for its spread, so the solver loses no digits on it.
    """

    def _standardised(self) -> tuple[sparse.csc_array, Floats, Floats]:
        z, weights = self.sample.design.x.tocsc(copy=True), self.weights
        counts, means = np.diff(z.indptr), weights @ z
        full, entries = counts == len(weights), sparse.csc_array(z)
        entries.data = means.repeat(counts)
        entries.data -= z.data
        rounding = full * (weights @ entries)  # of the mean, which must not make a constant vary
        entries.data **= 2
        squares = weights @ entries - rounding**2
        entries.data[:] = 1
        spread = np.sqrt((squares + ~full * (1 - weights @ entries) * means**2).clip(0))
        del entries  # it is as large as the design
        spread[~varies(spread, means)] = 0
        centre = means * full * self.first
        spread[: self.first], centre[: self.first] = 1, 0
        z.data -= centre.repeat(counts)
        z.data /= np.where(spread > 0, spread, 1).repeat(counts)
        return z if spread.all() else z[:, spread > 0], centre, spread

    def _fit_alone(self, chosen: list[int], mixture: float) -> Floats:
        from resamplr.models.solvers.sparse_net import SparseNewton

        width = self.z.shape[1]
        columns = self._distinct(mixture)
        z = self.z if len(columns) == width else self.z[:, columns]
        beta, first = self._start(len(columns)).beta, bool(self.first)
        solver = SparseNewton(
            self.family, z, self.y, self.weights, self.offset, beta, intercept=first
        )
        l1, l2 = (part[:, columns] for part in self._strengths(chosen, np.ones(width)))
        size = max(float(self.weights @ self.y[0]), 1)  # counts make the slopes larger
        betas, last = np.zeros((len(chosen), len(self.y), width)), np.abs(solver.slopes).max()
        for position, (lasso, ridge) in enumerate(zip(l1, l2, strict=True)):
            strength = (lasso + ridge).max()
            while lasso.any() and (last := last / _STRIDE) > strength:
                solver.minimise(lasso * last / strength, ridge * last / strength, last / 10, last)
            tolerance = size * np.clip(strength / 1e5, *_TOLERANCES)
            if not solver.minimise(lasso, ridge, tolerance, size * _TOLERANCES[1]):
                note(
                    "The fit did not quite converge at the smallest penalties, where the "
                    "predictors all but determine the outcome. Larger ones predict better."
                )
            betas[position][:, columns], last = solver.beta, min(last * _STRIDE, strength)
        return betas
