"""The deviances of mixed models with their exact gradients, and where they are least."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from resamplr.core.arrays import Floats, Ints
from resamplr.core.errors import ModelError
from resamplr.core.least_squares import least_squares
from resamplr.models.mixed.descent import descend
from resamplr.models.mixed.structure import Structure
from resamplr.models.sample import Sample
from resamplr.models.solvers.families import Family
from resamplr.models.solvers.reweighting import maximise

_START, _SINGULAR_BELOW = 0.7, 1e-4
_MAX_NEWTON_STEPS, _NUDGE = 100, 1e-4
_SEPARATED = (
    "Some coefficients have no finite estimate: the predictors separate the outcome, or a level "
    "has only one class or only zeros."
)


@dataclass(frozen=True, eq=False)
class Optimum:
    """The estimates: `beta` for the columns `kept`, and the spherical effects `u`.

    `criterion` is -2 times the log-likelihood, restricted if the fit is by REML. A glmer's
    `deviance` is instead that of its rows at the modes, as in lme4. `scale` is the residual
    deviation at the mean weight, and `sigma` at a weight of 1. `covariance` is that of `beta`,
    where it comes with the fit.
    """

    theta: Floats
    beta: Floats
    kept: Ints
    u: Floats
    criterion: float
    deviance: float
    converged: bool
    scale: float = 1.0
    sigma: float = 1.0
    covariance: Floats | None = None


class Criterion(ABC):
    """A deviance of some rows.

    The search moves `theta` along a sinh, which is linear near 0 and logarithmic where a level's
    own rows settle its effect. A triangle's signs do not matter, so it needs no bounds.
    """

    gram: Floats
    """The entries of Z'WZ in the latest factorisation."""
    unit: Floats
    """For each `theta`, where a level's own rows weigh as much as the population."""
    complaint: str | None = None

    def __init__(self, sample: Sample, structure: Structure) -> None:
        self.structure, self.weights = structure, sample.weights_or_ones()
        self.offset = 0.0 if sample.design.offset is None else sample.design.offset
        self.count = len(structure.free)
        self.stretch = np.sqrt(3.0 * structure.level_counts)

    @abstractmethod
    def deviance(self, theta: Floats, rest: Floats) -> tuple[float, Floats]:
        """With its gradient in `theta` and then in any other parameters."""

    @abstractmethod
    def optimum(self) -> Optimum:
        """Search, and leave the structure at what is found."""

    @abstractmethod
    def settle_at(self, optimum: Optimum) -> None:
        """Factorise the structure at these estimates."""

    def weigh(self, information: float) -> None:
        """Set the coordinates, for rows that hold so much information on a mean."""
        self.unit = np.sqrt(self.structure.level_counts / information)

    def theta_at(self, point: Floats) -> Floats:
        return self.unit * np.sinh(point[: self.count] / self.stretch)

    def point_at(self, theta: Floats) -> Floats:
        return self.stretch * np.arcsinh(theta / self.unit)

    def scaled(self, point: Floats) -> tuple[float, Floats]:
        """`deviance` in the coordinates of the search."""
        theta = self.theta_at(point)
        value, slopes = self.deviance(theta, point[self.count :])
        slopes[: self.count] *= np.hypot(theta, self.unit) / self.stretch
        return value, slopes

    def search(self, others: int) -> tuple[Floats, Floats, bool]:
        """The best `theta` and so many other parameters, and whether they were reached."""
        start = np.r_[self.point_at(_START * self.structure.on_diagonal), np.zeros(others)]
        with np.errstate(all="ignore"):
            point, converged = descend(self.scaled, start, np.r_[self.stretch, [np.inf] * others])
        theta = self.theta_at(point)
        theta[np.abs(theta) < _SINGULAR_BELOW * np.minimum(10 * self.unit, 1)] = 0
        return theta, point[self.count :], converged


