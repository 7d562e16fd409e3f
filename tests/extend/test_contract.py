"""`check_model` passes every model of ours, and names what is wrong with a broken one."""

import threading
from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import resamplr as rs
from resamplr import ena, tensor
from resamplr import heuristics as h
from resamplr.extend import Block
from resamplr.models.registry import ENGINES


def checked(*args):
    report = rs.check_model(*args)
    return {
        promise for promise, done in zip(*(report[c] for c in report.columns), strict=True) if done
    }


ALWAYS = {
    "A row comes back for each row",
    "The same seed gives the same fit",
    "Assessment rows cannot change a fit",
    "pandas and polars give equal numbers",
    "A model and its fit can be pickled",
    "The input is unchanged",
}
QUICK = {"trees": 8, "epochs": 20, "neighbors": 6}


def specs():
    for (kind, name), engine in ENGINES.items():
        if engine.__module__.startswith("resamplr."):
            wanted = QUICK | ({"penalty": 0.02} if "penalty" in engine.submodels else {})
            yield kind(engine=name, **{k: v for k, v in wanted.items() if k in engine.arguments})


@pytest.mark.parametrize("spec", list(specs()), ids=lambda spec: f"{spec.title()} {spec.engine}")
def test_every_model_and_engine_keeps_the_contract(spec):
    assert checked(spec) > ALWAYS


@pytest.mark.parametrize(
    "estimator", [RandomForestRegressor(5), HistGradientBoostingClassifier(max_iter=5)], ids=repr
)
def test_a_wrapped_estimator_keeps_the_contract(estimator):
    assert checked(estimator) > ALWAYS


class BestTwo(h.Heuristic):
    def decide(self, cues, differences):
        return np.sign(differences[:, cues.order[:2]]) @ cues.direction[cues.order[:2]]


PAIRED = [
    rs.linear_reg(),
    rs.linear_reg(penalty=0.1),
    rs.boost_tree(trees=4),
    make_pipeline(make_column_transformer((StandardScaler(), ["a", "b"])), LinearRegression()),
]
HEURISTICS = [getattr(h.models, name)() for name in h.__all__ if hasattr(h.models, name)]


@pytest.mark.parametrize(
    "spec",
    [*HEURISTICS, BestTwo(), *map(h.paired, PAIRED)],
    ids=lambda spec: spec.title(),
)
def test_every_heuristic_keeps_the_contract(spec):
    assert checked(spec) >= ALWAYS


@pytest.mark.parametrize(
    "rotation",
    [
        ena.svd_rotation(),
        ena.formula_rotation("y ~ Week"),
        ena.means_rotation(("Cohort", "Solo", "Mentored")),
        ena.lda_rotation("Level", ridge=0.1),
        ena.multiclass_rotation("Level"),
        ena.topic_rotation("Plan", "Help"),
    ],
    ids=repr,
)
def test_every_network_keeps_the_contract(rotation, backend):
    entry = ["Writer", "Week"]
    spec = ena.ena_model(["Plan", "Practice", "Struggle", "Help"], entry, entry, rotation=rotation)
    assert checked(spec, spec.accumulate(rs.datasets.diary(backend))) > ALWAYS


@pytest.mark.parametrize("engine", ["batched", "tensorly"])
def test_tensors_keep_the_contract_by_slice_and_by_cell(engine):
    x, _ = tensor.simulate((18, 5, 4), rank=2, seed=1)
    spec = tensor.parafac(2, n_init=2, center=2, max_iter=30, engine=engine)
    assert checked(spec, x, x.slices(0)) == ALWAYS
    assert checked(spec, "value ~ mode0 * mode1 * mode2", x.tidy()) > ALWAYS


@dataclass(frozen=True, eq=False, repr=False)
class Shrunk(rs.Model):
    """A sound model, unless its `task_type` spoils it."""

    task_type: type
    share: float = 0.5

    def task(self, source):
        return self.task_type(source.table)

    def family(self):
        return self.task_type


class Sound(rs.Task):
    metrics, scores = (rs.mae,), ("numeric",)

    def __init__(self, table):
        self.table, self.x, self.y = table, table.column("a").values, table.column("y").values

    def fit(self, model, rows, seed):
        return model.share * self.y[rows].mean()

    def predict(self, fit, rows):
        found = rs.Prediction(rows, truth=self.y[rows], estimate=fit + self.x[rows])
        return replace(found, outcome=rs.extend.Numbers("y"))


