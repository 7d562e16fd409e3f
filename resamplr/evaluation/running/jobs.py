"""Fitting, predicting and scoring candidates: all that a worker needs to know."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np

from resamplr.core.arrays import Ints
from resamplr.core.data.tables import Table
from resamplr.core.errors import DataError, LimitError, ModelError, ResamplrError
from resamplr.core.notes import Note, gathering
from resamplr.evaluation.results.ledger import Entry
from resamplr.evaluation.results.scores import SplitNotes, error_text
from resamplr.evaluation.running.entries import Scorer, Tailored
from resamplr.models.base import Model, Task
from resamplr.models.fits import ModelFit
from resamplr.models.source import Source
from resamplr.models.supervised import SupervisedTask
from resamplr.post.adjustments import Adjust
from resamplr.post.tailors import TrainedTailor
from resamplr.scoring.metric import Metric, times_of
from resamplr.scoring.outcomes import Outcome
from resamplr.scoring.prediction import Block, Prediction
from resamplr.splits.rset import Rset
from resamplr.workflows.candidates import Candidate
from resamplr.workflows.single import Workflow
from resamplr.workflows.tailoring import check_suits, set_aside

Extract = Callable[[Any], object]
Item = tuple[int, tuple[int, ...]]
"""A split, and the candidates to fit on it."""


class Tasks:
    """A task for each family of models on each source, made when it is first needed.

    `notes` gathers what making them raised, by candidate.
    """

    def __init__(self, candidates: Sequence[Candidate], table: Table) -> None:
        self.candidates, self.table = candidates, table
        self.notes: list[tuple[int, Note]] = []
        self._sources: dict[Hashable, tuple[int, Source, dict[Hashable, Task]]] = {}
        self._bound: dict[int, tuple[int, Task, Model]] = {}
        self._alike: dict[tuple[int, int, int], tuple[int, Task, Model]] = {}
        self._current: Source | None = None

    def of(self, positions: Iterable[int]) -> list[tuple[Task, list[int], list[Model]]]:
        """Each task with its candidates and their models. Those of a source come together."""
        groups: dict[tuple[int, int], tuple[Task, list[int], list[Model]]] = {}
        for position in positions:
            source, task, model = self._bound.get(position) or self._bind(position)
            _, members, models = groups.setdefault((source, id(task)), (task, [], []))
            members.append(position)
            models.append(model)
        return [groups[key] for key in sorted(groups, key=lambda key: key[0])]

    def turn_to(self, position: int) -> None:
        """Let go of the last source's designs, unless this candidate shares them."""
        flow = self.candidates[position].workflow
        source = self._sources[cast(Hashable, (flow.preprocessor, flow.case_weights))][1]
        if self._current and self._current is not source:
            self._current.release()
        self._current = source

    def _bind(self, position: int) -> tuple[int, Task, Model]:
        flow = self.candidates[position].workflow
        parts = id(flow.model), id(flow.preprocessor), id(flow.case_weights)
        if parts not in self._alike:
            self._alike[parts] = self._task_of(flow, position)
        if flow.postprocessor:
            check_suits(flow.postprocessor, self._alike[parts][1])
        return self._bound.setdefault(position, self._alike[parts])

    def _task_of(self, flow: Workflow, position: int) -> tuple[int, Task, Model]:
        model, key = flow.settled_model(), cast(Hashable, (flow.preprocessor, flow.case_weights))
        if key not in self._sources:
            source = Source(self.table, flow.preprocessor, flow.case_weights)
            self._sources[key] = len(self._sources), source, {}
        number, source, families = self._sources[key]
        if (family := model.family()) not in families:
            with gathering() as notes:
                families[family] = model.task(source)
            self.notes += [(position, item) for item in notes]
        return number, families[family], model


