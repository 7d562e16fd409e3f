"""Recipe grids, nested tuning and racing, beside scikit-learn's searches."""

from functools import partial

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import Lasso
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import resamplr as rs
from tests.benchmarks.harness import Case
from tests.helpers import frame

SCORING = "neg_root_mean_squared_error"
SIZES = [(300, "pandas"), (3_000, "pandas"), (3_000, "polars"), (30_000, "polars")]


def simulate(n, backend, width=20):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(n, width)) + rng.normal(size=(n, 3)) @ rng.normal(size=(3, width))
    y = x[:, :5] @ np.linspace(1, 0.2, 5) + rng.normal(size=n)
    return frame({"y": y} | {f"x{j}": x[:, j] for j in range(width)}, backend), x, y


def searched(estimator, grid, folds, x, y):
    return GridSearchCV(estimator, grid, cv=folds, scoring=SCORING, refit=False).fit(x, y)


def same_means(ours, theirs):
    np.testing.assert_allclose(ours["mean"], -theirs.cv_results_["mean_test_score"], rtol=1e-4)


def recipe_grid(n, backend):
    data, x, y = simulate(n, backend)
    folds, ranks = rs.vfold_cv(data, seed=1), [2, 4, 8]
    penalties = np.logspace(-3, -0.5, 8)
    recipe = (
        rs.recipe("y ~ .", data)
        .step_normalize(rs.all_predictors())
        .step_pca(rs.all_predictors(), num_comp=rs.tune())
    )
    flow = rs.workflow(recipe, rs.linear_reg(penalty=rs.tune()))
    grid = {"num_comp": ranks, "penalty": penalties}
    peer = make_pipeline(StandardScaler(), PCA(), StandardScaler(), Lasso())
    rows = [{"pca__n_components": [rank], "lasso__alpha": penalties} for rank in ranks]
    return Case(
        f"tune_grid, 3 recipes × 8 penalties, {n:,} × 20, {backend}",
        lambda: flow.tune_grid(folds, grid=grid, metrics=rs.rmse).collect_metrics(),
        partial(searched, peer, rows, folds, x, y),
        "GridSearchCV",
        same_means,
    )


def nested_lasso(n, backend):
    data, x, y = simulate(n, backend)
    five, penalties = partial(rs.vfold_cv, v=5), np.logspace(-3, -0.5, 10)
    nested = rs.nested_cv(data, five, five, seed=1)
    flow = rs.workflow("y ~ .", rs.linear_reg(penalty=rs.tune()))
    peer = make_pipeline(StandardScaler(), Lasso(tol=1e-6, precompute=True))

    def by_hand():
        scores = []
        for split, inner in zip(nested, nested.inner_resamples, strict=True):
            best = searched(peer, {"lasso__alpha": penalties}, inner, x, y).best_params_
            outer = [(split.in_id, split.out_id)]
            found = cross_validate(peer.set_params(**best), x, y, cv=outer, scoring=SCORING)
            scores.append(-found["test_score"][0])
        return scores

    return Case(
        f"nested tuning, 5 × 5 folds, 10 penalties, {n:,} × 20, {backend}",
        lambda: flow.tune_grid(
            nested, grid={"penalty": penalties}, metrics=rs.rmse
        ).collect_metrics(summarize=False),
        by_hand,
        "GridSearchCV in each outer fold",
        lambda ours, theirs: np.testing.assert_allclose(ours[".estimate"], theirs, rtol=1e-4),
    )


def race(n, backend):
    data, x, y = simulate(n, backend, width=6)
    folds = rs.vfold_cv(data, repeats=2, seed=1)
    grid = {"max_depth": [1, 2, 4, 8], "min_samples_leaf": [1, 10, 50]}
    tree = DecisionTreeRegressor(max_depth=rs.tune(), min_samples_leaf=rs.tune(), random_state=0)

    def same_best(ours, theirs):
        best = -theirs.cv_results_["mean_test_score"].max()
        np.testing.assert_allclose(ours["mean"].item(), best, rtol=0.01)

    return Case(
        f"tune_race_anova, 12 trees, 20 splits, {n:,} × 6, {backend}",
        lambda: folds.tune_race_anova(tree, "y ~ .", grid=grid, metrics=rs.rmse, seed=1).show_best(
            n=1
        ),
        partial(searched, DecisionTreeRegressor(random_state=0), grid, folds, x, y),
        "GridSearchCV",
        same_best,
    )


def wrapped_grid(n, backend):
    data, x, y = simulate(n, backend, width=5)
    folds, grid = rs.vfold_cv(data, seed=1), {"n_neighbors": [1, 3, 5, 9, 15]}
    model = KNeighborsRegressor(n_neighbors=rs.tune())
    return Case(
        f"tune_grid, a wrapped estimator, {n:,} × 5, {backend}",
        lambda: folds.tune_grid(model, "y ~ .", grid=grid, metrics=rs.rmse).collect_metrics(),
        partial(searched, KNeighborsRegressor(), grid, folds, x, y),
        "GridSearchCV",
        same_means,
        goal=1,
    )


def cases():
    for make in (recipe_grid, nested_lasso):
        yield from (make(n, backend) for n, backend in SIZES)
    for make in (race, wrapped_grid):
        yield from (make(n, backend) for n, backend in SIZES[::2])
