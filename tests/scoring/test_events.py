"""Which class is scored, and that a prediction which says nothing cannot win."""

import math

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import assert_close, frame, quiet

RNG = np.random.default_rng(1)
CHANCE = RNG.uniform(size=60)
HIT, CALLED = RNG.uniform(size=60) < CHANCE**2, CHANCE > 0.6
SENS = (HIT & CALLED).sum() / HIT.sum()
PRECISION = rs.average_precision.vec(HIT, CHANCE)
SPELLINGS = [
    (False, True),
    (0, 1),
    (0.0, 1.0),
    (-1, 1),
    ("0", "1"),
    ("0.0", "1.0"),
    ("false", "true"),
    ("False", "True"),
    ("F", "T"),
]


def score(table):
    return table[".estimate"][0]


def labelled(no, yes, backend, categories=None):
    data = pd.DataFrame({"y": np.where(HIT, yes, no), ".pred_class": np.where(CALLED, yes, no)})
    if categories:
        data = data.astype(pd.CategoricalDtype(categories))
    return frame(data.assign(**{"p": CHANCE, f".pred_{yes}": CHANCE}), backend)


@pytest.mark.parametrize(("no", "yes"), SPELLINGS)
def test_the_event_is_true_or_one_however_it_is_typed(no, yes, backend):
    versions = [labelled(no, yes, backend)]
    versions += [labelled(no, yes, "pandas", order) for order in ([no, yes], [yes, no])]
    for data in versions:
        assert score(rs.sens(data, "y", ".pred_class")) == pytest.approx(SENS)
        assert rs.conf_mat(data, "y", ".pred_class").summary()[".estimate"][2] == SENS
        for column in ("p", f".pred_{yes}"):
            assert score(rs.average_precision(data, "y", column)) == pytest.approx(PRECISION)


def test_a_factor_of_zero_and_one_is_resampled_with_one_as_the_event(backend):
    folds = rs.vfold_cv(frame({"y": HIT.astype(int), "x": CHANCE}, backend), v=2, seed=1)
    plain, typed = (
        folds.fit_resamples(rs.logistic_reg(), formula, metrics=[rs.sens, rs.pr_auc])
        for formula in ("y ~ x", "factor(y) ~ x")
    )
    assert_close(typed.collect_metrics()["mean"], plain.collect_metrics()["mean"])


def test_a_lone_column_of_probabilities_names_the_event(backend):
    data, both = labelled("fine", "fraud", backend), [".pred_class", ".pred_fraud"]
    flags = labelled(False, True, backend)

    table = rs.metric_set(rs.sens, rs.average_precision)(data, "y", both)

    assert_close(table[".estimate"], [SENS, PRECISION])
    assert_close(
        rs.pr_curve(data, "y", ".pred_fraud")["precision"],
        rs.pr_curve(flags, "y", "p")["precision"],
    )
    assert "the event is 'fraud'" in repr(rs.conf_mat(data, "y", both))
    assert "the event is 'fine'" in repr(rs.conf_mat(data, "y", ".pred_class"))
    assert (
        rs.conf_mat(data, "y", ".pred_class", event_level="second").summary()[".estimate"][2]
        == SENS
    )


def test_event_level_outranks_a_name_but_the_column_keeps_its_class(backend):
    data = labelled("fine", "fraud", backend)
    found = rs.average_precision(data, "y", ".pred_fraud", event_level="first")
    assert score(found) == pytest.approx(rs.average_precision.vec(~HIT, 1 - CHANCE))


@pytest.mark.parametrize(
    ("held", "column"), [("fine", ".pred_fraud"), ("0", "p"), (False, ".pred_True"), (0, ".pred_1")]
)
def test_probabilities_of_an_event_that_no_row_holds_stay_its_own(held, column, backend):
    data = frame({"y": [held] * 2, column: [0.1, 0.1]}, backend)
    assert score(rs.brier_class(data, "y", column)) == pytest.approx(0.01)


@pytest.mark.parametrize("levels", [("class", "home"), ("class", "class_"), ("lower", "upper")])
def test_no_level_takes_the_name_of_another_column(levels, backend):
    data = frame({"y": np.where(HIT, *levels), "x": CHANCE}, backend)
    results = rs.vfold_cv(data, v=2, seed=1).fit_resamples(rs.logistic_reg(), "y ~ x")
    predictions = results.collect_predictions()
    columns = [name for name in predictions.columns if name.startswith(".pred_")]

    by_fold = rs.metric_set(rs.accuracy, rs.brier_class)(predictions, "y", columns[::-1], by="id")

    assert len(columns) == 3
    assert set(predictions[".pred_class"]) == set(levels)
    assert_close(
        np.reshape(list(by_fold[".estimate"]), (2, 2)).mean(axis=1),
        list(results.collect_metrics()["mean"])[:2],
    )


@pytest.mark.parametrize(
    ("metric", "truth", "estimate"),
    [
        (rs.pr_auc, [True, False, False], [0.3, 0.1 + 0.2, 0.3]),
        (rs.pr_auc, list("abc"), [[0.5, 0.3, 0.2]] * 3),
        (rs.pr_auc, [True, True], [0.2, 0.6]),
        (rs.average_precision, [True, True], [0.2, 0.6]),
        (rs.precision, list("aaaabc"), list("aaaaaa")),
        (rs.f_meas, list("aaaabc"), list("aaaaaa")),
    ],
)
def test_a_score_that_nothing_earned_is_missing(metric, truth, estimate):
    with pytest.warns(rs.ResamplrWarning, match="constant|one class"):
        assert math.isnan(metric.vec(truth, estimate))


def test_a_pooled_rsq_needs_a_positive_correlation():
    y = np.array([1.0, 2, 4, 8])
    left_out = rs.Prediction(np.arange(4), truth=y, estimate=(y.sum() - y) / 3, pooled=True)
    with quiet():
        assert math.isnan(rs.rsq.score(left_out.part(slice(3))))
    assert rs.rsq.score(rs.Prediction(np.arange(4), truth=y, estimate=y, pooled=True)) == 1


def test_mase_scales_each_pooled_row_by_its_own_analysis_rows():
    metric = rs.mase.tweak(m=2)
    guess = rs.Prediction(np.arange(2), truth=np.array([9.0, np.nan]), estimate=np.full(2, 3.0))
    parts = [metric.learned(step * np.array([0, 5, 1, 6, np.nan]), guess) for step in (1, 3)]

    assert [metric.score(part) for part in parts] == [6, 2]
    assert metric.score(rs.Prediction.join(parts)) == 4
    given = rs.mase.tweak(mae_train=12)
    assert given.score(given.learned(np.arange(5.0), guess)) == 0.5


@pytest.mark.parametrize("model", [rs.linear_reg(), rs.null_model()], ids=["batched", "plain"])
def test_resampled_mase_is_scaled_by_the_analysis_rows(model, backend):
    y = CHANCE.cumsum()
    data = frame({"t": np.arange(60.0), "y": y}, backend)
    slices = rs.sliding_window(data, lookback=29, assess_stop=10, step=10)

    results = slices.fit_resamples(model, "y ~ t", metrics=[rs.mae, rs.mase.tweak(m=3)])

    table = results.collect_metrics(summarize=False)
    scores, names = np.array(table[".estimate"]), np.array(table[".metric"])
    naive = [np.abs(y[split.in_id][3:] - y[split.in_id][:-3]).mean() for split in slices]
    assert_close(scores[names == "mase"], scores[names == "mae"] / naive)
