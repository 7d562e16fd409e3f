"""From chosen values to a workflow that can be fitted, and to its fit."""

from typing import cast

from resamplr.core.checks import check_flag, verb
from resamplr.core.data.frames import Frame, FrameT
from resamplr.core.errors import ArgumentError
from resamplr.core.streams import Seed
from resamplr.evaluation.results.base import Results, check_results
from resamplr.evaluation.results.names import LastFit
from resamplr.models.base import Model
from resamplr.models.fits import ModelFit
from resamplr.post.tailors import Tailor, check_tailor
from resamplr.recipes.specification import Recipe
from resamplr.splits.rset import Rset
from resamplr.tuning.extracts import extract_workflow
from resamplr.tuning.selection import Contest
from resamplr.workflows.candidates import RESULT_COLUMNS, check_ids, settle
from resamplr.workflows.single import AnyModel, Workflow, check_workflow, workflow
from resamplr.workflows.values import Parameters, one_row

__all__ = ["finalize_model", "finalize_recipe", "finalize_tailor", "finalize_workflow", "fit_best"]


@verb
def finalize_workflow(flow: Workflow, /, parameters: Parameters) -> Workflow:
    """Put values in place of a workflow's `tune()`s.

    Parameters
    ----------
    parameters : frame or dict
        One row, as from `select_best`, or values by id.

    Examples
    --------
    >>> import resamplr as rs
    >>> flow = rs.workflow("y ~ x", rs.linear_reg(penalty=rs.tune()))
    >>> flow.finalize_workflow({"penalty": 0.1}).extract_spec_parsnip().penalty
    0.1
    """
    return _finalize(check_workflow(flow), parameters, whole=True)


@verb
def finalize_model(spec: AnyModel, /, parameters: Parameters) -> Model:
    """`finalize_workflow`, for a model alone.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.linear_reg(penalty=rs.tune()).finalize_model({"penalty": 0.1}).penalty
    0.1
    """
    return _finalize(workflow().add_model(spec), parameters, whole=False).given_model()


@verb
def finalize_recipe(recipe: Recipe[FrameT], /, parameters: Parameters) -> Recipe[FrameT]:
    """`finalize_workflow`, for a recipe alone.

    Examples
    --------
    >>> import resamplr as rs
    >>> ames = rs.datasets.ames()
    >>> curved = rs.recipe("Sale_Price ~ Latitude", ames).step_ns("Latitude", deg_free=rs.tune())
    >>> rs.finalize_recipe(curved, {"deg_free": 4}).prep(ames).bake(ames).shape
    (2930, 5)
    """
    flow = _finalize(workflow().add_recipe(recipe), parameters, whole=False)
    return cast(Recipe[FrameT], flow.preprocessor)


@verb
def finalize_tailor(tailor: Tailor, /, parameters: Parameters) -> Tailor:
    """`finalize_workflow`, for a tailor alone.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.tailor().adjust_probability_threshold(rs.tune()).finalize_tailor({"threshold": 0.2})
    A tailor
    adjustment             settings
    probability_threshold  threshold=0.2
    """
    flow = _finalize(workflow().add_tailor(tailor), parameters, whole=False)
    return check_tailor(flow.postprocessor)


@verb
def fit_best(
    results: Results[FrameT],
    /,
    metric: str | None = None,
    *,
    eval_time: float | None = None,
    parameters: Parameters | None = None,
    add_validation_set: bool = False,
    seed: Seed = None,
) -> ModelFit[FrameT]:
    """Fit the best candidate to all the rows that were resampled.

    Parameters
    ----------
    metric, eval_time : optional
        As in `select_best`.
    parameters : frame or dict, optional
        The values to fit with instead, as from `select_by_one_std_err`.
    add_validation_set : bool, default False
        After tuning on a `validation_set`, fit to its validation rows too.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> flow = rs.workflow("log10(Sale_Price) ~ Year_Built", rs.linear_reg(penalty=rs.tune()))
    >>> fit = flow.tune_grid(folds, grid={"penalty": [0.001, 0.1]}).fit_best()
    >>> fit.model.penalty, fit.n
    (0.001, 2930)
    """
    if isinstance(check_results(results), LastFit):
        raise ArgumentError("last_fit() has fitted the model already: see extract_workflow().")
    if parameters is None:
        contest = Contest(results, metric, eval_time)
        flow = contest.results.candidates[contest.best].workflow
    elif metric is not None or eval_time is not None:
        raise ArgumentError("Give `metric` or `parameters`, not both.")
    else:
        template = check_workflow(extract_workflow(results, one_row(parameters).get("wflow_id")))
        flow = finalize_workflow(template, parameters)
    add = check_flag(add_validation_set, arg="add_validation_set")
    return flow.fit_within(results.rset.ties, _resampled_rows(results.rset, add), None, seed)


def _resampled_rows(rset: Rset, add_validation_set: bool) -> Frame:
    if rset.scheme == "validation_set" and not add_validation_set:
        return rset.table.rows(rset.plan.analysis(0))
    rows = rset.population()
    return rset.table if len(rows) == rset.table.n else rset.table.rows(rows)


def _finalize(flow: Workflow, parameters: Parameters, *, whole: bool) -> Workflow:
    """Unless `flow` is the `whole` that was tuned, a row of results may hold others' values too."""
    row, marked = one_row(parameters), flow.tunable()
    values = {
        id: value
        for id, value in row.items()
        if id in marked or not (id in RESULT_COLUMNS or id.startswith(".") or value is None)
    }
    if whole or ".config" not in row:
        check_ids(values, marked, arg="parameters")
    return settle(flow, {id: value for id, value in values.items() if id in marked})
