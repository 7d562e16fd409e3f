"""How often events happen at each predicted probability, as frames and as plots."""

from collections.abc import Callable
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np

import resamplr
from resamplr.core.arrays import Floats
from resamplr.core.checks import Names, check_count, check_flag, check_number, check_prop, verb
from resamplr.core.data.frames import Frame, FrameT, Values
from resamplr.core.data.stacking import stack
from resamplr.core.errors import DataError
from resamplr.core.limits import check_limit
from resamplr.post.curves import learn_regression
from resamplr.post.reading import Chosen, Predicted, Reading, events_of, read_predictions
from resamplr.scoring.prediction import Prediction

if TYPE_CHECKING:
    from plotnine import ggplot

__all__ = [
    "cal_plot_breaks",
    "cal_plot_logistic",
    "cal_plot_regression",
    "cal_plot_windowed",
    "cal_table_breaks",
    "cal_table_logistic",
    "cal_table_windowed",
]

_POINTS = 101


class Rows(TypedDict, total=False):
    """Which predictions to read, and how; see `threshold_perf`."""

    by: Names | None
    case_weights: str | None
    event_level: str | None
    parameters: Chosen


def _for_events(
    reading: Reading[FrameT], points: Callable[[Floats, Floats, Floats], dict[str, Floats]]
) -> FrameT:
    """A curve for the event, or under a `.level` for each of more classes."""

    def columns(part: Prediction) -> dict[str, Values]:
        found = {level: points(*arrays) for level, *arrays in events_of(part)}
        sizes = [len(next(iter(own.values()))) for own in found.values()]
        levels = [level for level, size in zip(found, sizes, strict=True) for _ in range(size)]
        return {".level": levels, **stack(list(found.values()), sizes)}

    return reading.frame(columns)


def _errors(conf_level: float) -> float:
    return NormalDist().inv_cdf((1 + check_prop(conf_level, arg="conf_level")) / 2)


def _rates(
    reading: Reading[FrameT], lows: Floats, highs: Floats, conf_level: float, *, closed: bool
) -> FrameT:
    """The event's share in each range of probabilities, with the interval of R's `prop.test`.

    A range holds its upper end, and its lower end if it is `closed` or starts at 0.
    """
    z = _errors(conf_level)

    def points(prob: Floats, y: Floats, weights: Floats) -> dict[str, Floats]:
        order = np.argsort(prob, kind="stable")
        ordered = prob[order].clip(0, 1)
        starts = np.searchsorted(ordered, lows, side="left" if closed else "right") * (lows > 0)
        stops = np.searchsorted(ordered, highs, side="right")
        kept = stops > starts
        sums = np.cumulative_sum(
            (np.stack([y, np.ones(len(y)), prob]) * weights)[:, order], axis=1, include_initial=True
        )
        events, n, predicted = sums[:, stops[kept]] - sums[:, starts[kept]]
        rate, slack = events / n, np.minimum(0.5, np.abs(events - n / 2)) / n

        def limit(side: int) -> Floats:
            p, pull = (rate + side * slack).clip(0, 1), z * z / (2 * n)
            found = (p + pull + side * z * np.sqrt((p * (1 - p) + pull / 2) / n)) / (1 + 2 * pull)
            return np.where(p == (side > 0), p, found)

        return {
            "predicted_midpoint": ((lows + highs) / 2)[kept],
            "predicted_mean": predicted / n,
            "event_rate": rate,
            "events": events,
            "total": n,
            "lower": limit(-1),
            "upper": limit(1),
        }

    return _for_events(reading, points)


@verb
def cal_table_breaks(
    data: "Predicted[FrameT]",
    /,
    truth: Names | None = None,
    estimate: Names | None = None,
    num_breaks: int = 10,
    conf_level: float = 0.9,
    **rows: Unpack[Rows],
) -> FrameT:
    """The share of events in each of `num_breaks` equal bins of probability, with its interval.

    `data`, `truth`, `estimate`, `by`, `case_weights`, `event_level` and `parameters` are as in
    `threshold_perf`. Of more than two classes, each is taken against the rest.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> held_out = pd.DataFrame({"y": [0, 0, 1, 1], "p": [0.1, 0.4, 0.3, 0.8]})
    >>> rs.cal_table_breaks(held_out, "y", "p", num_breaks=2)[["events", "total"]]
       events  total
    0     1.0    3.0
    1     1.0    1.0
    """
    count = check_count(num_breaks, arg="num_breaks")
    check_limit("cells", 64 * count, what="These bins", fix="Lower `num_breaks`")
    edges = np.arange(count + 1) / count
    reading = read_predictions(data, truth, estimate, classes=True, **rows)
    return _rates(reading, edges[:-1], edges[1:], conf_level, closed=False)


