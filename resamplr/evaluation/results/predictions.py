"""The verbs that read a run's held-out predictions."""

from dataclasses import replace
from typing import Any

import numpy as np

from resamplr.core.arrays import Ints
from resamplr.core.checks import check_flag, verb
from resamplr.core.data.frames import FrameT, repeat_values
from resamplr.core.data.stacking import stack
from resamplr.core.errors import ArgumentError
from resamplr.evaluation.results.base import UNSAVED, Results, check_results
from resamplr.evaluation.results.names import LastFit, NestedResults, SetResults, TuneResults
from resamplr.scoring.confusion import ConfMat
from resamplr.scoring.kinds import confusion_table
from resamplr.scoring.metric import event_level_of
from resamplr.scoring.prediction import Prediction
from resamplr.workflows.candidates import matching_positions
from resamplr.workflows.values import Parameters

__all__ = ["collect_predictions", "conf_mat_resampled"]


@verb
def collect_predictions(
    results: Results[FrameT],
    /,
    *,
    summarize: bool | None = None,
    parameters: Parameters | None = None,
    all_configs: bool = False,
) -> FrameT:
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
    results = results.listed(all_configs) if parameters is None else _matching(results, parameters)
    if summarize is None:
        summarize = isinstance(results, SetResults)
    summarize = check_flag(summarize, arg="summarize")
    if not results.ledger.saved:
        raise ArgumentError(UNSAVED)
    found = [
        (c, *part)
        for c in range(len(results.candidates))
        for part in _predictions(results, c, summarize)
    ]
    if not found:
        raise ArgumentError("No fit was finished, so there are no predictions.")
    sizes = [len(p.rows) * p.outcome.lines for _, _, p in found]
    which = np.repeat([c for c, _, _ in found], sizes)
    splits = np.concatenate([splits.repeat(p.outcome.lines) for _, splits, p in found])
    truths = [prediction.truth_columns() for _, _, prediction in found]
    rows = np.concatenate([p.rows.repeat(p.outcome.lines) for _, _, p in found], dtype=np.intp)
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
def conf_mat_resampled(
    results: Results[FrameT], /, *, parameters: Parameters | None = None, tidy: bool = True
) -> Any:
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
    results = single(check_results(results), parameters)
    splits = np.concatenate(results.split_groups())
    prediction = results.joined(0, splits)
    if prediction is None or not (levels := prediction.outcome.levels):
        raise ArgumentError(
            "conf_mat_resampled() needs predicted classes, but these results have none.\n"
            "Resample a classifier, such as logistic_reg()."
        )
    truth, estimate, _, cases = replace(prediction, weights=None).scorable
    counts = confusion_table(truth, estimate, cases, len(levels))
    per_id = len(splits) / len(np.unique(results.rset.id_columns(splits)["id"].values))
    means = counts * per_id / results.ledger.fitted[0, splits].sum()
    table = results.rset.table
    if not check_flag(tidy, arg="tidy"):
        return ConfMat(means, prediction.outcome, table.backend, event_level_of(results.metrics))
    predicted, true = np.indices(means.shape).reshape(2, -1)
    return table.frame(
        {
            "Prediction": prediction.outcome.decode(predicted),
            "Truth": prediction.outcome.decode(true),
            "Freq": means.ravel(),
        }
    )


@verb
def augment(results: Results[FrameT], /, *, parameters: Parameters | None = None) -> FrameT:
    """The data, with each row's average held-out prediction; after `last_fit`, the test rows.

    After tuning, `parameters` names the candidate, as from `select_best`.
    """
    _, prediction = _predictions(single(results, parameters), 0, summarize=True)[0]
    columns = prediction.augmented()
    size, table, lines = len(prediction.rows), results.rset.table, prediction.outcome.lines
    if isinstance(results, LastFit) or lines > 1:
        return table.take(prediction.rows.repeat(lines)).beside(columns)
    source = np.full(table.n, size)
    source[prediction.rows] = np.arange(size)
    return table.beside(
        {k: repeat_values(v, source) for k, v in stack([columns, {}], [size, 1]).items()}
    )


def single(results: Results[FrameT], parameters: Parameters | None) -> Results[FrameT]:
    """The results of the only candidate, or of the only one that has these values."""
    results = results if parameters is None else _matching(results, parameters)
    if len(results.candidates) > 1:
        raise ArgumentError(
            "These results hold several candidates.\nChoose one, with "
            "parameters=results.select_best() or with extract_workflow_set_result()."
        )
    return results


def _matching(results: Results[FrameT], parameters: Parameters) -> Results[FrameT]:
    if isinstance(results, NestedResults) or not isinstance(results, TuneResults):
        raise ArgumentError(
            "These results hold no grid of candidates, so leave out `parameters`.\n"
            "For one workflow of a set, use extract_workflow_set_result()."
        )
    return results.only(matching_positions(results.candidates, parameters))


def _predictions(
    results: Results, candidate: int, summarize: bool
) -> list[tuple[Ints, Prediction]]:
    """A candidate's predictions in parts, each with the split of every row."""
    if not summarize:
        blocks = results.blocks(candidate)
        return [(b.owners, b.prediction) for b in blocks]
    whole = results.joined(candidate, np.concatenate(results.split_groups()))
    if whole is None:
        return []
    averaged = whole.averaged()
    return [(np.zeros(len(averaged.rows), dtype=np.intp), averaged)]
