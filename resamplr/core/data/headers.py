"""Spotting column names that are not a file's header."""

import re
from collections.abc import Callable

import narwhals as nw

from resamplr.core.checks import preview, shown
from resamplr.core.data.frames import Frame
from resamplr.core.data.untidy import is_empty, looks_like_number
from resamplr.core.errors import DataError

_UNNAMED = re.compile(r"|Unnamed: \d+|_duplicated_\d+|__UNNAMED__\d+")
_TITLE_ROWS = 10


def check_header(
    native: Frame, names: list[str], read_row: Callable[[int], list[object]], *, arg: str
) -> None:
    """Refuse a frame whose names are a whole line of its file, or a title above the header."""
    first, *others = names
    named = list(map(_UNNAMED.fullmatch, others)).count(None)
    if 2 * named > len(others):
        return
    is_pandas = nw.dependencies.is_pandas_dataframe(native)
    # Where rows have more fields than the header, pandas puts the first ones in the index.
    spilled = not others and is_pandas and not any(native.index.names)
    marks = [] if others else [mark for mark in ";\t|" if mark in first]
    if not (marks or others or (spilled and native.index.dtype.kind == "O")):
        return
    rows = [read_row(i) for i in range(min(len(native), _TITLE_ROWS))]
    if spilled:
        labels = native.index[:_TITLE_ROWS].to_frame().to_numpy().tolist()
        rows = [[*label, *row] for label, row in zip(labels, rows, strict=True)]
    for mark in marks:
        if any(mark in str(cell) for cell in rows[0]):
            option = "sep" if is_pandas else "separator"
            raise DataError(
                f"`{arg}` has only one column, {shown(first)}, so its file was read with the wrong "
                f"separator.\nRead it again with {option}={mark!r}."
            )
    for place, row in enumerate(rows[:-2]):
        words = [cell for cell in row if _is_word(cell)]
        if len(set(words)) == len(row) and (
            (others and not named) or _has_numbers(rows[place + 1 :])
        ):
            option = "skiprows" if is_pandas else "skip_rows"
            raise DataError(
                f"`{arg}` seems to have a title, {shown(first)}, in place of its header: the names "
                f"{preview(words, 4)} are in row {place}.\n"
                f"Read the file again, with {option}= the number of lines above those names."
            )


def _has_numbers(rows: list[list[object]]) -> bool:
    """Whether some column has no words."""
    return any(not any(map(_is_word, cells)) for cells in zip(*rows, strict=True))


def _is_word(cell: object) -> bool:
    return isinstance(cell, str) and not is_empty(cell) and not looks_like_number(cell)
