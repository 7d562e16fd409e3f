"""The one runner: every verb and every field evaluates its models on splits through `evaluate`."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import plural, shown
from resamplr.core.errors import ArgumentError, LimitError, ModelError, ResamplrError
from resamplr.core.limits import check_limit
from resamplr.core.notes import Note, digest, gathering, note
from resamplr.core.streams import Seed
from resamplr.evaluation.ledger import NO_SPLIT, Candidate, Entry, Ledger
from resamplr.evaluation.progress import Progress
from resamplr.evaluation.results import Results, pooled_scores
from resamplr.evaluation.workers import check_jobs, run_each
from resamplr.models.base import Model, Task, split_seeds
from resamplr.models.source import Source
from resamplr.scoring.metric import Metric, metric_set
from resamplr.scoring.prediction import Block
from resamplr.splits.plans import Plan
from resamplr.splits.rset import Rset


@dataclass(frozen=True, eq=False)
class _Group:
    """The candidates of one family on one source, which share a task."""

    task: Task
    positions: list[int]
    models: list[Model]


@dataclass(frozen=True, eq=False)
class _Job:
    """Fits, predicts and scores. It is all that a worker needs."""

    groups: list[_Group]
    plan: Plan
    seeds: Ints
    metrics: Sequence[Metric]
    extract: Callable[[Any], Any] | None
    pooled: bool

    def batches(self) -> Iterator[Entry]:
        """Whatever the tasks offer to do for many splits at once."""
        for group in self.groups:
            for k, block in group.task.batch(group.models, self.plan, self.seeds):
                scores, notes = self._score(block)
                yield Entry(group.positions[k], block, scores, [*block.notes, *notes])

    def __call__(self, item: tuple[int, Sequence[bool]]) -> list[Entry]:
        """The plain path, for one split and the candidates that it has not been fitted for."""
        split, fitted = item
        rows, held_out, seed = (
            self.plan.analysis(split),
            self.plan.assessment(split),
            int(self.seeds[split]),
        )
        entries = []
        for group in self.groups:
            wanted = [
                pair
                for pair in zip(group.positions, group.models, strict=True)
                if not fitted[pair[0]]
            ]
            fits, shared = None, list[Note]()
            if len(wanted) > 1:
                with (
                    gathering() as shared,
                    suppress(ResamplrError),
                ):  # each model then meets the fault alone
                    fits = group.task.fit_many([model for _, model in wanted], rows, seed)
            for k, (position, model) in enumerate(wanted):
                block, extracted, failure = None, None, None
                with gathering() as notes:
                    try:
                        fit = fits[k] if fits else group.task.fit(model, rows, seed)
                        block = Block.single(split, group.task.predict(fit, held_out))
                        extracted = self.extract(fit) if self.extract else None
                    except (LimitError, MemoryError):
                        raise
                    except Exception as error:
                        failure = error
                        notes.append(
                            Note("extract" if block else "model", "error", _describe(error))
                        )
                scores, more = self._score(block) if block else (None, [])
                own = [(split, item) for item in dict.fromkeys([*(shared if fits else ()), *notes])]
                entries.append(Entry(position, block, scores, own + more, extracted, failure))
        return entries

    def _score(self, block: Block) -> tuple[Floats | None, list[tuple[int, Note]]]:
        gaps = (
            np.diff(np.append(0, np.cumsum(block.prediction.missing))[block.bounds])
            if block.prediction.missing.any()
            else np.zeros(0)
        )
        found = [
            (
                int(block.splits[k]),
                Note(
                    "metric",
                    "warning",
                    f"Not scored: {plural(int(gaps[k]), 'row')} with a missing outcome or prediction.",
                ),
            )
            for k in np.flatnonzero(gaps)
        ]
        if self.pooled:
            return None, found
        scores = np.full((len(block.splits), len(self.metrics)), np.nan)
        with gathering() as notes, np.errstate(all="ignore"):
            for k, (split, part) in enumerate(
                zip(block.splits.tolist(), block.parts(), strict=True)
            ):
                if not len(part.rows):
                    note(
                        "There are no assessment rows, so the metrics are missing.",
                        location="metric",
                    )
                else:
                    scores[k] = [metric.score(part) for metric in self.metrics]
                found += [(split, item) for item in notes]
                notes.clear()
        return scores, found


def evaluate(
    candidates: Sequence[Candidate],
    rset: Rset[Any],
    *,
    metrics: Any = None,
    extract: Callable[[Any], Any] | None = None,
    n_jobs: int | None = None,
    seed: Seed = None,
    split_labels: dict[str, Any] | None = None,
) -> Results:
    """Evaluate every candidate on every split, and warn once if anything was noted.

    `split_labels` holds arrays with a value per split; summaries group by them.
    """
    check_jobs(n_jobs)
    if extract is not None and not callable(extract):
        raise ArgumentError(
            f"`extract` must be a function of a fit, such as rs.tidy, not {shown(extract)}."
        )
    if not len(rset):
        raise ArgumentError("The rset has no splits.")
    check_limit(
        "cells",
        8 * len(candidates) * len(rset),
        what="These results",
        fix="Use fewer splits or candidates",
    )
    groups, early = _bind(candidates, rset)
    chosen = metric_set(groups[0].task.metrics if metrics is None else metrics).metrics  # type: ignore[arg-type]
    for group in groups:
        for metric in chosen:
            group.task.check_metric(metric)
    job = _Job(
        groups,
        rset.plan,
        split_seeds(seed, len(rset)),
        chosen,
        extract,
        rset.plan.left_out() is not None,
    )
    ledger = Ledger(len(candidates), len(rset), len(chosen))
    ledger.notes += early
    with Progress(ledger.fitted.size) as progress:
        for entry in job.batches() if extract is None else ():
            ledger.record(entry)
            progress.advance(len(entry.block.splits) if entry.block else 0)
        left = np.flatnonzero(~ledger.fitted.all(axis=0)).tolist()
        for entries in run_each(
            job, [(split, ledger.fitted[:, split].tolist()) for split in left], n_jobs
        ):
            for entry in entries:
                ledger.record(entry, extracting=extract is not None)
            progress.advance(len(entries))
    if not ledger.fitted.any():
        if isinstance(ledger.error, ResamplrError):
            raise ledger.error
        raise ModelError(
            f"Every fit failed. The first error was:\n{_describe(ledger.error)}"
        ) from ledger.error
    results = Results(rset, tuple(candidates), chosen, ledger, split_labels or {})
    if job.pooled:
        for position in range(len(candidates)):
            with gathering() as notes:
                pooled_scores(results, position)
            ledger.notes += [(position, NO_SPLIT, item) for item in notes]
    if ledger.notes:
        failed = int((~ledger.fitted).sum())
        lead = (
            f"{failed:,} of {ledger.fitted.size:,} fits failed"
            if failed
            else f"The run left {plural(len(ledger.notes), 'note')}"
        )
        note(f"{lead}; see collect_notes().\n{digest(item.text for _, _, item in ledger.notes)}")
    return results


def _bind(
    candidates: Sequence[Candidate], rset: Rset[Any]
) -> tuple[list[_Group], list[tuple[int, int, Note]]]:
    """A task for each family on each source, with the sources' groups next to each other."""
    sources: dict[Hashable, tuple[Source, dict[Hashable, _Group]]] = {}
    found = []
    for position, candidate in enumerate(candidates):
        flow, model = candidate.workflow, candidate.workflow.settled_model()
        key = (flow.preprocessor, flow.case_weights)
        if key not in sources:
            sources[key] = Source(rset.table, flow.preprocessor, flow.case_weights), {}
        source, families = sources[key]
        if (family := model.family()) not in families:
            with gathering() as notes:
                families[family] = _Group(model.task(source), [], [])
            found += [(position, NO_SPLIT, item) for item in notes]
        families[family].positions.append(position)
        families[family].models.append(model)
    return [group for _, families in sources.values() for group in families.values()], found


def _describe(error: Exception | None) -> str:
    return str(error) if isinstance(error, ResamplrError) else f"{type(error).__name__}: {error}"
