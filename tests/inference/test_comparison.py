from functools import partial

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import assert_close, quiet

FORMULAS = {"a": "mpg ~ wt", "b": "mpg ~ wt + hp", "c": "mpg ~ qsec", "d": "mpg ~ hp"}


def score(folds, formula="mpg ~ wt", **options):
    with quiet():
        return folds.fit_resamples(rs.linear_reg(), formula, **options)


@pytest.fixture
def results(load):
    folds = rs.vfold_cv(load("mtcars"), 4, 5, seed=61)
    return {name: score(folds, formula) for name, formula in FORMULAS.items()}


def test_differences_and_adjustments_are_those_written_out_in_r(results, stored):
    expected = stored["compared"]

    for adjust in ("none", "bonferroni", "BH", "holm"):
        found = rs.compare_models(results, metric="rmse", adjust=adjust)
        assert_close(found["adj.p.value"], expected[adjust])

    assert "".join(found["model"] + found["versus"]) == "abacadbcbdcd"
    assert_close(found[".estimate"], expected["estimate"])
    assert_close(found["std_err"], expected["std_err"])
    assert_close(found["p.value"], expected["none"])
    assert_close(found[".upper"] - found[".estimate"], expected["margin"])
    alone = rs.metric_intervals(results["a"], alpha=0.1)
    assert_close([alone[".lower"][0], alone[".upper"][0]], expected["alone"])


def test_a_dict_a_list_and_a_workflow_set_compare_alike(results):
    flows = rs.workflow_set(FORMULAS, {"lm": rs.linear_reg()})

    named, listed = rs.compare_models(results), rs.compare_models(*results.values())
    together = flows.fit_resamples(results["a"].rset).compare_models()

    assert [table["model"][0] for table in (named, listed, together)] == ["a", "model1", "a_lm"]
    assert list(named[".metric"]) == ["rmse"] * 6 + ["rsq"] * 6
    assert_close(listed["p.value"], named["p.value"])
    assert_close(together["p.value"], named["p.value"])


def test_tuned_candidates_are_compared_with_a_reference(load):
    flow = rs.workflow("mpg ~ .", rs.linear_reg(penalty=rs.tune(), mixture=0))
    tuned = flow.tune_grid(rs.vfold_cv(load("mtcars"), 4, seed=1), grid={"penalty": [1, 10, 100]})
    best = tuned.select_best(metric="rmse")[".config"][0]

    found = tuned.compare_models(metric=rs.rmse, reference=best)

    assert list(found["versus"]) == [best] * 2
    assert min(found[".estimate"]) > 0
    assert list(tuned.metric_intervals()["penalty"]) == [1, 1, 10, 10, 100, 100]


def test_one_model_written_two_ways_does_not_differ(results):
    same = score(results["a"].rset, "mpg ~ I(wt / 3 + 7)")

    assert list(rs.compare_models(results["a"], same)["p.value"]) == [1, 1]


def test_repeats_shrink_std_err_but_not_the_corrected_error(load):
    few, many = (score(rs.vfold_cv(load("mtcars"), 5, n, seed=1)) for n in (4, 100))

    assert many.collect_metrics()["std_err"][0] < 0.25 * few.collect_metrics()["std_err"][0]
    assert rs.metric_intervals(many)["std_err"][0] > 0.8 * rs.metric_intervals(few)["std_err"][0]


def test_overlapping_windows_do_not_shrink_the_error():
    data = pd.DataFrame({"y": np.random.default_rng(0).normal(size=900)})
    windows = partial(rs.sliding_window, data, lookback=499, assess_stop=20)

    apart, overlapping = (
        rs.metric_intervals(score(windows(step=step), "y ~ 1", metrics=rs.mae))["std_err"][0]
        for step in (20, 1)
    )

    assert overlapping == pytest.approx(apart, rel=0.25)


@rs.numeric_metric(direction="minimize")
def squared_error(truth, estimate, case_weights):
    return np.mean((truth - estimate) ** 2)


def test_corrected_intervals_cover_near_their_nominal_rate_and_plain_ones_do_not():
    # With normal data, least squares on p of m rows' predictors has a known expected error.
    def expected_error(variance, p, m=160):
        return variance * (1 + 1 / m) * (m - 2) / (m - p - 2)

    rng, covered = np.random.default_rng(0), []
    one, other = expected_error(1.25, 1), expected_error(1.64, 1)
    for _ in range(250):
        a, b, noise = rng.normal(size=(3, 200))
        data = pd.DataFrame({"a": a, "b": b, "y": 0.8 * a + 0.5 * b + noise})
        folds = rs.vfold_cv(data, v=5, repeats=6, seed=rng)
        first, second = (score(folds, f, metrics=squared_error) for f in ("y ~ a", "y ~ b"))
        alone, paired = rs.metric_intervals(first), rs.compare_models(first, second)
        plain = first.collect_metrics()
        covered.append(
            [
                alone[".lower"][0] < one < alone[".upper"][0],
                paired[".lower"][0] < one - other < paired[".upper"][0],
                abs(plain["mean"][0] - one) < 2.05 * plain["std_err"][0],
            ]
        )

    alone, paired, plain = np.mean(covered, axis=0)
    assert 0.92 <= alone <= 0.985
    assert 0.92 <= paired <= 0.985
    assert plain < 0.7


def test_models_scored_on_different_rows_are_noted(load):
    folds = rs.vfold_cv(load("airquality"), 3, seed=1)

    with pytest.warns(rs.ResamplrWarning, match="different rows"):
        rs.compare_models(score(folds, "Temp ~ Wind"), score(folds, "Temp ~ Ozone"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d, r: rs.compare_models(r), "metric_intervals"),
        (lambda d, r: rs.compare_models(r, d), "results of fit_resamples"),
        (
            lambda d, r: rs.compare_models(r, score(rs.vfold_cv(d, 4, seed=2))),
            "different resamples",
        ),
        (lambda d, r: rs.compare_models(r, score(r.rset, "log(mpg) ~ wt")), "same scale"),
        (lambda d, r: rs.compare_models(r, score(r.rset, metrics=rs.mae)), "no metric in common"),
        (lambda d, r: rs.compare_models(r, r, metric="rsme"), "Did you mean 'rmse'"),
        (lambda d, r: rs.compare_models(r, r, reference="lm"), "'model1', 'model2'"),
        (lambda d, r: rs.metric_intervals(score(rs.loo_cv(d))), "several splits"),
        (lambda d, r: rs.metric_intervals(score(r.rset[:1])), "several splits"),
    ],
)
def test_bad_input_names_the_fix(call, message, load):
    cars = load("mtcars")

    with pytest.raises(rs.ResamplrError, match=message):
        call(cars, score(rs.vfold_cv(cars, 4, seed=1)))
