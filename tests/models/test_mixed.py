"""Mixed models as users meet them: resampled, on new groups, and with bad input."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag

import resamplr as rs
from tests.helpers import assert_close, frame, quiet

LMER = rs.linear_reg().set_engine("lmer")
LOGIT, POISSON = rs.logistic_reg().set_engine("glmer"), rs.poisson_reg().set_engine("glmer")
FORMULA = "y ~ x + (1 | g)"


def grouped(groups=30, size=8, seed=1):
    rng = np.random.default_rng(seed)
    g, x = np.arange(groups).repeat(size), rng.normal(size=groups * size)
    eta = 0.5 * x + rng.normal(size=groups)[g] + 0.6 * rng.normal(size=groups)[g] * x
    return pd.DataFrame(
        {
            "y": eta + rng.normal(size=len(g)),
            "won": eta + rng.logistic(size=len(g)) > 0,
            "count": rng.poisson(np.exp(eta + 0.5 * rng.normal(size=len(g)))),
            "x": x,
            "g": [f"g{i}" for i in g],
            "h": rng.integers(6, size=len(g)),
            "row": np.arange(len(g)),
        }
    )


DATA = grouped()


def test_a_new_group_is_predicted_at_the_population_level(backend):
    fit = LMER.fit("y ~ x + (x | g)", frame(DATA, backend))
    new = frame({"x": [2.0, 2.0, 2.0], "g": ["g3", "elsewhere", None]}, backend)
    with pytest.warns(rs.ResamplrWarning, match="never saw, in 1 row.*population level"):
        found = fit.predict(new)[".pred"]
    fixed, own = fit.tidy(effects="fixed"), fit.tidy(effects="ran_coefs")
    own = np.asarray(own["estimate"])[np.asarray(own["level"]) == "g3"]
    assert_close(found, [own @ [1, 2], np.asarray(fixed["estimate"]) @ [1, 2], np.nan])


def test_grouped_folds_score_new_groups_and_plain_folds_known_ones():
    def rmse(folds, **options):
        with quiet():
            return folds.fit_resamples(LMER, FORMULA, metrics=rs.rmse, **options).collect_metrics()

    plain = rmse(rs.vfold_cv(DATA, v=4, seed=1))
    assert plain["mean"].item() < rmse(rs.group_vfold_cv(DATA, "g", v=4, seed=1))["mean"].item()
    assert plain.equals(rmse(rs.vfold_cv(DATA, v=4, seed=1), n_jobs=2))


@pytest.mark.parametrize(("spec", "outcome"), [(LMER, "y"), (POISSON, "count")])
def test_a_group_that_the_bootstrap_draws_twice_is_two_groups(spec, outcome):
    boots, formula = rs.group_bootstraps(DATA, "g", times=2, seed=1), f"{outcome} ~ x + (1 | g)"
    with quiet():
        found = boots.int_pctl(rs.workflow(formula, spec))

    def relabelled(split):
        rows = split.analysis()
        rows["g"] += "/" + rows.groupby("row").cumcount().astype(str)
        return spec.fit(formula, rows).tidy()

    with quiet():
        expected = boots.int_pctl(relabelled)
    assert len(found) == 3 + (spec is LMER)
    for name in (".lower", ".upper"):
        assert_close(found[name], expected[name], 1e-5)


def test_the_units_of_the_columns_do_not_matter():
    usual = LMER.fit("y ~ x + (x | g)", DATA)
    odd = DATA.assign(x=2020 + DATA["x"] / 10, y=1e9 + 1e4 * DATA["y"])
    found = LMER.fit("y ~ x + (x | g)", odd).predict(odd)[".pred"]
    np.testing.assert_allclose((found - 1e9) / 1e4, usual.predict(DATA)[".pred"], atol=1e-5)


@pytest.mark.parametrize("ratio", [0.5, 30, 1000])
def test_balanced_groups_give_the_estimates_of_the_analysis_of_variance(ratio):
    rng, g = np.random.default_rng(2), np.arange(20).repeat(5)
    y = ratio * rng.normal(size=20)[g] + rng.normal(size=100)
    within = y.reshape(20, 5).var(axis=1, ddof=1).mean()
    between = y.reshape(20, 5).mean(axis=1).var(ddof=1) - within / 5
    found = LMER.fit("y ~ (1 | g)", pd.DataFrame({"y": y, "g": g})).tidy(effects="ran_pars")
    assert_close(found["estimate"], np.sqrt([between, within]), 1e-5)


def test_an_aliased_column_has_a_missing_estimate():
    found = LMER.fit("y ~ x + I(2 * x) + (1 | g)", DATA).tidy(effects="fixed")
    assert_close(found["estimate"], [*LMER.fit(FORMULA, DATA).tidy()["estimate"][:2], np.nan])


@pytest.mark.parametrize(("spec", "outcome"), [(LMER, "y"), (LOGIT, "won")])
def test_a_model_may_have_no_fixed_effects(spec, outcome):
    fit = spec.fit(f"{outcome} ~ 0 + (1 | g)", DATA)
    assert set(fit.tidy()["effect"]) == {"ran_pars"}


def test_a_singular_fit_is_a_note():
    flat = DATA.assign(y=DATA["y"] - DATA.groupby("g")["y"].transform("mean"))
    with pytest.warns(rs.ResamplrWarning, match="singular: for 'g'"):
        fit = LMER.fit("y ~ (1 | g)", flat)
    assert fit.tidy(effects="ran_pars")["estimate"][0] == 0
    limits = fit.tidy(effects="ran_pars", conf_int=True, conf_method="profile").iloc[0]
    assert limits["conf.low"] == 0 < limits["conf.high"]
    with quiet():
        results = rs.group_vfold_cv(flat, "g", v=3, seed=1).fit_resamples(LMER, "y ~ (1 | g)")
    assert results.collect_notes()["note"].str.contains("singular").sum() == 3


def test_a_fit_that_cannot_converge_is_a_note():
    with pytest.warns(rs.ResamplrWarning, match="did not converge"):
        LMER.fit("y ~ (1 | g)", DATA.assign(y=DATA.groupby("g")["y"].transform("mean")))
    with pytest.warns(rs.ResamplrWarning, match="no finite estimate"):
        LOGIT.fit("won ~ x + (1 | g)", DATA.assign(won=DATA["x"] > 0))


def test_a_group_that_is_also_fixed_is_a_note():
    with pytest.warns(rs.ResamplrWarning, match='write "- g"'):
        LMER.fit("y ~ . + (1 | g)", DATA[["y", "x", "g"]])


def test_counts_may_have_a_level_for_each_row():
    found = POISSON.fit("count ~ x + (x | g) + (1 | row)", DATA).tidy(effects="ran_pars")
    assert found["estimate"][0] == pytest.approx(0.5, abs=0.2)


@pytest.mark.parametrize(
    ("spec", "formula", "complaint"),
    [
        (LMER, "y ~ x", "needs a random effect"),
        (LMER, "y ~ x + (1 | one)", "one has only the level 'all'"),
        (POISSON, "count ~ x + (1 | one)", "one has only the level 'all'"),
        (LMER, "y ~ x + (1 | always)", "always has only the level"),
        (LMER, "y ~ x + (1 | row)", "a level for each of the 240 rows"),
        (LOGIT, "won ~ x + (1 | row)", "a level for each of the 240 rows"),
        (LMER, "y ~ x + (x | pair)", "240 random effects for 240 rows"),
        (LMER, "y ~ x + (x + I(2 * x) | g)", r"I\(2 \* x\).* follows from the other"),
        (LMER, "y ~ x + (0 | g)", "Nothing varies by g"),
        (LMER, "I(3 * x) ~ x + (1 | g)", "fit I.* exactly"),
        (LMER, "y ~ x + (1 | gg)", "Did you mean"),
        (POISSON, "y ~ x + (1 | g)", "y holds -"),
        (POISSON.set_engine("glmer", family="quasipoisson"), FORMULA, "does not fit quasipoisson"),
        (rs.linear_reg(), FORMULA, 'engine "lmer"'),
        (rs.linear_reg(penalty=1).set_engine("lmer"), FORMULA, "takes no penalty"),
    ],
)
def test_bad_input_is_refused(spec, formula, complaint):
    with pytest.raises(rs.ResamplrError, match=complaint):
        spec.fit(formula, DATA.assign(one="all", always=True, pair=DATA["row"] // 2))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"effects": "random"}, "ran_pars"),
        ({"effects": []}, "ran_pars"),
        ({"scales": "var"}, "vcov"),
        ({"conf_method": "profile"}, "conf_int=True"),
        ({"cluster": "g"}, "clustered standard errors"),
    ],
)
def test_bad_arguments_of_tidy_are_refused(options, complaint):
    with pytest.raises(rs.ResamplrError, match=complaint):
        LMER.fit(FORMULA, DATA).tidy(**options)


def test_only_a_mixed_model_has_effects_or_reml():
    with pytest.raises(rs.ArgumentError, match="`effects` is for mixed models"):
        rs.linear_reg().fit("y ~ x", DATA).tidy(effects="fixed")
    with pytest.raises(rs.ArgumentError, match="no argument `REML`"):
        rs.logistic_reg().set_engine("glmer", REML=True)


@pytest.mark.parametrize(("spec", "outcome"), [(LMER, "y"), (LOGIT, "won")])
def test_a_butchered_fit_gives_the_same_tables(spec, outcome):
    fit = spec.fit(f"{outcome} ~ x + (1 | g)", DATA)
    small = pickle.loads(pickle.dumps(fit.butcher()))
    effects = ["fixed", "ran_pars", "ran_vals"]
    assert small.tidy(effects=effects).equals(fit.tidy(effects=effects))
    assert small.glance().equals(fit.glance())
    assert small.augment(DATA).equals(fit.augment(DATA))


def test_anova_tests_only_nested_random_effects():
    small, large = (LMER.fit(f"y ~ x + {own}", DATA) for own in ("(x || g)", "(x | g)"))
    assert rs.anova(small, large)["df"][1] == 1
    with quiet():
        other = LMER.fit("y ~ x + (x | h)", DATA)
    with pytest.warns(rs.ResamplrWarning, match="not nested"):
        assert np.isnan(rs.anova(small, other)["p.value"][1])


def test_anova_compares_a_mixed_model_with_a_plain_one():
    plain, mixed = rs.linear_reg().fit("y ~ x", DATA), LMER.fit(FORMULA, DATA)
    by_ml = rs.linear_reg().set_engine("lmer", REML=False).fit(FORMULA, DATA)
    ratio = 2 * (by_ml.glance()["logLik"] - plain.glance()["logLik"]).item()
    for fits in [(plain, mixed), (mixed, plain)]:
        assert rs.anova(*fits)["statistic"][1] == pytest.approx(ratio)


def test_bootstrapped_odds_ratios_leave_the_deviations_as_they_are():
    boots = rs.group_bootstraps(DATA, "g", times=3, seed=1)
    flow = rs.workflow("won ~ x + (1 | g)", LOGIT)
    with quiet():
        logs, odds = (boots.int_pctl(flow, exponentiate=own)[".upper"] for own in (False, True))
    assert_close(odds, [*np.exp(logs[:2]), logs[2]])


def test_interval_errors_are_those_of_hendersons_equations(backend):
    train = DATA[(DATA.g != "g3") | (DATA.h != 2)].assign(w=lambda d: 1 + d.row % 3)
    fit = LMER.fit("y ~ x + (x | g) + (1 | h)", frame(train, backend), case_weights="w")
    new = pd.DataFrame({"x": [2.0, -1, 0.5, 1], "g": ["g3", "g4", "g5", "new"], "h": [2, 0, 1, 1]})
    (slopes, crossed), noise = fit.engine.terms, fit.engine.optimum.sigma**2
    levels = [*slopes.levels, "new"]

    def columns(d):
        x, g = np.c_[np.ones(len(d)), d.x], d.g.to_numpy(object)[:, None] == np.array(levels)
        return np.c_[x, (g[:, :, None] * x[:, None]).reshape(len(d), -1), np.eye(6)[d.h]]

    priors = [slopes.covariance] * len(levels) + [crossed.covariance + 1e-12] * 6
    precision = block_diag(np.zeros((2, 2)), *map(np.linalg.inv, priors))
    precision += columns(train).T * train.w.to_numpy() @ columns(train) / noise
    expected = np.sqrt((columns(new) @ np.linalg.inv(precision) * columns(new)).sum(axis=1))
    with quiet():
        found = fit.predict(frame(new, backend), type="conf_int", std_error=True)
    np.testing.assert_allclose(found[".std_error"].to_numpy(), expected, rtol=1e-5)


def test_prediction_intervals_cover_in_old_and_new_groups():
    covered = []
    for seed in range(20):
        data = grouped(60, seed=seed)
        known, held = data.row < 240, data.row % 8 == 0
        with quiet():
            fit = LMER.fit("y ~ x + (x | g)", data[known & ~held])
            limits = fit.predict(data, type="pred_int", level=0.9)
        inside = data.y.between(limits[".pred_lower"], limits[".pred_upper"])
        covered.append([inside[known & held].mean(), inside[~known].mean()])
    np.testing.assert_allclose(np.mean(covered, axis=0), 0.9, atol=0.03)


def test_a_glmer_has_intervals_for_its_means_alone():
    fit = LOGIT.fit("won ~ x + (1 | g)", DATA)
    limits, prob = fit.predict(DATA, type="conf_int"), fit.predict(DATA, type="prob")
    assert prob[".pred_TRUE"].between(limits[".pred_lower_TRUE"], limits[".pred_upper_TRUE"]).all()
    with pytest.raises(rs.ResamplrError, match="Only linear regression"):
        fit.predict(DATA, type="pred_int")


def test_a_butchered_fit_keeps_its_intervals_unless_groups_are_crossed():
    with quiet():
        nested, crossed = (LMER.fit(f"y ~ x + {z}", DATA) for z in ("(1|h/g)", "(1|g) + (1|h)"))
    assert_close(*(fit.predict(DATA, "pred_int").iloc[:, 0] for fit in (nested.butcher(), nested)))
    with pytest.raises(rs.ResamplrError, match="crossed groups needs the training rows"):
        crossed.butcher().predict(DATA, type="conf_int")
