"""The random part of a design: its sparse matrix Z, and the relative covariance factor Λ.

As in lme4, the effects are Λu for spherical u, and Λ repeats one triangle for each level of a
term. The free entries of the triangles are `theta`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy import linalg, sparse

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import preview
from resamplr.core.errors import ModelError
from resamplr.core.least_squares import ALIASED_BELOW
from resamplr.formula.design import Design, Group
from resamplr.models.mixed.cholesky import SparseCholesky


@dataclass(frozen=True, eq=False)
class Factor:
    """The terms that share a grouping factor, side by side.

    `x` is their columns times `basis`, which makes those of each term orthonormal, so that no fit
    depends on the units of a slope. `free` marks the entries of its triangle that are estimated.
    `first` has the code here of each level of the terms.
    """

    terms: tuple[Group, ...]
    codes: Ints
    levels: int
    first: Ints
    x: Floats
    basis: Floats
    free: Floats

    @classmethod
    def of(cls, terms: Sequence[Group], rows: Ints) -> "Factor":
        codes, copies = _copies_apart(terms[0], rows)
        bases = [_orthonormalising(term) for term in terms]
        x = np.hstack([term.x @ basis for term, basis in zip(terms, bases, strict=True)])
        free = _diagonal_blocks([np.tri(len(basis)) for basis in bases])
        levels, first = int(copies.sum()), copies.cumsum() - copies
        return cls(tuple(terms), codes, levels, first, x, _diagonal_blocks(bases), free)

    @property
    def width(self) -> int:
        return len(self.free)


@dataclass(frozen=True, eq=False)
class _Block:
    """The `span` of entries of Z'Z for two factors: a small matrix for each pair of levels."""

    one: int
    other: int
    span: slice

    @property
    def copies(self) -> int:
        return 1 if self.one == self.other else 2


class Structure:
    """Z, Λ and the factorisation of Λ'Z'WZΛ + I, at the latest `theta` and weights."""

    def __init__(self, design: Design) -> None:
        self.terms = design.groups
        by_name: dict[str, list[Group]] = {}
        for term in design.groups:
            by_name.setdefault(term.name, []).append(term)
        factors = [Factor.of(terms, design.rows) for terms in by_name.values()]
        self.factors = factors = sorted(factors, key=lambda f: -f.levels * f.width)
        self.starts = np.cumsum([0, *(f.levels * f.width for f in factors)])
        self.size = int(self.starts[-1])
        unknowns = [self._unknowns(i, f.codes) for i, f in enumerate(factors)]
        self.z = rows_of([f.x for f in factors], unknowns, self.size)
        self.zt = self.z.T
        self._lay_out_products()
        self._lay_out_triangles()
        shapes = [(f.levels, f.width) for f in factors]
        self.cholesky = SparseCholesky(self.rows, self.columns, shapes)

    @property
    def crossed(self) -> bool:
        """Whether two factors' levels meet in more pairs than if one were nested in the other."""
        pairs = ((self.factors[b.one], self.factors[b.other], b.span) for b in self.blocks)
        return any(
            span.stop - span.start > max(one.levels, other.levels) * one.width * other.width
            for one, other, span in pairs
        )

    def _unknowns(self, i: int, codes: Ints) -> Ints:
        width = self.factors[i].width
        return (self.starts[i] + width * codes)[:, None] + np.arange(width)

    def _lay_out_products(self) -> None:
        """``products @ weights`` will be the entries of Z'WZ at `rows` and `columns`."""
        self.blocks: list[_Block] = []
        values, places, rows, columns, start = [], [], [], [], 0
        for (i, one), (j, other) in combinations_with_replacement(enumerate(self.factors), 2):
            if i == j:
                left = right = np.arange(one.levels)
                pair = one.codes
            else:
                keys, pair = np.unique(one.codes * other.levels + other.codes, return_inverse=True)
                left, right = np.divmod(keys, other.levels)
            cells = one.width * other.width
            values.append((one.x[:, :, None] * other.x[:, None, :]).reshape(-1, cells))
            places.append((start + cells * pair)[:, None] + np.arange(cells))
            rows.append(self._unknowns(i, left).repeat(other.width))
            columns.append(np.tile(self._unknowns(j, right), one.width).ravel())
            self.blocks.append(_Block(i, j, slice(start, start := start + cells * len(left))))
        self.products = rows_of(values, places, start).T
        self.rows, self.columns = np.concatenate(rows), np.concatenate(columns)
        self.copies = np.concatenate(
            [np.full(block.span.stop - block.span.start, block.copies) for block in self.blocks]
        )

    def _lay_out_triangles(self) -> None:
        """All triangles are views of `cells`, and the entries of Λ are ``cells[cell_of]``."""
        ends = np.cumsum([f.width**2 for f in self.factors])
        self.cells = np.zeros(ends[-1])
        self.spans = [
            slice(end - f.width**2, end) for f, end in zip(self.factors, ends, strict=True)
        ]
        self.free = np.flatnonzero(np.concatenate([f.free.ravel() for f in self.factors]))
        own = list(zip(self.factors, self.spans, strict=True))
        self.triangles = [self.cells[span].reshape(f.width, -1) for f, span in own]
        self.cell_of = np.concatenate([np.tile(np.r_[span], f.levels) for f, span in own])
        self.within = np.flatnonzero(self.copies == 1)
        self.places = self.rows[self.within], self.columns[self.within]
        bounds = self.places[0].searchsorted(np.arange(self.size + 1))
        entries = np.zeros(len(self.within)), self.places[1], bounds
        self.lam = sparse.csr_array(entries, shape=(self.size, self.size))
        self.lam_t = self.lam.T
        self.on_diagonal = np.concatenate([np.eye(f.width)[f.free > 0] for f in self.factors]) > 0
        self.level_counts = np.repeat(
            [f.levels for f in self.factors], [int(f.free.sum()) for f in self.factors]
        )

    def move_to(self, theta: Floats) -> None:
        """Set Λ."""
        self.cells[self.free] = theta
        self.lam.data = self.lam_t.data = self.cells[self.cell_of]
        self.krons = []
        for block in self.blocks:
            one, other = self.triangles[block.one], self.triangles[block.other]
            product = one[:, None, :, None] * other[None, :, None, :]
            self.krons.append(product.reshape(len(one) * len(other), -1))

    def factorise(self, gram: Floats) -> float:
        """Factorise for the entries `gram` of Z'WZ, and give the log determinant."""
        return self.cholesky.factorise(self.spherical(gram))

    def spherical(self, gram: Floats) -> Floats:
        """The entries of Λ'Z'WZΛ, from those of Z'WZ."""
        return self._blockwise(gram, self.krons)

    def as_matrix(self, gram: Floats) -> sparse.csr_array:
        """Z'WZ from its entries."""
        mirrored = self.copies == 2
        rows = np.concatenate([self.rows, self.columns[mirrored]])
        columns = np.concatenate([self.columns, self.rows[mirrored]])
        values = np.concatenate([gram, gram[mirrored]])
        return sparse.csr_array((values, (rows, columns)), shape=(self.size, self.size))

    def effect_covariances(self, inverse: Floats) -> Floats:
        """The entries of ΛCΛ', from those of the inverse C."""
        return self._blockwise(inverse, [kron.T for kron in self.krons])

    def row_variances(self, inverse: Floats) -> Floats:
        """The diagonal of ZΛCΛ'Z'."""
        return self.products.T @ (self.copies * self.effect_covariances(inverse))

    def leverages(self, x: Floats, weights: Floats) -> Floats:
        """The diagonal of the hat matrix, with the fixed effects `x`."""
        self.factorise(self.products @ weights)
        weighted = x * weights[:, None]
        left = x - self.z @ (self.lam @ self.cholesky.solve(self.lam_t @ (self.zt @ weighted)))
        fixed = (left @ np.linalg.inv(weighted.T @ left) * left).sum(axis=1)
        return weights * (fixed + self.row_variances(self.cholesky.inverse_entries()))

    def log_det_slopes(self, gram: Floats, inverse: Floats) -> Floats:
        """The gradient in `theta` of the log determinant, at fixed weights."""
        slopes = np.zeros(len(self.cells))
        for block in self.blocks:
            one, other = self.triangles[block.one], self.triangles[block.other]
            shape = len(one), len(other)
            own, theirs = (a[block.span].reshape(-1, shape[0] * shape[1]) for a in (gram, inverse))
            moments = block.copies * (own.T @ theirs).reshape(shape * 2)
            slopes[self.spans[block.one]] += np.einsum("abcd,bd->ac", moments, other).ravel()
            slopes[self.spans[block.other]] += np.einsum("abcd,ac->bd", moments, one).ravel()
        return slopes[self.free]

    def form_slopes(self, left: Floats, right: Floats) -> Floats:
        """The gradient in `theta` of the trace of left'Λright."""
        slopes = []
        for i, factor in enumerate(self.factors):
            shape, own = (factor.levels, factor.width, -1), slice(*self.starts[i : i + 2])
            parts = left[own].reshape(shape), right[own].reshape(shape)
            slopes.append(np.einsum("lar,lbr->ab", *parts).ravel())
        return np.concatenate(slopes)[self.free]

    def _blockwise(self, entries: Floats, matrices: list[Floats]) -> Floats:
        pairs = zip(self.blocks, matrices, strict=True)
        return np.concatenate([(entries[b.span].reshape(-1, len(m)) @ m).ravel() for b, m in pairs])


