"""Resampling schemes: row positions into one shared frame."""

from resamplr.splits.blocks import block_bootstraps, block_vfold_cv, stationary_bootstraps
from resamplr.splits.groups import (
    group_bootstraps,
    group_initial_split,
    group_mc_cv,
    group_vfold_cv,
)
from resamplr.splits.manual import make_splits, manual_rset
from resamplr.splits.nested import nested_cv
from resamplr.splits.panel import panel_cv
from resamplr.splits.random import (
    apparent,
    bootstraps,
    initial_split,
    loo_cv,
    mc_cv,
    permutations,
    vfold_cv,
)
from resamplr.splits.rework import reshuffle_rset, reverse_splits
from resamplr.splits.rset import Rset
from resamplr.splits.sliding import (
    initial_time_split,
    rolling_origin,
    sliding_index,
    sliding_period,
    sliding_window,
)
from resamplr.splits.spatial import clustering_cv, spatial_block_cv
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
from resamplr.splits.strata import make_strata
from resamplr.splits.three_way import (
    group_initial_validation_split,
    initial_validation_split,
    initial_validation_time_split,
    validation_set,
)

__all__ = [
    "Rset",
    "Split",
    "ValidationSplit",
    "analysis",
    "apparent",
    "assessment",
    "block_bootstraps",
    "block_vfold_cv",
    "bootstraps",
    "clustering_cv",
    "complement",
    "group_bootstraps",
    "group_initial_split",
    "group_initial_validation_split",
    "group_mc_cv",
    "group_vfold_cv",
    "initial_split",
    "initial_time_split",
    "initial_validation_split",
    "initial_validation_time_split",
    "loo_cv",
    "make_splits",
    "make_strata",
    "manual_rset",
    "mc_cv",
    "nested_cv",
    "panel_cv",
    "permutations",
    "reshuffle_rset",
    "reverse_splits",
    "rolling_origin",
    "sliding_index",
    "sliding_period",
    "sliding_window",
    "spatial_block_cv",
    "stationary_bootstraps",
    "testing",
    "training",
    "validation",
    "validation_set",
    "vfold_cv",
]
