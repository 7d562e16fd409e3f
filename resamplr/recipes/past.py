"""Reading a column at earlier times, and only as far as a forecast could know it.

The origin of a forecast is the time of the last training row. A predictor may be read at any time,
since new rows bring theirs. An outcome is never read after the origin.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from resamplr.core.arrays import Bools, Floats, Ints
from resamplr.core.checks import plural, preview, suggest
from resamplr.core.data.columns import SECONDS_PER_DAY, Column, rank_values
from resamplr.core.errors import ArgumentError, ColumnError, DataError
from resamplr.core.notes import note, silenced
from resamplr.recipes.data import Data, with_levels
from resamplr.splits.clock import period_numbers
from resamplr.splits.plans import Plan
from resamplr.splits.units import groups_of

_OPENING = 10

STATISTICS: dict[str, Callable[..., Floats]] = {
    "mean": np.nanmean,
    "median": np.nanmedian,
    "max": np.nanmax,
    "min": np.nanmin,
    "sum": np.nansum,
    "prod": np.nanprod,
    "sd": np.nanstd,
    "var": np.nanvar,
}


@dataclass(frozen=True)
class Clock:
    """Numbers the times of an `index`, so that a lag of 1 is a difference of 1.

    A step lasts `every` periods, and starts `phase` periods after a multiple of that. Without an
    index, a row's time is its position.
    """

    index: str | None
    period: str | None = None
    every: int = 1
    phase: int = 0

    @classmethod
    def learn(cls, data: Data, index: str | None, period: str | None) -> "Clock":
        """Dates and times with no `period` go at the widest spacing that suits all of them."""
        if index is None or period or _key(data, index, "index").kind not in ("date", "datetime"):
            return cls(index, period)
        column = data[index].take(np.unique(data[index].values, return_index=True)[1])
        for period in ("month", "day", "millisecond"):
            numbers = period_numbers(column, period)
            if np.diff(numbers).all() and (period != "month" or _is_monthly(column)):
                break
        every = max(int(np.gcd.reduce(np.diff(numbers))), 1)
        return cls(index, period, every, int(numbers[0] % every))

    def read(self, data: Data) -> Ints:
        """The time of each row."""
        if self.index is None or not len(data):
            return data.rows.astype(np.int64)
        column = _key(data, self.index, "index")
        if self.period:
            times, left = np.divmod(period_numbers(column, self.period) - self.phase, self.every)
            if left.any():
                raise DataError(
                    f"The training rows of {self.index!r} are {plural(self.every, self.period)} "
                    f"apart, but {column.labels()[left.argmax()]} falls between those times.\n"
                    'Say what a lag counts, as in period="day".'
                )
            return times
        if column.kind in ("text", "logical") or (column.is_nominal and not column.declared):
            raise DataError(
                f"`index` names {self.index!r}, whose {column.holds} cannot tell time.\n"
                "Convert it to whole numbers, dates or ordered categories."
            )
        if not np.isfinite(column.values).all() or (column.values % 1).any():
            raise DataError(
                f"`index` names {self.index!r}, which holds numbers that are not whole.\n"
                "Number the periods 1, 2, 3, and put this step before any that rescales them."
            )
        return column.values.astype(np.int64)


@dataclass(frozen=True, eq=False)
class Series:
    """The values of a column, each with its time and its `groups`."""

    times: Ints
    groups: tuple[Column, ...]
    column: Column

    def take(self, rows: Ints | Bools) -> "Series":
        """Some of the values, with no levels of the groups that are left out."""
        groups = (group.take(rows) for group in self.groups)
        used = tuple(group.drop_unused() if group.is_nominal else group for group in groups)
        return Series(self.times[rows], used, self.column.take(rows))

    def then(self, other: "Series") -> "Series":
        """With another's values after its own."""
        groups = tuple(map(_joined, self.groups, other.groups))
        return Series(
            np.append(self.times, other.times), groups, _joined(self.column, other.column)
        )


