"""The confusion matrix."""

from dataclasses import dataclass, replace
from typing import Generic

import numpy as np

import resamplr
from resamplr.core.arrays import Floats
from resamplr.core.checks import Names, check_choice, verb
from resamplr.core.data.frames import Backend, FrameT, make_frame, repeat_values
from resamplr.core.data.tables import as_table
from resamplr.core.interface.chaining import Chainable, chained
from resamplr.core.interface.printing import Summary
from resamplr.core.notes import one_warning
from resamplr.scoring import classes
from resamplr.scoring.inputs import Inputs
from resamplr.scoring.kinds import confusion_table
from resamplr.scoring.outcomes import Outcome
from resamplr.scoring.prediction import Prediction

__all__ = ["ConfMat", "conf_mat"]


@dataclass(frozen=True, eq=False, repr=False)
class ConfMat(Chainable, Generic[FrameT]):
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
    event_level: str | None = None

    autoplot = chained(lambda: resamplr.plots.plot_conf_mat)

    @verb
    def tidy(self) -> FrameT:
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
    ) -> FrameT:
        """Thirteen class metrics, computed from the counts."""
        c = classes
        metrics = [
            *(c.accuracy, c.kap, c.sens, c.spec),
            *(c.ppv.tweak(prevalence=prevalence), c.npv.tweak(prevalence=prevalence)),
            *(c.mcc, c.j_index, c.bal_accuracy, c.detection_prevalence, c.precision, c.recall),
            c.f_meas.tweak(beta=beta),
        ]
        event_level = event_level or self.event_level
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
        event = classes.sens.tweak(event_level=self.event_level).event_of(self.outcome)
        return Summary(
            "Confusion matrix" + ("" if event is None else f"; the event is {event!r}"),
            {"Prediction \\ Truth": levels, **dict(zip(levels, self.table.T, strict=True))},
        )


@verb
def conf_mat(
    data: FrameT,
    /,
    truth: Names,
    estimate: Names,
    *,
    case_weights: str | None = None,
    event_level: str | None = None,
) -> ConfMat[FrameT]:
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
    check_choice(event_level or "first", ("first", "second"), arg="event_level")
    table = as_table(data)
    inputs = Inputs.of_frame(table, truth, estimate, case_weights)
    kinds = ("class", "prob") if len(inputs.estimates) > 1 else ()
    prediction = replace(inputs, kinds=kinds).classes()
    true, predicted, _, weights = prediction.scorable
    counts = confusion_table(true, predicted, weights, len(prediction.outcome.levels))
    whole = not case_weights and not (counts % 1).any()
    outcome = prediction.outcome
    return ConfMat(counts.astype(int) if whole else counts, outcome, table.backend, event_level)
