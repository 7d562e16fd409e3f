"""The searches that propose one candidate after another."""

import math
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.tree import DecisionTreeRegressor

import resamplr as rs
from resamplr.evaluation.running import workers
from tests.helpers import assert_close, quiet, render

SEARCHES = pytest.mark.parametrize("search", [rs.tune_bayes, rs.tune_sim_anneal])
LASSO = rs.workflow("y ~ a + b + c", rs.linear_reg(penalty=rs.tune(), mixture=rs.tune()))
RANGES = rs.parameters(rs.penalty(range=(-3, 0)))
ZEROS = pd.DataFrame({"y": np.zeros(20), "x": np.arange(20.0)})
UNIT = {name: rs.new_quant_param(range=(0, 1)) for name in "uv"}


class Bowl(RegressorMixin, BaseEstimator):
    """On an outcome of zeros, its error is 1 plus its distance from (0.3, 0.8)."""

    fits = 0

    def __init__(self, u=0.3, v=0.8, fails_above=1):
        self.u, self.v, self.fails_above = u, v, fails_above

    def fit(self, x, y):
        Bowl.fits += 1
        if self.u > self.fails_above:
            raise ValueError("too large")
        self.error_ = 1 + math.hypot(self.u - 0.3, self.v - 0.8)
        return self

    def predict(self, x):
        return np.full(len(x), self.error_)


def bowl(search, model=None, **options):
    model = model or Bowl(rs.tune(), rs.tune())
    folds = rs.vfold_cv(ZEROS, v=2, seed=1)
    return search(model, "y ~ x", folds, param_info=UNIT, metrics=rs.rmse, seed=1, **options)


@pytest.mark.parametrize(
    ("search", "options", "within"),
    [
        (rs.tune_bayes, {"iter": 12}, 0.04),
        (rs.tune_bayes, {"iter": 12, "objective": rs.prob_improve(0.01)}, 0.06),
        (rs.tune_bayes, {"iter": 12, "objective": rs.conf_bound(1)}, 0.04),
        (rs.tune_sim_anneal, {"iter": 60}, 0.06),
    ],
)
def test_a_known_optimum_is_found(search, options, within):
    assert bowl(search, **options).show_best(n=1)["mean"].item() < 1 + within


@SEARCHES
def test_scores_are_those_of_tune_grid_with_rs_columns(search, curved):
    folds = rs.vfold_cv(curved, v=3, seed=1)
    results = search(LASSO, folds, initial=3, iter=2, param_info=RANGES, metrics=rs.mae, seed=1)
    table = results.collect_metrics()
    assert type(table) is type(curved)
    assert list(table[".iter"]) == [0, 0, 0, 1, 2]
    assert list(table[".config"])[3:] == ["iter1", "iter2"]
    for frame in (table, results.show_best(), results.collect_predictions()):
        assert list(frame.columns)[-2:] == [".config", ".iter"]
    again = LASSO.tune_grid(folds, grid=table[["penalty", "mixture"]], metrics=rs.mae)
    assert_close(sorted(table["mean"]), sorted(again.collect_metrics()["mean"]), 1e-4)
    assert results.fit_best().model.penalty == results.select_best()["penalty"].item()
    assert repr(pickle.loads(pickle.dumps(results))) == repr(results)


def test_a_maximised_metric_is_maximised(curved):
    flow = rs.workflow("kind ~ a + b", rs.nearest_neighbor(neighbors=rs.tune()))
    ranges, folds = rs.neighbors(range=(1, 60)), rs.vfold_cv(curved, v=3, seed=1)
    start = {"neighbors": [1, 3, 30]}
    results = flow.tune_bayes(folds, initial=start, iter=3, param_info=ranges, seed=1)
    assert min(list(results.collect_metrics(type="wide")["neighbors"])[3:]) > 8


def test_earlier_results_are_not_fitted_again_unless_they_differ():
    flow, folds = rs.workflow("y ~ x", Bowl(rs.tune(), rs.tune())), rs.vfold_cv(ZEROS, v=2, seed=1)
    start = flow.tune_grid(folds, grid=4, param_info=UNIT, metrics=rs.mae)
    other = flow.update_model(Bowl(rs.tune(), rs.tune(), fails_above=2))
    for fits, own, rset, metrics in [
        (2, flow, folds, None),
        (10, flow, folds, rs.rmse),
        (10, other, folds, None),
        (10, flow, rs.vfold_cv(ZEROS, v=2, seed=2), None),
    ]:
        Bowl.fits = 0
        results = own.tune_bayes(rset, initial=start, iter=1, param_info=UNIT, metrics=metrics)
        assert Bowl.fits == fits
        assert_close(results.collect_metrics()["mean"][:4], start.collect_metrics()["mean"])
        assert len(results.collect_predictions()) == 100


