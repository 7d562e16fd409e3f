"""Grid search."""

from typing import Any

from resamplr.core.checks import verb
from resamplr.evaluation.results import Results
from resamplr.evaluation.runner import evaluate
from resamplr.evaluation.verbs import sort_arguments
from resamplr.splits.rset import Rset
from resamplr.tuning.candidates import make_candidates, read_grid


@verb
def tune_grid(
    object: Any,
    /,
    preprocessor: Any = None,
    resamples: Any = None,
    *,
    grid: Any = 10,
    metrics: Any = None,
    case_weights: Any = None,
    extract: Any = None,
    n_jobs: int | None = None,
    seed: Any = None,
) -> Results:
    """Resample a workflow for each candidate of a grid."""
    flow, rset = sort_arguments([object, preprocessor, resamples], Rset, case_weights)
    candidates = make_candidates(flow, read_grid(grid, splits=len(rset)))
    return evaluate(candidates, rset, metrics=metrics, extract=extract, n_jobs=n_jobs, seed=seed)
