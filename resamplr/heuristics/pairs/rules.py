"""Fitted decision rules, each for a stack of samples, and the tally of their answers.

Cues are by sample, cue and row. Two sides of some pairs have one more axis, and broadcast.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from resamplr import ModelError
from resamplr.extend.arrays import Array, Bools, Floats, Ints
from resamplr.extend.checks import plural
from resamplr.heuristics.pairs.counting import (
    INSPECTED,
    along,
    as_binary,
    compare,
    concordance,
    dense_ranks,
    equal_pairs,
    lexical_order,
    pair_count,
    ranks_from,
    shares_beaten,
    strips,
    tied_pairs,
)
from resamplr.heuristics.pairs.samples import Search

CANCELLED_BELOW = 1e-9


class Answers(NamedTuple):
    """For each pair: the expected answer, whether it is no guess, and the cues looked up."""

    lean: Array
    decided: Bools
    inspected: Array | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Rule:
    """Answers pairs. One that amounts to a ranking of the rows gives that, which is far quicker.

    `about` holds the columns of `tidy`, by sample and cue.
    """

    about: dict[str, Array] = field(default_factory=dict)

    def ranking(self, x: Floats) -> tuple[Ints, Ints | None] | None:
        """The rows' ranks, if there are any, and the cues looked up unless that is every one."""
        return None

    def answers(self, first: Floats, second: Floats) -> Answers:
        """The answers where there is no ranking."""
        raise NotImplementedError

    def probability(self, first: Floats, second: Floats) -> Floats | None:
        """The probability that the first row is the larger, if the rule has one."""
        return None


@dataclass(frozen=True, eq=False)
class FirstVote(Rule):
    """The first cue of a search that tells two rows apart decides."""

    search: Search
    probabilities: bool = True

    def ranking(self, x: Floats) -> tuple[Ints, Ints] | None:
        keys = self._keys(x if (high := as_binary(x)) is None else high)
        if high is None and np.isnan(keys).any():
            return None
        order, steps = lexical_order(keys)
        used = self.search.direction[:, : keys.shape[1]] != 0
        further = (tied_pairs(steps[:, :-1]) * used[:, 1:]).sum(axis=1)
        return ranks_from(order, steps[:, -1]), pair_count(x.shape[2]) * used[:, 0] + further

    def answers(self, first: Floats, second: Floats) -> Answers:
        first, second = self._keys(first), self._keys(second)
        shape = np.broadcast_shapes(first[:, 0].shape, second[:, 0].shape)
        lean, inspected = (
            np.zeros(shape, np.int8),
            np.zeros(shape, np.min_scalar_type(first.shape[1])),
        )
        for k in range(first.shape[1]):
            waiting = (lean == 0) & (self.search.direction[:, k, None, None] != 0)
            inspected += waiting
            lean += compare(first[:, k], second[:, k]) * waiting
        return Answers(lean, lean != 0, inspected)

    def probability(self, first: Floats, second: Floats) -> Floats | None:
        if not self.probabilities:
            return None
        lean, _, inspected = self.answers(first, second)
        each = np.arange(len(lean))[:, None, None]
        strength = self.search.strength[each, np.asarray(inspected, dtype=np.intp) - 1]
        return np.select([lean > 0, lean < 0], [strength, 1 - strength], 0.5)

    def _keys(self, x: Floats) -> Floats:
        """The cues in the order of the search, turned so that more is better; 0 if unused."""
        depth = max(np.count_nonzero(self.search.direction, axis=1).max(), 1)
        keys = x[np.arange(len(x))[:, None], self.search.order[:, :depth]]
        direction = self.search.direction[:, :depth]
        turned = keys[direction < 0]
        keys[direction < 0] = ~turned if x.dtype == bool else -turned
        keys[direction == 0] = 0
        return keys


@dataclass(frozen=True, eq=False)
class RandomVote(Rule):
    """One of the cues that tell two rows apart decides. The answers are its expected values."""

    direction: Ints

    def answers(self, first: Floats, second: Floats) -> Answers:
        shape = np.broadcast_shapes(first[:, 0].shape, second[:, 0].shape)
        net, cast = np.zeros((2, *shape), dtype=np.int16)
        for k in range(first.shape[1]):
            votes = compare(first[:, k], second[:, k]) * self.direction[:, k, None, None]
            net += votes
            cast += votes != 0
        usable = np.count_nonzero(self.direction, axis=1)[:, None, None]
        inspected = np.minimum((usable + 1) / (cast + 1), usable)
        return Answers(net / np.maximum(cast, 1), cast > 0, inspected)


