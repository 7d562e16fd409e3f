"""Multivariate adaptive regression splines, and the models that are built on them."""

from resamplr.models.splines import engines as _engines  # noqa: F401  they register themselves
