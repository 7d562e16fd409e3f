"""A user's chain, for mypy: each verb must be visible, and keep its type."""

from typing import assert_type

import polars as pl

import resamplr as rs

data = pl.DataFrame({"y": [1.0, 2.0, 4.0, 3.0], "x": [1.0, 2.0, 3.0, 4.0]})
folds = rs.vfold_cv(data, v=2, seed=1)
assert_type(folds[0].analysis(), pl.DataFrame)
assert_type(folds.map(lambda split: len(split.assessment())), pl.DataFrame)
assert_type(folds.fit_resamples(rs.linear_reg(), "y ~ x"), rs.Results)

recipe = rs.recipe("y ~ .", data).step_log("x").step_normalize(rs.all_numeric_predictors())
assert_type(recipe, rs.Recipe)
flow = rs.workflow().add_recipe(recipe).add_model(rs.linear_reg(penalty=rs.tune()))
assert_type(flow, rs.Workflow)
best = flow.tune_grid(folds, grid={"penalty": [0.1, 1]}).select_best(metric="rmse")
flow.finalize_workflow(best).last_fit(rs.initial_split(data)).collect_metrics()

# Mistakes must be errors: mypy reports an ignore that is not needed.
folds.fit_resample(rs.linear_reg())  # type: ignore[attr-defined]
folds.fit_resamples(rs.linear_reg(), "y ~ x", metric=rs.rmse)  # type: ignore[call-overload]
rs.vfold(data)  # type: ignore[attr-defined]
