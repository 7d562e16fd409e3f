"""A preprocessor and a model as one, and sets of them."""

from resamplr.workflows.sets import *
from resamplr.workflows.single import *
from resamplr.workflows.variables import *
