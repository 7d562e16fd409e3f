"""How far a mixed model's linear predictor may be off, in its coefficients and its effects."""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Self

import numpy as np
from scipy import sparse

from resamplr.core.arrays import Floats, Ints, row_blocks
from resamplr.formula.design import Design
from resamplr.models.mixed.cholesky import SparseCholesky
from resamplr.models.mixed.structure import Structure, rows_of


@dataclass(frozen=True, eq=False)
class Precision:
    """What the training rows tell of the spherical effects u.

    Λ'Z'WZΛ has its `entries` at `rows` and `columns`, and `shifts` is how far u moves to make up
    for an error in each coefficient. Each grouping factor has a shape, the `positions` of its terms
    in a design, the root of their relative covariance, and the first unknown of each level.
    """

    rows: Ints
    columns: Ints
    entries: Floats
    shifts: Floats
    shapes: tuple[tuple[int, int], ...]
    positions: tuple[tuple[int, ...], ...]
    roots: tuple[Floats, ...]
    firsts: tuple[Ints, ...]

    @classmethod
    def learn(cls, structure: Structure, x: Floats, weights: Floats) -> Self:
        """At the structure's `theta`, from the rows' fixed effects and working weights."""
        entries, factors = structure.spherical(structure.products @ weights), structure.factors
        structure.cholesky.factorise(entries)
        return cls(
            structure.rows,
            structure.columns,
            entries,
            structure.cholesky.solve(structure.lam_t @ (structure.zt @ (x * weights[:, None]))),
            tuple((f.levels, f.width) for f in factors),
            tuple(tuple(map(structure.terms.index, f.terms)) for f in factors),
            tuple(f.basis @ own for f, own in zip(factors, structure.triangles, strict=True)),
            tuple(structure.starts[i] + f.width * f.first for i, f in enumerate(factors)),
        )

    def variances(self, new: Design, x: Floats, covariance: Floats, scale: float) -> Floats:
        """For rows with the fixed effects `x`, whose coefficients have this `covariance`.

        The effects of levels that were never seen are left out.
        """
        values, columns = [], []
        for positions, root, first in zip(self.positions, self.roots, self.firsts, strict=True):
            groups = [new.groups[position] for position in positions]
            codes = groups[0].codes[:, None]
            values.append(np.hstack([group.x for group in groups]) @ root * (codes >= 0))
            columns.append(first[codes] + np.arange(len(root)))
        left = x - rows_of(values, columns, len(self.shifts)) @ self.shifts
        conditional = self._conditional(np.hstack(values), np.hstack(columns))
        return np.einsum("ij,ij->i", left @ covariance, left) + scale**2 * conditional

    def _conditional(self, values: Floats, columns: Ints) -> Floats:
        """Each row's quadratic form in the inverse. Only levels that never met need a solve."""
        cholesky = SparseCholesky(self.rows, self.columns, list(self.shapes))
        cholesky.factorise(self.entries)
        places, shape = (self.rows, self.columns), (cholesky.size,) * 2
        known = sparse.csr_array((cholesky.inverse_entries(), places), shape)
        met = sparse.csr_array((np.ones(len(self.rows)), places), shape)
        found = np.zeros(len(values))
        for a, b in combinations_with_replacement(range(values.shape[1]), 2):
            pair = columns[:, a], columns[:, b]
            inverse, unmet = known[pair], np.flatnonzero(met[pair] == 0)
            inverse[unmet] = _solved(cholesky, pair[0][unmet], pair[1][unmet])
            found += (1 if a == b else 2) * values[:, a] * values[:, b] * inverse
        return found


def _solved(cholesky: SparseCholesky, rows: Ints, columns: Ints) -> Floats:
    """Some entries of the inverse, by one solve for each distinct column."""
    (distinct, codes), found = np.unique(columns, return_inverse=True), np.empty(len(rows))
    for part in row_blocks(len(distinct), cholesky.size):
        block = cholesky.solve((np.arange(cholesky.size)[:, None] == distinct[part]).astype(float))
        own = (codes >= part.start) & (codes < part.stop)
        found[own] = block[rows[own], codes[own] - part.start]
    return found
