"""Resampling schemes: row positions into one shared frame."""

from resamplr.splits.manual import make_splits, manual_rset
from resamplr.splits.random import bootstraps, initial_split, loo_cv, mc_cv, vfold_cv
from resamplr.splits.rset import Rset
from resamplr.splits.split import Split, analysis, assessment, testing, training

__all__ = [
    "Rset",
    "Split",
    "analysis",
    "assessment",
    "bootstraps",
    "initial_split",
    "loo_cv",
    "make_splits",
    "manual_rset",
    "mc_cv",
    "testing",
    "training",
    "vfold_cv",
]
