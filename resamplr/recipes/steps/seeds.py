"""The seeds of steps that draw at random."""

from typing import Annotated

import numpy as np

from resamplr.core.checks import check_count
from resamplr.recipes.arguments import Checked
from resamplr.recipes.data import Data


def _check_seed(value: object, *, arg: str) -> int:
    """A whole number; or, since some of R's steps take several, the first of a list."""
    first = value[0] if isinstance(value, list | tuple | np.ndarray) and len(value) else value
    return check_count(first, arg=arg, minimum=0)


StepSeed = Annotated[int, Checked(_check_seed)]


def seed_of(data: Data, seed: int | None) -> int:
    """A step's own seed if it has one, and otherwise that of `prep` or of the fit."""
    return (data.seed if seed is None else seed) % 2**32
