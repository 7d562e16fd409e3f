"""Other families and links, and models of zeros, as users meet them."""

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import assert_close, frame, quiet


def glm(**args):
    return rs.linear_reg().set_engine("glm", **args)


def counts(engine, **args):
    return rs.poisson_reg().set_engine(engine, **args)


def simulated(n=400):
    rng = np.random.default_rng(3)
    x, z = rng.uniform(-2, 2, (2, n))
    mean, chance = np.exp(1 + x / 2), 1 / (1 + np.exp(1 - z))
    spread = rng.negative_binomial(2, 2 / (2 + mean))
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "g": rng.choice(list("abc"), n),
            "shop": [f"s{k}" for k in np.arange(n) % 50],
            "w": rng.integers(1, 4, n),
            "spread": spread,
            "visits": spread * (rng.random(n) > chance),
            "cost": rng.gamma(3, mean / 3),
            "sick": rng.random(n) < np.exp(-0.9 + x / 3),
        }
    )


DATA = simulated()
MODELS = {
    "Gamma": (glm(family="Gamma", link="log"), "cost ~ x + g"),
    "absorbed Gamma": (glm(family="Gamma", link="log"), "cost ~ x + shop"),
    "inverse Gaussian": (glm(family="inverse.gaussian", link="log"), "cost ~ x"),
    "log Gaussian": (glm(link="log"), "visits ~ x"),
    "quasi-Poisson": (counts("glm", family="quasipoisson"), "spread ~ x + g"),
    "negative binomial": (counts("glm", family="negative_binomial"), "spread ~ x + shop"),
    "shares": (glm(family="quasibinomial"), "I(cost / (1 + cost)) ~ x"),
    "cloglog": (rs.logistic_reg().set_engine("glm", link="cloglog"), "sick ~ x + g"),
    "zeroinfl": (counts("zeroinfl", dist="negbin"), "visits ~ x + g | z"),
    "hurdle": (counts("hurdle"), "visits ~ x | poly(z, 2) + g"),
}
each_model = pytest.mark.parametrize(("spec", "formula"), MODELS.values(), ids=MODELS)


@each_model
def test_resampling_gives_each_splits_own_fit(spec, formula):
    folds = rs.vfold_cv(DATA, v=3, seed=1)

    with quiet():
        found = folds.fit_resamples(spec, formula).collect_predictions()
        own = [spec.fit(formula, s.analysis()).augment(s.assessment()) for s in folds]

    column = ".pred" if ".pred" in found else ".pred_TRUE"
    assert_close(found.sort_values(".row")[column], pd.concat(own).sort_index()[column])


@each_model
def test_limits_surround_the_prediction_and_outlive_the_rows(spec, formula):
    fit = spec.fit(formula, frame(DATA, "polars"))
    new = DATA.head(20)

    limits = fit.butcher().predict(new, type="conf_int").to_numpy()[:, -2:]
    mean = fit.augment(new).filter(regex=r"^\.pred(_TRUE)?$").to_numpy()

    assert ((limits[:, :1] < mean) & (mean < limits[:, 1:])).all()
    assert fit.butcher().tidy().equals(fit.tidy())


@pytest.mark.parametrize("name", ["quasi-Poisson", "Gamma", "shares"])
def test_studentised_intervals_use_each_resamples_dispersion(name):
    spec, formula = MODELS[name]
    boots = rs.bootstraps(DATA, times=25, apparent=True, seed=1)

    with quiet():
        found = boots.int_t(rs.workflow(formula, spec))
        own = boots.int_t(lambda split: spec.fit(formula, split.analysis()).tidy())

    assert_close(found[".lower"], own[".lower"], 1e-4)


def test_a_link_and_a_distribution_can_be_tuned():
    folds = rs.vfold_cv(DATA, v=3, seed=1)

    with quiet():
        links = glm(family="Gamma", link=rs.tune()).tune_grid(
            "cost ~ x", folds, grid={"link": ["inverse", "log"]}
        )
    dists = counts("hurdle", dist=rs.tune()).tune_grid(
        "visits ~ x | z", folds, grid={"dist": ["poisson", "negbin"]}
    )

    assert links.select_best(metric="rmse")["link"].item() == "log"
    assert dists.collect_metrics()["mean"].nunique() == 4


def test_a_zero_inflated_model_finds_the_truth():
    fit = counts("zeroinfl", dist="negbin").fit("visits ~ x | z", simulated(8000))

    found = fit.tidy()

    assert found["type"].tolist() == ["count", "count", "zero", "zero"]
    assert (np.abs(found["estimate"] - [1, 0.5, -1, 1]) < 3 * found["std.error"]).all()
    assert fit.glance()["theta"].item() == pytest.approx(2, rel=0.15)


@pytest.mark.parametrize("engine", ["zeroinfl", "hurdle"])
def test_a_weight_counts_as_so_many_rows(engine):
    spec = counts(engine, dist="negbin")

    weighted = spec.fit("visits ~ x | z", DATA, case_weights="w").tidy()
    repeated = spec.fit("visits ~ x | z", DATA.loc[DATA.index.repeat(DATA["w"])]).tidy()

    for column in ("estimate", "std.error"):
        assert_close(weighted[column], repeated[column], 1e-5)


