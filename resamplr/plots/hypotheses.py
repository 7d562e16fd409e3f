"""The distribution of a statistic over replicates."""

from collections.abc import Sequence

import numpy as np
import plotnine as p9

from resamplr.core.arrays import Floats
from resamplr.plots.style import plot_data, theme


def plot_distribution(values: Floats, bins: int) -> p9.ggplot:
    """A histogram."""
    edges = np.histogram_bin_edges(values, bins)
    return (
        p9.ggplot(plot_data({"stat": values}), p9.aes("stat"))
        + p9.geom_histogram(breaks=edges, fill="#595959", color="white")
        + p9.labs(title="Simulation-based distribution", y="count")
        + theme()
    )


def shade(
    plot: p9.ggplot,
    lines: Sequence[float],
    bands: Sequence[tuple[float, float]],
    color: str,
    fill: str | None,
) -> p9.ggplot:
    """Add upright bands and lines to the plot itself, as plotnine's + expects of its right side."""
    for low, high in bands if fill else ():
        plot += p9.annotate("rect", xmin=low, xmax=high, ymin=0, ymax=np.inf, fill=fill, alpha=0.5)
    plot += p9.geom_vline(xintercept=list(lines), color=color, size=1.2)
    return plot
