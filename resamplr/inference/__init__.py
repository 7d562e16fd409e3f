"""Intervals, comparisons and the leakage audit."""

from resamplr.inference.comparison import compare_models, metric_intervals
from resamplr.inference.intervals import int_bca, int_pctl, int_t, reg_intervals
from resamplr.inference.leakage import audit
from resamplr.inference.overfitting import optimism
from resamplr.inference.permutation import permutation_test

__all__ = [
    "audit",
    "compare_models",
    "int_bca",
    "int_pctl",
    "int_t",
    "metric_intervals",
    "optimism",
    "permutation_test",
    "reg_intervals",
]
