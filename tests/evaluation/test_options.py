"""Each option of a run has its effect, and a run can be extended."""

import os
import time
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from resamplr.extend.running import Candidate, Options, Run
from tests.helpers import assert_close, quiet

RANDOM = np.random.default_rng(0)
DATA = pd.DataFrame(RANDOM.normal(size=(200, 2)), columns=["x", "e"]).assign(
    y=lambda d: d["x"] + d["e"], kind=lambda d: np.where(d["y"] > 1, "rare", "common")
)
FOLDS = rs.vfold_cv(DATA, v=5, seed=1)
LASSO = rs.workflow("y ~ x", rs.linear_reg(penalty=rs.tune()))
NESTED = rs.nested_cv(DATA, partial(rs.vfold_cv, v=2), partial(rs.vfold_cv, v=2), seed=1)


@pytest.mark.parametrize(
    "run",
    [
        partial(rs.fit_resamples, FOLDS),
        partial(rs.tune_grid, FOLDS, grid={}),
        partial(rs.tune_race_anova, FOLDS, grid={}),
        partial(rs.tune_grid, NESTED, grid={}),
        partial(rs.last_fit, rs.initial_split(DATA, seed=1)),
        partial(rs.learning_curve, DATA, props=0.5, times=2, seed=1),
    ],
)
def test_every_verb_takes_an_event_level_and_prints_the_event(run):
    flow = rs.workflow("kind ~ x", rs.logistic_reg())
    second, usual = run(flow, metrics=rs.sens, event_level="second"), run(flow, metrics=rs.spec)

    assert "event 'rare'" in repr(second)
    assert "event 'common'" in repr(usual)
    assert_close(*(r.collect_metrics(summarize=False)[".estimate"] for r in (second, usual)))


@pytest.mark.parametrize("rset", [FOLDS, rs.loo_cv(DATA[:20])], ids=["folds", "pooled"])
def test_a_metric_that_raises_costs_only_its_own_score(rset):
    @rs.numeric_metric(direction="minimize")
    def brittle(truth, estimate, case_weights):
        return 1 / int(DATA["y"][0] not in truth)

    with pytest.warns(rs.ResamplrWarning, match="brittle failed.*ZeroDivisionError"):
        results = rset.fit_resamples(rs.linear_reg(), "y ~ x", metrics=[brittle, rs.mae])

    with quiet():
        counts = results.collect_metrics()["n"].tolist()
    assert counts == [4 * (rset is FOLDS), len(rset)]


def test_predictions_that_are_not_saved_take_no_memory():
    data = pd.DataFrame(RANDOM.normal(size=(20_000, 2)), columns=["x", "y"])
    folds = rs.vfold_cv(data, repeats=10, seed=1)

    def run(save_pred):
        tracemalloc.start()
        control = rs.control_resamples(save_pred=save_pred)
        results = folds.fit_resamples(rs.linear_reg(), "y ~ x", control=control)
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return results, held

    (kept, large), (dropped, small) = run(True), run(False)

    assert small < large / 10
    assert dropped.collect_metrics().equals(kept.collect_metrics())
    for verb in (rs.collect_predictions, rs.augment, partial(rs.collect_metrics, pooled=True)):
        with pytest.raises(rs.ArgumentError, match="save_pred=False"):
            verb(dropped)


def test_allow_par_false_stays_in_this_process(monkeypatch):
    monkeypatch.setattr("resamplr.evaluation.running.workers._WORTH_STARTING", 0)
    control = rs.control_resamples(
        allow_par=False, extract=lambda _: time.sleep(0.05) or os.getpid()
    )

    results = FOLDS.fit_resamples(rs.linear_reg(), "y ~ x", n_jobs=2, control=control)

    assert set(results.extracts) == {os.getpid()}


def test_a_run_in_steps_gives_the_scores_of_a_run_at_once():
    forests = [Candidate(rs.workflow("y ~ x", rs.rand_forest(trees=k))) for k in (2, 5)]
    with Run(forests, FOLDS, Options(seed=1)) as whole:
        whole.advance()

    with Run(forests[:1], FOLDS, Options(seed=1)) as stepped:
        stepped.advance(splits=[3, 0])
        stepped.advance(stepped.add(forests[1:]))
        stepped.advance([0], [1, 2, 4])

    np.testing.assert_array_equal(stepped.results().ledger.scores, whole.results().ledger.scores)


def test_the_documented_names_of_results_hold_for_isinstance():
    flows, grid = rs.workflow_set("y ~ x", [LASSO.model]), {"penalty": [0.1, 1]}
    plain = LASSO.finalize_workflow({"penalty": 0.1})
    names = rs.SetResults, rs.TuneResults, rs.NestedResults, rs.LastFit, rs.LearningCurve

    for results, expected in [
        (plain.fit_resamples(FOLDS), set()),
        (flows.tune_grid(FOLDS, grid=grid, metrics=rs.mae), {rs.SetResults, rs.TuneResults}),
        (LASSO.tune_grid(NESTED, grid=grid, metrics=rs.mae), {rs.TuneResults, rs.NestedResults}),
        (plain.last_fit(rs.initial_split(DATA)), {rs.LastFit}),
        (plain.learning_curve(DATA, times=2), {rs.LearningCurve}),
    ]:
        assert type(results) is rs.Results
        assert {name for name in names if isinstance(results, name)} == expected


def test_a_metrics_notes_keep_their_splits_when_splits_are_solved_together():
    @rs.numeric_metric(direction="minimize")
    def chatty(truth, estimate, case_weights):
        rs.note(f"{len(truth)} rows")
        return 0.0

    folds = rs.vfold_cv(DATA.head(50), v=3, seed=1)
    with quiet():
        notes = folds.fit_resamples(rs.linear_reg(), "y ~ x", metrics=chatty).collect_notes()
    assert notes["note"].tolist() == [f"{len(split.out_id)} rows" for split in folds]
