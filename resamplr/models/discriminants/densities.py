"""One predictor's distribution within each class. Each `log_density` has a row for each class."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.data.columns import Column
from resamplr.core.least_squares import deviations

_GRID = 512
_NEVER_SEEN = 1e-3  # R's stand-in for a share of 0
_BORROWED = 50  # how many values the density of all classes counts for, beside a class's own


def _as_factor(column: Column) -> Column:
    """True and 1 are one level, since a logical with missing values arrives as numbers."""
    return column if column.is_nominal else Column(column.values).as_factor()


@dataclass(frozen=True, eq=False)
class Shares:
    """Each level's share (columns) of each class (rows)."""

    levels: tuple[str, ...]
    shares: Floats

    @classmethod
    def learn(cls, column: Column, codes: Ints, zeros: Ints, laplace: float) -> Self:
        """From some rows' values and classes, and each class's further `zeros`."""
        factor = _as_factor(column).drop_unused()
        factor = factor.recode(("0", "1")) if zeros.any() else factor
        levels = factor.levels
        counts = np.full((len(zeros), len(levels)), laplace)
        counts[:, 0] += zeros
        np.add.at(counts, (codes, factor.values), 1)
        shares = counts / counts.sum(axis=1, keepdims=True)
        return cls(levels, np.where(shares > 0, shares, _NEVER_SEEN))

    def log_density(self, column: Column) -> Floats:
        codes = _as_factor(column).recode(self.levels).values
        return np.where(codes < 0, np.nan, np.log(self.shares)[:, codes])


@dataclass(frozen=True, eq=False)
class Normals:
    """A mean and a deviation for each class."""

    means: Floats
    deviations: Floats

    @classmethod
    def learn(cls, groups: list[Floats], spread: float) -> Self:
        """From each class's values, and the deviation of them all."""
        own = [values.std(ddof=len(values) > 1) for values in groups]
        means = [values.mean() for values in groups]
        return cls(np.c_[means], np.maximum(np.c_[own], _NEVER_SEEN * spread))

    def log_density(self, column: Column) -> Floats:
        scores = (column.values - self.means) / self.deviations
        return -(scores**2) / 2 - np.log(self.deviations)


@dataclass(frozen=True, eq=False)
class Kernels:
    """A kernel density for each class, as heights on a grid. Beyond it, the height at its end."""

    curves: list[tuple[Floats, Floats]]

    @classmethod
    def learn(cls, groups: list[Floats], spread: float, smoothness: float) -> Self:
        """From each class's values, and the deviation of them all."""
        curves = []
        for values in groups:
            deviation = deviations(values, constant=0) > 0 and values.std(ddof=1)
            half_range = float(deviations(np.quantile(values, [0.25, 0.75]), constant=0))
            robust = min(deviation, half_range / 0.67)
            width = smoothness * 0.9 * (robust or deviation or spread) * len(values) ** -0.2
            grid, step = np.linspace(
                values.min() - 3 * width, values.max() + 3 * width, _GRID, retstep=True
            )
            below, part = np.divmod((values - grid[0]) / step, 1)
            cells = np.minimum(below.astype(np.intp), _GRID - 2)
            mass = np.bincount(cells, 1 - part, _GRID) + np.bincount(cells + 1, part, _GRID)
            bell = np.exp(-((np.arange(1 - _GRID, _GRID) * step / width) ** 2) / 2)
            heights = np.convolve(mass, bell, "valid") / (len(values) * bell.sum() * step)
            curves.append((grid, np.maximum(heights, 1e-16 * heights.max())))
        return cls(curves)

    def log_density(self, column: Column) -> Floats:
        return np.log([np.interp(column.values, *curve) for curve in self.curves])


Smoother: TypeAlias = Callable[[list[Floats], float], Normals | Kernels]


@dataclass(frozen=True, eq=False)
class MostlyZero:
    """Each class's `shares` of values that are not 0, and the density of the `rest`.

    A class may have few such values (`counts`), so its density is mixed with that of all classes.
    """

    shares: Floats
    counts: Ints
    rest: Normals | Kernels | None

    @classmethod
    def learn(cls, groups: list[Floats], sizes: Ints, laplace: float, smooth: Smoother) -> Self:
        """From each class's values that are not 0, and its size."""
        counts = np.array([len(values) for values in groups])
        # Equal additions would make every rare word evidence for the smallest class.
        added = laplace + sizes / sizes.mean() / 2
        spread = float(deviations(np.concatenate(groups), constant=0))
        rest = smooth([values for values in groups if len(values)], spread) if spread else None
        return cls((counts + added) / (sizes + 2 * added), counts, rest)

    def log_density(self, column: Column) -> Floats:
        values = column.values
        found = np.where(np.isnan(values), np.nan, np.log1p(-self.shares)[:, None])
        other = np.flatnonzero(np.abs(values) > 0)
        found[:, other] = np.log(self.shares)[:, None]
        if self.rest:
            logs = self.rest.log_density(column.take(other))
            own = np.zeros((len(found), len(other)))
            own[self.counts > 0] = np.exp(logs - logs.max(axis=0))
            own *= self.counts[:, None]
            mixed = own + _BORROWED * own.sum(axis=0) / self.counts.sum()
            found[:, other] += np.log(mixed / (self.counts[:, None] + _BORROWED))
        return found


Density: TypeAlias = Shares | Normals | Kernels | MostlyZero
