"""Metrics of calibration, and of how often a class is predicted at all."""

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.post.adjustments import Decided
from resamplr.post.curves import fit_logistic, logit, nearest_to_ends, separates
from resamplr.scoring.kinds import Probabilities, model_metric, prob_metric
from resamplr.scoring.metric import Undefined
from resamplr.scoring.prediction import Prediction

__all__ = ["cal_intercept", "cal_slope", "reportable_rate"]


def _log_odds(scores: Probabilities) -> list[tuple[Floats, Floats, Floats]]:
    """For the event, or each of more classes: the predicted log odds, the truth and the weights."""
    kept, found = scores.weights > 0, []
    for code in [scores.event] if scores.estimator == "binary" else range(len(scores.levels)):
        prob, y = scores.prob[kept, code], (scores.truth[kept] == code).astype(float)
        if not np.ptp(y):
            raise Undefined("the truth lacks a class")
        found.append((logit(prob, nearest_to_ends(prob)), y, scores.weights[kept]))
    return found


@prob_metric(direction="one", estimators=("macro", "macro_weighted"))
def cal_slope(scores: Probabilities) -> float:
    """The slope of a logistic regression of the truth on the predicted log odds.

    It is best at 1. Below that, the probabilities are too extreme; above, too timid. Probabilities
    of 0 and 1 count as half as far from those as the nearest others are.

    Examples
    --------
    >>> import resamplr as rs
    >>> round(rs.cal_slope.vec([0, 0, 0, 1, 1, 1, 1, 0], [0.1] * 4 + [0.9] * 4), 6)
    0.5
    """
    slopes = []
    for link, y, weights in (parts := _log_odds(scores)):
        if not np.ptp(link):
            raise Undefined("the prediction is constant")
        if separates(link, y):
            raise Undefined("the probabilities separate the classes, so the slope is infinite")
        x = np.column_stack([np.ones(len(y)), link])
        slopes.append(fit_logistic(x, y, weights).coefficients[1])
    return _mean(slopes, parts, scores)


@prob_metric(direction="zero", estimators=("macro", "macro_weighted"))
def cal_intercept(scores: Probabilities) -> float:
    """What must be added to the predicted log odds for them to be right on average.

    It is best at 0. Below that, the event's probabilities are too high; above, too low.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.cal_intercept.vec([0, 0, 0, 1], [0.5] * 4)
    -1.098...
    """
    parts = _log_odds(scores)
    shifts = [
        fit_logistic(np.ones((len(y), 1)), y, weights, link).coefficients[0]
        for link, y, weights in parts
    ]
    return _mean(shifts, parts, scores)


def _mean(
    values: list[float], parts: list[tuple[Floats, Floats, Floats]], scores: Probabilities
) -> float:
    shares = [y @ weights for _, y, weights in parts]
    return float(np.average(values, weights=shares if "weighted" in scores.estimator else None))


@model_metric(direction="maximize", range=(0, 1))
def reportable_rate(prediction: Prediction) -> float:
    """The share of held-out rows that lie outside a tailor's equivocal zone.

    Examples
    --------
    >>> import resamplr as rs
    >>> flow = rs.workflow("sex ~ body_mass_g", rs.logistic_reg(), rs.tailor())
    >>> split = rs.initial_split(rs.datasets.penguins().dropna(), seed=1)
    >>> flow.last_fit(split, metrics=rs.reportable_rate).collect_metrics()[".estimate"].item()
    1.0
    """
    known = prediction.committed().cases()
    if not len(known.rows):
        raise Undefined("no row has a truth and a prediction")
    reported = ~known.rule(known).missing if isinstance(known, Decided) else ~known.missing
    return float(np.average(reported, weights=known.weights))
