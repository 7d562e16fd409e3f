"""Robust errors, tests of terms, influence and residual plots, as users meet them."""

import pickle

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import assert_close, frame, quiet, render
from tests.models.coverage import coverage, firms

DATA = pd.DataFrame(firms(np.random.default_rng(2), 30))
DATA = DATA.assign(z=np.cos(DATA.index), g=np.tile(list("abc"), 100), w=1 + DATA.index % 2, one=1)
DATA = DATA.assign(
    gappy=DATA["z"].mask(DATA.index % 50 == 0), k=(DATA["y"] > 0) * (1 + DATA["firm"] % 4)
)


def lm(formula, data=DATA, **options):
    with quiet():
        return rs.linear_reg().fit(formula, data, **options)


@pytest.mark.parametrize(
    "name", ["unequal variances, 100 rows", "50 firms", "autocorrelation of 0.7, 300 rows"]
)
def test_robust_intervals_cover_where_the_models_own_do_not(name):
    own, robust = coverage(name, 150)

    assert own < 0.85
    assert robust > 0.88


@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_clusters_follow_their_rows_past_gaps_zero_weights_and_labels(backend):
    data = DATA.assign(w=DATA["w"] * (DATA["firm"] != 3), name="f" + DATA["firm"].astype(str))
    shuffled = data.sample(frac=1, random_state=0).set_axis(np.zeros(len(data)))
    kept = data[data["w"] > 0].dropna()

    found = lm("y ~ x + gappy", frame(shuffled, backend), case_weights="w").tidy(cluster="name")
    expected = lm("y ~ x + gappy", kept, case_weights="w").tidy(cluster="firm")

    for column in ("std.error", "p.value"):
        assert_close(found[column], expected[column])


def test_clustered_limits_have_one_degree_of_freedom_fewer_than_clusters():
    found = lm("y ~ x").tidy(cluster="firm", conf_int=True)

    assert_close((found["conf.high"] - found["estimate"]) / found["std.error"], [2.0452296] * 2)


def test_a_later_edit_of_the_frame_does_not_reach_the_fit():
    data = DATA.copy()
    fit = lm("y ~ x", data)

    data.loc[:, "firm"] = 0

    assert fit.tidy(cluster="firm").equals(lm("y ~ x").tidy(cluster="firm"))


def test_butcher_drops_the_other_columns_too():
    fit = lm("y ~ x", DATA.assign(secret="confidential"))

    assert b"confidential" in pickle.dumps(fit)
    assert b"confidential" not in pickle.dumps(fit.butcher())
    for verb in (rs.augment, rs.anova, rs.drop1, rs.autoplot, lambda f: f.tidy(cluster="firm")):
        with pytest.raises(rs.ResamplrError, match="butcher"):
            verb(fit.butcher())


def test_a_recipe_gives_what_its_formula_gives():
    recipe = rs.recipe("y ~ x + z", DATA)
    fit, plain = rs.workflow(recipe, rs.linear_reg()).fit(DATA), lm("y ~ x + z")

    pd.testing.assert_frame_equal(fit.tidy(cluster="firm"), plain.tidy(cluster="firm"))
    pd.testing.assert_frame_equal(fit.drop1(), plain.drop1())


def test_an_aliased_column_has_no_robust_error_and_no_row_in_anova():
    fit = lm("y ~ x + I(2 * x) + z")

    errors = fit.tidy(vcov="HC3")["std.error"]

    assert errors.isna().tolist() == [False, False, True, False]
    assert_close(errors.dropna(), lm("y ~ x + z").tidy(vcov="HC3")["std.error"])
    assert fit.anova()["term"].tolist() == ["x", "z", "Residuals"]


def test_doubtful_errors_are_noted():
    with pytest.warns(rs.ResamplrWarning, match="only 3 clusters"):
        lm("y ~ x").tidy(cluster="g")
    with pytest.warns(rs.ResamplrWarning, match="exactly through 1 row"):
        lm("y ~ I(z == 1)").tidy(vcov="HC3")


