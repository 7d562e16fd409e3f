"""Frames as read_csv, read_excel and read_parquet leave them."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import resamplr as rs
from resamplr.core.data.levels import collation_order
from tests.helpers import assert_close, frame, quiet

RNG = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "y": RNG.normal(size=50).round(3),
        "x": RNG.uniform(1, 9, 50).round(2),
        "k": RNG.integers(99, size=50),
        "f": RNG.choice(["north", "south"], 50),
        "b": RNG.random(50) < 0.5,
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(300, size=50), "D"),
    }
)


def scores(data, formula="y ~ ."):
    return (
        rs.vfold_cv(data, v=4, strata="f", seed=1)
        .fit_resamples(rs.linear_reg(), formula)
        .collect_metrics()["mean"]
    )


SAME = {
    "nullable": lambda d: d.convert_dtypes(),
    "arrow": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda d: d.astype(object),
    "decimal": lambda d: d.assign(x=[Decimal(str(v)) for v in d["x"]]),
    "dates": lambda d: d.assign(day=d["day"].dt.date),
    "zoned": lambda d: d.assign(day=d["day"].dt.tz_localize("Asia/Tokyo")),
    "dateutil zone": lambda d: d.assign(day=d["day"].dt.tz_localize("dateutil/Asia/Tokyo")),
    "durations": lambda d: d.assign(day=d["day"] - dt.datetime(2020, 1, 1)),
    "periods": lambda d: d.assign(day=d["day"].dt.to_period("D")),
    "sparse": lambda d: d.astype({"k": pd.SparseDtype(int, 0)}),
    "integer names": lambda d: d.rename(columns={"x": 0, "k": 1}),
    "non-ASCII names": lambda d: d.rename(columns={"x": "größe", "k": "年"}),
    "row MultiIndex": lambda d: d.set_index([d["f"].rename("r"), d["k"].rename("s")]),
    "polars": lambda d: pl.from_pandas(d).cast(
        {"day": pl.Date, "f": pl.Categorical, "k": pl.UInt8}
    ),
    "polars decimal": lambda d: pl.from_pandas(d).with_columns(
        pl.col("x").cast(pl.String).cast(pl.Decimal(9, 2))
    ),
    "polars zoned": lambda d: (
        pl.from_pandas(d).with_columns(pl.col("day").dt.replace_time_zone("Asia/Tokyo")).lazy()
    ),
}


@pytest.mark.parametrize("name", SAME)
def test_other_dtypes_and_labels_give_the_clean_result(name):
    assert_close(scores(SAME[name](CLEAN)), scores(CLEAN))


REFUSED = {
    "'x'.*numbers as text, because of '1,12'": lambda d: d.assign(
        x=d["x"].astype(str).str.replace(".", ",")
    ),
    "'k'.*numbers as text, because of 'n/a'": lambda d: d.assign(
        k=["n/a", *d["k"].astype(str)[1:]]
    ),
    "'day'.*dates as text": lambda d: d.assign(day=d["day"].dt.strftime("%d/%m/%Y")),
    "'y'.*numbers as text": lambda d: d.assign(y=["?", *d["y"].astype(str)[1:]]),
    "x is infinite in 1 row": lambda d: d.assign(x=[np.inf, *d["x"][1:]]),
    "missing value in 'blank'": lambda d: d.assign(blank=np.nan),
    "is empty": lambda d: d[:0],
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_read_is_refused_by_name(message, backend):
    with pytest.raises(rs.ResamplrError, match=message):
        scores(frame(REFUSED[message](CLEAN), backend))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (CLEAN.rename(columns={"k": "x"}), "more than one column named 'x'"),
        (pd.concat({"top": CLEAN}, axis=1), "MultiIndex"),
        (CLEAN.set_index("f"), "reset_index"),
        (CLEAN.assign(k=[[1]] * 50), "'k' holds 'list' objects"),
        (CLEAN.to_numpy(), "must be a pandas or polars DataFrame"),
    ],
)
def test_odd_pandas_frames_are_refused_by_name(data, message):
    with pytest.raises(rs.ResamplrError, match=message):
        scores(data)


def test_empty_rows_leave_a_fit_as_it_was(backend):
    padded = frame(
        CLEAN.astype({"b": "boolean"}).reindex([*range(20), -1, *range(20, 50), -2]), backend
    )
    with pytest.warns(rs.ResamplrWarning, match="2 rows with missing values"):
        fit = rs.linear_reg().fit("y ~ .", padded)
    assert_close(fit.tidy()["estimate"], rs.linear_reg().fit("y ~ .", CLEAN).tidy()["estimate"])


def test_levels_that_differ_by_case_or_spaces_are_pointed_out(backend):
    data = frame(CLEAN.assign(f=["North", "south ", *CLEAN["f"][2:]]), backend)
    with pytest.warns(
        rs.ResamplrWarning, match="'f' has levels that differ only by case or spaces"
    ):
        scores(data)


def test_codes_that_look_like_numbers_can_be_categories():
    with quiet():
        assert len(scores(CLEAN.astype({"k": str}), "y ~ factor(k)")) == 2


def test_text_sorts_as_under_an_english_locale():
    expected = [
        "_z",
        "-1",
        "10",
        "2",
        "a",
        "A",
        "a b",
        "a_c",
        "ab",
        "apple",
        "Banana",
        "e",
        "é",
        "è",
        "ez",
        "Øl",
        "p",
    ]
    shuffled = RNG.permutation(expected).tolist()
    assert [shuffled[i] for i in collation_order(shuffled)] == expected


def test_a_formula_that_names_the_index_points_to_reset_index():
    with pytest.raises(rs.DataError, match="reset_index"):
        rs.linear_reg().fit("y ~ log(x)", CLEAN.set_index("x"))
