"""Evaluating candidates on splits, or any job on items, with seeds, workers and notes."""

from resamplr.evaluation.ledger import Candidate
from resamplr.evaluation.mapping import apply_to_splits
from resamplr.evaluation.results import check_results
from resamplr.evaluation.runner import evaluate
from resamplr.evaluation.running.workers import run_each

__all__ = ["Candidate", "apply_to_splits", "check_results", "evaluate", "run_each"]
