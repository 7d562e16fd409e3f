"""Splits and rsets as objects: their frames, nesting, size, and bad input."""

import math
import pickle
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import frame

FOLDS = partial(rs.vfold_cv, v=3)


@pytest.fixture
def data(backend):
    i = np.arange(60)
    columns = {
        "x": np.sin(i),
        "y": np.sin(i) + np.cos(7 * i),
        "g": i % 6,
        "t": i // 10,
        "name": [f"n{k}" for k in i],
        "gaps": np.where(i == 7, np.nan, i),
        "day": [f"2024-01-{k // 2 + 1:02d}" for k in i],
        "one": 1,
    }
    return frame(pd.DataFrame(columns, index=i // 2), backend)


def test_a_permutation_shuffles_only_its_columns_and_leaves_the_frame_alone(data):
    before = list(data["y"])
    shuffles = rs.permutations(data, ["y", "name"], 2, apparent=True, seed=1)
    shuffled, order = shuffles[0].analysis(), shuffles[0].in_id
    assert list(shuffled["x"]) == list(data["x"])
    assert list(shuffled["name"]) == [f"n{k}" for k in order]
    assert list(shuffled.dtypes) == list(data.dtypes)
    assert list(data["y"]) == before == list(shuffles[2].analysis()["y"])
    assert rs.manual_rset([shuffles[0]], ["a"])[0].analysis().equals(shuffled)
    assert shuffles.fingerprint() != shuffles.reshuffle_rset(seed=2).fingerprint()


def test_a_three_way_split_gives_its_parts_and_a_validation_set(data):
    three = rs.initial_validation_split(data, seed=1)
    parts = [list(part(three)["name"]) for part in (rs.training, rs.validation, rs.testing)]
    assert sorted(np.concatenate(parts)) == sorted(data["name"])
    assert list(three.tidy()["Data"]) == ["Training"] * 36 + ["Validation"] * 12 + ["Testing"] * 12
    tuning = three.validation_set()
    assert [list(tuning[0].analysis()["name"]), list(tuning[0].assessment()["name"])] == parts[:2]
    assert next(tuning.split(tuning.data))[1].tolist() == list(range(36, 48))
    assert next(tuning.split(data))[1].tolist() == sorted(three.val_id)
    for add, rows in [(False, 36), (True, 48)]:
        final = three.last_fit(rs.linear_reg(), "y ~ x", add_validation_set=add)
        assert final.extract_workflow().glance()["nobs"].item() == rows
        assert list(final.collect_predictions()[".row"]) == three.test_id.tolist()


@pytest.mark.parametrize("inside", [FOLDS, partial(rs.bootstraps, times=3), rs.loo_cv])
def test_copies_of_a_bootstrapped_row_stay_on_one_side(inside, data):
    nested = rs.nested_cv(data, partial(rs.bootstraps, times=3), inside, seed=1)
    for outer, inner in zip(nested, nested.inner_resamples, strict=True):
        assert inner.population().tolist() == sorted(outer.in_id)
        for split in inner:
            assert not set(split.in_id) & set(split.out_id)
            assert {*split.in_id, *split.out_id} == set(outer.in_id)
            assert sorted(split.out_id) == sorted(outer.in_id[np.isin(outer.in_id, split.out_id)])


def test_nested_resamples_slice_tidy_reshuffle_and_pickle(data):
    nested = rs.nested_cv(data, FOLDS(data, seed=1), lambda part: FOLDS(part), seed=1)
    assert nested[1:].inner_resamples == nested.inner_resamples[1:]
    assert not FOLDS(data).inner_resamples
    tidy = nested.tidy()
    assert list(tidy.columns) == ["Row", "Data", "Fold", "inner_Data", "inner_Fold"]
    assert len(tidy) == 3 * (20 + 3 * 40)
    last = nested.inner_resamples[2].fingerprint()
    assert pickle.loads(pickle.dumps(nested)).inner_resamples[2].fingerprint() == last
    assert nested.reshuffle_rset(seed=2).inner_resamples[2].fingerprint() != last


def test_a_validation_set_may_be_nested(data):
    def inside(part):
        return rs.initial_validation_time_split(part).validation_set()

    split = rs.nested_cv(data, rs.block_vfold_cv(data, 2), inside).inner_resamples[0][0]
    assert (split.in_id.tolist(), split.out_id.tolist()) == ([*range(30, 48)], [*range(48, 54)])


def test_reshuffling_repeats_the_call_or_says_that_nothing_is_random(data):
    make = partial(rs.group_vfold_cv, data, "g", 3, repeats=2)
    assert make(seed=1).reshuffle_rset(seed=2).fingerprint() == make(seed=2).fingerprint()
    windows = rs.sliding_window(data)
    with pytest.warns(rs.ResamplrWarning, match="nothing at random"):
        assert windows.reshuffle_rset() is windows


def test_fingerprints_tell_rows_and_their_order_of_splits_apart(data):
    folds = FOLDS(data, seed=1)
    others = [
        FOLDS(data, seed=2),
        folds[::-1],
        folds[:2],
        folds.reverse_splits(),
        rs.apparent(data),
    ]
    assert len({rset.fingerprint() for rset in [folds, *others]}) == 6
    assert folds.reverse_splits().reverse_splits().fingerprint() == folds.fingerprint()


@pytest.mark.parametrize(
    "make", [rs.bootstraps, rs.mc_cv, partial(rs.bootstraps, strata="x"), rs.block_bootstraps]
)
def test_pickles_hold_little_besides_the_frame(make):
    data = frame({"x": np.arange(20_000.0)}, "pandas")
    rset = make(data, times=100, seed=1)
    assert len(pickle.dumps(rset[5])) < 1.5 * len(pickle.dumps(data))
    assert len(pickle.dumps(rset)) < 4 * len(pickle.dumps(data))
    for copy in (pickle.loads(pickle.dumps(rset))[77], pickle.loads(pickle.dumps(rset[77]))):
        assert copy.ids == rset[77].ids
        assert np.array_equal(copy.in_id, rset[77].in_id)


def test_nested_resamples_hold_the_frame_once():
    wide = pd.DataFrame(np.random.default_rng(0).random((500, 200)))
    nested = rs.nested_cv(wide, rs.vfold_cv(wide, seed=1), rs.vfold_cv, seed=1)
    assert len(pickle.dumps(nested)) < 1.1 * len(pickle.dumps(wide))


@pytest.mark.parametrize(
    ("make", "n"),
    [
        (partial(rs.loo_cv, seed=1), 1_000_000),
        (partial(rs.sliding_window, lookback=math.inf), 1_000_000),
        (partial(rs.bootstraps, times=2_000, seed=np.random.default_rng(1)), 200_000),
    ],
)
def test_huge_rsets_add_under_200_mb(make, n):
    data = frame({"x": np.zeros(n)}, "pandas")
    tracemalloc.start()
    try:
        last = make(data)[-1]
        assert len(last.in_id) >= n - 1
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: rs.vfold_cv(d, v=0), "`v` must be a whole number of at least 2, not 0"),
        (lambda d: rs.vfold_cv(d, v=60), "loo_cv"),
        (lambda d: rs.vfold_cv(d, stata="g"), "Did you mean 'strata'"),
        (lambda d: rs.vfold_cv(d, strata="nam"), "Did you mean 'name'"),
        (lambda d: rs.vfold_cv(d, strata="name"), "alone in their class"),
        (lambda d: rs.vfold_cv(d.head(0)), "is empty"),
        (lambda d: rs.initial_split(d, prop=80), "write 0.8"),
        (lambda d: rs.mc_cv(d, prop=0.001), "none of the 60 rows"),
        (lambda d: rs.bootstraps(d, 10**9), "set_limits"),
        (lambda d: rs.group_vfold_cv(d), "missing.*'group'"),
        (lambda d: rs.group_vfold_cv(d, "gaps"), "'gaps', which is missing in 1 row.*position 7"),
        (lambda d: rs.group_vfold_cv(d, "g", 7), "only 6 groups of 'g'"),
        (lambda d: rs.group_vfold_cv(d, "g", repeats=2), "every repeat would be the same"),
        (lambda d: rs.group_vfold_cv(d, "g", 2, balance="rows"), "'observations'"),
        (lambda d: rs.group_vfold_cv(d, "g", strata="g"), "Set `v`"),
        (lambda d: rs.group_mc_cv(d, "one"), "every row in one group"),
        (lambda d: rs.initial_validation_split(d, 0.6), r"as \(0.6, 0.2\)"),
        (lambda d: rs.initial_validation_split(d, (0.6, 0.4)), "no rows for testing"),
        (lambda d: rs.initial_validation_split(d, (0.6, 0.001)), "a part with none"),
        (lambda d: rs.analysis(rs.initial_validation_split(d)), r"validation\(\)"),
        (lambda d: rs.validation(rs.initial_split(d)), "needs a three-way split"),
        (lambda d: rs.initial_time_split(d, index="one"), "2 parts need as many times"),
        (lambda d: rs.initial_time_split(d, period="day"), "`index` must name"),
        (lambda d: rs.initial_time_split(d, lag=50), "only 45 rows"),
        (lambda d: rs.sliding_index(d, "g"), r"not sorted.*position 6.\n.*sort"),
        (lambda d: rs.sliding_period(d, "gaps"), "'gaps', which is missing"),
        (lambda d: rs.sliding_period(d, "day", "day"), "dates as text"),
        (lambda d: rs.sliding_period(d, "t", "month"), "leave out `period`"),
        (lambda d: rs.sliding_period(d, "t", "years"), "Did you mean 'year'"),
        (lambda d: rs.sliding_period(d, "t", "year", origin="soon"), "`origin` must be a date"),
        (lambda d: rs.sliding_period(d, "t", lookback=5), "window is longer than the data"),
        (lambda d: rs.sliding_window(d, lookback=10**30), "window is longer than the data"),
        (lambda d: rs.sliding_window(d, assess_start=2), "Raise `assess_stop`"),
        (lambda d: rs.sliding_index(d, "t", assess_start=0), "must be above 0"),
        (lambda d: rs.sliding_index(d, "t", lookback=-1), "must not be negative"),
        (lambda d: rs.sliding_index(d, "t", lookback="1 week"), "must be a number"),
        (lambda d: rs.sliding_index(d, "t", assess_start=0.2, assess_stop=0.5), "No split has"),
        (lambda d: rs.rolling_origin(d, 60), "need 61 rows"),
        (lambda d: rs.panel_cv(d, "one", "g"), "window is longer than the data"),
        (lambda d: rs.block_vfold_cv(d, 2, gap=30), "Lower `gap`"),
        (lambda d: rs.block_bootstraps(d, block_length=60), "less than the 60 rows"),
        (lambda d: rs.spatial_block_cv(d, "x"), "two columns"),
        (lambda d: rs.spatial_block_cv(d, ["x", "name"]), "'name', which holds text"),
        (lambda d: rs.spatial_block_cv(d, ["x", "y"], block_size=9), "lower `block_size`"),
        (lambda d: rs.spatial_block_cv(d, ["x", "y"], buffer=9), "no rows to fit on"),
        (lambda d: rs.clustering_cv(d, "g", 7), "in 6 clusters"),
        (lambda d: rs.permutations(d, list(d.columns)), "every column"),
        (lambda d: rs.permutations(d, "y")[0].assessment(), "no assessment rows"),
        (lambda d: rs.permutations(d, "y").split(d), "permutation_test"),
        (lambda d: FOLDS(d).split(d.head(9)), "`X` has 9"),
        (lambda d: rs.nested_cv(d, FOLDS, FOLDS(d)), "functools.partial"),
        (lambda d: rs.nested_cv(d, FOLDS, lambda part: FOLDS(part[::-1])), "another frame"),
        (lambda d: rs.nested_cv(d, FOLDS(d.head(30)), FOLDS), "another frame"),
        (lambda d: rs.nested_cv(d, FOLDS, FOLDS).reverse_splits(), "outer assessment rows"),
        (lambda d: rs.nested_cv(d, FOLDS, FOLDS).inner_resamples[0].reshuffle_rset(), "alone"),
        (lambda d: rs.manual_rset(FOLDS(d), list("abc")).reshuffle_rset(), "no scheme"),
        (lambda d: rs.make_splits({"analysis": [60], "assessment": []}, d), "R counts from 1"),
    ],
)
def test_bad_input_names_its_cause_and_fix(call, message, data):
    with pytest.raises(rs.ResamplrError, match=message):
        call(data)


def test_what_is_neither_a_position_nor_a_list_of_ids_is_refused():
    folds = rs.vfold_cv(rs.datasets.towns(), v=2)

    for key in (None, 1.0):
        with pytest.raises(rs.ArgumentError, match="by position"):
            folds[key]
    for ids in (None, folds.ids):
        with pytest.raises(rs.ArgumentError, match="`ids` must be a list"):
            rs.manual_rset(folds, ids)


def test_group_folds_can_be_named_after_the_group_that_they_hold_out(backend):
    birds = rs.datasets.penguins(backend=backend)
    folds = rs.group_vfold_cv(birds, ["island", "species"], name_folds=True, seed=1)
    for split in folds:
        held_out = split.assessment()
        pairs = set(zip(held_out["island"], held_out["species"], strict=True))
        assert pairs == {tuple(split.ids["id"].split("/"))}
    with pytest.raises(rs.ArgumentError, match="Set v=3"):
        rs.group_vfold_cv(birds, "island", v=2, name_folds=True)
