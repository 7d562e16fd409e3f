"""Declaring a recipe step that makes columns from several others."""

from resamplr.recipes.arguments import Count, Flag, Label, Making
from resamplr.recipes.data import Data
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned, Part, as_columns, listing, numbered
from resamplr.recipes.selectors import Selection
from resamplr.recipes.steps.seeds import StepSeed, seed_of

__all__ = [
    "Count", "Data", "Flag", "Label", "Learned", "Making", "Part", "Selection", "StepSeed",
    "as_columns", "declare", "listing", "numbered", "seed_of",
]  # fmt: skip