def test_augment_without_data_gives_the_rows_of_the_fit():
    fit = lm("y ~ x + gappy")

    rows = fit.augment()

    assert list(rows)[:6] == [".pred", ".resid", ".hat", ".sigma", ".cooksd", ".std.resid"]
    assert rows.index.equals(DATA.dropna().index)
    assert rows[".hat"].sum() == pytest.approx(3)
    assert rows[".sigma"][1] == pytest.approx(
        lm("y ~ x + gappy", DATA.drop(1)).glance()["sigma"][0]
    )
    assert list(rs.null_model("regression").fit("y ~ x", DATA).augment())[:3] == [
        ".pred",
        ".resid",
        "x",
    ]


def test_drop1_keeps_the_rows_and_takes_a_scope():
    fit = lm("y ~ x * g + gappy")
    smaller = lm("y ~ x * g", DATA.dropna())

    assert fit.drop1()["term"].tolist() == ["<none>", "gappy", "x:g"]
    assert_close(fit.drop1("gappy")["p.value"], rs.anova(smaller, fit)["p.value"])
    assert_close(rs.anova(fit, smaller)["p.value"], rs.anova(smaller, fit)["p.value"])


def test_any_engine_with_a_likelihood_joins():
    hurdle = rs.poisson_reg().set_engine("hurdle")
    small, large = (hurdle.fit(formula, DATA) for formula in ("k ~ z | z", "k ~ z | z + x"))
    classes = [rs.multinom_reg().fit(formula, DATA) for formula in ("g ~ x", "g ~ x + z")]

    assert large.drop1()["term"].tolist() == ["<none>", "z", "zero_z", "zero_x"]
    assert_close(large.drop1("zero_x")["LRT"], rs.anova(small, large)["statistic"])
    assert_close(classes[1].drop1("z")["p.value"], rs.anova(*classes)["p.value"])


def test_fits_that_are_not_nested_get_no_test():
    with pytest.warns(rs.ResamplrWarning, match="not nested"):
        found = rs.anova(lm("y ~ z"), lm("y ~ x + g"))

    assert found["p.value"].isna().all()
    assert rs.anova(lm("y ~ offset(x)"), lm("y ~ poly(x, 2)"))["p.value"].notna()[1]


@pytest.mark.parametrize(
    ("spec", "formula", "panels"),
    [
        (rs.linear_reg(), "y ~ 1", 4),
        (rs.logistic_reg(), "I(y > 0) ~ x + g", 4),
        (rs.poisson_reg().set_engine("hurdle"), "k ~ x", 3),
    ],
)
def test_the_diagnostic_plots_draw(spec, formula, panels):
    plot = spec.fit(formula, frame(DATA, "polars")).autoplot()

    assert plot.data.groupby("panel", observed=True).size().tolist() == [len(DATA)] * panels
    assert render(plot).startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda f: f.tidy(vcov="hc3"), "Did you mean 'HC3'"),
        (lambda f: f.tidy(cluster="frim"), "Did you mean 'firm'"),
        (lambda f: f.tidy(cluster="gappy"), "missing in 6 rows"),
        (lambda f: f.tidy(cluster="one"), "has one value"),
        (lambda f: f.tidy(cluster=["firm", "g", "w"]), "one or two columns"),
        (lambda f: f.tidy(cluster="firm", vcov="NeweyWest"), "one series"),
        (lambda f: f.tidy(lag=2), "no effect without"),
        (lambda f: lm("y ~ x", DATA.head(2)).tidy(vcov="HC0"), "no residuals"),
        (lambda f: rs.linear_reg(penalty=0.1).fit("y ~ x", DATA).tidy(vcov="HC0"), "robust"),
        (lambda f: f.anova(lm("y ~ x + gappy")), "different rows: the first has 300 rows"),
        (lambda f: f.anova(lm("y ~ x + z", DATA[::-1])), "different rows or outcomes"),
        (lambda f: f.anova(lm("y ~ x + z", case_weights="w")), "weigh the rows differently"),
        (lambda f: lm("k ~ x").anova(rs.poisson_reg().fit("k ~ x", DATA)), "one kind"),
        (lambda f: f.anova(rs.linear_reg()), "Call fit"),
        (lambda f: f.anova(test="Wald"), "`test` cannot be"),
        (lambda f: f.drop1("z"), "`scope` cannot be 'z'"),
    ],
)
def test_bad_input_is_refused(call, text):
    with pytest.raises(rs.ResamplrError, match=text):
        call(lm("y ~ x"))
