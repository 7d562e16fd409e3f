"""Taking workflows, fits and results apart."""

from dataclasses import replace
from typing import Any, Literal, cast, overload

from resamplr.core.checks import check_choice, check_flag, preview, shown, verb
from resamplr.core.data.frames import FrameT
from resamplr.core.errors import ArgumentError
from resamplr.evaluation.results.base import Results
from resamplr.evaluation.results.names import LastFit
from resamplr.formula.design import Preprocessor
from resamplr.models.base import Model
from resamplr.models.fits import ModelFit
from resamplr.post.tailors import Tailor, TrainedTailor
from resamplr.recipes.prepared import PreparedRecipe
from resamplr.recipes.specification import Recipe
from resamplr.workflows.candidates import Candidate, by_workflow
from resamplr.workflows.sets import WorkflowSet
from resamplr.workflows.single import AnyPreprocessor, Workflow

__all__ = [
    "extract_fit_parsnip",
    "extract_postprocessor",
    "extract_preprocessor",
    "extract_recipe",
    "extract_spec_parsnip",
    "extract_workflow",
    "extract_workflow_set_result",
]


@overload
def extract_workflow(x: WorkflowSet, /, id: str | None = None) -> Workflow: ...
@overload
def extract_workflow(x: Results, /, id: str | None = None) -> Any: ...
@verb
def extract_workflow(x: Results | WorkflowSet, /, id: str | None = None) -> object:
    """The fit of `last_fit`; or the workflow of other results, or of a set, by its `wflow_id`.

    A workflow that was tuned comes back with its `tune()`s, ready for `finalize_workflow`.

    Examples
    --------
    >>> import resamplr as rs
    >>> split = rs.initial_split(rs.datasets.ames(), seed=1)
    >>> fit = split.last_fit(rs.linear_reg(), "Sale_Price ~ Lot_Area").extract_workflow()
    >>> list(fit.predict(split.testing()))
    ['.pred']
    """
    if isinstance(x, WorkflowSet):
        return x.workflows[check_choice(id, x.workflows, arg="id")]
    if not isinstance(x, Results):
        raise ArgumentError(f"extract_workflow() needs results or a workflow set, not {shown(x)}.")
    candidate = x.candidates[_positions(x, id)[0]]
    return x.final or candidate.template or candidate.workflow


@verb
def extract_workflow_set_result(results: Results[FrameT], /, id: str) -> Results[FrameT]:
    """The results of one workflow of a set, as if it had been run alone.

    Examples
    --------
    >>> import resamplr as rs
    >>> models = {"lm": rs.linear_reg(), "lasso": rs.linear_reg(penalty=rs.tune())}
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> results = rs.workflow_set("Sale_Price ~ Lot_Area", models).workflow_map(resamples=folds)
    >>> list(results.extract_workflow_set_result("lasso").select_best())
    ['penalty', '.config']
    """
    if not isinstance(results, Results) or None in by_workflow(results.candidates):
        raise ArgumentError(
            f"This verb needs the results of a workflow_set(), not {shown(results)}."
        )
    part = results.only(_positions(results, id))
    return replace(part, candidates=tuple(map(_unlabelled, part.candidates)))


@verb
def extract_spec_parsnip(
    x: Workflow | WorkflowSet | ModelFit | Results, /, id: str | None = None
) -> Model:
    """The model's specification, from a workflow, a fit, results or a set.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.workflow("y ~ x", rs.linear_reg(penalty=0.5)).extract_spec_parsnip().penalty
    0.5
    """
    holder = extract_workflow(x, id) if isinstance(x, Results | WorkflowSet) else x
    if not isinstance(model := getattr(holder, "model", None), Model):
        raise ArgumentError(f"There is no model in {shown(x)}. Give a workflow with one, or a fit.")
    return model


@verb
def extract_preprocessor(
    x: Workflow | WorkflowSet | Results, /, id: str | None = None
) -> AnyPreprocessor:
    """The formula or the unprepared recipe, from a workflow, results or a set.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.workflow("y ~ x", rs.linear_reg()).extract_preprocessor()
    'y ~ x'
    """
    flow: object = x
    if isinstance(x, LastFit):
        flow = x.candidates[0].workflow
    elif isinstance(x, Results | WorkflowSet):
        flow = extract_workflow(x, id)
    if not isinstance(flow, Workflow):
        raise ArgumentError(
            f"extract_preprocessor() needs a workflow or results, not {shown(x)}.\n"
            "For what a fit's recipe learned, use extract_recipe()."
        )
    if flow.preprocessor is None:
        raise ArgumentError("The workflow has no formula or recipe.")
    return flow.preprocessor


