"""Minimising a loss plus ``l1 * |b| + l2 * b**2 / 2`` on a sparse matrix.

Each Newton step is solved by coordinate descent, sped up by Anderson's extrapolation. A coefficient
moves together with its intercept, which has the effect of centring its column without filling it.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from resamplr.core.arrays import Floats, Ints
from resamplr.core.compiling import compiled
from resamplr.models.solvers.elastic_net import Likelihood, half_deviance, penalty

_MEMORY = 6  # sweeps between extrapolations
_FORCING = 0.1  # how much of the slopes' error a Newton step may leave
_MAX_STEPS = 100
_MAX_SWEEPS = 3000


class _Model(NamedTuple):
    """Newton's model of the loss, for the coefficients of some `classes` and `columns`.

    A row's Hessian is ``diag(a) - a mu'`` for several classes, and `a` for one. `cross` has each
    coefficient's second derivatives with the intercepts, and `corner` those among the intercepts.
    """

    classes: Ints
    columns: Ints
    slopes: Floats
    l1: Floats
    l2: Floats
    a: Floats
    mu: Floats
    curvature: Floats
    cross: Floats
    corner: Floats


class SparseNewton:
    """Half the deviance. `y` has a row for each linear predictor, and `weights` sum to 1.

    The columns of `z` have a deviation of 1. With an `intercept`, that is the first of them.
    """

    def __init__(
        self,
        family: Likelihood,
        z: csc_array,
        y: Floats,
        weights: Floats,
        offset: Floats | None,
        beta: Floats,
        *,
        intercept: bool,
    ) -> None:
        self.family, self.z, self.y, self.weights = family, z, y, weights
        self.offset, self.first = 0 if offset is None else offset, int(intercept)
        self.arrays = z.indptr.astype(np.int64), z.indices.view(f"u{z.indices.itemsize}"), z.data
        self._move_to(beta, (z @ beta.T).T + self.offset)

    def minimise(self, l1: Floats, l2: Floats, tolerance: float, enough: float) -> bool:
        """Move `beta` until each slope is within `tolerance` of its optimum, and say if it is
        within `enough`. From there on, the effort is brief.
        """
        left = _MAX_SWEEPS
        for _ in range(_MAX_STEPS):
            pull = self.slopes - l2 * self.beta
            errors = np.where(self.beta, np.abs(pull - l1 * np.sign(self.beta)), np.abs(pull) - l1)
            if (error := errors.max()) <= enough:
                left = min(left, _MAX_SWEEPS // 10)
            if error <= tolerance or not left:
                break
            free = (self.beta != 0) | (errors > 0)
            free[:, : self.first] = False
            classes, columns = np.nonzero(free)
            model = self._model(classes, columns, l1, l2)
            goal = max(_FORCING * error, tolerance / 2)
            target, used = self._solve(model, goal, left)
            left -= used
            if not self._step(target, l1, l2):
                break
        return error <= enough

    def _move_to(self, beta: Floats, eta: Floats) -> None:
        self.beta, self.eta = beta, eta
        self.loss, self.mu = half_deviance(self.family, self.y, eta, self.weights)
        self.slopes = (self.z.T @ ((self.y - self.mu) * self.weights).T).T

    def _model(self, classes: Ints, columns: Ints, l1: Floats, l2: Floats) -> _Model:
        several = len(self.y) > 1
        a = self.weights * (self.mu if several else self.family.variance(self.mu))
        corner = np.diag(a.sum(axis=1)) - (a @ self.mu.T if several else 0)
        classes, columns = classes.copy(), columns.copy()  # one layout, so it is compiled once
        curvature, cross = np.empty(len(columns)), np.zeros((len(columns), len(a)))
        _curvatures(*self.arrays, classes, columns, a, self.mu, curvature, cross)
        own = classes, columns, self.slopes[classes, columns], l1[columns], l2[columns]
        return _Model(*own, a, self.mu, curvature, cross * self.first, corner * self.first)

    def _solve(self, model: _Model, goal: float, most: int) -> tuple[Floats, int]:
        """Coefficients near the model's minimum, and how many sweeps that took.

        The state is the coefficients, and all that is linear in them; see `_sweep`.
        """
        (count, n), start = self.y.shape, self.beta[model.classes, model.columns]
        level_slopes, size = self.slopes[:, 0] * self.first, len(start)
        cuts = np.cumsum([size, count, count, n])
        state = np.concatenate([start, np.zeros(count), level_slopes, np.zeros(n + count * n)])

        def parts(state: Floats) -> list[Floats]:
            *others, shifts = np.split(state, cuts)
            return [*others, shifts.reshape(count, n)]

        def value(state: Floats) -> float:
            beta, levels, _, _, shifts = parts(state)
            shifts = shifts + levels[:, None]
            if count > 1:
                shifts -= (shifts * model.mu).sum(axis=0)
            change = (model.a * shifts**2).sum() / 2 - level_slopes @ levels
            cost = model.l1 @ (np.abs(beta) - np.abs(start)) + model.l2 @ (beta**2 - start**2) / 2
            return change - model.slopes @ (beta - start) + cost

        own, history = parts(state), np.empty((_MEMORY + 1, len(state)))
        history[0] = state
        for sweep in range(1, most + 1):
            if _sweep(*self.arrays, *model, *own) <= goal:
                break
            history[sweep % _MEMORY or _MEMORY] = state
            if sweep % _MEMORY == 0:
                moves = np.diff(history[:, : size + count], axis=0)
                products = moves @ moves.T
                mix = np.linalg.solve(
                    products + (1e-10 * products.trace() + 1e-300) * np.eye(_MEMORY),
                    np.ones(_MEMORY),
                )
                guess = state + mix / mix.sum() @ (history[1:] - state)
                history[0] = state[:] = guess if value(guess) < value(state) else state
        target = self.beta.copy()
        target[model.classes, model.columns] = own[0]
        target[:, 0] += own[1]
        return target, sweep

    def _step(self, target: Floats, l1: Floats, l2: Floats) -> bool:
        """Go as far toward `target` as lowers the objective, and say if any step does."""
        if len(target) > 1:
            target = target - _cheapest_level(target, l1, l2)
        eta = (self.z @ target.T).T + self.offset
        bound = (self.loss + penalty(self.beta, l1, l2)) * (1 + 1e-12) + 1e-14
        for _ in range(60):
            loss = half_deviance(self.family, self.y, eta, self.weights)[0]
            if loss + penalty(target, l1, l2) <= bound:
                self._move_to(target, eta)
                return True
            target, eta = (target + self.beta) / 2, (eta + self.eta) / 2
        return False


def _cheapest_level(beta: Floats, l1: Floats, l2: Floats) -> Floats:
    """What to take from every class's coefficient, which changes only the penalty.

    The minimum is a median of the kinks, and of the points where each piece between them is flat.
    """
    ratio = np.divide(l1, l2, out=np.zeros(len(l1)), where=l2 > 0)
    flats = beta.mean(axis=0) + np.linspace(-1, 1, len(beta) + 1)[:, None] * ratio
    return np.median(np.vstack([beta, flats]), axis=0)


@compiled
def _curvatures(
    bounds: Ints,
    rows: Ints,
    z: Floats,
    classes: Ints,
    columns: Ints,
    a: Floats,
    mu: Floats,
    curvature: Floats,
    cross: Floats,
) -> None:
    count = len(a)
    for c in range(len(columns)):
        k, square, total = classes[c], 0.0, 0.0
        for at in range(np.uint64(bounds[columns[c]]), np.uint64(bounds[columns[c] + 1])):
            i = rows[at]
            part = z[at] * a[k, i]
            total += part
            if count > 1:
                for other in range(count):
                    cross[c, other] -= part * mu[other, i]
                part *= 1 - mu[k, i]
            square += part * z[at]
        curvature[c] = square
        cross[c, k] += total


@compiled
def _sweep(
    bounds: Ints,
    rows: Ints,
    z: Floats,
    classes: Ints,
    columns: Ints,
    slopes: Floats,
    l1: Floats,
    l2: Floats,
    a: Floats,
    mu: Floats,
    curvature: Floats,
    cross: Floats,
    corner: Floats,
    beta: Floats,
    levels: Floats,
    level_slopes: Floats,
    mean_shifts: Floats,
    shifts: Floats,
) -> float:
    """Minimise over each coefficient in turn, and give the largest slope that this removed.

    The intercepts have moved by `levels`, and now have `level_slopes`. The other coefficients have
    moved the linear predictors by `shifts`, whose means over the classes are `mean_shifts`.
    """
    count, largest = len(a), 0.0
    for k in range(count):
        if corner[k, k] > 0:
            largest = max(largest, abs(level_slopes[k]))
            move = level_slopes[k] / corner[k, k]
            levels[k] += move
            for other in range(count):
                level_slopes[other] -= move * corner[other, k]
    for c in range(len(columns)):
        k, slope = classes[c], slopes[c]
        first, last = np.uint64(bounds[columns[c]]), np.uint64(bounds[columns[c] + 1])
        shift, own = shifts[k], a[k]
        if count > 1:
            for at in range(first, last):
                slope -= z[at] * own[rows[at]] * (shift[rows[at]] - mean_shifts[rows[at]])
        else:
            for at in range(first, last):
                slope -= z[at] * own[rows[at]] * shift[rows[at]]
        for other in range(count):
            slope -= cross[c, other] * levels[other]
        centre = cross[c, k] / corner[k, k] if corner[k, k] > 0 else 0.0
        bend = max(curvature[c] - centre * cross[c, k], 1e-10 * curvature[c]) + 1e-14
        pull = slope - centre * level_slopes[k] + bend * beta[c]
        new = np.sign(pull) * max(abs(pull) - l1[c], 0.0) / (bend + l2[c])
        move = new - beta[c]
        if move == 0:
            continue
        beta[c], largest = new, max(largest, abs(move) * (bend + l2[c]))
        levels[k] -= centre * move
        for other in range(count):
            level_slopes[other] -= move * (cross[c, other] - centre * corner[other, k])
        for at in range(first, last):
            shift[rows[at]] += move * z[at]
        if count > 1:
            for at in range(first, last):
                mean_shifts[rows[at]] += move * z[at] * mu[k, rows[at]]
    return largest
