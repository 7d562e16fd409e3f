"""Models of an outcome, given a design matrix by a formula or a recipe."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from resamplr.core.arrays import Bools, Floats, Ints, run_sums
from resamplr.core.checks import check_choice, preview
from resamplr.core.data.columns import Column
from resamplr.core.data.untidy import describe_text
from resamplr.core.errors import FormulaError, ModelError
from resamplr.core.notes import Note
from resamplr.formula.assembly import dropped_text
from resamplr.formula.design import Blueprint, Design
from resamplr.formula.slices import far_notes
from resamplr.models.base import Model, Task
from resamplr.models.engine import Engine, Sample
from resamplr.models.fits import ModelFit
from resamplr.models.source import Source
from resamplr.models.variables import source_for
from resamplr.scoring.classes import accuracy
from resamplr.scoring.numeric import rmse, rsq
from resamplr.scoring.outcomes import Classes, Numbers, Outcome
from resamplr.scoring.prediction import Block, Prediction
from resamplr.scoring.probabilities import brier_class, roc_auc
from resamplr.splits.plans import Plan

MODES = ("regression", "classification")


class Solved(Protocol):
    """A batch of splits solved for one model: their assessment rows end to end, and predictions."""

    splits: Ints
    bounds: Ints
    rows: Ints
    estimate: Floats
    prob: Floats | None
    notes: Sequence[tuple[int, Note]]


@dataclass(frozen=True, eq=False, repr=False)
class Supervised(Model):
    """A model that predicts an outcome from a design matrix. A subclass defines `train`.

    From a formula, it gets the rows with missing predictors too if it `takes_missing`, and a pandas
    frame of the variables in place of the matrix if it `takes_variables`.
    """

    modes: ClassVar[tuple[str, ...]] = MODES
    takes_offset: ClassVar[bool] = False
    takes_missing: ClassVar[bool] = False
    takes_variables: ClassVar[bool] = False
    probabilities: ClassVar[bool] = True

    mode: str = "unknown"

    @abstractmethod
    def train(self, sample: Sample, seed: int) -> Engine:
        """Fit to some rows."""

    def train_many(
        self, models: Sequence[Self], sample: Sample, seed: int
    ) -> Sequence[Engine] | None:
        """Optionally, what `train` would give for each model of this family, in one computation."""
        return None

    def solve(
        self, models: Sequence[Self], task: "SupervisedTask", plan: Plan
    ) -> Iterator[tuple[int, Solved]]:
        """Optionally, predictions for many splits at once, from ``task.whole()``."""
        return iter(())

    def gives_probabilities(self) -> bool:
        """Whether classes come with probabilities."""
        return self.probabilities

    def check_outcome(self, outcome: Outcome, y: Column) -> None:
        """Refuse an outcome that is of the right mode but still does not suit the model."""
        if y.values.size != len(y):
            raise ModelError(
                f"{outcome.name} has several columns, but this model takes one outcome.\n"
                "Fit a model to each."
            )

    def check(self) -> None:
        check_choice(self.mode, ("unknown", *self.modes), arg="mode")

    def task(self, source: Source) -> "SupervisedTask":
        wanted = source_for(source, missing=self.takes_missing, variables=self.takes_variables)
        return SupervisedTask(self, wanted)

    def outcome_of(self, name: str, y: Column) -> Outcome:
        """Read `y` as numbers or classes, as this model's mode demands or `y` makes plain."""
        modes = self.modes if self.mode == "unknown" else (self.mode,)
        classes = Classes.read(name, y.drop_unused() if y.is_nominal else y)
        if "regression" in modes and (y.is_numeric or (len(modes) == 1 and not y.is_nominal)):
            if classes and len(modes) == 2:
                raise ModelError(
                    f"{name} holds only 0 and 1, so it could be numbers or classes.\n"
                    'Set mode="classification" or mode="regression".'
                )
            outcome = Numbers(name)
        elif "classification" in modes and classes:
            if len(classes.levels) < 2:
                raise ModelError(
                    f"{name} has only the class {preview(classes.levels)}, "
                    "so there is nothing to tell apart."
                )
            outcome = classes
        elif y.is_nominal:
            advice = describe_text(y) or "For classes, use a classifier such as logistic_reg()."
            raise ModelError(
                f"{self.title()} needs a numeric outcome, but {name} holds {y.holds}: "
                f"{preview(y.levels, 4)}.\n"
                f"{advice}"
            )
        else:
            raise ModelError(
                f"{self.title()} needs classes as its outcome, but {name} holds {y.holds}.\n"
                f"If they stand for classes, write factor({name}); "
                "otherwise use a regression such as linear_reg()."
            )
        self.check_outcome(outcome, y)
        return outcome


