"""Steps that drop, repeat or invent training rows."""

from resamplr.recipes.steps.rows.sampling import *
