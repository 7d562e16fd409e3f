"""The network, its groups, their differences and its trends."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations
from typing import Unpack

import numpy as np
import plotnine as p9

from resamplr import ArgumentError, DataError
from resamplr.ena import statistics
from resamplr.ena.counts.codes import group_label
from resamplr.ena.fits import EnaFit, check_fit
from resamplr.ena.geometry.guides import check_variable, group_means
from resamplr.ena.plots.canvas import MOST_PANELS, Canvas, Layer, check_axes
from resamplr.ena.plots.options import Controls
from resamplr.extend.arrays import Floats, Ints
from resamplr.extend.checks import check_choice, shown
from resamplr.extend.frames import Column
from resamplr.extend.plots import COLOURS, colours, plain
from resamplr.extend.verbs import verb

_BINS = 5
_ENDS = ("low", "high")


@verb
def plot_network(
    model: EnaFit,
    /,
    group: str | None = None,
    *,
    color: str | None = None,
    trajectory: str | None = None,
    axes: tuple[int, int] = (1, 2),
    **controls: Unpack[Controls],
) -> p9.ggplot:
    """The units and their mean network, with the origin at the mean unit. This is `autoplot`.

    Nodes and edges are sized by weight. A digraph has arrows, and a biplot spokes from zero. In
    an ordered network a node is as large as its responses, and the disc inside it is the share of
    those that answer the code itself. Every network plot takes the controls from `threshold` on.

    Parameters
    ----------
    group : str, optional
        Colour the units by this column, and box each group's mean by its 95% intervals. By default
        it is the rotation's groups, if there are any.
    color : str, optional
        Colour the units by this number instead.
    trajectory : str, optional
        Draw a spline through the median positions of five bins of this column, for each group.
    axes : pair of int, default (1, 2)
    threshold : float, optional
        Leave out edges whose weight, difference or slope is smaller. By default it is 2% of the
        largest.
    edge_scale, node_size : float, default 1
        Multiply the edges' widths and the nodes' radii.
    node_scale : float, optional
        Multiply the nodes' coordinates. Under "rena", whose nodes lie far outside the units, the
        default brings them in, and a caption says by how much. 1 leaves them in place.
    labels : bool or dict, default True
        Whether to name the nodes, or other text for some codes.
    colors : str, list or dict, optional
        A colour for each group, in order or by name; one for a plot without groups; or the low and
        the high end of a scale.
    xlim, ylim : pair of float, optional

    Examples
    --------
    >>> import resamplr as rs
    >>> spec = rs.ena.ena_model(["Plan", "Struggle", "Help", "Insight"], "Writer", window=2)
    >>> plot = spec.fit(spec.accumulate(rs.datasets.diary())).plot_network("Cohort")
    """
    canvas = Canvas(model, axes, controls)
    if group is not None and color is not None:
        raise ArgumentError("Units have one colour. Give `group` or `color`, not both.")
    rows, groups = np.arange(len(model.rows)), None
    grouped = color is None and any(guide.groups is not None for guide in model.guides)
    uniform = group is None and color is None and not grouped
    if uniform and (own := canvas.style.palette(["the network"])):
        canvas.edge_colour = canvas.unit_colour = own[0]
    edges, nodes = canvas.network(model.networks.mean(axis=0, keepdims=True))
    if group is not None or grouped:
        name, groups = model.grouping(group)
        count, lacking = len(groups.levels), rows[groups.missing()]
        rows = rows[~groups.missing()]
        layers = [canvas.units(0 * lacking, lacking, muted=True)] if len(lacking) else []
        layers += [canvas.units(0 * rows, rows, groups.take(rows))]
        boxes, squares = canvas.means(name, groups, np.zeros(count, dtype=int), np.arange(count))
        nodes.insert(-1, squares)
        layers += [boxes, *_group_scales(canvas, name, groups)]
        layers += [p9.guides(color="none")] if count > MOST_PANELS else []
    elif color is not None:
        values = _numbers(model, color, arg="color")
        layers = [canvas.units(0 * rows, rows, Column(values.values)), _gradient(canvas, values)]
        layers += [p9.labs(color=plain(color))]
    else:
        layers = [canvas.units(0 * rows, rows)]
    if trajectory is not None:
        layers += _trajectories(canvas, _numbers(model, trajectory, arg="trajectory"), groups)
    title = "Mean network" + ("" if trajectory is None else f", and the path by {trajectory}")
    return canvas.plot(edges, layers, nodes, title=title, legend=bool(groups or color))


@verb
def plot_groups(
    model: EnaFit,
    /,
    group: str | None = None,
    *,
    levels: Sequence[object] | None = None,
    axes: tuple[int, int] = (1, 2),
    **controls: Unpack[Controls],
) -> p9.ggplot:
    """A panel for each group, or each of `levels`: its units, mean and mean network.

    The `controls` are those of `plot_network`.

    Examples
    --------
    >>> import resamplr as rs
    >>> spec = rs.ena.ena_model(["Plan", "Struggle", "Help", "Insight"], "Writer", window=2)
    >>> plot = spec.fit(spec.accumulate(rs.datasets.diary())).plot_groups("Level")
    """
    name, groups = _chosen(model, group, levels)
    canvas, each = Canvas(model, axes, controls, groups.levels), np.arange(len(groups.levels))
    weights = group_means(model.networks, groups)
    owners = np.repeat(each, weights.shape[1])
    layers = _panels(canvas, name, groups, each[:, None], weights, owners)
    return canvas.plot(
        layers, p9.guides(color="none"), title=f"Mean network by {name}", legend=False
    )


@verb
def plot_difference(
    model: EnaFit,
    /,
    group: str | None = None,
    *,
    levels: Sequence[object] | None = None,
    axes: tuple[int, int] = (1, 2),
    **controls: Unpack[Controls],
) -> p9.ggplot:
    """A panel for each pair of groups. An edge's width is the difference between their mean
    weights, and it has the colour of the group in which it is stronger.

    The `controls` are those of `plot_network`.

    Examples
    --------
    >>> import resamplr as rs
    >>> spec = rs.ena.ena_model(["Plan", "Struggle", "Help", "Insight"], "Writer", window=2)
    >>> plot = spec.fit(spec.accumulate(rs.datasets.diary())).plot_difference("Cohort")
    """
    name, groups = _chosen(model, group, levels)
    if not 2 <= len(groups.levels) <= 5:
        raise DataError(
            f"Differences are drawn for two to five groups, but {name!r} has "
            f"{len(groups.levels):,}.\nChoose them with `group` and `levels`."
        )
    pairs = np.array(list(combinations(range(len(groups.levels)), 2)))
    canvas = Canvas(
        model, axes, controls, [f"{groups.levels[a]} and {groups.levels[b]}" for a, b in pairs]
    )
    means = group_means(model.networks, groups)
    gaps = means[pairs[:, 1]] - means[pairs[:, 0]]
    stronger = np.where(gaps > 0, pairs[:, 1:], pairs[:, :1]).ravel()
    layers = _panels(canvas, name, groups, pairs, gaps, stronger)
    return canvas.plot(layers, title=f"Differences by {name}")


@verb
def plot_trends(
    model: EnaFit, /, *, axes: tuple[int, int] = (1, 2), **controls: Unpack[Controls]
) -> p9.ggplot:
    """How the edges change along each of two axes. An edge's width is the size of its slope on the
    units' positions, and its colour is its correlation with them.

    The `controls` are those of `plot_network`.

    Examples
    --------
    >>> import resamplr as rs
    >>> spec = rs.ena.ena_model(["Plan", "Struggle", "Help", "Insight"], "Writer", window=2)
    >>> plot = spec.fit(spec.accumulate(rs.datasets.diary())).plot_trends()
    """
    canvas = Canvas(model, axes, controls, [f"Along axis {k + 1}" for k in check_axes(model, axes)])
    positions = canvas.points.T
    slopes = positions @ model.networks / (positions**2).sum(axis=1, keepdims=True)
    fits = [statistics.correlations(model.networks, side[:, None]) for side in positions]
    edges, nodes = canvas.network(slopes, Column(np.nan_to_num(np.concatenate(fits))))
    low, high = canvas.style.palette(_ENDS) or (COLOURS[1], COLOURS[0])
    scale = p9.scale_fill_gradient2(low, "#D0D0D0", high, limits=(-1, 1))
    return canvas.plot(
        edges, nodes, scale, p9.labs(fill="Correlation"), title="Trends in the edges"
    )


def _panels(
    canvas: Canvas, name: str, groups: Column, held: Ints, weights: Floats, owners: Ints
) -> list[Layer]:
    """Each panel's `weights`, in the colours of their `owners`, and the groups `held` there."""
    edges, nodes = canvas.network(weights, Column(owners, "factor", groups.levels))
    boxes, squares = canvas.means(name, groups, np.indices(held.shape)[0].ravel(), held.ravel())
    nodes.insert(-1, squares)
    panel, rows = np.nonzero((groups.values[:, None, None] == held).any(axis=2).T)
    units = canvas.units(panel, rows, groups.take(rows))
    return [*edges, units, boxes, *nodes, *_group_scales(canvas, name, groups)]


