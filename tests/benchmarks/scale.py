"""Two workers beside one, and ten million rows."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

import resamplr as rs
from tests.benchmarks.harness import Case, report
from tests.benchmarks.resampling import simulate


def error(data, model, formula="y ~ .", n_jobs=1):
    folds = rs.vfold_cv(data, v=10, seed=1)
    results = folds.fit_resamples(model, formula, metrics=rs.mae, n_jobs=n_jobs, seed=1)
    return results.collect_metrics()["mean"][0]


def peer_error(data, model, n_jobs=1):
    x, folds = data.drop(columns="y"), rs.vfold_cv(data, v=10, seed=1)
    return -cross_val_score(
        model, x, data["y"], cv=folds, scoring="neg_mean_absolute_error", n_jobs=n_jobs
    ).mean()


def cases():
    same = partial(np.testing.assert_allclose, rtol=1e-9)
    data = simulate(3_000, 11, False, "pandas").drop(columns="g")
    cheap = partial(error, data, rs.linear_reg(), "y ~ . + ns(x0, 3)")
    yield Case("a cheap job, n_jobs=2", partial(cheap, n_jobs=2), cheap, "n_jobs=1", same, 0.9)
    slow = GradientBoostingRegressor(random_state=0)
    two = partial(error, data, slow, n_jobs=2)
    yield Case("a slow estimator, n_jobs=2", two, partial(error, data, slow), "n_jobs=1", same, 1.7)
    yield Case(
        "a slow estimator, n_jobs=2",
        two,
        partial(peer_error, data, slow, 2),
        "cross_validate",
        same,
        0.95,
    )
    for n in (1_000_000, 10_000_000):
        rng = np.random.default_rng(0)
        data = pd.DataFrame({f"x{j}": rng.normal(size=n) for j in range(19)})
        data["y"] = data["x0"] + rng.normal(size=n)
        name = f"linear, {n:,} × 20, a frame of {data.memory_usage().sum() / 1e6:,.0f} MB"
        yield Case(
            name,
            partial(error, data, rs.linear_reg()),
            partial(peer_error, data, LinearRegression()),
            "cross_validate",
            same,
        )


if __name__ == "__main__":
    report(cases())
