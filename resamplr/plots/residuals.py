"""The residuals of held-out predictions."""

import numpy as np
import plotnine as p9

from resamplr.core.arrays import Floats
from resamplr.core.errors import ModelError
from resamplr.evaluation.results.base import Results, check_results
from resamplr.evaluation.results.predictions import single
from resamplr.plots.style import COLOURS, chance_line, plain, plot_data, spaced, theme
from resamplr.scoring.outcomes import Numbers

_BINS = 10


def plot_residuals(results: Results, /) -> p9.ggplot:
    """One candidate's residuals against its predictions, with their mean in each tenth of those."""
    results = single(check_results(results), None)
    held_out = results.joined(0, results.split_groups()[-1])
    if held_out is None or held_out.estimate is None or not isinstance(held_out.outcome, Numbers):
        raise ModelError("Only predicted numbers have residuals.\nSee cal_plot_breaks().")
    truth, estimate = held_out.cases().scorable[:2]
    order = np.argsort(estimate)
    x, y = estimate[order], (truth - estimate)[order]
    drawn = spaced(len(x))

    def means(values: Floats) -> Floats:
        return np.array([part.mean() for part in np.array_split(values, _BINS) if len(part)])

    return (
        p9.ggplot(plot_data({"x": x[drawn], "y": y[drawn]}), p9.aes("x", "y"))
        + p9.geom_point(alpha=0.3, size=1, stroke=0)
        + chance_line(0)
        + p9.geom_line(data=plot_data({"x": means(x), "y": means(y)}), color=COLOURS[0], size=0.9)
        + p9.labs(x="Predicted", y=f"Observed {plain(held_out.outcome.name)} less predicted")
        + theme(5.5, 3.5)
    )
