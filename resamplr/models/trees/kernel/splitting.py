"""Finding a column's best split of one node."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from resamplr.core.arrays import Array, Floats, Ints
from resamplr.core.compiling import inlined
from resamplr.models.trees.kernel.binning import BINS, bin_of, last_code, stride_of
from resamplr.models.trees.kernel.structures import (
    DRAWS,
    SQUARES,
    WEIGHT,
    Coded,
    Rules,
)

BETTER = 1 + 1e-11  # so that rounding does not choose among equal splits
LANES = 4  # rows take turns at so many tallies, so that none waits for the row before
SUMS = 2  # a tally has DRAWS, WEIGHT, and then sums of the outcome
UNMET = 1 << 62  # above every code, and every code with its row
U = np.uint64  # an unsigned index is not checked for counting from the end
signed = cast(Callable[[Any], int], np.int64)  # compiled, int() leaves a code unsigned

pasted = njit(inline="always")
"""For a part that calls large parts, which as `inlined` would be optimised once more inside it."""

Found: TypeAlias = tuple[float, int, int, float]
"""A split's gain (-1 if the column is constant), the last code that goes left, whether missing
values go right (-1 if there are none), and its cut if that was drawn at random."""


class Node(NamedTuple):
    """The rows of the node at hand, with their draws, weights, and `amounts` for sums in `slots`.

    One sum has the weighted deviations from the mean. Several have the weight of each class that is
    present, and `totals` is the tally of all the rows. `places` has each class's slot, or 0.
    """

    draws: Floats
    weights: Floats
    amounts: Floats
    slots: Array
    totals: Floats
    places: Ints
    present: Ints


class Bins(NamedTuple):
    """The column at hand: each row's code, and a tally for each bin, which is 0 between uses.

    `tallies` has only the bins with rows, which `held` names. `ranks` stands in for levels' codes,
    and comes from the rows' weighted `scores`.
    """

    codes: Array
    counting: Floats
    tallies: Floats
    held: Ints
    order: Ints
    keys: Floats
    scores: Floats
    left: Floats
    ranks: Array


@inlined
def uniform(state: Array) -> float:
    """The next number of a SplitMix64 stream."""
    state[0] += U(0x9E3779B97F4A7C15)
    z = state[0]
    z = (z ^ (z >> U(30))) * U(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> U(27))) * U(0x94D049BB133111EB)
    return signed((z ^ (z >> U(31))) >> U(11)) * 2.0**-53


@inlined
def merge_lanes(tallies: Array, size: int) -> None:
    """Move all the `LANES`, each of `size` entries, into the first."""
    for k in range(size):
        for lane in range(1, LANES):
            tallies[k] += tallies[U(k + lane * size)]
            tallies[U(k + lane * size)] = 0


@inlined
def sort_keys(order: Ints, keys: Floats, count: int) -> None:
    """Shell's sort: the positions of the first `count` keys, from the least."""
    for i in range(count):
        order[i] = i
    gap = count
    while gap > 1:
        gap = gap * 4 // 9 if gap > 8 else 1
        for i in range(gap, count):
            item, at = order[i], i
            while at >= gap and keys[U(order[U(at - gap)])] > keys[U(item)]:
                order[U(at)] = order[U(at - gap)]
                at -= gap
            order[U(at)] = item


@inlined
def _gain(left: Floats, totals: Floats, width: int, criterion: int) -> float:
    """The impurity that is removed by parting the tally `left` from the rest of `totals`."""
    whole, weight, gain = totals[WEIGHT], left[WEIGHT], 0.0
    rest = whole - weight
    if min(weight, rest) <= 1e-13 * whole:
        return 0.0
    if criterion == SQUARES:
        share = weight / whole
        for k in range(SUMS, width):
            gain += (left[U(k)] - share * totals[U(k)]) ** 2
        return gain / (share * rest)
    for k in range(SUMS, width):
        for part, size in ((left[k], weight), (totals[k] - left[k], rest)):
            if part > 0:
                gain += part * math.log(part * whole / (size * totals[k]))
    return gain


