"""What the tests of network models share."""

from functools import cache

import numpy as np

import resamplr as rs
from resamplr import ena

CODES = ["Plan", "Read", "Watch", "Practice", "Struggle", "Help", "Insight"]
ENTRY = ["Writer", "Week"]
COHORTS = ("Cohort", "Solo", "Mentored")

diary = cache(rs.datasets.diary)


def model(**settings):
    return ena.ena_model(
        **{"codes": CODES, "units": ENTRY, "conversations": ENTRY, "window": 3} | settings
    )


def fitted(backend="pandas", **settings):
    spec = model(**settings)
    return spec.fit(spec.accumulate(diary(backend)))


def matrix(frame, names=None):
    """Some columns as floats; by default the axes."""
    names = names or [name for name in frame.columns if name.startswith("axis_")]
    return np.column_stack([frame[name].to_numpy() for name in names]).astype(float)


def scores(results, **options):
    table = results.collect_metrics(**options)
    return dict(zip(table[".metric"], table["mean"], strict=True))
