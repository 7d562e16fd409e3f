"""Steps that drop, repeat or invent training rows."""

from resamplr.recipes.steps.rows.conditions import *
from resamplr.recipes.steps.rows.sampling import *
from resamplr.recipes.steps.rows.synthetic import *
