"""Fits with a many-level factor, without its dummies.

Least squares with a dummy for each level is least squares on deviations from the levels' means
(Frisch, Waugh and Lovell). Its time grows with the rows, and not with the levels.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from resamplr.core.arrays import Floats, Ints
from resamplr.core.data.columns import Column
from resamplr.core.errors import ModelError
from resamplr.core.least_squares import Solution, cross_products, safe_cholesky
from resamplr.core.notes import Note
from resamplr.formula.contrasts import unseen_text
from resamplr.models.sample import Sample
from resamplr.models.solvers.batched import Batch
from resamplr.models.solvers.families import Family
from resamplr.models.solvers.reweighting import reweigh
from resamplr.splits.plans import Plan

_LEAST_VARIATION = 1e-10  # within levels, as a share of a column's sum of squares


class _Within:
    """Weighted least squares of some rows. The coefficients are the slopes, then the levels'."""

    def __init__(self, x: Floats, codes: Ints, count: int) -> None:
        self.x, self.codes, self.count = x, codes, count

    def __call__(self, response: Floats, weights: Floats | None) -> tuple[Solution, Floats]:
        n = len(response)
        weights = np.ones(n) if weights is None else weights
        totals = np.bincount(self.codes, weights, self.count)
        shares = weights / totals[self.codes]
        averaging = sparse.csc_array((shares, self.codes, np.arange(n + 1)), (self.count, n))
        means, centre = averaging @ self.x, averaging @ response
        deviations = self.x - means.take(self.codes, axis=0)
        gram, moment = cross_products(
            deviations, weights, weights * (response - centre[self.codes])
        )
        slopes, r = moment, gram
        if len(gram):
            factor, within = safe_cholesky(gram), gram.diagonal()
            if factor is None or (within < _LEAST_VARIATION * (within + totals @ means**2)).any():
                raise ModelError("A column is nearly aliased.")
            slopes, r = lapack.dpotrs(factor, moment)[0], factor
        solution = Solution(np.append(slopes, centre - means @ slopes), np.arange(len(gram)), r)
        return solution, deviations @ slopes + centre[self.codes]


def absorbed_batches(
    family: Family, sample: Sample, name: str, factor: Column, plan: Plan
) -> Iterator[Batch]:
    """Predictions for each split in which no other column is aliased.

    The design's column `name` stands for `factor`, and weights of 0 mark the rows not to fit on.
    """
    design, count = sample.design, len(factor.levels)
    x = np.delete(design.x, [0, design.names.index(name)], axis=1)
    for split in range(len(plan)):
        rows, held_out = plan.analysis(split), plan.assessment(split)
        rows = rows if sample.weights is None else rows[sample.weights[rows] > 0]
        y, sizes = sample.y[rows], np.bincount(factor.values[rows], minlength=count)
        if np.count_nonzero(sizes) < 2 or y.min() == y.max():
            continue
        weights, offset = (None if v is None else v[rows] for v in (sample.weights, design.offset))
        try:
            regress = _Within(x.take(rows, axis=0), factor.values[rows], count)
            estimate = reweigh(family, regress, y, weights, offset)
        except ModelError:
            continue
        slopes, effects = np.split(estimate.solution.coefficients, [x.shape[1]])
        effects = np.where(sizes > 0, effects, effects @ sizes / sizes.sum())
        codes = factor.values[held_out]
        eta = x.take(held_out, axis=0) @ slopes + effects[codes]
        if design.offset is not None:
            eta += design.offset[held_out]
        if not (family.canonical or family.possible(eta).all()):
            continue
        notes = [Note("model", "warning", text) for text in [estimate.complaint()] if text]
        if len(unseen := held_out[(sizes[codes] == 0) & (codes >= 0)]):
            notes.append(Note("preprocessor", "warning", unseen_text(name, factor.take(unseen))))
        predicted = family.predictions(eta)
        bounds = np.array([0, len(held_out)])
        yield Batch(np.array([split]), bounds, held_out, *predicted, [(split, n) for n in notes])
