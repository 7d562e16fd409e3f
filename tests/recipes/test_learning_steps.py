"""Steps that learn from the outcome, make components, invent rows or model missing values."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import RFE, SelectKBest, f_regression
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

import resamplr as rs
from tests.helpers import assert_close, floats, frame, quiet, reference
from tests.recipes.test_against_r import HALVES, assert_table
from tests.recipes.test_against_r import MORE as R

NUMBERS = rs.all_numeric_predictors()
FIVE = ["a", "b", "c", "pos", "skew"]


def assert_but_for_signs(actual, expected):
    ours, theirs = actual.to_numpy(), np.array(expected).T
    np.testing.assert_allclose(ours * np.sign((ours * theirs).sum(axis=0)), theirs, atol=1e-6)


def noise(n, p, seed=1):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, p))).add_prefix("x")


class LevelMeans(TransformerMixin, BaseEstimator):
    """A user's encoder, which does not say that it reads the outcome."""

    def fit(self, x, y):
        self.means_ = pd.Series(y).groupby(x.iloc[:, 0].to_numpy()).mean()
        return self

    def transform(self, x):
        return x.iloc[:, 0].map(self.means_).fillna(0).to_frame()


ENCODERS = {
    "glm": lambda r: r.step_lencode_glm("shop"),
    "mixed": lambda r: r.step_lencode_mixed("shop"),
    "TargetEncoder": lambda r: r.step_sklearn(TargetEncoder(target_type="continuous"), "shop"),
    "nested": lambda r: r.step_sklearn(
        ColumnTransformer([("t", TargetEncoder(target_type="continuous"), ["shop"])]), "shop"
    ),
    "a user's": lambda r: r.step_sklearn(LevelMeans(), "shop"),
}


@pytest.mark.parametrize(
    ("kind", "outcome"), [(kind, y) for kind in ("glm", "mixed") for y in R["lencode"][kind]]
)
def test_levels_get_the_effects_of_glm_and_lme4(kind, outcome, backend):
    shops = frame(R["lencode"]["shops"], backend)
    prepared = ENCODERS[kind](rs.recipe(f"{outcome} ~ shop", shops)).prep()
    table, expected = prepared.tidy(1), R["lencode"][kind][outcome]
    assert list(table.columns) == ["level", "value", "terms", "id"]
    np.testing.assert_allclose(floats(table["value"]), expected, atol=2e-4)
    baked = prepared.bake(frame({"shop": ["s25", "elsewhere", None]}, backend))
    np.testing.assert_allclose(floats(baked["shop"]), np.take(expected, [-2, -1, -1]), atol=2e-4)


@pytest.mark.parametrize("kind", ENCODERS)
def test_a_training_row_cannot_see_its_own_outcome(kind):
    shops = pd.DataFrame(R["lencode"]["shops"])[["shop", "spend"]]
    changed = shops.assign(spend=shops["spend"].mask(shops.index == 3, 50))
    before, after = (
        ENCODERS[kind](rs.recipe("spend ~ shop", data)).prep(seed=1).juice().drop(columns="spend")
        for data in (shops, changed)
    )
    assert before.iloc[3, 0] == after.iloc[3, 0]
    assert not before.equals(after)


@pytest.mark.parametrize("kind", ENCODERS)
@pytest.mark.parametrize("repeat", ["never", "bootstrap", "upsample"])
def test_an_encoded_id_explains_nothing_even_where_rows_repeat(kind, repeat):
    data = noise(300, 1).assign(shop=[f"s{i}" for i in range(300)], rare=np.arange(300) < 30)
    recipe = rs.recipe("x0 ~ shop + rare", data).update_role("rare", new_role="group")
    recipe = ENCODERS[kind](recipe.step_upsample("rare") if repeat == "upsample" else recipe)
    splits = rs.bootstraps(data, 1, seed=1) if repeat == "bootstrap" else rs.vfold_cv(data, seed=1)
    with quiet():
        fit = splits[0].last_fit(rs.linear_reg(), recipe, seed=1).extract_workflow()
    assert fit.glance()["r.squared"].item() < (1e-12 if kind in ("glm", "mixed") else 0.15)


