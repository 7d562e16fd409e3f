"""Fast-and-frugal trees and tallying, as models on the engine registry."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from resamplr import Metric, ModelError
from resamplr.extend.arrays import Floats, Ints, bounds_of
from resamplr.extend.checks import check_choice, check_count, check_number, preview
from resamplr.extend.frames import Column
from resamplr.extend.models import (
    Block,
    EngineSpec,
    ModelFit,
    Needs,
    Outcome,
    Plan,
    Prediction,
    Sample,
    Source,
    Spec,
    Supervised,
    SupervisedTask,
    add_engine,
    setting,
)
from resamplr.extend.verbs import verb
from resamplr.heuristics.classes.questions import Bins
from resamplr.heuristics.classes.rules import Cases, CueRule, count_votes, grow_tree
from resamplr.heuristics.metrics import LOOKED_UP, frugality

_MOST_LEVELS = 10
_MOST_BATCHED_CELLS = 1 << 20


def _check_levels(value: object, *, arg: str) -> int:
    count = check_count(value, arg=arg)
    check_number(count, arg=arg, minimum=1, maximum=_MOST_LEVELS)  # the fan doubles with each
    return count


class CueClassifier(Spec):
    """A model of two classes that asks yes-or-no questions of its cues."""

    modes = ("classification",)

    sens_weight: float | None = setting(check_number, minimum=0, maximum=1)
    event_level: str | None = setting(check_choice, choices=("first", "second"))

    @property
    def weight(self) -> float:
        """`sens_weight`, with its default filled in."""
        return 0.5 if self.sens_weight is None else self.sens_weight

    @abstractmethod
    def learn(self, cases: Cases) -> CueRule:
        """Fit to some weighted rows."""

    def rule(self, bins: Bins, sample: Sample, weights: Floats) -> CueRule:
        """`learn`, from a sample's outcome and these weights."""
        event = sample.outcome.event_code(self.event_level)
        events, others = weights * (sample.y == event), weights * (sample.y != event)
        if not (events.any() and others.any()):
            raise ModelError(
                f"One class of {sample.outcome.name} has no weight, so there is nothing to tell "
                "apart.\nGive each class some rows with a weight above 0."
            )
        return self.learn(Cases(bins, events, others, sample.outcome.levels, event))

    def check_outcome(self, outcome: Outcome, y: Column) -> None:
        if len(outcome.levels) > 2:
            raise ModelError(
                f"{self.title()} tells two classes apart, but {outcome.name} has "
                f"{preview(outcome.levels)}.\nSet one against the rest, or use decision_tree()."
            )

    def task(self, source: Source) -> "FrugalTask":
        return FrugalTask(self, source.needing(self.needs))


class Fft(CueClassifier):
    label = "Fast-and-frugal tree"

    max_levels: int | None = setting(_check_levels)
    algorithm: str | None = setting(check_choice, choices=("ifan", "dfan"))

    def learn(self, cases: Cases) -> CueRule:
        return grow_tree(cases, self.max_levels or 4, self.weight, self.algorithm == "dfan")


class Tally(CueClassifier):
    label = "Tallying"

    max_cues: int | None = setting(check_count)

    def learn(self, cases: Cases) -> CueRule:
        return count_votes(cases, self.max_cues, self.weight)


class _Native(EngineSpec[CueClassifier]):
    name = "resamplr"
    needs = Needs("codes", missing=True)

    def train(self, model: CueClassifier, sample: Sample, seed: int) -> CueRule:
        sample.check_predictors()
        bins = sample.shared("cue bins", lambda: Bins(sample.design))
        return model.rule(bins, sample, sample.weights_or_ones())


@add_engine(Fft)
class _Fan(_Native):
    r_names = ("FFTrees",)
    arguments: ClassVar = dict.fromkeys(["max_levels", "algorithm", "sens_weight", "event_level"])


@add_engine(Tally)
class _Votes(_Native):
    arguments: ClassVar = dict.fromkeys(["max_cues", "sens_weight", "event_level"])


