"""A frame that owns its memory is not copied."""

import numpy as np
import pandas as pd

import resamplr as rs


def test_a_last_row_that_might_be_totals_causes_no_copy():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({name: rng.normal(size=20_000) for name in "abc"})
    data.iloc[-1] = 50.0
    folds = rs.vfold_cv(data, seed=1)
    assert np.shares_memory(folds.data["a"].to_numpy(), data["a"].to_numpy())
