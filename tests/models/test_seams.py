"""Engines, needs, shared work and the stages of a fit."""

import pickle
from dataclasses import dataclass, fields, is_dataclass, replace

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from resamplr.formula.design import Needs
from resamplr.models import registry
from resamplr.models.engine import Engine
from resamplr.models.registry import EngineSpec, add_engine
from resamplr.models.source import Source
from resamplr.models.supervised import SupervisedTask
from tests.helpers import assert_close, frame, quiet
from tests.models.test_engines import MODELS, TEST, TRAIN

OWN = {
    "number ~ a * g + I(2 * a)": [rs.linear_reg(), rs.linear_reg(penalty=0.1), rs.null_model()],
    "two ~ ns(a, 2) + g": [rs.logistic_reg(), rs.naive_Bayes(), rs.discrim_linear()],
    "three ~ a + g": [rs.multinom_reg(), rs.multinom_reg(penalty=0.1)],
}
CASES = [(model, formula) for formula, models in OWN.items() for model in models]


@dataclass(frozen=True)
class GroupMeans(Engine):
    means: np.ndarray

    def predict(self, new):
        return self.means[new.design.groups[0].codes], None


@pytest.fixture
def grouped_engine():
    before = dict(registry.ENGINES)

    @add_engine(rs.linear_reg)
    class Grouped(EngineSpec):
        name, r_names, needs = "means", ("averager",), Needs(groups=True, weights=False)

        def train(self, model, sample, seed):
            codes = sample.design.groups[0].codes
            return GroupMeans(np.bincount(codes, sample.y) / np.bincount(codes))

    yield
    registry.ENGINES.clear()
    registry.ENGINES.update(before)


def test_another_file_can_add_an_engine(grouped_engine):
    listed = rs.show_engines("linear_reg", backend="polars")
    assert listed["engine"].to_list() == ["lm", "glm", "glmnet", "lmer", "means"]
    model, folds = rs.linear_reg().set_engine("averager"), rs.vfold_cv(TRAIN, v=3, seed=1)
    assert_close(
        folds.fit_resamples(model, "number ~ (1 | g)").collect_metrics()["mean"],
        folds.fit_resamples(rs.linear_reg(), "number ~ g").collect_metrics()["mean"],
    )
    with pytest.raises(rs.ArgumentError, match=r'`penalty` is 1.*\n.*set_engine\("glmnet"'):
        model.set_args(penalty=1).fit("number ~ (1 | g)", TRAIN)


def test_every_listed_engine_can_be_chosen_and_takes_arguments_of_its_model():
    own = rs.heuristics.__all__
    for row in rs.show_engines().itertuples():
        model = getattr(rs.heuristics if row.model in own else rs, row.model)().set_mode(row.mode)
        for name in filter(None, [row.engine, *row.r_names.split(", ")]):
            engine = model.set_engine(name).engine_spec()
            assert engine.name == row.engine
            assert set(engine.submodels) <= set(engine.arguments) <= set(model.settings())


def test_candidates_share_work_once_per_split_with_its_notes():
    from sklearn.linear_model import Ridge

    done = []

    class Sharing(rs.ModelSpec):
        width: int = 1
        penalty: float = 1

        def estimator(self, sample):
            def work():
                rs.note("Worked.")
                done.append(self.width)

            sample.shared("work", work, self.width)
            return Ridge(self.penalty)

    grid = pd.DataFrame({"width": [1, 1, 2, 2], "penalty": [1, 2, 1, 2]})
    with quiet():
        results = rs.vfold_cv(TRAIN, v=3, seed=1).tune_grid(
            Sharing(width=rs.tune(), penalty=rs.tune()), "number ~ a", grid=grid, n_jobs=1
        )
    assert done == [1, 2] * 3
    assert len(results.collect_notes()) == 12


