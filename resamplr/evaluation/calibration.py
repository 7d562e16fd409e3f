"""Resampling a calibration, to see whether it helps on rows that it did not learn from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import resamplr
from resamplr.core.arrays import Ints
from resamplr.core.checks import Names, shown, verb_for
from resamplr.core.data.frames import FrameT
from resamplr.core.data.tables import as_table
from resamplr.core.errors import ArgumentError
from resamplr.core.streams import Seed
from resamplr.evaluation.results.base import Results
from resamplr.evaluation.results.names import LastFit
from resamplr.evaluation.results.predictions import single
from resamplr.evaluation.running.run import Options, evaluate
from resamplr.models.base import Model, Task
from resamplr.models.source import Source
from resamplr.post.calibrators import Calibrator, Method
from resamplr.post.estimates import example_of, takes_classes
from resamplr.post.reading import read_predictions
from resamplr.scoring.metric import Metrics, event_level_of
from resamplr.scoring.outcomes import Classes, Numbers
from resamplr.scoring.prediction import Prediction
from resamplr.splits.rset import Rset
from resamplr.workflows.candidates import Candidate
from resamplr.workflows.single import Workflow
from resamplr.workflows.values import Parameters

__all__ = [
    "cal_validate_beta",
    "cal_validate_isotonic",
    "cal_validate_isotonic_boot",
    "cal_validate_linear",
    "cal_validate_logistic",
    "cal_validate_multinomial",
]

_DOCSTRING = """Score predictions with and without `cal_estimate_{name}`, learned on each split.

    The results have a `.type` of "uncalibrated" and "calibrated".

    Parameters
    ----------
    data : Rset or Results
        Splits of a frame of held-out predictions; or resampling results, whose own splits serve.
        These need no `truth`, and `parameters` picks their candidate.
    truth, estimate, **options
        As in `cal_estimate_{name}`.
    metrics : Metric, MetricSet or list, optional
        By default brier_class for classes, and rmse for numbers.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.penguins().dropna(), v=3, seed=1)
    >>> results = folds.fit_resamples({example})
    >>> rs.cal_validate_{name}(results).collect_metrics()[".type"].tolist()
    ['uncalibrated', 'calibrated']
    """


@dataclass(frozen=True, eq=False, repr=False)
class _Calibrating(Model):
    """A method of calibration as a model of the predictions that a table's rows have."""

    method: Method
    whole: Prediction

    def task(self, source: Source) -> Task:
        return _CalibrationTask(self.whole)

    def title(self) -> str:
        return f"Calibration by the method {self.method.name!r}"


class _CalibrationTask(Task):
    def __init__(self, whole: Prediction) -> None:
        self.whole, self.scores = whole, whole.outcome.metric_kinds
        self.metrics = [resamplr.rmse if whole.prob is None else resamplr.brier_class]

    def fit(self, model: _Calibrating, rows: Ints, seed: int) -> Calibrator:
        return model.method.learn(self.whole.part(rows), seed)

    def predict(self, fit: Calibrator, rows: Ints) -> Prediction:
        return fit(self.whole.part(rows))


def _held_out(results: Results[FrameT], parameters: Parameters | None) -> Prediction:
    """Each row's average held-out prediction, which is missing if it has none."""
    if isinstance(results, LastFit):
        raise ArgumentError(
            "last_fit() has one split, so no rows are left to score a calibration on.\n"
            "Give the results of fit_resamples()."
        )
    results = single(results, parameters)
    joined = results.joined(0, np.concatenate(results.split_groups()))
    if joined is None or joined.truth is None:
        raise ArgumentError("These results hold no predictions of an outcome to calibrate.")
    once, rows = joined.averaged(), np.arange(results.rset.table.n)
    spread: dict[str, Any] = {}
    for name in ("truth", "estimate", "prob", "weights"):
        if (values := getattr(once, name)) is not None:
            spread[name] = np.full((len(rows), *values.shape[1:]), np.nan)
            spread[name][once.rows] = values
    return Prediction(rows, once.outcome, **spread)


def _validate(
    name: str,
    data: Rset[FrameT] | Results[FrameT],
    /,
    truth: Names | None = None,
    estimate: Names | None = None,
    metrics: Metrics | None = None,
    *,
    parameters: Parameters | None = None,
    seed: Seed = None,
    **options: int,
) -> Results[FrameT]:
    method, classes = Method.of(name, (name,), options), takes_classes(name)
    if isinstance(data, Results):
        rset, whole = data.rset, _held_out(data, parameters)
        level = event_level_of(data.metrics)
    elif isinstance(data, Rset):
        rset, table, level = data, as_table(data.table), None
        whole = read_predictions(table, truth, estimate, classes=classes).whole
    else:
        raise ArgumentError(
            f"cal_validate_{name}() needs an rset or results, not {shown(data)}.\n"
            "Split a frame of predictions first, as with vfold_cv()."
        )
    if not isinstance(whole.outcome, Numbers | Classes):
        raise ArgumentError(
            f"cal_validate_{name}() calibrates numbers or classes, and {whole.outcome.name} is "
            "neither.\nGive the results of a regression or a classifier."
        )
    if whole.prob is not None:
        likeliest = np.where(np.isnan(whole.prob[:, 0]), np.nan, whole.prob.argmax(axis=1))
        whole = replace(whole, estimate=likeliest)
    if (whole.prob is None and whole.outcome.levels) or classes == (whole.prob is None):
        raise ArgumentError(
            f"cal_validate_{name}() needs {'numbers' if classes is False else 'probabilities'}"
            ", which these results do not predict. Choose another method."
        )
    candidates = [
        Candidate(Workflow(model=_Calibrating(own, whole)), {".type": label}, config)
        for label, own, config in (
            ("uncalibrated", Method("none"), "pre0_mod0_post0"),
            ("calibrated", method, "pre0_mod0_post1"),
        )
    ]
    return evaluate(candidates, rset, Options(metrics, n_jobs=1, seed=seed, event_level=level))


def _named(name: str) -> tuple[str, str, str]:
    return name, f"cal_validate_{name}", _DOCSTRING.format(name=name, example=example_of(name))


cal_validate_beta = verb_for(_validate, *_named("beta"))
cal_validate_isotonic = verb_for(_validate, *_named("isotonic"))
cal_validate_isotonic_boot = verb_for(_validate, *_named("isotonic_boot"))
cal_validate_linear = verb_for(_validate, *_named("linear"))
cal_validate_logistic = verb_for(_validate, *_named("logistic"))
cal_validate_multinomial = verb_for(_validate, *_named("multinomial"))
