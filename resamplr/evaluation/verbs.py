"""The verbs that evaluate a workflow, or a set of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from resamplr.core.checks import shown, verb
from resamplr.core.data.frames import FrameT
from resamplr.core.data.tables import backend_of
from resamplr.core.errors import ArgumentError
from resamplr.core.streams import Seed
from resamplr.evaluation.control import Control, options_of
from resamplr.evaluation.results.base import Results
from resamplr.evaluation.running.jobs import Extract
from resamplr.evaluation.running.run import evaluate
from resamplr.models.weights import CaseWeights
from resamplr.scoring.metric import Metrics
from resamplr.splits.ids import named
from resamplr.splits.plans import Listed
from resamplr.splits.rset import Rset
from resamplr.splits.split import Split, ValidationSplit
from resamplr.workflows.candidates import Candidate, gather_candidates
from resamplr.workflows.sets import Part, WorkflowSet
from resamplr.workflows.single import Workflow

__all__ = ["fit_resamples", "last_fit"]

_OneSplit: TypeAlias = Split[FrameT] | ValidationSplit[FrameT]


@verb
def fit_resamples(
    object: Part | Rset[FrameT],
    /,
    preprocessor: Part | Rset[FrameT] = None,
    resamples: Rset[FrameT] | Part = None,
    *,
    metrics: Metrics | None = None,
    case_weights: str | CaseWeights | None = None,
    extract: Extract | None = None,
    n_jobs: int | None = None,
    seed: Seed = None,
    event_level: str | None = None,
    eval_time: float | Sequence[float] | None = None,
    control: Control | None = None,
) -> Results[FrameT]:
    """Fit a model on the analysis rows of each split, and score it on the assessment rows.

    The model, workflow or `workflow_set`, the formula or recipe, and the rset may come in any
    order, so a chain can start from any of them.

    Parameters
    ----------
    metrics : Metric, MetricSet or list, optional
        By default rmse and rsq for numbers; accuracy, roc_auc and brier_class for classes.
    case_weights : str, optional
        A column that weighs rows in the fit and the metrics; see also `importance_weights`.
    extract : callable, optional
        A function of each fit, for `collect_extracts`.
    n_jobs : int, optional
        Worker processes, as in joblib. The results do not depend on it.
    seed : int or numpy.random.Generator, optional
        For the randomness inside models.
    event_level : {"first", "second"}, optional
        The event of two classes, for each metric that does not set its own. By default it is True
        or 1, and otherwise the first level.
    eval_time : list of float, optional
        For a censored outcome, the times at which to score survival. With them the default metric
        is brier_survival, and without them concordance_survival.
    control : optional
        As in tidymodels; see `control_resamples`.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> folds.fit_resamples(rs.linear_reg(), "log10(Sale_Price) ~ log10(Gr_Liv_Area) + Year_Built")
    Results of 5-fold cross-validation
    .metric  mean  n  std_err
    rmse     ...
    """
    parts, rset = find_rows([object, preprocessor, resamples], Rset)
    options = options_of(control, metrics, extract, n_jobs, seed, event_level, eval_time)
    return evaluate(gather_candidates(parts, case_weights), rset, options)


@verb
def last_fit(
    object: Part | _OneSplit[FrameT],
    /,
    preprocessor: Part | _OneSplit[FrameT] = None,
    split: _OneSplit[FrameT] | Part = None,
    *,
    metrics: Metrics | None = None,
    add_validation_set: bool = False,
    case_weights: str | CaseWeights | None = None,
    seed: Seed = None,
    event_level: str | None = None,
    eval_time: float | Sequence[float] | None = None,
    control: Control | None = None,
) -> Results[FrameT]:
    """Fit once on the training rows of a split, and score on its testing rows.

    The arguments are as in `fit_resamples`. ``extract_workflow()`` gives the fit. Given a
    three-way split, `add_validation_set` fits on its validation rows too.

    Examples
    --------
    >>> import resamplr as rs
    >>> split = rs.initial_split(rs.datasets.ames(), seed=1)
    >>> list(split.last_fit(rs.linear_reg(), "Sale_Price ~ Gr_Liv_Area").collect_metrics())
    ['.metric', '.estimator', '.estimate', '.config']
    """
    parts = [
        part.for_last_fit(add_validation_set) if isinstance(part, Split | ValidationSplit) else part
        for part in (object, preprocessor, split)
    ]
    flow, chosen = sort_arguments(parts, Split, case_weights)
    plan = Listed([(chosen.in_id, chosen.out_id)], chosen.table.n)
    ids = named(["train/test split"])
    rset: Rset[FrameT] = Rset(
        chosen.table, plan, ids, "The last fit", ties=chosen.ties, seed=chosen.seed
    )
    options = options_of(control, metrics, None, 1, seed, event_level, eval_time)
    results = evaluate([Candidate(flow)], rset, replace(options, extract=lambda fit: fit))
    fit = results.ledger.extracts.pop((0, 0))
    if options.extract is not None:
        results.ledger.extracts[0, 0] = options.extract(fit)
    return replace(results, final=fit)


def find_rows(parts: list[Any], kind: type) -> tuple[list[Any], Any]:
    """Tell the rset or split (`kind`) from the other arguments, which come first."""
    rows = [p for p in parts if isinstance(p, Rset | Split | ValidationSplit) or backend_of(p)]
    if len(rows) != 1 or not isinstance(rows[0], kind):
        wanted = (
            "one rset, as from vfold_cv()" if kind is Rset else "one split, as from initial_split()"
        )
        given = " and ".join(map(shown, rows)) or "none"
        hint = ""
        if any(isinstance(part, ValidationSplit) for part in rows):
            hint = "\nTo score on its validation rows, give validation_set(split)."
        elif kind is Rset and any(isinstance(part, Split) for part in rows):
            hint = "\nFor a single split, use last_fit()."
        raise ArgumentError(f"This verb needs {wanted}, but was given {given}.{hint}")
    return [part for part in parts if part is not rows[0]], rows[0]


def sort_arguments(
    parts: list[Any], kind: type, case_weights: str | CaseWeights | None
) -> tuple[Workflow, Any]:
    """The one workflow that the arguments make, and their rset or split (`kind`)."""
    parts, rows = find_rows(parts, kind)
    if any(isinstance(part, WorkflowSet) for part in parts):
        raise ArgumentError(
            "This verb takes one workflow, not a set.\nTake one from it with extract_workflow(id)."
        )
    return gather_candidates(parts, case_weights)[0].workflow, rows