class Profiled(Criterion):
    """The deviance of a linear model, with the coefficients and the residual variance at their
    best. After one pass over the rows, it costs only as much as there are levels.
    """

    def __init__(self, sample: Sample, structure: Structure, *, reml: bool) -> None:
        super().__init__(sample, structure)
        self.weigh(len(self.weights))
        self.mean_weight, self.reml = self.weights.mean(), reml
        x, y, weights = sample.design.x, sample.y - self.offset, self.weights / self.mean_weight
        self.plain = plain = least_squares(x, y, weights)
        residuals = y - x @ plain.coefficients
        self.spread = np.sqrt(residuals**2 @ weights)
        if not self.spread > 1e-13 * np.sqrt(y**2 @ weights):
            raise ModelError(
                f"The fixed effects fit {sample.outcome.name} exactly, so there is no variance to "
                "divide.\nCheck that it varies, and that no predictor is made from it."
            )
        p = len(plain.kept)
        self.basis = _inverse_triangle(plain.r)
        both = np.empty((len(y), p + 1))  # orthonormal, so that no digits are lost to a mean
        both[:, :p], both[:, p] = _kept(x, plain.kept) @ self.basis, residuals / self.spread
        both *= weights[:, None]
        self.moments, self.gram = structure.zt @ both, structure.products @ weights
        self.matrix, self.df = structure.as_matrix(self.gram), len(y) - reml * p
        self.constant = self.df * (1 + np.log(2 * np.pi * self.spread**2 / self.df))
        self.constant += 2 * reml * np.log(np.abs(plain.r.diagonal())).sum() - np.log(weights).sum()

    def _solve(self, theta: Floats) -> tuple[float, Floats, Floats]:
        """The deviance, the u for each column of [X y], and the factor of what u leaves of them."""
        self.structure.move_to(theta)
        value = self.structure.factorise(self.gram) + self.constant
        right = self.structure.lam_t @ self.moments
        solved = self.structure.cholesky.solve(right)
        root, failed = lapack.dpotrf(np.eye(right.shape[1]) - right.T @ solved)
        logs = np.log(root.diagonal())
        value += 2 * (self.df * logs[-1] + self.reml * logs[:-1].sum())
        return np.inf if failed else value, solved, root

    def deviance(self, theta: Floats, rest: Floats) -> tuple[float, Floats]:
        value, solved, root = self._solve(theta)
        if not np.isfinite(value):
            return np.inf, np.full(self.count, np.nan)
        inverse = lapack.dtrtri(root)[0]
        inverse[:, :-1] *= self.reml
        inverse[:, -1] *= np.sqrt(self.df)
        return value, self._slopes(solved, inverse @ inverse.T)

    def _slopes(self, solved: Floats, form: Floats) -> Floats:
        """In `theta`, of the log determinant plus the trace of `form` times what u leaves."""
        structure = self.structure
        left = self.moments - self.matrix @ (structure.lam @ solved)
        slopes = structure.log_det_slopes(self.gram, structure.cholesky.inverse_entries())
        return slopes - 2 * structure.form_slopes(left, solved @ form)

    def optimum(self) -> Optimum:
        theta, _, converged = self.search(0)
        value, solved, root = self._solve(theta)
        inverse = _inverse_triangle(root[:-1, :-1])
        shift = inverse @ root[:-1, -1]
        scale = self.spread * root[-1, -1] / np.sqrt(self.df)
        beta = self.plain.coefficients[self.plain.kept] + self.spread * self.basis @ shift
        u, half = self.spread * solved @ np.r_[-shift, 1], scale * self.basis @ inverse
        spreads = scale, scale * np.sqrt(self.mean_weight), half @ half.T
        return Optimum(theta, beta, self.plain.kept, u, value, value, converged, *spreads)

    def settle_at(self, optimum: Optimum) -> None:
        self._solve(optimum.theta)


