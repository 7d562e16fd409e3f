"""Kernels on standardised rows, and the matrices of them that a split's candidates share."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.errors import ModelError
from resamplr.core.least_squares import deviations, varies
from resamplr.core.limits import LIMITS
from resamplr.formula.design import Design, Predictors
from resamplr.models.sample import Sample

KERNELS = ("rbf", "poly", "linear", "sigmoid")
_MOST_CELLS = 40_000_000  # past this, libsvm's own cache of rows serves as well


@dataclass(frozen=True, eq=False)
class Scaling:
    """Each column's mean and deviation. Sparse rows are only divided, so that they stay sparse."""

    centre: Floats
    scale: Floats
    sparse: bool

    @classmethod
    def learn(cls, design: Design) -> Self:
        x = design.predictors
        if not design.is_sparse:
            return cls(x.mean(axis=0), deviations(x, constant=np.inf), False)
        from sklearn.utils.sparsefuncs import mean_variance_axis

        centre, variance = mean_variance_axis(x, axis=0)
        spread = np.sqrt(variance)
        return cls(centre, np.where(varies(spread, centre), spread, np.inf), True)

    def apply(self, design: Design) -> Predictors:
        x = design.predictors
        return x.multiply(1 / self.scale).tocsr() if self.sparse else (x - self.centre) / self.scale


def standardised(sample: Sample) -> tuple[Scaling, Predictors]:
    """What the rows teach, and their predictors as it leaves them."""

    def learn() -> tuple[Scaling, Predictors]:
        scaling = Scaling.learn(sample.design)
        return scaling, scaling.apply(sample.design)

    return sample.shared("standardised", learn)


@dataclass(frozen=True)
class Kernel:
    """A kernel, in libsvm's terms."""

    name: str
    gamma: float
    degree: int
    coef0: float

    def between(self, first: Predictors, second: Predictors) -> Floats:
        """Its value for each row of one with each row of the other."""
        return self._of(self._base(first, second))

    def matrix(self, sample: Sample) -> Floats | None:
        """Its value for all pairs of training rows, unless that would take too much memory.

        Three such matrices may be held at once: this, its distances, and a part to calibrate on.
        """
        if len(sample.y) ** 2 > min(LIMITS["cells"] // 3, _MOST_CELLS):
            return None
        x = standardised(sample)[1]
        base = sample.shared("kernel's base", lambda: self._base(x, x), self.name == "rbf")
        return sample.shared("kernel", lambda: self._of(base), self)

    def _base(self, first: Predictors, second: Predictors) -> Floats:
        """Squared distances or inner products, which no setting changes."""
        from sklearn.metrics.pairwise import euclidean_distances
        from sklearn.utils.extmath import safe_sparse_dot

        if self.name == "rbf":
            return euclidean_distances(first, second, squared=True)
        return safe_sparse_dot(first, second.T, dense_output=True)

    def _of(self, base: Floats) -> Floats:
        if self.name == "linear":
            return base
        if self.name == "rbf":
            values = base * -self.gamma
            return np.exp(values, out=values)
        values = base * self.gamma
        values += self.coef0
        if self.name == "sigmoid":
            return np.tanh(values, out=values)
        largest = max(values.max(), -values.min(), 1)
        if self.degree * np.log2(largest) > 1_000:
            raise ModelError(
                f"A polynomial kernel of degree {self.degree} overflows on these rows.\n"
                "Lower `degree` or `scale_factor`."
            )
        values **= self.degree
        return values
