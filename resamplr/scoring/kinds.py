"""The four kinds of metric, what each one's arithmetic is given, and their decorators."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, TypedDict, Unpack

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import check_choice, verb
from resamplr.core.limits import check_limit
from resamplr.scoring.inputs import Inputs
from resamplr.scoring.metric import Metric, Undefined
from resamplr.scoring.outcomes import Outcome
from resamplr.scoring.prediction import Block, Prediction

__all__ = ["class_metric", "model_metric", "numeric_metric", "prob_metric"]

Decorator = Callable[[Callable[..., float]], Metric]
AVERAGES = ("macro", "macro_weighted", "micro")


class Traits(TypedDict, total=False):
    """What a metric may declare; see `Metric`."""

    range: tuple[float, float]
    ranks: bool
    stacks: bool
    learn: Callable[..., dict[str, float]]


@dataclass(frozen=True, eq=False)
class Confusion:
    """Weighted counts, with predicted classes in rows and true classes in columns."""

    table: Floats
    levels: tuple[str, ...]
    estimator: str
    event: int


@dataclass(frozen=True, eq=False)
class Probabilities:
    """Each row's true class as a code, and its probability of every class.

    For pooled fits, `pair_shift` is the share of rightly ordered pairs that pooling them has lost.
    """

    truth: Ints
    prob: Floats
    weights: Floats
    levels: tuple[str, ...]
    estimator: str
    event: int
    pair_shift: float = 0.0


def _scorable(prediction: Prediction) -> tuple[Any, Any, Any, Floats]:
    scorable = prediction.scorable
    if scorable[0] is None or not scorable[3].any():
        raise Undefined("no row has a truth, a prediction and some weight")
    return scorable


class NumericMetric(Metric):
    """Scores predicted numbers."""

    kind, subject = "numeric", "numbers"

    def read(self, inputs: Inputs) -> Prediction:
        return inputs.numbers()

    def arguments(self, prediction: Prediction) -> tuple[Any, ...]:
        truth, estimate, _, weights = _scorable(prediction)
        return truth, estimate, weights

    def score_block(self, block: Block) -> Floats:
        """Where every row counts, each split is a slice of the block's arrays."""
        scores, whole = super().score_block(block), block.prediction
        if len(scores) < 2 or self.learn or whole.pooled or whole.cases() is not whole:
            return scores
        arrays = self.arguments(whole)
        for k, (start, stop) in enumerate(pairwise(block.bounds.tolist())):
            if start < stop and (whole.weights is None or arrays[2][start:stop].any()):
                with suppress(Undefined):
                    scores[k] = self.function(*(a[start:stop] for a in arrays), **self.own_options)
        return scores


class ClassMetric(Metric):
    """Scores predicted classes."""

    kind, subject = "class", "classes"

    def read(self, inputs: Inputs) -> Prediction:
        return inputs.classes()

    def estimator_for(self, outcome: Outcome, weighted: bool = False) -> str:
        binary, chosen = len(outcome.levels) <= 2, self.options.get("estimator")
        if self.estimators == ("multiclass",):
            return "binary" if binary else "multiclass"
        if len(self.estimators) == 1:
            return self.estimators[0]
        if chosen is not None:
            return check_choice(chosen, ("binary",) * binary + self.estimators, arg="estimator")
        if binary:
            return "binary"
        return "macro" if weighted and self.estimators[0] == "hand_till" else self.estimators[0]

    def event_of(self, outcome: Outcome) -> str | None:
        if len(outcome.levels) != 2:
            return None
        return outcome.levels[outcome.event_code(self.options.get("event_level"))]

    def setting(self, prediction: Prediction) -> tuple[tuple[str, ...], str, int]:
        """The levels, the estimator and the event."""
        outcome = prediction.outcome
        estimator = self.estimator_for(outcome, prediction.weights is not None)
        return outcome.levels, estimator, outcome.event_code(self.options.get("event_level"))

    def arguments(self, prediction: Prediction) -> tuple[Any, ...]:
        truth, estimate, _, weights = _scorable(prediction)
        table = confusion_table(truth, estimate, weights, max(len(prediction.outcome.levels), 2))
        return (Confusion(table, *self.setting(prediction)),)