@dataclass(frozen=True, eq=False)
class Past:
    """Makes a column for each of the `lags` of the column `name`, or one `statistic` of them all.

    `guarded` says that the column is the outcome or comes from it. `history` holds the last
    training values, as far back from the `origin` as a forecast can reach. Without an index,
    `opening` holds a predictor's first few, by which the training rows are told from later ones.
    `start` is the time of the first training row.
    """

    name: str
    clock: Clock
    groups: tuple[str, ...]
    lags: tuple[int, ...]
    guarded: bool
    origin: int
    history: Series
    opening: Floats
    statistic: str | None = None
    na_rm: bool = True
    default: float | None = None
    start: int = 0

    @classmethod
    def learn(
        cls, data: Data, name: str, clock: Clock, groups: tuple[str, ...], lags: tuple[int, ...]
    ) -> "Past":
        """From the training rows."""
        times = clock.read(data)
        column = data.laid_out([name])[name]
        whole = Series(times, tuple(_key(data, group, "group") for group in groups), column)
        origin, guarded = int(times.max()), data.reveals(name)
        history = whole.take(times > origin - max(lags))
        opening = column.values[: 0 if clock.index or guarded else _OPENING].copy()
        return cls(
            name, clock, groups, lags, guarded, origin, history, opening, start=int(times.min())
        )

    def __call__(self, data: Data) -> list[Column]:
        """The new columns of some rows."""
        own = self._series(data, placed=data.whole is not None)
        known = own if data.whole is None else self._series(data.whole, placed=True)
        if self.guarded:
            if len(data) and not data.shared:
                self._check_horizon(self.origin, own.times, None if data.whole is None else known)
            known = known.take(known.times <= self.origin)
        given = len(known.times)
        if self.clock.index or (data.whole is None and not self._starts_over(own)):
            known = known.then(self.history)
        values, held = self._looked_up(own, known, given)
        if data.whole is None and (short := self._cut_short(own.times, held)).any():
            note(
                f"No earlier value of {self.name!r} is known for "
                f"{plural(int(short.sum()), 'new row')}: the group is new, or rows are absent. "
                + ("Put those rows in the new data." if self.clock.index else "Name an `index`."),
                location="preprocessor",
            )
        if self.statistic:
            return [Column(self._summarised(values))]
        if self.default is not None:
            values = np.where(held, values, self.default)
        if known.column.is_nominal:
            values = np.nan_to_num(values, nan=-1).astype(np.int32)
        like = known.column if self.default is None else Column(np.empty(0))
        return [replace(like, values=row) for row in np.ascontiguousarray(values.T)]

    def check_plan(self, data: Data, plan: Plan) -> None:
        """Refuse splits of these rows in which a lag would give an unknown outcome away."""
        if not self.guarded:
            return
        every, times = self._series(data, placed=True), np.full(plan.n, np.nan)
        times[data.rows] = every.times
        every = every.take(np.unique(every.times, return_index=True)[1])
        forecasts = []
        for sides in plan.sides(np.arange(len(plan))):
            fitted, held_out = (own[~np.isnan(own)] for own in (times[rows] for rows in sides))
            if len(fitted) and len(held_out):
                if held_out.min() <= fitted.max():
                    raise ArgumentError(
                        f"These splits assess on rows that are no later than some that they fit "
                        f"on, so earlier values of the outcome {self.name!r} would give the "
                        "answers away.\nSplit by time, with sliding_period(), rolling_origin(), "
                        "panel_cv() or initial_time_split(), on rows in order of time."
                    )
                forecasts.append((int(fitted.max()), int(held_out.max())))
        for origin, last in sorted(forecasts, key=lambda pair: pair[0] - pair[1]):
            self._check_horizon(origin, np.array([last]), every)

    def _cut_short(self, times: Ints, held: Bools) -> Bools:
        """Which new rows lack a value, and are forecasts or reach training times not given."""
        wanted = times[:, None] - np.array(self.lags)
        unseen = (wanted >= self.start) & (wanted < times.min(initial=self.origin))
        return np.any(~held & (unseen | (times > self.origin)[:, None]), axis=1)

    def _starts_over(self, own: Series) -> bool:
        count = min(len(own.times), len(self.opening))
        first = own.column.values[:count]
        return count > 0 and np.array_equal(first, self.opening[:count], equal_nan=True)

    def _check_horizon(self, origin: int, times: Ints, table: Series | None) -> None:
        """A time at which the whole `table` has no row gives nothing away."""
        horizon, lag = int(times.max()) - origin, min(self.lags)
        if horizon <= lag or (
            table and not ((table.times > origin) & (table.times <= origin + horizon - lag)).any()
        ):
            return
        unit = "period" if self.clock.index else "row"
        fix = f"assess at most {plural(lag, unit)} ahead"
        if table is None:
            fix = "fit again once those outcomes are in"
            fix += "" if self.clock.index else ". If these rows are not new, name an `index`"
        raise ArgumentError(
            f"A lag of {lag:,} is shorter than the horizon: rows lie up to "
            f"{plural(horizon, unit)} after the last training row, so they would read values of "
            f"the outcome {self.name!r} that are not yet known.\n"
            f"Use lags of at least {horizon:,}, as in lag={horizon}, or {fix}."
        )

    def _series(self, data: Data, *, placed: bool) -> Series:
        """Unless `placed` in the training rows' table, rows with no index follow those."""
        times, like = self.clock.read(data), self.history.column
        if self.clock.index is None and not placed:
            times = times + self.origin + 1
        column = data.laid_out([self.name]).columns.get(self.name)
        if column is None:
            column = replace(like, values=np.full(len(data), -1 if like.is_nominal else np.nan))
        groups = tuple(_key(data, group, "group") for group in self.groups)
        return Series(times, groups, with_levels(column, like) if like.is_nominal else column)

    def _looked_up(self, own: Series, known: Series, given: int) -> tuple[Floats, Bools]:
        """By row and lag, the value, and whether there is a row at that time.

        Where two rows have a value for one time, those of the caller come before the `history`.
        """
        wanted = own.times[:, None] - np.array(self.lags)
        if not len(own.times) or not len(known.times):
            return np.full(wanted.shape, np.nan), np.zeros(wanted.shape, dtype=bool)
        both = own.then(known)
        codes = [g.values if g.is_nominal else rank_values(g.values)[0] for g in both.groups]
        units = groups_of(*codes).codes if codes else np.zeros(len(both.times), dtype=int)
        moments, ranks = np.unique(known.times, return_inverse=True)
        mine, theirs = np.split(units.astype(np.int64) * len(moments), [len(own.times)])
        keys, gaps = theirs + ranks, known.column.missing()
        values = np.where(gaps, np.nan, known.column.values)
        self._check_single(known, keys, values, given)
        order = np.lexsort((gaps, keys))
        places = moments.searchsorted(wanted).clip(max=len(moments) - 1)
        sought = mine[:, None] + places
        found = order[keys[order].searchsorted(sought).clip(max=len(order) - 1)]
        held = (moments[places] == wanted) & (keys[found] == sought)
        return np.where(held, values[found], np.nan), held

    def _check_single(self, known: Series, keys: Ints, values: Floats, given: int) -> None:
        """Refuse two values for one time, among the first `given`. A row's copies agree."""
        rows = np.flatnonzero(~np.isnan(values[:given]))
        rows = rows[np.argsort(keys[rows], kind="stable")]
        if (clash := (np.diff(keys[rows]) == 0) & (values[rows][1:] != values[rows][:-1])).any():
            labels = [group.labels()[rows[clash.argmax()]] for group in known.groups]
            raise DataError(
                f"Several rows{f' of the group {preview(labels)}' * bool(labels)} share one time "
                f"of {self.clock.index!r}, so {self.name!r} has no single value to look back to.\n"
                "Name the columns that tell the series apart in `group`, give a shorter `period`, "
                "or combine those rows."
            )

    def _summarised(self, values: Floats) -> Floats:
        assert self.statistic
        spread = self.statistic in ("sd", "var")
        counts = (~np.isnan(values)).sum(axis=1)
        enough = counts >= max(1 + spread, 0 if self.na_rm else len(self.lags))
        found = np.full(len(values), np.nan)
        with silenced(RuntimeWarning):
            options = {"ddof": 1} if spread else {}
            found[enough] = STATISTICS[self.statistic](values[enough], axis=1, **options)
        return found


