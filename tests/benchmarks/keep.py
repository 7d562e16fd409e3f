"""Predicting one row through a five-step recipe, beside the equal scikit-learn pipeline."""

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import resamplr as rs
from tests.benchmarks.harness import Case

NUMBERS = ["Lot_Area", "Gr_Liv_Area", "Year_Built", "First_Flr_SF"]
LEVELS = ["Bldg_Type", "Central_Air", "Neighborhood"]


def cases():
    homes = rs.datasets.ames()[["Sale_Price", *NUMBERS, *LEVELS]]
    recipe = (
        rs.recipe("Sale_Price ~ .", homes)
        .step_impute_median(NUMBERS)
        .step_log(NUMBERS)
        .step_dummy(LEVELS)
        .step_zv(rs.all_predictors())
        .step_normalize(rs.all_predictors())
    )
    fit = rs.workflow(recipe, rs.linear_reg()).fit(homes)
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), FunctionTransformer(np.log)), NUMBERS),
        (OneHotEncoder(drop="first", sparse_output=False), LEVELS),
    )
    pipeline = make_pipeline(columns, VarianceThreshold(), StandardScaler(), LinearRegression())
    x = homes.drop(columns="Sale_Price")
    pipeline.fit(x, homes["Sale_Price"])
    row, cells = x[:1], x.iloc[0].to_dict()

    def peer():
        return pipeline.predict(row)

    def agree(ours, theirs):
        np.testing.assert_allclose(ours[".pred"], theirs)

    for name, new in {"a dict": cells, "a frame": row}.items():
        job = f"One row, as {name}, through five steps"
        yield Case(job, lambda new=new: fit.predict(new), peer, "Pipeline", agree)
