"""Boosting on real tables, beside tidymodels and GridSearchCV. `boosting.ames` runs one table."""

from xgboost import XGBClassifier, XGBRegressor

import resamplr as rs
from tests.benchmarks.real_tables import THREADS, Job, jobs, timed

TABLES = ("concrete", "cells", "ames", "complete_credit", "mlc_churn", "hotel_rates", "diamonds")
TREES, DEPTHS, RATES = [25, 50, 100], [3, 6], [0.1, 0.3]


def report(*names):
    for job in jobs(names or TABLES, 10):
        three = Job(job.path, 3)
        three.resample(rs.boost_tree(trees=1))  # loads what it needs
        for threads, in_r in zip(THREADS, job.tidymodels("xgboost", 15), strict=True):
            model = rs.boost_tree().set_engine("xgboost", nthread=threads)
            job.show("default boosting", threads, timed(job.resample, model), "tidymodels", in_r, 2)
            ours = timed(
                three.tune, model, {"trees": TREES, "tree_depth": DEPTHS, "learn_rate": RATES}
            )
            peer = (XGBClassifier if job.classes else XGBRegressor)(n_jobs=threads)
            grid = {"n_estimators": TREES, "max_depth": DEPTHS, "learning_rate": RATES}
            theirs = timed(three.search, peer, grid)
            three.show("boosting, 12 candidates", threads, ours, "GridSearchCV", theirs, 5)