class SupervisedTask(Task):
    """Runs a `Supervised` model on the designs of a source."""

    def __init__(self, model: Supervised, source: Source) -> None:
        self.model, self.source = model, source
        encoder = source.encoder
        if encoder.outcome_name is None:
            raise FormulaError(
                'There is no outcome to predict. Name it on the left, as in "y ~ x".'
            )
        self.name = encoder.outcome_name
        y = encoder.outcome()
        self.fixed = y is not None
        if y is None:  # only its type is read, to choose the metrics
            y = encoder.learn(np.arange(source.table.n), 0)[1].y
        assert y is not None
        self.outcome, self.one_column = model.outcome_of(self.name, y), y.values.size == len(y)
        self.metrics, self.scores = [rmse, rsq], ["numeric", "model"]
        if self.outcome.levels:
            self.metrics, self.scores = [accuracy], ["class", "model"]
            if model.gives_probabilities():
                self.metrics, self.scores = (
                    [accuracy, roc_auc, brier_class],
                    ["class", "prob", "model"],
                )

    def check_metric(self, metric: Any) -> None:
        if not self.one_column:
            raise ModelError(
                f"{self.name} has several columns, which metrics cannot score.\n"
                "Give successes and failures a row each, with their counts as `case_weights`."
            )
        super().check_metric(metric)
        metric.estimator_for(self.outcome)

    def fit(self, model: Supervised, rows: Ints, seed: int) -> ModelFit:
        blueprint, sample = self._training(rows, seed)
        return self._wrap(model, blueprint, sample, model.train(sample, seed))

    def fit_many(
        self, models: Sequence[Supervised], rows: Ints, seed: int
    ) -> list[ModelFit] | None:
        blueprint, sample = self._training(rows, seed)
        engines = self.model.train_many(models, sample, seed)
        if engines is None:
            return None
        return [
            self._wrap(model, blueprint, sample, engine)
            for model, engine in zip(models, engines, strict=True)
        ]

    def predict(self, fit: ModelFit, rows: Ints) -> Prediction:
        design = self.source.apply(fit.blueprint, rows)
        return fit.prediction(design, self.source.scoring_weights(design.rows))

    def whole(self, *, span_only: bool = False) -> Sample | None:
        """All rows as one sample, where the encoder allows it; see `Encoder.whole`.

        Rows that cannot be fitted on have weight 0, and zeros in place of their missing values.
        """
        design = self.source.encoder.whole(span_only=span_only)
        return None if design is None else self.stand_in(design)

    def stand_in(self, design: Design) -> Sample:
        """`whole`, from a design of the whole table."""
        sample = self._sample(design)
        self._design = design
        self._truth, self._complete, self._gaps = sample.y, design.complete, design.gaps
        self._dropped: Bools = ~design.complete | np.isnan(sample.y)
        if not self._dropped.any():
            return sample
        design.x[~design.complete] = 0
        offset = None if design.offset is None else np.nan_to_num(design.offset)
        weights = ~self._dropped * (1.0 if sample.weights is None else sample.weights)
        if sample.weights is not None:
            self._dropped &= sample.weights > 0  # the others are not missed
        return Sample(
            replace(design, offset=offset), sample.outcome, np.nan_to_num(sample.y), weights
        )

    def batch(
        self, models: Sequence[Supervised], plan: Plan, seeds: Ints
    ) -> Iterator[tuple[int, Block]]:
        for position, solved in self.model.solve(models, self, plan):
            rows, estimate, prob = solved.rows, solved.estimate, solved.prob
            notes = [*solved.notes, *far_notes(self._design, plan, solved.splits)]
            if self._gaps:
                estimate = np.where(self._complete[rows], estimate, np.nan)
                prob = None if prob is None else np.where(self._complete[rows, None], prob, np.nan)
                notes += self._dropped_notes(plan, solved)
            prediction = Prediction(
                rows,
                self.outcome,
                self._truth[rows],
                estimate,
                prob,
                self.source.scoring_weights(rows),
            )
            yield position, Block(solved.splits, solved.bounds, prediction, notes)

    def _dropped_notes(self, plan: Plan, solved: Solved) -> list[tuple[int, Note]]:
        if plan.complementary:
            held_out = run_sums(self._dropped[solved.rows], solved.bounds).astype(int)
            counts = (self._dropped.sum() - held_out).tolist()
        else:
            counts = [int(self._dropped[plan.analysis(i)].sum()) for i in solved.splits]
        notes = {
            count: Note("preprocessor", "warning", dropped_text(count, self._gaps))
            for count in set(counts)
        }
        return [
            (split, notes[count])
            for split, count in zip(solved.splits.tolist(), counts, strict=True)
            if count
        ]

    def _training(self, rows: Ints, seed: int) -> tuple[Blueprint, Sample]:
        blueprint, design = self.source.learn(rows, seed)
        sample = self._sample(design)
        if sample.outcome.levels and self.one_column and sample.y.min() == sample.y.max():
            only = sample.outcome.levels[int(sample.y[0])]
            raise ModelError(
                f"Every row to fit on has the class {only!r} of {self.name}.\n"
                "Split with `strata`, so that each class is in every analysis set."
            )
        return blueprint, sample

    def _sample(self, design: Design) -> Sample:
        if design.offset is not None and not self.model.takes_offset:
            raise ModelError(
                f"{self.model.title()} cannot use an offset().\n"
                "Remove it, or use poisson_reg() or its kin."
            )
        assert design.y is not None
        outcome = self.outcome if self.fixed else self.model.outcome_of(self.name, design.y)
        y = outcome.encode(design.y)
        weights = self.source.weights
        return Sample(
            design,
            outcome,
            y.reshape(-1) if self.one_column else y,
            None if weights is None else weights[design.rows],
        )

    def _wrap(
        self, model: Supervised, blueprint: Blueprint, sample: Sample, engine: Engine
    ) -> ModelFit:
        return ModelFit(
            model, blueprint, engine, sample.outcome, len(sample.y), self.source.table.backend
        )
