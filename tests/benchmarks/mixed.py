"""Ten-fold resampling of mixed models, beside lme4 in a loop and statsmodels' MixedLM."""

import shutil
import subprocess
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from statsmodels.regression.mixed_linear_model import MixedLM

import resamplr as rs
from tests.benchmarks.harness import Case, report
from tests.helpers import quiet

LOOP = """
suppressMessages(library(lme4))
given <- commandArgs(TRUE)
data <- read.csv(given[1], colClasses = c(g = "factor", h = "factor"))
formula <- as.formula(given[2])
score <- function(fold) {
  train <- data[data$fold != fold, ]
  test <- data[data$fold == fold, ]
  fit <- if (given[3] == "lmer") lmer(formula, train) else glmer(formula, train, poisson)
  found <- predict(fit, test, type = "response", allow.new.levels = TRUE)
  sqrt(mean((found - test[[all.vars(formula)[1]]])^2))
}
seconds <- system.time(scores <- sapply(seq_len(as.integer(given[4])) - 1, score))
cat(seconds[["user.self"]] + seconds[["sys.self"]], format(scores, digits = 15))
"""


class Job:
    """Rows in groups `g` of about 20, crossed with 50 levels of `h`."""

    def __init__(self, n):
        rng, groups = np.random.default_rng(0), n // 20
        g, h, x = rng.integers(groups, size=n), rng.integers(50, size=n), rng.normal(size=(3, n))
        eta = [0.5, -0.3, 0.2] @ x + rng.normal(size=groups)[g] + 0.5 * rng.normal(size=50)[h]
        eta += 0.5 * rng.normal(size=groups)[g] * x[0]
        outcomes = {"y": eta + rng.normal(size=n), "count": rng.poisson(np.exp(eta / 2))}
        self.data = pd.DataFrame({"a": x[0], "b": x[1], "c": x[2], "g": g, "h": h, **outcomes})
        self.fold = np.empty(n, dtype=int)
        for k, split in enumerate(rs.vfold_cv(self.data, seed=1)):
            self.fold[split.out_id] = k

    def ours(self, formula, engine):
        spec = (rs.linear_reg() if engine == "lmer" else rs.poisson_reg()).set_engine(engine)
        with quiet():
            found = rs.vfold_cv(self.data, seed=1).fit_resamples(spec, formula, metrics=rs.rmse)
        return found.collect_metrics(summarize=False)[".estimate"].to_numpy()

    def lme4(self, formula, engine, folds):
        with tempfile.TemporaryDirectory() as folder:
            script, rows = Path(folder, "loop.R"), Path(folder, "rows.csv")
            script.write_text(LOOP)
            self.data.assign(fold=self.fold).to_csv(rows, index=False)
            command = ["Rscript", script, rows, formula, engine, str(folds)]
            printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        seconds, *scores = map(float, printed.split())
        return Measured(scores, seconds)

    def statsmodels(self, slopes, folds):
        start, scores = time.process_time(), []
        x = self.data.assign(one=1.0)[["one", "a", "b", "c"]].to_numpy()
        y, g = self.data["y"].to_numpy(), self.data["g"].to_numpy()
        for k in range(folds):
            train, test, z = self.fold != k, self.fold == k, x[:, : 1 + slopes]
            with warnings.catch_warnings(action="ignore"):
                fit = MixedLM(y[train], x[train], g[train], z[train]).fit()
            effects = np.zeros((g.max() + 1, 1 + slopes))
            effects[list(fit.random_effects)] = list(fit.random_effects.values())
            found = x[test] @ fit.fe_params + (z[test] * effects[g[test]]).sum(axis=1)
            scores.append(np.sqrt(np.mean((found - y[test]) ** 2)))
        return Measured(scores, time.process_time() - start)


class Measured:
    """A peer that has been run on the first few folds, with its time scaled to all ten."""

    megabytes = float("nan")

    def __init__(self, scores, seconds):
        self.scores, self.seconds = scores, seconds * 10 / len(scores)

    def __call__(self):
        return self.scores


def agree(ours, theirs):
    np.testing.assert_allclose(ours[: len(theirs)], theirs, rtol=1e-4)


def cases():
    models = {
        "random intercept": ("y ~ a + b + c + (1 | g)", "lmer", 0),
        "random slope": ("y ~ a + b + c + (1 + a | g)", "lmer", 1),
        "crossed groups": ("y ~ a + b + c + (1 | g) + (1 | h)", "lmer", None),
        "Poisson intercept": ("count ~ a + b + c + (1 | g)", "glmer", None),
    }
    for n, folds in [(2000, 10), (200_000, 1)]:
        job = Job(n)
        for label, (formula, engine, slopes) in models.items():
            name, ours = f"{label}, {n:,} rows, 10 folds", partial(job.ours, formula, engine)
            if shutil.which("Rscript"):
                yield Case(name, ours, job.lme4(formula, engine, folds), "lme4", agree)
            if slopes is not None:
                yield Case(name, ours, job.statsmodels(slopes, folds), "MixedLM", agree, goal=5)


if __name__ == "__main__":
    report(cases())
