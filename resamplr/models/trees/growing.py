"""Growing many trees: the rows that each draws, the threads that grow them, and pruning."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.models.sample import Sample
from resamplr.models.trees.grove import Grove
from resamplr.models.trees.kernel.structures import (
    COLUMN,
    CONTENT,
    GAIN,
    LEFT,
    RISK,
    Coded,
    Rules,
    Target,
)

T = TypeVar("T")
R = TypeVar("R")

_THREADED_FROM = 100_000  # rows times trees


def thread_count(asked: int, work: int) -> int:
    """`asked`, or for 0 this process's share of the cores, if `work` repays them."""
    if asked or work < _THREADED_FROM:
        return asked or 1
    import joblib

    # joblib and Dask set this in their workers, and cluster schedulers in their jobs.
    if (share := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(int(share), 1)
    return 1 if joblib.parallel.get_active_backend()[0].nesting_level else joblib.cpu_count()


def on_threads(job: Callable[[T], R], items: Sequence[T], threads: int) -> list[R]:
    """`job` of each item, in order."""
    if min(threads, len(items)) < 2:
        return list(map(job, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(job, items))


@dataclass(frozen=True)
class Drawing:
    """How trees draw their rows: a share of them, or one of `shares` from each class.

    Trees come in batches, each with a stream of its own, so that a tree depends neither on the
    threads nor on how many trees follow it.
    """

    seed: int
    shares: tuple[float, ...] = (1.0,)
    replace: bool = True

    def weights(self, sample: Sample) -> Floats:
        """The case weights, unless they are already the chances of being drawn."""
        return np.ones(len(sample.y)) if self.replace else sample.weights_or_ones()

    def batches(self, sample: Sample, trees: int) -> list[range]:
        """The trees that are grown and kept together."""
        size = min(max(50_000 // len(sample.y), 1), 16)
        return [range(first, min(first + size, trees)) for first in range(0, trees, size)]

    def draws(self, sample: Sample, batch: range) -> Iterator[tuple[Floats, int]]:
        """For each tree of a batch, how often it drew each row, and a seed for the rest of it."""
        n, stream = len(sample.y), np.random.default_rng([self.seed, batch.start])
        weights = sample.weights if self.replace else None
        if weights is not None and weights.min() == weights.max():
            weights = None
        strata = [
            (np.flatnonzero(sample.y == k) if len(self.shares) > 1 else np.arange(n), share)
            for k, share in enumerate(self.shares)
        ]
        for _ in batch:
            counts = np.zeros(n)
            for rows, share in strata:
                if not len(rows):
                    continue
                size = max(int(n * share), 1)
                if not self.replace:
                    counts[stream.permutation(rows)[:size]] = 1
                elif weights is None:
                    drawn = stream.integers(len(rows), size=size)
                    counts[rows] = np.bincount(drawn, minlength=len(rows))
                else:
                    counts[rows] = stream.multinomial(size, weights[rows] / weights[rows].sum())
            yield counts, int(stream.integers(2**63))


class Grown(NamedTuple):
    """A tree, the impurity that each column removed, and if it is exact the facts of its nodes."""

    tree: Grove
    gains: Floats
    facts: Floats

    def pruned(self, cost_complexity: float, has_classes: bool) -> "Grown":
        """An exact tree without the splits that remove less than that share of the root's risk."""
        from resamplr.models.trees.kernel.pruning import mark_splits

        links, facts, count = self.tree.links, self.facts, len(self.facts)
        # Misclassified rows often tie with the cost, and rounding must not decide.
        cost = (cost_complexity + 1e-12 * has_classes) * facts[0, RISK]
        splits = np.zeros(count, bool)
        mark_splits(links, facts, cost, np.zeros((count, 5)), np.empty(count, np.intp), splits)
        kept = np.zeros(count, bool)
        kept[0] = kept[links[splits, LEFT]] = kept[links[splits, LEFT] + 1] = True
        gains = np.bincount(links[splits, COLUMN], facts[splits, GAIN], len(self.gains))
        links = links * splits[:, None]
        links[:, LEFT] = (np.cumsum(kept) - 1)[links[:, LEFT]]
        cuts = np.where(splits, self.tree.cuts, facts[:, CONTENT])
        return Grown(Grove.of(links[kept], cuts[kept], self.tree.pool), gains, facts[kept])


def joined(batch: Sequence[Grown]) -> tuple[Grove, Floats]:
    """Trees as one grove, and a row of gains for each."""
    return Grove.join([grown.tree for grown in batch]), np.array([grown.gains for grown in batch])


def coded(sample: Sample, *, ordered: bool = False) -> Coded:
    """The predictors as ranks, made once for all the candidates of a split."""
    sample.check_predictors()
    return sample.shared("ranks", lambda: Coded.of(sample.design, ordered=ordered), ordered)


def target_of(sample: Sample, weights: Floats) -> Target:
    """The outcome, in the one layout that the kernel is compiled for."""
    y, weights = (np.require(values, float, ["C", "W"]) for values in (sample.y, weights))
    return Target(y, weights, len(sample.outcome.levels))


def grow_batches(
    sample: Sample,
    data: Coded,
    target: Target,
    rules: Rules,
    drawing: Drawing,
    trees: int,
    keep: Callable[[list[Grown]], R],
    threads: int = 0,
    always: Sequence[int] = (),
) -> list[R]:
    """Grow `trees` trees, and give what `keep` makes of each batch."""
    from resamplr.models.trees.grower import Grower

    idle: list[Grower] = []

    def grow(batch: range) -> R:
        try:
            grower = idle.pop()
        except IndexError:
            grower = Grower(data, target, rules, always)
        grown = [Grown(*grower.grow(*drawn)) for drawn in drawing.draws(sample, batch)]
        idle.append(grower)
        return keep(grown)

    threads = thread_count(threads, trees * len(sample.y))
    return on_threads(grow, drawing.batches(sample, trees), threads)
