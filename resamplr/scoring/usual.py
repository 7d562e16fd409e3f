"""The usual metrics of a frame of predictions, in one call."""

from collections.abc import Sequence

from resamplr.core.checks import Names, verb
from resamplr.core.data.frames import FrameT
from resamplr.core.data.tables import as_table
from resamplr.scoring.classes import accuracy, kap
from resamplr.scoring.metric import metric_set
from resamplr.scoring.numeric import mae, rmse, rsq
from resamplr.scoring.probabilities import mn_log_loss, roc_auc

__all__ = ["metrics"]


@verb
def metrics(
    data: FrameT,
    /,
    truth: str,
    estimate: Names,
    *probabilities: Names,
    na_rm: bool = True,
    by: Names | None = None,
) -> FrameT:
    """rmse, rsq and mae for numbers; accuracy and kap for classes.

    With columns of `probabilities` it adds mn_log_loss and roc_auc. To choose others, see
    `metric_set`, which also explains `by`.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> rs.metrics(pd.DataFrame({"y": [1, 2, 6], "p": [1, 2, 3]}), truth="y", estimate="p")
      .metric .estimator  .estimate
    0    rmse   standard   1.732051
    1     rsq   standard   0.892857
    2     mae   standard   1.000000
    """
    table, names = as_table(data), []
    for part in (estimate, *probabilities):
        names += list(part) if isinstance(part, Sequence) and not isinstance(part, str) else [part]
    observed = table.column(truth, arg="truth")
    if len(names) > 1:
        chosen = metric_set(accuracy, kap, mn_log_loss, roc_auc)
    elif observed.is_nominal or names == [".pred_class"]:
        chosen = metric_set(accuracy, kap)
    else:
        chosen = metric_set(rmse, rsq, mae)
    return chosen(data, truth, names, na_rm=na_rm, by=by)
