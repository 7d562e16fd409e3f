"""The confusion matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

import resamplr
from resamplr.core.arrays import Floats
from resamplr.core.checks import check_columns, verb
from resamplr.core.data.frames import Backend, Frame, make_frame, repeat_values
from resamplr.core.data.tables import as_table
from resamplr.core.interface.chaining import Chainable, Summary, chained
from resamplr.core.notes import one_warning
from resamplr.core.outcomes import Outcome
from resamplr.scoring import classes
from resamplr.scoring.inputs import event_code, from_frame
from resamplr.scoring.kinds import confusion_table
from resamplr.scoring.prediction import Prediction

__all__ = ["ConfMat", "conf_mat"]


@dataclass(frozen=True, eq=False, repr=False)
class ConfMat(Chainable):
    """Counts with predicted classes in the rows of `table`, and true ones in its columns.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.conf_mat(rs.datasets.penguins(), "sex", "sex").table.tolist()
    [[165, 0], [0, 168]]
    """

    table: Floats
    outcome: Outcome
    backend: Backend

    autoplot = chained(lambda: resamplr.plots.plot_conf_mat)

    @verb
    def tidy(self) -> Frame:
        """A row for each cell: yardstick's `name` and `value`, then the two classes."""
        truth, estimate = self._cells()
        names = [
            f"cell_{row + 1}_{column + 1}" for row, column in zip(estimate, truth, strict=True)
        ]
        levels = self.outcome.levels
        return make_frame(
            {
                "name": names,
                "value": self.table[estimate, truth],
                "Prediction": repeat_values(levels, estimate),
                "Truth": repeat_values(levels, truth),
            },
            self.backend,
        )

    @verb
    def summary(
        self,
        prevalence: float | None = None,
        beta: float = 1,
        estimator: str | None = None,
        event_level: str | None = None,
    ) -> Frame:
        """Thirteen class metrics, computed from the counts."""
        c = classes
        metrics = [
            *(c.accuracy, c.kap, c.sens, c.spec),
            *(c.ppv.tweak(prevalence=prevalence), c.npv.tweak(prevalence=prevalence)),
            *(c.mcc, c.j_index, c.bal_accuracy, c.detection_prevalence, c.precision, c.recall),
            c.f_meas.tweak(beta=beta),
        ]
        metrics = [metric.tweak(estimator=estimator, event_level=event_level) for metric in metrics]
        truth, estimate = self._cells()
        cells = Prediction(
            np.arange(len(truth)),
            self.outcome,
            truth,
            estimate,
            weights=self.table[estimate, truth],
        )
        with one_warning(), np.errstate(all="ignore"):
            scores = np.array([metric.score(cells) for metric in metrics])
        estimators = [metric.estimator_for(self.outcome) for metric in metrics]
        return make_frame(
            {".metric": [m.name for m in metrics], ".estimator": estimators, ".estimate": scores},
            self.backend,
        )

    def _cells(self) -> Floats:
        return np.indices(self.table.shape).reshape(2, -1)

    def _summary(self) -> Summary:
        levels = self.outcome.levels
        event = f"; the event is {levels[self.outcome.event]!r}" if len(levels) == 2 else ""
        return Summary(
            f"Confusion matrix{event}",
            {"Prediction \\ Truth": levels, **dict(zip(levels, self.table.T, strict=True))},
        )


@verb
def conf_mat(
    data: Frame,
    /,
    truth: str,
    estimate: str | Sequence[str],
    *,
    case_weights: str | None = None,
    event_level: str | None = None,
) -> ConfMat:
    """Cross the predicted classes with the true ones. Rows with a missing value are skipped.

    The event, which `summary` scores, is set by `event_level` or by a column ``.pred_LEVEL`` after
    the classes in `estimate`.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> rs.conf_mat(pd.DataFrame({"y": list("aabb"), "p": list("aaab")}), "y", "p")
    Confusion matrix; the event is 'a'
    Prediction \\ Truth  a  b
    a                   2  1
    b                   0  1
    """
    table = as_table(data)
    mixed = len(check_columns(estimate, table.names, arg="estimate")) > 1
    prediction = from_frame(table, "class", truth, estimate, case_weights, None, mixed)
    outcome = replace(prediction.outcome, named_event=event_code(prediction.outcome, event_level))
    true, predicted, _, weights = prediction.scorable
    counts = confusion_table(true, predicted, weights, len(prediction.outcome.levels))
    return ConfMat(counts if case_weights else counts.astype(int), outcome, table.backend)