@verb
def extract_postprocessor(
    x: Workflow | WorkflowSet | ModelFit | Results,
    /,
    id: str | None = None,
    *,
    estimated: bool = True,
) -> Tailor | TrainedTailor:
    """The tailor of a workflow, a set or results. That of a fit is trained, if `estimated`.

    Examples
    --------
    >>> import resamplr as rs
    >>> flow = rs.workflow("sex ~ body_mass_g", rs.logistic_reg())
    >>> flow = flow.add_tailor(rs.tailor().adjust_probability_threshold(0.4))
    >>> flow.fit(rs.datasets.penguins().dropna()).extract_postprocessor()
    A trained tailor of sex, with the event 'female'
    adjustment             settings
    probability_threshold  threshold=0.4
    """
    holder = extract_workflow(x, id) if isinstance(x, Results | WorkflowSet) else x
    if isinstance(holder, ModelFit) and isinstance(holder.post, TrainedTailor):
        return holder.post if check_flag(estimated, arg="estimated") else holder.post.tailor
    if isinstance(holder, Workflow) and holder.postprocessor:
        return holder.postprocessor
    raise ArgumentError(f"There is no tailor in {shown(x)}. Give a workflow one with add_tailor().")


@verb
def extract_fit_parsnip(x: Results[FrameT] | ModelFit[FrameT], /) -> ModelFit[FrameT]:
    """The fit, from `last_fit`. A fitted workflow is its own: it has `tidy` and `predict`.

    Examples
    --------
    >>> import resamplr as rs
    >>> split = rs.initial_split(rs.datasets.ames(), seed=1)
    >>> final = split.last_fit(rs.linear_reg(), "Sale_Price ~ Lot_Area")
    >>> final.extract_fit_parsnip().tidy()["term"].tolist()
    ['(Intercept)', 'Lot_Area']
    """
    if isinstance(x, LastFit):
        return cast(ModelFit[FrameT], x.final)
    if isinstance(x, Workflow | Model | Results) or not hasattr(x, "tidy"):
        raise ArgumentError(
            f"This verb needs a fit, not {shown(x)}.\nCall fit(), fit_best() or last_fit() first."
        )
    return x


@overload
def extract_recipe(
    x: ModelFit[FrameT] | Results[FrameT], /, *, estimated: Literal[True] = True
) -> PreparedRecipe[FrameT]: ...
@overload
def extract_recipe(x: Workflow | Results, /, *, estimated: Literal[False]) -> Recipe: ...
@verb
def extract_recipe(x: Any, /, *, estimated: bool = True) -> object:
    """The prepared recipe of a fit or of `last_fit`; with `estimated` False, the unprepared one.

    Examples
    --------
    >>> import resamplr as rs
    >>> ames = rs.datasets.ames()
    >>> scaled = rs.recipe("Sale_Price ~ Lot_Area", ames).step_normalize("Lot_Area")
    >>> list(rs.workflow(scaled, rs.linear_reg()).fit(ames).extract_recipe().bake(ames))
    ['Lot_Area', 'Sale_Price']
    """
    if check_flag(estimated, arg="estimated"):
        recipe = getattr(extract_fit_parsnip(x), "blueprint", None)
    else:
        recipe = extract_preprocessor(x)
    if not (isinstance(recipe, Preprocessor) or hasattr(recipe, "bake")):
        raise ArgumentError("The model has a formula, not a recipe. See extract_preprocessor().")
    return recipe


def _positions(results: Results, id: str | None) -> list[int]:
    groups = by_workflow(results.candidates)
    if id is None and len(groups) == 1:
        return next(iter(groups.values()))
    if None in groups:
        raise ArgumentError(f"`id` is {shown(id)}, but these results are of one workflow. Omit it.")
    if id is None:
        raise ArgumentError(
            f"These results are of several workflows. Set `id` to one of: {preview(groups)}."
        )
    return groups[check_choice(id, list(map(str, groups)), arg="id")]


def _unlabelled(candidate: Candidate) -> Candidate:
    labels = {name: value for name, value in candidate.labels.items() if name != "wflow_id"}
    searched = tuple(map(_unlabelled, candidate.searched))
    template = candidate.template if labels or searched else None
    return replace(candidate, labels=labels, template=template, searched=searched)
