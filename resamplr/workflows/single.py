"""A model together with its formula or recipe, and any tailor."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias, cast

import resamplr
from resamplr.core.checks import shown, verb, verb_for
from resamplr.core.data.frames import Frame, FrameT
from resamplr.core.data.snapshots import snapshot
from resamplr.core.errors import ArgumentError
from resamplr.core.interface.chaining import Chainable, chained
from resamplr.core.interface.printing import Summary
from resamplr.core.notes import note, one_warning
from resamplr.core.streams import Seed, fit_seed
from resamplr.formula.design import Blueprint, Preprocessor
from resamplr.formula.python.translation import Formula, as_formula
from resamplr.formula.syntax import parse_formula
from resamplr.models.base import Model
from resamplr.models.fits import ModelFit
from resamplr.models.source import Source
from resamplr.models.supervised import Supervised
from resamplr.models.weights import CaseWeights, as_weights
from resamplr.models.wrapped import as_model
from resamplr.post.tailors import Tailor, check_tailor
from resamplr.recipes.selectors import Selection
from resamplr.splits.ties import Ties
from resamplr.workflows.tailoring import check_suits, fit_tailored
from resamplr.workflows.variables import Variables, workflow_variables

__all__ = [
    "Workflow",
    "add_case_weights",
    "add_formula",
    "add_model",
    "add_recipe",
    "add_tailor",
    "add_variables",
    "remove_formula",
    "remove_model",
    "remove_recipe",
    "remove_tailor",
    "remove_variables",
    "update_formula",
    "update_model",
    "update_recipe",
    "update_tailor",
    "update_variables",
    "workflow",
]


class Estimator(Protocol):
    """A scikit-learn estimator."""

    def get_params(self, deep: bool = ...) -> dict[str, Any]: ...


AnyModel: TypeAlias = Model | Estimator
AnyPreprocessor: TypeAlias = Formula | Preprocessor


@verb
def add_model(flow: "Workflow", /, spec: AnyModel, formula: Formula | None = None) -> "Workflow":
    """Give a workflow its model, in place of any that it had. `update_model` is the same.

    `formula` is the model's own, for terms such as ``(1 | g)`` that a recipe cannot make. It reads
    the columns that the recipe leaves, and its dot stands for the predictors.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.workflow().add_model(rs.linear_reg()).model.title()
    'Linear regression'
    """
    if formula is not None:
        parse_formula(formula)
    return replace(
        check_workflow(flow),
        model=as_model(spec),
        model_formula=cast("str | None", as_formula(cast(str, formula))),
    )


@verb
def add_formula(flow: "Workflow", /, formula: Formula) -> "Workflow":
    """Give a workflow its formula, in place of any formula or recipe. `update_formula` is the same.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.workflow().add_formula("y ~ x").preprocessor
    'y ~ x'
    """
    parse_formula(formula)
    return replace(check_workflow(flow), preprocessor=as_formula(cast(str, formula)))


@verb
def add_recipe(flow: "Workflow", /, recipe: Preprocessor) -> "Workflow":
    """Give a workflow its recipe, in place of any formula or recipe. `update_recipe` is the same.

    Examples
    --------
    >>> import resamplr as rs
    >>> flow = rs.workflow().add_recipe(rs.recipe("sex ~ .", rs.datasets.penguins()))
    """
    if not isinstance(recipe, Preprocessor):
        raise ArgumentError(
            f"A workflow needs a recipe that is not yet prepared, not {shown(recipe)}.\n"
            "Start from recipe(), and leave out prep(): each fit prepares it afresh."
        )
    return replace(check_workflow(flow), preprocessor=recipe)


@verb
def add_case_weights(flow: "Workflow", /, col: str | CaseWeights | None) -> "Workflow":
    """Weigh rows by a column, in the fit and the metrics; see also `importance_weights`.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.workflow().add_case_weights("count").case_weights.column
    'count'
    """
    return replace(check_workflow(flow), case_weights=as_weights(col))


@verb
def add_variables(
    flow: "Workflow",
    /,
    outcomes: Selection = None,
    predictors: Selection = None,
    *,
    variables: Variables | None = None,
) -> "Workflow":
    """Choose a workflow's columns, in place of any formula or recipe; see `workflow_variables`.

    `update_variables` is the same.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.workflow().add_variables("sex", rs.everything()).preprocessor
    sex from everything()
    """
    if variables is None and outcomes is not None and predictors is not None:
        variables = workflow_variables(outcomes, predictors)
    elif not isinstance(variables, Variables) or outcomes is not None or predictors is not None:
        raise ArgumentError(
            "Give both `outcomes` and `predictors`, or else `variables` from workflow_variables()."
        )
    return replace(check_workflow(flow), preprocessor=variables)


@verb
def add_tailor(flow: "Workflow", /, tailor: Tailor) -> "Workflow":
    """Give a workflow a post-processor, in place of any that it had. `update_tailor` is the same.

    If it calibrates, each fit sets about a quarter of its rows aside for that: whole groups or the
    latest rows, where the splits have groups or an order.

    Examples
    --------
    >>> import resamplr as rs
    >>> post = rs.tailor().adjust_probability_threshold(0.2)
    >>> rs.workflow("y ~ x", rs.logistic_reg()).add_tailor(post)
    Workflow
    part     value
    model    Logistic regression
    formula  y ~ x
    tailor   probability_threshold(threshold=0.2)
    """
    return replace(check_workflow(flow), postprocessor=check_tailor(tailor))


update_model, update_formula, update_recipe = add_model, add_formula, add_recipe
update_tailor, update_variables = add_tailor, add_variables


def _remove(part: str, flow: "Workflow", /) -> "Workflow":
    if part not in check_workflow(flow).parts():
        note(f"The workflow has no {part} to remove.")
        return flow
    if part == "model":
        return replace(flow, model=None, model_formula=None)
    if part == "tailor":
        return replace(flow, postprocessor=None)
    return replace(flow, preprocessor=None)


def _remover(part: str, example: str) -> Callable[["Workflow"], "Workflow"]:
    doc = f"""A workflow without its {part}.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.workflow().add_{part}({example}).remove_{part}().parts()
    {{}}
    """
    return verb_for(_remove, part, f"remove_{part}", doc)


remove_formula = _remover("formula", '"y ~ x"')
remove_model = _remover("model", "rs.linear_reg()")
remove_recipe = _remover("recipe", 'rs.recipe("sex ~ .", rs.datasets.penguins())')
remove_tailor = _remover("tailor", "rs.tailor()")
remove_variables = _remover("variables", '"y", "x"')


class Tunable(NamedTuple):
    """Where a `tune()` stands: the argument `name` of the model, or of a `step` of the recipe
    or the tailor.
    """

    name: str
    step: str | None = None
    stage: Literal["pre", "mod", "post"] = "mod"


@dataclass(frozen=True, eq=False, repr=False)
class Workflow(Chainable):
    """A model, its formula or recipe, and any case weights and tailor; see `workflow`.

    Examples
    --------
    >>> import resamplr as rs
    >>> isinstance(rs.workflow("y ~ x", rs.linear_reg()), rs.Workflow)
    True
    """

    preprocessor: str | Preprocessor | None = None
    model: Model | None = None
    case_weights: CaseWeights | None = None
    postprocessor: Tailor | None = None
    model_formula: str | None = None

    def __post_init__(self) -> None:
        """The preprocessor makes the design, so it carries the model's formula."""
        given: Any = self.preprocessor
        if given is None or getattr(given, "model_formula", None) == self.model_formula:
            return
        if not hasattr(given, "model_formula"):
            raise ArgumentError(
                f"The model's formula {self.model_formula!r} goes with a recipe, but the workflow "
                f"has {shown(given)}.\nWrite all the terms in one formula, and give that alone."
            )
        object.__setattr__(self, "preprocessor", replace(given, model_formula=self.model_formula))

    add_model = update_model = add_model
    add_formula = update_formula = add_formula
    add_recipe = update_recipe = add_recipe
    add_variables = update_variables = add_variables
    add_tailor = update_tailor = add_tailor
    add_case_weights = add_case_weights
    remove_formula = remove_formula
    remove_model = remove_model
    remove_recipe = remove_recipe
    remove_tailor = remove_tailor
    remove_variables = remove_variables
    fit_resamples = chained(lambda: resamplr.fit_resamples)
    last_fit = chained(lambda: resamplr.last_fit)
    learning_curve = chained(lambda: resamplr.learning_curve)
    tune_grid = chained(lambda: resamplr.tune_grid)
    tune_race_anova = chained(lambda: resamplr.tune_race_anova)
    tune_race_win_loss = chained(lambda: resamplr.tune_race_win_loss)
    tune_bayes = chained(lambda: resamplr.tune_bayes)
    tune_sim_anneal = chained(lambda: resamplr.tune_sim_anneal)
    finalize_workflow = chained(lambda: resamplr.finalize_workflow)
    extract_spec_parsnip = chained(lambda: resamplr.extract_spec_parsnip)
    extract_preprocessor = chained(lambda: resamplr.extract_preprocessor)
    extract_postprocessor = chained(lambda: resamplr.extract_postprocessor)
    extract_recipe = chained(lambda: resamplr.extract_recipe)
    extract_parameter_set_dials = chained(lambda: resamplr.extract_parameter_set_dials)
    extract_parameter_dials = chained(lambda: resamplr.extract_parameter_dials)

    @verb
    def fit(
        self, data: FrameT, *, data_calibration: Frame | None = None, seed: Seed = None
    ) -> ModelFit[FrameT]:
        """Fit to the rows of `data`.

        A tailor that calibrates learns from `data_calibration`. Without it, a random quarter of
        `data` serves, and the model is fitted on the rest; so give it if rows come in groups or in
        order of time.
        """
        return self.fit_within(Ties(), data, data_calibration, seed)

    def fit_within(
        self, ties: Ties, data: FrameT, data_calibration: Frame | None, seed: Seed
    ) -> ModelFit[FrameT]:
        """`fit`, where any rows that are set aside must respect some ties."""
        model, tailor = self.settled_model(), self.postprocessor
        if data_calibration is not None and not (tailor and tailor.learns):
            note("The workflow calibrates nothing, so `data_calibration` is not used.")
        if tailor is None:
            return model.fit(self.preprocessor, data, case_weights=self.case_weights, seed=seed)
        with one_warning():
            source = Source(snapshot(data), self.preprocessor, self.case_weights)
            task, drawn = check_suits(tailor, model.task(source)), fit_seed(seed)
            return fit_tailored(
                task, cast(Supervised, model), tailor, ties, data_calibration, drawn
            )

    def given_model(self) -> Model:
        """The model, which must be there."""
        if self.model is None:
            raise ArgumentError(
                "There is no model to fit.\nGive one, as in add_model(rs.linear_reg())."
            )
        return self.model

    def settled_model(self) -> Model:
        """The model, which must be there and ready to fit."""
        model = self.given_model()
        model.check_settled()
        return model

    def tunable(self) -> dict[str, Tunable]:
        """Each `tune()` by its id: those of the model, the recipe and the tailor, in turn."""
        marks = self.model.placeholders() if self.model else {}
        found = [(mark.id or name, Tunable(name)) for name, mark in marks.items()]
        steps: dict[str, tuple[str, str]] = getattr(self.preprocessor, "tunable", dict)()
        found += [(id, Tunable(name, step, "pre")) for id, (step, name) in steps.items()]
        adjustments = self.postprocessor.tunable() if self.postprocessor else []
        found += [(id, Tunable(name, step, "post")) for id, name, step in adjustments]
        ids = [id for id, _ in found]
        if repeated := [id for id in ids if ids.count(id) > 1]:
            raise ArgumentError(
                f"More than one tune() goes by the id {repeated[0]!r}.\n"
                f'Give each its own, as in tune("{repeated[0]}_2").'
            )
        return dict(found)

    def parts(self) -> dict[str, str]:
        """Each part that it has, in a line."""
        parts = {"model": self.model.title()} if self.model else {}
        if isinstance(self.preprocessor, str):
            parts["formula"] = self.preprocessor
        elif self.preprocessor is not None:
            kind = "variables" if isinstance(self.preprocessor, Variables) else "recipe"
            parts[kind] = repr(self.preprocessor).partition("\n")[0]
        if self.model_formula:
            parts["model's formula"] = self.model_formula
        if self.case_weights:
            parts["case weights"] = self.case_weights.column
        if self.postprocessor:
            listed = (f"{a.name}({a.settings()})" for a in self.postprocessor.adjustments)
            parts["tailor"] = ", ".join(listed)
        return parts

    def _summary(self) -> Summary:
        parts = {"model": "none"} | self.parts()
        return Summary("Workflow", {"part": list(parts), "value": list(parts.values())})


