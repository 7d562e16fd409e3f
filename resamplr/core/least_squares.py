"""Weighted least squares with R's treatment of aliased columns."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from resamplr.core.arrays import Bools, Floats, Ints, row_blocks

ALIASED_BELOW = 1e-7
_GRAM_RCOND = 1e-6
_ROUNDING = 1e-14


@dataclass(frozen=True, eq=False)
class Solution:
    """Coefficients (0 where aliased), the columns kept, and the R of their QR decomposition."""

    coefficients: Floats
    kept: Ints
    r: Floats


def varies(spread: Floats, centre: Floats) -> Bools:
    """Whether values with this deviation round this mean differ by more than rounding."""
    return spread > _ROUNDING * np.abs(centre)


def deviations(x: Floats, *, constant: float) -> Floats:
    """Each column's standard deviation, or `constant` if it does not vary."""
    spread = (x - x[0]).std(axis=0)
    return np.where(varies(spread, x[0]), spread, constant)


def cross_products(
    x: Floats,
    weights: Floats | None,
    scores: Floats,
    rows: Ints | None = None,
    shift: Floats | None = None,
) -> tuple[Floats, Floats]:
    """X'WX and X's over all or some rows, less any `shift`, a cache-sized block at a time."""
    p = x.shape[1]
    gram, moment = np.zeros((p, p)), np.zeros(p)
    for part in row_blocks(len(x) if rows is None else len(rows), p):
        chosen = part if rows is None else rows[part]
        block = x[part] if rows is None else x.take(rows[part], axis=0)
        if shift is not None:
            block = block - shift
        moment += scores[chosen] @ block
        if weights is not None:
            block = block * np.sqrt(weights[chosen])[:, None]
        gram += block.T @ block
    return gram, moment


def safe_cholesky(gram: Floats) -> Floats | None:
    """The upper Cholesky factor, if the matrix is so well conditioned that it loses no accuracy."""
    norms = np.sqrt(gram.diagonal())
    if not len(norms) or not norms.all():
        return None
    scaled = gram / norms / norms[:, None]
    factor, failed = lapack.dpotrf(scaled)
    if failed or not lapack.dpocon(factor, np.abs(scaled).sum(axis=0).max())[0] > _GRAM_RCOND:
        return None
    return factor * norms


def triangle(x: Floats, y: Floats, weights: Floats | None) -> Floats:
    """The R of the QR decomposition of the weighted matrix [x y], without a copy of all of `x`."""
    r = np.empty((0, x.shape[1] + 1))
    for rows in row_blocks(len(x), x.shape[1], 1 << 20):
        block = np.empty((len(r) + rows.stop - rows.start, r.shape[1]), order="F")
        block[: len(r)], block[len(r) :, :-1], block[len(r) :, -1] = r, x[rows], y[rows]
        if weights is not None:
            block[len(r) :] *= np.sqrt(weights[rows])[:, None]
        r = np.triu(lapack.dgeqrt(min(32, *block.shape), block, overwrite_a=True)[0][: r.shape[1]])
    return r


def drop_aliased(r: Floats, tolerance: float = ALIASED_BELOW) -> tuple[Floats, Ints]:
    """Scan `triangle`'s columns from the left, and drop each that the kept ones explain.

    Returns the triangle of the kept columns and the outcome, and the positions kept.
    """
    norms = np.linalg.norm(r[:, :-1], axis=0)
    kept = np.flatnonzero(norms)
    if len(kept) < len(norms):
        r = linalg.qr(r[:, [*kept, -1]], mode="r", check_finite=False)[0]
    while True:
        pivots = np.abs(r.diagonal()[: len(kept)])
        weak = np.flatnonzero(pivots < tolerance * norms[kept[: len(pivots)]])
        if not len(weak):  # columns past the number of rows are aliased too
            return r[: len(pivots), [*range(len(pivots)), -1]], kept[: len(pivots)]
        r = linalg.qr_delete(np.eye(len(r)), r, weak[0], which="col", check_finite=False)[1]
        kept = np.delete(kept, weak[0])


def least_squares(
    x: Floats, y: Floats, weights: Floats | None = None, tolerance: float = ALIASED_BELOW
) -> Solution:
    """By Cholesky where that is as good as QR, and otherwise by QR."""
    if len(x) >= x.shape[1] and (solution := _by_cholesky(x, y, weights)) is not None:
        return solution
    r, kept = drop_aliased(triangle(x, y, weights), tolerance)
    coefficients = np.zeros(x.shape[1])
    coefficients[kept] = linalg.solve_triangular(r[:, :-1], r[:, -1], check_finite=False)
    return Solution(coefficients, kept, r[:, :-1])


def _by_cholesky(x: Floats, y: Floats, weights: Floats | None) -> Solution | None:
    shift = _shift(x)
    gram, moment = cross_products(x, weights, y if weights is None else y * weights, shift=shift)
    kept = np.flatnonzero(gram.diagonal())  # a column of zeros is aliased
    r = safe_cholesky(gram if len(kept) == len(gram) else gram[np.ix_(kept, kept)])
    if r is None:
        return None
    coefficients = np.zeros(len(gram))
    coefficients[kept] = lapack.dpotrs(r, moment[kept])[0]
    if shift is not None:
        coefficients[0] -= coefficients @ shift
        r[0] += r[0, 0] * shift[kept]
        if (r.diagonal() < 10 * ALIASED_BELOW * np.linalg.norm(r, axis=0)).any():
            return None
    return Solution(coefficients, kept, r)


def _shift(x: Floats) -> Floats | None:
    """Beside an intercept, what to take from columns such as years that would mimic it."""
    some = x[:: len(x) // 64 + 1]
    if not some.size or (some[:, 0] != 1).any():
        return None
    shares = np.full(len(some), 1 / len(some))  # quicker than mean() on so few rows
    centre = shares @ some
    far = np.abs(centre) > 10 * (shares @ np.abs(some - centre))
    far[0] = False
    return centre * far if far.any() and (x[:, 0] == 1).all() else None
