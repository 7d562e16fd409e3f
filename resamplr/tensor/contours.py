"""Contour plots of a tensor's slices and of a fit's components."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import plotnine as p9
from matplotlib.ticker import MaxNLocator

from resamplr import DataError, note
from resamplr.extend.arrays import Floats
from resamplr.extend.frames import Column
from resamplr.extend.plots import plain, plot_data, theme
from resamplr.tensor.data.labelled import Mode, Tensor, other_axes
from resamplr.tensor.data.selecting import locate
from resamplr.tensor.fits import ParafacFit

_PANELS = 30
_LEVELS = 10
_MISSING = "#E3E3E3"


def of_slices(x: Tensor, mode: str | int, slices: object, *, signed: bool) -> p9.ggplot:
    """A panel for each slice, all on one scale."""
    axis, others = _modes(x, mode)
    chosen = x.axes[axis]
    if slices is None and len(chosen) > _PANELS:
        note(f"The plot shows {_PANELS} of {len(chosen):,} slices. Choose others with `slices`.")
    rows = np.arange(len(chosen))[:_PANELS] if slices is None else locate(chosen, slices)
    if not len(rows := np.array(list(dict.fromkeys(rows.tolist())))):
        raise DataError(f"`slices` chooses no slice of {chosen.name!r}.")
    sheets = np.moveaxis(x.values, axis, 0)[rows]
    return _contours(sheets, chosen.labels.labels()[rows].tolist(), others, x.name, signed)


def of_components(fit: ParafacFit, mode: str | int) -> p9.ggplot:
    """A panel for each component, scaled to a peak of 1. The model fills in the missing cells."""
    axis, others = _modes(fit.data, mode)
    one, two = (
        fit.solution.model.factors[k] * fit.preparation.scales_of(k) for k in other_axes(axis, 3)
    )
    sheets = np.nan_to_num(one.T[:, :, None] * two.T[:, None, :])
    flat = sheets.reshape(len(sheets), -1)
    peaks = flat[np.arange(len(flat)), np.abs(flat).argmax(axis=1)]
    sheets = sheets / np.where(peaks, peaks, 1)[:, None, None]
    titles = [f"Component {k + 1}" for k in range(len(sheets))]
    return _contours(sheets, titles, others, "Share of peak", bool(np.nanmin(sheets) < -0.1))


def _modes(x: Tensor, mode: str | int) -> tuple[int, list[Mode]]:
    axis = x.axis(mode)
    others = [x.axes[k] for k in other_axes(axis, len(x.axes))]
    if len(others) != 2 or min(map(len, others)) < 2:
        raise DataError(
            f"Contours need two modes of 2 or more slices beside {x.modes[axis]!r}, but the tensor "
            f"has the shape {x.shape}.\nSet `mode` to the samples' mode, or plot the loadings."
        )
    return axis, others


def _contours(
    sheets: Floats, titles: Sequence[str], modes: Sequence[Mode], name: str, signed: bool
) -> p9.ggplot:
    """Filled bands between round levels, with the first mode upwards. Missing cells are grey."""
    from contourpy import contour_generator

    up, across = (m.labels.values if m.labels.is_numeric else np.arange(len(m)) for m in modes)
    sheets, up, across = (
        sheets[:, np.argsort(up)][:, :, np.argsort(across)],
        np.sort(up),
        np.sort(across),
    )
    low, high = np.nanmin(sheets), np.nanmax(sheets)
    if signed:
        low, high = -max(high, -low), max(high, -low)
    elif abs(low) < 0.02 * high:  # noise around a baseline of 0 is not worth a band
        low = 0
    levels = np.asarray(MaxNLocator(_LEVELS).tick_values(low, high))
    if signed:  # one pale band straddles 0
        levels = np.append(levels, 2 * levels[-1] - levels[-2]) - (levels[1] - levels[0]) / 2
    edges, parts = [-np.inf, *levels[1:-1], np.inf], list[dict[str, Floats]]()
    for panel, sheet in enumerate(sheets):
        tracer = contour_generator(across, up, np.ma.masked_invalid(sheet), fill_type="OuterOffset")
        for band, bounds in enumerate(pairwise(edges)):
            for points, offsets in zip(*tracer.filled(*bounds), strict=True):
                # A polygon has no holes here, so it visits each and returns the same way.
                rings = np.split(points, offsets[1:-1])
                path = np.vstack([part for ring in rings for part in (ring, rings[0][:1])])
                keys = {
                    "panel": panel,
                    "shape": len(parts),
                    "value": levels[band : band + 2].mean(),
                }
                filled = {key: np.full(len(path), value) for key, value in keys.items()}
                parts.append({"x": path[:, 0], "y": path[:, 1], **filled})
    if not parts:
        raise DataError("Too few neighbouring cells are observed to draw contours.")
    columns = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    data = plot_data({**columns, "panel": Column(columns["panel"], "factor", tuple(titles))})
    wide = len(titles) if len(titles) <= 4 else min(math.ceil(math.sqrt(1.3 * len(titles))), 6)
    tall, side = math.ceil(len(titles) / wide), min(8.5 / wide, 3)
    y, x = (plain(m.name) + ("" if m.labels.is_numeric else " (position)") for m in modes)
    return (
        p9.ggplot(data, p9.aes("x", "y", fill="value", group="shape"))
        + p9.geom_polygon(size=0)
        + p9.facet_wrap("panel", ncol=wide, drop=False)
        + p9.scale_fill_cmap("RdBu_r" if signed else "viridis", limits=(levels[0], levels[-1]))
        + p9.coord_cartesian(across[[0, -1]].tolist(), up[[0, -1]].tolist(), expand=False)
        + p9.labs(x=x, y=y, fill=plain(name))
        + theme(1.6 + side * wide, 0.6 + 1.15 * side * tall)
        + p9.theme(
            panel_background=p9.element_rect(fill=_MISSING, color="none"),
            panel_grid_major=p9.element_blank(),
            panel_spacing_x=0.035,
        )
    )
