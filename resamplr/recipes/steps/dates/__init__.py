"""Steps that read the calendar and the clock."""

from resamplr.recipes.steps.dates.parts import *
