"""R's way of fitting a generalised linear model: least squares, reweighted until it settles."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import preview
from resamplr.core.errors import ModelError
from resamplr.core.least_squares import ALIASED_BELOW, Solution, least_squares
from resamplr.models.solvers.families import (
    THETA_RANGE,
    Family,
    Gaussian,
    NegativeBinomial,
    Poisson,
)

_MAX_STEPS = 25
_MAX_HALVINGS = 50
_TOLERANCE = 1e-8


@dataclass(frozen=True, eq=False)
class Estimate:
    """A maximum-likelihood fit. It is `diverging` if the estimates were still running away.

    R's standard errors use the weights of the last step, which come from the coefficients `before`
    it; None stands for the family's start. A fit `at_edge` was held back from impossible means.
    """

    solution: Solution
    deviance: float
    converged: bool = True
    diverging: bool = False
    before: Floats | None = None
    at_edge: bool = False

    def complaint(self) -> str | None:
        """What the user should be told, if the likelihood's maximum was not reached."""
        if self.at_edge:
            return (
                "The fit stopped at the edge of the means that its family allows, so its standard "
                "errors do not hold. The logit link for shares, or else the log link, has no edge."
            )
        if self.diverging:
            return (
                "Some coefficients have no finite estimate: the predictors separate the outcome, "
                "or a level has only one class or only zeros. The fit stopped where R's does."
            )
        return None if self.converged else "The fit did not converge."


Regress = Callable[[Floats, Floats | None], tuple[Solution, Floats]]
"""Weighted least squares of a response on fixed predictors: the solution and the fitted values."""


def maximise(
    family: Family,
    x: Floats,
    y: Floats,
    weights: Floats | None = None,
    offset: Floats | None = None,
    start: Floats | None = None,
) -> Estimate:
    """The maximum-likelihood fit of a design matrix, with R's tolerance for aliasing."""
    tolerance = ALIASED_BELOW * (1 if isinstance(family, Gaussian) else 1e-4)

    def regress(response: Floats, weights: Floats | None) -> tuple[Solution, Floats]:
        solution = least_squares(x, response, weights, tolerance)
        return solution, x @ solution.coefficients

    if start is not None:
        return _score(family, regress, y, weights, offset, (start, x @ start))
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
    if not family.canonical:
        return _score(family, regress, y, weights, offset)
    prior = np.ones(len(y)) if weights is None else weights
    eta, path = family.start(y, prior), list[Floats | None]([None])
    mu = family.mean(eta)
    deviance = family.deviance(y, mu, prior)
    for _ in range(_MAX_STEPS):
        variance = family.variance(mu)
        solution, fitted = regress(eta - shift + (y - mu) / variance, prior * variance)
        previous, eta, path = eta, fitted + shift, [path[-1], solution.coefficients]
        with np.errstate(all="ignore"):
            mu = family.mean(eta)
            before, deviance = deviance, family.deviance(y, mu, prior)
        if not np.isfinite(deviance):
            raise ModelError(
                "The fit overflowed.\nRescale or transform predictors with extreme values."
            )
        if converged := _settled(before, deviance):
            break
    return Estimate(
        solution,
        deviance,
        converged,
        bool(np.abs(eta - previous).max(where=prior > 0, initial=0) > 0.5),
        path[0],
    )


def _settled(before: float, deviance: float, floor: float = 0.1) -> bool:
    return bool(abs(deviance - before) <= _TOLERANCE * (abs(deviance) + floor))


