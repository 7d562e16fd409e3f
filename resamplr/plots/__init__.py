"""Plots, as plotnine objects. `autoplot` chooses among them."""

from resamplr.plots.frames import plot_frame
from resamplr.plots.results import plot_results
from resamplr.plots.rsets import plot_rset

__all__ = ["plot_frame", "plot_results", "plot_rset"]
