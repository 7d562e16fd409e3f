"""Validation on later periods and unseen groups at once."""

import math

import numpy as np

from resamplr.core.arrays import Bools, Ints, group_rows, smallest
from resamplr.core.checks import Names, check_count, plural, shown
from resamplr.core.data.frames import FrameT
from resamplr.core.data.snapshots import snapshot
from resamplr.core.errors import DataError
from resamplr.core.notes import note
from resamplr.core.streams import Seed, stream_for
from resamplr.splits.balance import Dealer
from resamplr.splits.clock import Origin, period_numbers, read_index
from resamplr.splits.ids import Labels
from resamplr.splits.plans import Plan
from resamplr.splits.rset import Rset, check_resamples, scheme_along
from resamplr.splits.schemes.groups import deal_groups
from resamplr.splits.schemes.sliding import Window

__all__ = ["panel_cv"]


@scheme_along("future")
def panel_cv(
    data: FrameT,
    index: str,
    group: Names,
    v: int = 5,
    *,
    period: str | None = None,
    lookback: float = math.inf,
    assess_start: int = 1,
    assess_stop: float = 1,
    complete: bool = True,
    step: int = 1,
    skip: int = 0,
    every: int = 1,
    origin: Origin = None,
    balance: str = "groups",
    strata: Names | None = None,
    breaks: int = 4,
    pool: float | None = None,
    seed: Seed = None,
) -> Rset[FrameT]:
    """Assess on later periods of groups that were never fitted on.

    The groups are dealt into `v` folds once. Each time slice (`id`) then has a split for each fold
    (`id2`), which fits on the other folds' past and assesses on that fold's future. The rows may
    be in any order. A split with an empty side is left out, with a warning.

    Parameters
    ----------
    index, period, assess_start, assess_stop, complete, step, skip, every, origin
        As in `sliding_period`.
    lookback : int or math.inf, default math.inf
        How many periods before the current one are also fitted on; by default all.
    data, group, v, balance, strata, breaks, pool, seed
        As in `group_vfold_cv`.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> firms = pd.DataFrame({"id": list("aaabbbcccddd"), "year": [2021, 2022, 2023] * 4})
    >>> rs.panel_cv(firms, index="year", group="id", v=2, seed=1)
    Panel 2-fold cross-validation over 2 time slices
    splits  id      id2
    <2/2>   Slice1  Fold1
    <2/2>   Slice1  Fold2
    <4/2>   Slice2  Fold1
    <4/2>   Slice2  Fold2
    """
    table, v = snapshot(data, trim=True), check_count(v, arg="v", minimum=2)
    periods = period_numbers(read_index(table, index, ascending=False), period, every, origin)
    order = np.argsort(periods, kind="stable")
    window = Window(lookback, assess_start, assess_stop, complete, step, skip)
    edges = window.over_periods(periods[order], f"periods of {shown(index)}")
    check_resamples(len(edges) * v)
    dealer = Dealer.create(table, group, strata, breaks, pool)
    folds = deal_groups(dealer, v, 1, balance, stream_for(seed), f"groups of {shown(group)}")
    plan = _Panel(edges, order, folds.labels[0], v)
    slices, places = np.divmod(np.arange(len(plan), dtype=np.int32), v)
    labels = {"id": Labels(slices, "Slice", len(edges)), "id2": Labels(places, "Fold", v)}
    title = f"Panel {v}-fold cross-validation over {plural(len(edges), 'time slice')}"
    rset = Rset(table, plan, labels, title + " using stratification" * (strata is not None))
    usable = plan.usable()
    if not usable.any():
        raise DataError(
            "No fold of groups has rows in a later period than another fold has.\n"
            "Check `index` and `group`, or widen the window."
        )
    if usable.all():
        return rset
    note(f"{(~usable).sum():,} of {len(usable):,} splits have an empty side, and are left out.")
    return rset[np.flatnonzero(usable)]


class _Panel(Plan):
    """Runs of the rows in order of time, crossed with folds of groups."""

    def __init__(self, edges: Ints, order: Ints, labels: Ints, v: int) -> None:
        self.n, self.edges, self.v = len(order), edges, v
        self.order, self.labels = smallest(order, self.n), labels[order]

    def __len__(self) -> int:
        return len(self.edges) * self.v

    def analysis(self, i: int) -> Ints:
        run = slice(*self.edges[i // self.v, :2])
        return np.sort(self.order[run][self.labels[run] != i % self.v]).astype(np.intp)

    def assessment(self, i: int) -> Ints:
        run = slice(*self.edges[i // self.v, 2:])
        return np.sort(self.order[run][self.labels[run] == i % self.v]).astype(np.intp)

    def usable(self) -> Bools:
        """Which splits have rows on both sides."""
        before = [rows.searchsorted(self.edges) for rows in group_rows(self.labels, self.v)]
        own = np.diff(np.stack(before, axis=1))
        past = self.edges[:, 1:2] - self.edges[:, :1]
        return ((own[..., 0] < past) & (own[..., 2] > 0)).ravel()
