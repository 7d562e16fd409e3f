"""Plots of PARAFAC fits and split-half results. Their `autoplot` methods load this module."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import plotnine as p9

from resamplr import ArgumentError, Results
from resamplr.extend.arrays import Floats
from resamplr.extend.checks import check_choice, check_number
from resamplr.extend.frames import Column, repeat_values, stack
from resamplr.extend.plots import COLOURS, colours, plain, plot_data, theme
from resamplr.extend.verbs import silenced, verb
from resamplr.tensor import contours
from resamplr.tensor.data.labelled import Mode, Tensor
from resamplr.tensor.fits import ParafacFit, TensorFit, check_fit
from resamplr.tensor.stability.results import aligned_halves
from resamplr.tensor.stability.verdict import THRESHOLD, Halves, select_rank

_TITLES = {
    "fms": "mean (fms)",
    "fms_min": "worst (fms_min)",
    "explained_variance": "Explained variance",
    "core_consistency": "Core consistency (cut off at 0)",
    "cv_rmse": "RMSE on held-out cells",
}
_NAMED_SLICES = 40
_NAMED_OUTLIERS = 3


@verb
def plot_tensor(x: Tensor, /, *, mode: str | int = 0, slices: object = None) -> p9.ggplot:
    """Contours of some `slices` of a `mode`, given as in `sel`: by default the first 30."""
    return contours.of_slices(x, mode, slices, signed=False)


@verb
def plot_fit(
    fit: TensorFit,
    /,
    type: str = "loadings",
    *,
    mode: str | int | None = None,
    slices: object = None,
) -> p9.ggplot:
    """Plot the "loadings" of one `mode` or of all, or the "outliers" among a mode's slices.

    The other types are contours, with the samples along `mode`, by default the first: of the
    "components", or of the "samples", "fitted" values or "residuals" of some `slices`.
    """
    kinds = "loadings", "outliers", "components", "samples", "fitted", "residuals"
    samples, x = 0 if mode is None else mode, fit.data
    if check_choice(type, kinds, arg="type") == "outliers":
        return _outliers(fit, samples)
    if type == "components":
        return contours.of_components(check_fit(fit, ParafacFit), samples)
    if type != "loadings":
        if type != "samples":
            values = fit.fitted() if type == "fitted" else x.values - fit.fitted()
            x = replace(x, values=values, name=type)
        return contours.of_slices(x, samples, slices, signed=type == "residuals")
    axes = range(len(fit.data.axes)) if mode is None else [fit.data.axis(mode)]
    curves = [("", [fit.solution.model.factors[k] for k in axes])]
    plot = _loadings([fit.data.axes[k] for k in axes], curves)
    return (
        plot + p9.labs(title=f"Loadings at rank {fit.spec.rank}") + p9.theme(legend_position="none")
    )


@verb
def plot_halves(
    results: Results,
    /,
    type: str = "stability",
    *,
    rank: int | None = None,
    mode: str | int | None = None,
    threshold: float = THRESHOLD,
) -> p9.ggplot:
    """Plot "stability" or the "scree" against rank, or both halves' "loadings" at one `rank`.

    The loadings are of one `mode` or of all, by default at the rank that `threshold` selects.
    """
    check_number(threshold, arg="threshold", minimum=0, maximum=1)
    if check_choice(type, ("stability", "scree", "loadings"), arg="type") == "loadings":
        rank = select_rank(results, threshold) if rank is None else rank
        found = list(aligned_halves(results, rank, mode))
        curves = [(f"Half {half}", factors) for _, _, half, _, factors, _ in found]
        return _loadings(found[0][3], curves) + p9.labs(
            title=f"Loadings of the halves at rank {rank}"
        )
    if type == "scree":
        return (
            _by_rank(results, ["explained_variance", "core_consistency", "cv_rmse"])
            + p9.facet_wrap("metric", nrow=1, scales="free_y")
            + p9.labs(y="", title="Fit against rank")
            + theme(7.5, 3)
            + p9.theme(legend_position="none")
        )
    return (
        _by_rank(results, ["fms", "fms_min"])
        + p9.geom_hline(yintercept=threshold, linetype="dashed", color=COLOURS[-1])
        + p9.scale_y_continuous(limits=(0, 1))
        + p9.labs(
            y="Match between the halves",
            color="Component",
            fill="Component",
            title=plain(results.rset.title),
        )
        + theme()
    )


def _by_rank(results: Results, wanted: list[str]) -> p9.ggplot:
    """Each metric's median, over a band from its lowest split to its highest."""
    names = [metric.name for metric in results.metrics]
    if not (chosen := [name for name in wanted if name in names]):
        raise ArgumentError(
            f"This plot needs {wanted[0]}. Run split_half() with its default `metrics`."
        )
    ranks, picked = Halves(results).ranks, [names.index(name) for name in chosen]
    scores = np.maximum(results.ledger.scores[:, :, picked], 0).transpose(2, 0, 1)
    metric, candidate = np.indices(scores.shape[:2]).reshape(2, -1)
    with silenced(RuntimeWarning):  # a rank may have no score
        medians = np.nanmedian(scores, axis=2)
    summary = plot_data(
        {
            "metric": repeat_values([_TITLES[name] for name in chosen], metric),
            "rank": ranks[candidate],
            "value": medians.ravel(),
            "low": np.fmin.reduce(scores, axis=2).ravel(),
            "high": np.fmax.reduce(scores, axis=2).ravel(),
        }
    ).dropna()
    if not len(summary):
        raise ArgumentError("There is nothing to plot: no rank has a score. See collect_notes().")
    plot = p9.ggplot(summary, p9.aes("rank", "value", color="metric"))
    if summary["rank"].nunique() > 1:
        band = p9.aes(ymin="low", ymax="high", fill="metric")
        plot = plot + p9.geom_ribbon(band, alpha=0.15, color="none") + p9.geom_line(size=0.8)
    else:
        plot += p9.geom_linerange(p9.aes(ymin="low", ymax="high"))
    return (
        plot
        + p9.geom_point(size=2)
        + colours(len(chosen))
        + colours(len(chosen), "fill")
        + p9.scale_x_continuous(
            breaks=ranks[:: len(ranks) // 15 + 1].tolist(), limits=(ranks.min(), ranks.max())
        )
        + p9.labs(
            x="Rank",
            caption="Points are medians, and bands span the splits."
            if len(results.rset) > 1
            else "",
        )
    )


def _loadings(modes: Sequence[Mode], curves: Sequence[tuple[str, Sequence[Floats]]]) -> p9.ggplot:
    """A row of panels for each component: lines along numbers and times, dots for categories."""
    alone, rank = len(modes) == 1, max(factor.shape[1] for factor in curves[0][1])
    parts: list[dict[str, Any]] = []
    for curve, (name, factors) in enumerate(curves):
        for place, (mode, factor) in enumerate(zip(modes, factors, strict=True)):
            component, rows = np.indices(factor.T.shape).reshape(2, -1)
            labels = mode.labels.take(rows)
            # Panels side by side share one kind of axis, so there dates give way to positions.
            dated = labels if alone and not labels.is_nominal else rows
            parts.append(
                {
                    "panel": component * len(modes) + place,
                    "x": labels.values if labels.is_numeric else dated,
                    "loading": factor.T.ravel(),
                    "side": repeat_values([name], 0 * rows),
                    "curve": np.full(len(rows), curve),
                    "joined": np.full(len(rows), not labels.is_nominal and len(mode) > 1),
                }
            )
    columns: dict[str, Any] = stack(parts, [len(part["loading"]) for part in parts])
    titles = tuple(f"{mode.name}, component {k + 1}" for k in range(rank) for mode in modes)
    data = plot_data(columns | {"panel": Column(columns["panel"], "factor", titles)}).dropna()
    alpha, joined = 1 if len(curves) <= 2 else 0.7, data["joined"]
    plot = p9.ggplot(data, p9.aes("x", "loading", color="side", group="curve"))
    plot += p9.geom_hline(yintercept=0, color=COLOURS[-1], size=0.3)
    if joined.any():
        plot += p9.geom_line(p9.aes(linetype="side"), data[joined], alpha=alpha, size=0.7)
    if not joined.all():
        plot += p9.geom_point(p9.aes(shape="side"), data[~joined], alpha=alpha, size=2)
    plot = (
        plot
        + p9.facet_wrap("panel", ncol=len(modes), scales="free_y" if alone else "free")
        + colours(2)
        + p9.scale_shape_manual(values=["o", "x"])
        + p9.labs(x="", y="Loading", color="", linetype="", shape="")
        + theme(min(4.5 + 1.5 * len(modes), 12), min(1.2 + 1.3 * rank, 24))
    )
    if alone and modes[0].labels.is_nominal and len(modes[0]) <= _NAMED_SLICES:
        names = [plain(label) for label in modes[0].labels.labels()]
        plot += p9.scale_x_continuous(breaks=list(range(len(names))), labels=names)
        plot += p9.theme(axis_text_x=p9.element_text(rotation=45, ha="right"))
    elif any(not m.labels.is_numeric and (m.labels.is_nominal or not alone) for m in modes):
        plot += p9.labs(caption="Slices whose labels are not numbers are shown by position.")
    return plot


def _outliers(fit: TensorFit, mode: str | int) -> p9.ggplot:
    """Residuals against leverage, with the few highest on each named."""
    columns = fit.slice_columns(mode)
    data = plot_data({name: columns[name] for name in ("leverage", "rmse")})
    data["name"] = [f" {plain(label)}" for label in columns["label"].labels()]
    data = data.dropna()
    highest = [data[name].nlargest(_NAMED_OUTLIERS).index for name in ("leverage", "rmse")]
    named = data.loc[highest[0].union(highest[1])]
    return (
        p9.ggplot(data, p9.aes("leverage", "rmse"))
        + p9.geom_vline(
            xintercept=min(2 * data["leverage"].mean(), 1), linetype="dashed", color=COLOURS[-1]
        )
        + p9.geom_point(color=COLOURS[0], size=2.5, alpha=0.7, stroke=0)
        + p9.geom_text(
            p9.aes(label="name"), named, ha="left", va="bottom", size=8, color=COLOURS[1]
        )
        + p9.scale_x_continuous(expand=(0.03, 0, 0.12, 0))
        + p9.expand_limits(x=0, y=0)
        + p9.labs(
            x="Leverage",
            y="Root mean square residual",
            title=plain(f"Slices of {columns['mode'][0]}"),
            caption="The dashed line is twice the mean leverage.",
        )
        + theme()
    )
