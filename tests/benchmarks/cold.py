"""Whole scripts in a new process, imports included."""

import subprocess
import sys
from functools import partial
from tempfile import NamedTemporaryFile

import numpy as np

import resamplr as rs
from tests.benchmarks.harness import Case

OURS = """
import {library} as frames
import resamplr as rs

folds = rs.block_vfold_cv(frames.read_csv({path!r}), v=10)
results = folds.fit_resamples(rs.linear_reg(), "Sale_Price ~ .", metrics=rs.mae)
print(results.collect_metrics()["mean"][0])
"""
THEIRS = """
import {library} as frames
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

values = frames.read_csv({path!r}).to_numpy()
x, y, scoring = values[:, 1:], values[:, 0], "neg_mean_absolute_error"
print(-cross_val_score(LinearRegression(), x, y, cv=10, scoring=scoring).mean())
"""


def run(script):
    return float(subprocess.check_output([sys.executable, "-c", script]))


def cases():
    with NamedTemporaryFile(suffix=".csv") as file:
        columns = ["Sale_Price", "Gr_Liv_Area", "Year_Built", "Lot_Area", "Full_Bath"]
        rs.datasets.ames()[columns].to_csv(file.name, index=False)
        for library in ("pandas", "polars"):
            ours, theirs = (text.format(library=library, path=file.name) for text in (OURS, THEIRS))
            name, same = f"a cold linear script, {library}", np.testing.assert_allclose
            yield Case(name, partial(run, ours), partial(run, theirs), "scikit-learn", same, 1)