class Unprofiled(Profiled):
    """The deviance by maximum likelihood, with the coefficients and sigma as parameters too.

    They are in about standard errors, from where `settle_at` left them.
    """

    has_sigma = True

    def __init__(self, sample: Sample, structure: Structure) -> None:
        super().__init__(sample, structure, reml=False)

    def settle_at(self, optimum: Optimum) -> None:
        root = self._solve(optimum.theta)[2]
        inverse, self.left = _inverse_triangle(root[:-1, :-1]), root[-1, -1]
        self.shift, self.steps = inverse @ root[:-1, -1], inverse * self.left / np.sqrt(2 * self.df)

    def _moved(self, rest: Floats) -> tuple[Floats, float]:
        return self.shift + self.steps @ rest[:-1], self.left * np.exp(rest[-1] / 2 / self.df**0.5)

    def unpacked(self, rest: Floats) -> tuple[Floats, float, float]:
        """The coefficients, `scale` and `sigma`."""
        shift, left = self._moved(rest)
        scale = self.spread * left / np.sqrt(self.df)
        beta = self.plain.coefficients[self.plain.kept] + self.spread * self.basis @ shift
        return beta, scale, scale * np.sqrt(self.mean_weight)

    def deviance(self, theta: Floats, rest: Floats) -> tuple[float, Floats]:
        if not len(rest):
            return super().deviance(theta, rest)
        (value, solved, root), (shift, left) = self._solve(theta), self._moved(rest)
        contrast = np.r_[-shift, 1] / left
        errors = root @ contrast
        value += self.df * (2 * np.log(left / root[-1, -1]) + errors @ errors - 1)
        return value, np.r_[
            self._slopes(solved, self.df * np.outer(contrast, contrast)),
            -2 * self.df / left * (errors @ root)[:-1] @ self.steps,
            np.sqrt(self.df) * (1 - errors @ errors),
        ]


