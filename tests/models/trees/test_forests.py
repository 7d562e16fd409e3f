import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from resamplr.models.trees.growing import thread_count
from tests.helpers import assert_close, frame, reference

R = reference("trees")
DATA = pd.DataFrame(R["data"])
ALL = "~ a + b + c + g + h"


def forest(trees=30, *, mtry=None, min_n=None, **options):
    return rs.rand_forest(trees=trees, mtry=mtry, min_n=min_n).set_engine("ranger", **options)


def predicted(model, formula, data=DATA, **options):
    fit = model.fit(formula, data, seed=1, **options)
    return fit.predict(data, "prob" if fit.outcome.levels else None).to_numpy()


def simulated(n, seed):
    """`y` is `a` and noise of deviation 1. The factor `id` and the number `b` say nothing."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"a": rng.normal(size=n), "b": rng.normal(size=n)})
    return data.assign(
        id=[f"id{k}" for k in rng.integers(60, size=n)], y=data["a"] + rng.normal(size=n)
    )


@pytest.mark.parametrize("case", R["forests"], ids=lambda case: str(case["size"]))
def test_sizes_and_depth_mean_what_they_do_in_ranger(case):
    min_n, bucket, depth = case["size"]
    model = forest(
        1, mtry=2, min_n=min_n, min_bucket=bucket, max_depth=depth, replace=False, sample_fraction=1
    )
    fit = model.fit("number ~ a + b", DATA[:60])
    assert_close(fit.predict(DATA[:60])[".pred"], case["values"])
    assert fit.tidy()["importance"].sum() == pytest.approx(case["importance"])


def test_min_n_counts_draws():
    def is_split(min_n):
        return predicted(forest(3, min_n=min_n), "number ~ a", DATA[:40]).std() > 1e-9

    assert is_split(39)  # though a tree has only some 25 distinct rows
    assert not is_split(40)


@pytest.mark.parametrize(
    "options",
    [{"sample_fraction": 1}, {"max_depth": 0}, {"replace": True}, {"min_bucket": 1}]
    + [{"num_threads": threads} for threads in (0, 2, 5)]
    + [{"importance": "permutation"}, {"quantreg": True}, {"splitrule": "gini"}],
    ids=str,
)
def test_threads_and_defaults_spelled_out_change_nothing(options):
    plain, spelled = (predicted(forest(40, **own), "four" + ALL) for own in ({}, options))
    assert np.array_equal(plain, spelled)


def test_workers_get_their_share_of_the_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert [thread_count(0, 10**9), thread_count(7, 10**9), thread_count(0, 10)] == [3, 7, 1]
    monkeypatch.delenv("OMP_NUM_THREADS")
    assert thread_count(0, 10**9) == joblib.cpu_count()
    inside = joblib.Parallel(2, "threading")(joblib.delayed(thread_count)(0, 10**9) for _ in "ab")
    assert inside == [1, 1]


@pytest.mark.parametrize(
    ("options", "share"),
    [({}, 0.368), ({"replace": False}, 0.368), ({"sample_fraction": 0.5}, 0.607)],
)
def test_a_tree_leaves_the_expected_rows_out_of_its_bag(options, share):
    found = forest(1, **options).fit("y ~ a", simulated(4000, 1), seed=1).glance()
    assert found["oob_rows"].item() / 4000 == pytest.approx(share, abs=0.02)


def test_classes_can_be_drawn_or_weighed_apart():
    stump = {"min_n": 1000, "replace": False, "sample_fraction": {"yes": 0.1, "no": 0.3}}
    assert_close(predicted(forest(3, **stump), "two ~ a")[0], [0.75, 0.25])
    heavy = forest(1, min_n=1000, replace=False, sample_fraction=1, class_weights=[1, 4])
    no, yes = (DATA["two"] == "no").sum(), 4 * (DATA["two"] == "yes").sum()
    assert_close(predicted(heavy, "two ~ a")[0], np.array([no, yes]) / (no + yes))


@pytest.mark.parametrize("replace", [True, False])
def test_case_weights_give_the_weighted_mean(replace):
    data = pd.DataFrame({"x": 1.0, "y": [0.0, 10.0] * 100, "w": [1, 4] * 100})
    found = predicted(forest(replace=replace), "y ~ x", data, case_weights="w")
    assert found[0, 0] == pytest.approx(8, abs=0.15)


@pytest.mark.parametrize("bucket", [0, 25])
@pytest.mark.parametrize("y", ["y", "two", "five"])
def test_equal_weights_give_the_splits_of_none(y, bucket):
    data = simulated(3_000, 3).assign(w=2.0, few=lambda d: d["a"].round())
    data = data.assign(two=data["y"] > 0, five=pd.qcut(data["y"], 5).astype(str))
    data.loc[data["y"].between(0, 0.3), ["a", "few"]] = np.nan
    model = forest(5, max_depth=3, min_bucket=bucket, replace=False)
    formula = f"{y} ~ a + b + few + id"
    assert_close(predicted(model, formula, data, case_weights="w"), predicted(model, formula, data))


def test_mtry_counts_variables_and_some_can_always_be_tried():
    def importance(**options):
        model = forest(60, mtry=1, max_depth=1, **options)
        return model.fit("y ~ a + id", simulated(500, 1), seed=1).extract_fit_engine().gains

    assert 20 < (importance()[:, 0] > 0).sum() < 40
    assert importance(always_split_variables="a")[:, 0].all()


def test_extra_trees_cut_at_random():
    data = pd.DataFrame({"x": [0.0, 1.0] * 20, "y": [0.0, 10.0] * 20})
    fit = forest(400, splitrule="extratrees").fit("y ~ x", data, seed=1)
    found = fit.predict(pd.DataFrame({"x": [0, 0.2, 0.7, 1]}))[".pred"]
    np.testing.assert_allclose(found, [0, 2, 7, 10], atol=0.7)


def test_bins_narrow_to_the_exact_cut():
    data = pd.DataFrame({"x": np.arange(20_000.0), "y": (np.arange(20_000) >= 19_987) * 5.0})
    found = predicted(forest(1, replace=False, sample_fraction=1), "y ~ x", data)
    assert_close(found[:, 0], data["y"])


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("row", [0, 2_999])
def test_a_stump_can_cut_within_two_rows_of_either_end(row, weights):
    data = pd.DataFrame({"a": np.arange(3_000.0), "y": 0.0, "w": 2.0})
    data.loc[row, "y"] = 10
    stump = forest(1, max_depth=1, replace=False, sample_fraction=1)
    found = predicted(stump, "y ~ a", data, case_weights=weights)[:, 0]
    assert found[row] >= 5 and np.count_nonzero(found) <= 2


def test_the_out_of_bag_error_is_that_of_new_rows():
    train, test = simulated(3000, 1), simulated(3000, 2)
    fit = forest(100).fit("y ~ .", train, seed=1)
    error = rs.rmse.vec(test["y"], fit.predict(test)[".pred"])
    assert fit.glance()["oob_rmse"].item() == pytest.approx(error, rel=0.04)
    assert error < 1.1


def test_upsampled_copies_do_not_flatter_the_out_of_bag_error():
    data = simulated(600, 1).assign(y=np.where(np.arange(600) % 3, "common", "rare"))
    fit = forest(100, min_n=1).fit(rs.recipe("y ~ a + b", data).step_upsample("y"), data, seed=1)
    assert fit.glance()["oob_accuracy"].item() < 0.58


@pytest.mark.parametrize("y", ["y", "I(y > 0)", "cut(y, c(-9, -1, 1, 9))"])
def test_permutation_importance_is_near_zero_for_noise(y):
    model = forest(100, importance="permutation")
    fit = model.fit(f"{y} ~ a + b + id", simulated(1000, 1), seed=1)
    a, *noise = fit.tidy()["importance"]
    assert a > 12 * np.abs(noise).max()
    assert fit.butcher().tidy().equals(fit.tidy())
    assert fit.butcher().glance().equals(fit.glance())


def test_random_forest_s_importance_is_by_permutation():
    models = forest(importance="permutation"), forest().set_engine("randomForest", importance=True)
    named, flagged = (model.fit("number" + ALL, DATA, seed=1).tidy() for model in models)
    assert flagged.equals(named)


def test_quantiles_cover_what_they_claim(backend):
    train, test = (frame(simulated(2000, seed), backend) for seed in (1, 2))
    fit = forest(200, min_n=20).fit("y ~ .", train, seed=1).butcher()
    found = fit.predict(test, "quantile", quantile_levels=[0.1, 0.5, 0.9])
    assert list(found.columns) == [".row", ".pred_quantile", ".quantile_levels"]
    quantiles = found[".pred_quantile"].to_numpy().reshape(-1, 3)
    below = (test["y"].to_numpy()[:, None] < quantiles).mean(axis=0)
    np.testing.assert_allclose(below, [0.1, 0.5, 0.9], atol=0.035)
    limits = fit.predict(test, "pred_int", level=0.8).to_numpy()
    np.testing.assert_allclose(limits, quantiles[:, ::2])


@pytest.mark.parametrize("y", ["number", "four"])
@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (rs.rand_forest, {"trees": [3, 16, 21]}),
        (rs.bag_tree, {"cost_complexity": [0, 0.01, 0.1]}),
        (rs.decision_tree, {"cost_complexity": [0, 0.01, 0.1]}),
    ],
)
def test_one_fit_serves_a_grid(model, grid, y, monkeypatch):
    ((name, values),), folds = grid.items(), rs.vfold_cv(DATA, v=2, seed=1)
    alone = [folds.fit_resamples(model(**{name: v}), y + ALL, seed=1) for v in values]
    monkeypatch.setattr(type(model().engine_spec()), "train", None)
    together = folds.tune_grid(model(**{name: rs.tune()}), y + ALL, grid=grid, seed=1)
    expected = [mean for results in alone for mean in results.collect_metrics()["mean"]]
    assert list(together.collect_metrics()["mean"]) == expected


def test_bagging_beats_one_deep_tree_and_class_cost_favours_the_event():
    folds, deep = rs.vfold_cv(DATA, v=3, seed=1), rs.decision_tree(cost_complexity=0, min_n=2)
    bagged, single = (
        folds.fit_resamples(model, "number" + ALL, seed=1).collect_metrics()["mean"][0]
        for model in (rs.bag_tree(), deep)
    )
    assert bagged < 0.87 * single
    plain, costly = (
        predicted(rs.bag_tree(tree_depth=1, class_cost=cost), "two ~ a")[:, 0].mean()
        for cost in (1, 3)
    )
    assert costly > plain + 0.15


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (forest(min_samples_leaf=2), 'set_engine\\("sklearn"\\)'),
        (forest(sample_fraction=1.5), "from 0 to 1"),
        (forest(sample_fraction=[0.1, 0.2, 0.3]), "Give one for each"),
        (forest(class_weights={"yes": 2, "maybe": 1}), "'maybe'"),
        (forest(always_split_variables=["z"]), "'z'"),
        (forest(importance="impurity_corrected"), "'permutation'"),
        (forest(num_random_splits=3), "extratrees"),
        (forest(replace=False, sample_fraction=[0.9, 0.1]), "share is of all the rows"),
        (forest(min_node_size=3), "set_args\\(min_n="),
        (rs.decision_tree().set_engine("rpart", cp=0.1), "`cost_complexity`"),
        (forest(replace="no"), "True or False"),
        (rs.decision_tree().set_engine("rpart", parms={"loss": 1}), "'prior'"),
        (rs.bag_tree().set_engine("rpart", times=10**9), "past the limit"),
    ],
)
def test_bad_engine_arguments_name_the_fix(model, message):
    with pytest.raises(rs.ResamplrError, match=message):
        model.fit("two ~ a", DATA)


def test_linear_models_do_not_load_numba():
    code = """import sys, resamplr as rs
rs.rand_forest(), rs.linear_reg().fit("Sale_Price ~ Lot_Area", rs.datasets.ames())
assert "numba" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_grid_of_mtry_ends_at_the_number_of_variables():
    model = rs.rand_forest(mtry=rs.tune(), trees=2)
    results = rs.vfold_cv(DATA, v=2, seed=1).tune_grid(model, "number" + ALL, grid=9)
    assert set(results.collect_metrics()["mtry"]) == {1, 2, 3, 4, 5}
