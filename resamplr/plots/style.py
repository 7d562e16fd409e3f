"""The look that all plots share, and the way that data and users' text get into them.

plotnine evaluates aesthetics as Python, so plots name only columns of their own making.
"""

from collections.abc import Collection, Mapping

import numpy as np
import plotnine as p9
from plotnine.scales.scale import scale

from resamplr.core.arrays import Ints
from resamplr.core.data.columns import Column, text_column
from resamplr.core.data.frames import Frame, Values, make_frame
from resamplr.core.data.tables import Table

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")


def plain(text: object) -> str:
    """Users' text as a label: matplotlib would read $x$ as mathematics."""
    return str(text).replace("$", r"\$")


def plot_data(columns: Mapping[str, Values]) -> Frame:
    """A pandas frame for plotnine. Text becomes `plain` categories, in order of appearance."""
    return make_frame({name: _categories(values) for name, values in columns.items()}, "pandas")


def _categories(values: Values) -> Values:
    if not isinstance(values, Column):
        if not len(values) or not isinstance(values[0], str):
            return values
        values = text_column(list(values))
    if not values.is_nominal:
        return values
    if values.kind == "text":
        codes = dict.fromkeys(values.values.tolist())
        values = values.recode(list({values.levels[code]: None for code in codes if code >= 0}))
    return Column(values.values, "factor", tuple(map(plain, values.levels)))


def theme(width: float = 6.5, height: float = 4.0) -> p9.theme:
    """The theme, for a figure of the given size in inches."""
    return p9.theme_minimal(base_size=10) + p9.theme(
        figure_size=(width, height),
        panel_grid_minor=p9.element_blank(),
        plot_background=p9.element_rect(fill="white", color="white"),
        plot_title=p9.element_text(size=11, ha="left"),
        strip_text=p9.element_text(weight="bold"),
    )


def colours(count: int, aesthetic: str = "color") -> scale:
    """A scale of "color" or "fill" for so many categories."""
    if count > len(COLOURS):
        return getattr(p9, f"scale_{aesthetic}_hue")()
    return getattr(p9, f"scale_{aesthetic}_manual")(values=list(COLOURS))


def chance_line(slope: float = 1, intercept: float = 0) -> p9.geom_abline:
    """A dashed line to judge by: by default the diagonal."""
    return p9.geom_abline(slope=slope, intercept=intercept, linetype="dashed", color=COLOURS[-1])


def spaced(count: int, most: int = 5_000) -> Ints:
    """At `most` so many of `count` positions, evenly spaced."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def row_labels(table: Table, names: Collection[str], between: str = ", ") -> list[str]:
    """Each row's values of some columns, as one label."""
    labels = [table.column(name).labels() for name in names]
    return [between.join(map(str, row)) for row in zip(*labels, strict=True)] or [""] * table.n


def metric_labels(table: Table) -> list[str]:
    """Each row's `.metric`, with its `.eval_time` if it has one."""
    names = table.column(".metric").labels()
    times = table.column(".eval_time").labels() if ".eval_time" in table else [None] * table.n
    return [f"{n} at {t}" if t else n for n, t in zip(names, times, strict=True)]