@SEARCHES
def test_failed_candidates_never_win(search):
    with pytest.warns(rs.ResamplrWarning, match="fits failed"):
        results = bowl(search, Bowl(rs.tune(), rs.tune(), fails_above=0.5), initial=4, iter=5)
    assert results.select_best()["u"].item() <= 0.5


@SEARCHES
def test_a_small_space_is_used_up_without_repeats(search, curved):
    tree = DecisionTreeRegressor(max_depth=rs.tune(), min_samples_leaf=rs.tune())
    ranges = {"max_depth": [2, None], "min_samples_leaf": rs.new_quant_param("integer", (4, 6))}
    folds = rs.vfold_cv(curved, v=2, seed=1)
    results = search(tree, "y ~ a", folds, initial=1, param_info=ranges, metrics=rs.mae, seed=1)
    table = results.collect_metrics()
    assert sorted(zip(table["max_depth"], table["min_samples_leaf"], strict=True)) == [
        (depth, leaf) for depth in ("2", "None") for leaf in (4, 5, 6)
    ]


def test_a_search_stops_when_told():
    start = [{"u": 0.3, "v": 0.8}, {"u": 0.9, "v": 0.1}]
    for search, control in (
        (rs.tune_bayes, rs.control_bayes),
        (rs.tune_sim_anneal, rs.control_sim_anneal),
    ):
        assert len(bowl(search, initial=start, control=control(no_improve=2)).candidates) == 4
        assert len(bowl(search, initial=start, control=control(time_limit=0)).candidates) == 2


def test_an_uncertainty_sample_goes_far_from_what_is_known():
    start = [{"u": 0.3, "v": 0.8}, {"u": 0.4, "v": 0.7}, {"u": 0.2, "v": 0.6}]
    options = {"objective": rs.conf_bound(0), "control": rs.control_bayes(uncertain=1)}
    table = bowl(rs.tune_bayes, initial=start, iter=2, **options).collect_metrics()
    assert table["mean"][3] < 1.3 < table["mean"][4]


def test_acquisition_functions_follow_their_formulas():
    gain, sd = np.array([-1.0, 0.5]), np.array([2.0, 0.3])
    expected = [norm(g, s).expect(lambda x: x - 0.2, lb=0.2) for g, s in zip(gain, sd, strict=True)]
    assert_close(rs.exp_improve(lambda i: i / 10)(gain, sd, 2), expected)
    assert_close(rs.prob_improve(0.2)(gain, sd, 1), norm(gain, sd).sf(0.2))
    assert_close(rs.conf_bound(2)(gain, sd, 1), [3, 1.1])


@SEARCHES
def test_each_outer_split_searches_its_own_rows(search, curved):
    folds = partial(rs.vfold_cv, v=2)
    nested = rs.nested_cv(curved, folds, folds, seed=1)
    start = {"penalty": [0.9, 1.0], "mixture": [1.0]}
    options = {"initial": start, "iter": 4, "param_info": RANGES, "metrics": rs.rmse, "seed": 1}
    results = search(LASSO, nested, **options)
    inner, choices = results.collect_inner_metrics(), results.collect_choices()
    assert list(inner[".iter"]) == [0, 0, 1, 2, 3, 4] * 2
    assert max(choices[".iter"]) > 0
    for k, split in enumerate(nested):
        chosen = {id: choices[id][k] for id in start}
        flow = LASSO.finalize_workflow(chosen)
        outer = flow.last_fit(split, metrics=rs.rmse).collect_metrics()[".estimate"]
        own = flow.fit_resamples(nested.inner_resamples[k], metrics=rs.rmse).collect_metrics()
        assert_close([choices["outer"][k], choices["inner"][k]], [*outer, *own["mean"]], 1e-4)
    grid = LASSO.tune_grid(nested, grid=choices[list(start)], metrics=rs.rmse)
    for name in (*start, "mean", "n"):
        assert_close(results.show_best()[name], grid.show_best()[name], 1e-4)
    assert results.fit_best().model.penalty == grid.select_best()["penalty"].item()
    with pytest.raises(rs.ArgumentError, match="have seen"):
        search(LASSO, nested, initial=results)


