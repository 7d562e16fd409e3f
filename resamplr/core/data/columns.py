"""A column of values in the one form that every layer computes on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from resamplr.core.arrays import Array, Bools, Ints
from resamplr.core.data.levels import collation_order, label_text
from resamplr.core.errors import DataError

Kind = Literal[
    "number",
    "integer",
    "logical",
    "date",
    "datetime",
    "text",
    "factor",
    "ordered",
    "tokenlist",
    "censored",
]

SECONDS_PER_DAY = 86_400

_DESCRIPTIONS = {
    "number": "numbers",
    "integer": "whole numbers",
    "logical": "True and False",
    "date": "dates",
    "datetime": "times",
    "text": "text",
    "factor": "categories",
    "ordered": "ordered categories",
    "tokenlist": "tokens",
    "censored": "censored times",
}


@dataclass(frozen=True, eq=False)
class Column:
    """Values with R's idea of their type. The arrays are shared, so never write to them.

    Text, factors and ordered factors hold integer codes into `levels`, and -1 where missing.
    The rest hold float64, and NaN where missing: logicals as 0 and 1, dates as days since 1970,
    and datetimes as seconds since 1970 in UTC, with their `zone` (its name, if it has one).
    `declared` says that the user fixed the levels; otherwise they are merely the values that the
    whole frame holds.
    """

    values: Array
    kind: Kind = "number"
    levels: tuple[str, ...] = ()
    declared: bool = False
    zone: Any = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_nominal(self) -> bool:
        """Whether the values are codes into `levels`."""
        return self.kind in ("text", "factor", "ordered")

    @property
    def is_numeric(self) -> bool:
        """Whether the values are plain numbers, and not logicals or dates."""
        return self.kind in ("number", "integer")

    @property
    def holds(self) -> str:
        """What the column holds, in words for a message."""
        return _DESCRIPTIONS[self.kind]

    def missing(self) -> Bools:
        """Which rows have no value."""
        return self.values < 0 if self.is_nominal else np.isnan(self.values)

    def take(self, rows: Ints | Bools | slice) -> "Column":
        """The given rows, with all the levels."""
        return Column(self.values[rows], self.kind, self.levels, self.declared, self.zone)

    def labels(self) -> Array:
        """Each row's text, and None where it is missing."""
        factor = self.as_factor()
        return np.array([*factor.levels, None], dtype=object)[factor.values]

    def counts(self) -> Ints:
        """How many rows hold each level."""
        return np.bincount(self.values + 1, minlength=len(self.levels) + 1)[1:]

    def as_factor(self) -> "Column":
        """Codes and levels for any kind; numbers and dates are in their own order."""
        if self.is_nominal:
            return self
        if self.kind == "logical":
            codes = np.nan_to_num(self.values, nan=-1).astype(np.int32)
            return Column(codes, "factor", ("FALSE", "TRUE"), declared=True)
        codes, distinct = rank_values(self.values)
        texts = self._texts(distinct)
        levels = tuple(dict.fromkeys(texts))  # numbers that agree to 15 digits are one level
        factor = Column(codes, "factor", tuple(texts))
        return factor if len(levels) == len(texts) else factor.recode(levels)

    def recode(self, levels: Sequence[str]) -> "Column":
        """The same labels as codes into other `levels`; a label outside them becomes missing."""
        if tuple(levels) == self.levels:
            return self
        position = {level: code for code, level in enumerate(levels)}
        lookup = np.array([position.get(level, -1) for level in self.levels] + [-1], dtype=np.int32)
        return replace(self, values=lookup[self.values], levels=tuple(levels))

    def drop_unused(self) -> "Column":
        """Without the levels that no row holds."""
        return self.recode([self.levels[code] for code in np.flatnonzero(self.counts())])

    def sort_levels(self) -> "Column":
        """With the levels in the order of their text."""
        return self.recode([self.levels[code] for code in collation_order(self.levels)])

    def conform(self, kind: Kind, name: str) -> "Column":
        """A column of new data as the `kind` that it had in training."""
        like = Column(np.empty(0), kind)
        if (
            self.kind == kind
            or (like.is_nominal and self.is_nominal)
            or (like.is_numeric and self.is_numeric)
        ):
            return self
        if like.is_nominal:
            return self.as_factor()
        if self.missing().all():
            return Column(np.full(len(self), np.nan), kind)
        if {kind, self.kind} == {"date", "datetime"}:
            return Column(
                self.values / SECONDS_PER_DAY if kind == "date" else self.values * SECONDS_PER_DAY,
                kind,
            )
        if like.is_numeric and self.kind == "logical":
            return Column(self.values, kind)
        if (
            kind == "logical"
            and self.is_numeric
            and np.isin(self.values[~self.missing()], (0, 1)).all()
        ):
            return Column(self.values, kind)
        raise DataError(
            f"Column {name!r} held {like.holds} in training, "
            f"but holds {self.holds} in the new data.\n"
            "Convert it to the type that it had."
        )

    def as_trained(self, kind: Kind, zone: Any, name: str) -> "Column":
        """`conform`, with times in the `zone` that they had in training."""
        column = self.conform(kind, name)
        if kind not in ("date", "datetime"):
            return column
        if (zone is None) != (self.zone is None) and not self.missing().all():
            raise DataError(
                f"Column {name!r} had {_zone_text(zone)} in training, but has "
                f"{_zone_text(self.zone)} in the new data, so its times could be hours out.\n"
                f"{'Remove' if zone is None else 'Set'} its zone, with pandas' dt.tz_localize or "
                "polars' dt.replace_time_zone."
            )
        return replace(column, zone=zone)

    def _texts(self, values: Array) -> list[str]:
        if self.kind == "date":
            return values.astype("datetime64[D]").astype(str).tolist()
        if self.kind == "datetime":
            stamps = as_stamps(values).astype(str).tolist()
            return [stamp.replace("T", " ").removesuffix(".000000") for stamp in stamps]
        if self.kind == "integer":
            return [
                f"{value + 0:.0f}" if value % 1 == 0 else label_text(value)
                for value in values.tolist()
            ]
        return [label_text(value) for value in values.tolist()]


