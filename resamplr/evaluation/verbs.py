"""The verbs that evaluate one workflow."""

from collections.abc import Callable
from typing import Any

from resamplr.core.checks import shown, verb
from resamplr.core.errors import ArgumentError
from resamplr.core.streams import Seed
from resamplr.core.tables import backend_of
from resamplr.evaluation.ledger import Candidate
from resamplr.evaluation.results import LastFit, Results
from resamplr.evaluation.runner import evaluate
from resamplr.evaluation.workflows import Workflow, add_case_weights, gather_workflow
from resamplr.models.weights import CaseWeights
from resamplr.splits.ids import named
from resamplr.splits.plans import Listed
from resamplr.splits.rset import Rset
from resamplr.splits.split import Split


@verb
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
) -> Results:
    """Fit a model on the analysis rows of each split, and score it on the assessment rows.

    The model or workflow, the formula or recipe, and the rset may come in any order, so a chain can
    start from any of them.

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

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> folds.fit_resamples(rs.linear_reg(), "log10(Sale_Price) ~ log10(Gr_Liv_Area) + Year_Built")
    Results of 5-fold cross-validation
    .metric  mean  n  std_err
    rmse     ...
    """
    flow, rset = sort_arguments([object, preprocessor, resamples], Rset, case_weights)
    return evaluate(
        [Candidate(flow)], rset, metrics=metrics, extract=extract, n_jobs=n_jobs, seed=seed
    )


@verb
def last_fit(
    object: Any,
    /,
    preprocessor: Any = None,
    split: Any = None,
    *,
    metrics: Any = None,
    case_weights: str | CaseWeights | None = None,
    seed: Seed = None,
) -> LastFit:
    """Fit once on the training rows of a split, and score on its testing rows.

    The arguments are as in `fit_resamples`. ``extract_workflow()`` gives the fit.

    Examples
    --------
    >>> import resamplr as rs
    >>> split = rs.initial_split(rs.datasets.ames(), seed=1)
    >>> list(split.last_fit(rs.linear_reg(), "Sale_Price ~ Gr_Liv_Area").collect_metrics())
    ['.metric', '.estimator', '.estimate', '.config']
    """
    flow, chosen = sort_arguments([object, preprocessor, split], Split, case_weights)
    plan = Listed([(chosen.in_id, chosen.out_id)], chosen.table.n)
    rset: Rset[Any] = Rset(chosen.table, plan, named(["train/test split"]), "The last fit")
    results = evaluate([Candidate(flow)], rset, metrics=metrics, extract=_itself, seed=seed)
    return LastFit(rset, results.candidates, results.metrics, results.ledger, {})


def sort_arguments(
    parts: list[Any], kind: type, case_weights: str | CaseWeights | None
) -> tuple[Workflow, Any]:
    """Tell the rset or split (`kind`) from the parts of the workflow."""
    rows = [part for part in parts if isinstance(part, Rset | Split) or backend_of(part)]
    if len(rows) != 1 or not isinstance(rows[0], kind):
        wanted = (
            "one rset, as from vfold_cv()" if kind is Rset else "one split, as from initial_split()"
        )
        given = " and ".join(map(shown, rows)) or "none"
        hint = (
            "\nFor a single split, use last_fit()."
            if kind is Rset and any(isinstance(part, Split) for part in rows)
            else ""
        )
        raise ArgumentError(f"This verb needs {wanted}, but was given {given}.{hint}")
    flow = gather_workflow([part for part in parts if part is not rows[0]])
    return flow if case_weights is None else add_case_weights(flow, case_weights), rows[0]


def _itself(fit: Any) -> Any:
    return fit
