"""Files that hold more than a header and rows, or were read with the wrong options."""

import io
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest

import resamplr as rs
from tests.helpers import frame, quiet

ROWS = [(f"shop{i % 3}", 3 + i * 7 % 11, 20.5 + i * 5 % 13) for i in range(24)]
CSV = "name,x,y\n" + "".join(f"{name},{x},{y}\n" for name, x, y in ROWS)
SUMS = f"{sum(row[1] for row in ROWS)},{sum(row[2] for row in ROWS)}\n"


def read(text, backend):
    return (pd if backend == "pandas" else pl).read_csv(io.StringIO(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV.replace(",", ";"), "wrong separator.*\n.*';'"),
        (CSV.replace(",", "\t"), r"wrong separator.*\n.*'\\t'"),
        ("Sales 2024,,\n" + CSV, "a title, 'Sales 2024'.*'name', 'x', 'y' are in row 0"),
        ("Sales,,\nin euros,,\n,,\n" + CSV, "a title, 'Sales'.*row 2"),
        ("Shop,,Sales\n" + CSV, "a title, 'Shop'"),
        (CSV + "Total," + SUMS, "'Total', is a row of totals.*'x', 'y'"),
        (CSV + "All shops," + SUMS + ",,\n", "row of totals"),
        (CSV + "," + SUMS, "row of totals"),
    ],
    ids=[
        "semicolons",
        "tabs",
        "title",
        "titles",
        "two headers",
        "total",
        "other label",
        "no label",
    ],
)
def test_the_cause_is_named(text, message, backend):
    with pytest.raises(rs.DataError, match=message):
        rs.vfold_cv(read(text, backend), v=3)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (read("Sales\n\n" + CSV, "pandas"), "a title"),
        (read("x;y\n1;2,5\n2;3,5\n", "pandas"), "separator"),
        (pd.DataFrame({"x": [1, 5, 6]}, index=["a", "b", "Total"]), "row of totals"),
    ],
)
def test_what_pandas_puts_in_the_index_is_looked_at_too(data, message):
    with pytest.raises(rs.DataError, match=message):
        rs.apparent(data)


@pytest.mark.parametrize(
    "columns",
    [
        {"height; cm": [150, 160, 170]},
        {"x": [0, 1, 2, 3], "y": [0, 1, 2, 3]},
        {"firm": ["Shell", "BP", "Total"], "sales": [3, 4, 5]},
        {"kind": ["part", "total", "part", "total"], "y": [1, 2, 3, 6]},
        {"x": [1.0, 2, 3], "Unnamed: 1": [None, "see note", None]},
        {"x": 2.0 ** np.arange(40), "y": 2.0 ** np.arange(40)},
        {"x": [0] * 20 + [1, 1], "y": [0] * 19 + [1, 0, 1]},
    ],
)
def test_honest_frames_pass(columns, backend):
    data = frame(columns, backend)
    assert len(rs.apparent(data).data) == len(data)


def test_labels_in_a_pandas_index_are_no_title():
    assert len(rs.apparent(pd.DataFrame({"size": ["big", "small", "3"]}, index=list("abc")))) == 1


@pytest.mark.parametrize("tail", [",,\n,,\n", '"",,\n ,,\n'])
def test_empty_rows_at_the_end_do_not_change_the_folds(tail, backend):
    padded = read(CSV + tail, backend)
    with pytest.warns(rs.ResamplrWarning, match="2 empty rows at the end"):
        folds = rs.vfold_cv(padded, v=3, seed=1)
    assert folds.fingerprint() == rs.vfold_cv(read(CSV, backend), v=3, seed=1).fingerprint()
    assert len(list(folds.split(padded))) == 3
    with quiet():
        assert len(rs.linear_reg().fit("y ~ x", padded).predict(padded)) == 26
        late = np.arange(26) >= 20
        split = rs.make_splits({"analysis": ~late, "assessment": late}, padded)
    assert split.out_id.tolist() == [20, 21, 22, 23]


def test_an_empty_row_in_the_middle_may_end_the_frame_that_inside_gets(backend):
    data = read(CSV + ",,\nshop1,1,2\n", backend)
    outside = partial(rs.rolling_origin, initial=25)
    with quiet():
        nested = rs.nested_cv(data, outside, lambda part: rs.vfold_cv(part, v=2))
    assert nested.inner_resamples[0].population().tolist() == list(range(24))
