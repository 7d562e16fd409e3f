import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import assert_close, floats, frame, quiet

FLOW = rs.workflow("mpg ~ wt + qsec + drat", rs.linear_reg())


@pytest.mark.parametrize(("case", "tested"), [(0, ["wt", "qsec", "drat"]), (1, ["qsec"])])
def test_coefficient_p_values_are_those_of_rs_permutations(case, tested, load, stored):
    expected = stored["permuted"][case]
    shuffles = rs.permutations(load("mtcars"), expected["column"], 99, apparent=True, seed=41)
    rows = [["", "wt", "qsec", "drat"].index(term) for term in tested]
    less, greater = (np.take(expected[side], rows) for side in ("less", "greater"))

    found = shuffles.permutation_test(FLOW)

    assert list(found["term"]) == tested
    assert list(found["n"]) == [99] * len(tested)
    for name in ("statistic", "null_mean"):
        assert_close(found[name], np.take(expected[name], rows))
    assert_close(found["p.value"], np.minimum(2 * np.minimum(less, greater), 1))
    assert_close(shuffles.permutation_test(FLOW, "less")["p.value"], less)
    assert_close(shuffles.permutation_test(FLOW, "greater")["p.value"], greater)


def test_a_predictor_shuffled_along_with_the_outcome_is_not_tested(load):
    found = rs.permutations(load("mtcars"), ["mpg", "wt"], 9, seed=1).permutation_test(FLOW)

    assert list(found["term"]) == ["qsec", "drat"]


@pytest.mark.parametrize(
    ("data", "formula", "model"),
    [
        ("airquality", "Ozone ~ Wind + Solar.R", rs.linear_reg()),
        ("infert", "case ~ age + induced", rs.logistic_reg()),
        ("mtcars", "mpg ~ 0 + scale(wt) + I(2 * scale(wt)) + qsec", rs.linear_reg()),
    ],
)
def test_a_workflow_agrees_with_a_function_that_refits_it(data, formula, model, load):
    flow = rs.workflow(formula, model)
    shuffles = rs.permutations(load(data), formula.split()[0], 15, seed=1)

    def statistics(split):
        table = flow.fit(split.analysis()).tidy()
        return {"term": table["term"], "estimate": floats(table["statistic"])}

    with quiet():
        found, plain = shuffles.permutation_test(flow), shuffles.permutation_test(statistics)

    for name in ("null_mean", "p.value"):
        assert_close(found[name], list(plain[name])[-len(found) :])


@pytest.mark.parametrize(
    ("outcome", "formula", "model"),
    [
        (lambda a: a > 0, "y ~ a + b", rs.logistic_reg()),
        (lambda a: a > 0, "y ~ 0 + a", rs.logistic_reg()),
        (lambda a: (a > 0) & (np.arange(60) % 4 > 0), "y ~ I(a > 0) + b", rs.logistic_reg()),
        (lambda a: (a > 0) * (1 + np.arange(60) % 4), "y ~ I(a > 0) + b", rs.poisson_reg()),
        (lambda a: np.array([*"uvw"])[np.digitize(a, [-0.4, 0.4])], "y ~ a + b", rs.multinom_reg()),
        (lambda a: 3 * a + 1, "y ~ a + b", rs.linear_reg()),
    ],
)
def test_a_perfect_predictor_is_seen_and_the_noise_beside_it_is_not(outcome, formula, model):
    a, b = np.random.default_rng(1).normal(size=(2, 60))
    shuffles = rs.permutations(pd.DataFrame({"a": a, "b": b, "y": outcome(a)}), "y", 49, seed=1)

    with quiet():
        found = shuffles.permutation_test(rs.workflow(formula, model))

    noise = found["term"] == "b"
    assert set(found["p.value"][~noise]) == {0.04}
    assert (found["p.value"][noise] > 0.2).all()


def test_shuffles_that_fit_exactly_tie_with_the_data():
    data = pd.DataFrame({"x": [0.1, 0.1, 0.7, 0.7], "y": [0.3, 0.3, 0.9, 0.9]})

    found = rs.permutations(data, "y", 600, seed=1).permutation_test(
        rs.workflow("y ~ x", rs.linear_reg()), "greater"
    )

    assert found["p.value"][0] == pytest.approx(1 / 6, abs=0.04)


