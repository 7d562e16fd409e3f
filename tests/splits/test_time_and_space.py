"""The schemes of time and space that rsample lacks, and the pitfalls of those that it has."""

import datetime as dt
import math
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.model_selection import KFold

import resamplr as rs
from tests.helpers import frame


def rows_of(rset):
    return [(split.in_id.tolist(), split.out_id.tolist()) for split in rset]


def test_a_plain_year_column_counts_values_or_calendar_years(backend):
    data = frame({"year": [2001, 2001, 2002, 2005, 2006]}, backend)
    by_value = rs.sliding_period(data, "year", lookback=math.inf)
    assert rows_of(by_value) == [([0, 1], [2]), ([0, 1, 2], [3]), ([0, 1, 2, 3], [4])]
    assert rows_of(rs.sliding_period(data, "year", "year")) == [
        ([0, 1], [2]),
        ([2], []),
        ([3], [4]),
    ]


@pytest.mark.parametrize(("start", "hours"), [("2021-03-26", 23), ("2021-10-29", 25)])
def test_days_are_local_across_a_clock_change(start, hours, backend):
    times = pd.date_range(start, periods=120, freq="h", tz="Europe/Oslo")
    data = frame(pd.DataFrame({"at": times}), backend)
    days = rs.sliding_period(data, "at", "day")
    assert [len(split.in_id) for split in days[:4]] == [24, 24, hours, 24]
    spans = {"assess_start": dt.timedelta(hours=1), "assess_stop": pd.DateOffset(days=1)}
    assert len(rs.sliding_index(data, "at", **spans)[36].out_id) == hours


def test_spans_may_be_timedeltas_or_calendar_offsets(backend):
    data = frame({"day": [dt.date(2024, 1, 1) + dt.timedelta(k) for k in range(70)]}, backend)
    week = rs.sliding_index(data, "day", lookback=dt.timedelta(weeks=1))
    assert rows_of(week) == rows_of(rs.sliding_index(data, "day", lookback=7))
    month = rs.sliding_index(data, "day", lookback=pd.DateOffset(months=1))
    assert (len(month[0].in_id), len(month[-1].in_id)) == (32, 30)


def test_empty_slices_are_reported_and_not_scored(backend):
    days = pd.to_datetime(np.repeat([0, 1, 5, 6], 3), unit="D")
    data = frame(pd.DataFrame({"day": days, "y": np.arange(12.0)}), backend)
    with pytest.warns(rs.ResamplrWarning, match="metrics are missing"):
        results = rs.sliding_period(data, "day", "day").fit_resamples(
            rs.linear_reg(), "y ~ 1", metrics=rs.mae
        )
    assert results.collect_metrics()["n"].item() == 2
    assert list(results.collect_notes()["id"]) == ["Slice2"]


def test_lagged_rows_are_in_the_assessment_frame_but_never_scored(backend):
    data = frame({"x": np.arange(20.0), "y": np.arange(20.0) ** 2}, backend)
    slices = rs.rolling_origin(data, initial=10, assess=5, skip=4, lag=2)
    split = rs.initial_time_split(data, lag=2)
    assert list(slices[0].assessment()["x"]) == list(range(8, 15))
    assert rs.complement(split).tolist() == list(range(13, 20))
    scored = slices.fit_resamples(rs.linear_reg(), "y ~ x").collect_predictions()
    assert list(scored[".row"]) == list(range(10, 20))
    assert next(slices.split())[1].tolist() == list(range(10, 15))
    scored = split.last_fit(rs.linear_reg(), "y ~ x").collect_predictions()
    assert list(scored[".row"]) == list(range(15, 20))


@pytest.mark.parametrize(("prop", "cut"), [(0.1, 4), (0.5, 4), (0.65, 8), (0.99, 8)])
def test_a_time_split_moves_to_the_nearest_change_of_date(prop, cut, backend):
    hours = pd.DataFrame({"at": pd.date_range("2024-05-01", periods=12, freq="6h")})
    split = rs.initial_time_split(frame(hours, backend), prop, index="at", period="day")
    assert len(split.in_id) == cut


def test_a_panel_fits_other_groups_past_and_assesses_a_folds_future(backend):
    g, year = np.repeat(np.arange(9), 4), np.tile([2003, 2001, 2004, 2002], 9)
    data = frame({"g": g, "year": year}, backend)
    panel = rs.panel_cv(data, "year", "g", 3, lookback=1, seed=5)
    expected = [
        (
            [row for row in fitted if now - 1 <= year[row] <= now],
            [row for row in scored if year[row] == now + 1],
        )
        for now in (2002, 2003)
        for fitted, scored in rows_of(rs.group_vfold_cv(data, "g", 3, seed=5))
    ]
    assert rows_of(panel) == expected
    assert list(panel.tidy().columns) == ["Row", "Data", "Slice", "Fold"]


def test_a_panel_leaves_out_splits_with_an_empty_side(backend):
    data = frame({"g": list("aabbc"), "year": [1, 2, 1, 2, 1]}, backend)
    with pytest.warns(rs.ResamplrWarning, match="1 of 3 splits have an empty side"):
        panel = rs.panel_cv(data, "year", "g", 3, seed=1)
    assert sorted(rows_of(panel)) == [([0, 4], [3]), ([2, 4], [1])]


