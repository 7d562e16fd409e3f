"""Schemes that keep the rows of a group together."""

from dataclasses import replace

from resamplr.core.arrays import Ints
from resamplr.core.checks import (
    Names,
    check_choice,
    check_count,
    check_flag,
    check_prop,
    shown,
    verb,
)
from resamplr.core.data.frames import FrameT
from resamplr.core.data.snapshots import snapshot
from resamplr.core.data.tables import Table
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.notes import note
from resamplr.core.streams import Seed, Stream, stream_for
from resamplr.splits.balance import Dealer
from resamplr.splits.ids import APPARENT, named
from resamplr.splits.plans import Folds
from resamplr.splits.rset import Rset, check_folds, scheme
from resamplr.splits.schemes.assembly import bootstrap_rset, fold_rset, holdout_rset, stratified
from resamplr.splits.split import INITIAL, Split
from resamplr.splits.units import column_names

__all__ = ["group_bootstraps", "group_initial_split", "group_mc_cv", "group_vfold_cv"]

_FEWEST_GUESSED_FOLDS = 5


@verb
def group_initial_split(
    data: FrameT,
    group: Names,
    prop: float = 3 / 4,
    *,
    strata: Names | None = None,
    breaks: int = 4,
    pool: float | None = None,
    seed: Seed = None,
) -> Split[FrameT]:
    """Hold out whole groups for testing.

    Parameters
    ----------
    prop : float, default 0.75
        The share of rows for training, as nearly as whole groups allow.
    data, group, strata, breaks, pool, seed
        As in `group_vfold_cv`.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.group_initial_split(rs.datasets.ames(), "Neighborhood", seed=1)
    <Training/Testing/Total>
    <.../2930>
    """
    once = group_mc_cv(data, group, prop, 1, strata=strata, breaks=breaks, pool=pool, seed=seed)
    return Split(
        once.table, once.plan, sides=INITIAL, remark=once.remark, ties=once.ties, seed=once.seed
    )


@scheme
def group_vfold_cv(
    data: FrameT,
    group: Names,
    v: int | None = None,
    repeats: int = 1,
    balance: str = "groups",
    *,
    strata: Names | None = None,
    breaks: int = 4,
    pool: float | None = None,
    name_folds: bool = False,
    seed: Seed = None,
) -> Rset[FrameT]:
    """Deal whole groups into `v` folds, and assess on each fold in turn.

    Parameters
    ----------
    data : DataFrame
        A pandas or polars frame. Splits return the same type.
    group : str or list of str
        Rows with the same value, or the same values in all these columns, stay together.
    v : int, optional
        How many folds. By default each group is one.
    repeats : int, default 1
        How many times to deal them.
    balance : {"groups", "observations"}
        Whether the folds get about as many groups as each other, or about as many rows.
    strata : str or list of str, optional
        Columns whose classes or quantile bins are spread evenly. They may vary inside a group.
    name_folds : bool, default False
        Where each group is a fold, give each split the name of the group that it holds out as its
        id, in place of Resample1 and so on.
    breaks, pool, seed
        As in `vfold_cv`.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.group_vfold_cv(rs.datasets.penguins(), "island", seed=1)
    Group 3-fold cross-validation
    splits     id
    <292/52>   Resample1
    <176/168>  Resample2
    <220/124>  Resample3
    """
    table, repeats = snapshot(data, trim=True), check_count(repeats, arg="repeats")
    dealer, stream = Dealer.create(table, group, strata, breaks, pool), stream_for(seed)
    plan = deal_groups(dealer, v, repeats, balance, stream, f"groups of {shown(group)}")
    rset = fold_rset(table, plan, f"Group {plan.v}-fold cross-validation", repeats, "Resample")
    if check_flag(name_folds, arg="name_folds"):
        rset = replace(rset, labels=named(_held_out_names(table, group, plan, dealer.groups.first)))
    return stratified(rset, dealer.strata, stream)


