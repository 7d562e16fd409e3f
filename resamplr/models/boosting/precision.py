"""Predictors and outcomes in a form that survives the libraries' 32-bit numbers."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from resamplr.core.arrays import Bools, Floats, Ints
from resamplr.formula.design import Design, Predictors
from resamplr.models.sample import Sample

_LARGEST = float(np.finfo(np.float32).max)
_LEAST_GAP = 1e-7  # scikit-learn takes closer values to be equal
_ROUNDING = 8 * np.finfo(float).eps
_FLAGS = ("FALSE", "TRUE")
_PROBED_ROWS = 2_048
_MOST_CUTS = 4_096
_TOLERATED = 0.01  # the share of neighbouring values that may merge, as they do by chance


@dataclass(frozen=True, eq=False)
class Recoding:
    """Columns stay as they are, but for the `ranked` ones, whose values 32 bits would merge.

    A value of those becomes the number of its column's `cuts` that it reaches. In a sparse design,
    the `filled` columns store their zeros too, because XGBoost takes an absent entry for missing.
    """

    ranked: tuple[int, ...]
    cuts: tuple[Floats, ...]
    filled: Ints

    @classmethod
    def learn(cls, design: Design) -> Self:
        x, filled = design.predictors, np.empty(0, dtype=np.intp)
        columns = np.arange(x.shape[1])
        if design.is_sparse:
            # Absent entries then differ from zeros only where those are the least value and common.
            stored = np.bincount(x.indices[x.data != 0], minlength=x.shape[1])
            odd = x.indices[~(x.data >= 0) | (x.data > _LARGEST)]
            factors = np.flatnonzero([bool(levels) for levels in design.levels])
            columns = filled = np.unique([*np.flatnonzero(2 * stored > x.shape[0]), *odd, *factors])
            x = x[:, filled.astype(np.intp)].toarray()
        probe = np.sort(x[:: -(-len(x) // _PROBED_ROWS)], axis=0)
        distinct = _apart(probe)
        merged = distinct & (np.diff(_single(probe), axis=0) <= _LEAST_GAP)
        huge = np.fmax(np.fmax.reduce(x), -np.fmin.reduce(x)) > _LARGEST
        ranked = np.flatnonzero(huge | (merged.sum(axis=0) > _TOLERATED * distinct.sum(axis=0)))
        cuts = tuple(_cuts(x[:, j]) for j in ranked)
        return cls(tuple(columns[ranked].tolist()), cuts, filled.astype(np.intp))

    def apply(self, design: Design) -> Design:
        """The design in single precision, without an intercept, and with flags as 0 and 1."""
        x, start = design.predictors, int(design.intercept)
        x = self._sparse(x) if design.is_sparse else self._dense(x, np.arange(x.shape[1]))
        levels = tuple(None if own == _FLAGS else own for own in design.levels)
        return replace(design, x=x, names=design.names[start:], intercept=False, levels=levels)

    def _dense(self, x: Floats, columns: Ints) -> Floats:
        single = _single(x)
        for j, cuts in zip(np.searchsorted(columns, self.ranked), self.cuts, strict=True):
            ranks = np.searchsorted(cuts, x[:, j], side="right")
            single[:, j] = np.where(np.isnan(x[:, j]), np.nan, ranks)
        return single

    def _sparse(self, x: Predictors) -> Predictors:
        from scipy import sparse

        block, entries = self._dense(x[:, self.filled].toarray(), self.filled), x.tocoo()
        kept = (entries.data != 0) & ~np.isin(entries.col, self.filled)
        rows = np.append(entries.row[kept], np.arange(len(block)).repeat(len(self.filled)))
        columns = np.append(entries.col[kept], np.tile(self.filled, len(block)))
        values = np.append(_single(entries.data[kept]), block)
        return sparse.csr_matrix((values, (rows, columns)), shape=x.shape)


def _single(x: Floats) -> Floats:
    return np.clip(x, -_LARGEST / 2, _LARGEST / 2, out=np.empty(x.shape, dtype=np.float32))


def _apart(ascending: Floats) -> Bools:
    """Whether each value exceeds the one before it by more than rounding."""
    return np.diff(ascending, axis=0) > _ROUNDING * np.abs(ascending[1:])


def _cuts(values: Floats) -> Floats:
    values = np.unique(values[~np.isnan(values)])
    cuts = (values[:-1] / 2 + values[1:] / 2)[_apart(values)]
    return cuts[:: max(-(-len(cuts) // _MOST_CUTS), 1)]


def recoded(sample: Sample) -> tuple[Recoding, Sample]:
    """What the rows teach, and the rows as it leaves them; once for all of a split's candidates."""

    def learn() -> tuple[Recoding, Sample]:
        recoding = Recoding.learn(sample.design)
        return recoding, replace(sample, design=recoding.apply(sample.design))

    sample.check_predictors()
    return sample.shared("recoded", learn)


def far_level(sample: Sample) -> float:
    """The outcome's mean, if its variation round that would be lost in 32 bits; otherwise 0."""
    level = float(sample.y.mean())
    return level if not sample.has_classes and abs(level) > 1e4 * sample.y.std() else 0.0
