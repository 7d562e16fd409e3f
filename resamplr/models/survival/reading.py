"""Reading a censored outcome back."""

from resamplr.core.arrays import Floats
from resamplr.core.checks import shown, verb
from resamplr.core.data.censored import times_and_events
from resamplr.core.data.frames import Frame
from resamplr.core.data.tables import as_table, backend_of
from resamplr.core.errors import ArgumentError
from resamplr.formula.encoder import FormulaEncoder
from resamplr.models.engine import needed
from resamplr.models.fits import ModelFit

__all__ = ["extract_surv_status", "extract_surv_time"]


@verb
def extract_surv_time(surv: str | ModelFit | Frame, /, data: Frame = None) -> Floats:
    """The times of a censored outcome, with NaN where the time or the status is missing.

    Parameters
    ----------
    surv : str or fitted model
        A call of Surv(), a formula with one on its left, or a fit of one.
    data : DataFrame, optional
        It may come first. For a fit, the default is the rows that it was fitted on.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> mice = pd.DataFrame({"days": [7, 21], "dead": [1, 0]})
    >>> rs.extract_surv_time("Surv(days / 7, dead)", mice)
    array([1., 3.])
    """
    return _outcome(surv, data)[:, 0]


@verb
def extract_surv_status(surv: str | ModelFit | Frame, /, data: Frame = None) -> Floats:
    """1 for an event and 0 for a censored time, however the status was coded.

    The arguments are as in `extract_surv_time`.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> rs.extract_surv_status("Surv(days, dead)", pd.DataFrame({"days": [7, 21], "dead": [2, 1]}))
    array([1., 0.])
    """
    return _outcome(surv, data)[:, 1]


def _outcome(surv: str | ModelFit | Frame, data: Frame) -> Floats:
    if backend_of(surv):
        surv, data = data, surv
    column = None
    if isinstance(surv, str):
        column = FormulaEncoder(f"{surv.partition('~')[0]} ~ 1", as_table(data)).outcome()
    elif isinstance(surv, ModelFit) and data is None:
        column = needed(surv.sample, "Reading the outcome without `data`").design.y
    elif isinstance(surv, ModelFit):
        column = surv.blueprint.encode(as_table(data)).y
    if column is None or column.kind != "censored":
        raise ArgumentError(
            f"{shown(surv)} gives no censored outcome for these data.\n"
            'Give text such as "Surv(time, status)" or a fit of it, and data with its columns.'
        )
    return times_and_events(column)
