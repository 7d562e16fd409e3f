"""Large jobs that have a bound on memory, and no peer."""

import numpy as np
import pandas as pd

import resamplr as rs
from resamplr import ena, heuristics
from tests.benchmarks.harness import best_time


def jobs():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=1_000_000)})
    yield "loo_cv of 1,000,000 rows", 200, lambda: rs.loo_cv(rows, seed=1)
    yield "sliding_window of 1,000,000 rows", 200, lambda: rs.sliding_window(rows, lookback=99)
    yield (
        "2,000 bootstraps of 200,000 rows",
        200,
        lambda: rs.bootstraps(rows[:200_000], 2000, seed=1),
    )

    cues = pd.DataFrame(rng.integers(2, size=(20_000, 10))).add_prefix("cue")
    cues["y"] = cues.sum(axis=1) + rng.normal(size=len(cues))
    yield "Take The Best, 20,000 × 10", 500, lambda: heuristics.ttb().fit("y ~ .", cues).score(cues)

    lines = pd.DataFrame(rng.random((1_000_000, 20)) < 0.1).add_prefix("code")
    spec = ena.ena_model(list(lines), units="unit", window=4)
    lines["unit"] = rng.integers(10_000, size=len(lines))
    yield (
        "ENA, 1,000,000 lines, 20 codes, 10,000 units",
        1000,
        lambda: spec.fit(spec.accumulate(lines)),
    )


def report():
    print("| Job | Time | MB | Bound |\n|---|--:|--:|--:|")
    for name, bound, job in jobs():
        _, seconds, peak = best_time(job, most=2)
        print(f"| {name} | {seconds:.2g} s | {peak:.0f} | {bound:,} |", flush=True)


if __name__ == "__main__":
    report()