@scheme
def group_mc_cv(
    data: FrameT,
    group: Names,
    prop: float = 3 / 4,
    times: int = 25,
    *,
    strata: Names | None = None,
    breaks: int = 4,
    pool: float | None = None,
    seed: Seed = None,
) -> Rset[FrameT]:
    """Draw whole groups without replacement, many times; assess on the other groups.

    Parameters
    ----------
    prop : float, default 0.75
        The share of rows for analysis, as nearly as whole groups allow.
    times : int, default 25
        How many resamples to draw.
    data, group, strata, breaks, pool, seed
        As in `group_vfold_cv`.

    Examples
    --------
    >>> import resamplr as rs
    >>> split = rs.group_mc_cv(rs.datasets.ames(), "Neighborhood", times=3, seed=1)[0]
    >>> set(split.analysis()["Neighborhood"]) & set(split.assessment()["Neighborhood"])
    set()
    """
    table, prop = snapshot(data, trim=True), check_prop(prop)
    times = check_count(times, arg="times")
    dealer, stream = Dealer.create(table, group, strata, breaks, pool), stream_for(seed)
    plan = dealer.holdouts(prop, times, stream)
    return stratified(holdout_rset(table, plan, prop, "Group "), dealer.strata, stream)


@scheme
def group_bootstraps(
    data: FrameT,
    group: Names,
    times: int = 25,
    apparent: bool = False,
    *,
    strata: Names | None = None,
    breaks: int = 4,
    pool: float | None = None,
    seed: Seed = None,
) -> Rset[FrameT]:
    """Draw whole groups with replacement, up to about the frame's size; assess on the rest.

    To give R's rows, an integer seed has to pass over all the draws that rsample throws away. With
    thousands of groups, a ``numpy.random.Generator`` is many times quicker.

    Parameters
    ----------
    times, apparent
        As in `bootstraps`.
    data, group, strata, breaks, pool, seed
        As in `group_vfold_cv`.

    Examples
    --------
    >>> import resamplr as rs
    >>> len(rs.group_bootstraps(rs.datasets.ames(), "Neighborhood", 9, apparent=True, seed=1))
    10
    """
    table, times = snapshot(data, trim=True), check_count(times, arg="times")
    apparent = check_flag(apparent, arg="apparent")
    dealer, stream = Dealer.create(table, group, strata, breaks, pool), stream_for(seed)
    plan, title = dealer.bootstraps(times, stream), "Group bootstrap sampling"
    return stratified(bootstrap_rset(table, plan, title, apparent), dealer.strata, stream)


def _held_out_names(table: Table, group: Names, folds: Folds, first: Ints) -> list[str]:
    """The name of each fold's one group, given the `first` row of every group."""
    if folds.v < len(first):
        raise ArgumentError(
            f"`name_folds` needs a fold for each of the {len(first):,} groups, but `v` is "
            f"{folds.v:,}.\nSet v={len(first)}, or leave out `name_folds`."
        )
    rows = first[folds.labels[0][first].argsort()]
    parts = [
        table.column(name).take(rows).labels() for name in column_names(table, group, arg="group")
    ]
    names = list(map("/".join, zip(*parts, strict=True)))
    if len({*names, APPARENT}) <= len(names):
        raise DataError(
            f"The groups of {shown(group)} cannot serve as ids: two read alike, or one is "
            f"{APPARENT!r}.\nRename them, or leave out `name_folds`."
        )
    return names


def deal_groups(
    dealer: Dealer, v: int | None, repeats: int, balance: str, stream: Stream, what: str
) -> Folds:
    """Folds of whole groups; `what` names the groups in messages."""
    check_choice(balance, ("groups", "observations"), arg="balance")
    count, members = dealer.groups.count, dealer.members(stream)
    if v is None and dealer.strata:
        v = min(map(len, members))
        if v < _FEWEST_GUESSED_FOLDS:
            raise ArgumentError(
                f"With `strata`, `v` defaults to the smallest stratum's {what}: only {v}.\nSet `v`."
            )
        note(f"`v` is taken to be {v:,}, the smallest stratum's {what}. Set `v` to choose.")
    v = count if v is None else check_count(v, arg="v", minimum=2)
    if v > count:
        raise ArgumentError(f"`v` is {v:,}, but there are only {count:,} {what}. Lower `v`.")
    if v == count and repeats > 1:
        raise ArgumentError(
            f"Each of the {count:,} {what} is a fold, so every repeat would be the same.\n"
            "Set a lower `v`, or leave out `repeats`."
        )
    check_folds(len(dealer.groups.codes), v, repeats)
    labels = [
        dealer.folds(dealer.members(stream) if repeat else members, v, balance, stream)
        for repeat in range(repeats)
    ]
    return Folds(labels, v)
