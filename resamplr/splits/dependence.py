"""Which rows a scheme takes to depend on each other."""

import math

import numpy as np

from resamplr.core.arrays import Ints
from resamplr.splits.rset import Rset


def dependent_units(rset: Rset, splits: Ints, rows: Ints) -> Ints:
    """A code for each of the ascending `rows` that some `splits` hold out: one for each group,
    block of time or cluster where the scheme has those, and otherwise one for each row.
    """
    ties = rset.ties
    if ties.group is not None:
        return ties.units(rset.table)[rows]
    if ties.along and (ties.along != "place" or len(splits) == 1):
        return np.arange(len(rows)) * math.ceil(math.sqrt(len(rows))) // len(rows)
    if ties.along:  # the rows that are always held out together
        marks, lots = np.zeros(rset.plan.n), np.random.default_rng(0).random(len(splits))
        for split, lot in zip(splits.tolist(), lots, strict=True):
            marks[rset.plan.assessment(split)] += lot
        return marks[rows]
    return rows
