"""Models of censored times."""

from resamplr.models.survival.forest import *
from resamplr.models.survival.reading import *
from resamplr.models.survival.specs import *
