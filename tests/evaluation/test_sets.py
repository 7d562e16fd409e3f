import pickle

import numpy as np
import pytest

import resamplr as rs
from tests.helpers import assert_close, frame, reference, render

FORMULAS = {"lot": "Sale_Price ~ Lot_Area", "house": "Sale_Price ~ Gr_Liv_Area + Year_Built"}


@pytest.fixture
def data(backend):
    x, z, noise = np.random.default_rng(1).normal(size=(3, 60))
    columns = {"x": x, "z": z, "y": x + noise, "w": np.arange(60) % 3 + 1}
    return frame(columns | {"kind": np.where(x + noise > 0.5, "a", "b")}, backend)


def test_the_ranking_is_that_of_r(backend):
    folds = rs.vfold_cv(rs.datasets.ames(backend), v=4, seed=1)
    ranked = rs.workflow_set(FORMULAS, {"lm": rs.linear_reg()}).fit_resamples(folds).rank_results()
    expected = reference("sets")["ranked"]
    assert list(ranked.columns) == list(expected)
    for name, values in expected.items():
        if name in ("mean", "std_err"):
            assert_close(ranked[name], values)
        else:
            assert list(ranked[name]) == values


def test_ids_join_the_names():
    models = [rs.linear_reg(), rs.null_model()]
    assert list(rs.workflow_set(list(FORMULAS.values()), models)) == reference("sets")["ids"]
    assert list(rs.workflow_set(FORMULAS, models, False)) == ["lot_linear_reg", "house_null_model"]
    assert list(rs.workflow_set("y ~ x", {"lm": models[0]})) == ["lm"]
    assert list(rs.workflow_set("y ~ x", rs.decision_tree())) == ["decision_tree"]


def test_each_workflow_gets_the_numbers_that_it_gets_alone(data):
    folds = rs.vfold_cv(data, v=3, seed=1)
    flows = rs.workflow_set({"x": "y ~ x", "z": "y ~ z"}, {"lm": rs.linear_reg()}, case_weights="w")
    alone = [folds.fit_resamples(rs.linear_reg(), f, case_weights="w") for f in ("y ~ x", "y ~ z")]
    expected = [mean for results in alone for mean in results.collect_metrics()["mean"]]
    for results in (
        folds.fit_resamples(flows),
        pickle.loads(pickle.dumps(flows.fit_resamples(folds))),
    ):
        assert_close(results.collect_metrics()["mean"], expected)
        assert list(results.rank_results("rsq")["wflow_id"]) == ["x_lm", "x_lm", "z_lm", "z_lm"]


class Constant(rs.Task):
    metrics, scores = (rs.mae,), ("numeric",)

    def __init__(self, y):
        self.y = y

    def fit(self, model, rows, seed):
        return np.median(self.y[rows])

    def predict(self, fit, rows):
        return rs.Prediction(rows, truth=self.y[rows], estimate=np.full(len(rows), fit))


class Median(rs.Model):
    def task(self, source):
        return Constant(source.table.column("y").values)


def test_a_model_without_a_formula_stands_beside_a_workflow(data):
    flows = rs.workflow_set(
        models={"median": Median(), "lm": rs.workflow("y ~ x", rs.linear_reg())}
    )
    ranked = flows.fit_resamples(rs.vfold_cv(data, v=3, seed=1)).rank_results()
    assert list(ranked["wflow_id"]) == ["lm", "median"]
    assert list(ranked["preprocessor"]) == ["formula", "none"]


@pytest.mark.parametrize("backend", ["polars"])
def test_tuned_candidates_are_ranked_and_drawn(data):
    models = {"$lasso$": rs.linear_reg(penalty=rs.tune(), mixture=1), "null": rs.null_model()}
    results = rs.workflow_set("y ~ x + z", models).tune_grid(
        rs.vfold_cv(data, v=3, seed=1), grid={"penalty": [0.01, 0.4]}, metrics=rs.rmse
    )
    assert results.rank_results()["penalty"].to_list() == [0.01, 0.4, None]
    assert results.rank_results(select_best=True)["penalty"].to_list() == [0.01, None]
    plot = results.autoplot()
    assert_close(plot.data["value"], results.rank_results()["mean"])
    assert render(plot)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda *_: rs.workflow_set(FORMULAS), "`models` is missing"),
        (lambda *_: rs.workflow_set(FORMULAS, {}), "`models` is empty"),
        (lambda *_: rs.workflow_set(FORMULAS, [Median()] * 3, cross=False), "2 and 3"),
        (lambda *_: rs.workflow_set({"a": None, "a_b": None}, {"b_c": 0, "c": 0}), "'a_b_c'"),
        (lambda flows, folds: folds.fit_resamples(flows, "y ~ z"), "give it alone"),
        (lambda flows, folds: folds[0].last_fit(flows), "extract_workflow"),
        (lambda flows, folds: flows.fit_resamples(folds).rank_results("rmes"), "Did you mean"),
        (lambda flows, folds: flows.fit_resamples(folds, control={}), "control_resamples"),
        (lambda _, folds: rs.rank_results(folds), "results of a workflow_set"),
    ],
)
def test_bad_calls_name_the_fix(call, cause, data):
    with pytest.raises(rs.ArgumentError, match=cause):
        call(rs.workflow_set("y ~ x", rs.linear_reg()), rs.vfold_cv(data, v=3, seed=1))


def test_control_sets_the_extract_and_the_event(data):
    flow, folds = rs.workflow("kind ~ x", rs.logistic_reg()), rs.vfold_cv(data, v=2, seed=1)
    control = rs.control_resamples(save_pred=True, extract=rs.glance, event_level="second")
    second = flow.fit_resamples(folds, metrics=rs.sens, control=control)
    first = flow.fit_resamples(folds, metrics=rs.spec)
    assert_close(second.collect_metrics()["mean"], first.collect_metrics()["mean"])
    assert list(second.collect_extracts()["nobs"]) == [30, 30]
    last = flow.last_fit(folds[0], control=control)
    assert last.collect_extracts()["nobs"][0] == last.extract_workflow().n == 30
    with pytest.raises(rs.ArgumentError, match="Give it once"):
        flow.fit_resamples(folds, extract=rs.tidy, control=control)


def test_last_fit_takes_a_three_way_split(data):
    flow, split = rs.workflow("y ~ x", rs.linear_reg()), rs.initial_validation_split(data, seed=1)
    for added, count in [(False, 36), (True, 48)]:
        last = flow.last_fit(split, add_validation_set=added)
        assert last.extract_workflow().n == count
        assert list(last.collect_predictions()[".row"]) == list(split.test_id)
    with pytest.raises(rs.ArgumentError, match="validation_set"):
        flow.fit_resamples(split)
