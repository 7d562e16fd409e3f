"""Simulated annealing: a walk through the ranges that ever more seldom accepts a worse step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import check_flag, check_number, shown, verb
from resamplr.core.data.frames import FrameT
from resamplr.core.errors import ArgumentError
from resamplr.core.streams import Seed
from resamplr.evaluation.control import Control, control_resamples, options_of
from resamplr.evaluation.results.base import Results
from resamplr.evaluation.running.jobs import Extract
from resamplr.models.weights import CaseWeights
from resamplr.scoring.metric import Metrics
from resamplr.splits.rset import Rset
from resamplr.tuning.candidates import GivenGrid
from resamplr.tuning.ranges import Ranges
from resamplr.tuning.searches.stepping import (
    History,
    Proposals,
    Stopping,
    check_patience,
    rules_of,
    search_in_steps,
)
from resamplr.tuning.searches.stored import search_verb
from resamplr.workflows.sets import Part

__all__ = ["control_sim_anneal", "tune_sim_anneal"]

_TRIES = 500


@dataclass(frozen=True)
class _Annealing:
    restart: float = 8
    radius: Sequence[float] = (0.05, 0.15)
    flip: float = 3 / 4
    cooling_coef: float = 0.02

    def __post_init__(self) -> None:
        check_patience(self.restart, arg="restart")
        check_number(self.flip, arg="flip", minimum=0, maximum=1)
        check_number(self.cooling_coef, arg="cooling_coef", minimum=0)
        if not isinstance(self.radius, list | tuple) or len(self.radius) != 2:
            raise ArgumentError(
                f"`radius` must be two numbers, such as (0.05, 0.15), not {shown(self.radius)}."
            )
        for end in self.radius:
            check_number(end, arg="radius", minimum=0, maximum=1)

    def __call__(self, history: History) -> Proposals:
        current = history.best
        while True:
            near = self._neighbours(history, history.points[current])
            yield history.space.first_new(near, history.tried) or history.anywhere()
            if history.stale % self.restart == 0:  # a new best, or too long without one
                current = history.best
            elif self._accepts(history, history.losses[current], history.losses[-1]):
                current = len(history.losses) - 1

    def _neighbours(self, history: History, centre: Floats) -> Floats:
        """Random steps from a point. Later ones are longer, in case the near ones are used up."""
        rng, unordered = history.rng, history.space.unordered
        steps = rng.normal(size=(_TRIES, len(centre))) * ~unordered
        steps /= np.maximum(np.linalg.norm(steps, axis=1, keepdims=True), 1e-12)
        stretch = np.maximum(np.linspace(0, 5, _TRIES), 1)[:, None]
        least, most = sorted(self.radius)
        points = centre + steps * stretch * rng.uniform(least, most, (_TRIES, 1))
        flips = unordered & (rng.random(points.shape) < self.flip / max(unordered.sum(), 1))
        return np.where(flips, rng.random(points.shape), points)

    def _accepts(self, history: History, old: float, new: float) -> bool:
        """A step that is worse by some percent, with a chance that falls with the iterations."""
        if math.isnan(old) or new <= old:
            return True
        percent = 100 * (new - old) / abs(old) if old else math.inf
        done = history.iteration - 1
        return history.rng.random() < math.exp(-self.cooling_coef * percent * done)


@verb
def control_sim_anneal(
    *,
    verbose_iter: bool = False,
    no_improve: float = math.inf,
    restart: float = _Annealing.restart,
    radius: float | Sequence[float] = _Annealing.radius,
    flip: float = _Annealing.flip,
    cooling_coef: float = _Annealing.cooling_coef,
    time_limit: float | None = None,
    **options: Any,
) -> Control:
    """Options for `tune_sim_anneal`.

    Parameters
    ----------
    restart : int, default 8
        Go back to the best candidate after this many iterations with no new best.
    radius : one or two numbers, default (0.05, 0.15)
        The shortest and longest step, where each range is 1 long.
    flip : float, default 0.75
        The chance that a step draws anew a parameter that is not a number.
    cooling_coef : float, default 0.02
        A step that is worse is accepted with the chance exp(-cooling_coef × percent × iteration).
    no_improve, time_limit, verbose_iter, **options
        As in `control_bayes`, but by default the search never stops early.

    Examples
    --------
    >>> import resamplr as rs
    >>> control = rs.control_sim_anneal(no_improve=10, radius=(0.1, 0.3))
    """
    check_flag(verbose_iter, arg="verbose_iter")
    ends: Any = (radius, radius) if isinstance(radius, int | float) else radius
    rules = vars(Stopping(no_improve, time_limit)) | vars(
        _Annealing(restart, ends, flip, cooling_coef)
    )
    return replace(control_resamples(**options), rules=rules)


@search_verb
def tune_sim_anneal(
    object: Part | Rset[FrameT],
    /,
    preprocessor: Part | Rset[FrameT] = None,
    resamples: Rset[FrameT] | Part = None,
    *,
    iter: int = 10,
    param_info: Ranges | None = None,
    metrics: Metrics | None = None,
    initial: GivenGrid | Results = 1,
    case_weights: str | CaseWeights | None = None,
    extract: Extract | None = None,
    n_jobs: int | None = None,
    seed: Seed = None,
    event_level: str | None = None,
    eval_time: float | Sequence[float] | None = None,
    control: Control | None = None,
) -> Results[FrameT]:
    """Search by small random steps from the best `initial` candidate, at times accepting a worse.

    The arguments and results are as in `tune_bayes`; see `control_sim_anneal` for the steps.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> flow = rs.workflow("log10(Sale_Price) ~ Year_Built", rs.linear_reg(penalty=rs.tune()))
    >>> results = flow.tune_sim_anneal(folds, iter=3, metrics=rs.rmse, seed=1)
    >>> results.collect_metrics()[".iter"].tolist()
    [0, 1, 2, 3]
    """
    options = options_of(control, metrics, extract, n_jobs, seed, event_level, eval_time)
    stopping = Stopping(**{"no_improve": math.inf} | rules_of(control, "no_improve", "time_limit"))
    strategy = _Annealing(**rules_of(control, "restart", "radius", "flip", "cooling_coef"))
    parts = [object, preprocessor, resamples]
    return search_in_steps(
        strategy, stopping, parts, initial, iter, param_info, case_weights, options
    )