@inlined
def _scan(
    bins: Bins, totals: Floats, width: int, rules: Rules, first: int, count: int
) -> tuple[float, int]:
    """The best gain from sending `order[first:i + 1]` left, and that `i`."""
    best, where, tallies, left = 0.0, 0, bins.tallies, bins.left
    least, most = rules.min_leaf, totals[DRAWS] - rules.min_leaf
    if width == SUMS + 1:  # `_gain` of one sum whose total is 0, kept in registers
        whole, draws, weight, amount = totals[WEIGHT], 0.0, 0.0, 0.0
        for i in range(first, count - 1):
            at = U(bins.order[U(i)] * width)
            draws += tallies[at]
            weight += tallies[at + U(WEIGHT)]
            amount += tallies[at + U(SUMS)]
            gain = amount * amount / (weight * max(whole - weight, 1e-13 * whole))
            better = (gain > best * BETTER) & (draws >= least) & (draws <= most)
            best, where = gain if better else best, i if better else where
        return best * whole, where
    for k in range(width):
        left[k] = 0
    for i in range(first, count - 1):
        for k in range(width):
            left[k] += tallies[U(bins.order[U(i)] * width + k)]
        if least <= left[DRAWS] <= most:
            gain = _gain(left, totals, width, rules.criterion)
            if gain > best * BETTER:
                best, where = gain, i
    return best, where


@inlined
def _tally(bins: Bins, node: Node, size: int, width: int, low: int, high: int) -> int:
    """Tally code `c` in bin ``1 + c - low``, or 0 if missing. Count the bins held."""
    counting, seen, count = bins.counting, U(0), 0
    for i in range(size):
        code = signed(bins.codes[i])
        place = (1 + code - low) * (code > 0)
        seen |= U(1) << U(place & 63)
        at = U(place * width)
        counting[at] += node.draws[i]
        counting[at + U(WEIGHT)] += node.weights[i]
        counting[at + U(node.slots[i])] += node.amounts[i]
    last = 1 + high - low
    if last <= BINS:
        while seen:
            bins.held[U(count)] = trailing_zeros(seen)
            seen &= seen - U(1)
            count += 1
    elif last < 32 * size:
        for place in range(last + 1):
            bins.held[U(count)] = place
            count += counting[U(place * width)] > 0
    else:
        for i in range(size):
            bins.keys[i] = max(bins.codes[i] - low + 1, 0)
        sort_keys(bins.order, bins.keys, size)
        for i in range(size):
            bins.held[count] = int(bins.keys[bins.order[i]])
            count += count == 0 or bins.held[count] != bins.held[count - 1]
    for i in range(count):
        at, to, bins.order[i] = U(bins.held[i] * width), U(i * width), i
        for k in range(SUMS + 1):  # apart from the rest, so that it is unrolled
            bins.tallies[to + U(k)], counting[at + U(k)] = counting[at + U(k)], 0
        for k in range(SUMS + 1, width):
            bins.tallies[to + U(k)], counting[at + U(k)] = counting[at + U(k)], 0
    return count


@inlined
def value_of(data: Coded, j: int, marked: int) -> float:
    """The value of ``code << 32 | row``. That of a nominal column is the code itself."""
    return marked >> 32 if data.nominal[j] else data.x[U(marked & 0xFFFFFFFF), j]


@inlined
def _random_cut(data: Coded, j: int, codes: Array, rows: Array, state: Array) -> tuple[float, int]:
    """A value within the rows' range, and the first of their codes that is not below it."""
    low, high = signed(UNMET), signed(0)
    for i in range(len(rows)):
        marked = signed(codes[i]) << 32 | signed(rows[i])
        low, high = min(low, marked if codes[i] else UNMET), max(high, marked)
    share, least, most = uniform(state), value_of(data, j, low), value_of(data, j, high)
    cut, below, above = least * share + most * (1 - share), low >> 32, high >> 32
    cut = cut if least < cut < most else most
    for i in range(len(rows)):
        code = signed(codes[i])
        if below < code < above:
            right = value_of(data, j, code << 32 | signed(rows[i])) >= cut
            below, above = below if right else code, code if right else above
    return cut, above


