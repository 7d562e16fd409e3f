"""The two ways to run a set of random starts: our batched solver, and tensorly."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.errors import ModelError
from resamplr.tensor.contractions import reconstruct
from resamplr.tensor.solver import RIDGE, Problem, Runs, solve_batched

_TIED = 1e-5
_SETTLED_SHARE = 0.8
_PROBES, _RETRIES = 64, 6


def run_batched(problem: Problem, rank: int, count: int, rng: np.random.Generator) -> Runs:
    """All the starts at once. If they disagree, the best gets a second round."""
    runs = solve_batched(problem, _draw(problem, rank, count, rng))
    best = runs.errors.argmin()
    if rank == 1 or np.mean(runs.errors < runs.errors[best] + _TIED) >= _SETTLED_SHARE:
        return runs
    again = _replace_weakest(problem, [factor[best] for factor in runs.factors], rng)
    if again.errors[k := again.errors.argmin()] < runs.errors[best] - 10 * problem.tol:
        for factor, better in zip(runs.factors, again.factors, strict=True):
            factor[best] = better[k]
        runs.errors[best], runs.converged[best] = again.errors[k], again.converged[k]
        runs.iterations[best] += again.iterations[k]
    return runs


def _replace_weakest(problem: Problem, rows: list[Floats], rng: np.random.Generator) -> Runs:
    """Local minima mostly differ in their weakest component, and single components are cheap.

    So fit many to what the other components leave, and go on from the few that explain most.
    """
    gram = np.prod([row @ row.T for row in rows], axis=0)
    weakest = np.linalg.pinv(gram, hermitian=True).diagonal().argmax()
    left = problem.values - reconstruct(np.arange(len(gram)) != weakest, [row.T for row in rows])
    if problem.observed is not None:
        left *= problem.observed
    size = np.linalg.norm(left) + RIDGE
    rough = Problem(left / size, None, problem.non_negative, max_iter=25, tol=1e-5, damping=())
    probes = solve_batched(rough, _draw(rough, 1, _PROBES, rng))
    chosen = np.argsort(probes.errors)[:_RETRIES]
    starts = [np.repeat(row[None], _RETRIES, axis=0) for row in rows]
    for start, probe in zip(starts, probes.factors, strict=True):
        start[:, weakest] = probe[chosen, 0] * size ** (1 / len(rows))
    return solve_batched(replace(problem, damping=()), starts)


def run_tensorly(problem: Problem, rank: int, count: int, rng: np.random.Generator) -> Runs:
    """One start after another. tensorly reads the cells under its mask, so they hold zeros."""
    from tensorly import decomposition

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


ENGINES: dict[str, Callable[[Problem, int, int, np.random.Generator], Runs]] = {
    "batched": run_batched,
    "tensorly": run_tensorly,
}
