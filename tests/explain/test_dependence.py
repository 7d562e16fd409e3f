"""Partial dependence."""

import numpy as np
import pytest
from sklearn.svm import LinearSVC

import resamplr as rs
from tests.helpers import assert_close, frame, quiet, render


@pytest.mark.parametrize("backend", ["pandas", "polars"])
@pytest.mark.parametrize("side", ["ns(x, 3) + g + z", "x * g + I(x * z)"])
def test_it_is_the_mean_prediction_with_the_values_set(shops, side, backend):
    data = frame(shops, backend)
    fit = rs.logistic_reg().fit(f"open ~ {side}", data)
    found = fit.partial_dependence(data, ["x", "g"], grid={"x": [-1, 0.5]})
    assert type(found) is type(data) and list(found["value2"]) == list("cab") * 2
    assert list(found.columns) == [
        "variable",
        "value",
        "variable2",
        "value2",
        ".pred_no",
        ".pred_yes",
    ]
    points = zip(found["value"], found["value2"], strict=True)
    expected = [fit.predict(shops.assign(x=x, g=g), "prob")[".pred_yes"].mean() for x, g in points]
    assert_close(found[".pred_yes"], expected)


def test_individual_curves_go_by_row_and_skip_only_other_gaps(shops):
    fit = rs.poisson_reg().fit("sales ~ x + offset(log(days))", shops)
    data = shops.head(4).assign(x=[0, np.nan, 1, 2], days=[np.nan, 1, 2, 3])
    with pytest.warns(rs.ResamplrWarning, match="Left out: 1 row"):
        found = fit.partial_dependence(data, "days", grid=[1, 10], ice=True)
    assert list(found[".row"]) == [0, 0, 2, 2, 3, 3]
    assert_close(found[".pred"][1::2], 10 * found[".pred"][::2])


def test_the_usual_grid_holds_values_of_the_data_and_weights_count(shops):
    fit = rs.linear_reg().fit("y ~ days + x", shops)
    found = fit.partial_dependence(shops, "days", grid=3, case_weights="sales")
    assert list(found["value"]) == [1, shops.days.median().round(), 29]
    expected = np.average(fit.predict(shops.assign(days=1))[".pred"], weights=shops.sales)
    assert found[".pred"][0] == pytest.approx(expected)


def test_classes_without_probabilities_give_shares(shops):
    fit = rs.fit(LinearSVC(), "open ~ x", shops)
    assert list(fit.partial_dependence(shops, "x", grid=[-3, 3])[".pred_yes"]) == [0, 1]


@pytest.mark.parametrize(
    ("variables", "grid", "message"),
    [
        ("xx", 5, "no such column"),
        ("noise", 5, "does not use 'noise'"),
        (["x", "z", "g"], 5, "two different"),
        (["x", "g"], [1], "as a dict"),
        ("x", {"z": 3}, "not among"),
        ("g", ["d"], "no value of 'g'"),
        ("x", ["a"], "numbers"),
        ("x", [], "needs values"),
        ("x", 1, "grid"),
    ],
)
def test_bad_arguments_are_refused(shops, variables, grid, message):
    fit = rs.linear_reg().fit("y ~ x + z + g", shops)
    with pytest.raises(rs.ResamplrError, match=message):
        fit.partial_dependence(shops, variables, grid=grid)


@pytest.mark.parametrize("variables", ["x", "g", ["g", "x"], ["x", "z"]])
def test_it_is_drawn(shops, variables):
    with quiet():
        fit = rs.multinom_reg().fit("tier ~ x + z + g", shops)
    table = fit.partial_dependence(shops.head(12), variables, ice=variables == "x")
    assert render(rs.autoplot(table))


@pytest.mark.parametrize("outcome", ["y", "open", "tier"])
@pytest.mark.parametrize("spec", [rs.rand_forest(trees=7), rs.decision_tree(cost_complexity=0)])
def test_trees_give_each_value_its_own_prediction(shops, spec, outcome):
    data = shops.assign(z=shops.z.where(shops.days > 4), g=shops.g.where(shops.days < 26))
    fit, grid = spec.fit(f"{outcome} ~ x + z + g", data, seed=1), [0.5, -9, 0.5, *data.x[:12], 9]
    found = fit.partial_dependence(data, "x", grid=grid, ice=True).filter(like=".pred")
    every = data.loc[data.index.repeat(len(grid))].assign(x=grid * len(data))
    np.testing.assert_allclose(found, fit.predict(every, None if outcome == "y" else "prob"))