@verb
def cal_table_windowed(
    data: "Predicted[FrameT]",
    /,
    truth: Names | None = None,
    estimate: Names | None = None,
    window_size: float = 0.1,
    step_size: float | None = None,
    conf_level: float = 0.9,
    **rows: Unpack[Rows],
) -> FrameT:
    """`cal_table_breaks`, for windows that move by `step_size`: by default half their size.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> held_out = pd.DataFrame({"y": [0, 0, 1, 1], "p": [0.1, 0.4, 0.3, 0.8]})
    >>> rs.cal_table_windowed(held_out, "y", "p", window_size=0.5)["total"].tolist()
    [1.0, 3.0, 2.0, 1.0, 1.0]
    """
    size = check_number(window_size, arg="window_size", minimum=1e-4, maximum=1)
    step = size / 2 if step_size is None else step_size
    step = check_number(step, arg="step_size", minimum=5e-5, maximum=1)
    centres = np.arange(int(1 / step + 1e-9) + 1) * step
    lows, highs = ((centres + side * size / 2).round(12).clip(0, 1) for side in (-1, 1))
    reading = read_predictions(data, truth, estimate, classes=True, **rows)
    return _rates(reading, lows, highs, conf_level, closed=True)


@verb
def cal_table_logistic(
    data: "Predicted[FrameT]",
    /,
    truth: Names | None = None,
    estimate: Names | None = None,
    conf_level: float = 0.9,
    smooth: bool = True,
    **rows: Unpack[Rows],
) -> FrameT:
    """The event's probability (`prob`) over the range of those predicted (`estimate`).

    The curve is that of `cal_estimate_logistic`, but may fall. The other arguments are as in
    `cal_table_breaks`.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> held_out = pd.DataFrame({"y": [0, 0, 1, 1], "p": [0.1, 0.4, 0.3, 0.8]})
    >>> list(rs.cal_table_logistic(held_out, "y", "p"))
    ['.level', 'estimate', 'prob', 'lower', 'upper']
    """
    z, smooth = _errors(conf_level), check_flag(smooth, arg="smooth")

    def points(prob: Floats, y: Floats, weights: Floats) -> dict[str, Floats]:
        if not np.ptp(y):
            raise DataError("The rows lack a class, so they give no curve. Use cal_plot_breaks().")
        curve = learn_regression(prob, y, weights, logistic=True, smooth=smooth, rising=False)
        grid = np.linspace(prob.min(), prob.max(), _POINTS)
        lower, upper = curve.limits(grid, z)
        return {"estimate": grid, "prob": curve(grid), "lower": lower, "upper": upper}

    return _for_events(read_predictions(data, truth, estimate, classes=True, **rows), points)


def _plotter(table: Callable[..., Frame], about: str) -> Callable[..., "ggplot"]:
    """The function that draws the frame of another."""

    def plot(
        data: "Predicted[Frame]",
        /,
        *args: Any,
        include_ribbon: bool = True,
        include_points: bool = True,
        **options: Any,
    ) -> "ggplot":
        return resamplr.plots.plot_frame(
            table(data, *args, **options),
            include_ribbon=include_ribbon,
            include_points=include_points,
        )

    plot.__name__ = plot.__qualname__ = table.__name__.replace("table", "plot")
    plot.__doc__ = f"""Plot {about} against the predicted probability.

    It takes the arguments of `{table.__name__}`, which gives its numbers. `include_ribbon` draws
    the intervals, and `include_points` any bins.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.penguins().dropna(), v=3, seed=1)
    >>> plot = rs.{plot.__name__}(folds.fit_resamples(rs.logistic_reg(), "sex ~ body_mass_g"))
    """
    return plot


cal_plot_breaks = _plotter(cal_table_breaks, "the share of events in each bin")
cal_plot_windowed = _plotter(cal_table_windowed, "the share of events in a moving window")
cal_plot_logistic = _plotter(cal_table_logistic, "a smooth curve of the share of events")


@verb
def cal_plot_regression(
    data: "Predicted[Frame]",
    /,
    truth: Names | None = None,
    estimate: Names | None = None,
    smooth: bool = True,
    **rows: Unpack[Rows],
) -> "ggplot":
    """Plot the truth against predicted numbers, with the mean truth at each prediction.

    The arguments are as in `cal_table_logistic`. The prediction is on the horizontal axis, since
    only so does the curve of a well calibrated model follow the diagonal.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.penguins().dropna(), v=3, seed=1)
    >>> results = folds.fit_resamples(rs.linear_reg(), "body_mass_g ~ bill_length_mm")
    >>> plot = rs.cal_plot_regression(results)
    """
    smooth = check_flag(smooth, arg="smooth")

    def points(part: Prediction) -> dict[str, Values]:
        y, values, _, weights = part.scorable
        curve = learn_regression(values, y, weights, logistic=False, smooth=smooth, rising=False)
        return {".pred": values, ".truth": y, ".mean": curve(values)}

    reading = read_predictions(data, truth, estimate, classes=False, **rows)
    return resamplr.plots.plot_regression(reading.frame(points), reading.whole.outcome.name)
