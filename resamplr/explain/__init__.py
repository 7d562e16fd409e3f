"""What drives a model: its own importances, shuffled variables, and partial dependence."""

from resamplr.explain import native as native
from resamplr.explain.dependence import *
from resamplr.explain.importance import *
from resamplr.explain.permutation import *
