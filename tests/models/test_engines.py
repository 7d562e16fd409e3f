import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import RidgeClassifier

import resamplr as rs
from tests.helpers import assert_close, frame, quiet, reference

R = reference("engines")
TRAIN, TEST = (
    pd.DataFrame(R[part]).assign(band=lambda d: np.where(d["a"] > 0, "up", d["g"]))
    for part in ("train", "test")
)
FOR_BOTH = {
    "tree": rs.decision_tree(),
    "forest": rs.rand_forest(trees=10),
    "boosting": rs.boost_tree(engine="sklearn", tree_depth=2),
    "xgboost": rs.boost_tree(engine="xgboost", tree_depth=2),
    "lightgbm": rs.boost_tree(engine="lightgbm", trees=20),
    "neighbors": rs.nearest_neighbor(),
    "liblinear": rs.svm_linear(),
    "libsvm": rs.svm_linear(engine="kernlab"),
    "radial": rs.svm_rbf(),
    "network": rs.mlp(penalty=0.1, epochs=40),
}
FOR_CLASSES = {
    "bayes": rs.naive_Bayes(),
    "discriminant": rs.discrim_linear(),
    "shrunk": rs.discrim_linear(regularization_method="shrink_cov"),
    "multinomial": rs.multinom_reg(),
}
MODELS = FOR_BOTH | FOR_CLASSES


@pytest.mark.parametrize("case", R["cases"], ids=lambda case: f"{case['model']}-{case['type']}")
def test_predictions_are_those_of_the_r_engine(case):
    model = getattr(rs, case["model"])(**case["args"] or {})
    if engine := dict(case["engine"] or {}):
        model = model.set_engine(engine.pop("engine"), **engine)
    found = model.fit(case["formula"], TRAIN).predict(TEST, case["type"]).to_numpy().ravel()
    if case["type"] == "class":
        assert found.tolist() == case["values"]
    else:
        np.testing.assert_allclose(found, case["values"], rtol=0, atol=case["tolerance"])


@pytest.mark.parametrize(
    ("name", "outcome"),
    [(name, "number") for name in FOR_BOTH] + [(name, "band") for name in MODELS],
)
def test_every_model_learns_and_gives_one_answer_for_both_frames(name, outcome, recwarn):
    formula, metric = f"{outcome} ~ a + scale(b) + g", rs.rsq if outcome == "number" else rs.kap
    model = MODELS[name].set_args(penalty=0.01) if name == "multinomial" else MODELS[name]
    first, second = (
        model.fit(formula, frame(TRAIN, backend), seed=1) for backend in ("pandas", "polars")
    )
    scored = first.augment(TEST)
    again = pickle.loads(pickle.dumps(second)).augment(frame(TEST, "polars"))
    assert all(list(scored[column]) == list(again[column]) for column in scored)
    assert metric.vec(scored[outcome], scored.iloc[:, 0]) > 0.4
    assert "0x" not in repr(first)
    assert not recwarn


@pytest.mark.parametrize("name", MODELS)
def test_a_class_that_training_lacks_or_holds_once_is_no_obstacle(name):
    data = TRAIN.head(80).assign(y=["absent", "lone", *np.where(TRAIN["a"][2:80] > 0, "x", "y")])
    split = rs.make_splits({"analysis": range(1, 60), "assessment": [0, *range(60, 80)]}, data)
    with quiet():
        found = split.last_fit(MODELS[name], "y ~ a + b", metrics=rs.accuracy, seed=1)
    table = found.collect_predictions()
    assert "absent" not in set(table[".pred_class"])
    assert found.collect_metrics()[".estimate"].item() > 0.75
    if name != "liblinear":
        assert not table[".pred_absent"].any()
        assert_close(table.filter(regex="pred_(?!class)").sum(axis=1), np.ones(21))


@pytest.mark.parametrize("name", ["neighbors", "libsvm", "radial", "network"])
def test_scaled_engines_ignore_units(name):
    def predict(stretch):
        fit = MODELS[name].fit(f"number ~ a + I(b * {stretch})", TRAIN, seed=1)
        return fit.predict(TEST)[".pred"]

    assert_close(predict(1), predict(1024))


