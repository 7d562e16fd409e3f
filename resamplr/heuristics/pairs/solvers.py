"""Least squares on rows and logistic regression on pairs, for a stack of samples at once.

Cues are by sample, cue and row.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from resamplr.extend.arrays import ALIASED_BELOW, Bools, Floats, Ints
from resamplr.heuristics.pairs.counting import (
    along,
    compare,
    equal_pairs,
    lexical_order,
    ranks_from,
    strips,
)

SMALL = 256
_MOST_PROFILES = 2048
_ITERATIONS, _CONVERGED = 25, 1e-8
# R starts from fitted values of 1/4 and 3/4, which stretches Newton's first step from 0 by this.
_FIRST_STEP = (np.log(3) + 4 / 3) / 2
_ROUNDING = 1e-11
_LARGEST_POWER = 300


def row_weights(x: Floats, y: Floats, intercept: bool) -> tuple[Floats, Bools]:
    """Least-squares weights, after the intercept if there is one, and which were aliased."""
    level = y.mean(axis=1, keepdims=True) if intercept else 0
    columns = [np.ones_like(x[:, :1])] * intercept + [x, (y - level)[:, None]]
    stacked = np.concatenate(columns, axis=1)
    sizes = np.linalg.norm(stacked, axis=2)
    r, kept = _orthonormalise(stacked)
    weights = np.linalg.solve(r[:, :-1, :-1], r[:, :-1, -1:])[..., 0]
    weights[np.abs(weights) * sizes[:, :-1] < _ROUNDING * sizes[:, -1:]] = 0
    weights[:, :1] += level
    return weights, ~kept[:, :-1]


def pair_weights(x: Floats, y: Floats, order: Ints) -> tuple[Floats, Bools, Bools]:
    """Logistic weights for differences between rows, which were aliased, and which diverged.

    Cues are scanned for aliasing in the given order.
    """
    n, spread = y.shape[1], np.ptp(x, axis=2)
    q = np.take_along_axis(x - x[..., :1], order[..., None], axis=1)
    q -= q.mean(axis=2, keepdims=True)
    r, kept = _orthonormalise(q)
    rows, steps = lexical_order(x)
    profiles = ranks_from(rows, steps[:, -1])
    sizes = profiles.max(axis=1) + 1
    found = np.empty((*order.shape, 2))
    for size in np.unique(sizes).tolist():
        some = sizes == size
        if n <= SMALL or size <= min(_MOST_PROFILES, 0.7 * n):
            pairs = _Pairs.of_profiles(q[some], y[some], profiles[some], size)
        else:
            pairs = _Pairs.of_rows(q[some], y[some])
        found[some] = _newton(pairs)
    back = np.argsort(order, axis=1)
    weights, step = np.take_along_axis(np.linalg.solve(r, found), back[..., None], axis=1).T
    separated = np.ptp(found[:, None, :, 1] @ q, axis=2) > 0.1
    return (
        np.where(np.abs(weights.T) * spread < 1e-9, 0, weights.T),
        ~along(kept, back),
        separated & (np.abs(step.T) * spread > 0.01),
    )


def _orthonormalise(columns: Floats) -> tuple[Floats, Bools]:
    """Modified Gram-Schmidt, in place. A column that the earlier ones explain becomes zero.

    Returns the triangular factor, with 1 on the diagonal for such a column, and which were kept.
    """
    count, p, _ = columns.shape
    least = ALIASED_BELOW * np.linalg.norm(columns, axis=2)
    r, kept = np.zeros((count, p, p)), np.zeros((count, p), dtype=bool)
    for j in range(p):
        size = np.linalg.norm(columns[:, j], axis=1)
        kept[:, j] = size > least[:, j]
        r[:, j, j] = np.where(kept[:, j], size, 1)
        columns[:, j] *= (kept[:, j] / r[:, j, j])[:, None]
        shares = columns[:, j + 1 :] @ columns[:, j, :, None]
        columns[:, j + 1 :] -= shares * columns[:, j, None]
        r[:, j, j + 1 :] = shares[..., 0]
    return r, kept


@dataclass(frozen=True, eq=False)
class _Pairs:
    """Rows of cues, and how often each beats each other, where a tie is half a win for both.

    `outcomes` is that square, or else the criterion in descending order. `floor` is the part of the
    deviance that no weights can change.
    """

    x: Floats
    outcomes: Floats
    floor: Floats

    @classmethod
    def of_rows(cls, x: Floats, y: Floats) -> Self:
        """Every row by itself."""
        order = np.argsort(-y, axis=1, kind="stable")
        return cls(along(x, order[:, None]), along(y, order), _floor(y, 0))

    @classmethod
    def of_profiles(cls, x: Floats, y: Floats, profiles: Ints, size: int) -> Self:
        """Rows with equal cues as one."""
        count, p, n = x.shape
        distinct, wins = np.empty((count, p, size)), np.zeros(count * size * size)
        np.put_along_axis(distinct, profiles[:, None], x, axis=2)
        starts = (profiles + size * np.arange(count)[:, None]) * size
        for rows in strips(n, 1 << 21):
            cells = starts[:, rows, None] + profiles[:, None]
            points = compare(y[:, rows, None], y[:, None]) + 1
            wins += np.bincount(cells.ravel(), points.ravel(), len(wins))
        wins, own = wins.reshape(count, size, size) / 2, np.arange(size)
        alike = wins[:, own, own].sum(axis=1) - n / 2
        wins[:, own, own] = 0
        return cls(distinct, wins, _floor(y, alike))

    def take(self, some: Bools) -> Self:
        """Some of the samples."""
        return type(self)(self.x[some], self.outcomes[some], self.floor[some])

    def step(self, weights: Floats) -> tuple[Floats, Floats]:
        """The deviance at these weights, and Newton's step from them.

        A pair's score is the difference of its rows' scores, so each sum over pairs is gathered by
        row, and the differences of the cues are never formed.
        """
        x, (count, p, n) = self.x, self.x.shape
        scores, ones = (weights[:, None] @ x)[:, 0], np.ones(n)
        deviance, crossed = self.floor.copy(), np.zeros((count, p, p))
        pull, mass = np.zeros((2, count, n))
        # The odds are a ratio of two rows' powers, unless those would overflow.
        powers = np.exp(np.clip(scores, -_LARGEST_POWER, _LARGEST_POWER))
        wild = np.flatnonzero(np.abs(scores).max(axis=1) > _LARGEST_POWER)
        columns = np.ascontiguousarray(x.mT)
        for rows, others, wins in self._strips():
            odds = np.einsum("si,sj->sij", 1 / powers[:, rows], powers[:, others])
            if len(wild):
                gaps = scores[wild, None, others] - scores[wild, rows, None]
                odds[wild] = np.exp(np.clip(gaps, -_LARGEST_POWER, _LARGEST_POWER))
            total = odds + 1
            deviance += 2 * np.vecdot(wins.reshape(count, -1), np.log(total).reshape(count, -1))
            odds *= wins
            odds /= total
            pull[:, rows] += odds @ ones[others]
            pull[:, others] -= ones[rows] @ odds
            odds /= total
            mass[:, rows] += odds @ ones[others]
            mass[:, others] += ones[rows] @ odds
            crossed += x[:, :, rows] @ (odds @ columns[:, others])
        curvature = (x * mass[:, None]) @ columns - crossed - crossed.mT
        # The ridge is of the size of rounding error. It holds aliased columns at 0.
        ridge = 1e-13 * np.trace(curvature, axis1=1, axis2=2) + 1e-200
        curvature += ridge[:, None, None] * np.eye(p)
        return deviance, np.linalg.solve(curvature, x @ pull[..., None])[..., 0]

    def _strips(self) -> Iterator[tuple[slice, slice, Floats]]:
        outcomes = self.outcomes
        for rows in strips(self.x.shape[2]):
            if outcomes.ndim == 3:
                yield rows, slice(None), outcomes[:, rows]
                continue
            start = int((outcomes > outcomes[:, rows.start, None]).sum(axis=1).min())
            wins = (compare(outcomes[:, rows, None], outcomes[:, None, start:]) + 1) * 0.5
            own = np.arange(rows.start, rows.stop)
            wins[:, own - rows.start, own - start] = 0
            yield rows, slice(start, None), wins


def _floor(y: Floats, alike: Floats | float) -> Floats:
    """Pairs with equal cues always get 1/2, which is also the best that a tied pair can get."""
    return 2 * np.log(2) * (alike - equal_pairs(np.sort(y)))


def _newton(pairs: _Pairs) -> Floats:
    """The weights at which R's glm() stops, beside the step that would have come next."""
    found = np.zeros((*pairs.x.shape[:2], 2))
    active, weights = np.arange(len(found)), found[..., 0].copy()
    deviance, step = pairs.step(weights)
    step *= _FIRST_STEP
    for _ in range(_ITERATIONS):
        reached, following = pairs.step(weights + step)
        going = np.abs(reached - deviance) >= _CONVERGED * (np.abs(reached) + 0.1)
        overshot = (going & (reached > deviance))[:, None]
        weights = np.where(overshot, weights, weights + step)
        step = np.where(overshot, step / 2, following)
        deviance = np.where(overshot[:, 0], deviance, reached)
        found[active] = np.stack([weights, step], axis=-1)
        if not going.any():
            break
        if not going.all():
            pairs = pairs.take(going)
            active, weights, step, deviance = (v[going] for v in (active, weights, step, deviance))
    return found
