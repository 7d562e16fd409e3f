"""Limits that refuse a request which could not fit in memory, before any of it is built."""

from resamplr.core.checks import check_count, verb
from resamplr.core.errors import LimitError

__all__ = ["set_limits"]

LIMITS = {
    "resamples": 10_000_000,
    "terms": 10_000,
    "columns": 20_000,
    "cells": 1_000_000_000,
    "sparse_columns": 500_000,
}


@verb
def set_limits(
    *,
    resamples: int | None = None,
    terms: int | None = None,
    columns: int | None = None,
    cells: int | None = None,
    sparse_columns: int | None = None,
) -> dict[str, int]:
    """Raise or lower the limits on a request's size, and return those that held before.

    Parameters
    ----------
    resamples : int, initially 10,000,000
        Splits in one rset.
    terms : int, initially 10,000
        Terms that a formula may expand to.
    columns : int, initially 20,000
        Columns of a design matrix.
    cells : int, initially 1,000,000,000
        Cells of any one matrix, tensor or result; a cell takes 8 bytes.
    sparse_columns : int, initially 500,000
        Columns that one text may be counted into.

    Examples
    --------
    >>> import resamplr as rs
    >>> before = rs.set_limits(terms=50_000)
    >>> rs.set_limits(**before)["terms"]
    50000
    """
    before = dict(LIMITS)
    given = {
        "resamples": resamples,
        "terms": terms,
        "columns": columns,
        "cells": cells,
        "sparse_columns": sparse_columns,
    }
    LIMITS.update({k: check_count(v, arg=k) for k, v in given.items() if v is not None})
    return before


def check_limit(limit: str, size: int, *, what: str, fix: str) -> None:
    """Refuse `what` if its `size` is past the named limit."""
    if size > LIMITS[limit]:
        raise LimitError(
            f"{what} would have {size:,} {limit}, past the limit of {LIMITS[limit]:,}.\n"
            f"{fix}, or raise the limit with set_limits({limit}=...)."
        )
