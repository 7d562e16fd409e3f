"""The verbs that turn a run's scores, notes and extracts into frames, and its printout."""

from dataclasses import replace

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import check_choice, check_flag, plural, shown, verb
from resamplr.core.data.columns import Column, text_column
from resamplr.core.data.frames import FrameT, Values, repeat_values
from resamplr.core.data.stacking import stack
from resamplr.core.errors import ArgumentError, ResamplrError
from resamplr.core.interface.printing import SHOWN_ROWS, Summary
from resamplr.core.notes import gathering, note, one_warning, silenced
from resamplr.evaluation.flatten import flatten
from resamplr.evaluation.results.base import Results, check_results
from resamplr.evaluation.results.horizons import by_horizon
from resamplr.evaluation.results.names import (
    LastFit,
    LearningCurve,
    NestedResults,
    SplitHalfResults,
    TuneResults,
)
from resamplr.evaluation.results.ranking import Standings
from resamplr.evaluation.results.shared_rows import compared

__all__ = ["collect_extracts", "collect_inner_metrics", "collect_metrics", "collect_notes"]

_VALUES = (".metric", ".by", ".estimator", ".eval_time", ".estimate", "mean", "n", "std_err")


@verb
def collect_metrics(
    results: Results[FrameT],
    /,
    *,
    summarize: bool = True,
    pooled: bool | None = None,
    type: str = "long",
    all_configs: bool = False,
    by: str | None = None,
) -> FrameT:
    """The metrics of a run. Summaries leave out an apparent split.

    Each candidate is scored on its own rows, but for the curves of `learning_curve`. To compare
    candidates that miss different rows, use `rank_results` or `show_best`.

    Parameters
    ----------
    summarize : bool, default True
        Give each metric's `mean`, `n` (the splits that have a value) and `std_err`, rather than its
        `.estimate` on each split.
    pooled : bool, optional
        Score the predictions of all splits together. This is the default for leave-one-out, and
        wherever the median assessment set has fewer than five rows.
    type : {"long", "wide"}
        "wide" gives each metric a column.
    all_configs : bool, default False
        After a race, include the candidates that were dropped.
    by : {"horizon"}, optional
        Score forecasts apart by how far they lie after their split's last analysis row, in the
        scheme's own rows or periods. The rule for `pooled` then counts the rows of one horizon.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> results = folds.fit_resamples(rs.linear_reg(), "Sale_Price ~ Lot_Area")
    >>> list(results.collect_metrics())
    ['.metric', '.estimator', 'mean', 'n', 'std_err', '.config']
    """
    results = check_results(results).listed(all_configs)
    table, count = results.rset.table, len(results.metrics)
    pooled = None if pooled is None else check_flag(pooled, arg="pooled")
    if results.rset.plan.pooled() and pooled is False:
        raise ArgumentError(
            "Leave-one-out metrics are always pooled. "
            "For each row's error, use collect_predictions()."
        )
    with one_warning():
        results = compared(results) if isinstance(results, LearningCurve) else results
        _note_uneven(results)
        if by is not None:
            check_choice(by, ["horizon"], arg="by")
            results = by_horizon(results)
        pooled = results.pooled if pooled is None else pooled
        columns = _metric_table(results, check_flag(summarize, arg="summarize"), pooled)
    if check_choice(type, ("long", "wide"), arg="type") == "long":
        return table.frame(columns)
    values = np.asarray(columns["mean" if "mean" in columns else ".estimate"])
    firsts = np.arange(0, len(values), count)
    wide = {name: repeat_values(v, firsts) for name, v in columns.items() if name not in _VALUES}
    order = results.metric_order() if "mean" in columns else range(count)
    return table.frame(
        wide | {results.metrics[m].name: values[k::count] for k, m in enumerate(order)}
    )


def _note_uneven(results: Results) -> None:
    if len(results.candidates) > 1 and results.ledger.notes and not results.split_labels:
        counts = np.ma.array(results.ledger.marks()[..., 0], mask=~results.ledger.fitted)
        if counts.ptp(axis=0).any():
            note(
                "These candidates were scored on different rows. "
                "To compare them, use rank_results() or show_best()."
            )


