"""Products of a tensor with the factors of many starts at once.

A stack of factors has the shape (starts, components, slices), so that one matrix product serves
every start.
"""

import math
from collections.abc import Iterator, Sequence

from resamplr.extend.arrays import Floats


def outer_rows(factors: Sequence[Floats]) -> Floats:
    """Each component's outer product over some modes, flattened: the Khatri-Rao product."""
    product = factors[0]
    for factor in factors[1:]:
        product = (product[..., None] * factor[..., None, :]).reshape(*factor.shape[:-1], -1)
    return product


def best_cut(shape: Sequence[int]) -> int:
    """How many leading modes to put in the rows, for the squarest unfolding."""
    return min(range(1, len(shape)), key=lambda k: math.prod(shape[:k]) + math.prod(shape[k:]))


def reconstruct(weights: Floats, factors: Sequence[Floats]) -> Floats:
    """The tensor of one model, whose factors have a row per slice."""
    rows, shape = [factor.T for factor in factors], [len(factor) for factor in factors]
    cut = best_cut(shape)
    return ((outer_rows(rows[:cut]).T * weights) @ outer_rows(rows[cut:])).reshape(shape)


def contractions(values: Floats, factors: Sequence[Floats]) -> Iterator[Floats]:
    """For each mode in turn, `values` contracted with the factors of all the other modes.

    The caller may update a mode's factor before it asks for the next. The modes on one side of the
    unfolding share a partial product, so a sweep reads the tensor only twice.
    """
    cut = best_cut(values.shape)
    matrix = values.reshape(math.prod(values.shape[:cut]), -1)
    stack = factors[0].shape[:2]
    left, right = slice(cut), slice(cut, None)
    for own, other, unfolded in ((left, right, matrix.T), (right, left, matrix)):
        partial = outer_rows(factors[other]).reshape(-1, len(unfolded)) @ unfolded
        *leading, last = range(values.ndim)[own]
        for mode in leading:
            partial = partial.reshape(*stack, values.shape[mode], -1)
            yield (partial @ outer_rows(factors[mode + 1 : last + 1])[..., None])[..., 0]
            partial = factors[mode][:, :, None] @ partial
        yield partial.reshape(*stack, -1)


def solve_each(grams: Floats, targets: Floats) -> Floats:
    """Solve many small positive definite systems, which lie along the trailing axes.

    `grams` is overwritten. LAPACK would spend longer calling than solving.
    """
    rank, solved = len(targets), targets.copy()
    for k in range(rank - 1):
        ratios = grams[k, k + 1 :] / grams[k, k]
        grams[k + 1 :, k + 1 :] -= ratios[:, None] * grams[k, k + 1 :]
        solved[k + 1 :] -= ratios * solved[k]
    for k in reversed(range(rank)):
        solved[k] /= grams[k, k]
        solved[:k] -= grams[:k, k] * solved[k]
    return solved
