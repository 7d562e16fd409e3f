"""Steps that drop or repeat rows."""

import math
from collections.abc import Callable
from typing import Annotated

import numpy as np

from resamplr.core.arrays import Ints, group_rows
from resamplr.core.checks import preview
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.limits import check_limit
from resamplr.formula.functions.registry import stage
from resamplr.recipes.arguments import Checked, Size
from resamplr.recipes.data import Data
from resamplr.recipes.declaring import Seeds, declare
from resamplr.recipes.learned import Learned
from resamplr.recipes.selectors import Selection
from resamplr.recipes.steps.seeds import StepSeed, seed_of
from resamplr.scoring.outcomes import Classes

__all__ = ["step_downsample", "step_naomit", "step_upsample"]


def _check_skipped(value: object, *, arg: str) -> bool:
    raise ArgumentError(
        f"`{arg}` must stay True, since sampling new rows would distort what is measured on them.\n"
        "To see the sampled training rows, call juice()."
    )


AlwaysSkipped = Annotated[bool, Checked(_check_skipped)]


@declare(rewrites=False)
def step_naomit(
    data: Data, /, *columns: Selection, skip: bool = True, id: str | None = None
) -> Learned:
    """Drop the training rows with a missing value in any of these columns.

    With ``skip=False``, `bake` drops new rows too, and a model gives them missing predictions.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_naomit(rs.all_predictors()).prep().juice().shape
    (342, 7)
    """
    return Learned(rows=_complete_rows(columns))


@declare(rewrites=False, seeds=Seeds(after_id=True))
def step_downsample(
    data: Data,
    /,
    *columns: Selection,
    under_ratio: Size = 1,
    seed: StepSeed | None = None,
    skip: AlwaysSkipped = True,
    id: str | None = None,
) -> Learned:
    """Drop training rows at random, until no class has over `under_ratio` times the rarest's.

    New rows are never touched. Without a `seed`, that of `prep` or of the fit serves.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_downsample("species").prep().juice()["species"].value_counts().tolist()
    [68, 68, 68]
    """
    return _balanced(data, columns, min, under_ratio, seed)


@declare(rewrites=False, seeds=Seeds(after_id=True))
def step_upsample(
    data: Data,
    /,
    *columns: Selection,
    over_ratio: Size = 1,
    seed: StepSeed | None = None,
    skip: AlwaysSkipped = True,
    id: str | None = None,
) -> Learned:
    """Repeat training rows at random, until each class has `over_ratio` times the commonest's.

    New rows are never touched. Without a `seed`, that of `prep` or of the fit serves.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_upsample("species").prep().juice()["species"].value_counts().tolist()
    [152, 152, 152]
    """
    return _balanced(data, columns, max, over_ratio, seed)


@stage
def _complete_rows(names: tuple[str, ...], data: Data) -> Ints:
    missing = np.zeros(len(data), dtype=bool)
    for name in data.columns.keys() & names:
        missing |= data[name].missing()
    return np.flatnonzero(~missing)


def rows_by_class(data: Data, names: tuple[str, ...]) -> tuple[Ints, dict[str, Ints]]:
    """The rows with no class, and those of each class that the one chosen column holds."""
    if len(names) != 1:
        raise ArgumentError(f"It needs one column of classes, not {preview(names) or 'none'}.")
    if Classes.read(names[0], data[names[0]]) is None:
        raise DataError(
            f"It needs classes, but column {names[0]!r} holds {data[names[0]].holds}.\n"
            "If they stand for classes, make the column categorical."
        )
    classes = data[names[0]].as_factor().drop_unused()
    unlabelled, *groups = group_rows(classes.values + 1, len(classes.levels) + 1)
    return unlabelled, dict(zip(classes.levels, groups, strict=True))


def _balanced(
    data: Data, names: tuple[str, ...], extreme: Callable[..., int], ratio: float, seed: int | None
) -> Learned:
    """Bring classes down (`min`) or up (`max`) to a size. Rows with no class stay as they are."""
    unlabelled, classes = rows_by_class(data, names)
    groups = list(classes.values())
    size = math.floor(extreme(map(len, groups), default=0) * ratio)
    sizes = [extreme(len(rows), size) for rows in groups]
    check_limit("cells", sum(sizes) * len(data.columns), what="The sample", fix="Lower the ratio")
    random = np.random.default_rng(seed_of(data, seed))
    drawn = [
        random.choice(rows, wanted, replace=False)
        if wanted < len(rows)
        else np.append(rows, random.choice(rows, wanted - len(rows)))
        for rows, wanted in zip(groups, sizes, strict=True)
    ]
    return Learned(training=data.take(np.sort(np.concatenate([unlabelled, *drawn]))))
