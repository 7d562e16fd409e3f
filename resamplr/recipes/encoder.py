"""A recipe's steps, trained on each split of one table."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import preview
from resamplr.core.data.columns import Column
from resamplr.core.errors import ArgumentError, ResamplrError
from resamplr.core.notes import gathering, note
from resamplr.formula.design import Blueprint, Design, Encoder, Needs
from resamplr.formula.slices import swamped
from resamplr.recipes.coding import Coder, Sources, behind
from resamplr.recipes.data import OUTCOME, PREDICTOR, Data
from resamplr.recipes.declaring import Step, train_steps
from resamplr.recipes.learned import Trained, blamed, last_name
from resamplr.recipes.model_formula import FormulaCoder
from resamplr.recipes.prepared import PreparedRecipe
from resamplr.recipes.tokens import remembering, shelves_for
from resamplr.splits.plans import Plan

_EARLIER = "\0"  # in place of the outcome's name, for its values in earlier rows


class RecipeEncoder(Encoder):
    """A recipe bound to a table. The leading steps that learn nothing run once, on all rows."""

    def __init__(
        self,
        steps: Sequence[Step],
        data: Data,
        strings_as_factors: bool,
        needs: Needs,
        formula: str | None = None,
    ) -> None:
        outcomes = data.having(OUTCOME)
        if len(outcomes) > 1:
            raise ArgumentError(
                f"The recipe has the outcomes {preview(outcomes)}, but a model takes one.\n"
                "Write a recipe for each."
            )
        self.outcome_name = outcomes[0] if outcomes else None
        self.before, self.strings_as_factors, self.needs = data.outline(), strings_as_factors, needs
        self.formula = formula
        self.leading: list[Trained] = []
        self.shelves = shelves_for(data.columns)
        data = replace(data, sparse=needs.predictors == "sparse", keeps_sparse=needs.keeps_sparse)
        for step in steps:
            if step.skip or step.depends != "nothing":
                break
            with gathering() as notes, remembering(self.shelves):
                try:
                    trained, result = step.train(replace(data, shared=True))
                except ResamplrError:  # each split will meet the fault, or not, by itself
                    break
            name = last_name(self.leading, self.outcome_name)
            invents = (data.gaps(name) & ~result.gaps(last_name([trained], name))).any()
            if notes or invents or trained.depends != "nothing":
                break
            self.leading.append(trained)
            data = result
        self.data, self.steps = replace(data, shared=False), steps[len(self.leading) :]

    def learn(self, rows: Ints, seed: int) -> tuple[PreparedRecipe, Design]:
        with remembering(self.shelves):
            trained, data = train_steps(self.steps, self.data.take(rows), seed)
        for done in trained:
            if done.card.skip and not done.rescales and self.outcome_name in done.learned.written:
                note(
                    f"{done.card.name}() changes the outcome in the training rows alone, so "
                    "predictions are scored against the unchanged outcome. For a new scale, set "
                    "skip=False.",
                    location="preprocessor",
                )
        steps = (*self.leading, *trained)
        coder, design = self._code(steps, data, keep_all=False)
        prepared = PreparedRecipe.of(steps, self.before, data, len(rows), self.strings_as_factors)
        return replace(prepared, coder=coder), design

    def apply(self, blueprint: Blueprint, rows: Ints) -> Design:
        assert isinstance(blueprint, PreparedRecipe)
        data = replace(self.data.take(rows), whole=replace(self.data, shared=True))
        with remembering(self.shelves):
            return blueprint.design(data, len(self.leading))

    def check_plan(self, plan: Plan) -> None:
        looking = [k for k, step in enumerate(self.steps, 1) if step.declaration.looks_back]
        data = self.data.settle(self.data.columns) if looking else self.data
        for step in self.steps[: max(looking, default=0)]:
            with gathering(), remembering(self.shelves):
                try:
                    trained, after = step.train(data)
                except ResamplrError:
                    if step.declaration.looks_back:
                        raise
                    continue  # each split will meet the fault, or not, by itself
            with blamed(step.name):
                for past in trained.learned.pasts:
                    past.check_plan(data, plan)
            data = after

    def outcome(self) -> Column | None:
        name = last_name(self.leading, self.outcome_name)
        if name is None or any(step.may_rewrite(name, self.data) for step in self.steps):
            return None
        return self.data.columns.get(name)

    def outcome_like(self, rows: Ints) -> Column | None:
        with gathering():  # what the steps say of these rows concerns no split
            return super().outcome_like(rows)

    def whole(self, *, span_only: bool = False) -> Design | None:
        if self.formula:  # its terms may learn, or read the values of what is right only in span
            return None
        allowed = {"nothing", "levels", "span"} if span_only else {"nothing", "levels"}
        if self.outcome() is None or any(s.skip or s.depends not in allowed for s in self.steps):
            return None
        with gathering() as notes, suppress(ResamplrError), remembering(self.shelves):
            data, done, curves = (
                replace(self.data, shared=True).settle(self.data.columns),
                list[Trained](),
                [],
            )
            for step in self.steps:
                trained, after = step.train(data)
                for part in trained.learned.parts if trained.depends == "span" else ():
                    if _swamped(x := data[part.reads[0]].values, len(part.writes)):
                        return None
                    curves += [(trained.label(part), x)] if part.reach else []
                data, done = after, [*done, trained]
            if all(step.depends in allowed for step in done) and _slices_agree(done, data):
                design = self._code([*self.leading, *done], data, keep_all=True)[1]
                return None if notes else replace(design, curves=tuple(curves))
        return None

    def _code(
        self, steps: Sequence[Trained], data: Data, *, keep_all: bool
    ) -> tuple[Coder | FormulaCoder, Design]:
        sources = _sources(steps, self.outcome_name)
        outcome = last_name(steps, self.outcome_name)
        if self.formula:
            return FormulaCoder.learn(self.formula, data, outcome, sources, self.needs)
        return Coder.learn(data, outcome, sources, self.needs, keep_all=keep_all)


def _sources(steps: Sequence[Trained], outcome: str | None) -> Sources:
    """The user's columns behind each written one. A predictor cannot come from its outcome."""
    sources: dict[str, tuple[str, ...]] = {}
    for trained in steps:
        for part in trained.learned.parts:
            read = behind(part.reads, sources)
            if trained.learned.pasts:
                read = tuple(_EARLIER if name == outcome else name for name in read)
            if outcome in read and (made := trained.predictors.intersection(part.writes)):
                raise ArgumentError(
                    f"{trained.card.name}() makes the predictor {min(made)!r} from the "
                    f"outcome {outcome!r}, which would give the answer away.\n"
                    "Choose predictors only, as with all_numeric_predictors()."
                )
            sources |= {name: read for name in part.writes if name != outcome}
        sources |= {new: sources.get(old, (old,)) for old, new in trained.learned.renames.items()}
    restored = {_EARLIER: outcome or ""}
    return {name: tuple(restored.get(s, s) for s in read) for name, read in sources.items()}


def _swamped(x: Floats, degree: int) -> bool:
    """`swamped`, but not merely because most rows hold one value, as in a dummy."""
    if not swamped(x, degree):
        return False
    low, middle, high = np.nanquantile(x, [0.25, 0.5, 0.75])
    return bool(low < high) or swamped(x[x != middle], degree)


def _slices_agree(steps: Sequence[Trained], data: Data) -> bool:
    """Whether what these steps learned from all rows could stand in for any split's own.

    Columns that are right only in their span must not feed a step that reads their values. They
    and dummies must all reach the model, so that a solver sees when a split lacks a level.
    """
    shifted: set[str] = set()
    learned: set[str] = set()
    for trained in steps:
        reads = {name for part in trained.learned.parts for name in part.reads}
        writes = set(trained.learned.written)
        if trained.depends != "span" and (
            reads & shifted or learned & {*writes, *trained.learned.removes}
        ):
            return False
        if trained.depends != "nothing":
            if any(PREDICTOR not in data.roles[name] for name in (*trained.names, *writes)):
                return False
            learned |= writes
            shifted |= writes if trained.depends == "span" else set()
    return True
