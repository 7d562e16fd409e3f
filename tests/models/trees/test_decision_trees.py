import pickle

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import assert_close, frame, quiet, reference, render

R = reference("trees")
DATA = pd.DataFrame(R["data"])
BIRDS = rs.datasets.penguins()


def predicted(fit, data):
    return fit.predict(data, "prob" if fit.outcome.levels else None).to_numpy()


@pytest.mark.parametrize("case", R["cases"], ids=lambda c: f"{c['formula'][:4]}{c['args']}")
def test_splits_and_pruning_are_rpart_s(case):
    model = rs.decision_tree(**case["args"] or {}).set_engine("rpart", **case["engine"] or {})
    fit = model.fit(case["formula"], DATA, case_weights="w" if case["weighted"] else None)
    np.testing.assert_allclose(predicted(fit, DATA), np.array(case["values"])[case["leaf"]])
    assert fit.glance()["leaves"].item() == len(case["values"])


@pytest.mark.parametrize("model", [rs.decision_tree(), rs.rand_forest(trees=30), rs.bag_tree()])
@pytest.mark.parametrize("start, step", [(1.7e9, 1), (0, 1e-9), (1, 2.0**-52), (-1e308, 1e305)])
def test_any_distinct_values_can_be_split(model, start, step):
    data = pd.DataFrame({"x": start + step * np.arange(300), "y": (np.arange(300) >= 137) * 10.0})
    found = predicted(model.fit("y ~ x", data, seed=1), data)[:, 0]
    assert np.array_equal(found > 5, data["y"] > 5)


def test_a_value_on_the_cut_goes_right():
    data = pd.DataFrame({"x": [1.0, 3.0] * 20, "y": [0.0, 10.0] * 20})
    fit = rs.decision_tree().fit("y ~ x", data)
    assert predicted(fit, pd.DataFrame({"x": [1.99, 2]})).ravel().tolist() == [0, 10]


def test_a_small_node_of_a_long_column_is_cut_exactly():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.normal(size=70_000), "rare": np.arange(70_000) < 40})
    data["y"] = data["rare"] * (10.0 + 5 * (data["x"] > 0))
    fit = rs.decision_tree().fit("y ~ x + rare", data)
    assert_close(predicted(fit, data)[:, 0], data["y"])


@pytest.mark.parametrize("model", [rs.decision_tree(), rs.rand_forest(trees=9), rs.bag_tree()])
@pytest.mark.parametrize("gap", [0.0, 10.0, 30.0])
@pytest.mark.parametrize("values", [[1.0, 2.0, 3.0], ["a", "b", "c"]])
def test_missing_values_go_where_they_belong(model, gap, values, backend):
    data = frame({"x": [*values, None] * 30, "y": [0.0, 10.0, 10.0, gap] * 30}, backend)
    assert_close(predicted(model.fit("y ~ x", data, seed=1), data)[:, 0], data["y"])


@pytest.mark.parametrize("model", [rs.decision_tree(), rs.rand_forest(trees=9), rs.bag_tree()])
def test_unseen_levels_and_new_gaps_follow_most_rows(model):
    data = pd.DataFrame({"g": list("abbbbbbc") * 20}).assign(y=lambda d: 3.0 * (d["g"] == "b"))
    with pytest.warns(rs.ResamplrWarning, match="'new'"):
        found = model.fit("y ~ g", data, seed=1).predict(pd.DataFrame({"g": ["new", None, "a"]}))
    assert_close(found[".pred"], [3, 3, 0])


def test_an_ordered_factor_keeps_its_order():
    grade = pd.Categorical(["low", "mid", "top"] * 20, ["low", "mid", "top"], ordered=True)
    data = pd.DataFrame({"grade": grade, "y": [0.0, 9.0, 1.0] * 20})
    rules = rs.decision_tree(tree_depth=1).fit("y ~ grade", data).extract_fit_engine().rules()
    assert list(rules["rule"]) == ["grade = low", "grade in {mid, top}"]


@pytest.mark.parametrize("model", [rs.decision_tree(cost_complexity=0), rs.rand_forest(trees=9)])
def test_many_levels_tell_many_classes_apart(model):
    codes = np.arange(1600) % 80
    data = pd.DataFrame({"g": [f"g{k}" for k in codes], "y": [f"y{k * 7 % 20}" for k in codes]})
    assert list(model.fit("y ~ g", data, seed=1).predict(data)[".pred_class"]) == list(data["y"])


def test_a_tree_prints_as_rules():
    data = pd.DataFrame({"x": [1, 2, 3, None] * 10, "y": [0, 5, 9, 9] * 10})
    assert repr(rs.decision_tree(min_n=2).fit("y ~ x", data)).splitlines()[1:] == [
        "0 for 10 rows: x < 1.5",
        "5 for 10 rows: 1.5 <= x < 2.5",
        "9 for 20 rows: (x >= 2.5 or missing)",
    ]


def test_rules_pick_the_rows_that_get_their_predictions():
    fit = rs.decision_tree(tree_depth=3).fit("four ~ a + b + c", DATA)
    rules = fit.extract_fit_engine().rules()
    assert rules["n"].sum() == len(DATA)
    for _, leaf in rules.iterrows():
        found = fit.predict(DATA.query(leaf["rule"].replace("&", "and")), "prob")
        assert len(found) == leaf["n"]
        assert (found == leaf[found.columns]).all(axis=None)


def test_users_text_stays_text_in_rules_and_plots():
    data = pd.DataFrame({"g": ["<b>", "$\\x$", "c"] * 20, "y": ["$\\y$", "<i>", "<i>"] * 20})
    fit = rs.decision_tree().fit("y ~ g", data)
    assert "<b>" not in fit._repr_html_()
    assert render(fit.autoplot())


@pytest.mark.parametrize(("cost", "boxes"), [(0.9, 1), (0.05, 7)])
def test_a_tree_is_drawn_with_a_box_for_each_node(cost, boxes):
    with quiet():
        fit = rs.decision_tree(cost_complexity=cost).fit("body_mass_g ~ species + sex", BIRDS)
    plot = rs.autoplot(pickle.loads(pickle.dumps(fit.butcher())))
    assert len(plot.data) == 2 * fit.glance()["leaves"].item() - 1 <= boxes
    assert render(plot)


def test_scikit_learn_s_tree_prunes_numbers_alike():
    ours, theirs = (
        rs.decision_tree(engine=engine, cost_complexity=0.03).fit("number ~ a + b", DATA)
        for engine in ("rpart", "sklearn")
    )
    assert type(theirs.extract_fit_engine()).__name__ == "DecisionTreeRegressor"
    np.testing.assert_allclose(predicted(ours, DATA), predicted(theirs, DATA))
