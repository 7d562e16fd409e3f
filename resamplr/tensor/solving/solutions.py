"""From an array to the best of its starts, in a fixed form and with the evidence on it."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from resamplr import ModelError
from resamplr.extend.arrays import Bools, Floats, Ints, blas_for
from resamplr.extend.checks import check_limit, plural
from resamplr.tensor.data.labelled import Tensor, observed_slices
from resamplr.tensor.solving.contractions import reconstruct
from resamplr.tensor.solving.engines import ENGINES
from resamplr.tensor.solving.factors import (
    Factors,
    congruence,
    consistency_of,
    cosines,
    match,
    unit_columns,
)
from resamplr.tensor.solving.preparation import Preparation
from resamplr.tensor.solving.settings import ParafacSettings
from resamplr.tensor.solving.solver import Problem

DEGENERATE = -0.85
_SAME_SOLUTION = 0.99
_SINGULAR = 1e-8
_NOISELESS = 1e-4
_LARGEST_CORE = 10_000_000


@dataclass(frozen=True, eq=False)
class Starts:
    """How each start ended. `fms_min` is its worst component's match with the best start."""

    errors: Floats
    iterations: Ints
    converged: Bools
    degeneracy: Floats
    fms_min: Floats

    def columns(self) -> dict[str, Floats]:
        """The columns of `collect_starts`."""
        numbers = np.arange(len(self.errors))
        return {
            "start": numbers + 1,
            "relative_error": self.errors,
            "iterations": self.iterations,
            "converged": self.converged,
            "degeneracy": self.degeneracy,
            "degenerate": self.degeneracy < DEGENERATE,
            "fms_min": self.fms_min,
            "best": numbers == self.errors.argmin(),
        }


@dataclass(frozen=True, eq=False)
class Solution:
    """The best start's model, without the data. It is not `identified` if the rank is too high."""

    model: Factors
    starts: Starts
    identified: bool
    core_consistency: float = math.nan
    cv_rmse: float = math.nan

    @property
    def best(self) -> int:
        """Which start fitted best."""
        return int(self.starts.errors.argmin())

    @property
    def explained_variance(self) -> float:
        """The share of the observed cells' sum of squares that the model accounts for."""
        return float(1 - self.starts.errors[self.best] ** 2)

    @property
    def degeneracy(self) -> float:
        """The lowest product of cosines between two components."""
        return float(self.starts.degeneracy[self.best])

    @property
    def start_agreement(self) -> float:
        """The share of starts that found the same components as the best."""
        return float(np.mean(self.starts.fms_min > _SAME_SOLUTION))

    def remarks(self) -> list[str]:
        """What the user should know of this solution."""
        rank, found = len(self.model.weights), []
        if not self.identified:
            found.append(f"Rank {rank} is too high for the data: its components are not unique.")
        elif self.degeneracy < DEGENERATE:
            found.append(
                f"Rank {rank} is degenerate: two components cancel each other, so it may be too "
                "high."
            )
        if not self.starts.converged[self.best]:
            found.append(
                f"At rank {rank} the best start did not converge. Raise `max_iter`, or lower the "
                "rank."
            )
        if unseen := sum(int(np.isnan(factor[:, 0]).sum()) for factor in self.model.factors):
            found.append(
                f"The fit saw no cell of {plural(unseen, 'slice')}, whose loadings are missing."
            )
        return found


