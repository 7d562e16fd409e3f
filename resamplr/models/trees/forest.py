"""A fitted forest or bag: its out-of-bag error, permutation importance and quantiles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import plural
from resamplr.core.notes import gathering, note
from resamplr.models.engine import needed
from resamplr.models.sample import Rows, Sample
from resamplr.models.trees.fitted import Trees
from resamplr.models.trees.grove import Grove
from resamplr.models.trees.growing import Drawing
from resamplr.models.trees.kernel.structures import TABLE, matrix

_QUANTILE_CELLS = 2_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Forest(Trees):
    """Trees on rows that `drawing` drew, with a grove for each of its batches.

    `measure` is the kind of importance: "impurity", "permutation" or "scaled permutation".
    `outcomes` has the training outcome if leaves name a row of it, for quantiles. What needs the
    training rows is computed when it is asked for, or kept in the last two fields when they go.
    """

    drawing: Drawing
    measure: str = "impurity"
    outcomes: Floats | None = None
    errors: dict[str, float] | None = None
    permuted: Floats | None = None

    def __repr__(self) -> str:
        return f"<Forest of {plural(len(self), 'tree')} on {plural(len(self.names), 'predictor')}>"

    def first(self, trees: int) -> Self:
        """The fit that would have come from asking for fewer trees."""
        size = len(self.groves[0])
        groves = self.groves[: -(-trees // size)]
        last = groves[-1].part(0, trees - size * (len(groves) - 1))
        return replace(self, groves=(*groves[:-1], last), gains=self.gains[:trees])

    def out_of_bag(self, sample: Sample) -> Iterator[tuple[int, Grove, Ints]]:
        """Each tree's position, the tree, and the rows of which it drew no copy."""
        _, originals = np.unique(sample.design.rows, return_inverse=True)
        for grove, batch in zip(self.groves, self.drawing.batches(sample, len(self)), strict=True):
            for k, draws in enumerate(self.drawing.draws(sample, batch)[0]):
                unseen = np.bincount(originals, draws)[originals] == 0
                yield batch[k], grove.part(k, k + 1), np.flatnonzero(unseen)

    def glance(self, sample: Sample | None) -> dict[str, float]:
        return self.errors or self._errors(needed(sample, "The out-of-bag error"))

    def _errors(self, sample: Sample) -> dict[str, float]:
        x, n = matrix(sample.design), len(sample.y)
        totals, counts = self.no_totals(n), np.zeros(n)
        for _, tree, rows in self.out_of_bag(sample):
            own = totals[rows]
            tree.add_to(own, x[rows])
            totals[rows] = own
            counts[rows] += 1
        scored = counts > 0
        estimate, prob = self.predictions(totals[scored] / counts[scored, None])
        y, weights = sample.y[scored], sample.weights_or_ones()[scored]
        with np.errstate(invalid="ignore", divide="ignore"):
            total = weights.sum()
            if prob is None:
                squared = weights @ (y - estimate) ** 2
                spread = weights @ (y - weights @ y / total) ** 2
                errors = {"oob_rmse": np.sqrt(squared / total), "oob_rsq": 1 - squared / spread}
            else:
                misses = prob - (y[:, None] == np.arange(prob.shape[1]))
                errors = {
                    "oob_accuracy": weights @ (estimate == y) / total,
                    "oob_brier_class": weights @ (misses**2).sum(axis=1) / total / 2,
                }
        return {"trees": len(self), **errors, "oob_rows": len(y), "nobs": n}

    def importances(self, sample: Sample | None) -> Floats:
        if self.measure == "impurity":
            return super().importances(sample)
        if self.permuted is not None:
            return self.permuted
        return self._permuted(needed(sample, "Permutation importance"))

    def _permuted(self, sample: Sample) -> Floats:
        """How much shuffling a column adds to a tree's squared error on its out-of-bag rows."""
        x, weights, rises = matrix(sample.design), sample.weights_or_ones(), []
        stream = np.random.default_rng([self.drawing.seed, 0, 1])
        for k, tree, rows in self.out_of_bag(sample):
            if not len(rows):
                continue
            own, y, shares = x[rows], sample.y[rows], weights[rows] / weights[rows].sum()
            before, rise = shares @ self._losses(tree, own, y), np.zeros(len(self.names))
            for j in np.flatnonzero(self.gains[k]):
                column = own[:, j].copy()
                own[:, j] = stream.permutation(column)
                rise[j] = shares @ self._losses(tree, own, y) - before
                own[:, j] = column
            rises.append(rise)
        if not rises:
            note("The permutation importance is missing, as every tree drew every row.")
            return np.full(len(self.names), np.nan)
        mean, error = np.mean(rises, axis=0), np.std(rises, axis=0) / len(rises) ** 0.5
        if self.measure == "permutation":
            return mean
        return np.divide(mean, error, out=np.zeros_like(mean), where=error > 0)

    def _losses(self, tree: Grove, x: Floats, y: Floats) -> Floats:
        """The squared error of each row's number, or of the probability of its class."""
        totals = self.no_totals(len(x))
        tree.add_to(totals, x)
        if len(self.classes) > 2:
            return (1 - totals[np.arange(len(y)), y.astype(np.intp)]) ** 2
        return (y - totals[:, 0]) ** 2

    def summarised(self, sample: Sample) -> Self:
        with gathering():
            return replace(self, errors=self.glance(sample), permuted=self.importances(sample))

    def quantiles(self, new: Rows, levels: Sequence[float]) -> Floats:
        return np.vstack([np.quantile(own, levels, axis=0).T for own in self._neighbours(new)])

    def predict_type(self, new: Rows, type: str, level: float) -> tuple[Floats, Floats | None]:
        if type != "pred_int" or self.outcomes is None:
            return super().predict_type(new, type, level)
        tails = [(1 - level) / 2, (1 + level) / 2]
        parts = [
            [*np.quantile(own, tails, axis=0), own.std(axis=0)] for own in self._neighbours(new)
        ]
        found = np.hstack(parts)
        return found[:2].T, found[2]

    def _neighbours(self, new: Rows) -> Iterator[Floats]:
        """For a block of rows at a time, a training outcome from each tree's leaf."""
        if self.outcomes is None:
            self._lacks("quantiles, which only a random forest of numbers has")
        x, step = matrix(new.design), max(_QUANTILE_CELLS // len(self), 1)
        for first in range(0, max(len(x), 1), step):
            block = x[first : first + step]
            yield self.outcomes[np.vstack([g.links[g.leaves(block), TABLE] for g in self.groves])]
