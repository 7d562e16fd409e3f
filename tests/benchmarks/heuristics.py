"""Paired comparisons beside heuristica and SciPy; sets and learning curves beside scikit-learn."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import kendalltau
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import (
    KFold,
    ShuffleSplit,
    cross_val_score,
    cross_validate,
    learning_curve,
)
from sklearn.tree import DecisionTreeClassifier

import resamplr as rs
from resamplr import heuristics as h
from tests.benchmarks.harness import Case, report
from tests.helpers import frame, quiet
from tests.heuristics.shared import figures, models, published

FIVE = ["ttb", "unit_weight", "validity_weight", "regression_intercept", "logistic"]
MAE = "neg_mean_absolute_error"


@dataclass
class Recorded:
    """heuristica's recorded CPU time and memory. A call gives the answer to agree with."""

    answer: Callable
    seconds: float
    megabytes: float = math.nan

    def __call__(self):
        return self.answer()


def simulate(n):
    rng = np.random.default_rng(1)
    x = rng.integers(2, size=(n, 10))
    return x, x @ np.arange(10, 0, -1) + rng.normal(0, 5, n)


def as_frame(x, y, backend):
    return frame({f"x{j}": cue for j, cue in enumerate(x.T)} | {"y": y}, backend)


def study(data, formula):
    flows = rs.workflow_set(formula, {name: models("random")[name] for name in FIVE})
    return flows.learning_curve(data, times=500, seed=3).collect_metrics()


def within_error(table, points):
    expected = [point["method"][name] for name in FIVE for point in points]
    for mean, error, other in zip(table["mean"], table["std_err"], expected, strict=True):
        assert abs(mean - other["mean"]) < 4 * math.hypot(error, other["se"])


def fitted_score(model, data):
    return model.fit("y ~ .", data).score(data, h.percent_correct)[".estimate"][0]


def ranking_score(scores, y):
    """Percent correct from Kendall's tau, for a criterion without ties."""
    sizes = np.unique(scores, return_counts=True)[1]
    untied = 1 - (sizes * (sizes - 1)).sum() / (len(y) * (len(y) - 1))
    return 50 + 50 * kendalltau(scores, y).statistic * np.sqrt(untied)


def scipy_ttb(x, y):
    """Take The Best for cues of 0 and 1: each outweighs all the weaker ones together."""
    ones = x.sum(axis=0)
    net = np.array([ranking_score(cue, y) - 50 for cue in x.T]) / (ones * (len(y) - ones))
    return ranking_score(x @ (np.sign(net) * 2.0 ** np.argsort(np.argsort(np.abs(net)))), y)


def sklearn_logistic(x, y):
    i, j = np.triu_indices(len(y), 1)
    model = LogisticRegression(C=np.inf, solver="newton-cholesky", fit_intercept=False, tol=1e-8)
    return ranking_score((x * model.fit(x[i] - x[j], y[i] > y[j]).coef_).sum(axis=1), y)


def our_curve(data):
    curve = rs.learning_curve(data, rs.linear_reg(), "y ~ .", metrics=rs.mae, seed=1)
    return np.array(curve.collect_metrics()["mean"])


def their_curve(x, y):
    cv, sizes = ShuffleSplit(25, test_size=0.1, random_state=1), np.arange(1, 10) / 9
    scores = learning_curve(LinearRegression(), x, y, train_sizes=sizes, cv=cv, scoring=MAE)[2]
    return -scores.mean(axis=1)


def our_set(data):
    formulas = [f"y ~ {' + '.join(f'x{j}' for j in range(p))}" for p in range(1, 11)]
    folds = rs.vfold_cv(data, seed=1)
    results = rs.workflow_set(formulas, rs.linear_reg()).fit_resamples(folds, metrics=rs.mae)
    return np.array(results.collect_metrics()["mean"])


def their_set(x, y):
    score = partial(cross_val_score, y=y, cv=KFold(10, shuffle=True, random_state=1), scoring=MAE)
    return [-score(LinearRegression(), x[:, :p]).mean() for p in range(1, 11)]


def our_tree(heart):
    folds = rs.vfold_cv(heart, seed=1)
    results = folds.fit_resamples(h.fft(), "diagnosis ~ .", metrics=rs.bal_accuracy)
    return results.collect_metrics()["mean"][0]


def their_tree(x, y):
    tree, folds = (
        DecisionTreeClassifier(max_depth=4, random_state=1),
        KFold(10, shuffle=True, random_state=1),
    )
    return cross_validate(tree, x, y, cv=folds, scoring="balanced_accuracy")["test_score"].mean()


def close(tolerance):
    """Peers that draw their own splits agree only within the noise of those."""
    return partial(np.testing.assert_allclose, rtol=tolerance)


def cases():
    ttb, logistic = partial(fitted_score, h.ttb()), partial(fitted_score, h.logistic())
    cities = Recorded(lambda: figures()["learning_curve"]["points"], 617)
    pairs = Recorded(partial(scipy_ttb, *simulate(2_000)), 60.6, 1_460)
    for backend in ("pandas", "polars"):
        ours = partial(study, *published("city_population", backend))
        name = f"German cities, 5 models × 4,500 splits, {backend}"
        yield Case(name, ours, cities, "heuristica (recorded)", within_error, 200)
        ours = partial(ttb, as_frame(*simulate(2_000), backend))
        name = f"Take The Best, 2,000 × 10, {backend}"
        yield Case(name, ours, pairs, "heuristica (recorded)", close(1e-9), 200)
    heart = rs.datasets.fetch("heartdisease")
    tree = partial(their_tree, pd.get_dummies(heart.drop(columns="diagnosis")), heart["diagnosis"])
    for backend in ("pandas", "polars"):
        ours = partial(our_tree, rs.datasets.fetch("heartdisease", backend=backend))
        name = f"fast-and-frugal tree, heart disease, 10 folds, {backend}"
        yield Case(name, ours, tree, "cross_validate of a depth-4 tree", close(0.1), 3)
    jobs = [
        (
            "Take The Best",
            ttb,
            scipy_ttb,
            "a kendalltau script on arrays",
            1e-9,
            (200, 2_000, 20_000),
        ),
        ("logistic on pairs", logistic, sklearn_logistic, "LogisticRegression", 1e-4, (200, 2_000)),
        (
            "learning curve, 9 sizes × 25",
            our_curve,
            their_curve,
            "learning_curve",
            0.15,
            (300, 3_000, 30_000),
        ),
        (
            "10 formulas × 10 folds",
            our_set,
            their_set,
            "cross_val_score",
            0.05,
            (300, 3_000, 30_000),
        ),
    ]
    for name, ours, theirs, peer_name, tolerance, sizes in jobs:
        for n in sizes:
            x, y = simulate(n)
            peer = partial(theirs, x, y)
            for backend in ("pandas", "polars"):
                call = partial(ours, as_frame(x, y, backend))
                yield Case(
                    f"{name}, {n:,} × 10, {backend}", call, peer, peer_name, close(tolerance)
                )


if __name__ == "__main__":
    with quiet():
        report(cases())
