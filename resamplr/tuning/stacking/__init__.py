"""Stacks: ensembles whose members are weighed by their held-out predictions."""

from resamplr.tuning.stacking.blending import (
    ModelStack,
    blend_predictions,
    collect_parameters,
    fit_members,
)
from resamplr.tuning.stacking.candidates import DataStack, add_candidates, stacks
from resamplr.tuning.stacking.fitted import FittedStack

__all__ = [
    "DataStack",
    "FittedStack",
    "ModelStack",
    "add_candidates",
    "blend_predictions",
    "collect_parameters",
    "fit_members",
    "stacks",
]
