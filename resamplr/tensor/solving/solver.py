"""Alternating least squares for all the random starts at once, with momentum."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from resamplr.extend.arrays import Bools, Floats, Ints, bounds_of
from resamplr.tensor.solving.contractions import best_cut

RIDGE = 1e-12  # keeps the equations solvable when the rank is too high
_ROUGH_RIDGE = 1e-6
_ROUGH_GAIN = 1e-8  # about what single precision can tell of a squared error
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
    unimodal: Sequence[int] = ()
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
    states = np.ascontiguousarray(np.concatenate([starts[mode] for mode in order], axis=2))
    sweeper = _Sweeper(problem, order, *states.shape[:2])
    ridges, parts = np.geomspace(1, 0.01, len(states)), []
    for chunk in (slice(k, k + sweeper.most) for k in range(0, len(states), sweeper.most)):
        for share in _FADING if damped else ():
            lifts = RIDGE + share * ridges[chunk]
            sweeper.sweep(states[chunk], lifts, np.ones((len(lifts), 4)), rough=True, filled=True)
        parts.append(_descend(problem, sweeper, states[chunk]))
    states, errors, iterations, converged = map(np.concatenate, zip(*parts, strict=True))
    factors = np.split(states, sweeper.bounds[1:-1], axis=2)
    return Runs([factors[k] for k in np.argsort(order)], errors, iterations, converged)


def _descend(
    problem: Problem, sweeper: "_Sweeper", state: Floats
) -> tuple[Floats, Floats, Ints, Bools]:
    """Sweep with momentum, undoing any step that harms. A start leaves the stack when it is done.

    The starts go as far as single precision takes them, which is twice as quick, and then go on
    in double precision with the momentum that they had.
    """
    count = len(state)
    kept = state.copy(), state.copy(), np.zeros((count, 4))
    for rough in (True, False):
        trial, state, progress = (part.copy() for part in kept)
        progress[:, 0], progress[:, 2] = np.inf, 0
        active: Ints = np.arange(count)
        ridges = np.full(count, _ROUGH_RIDGE if rough else RIDGE)
        limits = problem.to_beat, problem.tol, _ROUGH_GAIN * rough, problem.max_iter - rough
        while len(active):
            reached = sweeper.sweep(trial, ridges, progress, rough=rough)
            if sweeper.loops.advance(trial, state, reached, progress, *limits):
                done = (progress[:, 2] >= 2) | (progress[:, 3] >= limits[-1])
                for whole, part in zip(kept, (trial, state, progress), strict=True):
                    whole[active[done]] = part[done]
                active, state, trial, progress = (
                    part[~done] for part in (active, state, trial, progress)
                )
    _, state, progress = kept
    return state, progress[:, 0], progress[:, 3].astype(int), progress[:, 2] >= 2


class _Sweeper:
    """Updates each mode in turn, for at `most` so many starts.

    The modes on one side of the tensor's unfolding share a product with those on the other. So a
    sweep reads the tensor only twice, and each matrix product serves every start.
    """

    def __init__(self, problem: Problem, order: Ints, starts: int, rank: int) -> None:
        from resamplr.tensor.solving.loops import sweeps

        shape = [problem.values.shape[mode] for mode in order]
        cut, self.loops, self.bounds = best_cut(shape), sweeps, bounds_of(shape)
        self.sides = (0, cut), (cut, len(shape))
        self.constraints = np.array(
            [problem.non_negative[mode] + (mode in problem.unimodal) for mode in order], dtype=int
        )
        widths = math.prod(shape[:cut]), math.prod(shape[cut:])
        pairs, longest = rank * (rank + 1) // 2, shape[0]
        self.matrices = [
            np.ascontiguousarray(array.transpose(order), dtype=float).reshape(widths)
            for array in (problem.values, problem.observed)
            if array is not None
        ]
        self.singles = [matrix.astype(np.float32) for matrix in self.matrices]
        rows, grams = (rank, 1) if problem.observed is None else (pairs, longest)
        self.most = min(max(_WORKING_CELLS // (max(widths) * rows), 1), starts)
        self.pairs = np.empty((self.most, pairs * (problem.observed is not None), sum(shape)))
        self.no_pairs, self.errors = np.empty((self.most, 0, 0)), np.empty(self.most)
        self.products = [
            [np.empty((self.most * count, width)) for width in widths]
            for count in (rank, self.pairs.shape[1])
        ]
        self.single_products = [np.empty((self.most * rows, n), np.float32) for n in widths]
        self.work = (
            np.empty((rank, longest)),
            np.empty((pairs, grams)),
            np.empty((rank, rank, grams)),
            np.empty(max(*widths, len(shape))),
            np.empty((6, longest + 1)),
        )

    def sweep(
        self, state: Floats, ridges: Floats, progress: Floats, *, rough: bool, filled: bool = False
    ) -> Floats:
        """Update `state` in place, and give each start's relative error.

        A `rough` sweep multiplies in single precision. A `filled` one takes gaps for zeros.
        """
        count, loops, bounds = len(state), self.loops, self.bounds
        pairs = (self.no_pairs if filled else self.pairs)[:count]
        stacks = (state, pairs) if pairs.shape[1] else (state,)
        if pairs.shape[1]:
            loops.pair_up(state, pairs)
        for own in (0, 1):
            for k, stack in enumerate(stacks):
                rows, matrix = count * stack.shape[1], (self.singles if rough else self.matrices)[k]
                products = self.single_products if rough else self.products[k]
                other, out = products[1 - own][:rows], products[own][:rows]
                loops.spread(stack, bounds, *self.sides[1 - own], other)
                np.matmul(other, matrix if own else matrix.T, out=out)
                if rough:
                    self.products[k][own][:rows] = out
            loops.update(
                state, pairs, bounds, *self.sides[own], self.products[0][own],
                self.products[1][own], self.constraints, ridges, progress, self.errors, self.work,
            )  # fmt: skip
        return self.errors[:count]
