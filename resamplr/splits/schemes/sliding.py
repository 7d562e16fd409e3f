"""Schemes that fit on earlier rows and assess on later ones."""

import math
from dataclasses import dataclass

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import check_count, check_flag, check_prop, is_number, shown, verb
from resamplr.core.data.frames import FrameT
from resamplr.core.data.snapshots import snapshot
from resamplr.core.data.tables import Table
from resamplr.core.errors import ArgumentError, DataError
from resamplr.splits.clock import (
    Origin,
    Span,
    period_bounds,
    period_numbers,
    read_index,
    shifted,
    ticks,
)
from resamplr.splits.ids import numbered
from resamplr.splits.plans import Ranges
from resamplr.splits.rset import Rset, check_resamples, scheme_along
from resamplr.splits.split import INITIAL, Split
from resamplr.splits.ties import Ties

__all__ = [
    "initial_time_split",
    "rolling_origin",
    "sliding_index",
    "sliding_period",
    "sliding_window",
]


@verb
def initial_time_split(
    data: FrameT,
    prop: float = 3 / 4,
    lag: int = 0,
    *,
    index: str | None = None,
    period: str | None = None,
) -> Split[FrameT]:
    """Train on the first rows, and test on the rest.

    Parameters
    ----------
    data : DataFrame
        A pandas or polars frame, in order of time.
    prop : float, default 0.75
        The share of rows for training, rounded down.
    lag : int, default 0
        As in `rolling_origin`.
    index : str, optional
        A sorted column of times. The cut moves to the nearest place where its value changes.
    period : str, optional
        Cut only between such periods of `index`, as in `sliding_period`.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> visits = pd.DataFrame({"year": [2021] * 3 + [2022] * 4 + [2023] * 3})
    >>> rs.initial_time_split(visits, prop=0.8, index="year")
    <Training/Testing/Total>
    <7/3/10>
    """
    table = snapshot(data, trim=True)
    (cut,) = place_cuts(table, [math.floor(table.n * check_prop(prop))], index, period)
    plan = Ranges(np.array([[0, cut, cut, table.n]]), table.n)
    return Split(
        table, plan, sides=INITIAL, lag=_check_lag(lag, cut), ties=Ties(None, "future", index)
    )


@scheme_along("future")
def rolling_origin(
    data: FrameT,
    initial: int = 5,
    assess: int = 1,
    cumulative: bool = True,
    skip: int = 0,
    lag: int = 0,
) -> Rset[FrameT]:
    """Fit on the rows up to an origin that moves forward, and assess on the next few.

    Parameters
    ----------
    data : DataFrame
        A pandas or polars frame, in order of time.
    initial, assess : int
        How many rows the first split fits on, and how many each assesses on.
    cumulative : bool, default True
        Whether the analysis rows grow, or stay `initial` long.
    skip : int, default 0
        How many origins to pass over between splits.
    lag : int, default 0
        Start each `assessment` frame with so many of the last analysis rows, from which to compute
        lagged predictors. They are never scored.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.rolling_origin(rs.datasets.penguins(), initial=200, assess=50, skip=49)
    Rolling origin forecast resampling
    splits    id
    <200/50>  Slice1
    <250/50>  Slice2
    """
    table, initial = snapshot(data, trim=True), check_count(initial, arg="initial")
    assess, skip = check_count(assess, arg="assess"), check_count(skip, arg="skip", minimum=0)
    if initial + assess > table.n:
        raise ArgumentError(
            f"`initial` and `assess` need {initial + assess:,} rows, but `data` has {table.n:,}.\n"
            "Lower one of them."
        )
    stops = np.arange(initial, table.n - assess + 1, min(skip, table.n) + 1)
    starts = 0 * stops if check_flag(cumulative, arg="cumulative") else stops - initial
    edges = np.column_stack([starts, stops, stops, stops + assess])
    return _slices(table, edges, "Rolling origin forecast resampling", _check_lag(lag, initial))


@scheme_along("future")
def sliding_window(
    data: FrameT,
    *,
    lookback: float = 0,
    assess_start: int = 1,
    assess_stop: float = 1,
    complete: bool = True,
    step: int = 1,
    skip: int = 0,
) -> Rset[FrameT]:
    """Slide a window along the rows.

    Parameters
    ----------
    data : DataFrame
        A pandas or polars frame, in order of time.
    lookback : int or math.inf, default 0
        How many rows before the current one are also fitted on.
    assess_start, assess_stop : int, default 1
        How far after the current row the assessment rows start and stop. The stop may be
        ``math.inf``.
    complete : bool, default True
        Leave out the first splits, for which `lookback` reaches before the data.
    step, skip : int
        Keep every `step`-th split, after dropping the first `skip`.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.sliding_window(rs.datasets.penguins(), lookback=199, assess_stop=50, step=50)
    Sliding window resampling
    splits    id
    <200/50>  Slice1
    <200/50>  Slice2
    """
    table = snapshot(data, trim=True)
    window = Window(lookback, assess_start, assess_stop, complete, step, skip)
    return _slices(table, window.over_rows(table.n), "Sliding window resampling")


