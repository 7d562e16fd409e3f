"""Panels of one network's plane, and the layers that every plot of it is made from."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import plotnine as p9

from resamplr import ArgumentError, DataError
from resamplr.ena import statistics
from resamplr.ena.fits import EnaFit, check_fit
from resamplr.ena.geometry.space import unit_rows
from resamplr.ena.plots.labels import place_labels
from resamplr.ena.plots.options import Controls, Style
from resamplr.extend.arrays import Floats, Ints
from resamplr.extend.checks import check_count, shown
from resamplr.extend.frames import Column, Frame, Values
from resamplr.extend.plots import COLOURS, plain, plot_data, theme

if TYPE_CHECKING:
    from plotnine.ggplot import PlotAddable

Layer: TypeAlias = "PlotAddable"
MOST_PANELS = 12
_PANEL_INCHES = {1: 5.2, 2: 3.7, 3: 2.9}
_ROOT_PI = math.sqrt(math.pi)  # plotnine's sizes are points over this
_FAINTEST = 0.02
_LOOP = 5
_BEND = 0.3
_NODES_BEYOND_UNITS = 1.25


class Canvas:
    """Two axes of a fit, with the origin moved to the mean unit, drawn once in each panel."""

    def __init__(
        self, fit: EnaFit, axes: Sequence[int], controls: Controls, panels: Sequence[str] = ("",)
    ) -> None:
        self.style = Style.of(controls)
        self.edge_colour, self.unit_colour = "#6E6E6E", COLOURS[5]
        self.fit, self.graph, self.panels = check_fit(fit), fit.model.graph, tuple(panels)
        self.axes = check_axes(fit, axes)
        if len(panels) > MOST_PANELS:
            raise ArgumentError(
                f"The plot would have {len(panels):,} panels, but holds at most {MOST_PANELS}.\n"
                "Choose some groups with `levels`."
            )
        mean = fit.positions[:, self.axes].mean(axis=0)
        self.points, self.zero = fit.positions[:, self.axes] - mean, -mean
        self.nodes = fit.space.nodes @ fit.space.axes[self.axes].T
        if self.graph.kind != "digraph":  # a digraph's nodes are fixed only up to a shift
            self.nodes = self.nodes - mean
        self.node_scale = self.style.node_scale or self._fitting_scale()
        self.nodes, self.zero = self.nodes * self.node_scale, self.zero * self.node_scale
        self.columns = 2 if len(panels) == 4 else min(len(panels), 3)
        every = np.vstack([self.points, self.nodes, self.zero * self.graph.counts_codes])
        low, high = every.min(axis=0), every.max(axis=0)
        side = (high - low).max()
        half = np.maximum(
            (high - low) / 2 + side * np.array([0.14, 0.14 if self.graph.echoes else 0.08]),
            0.4 * side,
        )
        self.bounds = (low + high) / 2 + np.array([-half, half])
        for k, ends in enumerate((self.style.xlim, self.style.ylim)):
            self.bounds[:, k] = ends or self.bounds[:, k]
        self.scale = 72 * _PANEL_INCHES[self.columns] / np.ptp(self.bounds, axis=0).max()
        self.zoom = math.sqrt(_PANEL_INCHES[self.columns] / _PANEL_INCHES[1])

    def _fitting_scale(self) -> float:
        """rENA's nodes lie many times as far out as the units, which would shrink to a blot."""
        if self.fit.model.geometry != "rena":
            return 1
        ratio = np.ptp(self.points, axis=0).max() / (np.ptp(self.nodes, axis=0).max() or 1)
        return min(1, float(f"{_NODES_BEYOND_UNITS * ratio:.2g}")) or 1

    def data(self, panel: Ints, xy: Floats, **columns: Values) -> Frame:
        """A layer's rows: each has a panel and a place."""
        where = Column(panel, "factor", self.panels)
        return plot_data({"panel": where, "x": xy[:, 0], "y": xy[:, 1], **columns})

    def plot(self, *layers: "Layer | list[Layer]", title: str, legend: bool = True) -> p9.ggplot:
        """The layers over the axes, at one scale in both directions."""
        lines: dict[str, Any] = {"color": "#D9D9D9", "size": 0.4}
        plot = p9.ggplot(mapping=p9.aes("x", "y"))
        plot += [p9.geom_hline(yintercept=0, **lines), p9.geom_vline(xintercept=0, **lines)]
        for layer in layers:
            plot += layer
        if self.panels != ("",):
            plot += p9.facet_wrap("panel", ncol=self.columns)
        inches = (self.bounds[1] - self.bounds[0]) * self.scale / 72
        rows = math.ceil(len(self.panels) / self.columns)
        height = rows * (inches[1] + 0.3 * (self.panels != ("",))) + 0.9 + 0.6 * legend
        if self.node_scale != 1:
            height += 0.2
            plot += p9.labs(
                caption=f"Nodes are drawn at {self.node_scale:g} times their coordinates"
            )
        xlim, ylim = map(tuple, self.bounds.T)
        return (
            plot
            + p9.scale_size_identity()
            + p9.scale_alpha_identity()
            + p9.coord_fixed(xlim=xlim, ylim=ylim, expand=False)
            + p9.labs(x=self.axis_title(0), y=self.axis_title(1), title=plain(title))
            + theme(self.columns * (inches[0] + 0.1) + 0.7, height)
            + p9.theme(
                panel_grid_major=p9.element_blank(),
                panel_border=p9.element_rect(color="#D9D9D9", size=0.6),
                panel_spacing_x=0.025,
                legend_position="bottom",
                plot_caption=p9.element_text(size=7.5, color="#666666"),
                legend_key=p9.element_blank(),
            )
        )

    def axis_title(self, side: int) -> str:
        """An axis's number, what it follows, and its share of the variance."""
        k, guides = self.axes[side], self.fit.guides
        follows = f", {guides[k].label}" if k < len(guides) else ""
        return plain(f"Axis {k + 1}{follows} ({self.fit.shares[k]:.1%})")

    def network(
        self, weights: Floats, colours: Column | None = None
    ) -> tuple[list[Layer], list[Layer]]:
        """The layers of the edges, and those of the nodes, which end with the labels.

        `weights` is panels by edges. `colours` may hold a value for each weight, row by row.
        """
        strength = np.abs(weights) / (np.abs(weights).max() or 1)
        totals = np.array([self.graph.node_totals(row) for row in strength])
        ordered = self.graph.kind == "ordered"
        radii = 1.5 + (10 if ordered else 4.5) * np.sqrt(totals / (totals.max() or 1))
        radii *= self.zoom * self.style.node_size
        least = self.style.threshold
        drawn = (
            strength > _FAINTEST if least is None else (np.abs(weights) >= least) & (strength > 0)
        )
        nodes = self._nodes(radii, self._ink((strength * drawn).max(axis=0)))
        if ordered:
            own = np.equal(*self.graph.ends)
            cells = np.flatnonzero(drawn & own)
            panel, code = cells // len(own), self.graph.ends[0][cells % len(own)]
            inner = radii[panel, code] * np.sqrt(strength.ravel()[cells] / totals[panel, code])
            turn = np.linspace(0, 2 * np.pi, 32)
            ring = np.column_stack([np.cos(turn), np.sin(turn)]) / self.scale
            discs = self.nodes[code, None] + 0.9 * inner[:, None, None] * ring
            if len(cells):
                nodes.insert(-1, self._shapes(discs, cells, panel, np.ones(len(cells)), colours))
            drawn &= ~own
        return self._edges(strength * drawn, radii, colours), nodes

    def units(
        self, panel: Ints, rows: Ints, colour: Values | None = None, *, muted: bool = False
    ) -> Layer:
        """A dot for each of some units; `muted` ones are grey."""
        crowd = math.sqrt(min(1, 100 / len(self.points)))
        style: dict[str, Any] = {
            "size": (1.1 + 1.1 * crowd) * self.zoom,
            "alpha": 0.45 + 0.3 * crowd,
            "stroke": 0,
        }
        if colour is None:
            plain_colour = "#B3B3B3" if muted else self.unit_colour
            return p9.geom_point(
                data=self.data(panel, self.points[rows]), color=plain_colour, **style
            )
        data = self.data(panel, self.points[rows], colour=colour)
        return p9.geom_point(p9.aes(color="colour"), data, **style)

    def means(self, name: str, groups: Column, panel: Ints, shown_groups: Ints) -> list[Layer]:
        """For some groups: a box of the 95% intervals of each one's mean, and a square on it."""
        cells = self.fit.people([name]).cells(self.points, groups)
        members = list(statistics.members(cells.groups).values())
        found = [list(map(statistics.describe, cells.values[members[k]].T)) for k in shown_groups]
        mean, low, high = (
            np.array([[side[key] for side in sides] for sides in found])
            for key in ("mean", "conf.low", "conf.high")
        )
        low, high = np.fmin(low, mean), np.fmax(high, mean)  # a group of one has no interval
        corners = {"x0": low[:, 0], "x1": high[:, 0], "y0": low[:, 1], "y1": high[:, 1]}
        data = self.data(
            panel, mean, colour=Column(shown_groups, "factor", groups.levels), **corners
        )
        box = p9.aes(xmin="x0", xmax="x1", ymin="y0", ymax="y1", color="colour")
        return [
            p9.geom_rect(box, data, fill="#FFFFFFB0", size=0.6, show_legend=False),
            p9.geom_point(p9.aes(color="colour"), data, shape="s", size=2.4 * self.zoom),
        ]

    def _edges(self, strength: Floats, radii: Floats, colours: Column | None) -> list[Layer]:
        cells = np.argsort(strength, axis=None, kind="stable")
        cells = cells[strength.ravel()[cells] > 0]
        if not len(cells):
            return []
        (panel, edge), weight = np.divmod(cells, strength.shape[1]), strength.ravel()[cells]
        ground, response = (end[edge] for end in self.graph.ends)
        start, end = self.nodes[ground], self.nodes[response]
        room = min(1, np.ptp(self.nodes, axis=0).mean() * self.scale / (220 * self.zoom**2))
        widest = (3.5 if self.graph.directed else 5.5) * max(room, 0.4)
        width = self.zoom * self.style.edge_scale * (0.3 + widest * weight)
        if self.graph.counts_codes:
            start = np.broadcast_to(self.zero, end.shape)
        if self.graph.directed:
            paths = self._arrows(start, end, radii[panel, ground], radii[panel, response], width)
        else:
            across = _turned(unit_rows(end - start)) * (width / 2 / self.scale)[:, None]
            paths = np.stack([start - across, end - across, end + across, start + across], axis=1)
        opacity = 0.12 + 0.75 * weight if self.graph.kind == "ordered" else 0.2 + 0.6 * weight
        return [self._shapes(paths, cells, panel, opacity, colours)]

    def _shapes(
        self, paths: Floats, cells: Ints, panel: Ints, opacity: Floats, colours: Column | None
    ) -> Layer:
        """An outline for each of some cells of the weights, in that cell's colour."""
        shape = np.repeat(np.arange(len(cells)), paths.shape[1])
        columns: dict[str, Values] = {"shape": shape, "strength": opacity[shape]}
        mapping, style = {"group": "shape", "alpha": "strength"}, {"fill": self.edge_colour}
        if colours is not None:
            columns["colour"] = colours.take(cells[shape])
            mapping["fill"], style = "colour", {}
        data = self.data(panel[shape], paths.reshape(-1, 2), **columns)
        return p9.geom_polygon(p9.aes(**mapping), data, **style)

    def _arrows(
        self, start: Floats, end: Floats, leave: Floats, reach: Floats, width: Floats
    ) -> Floats:
        """Outlines of arrows that bend to their right, so that opposite ones stay apart.

        An echo is a loop on the outer side of its node.
        """
        start, end = start * self.scale, end * self.scale
        length = np.linalg.norm(end - start, axis=1)[:, None, None]
        along = unit_rows(end - start)[:, None]
        outward = unit_rows(start - self.nodes.mean(axis=0) * self.scale + 1e-6)[:, None]
        leave, reach, width = (v[:, None, None] for v in (leave + 1, reach + 2, width))
        head, loop = 4 + 1.6 * width, leave + _LOOP - 1
        span = np.where(length > 1e-6, length, 2 * np.pi * loop)
        tip = np.maximum(1 - reach / span, 0.6)
        neck = np.maximum(tip - head / span, 0.45)
        first = np.minimum(leave / span, 0.4)

        def curve(t: Floats) -> Floats:
            bent = along * length * t - _turned(along) * length * _BEND * t * (1 - t)
            turn = 2 * np.pi * t
            ring = loop * (outward * (1 - np.cos(turn)) + _turned(outward) * np.sin(turn))
            return start[:, None] + np.where(length > 1e-6, bent, ring)

        steps = first + (neck - first) * np.linspace(0, 1, 14)[:, None]
        shaft = curve(steps)
        across = _turned(unit_rows(curve(steps + 1e-3) - shaft))
        barb = across[:, -1:] * (1.6 + width)
        left, right, base = shaft + across * width / 2, shaft - across * width / 2, shaft[:, -1:]
        outline = [left, base + barb, curve(tip), base - barb, right[:, ::-1]]
        return np.concatenate(outline, axis=1) / self.scale

    def _ink(self, strength: Floats) -> Floats:
        """Points along the strongest edges, and how much of an edge each stands for."""
        edges = np.argsort(-strength)[:20]
        start, end = (self.nodes[ends[edges], None] * self.scale for ends in self.graph.ends)
        t = np.linspace(0, 1, 30)[:, None]
        bend = _BEND * self.graph.directed * t * (1 - t)
        places = start + (end - start) * t - _turned(end - start) * bend
        weights = np.linalg.norm(end - start, axis=2).ravel() / len(t) * strength[edges] ** 2
        return np.column_stack([places.reshape(-1, 2), weights.repeat(len(t))])

    def _nodes(self, radii: Floats, ink: Floats) -> list[Layer]:
        size, codes = 9 * self.zoom, self.style.texts(self.graph.codes)
        nodes, widest = self.nodes * self.scale, radii.max(axis=0)
        room = widest + self.graph.echoes * (widest + 2 * _LOOP)
        centres, nearest = place_labels(codes, nodes, room, size, self.bounds * self.scale, ink)
        panel, code = np.indices(radii.shape).reshape(2, -1)
        dots = self.data(panel, self.nodes[code], width=2 * radii.ravel() / _ROOT_PI)
        texts = self.data(panel, centres[code] / self.scale, label=[codes[k] for k in code])
        look: dict[str, Any] = {"fill": "#1A1A1A", "color": "white", "stroke": 0.4}
        if self.graph.kind == "ordered":  # hollow, to hold the self-connection
            look |= {"fill": "white", "color": "#1A1A1A"}
        discs = p9.geom_point(p9.aes(size="width"), dots, **look)
        if self.style.labels is False:
            return [discs, p9.geom_blank(data=dots)]
        box: dict[str, Any] = {"fill": "#FFFFFFC8", "label_size": 0, "label_padding": 0.12}
        layers: list[Layer] = [discs, p9.geom_label(p9.aes(label="label"), texts, size=size, **box)]
        far = (np.linalg.norm(nearest - nodes, axis=1) > room + 5)[code]
        if far.any():
            ends = nearest[code[far]] / self.scale
            leaders = self.data(panel[far], self.nodes[code[far]], x1=ends[:, 0], y1=ends[:, 1])
            layers.insert(0, p9.geom_segment(p9.aes(xend="x1", yend="y1"), leaders, size=0.3))
        return layers


def _turned(vectors: Floats) -> Floats:
    """A quarter turn to the left."""
    return vectors[..., ::-1] * [-1, 1]


def check_axes(fit: EnaFit, axes: Sequence[int]) -> list[int]:
    """Two of a fit's axes, counted from 0."""
    if (count := len(check_fit(fit).space.axes)) < 2:
        raise DataError("This model has only one axis, and a plot needs two. Fit more units.")
    if isinstance(axes, list | tuple) and len(axes) == 2:
        chosen = [check_count(axis, arg="axes") - 1 for axis in axes]
        if max(chosen) < count and chosen[0] != chosen[1]:
            return chosen
    raise ArgumentError(
        f"`axes` must be two different axes of this model's {count}, such as (1, 2), "
        f"not {shown(axes)}."
    )
