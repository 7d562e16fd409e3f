"""Boosted trees: the model, and its engines."""

from resamplr.models.boosting import xgb, lgbm, gradient  # isort: skip  # noqa: F401  in their order
from resamplr.models.boosting.spec import boost_tree

__all__ = ["boost_tree"]
