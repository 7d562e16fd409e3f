"""A hundred tuned thresholds beside one, scoring included."""

from functools import partial

import numpy as np

import resamplr as rs
from tests.benchmarks.harness import Case
from tests.helpers import frame

METRICS = [rs.j_index, rs.accuracy, rs.roc_auc]


def simulate(n, width=20):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(n, width))
    y = x[:, :5].sum(axis=1) + rng.logistic(size=n) > 2
    return frame({"y": y} | {f"x{j}": x[:, j] for j in range(width)}, "pandas")


def same_at_a_half(many, one):
    np.testing.assert_allclose(many[many["threshold"] == 0.5]["mean"], one["mean"])


def thresholds(name, spec, n, post):
    folds = rs.vfold_cv(simulate(n), seed=1)
    flow = rs.workflow("y ~ .", spec, post.adjust_probability_threshold(rs.tune()))

    def tuned(values):
        grid = {"threshold": values}
        return flow.tune_grid(folds, grid=grid, metrics=METRICS, seed=1).collect_metrics()

    return Case(
        f"100 thresholds, {name}, {n:,} rows",
        partial(tuned, np.arange(100) / 100),
        partial(tuned, [0.5]),
        "one threshold",
        same_at_a_half,
        goal=1 / 1.2,
    )


def cases():
    plain, calibrated = rs.tailor(), rs.tailor().adjust_probability_calibration()
    yield thresholds("logistic", rs.logistic_reg(), 5_000, plain)
    yield thresholds("logistic", rs.logistic_reg(), 50_000, plain)
    yield thresholds("calibrated logistic", rs.logistic_reg(), 50_000, calibrated)
    yield thresholds("forest", rs.rand_forest(mode="classification", trees=100), 5_000, plain)
