"""What all the models of a tensor share: their settings, and the steps around the solving."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from resamplr import ArgumentError, ModelError
from resamplr.extend.arrays import Bools, Floats, blas_for
from resamplr.extend.checks import check_count, check_limit, check_number, check_prop, shown
from resamplr.extend.models import Model
from resamplr.tensor.data.labelled import Tensor, observed_slices
from resamplr.tensor.solving.preparation import Preparation
from resamplr.tensor.solving.solutions import Solution

Modes: TypeAlias = str | int | Sequence[str | int]

_NOISELESS = 1e-4


@dataclass(frozen=True, eq=False, repr=False)
class Settings(Model):
    """A model of a tensor. A subclass says how to `solve` it."""

    rank: int
    n_init: int
    center: Modes | None
    scale: str | int | None
    holdout: float | None
    max_iter: int
    tol: float

    def __post_init__(self) -> None:
        for name, value in self.settings().items():  # settings are hashed
            if isinstance(value, list):
                object.__setattr__(self, name, tuple(value))
        super().__post_init__()

    @abstractmethod
    def solve(
        self, x: Tensor, unit: Floats, observed: Bools | None, size: float, seed: int
    ) -> Solution:
        """Fit `size` times `unit`, an array of norm 1 that is 0 where it is not `observed`."""

    def largest_rank(self) -> int:
        """The most components that any mode has."""
        return check_count(self.rank, arg="rank")

    def check(self) -> None:
        self.largest_rank()
        for name in ("n_init", "max_iter"):
            check_count(getattr(self, name), arg=name)
        check_number(self.tol, arg="tol", minimum=1e-15, maximum=1)
        if self.holdout is not None:
            check_prop(self.holdout, arg="holdout")
        for name in ("center", "scale"):
            if getattr(self, name) is True:
                raise ArgumentError(f"`{name}` needs a mode, not True. Write, say, {name}=0.")
        if len(_listed(self.scale)) > 1:
            raise ArgumentError(
                f"`scale` takes one mode, not {shown(self.scale)}: each would undo the other."
            )

    def axes(self, x: Tensor, setting: str) -> list[int]:
        """The positions of the modes that a setting names."""
        return sorted({x.axis(mode, arg=setting) for mode in _listed(getattr(self, setting))})

    def clipped(self, x: Tensor) -> list[int]:
        """The modes whose loadings cannot be negative."""
        return []

    def modes_in(self, x: Tensor) -> tuple[list[int], int | None]:
        """The modes to centre across and the one to scale within, if the settings suit `x`."""
        center, scale, clipped = self.axes(x, "center"), self.axes(x, "scale"), self.clipped(x)
        if both := [x.modes[k] for k in center if k in clipped]:
            raise ArgumentError(
                f"Centring across {both[0]!r} makes its loadings sum to 0, so they cannot be "
                "non-negative.\nDrop `center`, or list only the other modes in `non_negative`."
            )
        return center, scale[0] if scale else None

    def is_surplus(self, error: float, error_below: Callable[[], float]) -> bool:
        """Whether a component fewer fits as well, where there is no noise to fit.

        A surplus component then shares a real one, and would look stable.
        """
        exact = self.largest_rank() > 1 and error < _NOISELESS
        return bool(exact and error_below() <= max(2 * error, _NOISELESS / 10))

    def decompose(self, x: Tensor, seed: int) -> tuple[Preparation, Solution]:
        """Centre, scale and fit a tensor."""
        rank, shape, gaps = self.largest_rank(), x.shape, np.isnan(x.values)
        center, scale = self.modes_in(x)
        work = max(
            max(x.values.size // max(shape), *shape) * (rank if gaps.any() else 1),
            int(self.n_init) * (sum(shape) + rank),
        )
        what, fix = "The working arrays of this fit", "Lower `rank` or `n_init`"
        check_limit("cells", rank * work, what=what, fix=fix)
        preparation = Preparation.learn(x.values, center, scale)
        unit = np.where(gaps, 0, preparation.apply(x.values))
        largest = np.abs(unit).max()
        if largest <= 1e-14 * np.abs(x.values / preparation.scales).max(initial=0, where=~gaps):
            once = " once centred" if center else ""
            raise ModelError(f"There is nothing to fit: every observed cell is 0{once}.")
        with (
            blas_for(2.0 * unit.size * rank * self.n_init),
            np.errstate(over="ignore", invalid="ignore"),
        ):
            unit /= largest
            unit /= (norm := np.linalg.norm(unit))
            solution = self.solve(x, unit, ~gaps if gaps.any() else None, norm * largest, seed)
        if gaps.any():
            for factor, seen in zip(solution.model.factors, observed_slices(x.values), strict=True):
                factor[~seen] = np.nan
        return preparation, solution

    def held_out_error(self, x: Tensor, share: float, seed: int) -> float:
        """The error on some cells of a fresh fit, whose tensor has those cells blanked out."""
        observed = np.flatnonzero(~np.isnan(x.values))
        count = min(math.ceil(share * len(observed)), len(observed) - 1)
        cells = np.random.default_rng([seed, 1]).choice(observed, count, replace=False)
        blanked = x.values.copy()
        blanked.flat[cells] = np.nan
        preparation, solution = self.decompose(replace(x, values=blanked), seed)
        errors = preparation.undo(solution.array()).flat[cells] - x.values.flat[cells]
        known = errors[~np.isnan(errors)]
        return float(np.sqrt(np.mean(known**2))) if len(known) else math.nan


def _listed(modes: object) -> Sequence[object]:
    if modes is None or modes is False or modes is np.False_:
        return []
    return modes if isinstance(modes, list | tuple | range) else [modes]
