"""Scoring the choice among the workflows of a set."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import assert_close, frame, quiet, render

FOLDS = partial(rs.vfold_cv, v=4)


def noise(seed, n=60, width=50):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, width))).add_prefix("x")
    return data.assign(y=rng.normal(size=n), c=rng.permutation(n) % 2 == 0)


def singles(outcome, model, width=50):
    return rs.workflow_set({f"x{j}": f"{outcome} ~ x{j}" for j in range(width)}, {"m": model})


@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_each_outer_split_scores_what_a_search_of_its_inner_splits_chooses(backend):
    nested = rs.nested_cv(frame(noise(1), backend), FOLDS, FOLDS, seed=1)
    flows = singles("y", rs.linear_reg(penalty=rs.tune()), 5)
    options = {"grid": {"penalty": [0.001, 0.03]}, "metrics": rs.rmse}
    results = flows.tune_grid(nested, **options)
    choices, scores = results.collect_choices(), []
    for k, inner in enumerate(nested.inner_resamples):
        best = flows.tune_grid(inner, **options).select_best()
        assert all(best[name][0] == choices[name][k] for name in ("wflow_id", "penalty"))
        flow = flows.extract_workflow(best["wflow_id"][0]).finalize_workflow(
            {"penalty": best["penalty"][0]}
        )
        scores.append(flow.last_fit(nested[k], metrics=rs.rmse).collect_metrics()[".estimate"][0])
    assert len(set(choices["wflow_id"])) > 1
    assert_close(choices["outer"], scores)
    assert_close(results.collect_choice_metrics()["mean"], [np.mean(scores)])
    each = results.collect_choice_metrics(summarize=False)
    assert list(each["wflow_id"]) == list(choices["wflow_id"])
    assert sorted(results.extract_choice_result().collect_predictions()[".row"]) == [*range(60)]


def test_choosing_among_fifty_workflows_finds_no_skill_in_noise():
    flows, honest, best = singles("c", rs.logistic_reg()), [], []
    for seed in range(5):
        folds = partial(rs.vfold_cv, v=3, strata="c")
        with warnings.catch_warnings(action="error"):
            results = flows.tune_grid(
                rs.nested_cv(noise(seed, 90), folds, folds, seed=seed), metrics=rs.roc_auc
            )
        honest.append(results.collect_choice_metrics()["mean"][0])
        best.append(results.collect_metrics()["mean"].max())
    assert abs(np.mean(honest) - 0.5) < 0.06 and np.mean(best) > 0.6


def test_other_scales_and_other_results_are_refused():
    data = noise(1, width=2).assign(y=np.arange(1.0, 61))
    flows = rs.workflow_set({"raw": "y ~ x0", "log": "log(y) ~ x0"}, {"lm": rs.linear_reg()})
    with quiet(), pytest.raises(rs.DataError, match="different values of the outcome"):
        flows.tune_grid(rs.nested_cv(data, FOLDS, FOLDS, seed=1)).collect_choice_metrics()
    with pytest.raises(rs.ArgumentError, match="nested_cv"):
        flows.fit_resamples(FOLDS(data)).collect_choice_metrics()


def test_the_choices_are_drawn_and_have_intervals():
    results = singles("y", rs.linear_reg(), 4).tune_grid(
        rs.nested_cv(noise(2), FOLDS, FOLDS, seed=1)
    )
    assert render(rs.autoplot(results.collect_choices()))
    assert render(rs.autoplot(results.collect_choice_metrics()))
    intervals = results.extract_choice_result().metric_intervals()
    assert_close(intervals[".estimate"], results.collect_choice_metrics()["mean"])
