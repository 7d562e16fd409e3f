from functools import partial

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from resamplr.inference.margins import Margins
from tests.helpers import assert_close, floats, frame, quiet
from tests.inference.coverage import log_normal, normal

FORMULAS = {"a": "mpg ~ wt", "b": "mpg ~ wt + hp", "c": "mpg ~ qsec", "d": "mpg ~ hp"}


def score(folds, formula="mpg ~ wt", **options):
    with quiet():
        return folds.fit_resamples(rs.linear_reg(), formula, **options)


@pytest.fixture
def results(load):
    folds = rs.vfold_cv(load("mtcars"), 4, 5, seed=61)
    return {name: score(folds, formula) for name, formula in FORMULAS.items()}


def test_intervals_hold_the_corrected_ones_written_out_in_r(results, stored):
    expected = stored["compared"]

    found = rs.compare_models(results, metric="rmse")

    assert "".join(found["model"] + found["versus"]) == "abacadbcbdcd"
    assert_close(found[".estimate"], expected["estimate"])
    assert (floats(found["std_err"]) >= np.array(expected["std_err"]) - 1e-9).all()
    assert (floats(found["p.value"]) >= np.array(expected["none"]) - 1e-9).all()
    alone = rs.metric_intervals(results["a"], alpha=0.1)
    sides = [
        floats(found[".upper"] - found[".estimate"]),
        floats(found[".estimate"] - found[".lower"]),
    ]
    assert (np.min(sides, axis=0) >= np.array(expected["margin"]) - 1e-9).all()
    assert np.isclose(np.min(sides, axis=0), expected["margin"]).any()
    assert alone[".lower"][0] <= expected["alone"][0] + 1e-9
    assert alone[".upper"][0] >= expected["alone"][1] - 1e-9


@pytest.mark.parametrize("adjust", ["none", "bonferroni", "BH", "holm"])
def test_p_values_are_adjusted_as_in_r(adjust, results, stored, monkeypatch):
    monkeypatch.setattr(Margins, "p_values", lambda _: np.array(stored["compared"]["none"]))

    found = rs.compare_models(results, metric="rmse", adjust=adjust)

    assert_close(found["adj.p.value"], stored["compared"][adjust])


def test_an_interval_reaches_zero_at_its_own_p_value():
    folds = rs.vfold_cv(log_normal(150, np.random.default_rng(3)), 5, 3, seed=1)
    flows = {f: score(folds, f"y ~ {f}", metrics=rs.rmse) for f in ("a", "c", "a + b + c", "1")}
    compare = partial(rs.compare_models, flows, adjust="none")

    for k, p in enumerate(compare()["p.value"]):
        row = compare(alpha=p).iloc[k]
        assert min(abs(row[".lower"]), abs(row[".upper"])) < 1e-7


