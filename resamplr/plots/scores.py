"""The metrics of one workflow, split by split."""

from collections.abc import Sequence

import numpy as np
import plotnine as p9

from resamplr.core.arrays import Ints
from resamplr.core.checks import verb
from resamplr.core.data.frames import repeat_values
from resamplr.evaluation.results.base import Results
from resamplr.plots.style import COLOURS, plain, plot_data, theme


def chosen_metrics(results: Results, metric: str | Sequence[str] | None) -> Ints:
    """The positions of the named metrics, or of all. A plain name stands for all its times."""
    if not metric:
        return np.arange(len(results.metrics))
    found: list[int] = []
    for name in (
        metric if isinstance(metric, Sequence) and not isinstance(metric, str) else [metric]
    ):
        first = results.metric_position(name)
        found += [m for m, own in enumerate(results.metrics) if m == first or own.stem == name]
    return np.array(list(dict.fromkeys(found)))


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
