"""Recipes: preprocessing steps that learn from analysis rows alone."""

from resamplr.recipes.custom import *
from resamplr.recipes.dates import *
from resamplr.recipes.expansions import *
from resamplr.recipes.expressions import *
from resamplr.recipes.filters import *
from resamplr.recipes.imputation import *
from resamplr.recipes.levels import *
from resamplr.recipes.prepared import *
from resamplr.recipes.roles import *
from resamplr.recipes.rows import *
from resamplr.recipes.scaling import *
from resamplr.recipes.selectors import *
from resamplr.recipes.specification import *
from resamplr.recipes.transforms import *
