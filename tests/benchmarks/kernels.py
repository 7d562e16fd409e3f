"""Grids of support vector machines and of neighbours on real tables, beside GridSearchCV.

Neither library has threads for these, so the second core is a second worker. Such a row runs twice,
as the first run starts the workers, and its CPU time leaves out theirs. `kernels.cells` runs
one table.
"""

from sklearn.calibration import CalibratedClassifierCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

import resamplr as rs
from tests.benchmarks.real_tables import THREADS, jobs, timed

TABLES = ("concrete", "cells", "ames", "complete_credit", "hpc_data", "mlc_churn")
COSTS, SIGMAS, COUNTS = [0.25, 1, 4, 16, 64], [0.001, 0.01, 0.1], list(range(1, 21))


def races(job):
    """Each has a title, a goal, a metric, our model and grid, and the peer's."""
    svm = rs.svm_rbf(), {"cost": COSTS, "rbf_sigma": SIGMAS}
    if job.classes:
        peer = SVC(), {"C": COSTS, "gamma": SIGMAS}
        yield "svm_rbf, 15 candidates, accuracy", 2, rs.accuracy, svm, peer
    else:  # as kernlab does, it takes the outcome in units of its deviation
        spread = job.data["y"].std()
        grid = {"C": [cost * spread for cost in COSTS], "gamma": SIGMAS}
        peer = SVR(epsilon=0.1 * spread, tol=1e-3 * spread), grid
        yield "svm_rbf, 15 candidates", 2, None, svm, peer
    if job.name == "cells":
        grid = {"estimator__C": COSTS, "estimator__gamma": SIGMAS}
        peer = CalibratedClassifierCV(SVC(), cv=3, ensemble=False), grid
        yield "svm_rbf, 15 candidates, Brier score", 2, None, svm, peer
    neighbors = rs.nearest_neighbor(weight_func="rectangular"), {"neighbors": COUNTS}
    peer = (KNeighborsClassifier if job.classes else KNeighborsRegressor)(), {"n_neighbors": COUNTS}
    yield "20 neighbors", 5, None, neighbors, peer


def report(*names):
    for job in jobs(names or TABLES, 3):
        for title, goal, metric, own, (estimator, grid) in races(job):
            scaled = Pipeline([("scale", StandardScaler()), ("model", estimator)])
            grid = {f"model__{name}": values for name, values in grid.items()}
            for workers in THREADS:
                ours = timed(job.tune, *own, metric, workers, least=workers)
                theirs = timed(job.search, scaled, grid, metric, workers, True, least=workers)
                job.show(title, workers, ours, "GridSearchCV", theirs, goal)
