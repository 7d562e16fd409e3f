"""Searching every workflow of a set, and making a set of what was searched apart."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, overload

from resamplr.core.checks import check_choice, check_flag, preview, shown, verb
from resamplr.core.data.frames import FrameT
from resamplr.core.errors import ArgumentError
from resamplr.core.streams import stream_for
from resamplr.evaluation.results.base import Results
from resamplr.evaluation.results.ledger import Ledger
from resamplr.evaluation.results.names import NestedResults, SetResults
from resamplr.evaluation.verbs import fit_resamples
from resamplr.splits.rset import Rset
from resamplr.tuning.searches.annealing import tune_sim_anneal
from resamplr.tuning.searches.bayes import tune_bayes
from resamplr.tuning.searches.grid import tune_grid, tune_race_anova, tune_race_win_loss
from resamplr.tuning.searches.stepping import mismatch
from resamplr.tuning.searches.stored import search_verb
from resamplr.workflows.candidates import Candidate
from resamplr.workflows.sets import WorkflowSet
from resamplr.workflows.single import Workflow

__all__ = ["as_workflow_set", "workflow_map"]

_VERBS: dict[str, Callable[..., Results]] = {
    "fit_resamples": search_verb(fit_resamples),
    "tune_grid": tune_grid,
    "tune_race_anova": tune_race_anova,
    "tune_race_win_loss": tune_race_win_loss,
    "tune_bayes": tune_bayes,
    "tune_sim_anneal": tune_sim_anneal,
}


@verb
def workflow_map(
    flows: WorkflowSet,
    /,
    fn: str | Callable[..., Results] | Rset[FrameT] = "tune_grid",
    resamples: Rset[FrameT] | None = None,
    *,
    verbose: bool = False,
    **options: Any,
) -> Results[FrameT]:
    """Evaluate every workflow of a set on the same splits. One with no `tune()` is just resampled.

    Parameters
    ----------
    fn : str or function, default "tune_grid"
        `fit_resamples`, or any search: a grid, a race, `tune_bayes` or `tune_sim_anneal`.
    verbose : bool
        This has no effect: a long run shows its progress.
    **options
        For `fn`, such as `grid`, `metrics` and `seed`. They replace those of `option_add`.

    Examples
    --------
    >>> import resamplr as rs
    >>> models = {"lm": rs.linear_reg(), "lasso": rs.linear_reg(penalty=rs.tune())}
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> flows = rs.workflow_set("Sale_Price ~ Lot_Area", models)
    >>> results = flows.workflow_map(resamples=folds, grid=3, metrics=rs.rmse)
    >>> results.collect_metrics()["wflow_id"].tolist()
    ['lm', 'lasso', 'lasso', 'lasso']
    """
    check_flag(verbose, arg="verbose")
    if not isinstance(flows, WorkflowSet):
        raise ArgumentError(
            "workflow_map() needs a workflow_set() first. For one, use tune_grid()."
        )
    if isinstance(fn, Rset) and resamples is None:
        return workflow_map(flows, resamples=fn, **options)
    name = check_choice(getattr(fn, "__name__", fn), _VERBS, arg="fn")
    if options.get("seed") is None:
        stream_for(None).skip(10_000, 1)  # R draws a seed here
    return _VERBS[name](flows, resamples, **options)


@overload
def as_workflow_set(
    members: Mapping[str, Workflow] | None = None, /, **named: Workflow
) -> WorkflowSet: ...
@overload
def as_workflow_set(
    members: Mapping[str, Results[FrameT]] | None = None, /, **named: Results[FrameT]
) -> Results[FrameT]: ...
@verb
def as_workflow_set(
    members: Mapping[str, Any] | None = None, /, **named: Any
) -> WorkflowSet | Results:
    """Make a set of named workflows; or, of named results on one rset, the results of a set.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> lot = folds.fit_resamples(rs.linear_reg(), "Sale_Price ~ Lot_Area", metrics=rs.rmse)
    >>> age = folds.fit_resamples(rs.linear_reg(), "Sale_Price ~ Year_Built", metrics=rs.rmse)
    >>> rs.as_workflow_set(lot=lot, age=age).rank_results()["wflow_id"].tolist()
    ['age', 'lot']
    """
    if not isinstance(members, Mapping | None) or not (members or named):
        raise ArgumentError("Name each member, as in as_workflow_set(lasso=results, tree=others).")
    named = {str(id): member for id, member in (members or {}).items()} | named
    if all(isinstance(member, Workflow) for member in named.values()):
        return WorkflowSet(named)
    for id, member in named.items():
        if not isinstance(member, Results) or isinstance(member, SetResults):
            raise ArgumentError(
                f"Give only workflows, or only results of one workflow each, but {id!r} is "
                f"{shown(member)}.\nFrom a set's results, use extract_workflow_set_result(id)."
            )
    return _joined(named)


def _joined(named: dict[str, Results[FrameT]]) -> Results[FrameT]:
    (first_id, first), *_ = named.items()
    saved = all(results.ledger.saved for results in named.values())
    separable = all(results.ledger.separable for results in named.values())
    ledger = Ledger(
        len(first.rset), len(first.metrics), pooled=first.pooled, separable=separable, saved=saved
    )
    candidates: list[Candidate] = []
    eliminated: set[int] = set()
    for id, results in named.items():
        reason = mismatch(first, results)
        if isinstance(results, NestedResults) != isinstance(first, NestedResults):
            reason = "kinds of search, of which one is nested"
        if reason:
            raise ArgumentError(
                f"{preview([first_id, id])} have different {reason}, so they cannot be compared.\n"
                "Give both runs the same rset and `metrics`."
            )
        start = len(candidates)
        ledger.grow(len(results.candidates))
        for c, candidate in enumerate(results.candidates):
            ledger.adopt(start + c, results.ledger, c)
            candidates.append(_labelled(candidate, id))
        eliminated |= {start + c for c in results.eliminated}
    return replace(
        first,
        candidates=tuple(candidates),
        ledger=ledger,
        eliminated=frozenset(eliminated),
        final=None,
        rounds=(),
    )


def _labelled(candidate: Candidate, id: str) -> Candidate:
    return replace(
        candidate,
        labels={"wflow_id": id} | candidate.labels,
        template=candidate.template or candidate.workflow,
        searched=tuple(_labelled(one, id) for one in candidate.searched),
    )
