"""What expressions compute on: columns, matrices, and constants as plain Python values."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from resamplr.core.arrays import Array, Bools, Ints
from resamplr.core.data.columns import Column, text_column
from resamplr.core.data.levels import label_text
from resamplr.core.data.untidy import describe_text
from resamplr.core.errors import FormulaError
from resamplr.core.least_squares import varies

Value: TypeAlias = Any
"""A `Column`, a `Matrix`, or a constant: a float, a bool, a str, None, or a list of them."""


@dataclass(frozen=True, eq=False)
class Matrix(Column):
    """Several numbers per row, as from poly(); `suffixes` end the names of its columns."""

    suffixes: tuple[str, ...] = ()

    def missing(self) -> Bools:
        return np.asarray(np.isnan(self.values).any(axis=1))

    def take(self, rows: Ints | Bools | slice) -> "Matrix":
        return Matrix(self.values[rows], suffixes=self.suffixes)


def numbered_matrix(values: Array) -> Matrix:
    """A matrix whose columns are called 1, 2, 3 and so on."""
    return Matrix(values, suffixes=tuple(str(j + 1) for j in range(values.shape[1])))


def listed(value: Value) -> list[Any]:
    """A constant as a list."""
    if isinstance(value, Column):
        raise FormulaError("a column stands where a constant is needed")
    return value if isinstance(value, list) else [] if value is None else [value]


def is_text(value: Value) -> bool:
    """Whether a value holds labels rather than numbers."""
    if isinstance(value, Column):
        return value.is_nominal
    return any(isinstance(item, str) for item in listed(value))


def labels_of(value: Value) -> list[str]:
    """A constant as the text of levels, without NA."""
    return [label_text(item) for item in listed(value) if item == item]


def numbers(value: Value) -> Array:
    """A value as float64, or an error if it holds text."""
    if isinstance(value, Matrix) and value.values.shape[1] > 1:
        raise FormulaError("a value of several columns stands where one column is needed")
    if is_text(value):
        advice = describe_text(value) if isinstance(value, Column) else ""
        raise FormulaError(
            f"it needs numbers, but was given text or categories. {advice}".strip(" .")
        )
    if value is None:
        raise FormulaError("it needs numbers, but was given NULL")
    return value.values.reshape(-1) if isinstance(value, Column) else np.asarray(value, dtype=float)


def scalar(value: Value, what: str) -> float:
    """A constant that must be one finite number."""
    items = listed(value)
    if len(items) != 1 or isinstance(items[0], str) or not np.isfinite(items[0]):
        raise FormulaError(f"`{what}` must be one number")
    return float(items[0])


def is_constant(low: float, high: float) -> bool:
    """Whether values from `low` to `high` differ by no more than rounding."""
    return not varies(np.asarray(high / 2 - low / 2), np.asarray(high))


def column_of(value: Value) -> Column:
    """A value that must come from the data."""
    if not isinstance(value, Column):
        raise FormulaError("a constant stands where a column is needed")
    return Column(numbers(value)) if isinstance(value, Matrix) else value


def check_recycling(*values: Value) -> bool:
    """Whether any value is a column. R would recycle a longer constant down its rows; we refuse."""
    rowwise = any(isinstance(value, Column) for value in values)
    if rowwise and any(isinstance(value, list) and len(value) != 1 for value in values):
        raise FormulaError(
            "a column is combined with several constants at once. To test for any of them, use %in%"
        )
    return rowwise


def spread(value: Value, n: int) -> Column:
    """A column as it is, or a single constant repeated down `n` rows."""
    if isinstance(value, Column):
        return value
    if len(items := listed(value)) != 1:
        raise FormulaError(f"it gives {len(items)} constants, where a value for each row is needed")
    if not isinstance(items[0], str | int | float):
        raise FormulaError("it gives no value for the rows")
    if isinstance(items[0], str):
        return text_column(items).take(np.zeros(n, dtype=np.intp))
    return Column(
        np.full(n, float(items[0])), "logical" if isinstance(items[0], bool) else "number"
    )