@dataclass(eq=False)
class Job:
    """Candidates and splits. Unless `scored`, the predictions are left to be pooled."""

    candidates: list[Candidate]
    rset: Rset
    seeds: Ints
    extract: Extract | None = None
    metrics: tuple[Metric, ...] = ()
    scored: bool = True

    divisible: ClassVar[bool] = True
    """Whether a split's candidates may go to different workers."""

    def __getstate__(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self)}

    @cached_property
    def tasks(self) -> Tasks:
        """The tasks on the rset's table; each worker makes its own."""
        return Tasks(self.candidates, self.rset.table)

    def batches(self, candidates: Sequence[int], splits: Ints) -> Iterator[Entry]:
        """Whatever the tasks offer to do for many splits at once."""
        if self.extract or self.rset.permuted or any(metric.learn for metric in self.metrics):
            return
        every = np.array_equal(splits, np.arange(len(self.rset)))
        plan = self.rset.plan if every else self.rset[splits].plan
        for task, positions, models in self.tasks.of(candidates):
            sharers = self._sharers(positions, models).get(False, [])
            found = (
                task.batch([model for model, _ in sharers], plan, self.seeds[splits])
                if sharers
                else ()
            )
            for k, block in found:
                notes = [(int(splits[split]), item) for split, item in block.notes]
                block = replace(block, splits=splits[block.splits], notes=())
                posts = self._tailored(sharers[k][1], block.prediction.outcome, None, 0)
                yield from self._scorer.entries(block, posts, notes)

    def __call__(self, item: Item) -> list[Entry]:
        """The plain path, for one split and some candidates."""
        split, candidates = item
        if self.rset.permuted:
            tasks = Tasks(self.candidates, self.rset[split].analysis_table())
            whole = held_out = np.arange(self.rset.table.n)
        else:
            tasks, (whole, held_out) = self.tasks, self._sides(split)
        entries: list[Entry] = []
        inner: dict[Outcome, tuple[Ints, Ints]] = {}  # the same arrays, so that sources share
        for task, positions, models in tasks.of(candidates):
            tasks.turn_to(positions[0])
            task.asks_prob = self._asks_prob(positions)
            task.eval_time = times_of(self.metrics)
            for calibrated, sharers in self._sharers(positions, models).items():
                rows = _Rows(split, whole, None, held_out)
                try:
                    if calibrated and isinstance(task, SupervisedTask):
                        if task.outcome not in inner:
                            seed = int(self.seeds[split])
                            inner[task.outcome] = set_aside(task, self.rset.ties, whole, seed)
                        rows = _Rows(split, *inner[task.outcome], held_out)
                except DataError as error:
                    entries += _failures([c for _, own in sharers for c in own], split, [], error)
                    continue
                fits, shared = self._fit_many(task, [m for m, _ in sharers], rows.fitted, split)
                for (model, own), fit in zip(sharers, fits, strict=True):
                    for entry in self._evaluate(task, own, model, fit, rows):
                        notes = list(dict.fromkeys([*shared, *entry.notes]))
                        entries.append(entry._replace(notes=notes))
        return entries

    def _asks_prob(self, positions: list[int]) -> bool:
        """Whether anything will use the probabilities, which some models must fit apart."""
        tailored = any(self.candidates[c].workflow.postprocessor for c in positions)
        return bool(self.extract) or tailored or {m.kind for m in self.metrics} != {"class"}

    def _sharers(
        self, positions: list[int], models: list[Model]
    ) -> dict[bool, list[tuple[Model, list[int]]]]:
        """Each model with the candidates that share its fit, by whether they set rows aside."""
        found: dict[bool, dict[int, tuple[Model, list[int]]]] = {}
        for position, model in zip(positions, models, strict=True):
            tailor = self.candidates[position].workflow.postprocessor
            alike = found.setdefault(bool(tailor and tailor.learns), {})
            alike.setdefault(id(model), (model, []))[1].append(position)
        return {calibrated: list(alike.values()) for calibrated, alike in found.items()}

    def _tailored(
        self, positions: list[int], outcome: Outcome, known: Prediction | None, seed: int
    ) -> list[Tailored]:
        """What the candidates' tailors learn from one fit's predictions."""
        learned: dict[Hashable, Adjust] = {}
        tailors = ((c, self.candidates[c].workflow.postprocessor) for c in positions)
        return [
            (c, own.learn(outcome, known, seed, learned) if own else None) for c, own in tailors
        ]

    @property
    def _scorer(self) -> Scorer:
        return Scorer(self.metrics, self.scored)

    @cached_property
    def _sides(self) -> Callable[[int], tuple[Ints, Ints]]:
        """A split's rows. A source preprocesses again unless it is given the very same arrays."""
        plan = self.rset.plan
        return lru_cache(1)(lambda split: (plan.analysis(split), plan.assessment(split)))

    def _fit_many(
        self, task: Task, models: list[Model], rows: Ints, split: int
    ) -> tuple[Sequence[object], SplitNotes]:
        """The models' fits from one computation, or None for each."""
        if len(models) > 1:
            with gathering() as notes, suppress(Exception):  # each model then meets the fault alone
                if fits := task.fit_many(models, rows, int(self.seeds[split])):
                    return fits, [(split, item) for item in notes]
        return [None] * len(models), []

    def _evaluate(
        self, task: Task, positions: list[int], model: Model, fit: object, rows: "_Rows"
    ) -> list[Entry]:
        """One fit, for all the candidates that differ at most in their tailors."""
        split, seed = rows.split, int(self.seeds[rows.split])
        with gathering() as notes:
            try:
                if fit is None:
                    fit = task.fit(model, rows.fitted, seed)
                known = None if rows.spare is None else task.predict(fit, rows.spare)
                prediction = task.predict(fit, rows.held_out)
                prediction = self._learned(task, fit, rows.fitted, prediction)
                posts = self._tailored(positions, prediction.outcome, known, seed)
            except (LimitError, MemoryError):
                raise
            except Exception as error:
                return _failures(positions, split, notes, error)
        own = [(split, item) for item in notes]
        entries = list(self._scorer.entries(Block.single(split, prediction), posts, own))
        if self.extract is None:
            return entries
        trained = dict(posts)
        return [self._extracted(entry, fit, trained[entry.candidate], split) for entry in entries]

    def _extracted(
        self, entry: Entry, fit: object, post: TrainedTailor | None, split: int
    ) -> Entry:
        assert self.extract
        extracted = None
        with gathering() as notes:
            try:
                extracted = self.extract(replace(cast(ModelFit, fit), post=post) if post else fit)
            except (LimitError, MemoryError):
                raise
            except Exception as error:
                notes.append(Note("extract", "error", error_text(error)))
        more = [(split, item) for item in notes]
        return entry._replace(extracts=[extracted], notes=[*entry.notes, *more])

    def _learned(self, task: Task, fit: object, rows: Ints, prediction: Prediction) -> Prediction:
        """With what any metrics need to know of the analysis rows' truth."""
        if learners := [metric for metric in self.metrics if metric.learn]:
            with gathering():
                truth = task.predict(fit, np.unique(rows)).truth
            for metric in learners:
                prediction = prediction if truth is None else metric.learned(truth, prediction)
        return prediction


class _Rows(NamedTuple):
    """A split's rows: those to fit on, any `spare` ones to calibrate on, and those to score."""

    split: int
    fitted: Ints
    spare: Ints | None
    held_out: Ints


def _failures(positions: list[int], split: int, notes: list[Note], error: Exception) -> list[Entry]:
    own = [(split, item) for item in [*notes, Note("model", "error", error_text(error))]]
    failure = error
    if not isinstance(error, ResamplrError):
        failure = ModelError(f"Every fit failed. The first error was:\n{error_text(error)}")
        failure.__cause__ = error
    return [Entry(position, None, None, own, error=failure) for position in positions]
