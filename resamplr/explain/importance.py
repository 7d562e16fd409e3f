"""The importances that a model has of its own."""

from typing import TYPE_CHECKING

import numpy as np

import resamplr
from resamplr.core.checks import check_count, check_flag, verb
from resamplr.core.data.frames import Frame, FrameT, make_frame, repeat_values
from resamplr.core.data.tables import backend_of
from resamplr.core.notes import one_warning
from resamplr.evaluation.results.base import Results
from resamplr.explain.swaps import check_fit
from resamplr.models.fits import ModelFit

if TYPE_CHECKING:
    import plotnine as p9

__all__ = ["vi", "vip"]


@verb
def vi(
    fit: ModelFit[FrameT] | Results[FrameT],
    /,
    *,
    sort: bool = True,
    decreasing: bool = True,
    scale: bool = False,
    rank: bool = False,
    penalty: float | None = None,
) -> FrameT:
    """A model's own importance of each column that it was given, as R's vip has it.

    That is the size of the t or z statistic in a regression, the size of the coefficient in a
    penalised one (so normalise its predictors first), and the gain from splits in trees. Where
    each class has coefficients, it is the largest. All come from the training rows; to judge
    variables on held-out rows, use `permutation_importance`.

    Parameters
    ----------
    fit
        A fit, or the results of `last_fit`.
    sort, decreasing : bool, default True
        Sort by importance, with the largest first.
    scale : bool, default False
        Make the largest importance 100.
    rank : bool, default False
        Give ranks, from 1 for the most important.
    penalty : float, optional
        For the engine "glmnet", take the coefficients at this penalty. It is vip's `lambda`.

    Examples
    --------
    >>> import resamplr as rs
    >>> fit = rs.linear_reg().fit("Sale_Price ~ Year_Sold + Gr_Liv_Area", rs.datasets.ames())
    >>> fit.vi().round(1)
          Variable  Importance Sign
    0  Gr_Liv_Area        54.0  POS
    1    Year_Sold         0.9  NEG
    """
    own = check_fit(fit, "vi")
    own = own if penalty is None else own.at_penalty(penalty)
    with one_warning():
        columns = own.engine.importance(own.sample)
    values = np.asarray(columns["Importance"], dtype=float)
    order = np.argsort(-values if check_flag(decreasing, arg="decreasing") else values, stable=True)
    if check_flag(scale, arg="scale") and (largest := np.nanmax(values, initial=0)):
        values = 100 * values / largest
    if check_flag(rank, arg="rank"):
        from scipy.stats import rankdata

        values = rankdata(-values, nan_policy="omit")
    rows = order if check_flag(sort, arg="sort") else np.arange(len(values))
    columns["Importance"] = values
    return make_frame({name: repeat_values(v, rows) for name, v in columns.items()}, own.backend)


@verb
def vip(
    fit: ModelFit | Results | Frame, /, num_features: int = 10, geom: str = "col"
) -> "p9.ggplot":
    """Plot the largest importances of a fit, or of a frame from `vi` or `permutation_importance`.

    Parameters
    ----------
    num_features : int, default 10
    geom : {"col", "point"}

    Examples
    --------
    >>> import resamplr as rs
    >>> fit = rs.linear_reg().fit("Sale_Price ~ Neighborhood", rs.datasets.ames())
    >>> plot = fit.vip(num_features=5)
    """
    count = check_count(num_features, arg="num_features")
    return resamplr.plots.plot_frame(
        fit if backend_of(fit) else vi(fit), num_features=count, geom=geom
    )
