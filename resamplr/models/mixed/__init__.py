"""Linear, logistic and Poisson regression with random effects, as lme4 fits them."""

from resamplr.models.mixed.engines import *
