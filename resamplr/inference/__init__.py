"""Intervals, tests and comparisons."""

from resamplr.inference.comparison import *
from resamplr.inference.conformal import *
from resamplr.inference.hypotheses import *
from resamplr.inference.intervals import *
from resamplr.inference.overfitting import *
from resamplr.inference.permutation import *
