import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsRegressor

import resamplr as rs
from tests.helpers import assert_close, floats, frame, quiet, reference

METHODS = ["int_pctl", "int_t", "int_bca"]
MODELS = {"gaussian": rs.linear_reg, "binomial": rs.logistic_reg, "poisson": rs.poisson_reg}
LIMITS = [".lower", ".estimate", ".upper"]


def assert_same(actual, expected, tolerance=1e-6):
    assert list(actual.columns) == list(expected)
    for name in ("term", ".method"):
        assert list(actual[name]) == list(expected[name])
    for name in [*LIMITS, ".alpha"]:
        assert_close(actual[name], expected[name], tolerance)


def mean_of(column):
    return lambda split: split.analysis()[column].mean()


@pytest.mark.parametrize("case", reference("inference")["intervals"], ids=lambda c: c["formula"])
def test_coefficient_intervals_are_rsamples(case, load):
    data, flow = load(case["data"]), rs.workflow(case["formula"], MODELS[case["family"]]())
    flow = flow.add_case_weights(case["weights"]) if case["weights"] else flow
    if case["group"]:
        boots = rs.group_bootstraps(data, case["group"], 120, seed=case["seed"])
    else:
        boots = rs.bootstraps(data, 120, strata=case["strata"], seed=case["seed"])

    for method in METHODS:
        with quiet():
            found = getattr(boots, method)(flow, alpha=case["alpha"])

        assert type(found) is type(data)
        loose = method == "int_t" and case["family"] != "gaussian"  # R's errors lag one step
        assert_same(found, case[method], 1e-4 if loose else 1e-6)


def by_gearbox(split):
    cars = split.analysis()
    mpg, manual = floats(cars["mpg"]), floats(cars["am"])
    sides = list(dict.fromkeys(manual))
    parts = [mpg[manual == side] for side in sides]
    return {
        "term": "mpg",
        ".am": sides,
        "estimate": [part.mean() for part in parts],
        "std_err": [part.std(ddof=1) / np.sqrt(len(part)) for part in parts],
    }


@pytest.mark.parametrize("mapped", [False, True])
def test_a_function_or_its_frame_gives_rsamples_intervals_and_draws(mapped, load, stored):
    rs.set_seed(21)
    boots = rs.bootstraps(load("mtcars"), 100, apparent=True)
    statistics = boots.map(by_gearbox) if mapped else by_gearbox

    for method in METHODS:
        options = {"fn": by_gearbox} if mapped and method == "int_bca" else {}
        with quiet():
            found = getattr(rs, method)(boots, statistics, **options)

        assert_same(found, stored["grouped"][method])
        assert_close(found[".am"], stored["grouped"][method][".am"])
    assert rs.bootstraps(load("mtcars"), 1)[0].in_id.tolist() == stored["grouped"]["next_rows"]


def test_reg_intervals_are_rsamples(load, stored):
    cars, expected = load("mtcars"), stored["regression"]

    assert_same(cars.pipe(rs.reg_intervals, "mpg ~ wt + disp", seed=31), expected["default"])
    assert_same(
        rs.reg_intervals(
            "mpg ~ wt + disp", cars, type="percentile", filter=None, alpha=0.1, seed=32
        ),
        expected["percentile"],
    )
    assert_same(
        rs.reg_intervals(
            "case ~ age + induced", load("infert"), "glm", times=500, family="binomial", seed=33
        ),
        expected["glm"],
        1e-4,
    )


def test_kept_replicates_are_the_fits_to_each_resample(load):
    cars = load("mtcars")

    found = rs.reg_intervals("mpg ~ wt + hp", cars, times=500, keep_reps=True, seed=1)

    rows = rs.bootstraps(cars, 500, seed=1)[2].analysis()
    fit = rs.linear_reg().fit("mpg ~ wt + hp", rows).tidy()
    assert (len(found), found["id"][502], found["term"][502]) == (1000, "Bootstrap003", "wt")
    for name in ("estimate", "std.error"):
        assert found[name][502] == pytest.approx(fit[name][1])


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_wide_and_aliased_designs_agree_with_one_fit_at_a_time(family):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(200, 42))).add_prefix("x")
    data = data.assign(twice=2 * data["x0"], last=rng.normal(size=200), y=rng.poisson(9, 200))
    flow, boots = rs.workflow("y ~ .", MODELS[family]()), rs.bootstraps(data, 8, seed=1)

    with quiet():
        batched = boots.int_t(flow)
        plain = boots.int_t(lambda split: flow.fit(split.analysis()).tidy())

    assert batched.set_index("term").loc["twice", LIMITS].isna().all()
    np.testing.assert_allclose(batched[LIMITS], plain[LIMITS], atol=1e-5)


