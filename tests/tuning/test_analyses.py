"""The analyses of bayes_analysis.R and race_analysis.R in tests/reference, line for line."""

import numpy as np
import pandas as pd
import plotnine as p9
import pytest

import resamplr as rs
from tests.helpers import assert_close, reference, render


@pytest.fixture(scope="module")
def ames_split():
    ames = rs.datasets.ames().assign(Sale_Price=lambda d: np.log10(d["Sale_Price"]))
    return rs.initial_split(ames, prop=0.8, strata="Sale_Price", seed=502)


def assert_same(ours, theirs):
    for name, values in theirs.items():
        if isinstance(values[0], str):
            assert list(ours[name]) == values
        else:
            assert_close(ours[name], values)


def test_bayesian_tuning(ames_split):
    ames_train = rs.training(ames_split)
    rs.set_seed(1001)
    ames_val = rs.validation_split(ames_train, prop=0.7, strata="Sale_Price")

    ames_rec = (
        rs.recipe("Sale_Price ~ Gr_Liv_Area + Year_Built + Longitude + Latitude", data=ames_train)
        .step_log("Gr_Liv_Area", base=10)
        .step_ns("Longitude", deg_free=rs.tune("long df"))
        .step_ns("Latitude", deg_free=rs.tune("lat df"))
    )
    ames_wflow = rs.workflow().add_recipe(ames_rec).add_model(rs.linear_reg())

    ames_param = ames_wflow.extract_parameter_set_dials().update(
        **{"long df": rs.spline_degree((1, 40)), "lat df": rs.spline_degree().range_set((1, 40))}
    )
    start_grid = ames_param.update(**{"long df": rs.spline_degree((2, 6))}).grid_regular(levels=2)
    ames_initial = ames_wflow.tune_grid(
        resamples=ames_val, grid=start_grid, metrics=rs.metric_set(rs.rmse)
    )

    def trade_off_decay(iter):
        return rs.expo_decay(iter, start_val=0.001, limit_val=0, slope=1 / 4)

    rs.set_seed(1403)
    ames_bo = ames_wflow.tune_bayes(
        resamples=ames_val,
        metrics=rs.metric_set(rs.rmse),
        initial=ames_initial,
        param_info=ames_param,
        iter=10,
        objective=rs.exp_improve(trade_off_decay),
        control=rs.control_bayes(no_improve=8, verbose=False),
    )
    bo_plot = rs.autoplot(ames_bo, type="performance")
    final_res = ames_wflow.finalize_workflow(ames_initial.select_best(metric="rmse")).last_fit(
        ames_split
    )
    final_plot = (
        p9.ggplot(final_res.collect_predictions(), p9.aes("Sale_Price", ".pred"))
        + p9.geom_point()
        + rs.coord_obs_pred()
    )

    r = reference("bayes_analysis")
    assert_same(ames_initial.collect_metrics(), r["initial"])
    assert list(ames_bo.collect_metrics()) == r["columns"]
    assert list(ames_bo.select_best(metric="rmse")) == r["chosen"]
    assert list(ames_bo.collect_metrics()[".config"][:6]) == r["configs"]
    assert ames_bo.show_best(metric="rmse", n=1)["mean"].item() < 1.005 * r["best"]
    assert_same(final_res.collect_predictions().pipe(rs.metrics, "Sale_Price", ".pred"), r["test"])
    assert len(bo_plot.data) == len(ames_bo.candidates)
    (axes,) = final_plot.draw().axes
    assert axes.get_xlim() == axes.get_ylim()


def test_a_race_over_a_workflow_set(ames_split):
    ames_train = rs.training(ames_split)
    rs.set_seed(1502)
    ames_folds = rs.vfold_cv(ames_train, v=6, strata="Sale_Price")
    base_rec = rs.recipe("Sale_Price ~ Gr_Liv_Area + Year_Built + Latitude", data=ames_train)
    all_workflows = (
        rs.workflow_set(
            preproc={
                "year": base_rec.step_ns("Year_Built", deg_free=rs.tune()),
                "place": base_rec.step_ns("Latitude", deg_free=rs.tune()),
            },
            models={"lm": rs.linear_reg()},
        )
        .option_add(grid=pd.DataFrame({"deg_free": [1, 5]}), id="year_lm")
        .option_add(
            grid=pd.DataFrame({"deg_free": [1, 2, 4, 6, 10, 15, 22, 30]}),
            id="place_lm",
        )
    )
    race_ctrl = rs.control_race(
        save_pred=True, parallel_over="everything", save_workflow=True, randomize=False
    )

    race_results = all_workflows.workflow_map(
        "tune_race_anova", seed=1503, resamples=ames_folds, control=race_ctrl
    )
    win_results = all_workflows.workflow_map(
        "tune_race_win_loss", seed=1503, resamples=ames_folds, control=race_ctrl
    )
    place_race = race_results.extract_workflow_set_result("place_lm")
    race_plot = rs.plot_race(place_race)
    best_results = place_race.select_best(metric="rmse")
    place_test = (
        race_results.extract_workflow("place_lm")
        .finalize_workflow(best_results)
        .last_fit(split=ames_split)
    )
    plain_res = rs.workflow(base_rec, rs.linear_reg()).fit_resamples(
        ames_folds, control=rs.control_resamples(save_workflow=True)
    )
    together = rs.as_workflow_set(plain=plain_res, place=place_race)

    def every(results, id):
        table = results.extract_workflow_set_result(id).collect_metrics(all_configs=True)
        return table[table[".metric"] == "rmse"].sort_values("deg_free")

    r = reference("race_analysis")
    assert_same(every(race_results, "place_lm"), r["anova"])
    assert_same(every(win_results, "place_lm"), r["win_loss"])
    assert_same(race_results.rank_results(rank_metric="rmse", select_best=True), r["ranks"])
    assert_same(place_test.collect_metrics(), r["test"])
    assert_same(together.rank_results(rank_metric="rmse", select_best=True), r["together"])
    ends = race_plot.data.groupby("candidate").last()
    assert_same(
        {"mean": ends["mean"], "n": ends["x"], "deg_free": r["anova"]["deg_free"]}, r["anova"]
    )
    assert render(race_plot)
