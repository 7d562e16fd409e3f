"""How often a noise variable's interval holds 0: python -m tests.explain.coverage"""

from functools import partial

import numpy as np
import pandas as pd

import resamplr as rs
from tests.helpers import quiet

LINE, FOREST = rs.linear_reg(), rs.rand_forest(trees=30)
CASES = {
    "10 folds": (rs.vfold_cv, LINE, "y", 200),
    "5 folds, 5 repeats": (partial(rs.vfold_cv, v=5, repeats=5), LINE, "y", 200),
    "bootstraps": (rs.bootstraps, LINE, "y", 200),
    "last_fit": (rs.initial_split, LINE, "y", 200),
    "leave-one-out": (rs.loo_cv, LINE, "y", 30),
    "5 folds, forest": (partial(rs.vfold_cv, v=5), FOREST, "y", 200),
    "4 folds, one neighbour": (
        partial(rs.vfold_cv, v=4),
        rs.nearest_neighbor(neighbors=1),
        "y",
        200,
    ),
    "5 folds, rare class": (partial(rs.vfold_cv, v=5, strata="c"), rs.logistic_reg(), "c", 300),
    "last_fit, rare class": (partial(rs.initial_split, strata="c"), rs.logistic_reg(), "c", 300),
}


def importances(scheme, model, outcome, n, seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 8))).add_prefix("v")
    data["y"] = data.v0 + rng.normal(size=n)
    data["c"] = data.y > 1.8
    splits = scheme(data, seed=seed)
    run = splits.fit_resamples if isinstance(splits, rs.Rset) else splits.last_fit
    metrics = rs.rmse if outcome == "y" else None
    results = run(model, f"{outcome} ~ . - y - c", metrics=metrics, seed=seed)
    return results.permutation_importance(seed=seed)


if __name__ == "__main__":
    for name, case in CASES.items():
        with quiet():
            found = pd.concat([importances(*case, seed) for seed in range(40)])
        found["holds"] = (found[".lower"] <= 0) & (found[".upper"] >= 0)
        shares = found.groupby([found["variable"] == "v0", ".metric"])["holds"].mean().round(3)
        print(f"{name}: noise {shares[False].to_dict()}, driver {shares[True].to_dict()}")