def test_a_resample_without_the_reference_level_does_not_pollute_the_contrasts():
    rng = np.random.default_rng(0)
    level = np.repeat(["a", "b", "c"], [2, 30, 30])
    x = rng.normal(size=62)
    y = x + np.where(level == "a", 0, 100) + rng.normal(size=62)
    boots = rs.bootstraps(pd.DataFrame({"y": y, "x": x, "g": level}), 60, seed=1)
    flow = rs.workflow("y ~ x + g", rs.linear_reg())

    with pytest.warns(rs.ResamplrWarning, match="cannot determine '\\(Intercept\\)', 'gb', 'gc'"):
        found = boots.int_pctl(flow).set_index("term")
    with quiet():
        naive = boots.int_pctl(lambda split: flow.fit(split.analysis()).tidy()).set_index("term")

    assert naive.loc["gc", ".lower"] < 1 < 95 < found.loc["gc", ".lower"]
    assert_close(found.loc["x", LIMITS], naive.loc["x", LIMITS])


def test_a_row_that_dominates_the_fit_leaves_the_jackknife_right():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.normal(size=30), "lone": np.arange(30) == 3})
    data["y"] = data["x"] + rng.exponential(size=30)
    boots, flow = rs.bootstraps(data, 50, seed=1), rs.workflow("y ~ x + lone", rs.linear_reg())

    with quiet():
        fast = boots.int_bca(flow)
        plain = boots.int_bca(lambda split: flow.fit(split.analysis()).tidy())

    np.testing.assert_allclose(fast[LIMITS], plain[LIMITS])


def test_penalised_models_and_recipes_are_fitted_as_they_are(load):
    cars = load("mtcars")
    boots = rs.bootstraps(cars, 10, seed=1)
    scaled = rs.recipe("mpg ~ wt + hp", cars).step_normalize("wt")

    for flow in (
        rs.workflow("mpg ~ wt + hp", rs.linear_reg(penalty=1, mixture=0)),
        rs.workflow(scaled, rs.linear_reg()),
    ):
        with quiet():
            found = boots.int_pctl(flow)
            plain = boots.int_pctl(lambda split, flow=flow: flow.fit(split.analysis()).tidy())

        assert_close(found[".lower"], plain[".lower"])


def test_any_model_with_a_tidy_fit_has_intervals(load):
    flow = rs.workflow("mpg ~ wt + hp", rs.heuristics.ttb())

    with quiet():
        found = rs.bootstraps(load("mtcars"), 5, seed=1).int_pctl(flow)

    assert set(found[found.columns[0]]) == {"wt", "hp"}


def test_a_jackknife_past_the_limit_is_refused_unless_it_has_a_closed_form():
    boots = rs.bootstraps(pd.DataFrame({"y": np.arange(40_000.0) % 7}), 20, seed=1)

    with pytest.raises(rs.LimitError, match="int_pctl"):
        boots.int_bca(mean_of("y"))
    with quiet():
        found = boots.int_bca(rs.workflow("y ~ 1", rs.linear_reg()))

    assert found[".lower"][0] < 3 < found[".upper"][0]


def test_numbers_dicts_and_metric_frames_are_statistics(load):
    boots = rs.bootstraps(load("mtcars"), 20, seed=1)
    means = [split.analysis()["mpg"].mean() for split in boots]

    with quiet():
        number = boots.int_pctl(mean_of("mpg"))
        named = boots.int_pctl(lambda s: {"wt": mean_of("wt")(s), "mpg": mean_of("mpg")(s)})
        scored = boots.int_pctl(lambda split: rs.rmse(split.analysis(), "mpg", "qsec"))

    assert (list(number["term"]), list(named["term"])) == (["value"], ["mpg", "wt"])
    assert number[".upper"][0] == named[".upper"][0] == pytest.approx(np.quantile(means, 0.975))
    assert list(scored.columns)[:3] == [".metric", ".estimator", ".lower"]