def _zone_text(zone: object) -> str:
    return "no time zone" if zone is None else f"the time zone {zone}"


def as_stamps(seconds: Array) -> Array:
    """Seconds since 1970 as NumPy's times: in microseconds, unless those would overflow."""
    if (np.abs(seconds) > 9e12).any():
        return np.round(seconds * 1e3).astype("datetime64[ms]")
    return np.round(seconds * 1e6).astype("datetime64[us]")


def text_column(texts: Sequence[str | None]) -> Column:
    """A column of text from Python strings."""
    position: dict[str, int] = {}
    codes = [-1 if text is None else position.setdefault(text, len(position)) for text in texts]
    return Column(np.array(codes, dtype=np.int32), "text", tuple(position)).sort_levels()


def rank_values(values: Array) -> tuple[Ints, Array]:
    """Each number's rank among the distinct numbers (-1 for NaN), and those numbers in order."""
    missing = np.isnan(values)
    present = values[~missing] if missing.any() else values
    low, high = (present.min(), present.max()) if len(present) else (0.0, np.inf)
    with np.errstate(invalid="ignore"):
        steps = (present - low).astype(np.intp)
    if high < low + 4 * len(present) and np.array_equal(steps + low, present):
        used = np.bincount(steps) > 0  # counting beats sorting for ids, years and classes
        ranks, distinct = (np.cumsum(used) - 1)[steps], np.flatnonzero(used) + low
    else:
        distinct, ranks = np.unique(present, return_inverse=True)
    codes = np.full(len(values), -1, dtype=np.int32)
    codes[~missing] = ranks
    return codes, distinct
