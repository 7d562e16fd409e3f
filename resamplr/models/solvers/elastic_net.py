"""Minimising a loss plus ``l1 * |b| + l2 * b**2 / 2``, to rounding error, by active sets.

Each solver starts from its last answer. The minimum is unique, so that start leaves no trace.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.linalg import lapack

from resamplr.core.arrays import Floats, Ints, row_blocks
from resamplr.core.errors import ModelError
from resamplr.core.least_squares import cross_products
from resamplr.core.limits import check_limit
from resamplr.core.notes import note

_SLACK = 1e-13
_CONVERGED = 1e-7
_ROUNDING = 1e-4  # where classes are separated, rounding errors alone can make steps this long
_MAX_STEPS = 300
_FEW_COLUMNS = 200
_MANY_COLUMNS = 500
_FIRM = 1e-6  # a ridge that is safe to divide by
_DAMPING = 1e-12  # shortens steps a little, without moving the minimum


class Quadratic:
    """The loss ``b'Hb / 2 - c'b``. For known signs, the minimum is one linear solve."""

    def __init__(self, hessian: Floats) -> None:
        self.hessian = hessian
        self._latest: tuple[bytes, Floats] = b"", hessian

    def times(self, beta: Floats) -> Floats:
        """H times `beta`."""
        return self.hessian @ beta

    def minimise(
        self, c: Floats, l1: Floats, l2: Floats, start: Floats, non_negative: bool = False
    ) -> Floats:
        """Let in the coefficients whose slope beats their penalty, until there are none.

        With `non_negative`, one that has some `l1` enters only if it would rise.
        """
        free = l1 == 0
        beta, limit = start, l1 + _SLACK * max(np.abs(c).max(), 1)
        if free.all():
            return self._solve(np.arange(len(c)), c, l2)
        for attempt in range(10 * len(c) + 50):
            slopes = c - self.times(beta)
            entering = ((slopes if non_negative else np.abs(slopes)) > limit) & (beta == 0)
            if attempt and not entering.any():
                break
            signs = np.sign(np.where(entering, slopes, beta))
            signs[free] = 0
            before, beta = beta, self._descend(c, l1, l2, beta, signs, free)
            if attempt and np.array_equal(before, beta):
                break
        return beta

    def with_same_signs(self, c: Floats, l1: Floats, l2: Floats, beta: Floats) -> Floats:
        """The minima at the leading rows of `l1`, for as long as they have the signs of `beta`."""
        signs, active = np.sign(beta), beta.nonzero()[0]
        betas = np.zeros(l1.shape)
        if len(active):
            right = (c - l1 * signs).take(active, axis=1)
            betas[:, active] = lapack.dpotrs(self._factor(active, l2), right.T, lower=True)[0].T
        holds = np.where(signs, betas * signs > 0, np.abs(c - betas @ self.hessian) <= l1)
        return betas[: np.append(holds.all(axis=1), False).argmin()]

    def _descend(
        self, c: Floats, l1: Floats, l2: Floats, beta: Floats, signs: Floats, free: Floats
    ) -> Floats:
        """A better point that is optimal for its own signs, which are among `signs`."""

        def optimum(signs: Floats) -> Floats:
            return self._solve(np.logical_or(signs, free).nonzero()[0], c - l1 * signs, l2)

        def value(b: Floats) -> float:
            return b @ ((self.times(b) + l2 * b) / 2 - c) + l1 @ np.abs(b)

        trial = target = optimum(signs)
        fewer = signs
        while (wrong := trial * fewer < 0).any():  # usually all the wrong signs can go at once
            fewer = np.where(wrong, 0, fewer)
            trial = optimum(fewer)
        if trial is target or value(trial) < value(beta):
            return trial
        while len(crossing := (target * signs < 0).nonzero()[0]):  # else one at a time
            reach = beta[crossing] / (beta[crossing] - target[crossing])
            beta = beta + reach.min() * (target - beta)
            leaving = crossing[reach == reach.min()]
            beta[leaving] = signs[leaving] = 0
            target = optimum(signs)
        return target

    def _solve(self, active: Ints, right: Floats, l2: Floats) -> Floats:
        beta = np.zeros(len(right))
        if len(active):
            beta[active] = lapack.dpotrs(self._factor(active, l2), right[active], lower=True)[0]
        return beta

    def _factor(self, active: Ints, l2: Floats) -> Floats:
        ridge = l2[active]
        if (key := active.tobytes() + ridge.tobytes()) != self._latest[0]:
            block = self.hessian.take(active, axis=0).take(active, axis=1)
            block.reshape(-1)[:: len(active) + 1] += ridge
            self._latest = key, _cholesky(block)
        return self._latest[1]


class WideQuadratic(Quadratic):
    """The same for H = A'A where A has few rows, by Woodbury's identity. H is never built."""

    def __init__(self, a: Floats) -> None:
        self.a = a

    def times(self, beta: Floats) -> Floats:
        return self.a @ beta @ self.a + _DAMPING * beta

    def _solve(self, active: Ints, right: Floats, l2: Floats) -> Floats:
        beta, ridge = np.zeros(len(right)), l2 + _DAMPING
        firm, loose = active[ridge[active] > _FIRM], active[ridge[active] <= _FIRM]
        shrunk, rest = self.a[:, firm] / ridge[firm], self.a[:, loose]
        factor = _cholesky(shrunk @ self.a[:, firm].T + np.eye(len(self.a)))
        solved = lapack.dpotrs(factor, np.c_[shrunk @ right[firm], rest], lower=True)[0]
        if len(loose):
            factor = _cholesky(rest.T @ solved[:, 1:] + np.diag(ridge[loose]))
            beta[loose] = lapack.dpotrs(factor, right[loose] - solved[:, 0] @ rest, lower=True)[0]
        fitted = solved[:, 0] + solved[:, 1:] @ beta[loose]
        beta[firm] = right[firm] / ridge[firm] - fitted @ shrunk
        return beta


def _cholesky(block: Floats) -> Floats:
    factor, failed = lapack.dpotrf(block.T, lower=True, clean=False, overwrite_a=True)
    if failed:
        raise ModelError("The fit overflowed.\nTransform predictors with extreme values.")
    return factor


class Likelihood(Protocol):
    """What Newton's method needs of a family."""

    def mean(self, eta: Floats) -> Floats: ...

    def variance(self, mu: Floats) -> Floats: ...

    def deviance(self, y: Floats, mu: Floats, weights: Floats) -> float: ...


