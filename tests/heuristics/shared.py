"""What the tests of the heuristics share."""

import json
import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from resamplr import heuristics as h
from tests.helpers import frame

TOWNS = "Population ~ . - Name"


def models(tie_break="first"):
    """The models under the reference's names."""
    return {
        "ttb": h.ttb(tie_break=tie_break),
        "greedy_ttb": h.greedy_ttb(tie_break=tie_break),
        "single_cue": h.single_cue(tie_break=tie_break),
        "unit_weight": h.unit_weight(),
        "validity_weight": h.validity_weight(),
        "regression_intercept": h.regression(),
        "regression_no_intercept": h.regression(intercept=False),
        "logistic": h.logistic(tie_break=tie_break),
        "minimalist": h.minimalist(),
    }


def _folder():
    if "RESAMPLR_DATA" not in os.environ:
        pytest.skip("RESAMPLR_DATA does not name the folder of published data")
    return Path(os.environ["RESAMPLR_DATA"])


@cache
def figures():
    return json.loads((_folder().parent / "reference" / "heuristics.json").read_text())


def published(name, backend="pandas", rows=None):
    """A published table, by default less its excluded rows, and its formula."""
    about, data = figures()["datasets"][name], pd.read_csv(_folder() / f"{name}.csv")
    data = data.drop(index=about["excluded_rows"]) if rows is None else data.iloc[rows]
    return frame(data, backend), f"{about['criterion']} ~ {' + '.join(about['cues'])}"


def scored(fit, data, metric=h.percent_correct, **options):
    return fit.score(data, metric.tweak(**options))[".estimate"][0]


def simulate(seed, n, p=4, levels=2, gaps=0.0):
    """Cues of so many values, some of them missing, and a criterion with ties."""
    rng = np.random.default_rng(seed)
    x = rng.integers(levels, size=(n, p)).astype(float)
    y = (2 * x @ rng.normal(size=p) / levels + rng.normal(size=n)).round(1)
    x[rng.random(x.shape) < gaps] = np.nan
    return pd.DataFrame(x, columns=[f"x{j}" for j in range(p)]).assign(y=y)
