"""yardstick's metrics of censored times. On frames they read the long form that `augment` gives."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import Names, check_flag, preview, verb
from resamplr.core.data.censored import censored_column
from resamplr.core.data.frames import FrameT, Values, repeat_values
from resamplr.core.data.tables import as_table
from resamplr.core.errors import ArgumentError, DataError
from resamplr.scoring.inputs import Inputs, group_by
from resamplr.scoring.metric import Metric, Undefined
from resamplr.scoring.prediction import Prediction
from resamplr.scoring.survival.outcome import EVAL_TIME, WEIGHT, Censored
from resamplr.scoring.survival.pairs import ordered_pairs

__all__ = [
    "brier_survival",
    "brier_survival_integrated",
    "concordance_survival",
    "roc_auc_survival",
    "roc_curve_survival",
]


class Moment(NamedTuple):
    """Rows at one `time`: their predicted `survival`, and their weight as one that has had its
    event or as one that has not. `total` is their weight with the censored ones.
    """

    time: float
    survival: Floats
    events: Floats
    survivors: Floats
    total: float

    @classmethod
    def of(cls, prediction: Prediction, time: float) -> Self:
        """From a row for each curve, or from a frame's row for each point of one."""
        truth, _, curves, weights = prediction.scorable
        extra, times = prediction.cases().extra, prediction.outcome.eval_time
        if time not in times:
            raise ArgumentError(f"Nothing was predicted at {time:g}, only at {preview(times)}.")
        if EVAL_TIME in extra:
            rows = extra[EVAL_TIME] == time
            truth, weights = truth[rows], weights[rows]
            survival, hidden = curves[rows], extra[WEIGHT][rows]
        else:
            survival, hidden = curves[:, times.index(time)], extra[WEIGHT][:, times.index(time)]
        if np.isnan(hidden).all():
            raise Undefined(f"no row is followed past {time:g}; choose an earlier `eval_time`")
        known, alive = weights * np.nan_to_num(hidden), truth[:, 0] > time
        return cls(time, survival, known * ~alive * truth[:, 1], known * alive, weights.sum())

    def brier(self) -> float:
        """The weighted mean squared error."""
        errors = self.events @ self.survival**2 + self.survivors @ (1 - self.survival) ** 2
        return float(errors / self.total)

    def roc(self) -> dict[str, Floats]:
        """The rule that those whose survival is at most the threshold will have had the event."""
        if not self.events.any() or not self.survivors.any():
            side = "is followed past" if self.events.any() else "has an event by"
            raise Undefined(f"no row {side} {self.time:g}")
        cuts, codes = np.unique(self.survival, return_inverse=True)
        found, alarms = (np.bincount(codes, w).cumsum() for w in (self.events, self.survivors))
        return {
            ".threshold": np.r_[-np.inf, cuts, np.inf],
            "sensitivity": np.r_[0, found / found[-1], 1],
            "specificity": 1 - np.r_[0, alarms / alarms[-1], 1],
        }


class TimeMetric(Metric):
    """Its function takes the times and statuses, the predicted times and the weights."""

    kind, subject = "time", "censored times"

    def read(self, inputs: Inputs) -> Prediction:
        return _prediction(inputs, estimate=inputs.estimate(".pred_time"))

    def arguments(self, prediction: Prediction) -> tuple[Any, ...]:
        truth, estimate, _, weights = prediction.scorable
        return truth, estimate, weights


class CurveMetric(Metric):
    """Its function takes a `Moment` for each time, in order."""

    kind, subject, timed = "survival", "censored times", True

    def at_times(self, eval_time: tuple[float, ...]) -> list[Self]:
        if len(eval_time) < 2:
            raise ArgumentError(
                f"{self.name} needs at least two times.\nGive them, as in eval_time=[30, 60, 90]."
            )
        return [replace(self, eval_time=eval_time)]

    def read(self, inputs: Inputs) -> Prediction:
        return _curves(inputs)

    def arguments(self, prediction: Prediction) -> tuple[Any, ...]:
        times = self.eval_time or prediction.outcome.eval_time
        if not times:
            raise Undefined("there is no `eval_time`")
        if not self.eval_time and len(self.at_times(times)) > 1:
            raise ArgumentError(
                f"{self.name} has a value at each of the times {preview(times)}.\n"
                "Call it on a frame, which gives a row for each."
            )
        return tuple(Moment.of(prediction, time) for time in sorted(times))


class MomentMetric(CurveMetric):
    """It has a value at each time, and so becomes a metric for each."""

    def at_times(self, eval_time: tuple[float, ...]) -> list[Self]:
        if not eval_time:
            raise ArgumentError(
                f"{self.name} needs the times to score at.\nGive them, as in eval_time=[30, 90]."
            )
        return [
            replace(self, name=f"{self.name} at {time:.15g}", stem=self.name, eval_time=(time,))
            for time in eval_time
        ]


def _prediction(
    inputs: Inputs, estimate: Floats | None = None, prob: Floats | None = None
) -> Prediction:
    if len(inputs.truths) != 2:
        raise ArgumentError(
            f"`truth` must give a time and a status, but has {preview(dict(inputs.truths))}.\n"
            'Write truth=["time", "status"].'
        )
    (_, time), (_, status) = inputs.truths
    joined = replace(inputs, truths=[("truth", censored_column(time, status))])
    return joined.prediction(Censored("truth"), estimate, prob)