@pytest.mark.parametrize("name", MODELS)
def test_case_weights_count_or_are_refused(name):
    data = TRAIN.assign(w=np.where(TRAIN["two"] == "yes", 10, 1))
    if name in ("neighbors", "bayes", "discriminant", "shrunk"):
        with pytest.raises(rs.ModelError, match="cannot use case weights"):
            MODELS[name].fit("two ~ a", data, case_weights="w")
        return
    plain, weighted = (
        MODELS[name].fit("two ~ a", data, case_weights=w, seed=1).predict(TEST) for w in (None, "w")
    )
    assert (weighted == "yes").sum().item() > (plain == "yes").sum().item()


@pytest.mark.parametrize("name", ["tree", "forest", "xgboost", "lightgbm", "bayes"])
def test_some_models_keep_rows_with_missing_predictors(name, backend):
    data = TRAIN.assign(a=TRAIN["a"].mask(TRAIN.index < 20), g=TRAIN["g"].mask(TRAIN.index > 190))
    data = frame(data.assign(two=data["two"].mask(data.index == 50)), backend)
    with pytest.warns(rs.ResamplrWarning, match="1 row with missing values in 'two'"):
        fit = MODELS[name].fit("two ~ a + b + g", data)
    assert fit.n == 199
    assert np.isfinite(fit.predict(data, "prob").to_numpy()).all()


def test_naive_bayes_reads_a_logical_alike_with_and_without_missing_values(backend):
    data = frame({"y": list("aaabbb"), "flag": [True, True, False, True, False, False]}, backend)
    fit = rs.naive_Bayes().fit("y ~ flag", data)
    found = fit.predict(frame({"flag": [True, None]}, backend), "prob")
    assert_close(found[".pred_a"], [2 / 3, 1 / 2])


def grid_equals_separate_fits(model, formula, setting, values, seed):
    folds = rs.vfold_cv(TRAIN.head(90), v=2, seed=seed)
    together = folds.tune_grid(
        model.set_args(**{setting: rs.tune()}), formula, grid={setting: values}, seed=seed
    ).collect_predictions()
    assert together[setting].nunique() == len(values)
    for value, part in together.groupby(setting):
        alone = folds.fit_resamples(model.set_args(**{setting: value}), formula, seed=seed)
        expected = alone.collect_predictions().filter(like=".pred")
        pd.testing.assert_frame_equal(part[list(expected)].reset_index(drop=True), expected)


@pytest.mark.parametrize(
    ("model", "setting", "step"),
    [
        (rs.rand_forest(), "trees", 1),
        (rs.boost_tree(engine="sklearn", mtry=1, sample_size=0.7), "trees", 1),
        (rs.boost_tree(engine="sklearn", stop_iter=1), "trees", 1),
        (rs.boost_tree(engine="xgboost", mtry=1, sample_size=0.7), "trees", 1),
        (rs.boost_tree(engine="xgboost", stop_iter=1), "trees", 1),
        (rs.boost_tree(engine="lightgbm", mtry=1, sample_size=0.7, min_n=3), "trees", 1),
        (rs.decision_tree(min_n=4), "cost_complexity", 0.01),
        (rs.nearest_neighbor(), "neighbors", 3),
    ],
)
@settings(max_examples=2)
@given(
    values=st.lists(st.integers(1, 8), min_size=2, max_size=3, unique=True),
    outcome=st.sampled_from(["number", "two", "three"]),
    seed=st.integers(0, 99),
)
def test_a_shared_fit_gives_the_numbers_of_separate_fits(
    model, setting, step, values, outcome, seed
):
    formula = f"{outcome} ~ round(a) + round(c) + g"  # many rows tie
    with quiet():
        grid_equals_separate_fits(model, formula, setting, [step * v for v in values], seed)


def test_one_forest_serves_all_tree_counts():
    forests = []
    rs.vfold_cv(TRAIN, v=2, seed=1).tune_grid(
        rs.rand_forest(engine="sklearn", trees=rs.tune()),
        "number ~ a",
        grid={"trees": [2, 5]},
        extract=lambda fit: forests.append(fit.extract_fit_engine()),
    )
    assert [len(forest) for forest in forests] == [2, 5, 2, 5]
    assert forests[0][0] is forests[1][0]


