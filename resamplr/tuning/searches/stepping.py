"""What searches share that propose each candidate from the scores of those before it."""

import math
import time
from collections.abc import Callable, Generator, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import check_count, check_number, is_number, preview, shown
from resamplr.core.data.frames import FrameT
from resamplr.core.errors import ArgumentError
from resamplr.core.notes import gathering, note, one_warning
from resamplr.evaluation.control import Control
from resamplr.evaluation.results.base import Results
from resamplr.evaluation.results.names import NestedResults, SetResults
from resamplr.evaluation.results.ranking import Standings
from resamplr.evaluation.results.shared_rows import compared
from resamplr.evaluation.running.run import Options, Run
from resamplr.evaluation.verbs import find_rows
from resamplr.models.weights import CaseWeights
from resamplr.splits.rset import Rset
from resamplr.tuning.candidates import GivenGrid, make_candidates, relabelled
from resamplr.tuning.ranges import Ranges
from resamplr.tuning.searches.grid import grid_candidates, ranges_of, run_search
from resamplr.tuning.searches.space import Space, Values
from resamplr.tuning.searches.stored import ByWorkflow, own_option
from resamplr.workflows.candidates import Candidate, by_workflow, gather_candidates
from resamplr.workflows.sets import Part
from resamplr.workflows.single import Workflow
from resamplr.workflows.values import check_grid_size


@dataclass(eq=False)
class History:
    """One workflow's candidates so far, in order, as a strategy sees them.

    `losses` are on shared rows, and NaN for a candidate that was not scored on as many splits as
    the others. `stale` counts the iterations since the `best` was found.
    """

    space: Space
    rng: np.random.Generator
    iteration: int = 0
    points: Floats = field(init=False)
    losses: Floats = field(init=False)
    tried: set[Hashable] = field(init=False)
    best: int = field(init=False)
    stale: int = field(init=False)

    def update(self, results: Results) -> None:
        """Go on to the next iteration, from these results."""
        with gathering():  # the final choice says which rows it left out
            standings = Standings.of(compared(results), results.metric_position(None))
        rows = [candidate.values for candidate in results.candidates]
        self.points, self.tried = self.space.points(rows), set(map(self.space.key, rows))
        full = (standings.n == standings.n.max()) & np.isfinite(standings.losses)
        self.losses = np.where(full, standings.losses, np.nan)
        self.best = int(standings.best_first()[0])
        self.stale = self.iteration - (results.candidates[self.best].iteration or 0)
        self.iteration += 1

    def anywhere(self) -> Values | None:
        """Random values that have not been tried, if any can be found."""
        return self.space.first_new(self.rng.random((2000, self.points.shape[1])), self.tried)


Proposals = Generator[Values | None, None, None]
Strategy = Callable[[History], Proposals]
"""Yields the next values to try, or None if none are left. The history is updated in between."""


@dataclass(frozen=True)
class Stopping:
    """When a search ends early: after iterations with no new best, or after some minutes."""

    no_improve: float
    time_limit: float | None = None

    def __post_init__(self) -> None:
        check_patience(self.no_improve, arg="no_improve")
        if self.time_limit is not None:
            check_number(self.time_limit, arg="time_limit", minimum=0)


def check_patience(value: float, *, arg: str) -> float:
    """A number of iterations, or `math.inf` for never."""
    return value if is_number(value) and value == math.inf else check_count(value, arg=arg)


def rules_of(control: Control | None, *names: str) -> dict[str, Any]:
    """Those of the named rules that `control` sets."""
    return {k: v for k, v in (control.rules if control else {}).items() if k in names}


class _Course(NamedTuple):
    """How one workflow is searched, and any earlier results that it starts from."""

    space: Space
    strategy: Strategy
    iterations: int
    earlier: Results | None


