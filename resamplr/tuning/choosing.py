"""After a nested search of a workflow set: scoring the choice of a workflow itself."""

from dataclasses import replace

import numpy as np

from resamplr.core.arrays import Ints
from resamplr.core.checks import shown, verb
from resamplr.core.data.frames import FrameT, repeat_values
from resamplr.core.data.stacking import stack
from resamplr.core.errors import ArgumentError
from resamplr.core.notes import gathering
from resamplr.evaluation.results.base import Results
from resamplr.evaluation.results.collecting import collect_metrics, inner_search
from resamplr.evaluation.results.ledger import NO_SPLIT, Choice, Entry, Ledger
from resamplr.evaluation.results.names import NestedResults
from resamplr.evaluation.results.ranking import Standings
from resamplr.evaluation.results.shared_rows import compared

__all__ = ["collect_choice_metrics", "collect_choices", "extract_choice_result"]


@verb
def extract_choice_result(results: Results[FrameT], /) -> Results[FrameT]:
    """After a nested search of a set, the results of "choose a workflow, tune it, and fit it".

    Each outer split has the predictions of the workflow that did best on its inner splits, by the
    first metric. So `metric_intervals`, `collect_predictions` and their kin apply to the choosing.

    Examples
    --------
    >>> from functools import partial
    >>> import resamplr as rs
    >>> folds = partial(rs.vfold_cv, v=3)
    >>> nested = rs.nested_cv(rs.datasets.ames(), outside=folds, inside=folds, seed=1)
    >>> models = {"null": rs.null_model(), "lasso": rs.linear_reg(penalty=rs.tune())}
    >>> flows = rs.workflow_set("Sale_Price ~ Year_Built", models)
    >>> results = flows.tune_grid(nested, grid=2, metrics=rs.rmse)
    >>> len(results.extract_choice_result().collect_predictions())
    2930
    """
    if not isinstance(results, NestedResults):
        raise ArgumentError(
            f"This verb needs the results of tune_grid() on a nested_cv(), not {shown(results)}.\n"
            "Only outer splits can score a choice that the inner ones made."
        )
    with gathering():
        compared(results)  # refuses workflows whose outcomes are on different scales
    searched, summaries, chosen = inner_search(results)
    winners, old = _winners(results), results.ledger
    ledger = Ledger(
        *old.scores.shape[1:], pooled=old.pooled, separable=old.separable, saved=old.saved
    )
    ledger.grow(1)
    for c, blocks in enumerate(old.blocks):  # each block is of one outer split
        for block in blocks:
            if winners[block.splits[0]] == c:
                ledger.record(Entry(0, block, None, ()))
    splits = np.flatnonzero(winners >= 0)
    ledger.scores[0, splits] = old.scores[winners[splits], splits]
    ledger.fitted[0, splits] = old.fitted[winners[splits], splits]
    ledger.samples[0] = ledger.samples[0] or next(filter(None, old.samples))
    ledger.notes = [
        (0, k, item) for c, k, item in old.notes if k == NO_SPLIT or winners[k] in (c, -1)
    ]
    ledger.extracts = {(0, k): v for (c, k), v in old.extracts.items() if winners[k] == c}
    ledger.choices = {
        (0, k): Choice(k, int(chosen[winners[k], k]), summaries[:, k]) for k in splits.tolist()
    }
    procedure = replace(results.candidates[0], labels={}, searched=searched.candidates)
    return replace(results, candidates=(procedure,), ledger=ledger)


def _winners(results: Results) -> Ints:
    """For each outer split, the workflow whose own choice did best inside it; -1 if none chose."""
    metric = results.metric_position(None)
    inner = np.full((3, *results.ledger.fitted.shape), np.nan)
    for (c, split), choice in results.ledger.choices.items():
        if choice.position is not None:
            inner[:, c, split] = choice.summaries[:, choice.position, metric]
    winners = np.full(len(results.rset), -1)
    for split in np.flatnonzero(np.isfinite(inner[0]).any(axis=0)).tolist():
        mean, n, std_err = inner[..., split]
        standings = Standings(mean, np.nan_to_num(n), std_err, results.metrics[metric].direction)
        winners[split] = standings.best_first()[0]
    return winners


@verb
def collect_choice_metrics(results: Results[FrameT], /, *, summarize: bool = True) -> FrameT:
    """After a nested search of a set, the outer scores of choosing the workflow and its values.

    The best row of `collect_metrics` flatters, since it was picked for its score. Here each outer
    split scores the workflow that its inner splits chose, by the first metric.

    Parameters
    ----------
    summarize : bool, default True
        Give each metric's `mean`, rather than each split's `.estimate` and what it chose.

    Examples
    --------
    >>> from functools import partial
    >>> import resamplr as rs
    >>> folds = partial(rs.vfold_cv, v=3)
    >>> nested = rs.nested_cv(rs.datasets.ames(), outside=folds, inside=folds, seed=1)
    >>> models = {"null": rs.null_model(), "lasso": rs.linear_reg(penalty=rs.tune())}
    >>> flows = rs.workflow_set("Sale_Price ~ Year_Built", models)
    >>> list(flows.tune_grid(nested, grid=2, metrics=rs.rmse).collect_choice_metrics())
    ['.metric', '.estimator', 'mean', 'n', 'std_err', '.config']
    """
    return collect_metrics(extract_choice_result(results), summarize=summarize)


@verb
def collect_choices(results: Results[FrameT], /) -> FrameT:
    """After a nested search, what each outer split chose, with its `inner` and `outer` score.

    Examples
    --------
    >>> from functools import partial
    >>> import resamplr as rs
    >>> folds = partial(rs.vfold_cv, v=3)
    >>> nested = rs.nested_cv(rs.datasets.ames(), outside=folds, inside=folds, seed=1)
    >>> models = {"null": rs.null_model(), "lasso": rs.linear_reg(penalty=rs.tune())}
    >>> flows = rs.workflow_set("Sale_Price ~ Year_Built", models)
    >>> list(flows.tune_grid(nested, grid=2, metrics=rs.rmse).collect_choices())
    ['id', 'wflow_id', 'penalty', '.metric', 'inner', 'outer', '.config']
    """
    choice = extract_choice_result(results)
    searched, summaries, (chosen,) = inner_search(choice)
    metric, splits = choice.metric_position(None), np.arange(len(chosen))
    everyone = np.arange(size := len(searched.candidates))
    labels = searched.label_columns(everyone) | searched.config_column(everyone)
    if (chosen == size).any():
        labels = stack([labels, {}], [size, 1])
    labels = {name: repeat_values(values, chosen) for name, values in labels.items()}
    config = labels.pop(".config")
    scores = {
        ".metric": [choice.metrics[metric].name] * len(splits),
        "inner": summaries[0, splits, np.minimum(chosen, size - 1), metric],
        "outer": choice.split_scores()[0, :, metric],
    }
    scores["inner"] = np.where(chosen < size, scores["inner"], np.nan)
    return choice.rset.table.frame(
        choice.split_columns(splits) | labels | scores | {".config": config}
    )
