"""Grouping the range that a column's codes have in a node into bins, which are finer at its ends.

The best cut of a predictor that says nothing is often near an end, where it wastes few rows. With
even bins a forest would have to cut it nearer the middle, and its error would be some 3% higher.
"""

import numpy as np

from resamplr.core.compiling import inlined

BINS = 63  # with 0 for missing values, a bit for each fits in a word

_STEPS = 4_096
_WIDTHS = (np.arange(0.5, BINS) * np.arange(0.5, BINS)[::-1]) ** 1.5
_EDGES = np.rint(np.r_[0, _WIDTHS.cumsum()] / _WIDTHS.sum() * (_STEPS - BINS)).astype(np.int64)
_EDGES += np.arange(BINS + 1)
# The bin of a missing value; of each code of a narrow range; and of each step of a wider one.
_PLACES = np.r_[: BINS + 1, np.arange(1, BINS + 1).repeat(np.diff(_EDGES))].astype(np.uint8)


@inlined
def stride_of(low: int, high: int) -> int:
    """The steps from one code to the next, times 2**32; or 0 if each code has a bin of its own."""
    return 0 if high - low < BINS else (_STEPS - 1 << 32) // (high - low) + 1


@inlined
def bin_of(code: int, low: int, stride: int) -> int:
    """From 1 on, or 0 for a missing value."""
    first, stride = (BINS + 1, stride) if stride else (1, 1 << 32)
    return _PLACES[np.uint64((first + ((code - low) * stride >> 32)) * (code > 0))]


@inlined
def last_code(place: int, low: int, stride: int) -> int:
    """The greatest code in a bin or before it."""
    if not place:
        return 0
    return low + (((_EDGES[place] << 32) - 1) // stride if stride else place - 1)
