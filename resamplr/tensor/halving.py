"""Rsets that cut a tensor in two along one mode."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

import resamplr
from resamplr import ArgumentError, ColumnError, DataError, Rset
from resamplr.extend.checks import check_flag, plural, preview, shown, suggest
from resamplr.extend.frames import Frame, Values, read_vector
from resamplr.extend.verbs import Seed, verb
from resamplr.tensor.data.labelled import Mode, Tensor
from resamplr.tensor.data.reading import Labels, TensorLike, as_tensor


@verb
def halves(
    x: TensorLike,
    /,
    mode: str | int = 0,
    times: int = 1,
    *,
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
    times : int, default 1
        How many random cuts to draw, as in `mc_cv`.
    strata, group : str or vector, optional
        Classes to spread evenly, and groups to keep whole: a column of `slices(x, mode)`, or a
        value for each slice.
    ordered : bool, default False
        Set the first half of the slices against the second, as for a mode of time.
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
    x = as_tensor(x)
    chosen = x.axes[x.axis(mode)]
    if len(chosen) < 4:
        raise DataError(
            f"Mode {chosen.name!r} has {plural(len(chosen), 'slice')}, too few to halve: each "
            "half needs 2.\nSet `mode` to a longer one."
        )
    data, names = slice_frame(x, chosen, strata=strata, group=group)
    if check_flag(ordered, arg="ordered"):
        if names or times != 1:
            raise ArgumentError(
                "With ordered=True there is one cut, so drop `times`, `strata` and `group`."
            )
        rset = _first_against_second(data, chosen)
    else:
        scheme: Callable[..., Rset] = resamplr.mc_cv if group is None else resamplr.group_mc_cv
        rset = scheme(data, prop=0.5, times=times, **names, seed=seed)
    return replace(rset, title=f"Halves of mode {chosen.name!r}")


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


def _first_against_second(data: Frame, mode: Mode) -> Rset:
    if mode.labels.kind == "text":
        raise DataError(
            f"Mode {mode.name!r} holds text, such as {preview(mode.labels.labels()[:3])}, which "
            "has no order in time.\n"
            "Convert the column to numbers or dates, or to categories in their order."
        )
    rows = np.argsort(mode.labels.values, kind="stable")
    sides = {"analysis": rows[: len(rows) // 2], "assessment": rows[len(rows) // 2 :]}
    return resamplr.manual_rset([resamplr.make_splits(sides, data)], ["Ordered"])