def constant_guess(folds, y, metric):
    """The interval of a model that predicts its mean, and the standard error of its rows."""
    data = pd.DataFrame({"y": y, "g": np.arange(len(y)) // 10})
    row = score(folds(data), "y ~ 1", metrics=metric).metric_intervals().iloc[0]
    return row, np.std((y - y.mean()) ** 2) / np.sqrt(len(y))


@pytest.mark.parametrize("n", [100, 4000])
@pytest.mark.parametrize("repeats", [1, 12])
def test_stratified_folds_do_not_hide_the_chance_in_a_rare_outcome(n, repeats):
    folds = partial(rs.vfold_cv, v=5, repeats=repeats, strata="y", seed=1)

    row, error = constant_guess(folds, 1.0 * (np.arange(n) % 10 == 0), squared_error)

    assert row["std_err"] == pytest.approx(error, rel=0.2)
    assert row[".upper"] - row[".estimate"] > 1.1 * (row[".estimate"] - row[".lower"]) > 0


@pytest.mark.parametrize(
    "folds",
    [
        partial(rs.group_vfold_cv, group="g", v=2, repeats=2, seed=1),
        partial(rs.sliding_window, lookback=99, assess_stop=150, step=150),
    ],
)
def test_groups_and_runs_of_time_are_resampled_whole(folds):
    y = np.repeat(np.tile([0.0, 0, 0, 0, 0, 0, 0, 0, 9, -9], 4), 10)

    row, error = constant_guess(folds, y, squared_error)

    assert row["std_err"] > 2.5 * error


def test_leave_one_out_has_an_interval_and_a_test(backend):
    folds = rs.loo_cv(frame(normal(80, np.random.default_rng(0)), backend))
    good, poor = (score(folds, f, metrics=rs.rmse) for f in ("y ~ a + b + c", "y ~ c"))

    alone, paired = good.metric_intervals(), rs.compare_models(good, poor)

    assert_close(alone[".estimate"], good.collect_metrics()["mean"])
    assert alone[".lower"][0] < 1 < alone[".upper"][0]
    rows = good.collect_predictions()
    squares = floats(rows["y"] - rows[".pred"]) ** 2
    delta = np.sqrt(squares.var() / 80 / squares.mean()) / 2
    assert alone["std_err"][0] == pytest.approx(np.sqrt(2) * delta, rel=0.1)
    assert alone["n"][0] == 80
    assert paired["p.value"][0] < 0.01


def test_a_model_without_errors_is_not_taken_to_be_perfect():
    data = pd.DataFrame({"x": np.tile([-1.0, 1], 30), "y": ["u", "v"] * 30})
    with quiet():
        results = rs.vfold_cv(data, 5, seed=1).fit_resamples(rs.logistic_reg(), "y ~ x")

    found = results.metric_intervals().set_index(".metric")

    assert found.loc["accuracy", ".lower"] == pytest.approx(0.025 ** (1 / 60), abs=0.005)
    assert found[".lower"].min() == 0 and found[".upper"].max() == 1
    assert found.loc["roc_auc", ".lower"] < 1


def test_intervals_draw_nothing_from_the_stream(results):
    rs.set_seed(1)
    first, rows = rs.metric_intervals(results["a"]), rs.bootstraps(results["a"].rset.data, 1)
    second = rs.metric_intervals(results["a"])

    assert_close(first[".upper"], second[".upper"])
    assert rows.fingerprint() == rs.bootstraps(rows.data, 1, seed=1).fingerprint()


def test_candidates_that_lost_a_race_are_compared_on_their_own_splits():
    folds = rs.vfold_cv(normal(200, np.random.default_rng(0)), 5, 4, seed=1)
    flow = rs.workflow("y ~ .", rs.linear_reg(penalty=rs.tune(), mixture=1))
    raced = flow.tune_race_anova(
        folds, grid={"penalty": [0.001, 0.002, 5]}, metrics=rs.rmse, seed=1
    )

    found = raced.compare_models()

    assert found["n"][0] > found["n"][1] == found["n"][2]
    assert found[".upper"].notna().all() and (found["p.value"][1:] < 0.05).all()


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


def test_models_are_compared_on_the_rows_that_all_scored(load):
    folds = rs.vfold_cv(load("airquality"), 3, seed=1)
    wind, ozone = (score(folds, f"Temp ~ {x}", metrics=rs.mae) for x in ("Wind", "Ozone"))

    with pytest.warns(rs.ResamplrWarning, match="27 of 70 rows"):
        found = rs.compare_models(wind, ozone)

    one, other = (r.collect_predictions() for r in (wind, ozone))
    gaps = np.subtract(*(np.abs(floats(t[".pred"] - t["Temp"])) for t in (one, other)))
    assert_close(found[".estimate"], [pd.Series(gaps).groupby(list(one["id"])).mean().mean()])


def test_slices_of_one_row_have_an_interval_around_their_pooled_score():
    slices = rs.sliding_window(normal(300, np.random.default_rng(0)), lookback=99)
    results = score(slices, "y ~ a + b + c")

    found = results.metric_intervals()

    assert_close(found[".estimate"], results.collect_metrics()["mean"])
    assert 0.75 < found[".lower"][0] < 1 < found[".upper"][0] < 1.25


def test_scores_of_whole_splits_get_the_interval_of_the_splits():
    folds = rs.vfold_cv(rs.datasets.towns(), 5, seed=1)
    results = folds.fit_resamples(rs.heuristics.ttb(), "Population ~ . - Name")

    error = results.metric_intervals()["std_err"]

    assert_close(error, results.collect_metrics()["std_err"] * np.sqrt(1 + 5 / 4))


def test_splits_that_hold_out_nothing_have_no_interval():
    data = normal(30, np.random.default_rng(0)).assign(g=np.arange(30) % 2)
    results = score(rs.group_bootstraps(data, "g", 20, seed=1), "y ~ a", metrics=rs.rmse)
    empty = [i for i, split in enumerate(results.rset) if not len(split.out_id)]

    assert results.metric_intervals()[".upper"].notna().all()
    assert score(results.rset[empty], "y ~ a").metric_intervals()[".upper"].isna().all()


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
        (
            lambda d, r: score(
                r.rset, control=rs.control_resamples(save_pred=False)
            ).metric_intervals(),
            "save_pred",
        ),
        (lambda d, r: rs.metric_intervals(score(r.rset[:1])), "several splits"),
    ],
)
def test_bad_input_names_the_fix(call, message, load):
    cars = load("mtcars")

    with pytest.raises(rs.ResamplrError, match=message):
        call(cars, score(rs.vfold_cv(cars, 4, seed=1)))
