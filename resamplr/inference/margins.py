"""Two intervals for a resampled estimate, joined, and the p-value that agrees with the result.

One is Nadeau and Bengio's, from the variance between splits. It sees what refitting adds, but not
what the splits hold fixed, such as the share of a rare class, nor that a loss is skewed. The other
is a studentised bootstrap of the held-out rows, which sees those.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from resamplr.core.arrays import Floats, Ints, row_blocks
from resamplr.inference.influence import HeldOut
from resamplr.inference.tails import counts, means

DRAWS = 2_000
_LEAST_WEIGHT = 0.003
_TAILS = np.array([0.25, 0.1, 0.025, 0.005])


@dataclass(frozen=True, eq=False)
class Margins:
    """Estimates, each with a standard error from its splits and one from its rows.

    `reach` holds how far the bootstrap's limits lie below and above each estimate, at each of
    `_TAILS`. Between and beyond those, they follow Student's t on `row_df` degrees of freedom.
    """

    estimate: Floats
    n: Ints
    split_error: Floats
    split_df: Ints
    row_error: Floats
    row_df: Ints
    reach: Floats

    @staticmethod
    def of(scores: Floats, influence: Floats, grain: Floats, held: HeldOut) -> "Margins":
        """From a column of splits' scores, and a row of bins' influence, for each estimate.

        `grain` is what one more error would change, where the rows hold none to resample.
        """
        n, estimate, influence = counts(scores), means(scores), np.nan_to_num(influence)
        row_df = np.full(len(n), max(influence.shape[1] - 1, 1))
        row_error = np.linalg.norm(influence, axis=1) * np.sqrt(1 + 1 / row_df)
        with np.errstate(all="ignore"):
            if held.pooled:  # the variance that the splits' scores would have, if they had any
                variance = row_error**2 * held.distinct / held.scored
                n, df = n * len(held.splits), row_df
            else:
                variance, df = np.nansum((scores - estimate) ** 2, axis=0) / (n - 1), n - 1
        enough = (n > 1) & (influence.shape[1] > 1)
        error = np.where(enough, np.sqrt(np.abs(variance) * held.overlap(n)), np.nan)
        reach = np.maximum(_reach(influence), -np.log(_TAILS) * grain[:, None, None])
        return Margins(estimate, n, error, np.maximum(df, 1), row_error, row_df, reach)

    @staticmethod
    def missing(count: int) -> "Margins":
        """For estimates that no split gave."""
        none, zeros = np.full(count, np.nan), np.zeros(count, dtype=np.intp)
        return Margins(none, zeros, none, zeros + 1, none, zeros + 1, _reach(zeros[:, None]))

    @property
    def std_err(self) -> Floats:
        """The larger of the two standard errors."""
        return np.maximum(self.split_error, self.row_error)

    def limits(self, alpha: float) -> Floats:
        """The lower and upper limits."""
        plain = -special.stdtrit(self.split_df, alpha / 2) * self.split_error
        wanted, knots = -special.stdtrit(self.row_df, alpha / 2), self._knots()
        below, above = (
            np.maximum(plain, _along(wanted, knots, self.reach[:, side])) for side in (0, 1)
        )
        return np.array([self.estimate - below, self.estimate + above])

    def p_values(self) -> Floats:
        """The `alpha` at which a limit is 0."""
        size = np.abs(self.estimate)
        reach = np.where(self.estimate[:, None] > 0, self.reach[:, 0], self.reach[:, 1])
        with np.errstate(all="ignore"):
            plain = special.stdtr(self.split_df, -size / self.split_error)
            rows = special.stdtr(self.row_df, -_along(size, reach, self._knots()))
        p_values = np.where(size == 0, 1, 2 * np.maximum(plain, np.nan_to_num(rows)))
        return np.where(np.isnan(self.split_error), np.nan, p_values)

    def _knots(self) -> Floats:
        return -special.stdtrit(self.row_df[:, None], _TAILS)


def _reach(influence: Floats) -> Floats:
    """`Margins.reach`, for estimates whose errors are the sums of the rows of `influence`."""
    count, bins = influence.shape
    weights = _weights(bins)
    reach, ranks = np.empty((count, 2, len(_TAILS))), (_TAILS * DRAWS).astype(int)
    with np.errstate(all="ignore"):
        for part in row_blocks(count, 1, 256):
            order = np.argsort(np.abs(influence[part]))  # so the rows' order does not matter
            x = np.take_along_axis(influence[part], order, axis=1)
            moved = x @ weights
            ratios = np.sort(moved / np.sqrt((x * x) @ weights - moved * moved / bins), axis=1)
            ends = np.stack([ratios[:, -ranks], -ratios[:, ranks - 1]], axis=1)
            reach[part] = ends * np.linalg.norm(x, axis=1)[:, None, None]
    return np.fmax(reach, 0)


@lru_cache(1)
def _weights(bins: int) -> Floats:
    """A column for each draw, with the mean, variance and skew of a bootstrap's counts.

    None is 0. Counts would at times leave out all of a few errors, and send a limit to infinity.
    """
    values = special.betaincinv(0.5, 1.5, (np.arange(DRAWS) + 0.5) / DRAWS) + _LEAST_WEIGHT
    weights = np.random.default_rng(0).permuted(np.tile(values, (bins, 1)), axis=1)
    return weights / weights.mean(axis=0)


def _along(x: Floats, xs: Floats, ys: Floats) -> Floats:
    """For each row, the broken line from the origin through its points, then straight from it."""
    xs, ys = (np.pad(values, ((0, 0), (1, 0))) for values in (xs, ys))
    passed, rows = (xs < x[:, None]).sum(axis=1), np.arange(len(x))
    start = np.where(passed < xs.shape[1], np.maximum(passed - 1, 0), 0)
    stop = np.clip(passed, 1, xs.shape[1] - 1)
    slope = (ys[rows, stop] - ys[rows, start]) / (xs[rows, stop] - xs[rows, start])
    return ys[rows, start] + slope * (x - xs[rows, start])
