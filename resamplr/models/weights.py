"""Case weights: which column holds them, and whether they count in scoring."""

from dataclasses import dataclass

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import plural, shown, verb
from resamplr.core.data.tables import Table
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.interface.chaining import Chainable
from resamplr.core.interface.printing import Summary

__all__ = ["frequency_weights", "importance_weights"]


@dataclass(frozen=True, repr=False)
class CaseWeights(Chainable):
    """A column of weights. They always weigh the fit, and the metrics too if `scored`."""

    column: str
    scored: bool = True

    def read(self, table: Table) -> Floats:
        """The weights, checked."""
        column = table.column(self.column, arg="case_weights")
        if not column.is_numeric:
            raise DataError(
                f"The case weights {self.column!r} must be numbers, not {column.holds}."
            )
        if len(bad := column.values[~np.isfinite(column.values) | (column.values < 0)]):
            raise DataError(
                f"The case weights {self.column!r} are missing, "
                f"infinite or negative in {plural(len(bad), 'row')}, "
                f"such as {shown(bad[0])}.\nDrop those rows, or give them a weight of 0."
            )
        return column.values

    def _summary(self) -> Summary:
        return Summary(f"{'Frequency' if self.scored else 'Importance'} weights: {self.column}")


@verb
def frequency_weights(column: str) -> CaseWeights:
    """Weights that count in the fit, the metrics and a recipe's steps. A plain name means this too.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.frequency_weights("count")
    Frequency weights: count
    """
    return CaseWeights(_name(column))


@verb
def importance_weights(column: str) -> CaseWeights:
    """Weights that count in the fit, while metrics and recipe steps treat every row alike.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.importance_weights("recency")
    Importance weights: recency
    """
    return CaseWeights(_name(column), scored=False)


def as_weights(case_weights: str | CaseWeights | None) -> CaseWeights | None:
    """What a `case_weights` argument means."""
    if case_weights is None or isinstance(case_weights, CaseWeights):
        return case_weights
    return frequency_weights(case_weights)


def _name(column: str) -> str:
    if not isinstance(column, str):
        raise ArgumentError(
            f"Case weights are given by the name of their column, not as {shown(column)}.\n"
            "Add them to the frame, so that they follow their rows into every split."
        )
    return column
