"""Users' functions, steps, models and engines are stored by name, with what they learned."""

import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import HuberRegressor, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import resamplr as rs
from resamplr import heuristics as h
from resamplr.formula.functions.registry import FUNCTIONS
from resamplr.models.engine import Engine
from resamplr.models.registry import ENGINES, EngineSpec, add_engine
from resamplr.recipes.declaring import USERS_STEPS
from tests.storage.cases import NEW, TRAIN

LINE = rs.linear_reg()
START = rs.recipe("number ~ a + b", TRAIN)


def product(rows):
    return rows["a"] * rows["b"]


def times(factor):
    return lambda rows: rows["a"] * factor


def halved(x):
    return x / 2


class Middle(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.middle_ = np.median(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.middle_)


class Sturdy(rs.ModelSpec):
    def estimator(self, sample):
        return HuberRegressor()


@dataclass(frozen=True)
class Constant(Engine):
    value: float

    def predict(self, new):
        return np.full(len(new.design.rows), self.value), None


def round_trip(fit, path, **options):
    fit.save(path)
    assert rs.load(path, **options).predict(NEW).equals(fit.predict(NEW))


@pytest.mark.parametrize(
    ("preprocessor", "model"),
    [
        (START.step_mutate(c=product), LINE),
        (START.step_mutate(a=times(3)), LINE),
        (START, make_pipeline(FunctionTransformer(halved), Ridge())),
        (START, make_pipeline(FunctionTransformer(), Middle())),
        (START, Middle()),
        (START, Sturdy()),
    ],
)
def test_what_a_users_module_defines_is_found(preprocessor, model, tmp_path):
    round_trip(rs.workflow(preprocessor, model).fit(TRAIN), tmp_path / "fit")


def test_a_step_keeps_what_it_learned_and_must_be_defined(tmp_path):
    @rs.recipe_step
    def step_lid(x, share=0.5):
        top = np.quantile(x, share)
        return lambda new, floor=-1: np.clip(new, floor, top)

    round_trip(rs.workflow(START.pipe(step_lid, "a"), LINE).fit(TRAIN), path := tmp_path / "fit")
    del USERS_STEPS["step_lid"]
    with pytest.raises(rs.StorageError, match=r"uses step_lid.*\nDefine"):
        rs.load(path)

    @rs.recipe_step
    def step_lid(x):
        centre = x.mean()
        return lambda new: new - centre

    with pytest.raises(rs.StorageError, match=r"step_lid\(\) has changed.*used top"):
        rs.load(path)


def test_a_step_that_keeps_its_column_is_reported(tmp_path):
    @rs.recipe_step
    def step_less(x):
        return lambda new: new - x.mean()

    with pytest.warns(rs.ResamplrWarning, match="each training row, which step_less keeps"):
        round_trip(rs.workflow(START.pipe(step_less, "a"), LINE).fit(TRAIN), tmp_path / "fit")


def test_a_formulas_functions_must_be_defined(tmp_path):
    rs.formula_function(lambda x: x**3, name="cubed")

    @rs.formula_function(learns=True)
    def floored(x):
        low = np.quantile(x, 0.4)
        return lambda new: np.maximum(new, low)

    try:
        round_trip(LINE.fit("number ~ cubed(a) + floored(b)", TRAIN), path := tmp_path / "fit")
    finally:
        del FUNCTIONS["cubed"], FUNCTIONS["floored"]
    with pytest.raises(rs.StorageError, match=r"calls cubed\(\).*\nDefine it with formula_f"):
        rs.load(path)


def test_an_engine_must_be_defined(tmp_path):
    @add_engine(rs.linear_reg)
    class Flat(EngineSpec):
        name = "flat"

        def train(self, model, sample, seed):
            return Constant(sample.y.mean())

    try:
        round_trip(LINE.set_engine("flat").fit("number ~ a", TRAIN), path := tmp_path / "fit")
    finally:
        del ENGINES[type(LINE), "flat"]
    with pytest.raises(rs.StorageError, match=r"engine is 'flat'.*\nDefine it with add_engine"):
        rs.load(path)


class First(h.Heuristic):
    def decide(self, cues, differences):
        return cues.direction[0] * np.sign(differences[:, 0])


def test_a_users_heuristic_is_stored(tmp_path):
    fit = First().fit("number ~ a + b", TRAIN)
    with pytest.warns(rs.ResamplrWarning, match="rows of cues"):
        fit.save(path := tmp_path / "fit")
    assert rs.load(path).predict_pairs(NEW).equals(fit.predict_pairs(NEW))


def test_a_packages_function_must_be_passed(tmp_path):
    fit = rs.fit(make_pipeline(FunctionTransformer(np.round), Ridge()), "number ~ a", TRAIN)
    with pytest.warns(rs.ResamplrWarning, match="given 'round' in `using`"):
        round_trip(fit, path := tmp_path / "fit", using=[np.round])
    with pytest.raises(rs.StorageError, match=r"using=\[round\]"):
        rs.load(path)


def test_another_script_finds_its_own_definitions(tmp_path):
    fit = rs.workflow(START.step_mutate(c=product), LINE).fit(TRAIN)
    fit.save(path := tmp_path / "fit")
    script = f"""
import resamplr as rs
try:
    rs.load({str(path)!r})
except rs.StorageError as error:
    print(error)
def product(rows):
    return rows["a"] * rows["b"]
print(rs.load({str(path)!r}).predict(dict(a=1, b=2))[".pred"].item())
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert run.stdout.startswith("The fit uses product")
    assert float(run.stdout.split()[-1]) == fit.predict({"a": 1, "b": 2})[".pred"].item()


@pytest.mark.parametrize(
    ("expression", "words"), [(lambda rows: rows["a"], "a lambda"), (pl.col("a") * 2, "Expr")]
)
def test_code_without_a_name_is_refused(expression, words, tmp_path):
    fit = rs.workflow(START.step_mutate(a=expression), LINE).fit(TRAIN)
    with pytest.raises(rs.StorageError, match=f"{words}.*\n.*as text"):
        fit.save(tmp_path / "fit")
    assert not list(tmp_path.iterdir())
