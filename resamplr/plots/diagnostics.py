"""The residuals of one fit, in the panels of R's plot of an lm."""

import numpy as np
import plotnine as p9
from scipy import special

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import check_count, verb
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Frame
from resamplr.models.diagnostics.rows import Influence
from resamplr.models.engine import needed
from resamplr.models.fits import ModelFit
from resamplr.plots.style import COLOURS, plain, plot_data, theme

_MOST_DOTS = 5_000
_PANELS = (
    "Residuals against fitted",
    "Normal Q-Q of standardised residuals",
    "Scale-location: √|standardised| against fitted",
    "Standardised residuals against leverage",
)


@verb
def plot_diagnostics(fit: ModelFit, /, *, id_n: int = 3) -> p9.ggplot:
    """Residuals against fitted values, a normal Q-Q plot, scale-location, and leverage.

    The `id_n` largest residuals are labelled with their rows' positions; in the last panel, the
    largest Cook's distances. A model without leverages has three panels. Past 5,000 rows the dots
    are a sample that keeps the extremes.

    Examples
    --------
    >>> import resamplr as rs
    >>> plot = rs.linear_reg().fit("Sale_Price ~ Gr_Liv_Area", rs.datasets.ames()).autoplot()
    """
    id_n, sample = check_count(id_n, arg="id_n", minimum=0), needed(fit.sample, "autoplot()")
    used = sample.weights_or_ones() > 0
    panels = _panels(fit.engine.influence(sample), used)
    dots, marks, trends, guides = [], [], [], []
    for k, (x, y, size) in enumerate(panels):
        rows = np.flatnonzero(used & np.isfinite(x + y))
        shown, worst = _thinned(rows, x, y), rows[np.argsort(-size[rows])[:id_n]]
        dots.append((k, x[shown], y[shown]))
        marks.append((k, x[worst], y[worst], sample.design.rows[worst]))
        if not len(rows):
            continue
        ends = np.array([x[rows].min(), x[rows].max()])
        if k == 1:
            low, high = np.quantile(y[rows], [0.25, 0.75])
            guides.append((k, ends, (low + high + ends * (high - low) / special.ndtri(0.75)) / 2))
        else:
            guides += [(k, ends, np.zeros(2))] * (k != 2)
            trends.append((k, *_trend(x[rows], y[rows])))
    plot = p9.ggplot(_stacked(dots), p9.aes("x", "y"))
    plot += p9.geom_point(color=COLOURS[0], alpha=0.45, size=1.4, stroke=0)
    if guides:
        plot += p9.geom_line(data=_stacked(guides), color=COLOURS[7], linetype="dashed")
    if trends := [trend for trend in trends if len(trend[1]) > 1]:
        plot += p9.geom_line(data=_stacked(trends), color=COLOURS[1], size=0.8)
    plot += p9.geom_text(p9.aes(label="row"), _stacked(marks), size=7, va="bottom")
    return (
        plot
        + p9.facet_wrap("panel", ncol=2, scales="free")
        + p9.scale_x_continuous(expand=(0.08, 0))
        + p9.scale_y_continuous(expand=(0.08, 0))
        + p9.labs(x="", y="", title=plain(f"{fit.model.title()} of {fit.outcome.name}"))
        + theme(8, 6)
    )


def _panels(found: Influence, used: np.ndarray) -> list[tuple[Floats, Floats, Floats]]:
    """Each panel's coordinates, and what ranks its rows for labelling."""
    scaled = np.where(used, found.standardised, np.nan)
    n = int(np.isfinite(scaled).sum())
    edge = 3 / 8 if n <= 10 else 1 / 2  # R's ppoints
    normal = special.ndtri((scaled.argsort().argsort() + 1 - edge) / (n + 1 - 2 * edge))
    panels = [
        (found.fitted, found.residual, np.abs(found.residual)),
        (normal, scaled, np.abs(scaled)),
        (found.fitted, np.sqrt(np.abs(scaled)), np.abs(scaled)),
    ]
    if found.hat is not None and found.cooksd is not None:
        panels.append((found.hat, scaled, found.cooksd))
    return panels


def _thinned(rows: Ints, x: Floats, y: Floats) -> Ints:
    if len(rows) <= _MOST_DOTS:
        return rows
    ends = [rows[np.argsort(values[rows])[np.r_[-200:200]]] for values in (x, y)]
    return np.union1d(np.random.default_rng(0).choice(rows, _MOST_DOTS, replace=False), ends)


def _trend(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """A kernel mean over neighbouring ranks. A robust smoother would bend for a binary outcome."""
    _, groups, counts = np.unique(x.round(12), return_inverse=True, return_counts=True)
    ranks = ((np.cumsum(counts) - counts / 2) / len(x))[groups]
    centres = np.linspace(0, 1, 30 if len(counts) > 1 else 1)
    kernels = (np.exp(-(((ranks - centre) / 0.1) ** 2) / 2) for centre in centres)
    line = np.array([[kernel @ x / kernel.sum(), kernel @ y / kernel.sum()] for kernel in kernels])
    return line[:, 0], line[:, 1]


def _stacked(parts: list[tuple]) -> Frame:
    panel = np.concatenate([np.full(len(part[1]), part[0]) for part in parts])
    values = zip(("x", "y", "row"), list(zip(*parts, strict=True))[1:], strict=False)
    columns = {name: np.concatenate(own) for name, own in values}
    return plot_data({"panel": Column(panel, "factor", _PANELS), **columns})
