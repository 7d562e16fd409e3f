"""Real tables from R's packages, and races on them from a frame to the metric.

They need R with tidymodels, modeldata, nycflights13, ranger and xgboost, all on conda-forge. The
error is the RMSE or the Brier score, and a goal is missed too if ours is over 2% above the peer's.
"""

import json
import shutil
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import BaseEnsemble
from sklearn.metrics import brier_score_loss, make_scorer
from sklearn.model_selection import GridSearchCV

import resamplr as rs
from tests.benchmarks.harness import seconds

HEADER = """| Job | Threads | Time | CPU | Peer | Its time | Its CPU | Error to its | Ratio | Goal |
|---|--:|--:|--:|---|--:|--:|--:|--:|--:|"""
THREADS = (1, 2)


def _rscript(script, *arguments):
    return subprocess.check_output(
        ["Rscript", Path(__file__).parent / script, *map(str, arguments)]
    )


def jobs(names, v):
    """The tables, each with `v` folds, after the head of a report. Without R there are none."""
    if not shutil.which("Rscript"):
        print("Skipped: this part needs R.")
        return
    print(HEADER)
    with TemporaryDirectory() as folder:
        _rscript("tables.R", folder)
        for name in names:
            yield Job(Path(folder, name), v)


class Timing(NamedTuple):
    error: float
    wall: float
    cpu: float


def timed(call, *arguments, least=1):
    """The quickest of as many runs as start within a second, up to three."""
    runs = []
    while len(runs) < least or (len(runs) < 3 and sum(run.wall for run in runs) < 1):
        wall, cpu = time.perf_counter(), time.process_time()
        error = call(*arguments)
        runs.append(Timing(error, time.perf_counter() - wall, time.process_time() - cpu))
    return min(runs, key=lambda run: run.wall)


class Job:
    """A table, whose outcome is `y`, and its folds."""

    def __init__(self, path, v):
        self.path, self.name, self.v = path, path.name, v
        self.data = pd.read_csv(f"{path}.csv", keep_default_na=False, na_values=["NA"])
        for name, levels in dict(json.loads(Path(f"{path}.json").read_text())).items():
            self.data[name] = pd.Categorical(self.data[name], levels, ordered=True)
        self.classes = self.data["y"].dtype.kind not in "if"
        self.metric = rs.brier_class if self.classes else rs.rmse
        self.rows = [(split.in_id, split.out_id) for split in self.folds()]

    def folds(self):
        return rs.vfold_cv(self.data, self.v, seed=1)

    def resample(self, model):
        found = self.folds().fit_resamples(model, "y ~ .", metrics=self.metric, seed=1)
        return found.collect_metrics()["mean"].item()

    def tune(self, model, grid, metric=None, n_jobs=1):
        """The error of the best candidate: one less its accuracy, if that is the `metric`."""
        model, metric = model.set_args(**dict.fromkeys(grid, rs.tune())), metric or self.metric
        found = self.folds().tune_grid(model, "y ~ .", grid=grid, metrics=metric, n_jobs=n_jobs)
        means = found.collect_metrics()["mean"]
        return (1 - means if metric is rs.accuracy else means).min()

    def search(self, estimator, grid, metric=None, n_jobs=1, drop_first=False):
        """`tune`, by scikit-learn on dummies."""
        x = pd.get_dummies(self.data.drop(columns="y"), drop_first=drop_first, dtype=float)
        y, scoring = self.data["y"], "neg_root_mean_squared_error"
        if self.classes:
            brier = {"response_method": "predict_proba", "scale_by_half": True}
            y, scoring = (
                y.factorize()[0],
                make_scorer(brier_score_loss, greater_is_better=False, **brier),
            )
        scoring = "accuracy" if metric is rs.accuracy else scoring
        search = GridSearchCV(
            estimator, grid, cv=self.rows, scoring=scoring, refit=False, n_jobs=n_jobs
        )
        x = x if isinstance(estimator, BaseEnsemble) else x.to_numpy(float)  # whichever is quicker
        return (metric is rs.accuracy) - search.fit(x, y).best_score_

    def tidymodels(self, engine, trees):
        """R's own timings on each number of `THREADS`, which leave out its start."""
        fold = np.empty(len(self.data), dtype=int)
        for k, (_, held_out) in enumerate(self.rows):
            fold[held_out] = k
        np.savetxt(folds := f"{self.path}.folds", fold, fmt="%d")
        lines = _rscript("tidymodels.R", f"{self.path}.rds", folds, engine, trees).splitlines()
        return [Timing(*map(float, line.split())) for line in lines]

    def show(self, title, threads, ours, peer_name, theirs, goal):
        """Print a row of the report."""
        (rows, columns), ratio = self.data.shape, theirs.wall / ours.wall
        cells = (
            f"{title}, {self.name}, {rows:,} × {columns - 1}, {self.v} folds",
            threads,
            *map(seconds, ours[1:]),
            peer_name,
            *map(seconds, theirs[1:]),
            f"{ours.error / theirs.error:.3f}"
            + " **missed**" * bool(ours.error > 1.02 * theirs.error),
            f"{ratio:.1f}×",
            f"{goal}×" + " **missed**" * (ratio < goal),
        )
        print("|", " | ".join(map(str, cells)), "|", flush=True)
