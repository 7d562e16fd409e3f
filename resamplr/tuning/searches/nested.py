"""Nested resampling: tune on the inner splits, and score each choice on its outer split."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from weakref import WeakKeyDictionary

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.data.frames import FrameT
from resamplr.core.errors import LimitError, ModelError, ResamplrError
from resamplr.core.notes import Note, gathering
from resamplr.evaluation.results.base import Results
from resamplr.evaluation.results.ledger import Choice, Entry
from resamplr.evaluation.results.ranking import Standings, row_error
from resamplr.evaluation.results.shared_rows import compared
from resamplr.evaluation.running.jobs import Item, Job, Tasks
from resamplr.evaluation.running.run import Options, evaluate
from resamplr.splits.rset import Rset
from resamplr.tuning.candidates import relabelled
from resamplr.workflows.candidates import Candidate, by_workflow
from resamplr.workflows.values import identity

Search = Callable[[Sequence[Candidate], Rset, Options], Results]

_PLAYED: WeakKeyDictionary[Results, Results] = WeakKeyDictionary()


@dataclass(eq=False)
class _OuterJob(Job):
    """Each candidate is the choosing among those that it has `searched`, and then a fit."""

    search: Search = field(kw_only=True)
    inner_options: Options = field(kw_only=True)

    divisible = False

    @cached_property
    def tasks(self) -> Tasks:
        """Of each first searched candidate, which tells the metrics that suit."""
        return Tasks([candidate.searched[0] for candidate in self.candidates], self.rset.table)

    @cached_property
    def _plain(self) -> Job:
        searched = [one for candidate in self.candidates for one in candidate.searched]
        return Job(searched, self.rset, self.seeds, self.extract, self.metrics, self.scored)

    def batches(self, candidates: Sequence[int], splits: Ints) -> Iterator[Entry]:
        return iter(())

    def __call__(self, item: Item) -> list[Entry]:
        split, positions = item
        options = replace(self.inner_options, seed=int(self.seeds[split]))
        with gathering():
            try:
                tuned = self.search(
                    self._plain.candidates, self.rset.inner_resamples[split], options
                )
                summaries = _summaries(compared(tuned, check_scale=False))
            except ResamplrError as error:
                return [_failure(position, split, error) for position in positions]
            entries = []
            groups = list(by_workflow(tuned.candidates).values())
            for c in positions:
                own, best = tuned.only(groups[c]), None
                try:
                    best = _best(own)
                    entry = self._fit(tuned, groups[c][best], split)
                except ResamplrError as error:
                    entry = _failure(c, split, error)
                texts = dict.fromkeys(note for _, _, note in own.ledger.notes)
                notes = [(split, Note("inner resamples", *note[1:])) for note in texts]
                proposed = own.candidates[len(self.candidates[c].searched) :]
                choice = Choice(split, best, summaries[:, groups[c]], proposed)
                entries.append(
                    entry._replace(candidate=c, notes=[*notes, *entry.notes], choice=choice)
                )
        return entries

    def _fit(self, tuned: Results, position: int, split: int) -> Entry:
        """Score an inner search's choice, which it may have proposed itself, on the outer split."""
        if position < len(self._plain.candidates):
            return self._plain((split, (position,)))[0]
        return replace(self._plain, candidates=[tuned.candidates[position]])((split, (0,)))[0]


def _summaries(tuned: Results) -> Floats:
    summaries = np.array(tuned.summaries())[:, :, 0]
    for candidate, metric in np.ndindex(summaries.shape[1:]) if tuned.pooled else ():
        summaries[2, candidate, metric] = row_error(tuned, candidate, metric)
    return summaries


def _best(tuned: Results) -> int:
    standings = Standings.of(compared(tuned), metric := tuned.metric_position(None))
    if np.isnan(standings.mean).all():
        name = tuned.metrics[metric].name
        raise ModelError(f"No candidate has an inner {name}, so none could be chosen.")
    return int(standings.best_first()[0])


def _failure(candidate: int, split: int, error: ResamplrError) -> Entry:
    if isinstance(error, LimitError):
        raise error
    return Entry(candidate, None, None, [(split, Note("model", "error", str(error)))], error=error)


def tune_nested(
    search: Search, candidates: Sequence[Candidate], rset: Rset[FrameT], options: Options
) -> Results[FrameT]:
    """Run `search` inside each outer split, once for all the workflows."""
    procedures = []
    for id, group in by_workflow(candidates).items():
        flow, searched = candidates[group[0]].template, tuple(candidates[c] for c in group)
        assert flow
        labels = {} if id is None else {"wflow_id": id}
        procedures.append(Candidate(flow, labels, "nested", template=flow, searched=searched))
    inner = replace(options, extract=None, n_jobs=1, save_pred=True)
    job = partial(_OuterJob, search=search, inner_options=inner)
    return _with_proposed(evaluate(procedures, rset, options, job=job))


def on_equal_terms(results: Results[FrameT]) -> Results[FrameT]:
    """Nested results in which every candidate has been scored inside every outer split.

    In a search by steps each outer split proposes its own, so what they chose is searched again as
    a grid. That is done once, and only if a verb ranks them.
    """
    if not any(one.iteration for c in results.candidates for one in c.searched):
        return results
    if results not in _PLAYED:
        finalists = [one for c in range(len(results.candidates)) for one in _finalists(results, c)]
        options = Options(results.metrics, seed=results.seed or 0, save_pred=False)
        with gathering():  # the search has noted the same
            _PLAYED[results] = tune_nested(evaluate, finalists, results.rset, options)
    return _PLAYED[results]


def _finalists(results: Results, position: int) -> Iterable[Candidate]:
    """One workflow's grid; or its distinct choices, named after the splits that proposed them."""
    searched, chosen = results.candidates[position].searched, dict[Hashable, Candidate]()
    if not any(one.iteration for one in searched):
        return searched
    for (c, split), choice in sorted(results.ledger.choices.items()):
        if c == position and choice.position is not None:
            one = searched[choice.position]
            ids = results.rset[split].ids.values() if one.iteration else ()
            named = replace(one, config="_".join([*ids, one.config]))
            chosen.setdefault(tuple(map(identity, one.values.values())), named)
    return chosen.values()


def _with_proposed(results: Results[FrameT]) -> Results[FrameT]:
    """List what each outer split proposed among the `searched`, unscored by the other splits."""
    choices, procedures = results.ledger.choices, []
    for c, procedure in enumerate(results.candidates):
        own = [choices[key] for key in sorted(choices) if key[0] == c]
        proposed = [one for choice in own for one in choice.proposed]
        start = shared = len(procedure.searched)
        for choice in own if proposed else ():
            places = np.r_[:shared, start : (start := start + len(choice.proposed))]
            summaries = np.full((3, shared + len(proposed), len(results.metrics)), np.nan)
            summaries[1], summaries[:, places] = 0, choice.summaries
            best = None if choice.position is None else int(places[choice.position])
            choices[c, choice.split] = Choice(choice.split, best, summaries)
        searched = relabelled([*procedure.searched, *proposed]) if proposed else procedure.searched
        procedures.append(replace(procedure, searched=tuple(searched)))
    return replace(results, candidates=tuple(procedures))
