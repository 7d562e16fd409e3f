"""Model specifications, their engines, and solvers for many splits at once."""

from resamplr.models.base import Model, Task
from resamplr.models.fits import ModelFit, extract_fit_engine
from resamplr.models.linear import linear_reg, logistic_reg, poisson_reg
from resamplr.models.null import null_model
from resamplr.models.weights import frequency_weights, importance_weights
from resamplr.models.wrapped import sklearn_model

__all__ = [
    "Model",
    "ModelFit",
    "Task",
    "extract_fit_engine",
    "frequency_weights",
    "importance_weights",
    "linear_reg",
    "logistic_reg",
    "null_model",
    "poisson_reg",
    "sklearn_model",
]
