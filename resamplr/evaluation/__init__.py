"""The runner that evaluates workflows on splits, and its results."""

from resamplr.evaluation.calibration import *
from resamplr.evaluation.control import *
from resamplr.evaluation.learning import *
from resamplr.evaluation.mapping import *
from resamplr.evaluation.results.base import *
from resamplr.evaluation.results.collecting import *
from resamplr.evaluation.results.names import *
from resamplr.evaluation.results.predictions import *
from resamplr.evaluation.results.ranking import *
from resamplr.evaluation.running.interruption import *
from resamplr.evaluation.verbs import *
