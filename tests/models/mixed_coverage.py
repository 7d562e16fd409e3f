"""How often 95% intervals cover a known truth: python -m tests.models.mixed_coverage

The coefficient is that of a predictor which is constant within groups of 8 rows.
"""

from collections import defaultdict

import numpy as np
import pandas as pd

import resamplr as rs
from tests.helpers import quiet

LMER, GLMER = rs.linear_reg().set_engine("lmer"), rs.logistic_reg().set_engine("glmer")


def intervals(groups, rng):
    """Each method's row of `tidy`, and the truth."""
    g = np.arange(groups).repeat(8)
    z = rng.normal(size=groups)[g]
    eta = 0.5 * z + rng.normal(size=groups)[g]
    outcomes = {"y": eta + rng.normal(size=len(g)), "won": eta + rng.logistic(size=len(g)) > 0}
    data = pd.DataFrame({"z": z, "g": g, **outcomes})
    plain, mixed = rs.linear_reg().fit("y ~ z", data), LMER.fit("y ~ z + (1 | g)", data)
    profile = mixed.tidy(conf_int=True, conf_method="profile")
    return {
        "independent rows": (plain.tidy(conf_int=True).iloc[1], 0.5),
        "clustered errors": (plain.tidy(conf_int=True, cluster="g").iloc[1], 0.5),
        "lmer, Wald": (mixed.tidy(conf_int=True).iloc[1], 0.5),
        "lmer, profile": (profile.iloc[1], 0.5),
        "lmer, profile, the groups' deviation": (profile.iloc[2], 1),
        "glmer, Wald": (GLMER.fit("won ~ z + (1 | g)", data).tidy(conf_int=True).iloc[1], 0.5),
    }


if __name__ == "__main__":
    rng, found = np.random.default_rng(1), defaultdict(lambda: defaultdict(list))
    for groups in (8, 50):
        for _ in range(200):
            with quiet():
                for method, (row, truth) in intervals(groups, rng).items():
                    found[groups][method].append(row["conf.low"] < truth < row["conf.high"])
    print(pd.DataFrame(found).map(np.mean))
