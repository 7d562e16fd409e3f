"""Plots of a fitted network model, as plotnine objects."""

from resamplr.ena.plots.networks import plot_difference, plot_groups, plot_network, plot_trends

__all__ = ["plot_difference", "plot_groups", "plot_network", "plot_trends"]
