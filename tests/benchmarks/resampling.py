"""From a frame to cross-validated metrics, beside scikit-learn's cross_validate."""

from functools import partial

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import RepeatedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import resamplr as rs
from tests.benchmarks.harness import Case, report
from tests.helpers import frame

SCORERS = {
    False: {"rmse": "neg_root_mean_squared_error", "rsq_trad": "r2"},
    True: {"accuracy": "accuracy", "roc_auc": "roc_auc", "brier_class": "neg_brier_score"},
}


def simulate(n, p, logistic, backend, seed=0):
    rng = np.random.default_rng(seed)
    columns = {f"x{j}": rng.normal(size=n) for j in range(p - 1)}
    level = rng.integers(8, size=n)
    eta = sum(x * rng.normal(0, 0.4) for x in columns.values()) + rng.normal(0, 0.5, 8)[level]
    y = (eta + rng.logistic(size=n) > 0).astype(int) if logistic else eta + rng.normal(size=n)
    return frame({**columns, "g": np.array(list("abcdefgh"))[level], "y": y}, backend)


def ours(data, logistic, repeats):
    metrics = [getattr(rs, name) for name in SCORERS[logistic]]
    folds = rs.vfold_cv(data, v=10, repeats=repeats, seed=1)
    model = rs.logistic_reg() if logistic else rs.linear_reg()
    table = folds.fit_resamples(model, "y ~ .", metrics=metrics).collect_metrics()
    return dict(zip(table[".metric"], table["mean"], strict=True))


def theirs(data, logistic, cv):
    model = (
        LogisticRegression(C=np.inf, solver="newton-cholesky") if logistic else LinearRegression()
    )
    encode = make_column_transformer((OneHotEncoder(drop="first"), ["g"]), remainder="passthrough")
    x = data[[name for name in data.columns if name != "y"]]
    scores = cross_validate(
        make_pipeline(encode, model), x, data["y"], cv=cv, scoring=SCORERS[logistic]
    )
    return {name: abs(scores[f"test_{name}"].mean()) for name in SCORERS[logistic]}


def agree(data, logistic, repeats, our_scores, _):
    """The timed peer draws its own folds, so it is run once more on ours."""
    for name, value in theirs(data, logistic, rs.vfold_cv(data, 10, repeats, seed=1)).items():
        np.testing.assert_allclose(our_scores[name], value, rtol=1e-3 if logistic else 1e-8)


def cases():
    jobs = [
        (3_496, 11, 10, False, 30),
        (3_496, 11, 10, True, 15),
        (1_000_000, 21, 1, False, 10),
        (1_000_000, 21, 1, True, 5),
    ]
    for n, p, repeats, logistic, goal in jobs:
        for backend in ("pandas", "polars"):
            data = simulate(n, p, logistic, backend)
            yield Case(
                f"{'logistic' if logistic else 'linear'}, {n:,} × {p}, 10 folds × {repeats}, "
                f"{backend}",
                partial(ours, data, logistic, repeats),
                partial(
                    theirs,
                    data,
                    logistic,
                    RepeatedKFold(n_splits=10, n_repeats=repeats, random_state=1),
                ),
                "cross_validate",
                partial(agree, data, logistic, repeats),
                goal,
            )


if __name__ == "__main__":
    report(cases())
