"""Percentile intervals and permutation p-values, from resampled values."""

from resamplr.inference.tails import interval_columns, percentile_limits, permutation_columns

__all__ = ["interval_columns", "percentile_limits", "permutation_columns"]