@pytest.mark.parametrize(
    "add",
    [
        lambda r: r.step_pls(NUMBERS, num_comp=1),
        lambda r: r.step_sklearn(
            make_pipeline(StandardScaler(), LinearDiscriminantAnalysis()), NUMBERS
        ),
        lambda r: r.step_umap(NUMBERS, num_comp=1, outcome="y", neighbors=5, epochs=20),
    ],
    ids=["pls", "lda", "umap"],
)
def test_components_do_not_tell_classes_apart_in_pure_noise(add):
    data = noise(200, 100).assign(y=np.arange(200) % 2 == 0)
    scores = add(rs.recipe("y ~ .", data)).prep(seed=1).juice()
    assert abs(scores.astype(float).corr().iloc[0, 1]) < 0.25  # fitted to its own rows, over 0.55


@pytest.mark.parametrize(
    "add",
    [
        lambda r: r.step_pls(NUMBERS),
        lambda r: r.step_sklearn(LinearDiscriminantAnalysis(), NUMBERS),
    ],
)
def test_training_rows_lie_where_new_rows_would_though_the_axes_are_arbitrary(add):
    classes = np.arange(300) % 3
    data = (noise(300, 3) + 4 * np.eye(3)[classes]).assign(y=np.array([*"abc"])[classes])
    prepared = add(rs.recipe("y ~ .", data)).prep()
    crossed, replayed = (rows.drop(columns="y") for rows in (prepared.juice(), prepared.bake(data)))
    assert crossed.corrwith(replayed).min() > 0.99


def test_a_transformer_that_is_merely_random_is_fitted_once():
    draws = np.random.default_rng(1)

    class Shift(TransformerMixin, BaseEstimator):
        def fit(self, x, y=None):
            self.by_ = draws.normal()
            return self

        def transform(self, x):
            return x + self.by_

    data = noise(30, 2)
    prepared = rs.recipe("x0 ~ x1", data).step_sklearn(Shift(), "x1").prep()
    assert prepared.juice().equals(prepared.bake(data))


def test_transformers_that_need_the_outcome_pass_over_rows_without_one():
    data = noise(60, 4).assign(y=lambda d: (3 * d["x2"]).mask(d.index < 5))
    recipe = rs.recipe("y ~ .", data)
    for choosing in (
        SelectKBest(f_regression, k=1),
        RFE(LinearRegression(), n_features_to_select=1),
    ):
        assert recipe.step_sklearn(choosing, NUMBERS).prep().juice()["x2"].equals(data["x2"])
    scores = recipe.step_sklearn(PLSRegression(1), NUMBERS).prep().juice()
    assert abs(scores["plsregression0"].corr(data["x2"])) > 0.9


@pytest.mark.parametrize("case", R["pls"])
def test_pls_scores_new_rows_as_r_does(case, backend):
    train, test = HALVES[backend]
    settings = {
        "outcome": "ord" if case == "ord" else "y",
        "options": {"scale": case != "unscaled"},
    }
    prepared = rs.recipe("y ~ .", train).step_pls(FIVE, num_comp=3, **settings).prep()
    assert_but_for_signs(prepared.bake(test, rs.starts_with("PLS")), R["pls"][case])


def test_sparse_pls_draws_on_the_columns_that_matter():
    data = noise(200, 10).assign(y=lambda d: d["x3"] - d["x7"])
    table = (
        rs.recipe("y ~ .", data).step_pls(NUMBERS, num_comp=1, predictor_prop=0.2).prep().tidy(1)
    )
    assert list(table.query("value != 0")["terms"]) == ["x3", "x7"]


