"""Profile-likelihood limits for the coefficients, the deviations and the correlations."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import special

from resamplr.core.arrays import Floats
from resamplr.models.mixed.descent import descend
from resamplr.models.mixed.deviances import Joint
from resamplr.models.mixed.effects import roots

_STIFFNESS = 50
_NUDGE = 1e-6


def profile_limits(
    criterion: Joint, positions: list[int], level: float, *, fixed: bool, random: bool
) -> Floats:
    """Lower and upper limits, in the order of `tidy`, for the terms at `positions`.

    A limit that the likelihood never reaches is the parameter's bound, or missing if it has none.
    """
    optimum, structure = criterion.optimum(), criterion.structure
    criterion.settle_at(optimum)
    count, others = criterion.count, len(optimum.beta) + criterion.has_sigma

    def parameters(point: Floats) -> list[Floats]:
        """Coefficients; then deviations, and correlations as angles, term by term; then sigma."""
        structure.cells[structure.free] = criterion.theta_at(point)
        beta, scale, sigma = criterion.unpacked(point[count:])
        found, by_position = [beta[: len(beta) * fixed]], roots(structure)
        for root in (by_position[position] for position in positions * random):
            norms = np.sqrt((root**2).sum(axis=1))
            unit = root / norms[:, None]
            cosines = (unit @ unit.T)[~np.tri(len(root), dtype=bool)]
            found += [scale * norms, np.arccos(cosines.clip(-1, 1))]
        return found + [np.array([sigma])] * (random and criterion.has_sigma)

    best = np.r_[criterion.point_at(optimum.theta), np.zeros(others)]
    start = best.copy()  # a deviation of 0 is a stationary point of every profile
    start[:count][structure.on_diagonal & (np.abs(best[:count]) < 0.5)] = 0.5
    limits, cutoff = [], special.ndtri((1 + level) / 2)
    with np.errstate(all="ignore"):
        for k, values in enumerate(parameters(best)):
            angles = k > 0 and k % 2 == 0
            bounds = (0, np.pi) if angles else (0 if k else -np.inf, np.inf)
            for j in range(len(values)):

                def one(point: Floats, k: int = k, j: int = j) -> float:
                    return parameters(point)[k][j]

                ends = [_limit(criterion, one, best, start, bound, cutoff) for bound in bounds]
                limits.append(np.cos(ends[::-1]) if angles else ends)
    return np.array(limits).reshape(-1, 2).T


def _limit(
    criterion: Joint,
    parameter: Callable[[Floats], float],
    best: Floats,
    start: Floats,
    bound: float,
    cutoff: float,
) -> float:
    """Pull the parameter towards `bound` by a spring. Wherever the fit then comes to rest, it has
    the least deviance for that value of the parameter, so it is on the profile.
    """
    from scipy.optimize import brentq

    least, nudges = criterion.scaled(best)[0], _NUDGE * np.eye(len(best))

    def slopes(point: Floats) -> Floats:
        return np.array([parameter(point + h) - parameter(point - h) for h in nudges]) / (
            2 * _NUDGE
        )

    error = np.sqrt(2) * np.linalg.norm(slopes(start))
    centre = np.nan_to_num(parameter(best), nan=np.pi / 2)

    @cache
    def rest(target: float) -> tuple[float, float]:
        def objective(point: Floats) -> tuple[float, Floats]:
            value, own = criterion.scaled(point)
            pull = (parameter(point) - target) / error
            return value + _STIFFNESS * pull**2, own + 2 * _STIFFNESS * pull / error * slopes(point)

        point = descend(objective, start, np.full(len(start), 2.0))[0]
        return np.sqrt(max(criterion.scaled(point)[0] - least, 0)) - cutoff, parameter(point)

    near, sign = centre, 1 if bound > 0 else -1
    for reach in 1.2 * cutoff * error * 2.0 ** np.arange(8):
        far = centre + sign * min(reach, abs(bound - centre))
        if not np.isfinite(excess := rest(far)[0]):
            break
        if excess > 0:
            return rest(brentq(lambda target: rest(target)[0], near, far, xtol=1e-4 * error))[1]
        if reach >= abs(bound - centre):
            return bound
        near = far
    return np.nan
