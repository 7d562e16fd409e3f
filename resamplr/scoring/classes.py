"""Metrics for predicted classes."""

from resamplr.scoring.kinds import Confusion, class_metric


@class_metric(direction="maximize")
def accuracy(confusion: Confusion) -> float:
    """The share of rows whose class is predicted rightly.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.accuracy.vec(["a", "b", "b", "a"], ["a", "a", "b", "a"])
    0.75
    """
    return confusion.table.trace() / confusion.table.sum()
