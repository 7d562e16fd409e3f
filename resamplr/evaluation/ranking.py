"""Putting candidates in order by one metric."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from resamplr.core.arrays import Floats, Ints


def as_losses(scores: Floats, direction: str) -> Floats:
    """A metric's scores, turned so that less is better."""
    return np.abs(scores) if direction == "zero" else -scores if direction == "maximize" else scores


class Standings(NamedTuple):
    """Each candidate's summary of one metric."""

    mean: Floats
    n: Ints
    std_err: Floats
    direction: str
    eliminated: Collection[int] = ()

    @property
    def losses(self) -> Floats:
        """The means, turned so that less is better."""
        return as_losses(self.mean, self.direction)

    def best_first(self) -> Ints:
        """The positions of those not eliminated, from best to worst. Ties keep their order.

        A mean over fewer splits may lack the hardest ones, so it ranks below the fuller means.
        """
        order = np.lexsort((self.losses, self.n < self.n.max()))
        return order[~np.isin(order, list(self.eliminated))]
