"""What follows a model's predictions: calibration, thresholds and decisions."""

from resamplr.post.decisions import *
from resamplr.post.diagrams import *
from resamplr.post.estimates import *
from resamplr.post.metrics import *
from resamplr.post.tailors import *
