"""A sparse Cholesky factorisation for random effects, with the entries of the inverse.

Levels that share no row are eliminated together, in rounds of array operations whose positions
are worked out once. Where crossed groups fill the matrix in, what is left goes to LAPACK.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from resamplr.core.arrays import Bools, Floats, Ints, row_blocks
from resamplr.core.limits import check_limit

_BLOCK_CELLS = 1 << 21
_ENTRY_FLOPS, _ROUND_FLOPS = 1000, 1e5  # what LAPACK does in the time of a sparse entry or round


class _Step(NamedTuple):
    """A round's `pivots`, and their entries in the `columns` of each, by position in `pivots`.

    The product of the entries `left` and `right` changes a later one. Those of two `deferred`
    entries land in the dense core, and are left to a matrix product.
    """

    pivots: Ints
    owners: Ints
    columns: Ints
    deferred: Bools
    left: Ints
    right: Ints


class SparseCholesky:
    """Factorises symmetric matrices whose entries lie at `rows` and `columns`, or their mirror.

    The unknowns run through the levels of each factor in turn, and `shapes` has each factor's
    number of levels and of unknowns per level. The object holds its latest factorisation.
    """

    def __init__(self, rows: Ints, columns: Ints, shapes: list[tuple[int, int]]) -> None:
        self.size = size = sum(levels * width for levels, width in shapes)
        given = _keys(rows, columns, size)
        steps, self.core = _plan(_distinct(given[rows != columns]), shapes)
        fix = "Cross fewer groups, or pool their rare levels"
        check_limit("cells", len(self.core) ** 2, what="The matrix of crossed groups", fix=fix)
        made = [_keys(step.pivots[step.owners], step.columns, size) for step in steps]
        filled = [_keys(step.columns[step.left], step.columns[step.right], size) for step in steps]
        keys = _distinct(np.concatenate([given, *filled]))
        first, second = np.divmod(keys, size)
        place = np.full(size, -1)
        place[self.core] = np.arange(len(self.core))
        self.given, self.diagonal = keys.searchsorted(given), np.flatnonzero(first == second)
        self.in_core = np.flatnonzero((place[first] >= 0) & (place[second] >= 0))
        self.cells = place[second[self.in_core]], place[first[self.in_core]]
        self.copies = np.where(first == second, 1.0, 2.0)
        self.rounds = [
            _Round(step, self.diagonal, keys.searchsorted(own), keys.searchsorted(fill), place)
            for step, own, fill in zip(steps, made, filled, strict=True)
        ]
        self.dense, self.inverted = np.zeros((len(self.core),) * 2, order="F"), False

    def factorise(self, entries: Floats) -> float:
        """Factorise the identity plus these entries, and give the log of its determinant."""
        values = np.zeros(len(self.copies))
        values[self.given] = entries
        values[self.diagonal] += 1
        self.dense[:], self.inverted = 0, False
        log_det = sum(step.eliminate(values, self.dense) for step in self.rounds)
        if len(self.core):
            self.dense[self.cells] += values[self.in_core]
            self.dense, failed = lapack.dpotrf(self.dense, lower=True, overwrite_a=True)
            log_det += np.nan if failed else 2 * np.log(self.dense.diagonal()).sum()
        return log_det

    def solve(self, right: Floats) -> Floats:
        """The inverse times a vector or a matrix."""
        x = right.reshape(self.size, -1).copy()
        for step in self.rounds:
            if len(step.slots):
                x -= step.transposed @ x[step.pivots]
        if self.inverted:
            x[self.core] = self.dense @ x[self.core]
        elif len(self.core):
            x[self.core] = lapack.dpotrs(self.dense, x[self.core], lower=True)[0]
        for step in reversed(self.rounds):
            x[step.pivots] /= step.pivot_values[:, None]
            if len(step.slots):
                x[step.pivots] -= step.multipliers @ x
        return x.reshape(right.shape)

    def inverse_entries(self) -> Floats:
        """The inverse at the given positions, from the slopes of the log determinant."""
        slopes = np.zeros(len(self.copies))
        if size := len(self.core):
            if not self.inverted:
                self.dense = lapack.dpotri(self.dense, lower=True, overwrite_c=True)[0]
                for part in _strips(size, size):
                    self.dense[part] += np.triu(self.dense[:, part].T, part.start + 1)
                self.inverted = True
            slopes[self.in_core] = self.dense[self.cells] * self.copies[self.in_core]
        for step in reversed(self.rounds):
            step.differentiate(slopes, self.dense.T)
        return (slopes / self.copies)[self.given]


class _Round:
    """A `_Step` with the slots of its values, and the numbers of the latest factorisation."""

    def __init__(self, step: _Step, diagonal: Ints, slots: Ints, fill: Ints, place: Ints) -> None:
        self.pivots, self.owners, columns, deferred, self.left, self.right = step
        self.own, self.slots, self.fill = diagonal[self.pivots], slots, fill
        bounds = self.owners.searchsorted(np.arange(len(self.pivots) + 1))
        shape = len(self.pivots), len(place)
        self.multipliers = sparse.csr_array((np.zeros(len(slots)), columns, bounds), shape=shape)
        self.transposed, self.pivot_values = self.multipliers.T, np.ones(len(self.pivots))
        self.deferred = np.flatnonzero(deferred)
        self.cells = self.owners[deferred], place[columns[deferred]]

    def eliminate(self, values: Floats, core: Floats) -> float:
        self.pivot_values, entries = values[self.own], values[self.slots]
        ratios = entries / self.pivot_values[self.owners]
        self.multipliers.data = self.transposed.data = ratios
        np.subtract.at(values, self.fill, entries[self.left] * ratios[self.right])
        if len(self.deferred):
            halves = self._border(entries / np.sqrt(self.pivot_values)[self.owners], len(core))
            flipped = halves.T if isinstance(halves, np.ndarray) else halves.T.tocsr()
            for part in _strips(*core.shape):
                product = flipped[part] @ halves
                core.T[part] -= product if isinstance(product, np.ndarray) else product.toarray()
        return np.log(self.pivot_values).sum()

    def differentiate(self, slopes: Floats, core_inverse: Floats) -> None:
        ratios, later = self.multipliers.data, slopes[self.fill]
        own = np.zeros(len(ratios))
        np.subtract.at(own, self.left, later * ratios[self.right])
        np.subtract.at(own, self.right, later * ratios[self.left])
        if len(self.deferred):
            border, (rows, columns) = self._border(ratios, len(core_inverse)), self.cells
            for part in _strips(*border.shape):
                some = slice(*rows.searchsorted([part.start, part.stop]))
                product = border[part] @ core_inverse
                own[self.deferred[some]] -= 2 * product[rows[some] - part.start, columns[some]]
        slopes[self.slots] = own
        through = np.bincount(self.owners, own * ratios, len(self.pivots))
        slopes[self.own] = 1 / self.pivot_values - through / 2

    def _border(self, entries: Floats, width: int) -> "Floats | sparse.csr_array":
        """The deferred entries, as a matrix of the pivots by the core."""
        shape = len(self.pivots), width
        if shape[0] * width > max(10 * len(self.deferred), 50_000):
            return sparse.csr_array((entries[self.deferred], self.cells), shape=shape)
        border = np.zeros(shape)
        border[self.cells] = entries[self.deferred]
        return border


def _strips(rows: int, columns: int) -> Iterator[slice]:
    """Runs of rows that make only a small temporary beside the core."""
    return row_blocks(rows, 1, _BLOCK_CELLS // columns)


def _keys(rows: Ints, columns: Ints, size: int) -> Ints:
    return np.minimum(rows, columns) * size + np.maximum(rows, columns)


def _distinct(keys: Ints) -> Ints:
    keys = np.sort(keys)  # many times quicker than np.unique, which hashes
    return keys[np.diff(keys, prepend=-1) > 0]


def _plan(edges: Ints, shapes: list[tuple[int, int]]) -> tuple[list[_Step], Ints]:
    """The rounds, for as long as they are cheaper than dense arithmetic; and the unknowns left."""
    size = sum(levels * width for levels, width in shapes)
    steps: list[_Step] = []
    alive = np.ones(size, dtype=bool)
    for heads, width in _factors(shapes):
        while len(heads := heads[alive[heads]]):
            chosen, work = _unrelated(heads, width, edges, size)
            left, count = int(alive.sum()), len(chosen) * width
            if steps and count * left**2 < _ENTRY_FLOPS * len(edges) + _ROUND_FLOPS:
                return steps, np.flatnonzero(alive)
            alive[chosen[:, None] + np.arange(width)] = False
            last = 16 * work > (left - count) ** 2
            for column in range(width):
                step, edges = _step(chosen + column, edges, alive & last)
                steps.append(step)
            if last:
                return steps, np.flatnonzero(alive)
    return steps, np.flatnonzero(alive)


def _factors(shapes: list[tuple[int, int]]) -> Iterator[tuple[Ints, int]]:
    """The first unknown of each level of each factor, and how many unknowns a level has."""
    start = 0
    for levels, width in shapes:
        yield start + width * np.arange(levels), width
        start += levels * width


def _unrelated(heads: Ints, width: int, edges: Ints, size: int) -> tuple[Ints, float]:
    """Levels with few neighbours and none among each other, and the products that they cost."""
    first, second = np.divmod(edges, size)
    degree = np.bincount(first, minlength=size) + np.bincount(second, minlength=size)
    rank = np.full(size, np.nan)
    rank[heads] = degree[heads] + heads * 0.6180339887 % 1  # scattered ties keep chains short
    free = np.ones(size, dtype=bool)
    free[first[rank[first] >= rank[second]]] = free[second[rank[second] > rank[first]]] = False
    chosen = heads[free[heads]]
    return chosen, width * (degree[chosen].astype(float) ** 2).sum() / 2


def _step(pivots: Ints, edges: Ints, core: Bools) -> tuple[_Step, Ints]:
    """The elimination of `pivots`, and the edges that it leaves outside the core's own."""
    size = len(core)
    position = np.full(size, -1)
    position[pivots] = np.arange(len(pivots))
    first, second = np.divmod(edges, size)
    owners = np.maximum(position[first], position[second])
    touched = owners >= 0
    owners = owners[touched]
    columns = (first + second)[touched] - pivots[owners]
    order = np.argsort(2 * owners + core[columns], kind="stable")
    owners, columns = owners[order], columns[order]
    deferred, entries = core[columns], np.arange(len(owners))
    partners = np.where(deferred, 0, owners.searchsorted(owners, "right") - entries)
    left = entries.repeat(partners)
    right = left + np.arange(len(left)) - (partners.cumsum() - partners).repeat(partners)
    fill = _keys(columns[left], columns[right], size)[left != right]
    edges = _distinct(np.concatenate([edges[~touched], fill]))
    return _Step(pivots, owners, columns, deferred, left, right), edges