def test_resamples_with_no_rows_out_of_the_bag_still_count(backend):
    data = frame({"g": np.repeat(list("abcd"), 3), "y": np.arange(12.0)}, backend)
    with quiet():
        boots = rs.group_bootstraps(data, "g", 25, seed=2)

        found = boots.int_pctl(rs.workflow("y ~ 1", rs.linear_reg()))

    assert any(len(split.out_id) == 0 for split in boots)
    assert found[".estimate"][0] == pytest.approx(np.mean([mean_of("y")(s) for s in boots]))


def test_few_resamples_and_undefined_limits_give_one_warning(load):
    with pytest.warns(rs.ResamplrWarning) as seen:
        found = rs.bootstraps(load("mtcars"), 10, seed=1).int_bca(lambda split: 1.0)

    assert len(seen) == 1
    assert "should have 1,000" in str(seen[0].message)
    assert "interval is missing for 'value'" in str(seen[0].message)
    assert np.isnan(floats(found[".lower"])[0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d, b: rs.vfold_cv(d).int_pctl(len), "not one from vfold_cv"),
        (lambda d, b: rs.int_pctl(d, len), "needs an rset"),
        (lambda d, b: b.int_pctl("models"), "no columns of results"),
        (lambda d, b: b.int_pctl(rs.linear_reg()), "give a workflow"),
        (lambda d, b: b.int_pctl(mean_of("mpg"), alpha=95), "write 0.95"),
        (lambda d, b: b.int_pctl(lambda split: "text"), "no numbers"),
        (lambda d, b: b.int_pctl(lambda split: [1, 2]), "several values"),
        (lambda d, b: b.int_pctl(lambda split: np.nan), "Every statistic is missing"),
        (lambda d, b: b.int_pctl(d), "no `id` column"),
        (lambda d, b: b.int_pctl(rs.vfold_cv(d).map(mean_of("wt"))), "ids that the rset lacks"),
        (lambda d, b: b.int_pctl(rs.workflow("mpg ~ wt", KNeighborsRegressor())), "coefficients"),
        (lambda d, b: b.int_t(mean_of("mpg")), "standard error"),
        (lambda d, b: b.int_t(b.map(by_gearbox)), "apparent=True"),
        (lambda d, b: b.int_bca(b.map(by_gearbox)), "`fn`"),
        (lambda d, b: rs.block_bootstraps(d, times=5).int_bca(mean_of("wt")), "dependent rows"),
        (lambda d, b: rs.reg_intervals("mpg ~ wt", d, "coxph"), "model_fn"),
        (lambda d, b: rs.reg_intervals("am ~ wt", d, family="binomial"), 'model_fn="glm"'),
        (lambda d, b: rs.reg_intervals("mpg ~ 1", d, times=5), "keeps no term"),
    ],
)
def test_bad_input_names_the_fix(call, message, load):
    cars = load("mtcars")

    with pytest.raises(rs.ResamplrError, match=message):
        call(cars, rs.bootstraps(cars, 5, seed=1))


def test_workers_give_the_same_coefficients(monkeypatch):
    monkeypatch.setattr("resamplr.evaluation.running.workers._WORTH_STARTING", 0)
    birds = rs.datasets.penguins().dropna()
    flow = rs.workflow("body_mass_g ~ bill_depth_mm", rs.linear_reg(penalty=1, mixture=0))
    boots = rs.bootstraps(birds, 12, seed=1)

    with quiet():
        one, two = (boots.int_pctl(flow, n_jobs=jobs) for jobs in (1, 2))

    assert_close(one[".upper"], two[".upper"])


@pytest.mark.parametrize(
    ("formula", "model"),
    [
        ("y ~ f | x", rs.poisson_reg().set_engine("hurdle")),
        ("y ~ f + (1 | g)", rs.linear_reg().set_engine("lmer")),
    ],
)
def test_a_draw_that_lacks_a_level_keeps_the_other_coefficients(formula, model):
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.normal(size=60), "y": rng.poisson(2, 60), "g": [*"abcdef"] * 10})
    data = data.assign(f=["z"] + ["a"] * 59, y=[3, *data["y"][1:]])
    with pytest.warns(rs.ResamplrWarning, match="cannot determine") as said:
        rs.bootstraps(data, 12, seed=2).int_pctl(rs.workflow(formula, model))
    assert "this model does not fit" not in str(said[0].message)
