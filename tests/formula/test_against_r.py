from functools import cache

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import assert_close, frame, quiet, reference

R = reference("formulas")
MODELS = {"linear": rs.linear_reg(), "logistic": rs.logistic_reg(), "poisson": rs.poisson_reg()}


@cache
def frames(backend, columns=None):
    data = pd.DataFrame(R["data"]).astype(
        {"g": pd.CategoricalDtype(["lo", "mid", "hi", "never"]), "day": "datetime64[s]"}
    )
    data = data[list(columns or data)]
    return tuple(
        frame(part, backend) for part in (data, data[:130], data[130:].assign(x=R["new_x"]))
    )


def assert_frame(actual, expected, tolerance=1e-6):
    assert list(actual.columns) == list(expected)
    for name, values in expected.items():
        if isinstance(values[0], str):
            assert list(actual[name]) == values
        else:
            assert_close(actual[name], np.subtract(values, name == ".row"), tolerance)


@pytest.mark.parametrize("case", R["cases"], ids=lambda case: case["formula"])
def test_formulas_give_the_names_and_numbers_of_r(case, backend):
    data, train, new = frames(backend, tuple(case["columns"]))
    model, formula = MODELS[case["family"]], case["formula"]
    weights = rs.importance_weights("w") if case["weighted"] else None

    with quiet():
        fit = model.fit(formula, train, case_weights=weights)
        table, summary = fit.tidy(), fit.glance()
        assert list(table["term"]) == case["term"]
        for column in ("estimate", "std.error", "p.value"):
            assert_close(table[column], case[column])
        assert list(summary.columns) == list(case["glance"])
        assert_close([summary[name][0] for name in case["glance"]], case["glance"].values())
        if "predicted" not in case:
            return
        predicted = fit.predict(new, type="prob" if case["family"] == "logistic" else None)
        assert_close(predicted[predicted.columns[-1]], case["predicted"])
        metrics = [getattr(rs, name) for name in case["resampled"]]
        results = rs.vfold_cv(data, v=4, seed=7).fit_resamples(
            model, formula, metrics=metrics, case_weights=weights
        )
    assert_close(results.collect_metrics()["mean"], case["resampled"].values())


@pytest.mark.parametrize("family", ["linear", "logistic"])
def test_a_ported_script_gives_the_frames_of_tidymodels(family, backend):
    (data, train, new), expected = frames(backend), R[family]
    rs.set_seed(11)
    rsets = {
        "linear": rs.vfold_cv(data, v=3, repeats=2, strata="y"),
        "logistic": rs.bootstraps(data, times=4, apparent=True),
    }

    results = rs.fit_resamples(MODELS[family], expected["formula"], rsets[family])
    fit = rs.fit(MODELS[family], expected["formula"], train)

    assert_frame(results.collect_metrics(), expected["summary"])
    assert_frame(results.collect_metrics(summarize=False), expected["each"])
    assert_frame(results.collect_predictions(), expected["predictions"])
    assert_frame(
        fit.predict(new, "conf_int", level=0.9, std_error=family != "linear"), expected["conf_int"]
    )
    # R interpolates a GLM's likelihood profile, and we solve it.
    assert_frame(
        fit.tidy(conf_int=True, conf_level=0.9),
        expected["tidy"],
        1e-6 if family == "linear" else 1e-3,
    )
    if family == "linear":
        assert_frame(fit.predict(new, "pred_int"), expected["pred_int"])


def test_longley_keeps_its_digits(backend):
    longley = frame(R["longley"], backend)
    assert_frame(rs.linear_reg().fit("Employed ~ .", longley).tidy(), R["longley_fit"], 1e-9)
