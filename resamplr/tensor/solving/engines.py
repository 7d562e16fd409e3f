"""The two ways to run a set of random starts: our batched solver, and tensorly."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from resamplr import ModelError
from resamplr.extend.arrays import Floats
from resamplr.tensor.solving.contractions import reconstruct
from resamplr.tensor.solving.solver import RIDGE, Problem, Runs, solve_batched

_TIED = 1e-5
_SETTLED_SHARE = 0.8
_PROBES, _KEPT_PROBES, _COPIES = 48, 4, 6


def run_batched(problem: Problem, count: int, rng: np.random.Generator, rank: int) -> Runs:
    """All the starts at once. If they disagree, the best gets a second round."""
    runs = solve_batched(problem, _draw(problem, rank, count, rng), damped=True)
    best = runs.errors.argmin()
    if rank == 1 or np.mean(runs.errors < runs.errors[best] + _TIED) >= _SETTLED_SHARE:
        return runs
    rematch = replace(problem, to_beat=runs.errors[best])
    again = _replace_weakest(rematch, [factor[best] for factor in runs.factors], rng)
    if again.errors[k := again.errors.argmin()] < runs.errors[best] - 10 * problem.tol:
        for factor, better in zip(runs.factors, again.factors, strict=True):
            factor[best] = better[k]
        runs.errors[best], runs.converged[best] = again.errors[k], again.converged[k]
        runs.iterations[best] += again.iterations[k]
    return runs


def _replace_weakest(problem: Problem, rows: list[Floats], rng: np.random.Generator) -> Runs:
    """Local minima mostly differ in their weakest component, so go on with others in its place.

    Some are the best of many single components fitted to what the rest leave. The others are
    blurred copies of the rest, since a weak component can hide beside a strong one.
    """
    gram = np.prod([row @ row.T for row in rows], axis=0)
    weakest = np.linalg.pinv(gram, hermitian=True).diagonal().argmax()
    rest = np.arange(len(gram)) != weakest
    left = problem.values - reconstruct(rest, [row.T for row in rows])
    if problem.observed is not None:
        left *= problem.observed
    size = np.linalg.norm(left) + RIDGE
    rough = Problem(left / size, None, problem.non_negative, 20, 1e-5, problem.unimodal)
    probes = solve_batched(rough, _draw(rough, 1, _PROBES, rng))
    chosen = np.argsort(probes.errors)[:_KEPT_PROBES]
    copied = np.resize([k for k in np.argsort(-gram.diagonal()) if rest[k]], _COPIES)
    starts = [np.repeat(row[None], _KEPT_PROBES + _COPIES, axis=0) for row in rows]
    blurs = _draw(problem, 1, _COPIES, rng)
    for start, row, probe, blur in zip(starts, rows, probes.factors, blurs, strict=True):
        copies = row[copied] + 0.7 * np.linalg.norm(row[copied], axis=1)[:, None] * blur[:, 0]
        start[:, weakest] = np.vstack([probe[chosen, 0] * size ** (1 / len(rows)), 0.3 * copies])
    return solve_batched(problem, starts)


def run_tensorly(problem: Problem, count: int, rng: np.random.Generator, rank: int) -> Runs:
    """One start after another. tensorly reads the cells under its mask, so they hold zeros."""
    from tensorly import decomposition

    if problem.unimodal:
        raise ModelError('Unimodal loadings need engine="batched".')
    options: dict[str, Any] = {"n_iter_max": problem.max_iter, "tol": problem.tol}
    if problem.observed is not None:
        options["mask"] = problem.observed.astype(float)
    if not any(problem.non_negative):
        solve, options["l2_reg"] = decomposition.parafac, RIDGE
    elif problem.observed is None:
        solve = decomposition.non_negative_parafac_hals
        options["nn_modes"] = set(np.flatnonzero(problem.non_negative).tolist())
    elif all(problem.non_negative):
        solve = decomposition.non_negative_parafac
    else:
        raise ModelError(
            "With missing cells, tensorly can make all the modes non-negative, but not only some.\n"
            'Use engine="batched".'
        )
    factors = _draw(problem, rank, count, rng)
    runs = Runs(factors, np.empty(count), np.empty(count, dtype=int), np.empty(count, dtype=bool))
    for k in range(count):
        start = np.ones(rank), [factor[k].T.copy() for factor in factors]
        (weights, found), path = solve(
            problem.values, rank, init=start, return_errors=True, **options
        )
        found[0] = found[0] * weights
        for factor, ended in zip(factors, found, strict=True):
            factor[k] = ended.T
        residuals = (problem.values - reconstruct(np.ones(rank), found)) * options.get("mask", 1)
        runs.errors[k], runs.iterations[k] = np.linalg.norm(residuals), len(path)
        runs.converged[k] = len(path) < problem.max_iter
    return runs


def _draw(problem: Problem, rank: int, count: int, rng: np.random.Generator) -> list[Floats]:
    """Random factors whose model is about as large as the data."""
    return [
        (rng.random if clipped else rng.standard_normal)((count, rank, length)) / np.sqrt(length)
        for length, clipped in zip(problem.values.shape, problem.non_negative, strict=True)
    ]


ENGINES: dict[str, Callable[[Problem, int, np.random.Generator, int], Runs]] = {
    "batched": run_batched,
    "tensorly": run_tensorly,
}
