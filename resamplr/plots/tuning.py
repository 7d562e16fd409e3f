"""The metrics of a search against its parameters, or as it went on."""

import math
from collections.abc import Sequence
from copy import deepcopy
from textwrap import fill
from typing import Any

import numpy as np
import plotnine as p9
from matplotlib.ticker import MaxNLocator
from plotnine.scales.scale_continuous import scale_continuous

from resamplr.core.arrays import Floats
from resamplr.core.checks import check_choice, is_number, shown, verb
from resamplr.core.data.frames import Frame, Values
from resamplr.core.errors import ArgumentError
from resamplr.core.notes import gathering
from resamplr.evaluation.results.base import Results
from resamplr.evaluation.results.names import SetResults, TuneResults
from resamplr.evaluation.results.ranking import Standings
from resamplr.evaluation.results.scores import score
from resamplr.evaluation.results.shared_rows import compared
from resamplr.plots.scores import chosen_metrics, plot_scores
from resamplr.plots.style import COLOURS, colours, plain, plot_data, theme

_MOST_LINES, _MOST_PANELS = 8, 4
_TYPES = ("marginals", "parameters", "performance")
_SPREAD = "mean ± standard error"
_TITLE_WIDTH = 22  # characters that fit above the narrowest panel

_Settings = dict[str, list[Any]]
_Sized = tuple[p9.ggplot, tuple[float, float]]


@verb
def plot_tuning(
    results: Results, /, type: str = "marginals", *, metric: str | Sequence[str] | None = None
) -> p9.ggplot:
    """Each candidate's mean metrics: as lines for a regular grid, else a panel per parameter.

    A ring marks the best of each metric. Candidates that a race dropped are faint.

    Parameters
    ----------
    type : {"marginals", "parameters", "performance"}
        After `tune_bayes` or `tune_sim_anneal`, the last two draw the parameters or the metrics
        against the iteration.
    metric : str or list of str, optional
        By default all.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> flow = rs.workflow("log10(Sale_Price) ~ Year_Built", rs.linear_reg(penalty=rs.tune()))
    >>> plot = flow.tune_grid(folds, grid={"penalty": [0.001, 0.01, 0.05]}).autoplot(metric="rmse")
    """
    if not isinstance(results, TuneResults):
        raise ArgumentError(f"This plot needs the results of tune_grid(), not {shown(results)}.")
    if isinstance(results, SetResults):
        raise ArgumentError("Take one workflow first, with extract_workflow_set_result(id).")
    scores = _scores(results, listed := chosen_metrics(results, metric).tolist())
    every = {id: [c.labels[id] for c in results.candidates] for id in results.candidates[0].labels}
    settings = {id: values for id, values in every.items() if len(set(values)) > 1}
    stepped = check_choice(type, _TYPES, arg="type") != "marginals"
    if stepped and results.candidates[0].iteration is None:
        raise ArgumentError(
            f"type={type!r} is for the results of tune_bayes() or tune_sim_anneal(). Leave it out."
        )
    if stepped:
        settings = settings or every
    if not settings:  # one candidate, or the outer scores of nested tuning
        return plot_scores(results)
    # The axis goes to the numeric parameter with the most values.
    order = sorted(settings, key=lambda id: (not _numeric(settings[id]), -len(set(settings[id]))))
    settings = {id: settings[id] for id in order}
    counts = [len(set(values)) for values in settings.values()]
    crossed = math.prod(counts) == len(results.candidates)
    legible = math.prod(counts[1:2]) <= _MOST_LINES and math.prod(counts[2:]) <= _MOST_PANELS
    steps = [candidate.iteration or 0 for candidate in results.candidates]
    if type == "performance":
        plot, size = _performance(steps, scores, len(listed))
    elif type == "parameters":
        plot, size = _parameters(steps, settings, scores)
    elif not _numeric(settings[order[0]]):
        plot, size = _rows(settings, scores, len(listed))
    elif crossed and legible:
        plot, size = _lines(settings, scores, len(listed))
    else:
        plot, size = _marginals(settings, scores, len(listed))
    ring: dict[str, Any] = {"size": 5, "fill": "none", "color": "black", "stroke": 0.5}
    return (
        plot
        + p9.geom_point(p9.aes(alpha="strength"), size=2.6, stroke=0, **_ink(plot))
        + p9.geom_point(data=lambda data: data[data["best"]], show_legend=False, **ring)
        + p9.scale_alpha_identity()
        + theme(*size)
        + p9.theme(panel_spacing=0.025, panel_border=p9.element_rect(color="#CCCCCC", size=0.6))
        + p9.labs(
            caption="Ringed: the best. Faint: dropped from the race."
            if results.eliminated
            else "Ringed: the best."
        )
    )