def _metric_table(results: Results, summarize: bool, pooled: bool) -> dict[str, Values]:
    last, choices = isinstance(results, LastFit), dict[str, Values]()
    if (summarize or pooled) and not last:
        order = np.array(results.metric_order() if summarize else range(len(results.metrics)))
        mean, n, std_err = (part[:, :, order] for part in results.summaries(pooled=pooled))
        which, group, metric = np.indices(mean.shape).reshape(3, -1)
        keys, metric = results.group_columns(group), order[metric]
        values = {"mean": mean.ravel(), "n": n.ravel(), "std_err": std_err.ravel()}
        if not summarize:
            keys["id"], values = ["Pooled"] * len(which), {".estimate": mean.ravel()}
    else:
        listed, dropped = np.ones(results.ledger.scores.shape, dtype=bool), list(results.eliminated)
        listed[dropped] = results.ledger.fitted[dropped, :, None]
        which, splits, metric = np.nonzero(listed)
        keys = {name: values[splits] for name, values in results.split_labels.items()}
        keys = keys if summarize else results.split_columns(splits)
        values = {".estimate": results.split_scores()[listed]}
        if isinstance(results, NestedResults):
            choices = _choice_columns(results, which, splits)
    labels = results.label_columns(which) | choices
    config: dict[str, Values] = {n: labels.pop(n) for n in (".config", ".iter") if n in labels}
    config = config or results.config_column(which)
    lead = {name: labels.pop(name) for name in ["wflow_id"] if name in labels}
    keys = keys | labels if "id" in keys else labels | keys
    return {**lead, **keys, **results.metric_columns(which, metric), **values, **config}


@verb
def collect_notes(results: Results[FrameT], /) -> FrameT:
    """Dropped rows, unseen levels, failed fits, undefined metrics and library warnings, by split.

    A note about the whole call has no id.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> list(folds.fit_resamples(rs.linear_reg(), "Sale_Price ~ Lot_Area").collect_notes())
    ['id', 'location', 'type', 'note']
    """
    entries = sorted(check_results(results).ledger.notes, key=lambda entry: entry[:2])
    which, splits = (np.array([entry[k] for entry in entries], dtype=np.intp) for k in (0, 1))
    columns = results.label_columns(which) | results.split_columns(splits)
    for k, name in enumerate(("location", "type", "note")):
        columns[name] = text_column([entry[2][k] for entry in entries])
    return results.rset.table.frame(
        columns | (results.config_column(which) if len(results.candidates) > 1 else {})
    )


@verb
def collect_extracts(results: Results[FrameT], /) -> FrameT:
    """What the run's `extract` function returned for each fit, stacked into one frame.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> results = folds.fit_resamples(rs.linear_reg(), "Sale_Price ~ Lot_Area", extract=rs.tidy)
    >>> list(results.collect_extracts())[:3]
    ['id', 'term', 'estimate']
    """
    if not check_results(results).ledger.extracts:
        raise ArgumentError(
            "Nothing was extracted.\nRun again with a function of the fit, such as extract=rs.tidy."
        )
    columns, source = flatten(
        results.extracts, name=".extracts", advice="Other objects are in results.extracts."
    )
    which, splits = np.array(sorted(results.ledger.extracts))[source].T
    keys = results.label_columns(which) | results.split_columns(splits)
    return results.rset.table.frame(keys | columns | results.config_column(which))


@verb
def collect_inner_metrics(results: Results[FrameT], /) -> FrameT:
    """After nested tuning, each candidate's summary over the inner splits of each outer split.

    `selected` marks the candidate that was then scored on the outer split.

    Examples
    --------
    >>> from functools import partial
    >>> import resamplr as rs
    >>> folds = partial(rs.vfold_cv, v=3)
    >>> nested = rs.nested_cv(rs.datasets.ames(), outside=folds, inside=folds, seed=1)
    >>> spec = rs.linear_reg(penalty=rs.tune())
    >>> results = nested.tune_grid(spec, "Sale_Price ~ Year_Built", grid={"penalty": [1, 3e4]})
    >>> list(results.collect_inner_metrics())
    ['id', 'penalty', '.metric', '.estimator', 'mean', 'n', 'std_err', '.config', 'selected']
    """
    if not isinstance(results, NestedResults):
        raise ArgumentError(
            f"This verb needs the results of tune_grid() on a nested_cv(), not {shown(results)}."
        )
    searched, summaries, chosen = inner_search(results)
    proposed = np.array([bool(candidate.iteration) for candidate in searched.candidates])
    tried = ~proposed | summaries[1].any(axis=2)  # each outer split proposes its own
    splits, which, metric = np.nonzero(np.broadcast_to(tried[..., None], summaries.shape[1:]))
    metric = np.array(results.metric_order())[metric]
    mean, n, std_err = summaries[:, splits, which, metric]
    return results.rset.table.frame(
        results.split_columns(splits)
        | searched.label_columns(which)
        | results.metric_columns(np.zeros_like(which), metric)
        | {"mean": mean, "n": n.astype(np.intp), "std_err": std_err}
        | searched.config_column(which)
        | {"selected": (chosen[:, splits] == which).any(axis=0)}
    )