@dataclass(frozen=True, eq=False)
class VoteSum(Rule):
    """The sign of the cues' weighted votes."""

    weights: Array

    def ranking(self, x: Floats) -> tuple[Ints, None] | None:
        if (high := as_binary(x)) is None:
            return None  # with more than two values, or gaps, votes can run in a circle
        scores = (high * self.weights[..., None]).sum(axis=1)
        return dense_ranks(scores, self._slack()[:, None]), None

    def answers(self, first: Floats, second: Floats) -> Answers:
        shape = np.broadcast_shapes(first[:, 0].shape, second[:, 0].shape)
        total = np.zeros(shape, dtype=self.weights.dtype)
        for k in range(first.shape[1]):
            total += compare(first[:, k], second[:, k]) * self.weights[:, k, None, None]
        decided = np.abs(total) > self._slack()[:, None, None]
        return Answers(compare(total, np.zeros(1, total.dtype)) * decided, decided)

    def _slack(self) -> Floats:
        return CANCELLED_BELOW * np.abs(self.weights).sum(axis=1)


@dataclass(frozen=True, eq=False)
class Linear(Rule):
    """The sign of the weighted differences of the cues, which may be the log of the odds."""

    weights: Floats
    logistic: bool = False

    def ranking(self, x: Floats) -> tuple[Ints, None]:
        middle = np.median(x, axis=2, keepdims=True)
        terms = (x - middle) * self.weights[..., None]
        order = np.argsort(terms.sum(axis=1), axis=1, kind="stable")
        gaps = np.diff(along(terms, order[:, None]))
        return ranks_from(
            order, gaps.sum(axis=1) > CANCELLED_BELOW * np.abs(gaps).sum(axis=1)
        ), None

    def probability(self, first: Floats, second: Floats) -> Floats | None:
        if not self.logistic:
            return None
        from scipy.special import expit

        return expit(((first - second) * self.weights[..., None, None]).sum(axis=1))


@dataclass(frozen=True, eq=False)
class Predicted(Rule):
    """The larger prediction wins. Its one cue is the prediction of a model of `cues` cues."""

    cues: int

    def ranking(self, x: Floats) -> tuple[Ints, Ints]:
        scores = x[:, 0]
        rounding = 1e-10 * np.ptp(scores, axis=1) + 4e-15 * np.abs(scores).max(axis=1)
        inspected = np.full(len(x), self.cues * pair_count(x.shape[2]))
        return dense_ranks(scores, rounding[:, None]), inspected


@dataclass(frozen=True, eq=False)
class Custom(Rule):
    """A user's own `decide`, with what was `learned` from one sample."""

    decide: Callable[[Any, Floats], Any]
    learned: Any

    def answers(self, first: Floats, second: Floats) -> Answers:
        differences = np.nan_to_num(first - second, copy=False)[0]
        listed = differences.reshape(len(differences), -1).T
        given = np.asarray(self.decide(self.learned, listed))
        if given.shape != (len(listed),) or given.dtype.kind not in "if" or np.isnan(given).any():
            raise ModelError(
                f"decide() was given {plural(len(listed), 'pair')} and must return a signed number "
                f"for each, none of them missing, but it returned {given.dtype} of shape "
                f"{given.shape}.\nAnswer above 0 for the first row, below 0 for the second, "
                "and 0 to guess."
            )
        lean = np.sign(given).astype(np.int8).reshape(1, *differences.shape[1:])
        return Answers(lean, lean != 0)


def tally(rule: Rule, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Each sample's tally over all its pairs, and the share of them that each row wins."""
    count, p, n = x.shape
    truth, every_cue = dense_ranks(y), p * pair_count(n)
    if ranking := rule.ranking(x):
        (ranks, looked_up), totals = ranking, np.empty((count, INSPECTED + 1))
        totals[:, :INSPECTED] = concordance(ranks, truth)
        totals[:, INSPECTED] = every_cue if looked_up is None else looked_up
        return totals, shares_beaten(ranks)
    # Both orders of a pair are asked, so a rule gains nothing from the order of the rows.
    sums, wins = np.zeros((4, count)), np.empty((count, n))
    truth = truth.astype(np.min_scalar_type(n))
    for rows in strips(n):
        lean, decided, inspected = rule.answers(x[:, :, rows, None], x[:, :, None])
        own = np.arange(rows.start, rows.stop)
        for values in (lean, decided) if inspected is None else (lean, decided, inspected):
            values[:, own - rows.start, own] = 0
        larger = compare(truth[:, rows, None], truth[:, None])
        for k, values in enumerate((lean * larger, decided & (larger != 0), decided)):
            sums[k] += values.reshape(count, -1).sum(axis=1) / 2
        sums[3] = every_cue if inspected is None else sums[3] + inspected.sum(axis=(1, 2)) / 2
        wins[:, rows] = 0.5 + lean.sum(axis=2) / (2 * (n - 1))
    net, untied, answered, spent = sums
    tied = equal_pairs(np.sort(y))
    return np.column_stack(
        [
            (untied + net) / 2,
            (untied - net) / 2,
            pair_count(n) - tied - untied,
            answered - untied,
            tied - answered + untied,
            spent,
        ]
    ), wins
