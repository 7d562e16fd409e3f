"""Linear, logistic and Poisson fits of many splits at once.

Every split starts from the fit to all rows, and takes one Newton step with its own cross-products.
For least squares that step is exact. The other families go on to the split's own optimum, so the
start leaves no trace. A split goes the plain way if it is near singular, slow to converge, or so
far from the start that rounding would show, as when another row holds a huge value.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from resamplr.core.arrays import Bools, Floats, Ints, bounds_of, row_blocks
from resamplr.core.errors import ModelError
from resamplr.core.least_squares import cross_products, drop_aliased, safe_cholesky, triangle
from resamplr.core.notes import Note
from resamplr.models.sample import Sample
from resamplr.models.solvers.families import Family, Gaussian
from resamplr.models.solvers.moments import Moments, count_matrix
from resamplr.models.solvers.reweighting import maximise
from resamplr.splits.plans import Plan

_BATCH_CELLS = 1 << 24
_ANCHOR_ROWS = 20_000
_SURELY_ALIASED = 1e-12
_SURELY_KEPT = 1e-6
_WEAKEST_PIVOT = 1e-7
_FARTHEST = 1e8  # a start's squared distance from the answer, against the answer's squared size
_CONVERGED = 1e-8
_MAX_STEPS = 30
_MAX_REFRESHES = 6


@dataclass
class Batch:
    """The solved splits, with their assessment rows end to end and the predictions for them."""

    splits: Ints
    bounds: Ints
    rows: Ints
    estimate: Floats
    prob: Floats | None
    notes: Sequence[tuple[int, Note]] = ()


def end_to_end(held_out: Sequence[Ints]) -> tuple[Ints, Ints]:
    """A batch's `bounds` and `rows`, from each split's assessment rows."""
    return bounds_of([len(part) for part in held_out]), np.concatenate(held_out)


class BatchedGlm:
    """One design, made well conditioned once. `create` overwrites the sample's matrix."""

    def __init__(
        self, family: Family, sample: Sample, q: Floats, kept: Ints, basis: Floats, floor: Floats
    ) -> None:
        self.family, self.q, self.y = family, q, sample.y
        self.kept, self.basis, self.floor = kept, basis, floor
        self.offset, self.prior = sample.design.offset, sample.weights
        self.anchor: Floats
        self.moments: Moments

    @classmethod
    @np.errstate(all="ignore")
    def create(cls, family: Family, sample: Sample) -> "BatchedGlm | None":
        """None if even the fit to all rows is doubtful.

        Also for a link that is not canonical: there R's steps stop some digits short of the
        optimum, so only those very steps give the plain path's numbers.
        """
        x, weights, offset = sample.design.x, sample.weights, sample.design.offset
        if x.shape[1] > len(x) or not family.canonical:
            return None
        target = sample.y if offset is None else sample.y - offset
        total = cross_products(x, weights, target if weights is None else target * weights)
        if not all(np.isfinite(part).all() for part in total):
            return None
        if safe_cholesky(total[0]) is not None:
            p = x.shape[1]
            solver = cls(family, sample, x, np.arange(p), np.eye(p), np.zeros(p))
        else:
            r, kept = drop_aliased(triangle(x, target, weights), _SURELY_ALIASED)
            strength = np.abs(r.diagonal()[: len(kept)]) / np.sqrt(total[0].diagonal()[kept])
            if not len(kept) or strength.min() < _SURELY_KEPT:
                return None
            basis = linalg.solve_triangular(r[:, :-1], np.eye(len(kept)))
            q = x.reshape(-1)[: len(x) * len(kept)].reshape(len(x), -1)
            if weights is not None and not weights.all() and len(kept) < x.shape[1]:
                return None  # rows outside the fit need not share its aliasing
            for rows in row_blocks(len(x), x.shape[1]):
                q[rows] = x[rows][:, kept] @ basis
            solver = cls(family, sample, q, kept, basis, (_SURELY_KEPT / strength) ** 2)
            total = np.eye(len(kept)), r[:, -1]
        return solver if solver._find_anchor(total) else None

    def predictions(self, plan: Plan) -> Iterator[Batch]:
        """Predict the assessment rows of each split that can be solved here."""
        left_out = plan.left_out()
        if left_out is not None and isinstance(self.family, Gaussian):
            _, eta, trusted = self._leave_one_out()
            splits = np.flatnonzero(trusted[left_out])
            rows = left_out[splits]
            yield Batch(splits, np.arange(len(splits) + 1), rows, eta[rows], None)
            return
        for chunk in self.chunks(plan):
            held_out = [plan.assessment(split) for split in chunk]
            betas, solved = self.solve(plan, chunk, held_out)
            if not solved.any():
                continue
            kept = [held_out[k] for k in np.flatnonzero(solved)]
            bounds, rows = end_to_end(kept)
            eta = np.concatenate(
                [self._product(part, beta) for part, beta in zip(kept, betas[solved], strict=True)]
            )
            estimate, prob = self.family.predictions(
                eta if self.offset is None else eta + self.offset[rows]
            )
            yield Batch(np.array(chunk)[solved], bounds, rows, estimate, prob)

    def chunks(self, plan: Plan) -> Iterator[range]:
        """Runs of splits that are small enough to solve together."""
        n, p = self.q.shape
        step = max(min(_BATCH_CELLS // n, _BATCH_CELLS // (4 * p * p), 512), 1)
        return (range(start, min(start + step, len(plan))) for start in range(0, len(plan), step))

    @np.errstate(all="ignore")
    def solve(
        self, plan: Plan, splits: Sequence[int], held_out: Sequence[Ints] | None = None
    ) -> tuple[Floats, Bools]:
        """Each split's coefficients on `q`, and whether they can be trusted.

        ``betas @ basis.T`` gives the coefficients of the design's `kept` columns.
        """
        linear = isinstance(self.family, Gaussian)
        if not linear and 16 * len(plan.analysis(splits[-1])) < plan.n:  # cheaper one by one
            return np.zeros((len(splits), len(self.anchor))), np.zeros(len(splits), dtype=bool)
        grams, gradients = self.moments.of_splits(plan, splits, held_out)
        factors = [self._factor(gram) for gram in grams]
        solved = np.array([factor is not None for factor in factors])
        steps = np.zeros_like(gradients)
        for k in np.flatnonzero(solved):
            steps[k] = lapack.dpotrs(factors[k], gradients[k])[0]
        betas = self.anchor + steps
        squares = np.abs((steps * gradients).sum(axis=1))
        if not linear:
            return betas, self._converge(plan, splits, betas, factors, np.sqrt(squares))
        sizes = ((betas[:, None] @ grams)[:, 0] * betas).sum(axis=1)
        return betas, solved & np.isfinite(sizes) & (squares <= _FARTHEST * sizes)

    def without_each_row(self) -> tuple[Floats, Bools]:
        """`solve` for least squares without each row in turn, in closed form."""
        beta, eta, trusted = self._leave_one_out()
        errors = np.where(trusted, self.y - eta, 0) * (1 if self.prior is None else self.prior)
        pull = self.q @ (self._root @ self._root.T)
        pull *= errors[:, None]
        return np.subtract(beta, pull, out=pull), trusted

    def _find_anchor(self, total: tuple[Floats, Floats]) -> bool:
        if isinstance(self.family, Gaussian):
            self.anchor = linalg.cho_solve(linalg.cho_factor(total[0]), total[1])
            self.moments = self._moments_at(self.anchor)
            return True
        thinning = max(len(self.y) // max(_ANCHOR_ROWS, 50 * len(self.kept)), 1)
        for stride in dict.fromkeys([thinning, 1]):
            prior, offset = (None if v is None else v[::stride] for v in (self.prior, self.offset))
            q = np.ascontiguousarray(self.q[::stride])
            try:
                found = maximise(self.family, q, self.y[::stride], prior, offset)
            except ModelError:
                continue
            if not found.complaint() and len(found.solution.kept) == len(self.kept):
                self.anchor = found.solution.coefficients
                if stride > 1:
                    self.anchor += np.linalg.solve(*self._moments_at(self.anchor).total)
                self.moments = self._moments_at(self.anchor)
                return True
        return False

    def _moments_at(self, beta: Floats) -> Moments:
        eta = self.q @ beta
        mu = self.family.mean(eta if self.offset is None else eta + self.offset)
        prior = 1.0 if self.prior is None else self.prior
        weights = (
            self.prior if isinstance(self.family, Gaussian) else prior * self.family.variance(mu)
        )
        return Moments(self.q, weights, prior * (self.y - mu))

    def _factor(self, gram: Floats) -> Floats | None:
        """The Cholesky factor, unless a column is near to being aliased in these rows."""
        factor, failed = lapack.dpotrf(gram)
        whole, own = self.moments.total[0].diagonal(), gram.diagonal()
        expected = np.maximum(own, whole * max((own / whole).mean(), 1e-6))
        strong = factor.diagonal() ** 2 > np.maximum(self.floor, _WEAKEST_PIVOT) * expected
        return factor if not failed and strong.all() else None

    def _converge(
        self,
        plan: Plan,
        splits: Sequence[int],
        betas: Floats,
        factors: list[Floats | None],
        sizes: Floats,
    ) -> Bools:
        """Newton steps that keep each split's Hessian for as long as its steps shrink quickly."""
        counts, done = count_matrix(plan, splits), np.zeros(len(splits), dtype=bool)
        refreshes = np.zeros(len(splits), dtype=int)
        usual = 1.0 if self.prior is None else np.median(self.prior[self.prior > 0])
        tolerance = _CONVERGED * np.sqrt(usual)
        active = [k for k, factor in enumerate(factors) if factor is not None]
        for _ in range(_MAX_STEPS):
            if not active:
                break
            gradients = self._gradients(
                betas[active], counts if len(active) == len(counts) else counts[active]
            )
            for k, gradient in zip(active, gradients, strict=True):
                step = lapack.dpotrs(factors[k], gradient)[0]
                size = np.sqrt(abs(step @ gradient))  # in standard errors
                if size > 0.3 * sizes[k] and size > tolerance:
                    refreshes[k] += 1
                    hessian = self._moments_at(betas[k]).of(plan.analysis(splits[k]))[0]
                    factors[k] = self._factor(hessian) if refreshes[k] <= _MAX_REFRESHES else None
                    if factors[k] is None:
                        continue
                    step = lapack.dpotrs(factors[k], gradient)[0]
                    size = np.sqrt(abs(step @ gradient))
                betas[k] += step
                done[k] = size <= tolerance or (
                    size * size <= tolerance * sizes[k] / 2 and size < 1e4 * tolerance
                )
                sizes[k] = size
            active = [
                k
                for k in active
                if not done[k] and factors[k] is not None and np.isfinite(sizes[k])
            ]
        return done

    def _gradients(self, betas: Floats, counts: Floats) -> Floats:
        gradients = np.zeros_like(betas)
        for rows in row_blocks(len(self.q), max(betas.shape), 1 << 15):
            eta = betas @ self.q[rows].T
            if self.offset is not None:
                eta += self.offset[rows]
            residuals = self.family.mean(eta)
            np.subtract(self.y[rows], residuals, out=residuals)
            residuals *= counts[:, rows]
            if self.prior is not None:
                residuals *= self.prior[rows]
            gradients += residuals @ self.q[rows]
        return gradients

    def _product(self, rows: Ints, beta: Floats) -> Floats:
        product = np.empty(len(rows))
        for part in row_blocks(len(rows), len(beta)):
            product[part] = self.q.take(rows[part], axis=0) @ beta
        return product

    @cached_property
    def _root(self) -> Floats:
        """Times its transpose, it is the inverse of the cross-products of all rows."""
        gram = self.moments.total[0]
        return linalg.solve_triangular(linalg.cholesky(gram), np.eye(len(gram)))

    @np.errstate(all="ignore")
    def _leave_one_out(self) -> tuple[Floats, Floats, Bools]:
        """The fit to all rows; each row's prediction without it; and if it is not too dominant."""
        prior = 1.0 if self.prior is None else self.prior
        offset = 0.0 if self.offset is None else self.offset
        leverage = prior * np.concatenate(
            [np.square(self.q[part] @ self._root).sum(axis=1) for part in row_blocks(*self.q.shape)]
        )
        beta = self.anchor + self._root @ (self.moments.total[1] @ self._root)
        fitted, target = self.q @ beta, self.y - offset
        squares = prior * target**2
        trusted = (1 - leverage > max(1e-5, self.floor.max())) & (
            squares / _FARTHEST <= squares.sum() - squares
        )
        return beta, offset + fitted - (target - fitted) * leverage / (1 - leverage), trusted
