"""Rsets that cut a tensor in two along one mode."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

import resamplr
from resamplr import ArgumentError, ColumnError, DataError, Rset
from resamplr.extend.arrays import Ints
from resamplr.extend.checks import (
    check_choice,
    check_count,
    check_flag,
    check_limit,
    plural,
    preview,
    shown,
    suggest,
)
from resamplr.extend.frames import Frame, Values, read_vector
from resamplr.extend.steps import numbered
from resamplr.extend.verbs import Seed, stream_for, verb
from resamplr.tensor.data.labelled import Mode, Tensor
from resamplr.tensor.data.reading import Labels, TensorLike, as_tensor, check_fittable
from resamplr.tensor.data.selecting import locate
from resamplr.tensor.stability import pairing

TIMES = 8
_FOUR_PART = {"AB_CD": (0, 1, 2, 3), "AC_BD": (0, 2, 1, 3), "AD_BC": (0, 3, 1, 2)}


@verb
def halves(
    x: TensorLike,
    /,
    mode: str | int = 0,
    times: int | None = None,
    *,
    design: str = "paired",
    strata: str | Labels | None = None,
    group: str | Labels | None = None,
    ordered: bool = False,
    seed: Seed = None,
) -> Rset:
    """Cut the slices of one mode in two: an rset of the frame `slices(x, mode)`.

    Parameters
    ----------
    x : Tensor, array or DataArray
    mode : str or int, default 0
        The mode to cut, by name or by position from 0.
    times : int, default 8
        How many random cuts to draw.
    design : {"paired", "random", "four_part"}
        "paired" finds pairs of similar slices and deals one of each to each half, so that neither
        half lacks a component. "random" cuts as `mc_cv` does. "four_part" deals similar slices to
        four parts, and sets AB against CD, AC against BD, and AD against BC. Slices are dealt at
        random if `strata` or `group` is given, or if nothing in them stands above the noise.
    strata, group : str or vector, optional
        Classes to spread evenly, and groups to keep whole: a column of `slices(x, mode)`, or a
        value for each slice.
    ordered : bool, default False
        Make the halves, or the four parts, of consecutive slices, as for a mode of time.
    seed : int or numpy.random.Generator, optional

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((10, 12, 14), rank=3, seed=1)
    >>> x.halves(mode=1, times=2, seed=1)
    Halves of mode 'mode1'
    splits  id
    <6/6>   Resample1
    <6/6>   Resample2
    """
    x = check_fittable(as_tensor(x))
    chosen = x.axes[axis := x.axis(mode)]
    if len(chosen) < 4:
        raise DataError(
            f"Mode {chosen.name!r} has {plural(len(chosen), 'slice')}, too few to halve: each "
            "half needs 2.\nSet `mode` to a longer one."
        )
    four = check_choice(design, ("paired", "random", "four_part"), arg="design") == "four_part"
    data, names = slice_frame(x, chosen, strata=strata, group=group)
    if check_flag(ordered, arg="ordered") and (names or times not in (None, 1)):
        raise ArgumentError(
            "With ordered=True there is one cut, so drop `times`, `strata` and `group`."
        )
    if four and times not in (None, 1):
        raise ArgumentError('design="four_part" always makes three splits, so drop `times`.')
    times = TIMES if times is None else check_count(times, arg="times")
    check_limit("cells", times * len(chosen), what="These halves", fix="Lower `times`")
    points = None if names or ordered or design == "random" else pairing.directions(x.values, axis)
    cuts: Sequence[Sequence[Ints]]
    if ordered:
        cuts, ids = [_in_order(chosen, 4 if four else 2)], ["Ordered"]
    elif points is not None:
        rng = np.random.default_rng(stream_for(seed).generator.integers(2**63))
        bundles = pairing.bundles(points, 4 if four else 2)
        cuts = [pairing.deal(bundles, rng) for _ in range(1 if four else times)]
        ids = list(numbered("Resample", times))
    elif four:
        folds: Callable[..., Rset] = resamplr.vfold_cv if group is None else resamplr.group_vfold_cv
        cuts = [[split.out_id for split in folds(data, v=4, **names, seed=seed)]]
    else:
        scheme: Callable[..., Rset] = resamplr.mc_cv if group is None else resamplr.group_mc_cv
        return _titled(scheme(data, prop=0.5, times=times, **names, seed=seed), chosen)
    if four:
        parts, ids = cuts[0], list(_FOUR_PART)
        cuts = [
            (np.union1d(parts[a], parts[b]), np.union1d(parts[c], parts[d]))
            for a, b, c, d in _FOUR_PART.values()
        ]
    return _as_rset(cuts, ids, data, chosen)


def own_halves(x: Tensor, mode: str | int, given: Sequence[Sequence[object]]) -> Rset:
    """The user's pairs of halves, each by label or by position."""
    chosen = x.axes[x.axis(mode)]
    pairs = list(given) if isinstance(given, list | tuple) else []
    if not pairs or not all(
        isinstance(pair, list | tuple)
        and len(pair) == 2
        and all(isinstance(side, Iterable | slice) and not isinstance(side, str) for side in pair)
        for pair in pairs
    ):
        raise ArgumentError(
            f"`halves` must be a list of pairs of halves, not {shown(given)}.\n"
            'Write, for example, halves=[(["A", "B"], ["C", "D"])].'
        )
    cuts = [[np.unique(locate(chosen, side, by_position=True)) for side in pair] for pair in pairs]
    for one, other in cuts:
        if len(both := np.intersect1d(one, other)):
            raise DataError(
                f"{preview(chosen.labels.labels()[both])} of {chosen.name!r} is in both halves "
                "of a pair, so its noise would pass as stable.\nPut each slice on one side."
            )
        if (fewest := min(len(one), len(other))) < 2:
            raise DataError(f"One of the `halves` has {plural(fewest, 'slice')}, but each needs 2.")
    return _as_rset(cuts, numbered("Halves", len(cuts)), slice_frame(x, chosen)[0], chosen)


