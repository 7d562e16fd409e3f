"""Names for the array types in signatures, and small array helpers."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# The names say what an array holds; NumPy's own dtype parameters would need a cast on most lines.
Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[np.bool_]

CACHE_CELLS = 1 << 16
BLOCK_ROWS = 4096  # the most that a block of a wide matrix holds


def row_blocks(n: int, width: int, cells: int = CACHE_CELLS) -> Iterator[slice]:
    """Cut `n` rows into slices that fit the processor's cache, or hold `width` rows if wide."""
    step = max(cells // max(width, 1), min(4 * width, BLOCK_ROWS), 1)
    return (slice(start, min(start + step, n)) for start in range(0, n, step))


def smallest(values: Ints, bound: int) -> Ints:
    """Store integers from 0 to `bound` in the smallest type that holds them."""
    return values.astype(np.min_scalar_type(bound), copy=False)


def group_rows(codes: Ints, count: int) -> list[Ints]:
    """The ascending positions of each code from 0 to `count` - 1."""
    order = np.argsort(smallest(codes, count), kind="stable")
    return np.split(order, np.cumsum(np.bincount(codes, minlength=count))[:-1])


def bounds_of(sizes: Ints | list[int]) -> Ints:
    """Where each of several runs starts when they are laid end to end, then where the last ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.intp)])


def quantiles(values: Floats, probs: Floats) -> Floats:
    """R's default quantiles of the values that are not NaN, to the last bit.

    NumPy interpolates in another order, which can move a row that lies on a bin's edge.
    """
    ordered = np.sort(values[~np.isnan(values)])
    index = 1 + (len(ordered) - 1) * np.asarray(probs, dtype=float)
    low, high = ordered[np.floor(index).astype(int) - 1], ordered[np.ceil(index).astype(int) - 1]
    part = index - np.floor(index)
    with np.errstate(invalid="ignore"):
        return np.where(low == high, low, (1 - part) * low + part * high)


def run_sums(values: Array, bounds: Ints) -> Floats:
    """The sum of each run of `values` between successive `bounds`; 0 for an empty run."""
    sums, filled = np.zeros(len(bounds) - 1), bounds[1:] > bounds[:-1]
    if filled.any():
        sums[filled] = np.add.reduceat(values, bounds[:-1][filled], dtype=float)
    return sums
