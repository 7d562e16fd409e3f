"""Steps that turn numbers into curves or components."""

from resamplr.recipes.steps.expansions.curves import *
