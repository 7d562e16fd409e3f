"""Intervals, tests and comparisons."""

from resamplr.inference.comparison import *
from resamplr.inference.conformal import *
from resamplr.inference.hypotheses.calculating import *
from resamplr.inference.hypotheses.classical import *
from resamplr.inference.hypotheses.distributions import *
from resamplr.inference.hypotheses.generating import *
from resamplr.inference.hypotheses.specifying import *
from resamplr.inference.hypotheses.visualizing import *
from resamplr.inference.intervals import *
from resamplr.inference.overfitting import *
from resamplr.inference.permutation import *
