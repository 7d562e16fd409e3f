"""Counting the pairs of rows that predictions put in the right order, in n log n steps."""

import numpy as np

from resamplr.core.arrays import Bools, Floats, Ints


def changes(values: Floats | Ints) -> Bools:
    """Where each run of equal values starts."""
    starts = np.ones(len(values), dtype=bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def time_ranks(times: Floats) -> Ints:
    """Ranks from 0. Times that differ only by rounding are tied."""
    order, ranks = np.argsort(times), np.zeros(len(times), dtype=np.intp)
    rising = times[order]
    ranks[order[1:]] = np.cumsum(np.diff(rising) > 1e-13 * rising[1:])
    return ranks


def ordered_pairs(truth: Floats, estimate: Floats, weights: Floats) -> tuple[float, float]:
    """The weight of the pairs in the right order (ties count half), and of all of known order.

    That is where one row has an event, and the other outlasts it or is censored just then.
    """
    places = 2 * time_ranks(truth[:, 0]) + (truth[:, 1] == 0)
    ranks = np.unique(estimate, return_inverse=True)[1]
    order = np.argsort(places * len(ranks) - ranks)
    places, ranks, weights = places[order], ranks[order], weights[order]
    events, right = weights * truth[order, 1], 0.0
    known = _within(events, weights, changes(ranks * 0)) - _within(events, weights, changes(places))
    twins = _within(events, weights, changes(places) | changes(ranks))
    # Rows that share the higher bits of their ranks stay together, in order of time.
    for bit in reversed(range(int(ranks.max(initial=0)).bit_length())):
        high = (ranks >> bit) & 1 == 1
        right += _within(events * ~high, weights * high, changes(ranks >> (bit + 1)))
        order = np.argsort(high, kind="stable")
        ranks, events, weights = ranks[order], events[order], weights[order]
    return right + (_within(events, weights, changes(ranks)) - twins) / 2, known


def _within(earlier: Floats, later: Floats, starts: Bools) -> float:
    """The sum of ``earlier[i] * later[j]`` over all i before j in the same run."""
    before = np.zeros(len(earlier))
    np.cumsum(earlier[:-1], out=before[1:])
    return float(later @ (before - np.maximum.accumulate(before * starts)))
