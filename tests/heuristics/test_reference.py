"""The figures of the published data, and heuristica's faults put right."""

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from resamplr import heuristics as h
from tests.helpers import assert_close, frame
from tests.heuristics.shared import figures, models, published, scored

pytestmark = pytest.mark.filterwarnings("ignore::resamplr.ResamplrWarning")
TABLES = ["city_population", "city_population_original", "highschool_dropout"]
RULES = {"method": "match", "method_ties_drop": "drop", "method_ties_half": "half"}


def check_figures(expected, train, test, formula):
    specs = models() | {"paired": h.paired(rs.linear_reg())}
    fits = {name: model.fit(formula, train) for name, model in specs.items()}
    for key, ties in RULES.items():
        for name, value in expected.get(key, {}).items():
            assert scored(fits[name], test, ties=ties) == pytest.approx(value, abs=1e-6), name
    others = {
        expected["minimalist_expected"]: scored(fits["minimalist"], test, ties="match"),
        expected["ttb_frugality"]: scored(fits["ttb"], test, h.frugality),
        expected["method"]["regression_intercept"]: scored(fits["paired"], test, ties="match"),
    }
    assert_close(others.values(), others, 1e-8)
    for name, key in [("ttb", "ttb_order"), ("greedy_ttb", "greedy_order")]:
        table = fits[name].tidy()
        assert np.array(table["term"])[np.array(table["direction"]) != 0].tolist() == expected[key]
    table = fits["logistic"].tidy()
    for column, key in [("aliased", "aliased_cues"), ("diverged", "logistic_diverging_cues")]:
        assert np.array(table["term"])[np.array(table[column])].tolist() == expected[key]


@pytest.mark.parametrize("name", TABLES)
def test_fitted_figures(name, backend):
    data, formula = published(name, backend)
    check_figures(figures()["fitted"][name], data, data, formula)


@pytest.mark.parametrize("k", range(6))
def test_figures_of_splits(k, backend):
    split = figures()["splits"][k]
    train, formula = published(split["dataset"], backend, split["train_rows"])
    check_figures(
        split, train, published(split["dataset"], backend, split["test_rows"])[0], formula
    )


@pytest.mark.parametrize("name", TABLES)
def test_figures_of_cues(name, backend):
    table = h.cue_validity(*published(name, backend), tie_break="first")
    expected = pd.DataFrame(figures()["cues"][name]).T
    assert list(table["cue"]) == list(expected.index)
    for column in expected:
        assert_close(table[column.replace("greedy", "conditional")], expected[column], 1e-8)


def test_confusion_matrices(backend):
    data, formula = published("city_population", backend)
    fit, expected = h.ttb().fit(formula, data), figures()["confusion"]
    assert fit.conf_mat(data).table.tolist() == expected["both_orders"]
    assert h.conf_mat(fit.predict_pairs(data)).table.tolist() == expected["both_orders"]
    assert fit.conf_mat(data, both_orders=False).table.tolist() == expected["earlier_row_first"]
    assert fit.conf_mat(data).collapse().table.tolist() == expected["both_orders_collapsed"]


def test_the_learning_curve_is_within_its_error():
    data, formula = published("city_population")
    flows = rs.workflow_set(formula, models("random"))
    curve = flows.learning_curve(data, times=80, seed=1, metrics=h.percent_correct)
    table = curve.collect_metrics().set_index(["wflow_id", "prop"])
    for point in figures()["learning_curve"]["points"]:
        for name, expected in point["method"].items():
            own = table.loc[name, point["train_share"]]
            assert (own["n_analysis"], own["n"]) == (point["n_train"], 80)
            allowed = 4 * np.hypot(expected["se"], own["std_err"])
            assert abs(own["mean"] - expected["mean"]) < allowed


def test_the_five_schools_of_the_readme():
    data, _ = published("highschool_dropout", rows=figures()["published"][1]["rows"])
    formula = "Dropout_Rate ~ Low_Income_Students + Limited_English_Students"
    assert scored(h.ttb().fit(formula, data), data, ties="match") == 60
    assert scored(h.regression(intercept=False).fit(formula, data), data, ties="match") == 50


