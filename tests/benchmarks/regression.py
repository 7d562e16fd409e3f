"""Ten folds of other families, beside a loop over statsmodels on a ready matrix."""

from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm

import resamplr as rs
from tests.benchmarks.harness import Case

GAMMA = sm.families.Gamma(sm.families.links.Log())
MODELS = {
    "Gamma": (
        rs.linear_reg().set_engine("glm", family="Gamma", link="log"),
        lambda y, x, new: sm.GLM(y, x, GAMMA).fit().predict(new),
    ),
    "negative binomial": (
        rs.poisson_reg().set_engine("glm", family="negative.binomial"),
        lambda y, x, new: sm.NegativeBinomial(y, x).fit(disp=0, maxiter=200).predict(new),
    ),
    "zero-inflated": (
        rs.poisson_reg().set_engine("zeroinfl"),
        lambda y, x, new: (
            sm.ZeroInflatedPoisson(y, x, x).fit(disp=0, maxiter=200).predict(new, exog_infl=new)
        ),
    ),
}


def ours(spec, folds):
    return folds.fit_resamples(spec, "y ~ .", metrics=rs.rmse).collect_metrics()["mean"].item()


def theirs(predict, x, y, folds):
    errors = [predict(y[s.in_id], x[s.in_id], x[s.out_id]) - y[s.out_id] for s in folds]
    return np.mean([np.sqrt(np.mean(error**2)) for error in errors])


def cases():
    rng, n = np.random.default_rng(0), 20_000
    x = rng.normal(size=(n, 5))
    rate = rng.gamma(2, np.exp(1 + x[:, 0] / 2) / 2)
    outcomes = [rate, rng.poisson(rate), rng.poisson(rate) * (rng.logistic(size=n) > x[:, 1] - 1)]
    for (name, (spec, predict)), y in zip(MODELS.items(), outcomes, strict=True):
        folds = rs.vfold_cv(pd.DataFrame(x).add_prefix("x").assign(y=y), seed=1)
        yield Case(
            f"{name}, {n:,} × 5, 10 folds",
            partial(ours, spec, folds),
            partial(theirs, predict, sm.add_constant(x), y, folds),
            "statsmodels",
            partial(np.testing.assert_allclose, rtol=1e-4),
            goal=1,
        )
