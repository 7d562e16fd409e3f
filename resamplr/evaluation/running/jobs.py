"""Fitting, predicting and scoring candidates: all that a worker needs to know."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from resamplr.core.arrays import Bools, Floats, Ints
from resamplr.core.checks import plural
from resamplr.core.data.tables import Table
from resamplr.core.errors import LimitError, ModelError, ResamplrError
from resamplr.core.notes import Note, gathering, note
from resamplr.evaluation.ledger import Candidate, Entry
from resamplr.models.base import Model, Task
from resamplr.models.source import Source
from resamplr.scoring.metric import Metric, metric_set
from resamplr.scoring.prediction import Block
from resamplr.splits.rset import Rset

_Notes = list[tuple[int, Note]]
_FEW_SPLITS = 4


@dataclass(frozen=True, eq=False)
class Group:
    """The candidates of one family on one source, their task, and the notes on making it."""

    task: Task
    notes: list[Note]
    positions: list[int]
    models: list[Model]


@dataclass(frozen=True, eq=False)
class Job:
    """Candidates and splits. Tasks are made when first needed, and afresh in each worker."""

    candidates: Sequence[Candidate]
    rset: Rset[Any]
    seeds: Ints
    chosen_metrics: Any
    extract: Callable[[Any], Any] | None

    def __getstate__(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self)}

    @cached_property
    def groups(self) -> list[Group]:
        """The tasks on the rset's table."""
        return _bind(self.candidates, self.rset.table)

    @cached_property
    def metrics(self) -> tuple[Metric, ...]:
        """The chosen or the default metrics, checked against every task."""
        given: Any = self.chosen_metrics
        if given is None:  # the defaults that every candidate shares
            first, *others = (group.task.metrics for group in self.groups)
            given = [m for m in first if all(m in other for other in others)] or first
        metrics = metric_set(given).metrics
        for group in self.groups:
            for metric in metrics:
                group.task.check_metric(metric)
        return metrics

    @cached_property
    def pooled(self) -> bool:
        """Whether splits hold single rows, which are scored together at the end."""
        return self.rset.plan.pooled()

    def batches(self) -> Iterator[Entry]:
        """Whatever the tasks offer to do for many splits at once."""
        if self.extract or self.rset.permuted:
            return
        for group in self.groups:
            for k, block in group.task.batch(group.models, self.rset.plan, self.seeds):
                scores, notes = self._score(block)
                yield Entry(group.positions[k], block, scores, [*block.notes, *notes])

    def items(self, fitted: Bools) -> list[tuple[int, frozenset[int]]]:
        """The work left: each split with its unfitted candidates. Where splits are too few to keep
        workers busy, each group of candidates is an item of its own.
        """
        splits = np.flatnonzero(~fitted.all(axis=0)).tolist()
        parts = (
            [range(len(fitted))]
            if len(splits) >= _FEW_SPLITS
            else [g.positions for g in self.groups]
        )
        items = [
            (split, frozenset(c for c in part if not fitted[c, split]))
            for split in splits
            for part in parts
        ]
        return [item for item in items if item[1]]

    def __call__(self, item: tuple[int, frozenset[int]]) -> list[Entry]:
        """The plain path, for one split and some candidates."""
        split, candidates = item
        if self.rset.permuted:
            groups = _bind(self.candidates, self.rset[split].analysis_table())
            rows = held_out = np.arange(self.rset.table.n)
        else:
            groups, (rows, held_out) = self.groups, self._sides(split)
        entries = []
        for group in groups:
            wanted = [k for k, position in enumerate(group.positions) if position in candidates]
            fits, shared = self._fit_many(group, wanted, rows, split)
            for k, fit in zip(wanted, fits, strict=True):
                entry = self._evaluate(group, k, fit, split, rows, held_out)
                entries.append(entry._replace(notes=list(dict.fromkeys([*shared, *entry.notes]))))
        return entries

    @cached_property
    def _sides(self) -> Callable[[int], tuple[Ints, Ints]]:
        """A split's rows. A source preprocesses again unless it is given the very same arrays."""
        plan = self.rset.plan
        return lru_cache(1)(lambda split: (plan.analysis(split), plan.assessment(split)))

    def _fit_many(
        self, group: Group, wanted: list[int], rows: Ints, split: int
    ) -> tuple[Sequence[Any], _Notes]:
        """The wanted models' fits from one computation, or None for each."""
        if len(wanted) > 1:
            with gathering() as notes, suppress(Exception):  # each model then meets the fault alone
                models = [group.models[k] for k in wanted]
                if fits := group.task.fit_many(models, rows, int(self.seeds[split])):
                    return fits, [(split, item) for item in notes]
        return [None] * len(wanted), []

    def _evaluate(
        self, group: Group, k: int, fit: Any, split: int, rows: Ints, held_out: Ints
    ) -> Entry:
        block, extracted, failure = None, None, None
        with gathering() as notes:
            try:
                if fit is None:
                    fit = group.task.fit(group.models[k], rows, int(self.seeds[split]))
                block = Block.single(split, group.task.predict(fit, held_out))
                extracted = self.extract(fit) if self.extract else None
            except (LimitError, MemoryError):
                raise
            except Exception as error:
                failure, text = error, str(error)
                if not isinstance(error, ResamplrError):
                    text = f"{type(error).__name__}: {error}"
                    failure = ModelError(f"Every fit failed. The first error was:\n{text}")
                    failure.__cause__ = error
                notes.append(Note("extract" if block else "model", "error", text))
        scores, more = self._score(block) if block else (None, [])
        own = [(split, item) for item in notes]
        return Entry(group.positions[k], block, scores, own + more, extracted, failure)

    def _score(self, block: Block) -> tuple[Floats | None, _Notes]:
        found = _unscored_notes(block)
        if self.pooled:
            return None, found
        with gathering() as notes, np.errstate(all="ignore"):
            scores = np.array([metric.score_block(block) for metric in self.metrics]).T
            left = np.isnan(scores)
            for k in np.flatnonzero(left.any(axis=1)).tolist():
                part = block.part(k)
                if not len(part.rows):
                    note("No rows are held out, so the metrics are missing.", location="metric")
                for m, metric in enumerate(self.metrics if len(part.rows) else ()):
                    if left[k, m]:
                        scores[k, m] = metric.score(part)
                found += [(int(block.splits[k]), item) for item in notes]
                notes.clear()
        return scores, found


def _unscored_notes(block: Block) -> _Notes:
    if not block.prediction.missing.any():
        return []
    gaps = block.totals(block.prediction.missing)
    text = "Not scored: {} with a missing outcome or prediction."
    return [
        (int(block.splits[k]), Note("metric", "warning", text.format(plural(int(gaps[k]), "row"))))
        for k in np.flatnonzero(gaps)
    ]


def _bind(candidates: Sequence[Candidate], table: Table) -> list[Group]:
    """A task for each family on each source, with each source's groups next to each other."""
    sources: dict[Hashable, tuple[Source, dict[Hashable, Group]]] = {}
    for position, candidate in enumerate(candidates):
        flow, model = candidate.workflow, candidate.workflow.settled_model()
        key = (flow.preprocessor, flow.case_weights)
        if key not in sources:
            sources[key] = Source(table, flow.preprocessor, flow.case_weights), {}
        source, families = sources[key]
        if (family := model.family()) not in families:
            with gathering() as notes:
                families[family] = Group(model.task(source), notes, [], [])
        families[family].positions.append(position)
        families[family].models.append(model)
    return [group for _, families in sources.values() for group in families.values()]
