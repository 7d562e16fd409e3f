"""Newton's method for a concave likelihood, and the columns that it can tell apart."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import preview
from resamplr.core.errors import ModelError
from resamplr.core.notes import note
from resamplr.models.sample import Sample

MOST_STEPS = 60


class Point(NamedTuple):
    """A log likelihood, with its gradient and its information."""

    value: float
    gradient: Floats
    information: Floats


def maximise(
    at: Callable[[Floats], Point], start: Floats, point: Point, unit: float, names: Sequence[str]
) -> tuple[Floats, Point]:
    """From the `point` at `start`, on standardised columns. `unit` is a typical row's weight."""
    for _ in range(MOST_STEPS):
        step = inverse(point.information) @ point.gradient
        if step @ point.gradient < 1e-12 * unit:
            drifting = [name for name, own in zip(names, step, strict=False) if abs(own) > 1e-2]
            if drifting:
                note(
                    f"The estimate of {preview(drifting)} may be infinite, as when a level has "
                    "no events.\nPool rare levels, or use a `penalty`."
                )
            return start, point
        for _ in range(40):
            with np.errstate(all="ignore"):
                trial = at(start + step)
            finite = np.isfinite(trial.value + trial.information.sum())
            if finite and trial.value >= point.value - 1e-12 * abs(point.value):
                break
            step = step / 2
        else:
            break
        start, point = start + step, trial
    note("The fit did not converge: some estimates may be infinite.\nUse fewer terms.")
    return start, point


def inverse(information: Floats) -> Floats:
    """The covariance. A direction with no information at all gets a vast variance."""
    values, vectors = np.linalg.eigh(information)
    return vectors / np.maximum(values, 1e-16 * values.max(initial=1e-200)) @ vectors.T


def independent(information: Floats, least: float) -> Ints:
    """From the left, the columns that add more than `least` to those before."""
    factor, kept = np.zeros_like(information), []
    for j in range(len(information)):
        left = information[j, j:] - factor[:j, j] @ factor[:j, j:]
        if left[0] > least:
            factor[j, j:] = left / np.sqrt(left[0])
            kept.append(j)
    return np.array(kept, dtype=np.intp)


def check_events(sample: Sample) -> None:
    """Refuse rows that are all censored."""
    if not sample.y[:, 1].any():
        raise ModelError(
            f"{sample.outcome.name} has no events in the {len(sample.y):,} rows to fit on.\n"
            "Check how the status is coded, and split with `strata` set to its column."
        )


def row_products(x: Floats, coefficients: Floats) -> Floats:
    """``x @ coefficients``, where equal rows give equal values, which BLAS does not promise."""
    return np.asarray((np.ascontiguousarray(x) * coefficients).sum(axis=1))
