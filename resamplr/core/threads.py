"""Keeping BLAS to one thread where its threads cost more than they give."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from resamplr.core.arrays import BLOCK_ROWS

_THREADED_FROM = 2e9


@cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401  SciPy's own BLAS must be loaded to be found
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def blas_for(operations: float) -> AbstractContextManager[Any]:
    """A context for matrix products of about so many `operations` each."""
    if operations >= _THREADED_FROM:
        return nullcontext()
    return _controller().limit(limits=1, user_api="blas")


def blas_for_design(rows: int, columns: int) -> AbstractContextManager[Any]:
    """`blas_for` the cross-products of a design, which are summed a block of rows at a time."""
    return blas_for(columns**2 * min(rows, BLOCK_ROWS))
