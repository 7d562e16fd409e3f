"""Putting candidates in order by one metric."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import check_flag, shown, verb
from resamplr.core.data.frames import FrameT, repeat_values
from resamplr.core.errors import ArgumentError
from resamplr.core.notes import gathering, one_warning
from resamplr.evaluation.results.base import Results
from resamplr.evaluation.results.ledger import join_blocks
from resamplr.evaluation.results.names import SetResults
from resamplr.evaluation.results.scores import score
from resamplr.evaluation.results.shared_rows import compared
from resamplr.scoring.metric import metric_keys
from resamplr.workflows.sets import kind_of

__all__ = ["rank_results"]

_JACKKNIFE_PARTS = 40


def as_losses(scores: Floats, direction: str) -> Floats:
    """A metric's scores, turned so that less is better."""
    if direction in ("zero", "one"):
        return np.abs(scores - (direction == "one"))
    return -scores if direction == "maximize" else scores


class Standings(NamedTuple):
    """Each candidate's summary of one metric."""

    mean: Floats
    n: Ints
    std_err: Floats
    direction: str
    eliminated: Collection[int] = ()

    @classmethod
    def of(cls, results: Results, metric: int) -> "Standings":
        """From results that are on shared rows already; see `compared`."""
        if len(results.split_groups()) > 1:
            raise ArgumentError(
                f"These results have a summary for each {next(iter(results.split_labels))}, so no "
                "one candidate is best.\nCompare them in collect_metrics()."
            )
        with gathering():  # the run has noted any undefined metric
            mean, n, std_err = (part[:, 0, metric] for part in results.summaries())
        return cls(mean, n, std_err, results.metrics[metric].direction, results.eliminated)

    @property
    def losses(self) -> Floats:
        """The means, turned so that less is better."""
        return as_losses(self.mean, self.direction)

    def best_first(self) -> Ints:
        """The positions of those not eliminated, from best to worst. Ties keep their order.

        A mean over fewer splits may lack the hardest ones, so it ranks below the fuller means.
        """
        order = np.lexsort((self.losses, self.n < self.n.max()))
        return order[~np.isin(order, list(self.eliminated))]


def row_losses(results: Results, candidate: int, metric: int) -> Floats:
    """For pooled results, jackknife pseudo-values of a candidate's loss, which stand in for the
    losses of separate splits. Each leaves out some rows, or a run of them if they are in time.
    """
    chosen, splits = results.metrics[metric], results.split_groups()[0]
    splits = splits[results.ledger.fitted[:, splits].any(axis=0)]
    count = min(len(splits), _JACKKNIFE_PARTS)
    if not (prediction := results.joined(candidate, splits)):
        return np.full(count, np.nan)
    # A row goes with the first split that holds it out, so that its repeats and its group stay one.
    block, first = join_blocks(results.blocks(candidate)), np.full(results.rset.table.n, splits[-1])
    np.minimum.at(first, block.prediction.rows, block.owners)
    places = np.searchsorted(splits, first[prediction.rows])
    parts = places % count if results.rset.plan.complementary else places * count // len(splits)
    with gathering(), np.errstate(all="ignore"):
        rest = [score(chosen, prediction.part(parts != k)) for k in range(count)]
        whole = as_losses(np.array(score(chosen, prediction)), chosen.direction)
    left = as_losses(np.array(rest), chosen.direction)
    return whole + (count - 1) * (np.nansum(left) / max(np.isfinite(left).sum(), 1) - left)


def row_error(results: Results, candidate: int, metric: int) -> float:
    """The standard error of a pooled score."""
    losses = row_losses(results, candidate, metric)
    losses = losses[np.isfinite(losses)]
    return losses.std(ddof=1) / np.sqrt(len(losses)) if len(losses) > 1 else np.nan


def ranking(
    results: Results, rank_metric: str | None, select_best: bool, eval_time: float | None = None
) -> Ints:
    """A set's candidates from best to worst, or only each workflow's best."""
    metric = results.metric_position(rank_metric, arg="rank_metric", eval_time=eval_time)
    order = Standings.of(results, metric).best_first()
    if not check_flag(select_best, arg="select_best"):
        return order
    ids = [results.candidates[c].labels["wflow_id"] for c in order]
    return order[np.sort(np.unique(ids, return_index=True)[1])]


@verb
def rank_results(
    results: Results[FrameT],
    /,
    rank_metric: str | None = None,
    select_best: bool = False,
    *,
    eval_time: float | None = None,
) -> FrameT:
    """The metrics of a set's workflows, from the best to the worst. Ties keep the set's order.

    They are computed on the rows that every workflow scored.

    Parameters
    ----------
    rank_metric : str, optional
        The metric to rank by; by default the first, or roc_auc of the default ones, as in R.
    select_best : bool, default False
        Keep only the best candidate of each tuned workflow.
    eval_time : float, optional
        The time at which to take a survival metric; by default the run's first.

    Examples
    --------
    >>> import resamplr as rs
    >>> formulas = {"lot": "Sale_Price ~ Lot_Area", "house": "Sale_Price ~ Gr_Liv_Area"}
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> results = folds.fit_resamples(rs.workflow_set(formulas, {"lm": rs.linear_reg()}))
    >>> results.rank_results()[["wflow_id", ".metric", "rank"]]
       wflow_id .metric  rank
    0  house_lm    rmse     1
    1  house_lm     rsq     1
    2    lot_lm    rmse     2
    3    lot_lm     rsq     2
    """
    if not isinstance(results, SetResults):
        raise ArgumentError(
            f"rank_results() needs the results of a workflow_set(), not {shown(results)}.\n"
            "For one workflow, use collect_metrics() or show_best()."
        )
    with one_warning():
        shared = compared(results)
        ranked, summaries = ranking(shared, rank_metric, select_best, eval_time), shared.summaries()
    place, metric = np.indices((len(ranked), len(results.metrics))).reshape(2, -1)
    which, metric = ranked[place], np.array(results.metric_order())[metric]
    mean, n, std_err = (part[which, 0, metric] for part in summaries)
    flows = [candidate.workflow for candidate in results.candidates]
    return results.rset.table.frame(
        results.label_columns(which)
        | results.config_column(which)
        | metric_keys(results.metrics, metric)
        | {
            "mean": mean,
            "std_err": std_err,
            "n": n,
            "preprocessor": repeat_values([kind_of(flow.preprocessor) for flow in flows], which),
            "model": repeat_values([kind_of(flow.model) for flow in flows], which),
            "rank": place + 1,
        }
    )