class ProbMetric(ClassMetric):
    """Scores predicted probabilities."""

    kind = "prob"

    def read(self, inputs: Inputs) -> Prediction:
        return inputs.probabilities(self.options.get("event_level"))

    def arguments(self, prediction: Prediction) -> tuple[Any, ...]:
        prediction = prediction.committed()
        if self.ranks and (ranking := prediction.extra.get("ranking")) is not None:
            prediction = replace(prediction, prob=ranking)
        truth, _, prob, weights = _scorable(prediction)
        codes, shift = truth.astype(np.intp), 0.0
        if self.ranks and "pair_shift" in prediction.extra:
            totals = np.bincount(codes, weights)
            sums = np.bincount(codes, weights * prediction.cases().extra["pair_shift"])
            shift = float(np.mean(sums[totals > 0] / totals[totals > 0]))
        return (Probabilities(codes, prob, weights, *self.setting(prediction), shift),)


class ModelMetric(Metric):
    """Scores whatever one kind of model reports about held-out rows."""

    kind = "model"

    def arguments(self, prediction: Prediction) -> tuple[Any, ...]:
        return (prediction,)


def confusion_table(truth: Floats, estimate: Floats, weights: Floats, count: int) -> Floats:
    """The weight of each pair of a predicted class (rows) and a true class (columns)."""
    check_limit(
        "cells",
        8 * count * count,
        what=f"A table of {count:,} classes",
        fix="Check that the columns hold classes",
    )
    cells = (estimate * count + truth).astype(np.intp)
    return np.bincount(cells, weights, count * count).reshape(count, count)


@verb
def numeric_metric(*, direction: str, **traits: Unpack[Traits]) -> Decorator:
    """Make a metric from ``function(truth, estimate, case_weights)``, on arrays without NaN.

    Further arguments with defaults become the metric's options. `direction` is "minimize",
    "maximize", "zero" or "one".

    Examples
    --------
    >>> import resamplr as rs
    >>> @rs.numeric_metric(direction="minimize")
    ... def worst(truth, estimate, case_weights):
    ...     return abs(truth - estimate).max()
    >>> worst.vec([1, 4], [2, 2])
    2.0
    """
    return lambda function: NumericMetric(function, function.__name__, direction, **traits)


@verb
def class_metric(
    *, direction: str, estimators: tuple[str, ...] = ("multiclass",), **traits: Unpack[Traits]
) -> Decorator:
    """Make a metric from ``function(confusion)``.

    `confusion` has `table` (predicted classes in rows), `levels`, `event` and `estimator`.
    `estimators` names the ways to score more than two classes, the default first.

    Examples
    --------
    >>> import resamplr as rs
    >>> @rs.class_metric(direction="minimize")
    ... def errors(confusion):
    ...     return confusion.table.sum() - confusion.table.trace()
    >>> errors.vec(["a", "b", "b"], ["a", "a", "b"])
    1.0
    """
    return lambda function: ClassMetric(
        function, function.__name__, direction, estimators, **traits
    )


@verb
def prob_metric(
    *, direction: str, estimators: tuple[str, ...] = ("multiclass",), **traits: Unpack[Traits]
) -> Decorator:
    """Make a metric from ``function(scores)``.

    `scores` has `truth` (class codes), `prob` (a column per class), `weights`, `levels`, `event`
    and `estimator`. `estimators` is as in `class_metric`.

    Examples
    --------
    >>> import resamplr as rs
    >>> @rs.prob_metric(direction="maximize")
    ... def boldness(scores):
    ...     return scores.prob.max(axis=1).mean()
    >>> boldness.vec(["a", "b"], [0.75, 0.25])
    0.75
    """
    return lambda function: ProbMetric(function, function.__name__, direction, estimators, **traits)


@verb
def model_metric(*, direction: str, **traits: Unpack[Traits]) -> Decorator:
    """Make a metric from ``function(prediction)``, for a model with its own kind of `Prediction`.

    Examples
    --------
    >>> import resamplr as rs
    >>> @rs.model_metric(direction="maximize")
    ... def n_scored(prediction):
    ...     return len(prediction.rows)
    >>> folds = rs.vfold_cv(rs.datasets.ames(), seed=1)
    >>> results = folds.fit_resamples(rs.null_model(), "Sale_Price ~ 1", metrics=n_scored)
    >>> results.collect_metrics()["mean"].item()
    293.0
    """
    return lambda function: ModelMetric(function, function.__name__, direction, **traits)
