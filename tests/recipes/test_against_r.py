"""Every deterministic step gives the names, order, levels and values that R's recipes gives."""

import re

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from resamplr.core.streams import stream_for
from tests.helpers import assert_close, floats, frame, quiet, reference

R = reference("recipes")
MORE = reference("steps")
CASES, DRAWS = R["cases"] + MORE["cases"], [*enumerate(R["draws"]), *enumerate(MORE["draws"])]
TRAINING_ROWS = 70


class Name(str):
    def __neg__(self):
        return f"-{self}"


class Words(dict):
    """What the bare words in a stored R argument mean in Python."""

    def __missing__(self, word):
        return Name(word) if word in R["data"] else getattr(rs, word)


def translate(text):
    words = Words(
        TRUE=True,
        FALSE=False,
        NULL=None,
        toupper=str.upper,
        combine=lambda *items: list(items),
        list=dict,
    )
    text = re.sub(r"(?<=[a-z])\.(?=[a-z ])(?=\w* =)", "_", re.sub(r"\bc\(", "combine(", text))
    return eval(text, {}, words)


def recipe_for(case, backend):
    recipe = rs.recipe("y ~ .", HALVES[backend][0])
    if backend == "polars":  # which has no type for ordered categories
        recipe = recipe.step_mutate(ord="ordered(ord)")
    for step in case["steps"]:
        as_text = step["name"] in ("step_mutate", "step_filter")
        pairs = [
            (key, text if text.startswith("~") or (as_text and key != "skip") else translate(text))
            for key, text in zip(step["keys"], step["args"], strict=True)
        ]
        named = {key: value for key, value in pairs if key}
        recipe = getattr(recipe, step["name"])(*(v for key, v in pairs if not key), **named)
    return recipe


def series_of(column):
    values = column["values"]
    match column["type"]:
        case "factor" | "ordered":
            return pd.Categorical(values, column["levels"], column["type"] == "ordered")
        case "Date":
            return pd.to_datetime(values, unit="D")
        case "POSIXct":
            return pd.to_datetime(values, unit="s", utc=True).tz_convert("America/New_York")
    types = {"numeric": float, "integer": "Int64", "logical": bool, "character": "str"}
    return pd.Series(values, dtype=types[column["type"]])


ROWS = pd.DataFrame({name: series_of(column) for name, column in R["data"].items()})
HALVES = {
    backend: (frame(ROWS[:TRAINING_ROWS], backend), frame(ROWS[TRAINING_ROWS:], backend))
    for backend in ("pandas", "polars")
}


def listed(series):
    return [None if v is pd.NA or v != v else v for v in series.to_list()]


def levels_of(series):
    return list(series.dtype.categories)


def assert_frame(actual, expected, untouched):
    assert list(actual.columns) == list(expected)
    for name, column in expected.items():
        if column == name:
            same = actual[name].equals(untouched[name])
            assert same or listed(actual[name]) == listed(untouched[name]), name
        elif column["levels"]:
            assert levels_of(actual[name]) == column["levels"], name
            assert listed(actual[name]) == column["values"], name
        elif column["type"] == "character":
            assert listed(actual[name]) == column["values"], name
        elif column["type"] not in ("Date", "POSIXct"):
            np.testing.assert_allclose(
                floats(actual[name]), floats(column["values"]), 1e-7, 1e-8, err_msg=name
            )


def assert_table(actual, expected):
    assert [name for name in actual.columns if name != "id"] == list(expected)
    for name, values in expected.items():
        if any(isinstance(value, str) for value in values):
            assert listed(actual[name]) == values, name
        else:
            ours = floats(actual[name])  # JSON has no infinity
            assert_close(np.where(np.isinf(ours), np.nan, ours), values)


def label(case):
    return " ".join(f"{step['name']}({', '.join(step['args'])})" for step in case["steps"])[:70]


@pytest.mark.parametrize("case", CASES, ids=label)
def test_steps_bake_and_tidy_as_in_r(case, backend):
    train, test = HALVES[backend]
    with quiet():
        prepared = recipe_for(case, backend).prep()
        assert_frame(prepared.juice(), case["train"], train)
        assert_frame(prepared.bake(test), case["test"], test)
    table, last = prepared.tidy(len(prepared.steps)), case["steps"][-1]["name"]
    if last in ("step_integer", "step_impute_linear"):  # R nests what we list
        assert list(dict.fromkeys(table["terms"])) == case["tidy"]["terms"]
    else:
        assert_table(table, case["tidy"])
    assert_table(prepared.summary()[["variable", "role", "source"]], case["roles"])


