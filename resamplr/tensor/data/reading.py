"""Tensors from long frames, NumPy arrays and xarray."""

import math
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from resamplr import ArgumentError, DataError, FormulaError, note
from resamplr.extend.arrays import Floats, Ints
from resamplr.extend.checks import check_choice, check_limit, describe_text, plural, preview, shown
from resamplr.extend.frames import Backend, Column, Frame, Table, as_table, backend_of, read_vector
from resamplr.extend.models import FormulaEncoder, Node
from resamplr.extend.verbs import one_warning, verb
from resamplr.tensor.data.labelled import Mode, Tensor, find_mode, observed_slices

if TYPE_CHECKING:
    from xarray import DataArray

TensorLike: TypeAlias = "Tensor | np.ndarray | DataArray"
Labels: TypeAlias = Sequence[object] | np.ndarray
"""A value for each slice. A series serves too."""

_EXAMPLE = '"value ~ sample * emission * excitation"'
_SPARSEST = 1_000
_SMALL = 100_000


@verb
def as_tensor(
    data: "TensorLike | Frame",
    formula: str | None = None,
    *,
    modes: Sequence[str] | None = None,
    labels: Mapping[str | int, Labels] | None = None,
    backend: Backend | None = None,
) -> Tensor:
    """Make a tensor of three or more modes. NaN, masked and absent cells are missing.

    A slice with no observed cell is left out, with a note.

    Parameters
    ----------
    data : DataFrame, numpy.ndarray or xarray.DataArray
        A frame has a row for each cell. Its other columns that are constant within each slice of
        a mode are kept, for `strata` and `group`; so are a DataArray's extra coordinates.
    formula : str
        For a frame, the values on the left and the modes on the right.
    modes : list of str, optional
        For an array, the names of the modes: by default "mode0", "mode1" and so on.
    labels : dict, optional
        For an array, the labels of some modes' slices: by default their positions.
    backend : {"pandas", "polars"}, optional
        The kind of frame that results come in: by default that of `data`, or else pandas.

    Examples
    --------
    >>> import numpy as np
    >>> from resamplr import tensor
    >>> cube = np.arange(24).reshape(4, 3, 2)
    >>> x = tensor.as_tensor(cube, modes=["site", "ion", "year"], labels={"year": [2020, 2021]})
    >>> tensor.as_tensor(x.tidy(), "value ~ year * site * ion")
    A 2 × 4 × 3 tensor
    mode  slices  labels
    year  2       2020, 2021
    site  4       0, 1, ..., 3
    ion   3       0, 1, 2
    """
    if backend is not None:
        check_choice(backend, ("pandas", "polars"), arg="backend")
    levels = getattr(getattr(data, "index", None), "names", ())
    if len(levels) > 1 and math.prod(data.shape[1:]) < 4:
        raise DataError(
            f"The modes must be columns, but {preview(levels)} are in the index.\n"
            f"Write as_tensor(data.reset_index(), {_EXAMPLE})."
        )
    if backend_of(data):
        if formula is None or modes is not None or labels is not None:
            raise ArgumentError(
                "A frame gets its modes and labels from a formula alone: as_tensor(data, "
                f"{_EXAMPLE})."
            )
        with one_warning():
            x = read_cells(as_table(data), formula)[0]
    elif formula is not None:
        raise ArgumentError(
            f"A formula needs a pandas or polars frame, not {shown(data)}.\n"
            "Name an array's modes with `modes`."
        )
    elif isinstance(data, Tensor):
        x = _relabel(data, modes, labels)
    else:
        with one_warning():
            x = check_fittable(without_empty(_finite(_relabel(read_array(data), modes, labels))))
    return replace(x, backend=backend) if backend else x


@verb
def slices(x: TensorLike, /, mode: str | int = 0) -> Frame:
    """A frame with a row for each slice of a mode: its label and what else describes it.

    Any rset of this frame is a way to resample the tensor.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((4, 3, 5), rank=2, seed=1)
    >>> x.slices(1)["mode1"].tolist()
    [0, 1, 2]
    """
    x = as_tensor(x)
    chosen = x.axes[x.axis(mode)]
    return x.frame({chosen.name: chosen.labels, **chosen.metadata})


def read_cells(table: Table, formula: str) -> tuple[Tensor, Ints]:
    """The tensor of a long frame, and the flat position of each row's cell: -1 if it has none."""
    encoder = FormulaEncoder(formula, table)
    names = list(dict.fromkeys(map(_mode_name, encoder.terms.variables)))
    outcome = _values(encoder)
    read = encoder.terms.response.names() if encoder.terms.response else ()
    whole, cells = place_cells(table, names, outcome, str(encoder.outcome_name), read)
    x = check_fittable(without_empty(whole))
    if x.shape != whole.shape:
        places = np.full(whole.shape, -1)
        places[np.ix_(*observed_slices(whole.values))] = np.arange(x.values.size).reshape(x.shape)
        cells = np.where(cells < 0, -1, places.flat[cells])
    return x, cells


