"""The terms of a MARS model: products of hinges."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.formula.design import INTERCEPT


class Hinge(NamedTuple):
    """How far a `column` is above (`side` 1) or below (-1) a `knot`. Side 0 is the column."""

    column: int
    side: int
    knot: float

    def of(self, x: Floats) -> Floats:
        values = x[:, self.column]
        return np.maximum(self.side * (values - self.knot), 0) if self.side else values

    def label(self, names: Sequence[str]) -> str:
        name = names[self.column]
        return (name, f"h({name}-{self.knot:g})", f"h({self.knot:g}-{name})")[self.side]


Term: TypeAlias = tuple[Hinge, ...]


def label(term: Term, names: Sequence[str]) -> str:
    """earth's name for a term."""
    return "*".join(hinge.label(names) for hinge in sorted(term)) or INTERCEPT


def basis(terms: Sequence[Term], x: Floats) -> Floats:
    """A column for each term."""
    columns = np.ones((len(terms), len(x)))
    for column, term in zip(columns, terms, strict=True):
        for hinge in term:
            column *= hinge.of(x)
    return columns.T


def gcv(rss: Floats | float, terms: Floats | int, rows: int, penalty: float) -> Floats:
    """Generalised cross-validation's estimate of the squared error. A knot costs `penalty`."""
    used = 0 if penalty == -1 else (terms + penalty * (terms - 1) / 2) / rows
    return np.where(used < 1, rss / (rows * np.maximum(1 - used, 1e-100) ** 2), np.inf)
