"""Scoring predictions, so that a metric that fails costs only its own score."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import plural
from resamplr.core.errors import ArgumentError, LimitError, ModelError, ResamplrError
from resamplr.core.notes import Note, gathering, note
from resamplr.scoring.metric import Metric
from resamplr.scoring.prediction import Block, Prediction

SplitNotes = list[tuple[int, Note]]


def score(metric: Metric, prediction: Prediction) -> float:
    """One score, or NaN and a note. A wrong option or model fails everywhere, so that is raised."""
    try:
        return metric.score(prediction)
    except (ArgumentError, ModelError, LimitError, MemoryError):
        raise
    except Exception as error:
        note(f"{metric.name} failed, and so is missing: {error_text(error)}", location="metric")
        return np.nan


def score_splits(metrics: Sequence[Metric], block: Block) -> tuple[Floats, SplitNotes]:
    """A block's scores by split and metric, and the notes on them."""
    found: SplitNotes = []
    scores = np.full((len(block.splits), len(metrics)), np.nan)
    with gathering() as notes, np.errstate(all="ignore"):
        for m, metric in enumerate(metrics):
            with suppress(Exception):  # each split then meets the fault alone
                scores[:, m] = metric.score_block(block)
            if notes:  # and likewise leaves its own notes
                scores[:, m] = np.nan
                notes.clear()
        left = np.isnan(scores)
        for k in np.flatnonzero(left.any(axis=1)).tolist():
            part = block.part(k)
            for m, metric in enumerate(metrics if len(part.rows) else ()):
                if left[k, m]:
                    scores[k, m] = score(metric, part)
            found += [(int(block.splits[k]), item) for item in notes]
            notes.clear()
    return scores, found


def unscored_notes(block: Block) -> SplitNotes:
    """A note for each split with no rows, or with rows that cannot be scored."""
    empty = Note("metric", "warning", "No rows are held out, so the metrics are missing.")
    bounds = block.bounds.tolist()
    notes = [
        (int(block.splits[k - 1]), empty)
        for k in range(1, len(bounds))
        if bounds[k - 1] == bounds[k]
    ]
    if not block.prediction.missing.any():
        return notes
    gaps = block.totals(block.prediction.missing)
    text = "Not scored: {} with a missing outcome or prediction."
    return notes + [
        (int(block.splits[k]), Note("metric", "warning", text.format(plural(int(gaps[k]), "row"))))
        for k in np.flatnonzero(gaps)
    ]


def error_text(error: Exception) -> str:
    """An error's message, led by its type unless it is one of ours."""
    return str(error) if isinstance(error, ResamplrError) else f"{type(error).__name__}: {error}"
