"""Cox and parametric models of censored times, beside R's survival and glmnet."""

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import assert_close, floats, frame, quiet, reference

R = reference("survival")
TRIAL = rs.datasets.trial()
FORMULA = "Surv(time, status) ~ arm + age + stage"


def cats(backend, rows=None):
    data = pd.DataFrame(R["data"])
    data = data if rows is None else (data if rows == "all" else data.iloc[rows]).dropna()
    return frame({name: data[name].to_numpy() for name in data}, backend)


def agree(found, expected):
    for name in set(found.columns) & set(expected) - {"term"}:
        np.testing.assert_allclose(
            floats(found[name]), floats(expected[name]), rtol=1e-6, atol=1e-7, err_msg=name
        )


@pytest.mark.parametrize("case", R["cox"], ids=lambda case: case["formula"])
def test_cox_is_coxph(case, backend):
    spec = rs.proportional_hazards().set_engine("survival", ties=case["ties"])
    with quiet():
        fit = spec.fit(case["formula"], cats(backend), case_weights=case["weights"] or None)
    new, tidy = cats(backend, [1, 2, 6, 7, 19]), fit.butcher().tidy(conf_int=True)

    assert list(tidy.columns) == list(case["tidy"])
    assert list(tidy["term"]) == case["tidy"]["term"]
    agree(tidy, case["tidy"])
    agree(fit.glance(), {k: v for k, v in case["glance"].items() if k != "nobs"})
    assert_close(fit.predict(new)[".pred_time"], case["time"])
    assert_close(fit.predict(new, type="linear_pred")[".pred_linear_pred"], case["linear"])
    curves = fit.predict(new, type="survival", eval_time=R["times"])
    assert list(curves.columns) == [".row", ".eval_time", ".pred_survival"]
    assert_close(curves[".pred_survival"], case["survival"])


@pytest.mark.parametrize("case", R["parametric"], ids=lambda case: case["dist"])
def test_survival_reg_is_survreg(case, backend):
    spec, new = rs.survival_reg(dist=case["dist"]), cats(backend, [1, 2, 6, 7, 19])
    with quiet():
        fit = spec.fit(case["formula"], cats(backend), case_weights=case["weights"] or None)

    assert list(fit.tidy()["term"]) == case["tidy"]["term"]
    agree(fit.tidy(), case["tidy"])
    agree(fit.butcher().glance(), case["glance"])
    assert_close(fit.tidy(vcov="HC0")["std.error"], case["robust"])
    assert_close(fit.predict(new)[".pred_time"], np.exp(case["linear"]))
    for kind in ("survival", "hazard"):
        assert_close(fit.predict(new, kind, eval_time=R["times"][1:])[f".pred_{kind}"], case[kind])
    assert set(fit.predict(new, "survival", eval_time=0)[".pred_survival"]) == {1}


@pytest.mark.parametrize("case", R["penalised"], ids=lambda case: str(case["penalty"]))
def test_the_penalty_is_glmnets(case):
    formula = "Surv(week, status) ~ north + sex + health + east"
    formula += " + strata(pen > 10)" * case["strata"]
    spec = rs.proportional_hazards(penalty=1, mixture=case["mixture"])

    fit = spec.fit(formula, cats("pandas", "all"), case_weights="w").at_penalty(case["penalty"])

    assert_close(fit.tidy()["estimate"], case["estimate"], 1e-5)


def test_terms_are_tested_and_clustered_as_in_r():
    data = cats("pandas", "all")
    fit = rs.proportional_hazards().fit("Surv(week, status) ~ north + sex + health", data)
    sites = data["pen"].nunique()

    assert_close(fit.anova()["logLik"], R["anova"]["loglik"])
    assert_close(fit.anova()["p.value"], R["anova"]["Pr(>|Chi|)"])
    agree(fit.drop1(), R["drop1"])
    adjusted = np.array(R["clustered"]) * np.sqrt(sites / (sites - 1))  # as vcovCL
    with quiet():
        assert_close(fit.tidy(cluster="pen")["std.error"], adjusted)


def test_an_exponential_fit_is_tested_against_a_weibull():
    fits = [rs.survival_reg(dist=dist).fit(FORMULA, TRIAL) for dist in ("exponential", "weibull")]
    assert rs.anova(*fits)["df"][1] == 1


def test_mean_times_on_many_events_are_the_areas_under_the_curves():
    rng = np.random.default_rng(1)
    x = rng.normal(size=1500)
    data = pd.DataFrame({"x": x, "time": rng.exponential(np.exp(2 * x))})
    fit, times = rs.proportional_hazards().fit("Surv(time) ~ x", data), np.sort([0, *data["time"]])

    curves = fit.predict(data[:20], "survival", eval_time=times[:-1])[".pred_survival"]

    areas = curves.to_numpy().reshape(20, -1) @ np.diff(times)
    assert_close(fit.predict(data[:20])[".pred_time"], areas)


@pytest.mark.parametrize("spec", [rs.proportional_hazards(), rs.survival_reg()], ids=["cox", "aft"])
def test_offsets_aliases_and_scales(spec):
    data = TRIAL.assign(twice=2 * TRIAL["age"], far=1e6 + TRIAL["age"] / 10, one=0.1)
    plain = spec.fit("Surv(time, status) ~ age", data)

    aliased = spec.fit("Surv(time, status) ~ age + twice + one", data).tidy().set_index("term")
    shifted = spec.fit("Surv(time, status) ~ far + offset(age / 50)", data)

    assert aliased["estimate"][["twice", "one"]].isna().all()
    assert_close(shifted.predict(data)[".pred_time"], plain.predict(data)[".pred_time"])


