"""Steps that make, change or encode the levels of categories."""

from resamplr.recipes.steps.levels.dummies import *
