"""Racing: dropping candidates as soon as the splits so far show them to be worse than the best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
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
_MOST_STEPS = 100


@dataclass(frozen=True)
class Race:
    """The rules of a race. Calling it is like calling `evaluate`."""

    burn_in: int = 3
    num_ties: int = 10
    alpha: float = 0.05
    randomize: bool = True
    win_loss: bool = False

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
        alive, rounds, burn_in = list(range(len(candidates))), self._rounds(run), int(self.burn_in)
        stages = [np.concatenate(rounds[:burn_in]), *rounds[burn_in:]]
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
        return replace(run.results(), rounds=tuple(rounds))

    def _rounds(self, run: Run) -> list[Ints]:
        """The splits of each round: one, or a bundle of tiny ones."""
        splits, burn_in = np.flatnonzero(~run.rset.is_apparent()), int(self.burn_in)
        if len(splits) <= burn_in:
            raise ArgumentError(
                f"A race needs more splits than its `burn_in` of {burn_in}, but the rset has "
                f"{plural(len(splits), 'split')}.\nUse more splits, or tune_grid()."
            )
        if self.randomize:
            splits = np.random.default_rng(int(run.job.seeds[0])).permutation(splits)
        count = max(_POOLED_STAGES, burn_in + 1) if run.ledger.pooled else len(splits)
        return np.array_split(splits, min(count, len(splits)))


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
            test = _holds_its_own if self.rules.win_loss else _close_to_best
            passed = test(losses, self.rules.alpha)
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


def _holds_its_own(losses: Floats, alpha: float) -> Bools:
    """Who has won a match, and has an ability not clearly below that of whoever has won most.

    On each split all meet all, and a tie is half a win for each. As in finetune, the bound is
    one-sided and from Student's t with one degree of freedom: the matches are not independent.
    """
    from scipy.stats import t

    wins = np.zeros((len(losses), len(losses)))
    for split in losses.T:
        wins += (split[:, None] < split) + (split[:, None] == split) / 2
    np.fill_diagonal(wins, 0)
    passed = wins.sum(axis=1) > 0
    if passed.sum() > 1:
        ability, error = _abilities(wins[np.ix_(passed, passed)])
        passed[passed.copy()] = ability + t.ppf(1 - alpha, 1) * error >= 0
    return passed


def _abilities(wins: Floats) -> tuple[Floats, Floats]:
    """Bradley-Terry abilities against the top winner's, and their standard errors.

    Firth's correction keeps them finite where one candidate always beats another.
    """
    from scipy.special import expit

    games, ability, covariance = wins + wins.T, np.zeros(len(wins)), np.zeros(wins.shape)
    rest = np.flatnonzero(np.arange(len(wins)) != wins.sum(axis=1).argmax())
    for _ in range(_MOST_STEPS):
        chance = expit(ability[:, None] - ability)
        weights = games * chance * (1 - chance)
        information = np.diag(weights.sum(axis=1)) - weights
        covariance[np.ix_(rest, rest)] = np.linalg.inv(information[np.ix_(rest, rest)])
        variance = covariance.diagonal()
        leverage = weights * (variance[:, None] + variance - 2 * covariance)
        step = covariance @ (wins + leverage / 2 - (games + leverage) * chance).sum(axis=1)
        ability += step
        if np.abs(step).max() < 1e-6:
            break
    return ability, np.sqrt(covariance.diagonal())


def _workers(n_jobs: int | None) -> int:
    import joblib

    return max(joblib.effective_n_jobs(n_jobs and int(n_jobs)), 1)