@inlined
def _part_levels(
    bins: Bins, totals: Floats, width: int, rules: Rules, count: int, ranks: Array
) -> float:
    """The best gain from parting the levels held, whose `ranks` become 1 (left) or 2 (right)."""
    best, left, tallies = 0.0, bins.left, bins.tallies
    for code in range(len(ranks)):
        ranks[code] = 0
    if width > SUMS + 2 and count <= rules.subsets:
        for k in range(width):
            left[k] = 0
        subset = chosen = 0
        for step in range(1, 1 << (count - 1)):  # Gray's code moves one level at a time
            i = trailing_zeros(step)
            subset ^= 1 << i
            for k in range(width):
                left[k] += tallies[i * width + k] * (2 * (subset >> i & 1) - 1)
            if rules.min_leaf <= left[DRAWS] <= totals[DRAWS] - rules.min_leaf:
                gain = _gain(left, totals, width, rules.criterion)
                if gain > best * BETTER:
                    best, chosen = gain, subset
        for i in range(count):
            ranks[bins.held[i]] = 2 - (chosen >> i & 1)
        return best
    for k in range(SUMS, width if width > SUMS + 2 else SUMS + 1):
        for i in range(count):
            bins.keys[i] = tallies[i * width + k] / tallies[i * width + WEIGHT]
        sort_keys(bins.order, bins.keys, count)
        gain, where = _scan(bins, totals, width, rules, signed(0), count)
        if gain > best * BETTER:
            best = gain
            for i in range(count):
                ranks[bins.held[bins.order[i]]] = 1 + (i > where)
    return best


@inlined
def gather_codes(
    column: Array, ranks: Array, ranked: bool, rows: Array, codes: Array
) -> tuple[int, int, bool]:
    """Copy the rows' codes. Give the least but for 0, the greatest, and whether they differ."""
    least, low, high = np.uint32(0xFFFFFFFF), np.uint32(0xFFFFFFFF), np.uint32(0)
    for i in range(len(rows)):
        codes[i] = ranks[column[rows[i]]] if ranked else column[rows[i]]
    for i in range(len(rows)):  # apart, so that it takes several at a step
        code = codes[i]
        least, low, high = min(least, code), min(low, np.uint32(code - 1)), max(high, code)
    return signed(low) + 1, signed(high), bool(least < high)


@pasted
def try_column(
    data: Coded, rules: Rules, node: Node, bins: Bins, state: Array, rows: Array, width: int, j: int
) -> Found:
    """A column's best split."""
    column, ranks = data.codes[j], bins.ranks[data.starts[j] : data.starts[j + 1]]
    ranked, afresh = data.nominal[j] and not rules.exact, data.nominal[j] and rules.exact
    low, high, varies = gather_codes(column, ranks, ranked, rows, bins.codes)
    if not varies:
        return -1.0, 0, -1, np.nan
    low, stride, cut = 1 if afresh else low, 0, np.nan
    first, last = low, high
    if rules.random_cuts and low < high:
        cut, above = _random_cut(data, j, bins.codes, rows, state)
        low, first, last = above - 1, 1, 2
        for i in range(len(rows)):  # two bins, which meet at the cut
            bins.codes[i] = (bins.codes[i] > 0) + (bins.codes[i] >= above)
    elif not rules.exact:
        stride, first, last = stride_of(low, high), 1, BINS
        for i in range(len(rows)):
            bins.codes[i] = bin_of(signed(bins.codes[i]), low, stride)
    count = _tally(bins, node, len(rows), width, first, last)
    if afresh:
        gain = _part_levels(bins, node.totals, width, rules, count, ranks)
        return gain, 1, signed(ranks[0]) - 1, cut
    best, limit, gaps_right, gaps = 0.0, 0, -1, bins.held[0] == 0
    for start in range(1 + gaps):  # the bin of missing values is the first, or is left out
        gain, where = _scan(bins, node.totals, width, rules, start, count)
        if gain > best * BETTER:
            best, gaps_right = gain, start if gaps else -1
            limit = last_code(bins.held[where], low, stride)
    return best, limit, gaps_right, cut
