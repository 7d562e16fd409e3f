"""One row as a dict, and a fit as a scikit-learn estimator."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier, is_regressor
from sklearn.inspection import PartialDependenceDisplay, partial_dependence, permutation_importance
from sklearn.metrics import get_scorer
from sklearn.model_selection import cross_val_score

import resamplr as rs
from tests.helpers import assert_close, frame, quiet
from tests.storage.cases import OTHERS, TRAIN, made

DATA = TRAIN.assign(
    day=pd.date_range("2024-01-01", periods=len(TRAIN)),
    flag=TRAIN["status"] == 1,
    a=TRAIN["a"].mask(TRAIN.index == 2),
)
RECIPE = rs.recipe("two ~ a + count + kind + day + flag", DATA).step_impute_mean("a")
FLOW = rs.workflow(RECIPE.step_dummy("kind"), rs.logistic_reg())
ROW = {"a": 0.5, "count": 2, "kind": "mid", "day": dt.date(2024, 2, 1), "flag": True}


@pytest.mark.parametrize(
    "flow", [FLOW, rs.workflow("two ~ b + count + kind + day + flag", FLOW.model)]
)
def test_a_dict_is_predicted_as_its_row_of_a_frame(flow, backend):
    data = frame(DATA, backend)
    fit = flow.fit(data)
    rows = data[:6].to_dict("records") if backend == "pandas" else data[:6].to_dicts()
    found = [fit.predict(row, "prob") for row in rows]
    assert {type(one) for one in found} == {type(data)}
    assert_close(
        [one[".pred_yes"].item() for one in found], fit.predict(data[:6], "prob")[".pred_yes"]
    )
    assert list(fit.augment(rows[0]).columns) == list(fit.augment(data).columns)


@pytest.mark.parametrize("name", ["stack of numbers", "conformal split"])
def test_other_fits_take_a_dict(name):
    fit, new = made(name)
    assert fit.predict(new.iloc[0].to_dict()).equals(fit.predict(new[:1]))


@pytest.mark.parametrize("flow", [FLOW, rs.workflow("two ~ count + kind + day", FLOW.model)])
def test_a_missing_or_mistyped_column_is_named(flow):
    fit = flow.fit(DATA)
    with pytest.raises(rs.ColumnError, match="lacks 'kind'"):
        fit.predict({name.replace("kind", "knid"): value for name, value in ROW.items()})
    for name, value in [("count", "2"), ("day", "soon"), ("count", [1, 2]), ("count", object())]:
        with pytest.raises(rs.DataError, match=f"'{name}'"):
            fit.predict(ROW | {name: value})
    with pytest.warns(rs.ResamplrWarning, match="kind"):
        fit.predict(ROW | {"kind": 3})
    with pytest.warns(rs.ResamplrWarning, match="missing"):
        assert fit.predict(ROW | {"count": None}, "prob").isna().all(axis=None)


@pytest.mark.parametrize(
    "outcome",
    [
        lambda two: pd.Categorical(two, ["yes", "no"]),
        lambda two: two.map({"yes": "Yes", "no": "no"}),
        lambda two: two == "yes",
        lambda two: (two == "yes") * 1,
    ],
)
def test_scikit_learn_scores_a_classifier_as_we_do(outcome):
    train, test = (rows.assign(y=outcome(rows["two"])) for rows in (TRAIN, OTHERS))
    fit = rs.logistic_reg().fit("y ~ a + kind", train)
    estimator, x = fit.to_sklearn(), test[["kind", "a"]]
    assert is_classifier(estimator) and list(estimator.feature_names_in_) == ["a", "kind"]
    assert list(estimator.predict(x)) == list(fit.predict(x)[".pred_class"])
    assert_close(
        estimator.predict_proba(x[["a", "kind"]].to_numpy())[:, 0], estimator.predict_proba(x)[:, 0]
    )
    prob = rs.logistic_reg().fit("two ~ a + kind", TRAIN).predict(x, "prob")[".pred_no"]
    area = get_scorer("roc_auc")(estimator, x, test["y"])
    assert area == pytest.approx(rs.roc_auc.vec(test["two"], prob))


def test_the_inspection_tools_take_the_raw_frame():
    recipe = rs.recipe("number ~ a + kind", TRAIN).step_dummy("kind")
    fit = rs.workflow(recipe, rs.linear_reg()).fit(TRAIN)
    estimator, x = fit.to_sklearn(), OTHERS[["a", "b", "kind"]]
    assert is_regressor(estimator) and "Linear regression" in estimator._repr_html_()
    found = permutation_importance(estimator, x, OTHERS["number"], random_state=1).importances_mean
    assert found[0] > 0.2 and found[1] == 0
    curve = partial_dependence(estimator, x, ["a"], grid_resolution=3)
    slopes = np.diff(curve["average"][0]) / np.diff(curve["grid_values"][0])
    assert_close(slopes, [fit.tidy()["estimate"][1]] * 2)
    classifier = rs.logistic_reg().fit("two ~ a + kind", TRAIN).to_sklearn()
    drawn = PartialDependenceDisplay.from_estimator(
        classifier, x, ["kind"], categorical_features=["kind"]
    )
    assert drawn.pd_results[0]["average"].shape == (1, 3)


def test_an_estimator_has_no_rows_and_cannot_be_refitted():
    estimator = made("stack of numbers")[0].to_sklearn()
    assert TRAIN["a"].to_numpy()[:4].tobytes() not in pickle.dumps(estimator)
    assert set(estimator.feature_names_in_) == {"a", "b"}
    with pytest.raises(ValueError, match="fitted already"):
        cross_val_score(estimator, TRAIN, TRAIN["number"], cv=2)
    with pytest.raises(rs.DataError, match="shape"):
        estimator.predict(np.ones((2, 5)))
    with pytest.raises(rs.ArgumentError, match="fitted model"):
        rs.to_sklearn(FLOW)


def test_vetiver_serves_a_loaded_fit(tmp_path):
    from fastapi.testclient import TestClient
    from vetiver import VetiverAPI, VetiverModel

    post = rs.tailor().adjust_probability_calibration().adjust_probability_threshold(0.3)
    recipe = rs.recipe("two ~ a + kind", TRAIN).step_normalize("a").step_dummy("kind")
    with quiet():
        fit = rs.workflow(recipe, rs.logistic_reg()).add_tailor(post).fit(TRAIN, seed=1)
    fit.save(path := tmp_path / "fit")
    x = OTHERS[["a", "kind"]]
    model = VetiverModel(rs.load(path).to_sklearn(), "two", prototype_data=x)
    answer = TestClient(VetiverAPI(model).app).post("/predict", json=x.to_dict("records"))
    assert answer.json()["predict"] == list(fit.predict(x)[".pred_class"])