@scheme_along("future")
def sliding_index(
    data: FrameT,
    index: str,
    *,
    lookback: Span = 0,
    assess_start: Span = 1,
    assess_stop: Span = 1,
    complete: bool = True,
    step: int = 1,
    skip: int = 0,
) -> Rset[FrameT]:
    """Slide a window along an irregular time column, with a split for each row.

    Rows that share a time give the same split again; `sliding_period` gives it once.

    Parameters
    ----------
    index : str
        A sorted column of numbers, dates or times.
    lookback, assess_start, assess_stop : number, timedelta or pandas.DateOffset
        As in `sliding_window`, but spans of the index. A number counts days for dates, and seconds
        for times.
    data, complete, step, skip
        As in `sliding_window`.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> visits = pd.DataFrame({"day": [1, 2, 4, 5, 6, 7]})
    >>> rs.sliding_index(visits, "day", lookback=2, assess_stop=2)
    Sliding index resampling
    splits  id
    <2/2>   Slice1
    <2/2>   Slice2
    """
    table = snapshot(data, trim=True)
    window = Window(lookback, assess_start, assess_stop, complete, step, skip)
    column = read_index(table, index)
    now, opens = ticks(column), shifted(column, lookback, -1, arg="lookback")
    starts = shifted(column, assess_start, 1, arg="assess_start")
    stops = shifted(column, assess_stop, 1, arg="assess_stop")
    if (opens > now).any():
        raise ArgumentError(f"`lookback` must not be negative, but it is {shown(lookback)}.")
    if (starts <= now).any():
        raise ArgumentError(
            f"`assess_start` must be above 0, not {shown(assess_start)}, or rows that were fitted "
            "on would be scored."
        )
    edges = window.edges(now, now, opens, starts, stops, f"values of {shown(index)}")
    return _slices(table, edges, "Sliding index resampling")


@scheme_along("future")
def sliding_period(
    data: FrameT,
    index: str,
    period: str | None = None,
    *,
    lookback: float = 0,
    assess_start: int = 1,
    assess_stop: float = 1,
    complete: bool = True,
    step: int = 1,
    skip: int = 0,
    every: int = 1,
    origin: Origin = None,
) -> Rset[FrameT]:
    """Slide a window along calendar periods, with a split for each period that has rows.

    Parameters
    ----------
    index : str
        A sorted column of dates or times; without `period`, also of numbers or ordered categories.
    period : str, optional
        "year", "quarter", "month", "week", "day", "hour", "minute", "second" or "millisecond", in
        the column's time zone. "yweek", "yday", "mweek" and "mday" start afresh each year or month.
        "year" also suits a column of whole years. By default each distinct value is one period.
    lookback, assess_start, assess_stop : int
        As in `sliding_window`, but counting periods.
    every : int, default 1
        How many periods count as one.
    origin : date, optional
        Where periods are counted from. The default, 1970-01-01, starts weeks on a Thursday.
    data, complete, step, skip
        As in `sliding_window`.

    Examples
    --------
    >>> import math
    >>> import resamplr as rs
    >>> sales = rs.datasets.ames().sort_values("Year_Sold")
    >>> rs.sliding_period(sales, "Year_Sold", lookback=math.inf, skip=2)
    Sliding period resampling
    splits      id
    <1941/648>  Slice1
    <2589/341>  Slice2
    """
    table = snapshot(data, trim=True)
    window = Window(lookback, assess_start, assess_stop, complete, step, skip)
    periods = period_numbers(read_index(table, index), period, every, origin)
    edges = window.over_periods(periods, f"periods of {shown(index)}")
    return _slices(table, edges, "Sliding period resampling")


