"""Searches over the settings of models and recipes."""

from resamplr.tuning.search import tune_grid

__all__ = ["tune_grid"]
