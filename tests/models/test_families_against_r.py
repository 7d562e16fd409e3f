"""MARS, the discriminants and partial least squares give R's numbers."""

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import assert_close, frame, reference

R = reference("families")


def name(case):
    return f"{case['model']} {case['outcome']} {case['args'] or ''} {case['engine'] or ''}"


@pytest.mark.parametrize("case", R["cases"], ids=name)
def test_a_model_agrees_with_r(case, backend):
    spec = getattr(rs, case["model"])(**(case["args"] or {}))
    spec = spec.set_engine("earth", **case["engine"]) if case["engine"] else spec
    formula = f"{case['outcome']} ~ a + b + c + d + e + g"
    fit = spec.fit(formula, frame(R["train"], backend), case_weights=case.get("weights"))

    if "terms" in case:
        estimates = dict(zip(fit.tidy()["term"], fit.tidy()["estimate"], strict=True))
        assert set(estimates) == set(case["terms"])
        assert_close([estimates[term] for term in case["terms"]], case["estimates"])
        found = dict(zip(fit.vi()["Variable"], fit.vi()["Importance"], strict=True))
        method = case["args"].get("prune_method")
        if method != "seqrep":  # a local search, which may end elsewhere for the smaller sizes
            assert_close([found[name] for name in case["importance"]], case["importance"].values())
        if method != "none":  # there earth reports another subset's
            assert_close(fit.glance()["gcv"], [case["gcv"]])
    kind = None if case["outcome"] == "number" else "prob"
    predicted = fit.predict(frame(R["test"], backend), type=kind).to_numpy().ravel()
    np.testing.assert_allclose(predicted, case["values"], rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("case", R["ames"], ids=lambda case: case["prod_degree"])
def test_mars_finds_earths_terms_among_dummies_and_close_coordinates(case):
    homes = rs.datasets.ames()
    for name in homes.select_dtypes("category"):
        homes[name] = pd.Categorical(text := homes[name].astype(str), text.unique())
    fit = rs.mars(prod_degree=case["prod_degree"]).fit("log10(Sale_Price) ~ .", homes)
    assert set(fit.tidy()["term"]) == set(case["terms"])
    assert_close(fit.glance()["gcv"], [case["gcv"]])
