"""Products of factors over several modes."""

import math
from collections.abc import Sequence

import numpy as np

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


def expand(core: Floats, factors: Sequence[Floats]) -> Floats:
    """A core times a matrix in each mode."""
    for factor in factors:
        core = np.tensordot(core, factor, (0, 1))
    return core


def reconstruct(weights: Floats, factors: Sequence[Floats]) -> Floats:
    """The tensor of one model, whose factors have a row per slice."""
    rows, shape = [factor.T for factor in factors], [len(factor) for factor in factors]
    cut = best_cut(shape)
    return ((outer_rows(rows[:cut]).T * weights) @ outer_rows(rows[cut:])).reshape(shape)
