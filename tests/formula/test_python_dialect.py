"""formulaic's spellings give formulaic's columns, and R's spellings keep R's."""

import pickle
import subprocess
import sys

import formulaic
import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import assert_close, frame, quiet

RNG = np.random.default_rng(0)
N = 48
DATA = pd.DataFrame(
    {
        "y": RNG.normal(size=N),
        "x": RNG.uniform(1, 4, N),
        "a b": RNG.uniform(1, 2, N),
        "k": np.arange(N) % 4,
        "g": ["a", "b", "c"] * 16,
        "h": RNG.choice(["apple", "Banana"], N),
        "b": RNG.random(N) < 0.5,
        "w": RNG.choice([1.0, 2.5], N),
        "o": pd.Categorical(RNG.choice(["lo", "mid", "hi"], N), ["lo", "mid", "hi"], True),
    }
)
LM = rs.linear_reg()
IN_TEXT = [
    "np.log(x) + np.sqrt(x+1):np.exp(-x/2) + np.maximum(x, 2) + np.power(x, 3)",
    "{x**2} + {x+k} + {x // 2} + {k % 3} + {-x**2 + 1} + {x > 2} + {`a b`*2}",
    'Q("a b") + np.log(Q("a b")) + np.log(`a b` + 1) + Q("g")',
    "cr(x, df=4)",
    "cc(x, df=4) + cr(`a b`, knots=[1.3, 1.6], constraints='center')",
    "np.where((x > 2) & (k < 2), x, 0) + np.clip(x, 2, 3) + np.round(x, 1) + np.sin(np.pi*x)",
    "np.clip(x, min=2) + np.clip(x, 0, 3) + np.clip(k, None, 0.5)",
    "{(x - np.mean(x)) / np.std(x)} + standardize(x) + {scale(k)}",
]
IN_OBJECTS = [
    "g + h + b + o + `a b` + C(k) + C(b) + C(w) + I(x > 2) + I(k ^ 1) + {~b}",
    "g * x + h:g",
    "g:h + x:o",
    "g:h:o",
    "0 + g + h + k:x + x:C(b)",
    "0 + x:g + C(g, contr.sum):h",
    "C(g, contr.sum) + C(o, contr.poly) + C(k, contr.helmert) + C(h, contr.SAS)",
    "C(g, contr.treatment('b')) + C(k, contr.treatment(2)) + C(o, contr.diff(backward=False))",
    "C(g, Treatment(reference='c')) + C(k, Sum) + C(o, contr.helmert(scale=True)):x",
    "C(g, levels=['c', 'a', 'b']) + C(k, contr.poly(scores=[1, 2, 4, 8]))",
    "bs(x, df=5) + poly(x, 2) + poly(k) + poly(k, 2, raw=True) + scale(x, ddof=0) + center(k)",
    "bs(x, knots=[2, 3], degree=2):h + log(x) + exp2(k)",
]


def assert_same(ours, theirs):
    assert list(ours.columns) == list(theirs.columns)
    assert_close(ours.to_numpy().ravel(), theirs.to_numpy(float).ravel())


@pytest.mark.parametrize("right", IN_TEXT)
def test_text_has_the_columns_of_formulaic(right, backend):
    theirs = formulaic.model_matrix(f"y ~ {right}", DATA).rhs
    ours = rs.model_matrix(f"y ~ {right}", frame(DATA, backend))
    assert_same(ours, pd.DataFrame(theirs).rename(columns={"Intercept": "(Intercept)"}))


@pytest.mark.parametrize("right", IN_TEXT + IN_OBJECTS)
def test_an_object_has_the_columns_of_formulaic(right):
    formula = formulaic.Formula(f"y ~ {right}")
    assert_same(rs.model_matrix(formula, DATA), formula.get_model_matrix(DATA).rhs)


@pytest.mark.parametrize(
    ("term", "endings", "last_level"),
    [
        ("C(g)", "b c", [0, 1]),
        ("C(o)", ".L .Q", None),
        ("C(g, contr.sum)", "1 2", [-1, -1]),
        ("C(g, helmert)", "1 2", [0, 2]),
        ("C(g, contr.SAS)", "a b", [0, 0]),
        ("C(g, contr.poly)", ".L .Q", [0.5**0.5, 6**-0.5]),
        ("C(g, base = 3)", "a b", [0, 0]),
        ("C(g, contr.treatment(3, base = 2))", "1 3", [0, 1]),
        ('C(g, contr.treatment("c"))', "a b", [0, 0]),
        ("I(x > 2)", "TRUE", None),
    ],
)
def test_text_that_r_has_keeps_its_names(term, endings, last_level):
    matrix = rs.model_matrix(f"~ {term}", DATA).iloc[:, 1:]
    assert list(matrix) == [term + end for end in endings.split()]
    if last_level:
        assert_close(matrix.iloc[2], last_level)


