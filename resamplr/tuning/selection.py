"""Choosing among the candidates of any results."""

import re
from collections.abc import Sequence
from typing import Generic

import numpy as np

from resamplr.core.arrays import Bools, Floats, Ints
from resamplr.core.checks import check_choice, check_count, check_number, shown, verb
from resamplr.core.data.frames import FrameT
from resamplr.core.errors import ArgumentError, ModelError
from resamplr.core.notes import note, one_warning
from resamplr.evaluation.results.base import Results, check_results
from resamplr.evaluation.results.collecting import inner_search
from resamplr.evaluation.results.names import NestedResults
from resamplr.evaluation.results.ranking import Standings, row_error
from resamplr.evaluation.results.shared_rows import compared
from resamplr.scoring.metric import Metric
from resamplr.tuning.searches.nested import on_equal_terms
from resamplr.workflows.candidates import Candidate, by_workflow
from resamplr.workflows.values import ranks, values_frame

__all__ = ["desc", "select_best", "select_by_one_std_err", "select_by_pct_loss", "show_best"]


class Contest(Generic[FrameT]):
    """The candidates of some results in order of a metric, on the rows that all of them scored.

    After nested tuning they are the inner ones.
    """

    def __init__(
        self, results: Results[FrameT], metric: str | None, eval_time: float | None = None
    ) -> None:
        self.metric = check_results(results).metric_position(metric, eval_time=eval_time)
        chosen = results.metrics[self.metric]
        if chosen.kind == "prob" and any(c.tunes_threshold for c in results.candidates):
            note(
                f"No threshold changes {chosen.name}, so it cannot choose among them. "
                "Use a metric of classes, such as j_index."
            )
        self.name = chosen.name
        with one_warning():
            self.results = compared(results)
        if isinstance(results, NestedResults):
            self.results, summaries, _ = inner_search(on_equal_terms(results))
            self.standings = _averaged(summaries[..., self.metric], chosen)
        else:
            self.standings = Standings.of(self.results, self.metric)
        self.order, n, losses = self.standings.best_first(), self.standings.n, self.standings.losses
        self.best = int(self.order[0])
        if not n[self.best]:
            raise ModelError(
                f"No candidate has a value of {self.name}.\n"
                f"See why in collect_notes(), or choose another `metric`."
            )
        if len(partial := self.order[losses[self.order] < losses[self.best]]):
            note(
                f"{self.results.candidates[partial[0]].config} has a better mean {self.name}, "
                f"but on {n[partial[0]]} of {n[self.best]} splits, so it ranks lower."
            )

    def best_error(self) -> float:
        """The standard error of the best mean; if the splits are pooled, from their rows."""
        if not self.results.pooled or self.results.ledger.choices:
            return self.standings.std_err[self.best]
        return row_error(self.results, self.best, self.metric)

    def simplest(self, good_enough: Bools, by: Sequence[str]) -> Candidate:
        """Of the fully scored candidates that are `good_enough`, the first when sorted `by`."""
        candidates = self.results.candidates
        if len(by_workflow(candidates)) > 1:
            raise ArgumentError(
                "The parameters of different workflows cannot be sorted together.\n"
                "Take one first, with extract_workflow_set_result(id)."
            )
        if not by:
            raise ArgumentError(
                "Name the parameters that sort the candidates from simple to complex, "
                'as in "tree_depth" or rs.desc("penalty").'
            )
        full = self.standings.n == self.standings.n[self.best]
        kept = np.intersect1d(self.order, np.flatnonzero(good_enough & full))
        keys = [_sort_key(candidates, term)[kept] for term in by]
        return candidates[kept[np.lexsort(keys[::-1])[0]]]

    def frame(self, candidate: Candidate) -> FrameT:
        """The one row that says what a candidate is, for `finalize_workflow`."""
        row = {**candidate.labels, **candidate.values, ".config": candidate.config}
        return values_frame({k: [v] for k, v in row.items()}, self.results.rset.table.backend)


def _averaged(summaries: Floats, metric: Metric) -> Standings:
    """The inner summaries, averaged over the outer splits."""
    mean, n, std_err = summaries
    with np.errstate(invalid="ignore"):
        mean, std_err = np.where(n > 0, [mean, std_err], 0).sum(axis=1) / (n > 0).sum(axis=0)
    return Standings(mean, n.sum(axis=0).astype(np.intp), std_err, metric.direction)


