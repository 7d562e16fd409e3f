"""Training a recipe's steps: once for `prep`, or on each split of one table."""

from collections.abc import Sequence
from dataclasses import replace

from resamplr.core.arrays import Ints
from resamplr.core.checks import preview
from resamplr.core.data.columns import Column
from resamplr.core.errors import ArgumentError, ResamplrError
from resamplr.core.notes import gathering, note
from resamplr.formula.design import Blueprint, Design, Encoder
from resamplr.recipes.coding import learn_design
from resamplr.recipes.data import OUTCOME, PREDICTOR, Data
from resamplr.recipes.prepared import PreparedRecipe, outline
from resamplr.recipes.steps import Step, Trained


def train_steps(steps: Sequence[Step], data: Data, seed: int) -> tuple[list[Trained], Data]:
    """Each step as learned from what the one before left, and what the last one leaves."""
    data, done = data.settle(data.columns), []
    for position, step in enumerate(steps):
        trained, data = step.train(replace(data, seed=seed + position))
        done.append(trained)
    return done, data


def inputs_of(data: Data) -> Data:
    """The outline of a recipe's input, without the levels that merely occur in the frame."""
    empty = outline(data)
    return empty.settle(empty.columns)


class RecipeEncoder(Encoder):
    """A recipe bound to a table. The leading steps that learn nothing run once, on all rows."""

    def __init__(self, steps: Sequence[Step], data: Data, strings_as_factors: bool) -> None:
        outcomes = data.having(OUTCOME)
        if len(outcomes) > 1:
            raise ArgumentError(
                f"The recipe has the outcomes {preview(outcomes)}, but a model takes one.\n"
                "Write a recipe for each."
            )
        self.outcome_name = outcomes[0] if outcomes else None
        self.before, self.strings_as_factors = inputs_of(data), strings_as_factors
        self.leading: list[Trained] = []
        for step in steps:
            if step.skip or step.depends != "nothing":
                break
            with gathering() as notes:
                try:
                    trained, result = step.train(data)
                except ResamplrError:  # each split will meet the fault, or not, by itself
                    break
            invents = (data.gaps(self.outcome_name) & ~result.gaps(self.outcome_name)).any()
            if notes or invents or trained.depends != "nothing":
                break
            self.leading.append(trained)
            data = result
        self.data, self.steps = data, steps[len(self.leading) :]

    def learn(self, rows: Ints, seed: int) -> tuple[PreparedRecipe, Design]:
        trained, data = train_steps(self.steps, self.data.take(rows), seed)
        steps = (*self.leading, *trained)
        self._check_leaks(steps)
        for done in trained:
            step = done.step
            if (
                step.skip
                and not step.declaration.rescales
                and self.outcome_name in done.learned.written
            ):
                note(
                    f"{step.name}() changes the outcome in the training rows alone, so predictions "
                    "are scored against the unchanged outcome. For a new scale, set skip=False.",
                    location="preprocessor",
                )
        layout, design = learn_design(data, self.outcome_name)
        prepared = PreparedRecipe(
            steps, self.before, outline(data), len(rows), self.strings_as_factors, layout
        )
        return prepared, design

    def apply(self, blueprint: Blueprint, rows: Ints) -> Design:
        assert isinstance(blueprint, PreparedRecipe)
        return blueprint.design(self.data.take(rows), len(self.leading))

    def outcome(self) -> Column | None:
        name = self.outcome_name
        if name is None or any(step.may_rewrite(name, self.data) for step in self.steps):
            return None
        return self.data.columns.get(name)

    def whole(self, *, span_only: bool = False) -> Design | None:
        allowed = {"nothing", "levels", "span"} if span_only else {"nothing", "levels"}
        if self.outcome() is None or any(
            step.skip or step.depends not in allowed for step in self.steps
        ):
            return None
        with gathering() as notes:
            try:
                trained, data = train_steps(self.steps, self.data, 0)
                self._check_leaks([*self.leading, *trained])
                if any(step.depends not in allowed for step in trained):
                    return None
                design = learn_design(data, self.outcome_name, keep_all=True)[1]
            except ResamplrError:
                return None
        return design if not notes and _slices_agree(trained, data) else None

    def _check_leaks(self, steps: Sequence[Trained]) -> None:
        """Refuse a predictor that is computed from its own row's outcome."""
        tainted = {self.outcome_name}
        for trained in steps:
            for part in trained.learned.parts:
                if not tainted.isdisjoint(part.reads):
                    tainted.update(part.writes)
                    if made := trained.predictors.intersection(part.writes):
                        raise ArgumentError(
                            f"{trained.step.name}() makes the predictor {min(made)!r} from the "
                            f"outcome {self.outcome_name!r}, which would give the answer away.\n"
                            "Choose predictors only, as with all_numeric_predictors()."
                        )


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
