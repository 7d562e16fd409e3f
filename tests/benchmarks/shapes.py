"""Shapes of data and verbs that the batched solvers were not tuned to."""

import math
import os
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, PoissonRegressor
from sklearn.model_selection import RepeatedKFold, cross_val_predict, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, StandardScaler

import resamplr as rs
from tests.benchmarks.harness import Case, report
from tests.benchmarks.resampling import simulate
from tests.helpers import floats, frame

FOLDS = partial(rs.vfold_cv, v=10, seed=1)
ONE_HOT = (OneHotEncoder(drop="first"), ["g"])


def close(tolerance):
    return lambda ours, theirs: np.testing.assert_allclose(
        floats(np.ravel(ours)), np.ravel(theirs), rtol=tolerance, atol=1e-9
    )


def cross_validated(
    name, data, formula="y ~ .", scheme=FOLDS, steps=(ONE_HOT,), tolerance=1e-6, **options
):
    """Mean absolute error. The peer is handed our splits ready made, and pandas."""
    model, peer_model = options.get("models", (rs.linear_reg(), LinearRegression()))
    weights, rset = options.get("weights"), scheme(data)
    kept = data.notna().all(axis=1).to_numpy()
    position = np.cumsum(kept) - 1
    splits = [tuple(position[rows[kept[rows]]] for rows in pair) for pair in rset.split()]

    def ours(data):
        fitted = weights and rs.importance_weights(weights)
        results = scheme(data).fit_resamples(model, formula, metrics=rs.mae, case_weights=fitted)
        return results.collect_metrics()["mean"]

    def theirs():
        rows = data.dropna()
        first = [make_column_transformer(*steps, remainder="passthrough")] if steps else []
        pipeline = make_pipeline(*first, peer_model)
        params = {f"{pipeline.steps[-1][0]}__sample_weight": rows[weights]} if weights else None
        x = rows.drop(columns=["y", weights], errors="ignore")
        if not steps:
            pipeline, x = peer_model, x.to_numpy()
        scores = cross_validate(
            pipeline,
            x,
            rows["y"].to_numpy(),
            cv=splits,
            scoring="neg_mean_absolute_error",
            params=params,
        )
        return -scores["test_score"].mean()

    for backend in ("pandas", "polars"):
        yield Case(
            f"{name}, {backend}",
            partial(ours, frame(data, backend)),
            theirs,
            "cross_validate",
            close(tolerance),
        )


def resampling_cases():
    rng = np.random.default_rng(1)

    def plain(n, p):
        return simulate(n, p, False, "pandas", seed=2)

    for n in (200, 5_000, 50_000):
        data = plain(n, 11)
        yield from cross_validated(f"10 folds, {n:,} × 11", data)
        knots = SplineTransformer(
            n_knots=5, knots="quantile", extrapolation="continue", include_bias=False
        )
        yield from cross_validated(
            f"bs() and scale(), {n:,} rows",
            data,
            "y ~ . - x0 - x1 + bs(x0, 6) + scale(x1)",
            steps=(ONE_HOT, (knots, ["x0"]), (StandardScaler(), ["x1"])),
        )
    data = plain(20_000, 11)
    yield from cross_validated(
        "missing values, 20,000 rows", data.assign(x0=data["x0"].where(data["x1"] < 1.5))
    )
    yield from cross_validated(
        "case weights, 20,000 rows", data.assign(w=rng.gamma(1, size=len(data))), weights="w"
    )
    counts = data.assign(y=rng.poisson(np.exp(data["y"] / 4)))
    models = rs.poisson_reg(), PoissonRegressor(alpha=0, solver="newton-cholesky")
    yield from cross_validated("Poisson, 20,000 rows", counts, models=models, tolerance=1e-4)
    yield from cross_validated(
        "25 bootstraps, 20,000 rows", data, scheme=partial(rs.bootstraps, seed=1)
    )
    yield from cross_validated(
        "500 predictors, 5,000 rows", plain(5_000, 501).drop(columns="g"), steps=()
    )
    levels = data.assign(g=[f"level{code}" for code in rng.permutation(len(data)) % 1000])
    yield from cross_validated("a 1,000-level factor, 20,000 rows", levels, tolerance=1e-4)
    numeric = plain(2_100, 6).drop(columns="g")
    yield from cross_validated(
        "2,000 sliding windows",
        numeric,
        scheme=partial(rs.sliding_window, lookback=90, assess_stop=10),
        steps=(),
    )
    yield from cross_validated(
        "2,000 growing windows",
        numeric,
        scheme=partial(rs.sliding_window, lookback=math.inf, skip=99),
        steps=(),
    )
    yield from cross_validated("leave-one-out, 2,100 rows", numeric, scheme=rs.loo_cv, steps=())


