"""Ten-fold resampling of a Cox model by concordance, beside R's coxph in a loop and lifelines."""

import shutil
import subprocess
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

import resamplr as rs
from tests.benchmarks.harness import Case, report
from tests.benchmarks.mixed import Measured, agree

LOOP = """
suppressMessages(library(survival))
given <- commandArgs(TRUE)
data <- read.csv(given[1])
score <- function(fold) {
  fit <- coxph(Surv(time, status) ~ . - fold, data[data$fold != fold, ])
  test <- data[data$fold == fold, ]
  concordance(Surv(test$time, test$status) ~ predict(fit, test), reverse = TRUE)$concordance
}
invisible(coxph(Surv(time, status) ~ x0, head(data, 50)))
seconds <- system.time(scores <- sapply(seq_len(as.integer(given[2])) - 1, score))
cat(seconds[["user.self"]] + seconds[["sys.self"]], format(scores, digits = 15))
"""


class Job:
    """Ten predictors, and times in whole days, of which about a third are censored."""

    def __init__(self, n):
        rng = np.random.default_rng(0)
        x = rng.normal(size=(n, 10))
        true, end = (
            rng.exponential(500 * np.exp(x @ np.linspace(-0.4, 0.4, 10))),
            rng.exponential(1000, n),
        )
        outcome = {"time": np.ceil(np.minimum(true, end)), "status": (true < end) * 1}
        self.data = pd.DataFrame(x).add_prefix("x").assign(**outcome)
        self.fold = np.empty(n, dtype=int)
        for k, split in enumerate(rs.vfold_cv(self.data, seed=1)):
            self.fold[split.out_id] = k

    def ours(self):
        folds = rs.vfold_cv(self.data, seed=1)
        found = folds.fit_resamples(rs.proportional_hazards(), "Surv(time, status) ~ .")
        return found.collect_metrics(summarize=False)[".estimate"].to_numpy()

    def coxph(self, folds):
        with tempfile.TemporaryDirectory() as folder:
            script, rows = Path(folder, "loop.R"), Path(folder, "rows.csv")
            script.write_text(LOOP)
            self.data.assign(fold=self.fold).to_csv(rows, index=False)
            command = ["Rscript", script, rows, str(folds)]
            printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        seconds, *scores = map(float, printed.split())
        return Measured(scores, seconds)

    def lifelines(self, folds):
        from lifelines import CoxPHFitter

        start, scores = time.process_time(), []
        for k in range(folds):
            fit = CoxPHFitter().fit(self.data[self.fold != k], "time", "status")
            scores.append(fit.score(self.data[self.fold == k], "concordance_index"))
        return Measured(scores, time.process_time() - start)


def cases():
    for n, folds in [(2000, 10), (200_000, 1)]:
        job, name = Job(n), f"Cox, {n:,} rows, 10 folds"
        if shutil.which("Rscript"):
            yield Case(name, job.ours, job.coxph(folds), "coxph", agree)
        if find_spec("lifelines"):
            yield Case(name, job.ours, job.lifelines(folds), "lifelines", agree, goal=10)


if __name__ == "__main__":
    report(cases())
