"""The plotting verbs of tune and finetune. plotnine loads when one is called."""

from typing import TYPE_CHECKING

import resamplr
from resamplr.core.checks import check_flag, check_number, verb
from resamplr.evaluation.results.base import Results

if TYPE_CHECKING:
    import plotnine as p9

    import resamplr.plots.tuning

__all__ = ["coord_obs_pred", "plot_race"]

_Limits = tuple[float, float] | None


@verb
def plot_race(results: Results, /) -> "p9.ggplot":
    """Each candidate's mean of the first metric after each round of a race, until it is dropped.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), seed=1)
    >>> flow = rs.workflow("log10(Sale_Price) ~ Year_Built", rs.linear_reg(penalty=rs.tune()))
    >>> plot = flow.tune_race_anova(folds, grid={"penalty": [0.001, 0.08]}, seed=1).plot_race()
    """
    return resamplr.plots.tuning.draw_race(results)


@verb
def coord_obs_pred(
    ratio: float = 1, xlim: _Limits = None, ylim: _Limits = None, expand: bool = True
) -> "p9.coord_fixed":
    """For a plotnine plot of predicted against observed: a square, with one range on both axes.

    Examples
    --------
    >>> import plotnine as p9
    >>> import resamplr as rs
    >>> ames = rs.datasets.ames()
    >>> fitted = rs.linear_reg().fit("Sale_Price ~ Gr_Liv_Area", ames).augment(ames)
    >>> plot = p9.ggplot(fitted, p9.aes("Sale_Price", ".pred")) + rs.coord_obs_pred()
    """
    ratio, expand = check_number(ratio, arg="ratio", minimum=0), check_flag(expand, arg="expand")
    return resamplr.plots.tuning.SameRange(ratio, xlim, ylim, expand)
