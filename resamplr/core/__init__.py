"""Errors, argument checks, frames, levels and random streams."""

from resamplr.core.errors import (
    ArgumentError,
    ColumnError,
    DataError,
    FormulaError,
    LimitError,
    MissingExtraError,
    ModelError,
    ResamplrError,
    ResamplrWarning,
)
from resamplr.core.generics import augment, autoplot, fit, glance, predict, tidy
from resamplr.core.limits import set_limits
from resamplr.core.notes import note
from resamplr.core.placeholder import tune
from resamplr.core.streams import set_seed

__all__ = [
    "ArgumentError",
    "ColumnError",
    "DataError",
    "FormulaError",
    "LimitError",
    "MissingExtraError",
    "ModelError",
    "ResamplrError",
    "ResamplrWarning",
    "augment",
    "autoplot",
    "fit",
    "glance",
    "note",
    "predict",
    "set_limits",
    "set_seed",
    "tidy",
    "tune",
]
