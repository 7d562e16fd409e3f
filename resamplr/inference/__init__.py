"""Intervals, comparisons and the leakage audit."""

from resamplr.inference.comparison import *
from resamplr.inference.intervals import *
from resamplr.inference.leakage import *
from resamplr.inference.overfitting import *
from resamplr.inference.permutation import *
