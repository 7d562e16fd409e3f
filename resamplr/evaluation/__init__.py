"""Workflows, the runner that evaluates them on splits, and its results."""

from resamplr.evaluation.mapping import map_splits
from resamplr.evaluation.results import (
    LastFit,
    Results,
    collect_extracts,
    collect_metrics,
    collect_notes,
    collect_predictions,
)
from resamplr.evaluation.verbs import fit_resamples, last_fit
from resamplr.evaluation.workflows import (
    Workflow,
    add_case_weights,
    add_formula,
    add_model,
    add_recipe,
    workflow,
)

__all__ = [
    "LastFit",
    "Results",
    "Workflow",
    "add_case_weights",
    "add_formula",
    "add_model",
    "add_recipe",
    "collect_extracts",
    "collect_metrics",
    "collect_notes",
    "collect_predictions",
    "fit_resamples",
    "last_fit",
    "map_splits",
    "workflow",
]