@pytest.fixture
def next_draw():
    yield lambda: stream_for(None).integers(1000, 1).item() + 1
    rs.set_seed(None)


@pytest.mark.parametrize("number", range(len(CASES)), ids=lambda i: label(CASES[i]))
def test_writing_preparing_and_baking_leave_the_stream_where_r_does(number, next_draw):
    position, draws = DRAWS[number]
    for stage, expected in enumerate(draws):
        rs.set_seed(position + 1)
        with quiet():
            made = recipe_for(CASES[number], "pandas")
            made = made.prep() if stage else made
            if stage == 2:
                made.bake(HALVES["pandas"][1])
        assert next_draw() == expected


def test_ids_seeds_finalising_and_fitting_take_no_draws(next_draw):
    plain = rs.recipe("y ~ a + m_text", ROWS)
    tuned = plain.step_impute_mode("m_text").step_ns("a", deg_free=rs.tune())
    rs.set_seed(1)
    expected = next_draw()
    rs.set_seed(1)
    plain.step_log("a", id="mine").step_downsample("m_text", seed=1, id="even")
    tuned.extract_parameter_set_dials()
    with quiet():
        rs.linear_reg().fit(tuned.finalize_recipe({"deg_free": 3}), ROWS).predict(ROWS)
    assert next_draw() == expected


@pytest.mark.parametrize("step", MORE["seeded"])
def test_steps_with_seeds_draw_as_many_as_in_r(step, next_draw):
    rs.set_seed(1)
    getattr(rs.recipe("y ~ a", ROWS), step)("a")
    assert next_draw() == MORE["seeded"][step]


@pytest.mark.parametrize(("step", "expected"), reference("sampling")["draws"].items())
def test_a_sampling_step_draws_its_seed_and_its_id_in_the_order_of_themis(
    step, expected, next_draw
):
    recipe = rs.recipe("m_text ~ a", ROWS)
    for seed, draw in enumerate(expected, 1):
        rs.set_seed(seed)
        getattr(recipe, step)("m_text")
        assert next_draw() == draw


def test_text_becomes_categories_with_the_levels_of_r(backend):
    baked = rs.recipe("y ~ .", HALVES[backend][0]).prep().bake(HALVES[backend][1])
    assert {name: levels_of(baked[name]) for name, levels in R["plain"].items() if levels} == {
        name: levels for name, levels in R["plain"].items() if levels
    }


def test_pca_reports_the_variances_of_r(backend):
    prepared = rs.recipe("y ~ .", HALVES[backend][0]).step_pca("a", "b", "c", "d").prep()
    assert_table(prepared.tidy(1, type="variance"), R["variance"])


@pytest.mark.parametrize("case", R["fits"], ids=label)
def test_workflows_give_the_terms_and_predictions_of_r(case, backend):
    train, test = HALVES[backend]
    with quiet():
        fit = rs.workflow(recipe_for(case, backend), rs.linear_reg()).fit(train)
        assert_table(fit.tidy(), case["tidy"])
        assert_close(fit.predict(test)[".pred"], case["predictions"])


def test_the_ames_workflow_gives_the_numbers_of_r(backend):
    ames = rs.datasets.ames(backend)
    recipe = (
        rs.recipe(
            "Sale_Price ~ Neighborhood + Gr_Liv_Area + Year_Built + Bldg_Type"
            " + Latitude + Longitude",
            ames,
        )
        .step_log("Sale_Price", "Gr_Liv_Area", base=10)
        .step_other("Neighborhood", threshold=0.01)
        .step_dummy(rs.all_nominal_predictors())
        .step_interact("~ Gr_Liv_Area:starts_with('Bldg_Type_')")
        .step_ns("Latitude", "Longitude", deg_free=20)
    )
    results = recipe.fit_resamples(rs.linear_reg(), rs.vfold_cv(ames, seed=502), metrics=rs.rmse)
    assert_close(results.collect_metrics(summarize=False)[".estimate"], R["ames"]["rmse"])
    assert_table(rs.linear_reg().fit(recipe, ames).tidy()[["term", "estimate"]], R["ames"]["tidy"])
