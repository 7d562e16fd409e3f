"""Stacks."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import LinearSVC

import resamplr as rs
from tests.helpers import assert_close, frame, quiet, reference, render

DATA = pd.DataFrame(reference("explain")["data"])
SIDES = {"first": "a", "second": "b + g", "noise": "c", "all": "a + b + c + g"}
MODELS = {"number": rs.linear_reg(), "two": rs.logistic_reg(), "three": rs.multinom_reg()}


def candidates(outcome, data=DATA, folds=None, **options):
    folds, stack = folds or rs.vfold_cv(data, v=5, seed=1), rs.stacks()
    for name, side in SIDES.items():
        results = folds.fit_resamples(MODELS[outcome], f"{outcome} ~ {side}", **options)
        stack = stack.add_candidates(results, name=name)
    return stack


@pytest.mark.parametrize("backend", ["pandas", "polars"])
@pytest.mark.parametrize("outcome", ["number", "two"])
def test_weights_and_predictions_are_those_of_stacks(outcome, backend):
    data, expected = frame(DATA, backend), reference("stacks")[outcome]
    fit = candidates(outcome, data).blend_predictions(0.02, 0.3, times=2).fit_members()
    np.testing.assert_allclose(fit.collect_parameters()["coef"], expected["coef"][1:], atol=1e-4)
    found = fit.predict(data[:10], "prob" if outcome == "two" else None)
    assert type(found) is type(data)
    np.testing.assert_allclose(found.to_numpy()[:, 0], expected["pred"], atol=5e-3)


@pytest.mark.parametrize("outcome", MODELS)
def test_a_fitted_stack_is_a_fit_like_any_other(outcome):
    blend = candidates(outcome).blend_predictions(times=5, seed=1)
    fit, new = blend.fit_members(), DATA.head(5).assign(a=[np.nan, 0, 1, 2, 3])
    assert (blend.collect_parameters()["coef"] >= 0).all()
    with pytest.warns(rs.ResamplrWarning, match="missing for 1 row"):
        augmented = fit.augment(new)
    assert augmented.iloc[:, 0].isna().tolist() == [True] + [False] * 4
    assert (".resid" in augmented) == (outcome == "number")
    small = pickle.loads(pickle.dumps(fit.butcher()))
    assert all(member.sample is None for member in small.member_fits.values())
    assert small.predict(DATA, members=True).equals(fit.predict(DATA, members=True))
    assert fit.predict(DATA, members=True).shape[1] == 1 + len(fit.member_fits)
    type = None if outcome == "number" else "prob"
    curve = fit.partial_dependence(DATA, "a", grid=[1.0])
    assert_close(curve.iloc[0, 2:], fit.predict(DATA.assign(a=1.0), type).mean())


def test_the_bound_is_the_only_thing_that_keeps_weights_positive():
    stack = candidates("number")
    free = stack.blend_predictions(0, non_negative=False, times=2).collect_parameters()["coef"]
    exact = rs.linear_reg().fit("number ~ . - .row", stack.tidy()).tidy()["estimate"][1:]
    assert_close(free, exact, 1e-4)
    assert free.min() < 0 == stack.blend_predictions(0, times=2).collect_parameters()["coef"].min()


def test_a_model_that_memorises_gets_no_weight_for_it():
    folds = rs.bootstraps(DATA, times=10, apparent=True, seed=1)
    flows = rs.workflow_set(
        ["number ~ c", "number ~ a + b"], [rs.nearest_neighbor(neighbors=1), rs.linear_reg()], False
    )
    blend = rs.stacks().add_candidates(flows.fit_resamples(folds)).blend_predictions(seed=1)
    memory, line = blend.collect_parameters()["coef"]
    assert memory < 0.1 and line > 0.8


def test_only_rows_that_every_candidate_predicted_are_blended():
    data = DATA.assign(c=DATA.c.where(np.arange(120) >= 20))
    with quiet():
        stack = candidates("number", data)
    with pytest.warns(rs.ResamplrWarning, match="leaves out 20 of 120"):
        assert list(stack.tidy()[".row"]) == [*range(20, 120)]


def test_tuned_values_are_listed_and_repeats_get_no_weight():
    spec, grid = rs.linear_reg(penalty=rs.tune()), {"penalty": [0.01, 50, 60]}
    results = rs.vfold_cv(DATA, v=3, seed=1).tune_grid(
        spec, "number ~ a", grid=grid, metrics=rs.rmse
    )
    stack = rs.stacks().add_candidates(results).add_candidates(results)
    found = stack.blend_predictions(times=3, seed=1).collect_parameters()
    assert list(found["penalty"]) == grid["penalty"] * 2
    assert list(found["coef"] > 0) == [True] + [False] * 5


def test_a_stack_with_no_members_predicts_the_mean():
    with pytest.warns(rs.ResamplrWarning, match="No candidate earns"):
        fit = candidates("number").blend_predictions(100, times=2).fit_members()
    assert_close(fit.predict(DATA.head(2))[".pred"], [DATA.number.mean()] * 2)
    assert "0 of 4 candidates" in repr(fit)


def test_the_penalty_is_chosen_on_whole_groups(monkeypatch):
    from resamplr.tuning.stacking import blending

    drawn, draws = [], blending._draws
    monkeypatch.setattr(blending, "_draws", lambda *args: drawn.append(draws(*args)) or drawn[0])
    folds = rs.group_vfold_cv(DATA.assign(site=np.arange(120) // 6), "site", v=4, seed=1)
    candidates("number", folds=folds).blend_predictions(times=3, seed=1)
    assert all(not {*(split.in_id // 6)} & {*(split.out_id // 6)} for split in drawn[0])


def test_what_would_leak_or_mislead_is_refused():
    flow, stack = rs.workflow("number ~ a", rs.linear_reg()), candidates("number")
    folds, inner = rs.vfold_cv(DATA, v=5, seed=1), partial(rs.vfold_cv, v=2)
    with quiet():
        refused = {
            "test rows": flow.last_fit(rs.initial_split(DATA)),
            "fitted on": flow.fit_resamples(rs.apparent(DATA)),
            "different resamples": flow.fit_resamples(rs.vfold_cv(DATA, v=5, seed=2)),
            "different values": folds.fit_resamples(rs.linear_reg(), "exp(number) ~ a"),
            "gives none": folds.fit_resamples(LinearSVC(), "two ~ a"),
            "nested": flow.tune_grid(rs.nested_cv(DATA, inner, inner)),
            "save_pred": flow.fit_resamples(folds, control=rs.control_resamples(save_pred=False)),
        }
        alone = rs.stacks().add_candidates(flow.fit_resamples(rs.loo_cv(DATA)))
    for message, results in refused.items():
        with pytest.raises(rs.ResamplrError, match=message):
            stack.add_candidates(results)
    with pytest.raises(rs.ArgumentError, match="another `name`"):
        stack.add_candidates(flow.fit_resamples(folds), name="all")
    with pytest.raises(rs.ArgumentError, match="in reverse"):
        alone.blend_predictions(non_negative=False)
    with pytest.raises(rs.ArgumentError, match="fit_members"):
        stack.blend_predictions(times=2).predict(DATA)
    with pytest.raises(rs.ArgumentError, match="no candidates"):
        rs.stacks().blend_predictions()


def test_every_stage_is_drawn():
    stack = candidates("three")
    blend = stack.blend_predictions([0.01, 0.1], [0.5, 1], metric=rs.roc_auc, times=2, seed=1)
    plots = [stack.autoplot(), blend.autoplot(), blend.autoplot("members")]
    assert all(map(render, [*plots, blend.fit_members().autoplot("weights")]))


def test_the_penalty_for_classes_is_chosen_by_their_probabilities():
    assert candidates("two").blend_predictions(times=3, seed=1).weights.metric == "brier_class"


def test_a_note_names_each_member_once():
    data = DATA.assign(b=DATA["b"].where(DATA.index > 5))
    flows = rs.workflow_set({"a": "number ~ a", "b": "number ~ b"}, {"lm": rs.linear_reg()})
    with quiet():
        results = flows.fit_resamples(rs.vfold_cv(data, v=3, seed=1))
    with pytest.warns(rs.ResamplrWarning, match="'a_lm' and 'b_lm' differ"):
        rs.stacks().add_candidates(results).tidy()
