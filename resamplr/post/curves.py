"""Curves from a prediction to what is observed: regressions on a few terms, and isotonic steps."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from resamplr.core.arrays import Floats

Scale: TypeAlias = Literal["identity", "logit", "beta"]

_NEAREST = 1e-12  # to 0 and 1, for a probability whose logarithm is taken
_STEPS, _HALVINGS, _MOST_KNOTS, _CASES_PER_TERM = 50, 30, 5, 10


def expit(link: Floats) -> Floats:
    """Probabilities from log odds."""
    return np.exp(-np.logaddexp(0, -link))


def logit(prob: Floats, nearest: float = _NEAREST) -> Floats:
    """Log odds. Probabilities of 0 and 1 count as `nearest` to those."""
    prob = np.clip(prob, nearest, 1 - nearest)
    return np.log(prob) - np.log1p(-prob)


def nearest_to_ends(prob: Floats) -> float:
    """What a probability of 0 stands for: half the least that occurs, as for a forest's votes."""
    gaps = np.minimum(prob, 1 - prob)
    return float(max(gaps[gaps > 0].min(initial=0.5) / 2, _NEAREST)) if not gaps.all() else _NEAREST


class Solution(NamedTuple):
    """A regression's coefficients, their covariance, and -2 times its log likelihood."""

    coefficients: Floats
    covariance: Floats
    deviance: float
    converged: bool = True


def fit_logistic(x: Floats, y: Floats, weights: Floats, offset: Floats | float = 0.0) -> Solution:
    """Maximum likelihood by Newton's method. It does not converge where `x` separates `y`."""

    def deviance(beta: Floats) -> float:
        link = x @ beta + offset
        return float(2 * weights @ (np.logaddexp(0, link) - y * link))

    beta = np.zeros(x.shape[1])
    last, converged = deviance(beta), False
    for _ in range(_STEPS):
        prob = expit(x @ beta + offset)
        covariance = np.linalg.pinv((x.T * (weights * prob * (1 - prob))) @ x, hermitian=True)
        step = covariance @ (x.T @ (weights * (y - prob)))
        if converged := bool(np.abs(x @ step).max() < 1e-9):
            break
        for _ in range(_HALVINGS):
            if (now := deviance(beta + step)) <= last * (1 + 1e-12):
                break
            step = step / 2
        beta, last = beta + step, now
    return Solution(beta, covariance, last, converged)


def fit_linear(x: Floats, y: Floats, weights: Floats) -> Solution:
    """Least squares."""
    root, n = np.sqrt(weights), weights.sum()
    inverse = np.linalg.pinv(x * root[:, None])
    beta = inverse @ (y * root)
    squares = max(float(weights @ (y - x @ beta) ** 2), np.finfo(float).tiny)
    variance = squares / max(n - x.shape[1], 1)
    return Solution(beta, inverse @ inverse.T * variance, n * np.log(squares / n))


def separates(score: Floats, y: Floats) -> bool:
    """Whether some cut of a varying score leaves no event below it and no other row above."""
    events, others = score[y == 1], score[y == 0]
    return bool(np.ptp(score) and (events.min() >= others.max() or events.max() <= others.min()))


@dataclass(frozen=True, eq=False)
class Terms:
    """A prediction on some `scale` as a regression's columns: a line, or a natural spline."""

    scale: Scale
    centre: float = 0.0
    spread: float = 1.0
    knots: tuple[float, ...] = ()
    nearest: float = _NEAREST

    def __call__(self, values: Floats) -> Floats:
        if self.scale == "beta":
            prob = np.clip(values, self.nearest, 1 - self.nearest)
            return np.column_stack([np.ones(len(prob)), np.log(prob), -np.log1p(-prob)])
        z = logit(values, self.nearest) if self.scale == "logit" else values
        z = (z - self.centre) / self.spread
        columns = [np.ones(len(z)), z]
        if self.knots:
            *inner, last = self.knots
            beyond = np.maximum(z - last, 0) ** 3
            cubes = [(np.maximum(z - knot, 0) ** 3 - beyond) / (last - knot) for knot in inner]
            columns += [cube - cubes[-1] for cube in cubes[:-1]]
        return np.column_stack(columns)


@dataclass(frozen=True, eq=False)
class Regression:
    """A linear or `logistic` regression on some `terms` of a prediction."""

    terms: Terms
    coefficients: Floats
    logistic: bool
    covariance: Floats | None = None

    def __call__(self, values: Floats) -> Floats:
        link = self.terms(values) @ self.coefficients
        return expit(link) if self.logistic else link

    def limits(self, values: Floats, errors: float) -> tuple[Floats, Floats]:
        """The curve, so many standard `errors` lower and higher."""
        x = self.terms(values)
        reach = errors * np.sqrt(np.abs(((x @ self.covariance) * x).sum(axis=1)))
        lower, upper = x @ self.coefficients - reach, x @ self.coefficients + reach
        return (expit(lower), expit(upper)) if self.logistic else (lower, upper)


