"""What the classifiers learn, and how they learn it."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

import resamplr
from resamplr.extend.arrays import Bools, Floats, Ints
from resamplr.extend.frames import Values
from resamplr.extend.models import Engine, Rows, Sample, Tidying
from resamplr.heuristics.classes.questions import DECIMALS, Bins, Question

if TYPE_CHECKING:
    from plotnine import ggplot

    import resamplr.heuristics.classes.plots

_LEAST_LEFT = 0.1


class Cases(NamedTuple):
    """Training rows: their cues, and each one's weight as an event and as the other class."""

    bins: Bins
    events: Floats
    others: Floats
    classes: tuple[str, ...]
    event: int

    def worth(self, sens_weight: float) -> Floats:
        """What calling each row an event adds to the weighted accuracy."""
        events, others = self.events / self.events.sum(), self.others / self.others.sum()
        return sens_weight * events - (1 - sens_weight) * others

    def counts(self, ends: Ints, size: int) -> Floats:
        """The weight of events and of others at each of some ends."""
        return np.array([np.bincount(ends, own, size) for own in (self.events, self.others)]).T


@dataclass(frozen=True, eq=False)
class CueRule(Engine):
    """Some questions, whose answers lead each row to one of a few ends. For each end it holds the
    training weight of events and others (`counts`), whether it `says` event, and its `chance`.
    """

    questions: tuple[Question, ...]
    classes: tuple[str, ...]
    event: int
    counts: Floats
    says: Bools
    chance: Floats

    @abstractmethod
    def ends(self, x: Floats) -> Ints:
        """The end that each row of cues reaches."""

    @property
    @abstractmethod
    def costs(self) -> Floats:
        """How many cues are looked up on the way to each end."""

    def answer(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's class, its probabilities, and the number of cues looked up."""
        ends, prob = self.ends(x), np.column_stack([1 - self.chance, self.chance])
        codes = (self.says == bool(self.event)).astype(float)
        return codes[ends], (prob if self.event else prob[:, ::-1])[ends], self.costs[ends]

    def predict(self, new: Rows) -> tuple[Floats, Floats]:
        return self.answer(new.design.x)[:2]

    def verdict(self, event: bool) -> str:
        """The name of the event, or of the other class."""
        return self.classes[self.event if event else 1 - self.event]

    def glance(self, sample: Sample | None) -> dict[str, float]:
        (events, others), rows = self.counts.T, self.counts.sum(axis=1)
        sens, spec = events[self.says].sum() / events.sum(), others[~self.says].sum() / others.sum()
        return {
            "n_cues": len({question.column for question in self.questions}),
            "frugality": rows @ self.costs / rows.sum(),
            "sens": sens,
            "spec": spec,
            "bal_accuracy": (sens + spec) / 2,
        }


@dataclass(frozen=True, eq=False)
class FrugalTree(CueRule):
    """Each question but the last has one answer that `exits`: yes if true. The ends are those
    exits, then yes and no to the last question, and then having no answer to it.
    """

    exits: tuple[bool, ...]

    def ends(self, x: Floats) -> Ints:
        return _exits_taken(self.questions, self.exits, x)

    @property
    def costs(self) -> Floats:
        columns = [question.column for question in self.questions]
        return np.array([len(set(columns[: k + 1])) for k in range(len(self.says))], dtype=float)

    def branches(self) -> Iterator[tuple[int, Question, bool]]:
        """For each end but the one for gaps: its level from 0, its question, and the answer."""
        for end, answer in enumerate(self.says[:-1].tolist()):
            level = min(end, len(self.exits))
            yield level, self.questions[level], answer

    def in_words(self) -> str:
        steps = [f"If {q.text(yes)}, decide {self.verdict(yes)}" for _, q, yes in self.branches()]
        gaps = self.verdict(self.says[-1])
        if not steps:
            return f"No cue tells the classes apart. Decide {gaps}."
        steps[-2:] = [f"{steps[-2]}; otherwise decide {self.verdict(False)}"]
        if self.counts[-1].any():
            steps[-1] += f", or {gaps} if {self.questions[-1].name} is missing"
        return "\n".join(f"{k}. {step}." for k, step in enumerate(steps, 1))

    def tidy(self, options: Tidying, sample: Sample | None) -> dict[str, Values]:
        branches, counts = list(self.branches()), self.counts[:-1]
        return {
            "level": np.array([level + 1 for level, _, _ in branches], dtype=int),
            "term": [question.name for _, question, _ in branches],
            "condition": [question.text(yes) for _, question, yes in branches],
            "decision": [self.verdict(yes) for _, _, yes in branches],
            "n": counts.sum(axis=1),
            "n_correct": np.where(self.says[:-1], *counts.T),
        }

    def autoplot(self, sample: Sample | None, /) -> "ggplot":
        return resamplr.heuristics.classes.plots.plot_tree(self)


@dataclass(frozen=True, eq=False)
class Tallied(CueRule):
    """The ends are the numbers of answers that are yes, in halves, since a gap counts half."""

    def ends(self, x: Floats) -> Ints:
        return _halves(self.questions, x)

    @property
    def costs(self) -> Floats:
        return np.full(len(self.says), float(len(self.questions)))

    def in_words(self) -> str:
        if self.says.all() or not self.says.any():
            return f"No tally does better than always to decide {self.verdict(self.says[0])}."
        least = self.says.argmax() / 2
        lead = (
            f"Decide {self.verdict(True)} if at least {np.ceil(least):g} of these hold, and "
            f"otherwise {self.verdict(False)}:"
        )
        return "\n".join([lead, *(f"- {question.text()}" for question in self.questions)])

    def tidy(self, options: Tidying, sample: Sample | None) -> dict[str, Values]:
        return {
            "term": [question.name for question in self.questions],
            "condition": [question.text() for question in self.questions],
        }

    def autoplot(self, sample: Sample | None, /) -> "ggplot":
        return resamplr.heuristics.classes.plots.plot_tally(self)


def grow_tree(cases: Cases, max_levels: int, sens_weight: float, dependent: bool) -> FrugalTree:
    """The best of the fan of trees that have every pattern of exits.

    The questions are those of the best cues on all rows or, if `dependent`, the best on the rows
    that are left at each level. A tree ends early where under a tenth of the rows would go on.
    """
    bins, events, others = cases[:3]
    ranked = bins.best(events, others, 1 if dependent else max_levels)
    answers = {question: question.ask(bins.x) for question in ranked}
    worth, weights = cases.worth(sens_weight), events + others
    least = _LEAST_LEFT * weights.sum() * (1 - 10.0**-DECIMALS)

    def following(level: int, left: Floats) -> list[Question]:
        if level == max_levels or left @ weights < least:
            return []
        if not dependent:
            return ranked[level : level + 1]
        return bins.best(events * left, others * left, 1) if left @ events * (left @ others) else []

    def fan(
        asked: tuple[Question, ...], exits: tuple[bool, ...], left: Floats, earned: float
    ) -> Iterator[tuple[float, tuple[Question, ...], tuple[bool, ...]]]:
        if asked[-1] not in answers:
            answers[asked[-1]] = asked[-1].ask(bins.x)
        answer = answers[asked[-1]]
        yes, ended = left @ (worth * (answer > 0)), False
        for side in (False, True):
            rest = left * (answer <= 0 if side else answer >= 0)
            if after := following(len(asked), rest):
                yield from fan((*asked, *after), (*exits, side), rest, earned + side * yes)
            elif not ended:
                ended, gaps = True, max(left @ (worth * (answer == 0)), 0)
                yield round(float(earned + yes + gaps), DECIMALS), asked, exits

    trees = fan((ranked[0],), (), np.ones(len(worth)), 0) if ranked else [(0.0, (), ())]
    _, questions, exits = max(trees, key=lambda tree: (tree[0], -len(tree[1])))
    ends = _exits_taken(questions, exits, bins.x)
    says = [*exits, True, False] if questions else []
    counts = cases.counts(ends, len(says) + 1)
    # Rows with no last answer go as such training rows do, or else as all that came so far.
    gaps = ends == len(says) if counts[-1].any() else ends >= len(exits)
    lean, prior = round(float(worth @ gaps), DECIMALS), events.sum() / weights.sum()
    says.append(bool(lean > 0 or (lean == 0 and prior > 0.5)))
    chance = (counts[:, 0] + prior) / (counts.sum(axis=1) + 1)
    return FrugalTree(questions, cases.classes, cases.event, counts, np.array(says), chance, exits)


def count_votes(cases: Cases, max_cues: int | None, sens_weight: float) -> Tallied:
    """The best cues' questions, and the number of yeses from which it pays to say event."""
    from scipy.optimize import isotonic_regression

    questions = tuple(cases.bins.best(cases.events, cases.others, max_cues))
    ends, halves = _halves(questions, cases.bins.x), np.arange(2 * len(questions) + 1)
    counts = cases.counts(ends, len(halves))
    earned = np.bincount(ends, cases.worth(sens_weight), len(halves) + 2)[::-1].cumsum()[::-1]
    least = 2 * earned[::2].round(DECIMALS).argmax()
    rows = counts.sum(axis=1)
    seen, prior = rows > 0, counts[:, 0].sum() / rows.sum()
    shares = isotonic_regression(((counts[:, 0] + prior) / (rows + 1))[seen], weights=rows[seen]).x
    chance = np.interp(halves, halves[seen], shares)
    return Tallied(questions, cases.classes, cases.event, counts, halves >= least, chance)


def _exits_taken(questions: tuple[Question, ...], exits: tuple[bool, ...], x: Floats) -> Ints:
    if not questions:
        return np.zeros(len(x), dtype=np.intp)
    ends = len(exits) + np.array([1, 2, 0])[questions[-1].ask(x).astype(np.intp) + 1]
    for level in reversed(range(len(exits))):
        ends[questions[level].ask(x) == (1 if exits[level] else -1)] = level
    return ends


def _halves(questions: tuple[Question, ...], x: Floats) -> Ints:
    return sum((question.ask(x) + 1 for question in questions), np.zeros(len(x))).astype(np.intp)
