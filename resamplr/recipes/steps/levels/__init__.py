"""Steps that make, change or encode the levels of categories."""

from resamplr.recipes.steps.levels.bins import *
from resamplr.recipes.steps.levels.conversions import *
from resamplr.recipes.steps.levels.dummies import *
from resamplr.recipes.steps.levels.likelihood import *
