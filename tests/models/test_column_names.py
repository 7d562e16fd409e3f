"""Fitted estimators know their columns' names, however they were given the numbers."""

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from xgboost import XGBRegressor

import resamplr as rs
from tests.helpers import assert_close, frame
from tests.models.test_engines import TEST, TRAIN

COLUMNS = ["a", "b", "c"]


@pytest.mark.parametrize(
    "estimator",
    [
        Ridge(),
        make_pipeline(StandardScaler(), Ridge()),
        XGBRegressor(n_estimators=3, n_jobs=1),
        LGBMRegressor(n_estimators=3, n_jobs=1, verbose=-1),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_an_estimator_fitted_on_a_matrix_takes_a_frame(estimator, recwarn):
    fit = rs.fit(estimator, "number ~ a + b + c", TRAIN)
    native = fit.extract_fit_engine()
    lightgbm = hasattr(native, "booster_")
    assert (
        native.booster_.feature_name() if lightgbm else list(native.feature_names_in_)
    ) == COLUMNS
    assert_close(native.predict(TEST[COLUMNS]), fit.predict(TEST)[".pred"])
    assert not recwarn


@pytest.mark.parametrize("remainder", ["drop", "passthrough", StandardScaler()])
@pytest.mark.parametrize(
    "part",
    [
        StandardScaler(),
        make_pipeline(SimpleImputer(), PCA(1)),
        "passthrough",
        FunctionTransformer(lambda d: d[["a"]] ** 2, feature_names_out=lambda *_: ["a"]),
    ],
)
def test_a_pipeline_by_name_is_the_one_that_the_frame_would_give(part, remainder, backend, recwarn):
    picking = make_column_transformer((part, ["c", "a"]), remainder=remainder)
    pipeline = make_pipeline(picking, Ridge())
    fit = rs.fit(pipeline, "number ~ a + b + c", frame(TRAIN, backend))
    own, native = clone(pipeline).fit(TRAIN[COLUMNS], TRAIN["number"]), fit.extract_fit_engine()

    expected = own.predict(TEST[COLUMNS])
    assert_close(fit.predict(TEST)[".pred"], expected)
    assert_close(native.predict(TEST[COLUMNS[::-1]]), expected)
    np.testing.assert_array_equal(*(p[0].get_feature_names_out() for p in (native, own)))
    assert list(fit.tidy()["term"])[1:] == own[0].get_feature_names_out().tolist()
    assert [item[2] for item in native[0].transformers_] == [i[2] for i in own[0].transformers_]
    assert native[0].transformers[0][2] == picking.transformers[0][2] == ["c", "a"]
    assert not recwarn