@pytest.mark.parametrize("spec", [rs.proportional_hazards(), rs.survival_reg()], ids=["cox", "aft"])
def test_a_level_without_events_is_a_note(spec):
    data = TRIAL.assign(spared=(TRIAL["status"] == 0) & (TRIAL["age"] > 70))
    with pytest.warns(rs.ResamplrWarning, match="'sparedTRUE' may be infinite"):
        spec.fit("Surv(time, status) ~ age + spared", data)


def test_a_recipe_takes_surv_as_its_outcome(backend):
    data, cox = rs.datasets.trial(backend), rs.proportional_hazards()
    recipe = rs.recipe("Surv(time, status == 1) ~ .", data).step_normalize(rs.all_numeric())
    stratified = "Surv(time, status == 1) ~ age + strata(site)"
    flow = rs.workflow().add_recipe(recipe).add_model(cox, formula=stratified)

    for fit, formula in [
        (cox.fit(recipe, data), "Surv(time, status) ~ ."),
        (flow.fit(data), stratified),
    ]:
        found, expected = (f.augment(data, eval_time=9) for f in (fit, cox.fit(formula, data)))
        for name in (".pred_time", ".pred_survival", ".weight_censored"):
            assert_close(found[name], expected[name])
        assert len(fit.predict(data[list(data.columns)[2:]])) == 600
    baked = recipe.prep().bake(data)
    assert list(baked.columns)[-2:] == ["time", "status"]
    assert_close(baked["time"], data["time"])


def test_gaps_and_new_strata_give_missing_predictions():
    fit = rs.proportional_hazards().fit("Surv(time, status) ~ age + strata(site)", TRIAL)
    new = pd.DataFrame({"age": [60, None, 60], "site": ["east", "east", "south"]})
    with pytest.warns(rs.ResamplrWarning, match="stratum never seen"):
        curves = fit.predict(new, "survival", eval_time=[5, 9])
    assert curves[".pred_survival"].isna().tolist() == [False] * 2 + [True] * 4


def test_the_outcome_is_read_back(backend):
    data = frame({"t": [0.0, 2, 3, None], "s": [1, 2, 1, 2]}, backend)
    assert_close(rs.extract_surv_time("Surv(t, s) ~ .", data), [0, 2, 3, None])
    assert_close(rs.extract_surv_status(data, "Surv(t, event = s)"), [0, 1, 0, None])
    assert_close(rs.extract_surv_status(rs.survival_reg().fit(FORMULA, TRIAL)), TRIAL["status"])


@pytest.mark.parametrize(
    ("spec", "formula", "message"),
    [
        (rs.survival_reg(), "Surv(time - 5, status) ~ age", "cannot be negative"),
        (rs.survival_reg(), "Surv(time, status + (age > 60)) ~ age", "holds '0', '1', '2'"),
        (rs.survival_reg(), "Surv(time, arm) ~ age", 'status == "control"'),
        (rs.survival_reg(), "Surv(arm, status) ~ age", "must be numbers"),
        (rs.survival_reg(), "Surv(floor(time), status) ~ age", "a time of 0"),
        (rs.survival_reg(), "Surv(age, time, status) ~ arm", "censored on the right"),
        (rs.survival_reg(), "Surv(time, status) ~ strata(arm)", "proportional_hazards"),
        (rs.survival_reg(), "time ~ age", "needs censored times"),
        (rs.proportional_hazards(), "Surv(time, status > 1) ~ age", "no events"),
        (rs.proportional_hazards(), "Surv(time, status) ~ (1 | site)", "random effect"),
        (rs.proportional_hazards(mixture=1), FORMULA, "needs a `penalty`"),
        (rs.linear_reg(), FORMULA, "cannot model the censored times"),
        (rs.linear_reg(), "log(Surv(time, status)) ~ age", "whole left side"),
        (rs.linear_reg(), "age ~ Surv(time, status)", "whole left side"),
    ],
)
def test_bad_input_is_named(spec, formula, message):
    with pytest.raises(rs.ResamplrError, match=message):
        spec.fit(formula, TRIAL)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"type": "survival"}, "needs the times"),
        ({"eval_time": 3}, "needs type="),
        ({"type": "survival", "eval_time": [-1]}, "eval_time"),
        ({"type": "survival", "eval_time": []}, "empty"),
    ],
)
def test_bad_predictions_are_named(options, message):
    with pytest.raises(rs.ResamplrError, match=message):
        rs.proportional_hazards().fit(FORMULA, TRIAL).predict(TRIAL, **options)


def test_the_distribution_is_tuned():
    folds = rs.vfold_cv(TRIAL, v=2, seed=1)
    results = folds.tune_grid(rs.survival_reg(dist=rs.tune()), FORMULA, eval_time=12, seed=1)
    assert len(set(results.collect_metrics()["dist"])) == 4


@pytest.mark.parametrize(
    "spec",
    [rs.proportional_hazards(), rs.proportional_hazards(penalty=1e-3), rs.rand_forest(trees=20)],
    ids=["cox", "glmnet", "forest"],
)
def test_a_smoothed_hazard_is_near_the_true_one(spec, backend):
    rng = np.random.default_rng(1)
    x = rng.integers(2, size=20_000)
    time, end = np.sqrt(rng.exponential(size=len(x)) / (1 + x)), rng.uniform(0, 3, len(x))
    data = frame({"t": np.minimum(time, end), "event": time < end, "x": x}, backend)
    fit = spec.fit("Surv(t, event) ~ x", data, seed=1)
    found = fit.predict(frame({"x": [0, 1]}, backend), type="hazard", eval_time=[0.4, 0.8, 5])
    truth = np.outer([1, 2], [0.8, 1.6, np.nan]).ravel()
    np.testing.assert_allclose(found[".pred_hazard"].to_numpy(), truth, rtol=0.12)
