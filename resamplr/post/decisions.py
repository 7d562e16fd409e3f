"""What follows from acting on probabilities, at each threshold."""

from collections.abc import Iterable

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import Names, check_number, verb
from resamplr.core.data.frames import FrameT, Values, repeat_values
from resamplr.core.errors import ArgumentError
from resamplr.core.notes import one_warning
from resamplr.post.cutting import as_prediction, confusion_tables, score_tables
from resamplr.post.reading import Chosen, Predicted, check_two_classes, read_predictions
from resamplr.scoring.classes import j_index, sensitivity, specificity
from resamplr.scoring.metric import Metrics, metric_set
from resamplr.scoring.prediction import Prediction

__all__ = ["decision_curve", "threshold_perf"]


@verb
def threshold_perf(
    data: "Predicted[FrameT]",
    /,
    truth: Names | None = None,
    estimate: Names | None = None,
    thresholds: Iterable[float] | float | None = None,
    metrics: Metrics | None = None,
    *,
    event_level: str | None = None,
    case_weights: str | None = None,
    by: Names | None = None,
    parameters: Chosen = None,
) -> FrameT:
    """Metrics of the classes that each threshold on the event's probability would give.

    Parameters
    ----------
    data : DataFrame or Results
        Held-out predictions. Results need no `truth`, and `parameters` picks their candidates.
    truth, estimate : str
        The outcome, and the event's probability. A column `.pred_LEVEL` names the event.
    thresholds : list of float, optional
        By default 0.5 to 1 in steps of 0.025, as in R. For a rare event, give lower ones.
    metrics : Metric, MetricSet or list, optional
        By default sensitivity, specificity and j_index. With the first two comes `distance`, the
        squared distance from where both are 1.
    event_level, case_weights, by
        As for any metric.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> held_out = pd.DataFrame({"y": [0, 0, 1, 1], "p": [0.1, 0.4, 0.3, 0.8]})
    >>> rs.threshold_perf(held_out, "y", "p", [0.2, 0.5], rs.recall)
       .threshold .metric .estimator  .estimate
    0         0.2  recall     binary        1.0
    1         0.5  recall     binary        0.5
    """
    cuts = _read_thresholds(thresholds, np.arange(20, 41) / 40)
    chosen = metric_set([sensitivity, specificity, j_index] if metrics is None else metrics).metrics
    if other := next((metric for metric in chosen if metric.kind != "class"), None):
        raise ArgumentError(
            f"{other.name} is a {other.kind} metric, which no threshold changes.\n"
            "Give metrics of classes, such as rs.j_index."
        )
    reading = read_predictions(
        data,
        truth,
        estimate,
        classes=True,
        by=by,
        case_weights=case_weights,
        event_level=event_level,
        parameters=parameters,
        shared=True,
    )
    check_two_classes(outcome := reading.whole.outcome, "threshold_perf()")

    def columns(part: Prediction) -> dict[str, Values]:
        tables, scores = confusion_tables(part, outcome.event, cuts)[:, 0], {}
        for metric in chosen:
            own = scores[metric.name] = score_tables(metric, tables, outcome)
            for k in np.flatnonzero(np.isnan(own)):
                own[k] = metric.score(as_prediction(tables[k], outcome))
        estimators = [metric.estimator_for(outcome) for metric in chosen]
        found = scores.get("sensitivity", scores.get("sens"))
        cleared = scores.get("specificity", scores.get("spec"))
        if found is not None and cleared is not None:
            scores["distance"] = (1 - found) ** 2 + (1 - cleared) ** 2
        which = np.arange(len(scores)).repeat(len(cuts))
        return {
            ".threshold": np.tile(cuts, len(scores)),
            ".metric": repeat_values(list(scores), which),
            ".estimator": repeat_values([*estimators, "binary"], which),
            ".estimate": np.concatenate(list(scores.values())),
        }

    with one_warning(), np.errstate(all="ignore"):
        return reading.frame(columns)


@verb
def decision_curve(
    data: "Predicted[FrameT]",
    /,
    truth: Names | None = None,
    estimate: Names | None = None,
    thresholds: Iterable[float] | float | None = None,
    *,
    event_level: str | None = None,
    case_weights: str | None = None,
    by: Names | None = None,
    parameters: Chosen = None,
) -> FrameT:
    """The net benefit of acting on the rows that the model flags, on all rows, and on none.

    At a threshold t, it is the true positives less t / (1 - t) times the false positives, per row.
    The arguments are as in `threshold_perf`, but `thresholds` are by default 0 to 0.99.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> held_out = pd.DataFrame({"y": [0, 0, 1, 1], "p": [0.1, 0.4, 0.3, 0.8]})
    >>> rs.decision_curve(held_out, "y", "p", thresholds=0.5)
       .threshold .strategy  net_benefit
    0         0.5     model         0.25
    1         0.5       all         0.00
    2         0.5      none         0.00
    """
    cuts = _read_thresholds(thresholds, np.arange(100) / 100)
    if cuts.max() == 1:
        raise ArgumentError(
            "At a threshold of 1, net benefit has no value. Keep `thresholds` below."
        )
    reading = read_predictions(
        data,
        truth,
        estimate,
        classes=True,
        by=by,
        case_weights=case_weights,
        event_level=event_level,
        parameters=parameters,
        shared=True,
    )
    check_two_classes(reading.whole.outcome, "decision_curve()")

    def columns(part: Prediction) -> dict[str, Values]:
        event = part.outcome.event
        tables = confusion_tables(part, event, cuts)[:, 0]
        acted = np.stack([tables[:, event], tables.sum(axis=1), 0 * tables[:, event]])
        benefit = acted[..., event] - acted[..., 1 - event] * cuts / (1 - cuts)
        return {
            ".threshold": np.tile(cuts, 3),
            ".strategy": repeat_values(["model", "all", "none"], np.arange(3).repeat(len(cuts))),
            "net_benefit": benefit.ravel() / tables[0].sum(),
        }

    return reading.frame(columns)


def _read_thresholds(given: Iterable[float] | float | None, default: Floats) -> Floats:
    if given is None:
        return default
    listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    cuts = np.unique([check_number(v, arg="thresholds", minimum=0, maximum=1) for v in listed])
    if not len(cuts):
        raise ArgumentError("`thresholds` is empty. Give at least one, or leave it out.")
    return cuts
