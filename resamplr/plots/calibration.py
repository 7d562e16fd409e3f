"""Calibration curves, thresholds, net benefit, and intervals."""

from collections.abc import Collection
from typing import TYPE_CHECKING, cast

import numpy as np
import plotnine as p9

from resamplr.core.arrays import Floats
from resamplr.core.checks import check_flag
from resamplr.core.data.frames import Frame, Values, repeat_values
from resamplr.core.data.stacking import stack
from resamplr.core.data.tables import Table, as_table
from resamplr.evaluation.results.base import Results
from resamplr.plots.style import (
    COLOURS,
    chance_line,
    colours,
    plain,
    plot_data,
    row_labels,
    spaced,
    theme,
)
from resamplr.post.estimates import Calibration
from resamplr.scoring.prediction import Prediction

if TYPE_CHECKING:
    from resamplr.inference.conformal import Conformal

_BINS = ("predicted_midpoint", "predicted_mean", "event_rate", "events", "total")


def _panels(table: Table, own: Collection[str], columns: dict[str, Values]) -> p9.ggplot:
    """A plot of `x` and `y`, with a panel for each group of the columns that are not its `own`."""
    keys = [name for name in table.names if name not in own]
    data = plot_data(columns | {"panel": row_labels(table, keys)}).dropna(subset=["x", "y"])
    plot, count = p9.ggplot(data, p9.aes("x", "y")), data["panel"].nunique()
    if count == 1:
        return plot + theme(5, 4)
    size = theme(1 + 2.6 * min(count, 3), min(0.4 + 2.6 * -(-count // 3), 24))
    return plot + p9.facet_wrap("panel", ncol=3) + size + p9.theme(panel_spacing_x=0.03)


def plot_event_rates(
    table: Table, *, include_ribbon: bool = True, include_points: bool = True
) -> p9.ggplot:
    """The frame of `cal_table_breaks` or its kin. A bin is drawn at its mean probability."""
    binned = "event_rate" in table
    x, y = ("predicted_mean", "event_rate") if binned else ("estimate", "prob")
    names = {"x": x, "y": y, "lower": "lower", "upper": "upper"}
    plot = _panels(table, [*_BINS, *names.values()], {k: table.column(v) for k, v in names.items()})
    top = max(np.nanmax(table.column(name).values) for name in (x, "upper"))
    plot += [chance_line(), p9.coord_cartesian(xlim=(0, top), ylim=(0, top))]
    if check_flag(include_ribbon, arg="include_ribbon"):
        plot += p9.geom_ribbon(p9.aes(ymin="lower", ymax="upper"), fill=COLOURS[0], alpha=0.15)
    if cast(Frame, plot.data).groupby("panel", observed=True).size().min() > 1:
        plot += p9.geom_line(color=COLOURS[0], size=0.8)
    if check_flag(include_points, arg="include_points") and binned:
        plot += p9.geom_point(color=COLOURS[0])
    levels = set(table.column(".level").labels()) if ".level" in table else set()
    event = f" of {plain(levels.pop())}" if len(levels) == 1 else ""
    return plot + p9.labs(x=f"Predicted probability{event}", y="Observed share")


def plot_regression(data: Frame, name: str) -> p9.ggplot:
    """Rows' `.truth` against their `.pred`, and a curve of the `.mean` truth."""
    table = as_table(data)
    table = table.take(spaced(table.n))
    names = {"x": ".pred", "y": ".truth", "mean": ".mean"}
    return (
        _panels(table, list(names.values()), {k: table.column(v) for k, v in names.items()})
        + p9.geom_point(alpha=0.3, size=1, stroke=0)
        + chance_line()
        + p9.geom_line(p9.aes(y="mean"), color=COLOURS[0], size=0.9)
        + p9.labs(x="Predicted", y=f"Observed {plain(name)}")
    )


def plot_calibration(calibration: Calibration, /) -> p9.ggplot:
    """What a calibration makes of each prediction. Of many classes, the others share the rest."""
    outcome, grid = calibration.columns.outcome, np.linspace(*calibration.span, 201)
    count, rows, parts = len(outcome.levels), np.arange(len(grid)), list[dict[str, Values]]()
    for key, calibrator in calibration.calibrators.items():
        for code in [outcome.event] if count <= 2 else range(count):
            if count:
                prob = np.where(
                    np.arange(count) == code, grid[:, None], (1 - grid[:, None]) / (count - 1)
                )
                y = np.asarray(calibrator(Prediction(rows, outcome, prob=prob)).prob)[:, code]
            else:
                y = np.asarray(calibrator(Prediction(rows, outcome, estimate=grid)).estimate)
            label = ", ".join([*map(str, key), outcome.levels[code] if count else outcome.name])
            parts.append({"x": grid, "y": y, "curve": [label] * len(grid)})
    return (
        p9.ggplot(
            plot_data(stack(parts, [len(grid)] * len(parts))), p9.aes("x", "y", color="curve")
        )
        + chance_line()
        + p9.geom_line(size=0.8)
        + colours(len(parts))
        + p9.labs(x="Predicted", y="Calibrated", color="")
        + theme(5.5, 4)
    )


def plot_validation(results: Results, /) -> p9.ggplot:
    """Each split's scores without and with a calibration, joined by a line, and their means."""
    labels = [candidate.labels[".type"] for candidate in results.candidates]
    names = [metric.name for metric in results.metrics]

    def points(scores: Floats) -> Frame:
        which, split, metric = np.indices(scores.shape).reshape(3, -1)
        keys = {"x": repeat_values(labels, which), "metric": repeat_values(names, metric)}
        return plot_data(keys | {"split": split, "y": scores.ravel()}).dropna()

    return (
        p9.ggplot(points(results.summaries()[0]), p9.aes("x", "y", group="split"))
        + p9.geom_line(data=points(results.split_scores()), color=COLOURS[0], alpha=0.4)
        + p9.geom_line(color=COLOURS[1], size=1.2)
        + p9.geom_point(color=COLOURS[1], size=2.5)
        + p9.facet_wrap("metric", scales="free_y", ncol=3)
        + p9.labs(x="", y="Each split, and the mean")
        + theme(1.5 + 2.5 * min(len(names), 3), 3.2 * -(-len(names) // 3))
        + p9.theme(panel_spacing_x=0.06)
    )


def _lines(table: Table, kind: str, value: str) -> p9.ggplot:
    """A line of `value` against the threshold, for each `kind`."""
    columns: dict[str, Values] = {
        "x": table.column(".threshold"),
        "y": table.column(value),
        "kind": row_labels(table, [kind]),
    }
    plot = _panels(table, (".threshold", ".estimator", kind, value), columns)
    geom = p9.geom_line if len(np.unique(table.column(".threshold").values)) > 1 else p9.geom_point
    plot += geom(p9.aes(color="kind"), size=0.8)
    return plot + colours(len(set(row_labels(table, [kind])))) + p9.labs(x="Threshold", color="")


def plot_thresholds(table: Table) -> p9.ggplot:
    """The frame of `threshold_perf`."""
    return _lines(table, ".metric", ".estimate") + p9.labs(y="Estimate")


def plot_net_benefit(table: Table) -> p9.ggplot:
    """The frame of `decision_curve`. Losses far below 0 are cut off."""
    top = max(float(np.nanmax(table.column("net_benefit").values)), 0.01)
    return (
        _lines(table, ".strategy", "net_benefit")
        + p9.coord_cartesian(ylim=(-0.2 * top, top))
        + p9.labs(y="Net benefit", color="Act on")
    )


def plot_limits(table: Table) -> p9.ggplot:
    """The frame of `int_pctl` or its kin: a line for each interval, and a panel for each metric."""
    own = (".metric", ".estimator", ".lower", ".estimate", ".upper", ".alpha", ".method")
    keys = [name for name in table.names if name not in own]
    keys = [name for name in keys if name != ".config"] or keys
    columns: dict[str, Values] = {name[1:]: table.column(name) for name in own[2:5]}
    columns |= {
        "label": row_labels(table, keys),
        "panel": row_labels(table, [*{".metric"} & {*table.names}]),
    }
    data = plot_data(columns).dropna()
    panels, lines = data["panel"].nunique(), data["label"].nunique()
    return (
        p9.ggplot(data, p9.aes("estimate", "label"))
        + p9.geom_segment(p9.aes(x="lower", xend="upper", yend="label"), color=COLOURS[0])
        + p9.geom_point(color=COLOURS[0])
        + p9.facet_wrap("panel", scales="free_x", ncol=3)
        + p9.labs(x="Estimate and interval", y=plain(", ".join(keys)))
        + theme(6.5, min((1.2 + 0.25 * lines) * -(-panels // 3), 24))
        + p9.theme(panel_spacing_x=0.04)
    )


def plot_bands(table: Table, truth: Values | None = None) -> p9.ggplot:
    """Predictions with their limits, and any `truth`."""
    names = {"x": ".pred", "lower": ".pred_lower", "upper": ".pred_upper"}
    columns: dict[str, Values] = {key: table.column(name) for key, name in names.items()}
    data = plot_data(columns | {"y": columns["x"] if truth is None else truth}).dropna()
    plot = (
        p9.ggplot(data.iloc[spaced(len(data))], p9.aes("x", "y"))
        + p9.geom_linerange(p9.aes(ymin="lower", ymax="upper"), color=COLOURS[5], alpha=0.3)
        + chance_line()
    )
    if truth is not None:
        plot += p9.geom_point(alpha=0.5, size=1, stroke=0)
    label = "Interval" if truth is None else "Observed, and the interval"
    return plot + p9.labs(x="Predicted", y=label) + theme(5, 4)


def plot_conformal(conformal: "Conformal", /, level: float | None = None) -> p9.ggplot:
    """The held-out rows that the intervals were learned from, each with its interval."""
    columns, truth = conformal.held_out(level)
    return plot_bands(as_table(plot_data(columns)), truth)
