"""Resamples inside resamples, all as positions into the one frame."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from resamplr.core.arrays import Ints, smallest
from resamplr.core.checks import shown
from resamplr.core.data.frames import FrameT
from resamplr.core.data.snapshots import snapshot
from resamplr.core.data.tables import Subset, Table, as_table
from resamplr.core.errors import ArgumentError, DataError, ResamplrError
from resamplr.core.limits import check_limit
from resamplr.core.notes import one_warning
from resamplr.core.streams import Seed, lending, stream_for
from resamplr.splits.plans import Derived, Plan
from resamplr.splits.rset import SCHEMES, Rset, Scheme, check_resamples, scheme
from resamplr.splits.schemes.manual import same_frame

__all__ = ["nested_cv"]

_IN_TIME = ("future", "series")


@scheme
def nested_cv(
    data: FrameT,
    outside: Rset[FrameT] | Callable[[FrameT], Rset[FrameT]],
    inside: Callable[[FrameT], Rset[FrameT]],
    *,
    seed: Seed = None,
) -> Rset[FrameT]:
    """Resample the analysis rows of each outer split again: tune inside, and assess outside.

    The result is the outer rset, and ``inner_resamples[i]`` is an rset for its split `i`. If an
    outer split draws a row more than once, its copies stay on one side of every inner split.

    Parameters
    ----------
    data : DataFrame
        A pandas or polars frame. All the splits hold positions in it.
    outside : Rset or callable
        An rset of `data`, or a function that makes one, such as ``partial(rs.vfold_cv, v=5)``.
    inside : callable
        A function that makes an rset of the frame that it is given.
    seed : int or numpy.random.Generator, optional
        Serves both functions in turn, unless they have a seed of their own.

    Examples
    --------
    >>> from functools import partial
    >>> import resamplr as rs
    >>> outside, inside = partial(rs.vfold_cv, v=2), partial(rs.bootstraps, times=9)
    >>> rs.nested_cv(rs.datasets.penguins(), outside, inside, seed=1)
    Nested resampling
    outer: 2-fold cross-validation
    inner: Bootstrap sampling
    splits     id     inner_resamples
    <172/172>  Fold1  9 splits
    <172/172>  Fold2  9 splits
    """
    table, inners = snapshot(data, trim=True), list[Rset[FrameT]]()
    with lending(stream_for(seed)), one_warning():
        outer = _resample(outside, table, "outside")
        if not len(outer):
            raise ArgumentError("`outside` has no splits.")
        fix = "Use fewer outer splits"
        check_limit("cells", len(outer) * table.n, what="These nested resamples", fix=fix)
        for split in outer:
            rows, copies = split.in_id, outer.plan.counts(split.index)
            if repeats := copies.max() > 1:
                rows = np.flatnonzero(copies)
            try:
                rows, inner = _inner(inside, table, rows)
            except ResamplrError as error:
                error.add_note(f"This happened inside the split {' '.join(split.ids.values())}.")
                raise
            check_resamples(len(outer) * len(inner))
            plan = Within(inner.plan, rows, copies[rows] if repeats else None, table.n)
            inners.append(replace(inner, table=table, plan=plan))
    return replace(
        outer,
        title=f"Nested resampling\nouter: {outer.title}\ninner: {inners[0].title}",
        arguments={"outside": outer} if isinstance(outside, Rset) else {},
        inner_resamples=tuple(inners),
        outer=outer,
        remark=max(rset.remark for rset in (outer, *inners)),
    )


class Within(Derived):
    """A plan of some `rows`, each of which may stand for several `copies`."""

    def __init__(self, plan: Plan, rows: Ints, copies: Ints | None, n: int) -> None:
        self.plan, self.rows, self.n = plan, smallest(rows, n), n
        self.copies = None if copies is None else smallest(copies, int(copies.max()))
        self.part = self.rows if copies is None else np.repeat(self.rows, copies)

    def analysis(self, i: int) -> Ints:
        return self._outer(self.plan.analysis(i))

    def assessment(self, i: int) -> Ints:
        return self._outer(self.plan.assessment(i))

    def pooled(self) -> bool:
        return self.plan.pooled()

    def sums(self, values: Ints) -> Ints:
        return self.plan.sums(values[self.rows] * (1 if self.copies is None else self.copies))

    def _outer(self, inner: Ints) -> Ints:
        rows = self.rows[inner].astype(np.intp)
        return rows if self.copies is None else np.repeat(rows, self.copies[inner])


def _inner(inside: Callable[..., Rset], table: Table, rows: Ints) -> tuple[Ints, Rset]:
    """The inner rset, and its rows: as drawn, like R's, but in order for a scheme that needs it."""
    shuffled = (rows[1:] < rows[:-1]).any()
    if not (shuffled and (own := _own(inside)) and own.along in _IN_TIME):
        inner = _resample(inside, Subset(table, rows), "inside")
        if not (shuffled and inner.ties.along in _IN_TIME):  # a lambda tells only by this
            return rows[: inner.plan.n], inner
    return _inner(inside, table, np.sort(rows))


def _own(function: object) -> Scheme | None:
    """The scheme of ours that `function` is, with or without some arguments fixed."""
    bare = function.func if isinstance(function, partial) else function
    return next((own for own in SCHEMES.values() if own.make is bare), None)


def _resample(given: object, table: Table, arg: str) -> Rset:
    """The rset that the argument `arg` gives for a table."""
    if callable(given):
        rset = given(table if _own(given) else as_table(table.native).native)
    else:
        rset = given if arg == "outside" else None
    if not isinstance(rset, Rset):
        found = f"one that returns {shown(rset)}" if callable(given) else shown(given)
        raise ArgumentError(
            f"`{arg}` must be a function from a frame to an rset, not {found}.\n"
            f"Write {arg}=functools.partial(rs.vfold_cv, v=5), or lambda d: rs.vfold_cv(d, v=5)."
        )
    if rset.permuted or rset.inner_resamples:
        raise ArgumentError(f"`{arg}` gives {rset.scheme}(), which cannot be nested.")
    if rset.uncut is not None and rset.table.n != table.n:
        rset = rset.uncut
    if rset.table.trimmed and rset.table.n + rset.table.trimmed == table.n:
        table = table.take(np.arange(rset.table.n))
    if not same_frame(table, rset.table):
        raise DataError(
            f"`{arg}` gives splits of another frame than the one to be split.\n"
            "Sort, filter and add columns before nested_cv(), so that positions keep their meaning."
        )
    return replace(rset, table=table, uncut=None)
