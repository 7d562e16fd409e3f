"""A random survival forest: log-rank splits, and the Kaplan-Meier curve of a row's leaf-mates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from resamplr.core.arrays import Floats, Ints, row_blocks
from resamplr.models.registry import add_engine
from resamplr.models.sample import Rows, Sample
from resamplr.models.survival.baseline import hazard_rates
from resamplr.models.survival.newton import check_events
from resamplr.models.trees.engines import Ranger
from resamplr.models.trees.forest import Forest
from resamplr.models.trees.grove import Grove
from resamplr.models.trees.growing import Drawing, coded, grow_batches, joined
from resamplr.models.trees.kernel.structures import Target, matrix
from resamplr.models.trees.options import RANGER, options_of
from resamplr.models.trees.specs import RandForest, check_trees
from resamplr.scoring.survival.outcome import Censored
from resamplr.scoring.survival.pairs import ordered_pairs

if TYPE_CHECKING:
    from scipy.sparse import csr_array

__all__: list[str] = []

_MOST_TIMES = 128
_OPTIONS = ("max_depth", "min_bucket", "num_threads", "replace", "seed")


@dataclass(frozen=True, eq=False)
class Leaves:
    """For each node of a grove, the share of its drawn rows that have each code, in CSR form."""

    shares: Floats
    codes: Ints
    bounds: Ints

    @classmethod
    def learn(cls, grove: Grove, x: Floats, codes: Ints, weights: Floats) -> Self:
        """`weights` has a row for each tree."""
        from scipy import sparse

        drawn = weights > 0
        nodes, own, weights = grove.leaves(x)[drawn], codes[drawn.nonzero()[1]], weights[drawn]
        shares = weights / np.bincount(nodes, weights)[nodes]
        table = sparse.csr_array((shares, (nodes, own)), (len(grove.cuts), own.max() + 1))
        return cls(table.data, table.indices.astype(np.int32), table.indptr.astype(np.int32))

    def summed(self, nodes: Ints, width: int) -> "csr_array":
        """Each row's total over its `nodes`, which has a row for each tree."""
        from scipy import sparse

        (trees, n), count = nodes.shape, len(self.bounds) - 1
        entries = np.ones(nodes.size)
        picks = sparse.csr_array((entries, nodes.T.ravel(), np.arange(n + 1) * trees), (n, count))
        return picks @ sparse.csr_array((self.shares, self.codes, self.bounds), (count, width))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SurvivalForest(Forest):
    """A row's code is twice the number of `times` for which it was at risk, plus its status.

    Mean times are taken up to the `horizon`.
    """

    leaves: tuple[Leaves, ...]
    times: Floats
    horizon: float

    def predict(self, new: Rows) -> tuple[Floats, Floats | None]:
        return self._areas(self._survival(new)), None

    def curves(self, new: Rows, type: str, eval_time: Floats) -> Floats:
        survival = self._survival(new)
        if type == "survival":
            return survival[:, np.searchsorted(self.times, eval_time, side="right")]
        rates = np.empty((len(survival), len(eval_time)))
        for rows in row_blocks(*survival.shape):
            own = survival[rows]
            steps = -np.diff(own) / np.where(own > 0, own, np.nan)[:, :-1]
            rates[rows] = hazard_rates(self.times, steps.cumsum(axis=1), self.horizon, eval_time)
        return rates

    def sweep(self, new: Rows, column: int, values: Floats) -> None:
        return None

    def _survival(self, new: Rows) -> Floats:
        def compute() -> Floats:
            x = matrix(new.design)
            survival = np.empty((len(x), len(self.times) + 1))
            for rows in row_blocks(len(x), 2 * survival.shape[1], 1 << 18):
                totals = self.no_totals(len(x[rows]))
                for grove, leaves in zip(self.groves, self.leaves, strict=False):
                    totals += leaves.summed(grove.leaves(x[rows]), totals.shape[1]).toarray()
                survival[rows] = _kaplan_meier(totals)
            return survival

        return new.shared("survival", compute, self)

    def no_totals(self, rows: int) -> Floats:
        return np.zeros((rows, 2 * len(self.times) + 2))

    def _areas(self, survival: Floats) -> Floats:
        return np.einsum("ij,j->i", survival, np.diff(self.times, prepend=0, append=self.horizon))

    def _errors(self, sample: Sample) -> dict[str, float]:
        x, totals = matrix(sample.design), self.no_totals(len(sample.y))
        for k, tree, rows in self.out_of_bag(sample):
            leaves = self.leaves[k // len(self.groves[0])]
            totals[rows] += leaves.summed(tree.leaves(x[rows]), totals.shape[1]).toarray()
        scored = totals.any(axis=1)
        times, weights = self._areas(_kaplan_meier(totals[scored])), sample.weights_or_ones()
        right, known = ordered_pairs(sample.y[scored], times, weights[scored])
        return {
            "trees": len(self),
            "oob_concordance": right / known if known else np.nan,
            "oob_rows": scored.sum(),
            "nobs": len(totals),
        }


def _kaplan_meier(totals: Floats) -> Floats:
    at_risk = (totals[:, ::2] + totals[:, 1::2])[:, ::-1].cumsum(axis=1)[:, ::-1]
    return np.cumprod(1 - totals[:, 1::2] / np.maximum(at_risk, 1e-300), axis=1)


@add_engine(RandForest)
class LogRank(Ranger):
    name, r_names, default, modes = "logrank", ("aorsf",), False, (Censored.mode,)
    checks: ClassVar = {name: RANGER[name] for name in _OPTIONS}

    def check(self, model: RandForest) -> None:
        options_of(model, self.checks)

    def train_many(self, models: Sequence[RandForest], sample: Sample, seed: int) -> list[Forest]:
        check_events(sample)
        counts = [check_trees(model.trees or 500, sample) for model in models]
        min_n = models[0].min_n or 30
        options = {"min_bucket": max(min_n // 3, 1)} | options_of(models[0], self.checks)
        drawing, threads = self.drawing(options, sample, seed), options.get("num_threads", 0)
        (times, codes), weights = _on_grid(sample.y), drawing.weights(sample)
        model = replace(models[0], min_n=min_n)
        rules = self.rules(model, options, sample)._replace(times=len(times) + 1)
        target = Target(codes.astype(float), np.array(weights, dtype=float), 0)
        grown = grow_batches(
            sample, coded(sample), target, rules, drawing, max(counts), joined, threads
        )
        groves, gains = zip(*grown, strict=True)
        forest = SurvivalForest(
            *(groves, np.vstack(gains), sample.design.names, (), threads, drawing),
            leaves=_filled(groves, sample, codes, drawing),
            times=times,
            horizon=float(sample.y[:, 0].max()),
        )
        return [forest.first(count) for count in counts]


def _on_grid(truth: Floats) -> tuple[Floats, Ints]:
    """The times of the events, or some quantiles of them; and each row's code."""
    time, events = truth[:, 0], truth[:, 1] == 1
    if len(times := np.unique(time[events])) > _MOST_TIMES:
        shares = np.linspace(0, 1, _MOST_TIMES + 1)[1:]
        times = np.unique(np.quantile(time[events], shares, method="inverted_cdf"))
    reached = np.searchsorted(times, time, side="right")
    return times, np.where(events, 2 * np.searchsorted(times, time) + 3, 2 * reached)


def _filled(
    groves: Sequence[Grove], sample: Sample, codes: Ints, drawing: Drawing
) -> tuple[Leaves, ...]:
    x, weights = matrix(sample.design), drawing.weights(sample)
    batches = drawing.batches(sample, sum(map(len, groves)))
    return tuple(
        Leaves.learn(grove, x, codes, weights * drawing.draws(sample, batch)[0])
        for grove, batch in zip(groves, batches, strict=True)
    )
