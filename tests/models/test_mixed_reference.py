"""Mixed models agree with lme4 and broom.mixed."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import resamplr as rs
from tests.helpers import floats, frame, quiet, reference

R = reference("mixed")
SPECS = {"binomial": rs.logistic_reg, "poisson": rs.poisson_reg}


def table(name, backend="pandas"):
    data = pd.DataFrame(R["tables"][name])
    for column, levels in (R["levels"][name] or {}).items():
        data[column] = pd.Categorical(data[column], levels)
    return frame(data, backend)


def fit_case(name, backend="pandas", formula=None):
    case = R["cases"][name]
    if case["family"] == "gaussian":
        spec = rs.linear_reg().set_engine("lmer", REML=case["REML"])
    else:
        link = {"family": "binomial", "link": case["link"]} if case["link"] else {}
        spec = SPECS[case["family"]]().set_engine("glmer", **link)
    data = table(case["table"], backend)
    with quiet():
        return spec.fit(formula or case["formula"], data, case_weights=case["weights"])


def assert_same(actual, expected, tolerance=1e-4):
    assert list(actual.columns) == list(expected)
    for name, values in expected.items():
        values = values if isinstance(values, list) else [values]
        if name in ("effect", "group", "level", "term"):
            assert [None if pd.isna(v) else v for v in actual[name]] == values
        else:
            own, values = floats(actual[name]), floats(values)
            if name == "p.value":  # a tiny one magnifies the statistic's last digits
                own, values = special.ndtri(own / 2), special.ndtri(values / 2)
            np.testing.assert_allclose(own, values, rtol=tolerance, atol=1e-5, err_msg=name)


def some(rows):
    return rows.iloc[np.unique(np.round(np.linspace(1, len(rows), 12)).astype(int)) - 1]


@pytest.mark.parametrize("name", R["cases"])
def test_estimates_and_errors_are_lme4s(name, backend):
    fit, case = fit_case(name, backend), R["cases"][name]
    assert_same(fit.tidy(conf_int=True), case["tidy"])
    assert_same(fit.glance(), case["glance"], 1e-6)


@pytest.mark.parametrize("name", R["cases"])
def test_each_levels_effects_and_predictions_are_lme4s(name):
    fit, case = fit_case(name), R["cases"][name]
    assert_same(some(fit.tidy(effects="ran_vals", conf_int=True)), case["ran_vals"])
    assert_same(some(fit.tidy(effects="ran_coefs")), case["ran_coefs"])
    rows = table(case["table"]).iloc[case["fitted"]["row"]]
    found = fit.predict(rows, type="prob" if case["family"] == "binomial" else None)
    np.testing.assert_allclose(found.iloc[:, -1], case["fitted"]["fitted"], rtol=1e-4)


@pytest.mark.parametrize("name", ["uncorrelated", "crossed", "factors"])
def test_leverage_and_cooks_distance_are_lme4s(name):
    expected = R["cases"][name]["fitted"]
    with quiet():
        found = fit_case(name).augment().dropna(subset=".hat").iloc[expected["position"]]
    for column in ("hat", "cooksd"):
        np.testing.assert_allclose(found[f".{column}"], expected[column], rtol=1e-4)


def test_odds_ratios_and_variances_are_broom_mixeds():
    assert_same(fit_case("trials").tidy(conf_int=True, exponentiate=True), R["odds"])
    assert_same(fit_case("slope").tidy(effects="ran_pars", scales="vcov"), R["variances"])


@pytest.mark.parametrize("name", R["profiled"])
def test_profile_limits_are_lme4s(name):
    found = fit_case(name).tidy(conf_int=True, conf_method="profile")
    assert_same(found, R["profiled"][name], 1e-3)  # lme4 reads them off a spline


@pytest.mark.parametrize("name", R["compared"])
def test_likelihood_ratio_tests_refit_by_maximum_likelihood(name):
    expected, large = R["compared"][name], fit_case(name)
    found = rs.anova(fit_case(name, formula=expected["smaller"]), large)
    assert_same(
        found.drop(columns="term"), {k: v for k, v in expected["anova"].items() if k != "term"}
    )
    theirs = dict(zip(("df", "AIC", "LRT", "p.value"), expected["drop1"].values(), strict=False))
    assert_same(large.drop1().drop(columns="term"), theirs)