@pytest.mark.parametrize(("model", "formula"), CASES, ids=lambda part: str(part)[:20])
def test_an_engine_of_our_own_is_plain_state_without_rows(model, formula):
    def check(value):
        if is_dataclass(value):
            assert value.__dataclass_params__.frozen
            value = [getattr(value, item.name) for item in fields(value)]
        if isinstance(value, dict | list | tuple):
            for item in value.values() if isinstance(value, dict) else value:
                check(item)
        else:
            assert isinstance(value, np.ndarray | np.generic | str | int | float | None)
            assert len(TRAIN) not in np.shape(value)

    check(model.fit(formula, TRAIN).butcher().engine)


def answers(fit):
    asks = [fit.tidy, fit.glance, lambda: fit.augment(TEST), lambda: repr(fit)]
    asks.append(lambda: fit.predict(TEST, "conf_int", std_error=True))
    for ask in asks:
        try:
            yield str(ask())
        except rs.ModelError as error:
            assert "butcher" not in str(error)


@pytest.mark.parametrize(
    ("model", "formula"),
    CASES + [(MODELS[name], "two ~ a + g") for name in ("forest", "neighbors", "radial")],
    ids=lambda part: str(part)[:20],
)
def test_a_butchered_fit_gives_the_same_answers(model, formula, backend):
    fit = model.fit(formula, frame(TRAIN, backend), seed=1)
    small = pickle.loads(pickle.dumps(rs.butcher(fit).butcher()))
    assert small.sample is None
    assert list(answers(small)) == list(answers(fit))


@pytest.mark.parametrize("by_recipe", [False, True])
def test_a_butchered_fit_is_small_whatever_its_rows(by_recipe):
    data = pd.concat([TRAIN] * 250)
    steps = rs.recipe("number ~ a + g", data).step_normalize("a").step_dummy("g")
    fit = rs.workflow(steps if by_recipe else "number ~ poly(a, 2) + g", rs.linear_reg()).fit(data)
    assert len(pickle.dumps(fit.butcher())) < 10_000
    assert fit.butcher().tidy(conf_int=True).equals(fit.tidy(conf_int=True))


def test_what_needs_the_rows_says_so():
    small = rs.logistic_reg().fit("two ~ a", TRAIN).butcher()
    for ask in (small.extract_fit_engine, lambda: small.tidy(conf_int=True)):
        with pytest.raises(rs.ModelError, match="needs the training rows"):
            ask()


def test_a_post_processor_adjusts_every_prediction():
    def capped(prediction):
        return replace(prediction, estimate=np.minimum(prediction.estimate, 9))

    plain = rs.linear_reg().fit("number ~ a", TRAIN)
    fit, expected = replace(plain, post=capped), plain.predict(TRAIN)[".pred"].clip(upper=9)
    assert_close(fit.predict(TRAIN)[".pred"], expected)
    assert_close(fit.augment(TRAIN)[".resid"], TRAIN["number"] - expected)
    task = SupervisedTask(fit.model, Source(rs.vfold_cv(TRAIN).table, "number ~ a"))
    assert_close(task.predict(fit, np.arange(len(TRAIN))).estimate, expected)
    with pytest.raises(rs.ModelError, match="post-processor"):
        fit.predict(TRAIN, "conf_int")


@pytest.mark.parametrize("penalty", [None, 0.02])
def test_trials_are_batched_to_the_plain_answers(penalty):
    from tests.models.test_batched import SCHEMES, simulate

    data = simulate(1, 90).assign(lost=lambda d: d["count"][::-1].to_numpy())
    data.loc[3, ["count", "lost"]] = 0
    folds, model = SCHEMES["boots"](data), rs.logistic_reg(penalty=penalty)
    with quiet():
        batched, plain = (
            folds.fit_resamples(model, "cbind(count, lost) ~ x + gappy", extract=extract)
            for extract in (None, lambda fit: 0)
        )
    assert_close(batched.collect_metrics()["mean"], plain.collect_metrics()["mean"])
