"""Splits and rsets that the user lays out."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np

from resamplr.core.arrays import Ints
from resamplr.core.checks import preview, repeats, shown, verb
from resamplr.core.data.frames import Frame, FrameT
from resamplr.core.data.snapshots import snapshot
from resamplr.core.data.tables import Table, as_table, backend_of
from resamplr.core.errors import ArgumentError, DataError
from resamplr.splits.ids import named
from resamplr.splits.plans import Listed
from resamplr.splits.rset import Rset
from resamplr.splits.split import Split, check_split

__all__ = ["make_splits", "manual_rset"]


@verb
def make_splits(
    x: Mapping[str, Any] | FrameT, data: FrameT | None = None, *, assessment: FrameT | None = None
) -> Split[FrameT]:
    """Make one split from row positions, or from two frames.

    Parameters
    ----------
    x : dict or DataFrame
        ``{"analysis": rows, "assessment": rows}``, each positions from 0 or a Boolean mask; or
        the frame of analysis rows.
    data : DataFrame
        The frame that the positions point into.
    assessment : DataFrame
        The frame of assessment rows, if `x` is a frame.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.make_splits({"analysis": range(300), "assessment": [342, 343]}, rs.datasets.penguins())
    <Analysis/Assess/Total>
    <300/2/344>
    """
    if backend_of(x):
        return _stack(snapshot(x, arg="x", trim=True), data if assessment is None else assessment)
    if not isinstance(x, Mapping) or set(x) != {"analysis", "assessment"}:
        found = f"the keys {preview(list(x))}" if isinstance(x, Mapping) else shown(x)
        raise ArgumentError(f'`x` must be {{"analysis": rows, "assessment": rows}}, not {found}.')
    table: Table = snapshot(data, trim=True)
    pair = (_positions(x, "analysis", table), _positions(x, "assessment", table))
    if not len(pair[0]):
        raise ArgumentError('"analysis" is empty. Give at least one row to fit on.')
    return Split(table, Listed([pair], table.n))


@verb
def manual_rset(splits: Iterable[Split[FrameT]], ids: Sequence[str]) -> Rset[FrameT]:
    """Gather splits of one frame into an rset.

    Parameters
    ----------
    splits : list of Split
        From `make_splits` or from any rset.
    ids : list of str
        A distinct name for each.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.datasets.penguins()
    >>> away = birds["island"] == "Dream"
    >>> rs.manual_rset([rs.make_splits({"analysis": ~away, "assessment": away}, birds)], ["Dream"])
    Manual resampling
    splits     id
    <220/124>  Dream
    """
    listed = list(splits) if isinstance(splits, Iterable) else [splits]
    if backend_of(ids) or not isinstance(ids, Iterable):
        raise ArgumentError(f"`ids` must be a list with a name for each split, not {shown(ids)}.")
    names = [str(name) for name in ([ids] if isinstance(ids, str) else ids)]
    if not listed or len(names) != len(listed):
        raise ArgumentError(
            f"There are {len(listed)} splits and {len(names)} ids.\n"
            "Give at least one split, and an id for each."
        )
    if repeated := repeats(names):
        raise ArgumentError(f"`ids` must be distinct, but it repeats {preview(repeated)}.")
    for name, split in zip(names, listed, strict=True):
        check_split(split, "manual_rset")
        if not same_frame(listed[0].table, split.table):
            raise DataError(
                f"Splits {names[0]!r} and {name!r} are of different frames.\n"
                "Put all the rows in one frame, and give make_splits() positions in it."
            )
        if split.permuted != listed[0].permuted:
            raise ArgumentError(
                f"Splits {names[0]!r} and {name!r} do not shuffle the same columns.\n"
                "Keep permutations in an rset of their own."
            )
    table, lag = listed[0].table, min(split.lag for split in listed)
    plan = Listed([(split.in_id, split.plan.assessment(split.index)) for split in listed], table.n)
    return Rset(
        table,
        plan,
        named(names),
        "Manual resampling",
        permuted=listed[0].permuted,
        lag=lag,
        ties=listed[0].ties,
    )


def same_frame(one: Table, other: Table) -> bool:
    """Whether two tables hold the same rows in the same order."""
    return one is other or (one.backend == other.backend and one.native.equals(other.native))


def _positions(x: Mapping[str, Any], side: str, table: Table) -> Ints:
    rows, n = np.array(x[side]), table.n + table.trimmed
    if rows.dtype == bool and rows.shape == (n,):
        return np.flatnonzero(rows[: table.n])
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise ArgumentError(
            f'"{side}" must be whole-number positions or {n:,} Booleans, '
            f"not {shown(x[side])} of {rows.size:,} {rows.dtype} values."
        )
    if len(outside := rows[(rows < 0) | (rows >= n)]):
        raise ArgumentError(
            f'"{side}" holds {preview(outside)}, but positions run from 0 to {n - 1}.\n'
            "R counts from 1: subtract 1 from its row numbers."
        )
    return rows[rows < table.n].astype(np.intp)


def _stack(first: Table, assessment: Frame) -> Split:
    second = as_table(assessment, arg="assessment", allow_empty=True)
    if first.backend != second.backend or first.names != second.names:
        odd = sorted(set(first.names) ^ set(second.names))
        raise DataError(
            "The two frames must be of one type, with the same columns in the same order."
            + (f" Only one has {preview(odd)}." if odd else "")
        )
    options = {"how": "vertical_relaxed"} if first.backend == "polars" else {}
    both = nw.get_native_namespace(nw.from_native(first.native)).concat(
        [first.native, second.native], **options
    )
    table = snapshot(both, arg="assessment", trim=True)
    return Split(table, Listed([(np.arange(first.n), np.arange(first.n, table.n))], table.n))
