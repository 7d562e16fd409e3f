"""MARS, the discriminants and partial least squares give R's numbers."""

import numpy as np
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
    fit = spec.fit(f"{case['outcome']} ~ a + b + c + d + e + g", frame(R["train"], backend))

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
