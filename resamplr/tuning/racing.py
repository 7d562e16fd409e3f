"""Racing: dropping candidates as soon as the splits so far show them to be worse than the best."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np

from resamplr.core.arrays import Bools, Floats
from resamplr.core.checks import check_count, check_flag, check_prop, plural
from resamplr.core.errors import ArgumentError, LimitError, ResamplrError
from resamplr.core.notes import Note, gathering
from resamplr.core.streams import FixedSeeds, Seed, split_seeds
from resamplr.evaluation.excerpts import entries_of
from resamplr.evaluation.ledger import NO_SPLIT, Candidate, Entry, Ledger
from resamplr.evaluation.ranking import as_losses
from resamplr.evaluation.results import Results
from resamplr.evaluation.runner import evaluate, warn_of
from resamplr.evaluation.running.interruption import salvaging
from resamplr.evaluation.running.progress import Progress
from resamplr.splits.rset import Rset
from resamplr.tuning.results import by_workflow


@dataclass(frozen=True)
class Race:
    """The rules of a race. Calling it is like calling `evaluate`."""

    burn_in: int = 3
    num_ties: int = 10
    alpha: float = 0.05
    randomize: bool = True

    def __post_init__(self) -> None:
        check_count(self.burn_in, arg="burn_in", minimum=2)
        check_count(self.num_ties, arg="num_ties", minimum=0)
        check_prop(self.alpha, arg="alpha")
        check_flag(self.randomize, arg="randomize")

    def __call__(
        self,
        candidates: Sequence[Candidate],
        rset: Rset[Any],
        *,
        metrics: Any = None,
        extract: Callable[[Any], Any] | None = None,
        n_jobs: int | None = None,
        seed: Seed = None,
    ) -> Results:
        seeds = split_seeds(seed, len(rset))
        order = self._order(rset, int(seeds[0]))

        def run(alive: list[int], splits: list[int], metrics: Any) -> Results:
            fixed: Any = FixedSeeds(seeds[splits])
            some = [candidates[c] for c in alive]
            with gathering():
                return evaluate(
                    some, rset[splits], metrics=metrics, extract=extract, n_jobs=n_jobs, seed=fixed
                )

        everyone, burn_in = list(range(len(candidates))), int(self.burn_in)
        first = run(everyone, order[:burn_in], metrics)
        ledger = Ledger(len(candidates), len(rset), len(first.metrics))
        ledger.notes += [entry for entry in first.ledger.notes if entry[1] == NO_SPLIT]
        results = replace(first, rset=rset, ledger=ledger)
        metric = results.metric_position(None)
        heats = [_Heat(self, group) for group in by_workflow(candidates).values()]
        ready, tried = entries_of(first.ledger, everyone, order[:burn_in]), 0
        with salvaging(lambda: _finish(results, heats)), Progress(len(order)) as progress:
            for done, split in enumerate(order):
                if burn_in <= done < rset.get_n_splits():
                    scores = ledger.scores[:, order[:done], metric]
                    for heat in heats:
                        heat.thin(as_losses(scores, first.metrics[metric].direction))
                alive = [c for heat in heats for c in heat.alive]
                if (alive[0], split) not in ready:
                    # Workers get a split each; what a dropped candidate did ahead is not kept.
                    ahead = len(order) if len(alive) == len(heats) else _workers(n_jobs)
                    splits = order[done : done + ahead]
                    try:
                        ready = entries_of(run(alive, splits, first.metrics).ledger, alive, splits)
                    except LimitError:
                        raise
                    except ResamplrError as error:
                        ready = {(c, k): failure(c, k, error) for c in alive for k in splits}
                for c in alive:
                    ledger.record(ready[c, split], extracting=extract is not None)
                tried += len(alive)
                progress.advance(1)
        warn_of(ledger, tried)
        return _finish(results, heats)

    def _order(self, rset: Rset[Any], seed: int) -> list[int]:
        if rset.plan.pooled():
            raise ArgumentError(
                "A race compares the metrics of each split, which leave-one-out lacks.\n"
                "Use tune_grid(), or vfold_cv()."
            )
        splits = np.flatnonzero(~rset.is_apparent())
        if len(splits) <= self.burn_in:
            raise ArgumentError(
                f"A race needs more splits than its `burn_in` of {self.burn_in}, but the rset has "
                f"{plural(len(splits), 'split')}.\nUse more splits, or tune_grid()."
            )
        order = np.random.default_rng(seed).permutation(splits) if self.randomize else splits
        return [*order.tolist(), *np.flatnonzero(rset.is_apparent()).tolist()]


class _Heat:
    """The candidates of one workflow that are still in the race."""

    def __init__(self, rules: Race, alive: list[int]) -> None:
        self.rules, self.alive, self.ties = rules, alive, 0

    def thin(self, losses: Floats) -> None:
        """Drop those that the losses so far, by candidate and split, rule out."""
        losses = losses[self.alive]
        known = np.isfinite(losses)
        kept = known.sum(axis=1) == known.sum(axis=1).max()
        losses = losses[kept][:, known[kept].all(axis=0)]
        if min(losses.shape) > 1:
            passed = _close_to_best(losses, self.rules.alpha)
            if passed.sum() == 2 and self.ties >= self.rules.num_ties:
                passed = np.arange(len(losses)) == losses.mean(axis=1).argmin()
            self.ties += passed.sum() == 2
            kept[kept] = passed
        self.alive = np.compress(kept, self.alive).tolist()


def _close_to_best(losses: Floats, alpha: float) -> Bools:
    """Whose Wald interval against the best holds 0, with a random intercept for each split.

    The design is balanced, so the mixed model's variance is an ANOVA's mean square.
    """
    count, splits = losses.shape
    means = losses.mean(axis=1)
    within = losses - means[:, None]
    residual = ((within - within.mean(axis=0)) ** 2).sum() / ((count - 1) * (splits - 1))
    pooled = (within**2).sum() / (count * (splits - 1))  # the lesser if splits explain nothing
    error = np.sqrt(2 * min(residual, pooled) / splits)
    return means - means.min() <= NormalDist().inv_cdf(1 - alpha / 2) * error


def failure(candidate: int, split: int, error: ResamplrError) -> Entry:
    """The entry for a fit that was lost with every other in its part of the run."""
    return Entry(candidate, None, None, [(split, Note("model", "error", str(error)))], error=error)


def _finish(results: Results, heats: list[_Heat]) -> Results:
    alive = {c for heat in heats for c in heat.alive}
    return replace(results, eliminated=frozenset(range(len(results.candidates))) - alive)


def _workers(n_jobs: int | None) -> int:
    import joblib

    return max(joblib.effective_n_jobs(n_jobs and int(n_jobs)), 1)