@dataclass(frozen=True)
class Window:
    """The arguments that the sliding schemes share."""

    lookback: Span
    assess_start: Span
    assess_stop: Span
    complete: bool
    step: int
    skip: int

    def over_rows(self, n: int) -> Ints:
        """The `Ranges` edges of a split for each of `n` rows."""
        back, start, stop = self._reaches()
        first = back if check_flag(self.complete, arg="complete") and back < math.inf else 0
        kept = range(int(first), n - int(stop if stop < math.inf else 0))[self._kept(start > stop)]
        now = np.arange(kept.start, kept.stop, min(kept.step, n)) if kept else np.arange(0)
        edges = np.add.outer(
            np.array([-min(back, n), 1, min(start, n), min(stop + 1, n)], int), now
        )
        return self._checked(edges.clip(0, n, out=edges).T, n, "rows")

    def over_periods(self, periods: Ints, what: str) -> Ints:
        """The same for each distinct one of these ascending periods."""
        now = periods[np.append(True, np.diff(periods) > 0)].astype(float)
        back, start, stop = self._reaches()
        return self.edges(periods.astype(float), now, now - back, now + start, now + stop, what)

    def edges(
        self, times: Floats, now: Floats, opens: Floats, starts: Floats, stops: Floats, what: str
    ) -> Ints:
        """Splits that fit from `opens` to `now`, and assess from `starts` to `stops`."""
        fits = (stops <= times[-1]) | np.isinf(stops)
        if check_flag(self.complete, arg="complete"):
            fits &= (opens >= times[0]) | np.isinf(opens)
        kept = np.flatnonzero(fits)[self._kept(bool((starts > stops).any()))]
        edges = np.empty((len(kept), 4), dtype=np.min_scalar_type(len(times)))
        for k, values in enumerate([opens, now, starts, stops]):
            edges[:, k] = times.searchsorted(values[kept], "right" if k % 2 else "left")
        return self._checked(edges, 1 + int(np.count_nonzero(np.diff(times))), what)

    def _reaches(self) -> tuple[float, float, float]:
        start = float(check_count(self.assess_start, arg="assess_start"))
        return (
            _reach(self.lookback, "lookback", 0),
            start,
            _reach(self.assess_stop, "assess_stop", 1),
        )

    def _kept(self, backwards: bool) -> slice:
        if backwards:
            raise ArgumentError(
                f"`assess_start` ({self.assess_start}) is after `assess_stop` ({self.assess_stop})."
                "\nRaise `assess_stop`."
            )
        step = check_count(self.step, arg="step")
        return slice(check_count(self.skip, arg="skip", minimum=0), None, step)

    def _checked(self, edges: Ints, count: int, what: str) -> Ints:
        if not len(edges):
            raise ArgumentError(
                f"The window is longer than the data: the {count:,} {what} leave "
                f"no split with lookback={self.lookback}, assess_stop={self.assess_stop} and "
                f"skip={self.skip}.\nLower one of them."
            )
        if (edges[:, 2] == edges[:, 3]).all():
            raise ArgumentError(
                f"No split has a row to assess on: none of the {what} lies from "
                f"{self.assess_start} to {self.assess_stop} after another.\n"
                "Widen `assess_start` and `assess_stop`."
            )
        return edges


def place_cuts(table: Table, cuts: list[int], index: str | None, period: str | None) -> list[int]:
    """Where to cut the rows: at `cuts`, or at the nearest changes of `index` that empty no part."""
    bounds = period_bounds(table, index, period)
    if index is None:
        if np.diff([0, *cuts, table.n]).min() < 1:
            raise ArgumentError(
                f"`prop` leaves a part with none of the {table.n:,} rows. Raise it."
            )
        return cuts
    if len(bounds) < len(cuts) + 2:
        raise DataError(
            f"{len(cuts) + 1} parts need as many times, but {shown(index)} has {len(bounds) - 1}.\n"
            "Name a finer `index` or `period`."
        )
    placed = [0]
    for k, cut in enumerate(cuts):
        room = bounds[bounds > placed[-1]][: k - len(cuts)]
        placed.append(int(room[np.abs(room - cut).argmin()]))
    return placed[1:]


def _reach(value: Span, arg: str, minimum: int) -> float:
    endless = is_number(value) and value == math.inf
    return math.inf if endless else float(check_count(value, arg=arg, minimum=minimum))


def _check_lag(lag: int, fitted: int) -> int:
    if check_count(lag, arg="lag", minimum=0) > fitted:
        raise ArgumentError(f"`lag` is {lag:,}, but only {fitted:,} rows are fitted on. Lower it.")
    return int(lag)


def _slices(table: Table[FrameT], edges: Ints, title: str, lag: int = 0) -> Rset[FrameT]:
    check_resamples(len(edges))
    return Rset(table, Ranges(edges, table.n), numbered("Slice", len(edges)), title, lag=lag)
