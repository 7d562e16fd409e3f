"""Reading pandas and polars objects into columns."""

import datetime as dt
import decimal
import numbers
import re
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np

from resamplr.core.arrays import Array, Floats, Ints
from resamplr.core.checks import preview, shown
from resamplr.core.data.columns import SECONDS_PER_DAY, Column, Kind, text_column
from resamplr.core.data.levels import label_text
from resamplr.core.errors import ArgumentError, DataError

# The class names of NumPy's and polars' own numbers.
_PLAIN = re.compile(r"(?:(U?Int)|(Float))(?:8|16|32|64)(?:DType)?|BoolDType")
_PER_SECOND = {"D": 1 / SECONDS_PER_DAY, "s": 1, "ms": 1e3, "us": 1e6}


def read_series(native: Any, name: str) -> Column:
    """A pandas or polars series as a column. NaN and null are both missing."""
    if plain := _PLAIN.fullmatch(type(native.dtype).__name__):  # the commonest case
        kind: Kind = "integer" if plain[1] else "number" if plain[2] else "logical"
        values = native if isinstance(native, np.ndarray) else native.to_numpy()
        return _read_numbers(values.astype(float, copy=False), kind, native)
    read = _read_pandas if nw.dependencies.is_pandas_series(native) else _read_polars
    if (column := read(native, name)) is None:
        raise DataError(
            f"Column {name!r} holds {native.dtype} values, which cannot be modelled.\n"
            "Convert it to numbers, text or dates, or leave it out."
        )
    return column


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


def _read_pandas(native: Any, name: str) -> Column | None:
    import pandas as pd

    dtype = native.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        codes = native.cat.codes.to_numpy()
        return _read_factor(codes, dtype.categories.tolist(), ordered=dtype.ordered)
    if isinstance(dtype, pd.PeriodDtype):
        return read_series(native.dt.to_timestamp(), name)
    if isinstance(dtype, pd.SparseDtype):
        return read_series(native.sparse.to_dense(), name)
    if isinstance(dtype, pd.StringDtype | pd.IntervalDtype) or dtype.kind == "U":
        return _read_labels(native)
    if dtype.kind in "biuf":
        kind: Kind = (
            "logical" if dtype.kind == "b" else "number" if dtype.kind == "f" else "integer"
        )
        return _read_numbers(native.to_numpy(float, na_value=np.nan), kind, native)
    if isinstance(dtype, pd.ArrowDtype):
        return _read_arrow(native, name)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return _read_times(native.dt.tz_convert(None).to_numpy(), dtype.tz)
    if dtype.kind in "mM":
        return _read_times(native.to_numpy())
    return _read_objects(native, name) if dtype.kind == "O" else None


def _read_arrow(native: Any, name: str) -> Column | None:
    import pandas as pd
    import pyarrow as pa

    stored, array = native.dtype.pyarrow_dtype, pa.chunked_array(pa.array(native))
    if pa.types.is_dictionary(stored):
        whole = array.unify_dictionaries().combine_chunks()
        codes = whole.indices.cast(pa.int32()).fill_null(-1).to_numpy()
        return _read_factor(codes, whole.dictionary.to_pylist(), ordered=stored.ordered)
    if native.dtype.kind in "mM":
        return _read_times(array.to_numpy(), getattr(stored, "tz", None))
    if pa.types.is_decimal(stored):  # by way of text, which rounds to the nearest float
        values = array.cast(pa.string()).cast(pa.float64()).to_numpy()
        return _read_numbers(values, "number" if stored.scale > 0 else "integer", native)
    if pa.types.is_nested(stored):
        return None
    return _read_objects(pd.Series(array.to_pylist(), dtype=object), name)


def _read_polars(native: Any, name: str) -> Column | None:
    import polars as pl

    dtype = native.dtype
    if dtype == pl.Enum:
        return _read_factor(_polars_codes(native), list(dtype.categories))
    if dtype == pl.Categorical:  # whose own order is that of first appearance in any frame
        return replace(_read_labels(native), kind="factor")
    if dtype == pl.String:
        return _read_labels(native)
    if dtype in (pl.Boolean, pl.Null):
        return Column(native.cast(pl.Float64).to_numpy(), "logical")
    if dtype == pl.Time:
        return _read_times(native.to_physical().cast(pl.Duration("ns")).to_numpy())
    if dtype.is_temporal():
        return _read_times(native.to_numpy(), getattr(dtype, "time_zone", None))
    if dtype.is_integer() or dtype.is_float():
        kind: Kind = "integer" if dtype.is_integer() else "number"
        return _read_numbers(native.cast(pl.Float64).to_numpy(), kind, native)
    if dtype.is_decimal() and dtype.scale:  # by way of text, which rounds to the nearest float
        return Column(native.cast(pl.String).cast(pl.Float64).to_numpy())
    if dtype.is_decimal():
        return read_series(native.cast(pl.Int128), name)
    if dtype == pl.Object:
        import pandas as pd

        return _read_objects(pd.Series(native.to_list(), dtype=object), name)
    return None


