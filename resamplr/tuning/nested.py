"""Nested resampling: tune on the inner splits, and score each choice on its outer split."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

import resamplr
from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import shown, verb
from resamplr.core.data.frames import Frame, Values, repeat_values
from resamplr.core.data.stacking import stack
from resamplr.core.errors import ArgumentError, LimitError, ModelError, ResamplrError
from resamplr.core.interface.chaining import chained
from resamplr.core.notes import Note, gathering
from resamplr.core.streams import FixedSeeds, Seed, split_seeds
from resamplr.evaluation.excerpts import entries_of
from resamplr.evaluation.ledger import Candidate, Entry, Ledger
from resamplr.evaluation.ranking import Standings
from resamplr.evaluation.results import Results
from resamplr.evaluation.runner import evaluate, warn_of
from resamplr.evaluation.running.interruption import salvaging
from resamplr.evaluation.running.jobs import Job
from resamplr.evaluation.running.progress import Progress
from resamplr.evaluation.running.workers import run_each
from resamplr.evaluation.sets import SetResults
from resamplr.splits.rset import Rset
from resamplr.tuning.candidates import Tuned
from resamplr.tuning.racing import failure
from resamplr.tuning.results import TuneResults, by_workflow

__all__ = ["NestedResults", "collect_inner_metrics"]

_NONE_CHOSEN = -1


@verb
def collect_inner_metrics(results: Results, /) -> Frame:
    """After nested tuning, each candidate's summary over the inner splits of each outer split.

    `selected` marks the candidate that was then scored on the outer split.

    Examples
    --------
    >>> from functools import partial
    >>> import resamplr as rs
    >>> folds = partial(rs.vfold_cv, v=3)
    >>> nested = rs.nested_cv(rs.datasets.ames(), outside=folds, inside=folds, seed=1)
    >>> spec = rs.linear_reg(penalty=rs.tune())
    >>> results = nested.tune_grid(spec, "Sale_Price ~ Year_Built", grid={"penalty": [1, 3e4]})
    >>> list(results.collect_inner_metrics())
    ['id', 'penalty', '.metric', '.estimator', 'mean', 'n', 'std_err', '.config', 'selected']
    """
    if not isinstance(results, NestedResults):
        raise ArgumentError(
            f"This verb needs the results of tune_grid() on a nested_cv(), not {shown(results)}."
        )
    inner, order = results.searched_results(), np.array(results.metric_order())
    splits, which, metric = np.indices(results.inner.shape[1:]).reshape(3, -1)
    mean, n, std_err = results.inner[:, splits, which, order[metric]]
    return results.rset.table.frame(
        results.split_columns(splits)
        | inner.label_columns(which)
        | {
            ".metric": repeat_values([m.name for m in results.metrics], order[metric]),
            ".estimator": repeat_values(results.estimators()[0], order[metric]),
            "mean": mean,
            "n": n.astype(np.intp),
            "std_err": std_err,
        }
        | inner.config_column(which)
        | {"selected": (results.chosen[splits] == which[:, None]).any(axis=1)}
    )


@dataclass(frozen=True, eq=False, repr=False)
class NestedResults(TuneResults):
    """The outer scores of "tune, then fit" for each workflow.

    `inner` holds the inner mean, count and standard error by outer split, `searched` candidate
    and metric; `chosen` holds a position in `searched` by outer split and workflow.

    Examples
    --------
    >>> from functools import partial
    >>> import resamplr as rs
    >>> folds = partial(rs.vfold_cv, v=3)
    >>> nested = rs.nested_cv(rs.datasets.ames(), outside=folds, inside=folds, seed=1)
    >>> spec = rs.linear_reg(penalty=rs.tune())
    >>> results = nested.tune_grid(spec, "Sale_Price ~ Year_Built", grid={"penalty": [1, 3e4]})
    >>> results.collect_metrics(summarize=False)["penalty"].tolist()
    [1.0, 1.0, 1.0, 1.0, 1.0, 1.0]
    """

    searched: tuple[Tuned, ...] = field(kw_only=True)
    inner: Floats = field(kw_only=True)
    chosen: Ints = field(kw_only=True)

    autoplot = chained(lambda: resamplr.plots.plot_results)  # type: ignore[assignment]
    _summary = Results._summary
    matching = Results.matching  # each outer split chose its own values

    def searched_results(self) -> Results:
        """These results under the searched candidates, for their labels alone."""
        return replace(self, candidates=self.searched)

    def inner_standings(self, metric: int) -> Standings:
        """The searched candidates' inner summaries, averaged over the outer splits."""
        mean, n, std_err = self.inner[..., metric]
        with np.errstate(invalid="ignore"):
            mean, std_err = np.where(n > 0, [mean, std_err], 0).sum(axis=1) / (n > 0).sum(axis=0)
        total = n.sum(axis=0).astype(np.intp)
        return Standings(mean, total, std_err, self.metrics[metric].direction)

    def only(self, positions: Sequence[int]) -> Self:
        groups = list(by_workflow(self.searched).values())
        kept = [c for k in positions for c in groups[k]]
        renumbered = np.full(len(self.searched) + 1, _NONE_CHOSEN)
        renumbered[kept] = np.arange(len(kept))
        return replace(
            super().only(positions),
            searched=tuple(self.searched[c] for c in kept),
            inner=self.inner[:, :, kept],
            chosen=renumbered[self.chosen[:, list(positions)]],
        )

    def metric_columns(
        self, *, summarize: bool = True, pooled: bool | None = None
    ) -> dict[str, Values]:
        columns = super().metric_columns(summarize=summarize, pooled=pooled)
        if summarize or self._pools(pooled):
            return columns
        size, searched = len(self.searched), self.searched_results()
        everyone, which = np.arange(size), np.repeat(self.chosen.T, len(self.metrics))
        choices = searched.label_columns(everyone) | searched.config_column(everyone)
        choices.pop("wflow_id", None)
        if (which == _NONE_CHOSEN).any():
            choices = stack([choices, {}], [size, 1])
        choices = {name: repeat_values(v, which % (size + 1)) for name, v in choices.items()}
        config = {".config": choices.pop(".config")}
        ids = {name: columns[name] for name in list(columns)[: list(columns).index(".metric")]}
        return ids | choices | columns | config


