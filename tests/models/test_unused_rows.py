"""A row that a fit does not use cannot change it, however large its values."""

import math

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import frame, quiet
from tests.models.test_engines import MODELS, TEST, TRAIN

LINEAR = {
    "lm": (rs.linear_reg(), "y"),
    "logistic": (rs.logistic_reg(), "yes"),
    "poisson": (rs.poisson_reg(), "count"),
    "lasso": (rs.linear_reg(penalty=0.02), "y"),
    "ridge logistic": (rs.logistic_reg(penalty=0.02, mixture=0), "yes"),
    "lasso poisson": (rs.poisson_reg(penalty=0.02), "count"),
}
SCHEMES = {
    "folds": lambda d: rs.vfold_cv(d, v=3, seed=1),
    "boots": lambda d: rs.bootstraps(d, times=8, seed=1),
    "loo": lambda d: rs.loo_cv(d, seed=1),
    "growing": lambda d: rs.sliding_window(d, lookback=math.inf, assess_stop=6, skip=40, step=6),
}


def simulate(n=70):
    rng = np.random.default_rng(0)
    x, z, shift = rng.normal(size=(3, n))
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "shift": shift / 4,
            "y": x + rng.normal(size=n),
            "yes": x + rng.logistic(size=n) > 0,
            "count": rng.poisson(np.exp(1 + x / 2)).astype(float),
            "w": rng.uniform(1, 2, n),
        }
    )


def largest_change(model, formula, scheme, data, column, value):
    """Among the predictions of the splits that do not fit on the row that gets the value."""
    rset = scheme(data)
    row = rset[-1].out_id[-1]
    spared = [split.ids["id"] for split in rset if row not in split.in_id]
    changed = data.assign(**{column: data[column].mask(data.index == row, value)})
    found = []
    for table in (data, changed):
        with quiet():
            results = scheme(table).fit_resamples(model, formula, case_weights="w")
        rows = results.collect_predictions()
        rows = rows[rows["id"].isin(spared)]
        if column in ("x", "shift"):
            rows = rows[rows[".row"] != row]
        found.append(rows[".pred" if ".pred" in rows else ".pred_TRUE"].to_numpy())
    return np.abs(found[0] - found[1]).max(initial=0)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("name", LINEAR)
@pytest.mark.parametrize("column", ["outcome", "x", "shift", "w"])
def test_a_huge_value_changes_no_split_that_leaves_it_out(name, scheme, column):
    (model, outcome), data = LINEAR[name], simulate()
    if column == "outcome":
        column = "z" if outcome == "yes" else outcome
    formula = f"{outcome} ~ x + {'offset(shift)' if column == 'z' else 'z + offset(shift)'}"
    splits = SCHEMES[scheme]
    if scheme == "loo" and outcome != "y":
        splits = lambda d: rs.vfold_cv(d, v=7, seed=1)  # noqa: E731  the same path, and quicker
    assert largest_change(model, formula, splits, data, column, 1e14) < 1e-5


@pytest.mark.parametrize("column", ["y", "x", "w"])
def test_a_huge_value_changes_no_bootstrap_coefficient_without_it(column):
    data = simulate()
    spared = [k for k, s in enumerate(SCHEMES["boots"](data)) if 9 not in s.in_id]
    flow = rs.workflow("y ~ x + z", rs.linear_reg()).add_case_weights("w")
    found = []
    for value in (1.0, 1e13):
        changed = data.assign(**{column: data[column].mask(data.index == 9, value)})
        with quiet():
            found.append(rs.int_pctl(SCHEMES["boots"](changed)[spared], flow)[[".lower", ".upper"]])
    np.testing.assert_allclose(*found, atol=1e-7)


@pytest.mark.parametrize("weights", ["w", rs.importance_weights("w")])
@pytest.mark.parametrize(
    "model",
    [rs.linear_reg(), rs.linear_reg(penalty=0.1), rs.boost_tree(stop_iter=2, engine="xgboost")]
    + [MODELS[name] for name in ("tree", "forest", "boosting", "lightgbm", "radial", "network")],
    ids=lambda model: model.title(),
)
def test_rows_of_zero_weight_change_no_fit(model, weights):
    real = TRAIN.assign(w=1.0)
    junk = real.head(9).assign(a=1e200, number=-1e9, g="other", w=0.0)
    plain, padded = (
        model.fit("number ~ ns(a, 2) + b + g", data, case_weights=weights, seed=1).predict(TEST)
        for data in (real, pd.concat([junk, real]))
    )
    pd.testing.assert_frame_equal(plain, padded)


@pytest.mark.parametrize(
    "model",
    [rs.logistic_reg(penalty=0.001, mixture=0), rs.multinom_reg(), rs.naive_Bayes()]
    + [MODELS[name] for name in ("neighbors", "radial", "libsvm", "discriminant")],
    ids=lambda model: model.title(),
)
def test_a_column_that_is_constant_but_for_rounding_is_constant(model, backend):
    noisy = np.where(TRAIN["two"] == "yes", 0.3, 0.1 + 0.2)
    with quiet():
        exact, rounded = (
            model.fit("two ~ k + a", frame(TRAIN.assign(k=k), backend), seed=1).predict(
                TEST.assign(k=0.31), "prob"
            )
            for k in (0.3, noisy)
        )
    np.testing.assert_allclose(exact, rounded, atol=1e-6)