def rows_of(values: list[Floats], columns: list[Ints], width: int) -> sparse.csr_array:
    """A sparse matrix with equally many entries in each row."""
    data = np.hstack(values)
    bounds = np.arange(0, data.size + 1, data.shape[1])
    entries = data.ravel(), np.hstack(columns).ravel(), bounds
    return sparse.csr_array(entries, shape=(len(data), width))


def _diagonal_blocks(blocks: list[Floats]) -> Floats:
    return blocks[0] if len(blocks) == 1 else linalg.block_diag(*blocks)


def _orthonormalising(term: Group) -> Floats:
    r = np.linalg.qr(term.x, mode="r") / np.sqrt(len(term.x))
    pivots = np.abs(r.diagonal())
    if len(weak := np.flatnonzero(pivots <= ALIASED_BELOW * np.linalg.norm(r, axis=0))):
        raise ModelError(
            f"{preview([term.names[j] for j in weak])} is constant, or follows from the other "
            f"terms that vary by {term.name}, so it can have no random effect.\n"
            f"Take it out of (... | {term.name})."
        )
    return np.linalg.inv(r * np.sign(r.diagonal())[:, None])


def _copies_apart(term: Group, rows: Ints) -> tuple[Ints, Ints]:
    """Each row's code, and each level's copies: a group that a bootstrap drew twice is two.

    As one, it would weigh little more than if drawn once, and intervals would be too narrow.
    """
    codes = term.codes.astype(np.intp)
    draws, copies = np.bincount(rows)[rows], np.ones(len(term.levels), dtype=np.intp)
    copies[codes] = draws
    if draws.max() == 1 or (copies[codes] != draws).any():
        return codes, np.ones_like(copies)
    order, copy = np.argsort(rows, kind="stable"), np.empty(len(rows), dtype=np.intp)
    copy[order] = np.arange(len(rows)) - rows[order].searchsorted(rows[order])
    return (copies.cumsum() - copies)[codes] + copy, copies
