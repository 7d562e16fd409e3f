"""The verbs that evaluate a workflow, or a set of them."""

from collections.abc import Callable
from typing import Any, TypedDict, Unpack, overload

from resamplr.core.checks import shown, verb
from resamplr.core.data.tables import backend_of
from resamplr.core.errors import ArgumentError
from resamplr.core.streams import Seed
from resamplr.evaluation.control import Control, extract_of, metrics_of
from resamplr.evaluation.ledger import Candidate
from resamplr.evaluation.results import LastFit, Results
from resamplr.evaluation.runner import evaluate
from resamplr.evaluation.sets import SetResults, WorkflowSet
from resamplr.models.weights import CaseWeights
from resamplr.splits.ids import named
from resamplr.splits.plans import Listed
from resamplr.splits.rset import Rset
from resamplr.splits.split import Split, ValidationSplit
from resamplr.workflows.stages import Workflow, add_case_weights, gather_workflow

__all__ = ["fit_resamples", "last_fit"]


class _Options(TypedDict, total=False):
    metrics: Any
    case_weights: str | CaseWeights | None
    extract: Callable[[Any], Any] | None
    n_jobs: int | None
    seed: Seed
    control: Control | None


@overload
def fit_resamples(
    object: WorkflowSet, /, resamples: Any, **options: Unpack[_Options]
) -> SetResults: ...
@overload
def fit_resamples(
    object: Rset[Any], flows: WorkflowSet, /, **options: Unpack[_Options]
) -> SetResults: ...
@overload
def fit_resamples(
    object: Any, /, preprocessor: Any = None, resamples: Any = None, **options: Unpack[_Options]
) -> Results: ...
@verb  # type: ignore[misc]  # the overloads pass their options on by name
def fit_resamples(
    object: Any,
    /,
    preprocessor: Any = None,
    resamples: Any = None,
    *,
    metrics: Any = None,
    case_weights: str | CaseWeights | None = None,
    extract: Callable[[Any], Any] | None = None,
    n_jobs: int | None = None,
    seed: Seed = None,
    control: Control | None = None,
) -> Results:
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
    results = evaluate(
        gather_candidates(parts, case_weights),
        rset,
        metrics=metrics_of(control, metrics),
        extract=extract_of(control, extract),
        n_jobs=n_jobs,
        seed=seed,
    )
    return SetResults(**vars(results)) if "wflow_id" in results.candidates[0].labels else results


@verb
def last_fit(
    object: Any,
    /,
    preprocessor: Any = None,
    split: Any = None,
    *,
    metrics: Any = None,
    add_validation_set: bool = False,
    case_weights: str | CaseWeights | None = None,
    seed: Seed = None,
    control: Control | None = None,
) -> LastFit:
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
    rset: Rset[Any] = Rset(chosen.table, plan, named(["train/test split"]), "The last fit")
    metrics, extract = metrics_of(control, metrics), extract_of(control, None)
    results = evaluate([Candidate(flow)], rset, metrics=metrics, extract=_itself, seed=seed)
    fit = results.extracts[0]
    if extract is not None:
        results.ledger.extracts[0, 0] = extract(fit)
    return LastFit(**vars(results), fitted=fit)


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


def gather_candidates(parts: list[Any], case_weights: str | CaseWeights | None) -> list[Candidate]:
    """The candidates of a set, or the one that the parts of a workflow make."""
    given = [part for part in parts if part is not None]
    if not any(isinstance(part, WorkflowSet) for part in given):
        flow = gather_workflow(given)
        return [Candidate(flow if case_weights is None else add_case_weights(flow, case_weights))]
    if len(given) > 1:
        raise ArgumentError(
            "A workflow set holds its own models and formulas, so give it alone, not "
            f"{' and '.join(map(shown, given))}."
        )
    return given[0].weighted(case_weights).candidates()


def _itself(fit: Any) -> Any:
    return fit