def _scores(results: Results, metrics: list[int]) -> dict[str, Any]:
    """A row for each metric and candidate."""
    results = compared(results)
    standings = [Standings.of(results, m) for m in metrics]
    everyone = np.arange(len(results.candidates))
    mean, error = (np.concatenate([s[k] for s in standings]) for k in (0, 2))
    return {
        "metric": [results.metrics[m].name for m in metrics for _ in everyone],
        "mean": mean,
        "low": mean - np.nan_to_num(error),
        "high": mean + np.nan_to_num(error),
        "best": np.concatenate([everyone == s.best_first()[0] for s in standings]),
        "strength": np.tile(
            np.where(np.isin(everyone, list(results.eliminated)), 0.25, 0.9), len(metrics)
        ),
    }


def _lines(settings: _Settings, scores: dict[str, Any], metrics: int) -> _Sized:
    axis, *others = settings
    columns: dict[str, Values] = {"x": np.tile(np.array(settings[axis], dtype=float), metrics)}
    if others:
        columns["line"] = _texts(settings, others[:1]) * metrics
        columns["panel"] = _texts(settings, others[1:], named=True) * metrics
    data = _data(scores | columns)
    raced = data["strength"].nunique() > 1  # means over different splits do not make a curve
    plot = p9.ggplot(data, p9.aes("x", "mean")) + p9.labs(x=plain(axis), y=_SPREAD)
    plot = _coloured(plot, others[:1])
    if others or raced:
        plot += _error_bars(plot)
    else:
        plot += p9.geom_ribbon(p9.aes(ymin="low", ymax="high"), fill=COLOURS[0], alpha=0.15)
    if (
        not raced
        and data.groupby(["metric", "line", "panel"] if others else "metric").size().max() > 1
    ):
        plot += p9.geom_line(**_ink(plot))
    if _logarithmic(settings[axis]):
        plot += p9.scale_x_log10(labels=_short)
    if len(others) > 1:
        plot += p9.facet_grid("metric", "panel", scales="free_y")
    else:
        plot += p9.facet_wrap("metric", ncol=1, scales="free_y")
    return plot, (9 if len(others) > 1 else 6.5, 1.2 + 1.9 * metrics)


def _marginals(settings: _Settings, scores: dict[str, Any], metrics: int) -> _Sized:
    numeric = [id for id in settings if _numeric(settings[id])]
    others = [id for id in settings if id not in numeric]
    places, panels = _panels(settings, numeric, metrics)
    columns = scores | ({"line": _texts(settings, others) * metrics} if others else {})
    repeated = {
        name: v * len(numeric) if isinstance(v, list) else np.tile(v, len(numeric))
        for name, v in columns.items()
    }
    data = _data(repeated | {"x": places, "panel": panels})
    plot = p9.ggplot(data, p9.aes("x", "mean")) + p9.labs(x="", y=_SPREAD)
    plot += p9.facet_grid("metric", "panel", scales="free")
    ticks = MaxNLocator(4, integer=True, steps=[1, 2, 5, 10], min_n_ticks=3)  # panels are narrow
    plot += p9.scale_x_continuous(
        breaks=lambda ends: list(ticks.tick_values(*ends)), labels=_short, expand=(0.1, 0)
    )
    plot = _coloured(plot, others)
    return plot + _error_bars(plot), (max(6.5, 1 + 1.7 * len(numeric)), 1.2 + 1.9 * metrics)


