import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from resamplr.models.supervised import SupervisedTask
from resamplr.post.calibrators import Method
from tests.helpers import assert_close, frame, quiet

PLAIN = rs.workflow("y ~ x", rs.logistic_reg())
CALIBRATE = rs.tailor().adjust_probability_calibration()
CUT = rs.tailor().adjust_probability_threshold(rs.tune())


@pytest.fixture
def seen(monkeypatch):
    """The rows of every fit, and of every calibration."""
    found = {"fit": [], "calibration": []}
    fit, learn = SupervisedTask.fit, Method.learn

    def fitting(self, model, rows, seed):
        found["fit"].append(rows)
        return fit(self, model, rows, seed)

    def learning(self, known, seed):
        found["calibration"].append(known.rows)
        return learn(self, known, seed)

    monkeypatch.setattr(SupervisedTask, "fit", fitting)
    monkeypatch.setattr(Method, "learn", learning)
    return found


@pytest.mark.parametrize(
    ("make", "grouped", "ordered"),
    [
        (partial(rs.vfold_cv, v=3, seed=1), False, False),
        (partial(rs.bootstraps, times=3, seed=1), False, False),
        (partial(rs.group_vfold_cv, group="account", v=3, seed=1), True, False),
        (partial(rs.group_bootstraps, group="account", times=3, seed=1), True, False),
        (partial(rs.group_initial_split, group="account", seed=1), True, False),
        (partial(rs.group_initial_validation_split, group="account", seed=1), True, False),
        (partial(rs.initial_time_split, index="day"), False, True),
        (partial(rs.sliding_period, index="day", lookback=14, step=3), False, True),
        (partial(rs.panel_cv, index="day", group="account", v=2, skip=19, seed=1), True, True),
    ],
)
def test_calibration_rows_are_analysis_rows_that_the_model_never_saw(
    churn, seen, make, grouped, ordered
):
    splits, flow = make(churn), PLAIN.add_tailor(CALIBRATE)
    with quiet():
        run = flow.fit_resamples if isinstance(splits, rs.Rset) else flow.last_fit
        rset = run(splits, seed=1).rset
    for split, fitted, spare in zip(rset, seen["fit"], seen["calibration"], strict=True):
        assert not set(fitted) & set(spare) and {*fitted, *spare} <= set(split.in_id)
        if grouped:
            assert not set(churn["account"][fitted]) & set(churn["account"][spare])
        if ordered:
            assert churn["day"][fitted].max() < churn["day"][spare].min()
        if not (grouped and ordered):
            assert 0.18 < len(spare) / len(split.in_id) < 0.32
            assert len(fitted) + len(spare) == len(split.in_id)


def test_groups_hold_through_nested_searches_and_fit_best(churn, seen):
    folds = partial(rs.group_vfold_cv, group="account", v=2)
    flow = PLAIN.add_tailor(CALIBRATE.adjust_probability_threshold(rs.tune()))
    options = {"grid": {"threshold": [0.2, 0.9]}, "metrics": rs.j_index, "seed": 1}
    nested = flow.tune_grid(rs.nested_cv(churn, folds, folds, seed=1), **options)
    assert list(nested.collect_metrics(summarize=False)["threshold"]) == [0.2, 0.2]
    flow.tune_grid(folds(churn, seed=1), **options).fit_best(seed=1)
    assert len(seen["fit"]) == 6 + 3
    for fitted, spare in zip(seen["fit"], seen["calibration"], strict=True):
        assert not set(churn["account"][fitted]) & set(churn["account"][spare])


@pytest.mark.parametrize("extract", [None, rs.glance], ids=["batched", "plain"])
@pytest.mark.parametrize("calibrate", [False, True])
def test_tuned_thresholds_share_fits_and_score_as_each_alone(churn, seen, extract, calibrate):
    churn = churn.assign(x=churn["x"].where(churn["row"] != 5), w=1 + churn["row"] % 3)
    post = CALIBRATE.adjust_probability_threshold(rs.tune()) if calibrate else CUT
    flow, cuts = PLAIN.add_tailor(post).add_case_weights("w"), [0.05, 0.3, 1]
    folds = rs.vfold_cv(churn, v=3, seed=1)
    options = {"metrics": [rs.precision, rs.kap, rs.accuracy, rs.roc_auc], "seed": 1}
    with quiet():
        tuned = flow.tune_grid(folds, grid={"threshold": cuts}, extract=extract, **options)
        assert len(seen["fit"]) == (3 if extract or calibrate else 0)
        assert len(seen["calibration"]) == 3 * calibrate
        alone = [
            flow.finalize_workflow({"threshold": t}).fit_resamples(folds, **options) for t in cuts
        ]
    found = tuned.collect_metrics()
    assert list(found[".config"].unique()) == [f"pre0_mod0_post{k}" for k in (1, 2, 3)]
    assert_close(found["mean"], pd.concat([one.collect_metrics() for one in alone])["mean"])
    assert len(tuned.collect_notes()) == sum(len(one.collect_notes()) for one in alone)


