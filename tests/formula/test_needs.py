"""A formula delivers what the model declares that it needs."""

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from resamplr.core.data.tables import as_table
from resamplr.formula.design import Needs
from resamplr.formula.encoder import FormulaEncoder
from tests.helpers import assert_close, frame, quiet

RNG = np.random.default_rng(0)
N = 24
DATA = {
    "y": RNG.normal(size=N),
    "x": RNG.normal(size=N),
    "m": np.where(np.arange(N) % 6 == 1, np.nan, RNG.normal(size=N)),
    "g": ["b", "c", "d"] * 7 + ["a"] * 3,
    "h": ["u", "v"] * 12,
}
TRAIN, TEST = np.arange(18), np.arange(18, N)


def designs(formula, needs, backend="pandas"):
    encoder = FormulaEncoder(formula, as_table(frame(DATA, backend)), needs=needs)
    blueprint, design = encoder.learn(TRAIN)
    return design, encoder.apply(blueprint, TEST)


@pytest.mark.parametrize("right", ["x * g * h", "0 + g:poly(x, 2)", "ordered(g) + m", "1"])
def test_other_forms_have_the_columns_of_dense(right, backend):
    with quiet():
        forms = [designs(f"y ~ {right}", Needs(k), backend) for k in ("dense", "sparse", "columns")]
    for full, thin, turned in zip(*forms, strict=True):
        assert turned.x.flags.f_contiguous and np.array_equal(turned.x, full.x, equal_nan=True)
        assert thin.x.format == "csr" and thin.names == full.names
        assert_close(thin.x.toarray().ravel(), full.x.ravel())


def test_codes_have_a_column_for_each_variable_and_no_unseen_level(backend):
    with pytest.warns(rs.ResamplrWarning, match="'a'. They are treated as missing"):
        train, test = designs("y ~ x * g + ordered(h)", Needs("codes"), backend)
    assert train.names == ("x", "g", "ordered(h)") and not train.intercept
    assert train.levels == (None, ("b", "c", "d"), ("u", "v"))
    assert train.ordered == (False, False, True)
    assert_close(test.x[:, 1], [0, 1, 2, np.nan, np.nan, np.nan])


def test_a_frame_knows_only_the_training_rows_categories(backend):
    train, test = designs("y ~ x + g + factor(g)", Needs("frame"), backend)
    assert list(train.x["g"]) == DATA["g"][:18]
    assert list(train.x["factor(g)"].cat.categories) == ["b", "c", "d"]
    assert list(test.x["factor(g)"].cat.categories) == ["b", "c", "d", "a"]


@pytest.mark.parametrize("form", ["dense", "sparse", "codes", "frame"])
def test_missing_predictors_stay_only_for_a_model_that_takes_them(form):
    train, test = designs("y ~ m", Needs(form, missing=True))
    assert len(train.rows) == 18 and test.complete.all()
    with pytest.warns(rs.ResamplrWarning, match="3 rows with missing"):
        train, test = designs("y ~ m", Needs(form))
    assert len(train.rows) == 15 and test.complete.sum() == 5


@pytest.mark.parametrize("form", ["dense", "codes", "frame"])
@pytest.mark.parametrize("rows", [TRAIN, np.arange(4, N)], ids=["lacks a level", "has all"])
def test_a_slice_of_the_whole_design_is_the_splits_own(form, rows):
    encoder = FormulaEncoder("y ~ x + g", as_table(pd.DataFrame(DATA)), needs=Needs(form))
    own, sliced = (encoder.learn(rows)[1] for _ in range(2))
    assert (own.names, own.levels) == (sliced.names, sliced.levels)
    assert np.array_equal(np.asarray(own.x), np.asarray(sliced.x))


def test_each_column_names_the_variables_that_it_comes_from():
    train, _ = designs("y ~ I(x * pi) + h:x", Needs())
    assert train.variables == ((), ("x",), ("h", "x"), ("h", "x"))


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("(x | g)", [("g", ("(Intercept)", "x"))]),
        ("(x || g)", [("g", ("(Intercept)",)), ("g", ("x",))]),
        ("(1 | g/h)", [("h:g", ("(Intercept)",)), ("g", ("(Intercept)",))]),
        ("(0 + x | g:h)", [("g:h", ("x",))]),
    ],
)
def test_groups_are_those_of_lme4(term, expected):
    train, test = designs(f"y ~ x + {term}", Needs(groups=True))
    assert train.names == ("(Intercept)", "x")
    assert [(group.name, group.names) for group in train.groups] == expected
    assert (test.groups[0].codes < 0).tolist() == [False] * 3 + [True] * 3


def test_a_bar_names_the_engines_that_read_it():
    data = pd.DataFrame({"y": [0, 1, 2], "x": [1, 2, 4], "z": [1, 0, 0]})
    with pytest.raises(rs.FormulaError, match=r"glmer.*zeroinfl.*hurdle"):
        rs.poisson_reg().fit("y ~ x | z", data)


@pytest.mark.parametrize("model", [rs.decision_tree(), rs.boost_tree(trees=2)])
@pytest.mark.parametrize("by_recipe", [False, True])
def test_trees_refuse_an_id_that_a_dot_lets_in(model, by_recipe):
    data = pd.DataFrame({"y": np.sin(np.arange(300)), "tag": [f"t{i}x" for i in range(300)]})
    dotted, named = (rs.recipe(f, data) if by_recipe else f for f in ("y ~ .", "y ~ tag"))
    with pytest.raises(rs.DataError, match="'tag', which looks like an id"):
        model.fit(dotted, data)
    assert model.fit(named, data).n == 300
    with quiet():
        assert len(rs.audit(rs.vfold_cv(data, v=2, seed=1), formula=dotted))
