"""Censored times, and the weights that make up for the rows which censoring hides."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

import resamplr
from resamplr.core.arrays import Floats
from resamplr.core.data.censored import plain_parts, times_and_events
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Values
from resamplr.core.errors import ArgumentError
from resamplr.scoring.outcomes import Outcome, PredictionKind

WEIGHT, EVAL_TIME = ".weight_censored", ".eval_time"


@dataclass(frozen=True, eq=False)
class Censoring:
    """The reverse Kaplan-Meier curve: `chances[k]` of being followed past the first k `times`."""

    times: Floats
    chances: Floats

    @classmethod
    def learn(cls, truth: Floats, weights: Floats | None) -> Self:
        """An event comes before a censoring at the same time."""
        times, codes = np.unique(truth[:, 0], return_inverse=True)
        weights = np.ones(len(truth)) if weights is None else weights
        lost = np.bincount(codes, weights * (truth[:, 1] == 0))
        later = np.append(np.bincount(codes, weights)[:0:-1].cumsum()[::-1], 0)
        steps = lost > 0
        return cls(times[steps], np.append(1, np.cumprod(later[steps] / (later + lost)[steps])))

    def weights(self, truth: Floats, eval_time: Floats) -> Floats:
        """Graf's, by row and time: one over the chance that the row's state then is known.

        They are missing where it is not, and at times past which no row could be followed.
        """
        time, status = truth[:, :1], truth[:, 1:]
        followed = self.chances[np.searchsorted(self.times, eval_time, side="right")]
        seen = np.where(status == 1, self.chances[np.searchsorted(self.times, time)], np.nan)
        chances = np.where(time > eval_time, followed, seen)
        return 1 / np.where(followed > 0, chances, np.nan)


def _curves(name: str, field: str | None = None) -> PredictionKind:
    def columns(outcome: "Censored", curves: Floats) -> dict[str, Values]:
        return {EVAL_TIME: np.tile(outcome.eval_time, len(curves)), f".pred_{name}": curves.ravel()}

    return PredictionKind(name, columns, field, long=True)


@dataclass(frozen=True)
class Censored(Outcome):
    """A time and a status for each row, as from ``Surv(time, status)``.

    Its curves are predicted at `eval_time`. A fit's own also knows its rows' `censoring`.
    """

    mode = "censored regression"
    predictions = (
        PredictionKind("time", lambda _, times: {".pred_time": times}, "estimate"),
        _curves("survival", "prob"),
        _curves("hazard"),
        PredictionKind("linear_pred", lambda _, values: {".pred_linear_pred": values}),
    )
    shown_extras = (WEIGHT,)

    name: str
    eval_time: tuple[float, ...] = ()
    censoring: Censoring | None = field(default=None, compare=False, repr=False)

    @property
    def lines(self) -> int:  # type: ignore[override]
        return len(self.eval_time) or 1

    @classmethod
    def read(cls, name: str, column: Column) -> Self | None:
        return cls(name) if column.kind == "censored" else None

    def default_metrics(self) -> list["resamplr.Metric"]:
        return [resamplr.brier_survival, resamplr.concordance_survival]

    def prediction_kind(self, type: str | None) -> PredictionKind:
        kind = super().prediction_kind(type)
        if kind.long and not self.eval_time:
            raise ArgumentError(
                f'type="{kind.name}" needs the times to predict at.\n'
                "Give them, as in eval_time=[30, 90]."
            )
        return kind

    def at_times(self, eval_time: tuple[float, ...]) -> Self:
        return replace(self, eval_time=eval_time)

    def trained(self, truth: Floats, weights: Floats | None) -> Self:
        return replace(self, censoring=Censoring.learn(truth, weights))

    def extras(self, truth: Floats | None) -> dict[str, Floats]:
        if truth is None or self.censoring is None or not self.eval_time:
            return {}
        return {WEIGHT: self.censoring.weights(truth, np.array(self.eval_time))}

    def encode(self, column: Column) -> Floats:
        return times_and_events(column)

    def truth_columns(self, truth: Floats) -> dict[str, Column]:
        time, status = plain_parts(self.name) or ("time", "status")
        return {time: Column(truth[:, 0]), status: Column(truth[:, 1], "integer")}
