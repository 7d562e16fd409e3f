"""Steps that take dates and times apart."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Unpack

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import check_choice
from resamplr.core.data.columns import SECONDS_PER_DAY, Column, Kind
from resamplr.core.data.levels import collation_key
from resamplr.formula.functions.registry import stage
from resamplr.recipes.arguments import Checked, Common, Flag, Label, as_list
from resamplr.recipes.data import PREDICTOR, Data
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned, Part, Tidy, listing
from resamplr.recipes.selectors import Selection

if TYPE_CHECKING:
    from pandas import DatetimeIndex

__all__ = ["step_date", "step_time"]

_FEATURES = ("dow", "month", "year", "doy", "mday", "week", "decimal", "quarter", "semester")
_CLOCK = ("am", "hour", "hour12", "minute", "second", "decimal_day")
_KINDS: dict[str, Kind] = {
    "decimal": "number",
    "second": "number",
    "decimal_day": "number",
    "am": "logical",
}
_LEVELS = {
    "dow": "Sunday Monday Tuesday Wednesday Thursday Friday Saturday",
    "month": "January February March April May June July August September October November "
    "December",
}


def check_choices(value: object, *, arg: str, choices: Sequence[str]) -> tuple[str, ...]:
    """One or more of `choices`, each once."""
    listed = as_list(value) or [value]
    return tuple(dict.fromkeys(check_choice(item, choices, arg=arg) for item in listed))


_Features = Annotated[str | Sequence[str], Checked(partial(check_choices, choices=_FEATURES))]
_Clock = Annotated[str | Sequence[str], Checked(partial(check_choices, choices=_CLOCK))]


@declare("date", depends="nothing", rewrites=False)
def step_date(
    data: Data,
    /,
    *columns: Selection,
    features: _Features = ("dow", "month", "year"),
    abbr: Flag = True,
    label: Flag = True,
    ordinal: Flag = False,
    keep_original_cols: Flag = True,
    role: Label = PREDICTOR,
    **_: Unpack[Common],
) -> Learned:
    """Add parts of dates or times, as they read in the column's own time zone.

    Parameters
    ----------
    features : list of str
        Any of "dow" (the day of the week, from Sunday), "month", "year", "doy", "mday", "week",
        "decimal", "quarter" and "semester".
    abbr, label, ordinal : bool
        Whether days and months have short English names, have names at all, and are ordered.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> sales = pd.DataFrame({"day": pd.to_datetime(["2024-02-29"])})
    >>> rs.recipe("~ day", sales).step_date("day").prep().juice()
             day day_dow day_month  day_year
    0 2024-02-29     Thu       Feb      2024
    """
    levels = {
        feature: tuple(name[:3] if abbr else name for name in names.split())
        for feature, names in _LEVELS.items()
        if label
    }
    parts = _parts(data, columns, features, levels, ordinal)
    ordinals = np.full(len(columns) * len(features), ordinal)
    return Learned(parts, tidy=listing(**_crossed(columns, features), ordinal=ordinals))


@declare("date", depends="nothing", rewrites=False)
def step_time(
    data: Data,
    /,
    *columns: Selection,
    features: _Clock = ("hour", "minute", "second"),
    keep_original_cols: Flag = True,
    role: Label = PREDICTOR,
    **_: Unpack[Common],
) -> Learned:
    """Add parts of the time of day, as it reads in the column's own time zone.

    Parameters
    ----------
    features : list of str
        Any of "am", "hour", "hour12", "minute", "second" and "decimal_day" (hours, from 0 to 24).

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> calls = pd.DataFrame({"at": pd.to_datetime(["2024-02-29 13:30"])})
    >>> rs.recipe("~ at", calls).step_time("at", features=["hour12", "decimal_day"]).prep().juice()
                       at  at_hour12  at_decimal_day
    0 2024-02-29 13:30:00          1            13.5
    """
    parts = _parts(data, columns, features, {}, False)
    return Learned(parts, tidy=listing(**_crossed(columns, features)))


def local_times(column: Column, zone: str | None) -> "DatetimeIndex":
    """Dates or times, as they read in a time zone."""
    import pandas as pd

    seconds = column.values * (SECONDS_PER_DAY if column.kind == "date" else 1)
    return pd.DatetimeIndex(np.round(seconds * 1e6).astype("datetime64[us]"), tz="UTC").tz_convert(
        zone or "UTC"
    )


def _parts(
    data: Data,
    names: Sequence[str],
    features: Sequence[str],
    levels: dict[str, tuple[str, ...]],
    ordinal: bool,
) -> list[Part]:
    return [
        Part(
            (name,),
            tuple(f"{name}_{feature}" for feature in features),
            _calendar(features, levels, ordinal, data[name].zone),
        )
        for name in names
    ]


def _crossed(names: Sequence[str], features: Sequence[str]) -> Tidy:
    terms = [name for name in sorted(names, key=collation_key) for _ in features]
    return {"terms": terms, "value": sorted(features) * len(names)}


@stage
def _calendar(
    features: Sequence[str],
    levels: dict[str, tuple[str, ...]],
    ordinal: bool,
    zone: str | None,
    n: int,
    column: Column,
) -> list[Column]:
    times, made = local_times(column, zone), []
    for feature in features:
        values = np.asarray(_feature(times, feature), dtype=float)
        if feature in levels:
            codes = np.nan_to_num(values).astype(np.int32) - 1
            made.append(Column(codes, "ordered" if ordinal else "factor", levels[feature], True))
        else:
            made.append(Column(values, _KINDS.get(feature, "integer")))
    return made


def _feature(times: "DatetimeIndex", feature: str) -> Floats:
    match feature:
        case "dow":
            return (times.day_of_week + 1) % 7 + 1
        case "week":
            return (times.day_of_year - 1) // 7 + 1
        case "semester":
            return (times.quarter + 1) // 2
        case "am":
            return np.where(times.isna(), np.nan, times.hour < 12)
        case "hour12":
            return (times.hour + 11) % 12 + 1
        case "second":
            return times.second + times.microsecond / 1e6
        case "decimal_day":
            return times.hour + times.minute / 60 + _feature(times, "second") / 3600
        case "decimal":
            years = times.tz_localize(None).to_numpy().astype("datetime64[Y]")
            start, end = (
                type(times)((years + k).astype("datetime64[us]")).tz_localize(
                    times.tz, nonexistent="shift_forward"
                )
                for k in (0, 1)
            )
            return times.year + (times - start) / (end - start)
    return getattr(times, {"doy": "day_of_year", "mday": "day"}.get(feature, feature))
