"""Steps that fill in missing values."""

from resamplr.recipes.steps.imputation.modelled import *
from resamplr.recipes.steps.imputation.simple import *