@dataclass(frozen=True, eq=False)
class _Stepwise:
    """A search. Calling it is like calling `evaluate`, with the candidates to start from."""

    courses: Mapping[str | None, _Course]
    stopping: Stopping

    def __call__(
        self, candidates: Sequence[Candidate], rset: Rset[FrameT], options: Options
    ) -> Results[FrameT]:
        limit = self.stopping.time_limit
        deadline = math.inf if limit is None else time.monotonic() + 60 * limit
        with Run(candidates, rset, options) as run:
            groups, walks = by_workflow(candidates), {}
            run.advance([c for id, group in groups.items() for c in self._fresh(run, id, group)])
            run.check_fitted()
            for id, course in self.courses.items():
                history = History(course.space, np.random.default_rng(int(run.job.seeds[0])))
                walks[id] = self._walk(run, history, course, groups[id])
            # Every workflow proposes before any is fitted, so that workers have enough to share.
            while time.monotonic() < deadline and (
                added := [c for walk in walks.values() if (c := next(walk, None)) is not None]
            ):
                run.advance(added)
        results = run.results()
        return replace(results, candidates=tuple(relabelled(results.candidates)))

    def _fresh(self, run: Run, id: str | None, group: list[int]) -> list[int]:
        """Those of a workflow's first candidates whose scores no earlier results can supply."""
        earlier = self.courses[id].earlier if id in self.courses else None
        if (
            earlier is None
            or mismatch(earlier, run.results())
            or not _same(earlier.candidates[0].template, run.job.candidates[group[0]].template)
            or (run.ledger.saved and not earlier.ledger.saved)
            or (run.options.extract and not earlier.ledger.extracts)
        ):
            return group
        key = self.courses[id].space.key
        places = {key(candidate.values): k for k, candidate in enumerate(earlier.candidates)}
        for c in group:
            run.ledger.adopt(c, earlier.ledger, places[key(run.job.candidates[c].values)])
        return []

    def _walk(
        self, run: Run, history: History, course: _Course, group: list[int]
    ) -> Generator[int, None, None]:
        """Add one workflow's proposals to the run one by one, and yield the position of each."""
        first, proposals = run.job.candidates[group[0]], course.strategy(history)
        for iteration in range(1, course.iterations + 1):
            history.update(run.results().only(group))
            if history.stale >= self.stopping.no_improve or (values := next(proposals)) is None:
                return
            (made,) = make_candidates(first, {id: [v] for id, v in values.items()})
            config = f"iter{iteration:0{len(str(course.iterations))}d}"
            group += run.add([replace(made, config=config, iteration=iteration)])
            yield group[-1]


def mismatch(one: Results, other: Results) -> str:
    """What keeps the scores of two runs from standing in one ledger, if anything."""
    if one.rset is not other.rset and one.rset.fingerprint() != other.rset.fingerprint():
        return "resamples"
    if one.pooled != other.pooled or one.split_labels.keys() != other.split_labels.keys():
        return "summaries"
    ours, theirs = ([(m.function, repr(m)) for m in item.metrics] for item in (one, other))
    return "metrics" if ours != theirs else ""


def _same(one: Workflow | None, other: Workflow | None) -> bool:
    return bool(one and other) and vars(one) == vars(other)


def search_in_steps(
    strategy: Strategy | ByWorkflow,
    stopping: Stopping,
    parts: list[Part | Rset],
    initial: GivenGrid | Results,
    iter: int,
    param_info: Ranges | ByWorkflow | None,
    case_weights: str | CaseWeights | None,
    options: Options,
) -> Results:
    """Start from the `initial` candidates, and let `strategy` propose up to `iter` more."""
    with one_warning():
        parts, rset = find_rows(parts, Rset)
        members, courses, grids = gather_candidates(parts, case_weights), {}, {}
        for member in members:
            id, marked = member.labels.get("wflow_id"), member.workflow.tunable()
            count = check_count(own_option(iter, id), arg="iter", minimum=0)
            check_grid_size(count, len(rset))
            start = own_option(initial, id)
            earlier = _earlier(start, member, rset) if marked else None
            if not marked:
                start = 1
            elif earlier:
                start = [candidate.values for candidate in earlier.candidates]
                if options.metrics is None and not earlier.default_metrics:
                    options = replace(options, metrics=earlier.metrics)
            grids[id] = check_count(start, arg="initial") if is_number(start) else start
            if marked:
                space = Space(ranges_of(member, rset, param_info))
                courses[id] = _Course(space, own_option(strategy, id), count, earlier)
        if not courses:
            note("Nothing is marked tune(), so there is no search. For that, use fit_resamples().")
        candidates = grid_candidates(members, rset, ByWorkflow(grids), param_info)
        for id, group in by_workflow(candidates).items():
            if id in courses:  # refuse a value that has no place before anything is fitted
                courses[id].space.points([candidates[c].values for c in group])
        candidates = [replace(candidate, iteration=0) for candidate in candidates]
        return run_search(_Stepwise(courses, stopping), candidates, rset, options)


def _earlier(initial: GivenGrid | Results, member: Candidate, rset: Rset) -> Results | None:
    """The part of `initial` that is about one workflow, if it is results."""
    if not isinstance(initial, Results):
        return None
    if rset.inner_resamples or isinstance(initial, NestedResults):
        raise ArgumentError(
            "In a nested search, `initial` cannot be results: they have seen the outer splits' "
            "assessment rows.\nGive a number of candidates, or a grid."
        )
    earlier, marked = initial.listed(False), member.workflow.tunable()
    if isinstance(earlier, SetResults):
        groups, id = by_workflow(earlier.candidates), member.labels.get("wflow_id")
        if id not in groups:
            raise ArgumentError(
                f"`initial` has the workflows {preview(groups)}, and not {shown(id)}.\n"
                "Take one with extract_workflow_set_result(id)."
            )
        earlier = earlier.only(groups[id])
    if (tuned := earlier.candidates[0].values).keys() != marked.keys():
        raise ArgumentError(
            f"`initial` tuned {preview(tuned) or 'nothing'}, but the workflow marks "
            f"{preview(marked)}.\nGive results of the same workflow, or a number of candidates."
        )
    return earlier
