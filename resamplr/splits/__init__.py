"""Resampling schemes: row positions into one shared frame."""

from resamplr.splits.manual import make_splits, manual_rset
from resamplr.splits.random import bootstraps, initial_split, loo_cv, mc_cv, vfold_cv
from resamplr.splits.rset import Rset
from resamplr.splits.split import (
    Split,
    ValidationSplit,
    analysis,
    assessment,
    complement,
    testing,
    training,
    validation,
)

__all__ = [
    "Rset",
    "Split",
    "ValidationSplit",
    "analysis",
    "assessment",
    "bootstraps",
    "complement",
    "initial_split",
    "loo_cv",
    "make_splits",
    "manual_rset",
    "mc_cv",
    "testing",
    "training",
    "validation",
    "vfold_cv",
]
