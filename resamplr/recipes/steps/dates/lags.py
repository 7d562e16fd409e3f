"""Steps that make predictors of a series' earlier values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Unpack

import numpy as np

from resamplr.core.checks import check_count, plural, preview, shown
from resamplr.core.errors import ArgumentError, DataError
from resamplr.recipes.arguments import (
    Checked,
    Common,
    Count,
    Flag,
    Label,
    Number,
    as_list,
    at_least,
    check_label,
    one_of,
)
from resamplr.recipes.data import PREDICTOR, Data
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned, Part, Tidy, check_size, listing
from resamplr.recipes.past import STATISTICS, Clock, Past
from resamplr.recipes.selectors import Selection
from resamplr.splits.clock import PERIODS

__all__ = ["step_lag", "step_window"]


def _check_lags(value: object, *, arg: str) -> tuple[int, ...]:
    listed = value if isinstance(value, list | tuple | range | np.ndarray) else [value]
    if not len(listed):
        raise ArgumentError(f"`{arg}` must hold at least one lag, not {shown(value)}.")
    check_size(len(listed), 1, "The lags", "Ask for fewer")
    return tuple(dict.fromkeys(check_count(lag, arg=arg) for lag in listed))


def _check_names(value: object, *, arg: str) -> tuple[str, ...]:
    return tuple(check_label(name, arg=arg) for name in as_list(value))


_Names = Annotated[str | Sequence[str], Checked(_check_names)]
_Period = Annotated[str, one_of(*PERIODS)]


@declare(rewrites=False, looks_back=True)
def step_lag(
    data: Data,
    /,
    *columns: Selection,
    lag: Annotated[int | Sequence[int], Checked(_check_lags)] = 1,
    prefix: Label = "lag_",
    default: Number | None = None,
    index: Label | None = None,
    group: _Names | None = None,
    period: _Period | None = None,
    keep_original_cols: Flag = True,
    role: Label = PREDICTOR,
    **_: Unpack[Common],
) -> Learned:
    """Add each column's earlier values, as ``lag_1_x`` and so on.

    Held-out and new rows look back to the rows before them, but never to an outcome that comes
    after the last training row. For the outcome, a lag shorter than the horizon is refused, and so
    are splits that are not in order of time.

    Parameters
    ----------
    lag : int or list of int, default 1
        How many periods to look back; without `index`, how many rows.
    default : float, optional
        The value where there is no row at that time. By default it is missing.
    index : str, optional
        A column of whole numbers, dates, times or ordered categories. The rows may then be in any
        order, and may skip times.
    group : str or list of str, optional
        The columns that tell series apart. It needs `index`.
    period : str, optional
        What a lag counts, as in `sliding_period`. By default it is 1 for numbers, and for dates and
        times the spacing of the training rows, such as 7 days or 3 months.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> sales = pd.DataFrame({"year": [2024, 2021, 2022], "sold": [9.0, 4.0, 6.0]})
    >>> rs.recipe("sold ~ year", sales).step_lag("sold", lag=[1, 2], index="year").prep().juice()
       year  sold  lag_1_sold  lag_2_sold
    0  2024   9.0         NaN         6.0
    1  2021   4.0         NaN         NaN
    2  2022   6.0         4.0         NaN
    """
    lags = _check_lags(lag, arg="lag")
    check_size(len(lags) * len(columns), len(data), "The lags", "Ask for fewer")
    clock, groups = _series_of(data, index, group, period)
    parts = []
    for name in columns:
        if data[name].kind == "tokenlist" or (default is not None and not data[name].is_numeric):
            raise DataError(
                f"Column {name!r} holds {data[name].holds}.\n"
                "Tokens have no lags, and only numbers take a `default`."
            )
        past = replace(Past.learn(data, name, clock, groups, lags), default=default)
        parts.append(Part((name,), tuple(f"{prefix}{k}_{name}" for k in lags), past))
    return _learned(data, parts, listing(terms=list(columns)))


@declare("numeric", rewrites=False, looks_back=True)
def step_window(
    data: Data,
    /,
    *columns: Selection,
    size: Count = 3,
    na_rm: Flag = True,
    statistic: Annotated[str, one_of(*STATISTICS)] = "mean",
    names: _Names | None = None,
    lag: Annotated[int, at_least(0)] | None = None,
    index: Label | None = None,
    group: _Names | None = None,
    period: _Period | None = None,
    keep_original_cols: Flag = True,
    role: Label = PREDICTOR,
    **_: Unpack[Common],
) -> Learned:
    """Summarise each column over a window of its latest values. Unlike R's, it never looks ahead.

    Parameters
    ----------
    size : int, default 3
        How many periods the window covers; without `index`, how many rows.
    na_rm : bool, default True
        Use the values that there are. If False, a window with any gap is missing.
    statistic : {"mean", "median", "max", "min", "sum", "prod", "sd", "var"}
    names : str or list of str, optional
        A new name for each column. By default a predictor is replaced, and the outcome ``y`` gives
        a new predictor such as ``mean_3_y``.
    lag : int, optional
        How far back the window ends: by default 0, and for the outcome 1, which is its least.
    index, group, period
        As in `step_lag`, whose rules for the outcome hold here too.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> sales = pd.DataFrame({"year": [2021, 2022, 2023], "sold": [4.0, 6.0, 9.0]})
    >>> rs.recipe("sold ~ year", sales).step_window("sold", size=2, index="year").prep().juice()
       year  sold  mean_2_sold
    0  2021   4.0          NaN
    1  2022   6.0          4.0
    2  2023   9.0          5.0
    """
    if names is not None and len(names) != len(columns):
        raise ArgumentError(
            f"`names` has {plural(len(names), 'name')} for the columns {preview(columns)}.\n"
            "Give one for each."
        )
    check_size(size, len(data), "The windows", "Lower `size`")
    clock, groups = _series_of(data, index, group, period)
    parts = []
    for k, name in enumerate(columns):
        guarded = data.reveals(name)
        new = names[k] if names else f"{statistic}_{size}_{name}" if guarded else name
        if guarded and (lag == 0 or new == name):
            raise ArgumentError(
                f"A window of the outcome {name!r} can neither hold a row's own value nor replace "
                "it.\nGive a `lag` of at least 1, and another name in `names`."
            )
        end = int(guarded) if lag is None else lag
        past = Past.learn(data, name, clock, groups, tuple(range(end, end + size)))
        parts.append(Part((name,), (new,), replace(past, statistic=statistic, na_rm=na_rm)))
    count = len(columns)
    tidy = listing(terms=list(columns), statistic=[statistic] * count, size=np.full(count, size))
    return _learned(data, parts, tidy)


def _series_of(
    data: Data, index: str | None, group: Sequence[str] | None, period: str | None
) -> tuple[Clock, tuple[str, ...]]:
    if index is None and (group or period):
        raise ArgumentError(
            f"`{'group' if group else 'period'}` needs an `index`, the column that holds the time."
        )
    return Clock.learn(data, index, period), tuple(group or ())


def _learned(data: Data, parts: Sequence[Part], tidy: Mapping[str, Tidy]) -> Learned:
    """With the training rows' own columns, for which they look back only to each other."""
    made = replace(Learned(parts).apply(replace(data, whole=data)), whole=None)
    for part in parts:
        for name in part.writes:
            if made[name].missing().all() and not data[part.reads[0]].missing().all():
                raise DataError(
                    f"{name!r} is missing in all {plural(len(data), 'training row')}, since none "
                    "has rows that far before it.\nLook less far back, or train on more periods. "
                    "For an `index` of numbers, a lag counts its units; for dates, see `period`."
                )
    return Learned(parts, tidy=tidy, training=made)
