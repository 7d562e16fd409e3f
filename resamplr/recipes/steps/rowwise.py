"""Running users' code, which must give a row the same value whatever rows come with it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np

from resamplr.core.arrays import Array, Ints
from resamplr.core.data.columns import Column
from resamplr.core.data.reading import read_vector
from resamplr.core.errors import DataError, ResamplrError
from resamplr.core.notes import gathering
from resamplr.formula.functions.registry import stage
from resamplr.recipes.learned import as_columns

_ALONE = 12


@contextmanager
def foreign(what: str) -> Iterator[None]:
    """Report any failure of a user's function or another library as a fault of the step."""
    try:
        yield
    except (ResamplrError, MemoryError):
        raise
    except Exception as error:
        raise DataError(f"{what} failed with {type(error).__name__}: {error}") from error


def rowwise(
    compute: Callable[[Ints], list[Column]], inputs: Sequence[Column], n: int, what: str, fix: str
) -> list[Column]:
    """What `compute` makes of all `n` positions, if every row comes out the same in other company.

    Each half is tried backwards, and then single rows: those that a cap, a rank or a fill would
    touch. This is done on every call, since new rows may set off what the training rows did not.
    """
    every = np.arange(n)
    made = compute(every)
    if wrong := [len(column) for column in made if len(column) != n]:
        raise DataError(f"{what} has {wrong[0]:,} values for {n:,} rows. It needs one for each.")
    if n < 2:
        return made
    alone = every if n <= _ALONE else list(dict.fromkeys(islice(_telling(inputs, made), _ALONE)))
    slack = [1e-6 * _spread(column) for column in made]  # some libraries compute in 32 bits
    with gathering():
        for rows in (*np.array_split(every[::-1], 2), *np.reshape(alone, (-1, 1))):
            again = compute(rows)
            if len(again) != len(made) or not all(
                map(same, again, (column.take(rows) for column in made), slack)
            ):
                raise DataError(
                    f"{what} in a row depends on other rows, so one new row could change "
                    f"the prediction for another.\n{fix}"
                )
    return made


def plain_values(column: Column) -> Array:
    """A copy of a column for users' code: numbers, or labels."""
    return column.labels() if column.is_nominal else column.values.copy()


@stage
def users_step(name: str, function: Callable[[Array], Any], n: int, column: Column) -> list[Column]:
    """What a user's function makes of a column's values."""

    def compute(rows: Ints) -> list[Column]:
        with foreign(f"Applying it to {name!r}"):
            result = function(plain_values(column.take(rows)))
            if np.ndim(result) == 2:
                return as_columns(np.asarray(result))
            return [read_vector(result, "the result")]

    fix = "Compute means, ranks and the like from the training values, outside the inner function."
    return rowwise(compute, [column], n, f"The result for {name!r}", fix)


def same(one: Column, other: Column, slack: float = 0) -> bool:
    """Whether two columns hold the same values, but for rounding."""
    if len(one) != len(other):
        return False
    if one.is_nominal or other.is_nominal:
        return np.array_equal(one.labels(), other.labels())
    one = one.conform(other.kind, "") if one.kind in ("date", "datetime") else one
    return np.allclose(one.values, other.values, rtol=1e-12, atol=slack, equal_nan=True)


def _spread(column: Column) -> float:
    values = column.values[np.isfinite(column.values)]
    return float(np.median(np.abs(values - np.median(values)))) if len(values) else 0.0


def _telling(inputs: Sequence[Column], made: Sequence[Column]) -> Iterator[int]:
    yield from _extremes(made[:2])
    yield from (int(gaps.argmax()) for column in inputs if (gaps := column.missing()).any())
    yield from _extremes(inputs)


def _extremes(columns: Sequence[Column]) -> Iterator[int]:
    for column in columns:
        if len(known := np.flatnonzero(~column.missing())):
            yield from known[[column.values[known].argmin(), column.values[known].argmax()]]
