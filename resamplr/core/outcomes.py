"""What a model predicts: a number, or one of some classes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from resamplr.core.arrays import Array
from resamplr.core.data.columns import Column, Kind

_TRUE, _FALSE = ("1", "1.0", "true", "t"), ("0", "0.0", "false", "f", "-1", "-1.0")


def as_flag(level: str) -> bool | None:
    """Whether a level spells True or 1, or False or 0; None if it spells neither."""
    text = level.strip().casefold()
    return True if text in _TRUE else False if text in _FALSE else None


@dataclass(frozen=True)
class Outcome:
    """The outcome's name and, for classes, their levels and which is the event of interest.

    Values of an outcome travel as float64: numbers, or codes into `levels`; NaN is missing.
    """

    name: str
    levels: tuple[str, ...] = ()
    kind: Kind = "number"
    named_event: int | None = None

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

    @cached_property
    def event(self) -> int:
        """The code of the class that the user named, else of True or 1, else of the first level."""
        if self.named_event is not None:
            return self.named_event
        return int([as_flag(level) for level in self.levels[:3]] == [False, True])

    @property
    def is_coded(self) -> bool:
        """Whether the user's own values are the codes: 0 and 1, or Booleans."""
        return self.kind in ("logical", "integer")

    @cached_property
    def prob_names(self) -> list[str]:
        """Each class's column of probabilities. That of a level "class" ends in an underscore."""
        spare = "class_"
        while spare in self.levels:
            spare += "_"
        return [f".pred_{spare if level == 'class' else level}" for level in self.levels]

    def encode(self, column: Column) -> Array:
        """A column's values in this outcome's coding."""
        if not self.levels or (self.is_coded and not column.is_nominal):
            return column.values
        codes = column.as_factor().recode(self.levels).values
        return np.where(codes < 0, np.nan, codes)

    def decode(self, values: Array) -> Column:
        """Coded values as a column of the user's own kind."""
        if not self.levels or self.is_coded:
            return Column(values, self.kind)
        return Column(np.nan_to_num(values, nan=-1).astype(np.int32), self.kind, self.levels, True)