def _rows(settings: _Settings, scores: dict[str, Any], metrics: int) -> _Sized:
    texts = _texts(settings, list(settings))
    data = _data(scores | {"row": texts * metrics})
    plot = (
        p9.ggplot(data, p9.aes("mean", "row"))
        + p9.geom_segment(p9.aes(x="low", xend="high", yend="row"), color=COLOURS[0], alpha=0.5)
        + p9.scale_y_discrete(limits=list(data["row"].cat.categories)[::-1])
        + p9.facet_wrap("metric", nrow=1, scales="free_x")
        + p9.labs(x=_SPREAD, y=plain(", ".join(settings)))
    )
    return plot, (7.5, min(1.4 + 0.3 * len(texts), 12))


def _performance(steps: list[int], scores: dict[str, Any], metrics: int) -> _Sized:
    plot = p9.ggplot(_data(scores | {"x": np.tile(steps, metrics)}), p9.aes("x", "mean"))
    plot += [_error_bars(plot), p9.facet_wrap("metric", ncol=1, scales="free_y"), _counting()]
    return plot + p9.labs(x="Iteration", y=_SPREAD), (6.5, 1.2 + 1.9 * metrics)


def _parameters(steps: list[int], settings: _Settings, scores: dict[str, Any]) -> _Sized:
    """A panel for each numeric parameter, coloured by the others; or a row for each of those."""
    own = {name: scores[name][: len(steps)] for name in ("best", "strength")} | {"x": steps}
    numeric = [id for id in settings if _numeric(settings[id])]
    others = [id for id in settings if id not in numeric]
    if not numeric:
        plot = p9.ggplot(plot_data(own | {"y": _texts(settings, others)}), p9.aes("x", "y"))
        return plot + _counting() + p9.labs(x="Iteration", y=plain(", ".join(others))), (6.5, 3.5)
    places, panels = _panels(settings, numeric, 1)
    own |= {"line": _texts(settings, others)} if others else {}
    data = plot_data(
        {k: list(v) * len(numeric) for k, v in own.items()} | {"y": places, "panel": panels}
    )
    plot = p9.ggplot(data, p9.aes("x", "y")) + p9.facet_wrap("panel", ncol=1, scales="free_y")
    plot = _coloured(plot, others) + _counting() + p9.labs(x="Iteration", y="")
    return plot, (6.5, 1.2 + 1.5 * len(numeric))


def _panels(settings: _Settings, numeric: list[str], copies: int) -> tuple[Floats, list[str]]:
    """The values of some parameters end to end, each on its scale, and the title of their panel."""
    panels: list[str] = []
    places: list[Floats] = []
    for id in numeric:
        values, logged = np.array(settings[id] * copies, dtype=float), _logarithmic(settings[id])
        places.append(np.log10(values) if logged else values)
        panels += [fill(f"{id} (log10)" if logged else id, _TITLE_WIDTH)] * len(values)
    return np.concatenate(places), panels


def _coloured(plot: Any, ids: list[str]) -> Any:
    if not ids:
        return plot
    scale = colours(plot.data["line"].nunique())
    return plot + p9.aes(color="line") + scale + p9.labs(color=plain(", ".join(ids)))


def _short(breaks: Sequence[float] | Sequence[str]) -> list[str]:
    return [f"{x:g}" for x in breaks]


def _counting() -> p9.scale_x_continuous:
    """An axis with whole numbers only."""
    ticks = MaxNLocator(integer=True, steps=[1, 2, 5, 10])
    return p9.scale_x_continuous(breaks=lambda ends: list(ticks.tick_values(*ends)))


