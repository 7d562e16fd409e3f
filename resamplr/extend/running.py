"""Evaluating candidates on splits, or any job on items, with seeds, workers and notes."""

from resamplr.evaluation.mapping import apply_to_splits
from resamplr.evaluation.results.base import check_results
from resamplr.evaluation.running.run import Options, Run, evaluate
from resamplr.evaluation.running.workers import run_each
from resamplr.workflows.candidates import Candidate

__all__ = [
    "Candidate", "Options", "Run", "apply_to_splits", "check_results", "evaluate", "run_each",
]  # fmt: skip
