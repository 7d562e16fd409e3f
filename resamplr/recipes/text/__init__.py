"""Steps for text: cut it into tokens, refine those, and count them into sparse columns."""

from resamplr.recipes.text.cleaning import *
from resamplr.recipes.text.features import *
from resamplr.recipes.text.hashing import *
from resamplr.recipes.text.refining import *
from resamplr.recipes.text.subwords import *
from resamplr.recipes.text.tokenizing import *
from resamplr.recipes.text.weighting import *
