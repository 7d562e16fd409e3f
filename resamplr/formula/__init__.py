"""R formulas, and the design matrices that they describe."""

from resamplr.formula.functions.users import *
from resamplr.formula.matrices import *
