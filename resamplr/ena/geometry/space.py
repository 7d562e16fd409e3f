"""The geometry of a model: normalising, placing nodes and completing the axes."""

from dataclasses import dataclass

import numpy as np

from resamplr import DataError
from resamplr.extend.arrays import Bools, Floats

NULL_SHARE = 1e-12
"""A direction with less than this share of the variance is rounding error."""


@dataclass(frozen=True, eq=False)
class Scaling:
    """How counts become networks, with all that was learned from the training units.

    `reference` is the divisor for "none", and the mean direction for "line". `fill` is the network
    of an empty unit: zero, the mean of the others, or NaN if it is dropped.
    """

    normalize: str
    reference: Floats
    fill: Floats

    @classmethod
    def learn(cls, counts: Floats, normalize: str, empty: str, convention: str) -> "Scaling":
        """From the counts of the training units."""
        used = counts[counts.any(axis=1)]
        if len(used) < (2 if empty != "keep" else 1) or len(counts) < 2:
            raise DataError(
                f"Only {len(used)} of the {len(counts):,} units have any edge, too few to fit.\n"
                "Use a longer window, larger units or commoner codes."
            )
        reference = np.ones(())
        if normalize == "none":
            reference = (lengths(used) if convention == "rena" else used).max()
        elif normalize == "line":
            reference = unit_rows(unit_rows(used).mean(axis=0))
        fill = np.full(counts.shape[1], np.nan if empty == "drop" else 0.0)
        if empty == "recenter":
            fill = cls(normalize, reference, fill).apply(used)[0].mean(axis=0)
        return cls(normalize, reference, fill)

    def apply(self, counts: Floats) -> tuple[Floats, Bools]:
        """The networks of any units, and which of them are empty."""
        x = counts / self.reference if self.normalize == "none" else unit_rows(counts)
        if self.normalize == "line":
            along = (x @ self.reference)[:, None]
            across = x - along * self.reference
            x = self.reference + np.arctan2(lengths(across), along) * unit_rows(across)
        empty = np.asarray(~counts.any(axis=1))
        x[empty] = self.fill
        return x, empty


@dataclass(frozen=True, eq=False)
class Space:
    """A trained space. `axes` and `nodes` have a row for each axis and code, and a column for each
    edge. Positions are measured from `origin`.
    """

    scaling: Scaling
    convention: str
    incidence: Floats
    origin: Floats
    nodes: Floats
    axes: Floats

    def points(self, x: Floats, axes: int | None = None) -> Floats:
        """Where some networks lie on the first `axes`."""
        return (x - self.origin) @ self.axes[:axes].T

    def centroids(self, x: Floats, empty: Bools, axes: int | None = None) -> Floats:
        """Where their nodes would put them."""
        weights = node_weights(x, empty, self.incidence, self.convention)
        return weights @ (self.nodes @ self.axes[:axes].T)


def lengths(rows: Floats) -> Floats:
    """The length of each row, as a column."""
    return np.sqrt(np.einsum("...j,...j->...", rows, rows))[..., None]


def unit_rows(rows: Floats) -> Floats:
    """Each row at length 1; rows of zeros stay so."""
    size = lengths(rows)
    return rows / np.where(size > 0, size, 1)


def node_weights(x: Floats, empty: Bools, incidence: Floats, convention: str) -> Floats:
    """Units by codes: how much each network pulls on each node."""
    weights = x @ incidence
    if convention == "rena":
        weights /= np.where(empty, np.inf, np.abs(weights).sum(axis=1))[:, None]
    return weights


def principal(rows: Floats, total: float | None = None) -> tuple[Floats, Floats]:
    """The sums of squares along the principal directions, falling, and those directions as rows.

    Directions that are null beside `total` are left out. Each one's largest entry is positive.
    """
    if len(rows) < rows.shape[1]:
        _, singular, directions = np.linalg.svd(rows, full_matrices=False)
        squares = singular**2
    else:
        squares, vectors = np.linalg.eigh(rows.T @ rows)
        squares, directions = squares[::-1], vectors.T[::-1]
    kept = squares > NULL_SHARE * (squares.sum() if total is None else total)
    directions = directions[kept]
    largest = np.abs(directions).round(9).argmax(axis=1)
    signs = np.sign(directions[np.arange(len(directions)), largest])
    return squares[kept], directions * signs[:, None]


def complete(centred: Floats, leading: Floats, convention: str) -> Floats:
    """The leading axes, followed by the principal directions of what they leave."""
    left = centred
    if len(leading):
        scores = centred @ leading.T
        slopes = leading if convention == "rena" else np.linalg.pinv(scores, rtol=1e-10) @ centred
        left = centred - scores @ slopes
    rest = principal(left, float(np.vdot(centred, centred)))[1]
    return np.vstack([leading, unit_rows(rest - rest @ leading.T @ leading)])
