"""Counts of events and non-events above each threshold: what every curve and area is made from."""

from typing import NamedTuple

import numpy as np

from resamplr.core.arrays import Bools, Floats
from resamplr.scoring.metric import Undefined


class Thresholds(NamedTuple):
    """Falling thresholds from infinity, with the weight of `events` and `others` at or above."""

    values: Floats
    events: Floats
    others: Floats

    @property
    def recall(self) -> Floats:
        """The share of all events found."""
        if not self.events[-1]:
            raise Undefined("no row is truly of the event's class")
        return self.events / self.events[-1]

    @property
    def precision(self) -> Floats:
        """The share of events among the rows found; 1 before any is."""
        return np.append(1, self.events[1:] / (self.events[1:] + self.others[1:]))

    def check_both(self) -> None:
        """Insist on both events and non-events."""
        if not self.events[-1] or not self.others[-1]:
            raise Undefined("the truth holds only one class")


def thresholds(is_event: Bools, score: Floats, weights: Floats) -> Thresholds:
    """A threshold at each distinct score."""
    if not weights.all():
        is_event, score, weights = (part[weights > 0] for part in (is_event, score, weights))
    order = np.argsort(score)[::-1]
    score, weights = score[order], weights[order]
    found = weights * is_event[order]
    table = np.zeros((3, len(score) + 1))
    table[0, 0], table[0, 1:] = np.inf, score
    np.cumsum(found, out=table[1, 1:])
    np.cumsum(weights - found, out=table[2, 1:])
    last = np.ones(len(score) + 1, dtype=bool)
    last[1:-1] = score[1:] != score[:-1]
    return Thresholds(*(table if last.all() else table[:, last]))
