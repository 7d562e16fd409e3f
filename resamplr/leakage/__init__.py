"""The audit of splits for leaks."""

from resamplr.leakage.checks import *
