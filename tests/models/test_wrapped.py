import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBRegressor

import resamplr as rs
from tests.helpers import assert_close, frame, quiet, reference
from tests.models.test_engines import grid_equals_separate_fits

DATA = pd.DataFrame(reference("engines")["train"]).rename(columns={"c": "c c"})
GAPPED = DATA.assign(a=DATA["a"].mask(DATA.index % 9 == 0))
FORMULA, COLUMNS = "number ~ a + `c c` + g", ["a", "c c", "g"]


def by_name(*numeric_steps, last=None):
    encode = make_column_transformer(
        (make_pipeline(*numeric_steps, StandardScaler()), ["a", "c c"]),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
    )
    return make_pipeline(encode, last or Ridge())


@pytest.mark.parametrize(
    ("data", "pipeline"), [(DATA, by_name()), (GAPPED, by_name(SimpleImputer()))]
)
def test_a_pipeline_scores_as_in_scikit_learn(data, pipeline, backend):
    data = data.assign(g=["new", *data["g"][1:]])
    folds = rs.vfold_cv(frame(data, backend), v=3, seed=1)
    found = folds.fit_resamples(pipeline, FORMULA, metrics=rs.rsq_trad)
    expected = cross_val_score(pipeline, data[COLUMNS], data["number"], cv=folds)
    assert_close(found.collect_metrics(summarize=False)[".estimate"], expected)
    assert not len(found.collect_notes())


def test_a_fitted_pipeline_pickles_and_names_its_own_columns(backend):
    fit = pickle.loads(pickle.dumps(rs.fit(by_name(), FORMULA, frame(DATA, backend))))
    assert list(fit.tidy()["term"])[:3] == ["(Intercept)", "pipeline__a", "pipeline__c c"]
    expected = by_name().fit(DATA[COLUMNS], DATA["number"]).predict(DATA)
    assert_close(fit.predict(frame(DATA, backend))[".pred"], expected)


def test_a_pipeline_gets_text_as_text(backend):
    words = DATA.assign(text=[f"row{i} says {two}" for i, two in enumerate(DATA["two"])])
    count = make_column_transformer((CountVectorizer(), "text"))
    folds = rs.vfold_cv(frame(words, backend), v=2, seed=1)
    found = folds.fit_resamples(make_pipeline(count, LogisticRegression()), "two ~ text")
    assert found.collect_metrics()["mean"][0] == 1


@pytest.mark.parametrize(
    ("estimator", "indicators"),
    [
        (HistGradientBoostingRegressor(max_iter=9, categorical_features=["g"]), None),
        (HistGradientBoostingRegressor(max_iter=9), "none"),
        (XGBRegressor(n_estimators=9, enable_categorical=True), None),
        (GridSearchCV(LGBMRegressor(verbose=-1, n_jobs=1), {"n_estimators": [9]}), "none"),
    ],
)
@pytest.mark.parametrize("preprocessor", ["number ~ a + g", rs.recipe("number ~ a + g", DATA)])
def test_text_becomes_the_training_rows_categories(estimator, indicators, preprocessor, backend):
    flow = rs.workflow(preprocessor, rs.sklearn_model(estimator, indicators=indicators))
    typed, last = DATA.astype({"g": "category"}), DATA["g"] == DATA["g"].max()
    expected = estimator.fit(typed[["a", "g"]], typed["number"]).predict(typed[["a", "g"]])
    fit = flow.fit(frame(DATA, backend))
    assert_close(fit.predict(frame(DATA[last], backend))[".pred"], expected[last])
    with quiet():
        assert np.isfinite(fit.predict(DATA.assign(g="new"))[".pred"]).all()


def test_a_pipeline_picks_a_recipes_columns_by_name():
    recipe = rs.recipe("number ~ a + g", DATA).step_dummy("g")
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["g_v"])), Ridge())
    found = rs.workflow(recipe, pipeline).fit(DATA).tidy()["estimate"]
    assert_close(found, rs.fit(Ridge(), "number ~ I(g == 'v')", DATA).tidy()["estimate"])


