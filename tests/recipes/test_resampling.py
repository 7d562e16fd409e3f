"""Recipes inside fits: nothing is learned from assessment rows, and shortcuts change no number."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import (
    FunctionTransformer,
    QuantileTransformer,
    StandardScaler,
    TargetEncoder,
)

import resamplr as rs
from tests.helpers import assert_close, floats, frame, quiet

ANALYSIS = 60


def simulate(n, seed, *, strange=False):
    """Rows for every step to work on. Strange ones differ in everything that a step learns."""
    random = np.random.default_rng(seed)
    a = random.normal(40 * strange, 1 + 9 * strange, n)
    shares = [0.1, 0.1, 0.1, 0.7] if strange else [0.6, 0.33, 0.07, 0]
    gaps = random.random((2, n)) < 0.15
    return pd.DataFrame(
        {
            "a": a,
            "b": random.normal(size=n) * 50 if strange else a + random.normal(0, 0.2, n),
            "twice": random.normal(size=n) if strange else 2 * a,
            "flat": random.normal(size=n) * strange,
            "pos": random.lognormal(3 * strange, size=n),
            "gappy": np.where(gaps[0], np.nan, random.normal(90 * strange, size=n)),
            "kind": random.choice(["b", "c", "d", "a"], n, p=shares),
            "blank": pd.Series(random.choice(["p", "q", "q", "a"], n, p=shares)).mask(gaps[1]),
            "day": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(60, size=n) + 900 * strange, "D"),
            "y": a + random.normal(size=n),
        }
    )


@rs.recipe_step
def step_cap(x, share=0.8):
    top = np.nanquantile(x, share)
    return lambda new: np.minimum(new, top)


NUMBERS = rs.all_numeric_predictors()
USES = {
    "step_center": lambda r: r.step_center(rs.all_numeric()),
    "step_scale": lambda r: r.step_scale(NUMBERS),
    "step_normalize": lambda r: r.step_normalize("a", "gappy"),
    "step_range": lambda r: r.step_range(NUMBERS),
    "step_log": lambda r: r.step_log("pos"),
    "step_sqrt": lambda r: r.step_sqrt("pos"),
    "step_YeoJohnson": lambda r: r.step_YeoJohnson("a", "pos"),
    "step_BoxCox": lambda r: r.step_BoxCox("pos"),
    "step_dummy": lambda r: r.step_dummy("kind", "blank"),
    "step_other": lambda r: r.step_other("kind", threshold=0.2),
    "step_novel": lambda r: r.step_novel("kind").step_dummy("kind"),
    "step_unknown": lambda r: r.step_unknown("blank").step_dummy("blank"),
    "step_rm": lambda r: r.step_rm("b"),
    "step_zv": lambda r: r.step_zv(rs.all_predictors()),
    "step_nzv": lambda r: r.step_nzv(rs.all_predictors()),
    "step_corr": lambda r: r.step_corr(NUMBERS),
    "step_lincomb": lambda r: r.step_lincomb(NUMBERS),
    "step_naomit": lambda r: r.step_naomit("gappy").step_center("a"),
    "step_downsample": lambda r: r.step_downsample("kind", under_ratio=5),
    "step_upsample": lambda r: r.step_upsample("kind"),
    "step_impute_mean": lambda r: r.step_impute_mean("gappy"),
    "step_impute_median": lambda r: r.step_impute_median("gappy"),
    "step_impute_mode": lambda r: r.step_impute_mode("blank"),
    "step_impute_knn": lambda r: r.step_impute_knn("gappy", "blank"),
    "step_ns": lambda r: r.step_ns("pos", deg_free=3),
    "step_bs": lambda r: r.step_bs("pos", deg_free=5),
    "step_poly": lambda r: r.step_poly("pos"),
    "step_pca": lambda r: r.step_pca("a", "b", "pos", threshold=0.9),
    "step_date": lambda r: r.step_date("day").step_dummy("day_month"),
    "step_mutate": lambda r: r.step_mutate(z="pos > mean(pos)", k="as.numeric(factor(kind))"),
    "step_mutate, relevelling": lambda r: r.step_mutate(kind="relevel(kind, 2)"),
    "step_mutate, by a function": lambda r: r.step_mutate(z=lambda d: d["a"] * d["pos"]),
    "step_interact": lambda r: r.step_interact("~ a:pos + pos:kind"),
    "step_sklearn": lambda r: r.step_sklearn(QuantileTransformer(n_quantiles=9), "pos"),
    "step_sklearn, supervised": lambda r: r.step_sklearn(TargetEncoder(), "kind"),
    "step_smote": lambda r: r.step_select("a", "pos", "kind", "y").step_smote("kind"),
    "step_rose": lambda r: r.step_mutate(big="pos > 2").step_rose("big"),
    "step_filter": lambda r: r.step_filter("pos < quantile(pos, 0.9)"),
    "step_select": lambda r: r.step_select("y", "pos", "kind"),
    "step_rename": lambda r: r.step_center("a").step_rename(z="a", target="y"),
    "step_rename_at": lambda r: r.step_rename_at(NUMBERS, fn=str.upper),
    "step_holiday": lambda r: r.step_holiday("day", holidays=rs.listHolidays("^US")),
    "step_lag": lambda r: r.step_lag("a", "kind", lag=[1, 2]),
    "step_window": lambda r: r.step_window("a", "gappy"),
    "step_time": lambda r: r.step_time("day"),
    "step_harmonic": lambda r: r.step_harmonic("day", frequency=[1, 2], cycle_size=7),
    "step_pls": lambda r: r.step_pls("a", "b", "pos", "flat"),
    "step_ica": lambda r: r.step_ica("a", "b", "pos", "twice"),
    "step_kpca": lambda r: r.step_kpca("a", "b", "pos"),
    "step_umap": lambda r: r.step_umap("a", "b", "pos", neighbors=4, epochs=11),
    "step_umap, supervised": lambda r: r.step_umap(
        "a", "b", "pos", outcome="y", neighbors=4, epochs=11
    ),
    "step_lencode_glm": lambda r: r.step_lencode_glm("kind", "blank"),
    "step_lencode_mixed": lambda r: r.step_lencode_mixed("kind", "blank", outcome="y"),
    "step_impute_linear": lambda r: r.step_impute_linear("gappy", impute_with=["a", "kind"]),
    "step_impute_bag": lambda r: r.step_impute_bag("gappy", "blank", trees=3),
    "step_indicate_na": lambda r: r.step_indicate_na("gappy", keep_original_cols=False),
    "step_cut": lambda r: r.step_cut("a", breaks=0),
    "step_discretize": lambda r: r.step_discretize("a", "gappy", min_unique=3),
    "step_regex": lambda r: r.step_regex("kind", pattern="[ab]"),
    "step_orderNorm": lambda r: r.step_orderNorm("pos", "gappy"),
    "step_spline_natural": lambda r: r.step_spline_natural("pos", deg_free=3),
    "step_spline_b": lambda r: r.step_spline_b("pos", deg_free=5),
    "step_relevel": lambda r: r.step_relevel("kind", ref_level="c"),
    "step_integer": lambda r: r.step_integer("kind", "day"),
    "step_string2factor": lambda r: r.step_string2factor("kind", ordered=True),
    "step_num2factor": lambda r: r.step_num2factor("pos", levels=["one", "two", "three"]),
    "step_bin2factor": lambda r: r.step_mutate(big="pos > median(pos)").step_bin2factor("big"),
    "recipe_step": lambda r: r.pipe(step_cap, "pos"),
}


def one_split(data, analysis=ANALYSIS):
    rows = {"analysis": range(analysis), "assessment": range(analysis, len(data))}
    return rs.make_splits({side: list(part) for side, part in rows.items()}, data)


def test_every_step_is_tried_for_leaks():
    """Those for text are tried beside their other tests."""
    steps = {name: getattr(rs, name) for name in rs.__all__ if name.startswith("step_")}
    assert {name for name in steps if ".recipes.steps." in steps[name].__module__} <= USES.keys()


@pytest.mark.parametrize("step", USES)
def test_assessment_rows_cannot_change_a_fit(step, backend):
    train, probe = simulate(ANALYSIS, 1), simulate(8, 2)
    fits, predictions = [], []
    for others in (probe, pd.concat([probe, simulate(70, 3, strange=True)])):
        data = frame(pd.concat([train, others], ignore_index=True), backend)
        with quiet():
            last = one_split(data).last_fit(
                rs.linear_reg(), USES[step](rs.recipe("y ~ .", data)), seed=1
            )
            fits.append(last.extract_workflow().tidy())
        predictions.append(floats(last.collect_predictions()[".pred"])[: len(probe)])

    assert list(fits[0]["term"]) == list(fits[1]["term"])
    np.testing.assert_array_equal(floats(fits[0]["estimate"]), floats(fits[1]["estimate"]))
    assert_close(*predictions, 1e-10)
    with quiet():
        assert_close(
            last.extract_workflow().predict(frame(probe, backend))[".pred"], predictions[1]
        )


SHORTCUTS = {
    "row-wise": (True, lambda r: r.step_log("pos").step_interact("~ a:pos")),
    "scaled dummies": (
        True,
        lambda r: r.step_dummy("kind").step_zv(NUMBERS).step_normalize(NUMBERS),
    ),
    "products of dummies": (
        True,
        lambda r: r.step_dummy("kind").step_interact("~ a:starts_with('k')"),
    ),
    "polynomials": (True, lambda r: r.step_center("a").step_poly("a", degree=3)),
    "a product of centred": (
        False,
        lambda r: r.step_center("a").step_interact("~ a:pos", keep_original_cols=False),
    ),
    "a removed dummy": (False, lambda r: r.step_dummy("kind").step_rm("kind_c")),
    "a scaled outcome": (False, lambda r: r.step_normalize(rs.all_numeric())),
    "splines": (False, lambda r: r.step_ns("a")),
}


@pytest.mark.parametrize("name", SHORTCUTS)
def test_one_design_serves_all_splits_only_where_the_numbers_are_the_same(name):
    shared, add_steps = SHORTCUTS[name]
    data = simulate(80, 4)
    data.loc[[0, 1], "kind"] = ["a", "once"]
    data.loc[data["gappy"].notna().idxmax(), "kind"] = "lone"
    data = data[data["gappy"].notna() | ~data["kind"].isin(["a", "once"])]
    recipe = add_steps(rs.recipe("y ~ a + pos + gappy + kind", data))
    folds = rs.vfold_cv(data, v=5, seed=1)
    with quiet():
        together = folds.fit_resamples(rs.linear_reg(), recipe).collect_predictions()
        alone = folds.fit_resamples(
            rs.linear_reg(), recipe, extract=rs.glance
        ).collect_predictions()
    assert_close(together[".pred"], alone[".pred"], 1e-8)
    assert (recipe.encoder(folds.table).whole(span_only=True) is not None) == shared


def test_scaling_is_learned_afresh_for_a_model_that_it_matters_to():
    data = simulate(40, 5)
    encoder = rs.recipe("y ~ a", data).step_normalize("a").encoder(rs.vfold_cv(data).table)
    assert encoder.whole() is None


@pytest.mark.parametrize("declared", [False, True])
def test_an_unseen_level_is_the_average_level_as_in_a_formula(backend, declared):
    rows = pd.concat([simulate(ANALYSIS, 1), simulate(10, 3, strange=True)], ignore_index=True)
    split = one_split(frame(rows.astype({"kind": "category"}) if declared else rows, backend))
    plain = rs.recipe("y ~ a + kind", split.training())
    with quiet():
        found = [
            split.last_fit(rs.linear_reg(), preprocessor)
            for preprocessor in ("y ~ a + kind", plain, plain.step_dummy("kind"))
        ]
    for results in found[1:]:
        assert_close(
            results.collect_predictions()[".pred"], found[0].collect_predictions()[".pred"]
        )
        assert any("average training level" in text for text in results.collect_notes()["note"])


@pytest.mark.parametrize("skip", [False, True])
def test_a_transformed_outcome_is_scored_on_its_own_scale(backend, skip):
    data = frame(simulate(80, 1), backend)
    recipe = rs.recipe("pos ~ a", data).step_log("pos", skip=skip)
    found, expected = (
        one_split(data).last_fit(rs.linear_reg(), p) for p in (recipe, "log(pos) ~ a")
    )
    assert_close(found.collect_metrics()[".estimate"], expected.collect_metrics()[".estimate"])
    assert len(found.extract_workflow().predict(data[["a"]])) == 80


@pytest.mark.parametrize("step", [rs.step_downsample, rs.step_upsample])
def test_sampling_leaves_every_assessment_row_to_be_scored_once(backend, step):
    data = frame(simulate(120, 1).query("kind != 'd'"), backend)
    recipe = step(rs.recipe("kind ~ a", data), "kind")
    runs = [
        rs.vfold_cv(data, v=3, seed=1).fit_resamples(rs.logistic_reg(), recipe, seed=seed)
        for seed in (1, 1, 2)
    ]
    first, again, other = (list(run.collect_predictions()[".pred_b"]) for run in runs)
    assert sorted(runs[0].collect_predictions()[".row"]) == list(range(len(data)))
    assert first == again != other


def test_rows_that_a_step_omits_get_a_missing_prediction_in_their_place(backend):
    data = frame(simulate(40, 1), backend)
    recipe = rs.recipe("y ~ a + gappy", data).step_naomit("gappy", skip=False).step_rm("gappy")
    with pytest.warns(rs.ResamplrWarning, match="prediction is missing"):
        predicted = rs.linear_reg().fit(recipe, data).predict(data)[".pred"]
    assert list(np.isnan(floats(predicted))) == list(np.isnan(floats(data["gappy"])))


def test_case_weights_follow_their_rows_and_are_no_predictor(backend):
    data = frame(simulate(50, 1)[["y", "a", "gappy", "pos"]], backend)
    recipe = (
        rs.recipe("y ~ .", data).step_naomit("gappy").step_log(rs.all_predictors() - ["a", "gappy"])
    )
    with quiet():
        fits = [rs.linear_reg().fit(p, data, case_weights="pos") for p in (recipe, "y ~ a + gappy")]
    assert_close(*(fit.tidy()["estimate"] for fit in fits))


def test_a_fit_pickles_without_its_rows_and_holds_the_prepared_recipe(backend):
    data = frame(simulate(ANALYSIS, 1), backend)
    for name in USES.keys() - {"recipe_step", "step_mutate, by a function"}:
        with quiet():
            recipe = pickle.loads(pickle.dumps(USES[name](rs.recipe("y ~ .", data))))
            fit = rs.linear_reg().fit(recipe, data)
            copy = pickle.loads(pickle.dumps(fit))
            assert_close(copy.predict(data)[".pred"], fit.predict(data)[".pred"])
    assert isinstance(fit.blueprint, rs.PreparedRecipe)
    with pytest.raises(rs.ArgumentError, match="does not hold its training rows"):
        fit.blueprint.juice()


def test_tuned_arguments_are_listed_and_filled_in_by_id():
    data = simulate(40, 1)
    recipe = (
        rs.recipe("y ~ a + b + pos", data)
        .step_sklearn(SelectKBest(f_regression, k=rs.tune()), "a", "pos")
        .step_ns("b", deg_free=rs.tune("bend"))
    )
    assert recipe.tunable() == {"k": ("step_sklearn", "k"), "bend": ("step_ns", "deg_free")}
    assert list(recipe.update(bend=2).tunable()) == ["k"]
    settled = recipe.update(k=1, bend=np.float64(2))
    assert list(settled.prep().juice()) == ["a", "y", "b_ns_1", "b_ns_2"]
    assert len({recipe, settled, recipe}) == 2


def test_capping_the_training_outcome_does_not_flatter_the_scores():
    data = simulate(80, 1)
    recipe = rs.recipe("y ~ a", data).step_mutate(y="pmin(y, 0)", skip=True)
    with pytest.warns(rs.ResamplrWarning, match="training rows alone"):
        last = one_split(data).last_fit(rs.linear_reg(), recipe)
    assert_close(last.collect_predictions()["y"], data["y"][ANALYSIS:])


@rs.recipe_step
def step_fill(x):
    return np.nan_to_num


FILLS = {
    "imputed": lambda r: r.step_impute_mean(rs.all_numeric()),
    "by text": lambda r: r.step_mutate(gappy="ifelse(is.na(gappy), a, gappy)"),
    "by a function": lambda r: r.step_mutate(gappy=lambda d: np.nan_to_num(d["gappy"])),
    "by a transformer": lambda r: r.step_sklearn(SimpleImputer(), "gappy"),
    "by your step": lambda r: r.pipe(step_fill, "gappy"),
    "lost, then filled": lambda r: (
        r.step_mutate(gappy="ifelse(is.na(gappy), -99, gappy)")
        .step_mutate(gappy="ifelse(gappy == -99, NA, gappy)")
        .step_impute_median("gappy")
    ),
}


@pytest.mark.parametrize("fill", FILLS)
def test_an_invented_outcome_is_fitted_on_but_never_scored(fill, backend):
    rows = simulate(80, 1)
    data = frame(rows, backend)
    recipe = FILLS[fill](rs.recipe("gappy ~ a", data))
    with pytest.warns(rs.ResamplrWarning, match="Not scored"):
        results = rs.vfold_cv(data, v=4, seed=1).fit_resamples(rs.linear_reg(), recipe)
    found = results.collect_predictions()
    assert_close(found["gappy"], rows["gappy"].to_numpy()[found[".row"].to_numpy()])
    assert rs.linear_reg().fit(recipe, data).glance()["nobs"][0] == 80


def test_an_invented_class_is_never_scored():
    data = simulate(80, 1).replace({"blank": {"p": "q"}}).assign(y=lambda d: d["y"] > 0)
    data["blank"] = data["blank"].mask(data["y"] & data["blank"].notna(), "p")
    recipe = rs.recipe("blank ~ a", data).step_unknown("blank")
    with quiet():
        found = one_split(data).last_fit(rs.multinom_reg(), recipe).collect_predictions()
    assert list(found["blank"].isna()) == list(data["blank"][ANALYSIS:].isna())


TOUCHING = {
    "fills gaps": lambda x: np.where(np.isnan(x), np.nanmedian(x), x),
    "rescales if large": lambda x: x / 100 if np.nanmax(x) > 1000 else x,
    "caps the largest": lambda x: np.minimum(x, max(np.nanquantile(x, 0.999), 1000)),
}


@pytest.mark.parametrize("way", ["step", "mutate", "sklearn"])
@pytest.mark.parametrize("name", TOUCHING)
def test_one_new_row_cannot_change_the_prediction_for_another(name, way):
    touch, train, new = TOUCHING[name], simulate(ANALYSIS, 1), simulate(200, 2)
    new.loc[[77, 131], "a"] = [1e6, np.nan]

    @rs.recipe_step
    def step_touch(x):
        return touch

    plain = rs.recipe("y ~ a", train)
    recipe = {
        "step": plain.pipe(step_touch, "a"),
        "mutate": plain.step_mutate(a=lambda d: touch(d["a"].to_numpy())),
        "sklearn": plain.step_sklearn(FunctionTransformer(lambda d: touch(d.to_numpy())), "a"),
    }[way]
    fit = rs.linear_reg().fit(recipe, train)
    with pytest.raises(rs.DataError, match="depends on other rows"):
        fit.predict(new)


@pytest.mark.parametrize("step", [rs.step_bs, rs.step_ns, rs.step_poly])
def test_a_curve_far_outside_its_range_is_noted(step):
    rows = simulate(80, 1)
    recipe, far = step(rs.recipe("y ~ a", rows), "a"), rows.copy()
    far.loc[7, "a"] = 25
    with pytest.warns(rs.ResamplrWarning, match=rf"{step.__name__}\(a\) is used far outside"):
        rs.linear_reg().fit(recipe, rows).predict(far)
    with quiet():
        notes = rs.vfold_cv(far, v=4, seed=1).fit_resamples(rs.linear_reg(), recipe).collect_notes()
    assert notes["note"].str.contains("far outside").sum() == 1


@pytest.mark.parametrize("step", [rs.step_center, rs.step_normalize, rs.step_poly])
def test_a_huge_value_in_an_unused_row_changes_nothing(step):
    found = []
    for value in (1.0, 1e18):
        rows = simulate(81, 1)
        rows.loc[80, "a"] = value
        sides = {"analysis": list(range(60)), "assessment": list(range(60, 80))}
        splits = rs.manual_rset([rs.make_splits(sides, rows)] * 2, ids=["A", "B"])
        results = splits.fit_resamples(rs.linear_reg(), step(rs.recipe("y ~ a", rows), "a"))
        found.append(results.collect_predictions()[".pred"])
    assert_close(*found)


@pytest.mark.parametrize("dummies", [False, True])
def test_an_id_that_a_dot_lets_in_is_named(dummies, backend):
    data = frame(simulate(600, 1)[["y", "a"]].assign(tag=[f"t{i}x" for i in range(600)]), backend)

    def fit(recipe):
        recipe = recipe.step_dummy(rs.all_nominal_predictors()) if dummies else recipe
        with quiet():
            return rs.linear_reg().fit(recipe, data).tidy()

    with pytest.raises(rs.DataError, match="'tag', which looks like an id"):
        fit(rs.recipe("y ~ .", data))
    assert len(fit(rs.recipe("y ~ .", data).step_other("tag"))) == 3
    assert len(fit(rs.recipe("y ~ tag", data))) == 600


def test_a_function_that_learns_is_never_shown_assessment_rows():
    sizes = set()

    @rs.formula_function(learns=True)
    def counted(x):
        sizes.add(len(x))
        return 1.0

    data = simulate(80, 1)
    recipe = rs.recipe("y ~ a", data).step_mutate(a="a * counted(a)")
    rs.vfold_cv(data, v=4, seed=1).fit_resamples(rs.linear_reg(), recipe)
    assert sizes == {60}


ROUNDED = {
    "normalize": lambda r: r.step_normalize("k"),
    "centre, then scale": lambda r: r.step_center("k").step_scale("k"),
    "range": lambda r: r.step_range("k", clipping=False),
    "components": lambda r: r.step_normalize("k", "a").step_pca("k", "a"),
    "correlations": lambda r: r.step_corr("k", "a", threshold=0.001),
    "zero variance": lambda r: r.step_zv("k"),
    "near zero variance": lambda r: r.step_nzv("k"),
    "neighbours": lambda r: r.step_impute_knn("gappy"),
    "a transformer": lambda r: r.step_center("k").step_sklearn(StandardScaler(), "k"),
}


@pytest.mark.parametrize("name", ROUNDED)
def test_a_column_that_is_constant_but_for_rounding_is_constant(name):
    rows, baked = simulate(40, 1), []
    for k in (0.3, [0.3, 0.1 + 0.2] * 20):
        recipe = ROUNDED[name](rs.recipe("y ~ k + a + gappy", rows.assign(k=k)))
        with quiet():
            baked.append(recipe.prep().bake(rows.assign(k=0.31)))
    pd.testing.assert_frame_equal(*baked)


def test_a_component_of_mere_rounding_is_not_scaled_up():
    rows = simulate(40, 1).assign(both=lambda d: d["a"] + d["pos"])
    recipe = rs.recipe("y ~ a + pos + both", rows).step_pca(NUMBERS).step_normalize(NUMBERS)
    with pytest.warns(rs.ResamplrWarning, match="No scale can be learned for 'PC3'"):
        baked = recipe.prep().bake(rows[["a", "pos", "both"]].round(2))
    assert baked["PC3"].abs().max() < 0.02
