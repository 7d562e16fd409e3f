"""Steps that read the calendar and the clock."""

from resamplr.recipes.steps.dates.cycles import *
from resamplr.recipes.steps.dates.holidays import *
from resamplr.recipes.steps.dates.lags import *
from resamplr.recipes.steps.dates.parts import *
