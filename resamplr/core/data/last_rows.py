"""What a file may end with besides its data: empty rows, and a row of totals."""

import re
from decimal import Decimal

import numpy as np

from resamplr.core.checks import preview, shown
from resamplr.core.data.columns import Column
from resamplr.core.data.tables import Table
from resamplr.core.data.untidy import is_empty
from resamplr.core.errors import DataError

_TOTAL = re.compile(
    r"\W*((grand|overall|sub)[ -]?)?(tota+l[es]?|sum|s[uo]mme|suma|gesamt\w*)\W*",
    re.IGNORECASE,
)
_NUMBERS = (int, float, np.number, Decimal)
_MOST_SUMS = 6
_FEWEST_SUMMED = 6  # fewer numbers, such as 1, 2 and 3, often add up by chance


def empty_tail(table: Table, last: list[object]) -> int:
    """How many rows at the end of a table, whose `last` row is given, have no value."""
    if not all(map(is_empty, last)):
        return 0
    filled = np.zeros(table.n, dtype=bool)
    if len(columns := table.readable(table.names)) < len(table.names):
        return 0  # a column of lists, say, may hold something in any row
    for column in columns.values():
        blank = [code for code, level in enumerate(column.levels) if is_empty(level)]
        filled |= ~(column.missing() | np.isin(column.values, blank))
    return int(filled[::-1].argmax()) if filled.any() else table.n


def check_totals(table: Table, place: int, row: list[object], *, arg: str) -> None:
    """Refuse a table whose last `row`, at `place`, holds the sums of the rows above it.

    One sum is enough beside a label such as "Total"; without one it takes two.
    """
    if place < 2:
        return
    named = [table.native.index[place]] if table.backend == "pandas" else []
    label = next((t for t in row + named if isinstance(t, str) and _TOTAL.fullmatch(t)), None)
    needed, fewest = (1, 2) if label else (2, _FEWEST_SUMMED)
    if sum(isinstance(cell, _NUMBERS) for cell in row) < needed:
        return
    # Without a label, the row above rules out nearly every honest column unread.
    pairs = zip(table.names, row, table.row(place - 1), strict=True)
    cells = [name for name, cell, above in pairs if _towers(cell, 0 if label else above)]
    tried = cells[:_MOST_SUMS] if len(cells) >= needed else []
    found = [name for name, own in table.readable(tried).items() if _adds_up(own, place, fewest)]
    if len(found) >= needed and not (label and _is_a_level(table, row, label)):
        raise DataError(
            f"The last row of `{arg}`{f', {shown(label)},' if label else ''} is a row of totals: "
            f"it holds the sum of the rows above it in {preview(found, 3)}.\n"
            f"Drop it, as in {arg}.head({place})."
        )


def _adds_up(column: Column, place: int, fewest: int) -> bool:
    parts, total = column.values[:place], column.values[place]
    if not (column.is_numeric and total):
        return False
    near = abs(parts.sum(where=parts == parts) - total) <= 1e-4 * abs(total)
    return bool(near and (abs(parts) > 0).sum() >= fewest)


def _is_a_level(table: Table, row: list[object], label: str) -> bool:
    """Whether other rows have the label too, so that the last is no different from them."""
    names = [name for name, cell in zip(table.names, row, strict=True) if cell is label]
    return any((table.column(name).labels() == label).sum() > 1 for name in names)


def _towers(total: object, part: object) -> bool:
    """Whether `total` is a number, and far larger than `part` if that is one too."""
    if not isinstance(total, _NUMBERS):
        return False
    return not (isinstance(part, _NUMBERS) and abs(float(total)) <= 3 * abs(float(part)))
