"""Reading pandas and polars objects into columns."""

import datetime as dt
import decimal
import numbers
import re
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np

from resamplr.core.checks import preview, shown
from resamplr.core.data.columns import SECONDS_PER_DAY, Column, Kind
from resamplr.core.data.levels import label_text
from resamplr.core.errors import ArgumentError, DataError

# The class names of NumPy's and polars' own numbers.
_PLAIN = re.compile(r"(?:(U?Int)|(Float))(?:8|16|32|64)(?:DType)?|BoolDType")


def read_series(native: Any, name: str) -> Column:
    """A pandas or polars series as a column. NaN and null are both missing."""
    stored = type(native.dtype).__name__
    if plain := _PLAIN.fullmatch(stored):  # the commonest case, without narwhals' cost per call
        kind: Kind = "integer" if plain[1] else "number" if plain[2] else "logical"
        return _read_numbers(native.to_numpy().astype(float, copy=False), kind, native)
    if stored == "DatetimeTZDtype":  # narwhals cannot read the name of every zone
        in_utc = _read_times(nw.from_native(native.dt.tz_convert("UTC"), series_only=True))
        return replace(in_utc, zone=native.dt.tz)
    if stored == "PeriodDtype":
        native = native.dt.to_timestamp()
    if stored == "SparseDtype":
        native = native.sparse.to_dense()
    series = nw.from_native(native, series_only=True)
    dtype, is_pandas = series.dtype, series.implementation.is_pandas()
    if dtype.is_numeric() or dtype == nw.Boolean:
        kind = "logical" if dtype == nw.Boolean else "integer" if dtype.is_integer() else "number"
        if is_pandas:
            values = native.astype("Float64").to_numpy(float, na_value=np.nan)
        else:
            values = series.cast(nw.Float64).to_numpy()
        return _read_numbers(values, kind, native)
    if dtype == nw.Date or dtype == nw.Datetime:
        return _read_times(series)
    if dtype == nw.Duration:
        return Column(_floats(series.dt.total_microseconds()) / 1e6)
    if is_pandas and native.dtype.name == "category":
        levels = tuple(map(label_text, native.cat.categories.tolist()))
        kind = "ordered" if native.cat.ordered else "factor"
        return Column(native.cat.codes.to_numpy().astype(np.int32), kind, levels, declared=True)
    if not is_pandas and dtype == nw.Enum:
        levels = tuple(native.dtype.categories)
        return Column(_polars_codes(native), "factor", levels, declared=True)
    if is_pandas and native.dtype == object:
        return _read_objects(native, name)
    if dtype.is_nested() or dtype in (nw.Object, nw.Binary):
        raise DataError(
            f"Column {name!r} holds {dtype} values, which cannot be modelled.\n"
            "Convert it to numbers, text or dates, or leave it out."
        )
    return _read_labels(native, is_pandas)


def read_vector(values: Any, name: str) -> Column:
    """A list, a NumPy array or a series as a column."""
    if isinstance(values, Column):
        return values
    if nw.dependencies.is_into_series(values):
        return read_series(values, name)
    if isinstance(values, str) or not hasattr(values, "__len__") or np.ndim(values) != 1:
        raise ArgumentError(f"`{name}` must be a list, an array or a series, not {shown(values)}.")
    if isinstance(values, np.ndarray) and values.dtype.kind == "f":
        return Column(values.astype(float, copy=False))
    import pandas as pd

    return read_series(pd.Series(values), name)


def _read_numbers(values: Any, kind: Kind, native: Any) -> Column:
    if (
        kind == "integer"
        and len(values)
        and max(np.fmax.reduce(values), -np.fmin.reduce(values)) >= 2**53
    ):
        # These are ids, which floats would merge.
        return _read_labels(native, nw.dependencies.is_pandas_series(native))
    return Column(values, kind)


def _floats(series: nw.Series[Any]) -> Any:
    return read_series(series.cast(nw.Float64).to_native(), "").values


def _read_times(series: nw.Series[Any]) -> Column:
    """pandas has no type for dates, so times without a zone that are all midnight are dates."""
    zone = getattr(series.dtype, "time_zone", None)
    if series.dtype == nw.Date:
        series = series.cast(nw.Datetime("us"))
    seconds = _floats(series.dt.timestamp("us")) / 1e6
    if zone is None and not (seconds % SECONDS_PER_DAY > 0).any():
        return Column(seconds / SECONDS_PER_DAY, "date")
    return Column(seconds, "datetime", zone=zone)


def _read_labels(native: Any, is_pandas: bool) -> Column:
    if is_pandas:
        codes, distinct = native.factorize()
        labels = [label_text(value) for value in distinct.tolist()]
    else:
        import polars as pl

        texts = native.cast(pl.String)
        labels = texts.drop_nulls().unique().to_list()
        codes = _polars_codes(texts.cast(pl.Enum(labels)))
    column = Column(codes, "text", tuple(labels))
    return column.recode(list(dict.fromkeys(labels))).sort_levels()


def _polars_codes(native: Any) -> Any:
    return native.to_physical().cast(int).fill_null(-1).to_numpy().astype(np.int32)


def _read_objects(native: Any, name: str) -> Column:
    """A pandas column of Python objects, by what its values have in common."""
    import pandas as pd

    present = native.dropna()
    types = set(map(type, present))

    def only(*classes: type) -> bool:
        return all(issubclass(found, classes) for found in types)

    if only(bool, np.bool_):
        return read_series(native.astype("boolean"), name)
    if only(numbers.Real, decimal.Decimal):
        values = native.where(native.notna(), np.nan).to_numpy(float)
        return Column(values, "integer" if only(numbers.Integral) else "number")
    if only(dt.date):
        zoned = any(getattr(value, "tzinfo", None) for value in present)
        return read_series(pd.to_datetime(native, utc=zoned), name)
    if only(str, numbers.Real, decimal.Decimal, dt.date, dt.time):
        return _read_labels(native, is_pandas=True)
    raise DataError(
        f"Column {name!r} holds {preview(sorted(found.__name__ for found in types))} objects, "
        "which cannot be modelled.\nConvert it to numbers, text or dates, or leave it out."
    )
