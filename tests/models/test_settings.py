"""Settings mean what the user means by them, and none is ignored."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn
from lightgbm import LGBMClassifier
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

import resamplr as rs
from tests.helpers import assert_close, quiet
from tests.models.test_engines import TEST, TRAIN

RARE = TRAIN.assign(hit=TRAIN["number"] > TRAIN["number"].quantile(0.85))
RARE = RARE.assign(y=np.where(RARE["hit"], "fraud", "ok"), code=RARE["hit"].astype(int))
FAVOURING = {
    "fixed": lambda event: FixedThresholdClassifier(LogisticRegression(), threshold=0.1),
    "named": lambda event: FixedThresholdClassifier(
        LogisticRegression(), threshold=0.1, pos_label=event
    ),
    "tuned": lambda event: TunedThresholdClassifierCV(LogisticRegression(), scoring="f1"),
    "scorer": lambda event: TunedThresholdClassifierCV(
        LogisticRegression(), scoring=make_scorer(f1_score, pos_label=event)
    ),
    "grid": lambda event: GridSearchCV(
        LogisticRegression(),
        {"class_weight": [None, {event: 9}]},
        scoring=["recall", "accuracy"],
        refit="recall",
    ),
    "xgboost": lambda event: XGBClassifier(n_estimators=5, max_depth=1, scale_pos_weight=9),
    "lightgbm": lambda event: GridSearchCV(
        LGBMClassifier(n_estimators=9, verbose=-1, n_jobs=1), {"scale_pos_weight": [9]}, cv=2
    ),
    "constant": lambda event: DummyClassifier(strategy="constant", constant=event),
}


@pytest.mark.parametrize("name", FAVOURING)
@pytest.mark.parametrize(("left", "event"), [("y", "fraud"), ("hit", True), ("factor(code)", 1)])
def test_an_estimator_favours_the_event_however_the_classes_are_written(name, left, event):
    found = rs.fit(FAVOURING[name](event), f"{left} ~ a + b", RARE, seed=1).predict(RARE)
    expected = FAVOURING[name](1).fit(RARE[["a", "b"]], RARE["code"]).predict(RARE[["a", "b"]])
    assert (found[".pred_class"].astype(str) == str(event)).tolist() == (expected == 1).tolist()


@pytest.mark.parametrize("engine", ["xgboost", "lightgbm"])
@pytest.mark.parametrize("stop_iter", [None, 3])
def test_scale_pos_weight_weighs_the_event(engine, stop_iter):
    def chance(left, column, **more):
        model = rs.boost_tree(trees=9, tree_depth=2, stop_iter=stop_iter)
        fit = model.set_engine(engine, scale_pos_weight=6, **more).fit(f"{left} ~ a", RARE, seed=1)
        return fit.predict(RARE, "prob")[column]

    assert_close(chance("y", ".pred_fraud"), chance("hit", ".pred_TRUE"))
    assert chance("y", ".pred_fraud", event_level="second").mean() < RARE["hit"].mean()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda: rs.logistic_reg(mixture=1).set_engine("glm"), "`mixture`"),
        (lambda: rs.multinom_reg(mixture=0).set_engine("nnet"), "`mixture`"),
        (lambda: rs.naive_Bayes(smoothness=2).set_engine("klaR", usekernel=False), "`smoothness`"),
        (lambda: rs.boost_tree().set_engine("xgboost", validation=0.2), "`stop_iter`"),
        (lambda: rs.mlp().set_engine("nnet", early_stopping=True), "solver 'lbfgs'"),
        (lambda: FixedThresholdClassifier(LogisticRegression(), pos_label=1), "not a class"),
    ],
)
def test_a_setting_that_would_change_nothing_is_refused(model, message):
    with pytest.raises(rs.ArgumentError, match=message):
        rs.fit(model(), "two ~ a", TRAIN)


@pytest.mark.parametrize("left", ["number", "three"])
def test_scale_pos_weight_needs_two_classes(left):
    with pytest.raises(rs.ArgumentError, match="not of two classes"):
        rs.boost_tree().set_engine("xgboost", scale_pos_weight=3).fit(f"{left} ~ a", TRAIN)


def test_a_wide_elastic_net_meets_the_conditions_of_its_minimum():
    x = np.random.default_rng(0).normal(size=(30, 901))
    y, x = x[:, 0] > 0, (x[:, 1:] - x[:, 1:].mean(axis=0)) / x[:, 1:].std(axis=0)
    data = pd.DataFrame(x).add_prefix("x").assign(y=y)
    fit = rs.logistic_reg(penalty=0.1, mixture=0.002).fit("y ~ .", data)
    beta, errors = fit.tidy()["estimate"][1:], y - fit.predict(data, "prob")[".pred_TRUE"]
    slopes = errors @ x / 30 - 0.1 * 0.998 * beta.to_numpy()
    assert np.count_nonzero(beta) > 600
    np.testing.assert_allclose(slopes[beta != 0], 2e-4 * np.sign(beta[beta != 0]), atol=1e-8)
    assert np.abs(slopes).max() < 2e-4 + 1e-8


def test_a_margin_for_classes_is_noted():
    with pytest.warns(rs.ResamplrWarning, match="`margin` has no effect"):
        rs.svm_rbf(margin=0.3).fit("two ~ a", TRAIN)


def test_standard_errors_need_an_interval():
    with pytest.raises(rs.ArgumentError, match="conf_int"):
        rs.linear_reg().fit("number ~ a", TRAIN).predict(TEST, std_error=True)


def test_case_weights_follow_metadata_routing():
    data = TRAIN.assign(w=np.arange(200) % 5 + 1.0)
    plain = rs.svm_rbf().fit("two ~ a", data, case_weights="w").predict(TEST, "prob")
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=True)
        pipeline = make_pipeline(scaler, Ridge(50).set_fit_request(sample_weight=True))
        found = rs.fit(pipeline, "number ~ a", data, case_weights="w").predict(TEST)[".pred"]
        pipeline.fit(data[["a"]], data["number"], sample_weight=data["w"])
        assert_close(found, pipeline.predict(TEST[["a"]]))
        routed = rs.svm_rbf().fit("two ~ a", data, case_weights="w").predict(TEST, "prob")
    pd.testing.assert_frame_equal(plain, routed)


@pytest.mark.parametrize(
    "model",
    [
        rs.linear_reg(),
        rs.logistic_reg(),
        rs.linear_reg(penalty=0.1),
        rs.linear_reg(penalty=0.1, mixture=0),
        rs.linear_reg(penalty=0.1, mixture=0.001),
        rs.multinom_reg(),
        rs.discrim_linear(penalty=0.5),
    ],
    ids=lambda model: model.title(),
)
def test_a_wide_table_needs_no_square_of_its_columns(model):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3001))).add_prefix("x")
    left = "x0" if "regression" in model.modes else "I(x0 > 0)"
    folds = rs.vfold_cv(wide, v=2, seed=1)
    tracemalloc.start()
    with quiet():
        folds.fit_resamples(model, f"{left} ~ .")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 3000**2 / 2
