"""Reading a pandas or polars frame by position, and giving back one of the same type."""

from resamplr.core.data.columns import Column, text_column
from resamplr.core.data.frames import Backend, Frame, FrameT, Values, make_frame, repeat_values
from resamplr.core.data.levels import label_text
from resamplr.core.data.reading import read_vector
from resamplr.core.data.stacking import stack
from resamplr.core.data.tables import Table, as_table, backend_of

__all__ = [
    "Backend", "Column", "Frame", "FrameT", "Table", "Values", "as_table", "backend_of",
    "label_text", "make_frame", "read_vector", "repeat_values", "stack", "text_column",
]  # fmt: skip
