"""Counts whose zeros have a model of their own, fitted by Newton's method."""

from dataclasses import dataclass, replace

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.errors import ModelError
from resamplr.models.solvers.families import THETA_RANGE, Binomial, NegativeBinomial, Poisson

_NUDGE = 1e-5
_MAX_STEPS = 200
_GAIN = 1e-11  # of the log likelihood, at a mean weight of 1, that is not worth another step
_FLAT = 1e-7  # curvature, along an axis that moves the rows' predictors by 1 in all


@dataclass(frozen=True)
class TwoPart:
    """The distribution, given the log mean of the counts and the predictor of the zero part.

    The zero part gives the chance of an extra zero; or, for a `hurdle`, the chance of no zero.
    """

    hurdle: bool
    dist: str
    link: str

    def log_mean(self, count: Floats, zero: Floats, theta: float) -> Floats:
        """The logarithm of the expected outcome."""
        chance = Binomial(self.link).mean(zero)
        if not self.hurdle:
            return count + np.log1p(-chance)
        return count + np.log(chance / -np.expm1(self._none(Poisson().mean(count), theta)))

    def rows(self, y: Floats, etas: list[Floats], theta: float) -> Floats:
        """Each row's log likelihood."""
        mu, chance = Poisson().mean(etas[0]), Binomial(self.link).mean(etas[1])
        if self.dist == "poisson":
            own = Poisson().log_densities(y, mu)
        else:
            own = NegativeBinomial(theta=theta).log_densities(y, mu)
        if self.hurdle:
            above = np.log(chance / -np.expm1(self._none(mu, theta))) + own
            return np.where(y > 0, above, np.log1p(-chance))
        own += np.log1p(-chance)
        return np.where(y > 0, own, np.logaddexp(np.log(chance), own))

    def slopes(self, y: Floats, etas: list[Floats], theta: float) -> list[Floats]:
        """The derivatives of `rows` by each predictor, and by log theta if that is free."""
        zero, above = Binomial(self.link), y > 0
        mu, chance, rise = Poisson().mean(etas[0]), zero.mean(etas[1]), zero.slope(etas[1])
        none, shrink = self._none(mu, theta), 1 if self.dist == "poisson" else theta / (theta + mu)
        own, at_zero = [(y - mu) * shrink], [-mu * shrink]
        if self.dist == "negbin":
            own.append(theta * NegativeBinomial(theta=theta).theta_scores(y, mu))
            at_zero.append(none + mu * shrink)
        if self.hurdle:
            odds = np.exp(none) / -np.expm1(none)
            own = [above * (a + odds * b) for a, b in zip(own, at_zero, strict=True)]
            pull = np.where(above, 1 / chance, -1 / (1 - chance))
        else:
            ordinary = (1 - chance) * np.exp(none)
            own = [a * np.where(above, 1, ordinary / (chance + ordinary)) for a in own]
            pull = np.where(above, -1 / (1 - chance), -np.expm1(none) / (chance + ordinary))
        return [own[0], pull * rise, *own[1:]]

    def _none(self, mu: Floats, theta: float) -> Floats:
        """The log chance that the count part gives 0."""
        return -mu if self.dist == "poisson" else -theta * np.log1p(mu / theta)


