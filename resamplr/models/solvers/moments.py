"""Cross-products of the analysis rows of many splits, by whichever route is cheapest."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from resamplr.core.arrays import Floats, Ints, row_blocks
from resamplr.core.least_squares import cross_products
from resamplr.splits.plans import Plan

_NARROW = 40
_LEAST_LEFT = 1e-5  # of a sum, once the held-out rows' part is subtracted


class Moments:
    """X'WX and X's for sets of rows, where `weights` may be None for ones and `scores` is s."""

    def __init__(self, x: Floats, weights: Floats | None, scores: Floats) -> None:
        self.x, self.weights, self.scores = x, weights, scores

    @cached_property
    def total(self) -> tuple[Floats, Floats]:
        """Over all the rows."""
        return self.of(None)

    def of(self, rows: Ints | None) -> tuple[Floats, Floats]:
        """Over some rows, which may repeat."""
        return cross_products(self.x, self.weights, self.scores, rows)

    def of_splits(
        self, plan: Plan, splits: Sequence[int], held_out: Sequence[Ints] | None = None
    ) -> tuple[Floats, Floats]:
        """Stacked, for the analysis rows of `splits`; `held_out` saves finding their other rows.

        They are NaN for a split whose held-out rows are so large as to drown its own.
        """
        n, p = self.x.shape
        grams, moments = np.empty((len(splits), p, p)), np.empty((len(splits), p))
        if plan.complementary:
            least = _LEAST_LEFT * self.total[0].diagonal()
            for k, rows in enumerate(held_out or map(plan.assessment, splits)):
                if 2 * len(rows) > n:
                    grams[k], moments[k] = self.of(plan.analysis(splits[k]))
                else:
                    gram, moment = self.of(rows)
                    grams[k], moments[k] = self.total[0] - gram, self.total[1] - moment
                    if (grams[k].diagonal() < least).any():
                        grams[k] = moments[k] = np.nan
        elif p <= _NARROW and len(splits) >= p and 4 * len(plan.analysis(splits[-1])) >= n:
            return self.of_counts(count_matrix(plan, splits))
        else:
            for k, split in enumerate(splits):
                grams[k], moments[k] = self.of(plan.analysis(split))
        return grams, moments

    def of_counts(self, counts: Floats) -> tuple[Floats, Floats]:
        """Stacked, for each row of a matrix that counts how often each row of `x` is used."""
        p = self.x.shape[1]
        first, second = np.triu_indices(p)
        sums = np.zeros((len(counts), len(first) + p))
        for rows in row_blocks(len(self.x), len(first) + p, 1 << 17):
            block = np.ascontiguousarray(self.x[rows].T)
            weighted = block if self.weights is None else block * self.weights[rows]
            products = np.concatenate([weighted[first] * block[second], block * self.scores[rows]])
            sums += counts[:, rows].astype(float) @ products.T
        grams = np.empty((len(counts), p, p))
        grams[:, first, second] = grams[:, second, first] = sums[:, : len(first)]
        return grams, sums[:, len(first) :]


def count_matrix(plan: Plan, splits: Sequence[int]) -> Floats:
    """How often each split (rows) fits on each row (columns)."""
    counts = np.empty((len(splits), plan.n), dtype=np.uint8 if plan.complementary else np.float32)
    for k, split in enumerate(splits):
        counts[k] = plan.counts(split)
    return counts
