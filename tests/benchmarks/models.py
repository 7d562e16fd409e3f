"""Penalty paths, tree counts, several classes and wrapped estimators, beside scikit-learn."""

from functools import partial

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Lasso, LassoCV, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import resamplr as rs
from tests.benchmarks.harness import Case, report
from tests.helpers import frame

BACKENDS = ("pandas", "polars")
RMSE = "neg_root_mean_squared_error"
PENALTIES = np.logspace(-3, 0, 50)


class Job:
    """Standardised predictors, an outcome and folds. Peers get arrays and the rows ready made."""

    def __init__(self, n, p, v=10, classes=0):
        rng = np.random.default_rng(0)
        x = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))
        self.x, self.v = (x - x.mean(axis=0)) / x.std(axis=0), v
        eta = self.x[:, :10] @ rng.normal(0, 0.5, (min(p, 10), classes or 1))
        noisy = eta + rng.gumbel(size=eta.shape)
        self.y = noisy.argmax(axis=1) if classes else noisy[:, 0]
        columns = {f"x{j}": self.x[:, j] for j in range(p)}
        columns["y"] = self.y.astype(str) if classes else self.y
        self.data = {backend: frame(columns, backend) for backend in BACKENDS}
        self.rows = [(split.in_id, split.out_id) for split in self.folds("polars")]
        self.metric = rs.mn_log_loss if classes else rs.rmse
        self.scoring = "neg_log_loss" if classes else RMSE
        self.shape = f"{n:,} × {p:,}, {v} folds"

    def folds(self, backend):
        return rs.vfold_cv(self.data[backend], v=self.v, seed=1)

    def tune(self, model, grid, backend):
        found = self.folds(backend).tune_grid(model, "y ~ .", grid=grid, metrics=self.metric)
        return np.asarray(found.collect_metrics()["mean"])

    def resample(self, model, backend):
        found = self.folds(backend).fit_resamples(model, "y ~ .", metrics=self.metric)
        return np.asarray(found.collect_metrics()["mean"])

    def grid_search(self, estimator, grid):
        search = GridSearchCV(estimator, grid, cv=self.rows, scoring=self.scoring, refit=False)
        return -search.fit(self.x, self.y).cv_results_["mean_test_score"]

    def cross_validate(self, estimator, x=None):
        x = self.x if x is None else x
        scores = cross_validate(estimator, x, self.y, cv=self.rows, scoring=self.scoring)
        return -scores["test_score"].mean()

    def lasso_cv(self, penalties):
        fit = LassoCV(alphas=penalties, cv=self.rows).fit(self.x, self.y)
        return np.sqrt(fit.mse_path_).mean(axis=1)[::-1]


def within(tolerance):
    return partial(np.testing.assert_allclose, rtol=tolerance)


def penalty_cases():
    """The peers do not standardise again in each fold, so their numbers are only close."""
    lasso = rs.linear_reg(penalty=rs.tune(), mixture=1)
    for n, p in [(500, 10), (5_000, 100), (50_000, 100), (200, 2_000)]:
        job, penalties = Job(n, p), PENALTIES if n > p else PENALTIES[28:]
        name = f"lasso, {len(penalties)} penalties, {job.shape}"
        for backend in BACKENDS if n == 5_000 else BACKENDS[:1]:
            ours = partial(job.tune, lasso, {"penalty": penalties}, backend)
            peer = partial(job.lasso_cv, penalties)
            yield Case(f"{name}, {backend}", ours, peer, "LassoCV", within(0.02), 1)
        if n == 5_000:
            peer = partial(job.grid_search, Lasso(), {"alpha": penalties})
            yield Case(f"{name}, {backend}", ours, peer, "GridSearchCV", within(0.01), 30)
    job, penalties = Job(5_000, 30, classes=2), PENALTIES[::5]
    yield Case(
        f"logistic lasso, 10 penalties, {job.shape}",
        partial(job.tune, rs.logistic_reg(penalty=rs.tune()), {"penalty": penalties}, "pandas"),
        partial(
            job.grid_search,
            LogisticRegression(l1_ratio=1, solver="liblinear"),
            {"C": 1 / (4_500 * penalties)},
        ),
        "GridSearchCV",
        within(0.01),
    )


def grid_cases():
    job, counts = Job(1_000, 10, v=3), [10, 20, 30, 40, 50, 60]
    forest = partial(RandomForestRegressor, max_features=3, min_samples_split=5, random_state=1)
    boost = GradientBoostingRegressor(max_depth=3, learning_rate=0.3, random_state=1)
    models = {
        "random forest": (rs.rand_forest(trees=rs.tune()), forest()),
        "boosting": (rs.boost_tree(trees=rs.tune(), tree_depth=3), boost),
    }
    for (name, (model, peer)), backend in zip(models.items(), BACKENDS, strict=True):
        yield Case(
            f"{name}, 6 tree counts, {job.shape}, {backend}",
            partial(
                job.tune, model.set_engine("sklearn", random_state=1), {"trees": counts}, backend
            ),
            partial(job.grid_search, peer, {"n_estimators": counts}),
            "GridSearchCV",
            within(0.01),
        )
    job, counts = Job(5_000, 10), list(range(1, 16))
    model = rs.nearest_neighbor(neighbors=rs.tune(), weight_func="rectangular")
    yield Case(
        f"neighbors, 15 counts, {job.shape}",
        partial(job.tune, model, {"neighbors": counts}, "pandas"),
        partial(
            job.grid_search,
            make_pipeline(StandardScaler(), KNeighborsRegressor(algorithm="brute")),
            {"kneighborsregressor__n_neighbors": counts},
        ),
        "GridSearchCV",
        within(1e-6),
    )


def single_cases():
    for n in (500, 5_000, 50_000):
        classes, numbers = Job(n, 20, classes=5), Job(n, 20)
        pipeline = make_pipeline(
            make_column_transformer((StandardScaler(), ["x0", "x1"]), remainder="passthrough"),
            Ridge(),
        )
        for backend in BACKENDS:
            yield Case(
                f"multinomial, 5 classes, {classes.shape}, {backend}",
                partial(classes.resample, rs.multinom_reg(), backend),
                partial(classes.cross_validate, LogisticRegression(C=np.inf)),
                "cross_validate",
                within(2e-3),
            )
            x = numbers.data[backend][[f"x{j}" for j in range(20)]]
            for name, estimator in {"Ridge": Ridge(), "pipeline by name": pipeline}.items():
                yield Case(
                    f"wrapped {name}, {numbers.shape}, {backend}",
                    partial(numbers.resample, estimator, backend),
                    partial(numbers.cross_validate, estimator, x),
                    "cross_validate",
                    within(1e-8),
                    1,
                )


def cases():
    yield from penalty_cases()
    yield from grid_cases()
    yield from single_cases()


if __name__ == "__main__":
    report(cases())