@pytest.mark.parametrize("engine", ["sklearn", "xgboost", "lightgbm"])
def test_stop_iter_stops_early(engine, recwarn):
    model = rs.boost_tree(engine=engine, trees=500, stop_iter=2)
    fit = model.fit("three ~ a + b", TRAIN.assign(w=2), case_weights="w", seed=1)
    native = fit.extract_fit_engine()
    assert (native.best_iteration if engine == "xgboost" else native.n_estimators_) < 100
    assert not recwarn


def test_engine_arguments_reach_the_estimator_and_can_be_tuned():
    model = rs.set_engine(
        rs.rand_forest(trees=3),
        "sklearn",
        importance="impurity",
        num_threads=1,
        max_depth=rs.tune(),
    )
    assert list(model.placeholders()) == ["max_depth"]
    forest = rs.set_args(model, max_depth=2).fit("number ~ a", TRAIN).extract_fit_engine()
    assert (forest.max_depth, forest.n_jobs, len(forest)) == (2, 1, 3)


def test_the_mode_is_inferred_unless_the_outcome_is_0_and_1():
    data = TRAIN.assign(y=(TRAIN["two"] == "yes").astype(int))
    with pytest.raises(rs.ModelError, match="numbers or classes"):
        rs.decision_tree().fit("y ~ a", data)
    for mode, column in {"classification": ".pred_class", "regression": ".pred"}.items():
        fit = rs.set_mode(rs.decision_tree(), mode).fit("y ~ a", data)
        assert list(fit.predict(data)) == [column]


def test_too_large_an_mtry_is_noted():
    with pytest.warns(rs.ResamplrWarning, match="`mtry` is 9"):
        fit = rs.rand_forest(engine="sklearn", mtry=9, trees=2).fit("number ~ a + b", TRAIN)
    assert fit.extract_fit_engine().max_features == 2


def test_a_missing_engine_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(rs.MissingExtraError, match='"lightgbm" extra'):
        rs.boost_tree(engine="lightgbm").fit("number ~ a", TRAIN)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rs.rand_forest(trees=2.5, mtry=rs.tune()), "`trees` must be a whole number"),
        (lambda: rs.rand_forest(ntree=5), "no argument `ntree`"),
        (lambda: rs.rand_forest().set_engine("ranjer"), "one of: 'ranger'"),
        (lambda: rs.rand_forest().set_engine("ranger", trees=5), "set_args\\(trees=5\\)"),
        (lambda: rs.rand_forest().set_engine("sklearn", importance="permutation"), "impurity"),
        (lambda: rs.rand_forest().set_engine("ranger", max_dept=2), "Did you mean 'max_depth'"),
        (lambda: rs.rand_forest(trees=5).set_engine("sklearn", n_estimators=9), "override `trees`"),
        (lambda: rs.linear_reg().set_mode("classification"), "`mode` cannot be"),
        (lambda: rs.linear_reg(penalty=-1), "at least 0"),
        (lambda: rs.linear_reg(penalty=1, mixture=2), "from 0 to 1"),
        (lambda: rs.rand_forest(trees=10**9), "past the limit"),
        (lambda: rs.svm_rbf(cost=0), "above 0"),
        (lambda: rs.mlp(dropout=0.2), "takes no dropout"),
        (lambda: rs.nearest_neighbor(neighbors=200), "only 200 rows"),
        (lambda: rs.nearest_neighbor(neighbors=rs.tune()), "still tune"),
        (lambda: rs.naive_Bayes(), "needs classes"),
        (lambda: rs.set_engine(RidgeClassifier(), "glmnet"), "its arguments directly"),
    ],
)
def test_bad_settings_name_the_fix(make, message):
    with pytest.raises(rs.ResamplrError, match=message):
        make().fit("number ~ a", TRAIN)


class Pls(rs.ModelSpec):
    modes = ("regression",)
    num_comp: int = 2

    def estimator(self, sample):
        return PLSRegression(self.num_comp)


def test_a_declared_model_can_be_tuned(backend):
    folds, formula = rs.vfold_cv(frame(TRAIN, backend), v=3, seed=1), "number ~ a + b + c"
    found = folds.tune_grid(Pls(num_comp=rs.tune()), formula, grid={"num_comp": [1, 3]})
    exact = folds.fit_resamples(rs.linear_reg(), formula).collect_metrics()
    assert_close(list(found.collect_metrics()["mean"])[2:], exact["mean"])
    assert pickle.loads(pickle.dumps(Pls(num_comp=1))).num_comp == 1
