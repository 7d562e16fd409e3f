"""Several workflows side by side: ranked, or along a learning curve."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
import plotnine as p9
from mizani.breaks import breaks_extended

from resamplr.core.checks import check_number, verb
from resamplr.core.data.frames import repeat_values
from resamplr.evaluation.results.base import Results
from resamplr.evaluation.results.ranking import ranking
from resamplr.evaluation.results.shared_rows import compared
from resamplr.plots.scores import chosen_metrics
from resamplr.plots.style import colours, plain, plot_data, theme

_NINETY_PERCENT = NormalDist().inv_cdf(0.95)


@verb
def plot_workflow_set(
    results: Results,
    /,
    rank_metric: str | None = None,
    metric: str | Sequence[str] | None = None,
    *,
    select_best: bool = False,
    std_errs: float = _NINETY_PERCENT,
) -> p9.ggplot:
    """A row for each workflow, the best on top, with each candidate's mean and its error bar.

    Parameters
    ----------
    rank_metric, select_best
        As in `rank_results`.
    metric : str or list of str, optional
        The metrics to draw; by default all.
    std_errs : float, default 1.645
        The standard errors on each side of a mean.

    Examples
    --------
    >>> import resamplr as rs
    >>> flows = rs.workflow_set("Sale_Price ~ Lot_Area", [rs.linear_reg(), rs.null_model()])
    >>> folds = rs.vfold_cv(rs.datasets.ames(), seed=1)
    >>> plot = flows.fit_resamples(folds, metrics=rs.mae).autoplot()
    """
    results = compared(results)
    drawn = chosen_metrics(results, metric)
    names = [item.name for item in results.metrics]
    ranked = ranking(results, rank_metric or (names[drawn[0]] if metric else None), select_best)
    flows = [results.candidates[c].labels["wflow_id"] for c in ranked]
    lanes = {name: k for k, name in enumerate(dict.fromkeys(flows))}
    lane = np.array([lanes[name] for name in flows])
    heights = -lane.astype(float)
    for k in range(len(lanes)):  # a workflow's candidates fan out within its row
        heights[lane == k] += np.linspace(0.45, -0.45, (lane == k).sum() + 2)[1:-1]
    panel, row = np.indices((len(drawn), len(ranked))).reshape(2, -1)
    cells = (ranked[row], np.zeros_like(row), drawn[panel])
    data = plot_data(
        {
            "metric": repeat_values(names, drawn[panel]),
            "flow": repeat_values(list(lanes), lane[row]),
            "y": heights[row],
            **_bands(results, cells, std_errs),
        }
    ).dropna()
    columns = min(len(drawn), 3)
    return (
        p9.ggplot(data, p9.aes(x="value", y="y", color="flow"))
        + p9.geom_segment(p9.aes(x="low", xend="high", yend="y"), size=0.7)
        + p9.geom_point(size=2.2)
        + p9.facet_wrap("metric", ncol=columns, scales="free_x")
        + p9.scale_y_continuous(
            breaks=[-k for k in lanes.values()],
            labels=list(map(plain, lanes)),
            limits=(0.5 - len(lanes), 0.5),
        )
        + colours(len(lanes))
        + p9.labs(x=f"Mean ± {std_errs:.3g} standard errors", y="", title=plain(results.rset.title))
        + theme(height=min(0.8 + -(-len(drawn) // columns) * (0.6 + 0.35 * len(lanes)), 24))
        + p9.theme(legend_position="none", panel_spacing=0.03)
    )


@verb
def plot_learning_curve(
    results: Results,
    /,
    metric: str | Sequence[str] | None = None,
    *,
    std_errs: float = _NINETY_PERCENT,
) -> p9.ggplot:
    """Each metric against the training size: a line for each workflow, in a band of its error.

    Training scores are dashed. `metric` and `std_errs` are as in `plot_workflow_set`.

    Examples
    --------
    >>> import resamplr as rs
    >>> flow = rs.workflow("Sale_Price ~ Gr_Liv_Area", rs.linear_reg())
    >>> plot = rs.learning_curve(rs.datasets.ames(), flow, times=3, seed=1).autoplot("rmse")
    """
    results = compared(results)
    drawn, count = chosen_metrics(results, metric), len(results.candidates)
    names = [item.name for item in results.metrics]
    firsts = [group[0] for group in results.split_groups()]
    sizes = results.split_labels["n_analysis"][firsts]
    own = results.split_labels.get("training", np.zeros(len(results.rset), dtype=bool))[firsts]
    which, group, panel = np.indices((count, len(sizes), len(drawn))).reshape(3, -1)
    flows = [candidate.labels.get("wflow_id", "") for candidate in results.candidates]
    data = plot_data(
        {
            "metric": repeat_values(names, drawn[panel]),
            "flow": repeat_values(flows, which),
            "rows": sizes[group],
            "scored": repeat_values(["Held-out rows", "Training rows"], own[group].astype(int)),
            "curve": 2 * which + own[group],
            **_bands(results, (which, group, drawn[panel]), std_errs),
        }
    ).dropna()
    plot = p9.ggplot(data, p9.aes(x="rows", y="value", group="curve"))
    shape, dashes = ({name: "scored"} if own.any() else {} for name in ("shape", "linetype"))
    if (~own).sum() > 1:
        plot += p9.geom_ribbon(p9.aes(ymin="low", ymax="high", fill="flow"), alpha=0.18)
        plot += p9.geom_line(p9.aes(color="flow", **dashes), size=0.8)
    else:
        plot += p9.geom_linerange(p9.aes(ymin="low", ymax="high", color="flow"))
    if len(drawn) > 1:
        plot += p9.facet_wrap("metric", ncol=1, scales="free_y")
    return (
        plot
        + p9.geom_point(p9.aes(color="flow", **shape), size=1.3)
        + p9.scale_y_continuous(breaks=breaks_extended(7))
        + colours(count)
        + colours(count, "fill")
        + p9.labs(
            x="Training rows",
            y=plain(names[drawn[0]]) if len(drawn) == 1 else "",
            color="Workflow",
            fill="Workflow",
            shape="Scored on",
            linetype="Scored on",
            title=plain(results.rset.title),
            caption=f"Mean ± {std_errs:.3g} standard errors",
        )
        + theme(height=min(2 + 2 * len(drawn), 24))
        + (p9.guides() if flows[0] else p9.guides(color="none", fill="none"))
        + p9.theme(legend_position="right" if flows[0] or own.any() else "none")
    )


def _bands(
    results: Results, cells: tuple[np.ndarray, ...], std_errs: float
) -> dict[str, np.ndarray]:
    mean, _, error = (part[cells] for part in results.summaries())
    reach = check_number(std_errs, arg="std_errs", minimum=0) * np.nan_to_num(error)
    return {"value": mean, "low": mean - reach, "high": mean + reach}
