"""Schemes that deal single rows at random."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from resamplr.core.arrays import Ints, smallest
from resamplr.core.checks import Names, check_count, check_flag, check_prop, verb
from resamplr.core.data.frames import FrameT
from resamplr.core.data.snapshots import snapshot
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.limits import check_limit
from resamplr.core.streams import Seed, Stream, stream_for
from resamplr.splits.ids import APPARENT, named, numbered
from resamplr.splits.plans import (
    Drawn,
    Draws,
    Folds,
    LeaveOneOut,
    Listed,
    Plan,
    Samples,
    WithApparent,
    fits_in_memory,
)
from resamplr.splits.rset import Rset, check_draws, check_folds, scheme
from resamplr.splits.schemes.assembly import bootstrap_rset, fold_rset, holdout_rset, stratified
from resamplr.splits.split import INITIAL, Split
from resamplr.splits.strata import Strata, find_strata
from resamplr.splits.units import column_names

__all__ = ["apparent", "bootstraps", "initial_split", "loo_cv", "mc_cv", "permutations", "vfold_cv"]


@verb
def initial_split(
    data: FrameT,
    prop: float = 3 / 4,
    strata: Names | None = None,
    breaks: int = 4,
    pool: float | None = None,
    *,
    seed: Seed = None,
) -> Split[FrameT]:
    """Hold out a random part of the rows for testing.

    Parameters
    ----------
    data : DataFrame
        A pandas or polars frame. Splits return the same type.
    prop : float, default 0.75
        The share of rows for training, rounded down.
    strata, breaks, pool, seed
        As in `vfold_cv`.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.initial_split(rs.datasets.penguins(), prop=0.8, strata="species", seed=1)
    <Training/Testing/Total>
    <274/70/344>
    """
    once = mc_cv(data, prop, 1, strata, breaks, pool, seed=seed)
    return Split(once.table, once.plan, sides=INITIAL, remark=once.remark, seed=once.seed)


@scheme
def vfold_cv(
    data: FrameT,
    v: int = 10,
    repeats: int = 1,
    strata: Names | None = None,
    breaks: int = 4,
    pool: float | None = None,
    *,
    seed: Seed = None,
) -> Rset[FrameT]:
    """Deal the rows into `v` folds, and assess on each in turn.

    Parameters
    ----------
    data : DataFrame
        A pandas or polars frame. Splits return the same type.
    v : int, default 10
        How many folds.
    repeats : int, default 1
        How many times to deal them.
    strata : str or list of str, optional
        A column whose classes, or quantile bins if it is numeric, are spread evenly. Several
        columns are crossed.
    breaks : int, default 4
        How many bins a numeric `strata` is cut into.
    pool : float, optional
        Classes rarer than this share are dealt at random among the others, as rsample does below
        0.1. By default every class is stratified.
    seed : int or numpy.random.Generator, optional
        An integer gives the rows that R gives after ``set.seed(seed)``.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.vfold_cv(rs.datasets.penguins(), v=2, repeats=2, strata="species", seed=1)
    2-fold cross-validation repeated 2 times using stratification
    splits     id       id2
    <172/172>  Repeat1  Fold1
    <172/172>  Repeat1  Fold2
    <172/172>  Repeat2  Fold1
    <172/172>  Repeat2  Fold2
    """
    table = snapshot(data, trim=True)
    v, repeats = check_count(v, arg="v", minimum=2), check_count(repeats, arg="repeats")
    check_row_folds(table.n, v, repeats)
    found, stream = find_strata(table, strata, breaks, pool), stream_for(seed)
    plan = Folds([_deal_folds(table.n, v, found, stream) for _ in range(repeats)], v)
    rset = stratified(fold_rset(table, plan, f"{v}-fold cross-validation", repeats), found, stream)
    if found and stream.in_step and not found.rare and found.fewest() < v:
        remark = f"These are not R's rows: a stratum has fewer than {v} rows.\nFor R's, lower `v`."
        return replace(rset, remark=remark)
    return rset


@scheme
def mc_cv(
    data: FrameT,
    prop: float = 3 / 4,
    times: int = 25,
    strata: Names | None = None,
    breaks: int = 4,
    pool: float | None = None,
    *,
    seed: Seed = None,
) -> Rset[FrameT]:
    """Draw a share of the rows without replacement, many times; assess on the rest.

    Parameters
    ----------
    data : DataFrame
        A pandas or polars frame. Splits return the same type.
    prop : float, default 0.75
        The share of rows for analysis, rounded down.
    times : int, default 25
        How many resamples to draw.
    strata, breaks, pool, seed
        As in `vfold_cv`.

    Examples
    --------
    >>> import resamplr as rs
    >>> len(rs.mc_cv(rs.datasets.penguins(), prop=0.5, times=3, seed=1)[0].in_id)
    172
    """
    table, prop = snapshot(data, trim=True), check_prop(prop)
    times = check_count(times, arg="times")
    found, stream = find_strata(table, strata, breaks, pool), stream_for(seed)
    plan = draw_rows(table.n, prop, times, found, stream)
    if not len(plan.analysis(0)):
        raise ArgumentError(
            f"`prop` is {prop:g}, which leaves none of the {table.n:,} rows to fit on. Raise it."
        )
    return stratified(holdout_rset(table, plan, prop), found, stream)


@scheme
def bootstraps(
    data: FrameT,
    times: int = 25,
    strata: Names | None = None,
    breaks: int = 4,
    pool: float | None = None,
    apparent: bool = False,
    *,
    seed: Seed = None,
) -> Rset[FrameT]:
    """Draw rows with replacement; assess on the rows never drawn.

    Parameters
    ----------
    data : DataFrame
        A pandas or polars frame. Splits return the same type.
    times : int, default 25
        How many resamples to draw.
    apparent : bool, default False
        Add a last split that fits and scores on all rows. Summaries of metrics leave it out.
    strata, breaks, pool, seed
        As in `vfold_cv`.

    Examples
    --------
    >>> import resamplr as rs
    >>> boots = rs.bootstraps(rs.datasets.penguins(), times=2, seed=1)
    >>> [len(rs.analysis(split)) for split in boots]
    [344, 344]
    """
    table, times = snapshot(data, trim=True), check_count(times, arg="times")
    apparent, found = check_flag(apparent, arg="apparent"), find_strata(table, strata, breaks, pool)
    plan = draw_rows(table.n, None, times, found, stream := stream_for(seed))
    return stratified(bootstrap_rset(table, plan, "Bootstrap sampling", apparent), found, stream)


@scheme
def loo_cv(data: FrameT, *, seed: Seed = None) -> Rset[FrameT]:
    """Hold out each row in turn, in a random order as rsample does.

    One row cannot be scored alone, so `fit_resamples` pools the predictions of all the splits.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.loo_cv(rs.datasets.penguins(), seed=1)[0]
    <Analysis/Assess/Total>
    <343/1/344>
    """
    table = snapshot(data, trim=True)
    if table.n < 2:
        raise DataError("loo_cv() needs at least 2 rows, but `data` has 1.")
    rows = np.empty(table.n, dtype=np.intp)
    rows[stream_for(seed).sample(table.n, table.n)] = np.arange(table.n)
    ids = numbered("Resample", table.n, pad=False)
    return Rset(table, LeaveOneOut(rows), ids, "Leave-one-out cross-validation")


@scheme
def permutations(
    data: FrameT, permute: Names, times: int = 25, apparent: bool = False, *, seed: Seed = None
) -> Rset[FrameT]:
    """Shuffle some columns against the others, many times. The splits have no assessment rows.

    Parameters
    ----------
    permute : str or list of str
        The columns to shuffle. They move together.
    apparent : bool, default False
        Add a last split that is not shuffled.
    data, times, seed
        As in `bootstraps`.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> trial = pd.DataFrame({"arm": list("aabb"), "y": [1, 2, 3, 4]})
    >>> rs.permutations(trial, "y", seed=1)[0].analysis().to_dict("list")
    {'arm': ['a', 'a', 'b', 'b'], 'y': [1, 3, 4, 2]}
    """
    table, times = snapshot(data, trim=True), check_count(times, arg="times")
    names = column_names(table, permute, arg="permute")
    if len(names) == len(table.names):
        raise ArgumentError(
            "`permute` names every column, which would only reorder the rows. Name fewer."
        )
    apparent = check_flag(apparent, arg="apparent")
    plan = draw_rows(table.n, 1, times, None, stream_for(seed))
    rset = bootstrap_rset(table, plan, "Permutation sampling", apparent, "Permutations")
    return replace(rset, permuted=tuple(names))


@scheme
def apparent(data: FrameT) -> Rset[FrameT]:
    """One split that fits and scores on all the rows, and so flatters any model.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.apparent(rs.datasets.penguins())
    Apparent sampling
    splits     id
    <344/344>  Apparent
    """
    table = snapshot(data, trim=True)
    return Rset(table, WithApparent(Listed([], table.n)), named([APPARENT]), "Apparent sampling")


def check_row_folds(n: int, v: int, repeats: int) -> None:
    """Refuse folds that `n` rows cannot fill."""
    if v >= n:
        raise ArgumentError(
            f"`v` is {v:,}, but it must be less than the {n:,} rows of `data`.\n"
            "Lower `v`, or use loo_cv() to leave out one row at a time."
        )
    check_folds(n, v, repeats)


def _deal_folds(n: int, v: int, strata: Strata | None, stream: Stream) -> Ints:
    if strata is None:
        return stream.deal(v, n)
    members = strata.deal(stream)
    # rsample starts every stratum at the first fold; carrying on keeps small strata even.
    carry = strata.rare or min(map(len, members)) < v
    labels, start = smallest(np.zeros(n, dtype=np.uint8), v), 0
    for rows in members:
        labels[rows] = stream.deal(v, len(rows), start)
        start = (start + len(rows)) % v if carry else 0
    return labels


def draw_rows(
    n: int, prop: float | None, times: int, strata: Strata | None, stream: Stream
) -> Plan:
    """Draw a share of `n` rows `times` over, stratum by stratum; or with none, bootstrap them."""
    check_draws(times, n)
    members: list[Any] = [None] if strata is None else strata.deal(stream)
    sizes = np.array([n if rows is None else len(rows) for rows in members])
    keep = fits_in_memory(int(n * (prop or 1)) * times, n)
    shares: list[Any] = (
        [None] * len(sizes) if prop is None else np.floor(sizes * prop).astype(int).tolist()
    )
    spare = math.floor(n * prop) - sum(shares) if prop and strata and strata.rare else 0
    stream.expect(int(n * (prop or 0)) * times)
    if prop is None or spare <= 0:
        own = zip(members, sizes.tolist(), shares, strict=True)
        samples = [Samples(*stratum, times, stream, keep=keep) for stratum in own]
        return Drawn(samples, times, n, replace=prop is None)
    check_limit("cells", 16 * times * len(sizes), what="These strata's shares", fix="Lower `times`")
    quotas = np.tile(shares, (times, 1))
    for quota in quotas:  # the largest remainders get the spare rows, and lots settle ties
        lots = stream.sample(len(sizes), len(sizes))
        quota[np.lexsort((lots, quota > 0, -np.round(sizes * prop - quota, 9)))[:spare]] += 1
    parts = [
        Draws(partial(_draw, rows, quota), times, stream, bound=n, keep=keep)
        for rows, quota in zip(members, quotas.T, strict=True)
    ]
    return Drawn(parts, times, n, replace=False)


def _draw(rows: Ints, quota: Ints, stream: Stream, i: int) -> Ints:
    return rows[np.sort(stream.sample(len(rows), int(quota[i])))]
