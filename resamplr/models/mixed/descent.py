"""The search for the least deviance, in coordinates where one unit is about a standard error."""

from collections.abc import Callable

import numpy as np

from resamplr.core.arrays import Floats

Objective = Callable[[Floats], tuple[float, Floats]]
"""A deviance and its gradient. The deviance is not finite where it cannot be computed."""

_MAX_STEPS, _MAX_TRIALS = 500, 25
_FLAT, _NEARLY_FLAT = 1e-5, 2e-3
_ROUNDING = 1e-12


def descend(objective: Objective, start: Floats, reach: Floats) -> tuple[Floats, bool]:
    """The minimum by BFGS, and whether it was reached. No first trial moves further than `reach`.

    Unlike SciPy's, it trusts the scale from its first step, and goes on by the gradient once the
    deviance of many rows changes by less than its rounding.
    """
    point, inverse = start, np.eye(len(start))
    value, slopes = objective(point)
    for _ in range(_MAX_STEPS):
        if not np.abs(slopes).max() > _FLAT:
            break
        direction = -inverse @ slopes
        direction /= max(np.abs(direction / reach).max(), 1)
        found = _along(objective, point, direction, value, float(slopes @ direction))
        if found is None:
            break
        step, change = found[0], found[2] - slopes
        point, value, slopes = point + step, found[1], found[2]
        curvature, mapped = step @ change, inverse @ change
        half = np.outer(step, (1 + change @ mapped / curvature) / 2 * step - mapped) / curvature
        inverse += half + half.T
    return point, bool(np.abs(slopes).max() < _NEARLY_FLAT)


def _along(
    objective: Objective, point: Floats, direction: Floats, value: float, slope: float
) -> tuple[Floats, float, Floats] | None:
    """A step that meets Wolfe's conditions, with the deviance and the gradient after it."""
    short, length, long = 0.0, 1.0, np.inf
    for _ in range(_MAX_TRIALS):
        reached, slopes = objective(point + length * direction)
        if not reached <= value + 1e-4 * length * slope + _ROUNDING * abs(value):
            long = length
        elif slopes @ direction < 0.9 * slope:
            short = length
        else:
            return length * direction, reached, slopes
        length = 3 * length if long == np.inf else short + 0.4 * (long - short)
    return None
