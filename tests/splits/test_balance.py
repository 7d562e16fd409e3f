"""Strata and groups where rsample pools, refuses or goes wrong."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedGroupKFold

import resamplr as rs
from tests.helpers import frame


def counts_by_fold(folds, values):
    codes = pd.factorize(np.asarray(values))[0]
    return np.array([np.bincount(codes[s.out_id], minlength=codes.max() + 1) for s in folds])


@pytest.mark.parametrize(
    ("sizes", "v"), [([190, 10], 5), ([20] * 12, 5), ([20] * 12, 7), ([15, 9], 10)]
)
def test_every_class_is_spread_evenly_over_folds_of_even_size(sizes, v, backend):
    y = np.repeat([f"c{k}" for k in range(len(sizes))], sizes)
    counts = counts_by_fold(rs.vfold_cv(frame({"y": y}, backend), v, strata="y", seed=1), y)
    assert len(counts) == v
    assert np.ptp(counts, axis=0).max() <= 1
    assert np.ptp(counts.sum(axis=1)) <= 1


def test_tiny_classes_carry_their_remainders(backend):
    data = frame({"y": [f"c{k // 2}" for k in range(100)], "row": range(100)}, backend)
    assert len(rs.initial_split(data, prop=0.8, strata="y", seed=1).in_id) == 80
    assert len(rs.group_initial_split(data, "row", 0.8, strata="y", seed=1).in_id) == 80
    three = rs.initial_validation_split(data, strata="y", seed=1)
    assert repr(three).splitlines()[1] == "<60/20/20/100>"


def test_pool_0_stratifies_both_cuts_of_a_three_way_split(backend):
    y = np.repeat(["a", "b"], [160, 40])
    three = rs.initial_validation_split(frame({"y": y}, backend), strata="y", pool=0, seed=1)
    assert [(y[rows] == "b").sum() for rows in (three.train_id, three.val_id)] == [24, 8]


def test_strata_of_several_columns_are_crossed(backend):
    a, b = np.tile(["x", "y"], 100), np.arange(200.0)
    folds = rs.vfold_cv(frame({"a": a, "b": b}, backend), 5, strata=["a", "b"], breaks=2, seed=1)
    assert (counts_by_fold(folds, np.char.add(a, (b < 100).astype(str))) == 10).all()


def test_groups_of_several_columns_are_their_combinations(backend):
    data = frame({"site": list("aabbaabb"), "unit": [1, 2] * 4}, backend)
    folds = rs.group_vfold_cv(data, ["site", "unit"], seed=1)
    assert sorted(split.out_id.tolist() for split in folds) == [[0, 4], [1, 5], [2, 6], [3, 7]]
    assert (folds.scheme, folds.arguments["group"]) == ("group_vfold_cv", ["site", "unit"])


@pytest.mark.parametrize("balance", ["groups", "observations"])
@pytest.mark.parametrize("strata", [None, "y"])
def test_one_huge_group_leaves_no_fold_empty(balance, strata, backend):
    data = frame({"g": [0] * 500 + [*range(1, 9)], "y": ["a", "b"] * 254}, backend)
    for seed in range(5):
        folds = rs.group_vfold_cv(data, "g", 5, balance=balance, strata=strata, seed=seed)
        assert [len(split.out_id) > 0 for split in folds] == [True] * 5


@pytest.mark.parametrize("balance", ["groups", "observations"])
@pytest.mark.parametrize("pool", [None, 0.1])
def test_groups_with_rare_strata_are_a_partition(balance, pool, backend):
    g = np.arange(400) // 4
    y = np.select([g < 5, g < 50], ["rare", "a"], "b")
    data = frame({"g": g, "y": y}, backend)
    folds = rs.group_vfold_cv(data, "g", 5, balance=balance, strata="y", pool=pool, seed=2)
    assert sorted(np.concatenate([split.out_id for split in folds])) == list(range(400))
    assert pool or (counts_by_fold(folds, y) == [4, 36, 40]).all()


@pytest.mark.parametrize("balance", ["groups", "observations"])
@pytest.mark.parametrize("count", [20, 60, 600])
def test_strata_that_vary_in_groups_are_as_even_as_scikit_learn_makes_them(balance, count):
    rng = np.random.default_rng(count)
    g = np.repeat(np.arange(count), rng.integers(2, 20, count))
    y = np.digitize(rng.normal(size=count)[g] + rng.normal(size=len(g)), [0, 2])
    data = frame({"g": g, "y": y}, "pandas")
    folds = rs.group_vfold_cv(data, "g", 4, 2, balance, strata="y", seed=1)
    peer = [np.bincount(y[rows]) for _, rows in StratifiedGroupKFold(4).split(g, y, g)]
    for repeat in (folds[:4], folds[4:]):
        assert counts_by_fold(repeat, y).std(axis=0).sum() <= np.std(peer, axis=0).sum() + 1
    assert folds[:4].fingerprint() != folds[4:].fingerprint()


def test_numeric_strata_that_vary_in_groups_are_balanced(backend):
    rng = np.random.default_rng(0)
    g = rng.integers(80, size=1200)
    x = 2 * rng.normal(size=80)[g] + rng.normal(size=1200)
    data, bins = frame({"g": g, "x": x}, backend), pd.qcut(x, 4).codes
    folds = rs.group_vfold_cv(data, "g", 5, strata="x", seed=1)
    assert np.abs(counts_by_fold(folds, bins) - 60).max() <= 3
    draws = rs.group_mc_cv(data, "g", 0.8, 4, strata="x", seed=1)
    assert np.abs(counts_by_fold(draws, bins) - 60).max() <= 3
    assert len({split.out_id.tobytes() for split in draws}) == 4


def test_bootstraps_with_no_rows_left_out_are_kept_and_noted_once(backend):
    rng = np.random.default_rng(0)
    data = frame({"g": np.arange(40) % 4, "x": rng.random(40), "y": rng.random(40)}, backend)
    boots = rs.group_bootstraps(data, "g", seed=1)
    empty = sum(not len(split.out_id) for split in boots)
    with pytest.warns(rs.ResamplrWarning, match="metrics are missing") as seen:
        results = boots.fit_resamples(rs.linear_reg(), "y ~ x", metrics=rs.rmse)
    assert (len(boots), len(seen)) == (25, 1)
    assert 0 < empty == 25 - results.collect_metrics()["n"].item()


def test_group_bootstraps_say_when_rs_rows_would_cost_too_much():
    g = np.append(np.arange(100_000) // 5, -1)
    with pytest.warns(rs.ResamplrWarning, match="not R's rows"):
        boots = rs.group_bootstraps(frame({"g": g}, "pandas"), "g", 2, seed=1)
    assert abs(len(boots[1].in_id) - len(g)) <= 3


def test_groups_that_differ_only_by_case_or_spaces_are_pointed_out(backend):
    with pytest.warns(rs.ResamplrWarning, match="'site'.*case or spaces"):
        rs.group_vfold_cv(frame({"site": ["Oslo", "oslo ", "Bergen"]}, backend), "site")
