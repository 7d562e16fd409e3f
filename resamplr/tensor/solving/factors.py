"""Sets of factors: matching one with another, and how well one accounts for a tensor."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from resamplr.extend.arrays import Floats, Ints
from resamplr.extend.checks import check_limit
from resamplr.tensor.solving.contractions import reconstruct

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


def congruence(one: Sequence[Floats], other: Sequence[Floats]) -> Floats:
    """The product of the cosines over some modes."""
    return np.prod([cosines(a, b) for a, b in zip(one, other, strict=True)], axis=0)


def match(one: Sequence[Floats], other: Sequence[Floats]) -> tuple[Floats, Ints]:
    """The score of each pair in the best matching of components, and its member from `other`."""
    from scipy.optimize import linear_sum_assignment

    scores = np.minimum(np.abs(congruence(one, other)), 1)
    rows, columns = linear_sum_assignment(scores, maximize=True)
    return scores[rows, columns], columns


def align(reference: Sequence[Floats], factors: Sequence[Floats]) -> tuple[Floats, list[Floats]]:
    """Each component's score, and `factors` in the order and with the signs of `reference`."""
    scores, order = match(reference, factors)
    ordered = [factor[:, order] for factor in factors]
    flips = (cosines(a, b).diagonal() < 0 for a, b in zip(reference, ordered, strict=True))
    return scores, [
        np.where(flip, -factor, factor) for flip, factor in zip(flips, ordered, strict=True)
    ]


def consistency_of(model: Factors, values: Floats) -> float:
    """The core consistency, with the weights in the first mode."""
    rank, factors = len(model.weights), [np.nan_to_num(factor) for factor in model.factors]
    check_limit("cells", rank**values.ndim, what="The core of this model", fix="Lower the rank")
    gaps = np.isnan(values)
    core = np.where(gaps, reconstruct(model.weights, factors), values) if gaps.any() else values
    for factor in (factors[0] * model.weights, *factors[1:]):
        core = np.tensordot(core, np.linalg.pinv(factor), (0, 1))
    core[np.diag_indices(rank, values.ndim)] -= 1
    return float(100 - 100 * np.vdot(core, core) / rank)
