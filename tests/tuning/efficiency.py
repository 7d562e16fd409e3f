"""30 Bayesian evaluations against 60 random ones: python -m tests.tuning.efficiency"""

import time

import numpy as np

import resamplr as rs
from tests.helpers import quiet

POOL, SEEDS, TUNE = 400, range(100, 110), rs.tune()
THIRTY = {"initial": 5, "iter": 25}


def problems():
    ames = rs.datasets.ames().sample(450, random_state=1)
    price = "log10(Sale_Price) ~ Gr_Liv_Area + Year_Built + Lot_Area + Latitude + Longitude"
    birds = rs.datasets.penguins().dropna()
    boosted = rs.boost_tree(
        trees=40, tree_depth=TUNE, learn_rate=TUNE, min_n=TUNE, loss_reduction=TUNE
    )
    polynomial = rs.svm_poly(cost=TUNE, degree=TUNE, scale_factor=TUNE)
    yield "svm_rbf, ames", ames, price, rs.svm_rbf(cost=TUNE, rbf_sigma=TUNE, margin=TUNE), rs.rmse
    yield "boost_tree, ames", ames, price, boosted, rs.rmse
    yield "svm_poly, penguins", birds, "body_mass_g ~ .", polynomial, rs.rmse


def median_of_random(flow, folds, metric):
    """The median best of 60 draws, from the scores of one large pool of random candidates."""
    grid = rs.grid_random(flow, size=POOL, seed=1)
    scores = flow.tune_grid(folds, grid=grid, metrics=metric, seed=1).collect_metrics()["mean"]
    return np.nanquantile(scores, 1 - 0.5 ** (1 / 60))


if __name__ == "__main__":
    for name, data, formula, model, metric in problems():
        flow, folds = rs.workflow(formula, model), rs.vfold_cv(data, v=3, seed=1)
        with quiet():
            bar, start = median_of_random(flow, folds, metric), time.process_time()
            runs = [flow.tune_bayes(folds, metrics=metric, seed=seed, **THIRTY) for seed in SEEDS]
        found = np.array([run.show_best(n=1)["mean"].item() for run in runs])
        print(
            f"{name}: random {bar:.5g}, Bayesian {np.median(found):.5g}; "
            f"{(found < bar).sum()} of {len(found)} seeds beat it, "
            f"in {(time.process_time() - start) / len(runs):.1f} CPU seconds each",
            flush=True,
        )
