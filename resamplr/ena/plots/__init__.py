"""Plots of a fitted network model, as plotnine objects."""
