"""Workflows, the runner that evaluates them on splits, and its results."""

from resamplr.evaluation.control import (
    control_grid,
    control_last_fit,
    control_race,
    control_resamples,
)
from resamplr.evaluation.interruption import interrupted
from resamplr.evaluation.learning import LearningCurve, learning_curve
from resamplr.evaluation.mapping import map_splits
from resamplr.evaluation.predictions import collect_predictions, conf_mat_resampled
from resamplr.evaluation.results import (
    LastFit,
    Results,
    collect_extracts,
    collect_metrics,
    collect_notes,
)
from resamplr.evaluation.sets import SetResults, WorkflowSet, rank_results, workflow_set
from resamplr.evaluation.verbs import fit_resamples, last_fit
from resamplr.evaluation.workflows import (
    Workflow,
    add_case_weights,
    add_formula,
    add_model,
    add_recipe,
    update_formula,
    update_model,
    update_recipe,
    workflow,
)

__all__ = [
    "LastFit",
    "LearningCurve",
    "Results",
    "SetResults",
    "Workflow",
    "WorkflowSet",
    "add_case_weights",
    "add_formula",
    "add_model",
    "add_recipe",
    "collect_extracts",
    "collect_metrics",
    "collect_notes",
    "collect_predictions",
    "conf_mat_resampled",
    "control_grid",
    "control_last_fit",
    "control_race",
    "control_resamples",
    "fit_resamples",
    "interrupted",
    "last_fit",
    "learning_curve",
    "map_splits",
    "rank_results",
    "update_formula",
    "update_model",
    "update_recipe",
    "workflow",
    "workflow_set",
]