@dataclass(frozen=True, eq=False)
class Steps:
    """A rising step function, which has each of its `heights` from that one of `starts` on."""

    starts: Floats
    heights: Floats

    def __call__(self, values: Floats) -> Floats:
        places = np.maximum(np.searchsorted(self.starts, values, side="right") - 1, 0)
        return np.where(np.isnan(values), np.nan, self.heights[places])


Curve: TypeAlias = Regression | Steps


def _targets(score: Floats, y: Floats, weights: Floats) -> Floats:
    """The outcome; or, where its odds would be infinite, Platt's targets just inside 0 and 1."""
    if not separates(score, y):
        return y
    events, others = weights @ y, weights @ (1 - y)
    return np.where(y == 1, (events + 1) / (events + 2), 1 / (others + 2))


def learn_regression(
    values: Floats, y: Floats, weights: Floats, *, logistic: bool, smooth: bool, rising: bool = True
) -> Regression:
    """A line; or if `smooth`, whichever of it and some splines has the best BIC.

    Smooth curves of probabilities are in their log odds, so that a line can leave them as they are.
    If `rising`, a spline must keep the predictions in their order.
    """
    scale: Scale = "logit" if logistic and smooth else "identity"
    nearest = nearest_to_ends(values) if logistic else _NEAREST
    z = logit(values, nearest) if scale == "logit" else values
    centre, spread = float(z.mean()), float(z.std()) if np.ptp(z) > 1e-12 * np.abs(z).max() else 1.0
    cases = min(weights @ y, weights @ (1 - y)) if logistic else weights.sum()
    target, solve = (_targets(values, y, weights), fit_logistic) if logistic else (y, fit_linear)
    distinct = np.unique(values)
    most = min(_MOST_KNOTS, int(cases // _CASES_PER_TERM), len(distinct) // 2) if smooth else 0
    best: tuple[float, Regression] | None = None
    for count in [0, *range(3, most + 1)]:
        knots = np.unique(np.quantile((z - centre) / spread, np.linspace(0.05, 0.95, count)))
        if len(knots) < count:
            break
        terms = Terms(scale, centre, spread, tuple(knots.tolist()), nearest)
        found = solve(terms(values), target, weights)
        curve = Regression(terms, found.coefficients, logistic, found.covariance)
        bic = found.deviance + np.log(max(cases, 2)) * len(found.coefficients)
        usable = found.converged and not (rising and (np.diff(curve(distinct)) < -1e-12).any())
        if best is None or (usable and bic < best[0]):
            best = bic, curve
    assert best
    return best[1]


def learn_beta(prob: Floats, y: Floats, weights: Floats, shapes: int, located: bool) -> Regression:
    """Kull's beta calibration. A shape that would make the curve fall is set to 0."""
    terms, target = Terms("beta", nearest=nearest_to_ends(prob)), _targets(prob, y, weights)

    def solved(*free: tuple[int, int, int]) -> Floats:
        ties = np.array([(1, 0, 0)] * located + [*free], dtype=float).T
        return ties @ fit_logistic(terms(prob) @ ties, target, weights).coefficients

    beta = solved((0, 1, 0), (0, 0, 1)) if shapes == 2 else solved((0, 1, 1))
    if shapes == 2 and beta[1:].min() < 0:
        beta = solved((0, 0, 1) if beta[1] < 0 else (0, 1, 0))
    return Regression(terms, beta, logistic=True)


def learn_steps(values: Floats, y: Floats, weights: Floats) -> Steps:
    """Isotonic regression, in which equal predictions get equal values."""
    from scipy.optimize import isotonic_regression

    starts, codes = np.unique(values, return_inverse=True)
    totals = np.bincount(codes, weights)
    found = isotonic_regression(np.bincount(codes, weights * y) / totals, weights=totals)
    return Steps(starts[found.blocks[:-1]], found.x[found.blocks[:-1]])


def learn_mean_steps(values: Floats, y: Floats, weights: Floats, times: int, seed: int) -> Steps:
    """The mean of the isotonic regressions of some bootstrap samples."""
    draws = np.random.default_rng(seed)
    samples = (draws.integers(len(y), size=len(y)) for _ in range(times))
    curves = [learn_steps(values[rows], y[rows], weights[rows]) for rows in samples]
    starts = np.unique(np.concatenate([curve.starts for curve in curves]))
    return Steps(starts, np.asarray(sum(curve(starts) for curve in curves)) / times)
