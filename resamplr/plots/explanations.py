"""Importances, partial dependence, and the path of a penalised fit."""

import numpy as np
import plotnine as p9

from resamplr.core.checks import check_choice, check_count
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Frame, Values
from resamplr.core.data.tables import Table
from resamplr.plots.style import COLOURS, colours, metric_labels, plain, plot_data, theme
from resamplr.scoring.outcomes import Classes

_MOST_CURVES = 200
_SIGNS = {"POS": COLOURS[0], "NEG": COLOURS[1]}


def _read(table: Table, **names: str) -> Frame:
    """Those of some columns that the table has, under names of our own."""
    return plot_data({new: table.column(old) for new, old in names.items() if old in table})


def _leaders(data: Frame, by: Frame, count: int) -> Frame:
    """The rows of the variables that are largest in the rows `by`, to be drawn from the top."""
    sizes = by.groupby("variable", observed=True)["size"].mean().dropna()
    kept = list(sizes.sort_values(ascending=False, kind="stable").index[:count])
    data = data[data["variable"].isin(kept) & data["size"].notna()]
    return data.assign(variable=data["variable"].cat.set_categories(kept[::-1]))


def plot_importance(table: Table, /, num_features: int = 10, geom: str = "col") -> p9.ggplot:
    """A bar or a point for each of the most important columns, coloured by any sign."""
    data = _read(table, variable="Variable", size="Importance", sign="Sign")
    data = _leaders(data, data, check_count(num_features, arg="num_features"))
    bars = check_choice(geom, ("col", "point"), arg="geom") == "col"
    layer, paint = (p9.geom_col, "fill") if bars else (p9.geom_point, "color")
    plot = p9.ggplot(data, p9.aes("variable", "size"))
    if "sign" in data:
        plot += layer(p9.aes(**{paint: "sign"}))
        plot += getattr(p9, f"scale_{paint}_manual")(values=_SIGNS, name="Sign")
    else:
        plot += p9.geom_col(fill=COLOURS[0]) if bars else p9.geom_point(color=COLOURS[0])
    return plot + p9.coord_flip() + p9.labs(x="", y="Importance") + theme(height=_height(data))


def plot_shuffles(table: Table, /, num_features: int = 10, geom: str = "point") -> p9.ggplot:
    """For each metric, the most important variables with their intervals, or with every split."""
    size = "mean" if "mean" in table else ".estimate"
    data = _read(table, variable="variable", size=size, low=".lower", high=".upper")
    data["metric"] = plot_data({"metric": metric_labels(table)})["metric"]
    first = data[data["metric"] == data["metric"].iloc[0]]
    data = _leaders(data, first, check_count(num_features, arg="num_features"))
    plot = p9.ggplot(data, p9.aes("variable", "size")) + p9.geom_hline(yintercept=0, color="grey")
    if check_choice(geom, ("col", "point"), arg="geom") == "col" and size == "mean":
        plot += p9.geom_col(fill=COLOURS[5])
    else:
        plot += p9.geom_point(color=COLOURS[0], size=2, alpha=1 if size == "mean" else 0.5)
    if size == "mean" and len(known := data.dropna()):
        plot += p9.geom_linerange(p9.aes(ymin="low", ymax="high"), known, color=COLOURS[0])
    return (
        plot
        + p9.facet_wrap("metric", nrow=1, scales="free_x")
        + p9.coord_flip()
        + p9.labs(x="", y="How much worse when shuffled")
        + theme(height=_height(data) + 0.3)
        + p9.theme(panel_spacing_x=0.03)
    )


def _height(data: Frame) -> float:
    return min(1.2 + 0.25 * data["variable"].nunique(), 20)