def test_blocked_folds_are_contiguous_and_keep_their_gap(backend):
    data = frame({"t": np.arange(23) // 3}, backend)
    plain = [(a.tolist(), b.tolist()) for a, b in KFold(4).split(np.arange(23))]
    assert rows_of(rs.block_vfold_cv(data, 4)) == plain
    assert rows_of(rs.block_vfold_cv(data, 4, gap=2))[1] == (
        [*range(4), *range(14, 23)],
        [*range(6, 12)],
    )
    assert rows_of(rs.block_vfold_cv(data, 4, gap=1, index="t"))[1] == (
        [*range(3), *range(15, 23)],
        [*range(6, 12)],
    )


@pytest.mark.parametrize("circular", [False, True])
def test_moving_blocks_are_runs_from_every_possible_start(circular, backend):
    boots = rs.block_bootstraps(frame({"x": range(22)}, backend), 100, 5, circular=circular, seed=1)
    drawn = np.array([split.in_id for split in boots])
    assert np.array_equal(drawn, (drawn[:, np.arange(22) // 5 * 5] + np.arange(22) % 5) % 22)
    assert set(drawn[:, ::5].ravel()) == set(range(22 if circular else 18))


def test_blocks_of_an_index_take_whole_dates(backend):
    t = np.repeat(np.arange(10), np.arange(10) % 3 + 1)
    for split in rs.block_bootstraps(frame({"t": t}, backend), 5, 3, index="t", seed=1):
        drawn = pd.Series(np.bincount(split.in_id, minlength=len(t))).groupby(t)
        assert (drawn.nunique() == 1).all() and drawn.first().sum() == 10


def test_stationary_blocks_have_geometric_lengths_and_favour_no_row(backend):
    boots = rs.stationary_bootstraps(frame({"x": range(400)}, backend), 400, 8, seed=1)
    drawn = np.array([split.in_id for split in boots])
    jumps = np.diff(drawn) % 400 != 1
    assert jumps.mean() == pytest.approx(1 / 8, rel=0.03)
    assert (jumps[:, 1:] & jumps[:, :-1]).mean() == pytest.approx(1 / 64, rel=0.08)
    assert np.bincount(drawn.ravel())[[0, 200, -1]] == pytest.approx(400, rel=0.2)


def test_spatial_folds_hold_whole_blocks_and_drop_just_the_buffer(backend):
    points = np.random.default_rng(0).integers(40, size=(300, 2))
    data = frame({"x": points[:, 0], "y": points[:, 1]}, backend)
    blocks = (points - points.min(axis=0)) // 10 @ [1, 10]
    for split in rs.spatial_block_cv(data, ["x", "y"], 4, 2, block_size=10, buffer=5, seed=1):
        assert len(set(blocks[split.out_id])) == 4
        assert np.isin(blocks, blocks[split.out_id]).sum() == len(split.out_id)
        far = cdist(points, points[split.out_id]).min(axis=1) > 5
        assert np.array_equal(split.in_id, np.flatnonzero(far))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cluster_function": "hclust"},
        {"distance_function": "manhattan"},
        {"distance_function": lambda x: pdist(x.to_numpy()), "cluster_function": "hclust"},
        {"cluster_function": lambda distances, v: np.arange(30) % v},
    ],
)
def test_clusters_that_lie_apart_become_the_folds(options, backend):
    x, y = np.random.default_rng(0).normal(size=(2, 30)) + 50 * (np.arange(30) % 3)
    folds = rs.clustering_cv(frame({"x": x, "y": y}, backend), ["x", "y"], 3, **options, seed=1)
    assert [split.out_id.tolist() for split in folds] == [[*range(k, 30, 3)] for k in range(3)]


@pytest.mark.parametrize(
    "inside",
    [
        partial(rs.sliding_period, index="t", lookback=2),
        lambda rows: rs.rolling_origin(rows, initial=20),
    ],
)
def test_inner_time_splits_look_forward_though_the_outer_rows_are_shuffled(inside, backend):
    data = frame({"t": np.arange(40) // 4}, backend)

    nested = rs.nested_cv(data, partial(rs.mc_cv, times=2), inside, seed=1)

    for outer, inner in zip(nested, nested.inner_resamples, strict=True):
        for split in inner:
            assert split.in_id.max() < split.out_id.min()
            assert {*split.in_id, *split.out_id} <= {*outer.in_id}


@pytest.mark.parametrize("lookback", [0, 3, math.inf])
@pytest.mark.parametrize("stop", [2, 4, math.inf])
@pytest.mark.parametrize("complete", [True, False])
@pytest.mark.parametrize("step", [1, 3, 100])
def test_windows_of_rows_are_windows_of_periods_of_one_row(lookback, stop, complete, step):
    data = frame({"t": range(20)}, "pandas")
    options = {"assess_start": 2, "assess_stop": stop, "complete": complete, "step": step}
    rows = rs.sliding_window(data, lookback=lookback, skip=1, **options)
    periods = rs.sliding_period(data, "t", lookback=lookback, skip=1, **options)
    expected = [(split.in_id.tolist(), split.out_id.tolist()) for split in periods]
    assert [(a.tolist(), b.tolist()) for a, b in rows.split()] == expected
