"""Default forests on real tables, beside ranger and scikit-learn. `forests.ames` runs one table."""

from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import resamplr as rs
from tests.benchmarks.real_tables import THREADS, jobs, timed

SMALL = ("concrete", "cells", "ames", "credit_data", "hpc_data", "mlc_churn", "lending_club")
TREES = dict.fromkeys(SMALL, 500) | {"hotel_rates": 200, "diamonds": 100, "flights": 50}


def ours(job, trees, threads):
    return job.resample(rs.rand_forest(trees=trees).set_engine("ranger", num_threads=threads))


def scikit_learn(job, trees, threads):
    forest = (RandomForestClassifier if job.classes else RandomForestRegressor)(
        n_estimators=trees,
        max_features="sqrt",
        min_samples_split=10 if job.classes else 5,
        n_jobs=threads,
        random_state=1,
    )
    return job.search(forest, {})


def report(*names):
    for job in jobs(names or TREES, 3):
        trees = TREES[job.name]
        ours(job, 1, 1)  # loads the compiled code
        for threads, ranger in zip(THREADS, job.tidymodels("ranger", trees), strict=True):
            row = f"forest of {trees}", threads, timed(ours, job, trees, threads)
            job.show(*row, "tidymodels with ranger", ranger, 3)
            job.show(*row, "scikit-learn", timed(scikit_learn, job, trees, threads), 4)