class Laplace(Criterion):
    """Laplace's approximation to the deviance of a logistic or Poisson model.

    The coefficients are ``centre + basis @ rest``, where `rest` is in about standard errors.
    """

    has_sigma = False

    def __init__(self, sample: Sample, structure: Structure, family: Family) -> None:
        super().__init__(sample, structure)
        design, self.family, self.y = sample.design, family, sample.y
        self.plain = maximise(family, design.x, self.y, self.weights, design.offset)
        self.kept = self.plain.solution.kept
        self.complaint = _SEPARATED if self.plain.diverging else None
        self.x = _kept(design.x, self.kept)
        self.centre = self.plain.solution.coefficients[self.kept]
        self.u, self.basis = np.zeros(structure.size), _inverse_triangle(self.plain.solution.r)

    def _penalised(self, fixed: Floats, u: Floats) -> tuple[float, Floats, Floats]:
        """The deviance of the rows and of `u`, the linear predictor and the mean."""
        eta = fixed + self.structure.z @ (self.structure.lam @ u)
        mu = self.family.mean(eta)
        return self.family.deviance(self.y, mu, self.weights) + u @ u, eta, mu

    def _score(self, eta: Floats) -> Floats:
        family, mu = self.family, self.family.mean(eta)
        ratio = 1 if family.canonical else family.slope(eta) / family.variance(mu)
        return self.weights * (self.y - mu) * ratio

    def _curvature(self, eta: Floats, mu: Floats) -> Floats:
        """Each row's observed information, which under a canonical link is the expected."""
        if self.family.canonical:
            return self.weights * self.family.variance(mu)
        return (-_derivative(self._score, eta)).clip(0)

    def _factorise(self, weights: Floats) -> float:
        self.gram = self.structure.products @ weights
        return self.structure.factorise(self.gram)

    def mode(self, theta: Floats, beta: Floats) -> tuple[float, Floats]:
        """Move `u` to its conditional mode, by Newton's method. Gives the deviance and the linear
        predictor, and leaves the factorisation at the expected information, as lme4 has it.
        """
        structure, fixed, u = self.structure, self.x @ beta + self.offset, self.u
        structure.move_to(theta)
        value, eta, mu = self._penalised(fixed, u)
        for _ in range(_MAX_NEWTON_STEPS):
            log_det = self._factorise(self._curvature(eta, mu))
            step = structure.cholesky.solve(structure.lam_t @ (structure.zt @ self._score(eta)) - u)
            if not np.isfinite(size := np.abs(structure.lam @ step).max()):
                break
            if size < 1e-10:
                self.u = u + step
                if not self.family.canonical:
                    log_det = self._factorise(self.weights * self.family.information(eta))
                return value + log_det, eta
            ceiling = value + 1e-9 * (1 + value)
            while (tried := self._penalised(fixed, u + step))[0] > ceiling and step.any():
                step /= 2
            u, (value, eta, mu) = u + step, tried
        return np.inf, eta

    def deviance(self, theta: Floats, rest: Floats) -> tuple[float, Floats]:
        structure = self.structure
        value, eta = self.mode(theta, self.centre + self.basis @ rest)
        if not np.isfinite(value):
            return value, np.full(self.count + len(rest), np.nan)
        inverse, score = structure.cholesky.inverse_entries(), self._score(eta)
        slopes = structure.log_det_slopes(self.gram, inverse)
        # The log determinant also follows each row's weight, which follows the mode.
        leverage = structure.row_variances(inverse)
        pull = leverage * self.weights * _derivative(self.family.information, eta)
        curvature = self._curvature(eta, self.family.mean(eta))
        if not self.family.canonical:
            self._factorise(curvature)
        drift = structure.cholesky.solve(structure.lam_t @ (structure.zt @ pull))
        by_row = pull - 2 * score - curvature * (structure.z @ (structure.lam @ drift))
        slopes += structure.form_slopes(structure.zt @ by_row, self.u)
        slopes += structure.form_slopes(structure.zt @ score, drift)
        return value, np.r_[slopes, by_row @ self.x @ self.basis]

    def centre_on(self, theta: Floats, beta: Floats) -> None:
        """Take the coordinates from this point."""
        structure = self.structure
        working = self.weights * self.family.information(self.mode(theta, beta)[1])
        x = self.x @ self.basis
        right = structure.lam_t @ (structure.zt @ (weighted := x * working[:, None]))
        values, vectors = np.linalg.eigh(x.T @ weighted - right.T @ structure.cholesky.solve(right))
        self.centre, self.basis = beta, self.basis @ vectors / np.sqrt(2 * values.clip(1e-12))
        self.weigh(working.sum())

    def unpacked(self, rest: Floats) -> tuple[Floats, float, float]:
        """The coefficients, `scale` and `sigma`."""
        return self.centre + self.basis @ rest, 1, 1

    def optimum(self) -> Optimum:
        self.centre_on(_START * self.structure.on_diagonal, self.centre)
        theta, rest, converged = self.search(len(self.kept))
        beta = self.centre + self.basis @ rest
        value, eta = self.mode(theta, beta)
        mu = self.family.mean(eta)
        deviance = self.family.deviance(self.y, mu, self.weights)
        value -= deviance + 2 * self.family.log_likelihood(self.y, mu, self.weights)
        return Optimum(theta, beta, self.kept, self.u, value, deviance, converged)

    def settle_at(self, optimum: Optimum) -> None:
        self.u = optimum.u
        self.centre_on(optimum.theta, optimum.beta)

    def covariance(self, optimum: Optimum) -> Floats:
        """Of the coefficients, from the Hessian in all parameters, as lme4 gives it.

        On the boundary, or if that is not positive definite, the variances are taken as known.
        """
        self.settle_at(optimum)
        count, known = self.count, 2 * self.basis @ self.basis.T
        if not optimum.theta[self.structure.on_diagonal].all():
            return known
        point = np.r_[self.point_at(optimum.theta), np.zeros(len(optimum.beta))]
        steps = 1e-3 * np.eye(len(point))
        changes = np.array([self.scaled(point + h)[1] - self.scaled(point - h)[1] for h in steps])
        hessian = (changes + changes.T) / 4e-3
        if not (np.isfinite(hessian).all() and (np.linalg.eigvalsh(hessian) > 0).all()):
            return known
        return 2 * self.basis @ np.linalg.inv(hessian)[count:, count:] @ self.basis.T


Joint: TypeAlias = Unprofiled | Laplace
"""A deviance in all of a model's parameters."""


def _derivative(function: Callable[[Floats], Floats], eta: Floats) -> Floats:
    return (function(eta + _NUDGE) - function(eta - _NUDGE)) / (2 * _NUDGE)


def _kept(x: Floats, kept: Ints) -> Floats:
    return x if len(kept) == x.shape[1] else x[:, kept]


def _inverse_triangle(r: Floats) -> Floats:
    return linalg.solve_triangular(r, np.eye(len(r)), check_finite=False)
