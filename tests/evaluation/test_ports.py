"""Scripts and habits that come straight from R."""

import copy
import pickle

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

import resamplr as rs
from tests.helpers import assert_close, frame, quiet, reference

R = reference("ports")
SIZES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
BIRDS = rs.datasets.penguins().astype(dict.fromkeys(SIZES, float))
WHOLE = BIRDS.dropna()
WEIGHTED = BIRDS.assign(w=np.where(BIRDS["island"] == "Torgersen", 12, (BIRDS.index + 1) % 3))
STEPS = {
    "center": lambda r: r.step_center(SIZES),
    "scale": lambda r: r.step_scale(SIZES),
    "normalize": lambda r: r.step_normalize(SIZES),
    "mean": lambda r: r.step_impute_mean(SIZES),
    "median": lambda r: r.step_impute_median(SIZES),
    "mode": lambda r: r.step_impute_mode("sex"),
    "other": lambda r: r.step_other("island", threshold=0.2),
    "nzv": lambda r: r.step_nzv("island", "species", "bill_depth_mm", freq_cut=2),
    "corr": lambda r: r.step_corr(SIZES, threshold=0.8),
    "pca": lambda r: r.step_normalize(SIZES).step_pca(SIZES, num_comp=4),
}


def assert_same(ours, theirs):
    assert list(ours.columns) == list(theirs)
    for name, expected in theirs.items():
        values = [None if value != value else value for value in ours[name].to_list()]
        if any(isinstance(value, str) for value in expected):
            assert values == expected, name
        else:
            numbers = np.array(values, dtype=float) + (name == ".row")
            free_sign = np.sign(numbers[0] * expected[0]) if name.startswith("PC") else 1
            assert_close(numbers * free_sign, expected)


def learned(step, data, backend, weights):
    data = frame(data.assign(y=np.arange(len(data))), backend)
    recipe = step(rs.recipe("y ~ .", data))
    with quiet():
        fit = rs.null_model().fit(recipe, data, case_weights=weights)
    return fit.extract_recipe().bake(data[:12], rs.all_predictors())


@pytest.mark.parametrize("name", STEPS)
def test_steps_learn_with_frequency_weights_as_in_r(name, backend):
    data = WEIGHTED.dropna() if name in ("pca", "nzv") else WEIGHTED
    assert_same(learned(STEPS[name], data, backend, "w"), R["weighted"][name])


def test_steps_ignore_importance_weights(backend):
    baked = learned(STEPS["center"], WEIGHTED, backend, rs.importance_weights("w"))
    assert_close(baked["body_mass_g"], (BIRDS["body_mass_g"] - BIRDS["body_mass_g"].mean())[:12])


def test_weights_of_assessment_rows_cannot_change_what_a_step_learns():
    def means(data):
        split = rs.initial_time_split(data)
        recipe = rs.recipe("body_mass_g ~ bill_depth_mm", data).step_center("bill_depth_mm")
        final = split.last_fit(rs.linear_reg(), recipe, case_weights="w")
        return final.extract_recipe().tidy(1)["value"].item()

    data = WEIGHTED.dropna()
    training = rs.initial_time_split(data).training()
    expected = np.average(training["bill_depth_mm"], weights=training["w"])
    assert means(data) == pytest.approx(expected)
    assert means(data.assign(w=data["w"].where(data.index.isin(training.index), 99))) == means(data)


def test_a_column_with_no_weight_is_named():
    with pytest.raises(rs.DataError, match=r"'bill_length_mm' is missing in"):
        only_gaps = WEIGHTED.assign(w=WEIGHTED["bill_length_mm"].isna().astype(int))
        learned(STEPS["center"], only_gaps, "pandas", "w")


def test_case_when_is_dplyrs(backend):
    birds = frame(BIRDS, backend)
    recipe = rs.recipe("~ body_mass_g + sex", birds).step_mutate(
        size="case_when(body_mass_g > 3700 & sex == 'male' ~ 'a ~ b', body_mass_g > 3400 ~ 'mid',"
        " .default = 'low')",
        points="1 + case_when(sex == 'male' ~ body_mass_g / 2, body_mass_g < 3500 ~ 0)",
        known="case_when(sex == 'male' ~ TRUE, TRUE ~ FALSE)",
    )
    assert_same(recipe.prep().bake(birds[:12]), R["cases"])


def test_case_when_learns_aggregates_and_may_leave_text_missing():
    recipe = rs.recipe("~ body_mass_g", WHOLE).step_mutate(
        size="case_when(body_mass_g > mean(body_mass_g) ~ 'big', TRUE ~ NA_character_)"
    )
    baked = recipe.prep().bake(WHOLE[:3].assign(body_mass_g=[5000, 9000, 1000]))
    assert baked["size"].isna().tolist() == [False, False, True]


@pytest.mark.parametrize("text", ["case_when()", "case_when(sex)", "case_when(TRUE ~ 1, a = 2)"])
def test_a_malformed_case_when_shows_the_form(text):
    with pytest.raises(rs.FormulaError, match=r"[Ww]rite it as|keyword argument 'a'"):
        rs.recipe("~ sex", BIRDS).step_mutate(x=text).prep()


