"""Stacks: ensembles whose members are weighed by their held-out predictions."""

from resamplr.tuning.stacking.blending import *
from resamplr.tuning.stacking.candidates import *
from resamplr.tuning.stacking.fitted import *