def _read_objects(native: Any, name: str) -> Column:
    """A pandas column of Python objects, by what its values have in common."""
    import pandas as pd

    present = native.dropna()
    types = set(map(type, present))

    def only(*classes: type) -> bool:
        return all(issubclass(found, classes) for found in types)

    if only(bool, np.bool_):
        return read_series(native.astype("boolean"), name)
    if only(dt.timedelta, np.timedelta64):
        return read_series(pd.to_timedelta(native), name)
    if only(numbers.Real, decimal.Decimal):
        values = native.where(native.notna(), np.nan).to_numpy(float)
        whole = (
            only(numbers.Integral, decimal.Decimal)
            and np.array_equal(values, np.trunc(values), True)
            and not np.isinf(values).any()
        )
        return _read_numbers(values, "integer" if whole else "number", native)
    if only(dt.date, np.datetime64):
        zones = {getattr(value, "tzinfo", None) for value in present}
        if None in zones and len(zones) > 1:
            raise DataError(
                f"Column {name!r} mixes times that have a zone with times that have none.\n"
                "Give every time its zone."
            )
        return read_series(pd.to_datetime(native, utc=len(zones) > 1), name)
    if only(dt.time):  # seconds since midnight, as in R
        return read_series(
            pd.to_timedelta(native.map("{:%H:%M:%S.%f}".format, na_action="ignore")), name
        )
    if only(str, numbers.Real, decimal.Decimal, dt.date, dt.time, pd.Interval):
        return _read_labels(native)
    raise DataError(
        f"Column {name!r} holds {preview(sorted(found.__name__ for found in types))} objects, "
        "which cannot be modelled.\nConvert it to numbers, text or dates, or leave it out."
    )


def _read_numbers(values: Floats, kind: Kind, native: Any) -> Column:
    """Whole numbers that floats cannot hold are ids, and become text so that none are merged."""
    if (
        kind == "integer"
        and len(values)
        and max(np.fmax.reduce(values), -np.fmin.reduce(values)) >= 2**53
    ):
        exact = zip(native, values.tolist(), strict=True)
        if any(int(given) != value for given, value in exact if value == value):
            whole = zip(native, np.isnan(values), strict=True)
            return text_column([None if missing else str(int(given)) for given, missing in whole])
    return Column(values, kind)


def _read_times(stamps: Array, zone: Any = None) -> Column:
    """NumPy's times in UTC, or its durations, which become seconds.

    pandas has no type for dates, so times without a zone that are all midnight are dates.
    """
    unit = np.datetime_data(stamps.dtype)[0]
    if unit not in _PER_SECOND:
        stamps, unit = stamps.astype(f"{stamps.dtype.kind}8[us]"), "us"
    counts = np.where(np.isnat(stamps), np.nan, stamps.view(np.int64))
    seconds = counts * SECONDS_PER_DAY if unit == "D" else counts / _PER_SECOND[unit]
    if stamps.dtype.kind == "m":
        return Column(seconds)
    if zone is None and not (seconds % SECONDS_PER_DAY > 0).any():
        return Column(seconds / SECONDS_PER_DAY, "date")
    # A name serves both libraries, where a pandas zone has one.
    return Column(seconds, "datetime", zone="UTC" if zone is dt.UTC else getattr(zone, "key", zone))


def _read_factor(codes: Ints, categories: list[object], *, ordered: bool = False) -> Column:
    texts = ["" if value is None else label_text(value) for value in categories]
    kept = [text for text, value in zip(texts, categories, strict=True) if value is not None]
    column = Column(codes.astype(np.int32), "ordered" if ordered else "factor", tuple(texts), True)
    return column.recode(list(dict.fromkeys(kept)))


def _read_labels(native: Any) -> Column:
    if nw.dependencies.is_pandas_series(native):
        codes, distinct = native.factorize()
        labels = [label_text(value) for value in distinct.tolist()]
    else:
        import polars as pl

        texts = native.cast(pl.String)
        labels = texts.drop_nulls().unique().to_list()
        codes = _polars_codes(texts.cast(pl.Enum(labels)))
    column = Column(codes, "text", tuple(labels))
    return column.recode(list(dict.fromkeys(labels))).sort_levels()


def _polars_codes(native: Any) -> Ints:
    return native.to_physical().cast(int).fill_null(-1).to_numpy().astype(np.int32)
