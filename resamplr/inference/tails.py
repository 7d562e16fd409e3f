"""What the tails of resampled values say: percentile limits, and permutation p-values."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from resamplr.core.arrays import Floats, Ints, quantiles

ALTERNATIVES = ("two.sided", "less", "greater")
_TIED_WITHIN = 1e-10


def counts(values: Floats) -> Ints:
    """How many rows of each column have a value."""
    return (~np.isnan(values)).sum(axis=0)


def means(values: Floats) -> Floats:
    """The mean of the values that each column has, if any."""
    with np.errstate(all="ignore"):
        return np.nansum(values, axis=0) / counts(values)


def limits(values: Floats, probs: Floats) -> Floats:
    """Two quantiles of each column, at the same or at each column's own probabilities."""
    found = np.full((2, values.shape[1]), np.nan)
    probs = np.broadcast_to(probs, found.shape)
    for j in np.flatnonzero((counts(values) > 0) & ~np.isnan(probs).any(axis=0)):
        found[:, j] = quantiles(values[:, j], probs[:, j])
    return found


def percentile_limits(values: Floats, alpha: float) -> Floats:
    """The lower and upper limits of each statistic, from a row of `values` for each resample."""
    return limits(values, np.array([[alpha / 2], [1 - alpha / 2]]))


def bca_probs(values: Floats, observed: Floats, left_out: Floats, reach: float) -> Floats:
    """Where each column's limits lie, for a normal `reach`, given its bias and its jackknife."""
    with np.errstate(all="ignore"):
        bias = special.ndtri((values <= observed).sum(axis=0) / counts(values))
        influence = means(left_out) - left_out
        squares = influence * influence
        skew = np.nansum(squares * influence, axis=0) / np.nansum(squares, axis=0) ** 1.5
        shifted = bias + np.array([[-reach], [reach]])
        return special.ndtr(bias + shifted / (1 - skew / 6 * shifted))


def interval_columns(
    bounds: Floats, estimate: Floats, alpha: float, method: str = "percentile"
) -> dict[str, Floats | list[str]]:
    """The columns of a bootstrap interval, from `.lower` to `.method`."""
    lower, upper = np.sort(bounds, axis=0)
    return {
        ".lower": lower,
        ".estimate": estimate,
        ".upper": upper,
        ".alpha": np.full(len(lower), alpha),
        ".method": [method] * len(lower),
    }


def permutation_columns(
    observed: Floats, null: Floats, sides: str | Sequence[str], *, own: int = 1
) -> dict[str, Floats]:
    """`statistic`, `null_mean`, `n` and `p.value`, from a row of `null` for each shuffle.

    `sides` holds one of `ALTERNATIVES` for each statistic, or for all. Ties count against it.
    The observed value counts as `own` more shuffles: 1 for an exact test, and 0 in infer.
    """
    n, finite = counts(null), np.where(np.isfinite(null), np.abs(null), 0)
    tied = _TIED_WITHIN * np.where(np.isfinite(observed), np.abs(observed), 0)
    tied = tied + 1e-14 * np.median(finite, axis=0)
    less = ((null <= observed + tied).sum(axis=0) + own) / (n + own)
    greater = ((null >= observed - tied).sum(axis=0) + own) / (n + own)
    both = np.minimum(2 * np.minimum(less, greater), 1)
    chosen = np.select([np.asarray(sides) == side for side in ALTERNATIVES], [both, less, greater])
    return {
        "statistic": observed,
        "null_mean": means(null),
        "n": n,
        "p.value": np.where(np.isnan(observed) | (n == 0), np.nan, chosen),
    }
