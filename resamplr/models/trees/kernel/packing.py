"""A forest's usual split search, in which a row is tallied by adding one integer.

The low `bits` count its draws. Above them is its amount in fixed point, or else a count for each
class. That needs rows of equal weight, and finds the splits that `try_column` would.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from resamplr.core.arrays import Array, Ints
from resamplr.core.compiling import inlined
from resamplr.models.trees.kernel.binning import BINS, bin_of, last_code, stride_of
from resamplr.models.trees.kernel.splitting import (
    LANES,
    SUMS,
    Bins,
    Found,
    Node,
    U,
    gather_codes,
    merge_lanes,
    signed,
)
from resamplr.models.trees.kernel.structures import DRAWS, Coded, Rules, Target

_MOST_BITS = 24  # which leaves 38 for a sum
_FEW_ROWS = 32


class Packed(NamedTuple):
    """The tally of each of a node's `rows`, and of each of the `bins`, which is 0 between uses."""

    rows: Ints
    bins: Ints

    @classmethod
    def of(cls, target: Target, rules: Rules, draws: int) -> "Packed | None":
        """Room for trees of so many draws, if they can be grown this way."""
        bits, fields = draws.bit_length(), 2 if target.classes <= 2 else 1 + target.classes
        plain = not (rules.exact or rules.random_cuts) and (target.weights == 1).all()
        if not plain or bits > _MOST_BITS or bits * fields > 63:
            return None
        return cls(np.empty(len(target.y), np.int64), np.zeros(LANES * 64, np.int64))


@inlined
def pack(node: Node, tallies: Ints, size: int, width: int, risk: float) -> tuple[int, float]:
    """Fill in the rows' `tallies`. Give `bits`, and the unit of their amounts."""
    bits = 64 - leading_zeros(int(node.totals[DRAWS]))
    if width > SUMS + 1:
        for i in range(size):
            tallies[i] = int(node.draws[i]) * (1 + (1 << bits * (signed(node.slots[i]) - 1)))
        return bits, 1.0
    # No sum of the amounts exceeds the root, by Cauchy's inequality.
    scale = (1 << 62 - bits) / (math.sqrt(node.totals[DRAWS]) * math.sqrt(risk))
    for i in range(size):
        tallies[i] = (int(node.amounts[i] * scale) << bits) + int(node.draws[i])
    return bits, 1 / scale


@inlined
def _gain(left: int, node: Node, width: int, bits: int, min_leaf: int) -> float:
    """The impurity that parting `left` from the rest removes, per draw and squared unit."""
    whole, mask = node.totals[DRAWS], (1 << bits) - 1
    draws, squares = float(left & mask), float(left >> bits) ** 2
    if width > SUMS + 1:
        share, squares = draws / whole, 0.0
        for k in range(SUMS, width):
            left >>= bits
            squares += ((left & mask) - share * node.totals[U(k)]) ** 2
    gain = squares / (draws * (whole - draws))
    return gain if min(draws, whole - draws) >= min_leaf else 0.0


@inlined
def try_packed(
    data: Coded,
    rules: Rules,
    node: Node,
    bins: Bins,
    packed: Packed,
    rows: Array,
    width: int,
    bits: int,
    j: np.uint64,
) -> Found:
    """A column's best split, with the gain that `_gain` gives."""
    column, first = data.codes[j], U(data.starts[j])
    tallies, ranked, seen, low, stride = packed.bins, data.nominal[j], U(0), 1, 0
    lanes = LANES - 1 if len(rows) > _FEW_ROWS else 0
    if data.starts[j + U(1)] - data.starts[j] <= BINS + 1:
        for i in range(len(rows)):
            place = U(bins.ranks[first + column[rows[i]]] if ranked else column[rows[i]])
            seen |= U(1) << (place & U(63))
            tallies[place + U(64 * (i & lanes))] += packed.rows[i]
    else:
        low, high, _ = gather_codes(column, bins.ranks[first:], ranked, rows, bins.codes)
        stride = stride_of(low, high)
        for i in range(len(rows)):
            place = U(bin_of(signed(bins.codes[i]), low, stride))
            seen |= U(1) << (place & U(63))
            tallies[place + U(64 * (i & lanes))] += packed.rows[i]
    if lanes:
        merge_lanes(tallies, 64)
    best, where, gaps, left = 0.0 if seen & (seen - U(1)) else -1.0, 0, tallies[0], 0
    without, where_without = 0.0, 0  # the best that sends missing values right
    while seen & (seen - U(1)):
        place = trailing_zeros(seen)
        left, tallies[place], seen = left + tallies[place], 0, seen & (seen - U(1))
        gain = _gain(left, node, width, bits, rules.min_leaf)
        best, where = max(best, gain), signed(place) if gain > best else where
        if gaps:
            gain = _gain(left - gaps, node, width, bits, rules.min_leaf)
            where_without = signed(place) if gain > without else where_without
            without = max(without, gain)
    tallies[trailing_zeros(seen)], gaps_right = 0, 0 if gaps else -1
    if without > max(best, 0.0):
        best, where, gaps_right = without, where_without, 1
    return best, last_code(where, low, stride), gaps_right, np.nan
