"""Intervals, comparisons and the leakage audit."""

__all__: list[str] = []