def test_a_tuning_script_gives_the_frames_of_r(backend):
    birds = frame(WHOLE, backend)
    tuned = (
        rs.recipe("sex ~ body_mass_g + bill_depth_mm", birds)
        .step_ns("body_mass_g", deg_free=rs.tune())
        .tune_grid(
            rs.logistic_reg(), rs.vfold_cv(birds, v=3, repeats=2, seed=4), grid={"deg_free": [2, 3]}
        )
    )
    best = tuned.select_best(metric="roc_auc")
    assert_same(tuned.collect_metrics(summarize=False), R["metrics"])
    assert_same(tuned.collect_predictions(parameters=best, summarize=True)[:12], R["predictions"])
    assert_same(tuned.augment(parameters=best)[:12], R["augmented"])
    assert_same(tuned.conf_mat_resampled(parameters=best), R["confusion"])
    matrix = tuned.conf_mat_resampled(parameters=best, tidy=False)
    assert rs.summary(matrix).equals(matrix.summary())
    with pytest.raises(rs.ArgumentError, match="parameters="):
        tuned.conf_mat_resampled()
    with pytest.raises(rs.ArgumentError, match="No candidate has 9"):
        tuned.collect_predictions(parameters={"deg_free": 9})


def test_parameters_match_values_that_results_show_as_text():
    tree, folds = DecisionTreeRegressor(max_depth=rs.tune()), rs.vfold_cv(WHOLE, v=2, seed=1)
    tuned = folds.tune_grid(tree, "body_mass_g ~ .", grid={"max_depth": [2, None]}, seed=1)
    for row in (tuned.select_best(), tuned.show_best(n=1), {"max_depth": None}):
        assert len(tuned.collect_predictions(parameters=row)) == len(WHOLE)


def test_augmenting_a_last_fit_gives_the_testing_rows(backend):
    split = rs.initial_split(frame(WHOLE, backend), seed=1)
    final = split.last_fit(rs.linear_reg(), "body_mass_g ~ sex + bill_depth_mm")
    assert final.augment().equals(final.extract_workflow().augment(split.testing()))


def test_a_sets_predictions_are_averaged_by_default():
    flows = rs.workflow_set("body_mass_g ~ sex", [rs.linear_reg()])
    results = flows.fit_resamples(rs.vfold_cv(WHOLE, v=2, repeats=2, seed=1))
    assert len(results.collect_predictions()) == len(WHOLE)
    assert len(results.collect_predictions(summarize=False)) == 2 * len(WHOLE)
    with pytest.raises(rs.ArgumentError, match="classifier"):
        results.conf_mat_resampled()


def test_a_range_of_columns_is_tidyselects():
    recipe = rs.recipe("sex ~ .", WHOLE)
    assert recipe.step_rm("bill_length_mm:body_mass_g").prep().tidy(1)["terms"].tolist() == SIZES
    assert recipe.step_rm("island:species").prep().tidy(1)["terms"].tolist() == [
        "island",
        "species",
    ]
    with pytest.raises(rs.ColumnError, match="no column 'mass'"):
        recipe.step_rm("island:mass").prep()


def test_a_range_that_takes_in_the_outcome_is_scored_on_its_new_scale():
    recipe = rs.recipe("body_mass_g ~ bill_depth_mm", WHOLE).step_center("bill_depth_mm")
    recipe, folds = recipe.step_mutate(z="bill_depth_mm^2"), rs.vfold_cv(WHOLE, v=2, seed=1)
    ranged, listed = (
        folds.fit_resamples(rs.linear_reg(), recipe.step_scale(columns)).collect_predictions()
        for columns in ("bill_depth_mm:z", ["bill_depth_mm", "body_mass_g", "z"])
    )
    assert ranged.equals(listed)


def test_what_has_learned_already_is_not_resampled():
    folds, recipe = rs.vfold_cv(WHOLE, v=2, seed=1), rs.recipe("body_mass_g ~ sex", WHOLE)
    with pytest.raises(rs.ArgumentError, match="leave out prep"):
        folds.fit_resamples(rs.linear_reg(), recipe.prep())
    with pytest.raises(rs.ArgumentError, match="fitted already"):
        folds.fit_resamples(rs.linear_reg().fit(recipe, WHOLE))


def test_update_verbs_replace_a_part():
    flow = rs.workflow("y ~ x", rs.linear_reg())
    assert flow.update_formula("y ~ z").preprocessor == "y ~ z"
    assert rs.update_model(flow, rs.mlp()).model.title() == rs.mlp().title()


def test_a_recipe_chains_the_tuning_verbs():
    recipe = rs.recipe("sex ~ .", WHOLE).step_ns("body_mass_g", deg_free=rs.tune())
    assert list(recipe.extract_parameter_set_dials()) == ["deg_free"]
    assert "body_mass_g_ns_3" in recipe.finalize_recipe({"deg_free": 3}).prep().juice()


def test_engine_arguments_may_keep_their_dots():
    forest = rs.rand_forest(trees=2).set_engine("ranger", **{"max.depth": 1, "num.threads": 1})
    assert forest.fit("sex ~ .", WHOLE).predict(WHOLE, "prob").nunique().max() <= 4


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("cubist_rules", "boost_tree"),
        ("pull_workflow_fit", "extract_fit_parsnip"),
        ("step_adasyn", "step_smote"),
        ("step_isomap", "step_sklearn"),
        ("rmse_vec", "rs.rmse.vec"),
    ],
)
def test_a_name_from_r_says_what_to_write(name, advice):
    for owner in (rs, rs.workflow()):
        assert not hasattr(owner, name)
        with pytest.raises(AttributeError, match=advice):
            getattr(owner, name)


def test_advice_leaves_pythons_own_protocols_alone():
    flow = rs.workflow("y ~ x", rs.linear_reg())
    with pytest.raises(AttributeError, match="call fit"):
        flow.predict(WHOLE)
    with pytest.raises(AttributeError, match=r"^'Workflow' object has no attribute '_repr_png_'$"):
        flow._repr_png_()
    assert repr(pickle.loads(pickle.dumps(flow))) == repr(copy.deepcopy(flow)) == repr(flow)
