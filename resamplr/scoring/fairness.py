"""How far apart a classifier's rates are across the groups of a column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from resamplr.core.arrays import Ints
from resamplr.core.checks import shown, verb
from resamplr.core.data.tables import Table
from resamplr.core.errors import ArgumentError
from resamplr.scoring.classes import detection_prevalence, sens, spec
from resamplr.scoring.kinds import ClassMetric, Confusion
from resamplr.scoring.metric import Metric, Undefined
from resamplr.scoring.prediction import Prediction

__all__ = ["demographic_parity", "equal_opportunity", "equalized_odds"]


@dataclass(frozen=True, eq=False, repr=False)
class GroupwiseMetric(ClassMetric):
    """Its function takes a confusion table for each group of the column `by`.

    `groups` has a code for each row of the table being scored. Missing values are one group.
    """

    by: str = ""
    groups: Ints | None = None

    def on(self, table: Table) -> Self:
        return replace(self, groups=table.column(self.by, arg="by").as_factor().values)

    def name_columns(self) -> dict[str, str]:
        return {".metric": self.name.removesuffix(f"({self.by})"), ".by": self.by}

    def arguments(self, prediction: Prediction) -> tuple[Any, ...]:
        if self.groups is None:
            raise ArgumentError(
                f"{self.name} needs the column {self.by!r}.\n"
                "Call it on a frame, or give it to fit_resamples() in `metrics`."
            )
        codes, confusion = self.groups[prediction.rows], super().arguments
        if len(present := np.unique(codes[~prediction.missing])) < 2:
            raise Undefined(f"the rows are all of one {self.by}")
        return ([confusion(prediction.part(codes == code))[0] for code in present],)


def _spread(rate: Metric, confusions: Sequence[Confusion]) -> float:
    try:
        return float(np.ptp([rate.function(confusion) for confusion in confusions]))
    except Undefined as reason:
        raise Undefined(f"in one group, {reason}") from None


def _parity(confusions: Sequence[Confusion]) -> float:
    return _spread(detection_prevalence, confusions)


def _opportunity(confusions: Sequence[Confusion]) -> float:
    return _spread(sens, confusions)


def _odds(confusions: Sequence[Confusion]) -> float:
    return max(_spread(sens, confusions), _spread(spec, confusions))


def _groupwise(function: Callable[..., float], name: str, by: str) -> Metric:
    if not isinstance(by, str):
        raise ArgumentError(
            f"`by` must be the name of a column, not {shown(by)}.\n"
            f'Write {name}("group")(data, truth, estimate).'
        )
    return GroupwiseMetric(
        function, f"{name}({by})", "minimize", sens.estimators, range=(0, 1), by=by
    )


@verb
def demographic_parity(by: str) -> Metric:
    """Make a metric: the widest gap between groups in how often the event is predicted.

    The column `by` need not be a predictor. The metric is missing for rows that are all of one
    group. To tell two of a kind apart, write `metric="demographic_parity(sex)"`.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> loans = pd.DataFrame({"sex": list("ffmm"), "y": [1, 0, 1, 0], "p": [0, 0, 1, 0]})
    >>> rs.demographic_parity("sex")(loans, truth="y", estimate="p")
                  .metric  .by .estimator  .estimate
    0  demographic_parity  sex     binary        0.5
    """
    return _groupwise(_parity, "demographic_parity", by)


@verb
def equal_opportunity(by: str) -> Metric:
    """Make a metric: the widest gap between groups in sensitivity. See `demographic_parity`.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.equal_opportunity("sex")
    equal_opportunity(sex): a class metric, direction='minimize'
    """
    return _groupwise(_opportunity, "equal_opportunity", by)


@verb
def equalized_odds(by: str) -> Metric:
    """Make a metric: the widest gap between groups in sensitivity or in specificity.

    See `demographic_parity`.

    Examples
    --------
    >>> import resamplr as rs
    >>> scores = rs.metric_set(rs.accuracy, rs.equalized_odds("sex"))
    """
    return _groupwise(_odds, "equalized_odds", by)
