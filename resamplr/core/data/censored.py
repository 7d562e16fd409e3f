"""Censored times as one column: a time is negated if it was censored, down to -0.0."""

import re

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import plural, preview, shown
from resamplr.core.data.columns import Column
from resamplr.core.errors import DataError

_NAME = r"\s*(?:`([^`]+)`|((?!\d)[\w.]+))\s*"
_PLAIN = re.compile(rf"Surv\({_NAME},{_NAME}\)")


def censored_column(time: Column, status: Column) -> Column:
    """As R's Surv(): an event is True, or 1 beside 0, or 2 beside 1."""
    if not time.is_numeric:
        raise DataError(
            f"The times of Surv() must be numbers, but are {time.holds}.\n"
            "Give the time from the start, as in Surv(as.numeric(end) - as.numeric(start), status)."
        )
    if len(wrong := time.values[(time.values < 0) | np.isinf(time.values)]):
        raise DataError(
            f"The times of Surv() cannot be negative or infinite, but are in "
            f"{plural(len(wrong), 'row')}, the first with {shown(wrong[0])}.\n"
            "Correct those times, or drop the rows."
        )
    events = _events(status)
    signed = np.copysign(time.values, events - 0.5)
    return Column(np.where(np.isnan(events), np.nan, signed), "censored")


def _events(status: Column) -> Floats:
    values = status.values
    for censored in (0, 1) if status.is_numeric or status.kind == "logical" else ():
        if ((values == censored) | (values == censored + 1) | np.isnan(values)).all():
            return values - censored
    levels = status.as_factor().drop_unused().levels
    example = f'"{levels[0]}"' if status.is_nominal and levels else "".join(levels[-1:])
    raise DataError(
        f"The status of Surv() must be 0 and 1, 1 and 2, or False and True, but holds "
        f"{preview(levels)}.\nSay which is the event, as in Surv(time, status == {example})."
    )


def times_and_events(column: Column) -> Floats:
    """A row for each censored time: the time, and 1 for an event or else 0."""
    values = column.values
    events = np.where(np.isnan(values), np.nan, ~np.signbit(values))
    return np.column_stack([np.abs(values), events])


def plain_parts(text: object) -> list[str] | None:
    """The two columns, if the text is as plain as "Surv(time, status)"."""
    found = _PLAIN.fullmatch(text) if isinstance(text, str) else None
    return [name for name in found.groups() if name] if found else None
