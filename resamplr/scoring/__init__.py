"""Metrics, and the predictions that they score."""

from resamplr.scoring.classes import *
from resamplr.scoring.confusion import *
from resamplr.scoring.curves import *
from resamplr.scoring.fairness import *
from resamplr.scoring.kinds import *
from resamplr.scoring.metric import *
from resamplr.scoring.numeric import *
from resamplr.scoring.prediction import *
from resamplr.scoring.probabilities import *
from resamplr.scoring.survival import *
from resamplr.scoring.usual import *
