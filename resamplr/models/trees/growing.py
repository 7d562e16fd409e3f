"""Growing many trees: the rows that each draws, the threads that grow them, and pruning."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from resamplr.core.arrays import Array, Floats, Ints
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
        size = _batch_size(sample)
        return [range(first, min(first + size, trees)) for first in range(0, trees, size)]

    def draws(self, sample: Sample, batch: range) -> tuple[Floats, Ints]:
        """For each tree of a batch, how often it drew each row, and a seed for the rest of it."""
        n, stream = len(sample.y), np.random.default_rng([self.seed, batch.start])
        weights = sample.weights if self.replace else None
        if weights is not None and weights.min() == weights.max():
            weights = None
        trees = _batch_size(sample)
        counts = np.zeros((trees, n))
        for k, share in enumerate(self.shares):
            rows = np.flatnonzero(sample.y == k) if len(self.shares) > 1 else slice(None)
            held, size = len(sample.y[rows]), max(int(n * share), 1)
            if held:
                chances = None if weights is None else weights[rows] / weights[rows].sum()
                counts[:, rows] = self._counts(stream, trees, held, size, chances)
        return counts[: len(batch)], stream.integers(2**63, size=len(batch))

    def _counts(
        self, stream: np.random.Generator, trees: int, rows: int, size: int, chances: Floats | None
    ) -> Array:
        if not self.replace:
            return stream.permuted(np.tile(np.arange(rows) < size, (trees, 1)), axis=1)
        if chances is not None:
            return stream.multinomial(size, chances, trees)
        drawn = stream.integers(rows, size=(trees, size))
        drawn += rows * np.arange(trees)[:, None]
        return np.bincount(drawn.ravel(), minlength=trees * rows).reshape(trees, rows)


def _batch_size(sample: Sample) -> int:
    return min(max(50_000 // len(sample.y), 1), 16)


class Grown(NamedTuple):
    """Some trees, the impurity that each column removed from each, and the facts of exact ones."""

    grove: Grove
    gains: Floats
    facts: Floats

    def pruned(self, cost_complexity: float, has_classes: bool) -> "Grown":
        """Exact trees without the splits that remove less than that share of their root's risk."""
        from resamplr.models.trees.kernel.pruning import mark_splits

        grove, facts, count = self.grove, self.facts, len(self.facts)
        roots, splits = grove.starts[:, 0], np.zeros(count, bool)
        known, path = np.zeros((count, 5)), np.empty(count, np.intp)
        for own in map(slice, roots, [*roots[1:], count]):
            # Misclassified rows often tie with the cost, and rounding must not decide.
            cost = (cost_complexity + 1e-12 * has_classes) * facts[own.start, RISK]
            mark_splits(grove.links[own], facts[own], cost, known[own], path, splits[own])
        links = grove.links * splits[:, None]
        tree = np.arange(len(roots)).repeat(np.diff(roots, append=count))
        lefts, kept, gains = roots[tree] + links[:, LEFT], np.zeros(count, bool), self.gains * 0
        kept[roots] = kept[lefts[splits]] = kept[lefts[splits] + 1] = True
        np.add.at(gains, (tree[splits], links[splits, COLUMN]), facts[splits, GAIN])
        places = np.cumsum(kept) - 1
        links[:, LEFT] = places[lefts] - places[roots[tree]]
        cuts = np.where(splits, grove.cuts, facts[:, CONTENT])
        starts = np.column_stack([places[roots], grove.starts[:, 1]])
        return Grown(Grove(links[kept], cuts[kept], grove.pool, starts), gains, facts[kept])


def joined(batch: Grown) -> tuple[Grove, Floats]:
    """What a fit keeps of some trees."""
    return batch.grove, batch.gains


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
    keep: Callable[[Grown], R],
    threads: int = 0,
    always: Sequence[int] = (),
) -> list[R]:
    """Grow `trees` trees, and give what `keep` makes of each batch."""
    from resamplr.models.trees.grower import Grower

    idle: list[Grower] = []
    batches = drawing.batches(sample, trees)

    def grow(batch: range) -> R:
        try:
            grower = idle.pop()
        except IndexError:
            grower = Grower(data, target, rules, len(batches[0]), always)
        grown = Grown(*grower.grow(*drawing.draws(sample, batch)))
        idle.append(grower)
        return keep(grown)

    threads = thread_count(threads, trees * len(sample.y))
    return on_threads(grow, batches, threads)
