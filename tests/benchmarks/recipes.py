"""Recipes on Ames, beside the scikit-learn pipelines that do the same."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.decomposition import PCA
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    PowerTransformer,
    SplineTransformer,
    StandardScaler,
)

import resamplr as rs
from tests.benchmarks.harness import Case, report
from tests.helpers import frame

FEW = ["Neighborhood", "Gr_Liv_Area", "Year_Built", "Bldg_Type", "Latitude", "Longitude"]
NUMBERS = make_column_selector(dtype_include="number")
CLASSES = make_column_selector(dtype_exclude="number")


def pooled(threshold):
    return OneHotEncoder(
        drop="first",
        min_frequency=threshold,
        handle_unknown="infrequent_if_exist",
        sparse_output=False,
    )


def book_recipe(houses):
    """The five steps of the Ames recipe in Kuhn and Silge's Tidy Modeling with R."""
    return (
        rs.recipe(f"Sale_Price ~ {' + '.join(FEW)}", houses)
        .step_log("Gr_Liv_Area", base=10)
        .step_other("Neighborhood", threshold=0.01)
        .step_dummy(rs.all_nominal_predictors())
        .step_interact("~ Gr_Liv_Area:starts_with('Bldg_Type_')")
        .step_ns("Latitude", "Longitude", deg_free=20)
    )


def book_pipeline():
    by_type = ColumnTransformer(
        [
            ("area", FunctionTransformer(np.log10), ["Gr_Liv_Area"]),
            ("type", pooled(None), ["Bldg_Type"]),
        ]
    )
    crossed = FunctionTransformer(lambda x: np.hstack([x, x[:, :1] * x[:, 1:]]))
    splines = SplineTransformer(19, knots="quantile", extrapolation="linear", include_bias=False)
    return ColumnTransformer(
        [
            ("crossed", make_pipeline(by_type, crossed), ["Gr_Liv_Area", "Bldg_Type"]),
            ("place", pooled(0.01), ["Neighborhood"]),
            ("splines", splines, ["Latitude", "Longitude"]),
            ("year", "passthrough", ["Year_Built"]),
        ]
    )


def wide_recipe(houses):
    return (
        rs.recipe("Sale_Price ~ .", houses)
        .step_impute_median(rs.all_numeric_predictors())
        .step_normalize(rs.all_numeric_predictors())
        .step_other(rs.all_nominal_predictors(), threshold=0.01)
        .step_dummy(rs.all_nominal_predictors())
        .step_zv(rs.all_predictors())
    )


def wide_pipeline():
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    return ColumnTransformer([("numbers", numbers, NUMBERS), ("classes", pooled(0.01), CLASSES)])


def power_recipe(houses):
    return (
        rs.recipe("Sale_Price ~ Gr_Liv_Area + Lot_Area + First_Flr_SF + Garage_Area", houses)
        .step_YeoJohnson(rs.all_predictors())
        .step_normalize(rs.all_predictors())
        .step_pca(rs.all_predictors(), num_comp=3)
    )


def power_pipeline():
    sizes = ["Gr_Liv_Area", "Lot_Area", "First_Flr_SF", "Garage_Area"]
    return ColumnTransformer([("sizes", make_pipeline(PowerTransformer(), PCA(3)), sizes)])


def knn_recipe(houses):
    return rs.recipe("Sale_Price ~ Gappy + Gr_Liv_Area + Year_Built", houses).step_impute_knn(
        "Gappy"
    )


def knn_pipeline():
    filled = make_pipeline(StandardScaler(), KNNImputer())
    return ColumnTransformer([("filled", filled, ["Gappy", "Gr_Liv_Area", "Year_Built"])])


def ours(make_recipe, houses):
    folds = rs.vfold_cv(houses, v=10, seed=1)
    results = folds.fit_resamples(rs.linear_reg(), make_recipe(houses), metrics=rs.rmse)
    return results.collect_metrics()["mean"][0]


def theirs(make_transformer, houses, splits):
    model = make_pipeline(make_transformer(), LinearRegression())
    x, y = houses.drop(columns="Sale_Price"), houses["Sale_Price"]
    return -cross_val_score(model, x, y, cv=splits, scoring="neg_root_mean_squared_error").mean()


def agree(mine, other):
    """The peer's splines, pooling and neighbours are near kin of R's, but not the same."""
    np.testing.assert_allclose(mine, other, rtol=0.03)


def cases():
    ames = rs.datasets.ames().assign(Sale_Price=lambda houses: np.log10(houses["Sale_Price"]))
    gaps = np.random.default_rng(1).random(len(ames)) < 0.1
    gappy = ames.assign(Gappy=ames["Garage_Area"].mask(gaps))
    jobs = [
        ("Five-step Ames recipe", book_recipe, book_pipeline, ames, 3),
        ("Five-step Ames recipe", book_recipe, book_pipeline, ames[::4], 2),
        ("Five-step Ames recipe", book_recipe, book_pipeline, pd.concat([ames] * 10), 2),
        ("Five steps on all 73 Ames predictors", wide_recipe, wide_pipeline, ames, 3),
        ("Yeo-Johnson, normalise and PCA", power_recipe, power_pipeline, ames, 2),
        ("Nearest-neighbour imputation", knn_recipe, knn_pipeline, gappy, 2),
    ]
    for name, make_recipe, make_transformer, houses, goal in jobs:
        splits = [(split.in_id, split.out_id) for split in rs.vfold_cv(houses, v=10, seed=1)]
        for backend in ("pandas", "polars"):
            yield Case(
                f"{name}, {len(houses):,} rows, 10 folds, {backend}",
                partial(ours, make_recipe, frame(houses, backend)),
                partial(theirs, make_transformer, houses, splits),
                "scikit-learn pipeline",
                agree,
                goal,
            )


if __name__ == "__main__":
    report(cases())
