"""Finding copied rows, and telling them from rows that are equal by coincidence."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from resamplr.core.arrays import Array, Bools, Ints
from resamplr.core.data.columns import Column
from resamplr.core.data.tables import Table

_RARE = 0.05
_UNLIKELY = 0.01


def originals(table: Table) -> Ints:
    """Each row's position, or for a copy the position of the first row like it.

    Columns that merely number or name the rows are ignored, if enough is left to go by.
    """
    columns = list(table.readable(table.names).values())
    content = [column for column in columns if not _numbers_rows(column)]
    if sum(column.is_numeric for column in content) >= 2:
        columns = content
    rows, keys = np.arange(table.n), np.zeros(table.n, dtype=np.uint64)
    for j, column in enumerate(columns):
        keys += _hashes(column, j)
    if len(columns) < 2 or np.diff(np.sort(keys)).all():
        return rows
    _, first, codes, sizes = np.unique(keys, True, True, True)
    distinct = [column.take(first) for column in columns]
    return np.where(_copied(distinct, keys[first], sizes)[codes], first[codes], rows)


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


def _others_with(keys: Array, sizes: Ints) -> Array:
    """For each distinct row, how many rows that differ from it have its key."""
    codes = np.unique(keys, return_inverse=True)[1]
    return np.bincount(codes, sizes)[codes] - sizes


def _copied(columns: Sequence[Column], keys: Array, sizes: Ints) -> Bools:
    """Which distinct rows, of which there are `sizes`, repeat more than chance explains.

    A row may have a twin by chance if its values are common, or if it has near misses: rows that
    differ from it in one column. Copies come with neither.
    """
    n = sizes.sum()
    twins, near = np.full(len(keys), float(n)), []
    for j, column in enumerate(columns):
        own = _hashes(column, j)
        alike = _others_with(own, sizes)
        share = (alike + min(alike.mean() + 1 / n, 1)) / (n - sizes + 1)
        blank = column.missing() if column.is_nominal else ~(np.abs(column.values) > 0)
        twins *= np.where(blank, 1, share)  # zeros and gaps pile up in any data
        odds = share / np.maximum(1 - share, 1 / n)
        near.append((_others_with(keys - own, sizes) * odds).astype(np.float32))
    rare = twins < _RARE
    pairs = max(part[rare] @ sizes[rare] for part in (twins, *near)) / 2
    extra = (sizes[rare] - 1).sum()
    return rare & bool(extra and special.pdtrc(extra - 1, 3 * pairs) < _UNLIKELY)