def _key(data: Data, name: str, arg: str) -> Column:
    """A column that says where each row belongs."""
    if name not in data.columns:
        raise ColumnError(
            f"`{arg}` names {name!r}, which these rows lack. {suggest(name, data.columns)}\n"
            "It must be in the recipe's formula and in any new data, and no earlier step may "
            f'remove it. To keep it from the model, use update_role({name!r}, new_role="id").'
        )
    if (gaps := data[name].missing()).any():
        raise DataError(
            f"`{arg}` names {name!r}, which is missing in {plural(int(gaps.sum()), 'row')}.\n"
            "Drop those rows, or fill it in."
        )
    return data[name]


def _is_monthly(column: Column) -> bool:
    """Whether some times all fall on one day of the month, or on the last where it is too short."""
    day = 1 if column.kind == "date" else SECONDS_PER_DAY
    months, days = period_numbers(column, "month"), period_numbers(column, "day")
    dates = days - months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
    last = period_numbers(replace(column, values=column.values + day), "month") > months
    return bool(((dates == dates.max()) | last).all())


def _joined(first: Column, second: Column) -> Column:
    if first.is_nominal:
        second = with_levels(second.as_factor(), first)
    return replace(
        second if first.is_nominal else first, values=np.append(first.values, second.values)
    )