def test_logistic_probabilities_and_decisions_are_not_rounded():
    data, formula = published("city_population")
    fit = h.logistic().fit(formula, data)
    assert_close(fit.predict_pairs(data, [(4, 5), (5, 4)])[".prob"], [0.73380432663, 0.26619567337])
    assert (fit.predict_pairs(data)[".pred"] == 0).sum() == 228


def test_logistic_drops_the_weakest_of_aliased_cues(backend):
    data = frame({"y": [3, 2, 1], "a": [2, 3, 1], "b": [1, 0, 1], "c": [3, 2, 1]}, backend)
    assert list(h.logistic().fit("y ~ .", data).tidy()["aliased"]) == [False, True, False]


def test_rates_divide_by_the_right_totals(backend):
    pairs = frame({"t": [1, 1, 1, 1, -1, -1, -1], "p": [1, 1, 1, -1, 1, 1, -1]}, backend)
    rates = h.conf_mat(pairs, truth="t", estimate="p", both_orders=False).summary()
    assert list(rates[".metric"]) == ["accuracy", "sensitivity", "specificity", "precision", "npv"]
    assert_close(rates[".estimate"], [4 / 7, 0.75, 1 / 3, 0.6, 0.5])


@pytest.mark.parametrize(("ties", "right"), [("match", 200 / 3), ("half", 250 / 3), ("drop", 100)])
def test_one_rule_on_tied_criteria_holds_throughout(ties, right, backend):
    data = frame({"y": [2, 1, 1], "x": [3, 2, 1]}, backend)
    fit = h.ttb().fit("y ~ x", data)
    accuracy = fit.conf_mat(data).summary(ties)[".estimate"][0]
    assert_close([scored(fit, data, ties=ties), 100 * accuracy], [right, right])


def test_votes_that_cancel_are_a_guess():
    data, formula = published("city_population")
    train = figures()["defects"][5]["train_rows"]
    fit = h.validity_weight().fit(formula, data.iloc[train])
    assert scored(fit, data.drop(index=train)) == pytest.approx(40.6486486486)


def test_a_reversed_cue_ties_fairly_with_an_unreversed_one():
    data = pd.DataFrame({"y": [4, 3, 2, 1], "a": [1, 1, 0, 1], "b": [0, 0, 1, 0]})

    def firsts(model):
        return [model.fit("y ~ b + a", data, seed=seed).tidy()["term"][0] for seed in range(40)]

    drawn = firsts(h.ttb())
    assert 12 < drawn.count("b") < 28
    assert firsts(h.single_cue()) == drawn
    assert set(firsts(h.ttb(tie_break="first"))) == {"b"}


def test_the_probability_follows_the_decision_under_ties():
    data = pd.DataFrame({"y": [2, 1], "a": [1, 0], "b": [1, 0]})
    new = pd.DataFrame({"a": [1, 0], "b": [0, 1]})
    answers = pd.concat(h.ttb().fit("y ~ .", data, seed=k).predict_pairs(new) for k in range(12))
    assert set(zip(answers[".pred"], answers[".prob"], strict=True)) == {(1, 1), (-1, 0)}


def test_a_missing_cue_casts_no_vote_but_stops_a_regression(backend):
    data = frame({"y": [5, 4, 3, 2, 1], "a": [None, 1, 1, 0, 0], "b": [1, 0, 1, 0, 0]}, backend)
    fit = h.greedy_ttb().fit("y ~ a + b", data)
    assert list(fit.tidy()["term"]) == ["a", "b"]
    assert list(fit.predict_pairs(data, [(0, 2), (0, 3)])[".pred"]) == [0, 1]
    for model in (h.regression(), h.logistic(), h.paired(rs.linear_reg())):
        with pytest.warns(rs.ResamplrWarning, match="1 row with missing values in 'a'"):
            fit = model.fit("y ~ a + b", data)
        with pytest.raises(rs.DataError, match="missing values in 'a'"):
            fit.predict_pairs(data)


def test_the_default_regression_does_not_depend_on_the_criterions_zero():
    data, formula = published("city_population")
    data["Population"] -= 1_000_000
    assert scored(h.regression().fit(formula, data), data) == pytest.approx(75.19835439)
    assert scored(h.regression(False).fit(formula, data), data) == pytest.approx(44.60769909)
    assert scored(h.regression().fit(f"{formula} - 1", data), data) == pytest.approx(44.60769909)
