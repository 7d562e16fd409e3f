"""PARAFAC: its settings, and its solution in a fixed form."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from resamplr import ArgumentError
from resamplr.extend.arrays import Bools, Floats
from resamplr.extend.checks import check_choice
from resamplr.tensor.data.labelled import Tensor
from resamplr.tensor.solving.engines import ENGINES
from resamplr.tensor.solving.factors import Factors, consistency_of, cosines, unit_columns
from resamplr.tensor.solving.settings import Modes, Settings
from resamplr.tensor.solving.solutions import Solution, Starts
from resamplr.tensor.solving.solver import Problem

_SINGULAR = 1e-8
_LARGEST_CORE = 10_000_000


@dataclass(frozen=True, eq=False, repr=False)
class ParafacSettings(Settings):
    """The settings of a PARAFAC model; see `parafac`."""

    non_negative: bool | Modes
    engine: str
    unimodal: Modes | None = None

    def title(self) -> str:
        return "PARAFAC"

    def check(self) -> None:
        super().check()
        check_choice(self.engine, ENGINES, arg="engine")
        if self.unimodal is True:
            raise ArgumentError('`unimodal` needs a mode, not True. Write, say, unimodal="time".')

    def clipped(self, x: Tensor) -> list[int]:
        everywhere = self.non_negative is True or self.non_negative is np.True_
        listed = range(len(x.axes)) if everywhere else self.axes(x, "non_negative")
        return sorted({*listed, *self.axes(x, "unimodal")})

    def solve(
        self, x: Tensor, unit: Floats, observed: Bools | None, size: float, seed: int
    ) -> Solution:
        rank, clipped = int(self.rank), [k in self.clipped(x) for k in range(unit.ndim)]
        peaked = self.axes(x, "unimodal")
        for mode in (x.axes[k] for k in peaked):
            mode.check_ordered()
        problem = Problem(unit, observed, clipped, int(self.max_iter), float(self.tol), peaked)
        run = partial(ENGINES[self.engine], problem, int(self.n_init), np.random.default_rng(seed))
        runs = run(rank)
        starts = Starts.of(*runs, None if observed is None else observed.astype(float))
        model = standard_form([f[runs.errors.argmin()].T for f in runs.factors], size, clipped)
        cells = unit.size if observed is None else int(observed.sum())
        identified = _is_identified(model, cells) and not self.is_surplus(
            runs.errors.min(), lambda: run(rank - 1).errors.min()
        )
        values = size * (unit if observed is None else np.where(observed, unit, np.nan))
        small = rank**unit.ndim <= _LARGEST_CORE
        return Solution(
            model, starts, identified, consistency_of(model, values) if small else math.nan
        )


def standard_form(factors: list[Floats], size: float, non_negative: list[bool]) -> Factors:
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
