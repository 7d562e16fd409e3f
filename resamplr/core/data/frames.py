"""Building the frames that users get back."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

import numpy as np

from resamplr.core.arrays import Ints
from resamplr.core.checks import import_extra
from resamplr.core.data.columns import SECONDS_PER_DAY, Column, as_stamps

Backend: TypeAlias = Literal["pandas", "polars"]
Frame: TypeAlias = Any
"""A pandas or polars DataFrame, where only the running program knows which; else see `FrameT`."""
if TYPE_CHECKING:
    import typing_extensions

    FrameT = typing_extensions.TypeVar("FrameT", bound=Frame, default=Frame)
    """The user's type of frame, which every frame made from it has too."""
else:
    FrameT = TypeVar("FrameT")
Values: TypeAlias = Column | np.ndarray | Sequence[Any]


def make_frame(columns: Mapping[str, Values], backend: Backend) -> Frame:
    """A frame of the caller's type. In polars, NaN becomes null."""
    if backend == "pandas":
        import pandas as pd

        return pd.DataFrame({name: _for_pandas(v) for name, v in columns.items()}, copy=False)
    pl = import_extra("polars", extra="polars")
    return pl.DataFrame({name: _for_polars(values) for name, values in columns.items()})


def repeat_values(values: Values, rows: Ints) -> Values:
    """`values[rows]`, without making a Python string for every row."""
    if isinstance(values, Column):
        return values.take(rows)
    if len(values) and all(isinstance(value, str) for value in values):
        each = Column(np.arange(len(values)), "text", tuple(values))
        return each.recode(list(dict.fromkeys(values))).take(rows)
    if isinstance(values, np.ndarray):
        return values[rows]
    if all(isinstance(value, int | float | np.number) for value in values):
        return np.asarray(values)[rows]
    return [values[row] for row in rows.tolist()]


def _times(column: Column) -> np.ndarray:
    return as_stamps(column.values * (SECONDS_PER_DAY if column.kind == "date" else 1))


def _for_pandas(values: Values) -> Any:
    import pandas as pd

    if not isinstance(values, Column):
        if isinstance(values, np.ndarray):
            return values.copy()
        return values if len(values) else np.array([], dtype=object)
    if values.kind == "text":
        return pd.array(list(values.levels), dtype="str").take(values.values, allow_fill=True)
    if values.is_nominal:
        return pd.Categorical.from_codes(
            values.values.copy(), values.levels, values.kind == "ordered"
        )
    if values.kind in ("date", "datetime"):
        times = pd.DatetimeIndex(_times(values))
        return (times.tz_localize("UTC").tz_convert(values.zone) if values.zone else times).array
    if values.kind == "number":
        return values.values.copy()
    plain, nullable = (bool, "boolean") if values.kind == "logical" else (np.int64, "Int64")
    gaps = values.missing().any()
    return pd.array(values.values, dtype=nullable) if gaps else values.values.astype(plain)


def _for_polars(values: Values) -> Any:
    import polars as pl

    if not isinstance(values, Column):
        if isinstance(values, np.ndarray) and values.dtype != object:
            return pl.Series(values, nan_to_null=True)
        cells = [None if value != value else value for value in values]
        return pl.Series(cells, strict=False, dtype=None if cells else pl.String)
    if values.is_nominal:
        dtype = pl.String if values.kind == "text" else pl.Enum(values.levels)
        return pl.Series([*values.levels, None], dtype=dtype).gather(values.values.astype(np.int64))
    if values.kind in ("date", "datetime"):
        times = pl.Series(_times(values))
        if values.kind == "date":
            return times.cast(pl.Date)
        zone = values.zone
        return times.dt.replace_time_zone("UTC").dt.convert_time_zone(zone) if zone else times
    target = {"logical": pl.Boolean, "integer": pl.Int64}.get(values.kind, pl.Float64)
    return pl.Series(values.values, nan_to_null=True).cast(target)
