"""What an engine says about each of its training rows."""

from typing import NamedTuple

import numpy as np

from resamplr.core.arrays import Bools, Floats, Ints
from resamplr.core.data.frames import Values


class Scores(NamedTuple):
    """What robust standard errors are made from.

    `values` has each training row's part of the gradient, and `bread` is the inverse of the
    information. Their columns are the rows `kept` of `tidy`, of which the first may be an
    `intercept`. Tests have `df` degrees of freedom, and `clustered` is the default `vcov` for
    clusters. For leverages, `basis` holds q = x @ root, root (with root @ root.T = bread), the
    working weights, and the residuals by which x is multiplied in `values`.
    """

    values: Floats
    bread: Floats
    kept: Ints
    intercept: bool = False
    df: float = np.inf
    clustered: str = "HC0"
    basis: tuple[Floats, Floats, Floats, Floats] | None = None

    def take(self, rows: Bools) -> "Scores":
        """Some of the rows."""
        own = self.basis
        basis = own and (own[0][rows], own[1], own[2][rows], own[3][rows])
        return self._replace(values=self.values[rows], basis=basis)


class Influence(NamedTuple):
    """For each training row: the linear predictor, a residual, and that residual over its own
    deviation; and if the model has them, the leverage, sigma without it, and Cook's distance.
    """

    fitted: Floats
    residual: Floats
    standardised: Floats
    hat: Floats | None = None
    sigma: Floats | None = None
    cooksd: Floats | None = None

    def columns(self) -> dict[str, Values]:
        """Under broom's names."""
        names = (".hat", ".sigma", ".cooksd", ".std.resid")
        values = (self.hat, self.sigma, self.cooksd, self.standardised)
        return {name: own for name, own in zip(names, values, strict=True) if own is not None}
