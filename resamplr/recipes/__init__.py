"""Recipes: preprocessing steps that learn from analysis rows alone."""

from resamplr.recipes.prepared import *
from resamplr.recipes.roles import *
from resamplr.recipes.selectors import *
from resamplr.recipes.specification import *
from resamplr.recipes.steps import *
from resamplr.recipes.text import *
