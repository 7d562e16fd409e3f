"""The metrics of censored times: beside yardstick, on known truths, and through the verbs."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import assert_close, frame, quiet, reference

R = reference("survival")
ALL = rs.metric_set(
    rs.brier_survival, rs.roc_auc_survival, rs.brier_survival_integrated, rs.concordance_survival
)
TRIAL, FORMULA, TIMES = rs.datasets.trial(), "Surv(time, status) ~ .", [24, 6, 12]
FOLDS, COX = rs.vfold_cv(TRIAL, v=3, seed=1), rs.proportional_hazards()


def test_weights_and_metrics_are_yardsticks(backend):
    cats = pd.DataFrame(R["data"]).dropna()
    data = frame({name: cats[name].to_numpy() for name in cats}, backend)
    split = rs.make_splits({"analysis": range(140), "assessment": range(140, len(cats))}, data)
    flow, times = (
        rs.workflow("Surv(week, status) ~ sex + health", rs.survival_reg()),
        [3.5, 6.5, 12.5],
    )

    results = flow.last_fit(split, metrics=ALL, eval_time=times)

    scored, columns = results.augment(), (["week", "status"], [".pred_survival", ".pred_time"])
    for name, values in R["curves"].items():
        assert_close(scored[name], values)
    for found, expected in [
        (results.collect_metrics(), R["metrics"]),
        (ALL(results.collect_predictions(), *columns), R["metrics"]),
        (ALL(scored, *columns, case_weights="half"), R["weighted"]),
    ]:
        assert list(found[".metric"]) == expected[".metric"]
        assert_close(found[".eval_time"], expected[".eval_time"])
        assert_close(found[".estimate"], expected[".estimate"])
    curve = rs.roc_curve_survival(scored, "Surv(week, status)")
    for name, values in R["roc"].items():
        assert_close(curve[name], values)


@pytest.mark.parametrize("levels", [1, 4, 1000])
def test_concordance_counts_every_pair(levels):
    rng = np.random.default_rng(levels)
    time, status, guess = (rng.integers(k, size=200) for k in (15, 2, levels))
    weights = rng.uniform(size=200)
    later = (time[:, None] < time) | ((time[:, None] == time) & (status == 0))
    pairs = later * np.outer(weights * status, weights)
    right = (1 + np.sign(guess - guess[:, None])) / 2

    found = rs.concordance_survival.vec(np.c_[time, status], guess, case_weights=weights)

    assert found == pytest.approx((pairs * right).sum() / pairs.sum())


@pytest.mark.parametrize("effect", [0, 1])
def test_censored_scores_are_those_of_the_uncensored_truth(effect):
    """Times are whole, so events, censorings and `eval_time` tie. With no effect, x is noise."""
    rng, n = np.random.default_rng(1), 40_000
    x, end = rng.normal(size=n), np.ceil(rng.exponential(4, n))
    true = np.ceil(rng.exponential(4 * np.exp(-effect * x)))
    data = pd.DataFrame({"x": x, "true": true, "time": np.minimum(true, end), "seen": true <= end})
    folds, options = rs.vfold_cv(data, v=2, seed=1), {"metrics": ALL, "eval_time": [2, 5]}

    hidden, known = (
        folds.fit_resamples(COX, f"Surv({outcome}) ~ x", **options).collect_metrics()
        for outcome in ("time, seen", "true")
    )

    weighted = hidden[".metric"] != "concordance_survival"
    np.testing.assert_allclose(hidden["mean"][weighted], known["mean"][weighted], atol=0.008)
    alive = np.exp(-np.outer(np.exp(effect * x), [2, 5]) / 4)
    np.testing.assert_allclose(hidden["mean"][:2], (alive * (1 - alive)).mean(axis=0), atol=0.004)
    assert (abs(hidden["mean"][3:] - 0.5) < 0.012).all() == (effect == 0)


def test_censoring_is_learned_from_analysis_rows():
    split = rs.initial_split(TRIAL, seed=1)
    found = split.last_fit(COX, FORMULA, eval_time=TIMES).collect_predictions()
    alone = COX.fit(FORMULA, split.training()).augment(split.testing()[:1], eval_time=TIMES)
    assert_close(found[".weight_censored"][:3], alone[".weight_censored"])


def test_the_default_metric_follows_eval_time():
    plain, timed = (FOLDS.fit_resamples(COX, FORMULA, eval_time=t) for t in (None, TIMES))
    assert list(plain.collect_metrics()[".metric"]) == ["concordance_survival"]
    assert list(timed.collect_metrics()[".metric"]) == ["brier_survival"] * 3
    assert list(timed.collect_metrics()[".eval_time"]) == [6, 12, 24]
    with pytest.raises(rs.ResamplrError, match="needs the times"):
        FOLDS.fit_resamples(COX, FORMULA, metrics=ALL)
    with pytest.raises(rs.ResamplrError, match="for censored outcomes"):
        FOLDS.fit_resamples(rs.linear_reg(), "time ~ age", eval_time=3)


def test_selection_is_at_one_time():
    flow, grid = rs.workflow(FORMULA, COX.set_args(penalty=rs.tune())), {"penalty": [0.01, 0.2]}
    results = flow.tune_grid(FOLDS, grid=grid, metrics=ALL, eval_time=TIMES)
    table = results.collect_metrics().query("`.metric` == 'roc_auc_survival' and `.eval_time` == 6")

    assert set(results.show_best()[".eval_time"]) == {24}
    assert_close(results.show_best("roc_auc_survival", eval_time=6)["mean"], table["mean"])
    assert results.fit_best(eval_time=12).model.penalty == 0.01
    assert results.select_by_pct_loss("-penalty", limit=90, eval_time=6)["penalty"][0] == 0.2
    for select in (results.select_best, partial(results.select_by_one_std_err, "penalty")):
        with pytest.raises(rs.ResamplrError, match="one of the times"):
            select(eval_time=7)
    nested = rs.nested_cv(TRIAL, *[partial(rs.vfold_cv, v=2)] * 2, seed=1)
    assert len(flow.tune_grid(nested, grid=grid, eval_time=TIMES).collect_metrics()) == 3


def test_other_verbs_keep_the_times_apart():
    flows = rs.workflow_set({"all": FORMULA}, {"cox": COX, "weibull": rs.survival_reg()})
    results = flows.fit_resamples(FOLDS, eval_time=TIMES)
    one = results.extract_workflow_set_result("all_cox")

    for table in (
        results.rank_results(eval_time=6),
        results.compare_models(metric="brier_survival"),
        one.metric_intervals(),
        one.int_pctl(times=1000, seed=1),
        one.permutation_importance(times=1, seed=1),
        rs.learning_curve(
            TRIAL, COX, FORMULA, props=[0.5], times=2, eval_time=TIMES, seed=1
        ).collect_metrics(),
    ):
        assert set(table[".metric"]) == {"brier_survival"}
        assert set(table[".eval_time"]) == set(TIMES)
    assert_close(one.metric_intervals()[".estimate"], one.collect_metrics()["mean"])


def test_a_time_past_all_follow_up_has_no_score():
    with quiet():
        results = FOLDS.fit_resamples(COX, FORMULA, eval_time=[12, 100])
        assert list(results.collect_metrics()["n"]) == [3, 0]
    assert "no row is followed past 100" in results.collect_notes()["note"][0]


def test_strata_balance_the_events_and_their_lack_is_noted():
    data = TRIAL[:60].assign(status=(np.arange(60) < 6) * 1)
    folds = rs.vfold_cv(data, v=3, strata="Surv(time, status)", seed=1)
    assert [split.assessment()["status"].sum() for split in folds] == [2, 2, 2]

    halves = [range(30), range(30, 60)]
    splits = [
        rs.make_splits({"analysis": a, "assessment": b}, data) for a, b in (halves, halves[::-1])
    ]
    with quiet():
        results = rs.manual_rset(splits, ["a", "b"]).fit_resamples(COX, "Surv(time, status) ~ age")
    first, second = results.collect_notes()["note"]
    assert "no row has an event" in first
    assert "no events in the 30 rows" in second


def test_rows_of_different_fits_are_not_ranked_against_each_other():
    data, null = TRIAL[:40], "Surv(time, status) ~ 1"
    with quiet():
        tiny = rs.vfold_cv(data, v=10, seed=1).fit_resamples(COX, null)
    assert tiny.collect_metrics()["mean"][0] == 0.5
    with pytest.raises(rs.ResamplrError, match="Use vfold_cv"):
        rs.loo_cv(data).fit_resamples(COX, null)
    assert rs.loo_cv(data).fit_resamples(COX, null, eval_time=12).collect_metrics()["n"][0] == 40


def test_curves_are_not_calibrated_as_classes():
    folds = rs.vfold_cv(rs.datasets.trial(), v=2, seed=1)
    results = folds.fit_resamples(rs.survival_reg(), "Surv(time, status) ~ age", eval_time=12)
    with pytest.raises(rs.ArgumentError, match="calibrates numbers or classes"):
        results.cal_validate_isotonic()
