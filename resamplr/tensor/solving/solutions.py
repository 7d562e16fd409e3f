"""The best of a model's starts, with the evidence on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from resamplr.extend.arrays import Bools, Floats, Ints
from resamplr.extend.checks import plural
from resamplr.tensor.solving.contractions import reconstruct
from resamplr.tensor.solving.factors import Factors, align, as_cp, best_matching, stacked_congruence

DEGENERATE = -0.85
_SAME_SOLUTION = 0.99


@dataclass(frozen=True, eq=False)
class Starts:
    """How each start ended. `fms_min` is its worst component's match with the best start."""

    errors: Floats
    iterations: Ints
    converged: Bools
    degeneracy: Floats
    fms_min: Floats

    @classmethod
    def of(
        cls,
        ends: Sequence[Floats],
        errors: Floats,
        iterations: Ints,
        converged: Bools,
        seen: Floats | None = None,
    ) -> Self:
        """From factors of the shape (starts, components, slices), judged on the cells `seen`."""
        best = [factor[errors.argmin()] for factor in ends]
        lowest = stacked_congruence(ends, ends, seen).min(axis=(1, 2))
        worst = np.array([best_matching(c)[0].min() for c in stacked_congruence(best, ends, seen)])
        return cls(errors, iterations, converged, lowest, worst)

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
    align = staticmethod(align)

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

    @property
    def loose(self) -> tuple[int, ...]:
        """The modes whose loadings differ from slice to slice, and so cannot be compared."""
        return ()

    def array(self) -> Floats:
        """The model's value for every cell."""
        return reconstruct(*self.model)

    def engine(self) -> object:
        """The model as tensorly holds it."""
        return as_cp(*self.model)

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
