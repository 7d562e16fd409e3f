"""Single steps under resampling, beside the scikit-learn pipelines that do the same."""

from functools import partial

import numpy as np
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline
from sklearn.compose import make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import FastICA, KernelPCA
from sklearn.ensemble import BaggingRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import (
    KBinsDiscretizer,
    QuantileTransformer,
    SplineTransformer,
    TargetEncoder,
)

import resamplr as rs
from tests.benchmarks.harness import Case, report

SIZES = ["Gr_Liv_Area", "Year_Built", "Total_Bsmt_SF", "Garage_Area", "Latitude", "Longitude"]
KINDS = ["Neighborhood", "MS_SubClass", "Exterior_1st"]
ALL = rs.all_predictors()


class PlsScores(PLSRegression):
    def fit_transform(self, x, y):
        return self.fit(x, y).transform(x)


def imputer(model):
    """One model of the one column with gaps."""
    return IterativeImputer(model, max_iter=1, skip_complete=True)


def jobs():
    """Each step's predictors, its use, its equal, and the ratio to reach: 1 where it wraps that."""
    splines = SplineTransformer(4, knots="quantile", extrapolation="continue", include_bias=False)
    gappy = ["Gappy", *SIZES[1:]]
    return {
        "smote": (SIZES, lambda r: r.step_smote("y"), SMOTE(random_state=1), 2),
        "rose": (
            SIZES,
            lambda r: r.step_rose("y"),
            RandomOverSampler(shrinkage=1, random_state=1),
            2,
        ),
        "pls": (SIZES, lambda r: r.step_pls(ALL, num_comp=3), PlsScores(3), 2),
        "ica": (SIZES, lambda r: r.step_ica(ALL), FastICA(5, random_state=1), 1),
        "kpca": (SIZES, lambda r: r.step_kpca(ALL), KernelPCA(5, kernel="rbf", gamma=0.2), 1),
        "lencode_glm": (KINDS, lambda r: r.step_lencode_glm(ALL), TargetEncoder(smooth=0), 2),
        "lencode_mixed": (KINDS, lambda r: r.step_lencode_mixed(ALL), TargetEncoder(), 2),
        "impute_linear": (
            gappy,
            lambda r: r.step_impute_linear("Gappy"),
            imputer(LinearRegression()),
            2,
        ),
        "impute_bag": (
            gappy,
            lambda r: r.step_impute_bag("Gappy"),
            imputer(BaggingRegressor(n_estimators=25)),
            2,
        ),
        "discretize": (
            SIZES,
            lambda r: r.step_discretize(ALL),
            KBinsDiscretizer(4, encode="onehot-dense"),
            2,
        ),
        "orderNorm": (
            SIZES,
            lambda r: r.step_orderNorm(ALL),
            QuantileTransformer(output_distribution="normal"),
            2,
        ),
        "spline_b": (
            SIZES,
            lambda r: r.step_spline_b(ALL, deg_free=5),
            make_column_transformer((splines, SIZES)),
            2,
        ),
    }


def ours(add_step, houses, folds):
    classes = houses["y"].dtype == bool
    model, metric = (rs.logistic_reg(), rs.roc_auc) if classes else (rs.linear_reg(), rs.rmse)
    results = folds.fit_resamples(
        model, add_step(rs.recipe("y ~ .", houses)), metrics=metric, seed=1
    )
    return results.collect_metrics()["mean"].item()


def theirs(transformer, houses, folds):
    classes = houses["y"].dtype == bool
    model = LogisticRegression(C=np.inf) if classes else LinearRegression()
    scoring = "roc_auc" if classes else "neg_root_mean_squared_error"
    pipeline, x = make_pipeline(transformer, model), houses.drop(columns="y")
    return abs(cross_val_score(pipeline, x, houses["y"], cv=folds, scoring=scoring).mean())


def cases():
    ames = rs.datasets.ames()
    ames[SIZES] = (ames[SIZES] - ames[SIZES].mean()) / ames[SIZES].std()
    ames["Gappy"] = ames["Gr_Liv_Area"].mask(np.random.default_rng(1).random(len(ames)) < 0.1)
    for step, (names, add_step, transformer, goal) in jobs().items():
        y = (
            ames["Central_Air"] == "N"
            if step in ("smote", "rose")
            else np.log10(ames["Sale_Price"])
        )
        houses = ames[names].assign(y=y)[:: 3 if step == "kpca" else 1]
        folds = rs.vfold_cv(houses, v=10, seed=1)
        yield Case(
            f"step_{step}, {len(houses):,} rows, 10 folds",
            partial(ours, add_step, houses, folds),
            partial(theirs, transformer, houses, folds),
            "scikit-learn pipeline",
            partial(np.testing.assert_allclose, rtol=0.05),
            goal,
        )


if __name__ == "__main__":
    report(cases())