def _chosen(
    model: EnaFit, group: str | None, levels: Sequence[object] | None
) -> tuple[str, Column]:
    name, groups = check_fit(model).grouping(group)
    if levels is None:
        return name, groups
    if not isinstance(levels, list | tuple) or not levels:
        raise ArgumentError(f"`levels` must be a list of groups, not {shown(levels)}.")
    texts = (check_choice(group_label(level), groups.levels, arg="levels") for level in levels)
    return name, groups.recode(list(dict.fromkeys(texts)))


def _group_scales(canvas: Canvas, name: str, groups: Column) -> list[Layer]:
    """One colour for each group, also where a layer lacks some of them."""
    scales = [colours(len(groups.levels), aesthetic) for aesthetic in ("color", "fill")]
    if own := canvas.style.palette(groups.levels):
        scales = [p9.scale_color_manual(values=own), p9.scale_fill_manual(values=own)]
    for scale in scales:
        scale.limits = list(map(plain, groups.levels))
    return [*scales, p9.labs(color=plain(name)), p9.guides(fill="none")]


def _numbers(model: EnaFit, name: str, *, arg: str) -> Column:
    column = model.table.column(check_variable(model.table, name)).take(model.rows)
    if column.kind == "text" or (column.is_nominal and arg == "color"):
        raise DataError(
            f"`{arg}` needs numbers or dates, but {name!r} holds {column.holds}.\n"
            "Convert it, or give it as `group`."
        )
    if column.is_nominal:
        return Column(np.where(column.missing(), np.nan, column.values))
    return column if column.kind in ("date", "datetime") else Column(column.values)


