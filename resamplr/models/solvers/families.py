"""The three exponential families with their canonical links, and R's way of fitting them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import gammaln, xlogy

from resamplr.core.arrays import Floats
from resamplr.core.errors import ModelError
from resamplr.core.least_squares import ALIASED_BELOW, Solution, least_squares

_EPSILON = np.finfo(float).eps
_MAX_STEPS = 25
_TOLERANCE = 1e-8


@dataclass(frozen=True)
class Family(ABC):
    """How the mean follows from the linear predictor `eta`, and how the outcome varies round it."""

    name: ClassVar[str]

    @abstractmethod
    def mean(self, eta: Floats) -> Floats: ...

    @abstractmethod
    def variance(self, mu: Floats) -> Floats: ...

    @abstractmethod
    def start(self, y: Floats, weights: Floats) -> Floats:
        """R's first guess at `eta`."""

    @abstractmethod
    def deviance(self, y: Floats, mu: Floats, weights: Floats) -> float: ...

    @abstractmethod
    def log_likelihood(self, y: Floats, mu: Floats, weights: Floats) -> float: ...

    def predictions(self, eta: Floats) -> tuple[Floats, Floats | None]:
        """Estimates, and probabilities if there are classes."""
        return self.mean(eta), None


class Gaussian(Family):
    name = "Gaussian"

    def mean(self, eta: Floats) -> Floats:
        return eta

    def variance(self, mu: Floats) -> Floats:
        return np.ones_like(mu)

    def start(self, y: Floats, weights: Floats) -> Floats:
        return y

    def deviance(self, y: Floats, mu: Floats, weights: Floats) -> float:
        return (y - mu) ** 2 @ weights

    def log_likelihood(self, y: Floats, mu: Floats, weights: Floats) -> float:
        n = np.count_nonzero(weights)
        spread = np.log(2 * np.pi * self.deviance(y, mu, weights) / n)
        return (np.log(weights[weights > 0]).sum() - n * (spread + 1)) / 2


class Binomial(Family):
    name = "Binomial"

    def mean(self, eta: Floats) -> Floats:
        odds_against = np.clip(eta, -36.0, 36.0)  # keeps the mean off 0 and 1, as R does
        np.exp(np.negative(odds_against, out=odds_against), out=odds_against)
        odds_against += 1
        return np.reciprocal(odds_against, out=odds_against)

    def variance(self, mu: Floats) -> Floats:
        return mu * (1 - mu)

    def start(self, y: Floats, weights: Floats) -> Floats:
        return np.log((weights * y + 0.5) / (weights * (1 - y) + 0.5))

    def deviance(self, y: Floats, mu: Floats, weights: Floats) -> float:
        if not (y * (1 - y)).any():
            return -2 * (np.log(np.abs(1 - y - mu)) @ weights)
        return 2 * ((xlogy(y, y / mu) + xlogy(1 - y, (1 - y) / (1 - mu))) @ weights)

    def log_likelihood(self, y: Floats, mu: Floats, weights: Floats) -> float:
        trials, wins = np.round(weights), np.round(weights * y)
        ways = gammaln(trials + 1) - gammaln(wins + 1) - gammaln(trials - wins + 1)
        return (ways + xlogy(wins, mu) + xlogy(trials - wins, 1 - mu)).sum()

    def predictions(self, eta: Floats) -> tuple[Floats, Floats | None]:
        second = self.mean(eta)
        return (eta >= -1e-12).astype(float), np.column_stack(
            [1 - second, second]
        )  # ties as in parsnip


class Poisson(Family):
    name = "Poisson"

    def mean(self, eta: Floats) -> Floats:
        return np.maximum(np.exp(eta), _EPSILON)

    def variance(self, mu: Floats) -> Floats:
        return mu

    def start(self, y: Floats, weights: Floats) -> Floats:
        return np.log(y + 0.1)

    def deviance(self, y: Floats, mu: Floats, weights: Floats) -> float:
        return 2 * ((xlogy(y, y / mu) - (y - mu)) @ weights)

    def log_likelihood(self, y: Floats, mu: Floats, weights: Floats) -> float:
        return (xlogy(y, mu) - mu - gammaln(y + 1)) @ weights


@dataclass(frozen=True, eq=False)
class Estimate:
    """A maximum-likelihood fit. It is `diverging` if the estimates were still running away."""

    solution: Solution
    deviance: float
    converged: bool = True
    diverging: bool = False

    def complaint(self) -> str | None:
        """What the user should be told, if the likelihood's maximum was not reached."""
        if self.diverging:
            return (
                "Some coefficients have no finite estimate: the predictors separate the outcome, "
                "or a level has only one class or only zeros. The fit stopped where R's does."
            )
        return None if self.converged else f"The fit did not converge in {_MAX_STEPS} steps."


Regress = Callable[[Floats, Floats | None], tuple[Solution, Floats]]
"""Weighted least squares of a response on fixed predictors: the solution and the fitted values."""


def maximise(
    family: Family,
    x: Floats,
    y: Floats,
    weights: Floats | None = None,
    offset: Floats | None = None,
) -> Estimate:
    """The maximum-likelihood fit of a design matrix, with R's tolerance for aliasing."""
    tolerance = ALIASED_BELOW * (1 if isinstance(family, Gaussian) else 1e-4)

    def regress(response: Floats, weights: Floats | None) -> tuple[Solution, Floats]:
        solution = least_squares(x, response, weights, tolerance)
        return solution, x @ solution.coefficients

    return reweigh(family, regress, y, weights, offset)


def reweigh(
    family: Family, regress: Regress, y: Floats, weights: Floats | None, offset: Floats | None
) -> Estimate:
    """Least squares, reweighted with R's starting values and stopping rule unless Gaussian."""
    shift = 0.0 if offset is None else offset
    if isinstance(family, Gaussian):
        solution, fitted = regress(y - shift, weights)
        errors = y - shift - fitted
        return Estimate(solution, float(errors @ (errors if weights is None else errors * weights)))
    prior = np.ones(len(y)) if weights is None else weights
    eta = family.start(y, prior)
    mu = family.mean(eta)
    deviance = family.deviance(y, mu, prior)
    for _ in range(_MAX_STEPS):
        variance = family.variance(mu)
        solution, fitted = regress(eta - shift + (y - mu) / variance, prior * variance)
        previous, eta = eta, fitted + shift
        with np.errstate(all="ignore"):
            mu = family.mean(eta)
            before, deviance = deviance, family.deviance(y, mu, prior)
        if not np.isfinite(deviance):
            raise ModelError(
                "The fit overflowed.\nRescale or transform predictors with extreme values."
            )
        if converged := abs(deviance - before) / (abs(deviance) + 0.1) < _TOLERANCE:
            break
    return Estimate(
        solution,
        deviance,
        converged,
        bool(np.abs(eta - previous).max(where=prior > 0, initial=0) > 0.5),
    )
