"""Recipes deliver what a model needs, and what they learn is plain state."""

import dataclasses
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import OneHotEncoder

import resamplr as rs
from resamplr.core.data.tables import as_table
from resamplr.formula.design import Needs
from tests.helpers import frame, quiet
from tests.recipes.test_resampling import ANALYSIS, USES, simulate

ROWS = pd.concat([simulate(ANALYSIS, 1), simulate(10, 3, strange=True)], ignore_index=True)
THEIRS = {"step_mutate, by a function", "step_sklearn", "step_sklearn, supervised", "recipe_step"}


def designs(recipe, data, needs, analysis=ANALYSIS):
    encoder = recipe.encoder(as_table(data), needs=needs)
    with quiet():
        prepared, train = encoder.learn(np.arange(analysis), 1)
        return prepared, train, encoder.apply(prepared, np.arange(analysis, len(data)))


def test_every_step_is_a_method():
    for name in (name for name in rs.__all__ if name.startswith("step_")):
        assert getattr(rs.Recipe, name) is getattr(rs, name)


@pytest.mark.parametrize("form", ["codes", "frame"])
def test_gaps_and_factors_reach_a_model_that_takes_them(form, backend):
    data = frame(ROWS, backend)
    recipe = rs.recipe("y ~ gappy + blank", data).step_normalize("gappy")
    _, train, test = designs(recipe, data, Needs(form, missing=True))
    assert (len(train.rows), train.names) == (ANALYSIS, ("gappy", "blank"))
    assert train.levels == (None, ("p", "q"))
    assert test.complete.all()
    np.testing.assert_array_equal(pd.isna(train.x), ROWS[["gappy", "blank"]][:ANALYSIS].isna())


@pytest.mark.parametrize("form", ["dense", "sparse", "codes", "frame"])
def test_rows_that_a_step_omits_are_not_predicted_even_by_a_model_that_takes_gaps(form):
    recipe = rs.recipe("y ~ gappy + kind", ROWS).step_dummy("kind").step_naomit("gappy", skip=False)
    test = designs(recipe, ROWS, Needs(form, missing=True), 30)[2]
    assert list(test.complete) == list(ROWS["gappy"][30:].notna())


@pytest.mark.parametrize("missing", [False, True])
@pytest.mark.parametrize("step", [*USES, "one-hot encoder"])
def test_a_sparse_design_holds_the_dense_numbers(step, missing):
    def encoded(recipe):
        return recipe.step_sklearn(OneHotEncoder(handle_unknown="ignore"), "kind")

    first = rs.recipe("y ~ .", ROWS.assign(extra=ROWS["blank"])).step_dummy("extra", one_hot=True)
    recipe = USES.get(step, encoded)(first).step_dummy(rs.all_nominal_predictors())
    dense, sparse = (
        designs(recipe, first.table, Needs(form, missing))[1:] for form in ("dense", "sparse")
    )
    for one, other in zip(dense, sparse, strict=True):
        assert (one.names, one.variables) == (other.names, other.variables)
        np.testing.assert_array_equal(one.rows, other.rows)
        np.testing.assert_array_equal(one.complete, other.complete)
        np.testing.assert_allclose(one.x, other.x.toarray())


def test_dummies_of_many_levels_are_never_dense():
    random = np.random.default_rng(1)
    shops = pd.DataFrame({"shop": [f"s{i}" for i in random.integers(2000, size=40_000)], "y": 1.0})
    recipe = rs.recipe("y ~ shop", shops).step_dummy("shop").step_zv(rs.all_predictors())
    tracemalloc.start()
    train = designs(recipe, shops, Needs("sparse"), 30_000)[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert train.x.shape == (30_000, 2000)
    assert peak < 30e6  # dense, they take 480 MB


def test_a_design_says_which_variables_each_column_comes_from():
    recipe = rs.recipe("y ~ a + pos + blank", ROWS).step_dummy("blank").step_pca("a", "pos")
    train = designs(recipe.step_interact("~ PC1:blank_q"), ROWS, Needs())[1]
    assert train.variables == ((), ("blank",), ("a", "pos"), ("a", "pos"), ("a", "pos", "blank"))


def leaves(value):
    if dataclasses.is_dataclass(value):
        assert value.__dataclass_params__.frozen
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple | frozenset):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


@pytest.mark.parametrize("step", sorted(USES.keys() - THEIRS))
def test_what_a_step_learns_is_plain_state(step):
    prepared = designs(USES[step](rs.recipe("y ~ .", ROWS)), ROWS, Needs())[0]
    for leaf in leaves(prepared):
        assert isinstance(leaf, np.ndarray | np.generic | str | int | float | None), leaf


def test_butchering_drops_the_rows_and_the_ids(backend):
    data = frame(simulate(20_000, 1).assign(tag=[f"t{i}" for i in range(20_000)]), backend)
    recipe = rs.recipe("y ~ a + kind + tag", data).update_role("tag", new_role="id")
    recipe = recipe.step_normalize("a").step_dummy("kind").step_downsample(rs.has_role("id"))
    prepared = recipe.prep()
    for whole in (recipe, prepared):
        assert len(pickle.dumps(whole.butcher())) < 10_000
    assert prepared.butcher().bake(data[:5]).equals(prepared.bake(data[:5]))
    with pytest.raises(rs.ArgumentError, match="butcher"):
        prepared.butcher().juice()
    with pytest.raises(rs.ArgumentError, match="butcher"):
        recipe.butcher().prep()


def test_a_tree_fits_and_predicts_rows_with_gaps_through_a_recipe(backend):
    data = frame(ROWS, backend)
    recipe = rs.recipe("y ~ a + gappy", data).step_center("gappy")
    fit = rs.decision_tree().fit(recipe, data, seed=1)
    assert np.isfinite(fit.predict(data)[".pred"].to_numpy()).all()
