"""A tensor whose modes have names and whose slices have labels."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import numpy as np

import resamplr
from resamplr import ArgumentError, DataError
from resamplr.extend.arrays import Array, Bools, Floats, Ints
from resamplr.extend.checks import check_limit, plural, preview, shown, suggest
from resamplr.extend.frames import Backend, Column, Frame, Table, Values, make_frame
from resamplr.extend.verbs import Chainable, Summary, chained, verb


@dataclass(frozen=True, eq=False)
class Mode:
    """One mode: a label for each slice, and any other columns that describe the slices."""

    name: str
    labels: Column
    metadata: dict[str, Column] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Ints) -> "Mode":
        """The given slices."""
        metadata = {name: column.take(rows) for name, column in self.metadata.items()}
        return Mode(self.name, self.labels.take(rows), metadata)

    def places(self, column: Column) -> Ints:
        """The slice that each label names, and -1 where there is none."""
        return column.as_factor().recode(self.labels.labels().tolist()).values

    def check_ordered(self) -> None:
        """Refuse a mode whose slices do not lie along a line."""
        steps = np.diff(self.labels.values)
        if self.labels.kind == "text" or not ((steps > 0).all() or (steps < 0).all()):
            raise DataError(
                f"The labels of mode {self.name!r}, such as {preview(self.labels.labels()[:3])}, "
                "are in no order, so its loadings have no peak.\n"
                "Give it sorted numbers or dates, or categories in their order."
            )

    def find(self, table: Table) -> Ints:
        """The slice that each row of a table names."""
        return self.find_labels(table.column(self.name))

    def find_labels(self, column: Column) -> Ints:
        """The slice that each label names."""
        if ((codes := self.places(column)) < 0).any():
            unknown = dict.fromkeys(column.labels()[codes < 0])
            raise DataError(
                f"Mode {self.name!r} was asked for {preview(unknown)}, but the tensor has no such "
                f"slice.\nIts labels are: {preview(self.labels.labels())}."
            )
        return codes


@dataclass(frozen=True, eq=False, repr=False)
class Tensor(Chainable):
    """Numbers along three or more modes, with NaN in the missing cells; see `as_tensor`.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((4, 5, 6), rank=2, seed=1)
    >>> x.shape, x.modes
    ((4, 5, 6), ('mode0', 'mode1', 'mode2'))
    """

    values: Floats
    axes: tuple[Mode, ...]
    name: str = "value"
    backend: Backend = "pandas"

    slices = chained(lambda: resamplr.tensor.slices)
    sel = chained(lambda: resamplr.tensor.sel)
    drop_sel = chained(lambda: resamplr.tensor.drop_sel)
    wide = chained(lambda: resamplr.tensor.wide)
    mask_scatter = chained(lambda: resamplr.tensor.mask_scatter)
    autoplot = chained(lambda: resamplr.tensor.plots.plot_tensor)
    halves = chained(lambda: resamplr.tensor.halves)
    split_half = chained(lambda: resamplr.tensor.split_half)

    def __post_init__(self) -> None:
        self.values.flags.writeable = False

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Tensor, (self.values, self.axes, self.name, self.backend)  # so it stays read-only

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> Floats:
        return np.array(self.values, dtype=dtype, copy=copy)

    @property
    def shape(self) -> tuple[int, ...]:
        """How many slices each mode has."""
        return self.values.shape

    @property
    def modes(self) -> tuple[str, ...]:
        """The names of the modes."""
        return tuple(mode.name for mode in self.axes)

    def axis(self, mode: object, *, arg: str = "mode") -> int:
        """The position of a mode that is given by its name or its position."""
        return find_mode(mode, self.modes, arg=arg)

    def take(self, axis: int, rows: Ints) -> "Tensor":
        """The given slices of one mode."""
        axes = tuple(mode.take(rows) if k == axis else mode for k, mode in enumerate(self.axes))
        return replace(self, values=self.values.take(rows, axis=axis), axes=axes)

    def frame(self, columns: Mapping[str, Values]) -> Frame:
        """A new frame of the user's kind."""
        return make_frame(columns, self.backend)

    def cell_columns(self) -> dict[str, Column]:
        """The labels and the value of every cell."""
        size = self.values.size
        check_limit("cells", size * (len(self.axes) + 1), what="The long frame", fix="Use .values")
        places = zip(self.axes, np.indices(self.shape).reshape(-1, size), strict=True)
        labels = {mode.name: mode.labels.take(rows) for mode, rows in places}
        return labels | {self.name: Column(self.values.ravel())}

    @verb
    def tidy(self) -> Frame:
        """A long frame with a row for each observed cell."""
        observed = np.flatnonzero(~np.isnan(self.values))
        return self.frame({k: v.take(observed) for k, v in self.cell_columns().items()})

    def encoder(self, table: Table, **_: object) -> NoReturn:
        """A tensor stands in a workflow where a formula would, but it makes no design matrix."""
        raise ArgumentError(
            "Only tensor.parafac(), tucker() and parafac2() can be fitted to a tensor.\n"
            "For another model, write a formula for the long frame that x.tidy() gives."
        )

    def _summary(self) -> Summary:
        gaps = int(np.isnan(self.values).sum())
        title = f"A {' × '.join(map(str, self.shape))} tensor"
        table: dict[str, Any] = {
            "mode": self.modes,
            "slices": self.shape,
            "labels": [_span(mode.labels.labels()) for mode in self.axes],
        }
        if any(mode.metadata for mode in self.axes):
            table["metadata"] = [", ".join(mode.metadata) for mode in self.axes]
        return Summary(f"{title}, {plural(gaps, 'cell')} missing" if gaps else title, table)


def _span(labels: Array) -> str:
    return ", ".join(labels if len(labels) < 4 else [*labels[:2], "...", labels[-1]])


def find_mode(mode: object, names: Sequence[str], *, arg: str) -> int:
    """The position of one of the modes `names`."""
    if isinstance(mode, str) and mode in names:
        return names.index(mode)
    if (
        isinstance(mode, numbers.Integral)
        and not isinstance(mode, bool)
        and 0 <= int(mode) < len(names)
    ):
        return int(mode)
    hint = suggest(mode, names) if isinstance(mode, str) else ""
    raise ArgumentError(
        f"`{arg}` is {shown(mode)}, but the tensor has no such mode.\n{hint}"
        f"Give one of {preview(names)}, or a position from 0 to {len(names) - 1}."
    )


def observed_slices(values: Floats) -> list[Bools]:
    """For each mode, which of its slices have any value."""
    observed = ~np.isnan(values)
    return [observed.any(axis=other_axes(axis, values.ndim)) for axis in range(values.ndim)]  # type: ignore[misc]


def other_axes(axis: int, count: int) -> tuple[int, ...]:
    """All the modes but one."""
    return tuple(k for k in range(count) if k != axis)
