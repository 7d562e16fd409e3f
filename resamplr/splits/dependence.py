"""Which rows a scheme takes to depend on each other."""

import math

import numpy as np

from resamplr.core.arrays import Ints
from resamplr.splits.rset import Rset
from resamplr.splits.units import find_groups

_ORDERED = ("sliding_", "rolling_origin", "block_", "stationary_")
_CLUSTERED = ("spatial_block_cv", "clustering_cv")


def dependent_units(rset: Rset, splits: Ints, rows: Ints) -> Ints:
    """A code for each of the ascending `rows` that some `splits` hold out: one for each group,
    block of time or cluster where the scheme has those, and otherwise one for each row.
    """
    origin = rset.outer or rset
    if (group := origin.arguments.get("group", rset.ties.group)) is not None:
        return find_groups(rset.table, group).codes[rows]
    if origin.scheme.startswith(_ORDERED) or (rset.ties.ordered and len(splits) == 1):
        return np.arange(len(rows)) * math.ceil(math.sqrt(len(rows))) // len(rows)
    if origin.scheme in _CLUSTERED:  # the rows that are always held out together
        marks, lots = np.zeros(rset.plan.n), np.random.default_rng(0).random(len(splits))
        for split, lot in zip(splits.tolist(), lots, strict=True):
            marks[rset.plan.assessment(split)] += lot
        return marks[rows]
    return rows
