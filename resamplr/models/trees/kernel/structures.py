"""The arrays that the kernel reads and writes."""

from typing import NamedTuple

import numpy as np

from resamplr.core.arrays import Array, Bools, Floats, Ints
from resamplr.formula.design import Design

SQUARES, ENTROPY = range(2)
"""The criteria. On classes, squared error is Gini's impurity."""

COLUMN, LEFT, TABLE, FLAGS = range(4)
"""The columns of `Grove.links`."""

GAPS_RIGHT, NOMINAL = 1, 2
"""The bits of `FLAGS`."""

DRAWS, WEIGHT, MEAN, RISK, CONTENT, GAIN = range(6)
"""The columns of a tree's facts, which have a row for each node."""


class Coded(NamedTuple):
    """Predictors as ranks: `codes[column, row]` is 0 if missing, or else counts from 1.

    A column has ``starts[column + 1] - starts[column]`` codes, and its values are in `x`. A
    `nominal` column has no order.
    """

    codes: Array
    starts: Ints
    x: Floats
    nominal: Bools

    @classmethod
    def of(cls, design: Design, *, ordered: bool = False) -> "Coded":
        """From a design of level codes. With `ordered`, every factor is taken as ordered."""
        x = matrix(design)
        codes, width = np.zeros(x.shape[::-1], np.uint32), x.shape[1]
        starts, nominal = np.zeros(width + 1, np.intp), np.zeros(width, bool)
        for j, levels in enumerate(design.levels or [None] * width):
            column = np.ascontiguousarray(x[:, j])
            distinct, ranks = (levels, column) if levels else np.unique(column, return_inverse=True)
            codes[j] = np.where(np.isnan(column), 0, ranks + 1)
            starts[j + 1] = starts[j] + 1 + len(distinct)
            nominal[j] = len(levels or ()) > 2 and not (ordered or design.ordered[j])
        return cls(codes, starts, x, nominal)


def matrix(design: Design) -> Floats:
    """The predictors, in the one layout that the kernel is compiled for."""
    return np.require(design.x, float, ["C", "W"])


class Target(NamedTuple):
    """What trees predict: `y` is numbers if `classes` is 0, and class codes otherwise."""

    y: Floats
    weights: Floats
    classes: int


class Rules(NamedTuple):
    """How a tree grows. Sizes count draws, so a row that was drawn twice counts twice.

    A node tries the first `always` columns of its grower, and `mtry` of the others. It is left
    whole if its risk is at most `least_risk` times the root's.

    An `exact` tree tries every cut, orders levels afresh at each node, and can be pruned. With more
    than two classes it tries all subsets of up to `subsets` levels. Any other tree orders levels
    once, and groups the range of a column within a node into at most 63 bins, which narrow to
    single values as the nodes do; or it tries `random_cuts` cuts.

    With so many `times`, the outcome is twice a row's place among them, plus 1 for an event.
    """

    mtry: int
    min_split: int
    min_leaf: int
    max_depth: int
    exact: bool = False
    criterion: int = SQUARES
    least_risk: float = 0.0
    subsets: int = 0
    always: int = 0
    random_cuts: int = 0
    times: int = 0
