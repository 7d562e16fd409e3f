"""Counting pairs of rows by sorting, without listing them. Rows lie along the last axis."""

from collections.abc import Iterator

import numpy as np

from resamplr.extend.arrays import CACHE_CELLS, Array, Bools, Floats, Ints
from resamplr.extend.checks import check_limit

# The places in a tally. The last two counts of pairs are those whose criteria are equal.
RIGHT, WRONG, GUESSED, TIED_DECIDED, TIED_GUESSED, INSPECTED = range(6)


def pair_count(n: Ints | int) -> Ints:
    """The unordered pairs among `n` rows."""
    return np.asarray(n, dtype=np.int64) * (n - 1) // 2


def compare(first: Array, second: Array) -> Ints:
    """1 where `first` is larger, -1 where it is smaller, and 0 where equal or missing."""
    return (first > second).view(np.int8) - (first < second).view(np.int8)


def strips(n: int, cells: int = CACHE_CELLS) -> Iterator[slice]:
    """Cut the square of all pairs of `n` rows into strips of about so many cells."""
    check_limit(
        "cells",
        int(pair_count(n)),
        what="Comparing these rows pair by pair",
        fix="Take a sample of the rows",
    )
    step = max(cells // n, 8)
    return (slice(start, min(start + step, n)) for start in range(0, n, step))


def ranks_from(order: Ints, steps: Bools) -> Ints:
    """Each row's rank from 0, given their `order` and which neighbours in it differ."""
    ranks = np.zeros(order.shape, dtype=np.intp)
    np.put_along_axis(ranks, order[..., 1:], np.cumsum(steps, axis=-1), axis=-1)
    return ranks


def dense_ranks(values: Array, slack: Floats | float = 0) -> Ints:
    """Ranks without gaps. Neighbours within `slack` of each other share one."""
    order = np.argsort(values, axis=-1)
    return ranks_from(order, np.diff(np.take_along_axis(values, order, axis=-1)) > slack)


def lexical_order(x: Floats) -> tuple[Ints, Bools]:
    """Order rows by the first cue, then the second, and so on; `x` is by sample, cue and row.

    Also gives, for each number of leading cues, which neighbours differ on any of them.
    """
    order = np.lexsort(x.swapaxes(0, 1)[::-1])
    ordered = np.take_along_axis(x, order[:, None], axis=-1)
    return order, np.logical_or.accumulate(ordered[..., 1:] != ordered[..., :-1], axis=1)


def tied_pairs(steps: Bools) -> Ints:
    """The pairs of equal values in a sorted sequence, given which neighbours differ."""
    place = np.arange(1, steps.shape[-1] + 1, dtype=np.int32)
    return (place - np.maximum.accumulate(place * steps, axis=-1)).sum(axis=-1, dtype=np.int64)


def concordance(answer: Ints, truth: Ints) -> Ints:
    """The five counts of pairs in a tally, for one ranking of the rows against another."""
    bits = int(answer.max()).bit_length()
    keys = np.sort(truth << bits | answer, axis=-1)
    both, tied, silent = (
        tied_pairs(ordered[..., 1:] != ordered[..., :-1])
        for ordered in (keys, np.sort(truth, axis=-1), np.sort(answer, axis=-1))
    )
    wrong = _inversions(keys & ((1 << bits) - 1), bits)
    right = pair_count(keys.shape[-1]) - tied - silent + both - wrong
    return np.stack([right, wrong, silent - both, tied - both, both], axis=-1)


def shares_beaten(ranks: Ints) -> Floats:
    """The share of its sample's other rows that each row outranks, with equal ones as halves."""
    count, n = ranks.shape
    cells = ranks + n * np.arange(count)[:, None]
    sizes = np.bincount(cells.ravel(), minlength=count * n).reshape(count, n)
    return (np.cumsum(sizes, axis=1) - (sizes + 1) / 2).ravel()[cells] / (n - 1)


def _inversions(codes: Ints, bits: int) -> Ints:
    """The pairs that are out of order, each counted at the highest bit on which it differs."""
    codes = codes.astype(np.min_scalar_type((1 << bits) - 1))
    total = np.zeros(codes.shape[:-1], dtype=np.int64)
    for bit in reversed(range(bits)):
        high = codes >> bit
        ones = np.cumsum(high & 1, axis=-1, dtype=np.int32)[..., :-1]
        ones -= np.maximum.accumulate(ones * (high[..., 1:] ^ high[..., :-1] > 1), axis=-1)
        total += (ones * (high[..., 1:] & 1 == 0)).sum(axis=-1, dtype=np.int64)
        if bit:
            codes = np.take_along_axis(codes, np.argsort(high, axis=-1, kind="stable"), axis=-1)
    return total