@dataclass(frozen=True, eq=False)
class Surface:
    """The log likelihood of some rows, over both parts' coefficients and then any log theta.

    `xs` and `offsets` have an entry for each part.
    """

    law: TwoPart
    xs: list[Floats]
    offsets: list[Floats | float]
    y: Floats
    weights: Floats

    def theta(self, point: Floats) -> float:
        """It is 1 for the geometric distribution, and Poisson's has no use for it."""
        return float(np.exp(point[-1])) if self.law.dist == "negbin" else 1.0

    def etas(self, point: Floats) -> list[Floats]:
        """Each part's linear predictor."""
        betas = np.split(point, np.cumsum([x.shape[1] for x in self.xs]))
        return [x @ b + shift for x, b, shift in zip(self.xs, betas, self.offsets, strict=False)]

    def value(self, point: Floats) -> float:
        """The log likelihood."""
        return float(self.law.rows(self.y, self.etas(point), self.theta(point)) @ self.weights)

    def scores(self, point: Floats) -> Floats:
        """Each row's part of the gradient, for the coefficients."""
        slopes = self.law.slopes(self.y, self.etas(point), self.theta(point))
        return np.hstack(
            [x * (self.weights * slope)[:, None] for x, slope in zip(self.xs, slopes, strict=False)]
        )

    def derivatives(self, point: Floats) -> tuple[Floats, Floats]:
        """The gradient and the information. Each row's curvature is a difference of its slopes."""
        etas, theta = self.etas(point), self.theta(point)
        slopes = self.law.slopes(self.y, etas, theta)
        xs = [*self.xs, np.ones((len(self.y), 1))][: len(slopes)]

        def moved(k: int, by: float) -> Floats:
            nudged = [eta + by * (j == k) for j, eta in enumerate(etas)]
            return np.array(self.law.slopes(self.y, nudged, theta * np.exp(by * (k == 2))))

        blocks = []
        for k, x in enumerate(xs):
            by = _NUDGE if k < 2 else 1e-3  # the slope by theta has fewer digits to spare
            bends = (moved(k, -by) - moved(k, by)) * (self.weights / (2 * by))
            blocks.append([(x.T * bend) @ other for bend, other in zip(bends, xs, strict=True)])
        upper = np.triu(np.block(blocks))
        gradient = [(self.weights * slope) @ x for slope, x in zip(slopes, xs, strict=True)]
        return np.concatenate(gradient), upper + np.triu(upper, 1).T


@dataclass(frozen=True, eq=False)
class Peak:
    """Where the climb ended. Along some `flat` direction the likelihood had no maximum."""

    point: Floats
    covariance: Floats
    value: float
    converged: bool
    flat: bool


@np.errstate(all="ignore")
def climb(surface: Surface, start: Floats) -> Peak:
    """Newton's steps on orthonormal columns, turned uphill and halved until they gain."""
    from scipy import linalg

    unit = surface.weights[surface.weights > 0].mean()
    rs = [np.linalg.qr(x, mode="r") for x in surface.xs]
    roots = [np.linalg.inv(r) for r in rs]
    xs = [x @ root for x, root in zip(surface.xs, roots, strict=True)]
    own = replace(surface, xs=xs, weights=surface.weights / unit)
    free = surface.law.dist == "negbin"
    basis = linalg.block_diag(*roots, np.eye(int(free)))
    point = np.linalg.solve(basis, start)
    value, converged = own.value(point), False
    for _ in range(_MAX_STEPS):
        gradient, information = own.derivatives(point)
        if not np.isfinite(value + information.sum()):
            raise ModelError("The fit overflowed.\nRescale predictors with extreme values.")
        if free and point[-1] >= np.log(THETA_RANGE[1]):  # as good as Poisson: hold theta there
            gradient[-1] = information[-1] = information[:, -1] = 0
            information[-1, -1] = 1
        sizes, axes = np.linalg.eigh(information)
        step = axes @ (gradient @ axes / np.maximum(np.abs(sizes), 1e-14))
        if converged := bool(step @ gradient < _GAIN):
            break
        step /= max(1, abs(step[-1]) / 2 if free else 1)
        for _ in range(60):
            if (found := own.value(point + step)) > value:
                break
            step /= 2
        else:
            converged = True  # rounding hides any further gain
            break
        point, value = point + step, found
    spread = basis @ axes / np.sqrt(np.maximum(np.abs(sizes), 1e-14) * unit)
    flat = bool(sizes.min(initial=1) < _FLAT)
    return Peak(basis @ point, spread @ spread.T, value * unit, converged, flat)
