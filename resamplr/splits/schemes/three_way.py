"""Splitting once into training, validation and testing rows."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from resamplr.core.arrays import Ints
from resamplr.core.checks import Names, check_prop, shown, verb
from resamplr.core.data.frames import FrameT
from resamplr.core.data.snapshots import snapshot
from resamplr.core.data.tables import Subset, Table
from resamplr.core.errors import ArgumentError
from resamplr.core.notes import one_warning
from resamplr.core.streams import Seed, seed_number, stream_for
from resamplr.splits.balance import Dealer
from resamplr.splits.ids import named
from resamplr.splits.plans import Listed, Ranges
from resamplr.splits.rset import Rset, scheme
from resamplr.splits.schemes.random import draw_rows, mc_cv
from resamplr.splits.schemes.sliding import place_cuts
from resamplr.splits.split import ValidationSplit, check_three_way
from resamplr.splits.strata import RARE, cut_strata, find_strata, remark_on
from resamplr.splits.ties import Ties
from resamplr.splits.units import groups_of

__all__ = [
    "group_initial_validation_split",
    "initial_validation_split",
    "initial_validation_time_split",
    "validation_set",
    "validation_split",
]


@verb
def initial_validation_split(
    data: FrameT,
    prop: Sequence[float] = (0.6, 0.2),
    strata: Names | None = None,
    breaks: int = 4,
    pool: float | None = None,
    *,
    seed: Seed = None,
) -> ValidationSplit[FrameT]:
    """Deal the rows at random into training, validation and testing parts.

    Parameters
    ----------
    prop : pair of float, default (0.6, 0.2)
        The shares of rows for training and for validation. The rest are for testing.
    pool : float, optional
        As in `vfold_cv`. When rsample parts validation from testing, it divides `pool` by their
        share of the rows, and R's rows follow it in that. ``pool=0`` stratifies every class there.
    data, strata, breaks, seed
        As in `vfold_cv`.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.initial_validation_split(rs.datasets.penguins(), prop=(0.5, 0.25), seed=1)
    <Training/Validation/Testing/Total>
    <172/86/86/344>
    """
    table, (first, second), stream = snapshot(data, trim=True), _shares(prop), stream_for(seed)
    with one_warning():
        found = find_strata(table, strata, breaks, pool)
        plan = draw_rows(table.n, first, 1, found, stream)
        rest, remark = plan.assessment(0), remark_on(found, stream)
        if found and strata is not None and (found.codes[rest] >= 0).any():
            pool = None if found.rare else (RARE if pool is None else pool) / (1 - first)
            later = cut_strata(Subset(table, rest), strata, breaks, pool)
            found = replace(later, rare=found.rare)
        else:
            found = None
        chosen = draw_rows(len(rest), second, 1, found, stream)
    split = _three_way(table, plan.analysis(0), rest[chosen.analysis(0)], prop, remark)
    return replace(split, seed=seed_number(seed))


@verb
def group_initial_validation_split(
    data: FrameT,
    group: Names,
    prop: Sequence[float] = (0.6, 0.2),
    *,
    strata: Names | None = None,
    breaks: int = 4,
    pool: float | None = None,
    seed: Seed = None,
) -> ValidationSplit[FrameT]:
    """Deal whole groups into training, validation and testing parts.

    Parameters
    ----------
    prop : pair of float, default (0.6, 0.2)
        The shares of rows for training and for validation, as nearly as whole groups allow.
    data, group, strata, breaks, pool, seed
        As in `group_vfold_cv`.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.group_initial_validation_split(rs.datasets.ames(), "Neighborhood", seed=1)
    <Training/Validation/Testing/Total>
    <.../2930>
    """
    table, (first, second), stream = snapshot(data, trim=True), _shares(prop), stream_for(seed)
    with one_warning():
        dealer = Dealer.create(table, group, strata, breaks, pool)
        codes, sizes = dealer.groups.codes, dealer.groups.sizes
        if len(sizes) < 3:
            raise ArgumentError(f"Three parts need three groups, but {shown(group)} has only 2.")
        held_out = dealer.holdouts(first, 1, stream).counts(0)[dealer.groups.first] == 0
        if held_out.sum() < 2:  # validation and testing need a group each
            held_out[np.where(held_out, table.n, sizes).argmin()] = True
        rest = np.flatnonzero(held_out[codes])
        if pool is not None and not dealer.mixed:
            later = Dealer.create(Subset(table, rest), group, strata, breaks, pool)
        else:
            later = Dealer(groups_of(codes[rest]), dealer.strata and dealer.strata.take(rest))
        chosen = later.holdouts(second, 1, stream)
    train = np.flatnonzero(~held_out[codes])
    remark = remark_on(dealer.strata, stream)
    split = _three_way(table, train, rest[chosen.analysis(0)], prop, remark)
    return replace(split, ties=Ties(group), seed=seed_number(seed))


@verb
def initial_validation_time_split(
    data: FrameT,
    prop: Sequence[float] = (0.6, 0.2),
    *,
    index: str | None = None,
    period: str | None = None,
) -> ValidationSplit[FrameT]:
    """Train on the first rows, validate on the next, and test on the last.

    Parameters
    ----------
    prop : pair of float, default (0.6, 0.2)
        The shares of rows for training and for validation.
    data, index, period
        As in `initial_time_split`.

    Examples
    --------
    >>> import resamplr as rs
    >>> sales = rs.datasets.ames().sort_values("Year_Sold")
    >>> rs.initial_validation_time_split(sales, index="Year_Sold")
    <Training/Validation/Testing/Total>
    <1941/648/341/2930>
    """
    table, (first, second) = snapshot(data, trim=True), _shares(prop)
    cut = math.floor(table.n * first)
    cut, end = place_cuts(table, [cut, cut + math.floor((table.n - cut) * second)], index, period)
    plan = Ranges(np.array([[0, cut, cut, end]]), table.n)
    return ValidationSplit(table, plan, ties=Ties(None, "future", index))


@verb
def validation_set(split: ValidationSplit[FrameT], /) -> Rset[FrameT]:
    """The training and validation rows of a three-way split, as an rset of one split for tuning.

    Its frame is the training rows followed by the validation rows, and lacks the testing rows. As
    scikit-learn's ``cv=``, it suits that frame or the whole one.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.initial_validation_split(rs.datasets.penguins(), seed=1).validation_set()
    Validation Set (0.75/0.25)
    splits    id
    <206/69>  validation
    """
    check_three_way(split, "validation_set")
    pair = np.sort(split.train_id), np.sort(split.val_id)
    table, cut = split.table.take(np.concatenate(pair)), len(pair[0])
    title = f"Validation Set ({cut / table.n:.2g}/{1 - cut / table.n:.2g})"
    whole = Listed([pair], split.table.n)
    uncut = Rset(
        split.table,
        whole,
        named(["validation"]),
        title,
        "validation_set",
        remark=split.remark,
        ties=split.ties,
        seed=split.seed,
    )
    plan = Ranges(np.array([[0, cut, cut, table.n]]), table.n)
    return replace(uncut, table=table, plan=plan, uncut=uncut)


@scheme
def validation_split(
    data: FrameT,
    prop: float = 3 / 4,
    strata: Names | None = None,
    breaks: int = 4,
    pool: float | None = None,
    *,
    seed: Seed = None,
) -> Rset[FrameT]:
    """An rset of one random split, to tune on training rows that are already apart from the test.

    The arguments are as in `mc_cv`. `initial_validation_split` makes all three parts at once.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.validation_split(rs.datasets.penguins(), prop=0.75, seed=1)
    Validation Set Split (0.75/0.25)
    splits    id
    <258/86>  validation
    """
    rset = mc_cv(data, prop, 1, strata, breaks, pool, seed=seed)
    title = f"Validation Set Split ({prop:.2g}/{1 - prop:.2g})"
    title += " using stratification" * (strata is not None)
    return Rset(rset.table, rset.plan, named(["validation"]), title, remark=rset.remark)


def _shares(prop: Sequence[float]) -> tuple[float, float]:
    """The share for training, and the share of the rest for validation."""
    if not isinstance(prop, list | tuple | np.ndarray) or len(prop) != 2:
        raise ArgumentError(
            f"`prop` must be shares for training and validation, as (0.6, 0.2), not {shown(prop)}."
        )
    first, second = map(check_prop, prop)
    if first + second >= 1:
        raise ArgumentError(
            f"`prop` sums to {first + second:g}, which leaves no rows for testing. Lower it."
        )
    return first, second / (1 - first)


def _three_way(
    table: Table[FrameT], train: Ints, val: Ints, prop: Sequence[float], remark: str
) -> ValidationSplit[FrameT]:
    if not len(train) or not len(val) or len(train) + len(val) == table.n:
        raise ArgumentError(
            f"`prop` is {shown(prop)}, which leaves a part with none of the {table.n:,} rows.\n"
            "Make the shares more even."
        )
    return ValidationSplit(table, Listed([(train, val)], table.n), remark=remark)
