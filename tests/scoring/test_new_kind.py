"""A kind of outcome, of prediction and of metric, declared from outside the package."""

from dataclasses import dataclass

import numpy as np
import pytest

import resamplr as rs
from resamplr.core.data.columns import Column
from resamplr.models.engine import Engine
from resamplr.models.supervised import Supervised
from resamplr.scoring.outcomes import Outcome, PredictionKind
from tests.helpers import assert_close, frame


def curve_columns(outcome, curves):
    return {".eval_time": np.tile(outcome.times, len(curves)), ".pred_survival": curves.ravel()}


@dataclass(frozen=True)
class Censored(Outcome):
    mode = "censored regression"
    predictions = (
        PredictionKind("time", lambda _, times: {".pred_time": times}, "estimate"),
        PredictionKind("survival", curve_columns, "prob", long=True),
    )

    name: str
    times: tuple = (1.0, 2.0)

    @property
    def lines(self):
        return len(self.times)

    @classmethod
    def read(cls, name, column):
        return cls(name) if column.values.shape[1:] == (2,) else None

    def default_metrics(self):
        return [brier]

    def truth_columns(self, truth):
        return {"time": Column(truth[:, 0]), "status": Column(truth[:, 1], "integer")}


class SurvivalMetric(rs.Metric):
    kind, subject = "survival", "censored times"

    def read(self, inputs):
        curves = np.column_stack([column.values for _, column in inputs.estimates])
        return inputs.prediction(Censored.read(*inputs.truth), prob=curves)

    def arguments(self, prediction):
        truth, _, curves, _ = prediction.scorable
        return *truth.T, dict(zip(prediction.outcome.times, curves.T, strict=True))


def plain_brier(time, status, survival, eval_time=1.0):
    known = (time > eval_time) | (status == 1)
    return np.mean(((time > eval_time) - survival[eval_time])[known] ** 2)


brier = SurvivalMetric(plain_brier, "brier", "minimize", range=(0, 1))


@dataclass(frozen=True)
class ConstantHazard(Engine):
    rate: float
    times: tuple

    def predict(self, new):
        rates = np.full(len(new.design.rows), self.rate)
        return 1 / rates, np.exp(-np.outer(rates, self.times))


class Exponential(Supervised):
    modes, outcomes = (Censored.mode,), (Censored,)

    def train(self, sample, seed):
        time, status = sample.y.sum(axis=0)
        return ConstantHazard(status / time, sample.outcome.times)


RNG = np.random.default_rng(3)
TIME, STATUS = RNG.exponential(2, 30), RNG.binomial(1, 0.8, 30)
DATA, FORMULA = {"time": TIME, "status": STATUS, "x": np.arange(30)}, "cbind(time, status) ~ x"


def curve(rows):
    return np.exp(-STATUS[rows].sum() / TIME[rows].sum() * np.array([1.0, 2.0]))


def test_it_is_resampled_with_its_own_metrics(backend):
    folds = rs.vfold_cv(frame(DATA, backend), v=3, seed=1)
    late = brier.tweak("late", eval_time=2.0)

    default = folds.fit_resamples(Exponential(), FORMULA).collect_metrics()
    chosen = folds.fit_resamples(Exponential(), FORMULA, metrics=late)

    expected = [
        plain_brier(TIME[s.out_id], STATUS[s.out_id], {2.0: curve(s.in_id)[1]}, 2.0) for s in folds
    ]
    assert list(default[".metric"]) == ["brier"]
    assert_close(chosen.collect_metrics(summarize=False)[".estimate"], expected)


@pytest.mark.parametrize("summarize", [False, True])
def test_its_curves_are_collected_long(summarize, backend):
    folds = rs.vfold_cv(frame(DATA, backend), v=3, repeats=2, seed=1)
    results = folds.fit_resamples(Exponential(), FORMULA)

    found = results.collect_predictions(summarize=summarize)

    rows = np.array(found[".row"])
    assert list(found[".eval_time"]) == [1, 2] * (30 if summarize else 60)
    assert_close(found["time"], TIME[rows])
    assert_close(
        np.array(found[".pred_survival"])[rows == 0].reshape(-1, 2).mean(axis=0),
        np.mean([curve(split.in_id) for split in folds if 0 in split.out_id], axis=0),
    )


def test_a_fit_predicts_its_kinds(backend):
    data = frame(DATA, backend)
    fit = Exponential().fit(FORMULA, data)

    curves = fit.predict(data, type="survival")

    assert list(curves.columns) == [".row", ".eval_time", ".pred_survival"]
    assert_close(curves[".pred_survival"], np.tile(curve(slice(None)), 30))
    assert_close(fit.predict(data)[".pred_time"], [TIME.sum() / STATUS.sum()] * 30)


def test_its_metrics_score_frames_and_keep_to_their_kind(backend):
    data = frame({"t": [0.5, 3], "dead": [1, 0], "s1": [0.5, 1], "s2": [0, 0.5]}, backend)
    assert brier(data, ["t", "dead"], ["s1", "s2"])[".estimate"][0] == 0.125
    with pytest.raises(rs.ResamplrError, match="brier scores censored times"):
        rs.metric_set(brier, rs.rmse)
