"""Choosing slices by their labels, and laying a tensor out with a row for each sample."""

from collections.abc import Iterable, Mapping
from itertools import product

import numpy as np

from resamplr import ArgumentError, DataError
from resamplr.extend.arrays import Ints
from resamplr.extend.checks import check_limit, preview, shown
from resamplr.extend.frames import Frame, read_vector
from resamplr.extend.verbs import one_warning, verb
from resamplr.tensor.data.labelled import Mode, Tensor, other_axes
from resamplr.tensor.data.reading import TensorLike, as_tensor, without_empty


@verb
def sel(x: TensorLike, modes: Mapping[str, object] | None = None, /, **labels: object) -> Tensor:
    """Keep some slices, by label. They stay in the tensor's order, and every mode stays.

    Parameters
    ----------
    modes : dict, optional
        In place of keywords, for modes whose names have spaces.
    **labels
        For each mode a label, a list of them, a Boolean for each slice, or a `slice` of labels that
        includes both its ends.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((10, 12, 14), rank=2, seed=1)
    >>> x.sel(mode0=[1, 5, 7], mode2=slice(3, 8)).shape
    (3, 12, 6)
    """
    return _subset(x, modes, labels, keep=True)


@verb
def drop_sel(
    x: TensorLike, modes: Mapping[str, object] | None = None, /, **labels: object
) -> Tensor:
    """Leave out some slices, which are given as in `sel`.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((10, 12, 14), rank=2, seed=1)
    >>> x.drop_sel(mode0=[1, 5, 7]).shape
    (7, 12, 14)
    """
    return _subset(x, modes, labels, keep=False)


@verb
def wide(x: TensorLike, /, mode: str | int = 0) -> Frame:
    """The frame `slices(x, mode)` with a column for each cell, as `step_parafac` takes it.

    Cells that every slice lacks are left out.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((5, 2, 2), rank=1, seed=1)
    >>> list(x.wide())
    ['mode0', 'value_0_0', 'value_0_1', 'value_1_0', 'value_1_1']
    """
    x = as_tensor(x)
    chosen = x.axes[axis := x.axis(mode)]
    rows = np.moveaxis(x.values, axis, -1).reshape(-1, len(chosen))
    check_limit("columns", len(rows), what="The wide frame", fix="Keep fewer slices with sel()")
    texts = [
        [label.replace("_", "-") for label in x.axes[k].labels.labels()]
        for k in other_axes(axis, len(x.axes))
    ]
    names = ["_".join((x.name, *cell)) for cell in product(*texts)]
    if len({*names, chosen.name, *chosen.metadata}) < len(names) + 1 + len(chosen.metadata):
        raise DataError(
            "Two columns of the wide frame would have one name.\n"
            "Rename the labels that differ only in '_' and '-', or the columns named like cells."
        )
    cells = {
        name: row.copy() for name, row in zip(names, rows, strict=True) if not np.isnan(row).all()
    }
    return x.frame({chosen.name: chosen.labels, **chosen.metadata, **cells})


def locate(mode: Mode, given: object, *, by_position: bool = False) -> Ints:
    """The slices that some labels name. Whole numbers may be positions if no label is a number."""
    if isinstance(given, slice):
        return _between(mode, given)
    listed = isinstance(given, Iterable) and not isinstance(given, str)
    values = list(given) if listed else [given]  # type: ignore[call-overload]
    if not values:
        return np.arange(0)
    column = read_vector(values, mode.name)
    if column.kind == "logical" and mode.labels.kind != "logical":
        if len(column) != len(mode):
            raise DataError(
                f"Mode {mode.name!r} has {len(mode):,} slices, but {len(column):,} Booleans "
                "were given."
            )
        return np.flatnonzero(column.values == 1)
    places = mode.places(column)
    by_position &= column.kind == "integer" and bool((places < 0).any())
    if by_position and np.isin(column.values, np.arange(len(mode))).all():
        if mode.labels.is_numeric and (places >= 0).any():
            return mode.find_labels(column)  # part label and part position: refuse to guess
        return column.values.astype(np.intp)
    return mode.find_labels(column)


def _between(mode: Mode, span: slice) -> Ints:
    if span.step is not None:
        raise ArgumentError(f"A slice of labels takes no step, but {mode.name!r} got {span}.")
    labels, ends = mode.labels, []
    for end, default in ((span.start, -np.inf), (span.stop, np.inf)):
        if end is None:
            ends.append(default)
        elif labels.is_nominal:
            ends.append(locate(mode, end)[0])
        else:
            ends.append(read_vector([end], mode.name).conform(labels.kind, mode.name).values[0])
    values = np.arange(len(mode)) if labels.is_nominal else labels.values
    return np.flatnonzero((ends[0] <= values) & (values <= ends[1]))


def _subset(
    x: TensorLike, modes: Mapping[str, object] | None, labels: Mapping[str, object], *, keep: bool
) -> Tensor:
    if not isinstance(modes, Mapping | None):
        raise ArgumentError(f'Name the mode, as in sample=["A", "B"], not just {shown(modes)}.')
    with one_warning():
        x = as_tensor(x)
        for name, given in {**(modes or {}), **labels}.items():
            mode = x.axes[axis := x.axis(name)]
            kept = np.flatnonzero(np.isin(np.arange(len(mode)), locate(mode, given)) == keep)
            if not len(kept):
                raise DataError(
                    f"{shown(given)} leaves no slice of {mode.name!r}.\n"
                    f"Its labels are: {preview(mode.labels.labels())}."
                )
            x = x.take(axis, kept)
        return without_empty(x)
