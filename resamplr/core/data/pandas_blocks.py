"""Reading a pandas frame by its blocks, where pandas' own checks would cost more than the work.

With `snapshots`, this is all that leans on pandas' private names.
"""

from typing import Any

import numpy as np

from resamplr.core.arrays import Array, Ints
from resamplr.core.data.frames import Frame


def labels_of(index: Any) -> list[Any]:
    """``index.tolist()``. Arrow lists its own text twenty times as fast."""
    in_arrow = getattr(index.dtype, "storage", None) == "pyarrow"
    return index.array.__arrow_array__().to_pylist() if in_arrow else index.tolist()


def plain_numbers(frame: Frame, place: int) -> Array | None:
    """A read-only view of a column, if it holds NumPy's own numbers."""
    values = frame._get_column_array(place)
    if type(values) is not np.ndarray or values.dtype.char not in "bhilfd":
        return None
    (view := values.view()).flags.writeable = False
    return view


def row_cells(frame: Frame, place: int) -> list[object]:
    """The cells of one row, with None or NaN for what is missing and ``...`` for a time."""
    import pandas as pd

    cells: list[object] = [None] * frame.shape[1]
    for block in frame._mgr.blocks:
        values = block.values
        if values.dtype.kind in "mM":
            times = values[[place]] if values.ndim == 1 else values[:, place]
            found = [None if gap else ... for gap in pd.isna(times)]
        else:
            found = [values[place]] if values.ndim == 1 else values[:, place].tolist()
        for column, cell in zip(block.mgr_locs.as_array.tolist(), found, strict=True):
            cells[column] = None if cell is pd.NA or cell is pd.NaT else cell
    return cells


def take_rows(frame: Frame, rows: Ints) -> Frame:
    """``frame.take(rows)``, for positions that count from 0."""
    import pandas as pd
    from pandas.api.internals import create_dataframe_from_blocks

    if type(frame) is not pd.DataFrame:  # a subclass has its own way to make itself
        return frame.take(rows)
    index, rows = frame.index, rows.astype(np.intp)
    blocks = [(_taken(b.values, rows), b.mgr_locs.as_array) for b in frame._mgr.blocks]
    counts = type(index) is pd.RangeIndex and (index.start, index.step) == (0, 1)
    labels = pd.Index(rows, name=index.name, copy=False) if counts else index.take(rows)
    return create_dataframe_from_blocks(blocks, labels, frame.columns.view()).__finalize__(frame)


def _taken(values: Any, rows: Ints) -> Any:
    return values.take(rows, axis=1) if values.ndim == 2 else values.take(rows)
