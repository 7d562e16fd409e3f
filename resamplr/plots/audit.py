"""The findings of an audit."""

import numpy as np
import plotnine as p9

from resamplr.core.data.columns import Column, text_column
from resamplr.core.data.tables import Table
from resamplr.plots.style import COLOURS, plot_data, theme

_MOST_LINES = 25
_VERDICTS = ("sound", "flagged")


def plot_audit(table: Table) -> p9.ggplot:
    """A line for each check and column, with a dot for each split and a count of the flags."""
    inner = (
        ~table.column("inner_id").missing()
        if "inner_id" in table
        else np.zeros(table.n, dtype=bool)
    )
    named = zip(table.column("check").labels(), table.column("column").labels(), inner, strict=True)
    texts = [_label(*parts) for parts in named]
    names = list(dict.fromkeys(texts))
    codes = text_column(texts).recode(names).values
    flagged, values = table.column("flagged").values > 0, table.column("value").values
    flags, counts = np.bincount(codes, flagged).astype(int), np.bincount(codes)
    drawn = np.sort(np.argsort(flags == 0, kind="stable")[:_MOST_LINES])
    heights = np.full(len(names), np.nan)
    heights[drawn] = np.arange(len(drawn), 0, -1)
    order = np.argsort(codes, kind="stable")
    rank = np.empty(table.n)
    rank[order] = np.arange(table.n) - (np.cumsum(counts) - counts)[codes[order]]
    spread = np.minimum(0.1 * counts, 0.55)[codes] * (0.5 - (rank + 0.5) / counts[codes])
    dots = plot_data({"value": values, "y": heights[codes] + spread, "verdict": _verdicts(flagged)})
    tallies = plot_data(
        {
            "name": [names[k] for k in drawn],
            "y": heights[drawn],
            "text": [f"{flags[k]:,} of {counts[k]:,}" for k in drawn],
            "verdict": _verdicts(flags[drawn] > 0),
        }
    )
    hidden = len(names) - len(drawn)
    title = f"{np.count_nonzero(flags)} of {len(names)} checks raised a flag"
    return (
        p9.ggplot(dots.dropna(), p9.aes("value", "y", color="verdict"))
        + p9.geom_point(p9.aes(shape="verdict"), size=2.6, alpha=0.75, stroke=0)
        + p9.geom_label(
            p9.aes("1.05", label="text"),
            tallies,
            ha="left",
            size=8,
            label_size=0,
            show_legend=False,
        )
        + p9.scale_color_manual(values=list(COLOURS[:2]), limits=_VERDICTS)
        + p9.scale_shape_manual(values=["o", "^"], limits=_VERDICTS)
        + p9.scale_x_continuous(
            limits=(-0.01, 1.2),
            breaks=[0, 0.25, 0.5, 0.75, 1],
            labels=["0%", "25%", "50%", "75%", "100%"],
        )
        + p9.scale_y_continuous(
            limits=(0.6, len(drawn) + 0.4),
            breaks=heights[drawn].tolist(),
            labels=[name if len(name) < 64 else name[:60] + "..." for name in tallies["name"]],
        )
        + p9.labs(
            x="Share of assessment rows (for outcome_leak, of variance explained)",
            y="",
            color="",
            shape="",
            title=(title if flags.any() else "No check raised a flag")
            + (f" ({hidden:,} not drawn)" if hidden else ""),
        )
        + theme(7, 1.3 + 0.36 * len(drawn))
        + p9.theme(legend_position="bottom")
    )


def _verdicts(flagged: np.ndarray) -> Column:
    return Column(flagged.astype(np.int32), "factor", _VERDICTS)


def _label(check: str, column: str | None, inner: bool) -> str:
    name = f"{check} (inner)" if inner else check
    return f"{name}\n{column}" if column else name
