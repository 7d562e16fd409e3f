"""The linear workflows of the Ames vignette give tidymodels' numbers from the same seeds."""

import numpy as np

import resamplr as rs
from tests.helpers import assert_close, frame, reference

R = reference("tuning_ames")


def assert_metrics(results, expected, tolerance=1e-6):
    found = results.collect_metrics()
    assert list(found.columns) == list(expected)
    assert list(found[".config"]) == expected[".config"]
    for name in {"mean", "std_err", ".estimate"} & set(expected):
        assert_close(found[name], expected[name], tolerance)


def test_from_the_split_to_the_last_fit(backend):
    ames = rs.datasets.ames().assign(Sale_Price=lambda homes: np.log10(homes["Sale_Price"]))
    split = rs.initial_split(frame(ames, backend), prop=0.8, strata="Sale_Price", seed=502)
    folds = rs.vfold_cv(split.training(), v=10, seed=1001)
    basic = (
        rs.recipe(
            "Sale_Price ~ Neighborhood + Gr_Liv_Area + Year_Built + Bldg_Type + "
            "Latitude + Longitude",
            split.training(),
        )
        .step_log("Gr_Liv_Area", base=10)
        .step_other("Neighborhood", threshold=0.01)
        .step_dummy(rs.all_nominal_predictors())
    )
    curved = (
        basic.step_interact('~ Gr_Liv_Area:starts_with("Bldg_Type_")')
        .step_ns("Latitude", deg_free=rs.tune("lat_df"))
        .step_ns("Longitude", deg_free=rs.tune("lon_df"))
    )
    assert_metrics(folds.fit_resamples(rs.linear_reg(), basic), R["plain"])

    net = rs.linear_reg(penalty=rs.tune(), mixture=rs.tune())
    grid = {"penalty": np.logspace(-4, -1, 7), "mixture": [0.5, 1]}
    assert_metrics(folds.tune_grid(net, basic, grid=grid), R["shrunk"], 1e-4)

    flow = rs.workflow(curved, rs.linear_reg())
    tuned = flow.tune_grid(folds, grid={"lat_df": [2, 5, 10, 20, 40], "lon_df": [2, 10, 20]})
    assert_metrics(tuned, R["tuned"])
    best = tuned.select_best(metric="rmse")
    simplest = tuned.select_by_one_std_err("lat_df", "lon_df", metric="rmse")
    for row, expected in ((best, R["best"]), (simplest, R["simplest"])):
        assert {name: list(row[name]) for name in row.columns} == {
            name: np.ravel(value).tolist() for name, value in expected.items()
        }

    final = flow.finalize_workflow(best).last_fit(split)
    assert_metrics(final, R["final"])
    assert_close(final.collect_predictions()[".pred"][:20], R["predictions"])
    coefficients = final.extract_fit_parsnip().tidy()
    assert list(coefficients["term"]) == R["coefficients"]["term"]
    assert_close(coefficients["estimate"], R["coefficients"]["estimate"], 1e-5)
