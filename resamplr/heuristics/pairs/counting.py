"""Counting pairs of rows by sorting, without listing them. Rows lie along the last axis."""

import math
from collections.abc import Iterator
from typing import TypeVar

import numpy as np

from resamplr.extend.arrays import CACHE_CELLS, Array, Bools, Floats, Ints, row_blocks
from resamplr.extend.checks import check_limit

# The places in a tally. The last two counts of pairs are those whose criteria are equal.
RIGHT, WRONG, GUESSED, TIED_DECIDED, TIED_GUESSED, INSPECTED = range(6)
_BITS = 64
Count = TypeVar("Count", int, Ints)


def pair_count(n: Count) -> Count:
    """The unordered pairs among `n` rows."""
    return n * (n - 1) // 2


def compare(first: Array, second: Array) -> Ints:
    """1 where `first` is larger, -1 where it is smaller, and 0 where equal or missing."""
    return (first > second).view(np.int8) - (first < second).view(np.int8)


def strips(n: int, cells: int = CACHE_CELLS) -> Iterator[slice]:
    """Cut the square of all pairs of `n` rows into strips of about so many cells."""
    check_limit(
        "cells",
        pair_count(n),
        what="Comparing these rows pair by pair",
        fix="Take a sample of the rows",
    )
    step = max(cells // n, 8)
    return (slice(start, min(start + step, n)) for start in range(0, n, step))


def along(values: Array, order: Ints) -> Array:
    """Each sample's values in its own `order`, as take_along_axis gives them, but sooner."""
    return values.take(order + _starts(values.shape))


def _starts(shape: tuple[int, ...]) -> Ints:
    return np.arange(0, math.prod(shape), shape[-1]).reshape(*shape[:-1], 1)


def ranks_from(order: Ints, steps: Bools) -> Ints:
    """Each row's rank from 0, given their `order` and which neighbours in it differ."""
    ranks = np.zeros(order.size, dtype=np.intp)
    ranks[order[..., 1:] + _starts(order.shape)] = steps.cumsum(axis=-1)
    return ranks.reshape(order.shape)


def dense_ranks(values: Array, slack: Floats | float = 0) -> Ints:
    """Ranks without gaps. Neighbours within `slack` of each other share one."""
    order = values.argsort(axis=-1)
    ordered = along(values, order)
    return ranks_from(order, ordered[..., 1:] - ordered[..., :-1] > slack)


def as_binary(x: Floats) -> Bools | None:
    """Which values are their cue's larger one, if no cue has more than two, nor any gap."""
    if x.dtype == bool:
        return x
    high = x == x.max(axis=-1, keepdims=True)
    return high if (high | (x == x.min(axis=-1, keepdims=True))).all() else None


def lexical_order(x: Floats) -> tuple[Ints, Bools]:
    """Order rows by the first cue, then the second, and so on; `x` is by sample, cue and row.

    Also gives, for each number of leading cues, which neighbours differ on any of them.
    """
    if x.shape[1] < _BITS and (high := as_binary(x)) is not None:
        worth = 1 << np.arange(x.shape[1], dtype=_holding(x.shape[1]))[::-1]
        codes = np.einsum("sci,c->si", high, worth)
        order = codes.argsort(axis=-1)
        ordered = along(codes, order)[:, None]
        return order, ordered[..., 1:] ^ ordered[..., :-1] >= worth[:, None]
    order = np.lexsort(x.swapaxes(0, 1)[::-1])
    ordered = along(x, order[:, None])
    return order, np.logical_or.accumulate(ordered[..., 1:] != ordered[..., :-1], axis=1)


def tied_pairs(steps: Bools) -> Ints:
    """`equal_pairs`, given only which neighbours differ."""
    n = steps.shape[-1] + 1
    if steps.all():
        return np.zeros(steps.shape[:-1], dtype=np.int64)
    opens = np.ones(steps.size // (n - 1) * n + 1, dtype=bool)
    opens[:-1].reshape(-1, n)[:, 1:] = steps.reshape(-1, n - 1)
    runs = opens.nonzero()[0]
    sizes, firsts = runs[1:] - runs[:-1], runs.searchsorted(np.arange(0, len(opens) - 1, n))
    return (np.add.reduceat(sizes * sizes, firsts) - n).reshape(steps.shape[:-1]) // 2


def equal_pairs(ordered: Array) -> Ints:
    """The pairs of equal values in a sorted sequence."""
    return tied_pairs(ordered[..., 1:] != ordered[..., :-1])


def concordance(answer: Ints, truth: Ints) -> Ints:
    """The five counts of pairs in a tally, for one ranking of the rows against another."""
    n, bits = answer.shape[-1], int(answer.max()).bit_length()
    kind = _holding(bits + max(int(truth.max()), n).bit_length())
    answer, truth = answer.astype(kind), truth.astype(kind)
    keys, ordered = np.sort(truth << bits | answer, axis=-1), np.sort(answer, axis=-1)
    both, tied, silent = map(equal_pairs, (keys, keys >> bits, ordered))
    wrong = _inversions(keys & ((1 << bits) - 1), ordered, bits)
    return _five_counts(n, wrong, silent, tied, both)


def binary_concordance(high: Bools, truth: Ints) -> Ints:
    """`concordance` for cues of two values, from the sum of the ranks of their `high` rows."""
    n, (sizes, cells) = truth.shape[-1], _sizes(truth)
    ones = np.bitwise_count(np.packbits(high, axis=-1)).sum(axis=-1, dtype=np.int64)
    apart, tied = ones * (n - ones), pair_count(sizes).sum(axis=-1)
    net = np.einsum("...i,...i", high, (2 * sizes.cumsum(axis=-1) - sizes - n).take(cells))
    both = (
        equal_pairs(np.sort(truth.astype(_holding(n.bit_length() + 1)) * 2 + high))
        if tied.any()
        else tied
    )
    return _five_counts(n, (apart - tied + both - net) // 2, pair_count(n) - apart, tied, both)


def _five_counts(n: int, wrong: Ints, silent: Ints, tied: Ints, both: Ints) -> Ints:
    counts = np.empty((*wrong.shape, INSPECTED), dtype=np.int64)
    right = pair_count(n) - tied - silent + both - wrong
    for place, values in enumerate((right, wrong, silent - both, tied - both, both)):
        counts[..., place] = values
    return counts


def shares_beaten(ranks: Ints) -> Floats:
    """The share of its sample's other rows that each row outranks, with equal ones as halves."""
    sizes, cells = _sizes(ranks)
    return ((sizes.cumsum(axis=-1) - (sizes + 1) / 2) / (ranks.shape[-1] - 1)).take(cells)


def _sizes(ranks: Ints) -> tuple[Ints, Ints]:
    """How many rows of each sample have each rank, and each row's flat position in that table."""
    shape = (*ranks.shape[:-1], int(ranks.max()) + 1)
    cells = ranks + _starts(shape)
    return np.bincount(cells.ravel(), minlength=math.prod(shape)).reshape(shape), cells


def _holding(bits: int) -> type[np.signedinteger]:
    return np.int32 if bits < 32 else np.int64


def _inversions(codes: Ints, ordered: Ints, bits: int) -> Ints:
    """The pairs that are out of order, each counted at the highest bit on which it differs.

    With the rows sorted stably by the higher bits, that count is how far the bit's ones stand short
    of their places in the fully `ordered` codes.
    """
    n = codes.shape[-1]
    places, shift = np.arange(n), n.bit_length() + 1
    short = np.bitwise_count(ordered).astype(codes.dtype)
    marks, levels = 2 * places.astype(codes.dtype), np.arange(bits, dtype=codes.dtype)[:, None]
    for some in row_blocks(bits, 1, CACHE_CELLS // codes.size):
        high = codes[..., None, :] >> levels[some]
        keys = high >> 1 << shift | marks | high & 1
        keys.sort(axis=-1)
        short -= (keys & 1).sum(axis=-2, dtype=short.dtype)
    return short @ places
