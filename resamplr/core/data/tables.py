"""The one view of a user's frame that all layers share."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, Generic, overload

import narwhals as nw

from resamplr.core.arrays import Ints
from resamplr.core.checks import check_column, preview, repeats, shown
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Backend, Frame, FrameT, Values, make_frame
from resamplr.core.data.headers import check_header
from resamplr.core.data.pandas_blocks import labels_of, plain_numbers, row_cells, take_rows
from resamplr.core.data.reading import read_series
from resamplr.core.errors import ArgumentError, DataError


class Table(Generic[FrameT]):
    """A pandas or polars frame, read by position, one column at a time, once.

    `trimmed` counts the empty rows that were left off the end of the user's frame.
    """

    trimmed = 0

    def __init__(self, native: FrameT, backend: Backend, *, arg: str = "data") -> None:
        self.native, self.backend, self.n = native, backend, len(native)
        labels = labels_of(native.columns) if backend == "pandas" else native.columns
        if any(isinstance(label, tuple) for label in labels):
            raise DataError(
                f"`{arg}` has a MultiIndex for its columns, such as {shown(labels[0])}.\n"
                'Give each column one name: data.set_axis(data.columns.map("_".join), axis=1).'
            )
        self.names = [str(label) for label in labels]
        self._labels = dict(zip(self.names, labels, strict=True))
        if len(self._labels) < len(labels):
            raise DataError(
                f"`{arg}` has more than one column named {preview(repeats(self.names))}.\n"
                "Rename or drop the copies."
            )
        self._columns: dict[str, Column] = {}

    def __len__(self) -> int:
        return self.n

    def __contains__(self, name: object) -> bool:
        return name in self._labels

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_columns": {}}  # or the data would travel twice

    def hold(self, native: FrameT) -> None:
        """Read from another frame with the same columns from now on."""
        self.native, self._columns = native, {}

    def column(self, name: str, *, arg: str = "data") -> Column:
        """The named column; `arg` is the argument to blame if there is none."""
        if not isinstance(name, str) or name not in self._columns:
            name = self.check_name(name, arg=arg)
            in_pandas = self.backend == "pandas"
            plain = plain_numbers(self.native, self._places[name]) if in_pandas else None
            self._columns[name] = read_series(self.series(name) if plain is None else plain, name)
        return self._columns[name]

    def readable(self, names: Iterable[str]) -> dict[str, Column]:
        """Those of the named columns that are there, and hold plain values."""
        columns = {}
        for name in filter(self.__contains__, names):
            with suppress(DataError):
                columns[name] = self.column(name)
        return columns

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    def check_name(self, name: object, *, arg: str) -> str:
        """`name`, if it is a column."""
        if isinstance(name, str):
            self.check_not_in_index(name, arg=arg)
        return check_column(name, self._labels, arg=arg)

    def check_not_in_index(self, name: str, *, arg: str) -> None:
        """Point to `reset_index` if `name` is a level of the pandas index and not a column."""
        if name not in self and self.backend == "pandas" and name in self.native.index.names:
            raise DataError(
                f"`{arg}` names {name!r}, which is in the index and not a column.\n"
                "Call data.reset_index() first."
            )

    def series(self, name: str) -> Any:
        """The named column as the user's own series."""
        return self.native[self._labels[name]]

    def row(self, place: int) -> list[object]:
        """The numbers and text in one row, with None or NaN where a value is missing.

        A time may come as ``...``, since Python's own times end with the year 9999.
        """
        if self.backend == "pandas":
            return row_cells(self.native, place)
        if not any(dtype.is_temporal() for dtype in self.native.dtypes):
            return list(self.native.row(place))
        return [
            ... if cell.dtype.is_temporal() and not cell.null_count() else cell[0]
            for cell in self.native.slice(place, 1).get_columns()
        ]

    def rows(self, rows: Ints) -> FrameT:
        """The given rows as the user's kind of frame, with their dtypes and labels."""
        if self.backend == "pandas":
            return take_rows(self.native, rows)
        return self.native[rows.astype("uint32")]  # polars would search signed rows for negatives

    def take(self, rows: Ints) -> "Table[FrameT]":
        """The given rows as a table of their own."""
        return Table(self.rows(rows), self.backend)

    def frame(self, columns: Mapping[str, Values]) -> FrameT:
        """A new frame of the user's kind."""
        return make_frame(columns, self.backend)

    def aligned(self, columns: Mapping[str, Values]) -> FrameT:
        """A new frame with a row for each of this one's, under the same pandas labels."""
        frame = self.frame(columns)
        return frame.set_axis(self.native.index) if self.backend == "pandas" else frame

    def beside(self, columns: Mapping[str, Values]) -> FrameT:
        """New columns, followed by those of this frame that they do not replace."""
        kept = [label for name, label in self._labels.items() if name not in columns]
        if self.backend == "polars":
            return self.frame(columns).hstack([self.series(label) for label in kept])
        import pandas as pd

        return pd.concat([self.aligned(columns), self.native[kept]], axis=1)


class Subset(Table):
    """Some rows of a table, which copies only the columns that are read."""

    def __init__(self, whole: Table, rows: Ints) -> None:
        self.whole, self.positions, self.n = whole, rows, len(rows)
        self.backend, self.names, self._labels = whole.backend, whole.names, whole._labels

    @cached_property
    def native(self) -> Frame:
        """The rows as a frame."""
        return self.whole.rows(self.positions)

    def column(self, name: str, *, arg: str = "data") -> Column:
        return self.whole.column(name, arg=arg).take(self.positions)


def backend_of(data: object) -> Backend | None:
    """Which library's frame `data` is, if any."""
    if nw.dependencies.is_pandas_dataframe(data):
        return "pandas"
    if nw.dependencies.is_polars_dataframe(data) or nw.dependencies.is_polars_lazyframe(data):
        return "polars"
    return None


@overload
def as_table(data: Table[FrameT], *, arg: str = ..., allow_empty: bool = ...) -> Table[FrameT]: ...
@overload
def as_table(data: FrameT, *, arg: str = ..., allow_empty: bool = ...) -> Table[FrameT]: ...
def as_table(data: Any, *, arg: str = "data", allow_empty: bool = False) -> Table:
    """Check a user's frame, to be read during this call. What is kept longer needs a `snapshot`."""
    if isinstance(data, Table):
        return data
    backend = backend_of(data)
    if backend is None:
        hint = ""
        if type(data).__name__.endswith("GroupBy"):
            hint = "\nGive the frame itself; metrics and curves group by their argument `by`."
        elif callable(getattr(type(data), "training", None)):
            hint = "\nTake one of its frames, as in split.training()."
        raise ArgumentError(
            f"`{arg}` must be a pandas or polars DataFrame, not {shown(data)}.{hint}"
        )
    if backend == "pandas":
        native = data.copy(deep=False)  # copy-on-write keeps this apart from the original
    else:
        native = data.collect() if nw.dependencies.is_polars_lazyframe(data) else data.clone()
    if not allow_empty and 0 in native.shape:
        raise DataError(
            f"`{arg}` is empty: it has {native.shape[0]} rows and {native.shape[1]} columns.\n"
            "Check the file or the filter that made it."
        )
    table = Table(native, backend, arg=arg)
    if 0 not in native.shape:
        check_header(native, table.names, table.row, arg=arg)
    return table