def plot_dependence(table: Table, /) -> p9.ggplot:
    """The average curve, over any individual ones; for two numeric variables, a map.

    Of two classes, the event is drawn.
    """
    data, title = _dependence(table)
    x, second = (
        table.column(k).labels()[0] if k in table else "" for k in ("variable", "variable2")
    )
    if second and _is_discrete(data["x"]) and not _is_discrete(data["z"]):
        data, x, second = data.rename(columns={"x": "z", "z": "x"}), second, x
    keys = [name for name in ("x", "z", "panel") if name in data]
    means = data.groupby(keys, observed=True, as_index=False)["y"].mean()
    plot = p9.ggplot(means, p9.aes("x", "y")) + p9.labs(x=plain(x), y=title) + theme()
    if data["panel"].nunique() > 1:
        plot += p9.facet_wrap("panel")
    if second and not _is_discrete(data["z"]) and data["z"].nunique() > len(COLOURS):
        return _map(plot, means) + p9.labs(y=plain(second), fill=title)
    mark = p9.geom_point if _is_discrete(data["x"]) else p9.geom_line
    if _is_discrete(data["x"]) and data["x"].nunique() > 6:
        plot += p9.coord_flip()
    if second:
        means = means.assign(z=means["z"].astype("category"))
        return (
            plot
            + mark(p9.aes(color="z"), means, size=2 if mark is p9.geom_point else 1)
            + colours(means["z"].nunique())
            + p9.labs(color=plain(second))
        )
    if "row" in data:
        rows = data["row"].unique()
        some = data[data["row"].isin(rows[:: -(-len(rows) // _MOST_CURVES)])]
        plot += p9.geom_line(p9.aes(group="row"), some, color="grey", alpha=0.25, size=0.3)
    return plot + mark(color=COLOURS[0], size=2.5 if mark is p9.geom_point else 1.2)


def _dependence(table: Table) -> tuple[Frame, str]:
    """The predictions in one column, with a panel for each class or time; and what they are."""
    names = [name for name in table.names if name.startswith(".pred")]
    if ".eval_time" in table:
        names = names[-1:]
    elif len(names) == 2:
        names = [names[Classes("", tuple(name.removeprefix(".pred_") for name in names)).event]]
    rows, which = np.tile(np.arange(table.n), len(names)), np.arange(len(names)).repeat(table.n)
    given = {"x": "value", "z": "value2", "row": ".row"}
    columns: dict[str, Values] = {
        new: table.column(old).take(rows) for new, old in given.items() if old in table
    }
    columns["y"] = np.concatenate([table.column(name).values for name in names])
    columns["panel"] = Column(which, "factor", tuple(names))
    if ".eval_time" in table:
        columns["panel"] = table.column(".eval_time").as_factor()
    return plot_data(columns).dropna(), plain(names[0]) if len(names) == 1 else "Probability"


def _is_discrete(values: Frame) -> bool:
    return str(values.dtype) in ("category", "bool", "boolean")


def _map(plot: p9.ggplot, means: Frame) -> p9.ggplot:
    """A cell round each point of a grid that need not be even."""
    for name in ("x", "z"):
        points = means[name].drop_duplicates().sort_values().to_numpy()
        edges = np.concatenate([points[:1], points[:-1] + np.diff(points) / 2, points[-1:]])
        place = np.searchsorted(points, means[name].to_numpy())
        means = means.assign(**{f"{name}0": edges[place], f"{name}1": edges[place + 1]})
    cells = p9.aes(xmin="x0", xmax="x1", ymin="z0", ymax="z1", fill="y")
    return plot + p9.geom_rect(cells, means, inherit_aes=False)


def plot_path(table: Table, /, min_penalty: float = 0, top_n: int = 8) -> p9.ggplot:
    """Each coefficient against the penalty. The `top_n` that grow largest have colours."""
    data = _read(table, term="term", penalty="lambda", size="estimate", panel="class")
    data = data[(data["term"] != "(Intercept)") & (data["penalty"] > min_penalty)]
    sizes = data["size"].abs().groupby(data["term"], observed=True).max()
    top = list(sizes.nlargest(check_count(top_n, arg="top_n")).index)
    named = data[data["term"].isin(top)]
    named = named.assign(term=named["term"].cat.set_categories(top))
    plot = (
        p9.ggplot(data, p9.aes("penalty", "size", group="term"))
        + p9.geom_line(color="lightgrey")
        + p9.geom_line(p9.aes(color="term"), named, size=0.9)
        + colours(len(top))
        + p9.scale_x_log10()
        + p9.labs(x="Penalty", y="Coefficient", color="")
        + theme()
    )
    return plot + p9.facet_wrap("panel") if "panel" in data else plot
