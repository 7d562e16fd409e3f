"""The metrics of one workflow, split by split."""

import numpy as np
import plotnine as p9

from resamplr.core.checks import verb
from resamplr.core.data.frames import repeat_values
from resamplr.evaluation.results.base import Results
from resamplr.plots.style import COLOURS, plain, plot_data, theme


@verb
def plot_scores(results: Results, /) -> p9.ggplot:
    """A panel for each metric: a dot for each split, and their mean with one standard error.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), seed=1)
    >>> plot = folds.fit_resamples(rs.linear_reg(), "Sale_Price ~ Gr_Liv_Area").autoplot()
    """
    names = [metric.name for metric in results.metrics]
    mean, _, error = (part[0, 0] for part in results.summaries())
    scores = results.ledger.scores[0, results.split_groups()[0]]
    metric, split = np.nonzero(np.isfinite(scores.T))
    heights = 0.75 + 0.5 * split / max(len(scores) - 1, 1)
    dots = plot_data(
        {"metric": repeat_values(names, metric), "value": scores[split, metric], "y": heights}
    )
    error = np.nan_to_num(error)
    means = plot_data(
        {"metric": names, "value": mean, "low": mean - error, "high": mean + error}
    ).dropna()
    plot = p9.ggplot(means, p9.aes(x="value"))
    if len(dots):
        plot += p9.geom_point(p9.aes(y="y"), dots, color=COLOURS[0], alpha=0.6, size=2, stroke=0)
    return (
        plot
        + p9.geom_segment(p9.aes(x="low", xend="high"), y=0.3, yend=0.3, color=COLOURS[1], size=1)
        + p9.geom_point(y=0.3, color=COLOURS[1], size=2.5)
        + p9.facet_wrap("metric", ncol=1, scales="free_x")
        + p9.scale_y_continuous(limits=(0, 1.5), breaks=[0.3, 1], labels=["mean ± SE", "splits"])
        + p9.labs(x="", y="", title=plain(results.rset.title))
        + theme(height=0.7 + 1.2 * len(names))
    )