def draw_race(results: Results) -> p9.ggplot:
    """See `plot_race`."""
    if not isinstance(results, Results) or not results.rounds:
        raise ArgumentError(
            f"plot_race() needs the results of a race on plain folds, not {shown(results)}.\n"
            "Use tune_race_anova() or tune_race_win_loss()."
        )
    shared, metric, rows = compared(results), results.metric_position(None), []
    for stage in range(1, len(results.rounds) + 1):
        splits = np.concatenate(results.rounds[:stage])
        for c in np.flatnonzero(shared.ledger.fitted[:, results.rounds[stage - 1]].any(axis=1)):
            with gathering(), np.errstate(all="ignore"):
                if shared.pooled and (prediction := shared.joined(int(c), splits)):
                    mean = score(shared.metrics[metric], prediction)
                else:
                    mean = np.nanmean(shared.ledger.scores[c, splits, metric])
            rows.append((len(splits), c, mean))
    counts, which, means = map(np.array, zip(*rows, strict=True))
    dropped = np.isin(which, list(results.eliminated))
    columns: dict[str, Values] = {"x": counts, "candidate": which, "mean": means}
    columns["strength"] = 1 - 0.65 * dropped
    in_set = isinstance(results, SetResults)
    if in_set:
        columns["line"] = results.label_columns(which)["wflow_id"]
    plot = p9.ggplot(_data(columns), p9.aes("x", "mean", group="candidate", alpha="strength"))
    plot = _coloured(plot, ["wflow_id"] * in_set)
    ends = plot.data.drop_duplicates("candidate", keep="last")
    return (
        plot
        + p9.geom_line(**_ink(plot))
        + p9.geom_point(data=ends, size=2, stroke=0, **_ink(plot))
        + p9.scale_alpha_identity()
        + _counting()
        + p9.labs(
            x="Splits so far",
            y=f"mean {plain(results.metrics[metric].name)}",
            caption="Faint: dropped from the race.",
        )
        + theme()
    )


class SameRange(p9.coord_fixed):
    """See `coord_obs_pred`."""

    def setup_panel_params(self, scale_x: Any, scale_y: Any) -> Any:
        scales = deepcopy(scale_x), deepcopy(scale_y)
        if not all(isinstance(scale, scale_continuous) for scale in scales):
            raise ArgumentError("coord_obs_pred() needs numbers on both axes.")
        ends = np.array([*scale_x.final_limits, *scale_y.final_limits])
        for scale in scales:
            scale.limits = None
            scale.train(ends)
        return super().setup_panel_params(*scales)


def _data(columns: dict[str, Any]) -> Frame:
    data = plot_data(columns)
    return data[np.isfinite(data["mean"])]


def _error_bars(plot: p9.ggplot) -> p9.geom_linerange:
    return p9.geom_linerange(p9.aes(ymin="low", ymax="high"), alpha=0.35, **_ink(plot))


def _ink(plot: p9.ggplot) -> dict[str, Any]:
    """The colour of a layer, unless colour stands for a parameter."""
    return {} if "color" in plot.mapping else {"color": COLOURS[0]}


def _texts(settings: _Settings, ids: list[str], *, named: bool = False) -> list[str]:
    """Each candidate's values of some parameters, as one text that tells them apart."""
    columns = []
    for id in ids:
        texts = [f"{v:.3g}" if isinstance(v, float) else str(v) for v in settings[id]]
        if len(set(texts)) < len(set(settings[id])):
            texts = list(map(str, settings[id]))
        columns.append([fill(f"{id}: {text}", _TITLE_WIDTH) for text in texts] if named else texts)
    size = len(next(iter(settings.values())))
    return [
        ("\n" if named else ", ").join(column[row] for column in columns) for row in range(size)
    ]


def _numeric(values: list[Any]) -> bool:
    return all(is_number(value) and math.isfinite(value) for value in values)


def _logarithmic(values: list[Any]) -> bool:
    """Whether the values span a wide range, and lie more evenly on a log scale."""
    distinct = np.unique(values)
    if distinct[0] <= 0 or distinct[-1] < 50 * distinct[0] or len(distinct) < 3:
        return False
    logged, linear = (np.diff(x).max() / np.ptp(x) for x in (np.log(distinct), distinct))
    return logged < linear
