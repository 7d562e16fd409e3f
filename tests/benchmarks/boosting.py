"""Boosting, kernels and neighbours on real tables, beside tidymodels and GridSearchCV.

The tables come from R's modeldata and ggplot2, so there are no cases without R.
"""

import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier, XGBRegressor

import resamplr as rs
from tests.benchmarks.harness import Case, report

TABLES = ["concrete", "cells", "ames", "credit_data", "mlc_churn", "hotel_rates", "diamonds"]
SCRIPT = Path(__file__).with_suffix(".R")


def rscript(*arguments):
    command = ["Rscript", SCRIPT, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


class Job:
    """A table and its folds. The error is the RMSE or the Brier score."""

    def __init__(self, folder, name, v):
        self.folder, self.name, self.v = folder, name, v
        rscript(folder, name)
        self.data = pd.read_csv(Path(folder, f"{name}.csv"), keep_default_na=False)
        self.classes = self.data["y"].dtype.kind not in "if"
        self.metric = rs.brier_class if self.classes else rs.rmse
        self.scoring = "neg_brier_score" if self.classes else "neg_root_mean_squared_error"
        self.rows = [(split.in_id, split.out_id) for split in self.folds()]
        self.shape = f"{name}, {len(self.data):,} × {self.data.shape[1] - 1}, {v} folds"

    def folds(self):
        return rs.vfold_cv(self.data, self.v, seed=1)

    def resample(self, model):
        found = self.folds().fit_resamples(model, "y ~ .", metrics=self.metric, seed=1)
        return found.collect_metrics()["mean"].item()

    def tune(self, model, grid, metric=None):
        model = model.set_args(**dict.fromkeys(grid, rs.tune()))
        found = self.folds().tune_grid(model, "y ~ .", grid=grid, metrics=metric or self.metric)
        return np.sort(found.collect_metrics()["mean"])

    def search(self, estimator, grid, scoring=None):
        x = pd.get_dummies(self.data.drop(columns="y"), dtype=float).to_numpy(float)
        y = self.data["y"].factorize()[0] if self.classes else self.data["y"]
        scoring = scoring or self.scoring
        search = GridSearchCV(estimator, grid, cv=self.rows, scoring=scoring, refit=False)
        return np.sort(np.abs(search.fit(x, y).cv_results_["mean_test_score"]))


class Tidymodels:
    """R's own timing of one run, which leaves out its start."""

    megabytes = float("nan")

    def __init__(self, job, threads):
        fold = np.empty(len(job.data), dtype=int)
        for k, (_, held_out) in enumerate(job.rows):
            fold[held_out] = k
        np.savetxt(Path(job.folder, f"{job.name}.folds"), fold, fmt="%d")
        found = rscript(job.folder, job.name, threads).split()
        self.error, self.seconds, self.cpu_seconds = map(float, found)

    def __call__(self):
        return self.error


def no_worse(ours, theirs):
    """The best candidate's error is at most 2% above the peer's."""
    assert np.min(ours) <= 1.02 * np.min(theirs), (np.min(ours), np.min(theirs))


def default_cases(folder, threads=(1, 2)):
    for job in (Job(folder, name, 10) for name in TABLES):
        for count in threads:
            yield Case(
                f"default boosting, {job.shape}, {count} thread{'s' * (count > 1)}",
                partial(job.resample, rs.boost_tree().set_engine("xgboost", nthread=count)),
                Tidymodels(job, count),
                "tidymodels",
                no_worse,
            )


def grid_cases(folder):
    trees, depths, rates = [25, 50, 100], [3, 6], [0.1, 0.3]
    for job in (Job(folder, name, 3) for name in TABLES):
        yield Case(
            f"boosting, 12 candidates, {job.shape}",
            partial(
                job.tune,
                rs.boost_tree(),
                {"trees": trees, "tree_depth": depths, "learn_rate": rates},
            ),
            partial(
                job.search,
                (XGBClassifier if job.classes else XGBRegressor)(n_jobs=1),
                {"n_estimators": trees, "max_depth": depths, "learning_rate": rates},
            ),
            "GridSearchCV",
            no_worse,
            5,
        )


def kernel_cases(folder):
    job, agree = Job(folder, "cells", 5), partial(np.testing.assert_allclose, atol=0.005)
    costs, sigmas, counts = [0.25, 1, 4, 16, 64], [0.001, 0.01, 0.1], list(range(1, 21))
    tune = partial(job.tune, rs.svm_rbf(), {"cost": costs, "rbf_sigma": sigmas})

    def search(estimator, prefix, scoring, **grid):
        grid = {f"{type(estimator).__name__.lower()}__{prefix}{k}": v for k, v in grid.items()}
        return partial(job.search, make_pipeline(StandardScaler(), estimator), grid, scoring)

    yield Case(
        f"svm_rbf, 15 candidates, accuracy, {job.shape}",
        partial(tune, rs.accuracy),
        search(SVC(), "", "accuracy", C=costs, gamma=sigmas),
        "GridSearchCV",
        agree,
    )
    calibrated = CalibratedClassifierCV(SVC(), cv=3, ensemble=False)
    yield Case(
        f"svm_rbf, 15 candidates, Brier score, {job.shape}",
        tune,
        search(calibrated, "estimator__", None, C=costs, gamma=sigmas),
        "GridSearchCV",
        agree,
    )
    yield Case(
        f"20 neighbors, {job.shape}",
        partial(job.tune, rs.nearest_neighbor(weight_func="rectangular"), {"neighbors": counts}),
        search(KNeighborsClassifier(), "", None, n_neighbors=counts),
        "GridSearchCV",
        agree,
        5,
    )


def cases():
    if shutil.which("Rscript"):
        with tempfile.TemporaryDirectory() as folder:
            for part in (default_cases, grid_cases, kernel_cases):
                yield from part(folder)


if __name__ == "__main__":
    report(cases())
