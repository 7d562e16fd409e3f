"""Model specifications, their engines, and solvers for many splits at once."""

from resamplr.models.base import Model, Task
from resamplr.models.bayes import discrim_linear, naive_Bayes
from resamplr.models.boosting import boost_tree
from resamplr.models.engine import Sample
from resamplr.models.estimators import ModelSpec
from resamplr.models.fits import ModelFit, extract_fit_engine
from resamplr.models.linear import linear_reg, logistic_reg, multinom_reg, poisson_reg
from resamplr.models.neighbors import nearest_neighbor
from resamplr.models.neural import mlp
from resamplr.models.null import null_model
from resamplr.models.spec import set_args, set_engine, set_mode
from resamplr.models.svm import svm_linear, svm_rbf
from resamplr.models.trees import decision_tree, rand_forest
from resamplr.models.weights import frequency_weights, importance_weights
from resamplr.models.wrapped import sklearn_model

__all__ = [
    "Model",
    "ModelFit",
    "ModelSpec",
    "Sample",
    "Task",
    "boost_tree",
    "decision_tree",
    "discrim_linear",
    "extract_fit_engine",
    "frequency_weights",
    "importance_weights",
    "linear_reg",
    "logistic_reg",
    "mlp",
    "multinom_reg",
    "naive_Bayes",
    "nearest_neighbor",
    "null_model",
    "poisson_reg",
    "rand_forest",
    "set_args",
    "set_engine",
    "set_mode",
    "sklearn_model",
    "svm_linear",
    "svm_rbf",
]
