"""Making splits and reading their rows, beside rsample and scikit-learn's splitters."""

import shutil
import subprocess
from functools import partial

import numpy as np
from sklearn import model_selection as sk

import resamplr as rs
from tests.benchmarks.harness import Case, report
from tests.helpers import frame

R_CALLS = {
    "plain": "vfold_cv(d, v = 10)",
    "stratified": "vfold_cv(d, v = 10, strata = y)",
    "grouped": "group_vfold_cv(d, g, v = 10)",
}
R_SCRIPT = """
suppressMessages(library(rsample))
i <- seq_len({n}) - 1
d <- data.frame(y = c("a", "b", "c")[(i * 7919) %% 10007 %% 3 + 1], g = (i * 31) %% ({n} %/% 100))
run <- function() {{ set.seed(1); lapply({call}$splits, complement) }}
for (line in seq_len(100)) {{
  if (!length(readLines(input <- if (line == 1) file("stdin", "r") else input, 1))) break
  rows <- run()
  cat(sum(as.numeric(rows[[1]]) - 1), "\\n")
  flush(stdout())
}}
"""


def simulate(n, backend):
    i = np.arange(n)
    y = np.array(list("abc"))[i * 7919 % 10007 % 3]
    return frame({"y": y, "g": i * 31 % (n // 100), "t": i * 50 // n}, backend)


def folds(data, kind, seed):
    if kind == "grouped":
        rset = rs.group_vfold_cv(data, "g", v=10, seed=seed())
    else:
        rset = rs.vfold_cv(data, v=10, strata="y" if kind == "stratified" else None, seed=seed())
    return [split.out_id for split in rset]


def sklearn_folds(data, kind):
    splitter = {"plain": sk.KFold, "stratified": sk.StratifiedKFold, "grouped": sk.GroupKFold}[kind]
    groups = data["g"].to_numpy() if kind == "grouped" else None
    y = data["y"] if kind == "stratified" else None
    return [rows for _, rows in splitter(10, shuffle=True, random_state=1).split(data, y, groups)]


def ask(session):
    """Have a waiting R session make the folds once, so that its start is not timed."""
    print(file=session.stdin, flush=True)
    return float(session.stdout.readline())


def both_partition(ours, theirs):
    assert len(ours) == len(theirs)
    np.testing.assert_array_equal(np.sort(np.concatenate(ours)), np.sort(np.concatenate(theirs)))


def same(ours, theirs):
    np.testing.assert_array_equal(ours, theirs)


def generator():
    return np.random.default_rng(1)


def beside_rsample(n):
    for kind, call in R_CALLS.items():
        command = ["Rscript", "-e", R_SCRIPT.format(n=n, call=call)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, text=True, **pipes) as session:
            ask(session)
            for backend in ("pandas", "polars"):
                yield Case(
                    f"10 {kind} folds of {n:,} rows, integer seed, {backend}",
                    partial(folds, simulate(n, backend), kind, lambda: 1),
                    partial(ask, session),
                    "rsample",
                    lambda ours, theirs: same(ours[0].sum(), theirs),
                    2.5,
                )


def sizes(pairs):
    return [(len(fitted), len(scored)) for fitted, scored in pairs]


def other_schemes(data, name):
    n = len(data)
    yield Case(
        f"1,000 sliding windows of {name}",
        lambda: sizes(
            rs.sliding_window(data, lookback=99, assess_stop=5, step=5, skip=n - 5100).split()
        ),
        lambda: sizes(sk.TimeSeriesSplit(1000, max_train_size=100, test_size=5).split(data)),
        "TimeSeriesSplit",
        same,
    )
    yield Case(
        f"5 stratified, grouped folds of {name}",
        lambda: [s.out_id for s in rs.group_vfold_cv(data, "g", 5, strata="y", seed=generator())],
        lambda: [r for _, r in sk.StratifiedGroupKFold(5).split(data, data["y"], data["g"])],
        "StratifiedGroupKFold",
        both_partition,
    )
    yield Case(
        f"25 Monte Carlo splits of {name}",
        lambda: sizes(rs.mc_cv(data, seed=generator()).split()),
        lambda: sizes(sk.ShuffleSplit(25, train_size=0.75, random_state=1).split(data)),
        "ShuffleSplit",
        same,
    )


def cases():
    if shutil.which("Rscript"):
        yield from beside_rsample(1_000_000)
    for backend in ("pandas", "polars"):
        for n in (3_500, 100_000, 1_000_000):
            data = simulate(n, backend)
            for kind in R_CALLS:
                yield Case(
                    f"10 {kind} folds of {n:,} rows, Generator, {backend}",
                    partial(folds, data, kind, generator),
                    partial(sklearn_folds, data, kind),
                    "scikit-learn",
                    both_partition,
                )
        yield from other_schemes(simulate(100_000, backend), f"100,000 rows, {backend}")


if __name__ == "__main__":
    report(cases())
