"""Which rows each split fits on and scores on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import plotnine as p9
from mizani.breaks import breaks_extended

from resamplr.core.arrays import Ints
from resamplr.core.checks import check_count, shown, verb
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Values
from resamplr.core.errors import ArgumentError
from resamplr.plots.style import COLOURS, plain, plot_data, spaced, theme
from resamplr.splits.rset import Rset
from resamplr.splits.schemes.manual import manual_rset
from resamplr.splits.split import Split, ValidationSplit

_GREY, _BLUE = "#E3E3E3", "#9ECAE1"
_SIDES = {"Not used": _GREY, "Analysis": _BLUE, "Assessment": COLOURS[1], "Both": COLOURS[3]}
_PARTS = {"Training": _BLUE, "Validation": COLOURS[2], "Testing": COLOURS[1]}
_MOST_ROWS = 500
_MOST_POINTS = 3_000
_MOST_MAPS = 6


@verb
def plot_rset(rset: Rset | Split | ValidationSplit, /, *, max_splits: int = 25) -> p9.ggplot:
    """A stripe for each split, coloured by the side that each row is on.

    Of many splits, `max_splits` evenly spaced ones are drawn; of many rows, 500. Inner
    resamples follow their outer split. Folds on two coordinates are drawn as up to six maps.

    Examples
    --------
    >>> import resamplr as rs
    >>> plot = rs.vfold_cv(rs.datasets.penguins(), v=5, seed=1).autoplot()
    """
    most = check_count(max_splits, arg="max_splits")
    if isinstance(rset, ValidationSplit):
        sides = (_sides(Split(rset.table, rset.plan)) - 1) % 3  # the unused rows are for testing
        return _stripes([("", sides)], "Three-way split", _PARTS)
    if isinstance(rset, Split):
        rset = replace(manual_rset([rset], [_name(rset)]), title="One split")
    if not isinstance(rset, Rset) or not len(rset):
        raise ArgumentError(f"This plot needs a split, or an rset with splits, not {shown(rset)}.")
    axes = rset.arguments.get("coords", rset.arguments.get("vars"))
    if isinstance(axes, list | tuple) and len(axes) == 2:
        return _maps(rset, spaced(len(rset), min(most, _MOST_MAPS)), axes)
    inside = 0
    if rset.inner_resamples:
        inside = min(len(rset.inner_resamples[0]), max(most // len(rset) - 1, 3))
    chosen, stripes = spaced(len(rset), max(most // (inside + 1), 1)), []
    for i in chosen:
        split = rset[i]
        stripes.append((_name(split), split.in_id if rset.permuted else _sides(split)))
        if inside:
            inner = rset.inner_resamples[i]
            parts = [inner[j] for j in spaced(len(inner), inside)]
            stripes += [(f"{_name(split)}: {_name(part)}", _sides(part)) for part in parts]
    return _stripes(stripes, _title(rset, chosen), None if rset.permuted else _SIDES)


def _name(split: Split) -> str:
    return " ".join(split.ids.values())


def _title(rset: Rset, chosen: Ints) -> str:
    first, newline, rest = rset.title.partition("\n")
    some = "" if len(chosen) == len(rset) else f" ({len(chosen)} of {len(rset):,} splits)"
    return f"{first}{some}{newline}{rest}"


def _sides(split: Split) -> Ints:
    """Each row's code into `_SIDES`."""
    sides = np.zeros(split.table.n, dtype=np.int8)
    sides[split.in_id] = 1
    sides[split.plan.assessment(split.index)] |= 2
    return sides


def _stripes(
    stripes: list[tuple[str, Ints]], title: str, fills: dict[str, str] | None
) -> p9.ggplot:
    """Named stripes of a code into `fills` for each row or, without `fills`, of a position."""
    n, runs = len(stripes[0][1]), []
    edges = np.linspace(0, n, min(n, _MOST_ROWS) + 1).round().astype(int)
    for k, (_, values) in enumerate(stripes):
        drawn = values[edges[:-1]]
        for code in (1, 2) if fills else ():
            if code not in drawn:  # a side of a few rows must not vanish among many
                drawn[np.searchsorted(edges, np.flatnonzero(values == code), "right") - 1] = code
        starts = np.flatnonzero(np.diff(drawn, prepend=-1))
        stops = np.append(edges[starts[1:]], n)
        runs.append([edges[starts], stops, drawn[starts], np.full(len(starts), -k)])
    start, stop, codes, y = np.concatenate(runs, axis=1)
    side = Column(codes, "factor", tuple(fills)).drop_unused() if fills else codes
    return (
        p9.ggplot(
            plot_data({"start": start - 0.5, "stop": stop - 0.5, "y": y, "side": side}),
            p9.aes(xmin="start", xmax="stop", ymin="y - 0.42", ymax="y + 0.42", fill="side"),
        )
        + p9.geom_rect(size=0)
        + (p9.scale_fill_manual(values=fills) if fills else p9.scale_fill_cmap("viridis"))
        + p9.scale_x_continuous(expand=(0, 0))
        + p9.scale_y_continuous(
            breaks=list(range(0, -len(stripes), -1)),
            labels=[plain(name) for name, _ in stripes],
            expand=(0, 0.1),
        )
        + p9.labs(x="Row", y="", fill="" if fills else "Value from row", title=plain(title))
        + _bare(1.5 + 0.2 * (len(stripes) + title.count("\n")))
    )


def _maps(rset: Rset, chosen: Ints, axes: Sequence[str]) -> p9.ggplot:
    rows = spaced(rset.table.n, _MOST_POINTS)
    x, y = (np.tile(rset.table.column(name).values[rows], len(chosen)) for name in axes)
    sides = np.concatenate([_sides(rset[i])[rows] for i in chosen])
    names = tuple(_name(rset[i]) for i in chosen)
    data: dict[str, Values] = {
        "x": x,
        "y": y,
        "side": Column(sides, "factor", tuple(_SIDES)).drop_unused(),
        "split": Column(np.repeat(np.arange(len(chosen)), len(rows)), "factor", names),
    }
    return (
        p9.ggplot(plot_data(data), p9.aes("x", "y", color="side"))
        + p9.geom_point(size=1.2, stroke=0)
        + p9.facet_wrap("split", ncol=3 if len(chosen) != 4 else 2)
        + p9.scale_color_manual(values={**_SIDES, "Not used": COLOURS[7]})
        + p9.scale_x_continuous(breaks=breaks_extended(3))
        + p9.guides(color=p9.guide_legend(override_aes={"size": 4}))
        + p9.labs(x=plain(axes[0]), y=plain(axes[1]), color="", title=plain(_title(rset, chosen)))
        + _bare(3.2 if len(chosen) <= 3 else 5)
    )


def _bare(height: float) -> p9.theme:
    blank = p9.element_blank()
    return theme(height=height) + p9.theme(
        panel_grid=blank, panel_grid_major=blank, legend_position="bottom"
    )
