"""The jackknife that goes with a bootstrap: it leaves out whatever the bootstrap draws."""

import numpy as np

from resamplr.core.arrays import Ints, group_rows
from resamplr.core.errors import ArgumentError
from resamplr.splits.ids import numbered
from resamplr.splits.plans import Plan, other_rows
from resamplr.splits.rset import Rset
from resamplr.splits.schemes.random import loo_cv
from resamplr.splits.units import find_groups


class _LeaveGroupOut(Plan):
    """Each group's rows, listed once, so that a split costs no more than its own group."""

    complementary = True

    def __init__(self, codes: Ints, count: int) -> None:
        self.groups, self.n = group_rows(codes, count), len(codes)

    def __len__(self) -> int:
        return len(self.groups)

    def analysis(self, i: int) -> Ints:
        return other_rows(self.groups[i], self.n)

    def assessment(self, i: int) -> Ints:
        return self.groups[i]


def jackknife(boots: Rset) -> Rset:
    """Splits that leave out each row in turn, or each group under `group_bootstraps`."""
    table = boots.table
    if boots.scheme == "bootstraps":
        folds: Rset = loo_cv(boots.data)  # its shuffle keeps later draws in step with R
        return folds[np.argsort(np.asarray(folds.plan.left_out()))]
    if boots.scheme != "group_bootstraps":
        raise ArgumentError(
            f"int_bca() needs independent rows or groups for its jackknife, but {boots.scheme}() "
            "draws runs of dependent rows.\nUse int_pctl() or int_t()."
        )
    groups = find_groups(table, boots.ties.group or ())
    plan = _LeaveGroupOut(groups.codes, groups.count)
    return Rset(table, plan, numbered("Jackknife", groups.count), "The jackknife of groups")
