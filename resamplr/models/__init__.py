"""Model specifications, their engines, and solvers for many splits at once."""

from resamplr.models.base import *
from resamplr.models.bayes import *
from resamplr.models.boosting import *
from resamplr.models.engine import *
from resamplr.models.estimators import *
from resamplr.models.fits import *
from resamplr.models.linear import *
from resamplr.models.neighbors import *
from resamplr.models.neural import *
from resamplr.models.null import *
from resamplr.models.spec import *
from resamplr.models.svm import *
from resamplr.models.trees import *
from resamplr.models.weights import *
from resamplr.models.wrapped import *
