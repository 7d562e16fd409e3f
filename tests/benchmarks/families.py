"""MARS, discriminants, bags and PLS beside scikit-learn, and R if it has earth, mda and klaR."""

import shutil
import subprocess
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import BaggingRegressor
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neural_network import MLPRegressor

import resamplr as rs
from tests.benchmarks.harness import Case, report

RMSE = "neg_root_mean_squared_error"


def within(tolerance):
    return partial(np.testing.assert_allclose, rtol=tolerance)


def resample(folds, model, metric=rs.rmse, grid=None):
    with warnings.catch_warnings(action="ignore"):
        run = partial(folds.tune_grid, grid=grid) if grid else folds.fit_resamples
        return np.sort(run(model, "y ~ .", metrics=metric, seed=1).collect_metrics()["mean"])


def in_r(data, folds, model):
    """R's score, with the time that R measured; or None without the packages."""
    skipped = f"Skipped: {model} needs R with earth, mda and klaR."
    if not shutil.which("Rscript"):
        return print(skipped)
    labels = np.empty(len(data), int)
    for k, split in enumerate(folds):
        labels[split.out_id] = k
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(Path(folder, "data.csv"), index=False)
        np.savetxt(Path(folder, "folds.txt"), labels)
        command = ["Rscript", Path(__file__).with_suffix(".R"), folder, model]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        return print(skipped)
    error, seconds = map(float, done.stdout.split())
    peer = partial(float, error)
    peer.seconds, peer.megabytes = seconds, np.nan
    return peer


def cases():
    rng = np.random.default_rng(1)
    x = rng.uniform(size=(5000, 20))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3]
    y += rng.normal(size=len(y))
    table = pd.DataFrame(x).add_prefix("x")
    homes = rs.datasets.ames()
    homes = homes.assign(y=np.log10(homes.pop("Sale_Price")))
    homes = homes.astype(dict.fromkeys(homes.select_dtypes("category"), str))
    numbers, classes = (
        table.assign(y=y),
        table.assign(y=np.array([*"pqr"])[np.digitize(y, [9, 14])]),
    )
    for name, data, model, theirs, tolerance in [
        ("mars, 5,000 × 20", numbers, rs.mars(), "earth", 1e-3),
        ("mars, 5,000 × 20", numbers, rs.mars(prod_degree=2), "earth, degree 2", 1e-3),
        ("mars, Ames", homes, rs.mars(), "earth", 1e-3),
        # Dummies of one row tie exactly. Rounding decides in earth, and its pick extrapolates.
        ("mars, Ames", homes, rs.mars(prod_degree=2), "earth, degree 2", 0.15),
        ("bag_mars, 5,000 × 20", numbers, rs.bag_mars(), "earth 11 times", 0.01),
        ("discrim_flexible, 5,000 × 20", classes, rs.discrim_flexible(), "mda", 1e-3),
        (
            "discrim_regularized, 5,000 × 20",
            classes,
            rs.discrim_regularized(frac_common_cov=0.5, frac_identity=0.1),
            "klaR",
            1e-6,
        ),
    ]:
        folds = rs.vfold_cv(data, 3, seed=1)
        if peer := in_r(data, folds, theirs):
            ours = partial(resample, folds, model, rs.accuracy if data is classes else rs.rmse)
            yield Case(f"{name}, 3 folds", ours, peer, theirs, within(tolerance))

    folds, grid = rs.vfold_cv(table.assign(y=y), seed=1), list(range(1, 11))
    yield Case(
        "pls, 5,000 × 20, 10 folds",
        partial(resample, folds, rs.pls()),
        lambda: -cross_val_score(PLSRegression(), x, y, cv=folds, scoring=RMSE).mean(),
        "PLSRegression",
        within(1e-6),
    )
    search = GridSearchCV(PLSRegression(), {"n_components": grid}, cv=folds, scoring=RMSE)
    yield Case(
        "pls, 10 numbers of components",
        partial(resample, folds, rs.pls(num_comp=rs.tune()), grid={"num_comp": grid}),
        lambda: np.sort(-search.fit(x, y).cv_results_["mean_test_score"]),
        "GridSearchCV",
        within(1e-6),
    )
    high = y > 12
    yield Case(
        "discrim_quad, 5,000 × 20, 10 folds",
        partial(
            resample, rs.vfold_cv(table.assign(y=high), seed=1), rs.discrim_quad(), rs.accuracy
        ),
        lambda: cross_val_score(QuadraticDiscriminantAnalysis(), x, high, cv=folds).mean(),
        "QuadraticDiscriminantAnalysis",
        within(1e-3),
    )
    z, scaled = (x[:1000] - 0.5) * 12**0.5, ((y - y.mean()) / y.std())[:1000]
    few = rs.vfold_cv(table[:1000].assign(y=scaled), 2, seed=1)
    network = MLPRegressor(hidden_layer_sizes=10, activation="logistic", solver="lbfgs", alpha=0.1)
    bag = BaggingRegressor(network.set_params(max_iter=50), 11, random_state=1)

    def bagged():
        with warnings.catch_warnings(action="ignore"):
            return -cross_val_score(bag, z, scaled, cv=few, scoring=RMSE).mean()

    ours = partial(resample, few, rs.bag_mlp(penalty=0.1, epochs=50))
    yield Case("bag_mlp, 1,000 × 20, 2 folds", ours, bagged, "BaggingRegressor", within(0.15), 1)


if __name__ == "__main__":
    report(cases())