def test_both_parts_drop_gaps_and_aliased_columns():
    data = DATA.assign(z=DATA["z"].mask(DATA.index == 0))

    with pytest.warns(rs.ResamplrWarning, match="1 row with missing values in 'z'"):
        fit = counts("hurdle").fit("visits ~ x + I(2 * x) | z + I(-z)", data)

    assert fit.tidy()["estimate"].isna().tolist() == [False, False, True] * 2
    with quiet():
        assert fit.predict(data.head(2))[".pred"].isna().tolist() == [True, False]


def test_importances_reach_the_terms_of_the_zeros():
    spec, folds = counts("hurdle"), rs.vfold_cv(DATA, v=3, seed=1)

    own = spec.fit("visits ~ x | x + z", DATA).vi()
    shuffled = folds.fit_resamples(spec, "visits ~ x | z").permutation_importance(times=2, seed=1)

    assert set(own["Variable"]) == {"x", "zero_x", "zero_z"}
    assert set(shuffled["variable"]) == {"x", "z"}


def test_a_log_binomial_fit_needs_no_starting_values():
    fit = rs.logistic_reg().set_engine("glm", link="log").fit("sick ~ x", simulated(4000))

    found = fit.tidy()

    assert (np.abs(found["estimate"] - [-0.9, 1 / 3]) < 3 * found["std.error"]).all()


def test_the_outcomes_unit_does_not_stop_a_fit_early():
    spec = glm(family="inverse.gaussian", link="log")

    slopes = [spec.fit(f"I(cost * {k}) ~ x", DATA).tidy()["estimate"][1] for k in (1, 1e12)]

    assert slopes[1] == pytest.approx(slopes[0], rel=1e-4)


def test_an_inverse_link_keeps_its_limits_in_order_and_notes_impossible_means():
    fit = glm(family="Gamma").fit("cost ~ x", DATA)
    edge = -fit.tidy()["estimate"][0] / fit.tidy()["estimate"][1]

    limits = fit.predict(pd.DataFrame({"x": [0, edge - 1e-3]}), type="conf_int")

    assert 0 < limits[".pred_lower"][0] < limits[".pred_upper"][0]
    assert limits[".pred_upper"][1] == np.inf
    with pytest.warns(rs.ResamplrWarning, match="1 row a mean that its family cannot have"):
        fit.predict(pd.DataFrame({"x": [0, edge + 1]}))


@pytest.mark.parametrize(
    ("spec", "formula", "text"),
    [
        (counts("glm", family="negative.binomial"), "w ~ x", "theta has no finite estimate"),
        (rs.logistic_reg().set_engine("glm", link="probit"), "I(x > 0) ~ x", "separate"),
        (counts("zeroinfl"), "I(w - (x > 1.9)) ~ 1 | 1", "no finite estimate"),
    ],
)
def test_a_likelihood_without_a_maximum_is_noted(spec, formula, text):
    with pytest.warns(rs.ResamplrWarning, match=text):
        spec.fit(formula, DATA)


def test_statsmodels_results_have_the_family_and_link():
    for name in ("Gamma", "quasi-Poisson", "shares"):
        fit = MODELS[name][0].fit(MODELS[name][1], DATA)

        assert_close(fit.extract_fit_engine().bse, fit.tidy()["std.error"], 1e-3)


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda: glm(family="gama"), "Did you mean 'Gamma'"),
        (lambda: glm(family="Gamma", link="probit"), "one of: 'inverse', 'log', 'identity'"),
        (lambda: glm(family="Gamma", theta=2), "has no `theta`"),
        (lambda: glm(family="negative.binomial", theta=0), "`theta` must be"),
        (lambda: rs.linear_reg().set_engine("lm", family="Gamma"), 'set_engine\\("glm"'),
        (lambda: rs.logistic_reg().set_engine("glm", family="Gamma"), "'quasibinomial'"),
        (lambda: glm(family="Gamma").fit("visits ~ x", DATA), "above 0, but visits holds 0"),
        (lambda: glm(family="quasipoisson").fit("x ~ z", DATA), "needs counts, but x holds -"),
        (lambda: glm(family="quasibinomial").fit("w ~ z", DATA), "shares from 0 to 1"),
        (lambda: counts("hurdle").fit("cost ~ x", DATA), "whole counts"),
        (lambda: counts("zeroinfl").fit("w ~ x", DATA), "has no zeros"),
        (lambda: counts("zeroinfl").fit("I(0 * w) ~ x", DATA), "has only zeros"),
        (lambda: counts("zeroinfl", dist="nb").fit("visits ~ x", DATA), "`dist` cannot be"),
    ],
)
def test_bad_input_is_refused(make, text):
    with pytest.raises(rs.ResamplrError, match=text):
        make()
