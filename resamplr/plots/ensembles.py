"""Stacks, and the choices of a nested search."""

from typing import TYPE_CHECKING, Any

import numpy as np
import plotnine as p9

from resamplr.core.checks import check_choice, check_count, verb
from resamplr.core.data.columns import text_column
from resamplr.core.data.frames import Values, repeat_values
from resamplr.core.data.tables import Table
from resamplr.core.errors import ModelError
from resamplr.core.notes import one_warning
from resamplr.plots.style import (
    COLOURS,
    colours,
    metric_labels,
    plain,
    plot_data,
    row_labels,
    theme,
)

if TYPE_CHECKING:
    from resamplr.tuning.stacking import DataStack, FittedStack, ModelStack
    from resamplr.tuning.stacking.fitted import Weights


@verb
def plot_stack(
    stack: "ModelStack | FittedStack", /, type: str = "performance", n: int = 25
) -> p9.ggplot:
    """A blend's scores against the penalty or the number of its members; or its `n` top weights.

    Parameters
    ----------
    type : {"performance", "members", "weights"}

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> size = folds.fit_resamples(rs.linear_reg(), "Sale_Price ~ Gr_Liv_Area")
    >>> plot = rs.stacks().add_candidates(size).blend_predictions().autoplot("weights")
    """
    weights = stack.weights
    if check_choice(type, ("performance", "members", "weights"), arg="type") == "weights":
        return _plot_weights(weights, check_count(n, arg="n"))
    data = plot_data(weights.search).rename(columns={".metric": "metric"})
    data = data.assign(mixture=data["mixture"].astype("category"), x=data["penalty"])
    counts, several = data["metric"] == "num_members", data["mixture"].nunique() > 1
    if type == "members":
        sizes = data[counts][["penalty", "mixture", "mean"]].rename(columns={"mean": "x"})
        data = data[~counts].drop(columns="x").merge(sizes)
    paint: dict[str, Any] = {} if several else {"color": COLOURS[0]}
    plot = (
        p9.ggplot(data.dropna(), p9.aes("x", "mean", **({"color": "mixture"} if several else {})))
        + p9.geom_point(**paint)
        + p9.facet_wrap("metric", ncol=1, scales="free_y")
        + p9.labs(x="Penalty" if type == "performance" else "Mean number of members", y="")
        + theme(height=0.8 + 1.3 * data["metric"].nunique())
    )
    if several:
        plot += colours(data["mixture"].nunique())
    if type == "members":
        return plot
    if data["penalty"].nunique() > 1:
        plot += p9.geom_line(**paint)
    plot += p9.geom_vline(xintercept=weights.best[0], linetype="dashed", color="grey")
    return plot + p9.scale_x_log10() if data["penalty"].min() > 0 else plot


def _plot_weights(weights: "Weights", count: int) -> p9.ggplot:
    if not len(weights.members):
        raise ModelError("No candidate has any weight.\nBlend again, with a smaller `penalty`.")
    data = plot_data(weights.largest()).head(count)
    order = list(dict.fromkeys(data["member"]))[::-1]
    plot = (
        p9.ggplot(data.assign(member=data["member"].cat.set_categories(order)))
        + p9.geom_col(p9.aes("member", "weight", fill="type"))
        + colours(data["type"].nunique(), "fill")
        + p9.coord_flip()
        + p9.labs(x="", y="Weight", fill="")
        + theme(width=7.5, height=1.4 + 0.25 * len(order))
    )
    return plot + p9.facet_wrap("class") if "class" in data else plot


@verb
def plot_candidates(stack: "DataStack", /) -> p9.ggplot:
    """How the candidates' held-out predictions correlate. A blend gains from those that differ.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> size = folds.fit_resamples(rs.linear_reg(), "Sale_Price ~ Gr_Liv_Area")
    >>> plot = rs.stacks().add_candidates(size).autoplot()
    """
    with one_warning():
        _, x, kept = stack.evidence()
    names = [stack.entrants[k].name for k in kept]
    with np.errstate(all="ignore"):
        alike = np.corrcoef((x - x.mean(axis=0)).T.reshape(len(kept), -1)).ravel()
    one, other = np.indices((len(kept),) * 2).reshape(2, -1)
    columns = {"one": repeat_values(names, one), "other": repeat_values(names, other), "r": alike}
    size = min(3.5 + 0.2 * len(kept), 14)
    return (
        p9.ggplot(plot_data(columns), p9.aes("one", "other", fill="r"))
        + p9.geom_tile()
        + p9.labs(x="", y="", fill="Correlation")
        + theme(size + 1.5, size)
        + p9.theme(axis_text_x=p9.element_text(rotation=45, ha="right"))
    )


def plot_choices(table: Table, /) -> p9.ggplot:
    """For each outer split, the inner score of what it chose, joined to the outer score."""
    chosen = table.column("wflow_id" if "wflow_id" in table else ".config")
    splits = row_labels(table, [name for name in ("id", "id2") if name in table], " ")
    scores = {side: table.column(side) for side in ("inner", "outer")}
    data = plot_data({"split": text_column(splits), "chosen": chosen, **scores}).dropna()
    ends = data.melt(["split", "chosen"], var_name="side")
    return (
        p9.ggplot(data, p9.aes(x="split", color="chosen"))
        + p9.geom_segment(p9.aes(xend="split", y="inner", yend="outer"))
        + p9.geom_point(p9.aes(y="value", shape="side"), ends, size=3)
        + p9.scale_shape_manual(values=["x", "o"])
        + colours(data["chosen"].nunique())
        + p9.scale_x_discrete(limits=list(data["split"])[::-1])
        + p9.coord_flip()
        + p9.labs(x="", y=plain(table.column(".metric").labels()[0]), color="Chosen", shape="Score")
        + theme(height=min(2 + 0.25 * len(data), 14))
    )


def plot_metric_means(table: Table, /) -> p9.ggplot:
    """Each metric's mean with one standard error, or its score on each split, for one procedure."""
    summarised = "mean" in table
    value = table.column("mean" if summarised else ".estimate").values
    error = np.nan_to_num(table.column("std_err").values) if summarised else 0
    who = table.column(next(name for name in ("wflow_id", ".config") if name in table))
    columns: dict[str, Values] = {"metric": metric_labels(table), "who": who, "value": value}
    data = plot_data(columns | {"low": value - error, "high": value + error}).dropna()
    return (
        p9.ggplot(data, p9.aes("who", "value", ymin="low", ymax="high"))
        + p9.geom_pointrange(color=COLOURS[0])
        + p9.facet_wrap("metric", ncol=1, scales="free_x")
        + p9.coord_flip()
        + p9.labs(x="", y="mean ± SE" if summarised else "")
        + theme(height=min(0.6 + data["metric"].nunique() * (0.8 + 0.2 * who.counts().size), 14))
    )
