"""Censored times as an outcome, and their metrics."""

from resamplr.scoring.survival.metrics import *
