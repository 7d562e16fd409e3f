"""A model's own formula reads the columns that a recipe leaves."""

import pytest

import resamplr as rs
from tests.helpers import assert_close, frame, quiet

LMER = rs.linear_reg().set_engine("lmer")
BIRDS = rs.datasets.penguins().dropna()[["body_mass_g", "bill_depth_mm", "sex", "species"]]
BY_HAND = "body_mass_g ~ scale(bill_depth_mm) + sex + (1 | species)"


def recipe(data=BIRDS):
    return rs.recipe("body_mass_g ~ .", data).step_normalize("bill_depth_mm")


def test_it_gives_what_one_formula_would(backend):
    birds = frame(BIRDS, backend)
    flow = rs.workflow().add_model(LMER, formula="body_mass_g ~ . - species + (1 | species)")
    flow, plain = flow.add_recipe(recipe(birds)), rs.workflow(BY_HAND, LMER)
    assert_close(flow.fit(birds).tidy()["estimate"], plain.fit(birds).tidy()["estimate"])
    for folds in (rs.vfold_cv(birds, v=3, seed=1), rs.group_vfold_cv(birds, "species", seed=1)):
        with quiet():
            found, expected = (f.fit_resamples(folds).collect_metrics() for f in (flow, plain))
        assert_close(found["mean"], expected["mean"])


def test_its_dot_leaves_out_a_group_that_has_another_role():
    flow = rs.workflow(recipe().update_role("species", new_role="id"))
    fit = flow.add_model(LMER, formula="body_mass_g ~ . + (1 | species)").fit(BIRDS)
    new = BIRDS.drop(columns="body_mass_g")
    assert_close(fit.predict(new)[".pred"], LMER.fit(BY_HAND, BIRDS).predict(new)[".pred"])
    with pytest.raises(rs.ColumnError, match="lacks 'species'"):
        fit.predict(new.drop(columns="species"))


def test_it_survives_tuning_and_goes_with_its_model():
    curved = rs.recipe("body_mass_g ~ .", BIRDS).step_ns("bill_depth_mm", deg_free=rs.tune())
    flow = rs.workflow(curved).add_model(LMER, formula="body_mass_g ~ . - species + (1 | species)")
    results = flow.tune_grid(rs.vfold_cv(BIRDS, v=3, seed=1), grid={"deg_free": [2, 3]})
    final = flow.finalize_workflow(results.select_best(metric="rmse"))
    assert "species" in set(final.fit(BIRDS).tidy()["group"])
    assert "speciesGentoo" in set(final.update_model(rs.linear_reg()).fit(BIRDS).tidy()["term"])


def test_its_terms_learn_from_analysis_rows_alone():
    formula, folds = "body_mass_g ~ ns(bill_depth_mm, df = 3)", rs.vfold_cv(BIRDS, v=3, seed=1)
    flow = rs.workflow(recipe()).add_model(rs.linear_reg(), formula=formula)
    expected = folds.fit_resamples(rs.linear_reg(), formula).collect_metrics()
    assert_close(flow.fit_resamples(folds).collect_metrics()["mean"], expected["mean"])


@pytest.mark.parametrize(
    ("preprocessor", "formula", "complaint"),
    [
        (recipe(), "log(body_mass_g) ~ (1 | species)", "recipe's outcome is 'body_mass_g'"),
        (recipe().step_dummy("species"), "body_mass_g ~ (1 | species)", "species"),
        (recipe(), None, r"add_model\(spec, formula="),
        ("body_mass_g ~ .", BY_HAND, "goes with a recipe"),
    ],
)
def test_a_formula_that_does_not_fit_the_workflow_is_refused(preprocessor, formula, complaint):
    with pytest.raises(rs.ResamplrError, match=complaint):
        rs.workflow(preprocessor).add_model(LMER, formula=formula).fit(BIRDS)
