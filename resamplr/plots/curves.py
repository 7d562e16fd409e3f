"""ROC, precision-recall, gain and lift curves, and the confusion matrix."""

from collections.abc import Collection

import numpy as np
import plotnine as p9

from resamplr.core.checks import check_choice, verb
from resamplr.core.data.frames import Values, repeat_values
from resamplr.core.data.tables import Table
from resamplr.plots.style import COLOURS, chance_line, colours, plain, plot_data, row_labels, theme
from resamplr.scoring.confusion import ConfMat

_OWN = (".level", ".threshold", ".n", ".n_events")
_MOST_IN_LEGEND = 12


def _curve(
    table: Table, x: str, y: str, labels: Collection[str], values: Values | None = None
) -> p9.ggplot:
    """A panel for each `.level`, and a colour for each group of the other columns."""
    keys = [name for name in table.names if name not in (*_OWN, x, y)]
    columns = {"x": table.column(x) if values is None else values, "y": table.column(y)}
    if keys:
        columns["group"] = row_labels(table, keys, " ")
    if ".level" in table:
        columns["level"] = table.column(".level")
    data = plot_data(columns).dropna()
    panels = data["level"].nunique() if "level" in data else 1
    plot = p9.ggplot(data, p9.aes("x", "y")) + p9.labs(**dict(zip("xy", labels, strict=True)))
    if keys:
        count = data["group"].nunique()
        plot += p9.geom_path(p9.aes(color="group"), show_legend=count <= _MOST_IN_LEGEND)
        plot += colours(count)
        plot += p9.labs(color=plain(", ".join(keys)))
    else:
        plot += p9.geom_path(color=COLOURS[0], size=0.8)
    if panels > 1:
        plot += p9.facet_wrap("level", ncol=3)
    side = 4 if panels == 1 else 2.4
    return (
        plot
        + theme(side * min(panels, 3) + bool(keys), side * -(-panels // 3) + 0.2)
        + p9.theme(panel_spacing_x=0.03)
    )


def plot_roc(table: Table) -> p9.ggplot:
    """The frame of `roc_curve`."""
    false_alarms = 1 - table.column("specificity").values
    plot = _curve(
        table, "specificity", "sensitivity", ["1 − specificity", "Sensitivity"], false_alarms
    )
    return plot + chance_line() + p9.coord_equal()


def plot_pr(table: Table) -> p9.ggplot:
    """The frame of `pr_curve`."""
    return _curve(table, "recall", "precision", ["Recall", "Precision"]) + p9.coord_equal(
        ylim=(0, 1)
    )


def plot_gain(table: Table) -> p9.ggplot:
    """The frame of `gain_curve`."""
    return (
        _curve(table, ".percent_tested", ".percent_found", ["% tested", "% found"]) + chance_line()
    )


def plot_lift(table: Table) -> p9.ggplot:
    """The frame of `lift_curve`."""
    return _curve(table, ".percent_tested", ".lift", ["% tested", "Lift"]) + chance_line(0, 1)


@verb
def plot_conf_mat(matrix: ConfMat, /, type: str = "heatmap") -> p9.ggplot:
    """A confusion matrix as a "heatmap", or as a "mosaic" whose areas are the counts.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> classes = pd.DataFrame({"y": list("aabb"), "p": list("aaab")})
    >>> plot = rs.conf_mat(classes, "y", "p").autoplot()
    """
    counts, levels = matrix.table, matrix.outcome.levels
    mosaic = check_choice(type, ("heatmap", "mosaic"), arg="type") == "mosaic"
    sizes = counts + 1e-9 if mosaic else np.ones(counts.shape)
    widths, heights = sizes.sum(axis=0) / sizes.sum(), sizes / sizes.sum(axis=0)
    x, y = widths.cumsum() - widths / 2, heights / 2 - heights.cumsum(axis=0)
    row, column = np.indices(counts.shape).reshape(2, -1)
    texts = [f"{count:,.6g}" if count or not mosaic else "" for count in counts.ravel()]
    cells = {
        "x": x[column],
        "y": y.ravel(),
        "width": widths[column],
        "height": heights.ravel(),
        "text": texts,
    }
    data = plot_data({**cells, "fill": repeat_values(levels, row) if mosaic else counts.ravel()})
    labels = [plain(level) for level in levels]
    return (
        p9.ggplot(data, p9.aes("x", "y"))
        + p9.geom_tile(
            p9.aes(fill="fill", width="width", height="height"),
            color="white",
            size=1.5,
            alpha=0.6,
            show_legend=mosaic,
        )
        + p9.geom_text(p9.aes(label="text"), size=10)
        + (
            colours(len(levels), "fill")
            if mosaic
            else p9.scale_fill_gradient(low="#F0F4F8", high=COLOURS[0])
        )
        + p9.scale_x_continuous(breaks=list(x), labels=labels, expand=(0, 0))
        + p9.scale_y_continuous(
            breaks=[] if mosaic else list(y[:, 0]), labels=[] if mosaic else labels, expand=(0, 0)
        )
        + p9.labs(x="Truth", y="" if mosaic else "Prediction", fill="Prediction")
        + theme(3.5 + 0.3 * len(levels) + mosaic, 3 + 0.3 * len(levels))
        + p9.theme(panel_grid_major=p9.element_blank())
    )
