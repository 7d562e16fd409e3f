"""Tables that outlive the call that made them, and so must not change with the user's data."""

import sys
from functools import cache

import numpy as np

from resamplr.core.checks import plural
from resamplr.core.data.frames import Frame, FrameT
from resamplr.core.data.misread import check_totals, empty_tail
from resamplr.core.data.tables import Table, as_table
from resamplr.core.errors import DataError
from resamplr.core.notes import note

_COPIED_BELOW = 10_000  # rows: to copy a shorter column is quicker than to ask who else holds it


def snapshot(data: FrameT, *, arg: str = "data", trim: bool = False) -> Table[FrameT]:
    """A table to learn from and keep, which no later edit of the frame or its arrays changes.

    With `trim`, it lacks the empty rows at the frame's end, which only some readers of files keep.
    """
    if isinstance(data, Table):
        return data
    table = as_table(data, arg=arg)
    last = table.row(-1)
    empty = empty_tail(table, last)
    if empty < table.n:
        check_totals(table, table.n - empty - 1, table.row(-empty - 1) if empty else last, arg=arg)
    native = _own_pandas(table.native) if table.backend == "pandas" else _own_polars(table.native)
    if trim and empty:
        if empty == table.n:
            raise DataError(f"Every row of `{arg}` is empty.\nCheck the file that it came from.")
        note(f"Left out {plural(empty, 'empty row')} at the end of `{arg}`.", location="data")
        native, table.n, table.trimmed = native.head(-empty), table.n - empty, empty
    table.hold(native)
    return table


def _own_polars(frame: Frame) -> Frame:
    """polars takes over NumPy arrays of numbers and times, and cannot say which it has."""
    import polars as pl

    plain = frame.select(pl.selectors.numeric() | pl.selectors.temporal())
    return frame.with_columns(pl.concat([plain, plain[:1]], rechunk=True)[: len(frame)])


def _own_pandas(frame: Frame) -> Frame:
    """Copy-on-write guards against edits of the frame, but not of the arrays behind it."""
    import pandas as pd

    if len(frame) < _COPIED_BELOW:
        frame = frame.copy()
        if not any(isinstance(dtype, pd.ArrowDtype) for dtype in frame.dtypes.tolist()):
            return frame
    for place, dtype in enumerate(frame.dtypes.tolist()):
        if isinstance(dtype, pd.ArrowDtype):  # whose copy() copies nothing
            frame.isetitem(place, frame.iloc[:, place].array.take(np.arange(len(frame))))
        elif getattr(dtype, "storage", None) != "pyarrow" and (
            not isinstance(dtype, np.dtype) or _holders(frame, place) > _fewest_holders()
        ):
            frame.isetitem(place, frame.iloc[:, place].copy())
    return frame


def _holders(frame: Frame, place: int) -> float:
    """How many references there are to the memory behind a NumPy column, if that can be told."""
    owner = frame.iloc[:, place].to_numpy().base
    return (
        sys.getrefcount(owner) if isinstance(owner, np.ndarray) and owner.base is None else np.inf
    )


@cache
def _fewest_holders() -> float:
    """What `_holders` gives where only a frame and its shallow copy can reach the memory."""
    import pandas as pd

    private = pd.DataFrame({"x": [0.0]})
    return _holders(private.copy(deep=False), 0)
