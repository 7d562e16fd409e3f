"""glmnet's objective and scale, for a path of penalties on one split or on many.

The objective is half the mean deviance, plus the penalty times
``mixture * |b| + (1 - mixture) * b**2 / 2`` summed over the standardised coefficients. For least
squares, the second part is divided by the outcome's deviation.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from resamplr.core.arrays import Floats, Ints
from resamplr.core.errors import ModelError
from resamplr.core.least_squares import cross_products, safe_cholesky, varies
from resamplr.core.notes import gathering, note
from resamplr.formula.design import Predictors
from resamplr.models.engines.multinomial import Multinomial, class_predictions
from resamplr.models.sample import Sample
from resamplr.models.solvers.batched import Batch, end_to_end
from resamplr.models.solvers.elastic_net import Newton, Quadratic, Start
from resamplr.models.solvers.families import Family, Gaussian
from resamplr.models.solvers.moments import Moments
from resamplr.splits.plans import Plan

_LEAST_RIDGE = 1e-10  # makes the minimum unique and finite, whatever the data
_BATCH_CELLS = 1 << 22
_WIDE = 500
_WIDEST_OFFSET = 20


class Penalty(NamedTuple):
    """One point on a path."""

    amount: float
    mixture: float


class Path:
    """A sample in standardised form, with the penalties to fit it at.

    `factors` multiplies each predictor's penalty. A constant column gets a coefficient of 0.
    `non_negative` bounds the slopes in `coefficients`.
    """

    def __init__(
        self,
        family: Family | Multinomial,
        sample: Sample,
        penalties: Sequence[Penalty],
        factors: Floats,
        *,
        standardize: bool,
        non_negative: bool = False,
    ) -> None:
        self.family, self.sample, self.penalties = family, sample, penalties
        self.order = sorted(
            range(len(penalties)), key=lambda k: (-penalties[k][1], -penalties[k][0])
        )
        self.first, weights = int(sample.design.intercept), sample.weights_or_ones()
        self.weights = weights / weights.sum()
        self.z, centre, spread = self._standardised()
        self.kept = np.flatnonzero(spread)
        self.centre = centre[self.kept] * (self.kept >= 1) * self.first
        self.scale = spread[self.kept]
        self.factors = np.append(np.zeros(self.first), factors)[self.kept]
        self.standardize, self.non_negative = standardize, non_negative
        self.given_factors = factors
        self.uniform = standardize and not non_negative and len({*self.factors[self.first :]}) == 1
        self._read_outcome()

    def _standardised(self) -> tuple[Predictors, Floats, Floats]:
        """The columns that vary, scaled; then every column's centre and deviation."""
        x = self.sample.design.x
        origin = x[self.weights.argmax()]  # a constant column must come out as exactly 0
        z = x - origin
        shift = self.weights @ z
        z -= shift
        spread = np.sqrt(self.weights @ np.square(z))
        spread[~varies(spread, origin + shift)] = 0
        spread[: self.first], z[:, : self.first] = 1, 1
        z, kept = z if self.first else x.copy(), np.flatnonzero(spread)
        z = z if len(kept) == len(spread) else z[:, kept]
        z /= spread[kept]
        return z, origin + shift, spread

    def _read_outcome(self) -> None:
        """Least squares works on the outcome less its offset and `level`, in `unit`s."""
        y, self.offset, self.level, self.unit = self.sample.y, self.sample.design.offset, 0.0, 1.0
        self.present = np.empty(0, dtype=np.intp)
        if isinstance(self.family, Multinomial):
            self.present = np.flatnonzero(np.bincount(y.astype(np.intp), self.weights))
            y = (y == self.present[:, None]).astype(float)
        elif isinstance(self.family, Gaussian):
            y, self.offset = y if self.offset is None else y - self.offset, None
            self.level = self.first * (self.weights @ y)
            self.unit = np.sqrt(self.weights @ (y - self.level) ** 2) or 1.0
            y = (y - self.level) / self.unit
        self.y = np.atleast_2d(y)

    def coefficients(self) -> Floats:
        """The fit to the whole sample, by penalty, class and column."""
        betas = np.zeros((len(self.penalties), len(self.y), self.z.shape[1]))
        for mixture in {penalty.mixture for penalty in self.penalties} if betas.size else ():
            chosen = [k for k in self.order if self.penalties[k].mixture == mixture]
            betas[chosen] = self._fit_alone(chosen, mixture)
        slopes = betas * (self.unit / self.scale)
        if self.first:
            slopes[..., 0] += self.level - slopes @ self.centre
            if len(self.y) > 1:
                slopes[..., 0] -= slopes[..., 0].mean(axis=1, keepdims=True)
        coefficients = np.zeros((*betas.shape[:2], self.sample.design.x.shape[1]))
        coefficients[..., self.kept] = slopes
        return coefficients

    def entry(self, residuals: Floats) -> float:
        """The least lasso penalty that keeps out every predictor, from that fit's `residuals`."""
        slopes = np.abs((residuals * self.weights) @ self.z).max(axis=0)
        strengths = self.factors / (1 if self.standardize else self.scale)
        return np.max(slopes[strengths > 0] / strengths[strengths > 0], initial=0)

    def _fit_alone(self, chosen: list[int], mixture: float) -> Floats:
        """Fit in as few columns as give the same answer."""
        z, first = self.z, self.first
        n, width = z.shape
        if self.uniform and mixture == 0 and width > n + first:  # ridge ignores a rotation
            rotation = linalg.block_diag(
                np.eye(first), linalg.qr(z[:, first:].T, mode="economic")[0]
            )
            return self._fit(z @ rotation, np.arange(n + first), chosen) @ rotation.T
        columns = self._distinct(mixture)
        betas = np.zeros((len(chosen), len(self.y), width))
        betas[..., columns] = self._fit(
            z if len(columns) == width else z[:, columns], columns, chosen
        )
        return betas

    def _distinct(self, mixture: float) -> Ints:
        """The columns to fit: for the lasso, without repeats."""
        lasso = self.uniform and mixture == 1
        return _distinct(self.z, self.weights) if lasso else np.arange(self.z.shape[1])

    def _fit(self, z: Floats, columns: Ints, chosen: list[int]) -> Floats:
        l1, l2 = (part[:, columns] for part in self._strengths(chosen, np.ones(len(self.kept))))
        if self.non_negative:  # the solvers bound only what has some lasso penalty
            l1[:, self.first :] += np.finfo(float).tiny
        if isinstance(self.family, Gaussian) and z.shape[1] <= max(len(z), _WIDE):
            gram, moment = cross_products(z, self.weights, self.weights * self.y[0])
            return _least_squares_path(gram, moment, l1, l2, self.non_negative)
        solver = Newton(self.family, z, self.y, self.weights, self.offset, self._start(z.shape[1]))
        solver.non_negative = self.non_negative
        return self._newton_path(solver, chosen, l1, l2)[0]

    def _strengths(
        self, chosen: list[int], spread: Floats, outcome_spread: float = 1
    ) -> tuple[Floats, Floats]:
        """A row of `l1` and `l2` per penalty, for rows in which the columns have this `spread`."""
        amount, mixture = np.array([self.penalties[k] for k in chosen]).T
        size, amount = spread if self.standardize else 1 / self.scale, amount / self.unit
        least = _LEAST_RIDGE * spread**2 * (np.arange(len(spread)) >= self.first)
        ridge = np.outer(amount * (1 - mixture) / outcome_spread, self.factors * size**2)
        return np.outer(amount * mixture, self.factors * size), ridge + least

    def _start(self, width: int) -> Start:
        beta = np.zeros((len(self.y), width))
        if self.first and isinstance(self.family, Family):
            guess = self.family.start(self.y[0], np.ones(len(self.weights)))
            beta[0, 0] = self.weights @ (guess if self.offset is None else guess - self.offset)
        return Start(beta, np.empty(0, dtype=np.intp))

    def _newton_path(
        self, solver: Newton, chosen: list[int], l1: Floats, l2: Floats
    ) -> tuple[Floats, Start]:
        """The coefficients along the path, and the solver's state at its beginning."""
        betas, states = [], list[Start]()
        for k, lasso, ridge in zip(chosen, l1, l2, strict=True):
            betas.append(solver.minimise(lasso, ridge))
            states = states or [solver.state()]
            if not self.penalties[k].amount and solver.drift(ridge) > 0.01:
                note(
                    "Some coefficients have no finite estimate: the predictors separate the "
                    "outcome. A small `penalty` would give steadier predictions."
                )
        return np.array(betas), states[0]

    def batches(self, plan: Plan) -> Iterator[tuple[int, Batch]]:
        """Predictions for the splits whose rows leave no column constant or aliased.

        Only there is the split's own design sure to be a slice of this one. Its own scaling is
        met by scaling each column's penalty.
        """
        n, width = self.z.shape
        if not self.first or width >= n or width < self.sample.design.x.shape[1]:
            return
        if not isinstance(self.family, Gaussian) and self._is_lopsided():
            return
        weights = self.sample.weights
        scores = self.y[0] if weights is None else self.y[0] * weights
        moments, squares = Moments(self.z, weights, scores), Moments(self.y[:1].T, weights, scores)
        if safe_cholesky(moments.total[0]) is None:
            return
        step, start = max(_BATCH_CELLS // max(width**2, n // 8), 1), self._start(width)
        for begin in range(0, len(plan), step):
            splits = range(begin, min(begin + step, len(plan)))
            held_out = [plan.assessment(split) for split in splits]
            grams, products = moments.of_splits(plan, splits, held_out)
            sums = squares.of_splits(plan, splits, held_out)[1][:, 0]
            solved, etas = [], []
            for k, gram in enumerate(grams):
                weak = gram.diagonal().min() < 1e-6 * max(gram[0, 0], moments.total[0][0, 0] / n)
                if weak or safe_cholesky(gram) is None:
                    continue
                total, gram = gram[0, 0], gram / gram[0, 0]
                spread = np.sqrt(np.abs(gram.diagonal() - gram[0] ** 2))
                if isinstance(self.family, Gaussian):
                    betas = self._linear_split(gram, products[k] / total, sums[k] / total, spread)
                else:
                    betas, start = self._newton_split(plan.counts(splits[k]), spread, start)
                if betas is not None:
                    solved.append(k)
                    eta = betas.reshape(-1, width) @ self.z[held_out[k]].T
                    etas.append(eta.reshape(*betas.shape[:2], len(held_out[k])))
            if solved:
                yield from self._predictions(
                    begin + np.array(solved), [held_out[k] for k in solved], etas
                )

    def _is_lopsided(self) -> bool:
        """Whether one row could throw its splits so far that they are no start for the others."""
        sizes = self.weights * (self.y[0] + 1)
        far = self.offset is not None and np.ptp(self.offset) > _WIDEST_OFFSET
        return far or sizes.max() > 0.99 * sizes.sum()

    def _linear_split(
        self, gram: Floats, moment: Floats, square: float, spread: Floats
    ) -> Floats | None:
        if not (variance := square - moment[0] ** 2) >= 1e-6 * max(square, 1):  # or NaN
            return None
        return _least_squares_path(
            gram, moment, *self._strengths(self.order, spread, variance**0.5)
        )

    def _newton_split(
        self, counts: Ints, spread: Floats, start: Start
    ) -> tuple[Floats | None, Start]:
        rows = np.flatnonzero(weights := counts * self.weights)
        y, offset = self.y[:, rows], None if self.offset is None else self.offset[rows]
        if not np.ptp(y, axis=1).all():  # a class is absent
            return None, start
        solver = Newton(self.family, self.z[rows], y, weights[rows] / weights.sum(), offset, start)
        with gathering() as notes:
            try:
                found = self._newton_path(solver, self.order, *self._strengths(self.order, spread))
            except ModelError:
                return None, start
        return (None, start) if notes else found

    def _predictions(
        self, splits: Ints, held_out: list[Ints], etas: list[Floats]
    ) -> Iterator[tuple[int, Batch]]:
        bounds, rows = end_to_end(held_out)
        offset, levels = self.sample.design.offset, len(self.sample.outcome.levels)
        paths = np.concatenate(etas, axis=2)
        paths *= self.unit
        paths += self.level if offset is None else self.level + offset[rows]
        for position, eta in zip(self.order, paths, strict=True):
            if isinstance(self.family, Multinomial):
                estimate, prob = class_predictions(eta, self.present, levels)
            else:
                estimate, prob = self.family.predictions(eta[0])
            yield position, Batch(splits, bounds, rows, estimate, prob)


def _least_squares_path(
    gram: Floats, moment: Floats, l1: Floats, l2: Floats, non_negative: bool = False
) -> Floats:
    quadratic, beta = Quadratic(gram), np.zeros(len(moment))
    betas = np.empty((len(l1), 1, len(moment)))
    k, same_ridge = 0, (l2 == l2[0]).all()
    while k < len(l1):
        before, beta = beta, quadratic.minimise(moment, l1[k], l2[k], beta, non_negative)
        betas[k], k = beta, k + 1
        if same_ridge and np.count_nonzero(beta) == np.count_nonzero(before):  # a quiet stretch
            run = quadratic.with_same_signs(moment, l1[k:], l2[0], beta)
            betas[k : k + len(run), 0], k = run, k + len(run)
            beta = betas[k - 1, 0]
    return betas


def _distinct(z: Floats, weights: Floats) -> Ints:
    """The first of each set of columns that are equal but for their sign, as glmnet would keep."""
    probe = np.random.default_rng(0).normal(size=(2, len(weights))) * np.sqrt(weights)
    marks = np.abs(probe @ z)
    order = np.argsort(marks[0])
    apart = np.abs(np.diff(marks[:, order])).max(axis=0) > 1e-11
    return np.sort(np.minimum.reduceat(order, np.flatnonzero(np.append(True, apart))))
