"""The step that keeps the rows which meet some conditions."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numpy as np

from resamplr.core.arrays import Ints
from resamplr.core.checks import preview, shown
from resamplr.core.errors import ArgumentError, ColumnError, DataError
from resamplr.formula.functions.registry import stage
from resamplr.recipes.arguments import Checked
from resamplr.recipes.data import Data
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned, Part, listing
from resamplr.recipes.steps.expressions import learn_column

__all__ = ["step_filter"]


def _check_some(value: Sequence[object], *, arg: str) -> tuple[object, ...]:
    if not value:
        raise ArgumentError('Give it a condition, as in step_filter("x > 0").')
    return tuple(value)


@declare(rewrites=False)
def step_filter(
    data: Data,
    /,
    *conditions: Annotated[str | Callable[..., Any], Checked(_check_some)],
    skip: bool = True,
    id: str | None = None,
) -> Learned:
    """Keep the training rows for which all the conditions are true; see `step_mutate` for those.

    With ``skip=False``, `bake` drops new rows too, and a model gives them missing predictions.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_filter("body_mass_g > 5000", "sex == 'female'").prep().juice().shape
    (5, 7)
    """
    texts, parts = [item if isinstance(item, str) else shown(item) for item in conditions], []
    for text, condition in zip(texts, conditions, strict=True):
        part, column, _ = learn_column(text, condition, data)
        if column.kind != "logical":
            raise DataError(
                f"The condition {text} gives {column.holds}, not True and False.\n"
                'Write a comparison, as in "x > 0".'
            )
        parts.append(part)
    return Learned(rows=_meeting(tuple(parts)), tidy=listing(terms=texts))


@stage
def _meeting(conditions: Sequence[Part], data: Data) -> Ints:
    kept = np.ones(len(data), dtype=bool)
    for part in conditions:
        if absent := [name for name in part.reads if name not in data.columns]:
            raise ColumnError(
                f"The new data lacks {preview(absent)}, which step_filter() needs.\n"
                "Set skip=True on it, to filter training rows only."
            )
        kept &= part.compute(len(data), *(data[name] for name in part.reads))[0].values == 1
    return np.flatnonzero(kept)
