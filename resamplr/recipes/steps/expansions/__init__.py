"""Steps that turn numbers into curves or components."""

from resamplr.recipes.steps.expansions.components import *
from resamplr.recipes.steps.expansions.curves import *
from resamplr.recipes.steps.expansions.embeddings import *
from resamplr.recipes.steps.expansions.principal import *
from resamplr.recipes.steps.expansions.splines import *
