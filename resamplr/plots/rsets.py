"""Which rows each split fits on and scores on."""

from typing import Any

import numpy as np
import plotnine as p9

from resamplr.core.checks import check_count, verb
from resamplr.core.columns import Column
from resamplr.plots.style import COLOURS, plain, plot_data, theme
from resamplr.splits.rset import Rset

_SIDES = {
    "Not used": "#EEEEEE",
    "Analysis": "#9ECAE1",
    "Assessment": COLOURS[1],
    "Both": COLOURS[3],
}
_MOST_ROWS = 1_000


@verb
def plot_rset(rset: Rset[Any], /, *, max_splits: int = 25) -> p9.ggplot:
    """A stripe for each split, coloured by the side that each row is on.

    Of many splits, `max_splits` evenly spaced ones are drawn; of many rows, a thousand.

    Examples
    --------
    >>> import resamplr as rs
    >>> plot = rs.vfold_cv(rs.datasets.penguins(), v=5, seed=1).autoplot()
    """
    n, count = rset.table.n, min(len(rset), check_count(max_splits, arg="max_splits"))
    splits = [rset[int(i)] for i in np.linspace(0, len(rset) - 1, count).round()]
    edges = np.linspace(0, n, min(n, _MOST_ROWS) + 1).round().astype(int)
    runs = []
    for k, split in enumerate(splits):
        side = np.zeros(n, dtype=np.int32)
        side[split.in_id] = 1
        side[split.out_id] |= 2
        drawn = side[edges[:-1]]
        if not (drawn & 2).any():  # a few assessment rows must not vanish among many
            drawn[np.searchsorted(edges, split.out_id, side="right") - 1] = 2
        starts = np.flatnonzero(np.diff(drawn, prepend=-1))
        runs.append(
            [
                edges[starts],
                np.append(edges[starts[1:]], n),
                drawn[starts],
                np.full(len(starts), -k),
            ]
        )
    start, stop, side, y = np.concatenate(runs, axis=1)
    data = plot_data(
        {
            "start": start - 0.5,
            "stop": stop - 0.5,
            "y": y,
            "side": Column(side, "factor", tuple(_SIDES)).drop_unused(),
        }
    )
    shown = "" if count == len(rset) else f" ({count} of {len(rset):,} splits)"
    return (
        p9.ggplot(
            data, p9.aes(xmin="start", xmax="stop", ymin="y - 0.42", ymax="y + 0.42", fill="side")
        )
        + p9.geom_rect(size=0)
        + p9.scale_fill_manual(values=_SIDES)
        + p9.scale_x_continuous(expand=(0, 0))
        + p9.scale_y_continuous(
            breaks=list(range(0, -count, -1)),
            labels=[plain(" ".join(split.ids.values())) for split in splits],
            expand=(0, 0.1),
        )
        + p9.labs(x="Row", y="", fill="", title=plain(rset.title) + shown)
        + theme(height=1.5 + 0.2 * count)
        + p9.theme(
            panel_grid=p9.element_blank(),
            panel_grid_major=p9.element_blank(),
            legend_position="bottom",
        )
    )