@verb
def workflow(
    preprocessor: AnyPreprocessor | None = None,
    spec: AnyModel | None = None,
    postprocessor: Tailor | None = None,
) -> Workflow:
    """Bundle a formula or a recipe with a model, and perhaps a tailor. Each can be added later.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.workflow("y ~ 1 + Day", rs.linear_reg())
    Workflow
    part     value
    model    Linear regression
    formula  y ~ 1 + Day
    """
    flow = gather_workflow([preprocessor, spec])
    return flow if postprocessor is None else add_tailor(flow, postprocessor)


def gather_workflow(parts: list[Any]) -> Workflow:
    """One workflow from a workflow, a model, a formula or recipe and a tailor, in any order."""
    flows = [part for part in parts if isinstance(part, Workflow)]
    flow = flows[0] if flows else Workflow()
    for part in map(as_formula, parts):
        if part is None or (flows and part is flows[0]):
            continue
        if isinstance(part, Tailor):
            flow = add_tailor(flow, part)
            continue
        prepares = isinstance(part, str | Preprocessor | Blueprint)
        add: Any = add_formula if isinstance(part, str) else add_recipe if prepares else add_model
        added = add(flow, part)
        if (flow.preprocessor if prepares else flow.model) is not None:
            raise ArgumentError(
                f"There are two {'formulas or recipes' if prepares else 'models'}; "
                f"the second is {shown(part)}. Give one."
            )
        flow = added
    return flow


def check_workflow(flow: Any) -> Workflow:
    """Refuse anything but a workflow."""
    if not isinstance(flow, Workflow):
        raise ArgumentError(
            f"This verb needs a workflow first, not {shown(flow)}. Start from rs.workflow()."
        )
    return flow
