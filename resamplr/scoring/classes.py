"""Metrics for predicted classes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import check_choice, check_number, preview
from resamplr.core.notes import note
from resamplr.scoring.kinds import AVERAGES, Confusion, class_metric
from resamplr.scoring.metric import Undefined

__all__ = [
    "accuracy",
    "bal_accuracy",
    "detection_prevalence",
    "f_meas",
    "j_index",
    "kap",
    "mcc",
    "npv",
    "ppv",
    "precision",
    "recall",
    "sens",
    "sensitivity",
    "spec",
    "specificity",
]

_NO_EVENT = "no row is truly of the event's class"
_ALL_EVENTS = "every row is truly of the event's class"
_NONE_PREDICTED = "the event is never predicted"
_ONE_CLASS = "the truth holds only one class"


class _Counts(NamedTuple):
    """True and false positives and negatives, with each class in turn as the event."""

    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats

    @property
    def recall(self) -> Floats:
        return self.tp / (self.tp + self.fn)

    @property
    def specificity(self) -> Floats:
        return self.tn / (self.tn + self.fp)

    @property
    def precision(self) -> Floats:
        return self.tp / (self.tp + self.fp)

    def prevalence(self, given: float | None) -> Floats | float:
        if given is None:
            return (self.tp + self.fn) / sum(self)
        return check_number(given, arg="prevalence", minimum=0, maximum=1)


def _averaged(
    confusion: Confusion, rate: Callable[[_Counts], Floats], reason: str, *, strict: bool = False
) -> float:
    """A rate for the event, or over the classes as the estimator says: those for which it is
    defined, or all of them if `strict`.
    """
    table, estimator = confusion.table, confusion.estimator
    if table.ndim > 2:  # a stack of binary tables
        yes, no = confusion.event, 1 - confusion.event
        return rate(_Counts(*(table[..., i, j] for i in (yes, no) for j in (yes, no))))  # type: ignore[return-value]
    others = 1 - np.eye(len(table))  # sums of cells, so that an empty margin is exactly 0
    wrong = table * others
    counts = _Counts(
        table.diagonal(),
        wrong.sum(axis=1),
        wrong.sum(axis=0),
        (others @ table * others).sum(axis=1),
    )
    if estimator == "micro":
        counts = _Counts(*(part.sum(keepdims=True) for part in counts))
    rates = rate(counts)[[confusion.event]] if estimator == "binary" else rate(counts)
    weights = table.sum(axis=0) if estimator == "macro_weighted" else np.ones(len(rates))
    defined = ~np.isnan(rates)
    if not weights[defined].any() or (strict and not defined[weights > 0].all()):
        raise Undefined(reason)
    if not defined.all():
        if np.count_nonzero(table.any(axis=1)) == 1 and table[:, ~defined].any():
            raise Undefined("the prediction is constant")  # its one class would be the average
        skipped = [confusion.levels[code] for code in np.flatnonzero(~defined)]
        note(
            f"An average over classes leaves out {preview(skipped)}: as the event, {reason}.",
            location="metric",
        )
    return rates[defined] @ weights[defined] / weights[defined].sum()


@class_metric(direction="maximize", range=(0, 1), stacks=True)
def accuracy(confusion: Confusion) -> float:
    """The share of rows whose class is predicted rightly.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.accuracy.vec(["a", "a", "b", "b"], ["a", "a", "a", "b"])
    0.75
    """
    return confusion.table.trace(0, -2, -1) / confusion.table.sum((-2, -1))


@class_metric(direction="maximize", range=(-1, 1))
def kap(confusion: Confusion, weighting: str = "none") -> float:
    """Cohen's kappa: agreement beyond chance. `weighting` is "none", "linear" or "quadratic".

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.kap.vec(["a", "a", "b", "b"], ["a", "a", "a", "b"])
    0.5
    """
    table, kinds = confusion.table, ("none", "linear", "quadratic")
    gaps = np.abs(np.arange(len(table))[:, None] - np.arange(len(table)))
    costs = (gaps > 0) * gaps ** kinds.index(check_choice(weighting, kinds, arg="weighting"))
    by_chance = table.sum(axis=1) @ costs @ table.sum(axis=0) / table.sum()
    if not by_chance:
        raise Undefined("truth and estimate hold only one class")
    return 1 - (costs * table).sum() / by_chance


@class_metric(direction="maximize", range=(-1, 1))
def mcc(confusion: Confusion) -> float:
    """Matthews' correlation between the true and the predicted classes.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.mcc.vec(["a", "a", "b", "b"], ["a", "a", "a", "b"])
    0.577...
    """
    table, n = confusion.table, confusion.table.sum()
    predicted, true = table.sum(axis=1), table.sum(axis=0)
    if min(np.count_nonzero(predicted), np.count_nonzero(true)) < 2:
        raise Undefined("the truth or the estimate holds only one class")
    spread = (n * n - predicted @ predicted) * (n * n - true @ true)
    return (table.trace() * n - predicted @ true) / np.sqrt(spread)


@class_metric(direction="maximize", estimators=AVERAGES, range=(0, 1), stacks=True)
def recall(confusion: Confusion) -> float:
    """The share of events that are predicted. `sens` and `sensitivity` are the same.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.recall.vec(["a", "a", "b", "b"], ["a", "a", "a", "b"])
    1.0
    """
    return _averaged(confusion, lambda counts: counts.recall, _NO_EVENT)


@class_metric(direction="maximize", estimators=AVERAGES, range=(0, 1), stacks=True)
def spec(confusion: Confusion) -> float:
    """The share of non-events that are predicted. `specificity` is the same.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.spec.vec(["a", "a", "b", "b"], ["a", "a", "a", "b"])
    0.5
    """
    return _averaged(confusion, lambda counts: counts.specificity, _ALL_EVENTS)


@class_metric(direction="maximize", estimators=AVERAGES, range=(0, 1), stacks=True)
def precision(confusion: Confusion) -> float:
    """The share of predicted events that are events.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.precision.vec(["a", "a", "b", "b"], ["a", "a", "a", "b"])
    0.666...
    """
    return _averaged(confusion, lambda counts: counts.precision, _NONE_PREDICTED)


@class_metric(direction="maximize", estimators=AVERAGES, range=(0, 1), stacks=True)
def f_meas(confusion: Confusion, beta: float = 1) -> float:
    """The harmonic mean of precision and recall, with recall counting `beta` times as much.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.f_meas.vec(["a", "a", "b", "b"], ["a", "a", "a", "b"])
    0.8
    """
    weight = check_number(beta, arg="beta", minimum=0) ** 2

    def rate(c: _Counts) -> Floats:
        value = (1 + weight) * c.tp / ((1 + weight) * c.tp + weight * c.fn + c.fp)
        return np.where(np.isnan(c.precision + c.recall), np.nan, value)

    return _averaged(confusion, rate, f"{_NONE_PREDICTED}, or {_NO_EVENT}")


@class_metric(direction="maximize", estimators=AVERAGES, range=(0, 1), stacks=True)
def ppv(confusion: Confusion, prevalence: float | None = None) -> float:
    """Positive predictive value, at the data's `prevalence` of events or at another.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.ppv.vec(["a", "a", "b", "b"], ["a", "a", "a", "b"])
    0.666...
    """

    def rate(c: _Counts) -> Floats:
        share = c.prevalence(prevalence)
        return c.recall * share / (c.recall * share + (1 - c.specificity) * (1 - share))

    return _averaged(confusion, rate, f"{_NONE_PREDICTED}, or {_ONE_CLASS}", strict=True)


@class_metric(direction="maximize", estimators=AVERAGES, range=(0, 1), stacks=True)
def npv(confusion: Confusion, prevalence: float | None = None) -> float:
    """Negative predictive value, at the data's `prevalence` of events or at another.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.npv.vec(["a", "a", "b", "b"], ["a", "a", "a", "b"])
    1.0
    """

    def rate(c: _Counts) -> Floats:
        share = c.prevalence(prevalence)
        return c.specificity * (1 - share) / (c.specificity * (1 - share) + (1 - c.recall) * share)

    return _averaged(
        confusion, rate, f"the event is always predicted, or {_ONE_CLASS}", strict=True
    )


@class_metric(direction="maximize", estimators=AVERAGES, range=(-1, 1), stacks=True)
def j_index(confusion: Confusion) -> float:
    """Youden's J: sensitivity plus specificity minus one.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.j_index.vec(["a", "a", "b", "b"], ["a", "a", "a", "b"])
    0.5
    """
    return _averaged(confusion, lambda c: c.recall + c.specificity - 1, _ONE_CLASS)


@class_metric(direction="maximize", estimators=AVERAGES, range=(0, 1), stacks=True)
def bal_accuracy(confusion: Confusion) -> float:
    """The mean of sensitivity and specificity.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.bal_accuracy.vec(["a", "a", "b", "b"], ["a", "a", "a", "b"])
    0.75
    """
    return _averaged(confusion, lambda c: (c.recall + c.specificity) / 2, _ONE_CLASS)


@class_metric(direction="maximize", estimators=AVERAGES, range=(0, 1), stacks=True)
def detection_prevalence(confusion: Confusion) -> float:
    """The share of rows that are predicted to be events.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.detection_prevalence.vec(["a", "a", "b", "b"], ["a", "a", "a", "b"])
    0.75
    """
    return _averaged(confusion, lambda c: (c.tp + c.fp) / sum(c), "there are no rows")


sens, sensitivity = recall.tweak("sens"), recall.tweak("sensitivity")
specificity = spec.tweak("specificity")