@np.errstate(all="ignore")
def _score(
    family: Family,
    regress: Regress,
    y: Floats,
    weights: Floats | None,
    offset: Floats | None,
    start: tuple[Floats, Floats] | None = None,
) -> Estimate:
    """Fisher's scoring for any link, from R's start or from coefficients and their fitted values.

    A step to impossible means is halved. Where R would ask for starting values it begins at the
    outcome's mean, and where R would give up it goes on, with steps that lower the deviance.
    """
    shift = 0.0 if offset is None else offset
    prior = np.ones(len(y)) if weights is None else weights

    def deviance_at(eta: Floats) -> float:
        possible = family.possible(eta).all()
        return family.deviance(y, family.mean(eta), prior) if possible else np.inf

    beta, eta = (start[0], start[1] + shift) if start else (None, family.start(y, prior))
    deviance, careful = deviance_at(eta), False
    for step in range(4 * _MAX_STEPS):
        response = eta - shift + (y - family.mean(eta)) / family.slope(eta)
        if not np.isfinite(response @ (working := prior * family.information(eta))):
            raise _no_fit(family)
        solution, fitted = regress(response, working)
        new_beta, new_eta, at_edge = solution.coefficients, fitted + shift, False
        if beta is None and not np.isfinite(deviance_at(new_eta)):
            beta, eta = _level_start(family, regress, y, prior, shift)
            deviance, careful = deviance_at(eta), True
            continue
        for _ in range(_MAX_HALVINGS):
            found = deviance_at(new_eta)
            if found < (deviance * (1 + _TOLERANCE) if careful else np.inf):
                break
            new_beta, new_eta = (new_beta + beta) / 2, (new_eta + eta) / 2
            at_edge |= not np.isfinite(found)
        else:
            raise _no_fit(family)
        # R's floor of 0.1 would stop at once if the outcome's units make every deviance tiny.
        tiny = family.other_parameters and found < 1e-4
        converged = _settled(deviance, found, 1e-12 if tiny else 0.1)
        before, previous, beta, eta, deviance = beta, eta, new_beta, new_eta, found
        careful |= step >= _MAX_STEPS
        if converged:
            break
    change = np.log(family.variance(family.mean(eta)) / family.variance(family.mean(previous)))
    diverging = bool(np.abs(change).max(where=prior > 0, initial=0) > 0.5)
    if family.link in ("identity", "sqrt"):
        at_edge |= diverging
    solution = replace(solution, coefficients=new_beta)
    return Estimate(solution, deviance, converged, diverging, before, at_edge)


def _level_start(
    family: Family, regress: Regress, y: Floats, prior: Floats, shift: Floats | float
) -> tuple[Floats, Floats]:
    """Coefficients that give possible means near the outcome's own, and their linear predictor."""
    centre = family.start(np.average(y, weights=prior, keepdims=True), np.ones(1)).repeat(len(y))
    for cancelled in (shift, np.min(shift), np.max(shift)):
        solution, fitted = regress(centre - cancelled, prior)
        if family.possible(fitted + shift).all():
            return solution.coefficients, fitted + shift
    raise _no_fit(family)


def _no_fit(family: Family) -> ModelError:
    return ModelError(
        f"With the link {family.link!r}, the fit found no coefficients that give every row a "
        f"possible mean.\nChoose another `link` of {preview(family.links)}, or rescale predictors "
        "with extreme values."
    )


def learn_theta(
    family: NegativeBinomial, x: Floats, y: Floats, weights: Floats | None, offset: Floats | None
) -> tuple[NegativeBinomial, Estimate]:
    """Maximise over the coefficients and over theta in turn, as MASS's glm.nb does."""
    prior = np.ones(len(y)) if weights is None else weights
    estimate = maximise(Poisson(family.link), x, y, weights, offset)
    for turn in range(4 * _MAX_STEPS):
        beta = estimate.solution.coefficients
        theta = _best_theta(
            family, y, family.mean(x @ beta + (0 if offset is None else offset)), prior
        )
        if turn and abs(theta / family.theta - 1) < _TOLERANCE * max(theta / 100, 1) ** 2:
            return family, estimate
        family = replace(family, theta=theta)
        estimate = maximise(family, x, y, weights, offset, beta)
    return family, replace(estimate, converged=False)


def _best_theta(family: NegativeBinomial, y: Floats, mu: Floats, weights: Floats) -> float:
    from scipy.optimize import brentq

    @cache
    def score(log_theta: float) -> float:
        return float(replace(family, theta=np.exp(log_theta)).theta_scores(y, mu) @ weights)

    near = np.log(family.theta)
    upward, (low, high) = score(near) > 0, np.log(THETA_RANGE)
    for reach in (1e-3, 0.1, 4, 12, 30):
        far = min(near + reach, high) if upward else max(near - reach, low)
        if (score(far) > 0) != upward:
            return float(np.exp(brentq(score, near, far, xtol=1e-11)))
        near = far
    return THETA_RANGE[int(upward)]
