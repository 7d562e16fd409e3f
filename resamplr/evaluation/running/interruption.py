"""Keeping the finished part of a run that Ctrl-C stopped."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from resamplr.core.errors import ResamplrError

__all__ = ["interrupted"]

_kept: list[Callable[[], Any]] = []


@contextmanager
def salvaging(so_far: Callable[[], Any]) -> Iterator[None]:
    """If the block is interrupted, `interrupted` will return `so_far()`. The outermost wins."""
    try:
        yield
    except KeyboardInterrupt as stop:
        _kept[:] = [so_far]
        if not getattr(stop, "__notes__", None):
            stop.add_note("resamplr.interrupted() returns the resamples that had finished.")
        raise


def interrupted() -> Any:
    """What the last run that Ctrl-C stopped had finished: its results, or the frame of `map`.

    Examples
    --------
    >>> import resamplr as rs
    >>> def impatient(split):
    ...     if split.ids["id"] == "Fold3":
    ...         raise KeyboardInterrupt
    ...     return len(split.out_id)
    >>> try:
    ...     rs.vfold_cv(rs.datasets.penguins(), v=4, seed=1).map(impatient)
    ... except KeyboardInterrupt:
    ...     print(rs.interrupted())
          id  value
    0  Fold1     86
    1  Fold2     86
    """
    if not _kept:
        raise ResamplrError("No run has been interrupted in this process.")
    return _kept[0]()
