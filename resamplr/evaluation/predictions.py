"""The verbs that read a run's held-out predictions."""

from typing import Any

import numpy as np

from resamplr.core.checks import check_flag, verb
from resamplr.core.data.frames import Frame, repeat_values
from resamplr.core.data.stacking import stack
from resamplr.core.errors import ArgumentError
from resamplr.evaluation.results import Results, check_results, joined, predictions_of
from resamplr.evaluation.sets import SetResults
from resamplr.scoring.confusion import ConfMat
from resamplr.scoring.kinds import confusion_table

__all__ = ["collect_predictions", "conf_mat_resampled"]


@verb
def collect_predictions(
    results: Results,
    /,
    *,
    summarize: bool | None = None,
    parameters: Any = None,
    all_configs: bool = False,
) -> Frame:
    """The prediction for each assessment row of each split; `.row` is its position from 0.

    Parameters
    ----------
    summarize : bool, optional
        Give a row that was assessed more than once its average prediction. As in R, this is the
        default for a workflow set alone.
    parameters : frame or dict, optional
        After tuning, the candidates to keep, as from `select_best` or `show_best`.
    all_configs : bool, default False
        After a race, include the candidates that were dropped.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> list(folds.fit_resamples(rs.linear_reg(), "Sale_Price ~ Lot_Area").collect_predictions())
    ['.pred', 'id', 'Sale_Price', '.row', '.config']
    """
    results = check_results(results)
    results = results.listed(all_configs) if parameters is None else results.matching(parameters)
    if summarize is None:
        summarize = isinstance(results, SetResults)
    summarize = check_flag(summarize, arg="summarize")
    found = [
        (c, *part)
        for c in range(len(results.candidates))
        for part in predictions_of(results, c, summarize)
    ]
    if not found:
        raise ArgumentError("No fit was finished, so there are no predictions.")
    sizes = [len(prediction.rows) for _, _, prediction in found]
    which = np.repeat([c for c, _, _ in found], sizes)
    splits = np.concatenate([splits for _, splits, _ in found])
    truths = [
        {} if p.truth is None else {p.outcome.name: p.outcome.decode(p.truth)} for _, _, p in found
    ]
    rows = np.concatenate([prediction.rows for _, _, prediction in found], dtype=np.intp)
    keys = which * len(results.rset) + splits
    order = np.argsort(keys, kind="stable") if (np.diff(keys) < 0).any() else None
    labels = results.label_columns(which)
    lead = {name: labels.pop(name) for name in ["wflow_id"] if name in labels}
    columns = lead | stack([prediction.columns() for _, _, prediction in found], sizes)
    columns |= {} if summarize else results.split_columns(splits)
    for name, values in stack(truths, sizes).items():
        columns[".truth" if name in columns or name in labels else name] = values
    columns |= {".row": rows, **labels, **results.config_column(which)}
    return results.rset.table.frame(
        columns if order is None else {k: repeat_values(v, order) for k, v in columns.items()}
    )


@verb
def conf_mat_resampled(results: Results, /, *, parameters: Any = None, tidy: bool = True) -> Any:
    """The average unweighted confusion matrix of a split; or, as in R, of a repeat of folds.

    Parameters
    ----------
    parameters : frame or dict, optional
        After tuning, the one candidate to use, as from `select_best`.
    tidy : bool, default True
        Give a row for each cell, rather than a `ConfMat`.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.penguins().dropna(), v=3, seed=1)
    >>> list(folds.fit_resamples(rs.logistic_reg(), "sex ~ body_mass_g").conf_mat_resampled())
    ['Prediction', 'Truth', 'Freq']
    """
    results = check_results(results).single(parameters)
    splits = np.concatenate(results.split_groups())
    prediction = joined(results, 0, splits)
    if prediction is None or not (levels := prediction.outcome.levels):
        raise ArgumentError(
            "conf_mat_resampled() needs predicted classes, but these results have none.\n"
            "Resample a classifier, such as logistic_reg()."
        )
    truth, estimate, _, _ = prediction.scorable
    counts = confusion_table(truth, estimate, np.ones(len(truth)), len(levels))
    per_id = len(splits) / len(np.unique(results.rset.id_columns(splits)["id"].values))
    means = counts * per_id / results.ledger.fitted[0, splits].sum()
    table = results.rset.table
    if not check_flag(tidy, arg="tidy"):
        return ConfMat(means, prediction.outcome, table.backend)
    predicted, true = np.indices(means.shape).reshape(2, -1)
    return table.frame(
        {
            "Prediction": prediction.outcome.decode(predicted),
            "Truth": prediction.outcome.decode(true),
            "Freq": means.ravel(),
        }
    )
