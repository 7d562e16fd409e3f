"""A user's chain, for mypy: each verb must be visible, and keep its type."""

from typing import assert_type

import polars as pl

import resamplr as rs

data = pl.DataFrame({"y": [1.0, 2.0, 4.0, 3.0], "x": [1.0, 2.0, 3.0, 4.0]})
folds = rs.vfold_cv(data, v=2, seed=1)
assert_type(folds[0].analysis(), pl.DataFrame)
assert_type(folds.map(lambda split: len(split.assessment())), pl.DataFrame)
results = folds.fit_resamples(rs.linear_reg(), "y ~ x")
assert_type(results, rs.Results[pl.DataFrame])
assert_type(results.collect_metrics(), pl.DataFrame)
assert_type(rs.fit_resamples(rs.linear_reg(), "y ~ x", folds).collect_predictions(), pl.DataFrame)
assert_type(rs.linear_reg().fit("y ~ x", data).tidy(), pl.DataFrame)
assert_type(rs.cal_validate_linear(results).collect_metrics(), pl.DataFrame)
assert_type(rs.roc_curve(data, "y", "x"), pl.DataFrame)
assert_type(rs.initial_split(rs.datasets.ames("polars")).training(), pl.DataFrame)
assert_type(folds.audit(), pl.DataFrame)

recipe = rs.recipe("y ~ .", data).step_log("x").step_normalize(rs.all_numeric_predictors())
assert_type(recipe, rs.Recipe[pl.DataFrame])
flow = rs.workflow().add_recipe(recipe).add_model(rs.linear_reg(penalty=rs.tune()))
assert_type(flow, rs.Workflow)
best = flow.tune_grid(folds, grid={"penalty": [0.1, 1]}).select_best(metric="rmse")
assert_type(best, pl.DataFrame)
final = flow.finalize_workflow(best)
assert_type(final.last_fit(rs.initial_split(data)).collect_metrics(), pl.DataFrame)
assert_type(final.fit(data).predict(data), pl.DataFrame)
assert_type(final.learning_curve(data).collect_metrics(), pl.DataFrame)
assert_type(flow.tune_race_anova(folds).select_best(), pl.DataFrame)
assert_type(rs.compare_models(results, results), pl.DataFrame)
assert_type(rs.reg_intervals("y ~ x", data), pl.DataFrame)
assert_type(rs.as_workflow_set(one=results).rank_results(), pl.DataFrame)
assert_type(rs.extract_recipe(final.fit(data)).tidy(), pl.DataFrame)

pairs = rs.heuristics.ttb().fit("y ~ x", data)
assert_type(pairs.tidy(), pl.DataFrame)
assert_type(pairs.predict_pairs(data), pl.DataFrame)
assert_type(rs.heuristics.cue_validity(data, "y ~ x"), pl.DataFrame)
network = rs.ena.ena_model(["A", "B", "C"], "x")
assert_type(network.fit(network.accumulate(data)).points(), pl.DataFrame)
assert_type(network.fit(data).permutation_test(), pl.DataFrame)

# Mistakes must be errors: mypy reports an ignore that is not needed.
folds.fit_resample(rs.linear_reg())  # type: ignore[attr-defined]
folds.fit_resamples(rs.linear_reg(), "y ~ x", metric=rs.rmse)  # type: ignore[call-arg]
rs.vfold(data)  # type: ignore[attr-defined]