@np.errstate(all="ignore")
def half_deviance(
    family: Likelihood, y: Floats, eta: Floats, weights: Floats
) -> tuple[float, Floats]:
    """The loss at these linear predictors, and the means."""
    mu = np.ascontiguousarray(family.mean(eta))
    return float(np.sum(family.deviance(y, mu, weights))) / 2, mu


def penalty(beta: Floats, l1: Floats, l2: Floats) -> float:
    """What some coefficients cost."""
    return np.sum(np.abs(beta) @ l1 + beta**2 @ l2 / 2)


@dataclass
class Start:
    """Coefficients with a row per linear predictor, and a Hessian for some of their `columns`."""

    beta: Floats
    columns: Ints
    quadratic: Quadratic | None = None


class Newton:
    """Half the deviance, by Newton steps that keep a Hessian for as long as they shrink quickly.

    `y` has a row for each linear predictor, and `weights` sum to 1. Where `z` is wide, Hessians
    cover only the columns whose slopes have come near their penalties.
    """

    non_negative = False

    def __init__(
        self,
        family: Likelihood,
        z: Floats,
        y: Floats,
        weights: Floats,
        offset: Floats | None,
        start: Start,
    ) -> None:
        self.family, self.z, self.y, self.weights = family, z, y, weights
        self.beta, self.columns, self.quadratic = start.beta, start.columns, start.quadratic
        self.eta = self.beta @ z.T + (0 if offset is None else offset)
        self.loss, self.mu = half_deviance(family, y, self.eta, weights)
        self.slopes = ((y - self.mu) * weights) @ z

    def state(self) -> Start:
        """Where a solver for similar rows could start."""
        return Start(self.beta, self.columns, self.quadratic)

    def minimise(self, l1: Floats, l2: Floats) -> Floats:
        """The coefficients at the minimum, with a row per linear predictor."""
        last, count = np.inf, len(self.y)
        for _ in range(_MAX_STEPS):
            settled = self._widen(l1)
            columns, fresh = self.columns, self.quadratic is None
            quadratic = self.quadratic = self.quadratic or self._quadratic()
            own = self.beta[:, columns].ravel()
            c = quadratic.times(own) + self.slopes[:, columns].ravel()
            penalties = np.tile(l1[columns], count), np.tile(l2[columns], count)
            target = np.zeros_like(self.beta)
            found = quadratic.minimise(c, *penalties, own, self.non_negative)
            target[:, columns] = found.reshape(count, -1)
            shift = (target - self.beta) @ self.z.T
            if count > 1:
                shift -= shift.mean(axis=0)  # a shift of every class alike changes nothing
            size = max(shift.max(), -shift.min())
            trusted = fresh or size < last / 2 < np.inf or size < _CONVERGED * 1e-4
            stalled = fresh and last / 4 < size < _ROUNDING
            if settled and ((trusted and size < _CONVERGED) or stalled):
                return target
            whole = self._step(target, shift, l1, l2)
            patience = min(0.05 + len(own) / 400, 0.5)  # a large Hessian is worth many steps
            if not whole or size > patience * last or size > 2:
                self.quadratic = None
            last = size
        note(f"The fit did not converge in {_MAX_STEPS} steps.")
        return self.beta

    def drift(self, l2: Floats) -> float:
        """How far the linear predictor would move without the ridge `l2`, to first order."""
        quadratic = self.quadratic or self._quadratic()
        own, ridge = self.beta[:, self.columns].ravel(), np.tile(l2[self.columns], len(self.y))
        step = quadratic.minimise(ridge * own, np.zeros(len(own)), ridge, own)
        shift = step.reshape(len(self.y), -1) @ self.z[:, self.columns].T
        return np.ptp(shift, axis=0).max() if len(shift) > 1 else np.abs(shift).max()

    def _step(self, target: Floats, shift: Floats, l1: Floats, l2: Floats) -> bool:
        """Go as far toward `target` as lowers the objective, and say if that was all the way."""
        bound = (self.loss + penalty(self.beta, l1, l2)) * (1 + 1e-12) + 1e-14
        for halvings in range(60):
            loss, mu = half_deviance(self.family, self.y, eta := self.eta + shift, self.weights)
            if loss + penalty(target, l1, l2) <= bound:
                self.beta, self.eta, self.loss, self.mu = target, eta, loss, mu
                self.slopes = ((self.y - mu) * self.weights) @ self.z
                return not halvings
            target, shift = (target + self.beta) / 2, shift / 2
        return False

    def _widen(self, l1: Floats) -> bool:
        """Add the columns that ought to enter, and say whether there were none."""
        width = self.z.shape[1]
        if len(self.columns) == width:
            return True
        excess = (self.slopes if self.non_negative else np.abs(self.slopes)).max(axis=0) - l1
        if len(self.columns) and np.delete(excess, self.columns).max() <= _SLACK:
            return True
        kept = np.flatnonzero(self.beta.any(axis=0) | (l1 == 0))
        excess[kept] = -np.inf
        more = width if width * len(self.y) <= _FEW_COLUMNS else 30 + len(kept) // 2
        self.columns, self.quadratic = np.union1d(kept, np.argsort(-excess)[:more]), None
        return False

    def _quadratic(self) -> Quadratic:
        z = self.z if len(self.columns) == self.z.shape[1] else self.z[:, self.columns]
        size, weights = len(self.y) * z.shape[1], self.weights * self.family.variance(self.mu[0])
        if len(self.y) == 1 and size > max(4 * len(z), _MANY_COLUMNS):
            return WideQuadratic(z * np.sqrt(weights)[:, None])
        check_limit("cells", size**2, what="The fit's Hessian", fix="Use fewer predictors")
        if len(self.y) > 1:
            hessian = class_information(z, self.mu, self.weights)
        else:
            hessian = cross_products(z, weights, weights)[0]
        hessian.reshape(-1)[:: size + 1] += _DAMPING * max(hessian.max(), 1)
        return Quadratic(hessian)


def class_information(z: Floats, prob: Floats, weights: Floats) -> Floats:
    """The multinomial Hessian, in a block for each pair of classes (the rows of `prob`)."""
    count, width = len(prob), z.shape[1]
    information, own = np.zeros((count * width, count * width)), np.zeros((count * width, width))
    for rows in row_blocks(len(z), count * width):
        rooted = np.ascontiguousarray(z[rows].T) * np.sqrt(weights[rows])
        spread = (prob[:, None, rows] * rooted).reshape(count * width, -1)
        information -= spread @ spread.T
        own += spread @ rooted.T
    for start in range(0, count * width, width):
        block = slice(start, start + width)
        information[block, block] += own[block]
    return information
