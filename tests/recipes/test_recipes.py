"""What recipes promise beyond R's values: frames, sampling, your own steps, and clear errors."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import resamplr as rs
from tests.helpers import assert_close, floats, frame

PLOTS = {
    "tag": [2**60 + i for i in range(8)],
    "soil": ["clay", "sand", "clay", "loam", "clay", "sand", "clay", "clay"],
    "rain": [3.0, 8.0, 5.0, 9.0, 1.0, 4.0, 7.0, 2.0],
    "sun hours": [5, 3, 6, 2, 8, 4, 4, 9],
    "crop": [1.5, 3.0, 2.5, 4.0, 1.0, 2.0, 3.5, 0.5],
}


@pytest.fixture
def plots(backend):
    return frame(PLOTS, backend)


@pytest.fixture
def recipe(plots):
    return rs.recipe("crop ~ .", plots).update_role("tag", new_role="id")


def test_baking_keeps_labels_and_untouched_dtypes_and_leaves_the_frame_alone():
    plots = pd.DataFrame(PLOTS, index=list("aabbccdd")).astype({"sun hours": "int8"})
    plots.iloc[1, 2] = np.nan
    before = plots.copy()
    recipe = plots.pipe(rs.recipe, "crop ~ .").update_role("tag", new_role="id")
    baked = recipe.step_naomit("rain", skip=False).step_center("rain").prep().bake(plots)
    pd.testing.assert_frame_equal(baked[["tag", "sun hours"]], plots.dropna()[["tag", "sun hours"]])
    baked.iloc[0, -1] = 99
    pd.testing.assert_frame_equal(plots, before)


def test_new_data_needs_only_the_predictors_in_any_order(recipe, plots):
    prepared = recipe.step_normalize(rs.all_numeric()).step_dummy("soil").prep()
    baked = prepared.bake(plots[["sun hours", "rain", "soil"]])
    assert type(baked) is type(plots)
    assert list(baked.columns) == ["rain", "sun hours", "soil_loam", "soil_sand"]
    assert prepared.bake(plots[:0]).shape == (0, 6)
    assert list(prepared.bake(plots, rs.all_outcomes()).columns) == ["crop"]


def test_new_levels_go_to_other_and_novel_and_otherwise_stay(recipe, backend):
    new = frame({"soil": ["peat", None], "rain": [1.0, 2.0], "sun hours": [1, 2]}, backend)
    recipes = {
        "other": recipe.step_other("soil", threshold=0.2),
        "new": recipe.step_unknown("soil").step_novel("soil"),
        "peat": recipe.step_impute_mode("soil"),
    }
    for level, steps in recipes.items():
        assert steps.prep().bake(new)["soil"][0] == level
    dummies = recipe.step_novel("soil").step_dummy("soil").prep().bake(new)
    assert_close(dummies["soil_new"], [1, None])


def test_levels_that_clean_to_one_name_get_a_dummy_each(backend):
    ages = frame({"age": ["adult", "<5", ">5"]}, backend)
    baked = rs.recipe("~ age", ages).step_dummy("age", one_hot=True).prep().juice()
    assert list(baked.columns) == ["age_X.5", "age_X.5.1", "age_adult"]


def test_a_mean_is_not_cut_to_the_integer_type_of_new_data(recipe, backend):
    new = frame({"soil": ["clay", "clay"], "rain": [1, None], "sun hours": [1, 2]}, backend)
    assert_close(recipe.step_impute_mean("rain").prep().bake(new)["rain"], [1, 4.875])


@pytest.mark.parametrize("step", [rs.step_impute_mean, rs.step_impute_median, rs.step_impute_knn])
def test_integers_are_imputed_as_floats_are(step, backend):
    counts = pd.DataFrame({"k": pd.array([0, 1, None, 0, 1], "Int64"), "x": [1, 2, 3, 4, 5]})
    assert step(rs.recipe("~ .", frame(counts, backend)), "k").prep().juice()["k"][2] == 0.5


def test_text_of_training_stays_text_when_new_data_orders_it():
    sizes = pd.DataFrame({"size": ["large", "medium", "small"]})
    ordered = sizes.astype(pd.CategoricalDtype(["small", "medium", "large"], ordered=True))
    prepared = rs.recipe("~ .", sizes).step_mutate(late=lambda d: d["size"] > "medium").prep()
    assert list(prepared.bake(ordered)["late"]) == [False, False, True]


def test_times_are_read_on_the_clock_of_training(backend):
    naive = pd.DataFrame({"at": pd.to_datetime(["2024-03-01 00:30", "2024-03-31 23:30"])})
    zoned = naive.assign(at=naive["at"].dt.tz_localize("America/New_York"))
    on_naive, on_zoned = (
        rs.recipe("~ at", frame(train, backend)).step_date("at", features="mday").prep()
        for train in (naive, zoned)
    )
    elsewhere = zoned.assign(at=zoned["at"].dt.tz_convert("Asia/Tokyo"))
    assert list(on_zoned.bake(frame(elsewhere, backend))["at_mday"]) == [1, 31]
    for prepared, new in ((on_zoned, naive), (on_naive, zoned)):
        with pytest.raises(rs.DataError, match="time zone"):
            prepared.bake(frame(new, backend))


def test_a_recipe_is_not_changed_by_later_edits_of_an_array():
    values = np.arange(6.0).reshape(3, 2)
    recipe = rs.recipe("y ~ x", pd.DataFrame(values, columns=["y", "x"], copy=False))
    values[:] = 0
    assert list(recipe.step_center("x").prep().juice()["x"]) == [-2, 0, 2]


def test_floats_of_training_stay_floats_when_new_data_has_integers(backend):
    recipe = rs.recipe("~ k", frame({"k": [1.0, 2.0]}, backend))
    prepared = recipe.step_mutate(cube=lambda d: d["k"] ** 3).prep()
    assert_close(prepared.bake(frame({"k": [10**7]}, backend))["cube"], [1e21])


def test_mutate_learns_aggregates_and_takes_functions_and_polars_expressions(recipe, plots):
    baked = (
        recipe.step_mutate(
            text="(rain - mean(rain)) * `sun hours`",
            function=lambda d: (d["rain"] - 4.875) * d["sun hours"],
            expression=(pl.col("rain") - 4.875) * pl.col("sun hours"),
        )
        .prep()
        .bake(plots[["soil", "rain", "sun hours"]][:2])
    )
    for name in ("text", "function", "expression"):
        assert_close(baked[name], [-9.375, 9.375])


@pytest.mark.parametrize(
    ("step", "sizes"),
    [
        (lambda r: r.step_downsample("soil"), [1, 1, 1]),
        (lambda r: r.step_downsample("soil", under_ratio=3.5), [3, 1, 2]),
        (lambda r: r.step_upsample("soil"), [5, 5, 5]),
        (lambda r: r.step_upsample("soil", over_ratio=0.7), [5, 3, 3]),
    ],
)
def test_sampling_balances_training_rows_and_no_others(recipe, plots, step, sizes):
    prepared = step(recipe).prep(seed=1)
    sampled = prepared.juice()
    assert [list(sampled["soil"]).count(soil) for soil in ("clay", "loam", "sand")] == sizes
    assert set(zip(sampled["tag"], sampled["rain"], strict=True)) <= set(
        zip(PLOTS["tag"], PLOTS["rain"], strict=True)
    )
    assert len(set(sampled["tag"])) == min(len(sampled), 8)  # no row is lost or repeated needlessly
    assert list(step(recipe).prep(seed=1).juice()["tag"]) == list(sampled["tag"])
    assert list(prepared.bake(plots)["tag"]) == PLOTS["tag"]


def test_any_transformer_is_a_step(recipe, plots):
    numbers = np.column_stack([PLOTS["rain"], PLOTS["sun hours"]])
    prepared = (
        recipe.step_sklearn(StandardScaler(), rs.all_numeric_predictors())
        .step_sklearn(PCA(1), rs.all_numeric_predictors())
        .step_sklearn(OneHotEncoder(drop="first"), "soil")
        .prep()
    )
    baked = prepared.bake(plots)
    assert list(baked.columns) == ["tag", "crop", "pca0", "soil_loam", "soil_sand"]
    assert_close(baked["pca0"], PCA(1).fit_transform(StandardScaler().fit_transform(numbers))[:, 0])
    assert len(prepared.bake(plots[:0])) == 0


def test_a_step_of_your_own_takes_selectors_tune_and_ids(recipe, plots):
    @rs.recipe_step
    def step_hinge(x, share=0.5):
        knot = np.quantile(x, share)
        return lambda new: np.column_stack([np.minimum(new, knot), np.maximum(new - knot, 0)])

    tuned = recipe.pipe(step_hinge, rs.starts_with("r"), share=rs.tune(), id="bend")
    assert tuned.tunable() == {"share": ("step_hinge", "share")}
    prepared = tuned.update(share=0.5).prep()
    assert_close(prepared.bake(plots[:2])["rain_hinge_2"], [0, 3.5])
    assert list(prepared.tidy(id="bend")["terms"]) == ["rain"]


def test_recipes_list_their_steps_and_print_text_as_text(backend):
    marked = frame({"<b>": [1.0, 2.0], "y": [2.0, 1.0]}, backend)
    recipe = rs.recipe("y ~ .", marked).step_center("<b>").step_log("y", skip=True, id="logs")
    for stage, trained in ((recipe, False), (recipe.prep(), True)):
        steps = rs.tidy(stage)
        assert list(steps["id"]) == ["center_1", "logs"]
        assert (list(steps["skip"]), list(steps["trained"])) == ([False, True], [trained] * 2)
        assert "&lt;b&gt;" in stage._repr_html_()


def test_values_that_a_step_loses_are_noted(recipe):
    with pytest.warns(rs.ResamplrWarning, match="no result for 4 values of 'rain'"):
        roots = recipe.step_center("rain").step_sqrt("rain").prep().juice()["rain"]
    assert np.isnan(floats(roots)).sum() == 4


def fitted(recipe, plots):
    return rs.linear_reg().fit(recipe, plots)


FAULTS = {
    "step_log.*needs numbers.*'soil' holds text": lambda r, d: r.step_log("soil").prep(),
    "step_dummy.*needs text or categories.*'rain'": lambda r, d: r.step_dummy("rain").prep(),
    "step_date.*needs dates": lambda r, d: r.step_date("soil").prep(),
    "step_center.*needs numbers": lambda r, d: rs.vfold_cv(d, v=2).fit_resamples(
        rs.linear_reg(), r.step_center("soil")
    ),
    "lacks 'rain'": lambda r, d: r.prep().bake(d[["soil", "sun hours"]]),
    "lacks 'crop'": lambda r, d: r.prep(d[["soil", "sun hours", "rain"]]),
    "held numbers in training": lambda r, d: r.prep().bake(pd.DataFrame(PLOTS | {"rain": "a"})),
    "Did you mean 'rain'": lambda r, d: r.step_log("rian").prep(),
    "no column 'crp'": lambda r, d: r.step_log(rs.all_numeric(), "-crp").prep(),
    "`deg_free` of step_ns.*still tune": lambda r, d: r.step_ns("rain", deg_free=rs.tune()).prep(),
    "still tune": lambda r, d: fitted(r.step_log("rain", base=rs.tune()), d),
    "both have a tune.*'degree'": lambda r, d: (
        r.step_bs("rain", degree=rs.tune()).step_poly("crop", degree=rs.tune()).tunable()
    ),
    "no tune.*'degree'": lambda r, d: r.update(degree=2),
    "`deg_free` must be a whole number": lambda r, d: r.step_ns("rain", deg_free=0),
    "`threshold` must be a finite number from 0 to 1": lambda r, d: r.step_corr(
        "rain", threshold=90
    ),
    "Did you mean 'base'": lambda r, d: r.step_log("rain", bse=10),
    "Did you mean 'knots'": lambda r, d: r.step_ns("rain", options={"knot": 3}),
    "Call a selector": lambda r, d: r.step_zv(rs.all_predictors),
    "as in base=10": lambda r, d: r.step_log("rain", 10.0),
    "was given no columns": lambda r, d: r.step_zv(),
    "needs an unprepared recipe first": lambda r, d: rs.step_log(d, "rain"),
    "Call prep": lambda r, d: r.bake(d),
    "cannot hold 'log\\(crop\\)'": lambda r, d: rs.recipe("log(crop) ~ .", d),
    "cannot hold 'rain:soil'": lambda r, d: rs.recipe("crop ~ rain * soil", d),
    "both a predictor and an outcome": lambda r, d: r.add_role("crop"),
    "removes the outcome": lambda r, d: fitted(r.step_rm(rs.all_numeric()), d),
    "give the answer away": lambda r, d: fitted(r.step_mutate(z=lambda f: f["crop"] * 2), d),
    "depends on other rows": lambda r, d: r.step_mutate(
        z=lambda f: f["rain"] - f["rain"].mean()
    ).prep(),
    "made by a step with skip=True": lambda r, d: fitted(r.step_poly("rain", skip=True), d).predict(
        d
    ),
    "names that are in use": lambda r, d: r.step_mutate(soil_sand=1).step_dummy("soil").prep(),
    "step_sqrt.*'soil' holds text": lambda r, d: (
        r.step_mutate(soil=1, skip=True).step_sqrt("soil").prep().bake(d)
    ),
    "must stay True": lambda r, d: r.step_upsample("soil", skip=False),
    "needs classes": lambda r, d: r.step_downsample("rain").prep(),
    "'rain' is infinite": lambda r, d: r.step_log("rain", offset=-1).step_scale("rain").prep(),
    "degree 9 must be less": lambda r, d: r.step_poly("rain", degree=9).prep(),
    "Compute it first": lambda r, d: r.step_interact("~ log(rain):soil").prep(),
    "scikit-learn transformer": lambda r, d: r.step_sklearn("rain", StandardScaler()),
    "Fitting PCA failed": lambda r, d: r.step_sklearn(PCA(5), "rain").prep(),
    "the recipe has 0 steps": lambda r, d: r.tidy(1),
}


@pytest.mark.parametrize("message", FAULTS)
def test_bad_input_gets_an_error_that_names_the_cause(recipe, plots, message):
    with pytest.raises(rs.ResamplrError, match=message):
        FAULTS[message](recipe, plots)


def test_numbers_read_as_text_do_not_become_categories(backend):
    data = frame({"size": ["1,5", "2,5", "n/a", "4,0"], "y": [1.0, 2, 4, 3]}, backend)
    plain = rs.recipe("y ~ .", data)
    for recipe in (
        plain,
        plain.step_other("size"),
        plain.step_dummy("size"),
        plain.step_log("size"),
    ):
        with pytest.raises(rs.DataError, match=r"(?s)'size'.*numbers as text"):
            fitted(recipe, data)


def test_dummies_past_the_limit_are_refused():
    ids = pd.DataFrame({"id": [f"u{i}" for i in range(25_000)]})
    with pytest.raises(rs.LimitError, match="dummies of 'id'"):
        rs.recipe("~ id", ids).step_dummy("id").prep()