def inner_search(results: Results[FrameT]) -> tuple[Results[FrameT], Floats, Ints]:
    """Nested results under the searched candidates, for their labels alone; those candidates' inner
    mean, count and standard error by outer split, candidate and metric; and which each workflow
    chose on each outer split, where a position past the last stands for none.
    """
    searched = tuple(one for candidate in results.candidates for one in candidate.searched)
    starts = np.cumsum([0, *(len(candidate.searched) for candidate in results.candidates)])
    summaries = np.full((3, len(results.rset), len(searched), len(results.metrics)), np.nan)
    summaries[1], chosen = 0, np.full(results.ledger.fitted.shape, len(searched))
    for (c, split), choice in results.ledger.choices.items():
        summaries[:, split, starts[c] : starts[c + 1]] = choice.summaries
        if choice.position is not None:
            chosen[c, split] = starts[c] + choice.position
    return replace(results, candidates=searched), summaries, chosen


def _choice_columns(results: Results, which: Ints, splits: Ints) -> dict[str, Values]:
    searched, _, chosen = inner_search(results)
    everyone = np.arange(size := len(searched.candidates))
    columns = searched.label_columns(everyone) | searched.config_column(everyone)
    if "wflow_id" in results.candidates[0].labels:  # or else the workflow was chosen too
        del columns["wflow_id"]
    if (chosen == size).any():
        columns = stack([columns, {}], [size, 1])
    return {name: repeat_values(v, chosen[which, splits]) for name, v in columns.items()}


def summary_of(results: Results) -> Summary:
    """How results print: side by side on shared rows, and a search's best candidates first."""
    if isinstance(results, SplitHalfResults):
        return _medians(results)
    with gathering() as notes:
        try:
            shared, footer = compared(results), "\n".join(item.text for item in notes)
        except ResamplrError as error:
            shared, footer = results, str(error)
        else:
            if isinstance(results, TuneResults) and not isinstance(results, NestedResults):
                return _leaders(shared)._replace(footer=footer)
        columns = _metric_table(shared, True, results.pooled)
    del columns[".config"], columns[".estimator"]
    return Summary(results.heading("Results of"), _printed(columns), footer=footer)


def _medians(results: Results) -> Summary:
    with silenced(RuntimeWarning):  # a candidate may have no score
        medians = np.nanmedian(results.split_scores(), axis=1).round(3)
    columns = results.label_columns(np.arange(len(medians)))
    columns |= {metric.name: medians[:, m] for m, metric in enumerate(results.metrics)}
    return Summary(results.heading("Medians over the"), _printed(columns))


def _leaders(results: Results) -> Summary:
    standings = Standings.of(results, metric := results.metric_position(None))
    order = standings.best_first()
    head = order[:SHOWN_ROWS]
    columns: dict[str, Values] = results.label_columns(head) | {
        ".metric": [results.metrics[metric].name] * len(head),
        "mean": standings.mean[head],
        "n": standings.n[head],
        "std_err": standings.std_err[head],
    }
    lead = plural(len(results.candidates), "candidate")
    if results.eliminated:
        lead = f"{len(order):,} of {lead} left after a race"
    return Summary(results.heading(f"{lead} on"), _printed(columns), len(order))


def _printed(columns: dict[str, Values]) -> dict[str, np.ndarray]:
    return {k: v.labels() if isinstance(v, Column) else np.asarray(v) for k, v in columns.items()}
