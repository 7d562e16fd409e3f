"""A model together with its formula or recipe."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, TypeAlias

import resamplr
from resamplr.core.checks import shown, verb
from resamplr.core.data.frames import Frame
from resamplr.core.errors import ArgumentError
from resamplr.core.interface.chaining import Chainable, chained
from resamplr.core.interface.printing import Summary
from resamplr.core.streams import Seed
from resamplr.formula.design import Blueprint, Preprocessor
from resamplr.formula.python.translation import Formula, as_formula
from resamplr.formula.syntax import parse_formula
from resamplr.models.base import Model
from resamplr.models.weights import CaseWeights, as_weights
from resamplr.models.wrapped import as_model

__all__ = [
    "Workflow",
    "add_case_weights",
    "add_formula",
    "add_model",
    "add_recipe",
    "update_formula",
    "update_model",
    "update_recipe",
    "workflow",
]


class Estimator(Protocol):
    """A scikit-learn estimator."""

    def get_params(self, deep: bool = ...) -> dict[str, Any]: ...


AnyModel: TypeAlias = Model | Estimator
AnyPreprocessor: TypeAlias = Formula | Preprocessor


@verb
def add_model(flow: "Workflow", /, spec: AnyModel) -> "Workflow":
    """Give a workflow its model, in place of any that it had. `update_model` is the same.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.workflow().add_model(rs.linear_reg()).model.title()
    'Linear regression'
    """
    return replace(check_workflow(flow), model=as_model(spec))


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
    return replace(check_workflow(flow), preprocessor=as_formula(formula))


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


update_model, update_formula, update_recipe = add_model, add_formula, add_recipe


class Tunable(NamedTuple):
    """Where a `tune()` stands: the argument `name` of the model, or of a recipe's `step`."""

    name: str
    step: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Workflow(Chainable):
    """A model, its formula or recipe, and any case weights; see `workflow`.

    Examples
    --------
    >>> import resamplr as rs
    >>> isinstance(rs.workflow("y ~ x", rs.linear_reg()), rs.Workflow)
    True
    """

    preprocessor: Any = None
    model: Model | None = None
    case_weights: CaseWeights | None = None

    add_model = update_model = add_model
    add_formula = update_formula = add_formula
    add_recipe = update_recipe = add_recipe
    add_case_weights = add_case_weights
    fit_resamples = chained(lambda: resamplr.fit_resamples)
    last_fit = chained(lambda: resamplr.last_fit)
    learning_curve = chained(lambda: resamplr.learning_curve)
    tune_grid = chained(lambda: resamplr.tune_grid)
    tune_race_anova = chained(lambda: resamplr.tune_race_anova)
    finalize_workflow = chained(lambda: resamplr.finalize_workflow)
    extract_spec_parsnip = chained(lambda: resamplr.extract_spec_parsnip)
    extract_preprocessor = chained(lambda: resamplr.extract_preprocessor)
    extract_recipe = chained(lambda: resamplr.extract_recipe)
    extract_parameter_set_dials = chained(lambda: resamplr.extract_parameter_set_dials)
    extract_parameter_dials = chained(lambda: resamplr.extract_parameter_dials)

    @verb
    def fit(self, data: Frame, *, seed: Seed = None) -> Any:
        """Fit to all the rows of `data`."""
        return self.settled_model().fit(
            self.preprocessor, data, case_weights=self.case_weights, seed=seed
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
        """Each `tune()` by its id: those of the model, then those of the recipe."""
        marks = self.model.placeholders() if self.model else {}
        found = [(mark.id or name, Tunable(name)) for name, mark in marks.items()]
        if hasattr(self.preprocessor, "tunable"):
            steps = self.preprocessor.tunable()
            found += [(id, Tunable(name, step)) for id, (step, name) in steps.items()]
        ids = [id for id, _ in found]
        if repeated := [id for id in ids if ids.count(id) > 1]:
            raise ArgumentError(
                f"More than one tune() goes by the id {repeated[0]!r}.\n"
                f'Give each its own, as in tune("{repeated[0]}_2").'
            )
        return dict(found)

    def _summary(self) -> Summary:
        parts = {"model": self.model.title() if self.model else "none"}
        if self.preprocessor is not None:
            is_formula = isinstance(self.preprocessor, str)
            parts["formula" if is_formula else "recipe"] = (
                self.preprocessor if is_formula else repr(self.preprocessor).partition("\n")[0]
            )
        if self.case_weights:
            parts["case weights"] = self.case_weights.column
        return Summary("Workflow", {"part": list(parts), "value": list(parts.values())})


@verb
def workflow(preprocessor: AnyPreprocessor | None = None, spec: AnyModel | None = None) -> Workflow:
    """Bundle a formula or a recipe with a model. Either can be added later.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.workflow("y ~ 1 + Day", rs.linear_reg())
    Workflow
    part     value
    model    Linear regression
    formula  y ~ 1 + Day
    """
    return gather_workflow([preprocessor, spec])


def gather_workflow(parts: list[Any]) -> Workflow:
    """One workflow from a workflow, a model, and a formula or recipe, in any order."""
    flows = [part for part in parts if isinstance(part, Workflow)]
    flow = flows[0] if flows else Workflow()
    for part in map(as_formula, parts):
        if part is None or (flows and part is flows[0]):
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
