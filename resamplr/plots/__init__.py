"""Plots, as plotnine objects. `autoplot` chooses among them."""

from resamplr.plots.calibration import plot_calibration, plot_conformal, plot_regression
from resamplr.plots.comparison import plot_learning_curve, plot_workflow_set
from resamplr.plots.curves import plot_conf_mat
from resamplr.plots.diagnostics import plot_diagnostics
from resamplr.plots.ensembles import plot_candidates, plot_stack
from resamplr.plots.frames import plot_frame
from resamplr.plots.hypotheses import plot_distribution, shade
from resamplr.plots.residuals import plot_residuals
from resamplr.plots.results import plot_results
from resamplr.plots.rsets import plot_rset
from resamplr.plots.tree import plot_tree
from resamplr.plots.tuning import plot_tuning

__all__ = [
    "plot_calibration",
    "plot_candidates",
    "plot_conf_mat",
    "plot_conformal",
    "plot_diagnostics",
    "plot_distribution",
    "plot_frame",
    "plot_learning_curve",
    "plot_regression",
    "plot_residuals",
    "plot_results",
    "plot_rset",
    "plot_stack",
    "plot_tree",
    "plot_tuning",
    "plot_workflow_set",
    "shade",
]
