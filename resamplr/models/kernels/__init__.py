"""Support vector machines: the models, their kernels, and the fitted machine."""

from resamplr.models.kernels.svm import *
