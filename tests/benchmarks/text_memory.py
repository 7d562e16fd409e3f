"""The peak of a whole process that tunes a lasso on tf-idf: Python, libraries and documents too."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np

import resamplr as rs
from tests.text.shared import documents

PENALTIES, SIZES, FOLDS = np.logspace(-4, -1, 20), [500, 2000, 5000], 10
JOB = "Lasso on tf-idf of 20,000 documents: 10 folds, 20 penalties, 3 vocabularies"


def reviews():
    data = documents(20_000, words=30_000, length=100)[["text", "two"]]
    return data, rs.vfold_cv(data, v=FOLDS, seed=1)


def tune_lasso(data, folds):
    recipe = rs.recipe("two ~ text", data).step_tokenize("text")
    recipe = recipe.step_tokenfilter("text", max_tokens=rs.tune()).step_tfidf("text")
    return rs.workflow(recipe, rs.logistic_reg(penalty=rs.tune())).tune_grid(
        folds, grid={"penalty": PENALTIES, "max_tokens": SIZES}, metrics=rs.metric_set(rs.roc_auc)
    )


def report():
    """The lesser of two runs, since the first may have to compile the solver."""
    command = [sys.executable, "-m", __spec__.name]
    peak = min(float(subprocess.check_output(command)) for _ in range(2))
    print(f"| Job | Whole process, MB | Bound |\n|---|--:|--:|\n| {JOB} | {peak:.0f} | 500 |")


if __name__ == "__main__":
    tune_lasso(*reviews())
    print(int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6)
