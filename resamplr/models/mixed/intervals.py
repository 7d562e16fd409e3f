"""How far a mixed model's linear predictor may be off, in its coefficients and its effects."""

from itertools import combinations_with_replacement

import numpy as np

from resamplr.core.arrays import Floats, Ints, row_blocks
from resamplr.formula.design import Design
from resamplr.models.mixed.structure import Structure, rows_of


def predictor_variances(
    structure: Structure, new: Design, x: Floats, weighted: Floats, covariance: Floats, scale: float
) -> Floats:
    """For rows with the fixed effects `x`, leaving out the effects of levels never seen.

    `structure` is factorised at the training rows' working weights, and `weighted` is their fixed
    effects times those. `covariance` is the coefficients'. A level's effect makes up for part of
    the coefficients' error, so only the rest of that counts.
    """
    values, columns = _entries(structure, new)
    z = rows_of([values], [columns], structure.size)
    shifts = structure.cholesky.solve(structure.lam_t @ (structure.zt @ weighted))
    left = x - z @ (structure.lam @ shifts)
    conditional = _conditional(structure, values, columns)
    return np.einsum("ij,ij->i", left @ covariance, left) + scale**2 * conditional


def _entries(structure: Structure, new: Design) -> tuple[Floats, Ints]:
    """The new rows' entries of Z, and their columns."""
    values, columns = [], []
    for i, factor in enumerate(structure.factors):
        groups = [new.groups[structure.terms.index(term)] for term in factor.terms]
        codes = groups[0].codes
        values.append(np.hstack([own.x for own in groups]) @ factor.basis * (codes >= 0)[:, None])
        columns.append(structure.unknowns(i, factor.first[codes]))
    return np.hstack(values), np.hstack(columns)


def _conditional(structure: Structure, values: Floats, columns: Ints) -> Floats:
    """The diagonal of ZΛCΛ'Z'. Only levels that never met in training need a solve."""
    entries = structure.effect_covariances(structure.cholesky.inverse_entries())
    known, met = structure.as_matrix(entries), structure.as_matrix(np.ones(len(entries)))
    found = np.zeros(len(values))
    for a, b in combinations_with_replacement(range(values.shape[1]), 2):
        pair = columns[:, a], columns[:, b]
        covariances, unmet = known[pair], np.flatnonzero(met[pair] == 0)
        covariances[unmet] = _solved(structure, pair[0][unmet], pair[1][unmet])
        found += (1 if a == b else 2) * values[:, a] * values[:, b] * covariances
    return found


def _solved(structure: Structure, rows: Ints, columns: Ints) -> Floats:
    """Some entries of ΛCΛ', by one solve for each distinct column."""
    (distinct, codes), found = np.unique(columns, return_inverse=True), np.empty(len(rows))
    for part in row_blocks(len(distinct), structure.size):
        block = structure.lam @ structure.cholesky.solve(structure.lam[distinct[part]].T.toarray())
        own = (codes >= part.start) & (codes < part.stop)
        found[own] = block[rows[own], codes[own] - part.start]
    return found
