"""The theme and colours of the plots, and safe ways to get data and text into them."""

from resamplr.plots.style import COLOURS, colours, plain, plot_data, theme

__all__ = ["COLOURS", "colours", "plain", "plot_data", "theme"]
