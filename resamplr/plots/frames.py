"""Choosing the plot for a result that is a plain frame, by its columns."""

from collections.abc import Callable
from typing import Any

import plotnine as p9

from resamplr.core.checks import preview
from resamplr.core.data.frames import Frame
from resamplr.core.data.tables import as_table
from resamplr.core.errors import ArgumentError
from resamplr.plots.audit import plot_audit
from resamplr.plots.calibration import (
    plot_bands,
    plot_event_rates,
    plot_limits,
    plot_net_benefit,
    plot_thresholds,
)
from resamplr.plots.curves import plot_gain, plot_lift, plot_pr, plot_roc
from resamplr.plots.ensembles import plot_choices, plot_metric_means
from resamplr.plots.explanations import plot_dependence, plot_importance, plot_path, plot_shuffles

_PLOTS: dict[tuple[str, ...], Callable[..., p9.ggplot]] = {
    ("specificity", "sensitivity"): plot_roc,
    ("recall", "precision"): plot_pr,
    (".percent_tested", ".percent_found"): plot_gain,
    (".percent_tested", ".lift"): plot_lift,
    ("check", "column", "value", "flagged"): plot_audit,
    ("Variable", "Importance"): plot_importance,
    ("variable", ".metric"): plot_shuffles,
    ("variable", "value", ".pred"): plot_dependence,
    ("term", "step", "estimate", "lambda"): plot_path,
    (".metric", "inner", "outer"): plot_choices,
    ("predicted_mean", "event_rate"): plot_event_rates,
    ("estimate", "prob", "lower", "upper"): plot_event_rates,
    (".threshold", ".metric", ".estimate"): plot_thresholds,
    (".threshold", ".strategy", "net_benefit"): plot_net_benefit,
    (".lower", ".estimate", ".upper"): plot_limits,
    (".pred", ".pred_lower", ".pred_upper"): plot_bands,
    (".metric", ".estimator", "mean", "std_err", ".config"): plot_metric_means,
    (".metric", ".estimator", ".estimate", ".config"): plot_metric_means,
}


def plot_frame(data: Frame, /, **options: Any) -> p9.ggplot:
    """Draw a curve, an audit or another frame that one of our verbs made."""
    table = as_table(data)
    names = {*table.names, *(".pred" for name in table.names if name.startswith(".pred_"))}
    for columns, plot in _PLOTS.items():
        if all(name in names for name in columns):
            return plot(table, **options)
    raise ArgumentError(
        f"autoplot() has no plot for a frame with the columns {preview(table.names)}.\n"
        "Give it an rset, results, or the frame of a verb such as roc_curve(); or use plotnine."
    )
