"""What every fitted tree model does: predict, and rank its predictors."""

from dataclasses import dataclass

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.data.frames import Values
from resamplr.models.engine import Engine, Tidying
from resamplr.models.sample import Rows, Sample
from resamplr.models.trees.grove import Grove
from resamplr.models.trees.growing import on_threads, thread_count
from resamplr.models.trees.kernel.structures import matrix


@dataclass(frozen=True, eq=False, repr=False)
class Trees(Engine):
    """Trees whose predictions are averaged. `gains` has a row for each, and a column for each of
    `names`. `classes` is empty for numbers.
    """

    groves: tuple[Grove, ...]
    gains: Floats
    names: tuple[str, ...]
    classes: tuple[str, ...]
    threads: int

    def __len__(self) -> int:
        return len(self.gains)

    def predict(self, new: Rows) -> tuple[Floats, Floats | None]:
        x = matrix(new.design)
        totals = self.no_totals(len(x))

        def add(rows: slice) -> None:
            for grove in self.groves:
                grove.add_to(totals[rows], x[rows])

        threads = thread_count(self.threads, len(x) * len(self))
        step = max(-(-len(x) // threads), 128)
        on_threads(add, [slice(first, first + step) for first in range(0, len(x), step)], threads)
        return self.predictions(totals / len(self))

    def sweep(self, new: Rows, column: int, values: Floats) -> tuple[Floats, Floats | None] | None:
        from resamplr.models.trees.kernel.sweep import add_sweeps

        if new.design.levels[column : column + 1] not in ((), (None,)) or np.isnan(values).any():
            return None
        x, (distinct, places) = matrix(new.design), np.unique(values, return_inverse=True)
        totals = np.zeros((*self.no_totals(len(x)).shape, len(distinct)))
        waiting = np.empty((len(distinct), 3), np.int64)
        for own in self.groves:
            trees = own.links, own.cuts, own.pool, own.starts
            add_sweeps(*trees, x, column, distinct, totals, waiting)
        means = totals.transpose(2, 0, 1)[places] / len(self)
        return self.predictions(means.reshape(-1, totals.shape[1]))

    def no_totals(self, rows: int) -> Floats:
        """Zeros, for `Grove.add_to`."""
        return np.zeros((rows, len(self.classes) if len(self.classes) > 2 else 1))

    def predictions(self, means: Floats) -> tuple[Floats, Floats | None]:
        """The mean contents of leaves, as `predict` gives them."""
        if not self.classes:
            return means[:, 0], None
        prob = means if len(self.classes) > 2 else np.hstack([1 - means, means]).clip(0, 1)
        return prob.argmax(axis=1), prob

    def importances(self, sample: Sample | None) -> Floats:
        """The impurity that each predictor's splits removed from a tree, on average."""
        return self.gains.mean(axis=0)

    def importance(self, sample: Sample | None) -> dict[str, Values]:
        return {"Variable": list(self.names), "Importance": self.importances(sample)}

    def tidy(self, options: Tidying, sample: Sample | None) -> dict[str, Values]:
        if options.conf_int or options.exponentiate:
            self._lacks("intervals" if options.conf_int else "coefficients to exponentiate")
        return {"term": list(self.names), "importance": self.importances(sample)}
