"""The histogram of replicates' statistics, and what is shaded on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

import resamplr
from resamplr.core.arrays import quantiles
from resamplr.core.checks import check_count, is_number, shown, verb
from resamplr.core.data.frames import Frame
from resamplr.core.data.tables import as_table, backend_of
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.limits import check_limit
from resamplr.inference.hypotheses.distributions import (
    Observed,
    read_distribution,
    read_observed,
    side_of,
)

if TYPE_CHECKING:
    from plotnine import ggplot

__all__ = ["shade_ci", "shade_confidence_interval", "shade_p_value", "visualize"]


@verb
def visualize(data: Frame, /, bins: int = 15, method: str = "simulation") -> "ggplot":
    """The histogram of a frame from `calculate`, as a plotnine object.

    Examples
    --------
    >>> import resamplr as rs
    >>> years = rs.specify(rs.datasets.ames(), response="Year_Built")
    >>> plot = rs.visualize(years.generate(200, seed=1).calculate("mean"), bins=20)
    """
    if method != "simulation":
        raise ArgumentError(
            f"`method` is {shown(method)}, but only simulated distributions are drawn.\n"
            "Leave it out. For p-values from theory, use t_test(), chisq_test() or anova()."
        )
    check_limit("columns", check_count(bins, arg="bins"), what="The plot", fix="Lower `bins`")
    values = read_distribution(data)[1]
    if not np.isfinite(values).any():
        raise DataError("The statistic is infinite in every replicate, so it cannot be drawn.")
    return resamplr.plots.plot_distribution(values[np.isfinite(values)], int(bins))


@dataclass(frozen=True)
class Shading:
    """Lines to add to a plot, with the band between two of them, or the tail on a `side` of one."""

    lines: tuple[float, ...]
    side: str | None
    color: str
    fill: str | None

    def __radd__(self, plot: "ggplot") -> "ggplot":
        at, bands = self.lines[0], list[tuple[float, float]]()
        if len(self.lines) == 2:
            bands = [(at, self.lines[1])]
        elif self.side == "two.sided":
            values = read_distribution(plot.data)[1]
            low, high = sorted([at, quantiles(values, np.array([(values > at).mean()]))[0]])
            bands = [(-np.inf, low), (high, np.inf)]
        elif self.side:
            bands = [(-np.inf, at) if self.side == "less" else (at, np.inf)]
        return resamplr.plots.shade(plot, self.lines, bands, self.color, self.fill)


@verb
def shade_p_value(
    obs_stat: Observed, direction: str | None, color: str = "#EE0000", fill: str | None = "pink"
) -> Shading:
    """Add to `visualize` with +: a line at the observed statistic, and the tails beyond it.

    The arguments are as in `get_p_value`. With None for `direction` or `fill`, nothing is shaded.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> plot = rs.visualize(pd.DataFrame({"stat": range(50)})) + rs.shade_p_value(45, "both")
    """
    side = None if direction is None else side_of(direction, arg="direction")
    return Shading((read_observed(obs_stat, arg="obs_stat"),), side, color, fill)


@verb
def shade_confidence_interval(
    endpoints: "Sequence[float] | Frame",
    color: str = "mediumaquamarine",
    fill: str | None = "turquoise",
) -> Shading:
    """Add to `visualize` with +: two numbers, or the frame from `get_ci`. `shade_ci` is the same.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> drawn = pd.DataFrame({"stat": range(50)})
    >>> plot = rs.visualize(drawn) + rs.shade_ci(rs.get_ci(drawn))
    """
    ends: Sequence[float] = endpoints if isinstance(endpoints, list | tuple) else ()
    if isinstance(endpoints, np.ndarray):
        ends = endpoints.ravel().tolist()
    elif backend_of(endpoints) and (table := as_table(endpoints, arg="endpoints")).n == 1:
        names = [name for name in ("lower_ci", "upper_ci") if name in table] or table.names
        ends = [table.column(name).values[0] for name in names]
    if len(ends) != 2 or not all(map(is_number, ends)):
        raise ArgumentError(
            f"`endpoints` must be two numbers, or the frame from get_ci(), not {shown(endpoints)}."
        )
    return Shading(tuple(sorted(map(float, ends))), None, color, fill)


shade_ci = shade_confidence_interval
