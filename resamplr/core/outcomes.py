"""What a model predicts: a number, or one of some classes."""

from dataclasses import dataclass

import numpy as np

from resamplr.core.arrays import Array
from resamplr.core.data.columns import Column, Kind


@dataclass(frozen=True)
class Outcome:
    """The outcome's name and, for classes, their levels and which is the event of interest.

    Values of an outcome travel as float64: numbers, or codes into `levels`; NaN is missing.
    """

    name: str
    levels: tuple[str, ...] = ()
    kind: Kind = "number"

    @classmethod
    def of_classes(cls, name: str, column: Column) -> "Outcome | None":
        """The classes of text, categories, Booleans or 0 and 1; None for other numbers."""
        if column.is_nominal:
            return cls(name, column.levels, "ordered" if column.kind == "ordered" else "factor")
        if column.kind == "logical":
            return cls(name, ("FALSE", "TRUE"), "logical")
        values = column.values
        if (
            column.is_numeric
            and values.ndim == 1
            and not ((values != 0) & (values != 1) & (values == values)).any()
        ):
            return cls(name, ("0", "1"), "integer")
        return None

    @property
    def event(self) -> int:
        """The code of the default event: True or 1, and otherwise the first level."""
        return int(self.kind in ("logical", "integer"))

    def encode(self, column: Column) -> Array:
        """A column's values in this outcome's coding."""
        if not self.levels or (self.event and not column.is_nominal):
            return column.values
        codes = column.as_factor().recode(self.levels).values
        return np.where(codes < 0, np.nan, codes)

    def decode(self, values: Array) -> Column:
        """Coded values as a column of the user's own kind."""
        if not self.levels or self.event:
            return Column(values, self.kind)
        return Column(np.nan_to_num(values, nan=-1).astype(np.int32), self.kind, self.levels, True)
