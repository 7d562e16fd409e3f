"""Strata: the classes or quantile bins within which rows are drawn."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from resamplr.core.arrays import Ints, group_rows, quantiles
from resamplr.core.checks import check_count, check_number
from resamplr.core.columns import Column
from resamplr.core.errors import DataError
from resamplr.core.notes import note
from resamplr.core.streams import Stream
from resamplr.core.tables import Table

RARE = 0.1
_CLASSES_UP_TO = 5
_BIN_DEPTH = 20


@dataclass(frozen=True, eq=False)
class Strata:
    """A stratum per row, and -1 for rows that are dealt to a stratum at random.

    `rare` says that rsample would have pooled a class away, so its rows need not be matched.
    """

    codes: Ints
    count: int
    rare: bool = False

    def deal(self, stream: Stream) -> list[Ints]:
        """The rows of each stratum."""
        codes, loose = self.codes, self.codes < 0
        if loose.any():
            codes = codes.copy()
            codes[loose] = stream.integers(self.count, int(loose.sum()))
        return [rows for rows in group_rows(codes, self.count) if len(rows)]


def find_strata(table: Table, strata: Any, breaks: int, pool: float | None) -> Strata | None:
    """The strata that a scheme's `strata`, `breaks` and `pool` arguments describe."""
    breaks = check_count(breaks, arg="breaks", minimum=2)
    if pool is not None:
        check_number(pool, arg="pool", minimum=0, maximum=1)
    if strata is None:
        return None
    column = table.column(strata, arg="strata")
    if column.missing().all():
        raise DataError(f"`strata` names {strata!r}, in which every value is missing.")
    if column.is_nominal or _has_few_values(column):
        return _classes(column.as_factor().drop_unused().sort_levels(), strata, pool)
    return _bins(column, strata, breaks)


def _has_few_values(column: Column) -> bool:
    parts = (column.values[:100], column.values)
    return all(len(np.unique(part[part == part])) <= _CLASSES_UP_TO for part in parts)


def _classes(column: Column, name: str, pool: float | None) -> Strata:
    counts = column.counts()
    shares = counts / len(column)
    if pool is None:
        if (counts == 1).sum() > len(column) / 2:
            raise DataError(
                f"`strata` names {name!r}, but {(counts == 1).sum():,} of its {len(column):,} rows "
                "are alone in their class, so nothing can be spread evenly.\n"
                "Stratify on a column with fewer classes; if it holds numbers as text, convert it."
            )
        return Strata(column.values, len(counts), rare=bool((shares < RARE).any()))
    if (shares < pool).all():
        return _unstratified(len(column), f"Every class of {name!r} is rarer than `pool`")
    kept = [level for level, share in zip(column.levels, shares, strict=True) if share >= pool]
    return Strata(column.recode(kept).values, len(kept))


def _bins(column: Column, name: str, breaks: int) -> Strata:
    n, values = len(column), column.values
    if n // _BIN_DEPTH < 2:
        return _unstratified(n, f"{n} rows are too few to cut {name!r} into bins of {_BIN_DEPTH}")
    if n // _BIN_DEPTH < breaks:
        breaks = n // _BIN_DEPTH
        note(f"{name!r} is cut into {breaks} bins, so that each has {_BIN_DEPTH} rows.")
    edges = np.unique(quantiles(values, np.arange(breaks + 1) / breaks))
    codes = np.searchsorted(edges[1:-1], values)
    codes[np.isnan(values)] = -1
    return Strata(codes, len(edges) - 1)


def _unstratified(n: int, cause: str) -> Strata:
    note(f"{cause}, so the rows are not stratified.")
    return Strata(np.zeros(n, dtype=np.int32), 1)
