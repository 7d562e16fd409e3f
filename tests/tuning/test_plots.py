import pytest

import resamplr as rs
from tests.helpers import assert_close, render

ODD_NAME = "$k$ <b>"


@pytest.mark.parametrize(
    "grid",
    [
        {ODD_NAME: [1, 5, 30], "weight_func": ["inv"]},
        {ODD_NAME: [1, 5, 30], "weight_func": ["inv", "cos"]},
        {ODD_NAME: [5], "weight_func": ["inv", "cos"]},
        [{ODD_NAME: 1, "weight_func": "inv"}, {ODD_NAME: 9, "weight_func": "cos"}],
    ],
    ids=["curve", "lines", "words", "irregular"],
)
def test_the_plot_shows_each_candidates_mean_and_marks_the_best(grid):
    spec = rs.nearest_neighbor(neighbors=rs.tune(ODD_NAME), weight_func=rs.tune())
    folds = rs.vfold_cv(rs.datasets.ames(backend="polars").head(100), v=3, seed=1)
    results = folds.tune_grid(spec, "Sale_Price ~ Lot_Area", grid=grid)
    plot = results.autoplot(metric="rmse")
    assert_close(plot.data["mean"], results.collect_metrics()["mean"][::2])
    assert_close(plot.data["mean"][plot.data["best"]], results.show_best(n=1)["mean"])
    assert render(plot).startswith(b"\x89PNG")


def test_a_race_of_a_set_has_a_colour_for_each_workflow(curved):
    models = {"lasso": rs.linear_reg(penalty=rs.tune()), "lm": rs.linear_reg()}
    flows = rs.workflow_set("y ~ a + b", models)
    plot = flows.tune_race_anova(
        rs.vfold_cv(curved, v=4, seed=1), grid=3, metrics=rs.mae, seed=1
    ).plot_race()
    assert plot.data.groupby("line")["candidate"].nunique().to_dict() == {"lasso": 3, "lm": 1}
