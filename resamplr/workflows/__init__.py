"""A preprocessor and a model as one, and sets of them."""

from resamplr.workflows.stages import *