@pytest.mark.parametrize("backend", ["pandas", "polars"])
@pytest.mark.parametrize(
    ("labels", "level", "event"),
    [((0, 1), None, 1), ((False, True), None, True), ("ny", None, "n"), ("ny", "second", "y")],
)
def test_the_threshold_is_on_the_event(churn, backend, labels, level, event):
    data = frame({"y": [labels[k] for k in churn["y"]], "x": churn["x"].to_numpy()}, backend)
    flow = PLAIN.add_tailor(rs.tailor().adjust_probability_threshold(0.3, event_level=level))
    column = f".pred_{str(event).upper() if event is True else event}"
    averaged = flow.fit_resamples(rs.bootstraps(data, 4, seed=1)).collect_predictions(
        summarize=True
    )
    for found in (pickle.loads(pickle.dumps(flow.fit(data))).augment(data), averaged):
        assert [c == event for c in found[".pred_class"]] == list(found[column] >= 0.3)


def test_no_candidate_wins_by_abstaining(churn):
    flow = PLAIN.add_tailor(rs.tailor().adjust_equivocal_zone(rs.tune()))
    folds, grid = rs.vfold_cv(churn, v=5, seed=1), {"buffer": [0, 0.2, 0.45]}
    with quiet():
        tuned = flow.tune_grid(
            folds, grid=grid, metrics=[rs.accuracy, rs.roc_auc, rs.reportable_rate]
        )
        own = tuned.collect_metrics(type="wide")
        assert own["accuracy"].is_monotonic_increasing and own["roc_auc"].nunique() == 1
        assert own["reportable_rate"][0] == 1 > own["reportable_rate"][1]
        assert_close(tuned.show_best("accuracy")["mean"], [own["accuracy"][0]] * 3)
        assert tuned.select_best("accuracy")["buffer"].item() == 0
        assert flow.tune_race_anova(folds, grid=grid).select_best("accuracy")["buffer"].item() == 0
    found = tuned.collect_predictions(parameters={"buffer": 0.2})
    assert list(found[".pred_class"].isna()) == list(found[".pred_TRUE"].between(0.3, 0.7))


def test_calibration_undoes_the_bias_of_downsampling(churn):
    flow = rs.workflow(rs.recipe("y ~ x", churn).step_downsample("y"), rs.logistic_reg())
    fits = [flow.fit(churn, seed=1), flow.add_tailor(CALIBRATE).fit(churn, seed=1)]
    before, after = (fit.predict(churn, "prob")[".pred_TRUE"].mean() for fit in fits)
    assert abs(after - churn["y"].mean()) < 0.03 < 0.1 < before - churn["y"].mean()


def test_a_direct_fit_takes_calibration_rows_but_not_its_own(churn):
    flow, first, rest = PLAIN.add_tailor(CALIBRATE), churn[:500], churn[500:]
    fit, plain = flow.fit(first, data_calibration=rest), PLAIN.fit(first).augment(rest)
    expected = rs.cal_apply(plain, rs.cal_estimate_logistic(plain, "y"))
    assert fit.n == 500 and flow.fit(churn, seed=1).n == 600
    assert_close(fit.predict(rest, "prob")[".pred_TRUE"], expected[".pred_TRUE"])
    with pytest.raises(rs.ArgumentError, match="rows that the model was fitted on"):
        flow.fit(first, data_calibration=first)


def test_methods_are_tuned_beside_the_model_on_any_number_of_workers():
    data = rs.datasets.penguins().dropna()
    post = rs.tailor().adjust_numeric_calibration(rs.tune()).adjust_numeric_range(3500)
    flow = rs.workflow("body_mass_g ~ bill_length_mm", rs.linear_reg(penalty=rs.tune()), post)
    grid = {"penalty": [1, 400], "method": ["none", "linear", "isotonic_boot"]}
    folds = rs.vfold_cv(data, v=4, seed=1)
    one, two = (flow.tune_grid(folds, grid=grid, metrics=rs.rmse, seed=1, n_jobs=n) for n in (1, 2))
    assert one.collect_metrics().equals(two.collect_metrics())
    assert one.collect_predictions()[".pred"].min() == 3500
    rmse = one.collect_metrics().set_index(["penalty", "method"])["mean"]
    assert rmse[400, "linear"] < rmse[400, "none"]


