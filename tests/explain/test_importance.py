"""A model's own importances, glmnet's path, and what `extract_fit_engine` gives."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge

import resamplr as rs
from tests.helpers import assert_close, frame, reference, render

R = reference("explain")
SIDE = " ~ a + b + c + g"
FITS = {
    "lm": (rs.linear_reg(), "number", {}),
    "scaled": (rs.linear_reg(), "number", {"scale": True, "decreasing": False}),
    "ranked": (rs.linear_reg(), "number", {"rank": True}),
    "logistic": (rs.logistic_reg(), "two", {}),
    "poisson": (rs.poisson_reg(), "count", {}),
    "lasso": (rs.linear_reg(penalty=0.1), "number", {}),
}
PATHS = {
    "number": rs.linear_reg(penalty=0.1),
    "two": rs.logistic_reg(penalty=0.1, mixture=0.5),
    "count": rs.poisson_reg(penalty=0.1),
    "three": rs.multinom_reg(penalty=0.1),
}


@pytest.mark.parametrize("backend", ["pandas", "polars"])
@pytest.mark.parametrize("name", FITS)
def test_importances_are_those_of_vip(name, backend):
    (spec, outcome, options), expected = FITS[name], R["importances"][name]
    data = frame(R["data"], backend)
    found = spec.fit(outcome + SIDE, data).vi(**options)
    assert type(found) is type(data) and list(found.columns) == list(expected)
    assert [list(found[k]) for k in ("Variable", "Sign")] == [
        expected["Variable"],
        expected["Sign"],
    ]
    assert_close(found["Importance"], expected["Importance"], 1e-5)


@pytest.mark.parametrize(
    ("spec", "outcome"),
    [
        (rs.sklearn_model(ExtraTreesRegressor(10)), "y"),
        (rs.sklearn_model(Ridge()), "y"),
        (rs.rand_forest(trees=30), "y"),
        (rs.boost_tree(trees=10), "y"),
        (rs.decision_tree(), "open"),
        (rs.multinom_reg(), "tier"),
        (rs.multinom_reg(penalty=0.01), "tier"),
    ],
)
def test_every_kind_of_importance_finds_the_driver(shops, spec, outcome):
    found = spec.fit(f"{outcome} ~ noise + z + x", shops, seed=1).butcher().vi()
    assert found["Variable"][0] == "x" and found["Variable"].is_unique


def test_a_model_without_importances_points_to_shuffling(shops):
    with pytest.raises(rs.ModelError, match="permutation_importance"):
        rs.nearest_neighbor().fit("y ~ x", shops).vi()
    with pytest.raises(rs.ArgumentError, match="needs a fitted model"):
        rs.vi(rs.linear_reg())


@pytest.mark.parametrize("outcome", PATHS)
def test_the_whole_path_is_glmnets(outcome):
    expected = R["paths"][outcome]
    path = PATHS[outcome].fit(outcome + SIDE, pd.DataFrame(R["data"])).extract_fit_engine()
    found, theirs = rs.tidy(path), pd.DataFrame(expected["tidy"])
    assert list(found) == list(theirs)
    steps = min(len(path.penalties), len(expected["lambda"]))
    assert steps >= 0.8 * max(len(path.penalties), len(expected["lambda"]))
    assert_close(path.penalties[:steps], expected["lambda"][:steps])
    assert_close(rs.glance(path)["nulldev"], [expected["nulldev"]])
    keys = [name for name in ("class", "term", "step") if name in theirs]
    both = theirs[theirs.step <= steps].merge(found, "left", keys)
    np.testing.assert_allclose(both["estimate_x"], both["estimate_y"], atol=1e-4)
    np.testing.assert_allclose(both["dev.ratio_x"], both["dev.ratio_y"], atol=1e-5)


@pytest.mark.parametrize("outcome", PATHS)
def test_predicting_at_another_penalty_equals_fitting_there(outcome):
    data, spec = frame(R["data"], "polars"), PATHS[outcome].set_engine("glmnet", standardize=False)
    type = "prob" if outcome in ("two", "three") else None
    fit, other = (s.fit(outcome + SIDE, data) for s in (spec, spec.update(penalty=0.003)))
    assert fit.predict(data, type, penalty=0.003).equals(other.predict(data, type))
    assert isinstance(fit.extract_fit_engine().tidy(), data.__class__)
    with pytest.raises(rs.ModelError, match="training rows"):
        fit.butcher().predict(data, penalty=0.003)


def test_a_penalty_is_refused_where_it_means_nothing(shops):
    with pytest.raises(rs.ModelError, match="glmnet"):
        rs.linear_reg().fit("y ~ x", shops).predict(shops, penalty=1)
    with pytest.raises(rs.ArgumentError, match="penalty"):
        rs.linear_reg(penalty=1).fit("y ~ x", shops).predict(shops, penalty=-1)


@pytest.mark.parametrize(
    ("spec", "outcome"),
    [(rs.linear_reg(), "y"), (rs.logistic_reg(), "open"), (rs.poisson_reg(), "sales")],
)
def test_tidy_and_glance_take_statsmodels_results(shops, spec, outcome):
    fit = spec.fit(f"{outcome} ~ x + g", shops)
    for verb in (rs.tidy, rs.glance):
        pd.testing.assert_frame_equal(
            verb(fit.extract_fit_engine()), verb(fit), check_dtype=False, rtol=1e-3, atol=1e-6
        )


@pytest.mark.parametrize(
    "spec", [rs.sklearn_model(Ridge()), rs.rand_forest(trees=5), rs.boost_tree(trees=5)]
)
def test_tidy_takes_other_engines_under_the_real_names(shops, spec):
    fit = spec.fit("y ~ x + z", shops, seed=1)
    pd.testing.assert_frame_equal(rs.tidy(fit.extract_fit_engine()), fit.tidy())


def test_importances_and_paths_are_drawn(shops):
    fit = rs.multinom_reg(penalty=0.1).fit("tier ~ x + g", shops)
    last = rs.initial_split(shops, seed=1).last_fit(rs.linear_reg(), "y ~ x + z + noise")
    assert list(last.vip(2).data["variable"]) == ["x", "z"]
    assert all(map(render, [fit.autoplot(), last.vip(geom="point"), rs.autoplot(fit.vi())]))


def test_a_lasso_has_the_importances_of_any_penalty(shops):
    formula = "y ~ x + z + noise"
    found = rs.linear_reg(penalty=0.001).fit(formula, shops).vi(penalty=0.5)
    refitted = rs.linear_reg(penalty=0.5).fit(formula, shops).vi()
    np.testing.assert_allclose(found["Importance"], refitted["Importance"], atol=1e-6)
    assert found["Importance"].iloc[-1] == 0