@pytest.mark.parametrize("kernel", R["kpca"])
def test_kernel_components_are_those_of_kernlab(kernel, backend):
    train, test = HALVES[backend]
    options = {"kernel": kernel, "kpar": {"degree": 2}} if kernel == "polydot" else None
    scaled = rs.recipe("~ a + b + pos + skew", train).step_normalize(rs.all_numeric())
    prepared = scaled.step_kpca(rs.all_numeric(), options=options).prep()
    assert_but_for_signs(prepared.juice(), R["kpca"][kernel]["train"])
    assert_but_for_signs(prepared.bake(test), R["kpca"][kernel]["test"])


def test_ica_finds_the_sources_that_fastica_does():
    mixed = pd.DataFrame(np.array(R["ica"]["x"]).T).add_prefix("x")
    found = rs.recipe("~ .", mixed).step_ica(NUMBERS, options={"tol": 1e-10}, seed=1).prep().juice()
    overlap = np.abs(np.array(R["ica"]["sources"]) @ found.to_numpy()) / len(mixed)
    assert_close(overlap.max(axis=1), [1, 1, 1], 1e-4)


def test_umap_places_a_new_row_in_its_cluster_whatever_comes_with_it():
    data = noise(120, 4) + 10 * (np.arange(120) % 2)[:, None]
    prepared = (
        rs.recipe("~ .", data[:100]).step_umap(NUMBERS, neighbors=5, epochs=20, seed=1).prep()
    )
    known, new = prepared.juice().to_numpy(), prepared.bake(data[100:]).to_numpy()
    nearest = np.linalg.norm(new[:, None] - known, axis=2).argmin(axis=1)
    assert list(nearest % 2) == [0, 1] * 10
    assert_close(prepared.bake(data[100:101]).iloc[0], new[0])
    assert_close(prepared.bake(data[:100]).to_numpy().ravel(), known.ravel())


def rare_cases(n=200):
    data = noise(n, 2).assign(y=np.where(np.arange(n) % 10, "common", "rare"), tag=np.arange(n))
    data.loc[data["y"] == "rare", "x0"] += 2
    return data


def test_smote_adds_rows_between_neighbours_of_a_class(backend):
    data = rare_cases()
    recipe = rs.recipe("y ~ .", frame(data, backend)).update_role("tag", new_role="id")
    prepared = recipe.step_smote("y", over_ratio=0.5, neighbors=1).prep(seed=1)
    x, made = data[["x0", "x1"]].to_numpy(), prepared.juice()
    points, starts = made[["x0", "x1"]].to_numpy(), made["tag"].to_numpy()[200:]
    assert list(made["y"]) == [*data["y"], *["rare"] * 70]
    np.testing.assert_array_equal(points[:200], x)
    rare = x[::10]
    ends = rare[np.linalg.norm(x[starts, None] - rare, axis=2).argsort(axis=1)[:, 1]]
    shares = (points[200:] - x[starts]) / (ends - x[starts])
    assert_close(shares[:, 0], shares[:, 1])
    assert 0 < shares.min() < 0.2 < 0.8 < shares.max() < 1
    assert len(prepared.bake(frame(data, backend))) == 200


@pytest.mark.parametrize(
    ("case", "settings"),
    [
        ("smote", {"seed": 1}),
        ("smote_fewer", {"over_ratio": 0.9, "neighbors": 2, "seed": 2}),
        ("rose", {"seed": 3}),
        (
            "rose_uneven",
            {
                "over_ratio": 0.7,
                "minority_prop": 0.6,
                "minority_smoothness": 0.5,
                "majority_smoothness": 2,
                "seed": 4,
            },
        ),
    ],
)
def test_a_seed_invents_the_rows_of_themis(case, settings, backend):
    expected, train = reference("sampling")[case], HALVES[backend][0]
    *predictors, outcome = expected
    recipe = rs.recipe(f"{outcome} ~ {' + '.join(predictors)}", train).step_naomit(outcome)
    step = getattr(rs, f"step_{case.partition('_')[0]}")
    assert_table(step(recipe, outcome, **settings).prep().juice(), expected)


