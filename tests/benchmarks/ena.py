"""From coded lines to a fitted space, beside ena-python. It needs the data of `datasets.fetch`."""

import math
from functools import partial

import ena_python
import numpy as np
import pandas as pd

import resamplr as rs
from resamplr import ena
from tests.benchmarks.harness import Case, report
from tests.helpers import frame, quiet

PLAYS = ["Love", "Death", "Honor", "Men", "Women"], ["Play", "Speaker"], ["Play", "Act", "Scene"]


def shakespeare(copies):
    lines = rs.datasets.fetch("shakespeare")
    return pd.concat(
        [lines.assign(Scene=lines["Scene"] + 10 * k) for k in range(copies)], ignore_index=True
    )


def simulate(n, codes, units, seed=0):
    rng = np.random.default_rng(seed)
    columns = {f"c{j}": (rng.random(n) < 0.15).astype(int) for j in range(codes)}
    keys = {"unit": rng.integers(units, size=n), "talk": np.arange(n) // 500}
    return pd.DataFrame(keys | columns), (list(columns), ["unit"], ["talk"])


def ours(lines, names, window, weight_by):
    spec = ena.ena_model(*names, window, convention="rena", weight_by=weight_by)
    with quiet():
        return spec.fit(spec.accumulate(lines)).points(axes=2)


def theirs(lines, names, window, weight_by):
    return ena_python.ena(lines, *names, window_size_back=window, weight_by=weight_by).points


def agree(our_points, their_points):
    for own, other in [("axis_1", "SVD1"), ("axis_2", "SVD2")]:
        np.testing.assert_allclose(
            abs(our_points[own].to_numpy()), abs(their_points[other]), atol=1e-7
        )


def cases():
    jobs = [
        ("Shakespeare", shakespeare(1), PLAYS, 4, "binary", 2),
        ("Shakespeare × 50", shakespeare(50), PLAYS, 4, "binary", 5),
        ("Shakespeare × 50", shakespeare(50), PLAYS, math.inf, "product", 2),
        ("Shakespeare × 500", shakespeare(500), PLAYS, 4, "binary", 2),
        ("20 codes, 1,000 units", *simulate(100_000, 20, 1_000), 4, "binary", 2),
    ]
    for name, lines, *settings, goal in jobs:
        for backend in ("pandas", "polars"):
            yield Case(
                f"ENA, {name}, {len(lines):,} lines, w = {settings[1]}, {settings[2]}, {backend}",
                partial(ours, frame(lines, backend), *settings),
                partial(theirs, lines, *settings),
                "ena-python",
                agree,
                goal,
            )


if __name__ == "__main__":
    report(cases())
