"""Array types, and kernels for blocks, groups and least squares."""

from resamplr.core.arrays import (
    CACHE_CELLS,
    Array,
    Bools,
    Floats,
    Ints,
    bounds_of,
    group_rows,
    row_blocks,
    smallest,
)
from resamplr.core.least_squares import ALIASED_BELOW, least_squares
from resamplr.core.threads import blas_for
from resamplr.splits.units import group_codes, groups_of

__all__ = [
    "ALIASED_BELOW", "CACHE_CELLS", "Array", "Bools", "Floats", "Ints", "blas_for", "bounds_of",
    "group_codes", "group_rows", "groups_of", "least_squares", "row_blocks", "smallest",
]  # fmt: skip
