"""Schemes that keep runs of neighbouring rows together, for series that depend on their past."""

from collections.abc import Callable
from functools import partial

import numpy as np

from resamplr.core.arrays import Ints, bounds_of
from resamplr.core.checks import check_count, check_flag, check_number
from resamplr.core.data.frames import FrameT
from resamplr.core.data.snapshots import snapshot
from resamplr.core.errors import ArgumentError
from resamplr.core.streams import Seed, Stream, stream_for
from resamplr.splits.clock import period_bounds
from resamplr.splits.ids import numbered
from resamplr.splits.plans import Drawn, Draws, Plan, fits_in_memory
from resamplr.splits.rset import Rset, check_draws, check_resamples, scheme_along
from resamplr.splits.schemes.assembly import bootstrap_rset

__all__ = ["block_bootstraps", "block_vfold_cv", "stationary_bootstraps"]


@scheme_along("series")
def block_vfold_cv(
    data: FrameT, v: int = 10, gap: int = 0, *, index: str | None = None, period: str | None = None
) -> Rset[FrameT]:
    """Cut the rows into `v` runs, and assess on each in turn. Later rows are fitted on too.

    Parameters
    ----------
    data : DataFrame
        A pandas or polars frame, in order of time.
    v : int, default 10
        How many folds.
    gap : int, default 0
        How many rows on each side of the fold are not fitted on.
    index, period : str, optional
        Count folds and gaps in whole times or periods of this sorted column, as `sliding_period`
        does, and not in rows.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.block_vfold_cv(rs.datasets.penguins().head(300), v=3, gap=10)
    Blocked 3-fold cross-validation with a gap of 10
    splits     id
    <190/100>  Fold1
    <180/100>  Fold2
    <190/100>  Fold3
    """
    table, v = snapshot(data, trim=True), check_count(v, arg="v", minimum=2)
    gap, bounds = check_count(gap, arg="gap", minimum=0), period_bounds(table, index, period)
    count, units = len(bounds) - 1, _units(index)
    if v > count:
        raise ArgumentError(f"`v` is {v:,}, but `data` has only {count:,} {units}. Lower `v`.")
    check_resamples(v)
    cuts, reach = bounds_of(count // v + (np.arange(v) < count % v)), min(gap, count)
    edges = np.column_stack([cuts[:-1] - reach, cuts[:-1], cuts[1:], cuts[1:] + reach])
    if ((edges[:, 0] <= 0) & (edges[:, 3] >= count)).any():
        raise ArgumentError(
            f"`gap` is {gap:,}, which leaves a fold none of the {count:,} {units} to fit on.\n"
            "Lower `gap`, or raise `v`."
        )
    title = f"Blocked {v}-fold cross-validation" + (f" with a gap of {gap}" if gap else "")
    plan = _Gapped(bounds[edges.clip(0, count)], table.n, complementary=not gap)
    return Rset(table, plan, numbered("Fold", v), title)


@scheme_along("series")
def block_bootstraps(
    data: FrameT,
    times: int = 25,
    block_length: int | None = None,
    *,
    circular: bool = False,
    index: str | None = None,
    period: str | None = None,
    apparent: bool = False,
    seed: Seed = None,
) -> Rset[FrameT]:
    """The moving-block bootstrap: lay random runs of rows end to end; assess on the rest.

    Parameters
    ----------
    data : DataFrame
        A pandas or polars frame, in order of time.
    block_length : int, optional
        How many rows a run has; by default the cube root of their number, rounded up. It should
        be longer than the series' memory.
    circular : bool, default False
        Let runs wrap round from the last row to the first, so that every row is as likely.
    index, period : str, optional
        Make runs of whole times or periods of this sorted column, and not of rows.
    times, apparent, seed
        As in `bootstraps`.

    Examples
    --------
    >>> import numpy as np
    >>> import resamplr as rs
    >>> boots = rs.block_bootstraps(rs.datasets.penguins(), block_length=4, seed=1)
    >>> np.diff(boots[0].in_id[:4]).tolist()
    [1, 1, 1]
    """
    length = None if block_length is None else check_count(block_length, arg="block_length")
    draw = partial(_draw_blocks, check_flag(circular, arg="circular"))
    name = "Circular" if circular else "Moving"
    return _series(data, times, length, index, period, apparent, seed, draw, f"{name}-block")


@scheme_along("series")
def stationary_bootstraps(
    data: FrameT,
    times: int = 25,
    block_length: float | None = None,
    *,
    index: str | None = None,
    period: str | None = None,
    apparent: bool = False,
    seed: Seed = None,
) -> Rset[FrameT]:
    """The stationary bootstrap: `block_bootstraps` with runs of random length that wrap round.

    The lengths are geometric, and `block_length` is their mean.

    Examples
    --------
    >>> import resamplr as rs
    >>> len(rs.stationary_bootstraps(rs.datasets.penguins(), block_length=8, seed=1)[0].in_id)
    344
    """
    if block_length is not None:
        block_length = check_number(block_length, arg="block_length", minimum=1)
    return _series(
        data, times, block_length, index, period, apparent, seed, _draw_runs, "Stationary"
    )


class _Gapped(Plan):
    """A row of `edges` has where the gap starts, the fold starts and stops, and the gap stops."""

    def __init__(self, edges: Ints, n: int, *, complementary: bool) -> None:
        self.edges, self.n, self.complementary = edges, n, complementary

    def __len__(self) -> int:
        return len(self.edges)

    def analysis(self, i: int) -> Ints:
        return np.append(np.arange(self.edges[i, 0]), np.arange(self.edges[i, 3], self.n))

    def assessment(self, i: int) -> Ints:
        return np.arange(*self.edges[i, 1:3])


def _units(index: str | None) -> str:
    return "rows" if index is None else f"periods of {index!r}"


def _series(
    data: FrameT,
    times: int,
    length: float | None,
    index: str | None,
    period: str | None,
    apparent: bool,
    seed: Seed,
    draw: Callable[..., Ints],
    name: str,
) -> Rset[FrameT]:
    table, times = snapshot(data, trim=True), check_count(times, arg="times")
    apparent, bounds = check_flag(apparent, arg="apparent"), period_bounds(table, index, period)
    count = len(bounds) - 1
    length = length or int(np.ceil(np.cbrt(count) - 1e-9))
    if length >= count:
        raise ArgumentError(
            f"`block_length` is {length:g}, but it must be less than the {count:,} "
            f"{_units(index)} of `data`. Lower it."
        )
    check_draws(times, table.n)
    rows = partial(_draw_periods, partial(draw, count, length), bounds if count < table.n else None)
    keep = fits_in_memory(times * table.n, table.n)
    draws = Draws(rows, times, stream_for(seed), bound=table.n, keep=keep)
    title = f"{name} bootstrap sampling with blocks of {length:g}"
    return bootstrap_rset(table, Drawn([draws], times, table.n, replace=True), title, apparent)


def _runs(starts: Ints, lengths: Ints) -> Ints:
    """Runs of consecutive numbers, end to end."""
    ends = bounds_of(lengths)
    return np.repeat(starts - ends[:-1], lengths) + np.arange(ends[-1])


def _draw_periods(
    draw: Callable[[Stream], Ints], bounds: Ints | None, stream: Stream, _: int
) -> Ints:
    drawn = draw(stream)
    return drawn if bounds is None else _runs(bounds[drawn], np.diff(bounds)[drawn])


def _draw_blocks(circular: bool, count: int, length: int, stream: Stream) -> Ints:
    starts = stream.integers(count if circular else count - length + 1, -(-count // length))
    return _wrapped(np.add.outer(starts, np.arange(length, dtype=np.int32)).ravel()[:count], count)


def _draw_runs(count: int, length: float, stream: Stream) -> Ints:
    rng, ends = stream.offshoot(), np.zeros(1, dtype=np.intp)
    while ends[-1] < count:
        ends = np.append(
            ends, ends[-1] + rng.geometric(1 / length, int(count / length) + 8).cumsum()
        )
    lengths = np.diff(np.append(ends[ends < count], count))
    return _wrapped(_runs(rng.integers(count, size=len(lengths)), lengths), count)


def _wrapped(positions: Ints, count: int) -> Ints:
    positions[positions >= count] -= count
    return positions