def slice_frame(
    x: Tensor, mode: Mode, **given: str | Labels | None
) -> tuple[Frame, dict[str, str]]:
    """A mode's slices with the `given` strata and groups, and the column that holds each."""
    columns: dict[str, Values] = {mode.name: mode.labels, **mode.metadata}
    names = {}
    for arg, value in given.items():
        if isinstance(value, str):
            if value not in columns:
                raise ColumnError(
                    f"`{arg}` names {shown(value)}, but no such column has one value for each "
                    f"slice of {mode.name!r}.\n{suggest(value, columns)}Name one of "
                    f"{preview(columns)}, or give {len(mode):,} values."
                )
            names[arg] = value
        elif value is not None:
            column = read_vector(value, arg)
            if len(column) != len(mode):
                raise DataError(
                    f"`{arg}` has {plural(len(column), 'value')}, but mode {mode.name!r} has "
                    f"{len(mode):,} slices."
                )
            names[arg], columns[f".{arg}"] = f".{arg}", column
    return x.frame(columns), names


def _as_rset(cuts: Sequence[Sequence[Ints]], ids: Sequence[str], data: Frame, mode: Mode) -> Rset:
    splits = [resamplr.make_splits({"analysis": a, "assessment": b}, data) for a, b in cuts]
    return _titled(resamplr.manual_rset(splits, ids), mode)


def _titled(rset: Rset, mode: Mode) -> Rset:
    return replace(rset, title=f"Halves of mode {mode.name!r}")


def _in_order(mode: Mode, count: int) -> list[Ints]:
    if mode.labels.kind == "text":
        raise DataError(
            f"Mode {mode.name!r} holds text, such as {preview(mode.labels.labels()[:3])}, which "
            "has no order in time.\n"
            "Convert the column to numbers or dates, or to categories in their order."
        )
    rows = np.argsort(mode.labels.values, kind="stable")
    return np.split(rows, np.arange(1, count) * len(rows) // count)