def place_cells(
    table: Table, names: Sequence[str], outcome: Floats, title: str, read: Iterable[str] = ()
) -> tuple[Tensor, Ints]:
    """`read_cells` for the modes `names`, however few cells they have. `read` made the values."""
    columns = [table.column(name) for name in names]
    unplaced = np.zeros(table.n, dtype=bool)
    for name, column in zip(names, columns, strict=True):
        if np.isinf(column.values).any():
            raise DataError(
                f"Column {name!r} holds an infinity, which cannot label a slice.\n"
                "Correct the label, or drop those rows."
            )
        unplaced |= (gaps := column.missing())
        if count := int((gaps & ~np.isnan(outcome)).sum()):
            raise DataError(
                f"Column {name!r} is missing in {plural(count, 'row')} with a value, so the cell "
                "is unknown.\nFill in the label, or drop those rows."
            )
    rows = np.flatnonzero(~unplaced)
    if unplaced.any():
        note(
            f"Left out {plural(int(unplaced.sum()), 'row')} with no value and no label.",
            location="data",
        )
    factors = [column.take(rows).as_factor().drop_unused() for column in columns]
    shape = [len(factor.levels) for factor in factors]
    _check_size(names, shape, len(rows))
    cells = np.full(table.n, -1)
    cells[rows] = flat = np.ravel_multi_index([factor.values for factor in factors], shape)
    read = {*names, *read}
    others = _readable(table, [name for name in table.names if name not in read])
    axes = tuple(
        _mode(name, column, others, rows, factor.values)
        for name, column, factor in zip(names, columns, factors, strict=True)
    )
    filled = np.zeros(math.prod(shape), dtype=bool)
    filled[flat] = True
    if copies := len(flat) - int(filled.sum()):
        ordered = np.sort(flat)
        first = ordered[1:][ordered[1:] == ordered[:-1]][0]
        raise DataError(
            f"The frame has duplicate cells: {plural(copies, 'row')} too many, first at "
            f"{_place(axes, first)}.\n"
            "Average the repeats, or add the column that tells them apart to the formula."
        )
    values = np.full(len(filled), np.nan)
    values[flat] = outcome[rows]
    return _finite(Tensor(values.reshape(shape), axes, title, table.backend)), cells


def positions(name: str, length: int) -> Mode:
    """A mode whose labels count from 0."""
    return Mode(name, Column(np.arange(length, dtype=float), "integer"))


def without_empty(x: Tensor) -> Tensor:
    """Leave out the slices that have no observed cell, with a note."""
    if np.isnan(x.values).all():
        raise DataError(f"Every cell of {x.name!r} is missing, so there is no tensor.")
    for axis, observed in enumerate(observed_slices(x.values)):
        if not observed.all():
            mode, x = x.axes[axis], x.take(axis, np.flatnonzero(observed))
            note(
                f"Left out the slice {preview(mode.labels.labels()[~observed])} of mode "
                f"{mode.name!r}, where every cell is missing.",
                location="data",
            )
    return x


def check_fittable(x: Tensor) -> Tensor:
    """Refuse what is only a matrix."""
    if sum(n > 1 for n in x.shape) < 3:
        raise _too_few_modes(x.modes, x.shape)
    return x


def _mode_name(node: Node) -> str:
    inner = node.args[0] if node.value in ("factor", "C") and len(node.args) == 1 else node
    if inner.type != "name":
        raise FormulaError(
            f"A mode must be a column, not {node.text[:80]}.\nCompute it as a column first."
        )
    return inner.value


def _values(encoder: FormulaEncoder) -> Floats:
    outcome = encoder.outcome()
    if encoder.terms.response is None or encoder.terms.offsets:
        raise FormulaError(
            f"Put the values on the left and the modes on the right, as in {_EXAMPLE}."
        )
    if outcome is None:
        raise FormulaError(
            f"{encoder.outcome_name} would learn from all the cells, held-out ones too.\n"
            "Use parafac(center=..., scale=...) instead."
        )
    if not (outcome.is_numeric or outcome.kind == "logical") or outcome.values.ndim != 1:
        raise DataError(
            f"{encoder.outcome_name!r} must be one column of numbers, but it holds "
            f"{outcome.holds}. "
            f"{describe_text(outcome)}".strip()
        )
    return outcome.values


def _readable(table: Table, names: list[str]) -> dict[str, Column]:
    columns = {}
    for name in names:
        with suppress(DataError):  # a column of lists cannot be a stratum, and harms nothing
            columns[name] = table.column(name)
    return columns


def _mode(name: str, column: Column, others: dict[str, Column], rows: Ints, codes: Ints) -> Mode:
    """A mode, with those of the `others` that have one value for each slice."""
    sample = np.empty(codes.max() + 1, dtype=np.intp)
    sample[codes] = rows
    metadata = {
        key: other.take(sample)
        for key, other in others.items()
        if all(
            np.array_equal(
                other.values[sample[codes[part]]], other.values[rows[part]], equal_nan=True
            )
            for part in (slice(100), slice(None))
        )
    }
    return Mode(name, column.take(sample), metadata)


