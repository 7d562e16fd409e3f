"""Scoring many thresholds from one pass over the rows."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.scoring.kinds import ClassMetric, Confusion
from resamplr.scoring.metric import Metric
from resamplr.scoring.outcomes import Outcome
from resamplr.scoring.prediction import Prediction

_CELLS = np.arange(4)


def confusion_tables(
    prediction: Prediction, event: int, thresholds: Floats, bounds: Ints | None = None
) -> Floats:
    """A confusion table for each threshold, and each run of rows between `bounds`."""
    sizes = [len(prediction.rows)] if bounds is None else np.diff(bounds)
    runs = np.repeat(np.arange(len(sizes)), sizes)
    known = replace(prediction, extra={"run": runs}).cases()
    assert known.truth is not None and known.prob is not None
    cuts, back = np.unique(thresholds, return_inverse=True)
    passed = np.searchsorted(cuts, known.prob[:, event], side="right")
    cells = (passed * len(sizes) + known.extra["run"]) * 2 + known.truth.astype(np.intp)
    shape = len(cuts) + 1, len(sizes), 2
    counts = np.bincount(cells, known.weights, np.prod(shape)).reshape(shape).astype(float)
    below, above = counts.cumsum(axis=0)[:-1], counts[::-1].cumsum(axis=0)[::-1][1:]
    return np.stack([below, above] if event else [above, below], axis=2)[back]


def score_tables(metric: Metric, tables: Floats, outcome: Outcome) -> Floats:
    """A metric of many tables at once, if it `stacks`. NaN leaves a table to `as_prediction`."""
    scores = np.full(tables.shape[:-2], np.nan)
    if isinstance(metric, ClassMetric) and metric.stacks:
        with suppress(Exception), np.errstate(all="ignore"):  # each table then meets the fault
            setting = metric.setting(Prediction(_CELLS, outcome))
            if setting[1] == "binary":
                scores[...] = metric.function(Confusion(tables, *setting), **metric.own_options)
    return scores


def as_prediction(table: Floats, outcome: Outcome) -> Prediction:
    """Four weighted rows that any metric of classes scores as it would the rows of the table."""
    return Prediction(_CELLS, outcome, _CELLS % 2.0, _CELLS // 2.0, None, table.ravel())
