"""A dict as a table of one row, which is read without building a frame."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from resamplr.core.checks import import_extra, shown
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Backend, Frame, Values
from resamplr.core.data.levels import label_text
from resamplr.core.data.reading import read_vector
from resamplr.core.data.tables import Table, as_table
from resamplr.core.errors import DataError


class OneRow(Table):
    """Frames that are made from it are of the kind `backend`."""

    def __init__(self, cells: Mapping[Any, object], backend: Backend) -> None:
        self.cells, self.backend, self.n = cells, backend, 1
        self._labels = {str(label): label for label in cells}
        self.names = list(self._labels)

    @cached_property
    def native(self) -> Frame:
        """The row as a frame."""
        return import_extra(self.backend, extra=self.backend).DataFrame([dict(self.cells)])

    def check_not_in_index(self, name: str, *, arg: str) -> None:
        return

    def column(self, name: str, *, arg: str = "data") -> Column:
        cell = self.cells[self._labels[self.check_name(name, arg=arg)]]
        if isinstance(cell, float):
            return Column(np.array([cell]))
        if type(cell) is int and abs(cell) < 2**53:
            return Column(np.array([float(cell)]), "integer")
        if isinstance(cell, str):
            return Column(np.zeros(1, dtype=np.int32), "text", (label_text(cell),))
        if hasattr(cell, "__len__"):
            raise DataError(
                f"A dict stands for one row, but its {name!r} is {shown(cell)}.\n"
                "Give one value for each column, or a frame for many rows."
            )
        return read_vector([cell], name)

    def aligned(self, columns: Mapping[str, Values]) -> Frame:
        return self.frame(columns)


def new_rows(new_data: object, backend: Backend) -> Table:
    """The rows to predict: a frame, or a dict of one row's values."""
    if isinstance(new_data, Mapping):
        return OneRow(new_data, backend)
    return as_table(new_data, arg="new_data", allow_empty=True)