class Unseeded(Sound):
    def fit(self, model, rows, seed):
        return np.random.default_rng().random()


class Remembers(Sound):
    def fit(self, model, rows, seed):
        return vars(self).setdefault("fits", []).append(seed) or len(self.fits)


class LearnsFromAll(Sound):
    def fit(self, model, rows, seed):
        return self.y.mean()


class Peeks(Sound):
    def predict(self, fit, rows):
        return replace(super().predict(fit, rows), estimate=self.y[rows])


class CentresNewRows(Sound):
    def predict(self, fit, rows):
        return super().predict(fit - self.x[rows].mean(), rows)


class SortsRows(Sound):
    def predict(self, fit, rows):
        return super().predict(fit, np.sort(rows))


class OnlyPandas(Sound):
    def fit(self, model, rows, seed):
        return self.table.native["y"].iloc[rows].mean()


class HoldsALock(Sound):
    def fit(self, model, rows, seed):
        return threading.Lock()

    def predict(self, fit, rows):
        return super().predict(0, rows)


class WritesToTheTable(Sound):
    def fit(self, model, rows, seed):
        self.table.column("b").values.setflags(write=True)
        self.table.column("b").values[rows] = 0
        return 0


class WrongSubmodels(Sound):
    def fit_many(self, models, rows, seed):
        return [self.fit(models[0], rows, seed)] * len(models)


class WrongBatches(Sound):
    def batch(self, models, plan, seeds):
        yield 0, Block.single(0, self.predict(self.y.mean() / 2, plan.assessment(0)))


class IgnoresWeights(RegressorMixin, BaseEstimator):
    def fit(self, x, y, sample_weight=None):
        self.inner_ = LinearRegression().fit(x, y)
        return self

    def predict(self, x):
        return self.inner_.predict(x)


class Overconfident(LogisticRegression):
    def predict_proba(self, x):
        return 1.1 * super().predict_proba(x)


class ClaimsMissing(rs.ModelSpec):
    modes, takes_missing = ("regression",), True

    def estimator(self, sample):
        return LinearRegression()


def test_a_sound_model_of_ones_own_passes():
    assert checked(Shrunk(Sound)) == ALWAYS | {"No row's prediction depends on another row"}


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        (Shrunk(Unseeded), "same seed gives the same fit"),
        (Shrunk(Remembers), "same seed gives the same fit"),
        (
            Shrunk(LearnsFromAll),
            r"Assessment rows cannot change a fit. But on numbers, \.pred goes",
        ),
        (Shrunk(Peeks), "Assessment rows cannot change a fit"),
        (Shrunk(CentresNewRows), "depends on another row"),
        (Shrunk(SortsRows), "`rows` holds others"),
        (Shrunk(OnlyPandas), "pandas and polars.*AttributeError"),
        (Shrunk(HoldsALock), "can be pickled"),
        (Shrunk(WritesToTheTable), "the table changes"),
        (Shrunk(WrongSubmodels), "Submodels equal"),
        (Shrunk(WrongBatches), "Batches equal"),
        (IgnoresWeights(), "unequal weights give the predictions of equal ones"),
        (Overconfident(), "Probabilities sum to 1"),
        (ClaimsMissing(), "Missing predictors"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_promise_is_named(spec, complaint):
    with pytest.raises(rs.ModelError, match=complaint):
        rs.check_model(spec)


def test_the_users_own_data_and_recipe_can_serve(backend):
    birds = rs.datasets.penguins(backend)
    recipe = rs.recipe("sex ~ .", birds).step_impute_mean(rs.all_numeric_predictors())
    assert checked(rs.logistic_reg(penalty=0.1), recipe, birds) > ALWAYS
    assert checked(rs.linear_reg(), "log(body_mass_g) ~ .", birds) > ALWAYS


def test_a_model_that_needs_its_own_data_says_so():
    with pytest.raises(rs.ModelError, match="give check_model"):
        rs.check_model(ena.ena_model(["A", "B", "C"], "Speaker"))
    with pytest.raises(rs.ArgumentError, match="needs `data`"):
        rs.check_model(rs.linear_reg(), "y ~ x")
