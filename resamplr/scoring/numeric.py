"""Metrics for predicted numbers."""

import math

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.scoring.kinds import numeric_metric
from resamplr.scoring.metric import Undefined


def mean(values: Floats, weights: Floats) -> float:
    """The weighted mean, at a fraction of `numpy.average`'s cost per call."""
    return values @ weights / weights.sum()


def _deviations(values: Floats, weights: Floats, name: str) -> Floats:
    deviations = values - mean(values, weights)
    # Rounding makes a constant prediction wobble, and the wobble would correlate with anything.
    if mean(deviations**2, weights) <= (1e-13 * values[0]) ** 2:
        raise Undefined(f"the {name} is constant")
    return deviations


@numeric_metric(direction="minimize")
def rmse(truth: Floats, estimate: Floats, case_weights: Floats) -> float:
    """Root mean squared error, in the outcome's units.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.rmse.vec([1, 5], [3, 3])
    2.0
    """
    return math.sqrt(mean((truth - estimate) ** 2, case_weights))


@numeric_metric(direction="minimize")
def mae(truth: Floats, estimate: Floats, case_weights: Floats) -> float:
    """Mean absolute error, in the outcome's units.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.mae.vec([1, 4], [2, 2])
    1.5
    """
    return mean(np.abs(truth - estimate), case_weights)


@numeric_metric(direction="maximize")
def rsq(truth: Floats, estimate: Floats, case_weights: Floats) -> float:
    """The squared correlation of truth and estimate. It is blind to bias; see `rsq_trad`.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.rsq.vec([1, 2, 3], [11, 12, 13])
    1.0
    """
    x, y = (
        _deviations(truth, case_weights, "truth"),
        _deviations(estimate, case_weights, "estimate"),
    )
    return (x * y @ case_weights) ** 2 / ((x * x @ case_weights) * (y * y @ case_weights))


@numeric_metric(direction="maximize")
def rsq_trad(truth: Floats, estimate: Floats, case_weights: Floats) -> float:
    """One minus the squared error over the truth's own variation: scikit-learn's `r2_score`.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.rsq_trad.vec([1, 2, 3], [1, 2, 4])
    0.5
    """
    total = _deviations(truth, case_weights, "truth") ** 2 @ case_weights
    return 1 - (truth - estimate) ** 2 @ case_weights / total
