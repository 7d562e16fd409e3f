"""Racing: dropping candidates as soon as the splits so far show them to be worse than the best."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from resamplr.core.arrays import Bools, Floats, Ints
from resamplr.core.checks import check_count, check_flag, check_prop, plural
from resamplr.core.data.frames import FrameT
from resamplr.core.errors import ArgumentError
from resamplr.core.notes import gathering
from resamplr.evaluation.results.base import Results
from resamplr.evaluation.results.ranking import as_losses, row_losses
from resamplr.evaluation.results.shared_rows import compared
from resamplr.evaluation.running.run import Options, Run
from resamplr.splits.rset import Rset
from resamplr.workflows.candidates import Candidate, by_workflow

_POOLED_STAGES = 10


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
        self, candidates: Sequence[Candidate], rset: Rset[FrameT], options: Options
    ) -> Results[FrameT]:
        run = Run(candidates, rset, options)
        heats = [_Heat(self, group) for group in by_workflow(candidates).values()]
        alive, stages = list(range(len(candidates))), self._stages(run)
        # Workers get a split each. What a dropped candidate did ahead is not kept.
        spare = 0 if run.ledger.pooled else _workers(options.n_jobs) - 1
        with run:
            run.advance(alive, stages.pop(0))
            run.check_fitted()
            while stages:
                run.ledger.marks()  # once for each split, and not for each heat's copy
                for heat in heats:
                    heat.thin(run.results())
                alive = [c for heat in heats for c in heat.alive]
                run.eliminated = frozenset(range(len(candidates))).difference(alive)
                if len(alive) == len(heats):
                    stages = [np.concatenate(stages)]
                run.advance(alive, stages.pop(0), ahead=[int(s[0]) for s in stages[:spare]])
            run.advance(alive, np.flatnonzero(rset.is_apparent()))
        return run.results()

    def _stages(self, run: Run) -> list[Ints]:
        """The splits of the burn-in, and then those of each round. Tiny ones go in bundles."""
        splits, burn_in = np.flatnonzero(~run.rset.is_apparent()), int(self.burn_in)
        if len(splits) <= burn_in:
            raise ArgumentError(
                f"A race needs more splits than its `burn_in` of {burn_in}, but the rset has "
                f"{plural(len(splits), 'split')}.\nUse more splits, or tune_grid()."
            )
        if self.randomize:
            splits = np.random.default_rng(int(run.job.seeds[0])).permutation(splits)
        count = max(_POOLED_STAGES, burn_in + 1) if run.ledger.pooled else len(splits)
        stages = np.array_split(splits, min(count, len(splits)))
        return [np.concatenate(stages[:burn_in]), *stages[burn_in:]]


class _Heat:
    """The candidates of one workflow that are still in the race."""

    def __init__(self, rules: Race, alive: list[int]) -> None:
        self.rules, self.alive, self.ties = rules, alive, 0

    def thin(self, results: Results) -> None:
        """Drop those that the results so far rule out."""
        if len(self.alive) == 1:
            return
        with gathering():  # the final choice says which rows it left out
            own = compared(results.only(self.alive))
        metric = own.metric_position(None)
        if own.pooled:
            losses = np.array([row_losses(own, c, metric) for c in range(len(self.alive))])
            counts = own.ledger.fitted.sum(axis=1) * np.isfinite(losses).any(axis=1)
        else:
            losses = as_losses(own.ledger.scores[:, :, metric], own.metrics[metric].direction)
            counts = np.isfinite(losses).sum(axis=1)
        kept = counts == counts.max()
        losses = losses[kept][:, np.isfinite(losses[kept]).all(axis=0)]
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


def _workers(n_jobs: int | None) -> int:
    import joblib

    return max(joblib.effective_n_jobs(n_jobs and int(n_jobs)), 1)