def decompose(spec: ParafacSettings, x: Tensor, seed: int) -> tuple[Preparation, Solution]:
    """Centre, scale and fit a tensor."""
    rank, shape = int(spec.rank), x.shape
    center, scale, non_negative = spec.modes_in(x)
    gaps = np.isnan(x.values)
    work = max(
        x.values.size // max(shape) * (rank if gaps.any() else 1),
        int(spec.n_init) * (sum(shape) + rank),
    )
    check_limit(
        "cells", rank * work, what="The working arrays of this fit", fix="Lower `rank` or `n_init`"
    )
    preparation = Preparation.learn(x.values, center, scale)
    values = preparation.apply(x.values)
    filled = np.where(gaps, 0, values)
    largest = np.abs(filled).max()
    if largest <= 1e-14 * np.abs(x.values / preparation.scales).max(initial=0, where=~gaps):
        raise ModelError(
            f"There is nothing to fit: every observed cell is 0{' once centred' if center else ''}."
        )
    with (
        blas_for(2.0 * filled.size * rank * spec.n_init),
        np.errstate(over="ignore", invalid="ignore"),
    ):
        filled /= largest
        filled /= (norm := np.linalg.norm(filled))
        problem = Problem(
            filled, ~gaps if gaps.any() else None, non_negative, int(spec.max_iter), spec.tol
        )
        run = partial(ENGINES[spec.engine], problem, int(spec.n_init), np.random.default_rng(seed))
        runs = run(rank)
        ends = [[factor[k].T for factor in runs.factors] for k in range(len(runs.errors))]
        best = ends[runs.errors.argmin()]
        starts = Starts(
            *runs[1:],
            np.array([congruence(end, end).min() for end in ends]),
            np.array([match(best, end)[0].min() for end in ends]),
        )
        model = _standard_form(best, norm * largest, non_negative)
        identified = _is_identified(model, gaps.size - int(gaps.sum()))
        if identified and rank > 1 and (error := runs.errors.min()) < _NOISELESS:
            # With no noise to fit, a surplus component shares a real one, and would look stable.
            identified = bool(run(rank - 1).errors.min() > max(2 * error, _NOISELESS / 10))
        consistency = (
            consistency_of(model, values) if rank ** len(shape) <= _LARGEST_CORE else math.nan
        )
    for factor, observed in zip(
        model.factors, observed_slices(x.values) if gaps.any() else (), strict=False
    ):
        factor[~observed] = np.nan
    return preparation, Solution(model, starts, identified, consistency)


def held_out_error(spec: ParafacSettings, x: Tensor, share: float, seed: int) -> float:
    """The error on some cells of a fresh fit, whose tensor has those cells blanked out."""
    observed = np.flatnonzero(~np.isnan(x.values))
    count = min(math.ceil(share * len(observed)), len(observed) - 1)
    cells = np.random.default_rng([seed, 1]).choice(observed, count, replace=False)
    blanked = x.values.copy()
    blanked.flat[cells] = np.nan
    preparation, solution = decompose(spec, replace(x, values=blanked), seed)
    errors = preparation.undo(reconstruct(*solution.model)).flat[cells] - x.values.flat[cells]
    known = errors[~np.isnan(errors)]
    return float(np.sqrt(np.mean(known**2))) if len(known) else math.nan


def _standard_form(factors: list[Floats], size: float, non_negative: list[bool]) -> Factors:
    """Loadings of length 1, heaviest component first, mostly positive in all modes but one.

    That one is the first mode that may be negative.
    """
    weights = size * np.prod([np.linalg.norm(factor, axis=0) for factor in factors], axis=0)
    order = np.argsort(-weights, kind="stable")
    units = [unit_columns(factor)[:, order] for factor in factors]
    free = [unit for unit, clipped in zip(units, non_negative, strict=True) if not clipped]
    for unit in free[1:]:
        signs = np.where((unit * np.abs(unit)).sum(axis=0) < 0, -1, 1)
        unit *= signs
        free[0] *= signs
    return Factors(weights[order], units)


def _is_identified(model: Factors, cells: int) -> bool:
    """False if a component is empty, or a mode's loadings could change and the fit would not."""
    weights, factors = model
    if len(weights) * (sum(map(len, factors)) - len(factors) + 1) > cells:
        return False
    grams = [cosines(factor, factor) for factor in factors]
    others = [np.prod(grams[:k] + grams[k + 1 :], axis=0) for k in range(len(grams))]
    return bool(weights[-1] > 1e-6 * weights[0] and np.linalg.eigvalsh(others).min() > _SINGULAR)
