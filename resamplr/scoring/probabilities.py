"""Metrics for predicted probabilities."""

from itertools import permutations

import numpy as np

from resamplr.core.arrays import Bools, Floats
from resamplr.scoring.kinds import Probabilities, prob_metric
from resamplr.scoring.metric import Undefined


def _area(is_event: Bools, score: Floats, weights: Floats) -> float:
    """The chance that an event outscores a non-event, ties counting half."""
    order = np.argsort(score)
    score, weights = score[order], weights[order]
    events = weights * is_event[order]
    ends = np.append(np.flatnonzero(score[1:] != score[:-1]), len(score) - 1)
    hits, others = np.cumsum(events)[ends], np.cumsum(weights - events)[ends]
    if not hits[-1] or not others[-1]:
        raise Undefined("the truth holds only one class")
    hits, others = np.append(0, hits), np.append(0, others)
    return np.diff(hits) @ (others[1:] + others[:-1]) / (2 * hits[-1] * others[-1])


@prob_metric(direction="maximize", estimators=("hand_till", "macro", "macro_weighted"))
def roc_auc(scores: Probabilities) -> float:
    """The area under the ROC curve.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.roc_auc.vec([True, True, False, False], [0.9, 0.4, 0.5, 0.1])
    0.75
    """
    truth, prob, weights = scores.truth, scores.prob, scores.weights
    if scores.estimator == "binary":
        return _area(truth == scores.event, prob[:, scores.event], weights)
    present = np.unique(truth)
    if scores.estimator == "hand_till":
        pairs = [(a, (truth == a) | (truth == b)) for a, b in permutations(present, 2)]
        return float(
            np.mean([_area(truth[rows] == a, prob[rows, a], weights[rows]) for a, rows in pairs])
        )
    areas = [_area(truth == code, prob[:, code], weights) for code in present]
    shares = np.bincount(truth, weights)[present] if scores.estimator == "macro_weighted" else None
    return float(np.average(areas, weights=shares))


@prob_metric(direction="minimize")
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
