"""Permutation importance and partial dependence, beside scikit-learn's."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import resamplr as rs
from tests.benchmarks.harness import Case, report

TREES, POINTS = 50, 50
FOREST = RandomForestRegressor(TREES, max_features=4, min_samples_split=6, random_state=0)


def simulate(n=2_000, width=20, factors=0):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(n, width))).add_prefix("x")
    y = data.to_numpy()[:, :4] @ [2, 1, 0.5, 0.25] + rng.normal(size=n)
    for j in range(factors):
        data[f"g{j}"] = rng.choice(list("abcdef"), n)
    return data.assign(y=y)


def with_dummies(estimator):
    dummies = OneHotEncoder(drop="first", sparse_output=False), [f"g{j}" for j in range(4)]
    return make_pipeline(make_column_transformer(dummies, remainder="passthrough"), estimator)


def our_importances(model, folds):
    results = folds.fit_resamples(model, "y ~ .", metrics=rs.rmse, seed=1)
    return lambda: results.permutation_importance(5, seed=1).set_index("variable")["mean"]


def their_importances(estimator, data, folds):
    x, found = data.drop(columns="y"), []
    for fit_on, held_out in folds.split(data):
        fit = clone(estimator).fit(x.iloc[fit_on], data.y.iloc[fit_on])
        rows = x.iloc[held_out], data.y.iloc[held_out]
        scores = permutation_importance(fit, *rows, scoring="neg_root_mean_squared_error")
        found.append(scores.importances_mean)
    return pd.Series(np.mean(found, axis=0), x.columns)


def same_importances(ours, theirs):
    np.testing.assert_allclose(ours[theirs.index], theirs, rtol=0.15, atol=0.03)


def their_curve(fit, x, grid):
    return partial_dependence(fit, x, ["x0"], custom_values={"x0": grid}, method="brute")["average"]


def cases():
    numbers, mixed, grid = simulate(), simulate(width=16, factors=4), np.linspace(-1.5, 1.5, POINTS)
    jobs = [
        ("a linear model", numbers, rs.linear_reg(), LinearRegression(), 20),
        (
            "a linear model with factors",
            mixed,
            rs.linear_reg(),
            with_dummies(LinearRegression()),
            20,
        ),
        (f"a forest of {TREES} trees", numbers, rs.rand_forest(trees=TREES), FOREST, 3),
    ]
    for name, data, model, estimator, goal in jobs:
        folds, x = rs.vfold_cv(data, v=5, seed=1), data.drop(columns="y")
        yield Case(
            f"permutation_importance, {name}, 2,000 × 20, 5 folds",
            our_importances(model, folds),
            partial(their_importances, estimator, data, folds),
            "scikit-learn's, in each fold",
            same_importances,
            goal,
        )
        yield Case(
            f"partial_dependence, {name}, 2,000 × 20, {POINTS} values",
            partial(model.fit("y ~ .", data, seed=1).partial_dependence, x, "x0", grid=grid),
            partial(their_curve, clone(estimator).fit(x, data.y), x, grid),
            "scikit-learn's brute force",
            lambda ours, theirs: np.testing.assert_allclose(ours[".pred"], theirs[0], atol=0.3),
            3,
        )


if __name__ == "__main__":
    report(cases())