def read_array(data: Any) -> Tensor:
    """An array or a DataArray as it is, however few cells it has."""
    is_xarray = "xarray" in sys.modules and isinstance(data, sys.modules["xarray"].DataArray)
    if not (is_xarray or isinstance(data, np.ndarray)):
        raise ArgumentError(
            "A tensor comes from a long frame, a NumPy array or an xarray DataArray, not "
            f"{shown(data)}."
        )
    if data.dtype.kind not in "biuf":
        raise DataError(
            f"The array must hold real numbers, not {data.dtype}. Convert it with astype(float)."
        )
    names = [str(dim) for dim in data.dims] if is_xarray else [f"mode{k}" for k in range(data.ndim)]
    _check_size(names, data.shape, data.size)
    axes = [positions(name, n) for name, n in zip(names, data.shape, strict=True)]
    values: Floats = np.ma.array(
        data.values if is_xarray else data, dtype=float, copy=True, order="C"
    ).filled(np.nan)
    for k, dim in enumerate(data.dims if is_xarray else ()):
        found = {
            str(key): coord.values for key, coord in data.coords.items() if coord.dims == (dim,)
        }
        own = _labels(found.pop(names[k]), axes[k]) if names[k] in found else axes[k].labels
        axes[k] = Mode(names[k], own, {key: read_vector(v.copy(), key) for key, v in found.items()})
    return Tensor(values, tuple(axes), str(data.name or "value") if is_xarray else "value")


def _relabel(
    x: Tensor, modes: Sequence[str] | None, labels: Mapping[str | int, Labels] | None
) -> Tensor:
    axes = list(x.axes)
    if modes is not None:
        names = [] if isinstance(modes, str) or not np.iterable(modes) else list(modes)
        texts = all(isinstance(name, str) for name in names)
        if not (texts and len(axes) == len(names) == len(set(names))):
            raise ArgumentError(f"`modes` must be {len(axes)} different names, not {shown(modes)}.")
        axes = [replace(mode, name=name) for mode, name in zip(axes, names, strict=True)]
    if not isinstance(labels, Mapping | None):
        raise ArgumentError(
            f"`labels` must be a dict from a mode to its labels, not {shown(labels)}."
        )
    for key, given in (labels or {}).items():
        k = find_mode(key, [mode.name for mode in axes], arg="labels")
        axes[k] = replace(axes[k], labels=_labels(given, axes[k]))
    clash = any(mode.name == x.name for mode in axes)
    return replace(x, axes=tuple(axes), name=f".{x.name}" if clash else x.name)


def _labels(given: Labels, mode: Mode) -> Column:
    """Labels in the order given, which for text is then their declared order."""
    column = read_vector(given, "labels")
    texts = column.labels().tolist()
    if len(texts) != len(mode):
        raise DataError(
            f"Mode {mode.name!r} has {plural(len(mode), 'slice')} but "
            f"{plural(len(texts), 'label')}."
        )
    if odd := [text for text, count in Counter(texts).items() if count > 1 or text is None]:
        raise DataError(
            f"The labels of mode {mode.name!r} repeat or are missing: {preview(odd)}.\n"
            "Give each slice its own."
        )
    if column.kind == "text":
        return replace(column.recode(texts), kind="factor", declared=True)
    return replace(column, values=column.values.copy())


def _sizes(names: Sequence[str], shape: Sequence[int]) -> str:
    return " × ".join(f"{n:,} {name}" for name, n in zip(names, shape, strict=True)) or "none"


def _too_few_modes(names: Sequence[str], shape: Sequence[int]) -> DataError:
    return DataError(
        "A tensor needs three or more modes of at least 2 slices, but the modes are: "
        f"{_sizes(names, shape)}.\nWith two modes the components are not unique; use PCA for those."
    )


def _check_size(names: Sequence[str], shape: Sequence[int], given: int) -> None:
    if len(shape) < 3 or 0 in shape:
        raise _too_few_modes(names, shape)
    sizes = _sizes(names, shape)
    cells, fix = math.prod(shape), "Check that no mode is a row id or a measurement"
    check_limit("cells", cells, what=f"The tensor of {sizes}", fix=fix)
    if cells > max(_SPARSEST * given, _SMALL):
        raise DataError(
            f"The tensor of {sizes} would have {cells:,} cells, and {plural(given, 'row')} would "
            f"fill under one in {_SPARSEST:,}.\n{fix}."
        )


def _finite(x: Tensor) -> Tensor:
    if len(infinite := np.flatnonzero(np.isinf(x.values))):
        raise DataError(
            f"{x.name!r} is infinite in {plural(len(infinite), 'cell')}, first at "
            f"{_place(x.axes, infinite[0])}.\nCorrect those cells, or make them missing."
        )
    return x


def _place(axes: Sequence[Mode], cell: int) -> str:
    places = zip(axes, np.unravel_index(cell, [len(mode) for mode in axes]), strict=True)
    return ", ".join(f"{mode.name}={shown(mode.labels.labels()[k])}" for mode, k in places)
