"""Searches over the settings of models and recipes."""

from resamplr.tuning.catalogue import *
from resamplr.tuning.choosing import *
from resamplr.tuning.dials import *
from resamplr.tuning.extracts import *
from resamplr.tuning.figures import *
from resamplr.tuning.final import *
from resamplr.tuning.grids import *
from resamplr.tuning.ranges import *
from resamplr.tuning.searches import *
from resamplr.tuning.selection import *
from resamplr.tuning.stacking import *
