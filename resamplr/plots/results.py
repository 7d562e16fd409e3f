"""Choosing the plot for some results."""

from collections.abc import Callable
from typing import Any

import plotnine as p9

import resamplr
from resamplr.evaluation.results.base import Results, check_results
from resamplr.evaluation.results.names import (
    CalibrationResults,
    LearningCurve,
    NestedResults,
    SetResults,
    SplitHalfResults,
    TuneResults,
)
from resamplr.plots.calibration import plot_validation
from resamplr.plots.comparison import plot_learning_curve, plot_workflow_set
from resamplr.plots.scores import plot_scores
from resamplr.plots.tuning import plot_tuning

_PLOTS: dict[type, Callable[..., p9.ggplot]] = {
    CalibrationResults: plot_validation,
    SplitHalfResults: lambda *args, **options: resamplr.tensor.plots.plot_halves(*args, **options),
    LearningCurve: plot_learning_curve,
    SetResults: plot_workflow_set,
    NestedResults: plot_scores,
    TuneResults: plot_tuning,
    Results: plot_scores,
}


def plot_results(results: Results, /, *args: Any, **options: Any) -> p9.ggplot:
    """Draw a learning curve, a set, a search, or one workflow's splits, with its options."""
    check_results(results)
    plot = next(plot for sort, plot in _PLOTS.items() if isinstance(results, sort))
    return plot(results, *args, **options)