@pytest.mark.parametrize("term", ["I(k^2 + 1)", "{k^2 + 1}", "np.abs(k^2 + 1)"])
def test_a_caret_in_text_is_a_power(term):
    assert_close(rs.model_matrix(f"~ 0 + {term}", DATA).iloc[:, 0], DATA["k"] ** 2 + 1)


def test_q_and_backticks_name_one_column():
    assert list(rs.model_matrix('y ~ . - Q("a b")', DATA[["y", "x", "a b"]]))[1:] == ["x"]


@pytest.mark.parametrize(
    "right", ["cr(x, df=4, constraints='center') + {x > 2}", "C(g, contr.sum) * x + h"]
)
@pytest.mark.parametrize("spell", [str, formulaic.Formula])
def test_resampling_learns_from_analysis_rows_alone(right, spell):
    folds, expected = rs.vfold_cv(DATA, v=3, seed=1), []
    for split in folds:
        y, x = formulaic.model_matrix(f"y ~ {right}", split.analysis())
        new = x.model_spec.get_model_matrix(split.assessment()).to_numpy(float)
        expected += list(new @ np.linalg.lstsq(x.to_numpy(float), y["y"])[0])
    for model in (LM, rs.linear_reg(penalty=0, mixture=0)):
        results = folds.fit_resamples(model, spell(f"y ~ {right}"))
        assert_close(results.collect_predictions()[".pred"], expected, 1e-5)


def test_an_object_goes_wherever_text_does():
    formula, folds = formulaic.Formula("y ~ x + g"), rs.vfold_cv(DATA, v=3, seed=1)
    fit = pickle.loads(pickle.dumps(rs.workflow(formula, LM).fit(DATA)))
    assert list(fit.tidy()["term"]) == ["Intercept", "x", "g[T.b]", "g[T.c]"]
    assert_close(fit.predict(DATA)[".pred"], LM.fit(formula, DATA).predict(DATA)[".pred"])
    flow = pickle.loads(pickle.dumps(rs.workflow().add_formula(formula).add_model(LM)))
    assert "y ~ 1 + x + g" in repr(flow) and flow.fit(DATA).tidy()["term"][0] == "Intercept"
    assert list(rs.recipe(formula, DATA).prep().juice()) == ["x", "g", "y"]
    flows = rs.workflow_set({"theirs": formula, "ours": "y ~ x + g"}, {"lm": LM})
    assert np.ptp(flows.fit_resamples(folds, metrics=rs.rmse).collect_metrics()["mean"]) < 1e-9
    with quiet():
        assert len(folds.audit(formula=formula)) == len(folds.audit(formula="y ~ x + g"))
        assert len(rs.int_pctl(rs.bootstraps(DATA, 20, seed=1), flow)) == 4


@pytest.mark.parametrize(
    ("term", "spot"),
    [
        ("{x if b else k}", "x if"),
        ("{x + k[0]}", "k[0]"),
        ("{1 < x < 2}", "1 < x"),
        ("{b and b}", "b and"),
        ("np.log((lambda: x)())", "(lambda"),
        ("{k + x.mean()}", "x.mean"),
        ("{x.astype(float)}", "x.astype"),
        ("np.cumsum(x)", "np.cumsum"),
        ("np.log(`a b` @ x)", "`a b` @"),
    ],
)
@pytest.mark.parametrize("spell", [str, formulaic.Formula])
def test_other_python_is_marked(term, spot, spell):
    with pytest.raises(rs.FormulaError) as caught:
        LM.fit(spell(f"y ~ {term}"), DATA)
    _, line, mark, *_ = str(caught.value).splitlines()
    assert line[mark.index("^") :].startswith(spot)


def test_the_matrix_leaves_out_rows_with_gaps_and_keeps_labels():
    data = pd.DataFrame({"x": [1.0, np.nan, 3.0]}, index=list("abc"))
    with pytest.warns(rs.ResamplrWarning, match="1 row"):
        assert list(rs.model_matrix("~ cr(x, df=3)", data).index) == ["a", "c"]


def test_formulaic_loads_only_when_it_is_needed():
    code = (
        "import sys, pandas as pd, resamplr as rs;"
        "rs.model_matrix('~ C(x) + np.log(x) + {x**2}', pd.DataFrame({'x': [1, 2]}));"
        "assert 'formulaic' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
