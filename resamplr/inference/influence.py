"""How far each held-out row, group or block moves a resampled metric, whatever the metric."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.notes import gathering
from resamplr.evaluation.results.base import Results
from resamplr.evaluation.results.scores import score
from resamplr.scoring.metric import Metric
from resamplr.scoring.prediction import Prediction
from resamplr.splits.dependence import dependent_units

_SIZED_SPLITS = 200
_BINS = (100, 1_000)
_BINS_IN_A_SPLIT = 20
_ROUNDS = 2
_CLASSES_TRIED = 10
_NEW_ENOUGH = 0.25


class HeldOut:
    """The rows that some splits hold out, sorted into bins that are independent of each other.

    A bin is a row, or a group or block where the scheme has those. A row is in the same bin in
    every repeat. Where they are many, a bin holds several at random, which bounds the work.
    """

    def __init__(self, results: Results, splits: Ints) -> None:
        rset, self.separable = results.rset, results.ledger.separable
        self.rset, self.splits, self.pooled = rset, splits, results.pooled
        sized = splits[:: -(-len(splits) // _SIZED_SPLITS)].tolist()
        self.fitted = np.mean([np.count_nonzero(rset.plan.counts(i)) for i in sized])
        self.scored = np.mean([len(rset.plan.assessment(i)) for i in sized])
        self.weights = self._weights(splits)
        self.distinct = int(np.count_nonzero(self.weights))

    def overlap(self, n: Ints) -> Floats:
        """Nadeau and Bengio's factor, from the variance of `n` splits' scores to their mean's."""
        share = 1 / np.maximum(n, 1)
        if self.fitted + self.scored < len(self.rset.population()) - 1e-6:
            share = np.maximum(share, self.scored / self.distinct)  # windows overlap
        return share + self.scored / self.fitted

    def influence(self, results: Results, candidate: int, metrics: Sequence[Metric]) -> Floats:
        """For each metric, the part of its error that each bin brings. The parts sum to 0."""
        found = np.zeros((len(metrics), self.bins.max() + 1))
        shares, between, scored = found.copy(), found.copy(), np.zeros((2, len(metrics), 1))
        with gathering(), np.errstate(all="ignore"):
            for prediction in self._predictions(results, candidate):
                used, own, share, within = _jackknife(prediction, self.bins, metrics)
                known = np.isfinite(own)[:, None]
                own = np.where(known, own[:, None], 0)
                found[:, used] += np.where(known, within, 0)
                shares[:, used] += share * known
                between[:, used] += share * own
                scored += [known, own]
            count, total = scored
            return (found + between - shares * total / count) / count * self._thinning

    def grain(self, results: Results, candidate: int, metric: Metric) -> float:
        """About the most that one row of another class would change a metric of classes."""
        of_classes = self.separable and metric.kind in ("class", "prob")
        whole = results.joined(candidate, self._sample) if of_classes else None
        if whole is None or whole.truth is None or whole.truth.ndim > 1:
            return 0.0
        truth, changed = whole.truth, []
        classes = np.unique(truth[~whole.missing])[:_CLASSES_TRIED]
        with gathering(), np.errstate(all="ignore"):
            for own, other in zip(classes, np.roll(classes, 1), strict=True):
                rows = np.flatnonzero((truth == own) & ~whole.missing)
                wrong = np.where(whole.rows == whole.rows[rows[len(rows) // 2]], other, truth)
                changed.append(scores_of(replace(whole, truth=wrong), [metric])[0])
            gaps = np.abs(np.array(changed) - scores_of(whole, [metric]))
        return gaps.max(where=np.isfinite(gaps), initial=0)

    @cached_property
    def bins(self) -> Ints:
        """The bin of each row of the frame, or -1 if no score of `_sample` depends on it."""
        first = np.full(self.rset.plan.n, -1)
        for k, split in reversed(list(enumerate(self._sample.tolist()))):
            first[self.rset.plan.assessment(split)] = 0 if self.pooled else k
        rows = np.flatnonzero(first >= 0)
        codes = dependent_units(self.rset, self.splits, rows)
        _, leaders, units = np.unique(codes, return_index=True, return_inverse=True)
        wanted = 0 if self.pooled else _BINS_IN_A_SPLIT * self.distinct / self.scored
        count = min(int(np.clip(wanted, *_BINS)), len(leaders))
        # Bins keep within a split where they can, since each of its bins costs a scoring of it.
        places = first[rows[leaders]] + np.random.default_rng(0).random(len(leaders))
        first[rows] = (np.argsort(np.argsort(places)) * count // len(leaders))[units]
        return first

    @cached_property
    def _sample(self) -> Ints:
        """Enough of the splits to hold out most rows once, or twice if rows are few."""
        if self.pooled:
            return self.splits
        rounds = np.clip(_BINS[1] // max(self.distinct, 1), 1, _ROUNDS)
        seen, chosen = np.zeros(self.rset.plan.n, dtype=np.intp), []
        for split in self.splits.tolist():
            rows = self.rset.plan.assessment(split)
            if np.count_nonzero(seen[rows] < rounds) > _NEW_ENOUGH * len(rows):
                seen[rows] += 1
                chosen.append(split)
        return np.array(chosen, dtype=np.intp)

    @cached_property
    def _thinning(self) -> float:
        """From the spread of a mean over `_sample` to that of the mean over all the splits."""
        return float(np.linalg.norm(self.weights) / np.linalg.norm(self._weights(self._sample)))

    def _weights(self, splits: Ints) -> Floats:
        """Each row's weight in a mean over some splits."""
        weights = np.zeros(self.rset.plan.n)
        for split in splits.tolist():
            rows = self.rset.plan.assessment(split)
            weights[rows] += 1 / max(len(rows), 1)
        return weights / len(splits)

    def _predictions(self, results: Results, candidate: int) -> Iterator[Prediction]:
        if self.pooled:
            yield from filter(None, [results.joined(candidate, self.splits)])
            return
        if not self.separable:  # a score is of its split as a whole, as with pairs of rows
            return
        wanted = set(self._sample.tolist())
        for block in results.blocks(candidate):
            yield from (block.part(k) for k, s in enumerate(block.splits.tolist()) if s in wanted)


def scores_of(prediction: Prediction, metrics: Sequence[Metric]) -> Floats:
    """Each metric's score, or NaN if it has none."""
    return np.array([score(metric, prediction) for metric in metrics])


def _jackknife(
    prediction: Prediction, bins: Ints, metrics: Sequence[Metric]
) -> tuple[Ints, Floats, Floats, Floats]:
    """One split's bins and scores; each bin's share of the split, and its pull on the score.

    Rows are dropped, not given a weight of 0, which a user's metric might ignore.
    """
    used, codes, sizes = np.unique(bins[prediction.rows], return_inverse=True, return_counts=True)
    own, share = scores_of(prediction, metrics), sizes / sizes.sum()
    parts = (prediction.part(np.flatnonzero(codes != k)) for k in range(len(used)))
    without = np.array([scores_of(part, metrics) for part in parts]).reshape(-1, len(own)).T
    vital = ~np.isfinite(without)  # such as the only event: the score is all theirs
    pull = np.where(vital, 0, (1 - share) * (own[:, None] - without))
    pull -= share * pull.sum(axis=1, keepdims=True)
    count = vital.sum(axis=1, keepdims=True)
    return used, own, np.where(count > 0, vital / count, share), pull
