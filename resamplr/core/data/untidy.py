"""Spotting text that was meant as numbers, dates or fewer levels."""

import re
import unicodedata
from collections import defaultdict

from resamplr.core.checks import is_number, preview
from resamplr.core.data.columns import Column
from resamplr.core.errors import DataError
from resamplr.core.notes import note

_NUMBER = re.compile(
    r"\s*[-+−(]?[$€£]?\s?(\d[\d.,' \u00a0\u202f]*|[.,]\d+)([eE][-+]?\d+)?[%$€£)]?\s*"
)
_DATE = re.compile(
    r"\s*(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}[- ][A-Za-z]{3,9}[- ,]+\d{2,4}"
    r"|[A-Za-z]{3,9}\.? \d{1,2},? \d{4})([T ,]+\d{1,2}:\d\d.*)?\s*"
)
_FEW_LEVELS = 12
_SAMPLE = 2_000


def describe_text(column: Column) -> str:
    """Advice for text found where numbers were needed; empty if it does not look like numbers."""
    levels = column.levels[:: max(len(column.levels) // _SAMPLE, 1)]
    dates = [level for level in levels if _DATE.fullmatch(level[:80])]
    if len(dates) > len(levels) / 2:
        return (
            f"It holds dates as text, such as {preview(dates[:2])}. Convert it with "
            "pandas.to_datetime or polars' str.to_date, giving the format."
        )
    numbers = [level for level in levels if looks_like_number(level)]
    if len(numbers) <= len(levels) / 2:
        return ""
    strays = [level for level in column.levels if not _is_float(level)]
    cause = f"because of {preview(strays[:3])}" if strays else f"such as {preview(numbers[:2])}"
    return (
        f"It holds numbers as text, {cause}. Convert it, or read the file again with its "
        "decimal mark and its words for missing values."
    )


def check_text(column: Column, name: str) -> None:
    """Refuse text that is really numbers or dates, and note levels that look like one."""
    if column.kind != "text":
        return
    levels = column.levels
    advice = describe_text(column)
    # A few codes such as "1", "2", "3+" are honest categories; measurements are not.
    if advice and (len(levels) > _FEW_LEVELS or any(map(_is_measurement, levels))):
        raise DataError(
            f"Column {name!r} would become {len(levels):,} categories. {advice}\n"
            "If they really are categories, make the column categorical, "
            "or write factor() round it."
        )
    note_twins(column, name)


def note_twins(column: Column, name: str) -> None:
    """Note text whose levels differ only by case or spaces."""
    spellings = defaultdict(list)
    for level in column.levels if column.kind == "text" else ():
        spellings[" ".join(unicodedata.normalize("NFKC", level).casefold().split())].append(level)
    if twins := [level for group in spellings.values() if len(group) > 1 for level in group]:
        note(
            f"Column {name!r} has levels that differ only by case or spaces, and they are kept "
            f"apart: {preview(twins)}. Clean the text if they are the same.",
            location="data",
        )


def looks_like_number(value: object) -> bool:
    """Whether a cell is a number, or text that spells one."""
    if isinstance(value, str):
        return bool(_NUMBER.fullmatch(value[:80]))
    return is_number(value)


def is_empty(cell: object) -> bool:
    """Whether a cell is missing, or blank text."""
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or (isinstance(cell, float) and cell != cell)


def _is_float(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _is_measurement(text: str) -> bool:
    return looks_like_number(text) and bool(re.search(r"[.,]\d", text))
