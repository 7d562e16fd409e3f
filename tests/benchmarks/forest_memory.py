"""The peak memory of a process that fits a forest on a million rows by 20 columns, beside R's.

Each side reads the same file in a process of its own, and grows its trees on one thread. ranger
takes about 15 seconds for each, so there are two; `forest_memory.6` grows six. It needs Linux.
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import resamplr as rs
from tests.benchmarks.harness import _resident

ROWS, COLUMNS = 1_000_000, 20


def write_table(path):
    """Friedman's first problem, a column at a time, with the outcome last."""
    rng = np.random.default_rng(0)
    x = rng.random((COLUMNS, ROWS))
    y = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    np.vstack([x, y + rng.normal(size=ROWS)]).tofile(path)


def fit(path, trees):
    """Our side, which prints what forest_memory.R does."""
    names = [*(f"x{j + 1}" for j in range(COLUMNS)), "y"]
    with open(path, "rb") as source:
        data = pd.DataFrame({name: np.fromfile(source, count=ROWS) for name in names}, copy=False)
    model, start = rs.rand_forest(trees=trees), time.process_time()
    fitted = model.set_engine("ranger", num_threads=1).fit("y ~ .", data, seed=1)
    error = fitted.glance()["oob_rmse"].item()
    print(time.process_time() - start, _resident("VmHWM") * 1000, error)


def report(trees=2):
    if not shutil.which("Rscript"):
        print("Skipped: this part needs R.")
        return
    rs.rand_forest(trees=1).fit("species ~ .", rs.datasets.penguins()).glance()  # compiles, once
    print("| Job | Side | CPU seconds | Peak MB | Out-of-bag RMSE |\n|---|---|--:|--:|--:|")
    job = f"forest, {ROWS:,} × {COLUMNS}, {trees} trees"
    with TemporaryDirectory() as folder:
        write_table(path := f"{folder}/table")
        ours = f"from tests.benchmarks.forest_memory import fit; fit({path!r}, {trees})"
        in_r = [
            "Rscript",
            *map(str, (Path(__file__).with_suffix(".R"), path, ROWS, COLUMNS, trees)),
        ]
        for side, command in (
            ("resamplr", [sys.executable, "-c", ours]),
            ("ranger", [*in_r, "ranger"]),
            ("tidymodels with ranger", [*in_r, "tidymodels"]),
        ):
            seconds, peak, error = map(float, subprocess.check_output(command).split())
            print(f"| {job} | {side} | {seconds:.1f} | {peak / 1000:,.0f} | {error:.3f} |")
