"""The metrics of groups, `metrics` and `fit_xy`, against tests/reference/fairness.R."""

import pickle
from functools import partial

import numpy as np
import pytest

import resamplr as rs
from tests.helpers import assert_close, frame, reference

BIRDS = rs.datasets.penguins().dropna()
FORMULA = "sex ~ bill_depth_mm + body_mass_g"
FAIR = rs.metric_set(
    rs.accuracy,
    rs.demographic_parity("island"),
    rs.equal_opportunity("island"),
    rs.equalized_odds("species"),
)
R = reference("fairness")


def assert_same(ours, theirs, value=".estimate"):
    assert sorted(ours.columns) == sorted(theirs)
    assert list(ours[".metric"]) == theirs[".metric"]
    assert list(ours[".estimator"]) == theirs[".estimator"]
    assert_close(ours[value], theirs[value])


def test_frames_are_scored_as_in_yardstick(backend):
    birds = frame(BIRDS, backend)
    fit = rs.logistic_reg().fit_xy(birds[["bill_depth_mm", "body_mass_g"]], birds["sex"])
    assert_close(fit.tidy()["estimate"], R["terms"])
    scored = fit.augment(birds)
    assert_same(rs.metrics(scored, "sex", ".pred_class", ".pred_female"), R["metrics"])
    score = partial(pickle.loads(pickle.dumps(FAIR)), scored, "sex", ".pred_class")
    assert_same(score(), R["fair"])
    assert list(score()[".by"])[1:] == R["fair"][".by"][1:]
    assert_close(score(event_level="second")[".estimate"], R["second"])
    assert_close(score(case_weights="bill_length_mm")[".estimate"], R["weighted"])


def test_three_classes_are_averaged_as_in_yardstick():
    codes = np.digitize(BIRDS["flipper_length_mm"], [192, 206], right=True)
    three = BIRDS.assign(guess=BIRDS["species"].cat.categories[codes])
    makers = rs.demographic_parity, rs.equal_opportunity, rs.equalized_odds
    assert_same(rs.metric_set([m("sex") for m in makers])(three, "species", "guess"), R["three"])


def test_resampling_reads_a_column_that_is_no_predictor(backend):
    folds = rs.vfold_cv(frame(BIRDS, backend), v=3, seed=1)
    results = folds.fit_resamples(rs.logistic_reg(), FORMULA, metrics=FAIR)
    assert_same(results.collect_metrics(), R["resampled"], "mean")
    assert list(results.show_best("equal_opportunity")[".by"]) == ["island"]
    assert results.collect_metrics(type="wide").shape == (1, 5)


def test_inner_splits_read_their_own_rows():
    folds, metric = partial(rs.vfold_cv, v=2), rs.demographic_parity("island")
    nested = rs.nested_cv(BIRDS, folds, folds, seed=1)
    model, grid = rs.logistic_reg(penalty=rs.tune()), {"penalty": [0.01]}
    inner = nested.tune_grid(model, FORMULA, grid=grid, metrics=metric).collect_inner_metrics()
    alone = nested.inner_resamples[1].tune_grid(model, FORMULA, grid=grid, metrics=metric)
    assert_close(inner["mean"][1:], alone.collect_metrics()["mean"])


@pytest.mark.parametrize(("groups", "reason"), [("aaaa", "all of one g"), ("abab", "in one group")])
def test_a_gap_that_cannot_be_measured_is_missing(groups, reason):
    data = frame({"g": list(groups), "y": [1, 0, 1, 0], "p": [1, 0, 0, 1]}, "pandas")
    with pytest.warns(rs.ResamplrWarning, match=reason):
        assert np.isnan(rs.equal_opportunity("g")(data, "y", "p")[".estimate"].item())


def test_bad_input_is_named():
    with pytest.raises(rs.ColumnError, match="Did you mean 'island'"):
        rs.equalized_odds("iland")(BIRDS, "sex", "sex")
    with pytest.raises(rs.ArgumentError, match="needs the column 'island'"):
        rs.equalized_odds("island").vec([1, 0], [1, 0])
    with pytest.raises(rs.ArgumentError, match="name of a column"):
        rs.equalized_odds(BIRDS)
