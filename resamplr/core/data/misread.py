"""Spotting a frame whose file was read wrongly, or holds more than a header and rows."""

import re
from decimal import Decimal
from typing import TYPE_CHECKING

import numpy as np

from resamplr.core.checks import preview, shown
from resamplr.core.data.untidy import looks_like_number
from resamplr.core.errors import DataError

if TYPE_CHECKING:
    from resamplr.core.data.tables import Table

_UNNAMED = re.compile(r"|Unnamed: \d+|_duplicated_\d+|__UNNAMED__\d+")
_TOTAL = re.compile(
    r"\W*((grand|overall|sub)[ -]?)?(tota+l[es]?|sum|s[uo]mme|suma|gesamt\w*)\W*",
    re.IGNORECASE,
)
_NUMBERS = (int, float, np.number, Decimal)
_TITLE_ROWS = 10
_MOST_SUMS = 6
_FEWEST_SUMMED = 6  # fewer numbers, such as 1, 2 and 3, often add up by chance


def check_header(table: "Table", *, arg: str) -> None:
    """Refuse a frame whose names are a whole line of its file, or a title above the header."""
    first, *others = table.names
    named = list(map(_UNNAMED.fullmatch, others)).count(None)
    if 2 * named > len(others):
        return
    # Where rows have more fields than the header, pandas puts the first ones in the index.
    spilled = not others and table.backend == "pandas" and not any(table.native.index.names)
    marks = [] if others else [mark for mark in ";\t|" if mark in first]
    if not (marks or others or (spilled and table.native.index.dtype.kind == "O")):
        return
    rows = [table.row(i) for i in range(min(table.n, _TITLE_ROWS))]
    if spilled:
        labels = table.native.index[:_TITLE_ROWS].to_frame().to_numpy().tolist()
        rows = [[*label, *row] for label, row in zip(labels, rows, strict=True)]
    for mark in marks:
        if any(mark in str(cell) for cell in rows[0]):
            option = "sep" if table.backend == "pandas" else "separator"
            raise DataError(
                f"`{arg}` has only one column, {shown(first)}, so its file was read with the wrong "
                f"separator.\nRead it again with {option}={mark!r}."
            )
    for place, row in enumerate(rows[:-2]):
        words = [cell for cell in row if _is_word(cell)]
        if len(set(words)) == len(row) and (
            (others and not named) or _has_numbers(rows[place + 1 :])
        ):
            option = "skiprows" if table.backend == "pandas" else "skip_rows"
            raise DataError(
                f"`{arg}` seems to have a title, {shown(first)}, in place of its header: the names "
                f"{preview(words, 4)} are in row {place}.\n"
                f"Read the file again, with {option}= the number of lines above those names."
            )


def empty_tail(table: "Table", last: list[object]) -> int:
    """How many rows at the end of a table, whose `last` row is given, have no value."""
    if not all(map(_is_empty, last)):
        return 0
    filled = np.zeros(table.n, dtype=bool)
    for name in table.names:
        column = table.column(name)
        blank = [code for code, level in enumerate(column.levels) if _is_empty(level)]
        filled |= ~(column.missing() | np.isin(column.values, blank))
    return int(filled[::-1].argmax()) if filled.any() else table.n


def check_totals(table: "Table", place: int, row: list[object], *, arg: str) -> None:
    """Refuse a table whose last `row`, at `place`, holds the sums of the rows above it.

    One sum is enough beside a label such as "Total"; without one it takes two.
    """
    if place < 2:
        return
    named = [table.native.index[place]] if table.backend == "pandas" else []
    label = next((t for t in row + named if isinstance(t, str) and _TOTAL.fullmatch(t)), None)
    # Without a label, the row above rules out nearly every honest column unread.
    pairs = zip(table.names, row, table.row(place - 1), strict=True)
    cells = [name for name, cell, above in pairs if _towers(cell, 0 if label else above)]
    needed, fewest = (1, 2) if label else (2, _FEWEST_SUMMED)
    tried = cells[:_MOST_SUMS] if len(cells) >= needed else []
    found = [name for name in tried if _adds_up(table, name, place, fewest)]
    if len(found) >= needed and not (label and _is_a_level(table, row, label)):
        raise DataError(
            f"The last row of `{arg}`{f', {shown(label)},' if label else ''} is a row of totals: "
            f"it holds the sum of the rows above it in {preview(found, 3)}.\n"
            f"Drop it, as in {arg}.head({place})."
        )


def _adds_up(table: "Table", name: str, place: int, fewest: int) -> bool:
    column = table.column(name)
    parts, total = column.values[:place], column.values[place]
    if not (column.is_numeric and total and abs(np.nansum(parts) - total) <= 1e-4 * abs(total)):
        return False
    return int((abs(parts) > 0).sum()) >= fewest


def _is_a_level(table: "Table", row: list[object], label: str) -> bool:
    """Whether other rows have the label too, so that the last is no different from them."""
    names = [name for name, cell in zip(table.names, row, strict=True) if cell is label]
    return any((table.column(name).labels() == label).sum() > 1 for name in names)


def _towers(total: object, part: object) -> bool:
    """Whether `total` is a number, and far larger than `part` if that is one too."""
    if not isinstance(total, _NUMBERS):
        return False
    return not (isinstance(part, _NUMBERS) and abs(float(total)) <= 3 * abs(float(part)))


def _has_numbers(rows: list[list[object]]) -> bool:
    """Whether some column has no words."""
    return any(not any(map(_is_word, cells)) for cells in zip(*rows, strict=True))


def _is_word(cell: object) -> bool:
    return isinstance(cell, str) and not _is_empty(cell) and not looks_like_number(cell)


def _is_empty(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or (isinstance(cell, float) and cell != cell)
