"""Model specifications, their engines, and solvers for many splits at once."""

from resamplr.models.base import *
from resamplr.models.boosting import *
from resamplr.models.discriminants import *
from resamplr.models.engines.estimators import *
from resamplr.models.fits import *
from resamplr.models.kernels import *
from resamplr.models.mixed import *
from resamplr.models.sample import *
from resamplr.models.spec import *
from resamplr.models.specs.components import *
from resamplr.models.specs.linear import *
from resamplr.models.specs.neighbors import *
from resamplr.models.specs.neural import *
from resamplr.models.specs.null import *
from resamplr.models.splines.specs import *
from resamplr.models.survival.forest import *
from resamplr.models.survival.reading import *
from resamplr.models.survival.specs import *
from resamplr.models.term_tests import *
from resamplr.models.trees import *
from resamplr.models.weights import *
from resamplr.models.wrapped import *
from resamplr.models.xy import *