@verb
def show_best(
    results: Results[FrameT],
    /,
    metric: str | None = None,
    n: int = 5,
    *,
    eval_time: float | None = None,
) -> FrameT:
    """The `n` best candidates, with their summaries of one metric.

    They are computed on the rows that every candidate scored. One that lacks a score on some splits
    ranks below those that have them all. After nested tuning, these are the inner summaries,
    averaged; `collect_metrics` has the honest estimate. If that went by steps, the candidates are
    the outer splits' choices, which are first scored on all the inner splits.

    Parameters
    ----------
    metric : str, optional
        By default the first of the run's `metrics`; if it gave none, rmse or roc_auc.
    eval_time : float, optional
        The time at which to take a survival metric; by default the run's first.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> flow = rs.workflow("log10(Sale_Price) ~ Year_Built", rs.linear_reg(penalty=rs.tune()))
    >>> list(flow.tune_grid(folds, grid={"penalty": [0.001, 0.1]}).show_best(metric="rmse"))
    ['penalty', '.metric', '.estimator', 'mean', 'n', 'std_err', '.config']
    """
    count, contest = check_count(n, arg="n"), Contest(results, metric, eval_time)
    which, standings = contest.order[:count], contest.standings
    same = np.zeros(len(which), dtype=np.intp)
    return results.rset.table.frame(
        contest.results.label_columns(which)
        | results.metric_columns(same, same + contest.metric)
        | {
            "mean": standings.mean[which],
            "n": standings.n[which],
            "std_err": standings.std_err[which],
        }
        | contest.results.config_column(which)
    )


@verb
def select_best(
    results: Results[FrameT], /, metric: str | None = None, *, eval_time: float | None = None
) -> FrameT:
    """One row with the values of the first candidate of `show_best`, for `finalize_workflow`.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> flow = rs.workflow("log10(Sale_Price) ~ Year_Built", rs.linear_reg(penalty=rs.tune()))
    >>> flow.tune_grid(folds, grid={"penalty": [0.001, 0.1]}).select_best()["penalty"].item()
    0.001
    """
    contest = Contest(results, metric, eval_time)
    return contest.frame(contest.results.candidates[contest.best])


@verb
def select_by_one_std_err(
    results: Results[FrameT], /, *by: str, metric: str | None = None, eval_time: float | None = None
) -> FrameT:
    """The simplest candidate whose mean is within one standard error of the best.

    Parameters
    ----------
    *by : str
        The parameters that sort the candidates from simple to complex. ``desc("penalty")`` and
        "-penalty" put larger values first.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> flow = rs.workflow("log10(Sale_Price) ~ Year_Built", rs.linear_reg(penalty=rs.tune()))
    >>> results = flow.tune_grid(folds, grid={"penalty": [0.001, 0.01, 0.1]})
    >>> results.select_by_one_std_err(rs.desc("penalty"), metric="rmse")
       penalty          .config
    0     0.01  pre0_mod2_post0
    """
    contest = Contest(results, metric, eval_time)
    losses, error = contest.standings.losses, contest.best_error()
    if np.isnan(error):
        raise ArgumentError(
            f"The best {contest.name} has no standard error: it comes from one split.\n"
            "Use select_by_pct_loss(), or more splits."
        )
    return contest.frame(contest.simplest(losses <= losses[contest.best] + error, by))


@verb
def select_by_pct_loss(
    results: Results[FrameT],
    /,
    *by: str,
    metric: str | None = None,
    eval_time: float | None = None,
    limit: float = 2,
) -> FrameT:
    """The simplest candidate whose mean is less than `limit` percent worse than the best.

    `by` is as in `select_by_one_std_err`.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> flow = rs.workflow("log10(Sale_Price) ~ Year_Built", rs.linear_reg(penalty=rs.tune()))
    >>> results = flow.tune_grid(folds, grid={"penalty": [0.001, 0.01, 0.1]})
    >>> results.select_by_pct_loss("-penalty", limit=50)["penalty"].item()
    0.1
    """
    share = check_number(limit, arg="limit", minimum=0) / 100
    contest = Contest(results, metric, eval_time)
    losses = contest.standings.losses
    gaps = losses - losses[contest.best]
    good_enough = (gaps == 0) | (gaps < share * abs(losses[contest.best]))
    return contest.frame(contest.simplest(good_enough, by))


@verb
def desc(name: str) -> str:
    """Sort by a parameter from large to small, in `select_by_one_std_err` and its kin.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.desc("penalty")
    'desc(penalty)'
    """
    return f"desc({name})"


def _sort_key(candidates: Sequence[Candidate], term: object) -> Ints:
    if not isinstance(term, str):
        raise ArgumentError(f'Name a parameter to sort by, such as "penalty", not {shown(term)}.')
    names = candidates[0].labels
    reverse = None if term in names else re.fullmatch(r"-(.+)|desc\((.+)\)", term)
    name = check_choice(reverse[1] or reverse[2] if reverse else term, names, arg="by")
    places = np.array(ranks([(c.labels | c.values)[name] for c in candidates]))
    return -places if reverse else places
