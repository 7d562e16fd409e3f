"""Turning each cue into the yes-or-no question that best tells two classes apart."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from resamplr.extend.arrays import Floats, Ints
from resamplr.extend.models import Design

DECIMALS = 12
"""Accuracies that agree this far are tied, and the earlier cue, cut or tree wins."""


@dataclass(frozen=True)
class Question:
    """Whether a number is `above` a `cut`, or at most that; or whether a factor has one of the
    `chosen` of its `levels`. Yes speaks for the event.
    """

    column: int
    name: str
    cut: float = 0
    above: bool = True
    levels: tuple[str, ...] = ()
    chosen: tuple[bool, ...] = ()

    def ask(self, x: Floats) -> Floats:
        """For each row of cues: 1 for yes, -1 for no, and 0 if the cue is missing."""
        values = x[:, self.column]
        if self.levels:
            answers = np.array([*(1.0 if yes else -1.0 for yes in self.chosen), 0])
            return answers[np.fmin(values, len(self.levels)).astype(np.intp)]
        side = np.subtract(values > self.cut, values <= self.cut, dtype=float)
        return side if self.above else -side

    def text(self, answer: bool = True) -> str:
        """The condition under which it gets this answer."""
        if not self.levels:
            cut = f"{self.cut:.12g}"
            return f"{self.name} {'>' if self.above == answer else '<='} {cut}"
        held = [name for name, yes in zip(self.levels, self.chosen, strict=True) if yes == answer]
        return f"{self.name} is {', '.join(held[:-1])}{' or ' * (len(held) > 1)}{held[-1]}"


class Cuts(NamedTuple):
    """Each cue's best question: its balanced accuracy less a half, its last bin before the cut,
    and whether yes lies above that. `leans` has each bin's pull towards the event.
    """

    gains: Floats
    last: Ints
    above: Floats
    leans: Floats


class Bins:
    """The distinct values of each cue, found once for any weighting of the rows."""

    def __init__(self, design: Design) -> None:
        self.x, self.names, self.levels = design.x, design.names, design.levels
        self.values, codes = [], []
        for column, levels in zip(self.x.T, self.levels, strict=True):
            if levels:
                values, own = np.arange(len(levels)), np.nan_to_num(column, nan=-1).astype(np.intp)
            else:
                values, own = np.unique(column, return_inverse=True)
                own[np.isnan(column)] = -1
            self.values.append(values)
            codes.append(own + 1)  # the first bin holds the gaps
        self.width = max(map(len, self.values)) + 1
        self.cells = (np.array(codes) + self.width * np.arange(len(codes))[:, None]).ravel()
        kinds = zip(self.levels, design.ordered, strict=True)
        self.unordered = np.array([bool(levels) and not ordered for levels, ordered in kinds])

    def cuts(self, events: Floats, others: Floats) -> Cuts:
        """From each row's weight as an event and as the other class.

        A row that lacks a cue counts as half right, so a cue with many gaps ranks low.
        """
        p, pull = len(self.names), events / events.sum() - others / others.sum()
        leans = np.bincount(self.cells, np.tile(pull, p), p * self.width).reshape(p, -1)[:, 1:]
        below = leans.cumsum(axis=1)
        total = below[:, -1:]
        split = (total - 2 * below).round(DECIMALS)
        last = np.abs(split).argmax(axis=1)
        above = split[np.arange(p), last]
        gains = np.where(self.unordered, np.abs(leans).sum(axis=1), np.abs(above)).round(DECIMALS)
        # A question that all who have the cue answer alike is no question.
        return Cuts(gains * (gains > np.abs(total[:, 0]) + 10.0**-DECIMALS) / 4, last, above, leans)

    def question(self, cuts: Cuts, column: int) -> Question:
        """One cue's best."""
        name, levels = self.names[column], self.levels[column]
        last, above = cuts.last[column], bool(cuts.above[column] > 0)
        if not levels:
            return Question(column, name, float(self.values[column][last]), above)
        chosen = (np.arange(len(levels)) > last) == above
        if self.unordered[column]:
            chosen = cuts.leans[column, : len(levels)].round(DECIMALS + 2) > 0
        return Question(column, name, levels=levels, chosen=tuple(chosen.tolist()))

    def best(self, events: Floats, others: Floats, count: int | None) -> list[Question]:
        """The questions of the most accurate cues, best first. None is worse than chance."""
        cuts = self.cuts(events, others)
        order = np.argsort(-cuts.gains, kind="stable")[:count].tolist()
        return [self.question(cuts, column) for column in order if cuts.gains[column]]
