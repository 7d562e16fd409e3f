"""Fitting a model together with its tailor."""

from dataclasses import replace

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.data.frames import Frame
from resamplr.core.data.tables import Subset, as_table
from resamplr.core.errors import ArgumentError, DataError, ModelError
from resamplr.core.notes import gathering
from resamplr.formula.design import Design
from resamplr.models.base import Task
from resamplr.models.fits import ModelFit
from resamplr.models.supervised import Supervised, SupervisedTask
from resamplr.models.weights import CaseWeights
from resamplr.post.tailors import Tailor
from resamplr.scoring.prediction import Prediction
from resamplr.splits.ties import Ties


def check_suits(tailor: Tailor, task: Task) -> SupervisedTask:
    """Refuse a tailor that is unsettled, or cannot adjust what the task predicts."""
    tailor.check_settled()
    if not isinstance(task, SupervisedTask):
        raise ModelError(
            "A tailor adjusts predicted numbers or probabilities, which this model does not give.\n"
            "Take it out with remove_tailor()."
        )
    tailor.check_outcome(task.outcome, probabilities="prob" in task.scores)
    return task


def set_aside(task: SupervisedTask, ties: Ties, rows: Ints, seed: int) -> tuple[Ints, Ints]:
    """The `rows` to fit the model on, and those to calibrate on."""
    y = task.source.encoder.outcome() if task.outcome.levels else None
    classes = None if y is None else task.outcome.encode(y)
    classes = classes if classes is None or classes.ndim == 1 else None
    return ties.set_aside(task.source.table, rows, seed, classes)


def predict_known(
    fit: ModelFit,
    data: Frame,
    arg: str,
    case_weights: CaseWeights | None = None,
    *,
    unseen: bool = True,
) -> Prediction:
    """The predictions for a frame with the outcome. If `unseen`, training rows are refused."""
    table = as_table(data, arg=arg)
    weights = case_weights.read(table) if case_weights and case_weights.scored else None
    design = fit.blueprint.encode(table)
    prediction = fit.prediction(design, weights)
    if prediction.truth is None or prediction.missing.all():
        raise DataError(
            f"`{arg}` has no row with both the outcome, {fit.outcome.name}, and a prediction.\n"
            "Give held-out rows with all the columns that the model was fitted with."
        )
    if unseen and fit.sample is not None and not hasattr(design.x, "iloc"):
        _check_unseen(design, prediction.truth, fit, arg)
    return prediction


def _check_unseen(new: Design, truth: Floats, fit: ModelFit, arg: str) -> None:
    """Refuse the fit's own rows, unless those repeat so often that these could be new."""
    assert fit.sample
    old, y = fit.sample.design, fit.sample.y
    if fit.sample.table is not None:  # steps may copy training rows, or code them otherwise
        rows, first = np.unique(old.rows, return_index=True)
        with gathering():
            old, y = fit.blueprint.encode(Subset(fit.sample.table, rows)), y[first]
    seen, given = _marks(old, y), _marks(new, truth)
    _, counts = np.unique(seen, return_counts=True)
    by_chance, shared = counts[counts > 1].sum() / len(seen), np.isin(given, seen)
    if len(seen) >= 20 and shared.sum() >= 10 and shared.mean() > by_chance + 0.5:
        raise ArgumentError(
            f"{shared.sum():,} of the {len(given):,} rows of `{arg}` are rows that the model was "
            "fitted on, so its errors there are too small.\n"
            "Give other rows, such as the validation() of initial_validation_split()."
        )


def _marks(design: Design, y: Floats) -> Floats:
    """A number for each row, which only equal rows share."""
    lots = np.random.default_rng(0).random(design.x.shape[1])
    rows = np.column_stack([design.x @ lots if design.is_sparse else design.x, y])
    return (np.nan_to_num(rows) * np.random.default_rng(1).random(rows.shape[1])).sum(axis=1)


def fit_tailored(
    task: SupervisedTask,
    model: Supervised,
    tailor: Tailor,
    ties: Ties,
    data_calibration: Frame | None,
    seed: int,
) -> ModelFit:
    """Fit to a whole table, less any rows that the tailor needs and was not given."""
    rows, known = np.arange(task.source.table.n), None
    if tailor.learns and data_calibration is None:
        rows, spare = set_aside(task, ties, rows, seed)
        known = task.predict(fit := task.fit(model, rows, seed), spare)
    else:
        fit = task.fit(model, rows, seed)
        if tailor.learns:
            weights = task.source.case_weights
            known = predict_known(fit, data_calibration, "data_calibration", weights)
    return replace(fit, post=tailor.learn(fit.outcome, known, seed))