def test_ties_count_against_the_observed_value(backend):
    data = frame({"y": np.arange(20) / 10, "x": np.arange(20)}, backend)
    shuffles = rs.permutations(data, "y", 30, seed=1)

    found = shuffles.permutation_test(lambda split: sum(split.analysis()["y"]), "greater")

    assert found["p.value"][0] == 1


def test_p_values_are_uniform_when_nothing_is_related():
    rng = np.random.default_rng(0)
    p_values = []
    for _ in range(20):
        data = pd.DataFrame(rng.normal(size=(60, 20))).add_prefix("x")
        shuffles = rs.permutations(data.assign(y=rng.exponential(size=60)), "y", 99, seed=rng)
        p_values += list(
            shuffles.permutation_test(rs.workflow("y ~ .", rs.linear_reg()))["p.value"]
        )

    assert np.mean(np.array(p_values) <= 0.1) == pytest.approx(0.1, abs=0.04)


def test_resampled_metrics_are_tested_for_being_better_than_chance(load):
    cars = load("mtcars")
    folds, shuffles = rs.vfold_cv(cars, 4, seed=1), rs.permutations(cars, "mpg", 19, seed=1)

    found = shuffles.permutation_test(FLOW, resamples=folds, metrics=[rs.rmse, rs.rsq_trad])

    plain = folds.fit_resamples(FLOW, metrics=[rs.rmse, rs.rsq_trad]).collect_metrics()
    assert list(found[".metric"]) == ["rmse", "rsq_trad"]
    assert list(found["alternative"]) == ["less", "greater"]
    assert_close(found["statistic"], plain["mean"])
    assert_close(found["p.value"], [0.05, 0.05])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d, p: rs.bootstraps(d).permutation_test(FLOW), "from permutations"),
        (lambda d, p: p.permutation_test(FLOW, "two-sided"), "'two.sided'"),
        (lambda d, p: p.permutation_test(FLOW, metrics=rs.rmse), "resamples=rs.vfold_cv"),
        (lambda d, p: p.permutation_test(FLOW, resamples=rs.vfold_cv(d, 2, 1, "am")), "stratified"),
        (lambda d, p: p.permutation_test(FLOW), "parts no term"),
    ],
)
def test_bad_input_names_the_fix(call, message, load):
    cars = load("mtcars")

    with pytest.raises(rs.ResamplrError, match=message):
        call(cars, rs.permutations(cars, "am", 5, seed=1))


def test_failed_fits_lower_n_and_are_noted(load):
    class Fussy(rs.Model):
        def task(self, source):
            if source.table.column("mpg").values[0] < 15:
                raise rs.ModelError("It starts too low.")
            return rs.linear_reg().task(source)

        def __getattr__(self, name):
            return getattr(rs.linear_reg(), name)

    shuffles = rs.permutations(load("mtcars"), ["mpg", "wt"], 40, seed=1)
    low = sum(split.analysis()["mpg"].to_list()[0] < 15 for split in shuffles)

    with pytest.warns(rs.ResamplrWarning, match="starts too low"):
        found = shuffles.permutation_test(rs.workflow("mpg ~ qsec + wt", Fussy()))

    assert found["n"][0] == 40 - low < 40


def test_survival_metrics_are_tested_at_each_time(censored):
    flow = rs.workflow("Surv(time, status) ~ x", rs.survival_reg())
    options = {"resamples": rs.vfold_cv(censored, v=3, seed=1), "eval_time": [0.5, 1]}

    found = rs.permutations(censored, "x", 9, seed=1).permutation_test(flow, **options)

    assert list(found[".metric"]) == ["brier_survival"] * 2
    assert list(found[".eval_time"]) == [0.5, 1]
    assert list(found["p.value"]) == [0.1, 0.1]
    assert_close(found["statistic"], flow.fit_resamples(**options).collect_metrics()["mean"])
