"""Metrics for predicted probabilities."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import permutations

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import check_flag, preview
from resamplr.core.data.frames import Frame
from resamplr.core.data.tables import as_table
from resamplr.core.errors import DataError
from resamplr.core.notes import note
from resamplr.scoring.kinds import Probabilities, prob_metric
from resamplr.scoring.metric import Undefined
from resamplr.scoring.thresholds import Thresholds, thresholds

__all__ = [
    "average_precision",
    "brier_class",
    "classification_cost",
    "gain_capture",
    "mn_log_loss",
    "pr_auc",
    "roc_auc",
    "roc_aunp",
    "roc_aunu",
]

_MACRO = ("macro", "macro_weighted")


def _present(scores: Probabilities) -> tuple[Ints, Floats]:
    """The classes that the truth holds, and the weight of each."""
    totals = np.bincount(scores.truth, scores.weights, len(scores.levels))
    if np.count_nonzero(totals) < 2:
        raise Undefined("the truth holds only one class")
    if not totals.all():
        absent = [scores.levels[code] for code in np.flatnonzero(totals == 0)]
        note(
            f"An average over classes leaves out {preview(absent)}, which no row holds.",
            location="metric",
        )
    return np.flatnonzero(totals), totals[totals > 0]


def _each_against_rest(scores: Probabilities, area: Callable[[Thresholds], float]) -> float:
    def of(code: int) -> float:
        return area(thresholds(scores.truth == code, scores.prob[:, code], scores.weights))

    if scores.estimator == "binary":
        return of(scores.event)
    codes, totals = _present(scores)
    weights = totals if scores.estimator == "macro_weighted" else None
    return float(np.average([of(code) for code in codes], weights=weights))


def _roc_area(cuts: Thresholds) -> float:
    cuts.check_both()
    twice = (cuts.others[1:] - cuts.others[:-1]) @ (cuts.events[1:] + cuts.events[:-1])
    return twice / (2 * cuts.events[-1] * cuts.others[-1])


def _auc(scores: Probabilities) -> float:
    if scores.estimator != "hand_till":
        area = _each_against_rest(scores, _roc_area)
    else:
        members = {code: np.flatnonzero(scores.truth == code) for code in _present(scores)[0]}
        areas = []
        for event, other in permutations(members, 2):
            rows = np.concatenate([members[event], members[other]])
            events = scores.truth[rows] == event
            areas.append(
                _roc_area(thresholds(events, scores.prob[rows, event], scores.weights[rows]))
            )
        area = float(np.mean(areas))
    return min(max(area + scores.pair_shift, 0), 1)


def _pr_area(cuts: Thresholds) -> float:
    cuts.check_both()
    if math.isclose(cuts.values[1], cuts.values[-1], rel_tol=1e-12):
        raise Undefined("the prediction is constant")
    return float(np.trapezoid(cuts.precision, cuts.recall))


def _mean_precision(cuts: Thresholds) -> float:
    cuts.check_both()
    return float(np.diff(cuts.recall) @ cuts.precision[1:])


@prob_metric(direction="maximize", estimators=("hand_till", *_MACRO), range=(0, 1), ranks=True)
def roc_auc(scores: Probabilities) -> float:
    """The area under the ROC curve.

    For several classes it is Hand and Till's mean over pairs, or "macro" if there are weights.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.roc_auc.vec([True, True, False, False], [0.9, 0.4, 0.5, 0.1])
    0.75
    """
    return _auc(scores)


@prob_metric(direction="maximize", estimators=("macro",), range=(0, 1), ranks=True)
def roc_aunu(scores: Probabilities) -> float:
    """The mean area under the ROC curve of each class against the rest.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.roc_aunu.vec(list("abc"), [[0.6, 0.3, 0.1], [0.2, 0.5, 0.3], [0.1, 0.2, 0.7]])
    1.0
    """
    return _auc(scores)


@prob_metric(
    direction="maximize", estimators=("macro",), range=(0, 1), ranks=True
)  # the label that yardstick shows
def roc_aunp(scores: Probabilities) -> float:
    """The area under the ROC curve of each class against the rest, weighted by class size.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.roc_aunp.vec(list("abc"), [[0.6, 0.3, 0.1], [0.2, 0.5, 0.3], [0.1, 0.2, 0.7]])
    1.0
    """
    return _auc(replace(scores, estimator="macro_weighted"))


@prob_metric(direction="maximize", estimators=_MACRO, range=(-1, 1), ranks=True)
def gain_capture(scores: Probabilities) -> float:
    """The area between the gain curve and chance, over a perfect model's: 2 * AUC - 1.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.gain_capture.vec([True, True, False, False], [0.9, 0.4, 0.5, 0.1])
    0.5
    """
    return 2 * _auc(scores) - 1


@prob_metric(direction="maximize", estimators=_MACRO, range=(0, 1), ranks=True)
def pr_auc(scores: Probabilities) -> float:
    """The area under the precision-recall curve, by trapezoids.

    The curve starts at a precision of 1, which flatters ties among the highest probabilities. A
    constant prediction would score over 0.5, so it is missing. `average_precision` is fair to ties.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.pr_auc.vec([True, True, False, False], [0.9, 0.4, 0.5, 0.1])
    0.791...
    """
    return _each_against_rest(scores, _pr_area)


@prob_metric(direction="maximize", estimators=_MACRO, range=(0, 1), ranks=True)
def average_precision(scores: Probabilities) -> float:
    """The mean precision at the thresholds where each event is found.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.average_precision.vec([True, True, False, False], [0.9, 0.4, 0.5, 0.1])
    0.833...
    """
    return _each_against_rest(scores, _mean_precision)


@prob_metric(direction="minimize", range=(0, 1))
def brier_class(scores: Probabilities) -> float:
    """Half the mean squared distance between the probabilities and the true class.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.brier_class.vec([True, False], [0.5, 0.0])
    0.125
    """
    errors = scores.prob.copy()
    errors[np.arange(len(errors)), scores.truth] -= 1
    return (scores.weights @ errors**2).sum() / (2 * scores.weights.sum())


@prob_metric(direction="minimize", range=(0, math.inf))
def mn_log_loss(scores: Probabilities, sum: bool = False) -> float:
    """The mean, or the `sum`, of minus the log of the true class's probability.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.mn_log_loss.vec([True, True, False, False], [0.9, 0.4, 0.5, 0.1])
    0.455...
    """
    tiny = np.finfo(float).eps
    own = scores.prob[np.arange(len(scores.truth)), scores.truth]
    total = -np.log(np.clip(own, tiny, 1 - tiny)) @ scores.weights
    return total if check_flag(sum, arg="sum") else total / scores.weights.sum()


@prob_metric(direction="minimize")
def classification_cost(scores: Probabilities, costs: Frame = None) -> float:
    """The expected cost of acting on the probabilities.

    `costs` is a frame of `truth`, `estimate` and `cost`, in which pairs left out cost nothing. By
    default each wrong class costs 1.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.classification_cost.vec([True, False], [0.75, 0.35])
    0.3
    """
    count = len(scores.levels)
    matrix = 1 - np.eye(count)
    if costs is not None:
        table = as_table(costs, arg="costs")
        truth, estimate = (
            table.column(name, arg="costs").as_factor().recode(scores.levels).values
            for name in ("truth", "estimate")
        )
        cost = table.column("cost", arg="costs")
        if (
            min(truth.min(), estimate.min()) < 0
            or len(set(truth * count + estimate)) < table.n
            or not cost.is_numeric
        ):
            raise DataError(
                f"`costs` must give one number for each listed pair of {preview(scores.levels)}."
            )
        matrix = np.zeros((count, count))
        matrix[truth, estimate] = cost.values
    return (scores.prob * matrix[scores.truth]).sum(axis=1) @ scores.weights / scores.weights.sum()
