"""Alternating least squares for all the random starts at once, with momentum."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from resamplr.extend.arrays import Bools, Floats, Ints, bounds_of
from resamplr.tensor.solving.contractions import best_cut, contractions, solve_each

RIDGE = 1e-12  # keeps the equations solvable when the rank is too high
_EXACT = 1e-7  # a relative error below this is lost in rounding
_PATIENCE = 500
_TINY = 1e-100
_WORKING_CELLS = 1 << 22
_FADING = 0.6 ** np.arange(12)


@dataclass(frozen=True, eq=False)
class Problem:
    """A tensor of norm 1 that is 0 where it is not `observed`, and how to fit it.

    A start that gains too slowly to reach the error `to_beat` is given up.
    """

    values: Floats
    observed: Bools | None
    non_negative: Sequence[bool]
    max_iter: int
    tol: float
    to_beat: float = math.inf


class Runs(NamedTuple):
    """Where each start ended. Each mode's factors have the shape (starts, components, slices)."""

    factors: list[Floats]
    errors: Floats
    iterations: Ints
    converged: Bools


def solve_batched(problem: Problem, starts: Sequence[Floats], *, damped: bool = False) -> Runs:
    """Run every start to convergence, as many together as suit the memory.

    `damped` starts begin under a fading ridge, which steers them clear of the swamps where
    components cancel. Each has a ridge of its own size, or all would find the same local minimum.
    """
    order = np.argsort(np.negative(problem.values.shape), kind="stable")
    sweeper = _Sweeper(problem, order)
    states = np.concatenate([starts[mode] for mode in order], axis=2)
    step = max(_WORKING_CELLS // sweeper.cells(states.shape[1]), 1)
    ridges, parts = np.geomspace(1, 0.01, len(states))[:, None, None], []
    for chunk in (slice(k, k + step) for k in range(0, len(states), step)):
        for share in _FADING if damped else ():
            sweeper.sweep_filled(states[chunk], share * ridges[chunk])
            sweeper.balance(states[chunk])
        parts.append(_descend(problem, sweeper, states[chunk]))
    states, errors, iterations, converged = map(np.concatenate, zip(*parts, strict=True))
    factors = sweeper.factors(states)
    return Runs([factors[k] for k in np.argsort(order)], errors, iterations, converged)


def _descend(
    problem: Problem, sweeper: "_Sweeper", state: Floats
) -> tuple[Floats, Floats, Ints, Bools]:
    """Momentum grows with a start's `streak` of steps that helped; a step that harms is undone.

    A start leaves the stack once two steps in a row have gained less than `tol`.
    """
    count = len(state)
    final, errors = np.empty_like(state), np.empty(count)
    iterations, converged = np.full(count, problem.max_iter), np.zeros(count, dtype=bool)
    active: Ints = np.arange(count)
    streak: Floats = np.zeros(count)
    error, previous, calm = np.full(count, np.inf), state, np.zeros(count, dtype=int)
    for iteration in range(1, problem.max_iter + 1):
        trial = state + (streak / (streak + 1))[:, None, None] * (state - previous)
        reached = sweeper.sweep(trial)
        gain = error - reached
        worse = ~(gain >= 0)
        enough = np.maximum((reached - problem.to_beat) / _PATIENCE, problem.tol)
        calm = np.where(gain < enough, calm + (~worse | (streak == 0)), 0)
        streak += 1
        if worse.any():
            trial[worse], reached[worse], streak[worse] = state[worse], error[worse], 0
        previous, state, error = state, trial, reached
        done = (calm >= 2) | (error < _EXACT)
        if done.any():
            ended = active[done]
            final[ended], errors[ended] = state[done], error[done]
            iterations[ended], converged[ended] = iteration, True
            active, state, previous, error, streak, calm = (
                part[~done] for part in (active, state, previous, error, streak, calm)
            )
            if not len(active):
                break
    final[active], errors[active] = state, error
    return final, errors, iterations, converged


class _Sweeper:
    """Updates each mode in turn. A state holds all the modes' factors side by side."""

    def __init__(self, problem: Problem, order: Ints) -> None:
        self.values = np.ascontiguousarray(problem.values.transpose(order))
        self.observed = None
        if problem.observed is not None:
            self.observed = np.ascontiguousarray(problem.observed.transpose(order), dtype=float)
        self.non_negative = [problem.non_negative[mode] for mode in order]
        self.bounds = bounds_of(list(self.values.shape))
        self.spans = [slice(*pair) for pair in pairwise(self.bounds.tolist())]

    def cells(self, rank: int) -> int:
        """About how many numbers one start works with."""
        shape = self.values.shape
        side = max(math.prod(shape[: best_cut(shape)]), math.prod(shape[best_cut(shape) :]))
        return side * rank * (1 if self.observed is None else rank)

    def factors(self, state: Floats) -> list[Floats]:
        """A view of each mode's factors."""
        return [state[:, :, span] for span in self.spans]

    def sweep(self, state: Floats) -> Floats:
        """Update `state` in place, and give each start's relative error."""
        squares = self.sweep_filled(state) if self.observed is None else self.sweep_observed(state)
        self.balance(state)
        return np.sqrt(np.maximum(squares, 0))

    def balance(self, state: Floats) -> None:
        """Give a component the same norm in every mode, or momentum would let the scales drift."""
        squares = np.add.reduceat(state * state, self.bounds[:-1], axis=2) + _TINY
        logs = np.log(squares)
        scales = np.exp((logs.sum(axis=2, keepdims=True) / len(self.spans) - logs) / 2)
        state *= scales.repeat(self.values.shape, axis=2)

    def sweep_filled(self, state: Floats, ridge: Floats | float = 0) -> Floats:
        """A sweep over all the cells, in which the slices of a mode share one Gram matrix."""
        factors = self.factors(state)
        grams = [factor @ factor.mT for factor in factors]
        eye = np.eye(state.shape[1])
        lift, floor = 1 + (RIDGE + ridge) * eye, _TINY * eye
        for mode, target in enumerate(contractions(self.values, factors)):
            first, *rest = grams[:mode] + grams[mode + 1 :]
            gram, factor = math.prod(rest, start=first), factors[mode]
            damped = gram * lift + floor
            if self.non_negative[mode]:
                _solve_clipped(damped.transpose(1, 2, 0)[..., None], target, factor)
            else:
                # Inverting beats solving, and as a correction it stays accurate when near singular.
                factor += np.linalg.inv(damped) @ (target - damped @ factor)
            grams[mode] = factor @ factor.mT
        return 1 + (factor * (gram @ factor - 2 * target)).sum(axis=(1, 2))

    def sweep_observed(self, state: Floats) -> Floats:
        """A sweep over the observed cells alone, in which each slice has its own Gram matrix."""
        assert self.observed is not None
        factors, rank = self.factors(state), state.shape[1]
        one, other = np.nonzero(np.tri(rank))
        pair_of = np.empty((rank, rank), dtype=np.intp)
        pair_of[one, other] = pair_of[other, one] = np.arange(len(one))
        pairs = self.factors(state[:, one] * state[:, other])
        products = zip(
            contractions(self.values, factors), contractions(self.observed, pairs), strict=True
        )
        for mode, (target, packed) in enumerate(products):
            factor, diagonal = factors[mode], np.arange(rank)
            gram = packed.swapaxes(0, 1)[pair_of]
            gram[diagonal, diagonal] = gram[diagonal, diagonal] * (1 + RIDGE) + _TINY
            if self.non_negative[mode]:
                _solve_clipped(gram, target, factor)
            else:
                factor[:] = solve_each(gram, target.swapaxes(0, 1)).swapaxes(0, 1)
            pairs[mode][:] = factor[:, one] * factor[:, other]
        fitted = (packed * pairs[-1]).sum(axis=2) @ np.where(one == other, 1.0, 2.0)
        return 1 + fitted - 2 * (factor * target).sum(axis=(1, 2))


def _solve_clipped(gram: Floats, target: Floats, factor: Floats) -> None:
    """Non-negative least squares, one component at a time, in place."""
    rows = factor.swapaxes(0, 1)
    for _ in range(2):
        for k, row in enumerate(rows):
            row += (target[:, k] - (gram[k] * rows).sum(axis=0)) / gram[k, k]
            np.maximum(row, 1e-16, out=row)  # a component at exactly 0 could never come back
