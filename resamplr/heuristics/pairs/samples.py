"""Training samples of equal size, stacked, and what they say about each cue."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from resamplr.extend.arrays import Floats, Ints, row_blocks
from resamplr.heuristics.pairs.counting import (
    RIGHT,
    TIED_GUESSED,
    WRONG,
    along,
    as_binary,
    binary_concordance,
    compare,
    concordance,
    dense_ranks,
    equal_pairs,
    pair_count,
    strips,
)

TIE_BREAKS = ("random", "first")


@dataclass(frozen=True, eq=False)
class Search:
    """Cues in the order of looking up. One of direction 0 is unused, and comes last."""

    order: Ints
    direction: Ints
    strength: Floats

    @property
    def ranks(self) -> Floats:
        """Each place in the search from 1, and NaN for an unused cue."""
        return np.where(self.direction != 0, np.arange(1, self.order.shape[1] + 1), np.nan)


@dataclass(frozen=True, eq=False)
class Samples:
    """Cues `x` by sample, cue and row, and the criterion `y` by sample and row, with a seed each.

    One fit is a stack of one. No sample's numbers depend on the others, so a batch gives the very
    numbers that its splits give alone.
    """

    x: Floats
    y: Floats
    seeds: Ints
    intercept: bool = True

    @cached_property
    def counts(self) -> Ints:
        """The five counts of pairs for each cue, among the rows that have it."""
        count, p, n = self.x.shape
        if (high := as_binary(self.x)) is not None:
            return binary_concordance(high, self._truth)
        counts = np.empty((count, p, 5), dtype=np.int64)
        for cues in row_blocks(p, 1, (1 << 20) // (count * n)):
            x = self.x[:, cues]
            gaps, truth = np.isnan(x), self._truth
            if gaps.any():  # ranked above all others on both sides, and taken out again below
                x, truth = np.where(gaps, np.finfo(float).max, x), np.where(gaps, n, truth)
            counts[:, cues] = concordance(dense_ranks(x), truth)
            absent = gaps.sum(axis=-1)
            counts[:, cues, RIGHT] -= absent * (n - absent)
            counts[:, cues, TIED_GUESSED] -= pair_count(absent)
        return counts

    @property
    def validity(self) -> Floats:
        """The share of right answers among the pairs that a cue and the criterion both separate."""
        return self.votes(reverse=False)[1]

    def votes(self, reverse: bool) -> tuple[Ints, Floats]:
        """Each cue's direction and strength."""
        return _votes(self.counts[..., RIGHT], self.counts[..., WRONG], reverse)

    def by_strength(self, reverse: bool, tie_break: str) -> Search:
        """The cues from the strongest down."""
        direction, strength = self.votes(reverse)
        order = np.lexsort((self._priority(tie_break), -strength))
        return Search(order, along(direction, order), along(strength, order))

    def in_order(self, cues: list[int], reverse: bool) -> Search:
        """Only these cues, in this order."""
        direction, strength = self.votes(reverse)
        place = np.full(self.x.shape[1], len(cues))
        place[cues] = np.arange(len(cues))
        direction = direction * (place < len(cues))
        order = np.argsort(np.where(direction != 0, place, len(cues)), axis=1, kind="stable")
        return Search(order, along(direction, order), along(strength, order))

    def by_conditional_strength(self, reverse: bool, tie_break: str) -> Search:
        """At each step, the cue that is strongest on the pairs that the earlier ones left."""
        count, p, n = self.x.shape
        each, priority = np.arange(count), self._priority(tie_break)
        place = np.tile(np.arange(p, 2 * p), (count, 1))
        directions, strengths = np.zeros((count, p), dtype=np.int8), np.full((count, p), np.nan)
        right, wrong = self.counts[..., RIGHT], self.counts[..., WRONG]
        ranks = None if np.isnan(self.x).any() else dense_ranks(self.x)
        groups = np.zeros((count, 1, n), dtype=np.intp)
        for step in range(p):
            direction, strength = _votes(right, wrong, reverse)
            best = np.lexsort((priority, -strength))[:, 0]
            going = strength[each, best] > 0.5
            if not going.any():
                break
            cell = each[going], best[going]
            place[cell], directions[cell], strengths[cell] = step, direction[cell], strength[cell]
            if ranks is None:
                right, wrong = self._counts_left(directions != 0)
            else:
                groups = dense_ranks(groups * n + ranks[each, best, None] * going[:, None, None])
                right, wrong = self._counts_within(groups, ranks)
        order = np.argsort(place, axis=1)
        return Search(order, along(directions, order), along(strengths, order))

    def _counts_within(self, groups: Ints, ranks: Ints) -> tuple[Ints, Ints]:
        """Right and wrong within groups. Ranked group by group, all other pairs are right."""
        n = self.y.shape[1]
        counts = concordance(dense_ranks(groups * n + ranks), groups * n + self._truth)
        across = pair_count(n) - equal_pairs(np.sort(groups))
        return counts[..., RIGHT] - across, counts[..., WRONG]

    def _counts_left(self, picked: Ints) -> tuple[Ints, Ints]:
        """Right and wrong among the pairs that no picked cue separates. Gaps rule out grouping."""
        count, p, n = self.x.shape
        right, wrong = np.zeros((2, count, p), dtype=np.int64)
        for rows in strips(n, (1 << 22) // (count * p)):
            signs = compare(self.x[:, :, rows, None], self.x[:, :, None])
            left = ~(signs * picked[:, :, None, None]).any(axis=1)
            signs *= (left & (self.y[:, rows, None] > self.y[:, None]))[:, None]
            right += np.count_nonzero(signs > 0, axis=(2, 3))
            wrong += np.count_nonzero(signs < 0, axis=(2, 3))
        return right, wrong

    @cached_property
    def _truth(self) -> Ints:
        return dense_ranks(self.y)[:, None]

    @cached_property
    def _lots(self) -> Floats:
        p = self.x.shape[1]
        return np.array([np.random.default_rng(seed).random(p) for seed in self.seeds.tolist()])

    def _priority(self, tie_break: str) -> Floats:
        return self._lots if tie_break == "random" else np.zeros(self.x.shape[:2])


def _votes(right: Ints, wrong: Ints, reverse: bool) -> tuple[Ints, Floats]:
    # One division of whole numbers, so that equal strengths are equal to the last bit.
    good, total = np.maximum(right, wrong) if reverse else right, right + wrong
    strength = np.where(total > 0, good / np.maximum(total, 1), 0.5)
    return compare(right, wrong) if reverse else np.ones(right.shape, dtype=np.int8), strength
