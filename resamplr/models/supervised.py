"""Models of an outcome, given a design matrix by a formula or a recipe."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from resamplr.core.arrays import Bools, Ints, run_sums
from resamplr.core.checks import check_choice, preview
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import FrameT
from resamplr.core.data.untidy import describe_text
from resamplr.core.errors import FormulaError, ModelError
from resamplr.core.notes import Note
from resamplr.core.streams import Seed
from resamplr.formula.assembly import dropped_text
from resamplr.formula.design import PLAIN, Blueprint, Design, Needs, Preprocessor
from resamplr.formula.slices import far_notes
from resamplr.models.base import Model, Task
from resamplr.models.engine import Engine
from resamplr.models.fits import ModelFit, complete_rows
from resamplr.models.sample import Sample
from resamplr.models.solvers.batched import Batch
from resamplr.models.source import Source
from resamplr.models.weights import CaseWeights
from resamplr.scoring.metric import Metric
from resamplr.scoring.outcomes import Classes, Numbers, Outcome
from resamplr.scoring.prediction import Block, Prediction
from resamplr.scoring.survival.outcome import Censored
from resamplr.splits.plans import Plan

MODES = ("regression", "classification")


@dataclass(frozen=True, eq=False, repr=False)
class Supervised(Model):
    """A model that predicts an outcome from a design matrix. A subclass defines `train`.

    Its outcome is read as the first of `outcomes` that suits the column and the mode.
    """

    modes: ClassVar[tuple[str, ...]] = MODES
    outcomes: ClassVar[tuple[type[Outcome], ...]] = (Numbers, Classes)

    mode: str = "unknown"

    if TYPE_CHECKING:

        def fit(  # type: ignore[override]
            self,
            formula: str | Preprocessor,
            data: FrameT,
            *,
            case_weights: str | CaseWeights | None = None,
            seed: Seed = None,
        ) -> ModelFit[FrameT]: ...

    @property
    def needs(self) -> Needs:
        """What its formula or recipe must deliver, and what it can take."""
        return PLAIN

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
    ) -> Iterator[tuple[int, Batch]]:
        """Optionally, predictions for many splits at once, from ``task.whole()``."""
        return iter(())

    def gives_probabilities(self) -> bool:
        """Whether classes come with probabilities."""
        return True

    def check_outcome(self, outcome: Outcome, y: Column) -> None:
        """Refuse an outcome that is of the right kind but still does not suit the model."""

    def rows_of(self, sample: Sample) -> Sample:
        """The sample in the form that its engines take."""
        return sample

    def check(self) -> None:
        check_choice(self.mode, ("unknown", *self.modes), arg="mode")

    def task(self, source: Source) -> "SupervisedTask":
        return SupervisedTask(self, source.needing(self.needs))

    def outcome_of(self, name: str, y: Column) -> Outcome:
        """Read `y` as this model's mode demands or `y` makes plain."""
        modes = self.modes if self.mode == "unknown" else (self.mode,)
        y = y.drop_unused() if y.is_nominal else y
        found = [
            own for kind in self.outcomes if kind.mode in modes and (own := kind.read(name, y))
        ]
        if not found:
            raise ModelError(self._unreadable(name, y))
        if y.is_numeric and len({outcome.mode for outcome in found}) > 1:
            raise ModelError(
                f"{name} holds only 0 and 1, so it could be numbers or classes.\n"
                'Set mode="classification" or mode="regression".'
            )
        outcome = next((own for own in found if own.levels), found[0])  # Booleans are classes
        if y.is_nominal and len(y.levels) < 2:
            raise ModelError(
                f"{name} has only the class {preview(y.levels)}, so there is nothing to tell apart."
            )
        self.check_outcome(outcome, y)
        return outcome

    def _unreadable(self, name: str, y: Column) -> str:
        if y.kind == "censored":
            return (
                f"{self.title()} cannot model the censored times of {name}.\n"
                "Use proportional_hazards(), survival_reg() or rand_forest()."
            )
        if {self.mode, *self.modes} <= {"unknown", Censored.mode} or self.mode == Censored.mode:
            return (
                f"{self.title()} needs censored times as its outcome, but {name} holds {y.holds}.\n"
                'Write the time and the status on the left, as in "Surv(time, status) ~ x".'
            )
        if y.values.size != len(y):
            return (
                f"{name} has several columns, but this model takes one outcome.\n"
                "Fit a model to each; for successes and failures, use logistic_reg()."
            )
        if y.is_nominal:
            advice = describe_text(y) or "For classes, use a classifier such as logistic_reg()."
            return (
                f"{self.title()} needs a numeric outcome, but {name} holds {y.holds}: "
                f"{preview(y.levels, 4)}.\n{advice}"
            )
        return (
            f"{self.title()} needs classes as its outcome, but {name} holds {y.holds}.\n"
            f"If they stand for classes, write factor({name}); "
            "otherwise use a regression such as linear_reg()."
        )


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
            y = encoder.outcome_like(np.arange(source.table.n))
        assert y is not None
        self.outcome, self.needs = model.outcome_of(self.name, y), model.needs
        lacking = () if model.gives_probabilities() else ("prob",)
        self.scores = [kind for kind in self.outcome.metric_kinds if kind not in lacking]
        self.metrics = [m for m in self.outcome.default_metrics() if m.kind in self.scores]

    def check_metric(self, metric: Metric) -> None:
        super().check_metric(metric)
        metric.estimator_for(self.outcome)

    def check_plan(self, plan: Plan) -> None:
        self.source.encoder.check_plan(plan)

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
        new = self.source.shared("new", lambda: complete_rows(design), design)
        weights = self.source.scoring_weights(design.rows)
        return fit.prediction(design, weights, new, asks_prob=self.asks_prob is not False)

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
        unknown = np.isnan(sample.y).reshape(len(sample.y), -1).any(axis=1)
        self._dropped: Bools = ~design.complete | unknown
        if self._dropped.any():
            design.x[~design.complete] = 0
            offset = None if design.offset is None else np.nan_to_num(design.offset)
            prior, y = sample.weights_or_ones(), np.nan_to_num(sample.y)
            sample = Sample(replace(design, offset=offset), self.outcome, y, ~self._dropped * prior)
            self._dropped &= prior > 0  # the others are not missed
        return self.model.rows_of(sample)

    def batch(
        self, models: Sequence[Supervised], plan: Plan, seeds: Ints
    ) -> Iterator[tuple[int, Block]]:
        for position, solved in self.model.solve(models, self, plan):
            rows, estimate, prob = solved.rows, solved.estimate, solved.prob
            far = far_notes(self._design, plan, solved.splits, rows, solved.bounds)
            notes = [*solved.notes, *far]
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

    def _dropped_notes(self, plan: Plan, solved: Batch) -> list[tuple[int, Note]]:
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
        own = self._sample(design)
        sample = self.source.shared("sample", lambda: own, design, own.outcome)
        if sample.has_classes and sample.y.ndim == 1 and sample.y.min() == sample.y.max():
            only = sample.outcome.levels[int(sample.y[0])]
            raise ModelError(
                f"Every row to fit on has the class {only!r} of {self.name}.\n"
                "Split with `strata`, so that each class is in every analysis set."
            )
        return blueprint, self.model.rows_of(sample)

    def _sample(self, design: Design) -> Sample:
        if design.offset is not None and not self.needs.offset:
            raise ModelError(
                f"{self.model.title()} cannot use an offset().\n"
                "Remove it, or use poisson_reg() or its kin."
            )
        weights, y = self.source.weights, design.y
        if weights is not None and not self.needs.weights:
            raise ModelError(
                f"{self.model.title()} cannot use case weights.\n"
                "Leave out `case_weights`, or choose another model."
            )
        assert y is not None
        outcome = self.outcome if self.fixed else self.model.outcome_of(self.name, y)
        own = None if weights is None else weights[design.rows]
        return Sample(design, outcome, outcome.encode(y), own)

    def _wrap(
        self, model: Supervised, blueprint: Blueprint, sample: Sample, engine: Engine
    ) -> ModelFit:
        engine = engine.with_probabilities(sample) if self.asks_prob else engine
        table = self.source.table  # and no shared work
        rows = Sample(sample.design, sample.outcome, sample.y, sample.weights, table=table)
        weights = self.source.scoring_weights(sample.design.rows)
        outcome = sample.shared("outcome", lambda: sample.outcome.trained(sample.y, weights))
        outcome = outcome.at_times(self.eval_time) if self.eval_time else outcome
        return ModelFit(model, blueprint, engine, outcome, len(rows.y), table.backend, rows)