def _curves(inputs: Inputs) -> Prediction:
    advice = "Score what augment(new_data, eval_time=...) or collect_predictions() gives."
    extra = {name: inputs.beside(name, advice) for name in (EVAL_TIME, WEIGHT)}
    survival = inputs.estimate(".pred_survival")
    if len(wrong := survival[(survival < 0) | (survival > 1)]):
        raise DataError(
            f"`estimate` must hold chances of survival, but holds {wrong[0]:g}.\n"
            'Write estimate=".pred_survival".'
        )
    times, first = np.unique(extra[EVAL_TIME], return_index=True)
    ordered = tuple(time for time in times[first.argsort()].tolist() if time == time)
    return replace(
        _prediction(inputs, prob=survival), outcome=Censored("truth", ordered), extra=extra
    )


def _declare(
    kind: type[Metric], direction: str, *, pools: bool = True
) -> Callable[[Callable[..., float]], Metric]:
    return lambda function: kind(function, function.__name__, direction, range=(0, 1), pools=pools)


@_declare(TimeMetric, "maximize", pools=False)
def concordance_survival(truth: Floats, estimate: Floats, case_weights: Floats) -> float:
    """Harrell's C: how often the row with the later predicted time outlasts the other.

    Examples
    --------
    >>> import numpy as np
    >>> import resamplr as rs
    >>> rs.concordance_survival.vec(np.array([[1, 1], [2, 0], [3, 1]]), [5, 4, 9])
    0.5
    """
    right, known = ordered_pairs(truth, estimate, case_weights)
    if known <= 1e-14 * case_weights.sum() * case_weights.max(initial=0):
        raise Undefined("no row has an event that another outlasts")
    return right / known


@_declare(MomentMetric, "minimize")
def brier_survival(moment: Moment) -> float:
    """At each `eval_time`, the mean squared error of the chance of surviving past it.

    Rows that were censored by then are left out, and the rest weighted to stand in for them.

    Examples
    --------
    >>> import resamplr as rs
    >>> trial = rs.datasets.trial()
    >>> fit = rs.survival_reg().fit("Surv(time, status) ~ age", trial)
    >>> scored = fit.augment(trial, eval_time=[12, 24])
    >>> list(rs.brier_survival(scored, ["time", "status"], ".pred_survival"))
    ['.metric', '.estimator', '.eval_time', '.estimate']
    """
    return moment.brier()


@_declare(CurveMetric, "minimize")
def brier_survival_integrated(*moments: Moment) -> float:
    """The area under `brier_survival` from the first `eval_time` to the last, over the last.

    Examples
    --------
    >>> import resamplr as rs
    >>> trial = rs.datasets.trial()
    >>> fit = rs.survival_reg().fit("Surv(time, status) ~ age", trial)
    >>> scored = fit.augment(trial, eval_time=[0, 12, 24])
    >>> len(rs.brier_survival_integrated(scored, ["time", "status"], ".pred_survival"))
    1
    """
    times, scores = np.array([(moment.time, moment.brier()) for moment in moments]).T
    return float(np.trapezoid(scores, times)) / times[-1]


@_declare(MomentMetric, "maximize", pools=False)
def roc_auc_survival(moment: Moment) -> float:
    """At each `eval_time`, how often a row that has had its event was given the lower survival.

    Examples
    --------
    >>> import resamplr as rs
    >>> trial = rs.datasets.trial()
    >>> scored = rs.survival_reg().fit("Surv(time, status) ~ 1", trial).augment(trial, eval_time=12)
    >>> rs.roc_auc_survival(scored, ["time", "status"], ".pred_survival")[".estimate"].item()
    0.5
    """
    curve = moment.roc()
    return float(np.trapezoid(curve["sensitivity"], 1 - curve["specificity"]))


@verb
def roc_curve_survival(
    data: FrameT,
    /,
    truth: Names,
    estimate: Names = ".pred_survival",
    *,
    na_rm: bool = True,
    case_weights: str | None = None,
    by: Names | None = None,
) -> FrameT:
    """The ROC curve at each `.eval_time`. A survival at or below `.threshold` predicts the event.

    Examples
    --------
    >>> import resamplr as rs
    >>> trial = rs.datasets.trial()
    >>> fit = rs.survival_reg().fit("Surv(time, status) ~ age", trial)
    >>> list(rs.roc_curve_survival(fit.augment(trial, eval_time=12), ["time", "status"]))
    ['.threshold', 'sensitivity', 'specificity', '.eval_time']
    """
    table = as_table(data)
    keys, groups = group_by(table, by)
    whole = _curves(Inputs.of_frame(table, truth, estimate, case_weights))
    if not check_flag(na_rm, arg="na_rm") and whole.missing.any():
        raise DataError("A truth or a prediction is missing.\nSet na_rm=True to leave it out.")
    curves, owners = [], []
    for k, rows in enumerate(groups):
        for time in whole.outcome.eval_time:
            try:
                curve = Moment.of(whole.part(rows), time).roc()
            except Undefined as reason:
                raise DataError(f"There is no ROC curve, as {reason}.") from None
            curves.append(curve | {EVAL_TIME: np.full(len(curve[".threshold"]), time)})
            owners.append(np.full(len(curve[".threshold"]), k))
    columns: dict[str, Values] = {
        name: repeat_values(key, np.concatenate(owners)) for name, key in keys.items()
    }
    return table.frame(columns | {n: np.concatenate([c[n] for c in curves]) for n in curves[0]})
