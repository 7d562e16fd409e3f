"""infer's chain: specify, hypothesize, generate and calculate, and what follows from those."""

from resamplr.inference.hypotheses.calculating import *
from resamplr.inference.hypotheses.classical import *
from resamplr.inference.hypotheses.distributions import *
from resamplr.inference.hypotheses.generating import *
from resamplr.inference.hypotheses.specifying import *
from resamplr.inference.hypotheses.visualizing import *
