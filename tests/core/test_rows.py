"""The rows of a split are what pandas' own `take` gives."""

import numpy as np
import pandas as pd
import pytest

import resamplr as rs

DAYS = pd.date_range("2024-03-29", periods=6)
EVERY_TYPE = pd.DataFrame(
    {
        "float": np.arange(6.0),
        "int": np.arange(6, dtype=np.int16),
        "again": np.arange(6.0) ** 2,
        "flag": [True, False] * 3,
        "text": [*"abcde", None],
        "objects": pd.Series([[1], "b", 2, None, {}, 0.5], dtype=object),
        "ordered": pd.Categorical([*"ccbbaa"], [*"cbaz"], ordered=True),
        "nullable": pd.array([1, None, 3, 4, 5, 6], dtype="Int8"),
        "arrow": pd.array([1.5, None, 3, 4, 5, 6], dtype="double[pyarrow]"),
        "sparse": pd.arrays.SparseArray([0, 0, 1, 0, 2, 0]),
        "day": DAYS,
        "zoned": DAYS.tz_localize("Europe/Paris"),
        "span": DAYS - DAYS[0],
        "month": DAYS.to_period("M"),
        "bins": pd.interval_range(0, 6),
    }
).rename_axis(columns="variable")
INDEXES = [
    pd.RangeIndex(6, name="line"),
    pd.RangeIndex(20, 8, -2),
    pd.Index([*"xxyyzz"]),
    DAYS,
    pd.MultiIndex.from_product([[1, 2], [*"abc"]], names=["one", "two"]),
]


class Special(pd.DataFrame):
    _constructor = property(lambda _: Special)


@pytest.mark.parametrize("kind", [pd.DataFrame, Special])
@pytest.mark.parametrize("index", INDEXES, ids=lambda index: type(index).__name__)
def test_types_labels_and_attributes_are_kept(index, kind):
    data = kind(EVERY_TYPE.set_axis(index))
    data.attrs["source"] = "survey"
    split = rs.make_splits({"analysis": [4, 1, 1, 5], "assessment": []}, data)
    for rows, part in ((split.in_id, split.analysis()), (split.out_id, split.assessment())):
        pd.testing.assert_frame_equal(part, data.take(rows))
        assert (type(part), part.attrs) == (kind, data.attrs)


def test_editing_a_part_changes_no_other():
    split = rs.make_splits({"analysis": [0, 1, 2], "assessment": [3]}, EVERY_TYPE)
    part = split.analysis()
    part.iloc[0, :3] = -1
    part.insert(1, "new", 0)
    del part["again"]
    part.columns.name = part.index.name = "edited"
    pd.testing.assert_frame_equal(split.analysis(), EVERY_TYPE.head(3))
    assert split.analysis().columns.name == "variable"


def test_a_column_that_no_model_could_read_does_not_stop_a_split():
    data = pd.DataFrame({"x": [1.0, 2, 3, None, None], "tags": [["a"], [], ["b"], ["c"], None]})
    assert len(rs.vfold_cv(data, v=2, seed=1).data) == 5