def test_the_best_calibration_slope_is_nearest_one(churn):
    flow = rs.workflow("y ~ x", rs.logistic_reg(penalty=rs.tune(), mixture=0))
    folds = rs.vfold_cv(churn, v=3, seed=1)
    tuned = flow.tune_grid(folds, grid={"penalty": [1e-4, 1]}, metrics=rs.cal_slope)
    assert tuned.select_best()["penalty"].item() == 1e-4


def test_many_classes_are_calibrated():
    data = rs.datasets.penguins().dropna()
    fit = rs.workflow("species ~ bill_depth_mm", rs.multinom_reg(), CALIBRATE).fit(data, seed=1)
    prob = fit.predict(data, "prob")
    assert_close(prob.sum(axis=1), np.ones(len(data)))
    assert abs(prob[".pred_Gentoo"].mean() - (data["species"] == "Gentoo").mean()) < 0.05


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: CUT.adjust_probability_calibration(), "Swap them"),
        (lambda d: CUT.adjust_numeric_range(0), "one is for classes"),
        (lambda d: rs.tailor().adjust_probability_threshold(30), "from 0 to 1"),
        (lambda d: rs.tailor().adjust_probability_calibration("linear"), "`method` cannot be"),
        (lambda d: PLAIN.add_tailor(CUT).fit(d), "still tune"),
        (lambda d: PLAIN.add_tailor(CUT).fit_resamples(rs.vfold_cv(d)), "still tune"),
        (lambda d: rs.workflow("x ~ y", rs.linear_reg(), CALIBRATE).fit(d), "adjusts classes"),
        (lambda d: PLAIN.add_tailor(CUT).remove_tailor().extract_postprocessor(), "no tailor"),
    ],
)
def test_mistakes_are_named(churn, call, message):
    with pytest.raises(rs.ResamplrError, match=message):
        call(churn)


def test_a_tailor_gets_probabilities_that_no_metric_asks_for(churn):
    flow = rs.workflow("y ~ x", rs.svm_rbf(mode="classification"), CUT)
    folds = rs.vfold_cv(churn, v=2, seed=1)
    tuned = flow.tune_grid(folds, grid={"threshold": [0.01, 0.6]}, metrics=rs.recall, seed=1)
    assert tuned.select_best()["threshold"].item() == 0.01


def test_thresholds_are_chosen_by_a_metric_that_they_change(churn):
    tuned = PLAIN.add_tailor(CUT).tune_grid(
        rs.vfold_cv(churn, 3, seed=1), grid={"threshold": [0, 0.5]}
    )
    assert tuned.select_best()["threshold"].item() == 0.5
    with pytest.warns(rs.ResamplrWarning, match="No threshold changes roc_auc"):
        tuned.select_best("roc_auc")


def test_a_run_whose_event_is_not_the_tailors_says_so(churn):
    flow = PLAIN.add_tailor(rs.tailor().adjust_probability_threshold(0.2))
    with pytest.warns(rs.ResamplrWarning, match="threshold is on 'TRUE'"):
        results = flow.fit_resamples(rs.vfold_cv(churn, 3, seed=1), event_level="first")
    assert set(rs.cal_table_breaks(results)[".level"]) == {"FALSE"}


@pytest.mark.parametrize("method", ["multinomial", "isotonic"])
@pytest.mark.parametrize("common", ["bc", "bcd"])
def test_a_class_that_the_calibration_never_saw_keeps_its_probability(method, common):
    rng = np.random.default_rng(1)
    codes = rng.integers(len(common), size=200)
    data = pd.DataFrame({"x": codes + rng.normal(size=200), "y": np.array([*common])[codes]})
    data.loc[:2, "y"] = "a"
    plain = rs.workflow("y ~ x", rs.multinom_reg())
    flow = plain.add_tailor(rs.tailor().adjust_probability_calibration(method))
    with pytest.warns(rs.ResamplrWarning, match="class 'a', whose probability"):
        fit = flow.fit(data[:100], data_calibration=data[100:])
    before, after = (own.predict(data, type="prob") for own in (plain.fit(data[:100]), fit))
    assert_close(after[".pred_a"], before[".pred_a"])
    assert_close(after.sum(axis=1), np.ones(200))
    assert not np.allclose(after, before)
    assert after[".pred_b"].corr(before[".pred_b"]) > 0.9


def test_validating_a_calibration_keeps_the_event_of_the_run():
    data = pd.DataFrame({"x": np.sin(np.arange(60)), "y": ["no", "no", "yes"] * 20})
    folds = rs.vfold_cv(data, v=2, strata="y", seed=1)
    results = PLAIN.fit_resamples(folds, metrics=[rs.sens, rs.roc_auc], event_level="second")
    checked = rs.cal_validate_logistic(results, metrics=rs.sens).collect_metrics()
    assert (
        checked["mean"][0] == results.collect_metrics().set_index(".metric")["mean"]["sens"] < 0.5
    )