def test_sampling_leaves_classes_of_the_sizes_that_themis_does():
    recipe = rs.recipe("ord ~ a", HALVES["pandas"][0])
    up, down = (
        recipe.step_upsample("ord", over_ratio=0.9),
        recipe.step_downsample("ord", under_ratio=1.2),
    )
    for name, sampled in {"up": up, "down": down}.items():
        sizes = sampled.prep().juice()["ord"].value_counts(sort=False)
        assert list(sizes) == reference("sampling")[name]


def test_rose_widens_each_class_by_silvermans_bandwidth():
    data = rare_cases()
    recipe = rs.recipe("y ~ .", data).update_role("tag", new_role="id")
    made = recipe.step_rose("y", over_ratio=20, minority_prop=0.3).prep(seed=1).juice()
    assert len(made) == 7200
    assert abs((made["y"] == "rare").mean() - 0.3) < 0.02
    for label, rows in made.groupby("y"):
        own = data.loc[data["y"] == label, "x1"]
        added = rows["x1"].to_numpy() - data["x1"].to_numpy()[rows["tag"]]
        assert added.std() == pytest.approx(own.std() * len(own) ** (-1 / 6), rel=0.05)


@pytest.mark.parametrize("step", [rs.step_smote, rs.step_rose])
def test_invented_rows_are_fitted_on_but_never_scored(step, backend):
    data = frame(rare_cases(), backend)
    recipe = step(rs.recipe("y ~ x0 + x1", data), "y")
    results = rs.vfold_cv(data, v=4, strata="y", seed=1).fit_resamples(
        rs.logistic_reg(), recipe, seed=1
    )
    predictions = results.collect_predictions()
    assert sorted(predictions[".row"]) == list(range(200))
    assert list(predictions["y"]).count("rare") == 20
    assert list(predictions[".pred_class"]).count("rare") > 30
    fit = rs.logistic_reg().fit(recipe, data, seed=1)
    assert (fit.glance()["nobs"].item(), len(fit.augment(data))) == (360, 200)


def test_bagged_trees_recover_numbers_classes_and_flags(backend):
    truth = noise(300, 2).assign(
        size=lambda d: d["x0"].abs(),
        side=lambda d: np.where(d["x1"] > 0, "up", "down"),
        far=lambda d: (d["x0"] > 0).astype("boolean"),
    )
    data = truth.copy()
    data.loc[:39, ["size", "side", "far"]] = None
    recipe = rs.recipe("~ .", frame(data, backend))
    filled = recipe.step_impute_bag("size", "side", "far", seed_val=1).prep().juice()[:40]
    assert np.abs(floats(filled["size"]) - truth["size"][:40]).mean() < 0.15
    for name in ("side", "far"):
        assert (truth[name][:40] == list(filled[name])).mean() > 0.9


def test_linear_imputation_fills_the_rows_that_it_can():
    data = pd.DataFrame({"x": [1, 2, 3, 4, None], "z": [2, 4, 6, None, None]})
    with pytest.warns(rs.ResamplrWarning, match="z stays missing in 1 row"):
        prepared = rs.recipe("~ .", data).step_impute_linear("z").prep()
    assert_close(prepared.juice()["z"], [2, 4, 6, 8, None])
    assert list(prepared.tidy(1)["term"]) == ["(Intercept)", "x"]


