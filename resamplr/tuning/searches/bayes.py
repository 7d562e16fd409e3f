"""Bayesian optimisation: a Gaussian process of the scores so far chooses each next candidate."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import check_flag, shown, verb
from resamplr.core.data.frames import FrameT
from resamplr.core.errors import ArgumentError
from resamplr.core.notes import gathering
from resamplr.core.streams import Seed
from resamplr.evaluation.control import Control, control_resamples, given_once, options_of
from resamplr.evaluation.results.base import Results
from resamplr.evaluation.running.jobs import Extract
from resamplr.models.weights import CaseWeights
from resamplr.scoring.metric import Metrics
from resamplr.splits.rset import Rset
from resamplr.tuning.candidates import GivenGrid
from resamplr.tuning.ranges import Ranges
from resamplr.tuning.searches.acquisition import Acquisition, exp_improve
from resamplr.tuning.searches.space import Values
from resamplr.tuning.searches.stepping import (
    History,
    Proposals,
    Stopping,
    check_patience,
    rules_of,
    search_in_steps,
)
from resamplr.tuning.searches.stored import map_option, search_verb
from resamplr.workflows.sets import Part

__all__ = ["control_bayes", "tune_bayes"]

_PATIENCE = 10
_ENOUGH = 15  # candidates, after which an untried region is taken to be poor
_EXPECTED_IMPROVEMENT = exp_improve()
_TRIALS = 1500  # points of the whole space among which each iteration chooses, and as many nearby
_USUAL_LENGTH, _LENGTH_SPREAD = 0.5, 1.0  # a log-normal prior for each axis's length scale


@verb
def control_bayes(
    *,
    verbose_iter: bool = False,
    no_improve: float = _PATIENCE,
    uncertain: float = math.inf,
    seed: Seed = None,
    time_limit: float | None = None,
    **options: Any,
) -> Control:
    """Options for `tune_bayes`.

    Parameters
    ----------
    no_improve : int, default 10
        Stop after this many iterations with no new best. `math.inf` never does.
    uncertain : int, optional
        After this many iterations with no new best, try where the forecast is least certain.
    seed : int, optional
        The same as the verb's own `seed`.
    time_limit : float, optional
        Start no iteration after this many minutes.
    verbose_iter : bool
        This has no effect: a long run shows its progress.
    **options
        Those of `control_resamples`.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.control_bayes(no_improve=5, save_pred=True)
    Control options
    option      value
    no_improve  5
    uncertain   inf
    """
    check_flag(verbose_iter, arg="verbose_iter")
    check_patience(uncertain, arg="uncertain")
    rules = vars(Stopping(no_improve, time_limit)) | {"uncertain": uncertain, "seed": seed}
    return replace(control_resamples(**options), rules=rules)


@search_verb
def tune_bayes(
    object: Part | Rset[FrameT],
    /,
    preprocessor: Part | Rset[FrameT] = None,
    resamples: Rset[FrameT] | Part = None,
    *,
    iter: int = 10,
    param_info: Ranges | None = None,
    metrics: Metrics | None = None,
    objective: Acquisition = _EXPECTED_IMPROVEMENT,
    initial: GivenGrid | Results = 5,
    case_weights: str | CaseWeights | None = None,
    extract: Extract | None = None,
    n_jobs: int | None = None,
    seed: Seed = None,
    event_level: str | None = None,
    eval_time: float | Sequence[float] | None = None,
    control: Control | None = None,
) -> Results[FrameT]:
    """Search step by step: a model of the first metric so far chooses each next candidate.

    Results have an `.iter` column, which is 0 for the `initial` candidates. Each workflow of a set
    has a search of its own, and so has each outer split of a `nested_cv`.

    Parameters
    ----------
    iter : int, default 10
        The most candidates to propose; see `control_bayes` for ending sooner.
    param_info : parameters, optional
        The ranges to search, in place of the usual ones.
    objective : default exp_improve()
        Or `prob_improve` or `conf_bound`.
    initial : int, grid or results, default 5
        The candidates to start from, as `grid` in `tune_grid`. Earlier results of the same
        workflow, rset and metrics are not fitted again.
    metrics, case_weights, extract, n_jobs, seed, event_level, eval_time, control
        As in `tune_grid`.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> flow = rs.workflow("log10(Sale_Price) ~ Year_Built", rs.linear_reg(penalty=rs.tune()))
    >>> results = flow.tune_bayes(folds, initial=3, iter=2, metrics=rs.rmse, seed=1)
    >>> results.collect_metrics()[".iter"].tolist()
    [0, 0, 0, 1, 2]
    """
    options = options_of(control, metrics, extract, n_jobs, seed, event_level, eval_time)
    rules = rules_of(control, "no_improve", "time_limit", "uncertain", "seed")
    options = replace(options, seed=given_once("seed", seed, rules.get("seed")))
    stopping = Stopping(rules.get("no_improve", _PATIENCE), rules.get("time_limit"))
    strategy = map_option(objective, lambda one: _Bayes(one, rules.get("uncertain", math.inf)))
    parts = [object, preprocessor, resamples]
    return search_in_steps(
        strategy, stopping, parts, initial, iter, param_info, case_weights, options
    )


@dataclass(frozen=True)
class _Bayes:
    objective: Acquisition
    uncertain: float

    def __post_init__(self) -> None:
        if not isinstance(self.objective, Acquisition):
            raise ArgumentError(
                "`objective` must be rs.exp_improve(), rs.prob_improve() or rs.conf_bound(), "
                f"not {shown(self.objective)}."
            )

    def __call__(self, history: History) -> Proposals:
        while True:
            yield self._next(history) or history.anywhere()

    def _next(self, history: History) -> Values | None:
        space, gaps = history.space, _gaps(history.losses)
        if not gaps.any():  # nothing to go by
            return None
        points = space.snapped(_trials(history))
        mean, sd = _forecast(space.features(history.points), gaps, space.features(points))
        explores = history.stale > 0 and history.stale % self.uncertain == 0
        worth = sd if explores else self.objective(-mean, sd, history.iteration)
        return space.first_new(points[np.lexsort((-sd, -worth))], history.tried)


def _gaps(losses: Floats) -> Floats:
    """How far each loss is above the best. One that is missing counts as the worst.

    Large gaps are shrunk, or a few hopeless candidates would be all that the process describes.
    Small ones keep the metric's units.
    """
    if np.isnan(losses).all():
        return np.zeros(len(losses))
    gaps = losses - np.nanmin(losses)
    gaps[np.isnan(gaps)] = np.nanmax(gaps) or 1.0
    if not gaps.any():
        return gaps
    usual = np.median(gaps[gaps > 0])
    return usual * np.log1p(gaps / usual)


def _trials(history: History) -> Floats:
    """Points all over the space, and at all distances from the best few."""
    rng, shape = history.rng, (_TRIALS, history.points.shape[1])
    leaders = history.points[rng.choice(np.argsort(history.losses)[:3], _TRIALS)]
    steps = rng.normal(size=shape) * 10 ** rng.uniform(-1.7, -0.5, (_TRIALS, 1))
    return np.concatenate([rng.random(shape), leaders + steps])


def _forecast(known: Floats, gaps: Floats, wanted: Floats) -> tuple[Floats, Floats]:
    """The mean and standard deviation of the gap at each point `wanted`.

    Far from all that was tried, the forecast moves from the mean gap to the worst as evidence
    grows. Later candidates crowd round the best, so their mean would flatter the corners.
    """
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    lengths = np.full(known.shape[1], _USUAL_LENGTH)
    smooth = kernels.ConstantKernel(1, (0.05, 50)) * kernels.Matern(lengths, (0.02, 20), nu=2.5)
    noise = kernels.WhiteKernel(0.01, (1e-6, 0.5))
    process = GaussianProcessRegressor(smooth + noise, optimizer=_most_probable)
    far, unit = np.interp(len(gaps), [0, _ENOUGH], [gaps.mean(), gaps.max()]), gaps.std()
    with gathering():  # a length scale may well end at its bound
        mean, sd = process.fit(known, (gaps - far) / unit).predict(wanted, return_std=True)
    variance = sd**2 - process.kernel_.k2.noise_level  # a candidate is tried but once
    return far + unit * mean, unit * np.sqrt(np.maximum(variance, 0))


def _most_probable(
    deviance: Callable[[Floats], tuple[float, Floats]], start: Floats, bounds: Sequence[Floats]
) -> tuple[Floats, float]:
    """The kernel's settings, with a prior on its length scales: a few points cannot fix them."""
    from scipy.optimize import minimize

    def penalised(settings: Floats) -> tuple[float, Floats]:
        value, slope = deviance(settings)
        offsets = np.r_[0, (settings - start)[1:-1], 0] / _LENGTH_SPREAD
        return value + offsets @ offsets / 2, slope + offsets / _LENGTH_SPREAD

    found = minimize(penalised, start, jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-4)
    return found.x, found.fun
