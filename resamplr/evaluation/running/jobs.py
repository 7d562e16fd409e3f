"""Fitting, predicting and scoring candidates: all that a worker needs to know."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Any, ClassVar

import numpy as np

from resamplr.core.arrays import Ints
from resamplr.core.data.tables import Table
from resamplr.core.errors import LimitError, ModelError, ResamplrError
from resamplr.core.notes import Note, gathering
from resamplr.evaluation.results.ledger import Entry
from resamplr.evaluation.results.scores import SplitNotes, error_text, score_splits, unscored_notes
from resamplr.models.base import Model, Task
from resamplr.models.source import Source
from resamplr.scoring.metric import Metric
from resamplr.scoring.prediction import Block, Prediction
from resamplr.splits.rset import Rset
from resamplr.workflows.candidates import Candidate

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

    def of(self, positions: Iterable[int]) -> list[tuple[Task, list[int], list[Model]]]:
        """Each task with its candidates and their models. Those of a source come together."""
        groups: dict[tuple[int, int], tuple[Task, list[int], list[Model]]] = {}
        for position in positions:
            source, task, model = self._bound.get(position) or self._bind(position)
            _, members, models = groups.setdefault((source, id(task)), (task, [], []))
            members.append(position)
            models.append(model)
        return [groups[key] for key in sorted(groups, key=lambda key: key[0])]

    def _bind(self, position: int) -> tuple[int, Task, Model]:
        flow = self.candidates[position].workflow
        model, key = flow.settled_model(), (flow.preprocessor, flow.case_weights)
        if key not in self._sources:
            self._sources[key] = len(self._sources), Source(self.table, *key), {}
        number, source, families = self._sources[key]
        if (family := model.family()) not in families:
            with gathering() as notes:
                families[family] = model.task(source)
            self.notes += [(position, item) for item in notes]
        return self._bound.setdefault(position, (number, families[family], model))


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
            for k, block in task.batch(models, plan, self.seeds[splits]):
                notes = [(int(splits[split]), item) for split, item in block.notes]
                block = replace(block, splits=splits[block.splits], notes=())
                yield self._entry(positions[k], block, notes)

    def __call__(self, item: Item) -> list[Entry]:
        """The plain path, for one split and some candidates."""
        split, candidates = item
        if self.rset.permuted:
            tasks = Tasks(self.candidates, self.rset[split].analysis_table())
            rows = held_out = np.arange(self.rset.table.n)
        else:
            tasks, (rows, held_out) = self.tasks, self._sides(split)
        entries = []
        for task, positions, models in tasks.of(candidates):
            task.asks_prob = bool(self.extract) or {m.kind for m in self.metrics} != {"class"}
            fits, shared = self._fit_many(task, models, rows, split)
            for position, model, fit in zip(positions, models, fits, strict=True):
                entry = self._evaluate(task, position, model, fit, split, rows, held_out)
                entries.append(entry._replace(notes=list(dict.fromkeys([*shared, *entry.notes]))))
        return entries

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
        self,
        task: Task,
        position: int,
        model: Model,
        fit: object,
        split: int,
        rows: Ints,
        held_out: Ints,
    ) -> Entry:
        block, extracts, failure = None, list[object](), None
        with gathering() as notes:
            try:
                if fit is None:
                    fit = task.fit(model, rows, int(self.seeds[split]))
                prediction = self._learned(task, fit, rows, task.predict(fit, held_out))
                block = Block.single(split, prediction)
                if self.extract:
                    extracts.append(None)
                    extracts[0] = self.extract(fit)
            except (LimitError, MemoryError):
                raise
            except Exception as error:
                failure = error
                if not isinstance(error, ResamplrError):
                    failure = ModelError(
                        f"Every fit failed. The first error was:\n{error_text(error)}"
                    )
                    failure.__cause__ = error
                notes.append(Note("extract" if block else "model", "error", error_text(error)))
        own = [(split, item) for item in notes]
        if block is None:
            return Entry(position, None, None, own, error=failure)
        return self._entry(position, block, own)._replace(extracts=extracts)

    def _learned(self, task: Task, fit: object, rows: Ints, prediction: Prediction) -> Prediction:
        """With what any metrics need to know of the analysis rows' truth."""
        if learners := [metric for metric in self.metrics if metric.learn]:
            with gathering():
                truth = task.predict(fit, np.unique(rows)).truth
            for metric in learners:
                prediction = prediction if truth is None else metric.learned(truth, prediction)
        return prediction

    def _entry(self, position: int, block: Block, notes: SplitNotes) -> Entry:
        if not self.metrics:
            return Entry(position, block, None, notes)
        scores, more = score_splits(self.metrics, block) if self.scored else (None, [])
        return Entry(position, block, scores, [*notes, *unscored_notes(block), *more])