@pytest.mark.parametrize("estimator", [Ridge(), by_name()])
def test_other_estimators_lose_rows_with_missing_predictors(estimator):
    with pytest.warns(rs.ResamplrWarning, match="23 rows"):
        fit = rs.fit(estimator, FORMULA, GAPPED)
    with pytest.warns(rs.ResamplrWarning, match="23 rows"):
        assert fit.predict(GAPPED)[".pred"].isna().equals(GAPPED["a"].isna())


def test_nested_parameters_can_be_tuned():
    grid = {"columntransformer__pipeline__simpleimputer__strategy": ["mean", "most_frequent"]}
    grid["ridge__alpha"] = [1, 100]
    marked = by_name(SimpleImputer(strategy=rs.tune()), last=Ridge(alpha=rs.tune()))
    folds = rs.vfold_cv(GAPPED, v=2, seed=1)
    found = folds.tune_grid(marked, FORMULA, grid=grid, metrics=rs.rsq_trad).collect_metrics()
    search = GridSearchCV(marked, grid, cv=folds).fit(GAPPED[COLUMNS], GAPPED["number"])
    assert_close(sorted(found["mean"]), sorted(search.cv_results_["mean_test_score"]))


@pytest.mark.parametrize(
    ("estimator", "setting"),
    [
        (
            make_pipeline(StandardScaler(), ExtraTreesClassifier()),
            "extratreesclassifier__n_estimators",
        ),
        (HistGradientBoostingClassifier(min_samples_leaf=3, max_features=0.5), "max_iter"),
    ],
)
def test_tree_counts_give_the_numbers_of_separate_fits(estimator, setting):
    grid_equals_separate_fits(rs.sklearn_model(estimator), "two ~ a + b", setting, [2, 5], seed=1)


def test_class_weight_goes_by_the_outcomes_values():
    estimator = LogisticRegression(class_weight={"yes": 5})
    found = rs.fit(estimator, "two ~ a", DATA).predict(DATA, "prob")
    assert not hasattr(estimator, "coef_")
    np.testing.assert_allclose(
        found, estimator.fit(DATA[["a"]], DATA["two"]).predict_proba(DATA[["a"]])
    )
    with pytest.raises(rs.ArgumentError, match="not a class of two"):
        rs.fit(LogisticRegression(class_weight={1: 5}), "two ~ a", DATA)


def test_case_weights_reach_the_last_step():
    data = DATA.assign(w=np.arange(200) % 3 + 1)
    fit = rs.fit(by_name(), FORMULA, data, case_weights="w")
    expected = by_name().fit(data[COLUMNS], data["number"], ridge__sample_weight=data["w"])
    assert_close(fit.predict(data)[".pred"], expected.predict(data))


@pytest.mark.parametrize(
    ("estimator", "formula", "message"),
    [
        (Ridge, "number ~ a", "with parentheses"),
        (StandardScaler(), "number ~ a", "estimator that predicts"),
        (Ridge(), "number ~ 1", "at least one predictor"),
        (Ridge(alpha=-1), "number ~ a", "Ridge could not be fitted.*alpha"),
        (by_name(), "number ~ a * g", "cannot use a:g"),
        (by_name(), "number ~ a + g", "c c"),
    ],
)
def test_misuse_names_the_cause(estimator, formula, message):
    with pytest.raises(rs.ResamplrError, match=message):
        rs.sklearn_model(estimator).fit(formula, DATA)


def test_a_bad_parameter_is_refused_after_a_good_one_was_fitted():
    birds, model = rs.datasets.penguins().dropna(), rs.sklearn_model(Ridge())
    model.fit("body_mass_g ~ .", birds)
    with pytest.raises(rs.ResamplrError, match="alpha"):
        rs.vfold_cv(birds, 3, seed=1).fit_resamples(model.set_args(alpha=-1), "body_mass_g ~ .")
