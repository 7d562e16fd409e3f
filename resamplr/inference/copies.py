"""Finding identical rows, and telling copies from rows that are equal by coincidence."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy import special

from resamplr.core.arrays import Array, Bools, Floats, Ints
from resamplr.core.columns import Column
from resamplr.core.errors import DataError
from resamplr.core.tables import Table

_RARE = 0.01
_UNLIKELY = 0.01


class Twins(NamedTuple):
    """A code that identical rows share, and which rows have a twin that chance does not explain."""

    codes: Ints
    copied: Bools


def find_twins(table: Table) -> Twins:
    """Compare rows on every column that can be read and does not merely number or name them."""
    columns = []
    for name in table.names:
        with suppress(DataError):
            columns.append(table.column(name))
    columns = [column for column in columns if not _numbers_rows(column)]
    nobody = np.zeros(table.n, dtype=bool)
    if not columns:
        return Twins(np.arange(table.n), nobody)
    keys = np.zeros(table.n, dtype=np.uint64)
    for j, column in enumerate(columns):
        keys += _hashes(column, j)
    if np.diff(np.sort(keys)).all():
        return Twins(np.arange(table.n), nobody)
    _, codes, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    return Twins(codes, _beyond_chance(columns, keys, sizes[codes]))


def _numbers_rows(column: Column) -> bool:
    n = len(column)
    if column.is_nominal:
        return len(column.levels) >= n and column.counts().max() == 1
    values = column.values
    return column.kind == "integer" and np.ptp(values) == n - 1 and len(np.unique(values)) == n


def _hashes(column: Column, salt: int) -> Array:
    """64 well-mixed bits for each value."""
    values = np.where(column.missing(), np.nan, column.values + 0.0)  # one NaN and one zero
    bits = values.view(np.uint64) + np.uint64(0x9E3779B97F4A7C15 * (salt + 1) % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))


def _sharing(keys: Array) -> Ints:
    """How many rows have each row's key."""
    _, codes, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    return sizes[codes]


def _beyond_chance(columns: Sequence[Column], keys: Array, sizes: Ints) -> Bools:
    """Coincidences come with near misses, which differ in one column. Copies come without."""
    n = len(keys)
    expected: Floats = np.full(n, float(n))
    near = []
    for j, column in enumerate(columns):
        own = _hashes(column, j)
        alike = _sharing(own)
        others = (alike - sizes + 1) / (n - sizes + 1)
        expected *= others
        misses = _sharing(keys - own) - sizes
        near.append((misses * others / np.maximum(1 - others, 1 / n)).astype(np.float32))
    rare = expected < _RARE
    by_chance = max(expected[rare].sum(), *(part[rare].sum() for part in near)) / 2
    copied = rare & (sizes > 1)
    extra = np.round((1 - 1 / sizes[copied]).sum())
    if not extra or special.pdtrc(extra - 1, 3 * by_chance) > _UNLIKELY:
        return np.zeros(n, dtype=bool)
    return copied
