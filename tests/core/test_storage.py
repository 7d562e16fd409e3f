"""The same values give the same result however they are stored, and keep it."""

import datetime as dt
import tracemalloc
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import resamplr as rs
from resamplr.core.data.reading import read_series
from tests.helpers import frame, quiet

OSLO = ZoneInfo("Europe/Oslo")


def arrow(array):
    return pd.Series(pd.arrays.ArrowExtensionArray(array))


def stored_ways(values, *types):
    yield pd.Series(values, dtype=object)
    for stored in types:
        array = pa.array(values, stored)
        yield arrow(array)
        if not pa.types.is_decimal256(stored) and stored != pa.date64():
            yield pl.Series(array)
        if not pa.types.is_integer(stored):  # which pandas would turn into floats
            yield array.to_pandas()


VALUES = {
    "decimals": (
        [Decimal("0.1"), Decimal("-1234.567")],
        [pa.decimal128(9, 3), pa.decimal256(50, 20)],
        ("number", [0.1, -1234.567]),
    ),
    "whole": ([3, 2**60], [pa.int64(), pa.uint64(), pa.decimal128(30)], ("integer", [3, 2.0**60])),
    "ids": (
        [2**60 + 1, 2**60 + 2],
        [pa.int64(), pa.uint64(), pa.decimal128(30), pa.decimal256(50)],
        ("text", [0, 1]),
    ),
    "flags": ([True, False], [pa.bool_()], ("logical", [1, 0])),
    "text": (["b", "A"], [pa.string(), pa.large_string()], ("text", [1, 0])),
    "far dates": (
        [dt.date(1, 1, 1), dt.date(9999, 12, 31)],
        [pa.date32(), pa.date64()],
        ("date", [-719162, 2932896]),
    ),
    "far times": (
        [dt.datetime(1, 1, 1, 1), dt.datetime(9999, 12, 31)],
        [pa.timestamp("s"), pa.timestamp("us")],
        ("datetime", [-719162 * 86400 + 3600, 2932896 * 86400]),
    ),
    "zoned": (
        [dt.datetime(1970, 1, 2, tzinfo=OSLO), dt.datetime(1970, 1, 1, 1, tzinfo=OSLO)],
        [pa.timestamp(unit, "Europe/Oslo") for unit in ("ms", "ns")],
        ("datetime", [82800, 0]),
    ),
    "times of day": (
        [dt.time(0, 1), dt.time(12, 0, 0, 500_000)],
        [pa.time32("ms"), pa.time64("ns")],
        ("number", [60, 43200.5]),
    ),
    "durations": (
        [dt.timedelta(days=1), dt.timedelta(seconds=-2)],
        [pa.duration("s"), pa.duration("ns")],
        ("number", [86400, -2]),
    ),
}


@pytest.mark.parametrize("name", VALUES)
def test_every_storage_reads_as_the_same_column(name):
    values, types, (kind, expected) = VALUES[name]
    for series in stored_ways([*values, None], *types):
        column = read_series(series, name)
        assert (column.kind, column.values[:2].tolist()) == (kind, expected), series.dtype
        assert column.missing().tolist() == [False, False, True]
        assert column.zone == ("Europe/Oslo" if name == "zoned" else None)
        if name in ("ids", "whole"):
            assert column.labels().tolist() == [*map(str, values), None]


@pytest.mark.parametrize("ordered", [False, True])
def test_an_arrow_dictionary_is_a_factor_in_its_own_order(ordered):
    levels = ["low", "mid", "high"]
    chunk = pa.DictionaryArray.from_arrays([2, 0, 1, 1, 0, 2], levels, ordered=ordered)
    data = pd.DataFrame({"g": arrow(pa.chunked_array([chunk, chunk])), "y": np.arange(12.0) ** 2})
    plain = data.assign(g=pd.Categorical(data["g"].tolist(), levels, ordered))
    fits = [rs.linear_reg().fit("y ~ g", frame).tidy() for frame in (data, plain)]
    pd.testing.assert_frame_equal(*fits)


def test_a_polars_categorical_is_a_factor_in_the_order_of_its_text():
    codes = pl.Series([str(120 - i % 20) for i in range(60)], dtype=pl.Categorical)
    data = pl.DataFrame({"zip": codes, "y": np.arange(60.0)})
    terms = rs.linear_reg().fit("y ~ zip", data).tidy()["term"].to_list()
    assert terms[1:] == [f"zip{code}" for code in range(102, 121)]
    with pytest.raises(rs.DataError, match="cannot tell time"):
        rs.sliding_period(data.sort("zip"), "zip")


def test_times_must_have_a_zone_just_if_they_had_one_in_training(backend):
    times = pd.Series(pd.date_range("2024-01-01 09:00", periods=12, freq="h"))
    naive = frame(pd.DataFrame({"t": times, "y": np.arange(12.0)}), backend)
    zoned = frame(pd.DataFrame({"t": times.dt.tz_localize(OSLO), "y": np.arange(12.0)}), backend)
    for train, new in [(zoned, naive), (naive, zoned)]:
        for preprocessor in ("y ~ t", rs.recipe("y ~ t", train).step_date("t", features="dow")):
            with quiet():
                fit = rs.workflow(preprocessor, rs.null_model()).fit(train)
            with pytest.raises(rs.DataError, match=r"'t' had .* time zone .*in training"):
                fit.predict(new)


def test_dates_beyond_pythons_own_can_be_split_and_fitted_on(backend):
    days = pa.array(np.arange(12, dtype=np.int32) * 10**8, pa.date32())
    columns = {"day": arrow(days) if backend == "pandas" else pl.Series(days), "y": np.arange(12.0)}
    train = rs.initial_split(frame(columns, backend), seed=1).training()
    slope = rs.linear_reg().fit("y ~ day", train).tidy()["estimate"][1]
    assert slope == pytest.approx(1e-8)


def test_categories_of_dates_read_as_dates_do():
    days = pd.Series(pd.date_range("2024-01-01", periods=2))
    assert read_series(days.astype("category"), "day").levels == ("2024-01-01", "2024-01-02")


SHARING = {
    "matrix": lambda a: pd.DataFrame(a.reshape(-1, 1), columns=["x"], copy=False),
    "dict": lambda a: pd.DataFrame({"x": a}, copy=False),
    "series": lambda a: pd.Series(a, name="x", copy=False).to_frame(),
    "buffer": lambda a: pd.DataFrame({"x": np.frombuffer(a.data)}, copy=False),
    "nullable": lambda a: pd.DataFrame({"x": pd.arrays.FloatingArray(a, a < 0)}, copy=False),
    "arrow": lambda a: pd.DataFrame({"x": arrow(pa.array(a))}),
    "polars": lambda a: pl.DataFrame({"x": a}),
    "lazy": lambda a: pl.LazyFrame({"x": a}),
}


@pytest.mark.parametrize("n", [10, 20_000])
@pytest.mark.parametrize("way", SHARING)
def test_splits_do_not_change_with_the_array_behind_the_frame(way, n):
    values = np.ones(n)
    data = SHARING[way](values)
    folds = rs.vfold_cv(data, v=2)
    values[:] = 0
    assert folds[0].analysis()["x"].sum() == n / 2


def test_a_large_pandas_frame_that_owns_its_memory_is_not_copied():
    data = pd.DataFrame(np.ones((20_000, 50))).assign(y=2.0)
    rs.apparent(data.head(10_000).copy())
    tracemalloc.start()
    rs.apparent(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < data.memory_usage().sum() / 10
