"""What the tests of network models share."""

from collections import defaultdict
from functools import cache

import numpy as np
import pandas as pd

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


def null_p_values(design, times, shuffles, people=20):
    """Each test's p-values on studies in which people differ, but groups and phases do not.

    In a "paired" `design` everyone is in both groups. Otherwise it is a kind of trajectory.
    """
    rng, found = np.random.default_rng(1), defaultdict(list)
    person, step, _ = np.indices((people, 4, 12)).reshape(3, -1)
    paired = design == "paired"
    keys = {"Person": person, "Step": step, "Group": step // 2 if paired else person % 2}
    settings = {"units": ["Person", "Group"]} if paired else {"trajectory": design}
    spec = model(
        codes=list("ABCD"), conversations=["Person", "Step"], **{"units": "Person"} | settings
    )
    means = spec.update(rotation=ena.means_rotation(("Group", 0, 1)))
    for _ in range(times):
        spoken = rng.random((len(person), 4)) < rng.beta(3, 5, (people, 4))[person]
        units = spec.accumulate(pd.DataFrame(keys | dict(zip("ABCD", spoken.T, strict=True))))
        fit = spec.fit(units)
        pair = fit.compare_groups("Group", axes=1)
        found["t"].append(pair["p.value"][0])
        found["ranks"].append(pair["wilcoxon_p" if paired else "mann_whitney_p"][0])
        found["axes"].append(fit.axes("Group")["friedman_p" if paired else "kruskal_p"][0])
        found["permutation"].append(
            means.fit(units).permutation_test(shuffles, seed=rng)["p.value"][0]
        )
    return found
