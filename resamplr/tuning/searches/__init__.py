"""The ways to search: a grid, a race, or one candidate after another."""

from resamplr.tuning.searches.grid import *
