"""Workflows, the runner that evaluates them on splits, and its results."""

from resamplr.evaluation.control import *
from resamplr.evaluation.learning import *
from resamplr.evaluation.mapping import *
from resamplr.evaluation.predictions import *
from resamplr.evaluation.results import *
from resamplr.evaluation.running.interruption import *
from resamplr.evaluation.sets import *
from resamplr.evaluation.verbs import *
