"""The one runner: every verb and every field evaluates its models on splits through a `Run`."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from types import TracebackType
from typing import Generic, Self

import numpy as np

from resamplr.core.arrays import Ints
from resamplr.core.checks import check_times, plural, shown
from resamplr.core.data.frames import FrameT
from resamplr.core.errors import ArgumentError
from resamplr.core.limits import check_limit
from resamplr.core.notes import digest, gathering, note
from resamplr.core.streams import Seed, seed_number, split_seeds
from resamplr.evaluation.results.base import Results, group_splits
from resamplr.evaluation.results.ledger import NO_SPLIT, Entry, Ledger
from resamplr.evaluation.running import tiny_sets
from resamplr.evaluation.running.interruption import salvaging
from resamplr.evaluation.running.jobs import Extract, Item, Job
from resamplr.evaluation.running.progress import Progress
from resamplr.evaluation.running.workers import check_jobs, run_each
from resamplr.scoring.metric import Metric, Metrics, metric_set, with_times
from resamplr.splits.rset import Rset
from resamplr.workflows.candidates import Candidate

_FEW_SPLITS = 4


@dataclass(frozen=True, eq=False)
class Options:
    """What every evaluation verb can be told; see `fit_resamples`. `metrics=()` scores nothing."""

    metrics: Metrics | None = None
    extract: Extract | None = None
    n_jobs: int | None = None
    seed: Seed = None
    event_level: str | None = None
    save_pred: bool = True
    eval_time: float | Sequence[float] | None = None

    def __post_init__(self) -> None:
        check_times(self.eval_time)
        check_jobs(self.n_jobs)
        if self.extract is not None and not callable(self.extract):
            raise ArgumentError(
                "`extract` must be a function of a fit, such as rs.tidy, "
                f"not {shown(self.extract)}."
            )


class Run(Generic[FrameT]):
    """Candidates on the splits of an rset, evaluated in as many steps as a search likes.

    Use it as a context. On leaving, it warns once of any notes, and raises the cause if every fit
    failed. Each split's seed is fixed at the start, so the steps do not change a score.
    `split_labels` holds arrays with a value per split, by which summaries are grouped. `job` makes
    the job, where a candidate is more than one fit.
    """

    def __init__(
        self,
        candidates: Sequence[Candidate],
        rset: Rset[FrameT],
        options: Options,
        *,
        split_labels: dict[str, np.ndarray] | None = None,
        job: Callable[..., Job] = Job,
    ) -> None:
        if not len(rset):
            raise ArgumentError("The rset has no splits.")
        self.rset, self.options, self.split_labels = rset, options, split_labels or {}
        self._check_size(len(candidates))
        seeds = split_seeds(options.seed, len(rset))
        self.job = job(list(candidates), rset, seeds, options.extract)
        tasks = [task for task, _, _ in self.job.tasks.of(range(len(candidates)))]
        self.job.metrics = self._metrics([task.metrics for task in tasks])
        separable, groups = all(task.pools for task in tasks), group_splits(rset, self.split_labels)
        apart = [m.stem or m.name for m in self.job.metrics if not m.pools]
        if apart and rset.plan.pooled():
            raise ArgumentError(
                f"{apart[0]} ranks rows, and leaving a row out moves its own prediction the wrong "
                "way, so even noise would score far below 0.5.\nUse vfold_cv(), or brier_survival."
            )
        tiny = (tiny_sets.has_tiny_sets(rset.plan, splits) for splits in groups)
        pooled = bool(self.job.metrics) and (
            rset.plan.pooled() or (separable and not apart and not rset.permuted and any(tiny))
        )
        self.job.scored = not pooled
        self.ledger = Ledger(
            len(rset),
            len(self.job.metrics),
            pooled=pooled,
            separable=separable,
            saved=options.save_pred,
        )
        self.eliminated: frozenset[int] = frozenset()
        self._progress, self._contexts = Progress(0), ExitStack()
        self._failed = 0
        self._error: Exception | None = None
        self._early: dict[tuple[int, int], Entry] = {}
        self._enter(range(len(candidates)))
        self._whole = tiny_sets.whole_prediction(self.job)
        self._levelled = tiny_sets.levelled_job(self.job, self._whole)
        self._second: dict[int, tiny_sets.SecondFits] = defaultdict(
            partial(tiny_sets.SecondFits, rset.plan)
        )

    def __enter__(self) -> Self:
        self._contexts.enter_context(salvaging(self.results))
        self._contexts.enter_context(self._progress)
        self._stray = self._contexts.enter_context(gathering())
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self._contexts.__exit__(kind, error, trace)
        if error is not None:
            return
        self.check_fitted()
        ledger, results = self.ledger, self.results()
        ledger.notes += [(0, NO_SPLIT, item) for item in dict.fromkeys(self._stray)]
        for position in range(len(results.candidates)) if ledger.pooled else ():
            with gathering() as notes:
                results.pooled_scores(position)
            ledger.notes += [(position, NO_SPLIT, item) for item in notes]
        if ledger.notes:
            lead = f"The run left {plural(len(ledger.notes), 'note')}"
            if self._failed:
                lead = f"{self._failed:,} of {self._failed + ledger.fitted.sum():,} fits failed"
            note(f"{lead}; see collect_notes().\n{digest(n.text for _, _, n in ledger.notes)}")

    def add(self, candidates: Sequence[Candidate]) -> range:
        """Take on more candidates, and give their positions."""
        start = len(self.job.candidates)
        self._check_size(start + len(candidates))
        self.job.candidates += candidates
        self._enter(positions := range(start, len(self.job.candidates)))
        return positions

    def advance(
        self,
        candidates: Iterable[int] | None = None,
        splits: Iterable[int] | None = None,
        *,
        ahead: Sequence[int] = (),
    ) -> None:
        """Evaluate some candidates on some splits that they have not had; by default, all on all.

        Unless pooled, workers may start on the splits `ahead`, which count once asked for.
        """
        chosen = list(range(len(self.job.candidates)) if candidates is None else candidates)
        places = np.arange(len(self.rset)) if splits is None else np.fromiter(splits, np.intp)
        if not (chosen and len(places)):
            return
        if self._levelled:
            with gathering():
                for entry in self._entries(self._levelled, chosen, places, ()):
                    if entry.block:
                        self._second[entry.candidate].add(entry.block)
        with closing(self._entries(self.job, chosen, places, ahead)) as entries:
            for entry in entries:
                self.ledger.record(self._for_ranking(entry))
                self._failed += entry.block is None
                self._error = self._error or entry.error
                self._progress.advance(len(entry.block.splits) if entry.block else 1)

    def check_fitted(self) -> None:
        """Raise the cause if every fit so far has failed."""
        if self._error and not self.ledger.fitted.any():
            raise self._error

    def results(self) -> Results[FrameT]:
        """The results so far."""
        return Results(
            self.rset,
            tuple(self.job.candidates),
            self.job.metrics,
            self.ledger,
            self.split_labels,
            default_metrics=self.options.metrics is None,
            eliminated=self.eliminated,
            seed=seed_number(self.options.seed),
        )

    def _entries(
        self, job: Job, chosen: list[int], splits: Ints, ahead: Sequence[int]
    ) -> Generator[Entry, None, None]:
        """What was done ahead, then what the tasks can batch, and then the rest, split by split."""
        left = np.zeros(self.ledger.fitted.shape, dtype=bool)
        left[np.ix_(np.array(chosen), splits)] = True
        for key in [key for key in self._early if left[key]]:
            left[key] = False
            yield self._early.pop(key)
        for entry in job.batches([c for c in chosen if left[c, splits].all()], splits):
            assert entry.block
            left[entry.candidate, entry.block.splits] = False
            yield entry
        left[:, list(ahead)] = left.any(axis=1, keepdims=True)
        items = _items(job, left, [*splits.tolist(), *ahead])
        with closing(run_each(job, items, self.options.n_jobs)) as outcomes:
            for entries, (split, _) in zip(outcomes, items, strict=True):
                if split in ahead:
                    self._early |= {(entry.candidate, split): entry for entry in entries}
                else:
                    yield from entries

    def _for_ranking(self, entry: Entry) -> Entry:
        """With what pooled rank metrics need; see `tiny_sets`."""
        if entry.block is None or self._whole is None:
            return entry
        if self._levelled:
            return entry._replace(block=self._second[entry.candidate].complete(entry.block))
        return entry._replace(block=tiny_sets.with_level_odds(entry.block, self._whole))

    def _enter(self, positions: range) -> None:
        """Check new candidates against the splits and the metrics, and give them room."""
        tasks = self.job.tasks
        for task, _, _ in tasks.of(positions):
            task.check_plan(self.rset.plan)
            for metric in self.job.metrics:
                task.check_metric(metric)
        self.ledger.grow(len(positions))
        self.ledger.notes += [(position, NO_SPLIT, item) for position, item in tasks.notes]
        tasks.notes.clear()
        self._progress.total = self.ledger.fitted.size

    def _metrics(self, defaults: list[Sequence[Metric]]) -> tuple[Metric, ...]:
        """The chosen metrics, or the defaults that every task shares; with the chosen event."""
        given, level = self.options.metrics, self.options.event_level
        times = check_times(self.options.eval_time)
        if given is None:
            given = [m for m in defaults[0] if all(m in own for own in defaults)] or defaults[0]
            given = [m for m in given if m.timed == bool(times)] or given
        chosen = with_times(metric_set(given) if given != () else (), times)
        if times and not any(metric.timed for metric in chosen):
            raise ArgumentError(
                "`eval_time` is for censored outcomes' curves, but no metric here scores those.\n"
                "Leave it out, or use a metric such as brier_survival."
            )
        return tuple(
            metric if "event_level" in metric.options else metric.tweak(event_level=level)
            for metric in (one.on(self.rset.table) for one in chosen)
        )

    def _check_size(self, candidates: int) -> None:
        rset = self.rset
        held_out = rset.table.n if rset.permuted else len(rset.plan.assessment(0))
        kept = self.options.save_pred and self.options.metrics != ()
        check_limit(
            "cells",
            candidates * len(rset) * max(held_out * kept, 8),
            what="The predictions of this run",
            fix="Use fewer splits or candidates, or control_resamples(save_pred=False)",
        )


def _items(job: Job, left: np.ndarray, splits: list[int]) -> list[Item]:
    """Each split with its candidates. If splits are too few to keep workers busy, each task's
    candidates are an item of their own.
    """
    busy = set(np.flatnonzero(left.any(axis=0)).tolist())
    items = [(k, tuple(np.flatnonzero(left[:, k]).tolist())) for k in splits if k in busy]
    if len(items) >= _FEW_SPLITS or not job.divisible:
        return items
    return [(k, tuple(part)) for k, every in items for _, part, _ in job.tasks.of(every)]


def evaluate(
    candidates: Sequence[Candidate],
    rset: Rset[FrameT],
    options: Options,
    *,
    split_labels: dict[str, np.ndarray] | None = None,
    job: Callable[..., Job] = Job,
) -> Results[FrameT]:
    """Evaluate every candidate on every split, in one `Run`."""
    with Run(candidates, rset, options, split_labels=split_labels, job=job) as run:
        run.advance()
    return run.results()
