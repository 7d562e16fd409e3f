"""Tables that outlive the call that made them, and so must not change with the user's data."""

import sys
from typing import Any

import numpy as np

from resamplr.core.checks import plural
from resamplr.core.data.frames import Frame, FrameT
from resamplr.core.data.last_rows import check_totals, empty_tail
from resamplr.core.data.tables import Table, as_table
from resamplr.core.errors import DataError
from resamplr.core.notes import note

_COPIED_BELOW = 10_000  # rows: shorter columns are copied more quickly all at once


def snapshot(data: FrameT, *, arg: str = "data", trim: bool = False) -> Table[FrameT]:
    """A table to learn from and keep, which no later edit of the frame or its arrays changes.

    With `trim`, it lacks the empty rows at the frame's end, which only some readers of files keep.
    """
    if isinstance(data, Table):
        return data
    table = as_table(data, arg=arg)
    # Before any column is read, whose view would look like another holder of the memory.
    native = _own_pandas(table.native) if table.backend == "pandas" else _own_polars(table.native)
    table.hold(native)
    last = table.row(-1)
    empty = empty_tail(table, last)
    if empty < table.n:
        check_totals(table, table.n - empty - 1, table.row(-empty - 1) if empty else last, arg=arg)
    if trim and empty:
        if empty == table.n:
            raise DataError(f"Every row of `{arg}` is empty.\nCheck the file that it came from.")
        note(f"Left out {plural(empty, 'empty row')} at the end of `{arg}`.", location="data")
        table.n, table.trimmed = table.n - empty, empty
        table.hold(native.head(-empty))
    return table


def _own_polars(frame: Frame) -> Frame:
    """polars takes over NumPy arrays of numbers and times, and cannot say which it has."""
    for place, column in enumerate(frame.get_columns()):
        if (dtype := column.dtype).is_numeric() or dtype.is_temporal():
            joined = column.slice(0, 1).append(column).rechunk(in_place=True)
            frame.replace_column(place, joined.slice(1))
    return frame


def _own_pandas(frame: Frame) -> Frame:
    """Copy-on-write guards against edits of the frame, but not of the arrays behind it.

    Only memory that something else may reach is copied, so a frame read from a file costs nothing.
    """
    import pandas as pd

    shared = [block for block in frame._mgr.blocks if _is_shared(block.values)]
    if len(frame) < _COPIED_BELOW and any(not block.is_extension for block in shared):
        frame, shared = frame.copy(), [b for b in shared if isinstance(b.dtype, pd.ArrowDtype)]
    for place in (place for block in shared for place in block.mgr_locs):
        values = frame.iloc[:, place].copy()
        if isinstance(values.dtype, pd.ArrowDtype):  # whose copy() copies nothing
            values = values.array.take(np.arange(len(frame)))
        frame.isetitem(place, values)
    return frame


def _is_shared(values: Any) -> bool:
    """Whether more than the user's frame and our view of it may hold a block's memory."""
    if not isinstance(values, np.ndarray):
        in_arrow = getattr(values.dtype, "storage", None) == "pyarrow"
        return not in_arrow or values.dtype.kind in "iufmM"  # Arrow builds the rest anew
    if not (isinstance(values.base, np.ndarray) and values.base.flags.owndata):
        return True
    one_view = np.empty(1)[:]
    return sys.getrefcount(values.base) > sys.getrefcount(one_view.base) + 1
