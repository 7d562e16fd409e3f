"""R formulas, and the design matrices that they describe."""

from resamplr.formula.functions.users import *
