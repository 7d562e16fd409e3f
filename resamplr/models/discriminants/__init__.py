"""Classifiers that model the predictors within each class: discriminants and naive Bayes."""

from resamplr.models.discriminants.bayes import *
from resamplr.models.discriminants.linear import *
from resamplr.models.discriminants.quadratic import *