class FrugalTask(SupervisedTask):
    """Also tells `frugality` how many cues each row took, and sorts the cues once for a run."""

    def check_metric(self, metric: Metric) -> None:
        if metric.function is not frugality.function:
            super().check_metric(metric)

    def predict(self, fit: ModelFit, rows: Ints) -> Prediction:
        rule, x = fit.engine, self.source.apply(fit.blueprint, rows).x
        assert isinstance(rule, CueRule)
        return replace(super().predict(fit, rows), extra={LOOKED_UP: rule.costs[rule.ends(x)]})

    def batch(
        self, models: Sequence[Supervised], plan: Plan, seeds: Ints
    ) -> Iterator[tuple[int, Block]]:
        whole = self.whole()
        if whole is None or whole.design.gaps or not 0 < whole.design.x.size <= _MOST_BATCHED_CELLS:
            return
        bins, x, weights = Bins(whole.design), whole.design.x, whole.weights_or_ones()
        factors = [j for j, levels in enumerate(bins.levels) if levels]
        cells = bins.cells.reshape(len(bins.names), -1)[factors]
        held = np.count_nonzero(np.bincount(cells.ravel()))
        splits, tests, answers = [], [], []
        for split in range(len(plan)):
            counts, test = plan.counts(split), plan.assessment(split)
            own = counts * weights
            # A split that lacks a level or a class needs its note or error, from the plain path.
            if np.count_nonzero(np.bincount(cells[:, counts > 0].ravel())) < held:
                continue
            if len(test) and own @ whole.y and own @ (1 - whole.y):
                rules = (m.rule(bins, whole, own) for m in models if isinstance(m, CueClassifier))
                answers.append([rule.answer(x[test]) for rule in rules])
                splits.append(split)
                tests.append(test)
        if not splits:
            return
        rows, bounds = np.concatenate(tests), bounds_of([*map(len, tests)])
        truth, scoring = whole.y[rows], self.source.scoring_weights(rows)
        for position, parts in enumerate(zip(*answers, strict=True)):
            estimate, prob, looked_up = map(np.concatenate, zip(*parts, strict=True))
            extra = {LOOKED_UP: looked_up}
            found = Prediction(rows, self.outcome, truth, estimate, prob, scoring, extra=extra)
            yield position, Block(np.array(splits), bounds, found)


@verb
def fft(
    max_levels: int = 4,
    algorithm: str = "ifan",
    sens_weight: float = 0.5,
    *,
    event_level: str | None = None,
) -> Fft:
    """A fast-and-frugal tree: a few yes-or-no questions, each of which can end in a decision.

    Each cue is cut, or its levels are divided, where its balanced accuracy is highest. Of the trees
    with every pattern of exits, the one with the best weighted accuracy is kept (Phillips, Neth,
    Woike and Gaissmaier, 2017). A row that lacks a cue goes on to the next question.

    A fit prints the tree in words, and `autoplot` draws it. Probabilities are each exit's shares
    of the classes; decisions weigh the classes by `sens_weight` instead, however rare one is.

    Parameters
    ----------
    max_levels : int, default 4
        The most questions, up to 10. A tree also ends where under a tenth of the rows would go on.
    algorithm : {"ifan", "dfan"}
        Rank the cues once, on all rows; or afresh at each level, on the rows that are left.
    sens_weight : float, default 0.5
        The weight of sensitivity in choosing the tree. Specificity has the rest.
    event_level : {"first", "second"}, optional
        The class whose sensitivity that is. By default it is the metrics' event.

    Examples
    --------
    >>> import resamplr as rs
    >>> from resamplr import heuristics as h
    >>> h.fft(max_levels=2).fit("sex ~ .", rs.datasets.penguins().dropna())
    Fast-and-frugal tree of sex, fitted to 333 rows
    1. If body_mass_g ...
    """
    return Fft(**locals())


@verb
def tally(
    max_cues: int | None = None, sens_weight: float = 0.5, *, event_level: str | None = None
) -> Tally:
    """Tallying: count the cues that speak for the event, and decide by whether they are enough.

    Cues become questions as in `fft`, and all count equally; a missing one counts half. The number
    needed is the one with the best weighted accuracy.

    Parameters
    ----------
    max_cues : int, optional
        Count only so many of the most accurate cues.
    sens_weight, event_level
        As in `fft`.

    Examples
    --------
    >>> import resamplr as rs
    >>> from resamplr import heuristics as h
    >>> h.tally(max_cues=3).fit("sex ~ .", rs.datasets.penguins().dropna())
    Tallying of sex, fitted to 333 rows
    Decide female if at least ...
    """
    return Tally(**locals())
