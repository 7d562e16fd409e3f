"""Sets of factors: matching one with another, and how well one accounts for a tensor."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from resamplr.extend.arrays import Floats, Ints
from resamplr.extend.checks import check_limit
from resamplr.tensor.solving.contractions import best_cut, expand, outer_rows, reconstruct

if TYPE_CHECKING:
    from tensorly.cp_tensor import CPTensor


class Factors(NamedTuple):
    """A weight for each component, and for each mode a matrix with a row for each slice.

    A slice that a fit saw nothing of has a row of NaN.
    """

    weights: Floats
    factors: list[Floats]


def as_cp(weights: Floats, factors: Sequence[Floats]) -> "CPTensor":
    """A tensorly `CPTensor` with arrays of its own."""
    from tensorly.cp_tensor import CPTensor

    return CPTensor((weights.copy(), [factor.copy() for factor in factors]))


def unit_columns(factor: Floats) -> Floats:
    """Columns of length 1; one of zeros stays so."""
    norms = np.linalg.norm(factor, axis=0)
    return factor / np.where(norms > 0, norms, 1)


def cosines(one: Floats, other: Floats) -> Floats:
    """The cosine between each column of `one` and each of `other`, over the rows that both have."""
    shared = ~np.isnan(one[:, 0] + other[:, 0])
    return unit_columns(one[shared]).T @ unit_columns(other[shared])


def congruence(
    one: Sequence[Floats], other: Sequence[Floats], seen: Floats | None = None
) -> Floats:
    """The cosine between each component of `one` and each of `other`, over some modes.

    `seen` weights the cells of those modes. Without it, this is the product of the modes' cosines.
    """
    if seen is None:
        return np.prod([cosines(a, b) for a, b in zip(one, other, strict=True)], axis=0)
    first, second = ([np.nan_to_num(factor.T) for factor in side] for side in (one, other))
    return stacked_congruence(first, second, seen)


def stacked_congruence(
    first: Sequence[Floats], second: Sequence[Floats], seen: Floats | None
) -> Floats:
    """`congruence` for factors with a row for each component, stacked along any leading axes."""
    sides = list(zip(first, second, strict=True))
    if seen is None:
        inner = np.prod([a @ b.mT for a, b in sides], axis=0)
    else:
        rows = ([a[..., k, None, :] * b for a, b in sides] for k in range(first[0].shape[-2]))
        inner = np.stack([_sums(row, seen) for row in rows], axis=-2)
    one, other = (_sums([row**2 for row in side], seen) for side in (first, second))
    sizes = one[..., None] * other[..., None, :]
    return inner / np.sqrt(np.where(sizes > 0, sizes, 1))


def _sums(rows: Sequence[Floats], seen: Floats | None) -> Floats:
    """The weighted sum of each outer product of some rows, one from each mode."""
    if seen is None:
        return np.prod([row.sum(axis=-1) for row in rows], axis=0)
    if len(rows) == 1:
        return rows[0] @ seen
    cut = best_cut(seen.shape)
    left, right = outer_rows(rows[:cut]), outer_rows(rows[cut:])
    partial = left.reshape(-1, left.shape[-1]) @ seen.reshape(left.shape[-1], -1)
    return np.vecdot(partial.reshape(right.shape), right)


def best_matching(similar: Floats) -> tuple[Floats, Ints]:
    """The score of each pair in the best matching of rows with columns, and its column."""
    from scipy.optimize import linear_sum_assignment

    scores = np.minimum(np.abs(similar), 1)
    rows, columns = linear_sum_assignment(scores, maximize=True)
    return scores[rows, columns], columns


def align(
    reference: Sequence[Floats], factors: Sequence[Floats], seen: Floats | None = None
) -> tuple[Floats, list[Floats]]:
    """Each component's score, and `factors` in the order and with the signs of `reference`."""
    scores, order = best_matching(congruence(reference, factors, seen))
    ordered = [factor[:, order] for factor in factors]
    flips = (cosines(a, b).diagonal() < 0 for a, b in zip(reference, ordered, strict=True))
    return scores, [
        np.where(flip, -factor, factor) for flip, factor in zip(flips, ordered, strict=True)
    ]


def seen_by(arrays: Sequence[Floats], across: Sequence[int] = ()) -> Floats | None:
    """How fully all the arrays observe each cell of the modes not in `across`; None if wholly."""
    gaps = [np.isnan(array) for array in arrays]
    if not any(gap.any() for gap in gaps):
        return None
    return np.min([1 - gap.mean(axis=tuple(across)) for gap in gaps], axis=0)


def consistency_of(model: Factors, values: Floats) -> float:
    """The core consistency, with the weights in the first mode."""
    rank, factors = len(model.weights), [np.nan_to_num(factor) for factor in model.factors]
    check_limit("cells", rank**values.ndim, what="The core of this model", fix="Lower the rank")
    gaps = np.isnan(values)
    core = np.where(gaps, reconstruct(model.weights, factors), values) if gaps.any() else values
    core = expand(core, [np.linalg.pinv(f) for f in (factors[0] * model.weights, *factors[1:])])
    core[np.diag_indices(rank, values.ndim)] -= 1
    return float(100 - 100 * np.vdot(core, core) / rank)