class _NestedSetResults(NestedResults, SetResults):
    """Nested results that can be ranked by their outer scores."""

    autoplot = chained(lambda: resamplr.plots.plot_workflow_set)


class _Outcome(NamedTuple):
    """What one outer split gave: the inner summaries, and each workflow's choice and entry."""

    inner: Floats
    chosen: list[int]
    entries: list[Entry]


@dataclass(frozen=True, eq=False)
class _OuterJob:
    """The whole of the work on one outer split."""

    search: Callable[..., Results]
    job: Job
    given_metrics: Any
    metric: int

    def __call__(self, split: int) -> _Outcome:
        job = self.job
        groups = list(by_workflow(job.candidates).values())
        inner = np.full((3, len(job.candidates), len(job.chosen_metrics)), np.nan)
        inner[1], chosen = 0, [_NONE_CHOSEN] * len(groups)
        options = {"metrics": self.given_metrics, "n_jobs": 1}
        with gathering():
            try:
                rset, seed = job.rset.inner_resamples[split], int(job.seeds[split])
                tuned = self.search(job.candidates, rset, seed=seed, **options)
            except LimitError:
                raise
            except ResamplrError as error:
                return _Outcome(
                    inner, chosen, [failure(k, split, error) for k in range(len(groups))]
                )
            inner[:] = [part[:, 0] for part in tuned.summaries()]
            entries = []
            for k, group in enumerate(groups):
                own = tuned.only(group)
                try:
                    chosen[k] = group[self._best(own)]
                    entry = self._score(job.candidates[chosen[k]], k, split)
                except LimitError:
                    raise
                except ResamplrError as error:
                    entry = failure(k, split, error)
                texts = dict.fromkeys(item for _, _, item in own.ledger.notes)
                notes = [(split, Note("inner resamples", *item[1:])) for item in texts]
                entries.append(entry._replace(notes=[*notes, *entry.notes]))
        return _Outcome(inner, chosen, entries)

    def _best(self, tuned: Results) -> int:
        standings = tuned.standings(self.metric)
        if np.isnan(standings.mean).all():
            name = tuned.metrics[self.metric].name
            raise ModelError(f"No candidate has an inner {name}, so none could be chosen.")
        return int(standings.best_first()[0])

    def _score(self, candidate: Candidate, position: int, split: int) -> Entry:
        job = self.job
        fixed: Any = FixedSeeds(job.seeds[[split]])
        options: Any = {"metrics": job.chosen_metrics, "extract": job.extract, "seed": fixed}
        outer = evaluate([candidate], job.rset[[split]], **options)
        return entries_of(outer.ledger, [position], [split])[position, split]


def tune_nested(
    search: Callable[..., Results],
    candidates: Sequence[Tuned],
    rset: Rset[Any],
    *,
    metrics: Any,
    extract: Callable[[Any], Any] | None,
    n_jobs: int | None,
    seed: Seed,
) -> NestedResults:
    """Run `search`, which is called like `evaluate`, inside each outer split."""
    job = Job(candidates, rset, split_seeds(seed, len(rset)), metrics, extract)
    groups = by_workflow(candidates)
    procedures = tuple(
        Candidate(candidates[group[0]].template, {} if id is None else {"wflow_id": id}, "nested")
        for id, group in groups.items()
    )
    ledger = Ledger(len(groups), len(rset), len(job.metrics))
    inner = np.full((3, len(rset), len(candidates), len(job.metrics)), np.nan)
    inner[1] = 0
    results = (NestedResults if None in groups else _NestedSetResults)(
        rset,
        procedures,
        job.metrics,
        ledger,
        {},
        default_metrics=metrics is None,
        searched=tuple(candidates),
        inner=inner,
        chosen=np.full((len(rset), len(groups)), _NONE_CHOSEN),
    )
    metric = results.metric_position(None)
    outer = _OuterJob(search, replace(job, chosen_metrics=job.metrics), metrics, metric)
    with (
        salvaging(lambda: results),
        Progress(len(rset)) as progress,
        closing(run_each(outer, range(len(rset)), n_jobs)) as outcomes,
    ):
        for split, outcome in enumerate(outcomes):
            inner[:, split], results.chosen[split] = outcome.inner, outcome.chosen
            for entry in outcome.entries:
                ledger.record(entry, extracting=extract is not None)
            progress.advance(1)
    if ledger.error and not ledger.fitted.any():
        raise ledger.error
    warn_of(ledger)
    return results
