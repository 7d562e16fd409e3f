"""Statistics of rows with frequency weights, by R's definitions."""

import numpy as np

from resamplr.core.arrays import Floats


def covariance(x: Floats, weights: Floats) -> Floats:
    """Of a matrix's columns, with the unbiased divisor of cov.wt. A constant column gets 0."""
    shares = weights / weights.sum()
    centred = x - x[shares.argmax()]
    centred -= shares @ centred
    return (centred.T * shares) @ centred / (1 - shares @ shares or 1)


def median(x: Floats, weights: Floats) -> float:
    """The first value that is past half of the weight."""
    order = np.argsort(x)
    return float(x[order[np.argmax(weights[order].cumsum() > weights.sum() / 2)]])
