"""The ways to search: a grid, a race, or one candidate after another."""

from resamplr.tuning.searches.acquisition import *
from resamplr.tuning.searches.annealing import *
from resamplr.tuning.searches.bayes import *
from resamplr.tuning.searches.grid import *
from resamplr.tuning.searches.sets import *
