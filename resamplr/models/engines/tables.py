"""Parts that many engines' `tidy` and `glance` tables have."""

from collections.abc import Sequence

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.data.frames import Values


def by_class(
    column: str, levels: Sequence[str], codes: Ints, terms: Sequence[str]
) -> dict[str, Values]:
    """The labels of a row for each term of each of the classes `codes`."""
    return {column: [levels[code] for code in codes for _ in terms], "term": [*terms] * len(codes)}


def spread(values: Floats, kept: Ints, count: int, gap: float = np.nan) -> Floats:
    """The values of the columns `kept` of so many, with `gap` for the aliased ones."""
    every = np.full(count, gap, dtype=float)
    every[kept] = values
    return every


def criteria(log_likelihood: float, parameters: int, n: int) -> dict[str, float]:
    """A log likelihood with its AIC and BIC."""
    return {
        "logLik": log_likelihood,
        "AIC": 2 * (parameters - log_likelihood),
        "BIC": parameters * np.log(n) - 2 * log_likelihood,
    }
