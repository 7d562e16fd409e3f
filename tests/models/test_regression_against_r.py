"""Families, robust errors, influence and tests of terms, against stats, MASS, pscl and sandwich."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import assert_close, floats, frame, quiet, reference

R = reference("regression")


@cache
def table(name, backend):
    data = pd.DataFrame(R["tables"][name]).drop(columns="_row", errors="ignore")
    for column, levels in (R["levels"][name] or {}).items():
        data[column] = pd.Categorical(data[column], levels)
    return frame(data, backend)


def fit_of(case, formula=None, data=None, backend="pandas"):
    spec = getattr(rs, case.get("model", "poisson_reg"))()
    if case["args"]:
        spec = spec.set_engine(case.get("engine", "glm"), **case["args"])
    data = table(case.get("table", "papers"), backend) if data is None else data
    with quiet():
        weights = "w" if case["weighted"] else None
        return spec.fit(formula or case["formula"], data, case_weights=weights)


def each(cases):
    def label(case):
        return "-".join(map(str, [case.get("engine", "glm"), *dict(case["args"]).values()]))

    return pytest.mark.parametrize("case", cases, ids=label)


def assert_table(found, expected, tolerance=1e-6):
    for name, values in expected.items():
        values = values if isinstance(values, list) else [values]
        if name == "term":
            assert list(found[name]) == values
        elif name == "p.value":  # far in a tail, a p-value magnifies its statistic's last digits
            with np.errstate(divide="ignore"):
                assert_close(np.log(floats(found[name]) / 2), np.log(floats(values) / 2), 1e-5)
        elif name != "_row":
            assert_close(found[name], values, tolerance)


@each(R["models"])
@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_coefficients_summaries_and_influence(case, backend):
    fit = fit_of(case, backend=backend)

    assert_table(fit.tidy(), {k: v for k, v in case["tidy"].items() if "conf" not in k})
    assert_table(fit.butcher().glance(), case["glance"])
    if case.get("theta") and "theta" not in case["args"]:
        assert_close(fit.glance()["theta"], [case["theta"]])
    rows = fit.augment().head(12)
    assert_table(rows, case["influence"])
    second = {"birds": ".pred_male", "cancer": ".pred_1"}.get(case["table"])
    assert_close(rows[second if case["model"] == "logistic_reg" else ".pred"], case["fitted"])


@each(R["models"])
def test_profile_limits(case):
    found = fit_of(case).tidy(conf_int=True)

    for side in ("conf.low", "conf.high"):  # R reads them off a spline through a few points
        gaps = (found[side] - case["tidy"][side]) / found["std.error"]
        assert np.abs(gaps.to_numpy()).max() < 0.01


@each(R["models"] + R["zeros"])
def test_robust_and_clustered_errors(case):
    fit = fit_of(case)

    for expected in case["errors"]:
        with quiet():
            found = fit.tidy(**expected["args"])["std.error"]
        assert_close(found, expected["values"], 1e-4 if "engine" in case else 1e-6)


@each(R["models"])
def test_tables_of_terms(case):
    fit = fit_of(case)
    complete = table(case["table"], "pandas").loc[fit.augment().index]
    pair = [fit_of(case, case[name], complete) for name in ("smaller", "formula")]

    assert list(fit.anova()) == list(case["anova"])
    assert_table(fit.anova(), case["anova"])
    assert list(rs.drop1(fit)) == list(case["drop1"])
    assert_table(rs.drop1(fit), case["drop1"])
    assert_table(rs.anova(*pair), case["nested"])


@each(R["zeros"])
@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_zero_inflated_and_hurdle_models(case, backend):
    fit = fit_of(case, backend=backend)

    assert_table(fit.tidy(), {name: case[name] for name in ("estimate", "std.error")}, 1e-4)
    names = ["logLik", "AIC"] + ["theta"] * (case["args"]["dist"] == "negbin")
    assert_table(fit.glance(), {name: case[name] for name in names}, 1e-5)
    assert_table(
        fit.augment().head(12), {".pred": case["fitted"], ".std.resid": case["pearson"]}, 1e-4
    )