@SEARCHES
def test_a_workflow_is_searched_in_a_set_as_it_is_alone(search, curved):
    folds = rs.vfold_cv(curved, v=3, seed=1)
    tree = rs.workflow("y ~ a + b", rs.decision_tree(tree_depth=rs.tune()))
    flows = rs.as_workflow_set(lm=rs.workflow("y ~ b", rs.linear_reg()), lasso=LASSO, tree=tree)
    flows = flows.option_add(param_info=RANGES, iter=3, id="lasso").option_add(iter=1, id="tree")
    options = {"initial": 2, "metrics": rs.rmse, "seed": 1}
    results = flows.workflow_map(search.__name__, resamples=folds, **options)
    ids = list(results.collect_metrics()["wflow_id"])
    assert [ids.count(id) for id in flows] == [1, 5, 3]
    alone = search(LASSO, folds, param_info=RANGES, iter=3, **options)
    assert repr(results.extract_workflow_set_result("lasso")) == repr(alone)


def test_rows_that_a_candidate_cannot_predict_earn_it_nothing():
    rng = np.random.default_rng(1)
    x, hard = rng.normal(size=120), np.arange(120) % 3 == 0
    noise = np.where(hard, np.nan, rng.normal(size=120))
    data = pd.DataFrame({"y": x + hard * rng.normal(size=120) * 9, "x": x, "gappy": noise})
    flows = rs.workflow_set({"x": "y ~ x", "gappy": "y ~ gappy"}, {"en": LASSO.model})
    with quiet():
        results = flows.tune_bayes(rs.vfold_cv(data, v=3, seed=1), iter=1, metrics=rs.mae, seed=1)
        assert results.rank_results()["wflow_id"][0] == "x_en"


def test_pooled_splits_and_tuned_recipes(curved):
    recipe = rs.recipe("kind ~ a + b", curved).step_ns("a", deg_free=rs.tune())
    with quiet():
        results = rs.vfold_cv(curved[:48], v=12, seed=1).tune_bayes(
            recipe, rs.logistic_reg(), initial={"deg_free": [1, 2]}, iter=1, seed=1
        )
        assert results.pooled
        assert list(results.show_best()["n"]) == [12] * 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bowl(rs.tune_bayes, iter=-1), "`iter`"),
        (lambda: bowl(rs.tune_bayes, initial=0), "`initial`"),
        (lambda: bowl(rs.tune_bayes, objective="ei"), "exp_improve"),
        (lambda: bowl(rs.tune_bayes, grid=3), "no argument `grid`"),
        (lambda: bowl(rs.tune_bayes, Bowl(rs.tune(), rs.tune(), rs.tune())), "no usual range"),
        (lambda: rs.control_bayes(no_improve=0), "`no_improve`"),
        (lambda: rs.control_sim_anneal(radius=(0.1, 7)), "`radius`"),
        (lambda: rs.exp_improve("much"), "`trade_off`"),
        (lambda: bowl(rs.tune_grid).autoplot(type="performance"), "tune_bayes"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(rs.ArgumentError, match=message):
        call()


def test_the_course_of_a_search_is_drawn():
    results = bowl(rs.tune_sim_anneal, iter=3)
    table = results.collect_metrics()
    performance, parameters = (results.autoplot(type=t) for t in ("performance", "parameters"))
    assert_close(performance.data["mean"], table["mean"])
    assert_close(parameters.data["y"], [*table["u"], *table["v"]])
    assert list(parameters.data["x"]) == [0, 1, 2, 3] * 2
    assert render(performance)
    assert render(parameters)


def test_workers_change_nothing(monkeypatch):
    monkeypatch.setattr(workers, "_WORTH_STARTING", 0)
    monkeypatch.setattr(workers, "_WORTH_WAKING", 0)
    data, folds = rs.datasets.penguins().dropna(), partial(rs.vfold_cv, v=4)
    tree = rs.workflow("body_mass_g ~ .", rs.decision_tree(min_n=rs.tune()))
    for rset in (folds(data, seed=1), rs.nested_cv(data, folds, folds, seed=1)):
        one, two = (tree.tune_sim_anneal(rset, iter=2, seed=1, n_jobs=n) for n in (1, 2))
        assert one.collect_metrics(summarize=False).equals(two.collect_metrics(summarize=False))
