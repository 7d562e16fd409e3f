"""Reading a column as time: its order, its calendar periods, and spans of it."""

import datetime as dt
import math
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from resamplr.core.arrays import Floats, Ints, bounds_of
from resamplr.core.checks import check_choice, check_count, is_number, shown
from resamplr.core.data.columns import SECONDS_PER_DAY, Column, rank_values
from resamplr.core.data.tables import Table
from resamplr.core.data.untidy import describe_text
from resamplr.core.errors import ArgumentError, DataError
from resamplr.splits.units import complete_column

if TYPE_CHECKING:
    import pandas as pd

# Each period as a count of months, of local days, of microseconds, or of days that start afresh
# every so many months.
_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_DAYS = {"week": 7, "day": 1}
_TICKS = {"hour": 3_600_000_000, "minute": 60_000_000, "second": 1_000_000, "millisecond": 1_000}
_RESTARTED = {"yweek": (7, 12), "yday": (1, 12), "mweek": (7, 1), "mday": (1, 1)}
PERIODS = (*_MONTHS, *_DAYS, *_TICKS, *_RESTARTED)

Origin: TypeAlias = str | int | dt.date | np.datetime64 | None
Span: TypeAlias = "float | dt.timedelta | np.timedelta64 | pd.DateOffset"


def read_index(table: Table, index: str, *, ascending: bool = True) -> Column:
    """A column of numbers, dates, times or ordered categories, with none missing."""
    name = table.check_name(index, arg="index")
    column = complete_column(table, name, arg="index", fix="fill in their time")
    if column.kind in ("text", "logical") or (
        column.kind == "factor" and not (table.backend == "polars" and column.declared)
    ):
        advice = describe_text(column) or "Convert it to numbers, dates or ordered categories."
        raise DataError(f"`index` names {name!r}, whose {column.holds} cannot tell time.\n{advice}")
    values = column.values
    if np.isinf(values).any():
        raise DataError(f"`index` names {name!r}, which holds an infinity.\nDrop those rows.")
    if ascending and (back := values[1:] < values[:-1]).any():
        sort = "sort_values" if table.backend == "pandas" else "sort"
        raise DataError(
            f"`index` names {name!r}, which is not sorted in ascending order: it goes back at "
            f"position {back.argmax() + 1}.\nSort the rows first: data.{sort}({name!r})."
        )
    return column


def period_numbers(
    column: Column, period: str | None, every: int = 1, origin: Origin = None
) -> Ints:
    """Each row's period, numbered so that neighbouring periods differ by one."""
    every = check_count(every, arg="every")
    if period is None:
        if origin is not None:
            raise ArgumentError('`origin` needs a `period` to count, such as period="year".')
        return rank_values(column.values.astype(float))[0].astype(np.int64) // every
    check_choice(period, PERIODS, arg="period")
    if column.kind not in ("date", "datetime"):
        return _plain_years(column, period, every, origin)
    start = _origin(origin, column.zone)
    if period in _TICKS:
        return (ticks(column) - round(start.timestamp() * 1e6)) // (_TICKS[period] * every)
    days = _stamps(column).tz_localize(None).to_numpy().astype("datetime64[D]")
    first = np.datetime64(start.date(), "D")
    if period in _DAYS:
        return (days - first).astype(np.int64) // (_DAYS[period] * every)
    months = (days.astype("datetime64[M]") - first.astype("datetime64[M]")).astype(np.int64)
    if period in _MONTHS:
        months += start.month - 1 if period == "year" else 0  # years always start in January
        return months // (_MONTHS[period] * every)
    length, cycle = _RESTARTED[period]
    turns = np.arange(months.min() // cycle - 1, months.max() // cycle + 2) * cycle
    opening = first.astype("datetime64[M]") + turns
    starts = opening.astype("datetime64[D]") + (start.day - 1 if cycle > 1 else 0)
    starts = np.minimum(starts, (opening + 1).astype("datetime64[D]") - 1).astype(np.int64)
    length, within = length * every, np.searchsorted(starts, days.astype(np.int64), "right") - 1
    passed = bounds_of(-(-np.diff(starts) // length))
    return passed[within] + (days.astype(np.int64) - starts[within]) // length


def period_bounds(table: Table, index: str | None, period: str | None = None) -> Ints:
    """Where each time or period starts, then where the last ends. With no index, a row is one."""
    if index is None:
        if period is not None:
            raise ArgumentError(f"`period` is {shown(period)}, so `index` must name the dates.")
        return np.arange(table.n + 1)
    periods = period_numbers(read_index(table, index), period)
    return np.concatenate([[0], np.flatnonzero(np.diff(periods)) + 1, [table.n]])


def ticks(column: Column) -> Floats:
    """The values in a form that compares exactly: dates and times as whole microseconds."""
    unit = _unit(column)
    return column.values if unit == 1 else np.round(column.values * unit).astype(np.int64)


def shifted(column: Column, span: Any, sign: int, *, arg: str) -> Floats:
    """The `ticks` of each value plus or minus a span: a number, a timedelta or a DateOffset."""
    import pandas as pd

    unit = _unit(column)
    if is_number(span) and not isinstance(span, np.timedelta64):
        if span == math.inf:
            return np.full(len(column), sign * span)
        return ticks(column) + sign * (float(span) if unit == 1 else np.round(float(span) * unit))
    if unit > 1 and isinstance(span, dt.timedelta | np.timedelta64):
        return ticks(column) + sign * (pd.Timedelta(span) / pd.Timedelta(1, "us"))
    if unit > 1 and isinstance(span, pd.offsets.BaseOffset):
        moved = _stamps(column).tz_localize(None) + sign * span
        earlier = np.ones(len(moved), dtype=bool)
        local = moved.tz_localize(column.zone, ambiguous=earlier, nonexistent="shift_forward")
        return local.as_unit("us").asi8
    kinds = "a number, a timedelta or a pandas.DateOffset" if unit > 1 else "a number"
    raise ArgumentError(
        f"`{arg}` must be {kinds} for an index of {column.holds}, not {shown(span)}."
    )


def _unit(column: Column) -> int:
    return {"date": SECONDS_PER_DAY * 1_000_000, "datetime": 1_000_000}.get(column.kind, 1)


def _stamps(column: Column) -> "pd.DatetimeIndex":
    import pandas as pd

    stamps = pd.DatetimeIndex(ticks(column).astype("datetime64[us]"))
    return stamps.tz_localize("UTC").tz_convert(column.zone) if column.zone else stamps


def _origin(origin: Origin, zone: str | None) -> "pd.Timestamp":
    import pandas as pd

    given = "1970-01-01" if origin is None else origin
    try:
        start = pd.Timestamp(given) if isinstance(given, str | dt.date | np.datetime64) else pd.NaT
    except ValueError:
        start = pd.NaT
    if start is pd.NaT:
        raise ArgumentError(f'`origin` must be a date such as "2024-01-01", not {shown(origin)}.')
    if start.tz and zone:
        return start.tz_convert(zone)
    return start.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")


def _plain_years(column: Column, period: str, every: int, origin: Any) -> Ints:
    years = column.values
    if period != "year" or not column.is_numeric or (years % 1).any() or abs(years).max() > 9999:
        raise DataError(
            f"`period` is {period!r}, but `index` holds {column.holds}, which are neither dates "
            "nor years.\nConvert it to dates, or leave out `period` to make each value one period."
        )
    first = (
        int(origin) if is_number(origin) and math.isfinite(origin) else _origin(origin, None).year
    )
    return (years.astype(np.int64) - first) // every
