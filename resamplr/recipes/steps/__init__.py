"""The steps. Each is one function under `declare`, and one line in `Recipe` makes it a method."""

from resamplr.recipes.steps.custom import *
from resamplr.recipes.steps.dates import *
from resamplr.recipes.steps.expansions import *
from resamplr.recipes.steps.expressions import *
from resamplr.recipes.steps.filters import *
from resamplr.recipes.steps.imputation import *
from resamplr.recipes.steps.levels import *
from resamplr.recipes.steps.naming import *
from resamplr.recipes.steps.rows import *
from resamplr.recipes.steps.scaling import *
from resamplr.recipes.steps.transforms import *