def test_holidays_fall_on_the_days_of_timedate():
    expected = reference("holidays")
    assert set(rs.listHolidays()) == set(expected)
    days = pd.DataFrame({"day": pd.date_range("2005-01-01", "2030-12-31")})
    marks = rs.recipe("~ day", days).step_holiday("day", holidays=list(expected)).prep().juice()
    numbers = (days["day"] - pd.Timestamp(0)).dt.days
    differing = {
        name: {
            str(np.datetime64(day, "D"))
            for day in {*numbers[marks[f"day_{name}"] == 1]} ^ {*dates}
            if day
        }
        for name, dates in expected.items()
    }
    equinoxes = {"2012-09-22", "2012-09-23", "2020-09-22", "2020-09-23"}
    assert {name: dates for name, dates in differing.items() if dates} == {  # R is out in these
        "CHKnabenschiessen": {f"{y}-09-{d}" for y in (2008, 2014, 2025) for d in ("08", "15")},
        "JPAutumnalEquinox": equinoxes,
        "JPShuubunNoHi": equinoxes,
        "JPMountainDay": {"2021-08-08", "2021-08-09"},
    }


def test_a_holiday_is_the_local_day():
    eve = pd.DataFrame(
        {"at": pd.to_datetime(["2024-12-25 23:30", None]).tz_localize("America/Lima")}
    )
    marks = rs.recipe("~ at", eve).step_holiday("at").prep().juice()
    assert_close(marks["at_ChristmasDay"], [1, None])


TUNED = {
    "step_pls": {"num_comp": (1, 4), "predictor_prop": (0, 1)},
    "step_ica": {"num_comp": (1, 4)},
    "step_kpca": {"num_comp": (1, 4)},
    "step_smote": {"over_ratio": (0.8, 1.2), "neighbors": (1, 10)},
    "step_discretize": {"num_breaks": (2, 10), "min_unique": (5, 15)},
    "step_impute_bag": {"trees": (5, 25)},
    "step_spline_b": {"deg_free": (2, 15), "degree": (1, 4)},
    "step_spline_natural": {"deg_free": (2, 15)},
    "step_umap": {"neighbors": (5, 200), "epochs": (100, 700), "target_weight": (0, 1)},
}


@pytest.mark.parametrize("step", TUNED)
def test_settings_are_tuned_over_the_ranges_of_r(step):
    recipe = getattr(rs.recipe("~ .", noise(5, 2)), step)(
        "x0", **dict.fromkeys(TUNED[step], rs.tune())
    )
    assert {name: recipe.extract_parameter_dials(name).range for name in TUNED[step]} == TUNED[step]


BAD = {
    "needs numbers, but column 'island'": lambda r: r.step_smote("species"),
    "missing in 2 of 344": lambda r: r.step_rm("island", "sex").step_smote("species"),
    "must stay True": lambda r: r.step_smote("species", skip=False),
    "needs two classes": lambda r: r.step_rose("species"),
    "numbers or two classes": lambda r: r.step_lencode_mixed("island"),
    "cannot encode itself": lambda r: r.step_lencode_glm(rs.all_nominal()),
    "needs one outcome": lambda r: r.step_lencode_glm("island", outcome=["sex", "species"]),
    "Did you mean 'Easter'": lambda r: r.step_holiday("island", holidays="Eastr"),
    "no level 'Drem'": lambda r: r.step_relevel("island", ref_level="Drem"),
    "distinct numbers": lambda r: r.step_cut("body_mass_g", breaks=["a"]),
    "Reading the pattern": lambda r: r.step_regex("island", pattern="("),
    "not True and False": lambda r: r.step_filter("body_mass_g"),
    "Give it a condition": lambda r: r.step_filter(),
    "would be named 'sex'": lambda r: r.step_rename(sex="island"),
    "need at least 3": lambda r: r.step_spline_b("body_mass_g", deg_free=2),
    "positive numbers": lambda r: r.step_harmonic("body_mass_g", frequency=1, cycle_size=0),
    "two labels": lambda r: r.step_bin2factor("body_mass_g", levels=["a"]),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input_gets_an_error_that_names_the_cause(message):
    with pytest.raises(rs.ResamplrError, match=message):
        BAD[message](rs.recipe("species ~ .", rs.datasets.penguins())).prep()