def _gradient(canvas: Canvas, values: Column) -> Layer:
    """A scale for numbers or dates. plotnine's own for dates fails beside layers of one colour."""
    own = canvas.style.palette(_ENDS)
    scale = (
        partial(p9.scale_color_gradient, *own) if own else partial(p9.scale_color_cmap, "viridis")
    )
    if values.is_numeric:
        return scale()
    ends = np.unique([np.nanmin(values.values), np.nanmax(values.values)])
    days = [text[:10] for text in Column(ends, values.kind).labels()]
    return scale(breaks=ends.tolist(), labels=days)


def _trajectories(canvas: Canvas, order: Column, groups: Column | None) -> list[Layer]:
    sets = groups or Column(np.zeros(len(order), dtype=int), "factor", ("",))
    known = ~order.missing()
    paths = [
        _spline(canvas.points[rows[known[rows]]], order.values[rows[known[rows]]])
        for rows in statistics.members(sets).values()
    ]
    owner = np.repeat(np.arange(len(paths)), list(map(len, paths)))
    if not len(owner):
        raise DataError("`trajectory` has one value in each group, so there is no path to draw.")
    data = canvas.data(0 * owner, np.vstack(paths), colour=Column(owner, "factor", sets.levels))
    mapping = p9.aes(group="colour", **({"color": "colour"} if groups else {}))
    arrow = p9.arrow(angle=22, length=0.13, type="closed")
    return [
        p9.geom_path(p9.aes(group="colour"), data, color="white", size=2, lineend="round"),
        p9.geom_path(mapping, data, size=1.1, arrow=arrow, show_legend=False),
    ]


def _spline(points: Floats, order: Floats) -> Floats:
    from scipy.interpolate import CubicSpline

    bins = ((statistics.ranks(order) - 0.5) * _BINS // max(len(order), 1)).astype(int)
    medians = [np.median(points[bins == k], axis=0) for k in np.unique(bins)]
    if len(medians) < 2:
        return np.empty((0, 2))
    curve = CubicSpline(np.linspace(0, 1, len(medians)), medians, bc_type="natural")
    return curve(np.linspace(0, 1, 60))
