"""Linear, logistic and Poisson regression with random effects, as lme4 fits them."""

from resamplr.models.mixed import engines as engines

__all__: list[str] = []  # or its own `engines` would hide that of resamplr.models
