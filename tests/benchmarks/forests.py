"""Default forests on real tables, from a frame to the metric, beside ranger and scikit-learn.

The tables come from R's modeldata, so without R, tidymodels and ranger this part is skipped.
"""

import shutil
import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import brier_score_loss, make_scorer
from sklearn.model_selection import cross_val_score

import resamplr as rs
from tests.benchmarks.harness import Case

TABLES = (
    "concrete",
    "cells",
    "ames",
    "credit_data",
    "hpc_data",
    "mlc_churn",
    "lending_club",
    "hotel_rates",
)
SCRIPT = Path(__file__).with_suffix(".R")


def in_r(*arguments):
    command = ["Rscript", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def folds_of(folder, name):
    """Three folds of a table, which are also left in the folder for R."""
    in_r(SCRIPT, folder, name)
    data = pd.read_csv(f"{folder}/{name}.csv", keep_default_na=False, na_values=["NA"])
    folds, labels = rs.vfold_cv(data, v=3, seed=1), np.zeros(len(data), int)
    for k, split in enumerate(folds):
        labels[split.out_id] = k
    np.savetxt(f"{folder}/{name}.folds", labels, fmt="%d")
    return data, folds


def ours(data, folds, trees, threads):
    metric = rs.rmse if data["y"].dtype.kind in "if" else rs.brier_class
    model = rs.rand_forest(trees=trees).set_engine("ranger", num_threads=threads)
    results = folds.fit_resamples(model, "y ~ .", metrics=metric, seed=1)
    return results.collect_metrics()["mean"].item()


def scikit_learn(data, folds, trees, threads):
    x, y = pd.get_dummies(data.drop(columns="y"), dtype=float), data["y"]
    forest = {"n_estimators": trees, "max_features": "sqrt", "n_jobs": threads, "random_state": 1}
    if y.dtype.kind in "if":
        model = RandomForestRegressor(min_samples_split=5, **forest)
        return -cross_val_score(model, x, y, cv=folds, scoring="neg_root_mean_squared_error").mean()
    brier = make_scorer(brier_score_loss, response_method="predict_proba", scale_by_half=True)
    model = RandomForestClassifier(min_samples_split=10, **forest)
    return cross_val_score(model, x, pd.factorize(y)[0], cv=folds, scoring=brier).mean()


class Ranger:
    """One run of tidymodels, timed by R so that its start is not counted."""

    megabytes = np.nan

    def __init__(self, folder, name, trees, threads):
        printed = in_r(SCRIPT, folder, name, trees, threads)
        self.error, self.seconds, self.cpu_seconds = map(float, printed.split())

    def __call__(self):
        return self.error


def at_most_two_percent_worse(error, theirs):
    assert error <= 1.02 * theirs, (error, theirs)


def cases():
    check = 'cat(all(c("tidymodels", "ranger") %in% rownames(installed.packages())))'
    if not shutil.which("Rscript") or in_r("-e", check) != "TRUE":
        print("Skipped: this part needs R with tidymodels and ranger.")
        return
    with TemporaryDirectory() as folder:
        for name in TABLES:
            data, folds = folds_of(folder, name)
            for threads in (1, 2):
                title = f"forest, {name}, {len(data):,} × {data.shape[1] - 1}, {threads} threads"
                job = data, folds, 500, threads
                for peer, peer_name, goal in (
                    (Ranger(folder, name, 500, threads), "tidymodels with ranger", 3),
                    (partial(scikit_learn, *job), "scikit-learn", 4),
                ):
                    own = partial(ours, *job)
                    yield Case(title, own, peer, peer_name, at_most_two_percent_worse, goal)