def verb_cases(n, backend):
    data = simulate(n, 11, False, backend, seed=3)
    table, size = simulate(n, 11, False, "pandas", seed=3), f"{n:,} rows, {backend}"
    formula = "y ~ g + " + " + ".join(f"x{j}" for j in range(10))
    folds, pairs = FOLDS(data), list(FOLDS(data).split())
    pipeline = make_pipeline(
        make_column_transformer(ONE_HOT, remainder="passthrough"), LinearRegression()
    )

    def predictions():
        found = folds.fit_resamples(rs.linear_reg(), formula).collect_predictions()
        return np.asarray(found[".pred"])[np.argsort(np.asarray(found[".row"]))]

    def peer_predictions():
        return cross_val_predict(pipeline, table.drop(columns="y"), table["y"], cv=pairs)

    yield Case(
        f"collect_predictions, {size}",
        predictions,
        peer_predictions,
        "cross_val_predict",
        close(1e-6),
    )
    yield Case(
        f"fit and tidy, {size}",
        lambda: rs.linear_reg().fit(formula, data).tidy()["std.error"],
        lambda: smf.ols(formula, table).fit().bse,
        "statsmodels",
        close(1e-8),
    )
    ours, theirs = rs.linear_reg().fit(formula, data), smf.ols(formula, table).fit()
    yield Case(
        f"predict, {size}",
        lambda: ours.predict(data)[".pred"],
        lambda: theirs.predict(table),
        "statsmodels",
        close(1e-8),
    )
    event, score = table["y"] > 0, 1 / (1 + np.exp(-table["x0"]))
    scored = frame(
        {"event": event.to_numpy(), "score": score.to_numpy(), "guess": score.to_numpy() > 0.5},
        backend,
    )
    yield Case(
        f"roc_auc, {size}",
        lambda: rs.roc_auc(scored, "event", "score")[".estimate"],
        lambda: metrics.roc_auc_score(event, score),
        "scikit-learn",
        close(1e-9),
    )
    yield Case(
        f"f_meas, {size}",
        lambda: rs.f_meas(scored, "event", "guess")[".estimate"],
        lambda: metrics.f1_score(event, score > 0.5),
        "scikit-learn",
        close(1e-9),
    )
    yield Case(
        f"rmse.vec, {size}",
        lambda: rs.rmse.vec(data["y"], data["x0"]),
        lambda: metrics.root_mean_squared_error(data["y"], data["x0"]),
        "scikit-learn",
        close(1e-9),
    )


def map_cases():
    data = simulate(1_000, 11, False, "pandas")

    def by_hand():
        return pd.DataFrame(
            [{"id": i, "value": data.sample(frac=1, replace=True)["y"].mean()} for i in range(1000)]
        )["value"].mean()

    for backend in ("pandas", "polars"):

        def ours(data=frame(data, backend)):  # noqa: B008
            return (
                rs.bootstraps(data, 1000, seed=1)
                .map(lambda split: split.analysis()["y"].mean())["value"]
                .mean()
            )

        yield Case(
            f"map, a mean of 1,000 bootstraps, {backend}",
            ours,
            by_hand,
            "a pandas loop",
            partial(np.testing.assert_allclose, atol=0.02),
        )


def trivial_map_case():
    data = simulate(1_000, 11, False, "pandas")

    def ours():
        folds = rs.vfold_cv(data, 10, repeats=100, seed=np.random.default_rng(1))
        return folds.map(lambda split: len(split.out_id))["value"]

    def by_hand():
        splits = enumerate(RepeatedKFold(n_splits=10, n_repeats=100).split(data))
        return pd.DataFrame([{"id": i, "value": len(test)} for i, (_, test) in splits])["value"]

    return Case("map, the size of 1,000 folds", ours, by_hand, "a RepeatedKFold loop", close(0))


def import_case():
    def load(modules):
        return subprocess.run(
            [sys.executable, "-c", f"import {modules}"], env=os.environ
        ).returncode

    return Case(
        "import, in a new process",
        partial(load, "resamplr"),
        partial(load, "numpy, narwhals"),
        "numpy, narwhals",
        np.testing.assert_equal,
        1 / 1.5,
    )


def cases():
    yield from resampling_cases()
    for n in (500, 20_000, 200_000):
        for backend in ("pandas", "polars"):
            yield from verb_cases(n, backend)
    yield from map_cases()
    yield trivial_map_case()
    yield import_case()


if __name__ == "__main__":
    report(cases())
