"""Coding the levels of a factor as columns, with a place for levels not seen in training."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import plural, preview
from resamplr.core.data.columns import Column
from resamplr.core.errors import DataError
from resamplr.core.notes import note
from resamplr.formula.functions.bases import MAX_DEGREE, Polynomials

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Part = tuple[int, bool]
"""A variable in a term, and whether a factor there gets a column for every level."""

_AVERAGED = "coded as the average training level"


@dataclass(frozen=True, eq=False)
class Coding:
    """The levels that training rows held, and each one's share of those rows.

    C() may choose the matrix of `contrasts`, and the `endings` of their names and of the levels'.
    """

    levels: tuple[str, ...]
    shares: Floats
    ordered: bool = False
    contrasts: Floats | None = None
    endings: tuple[tuple[str, ...], tuple[str, ...]] | None = None

    @classmethod
    def of_variable(cls, column: Column) -> "Coding | None":
        """From a variable's training rows; None if it stays a number."""
        return cls.learn(column) if column.is_nominal or column.kind == "logical" else None

    @classmethod
    def learn(cls, column: Column, *, keep_unused: bool = False) -> "Coding":
        """From the training rows. Logicals always have both their levels, as in R."""
        factor = column.as_factor()
        counts = factor.counts()
        kept = np.flatnonzero((counts > 0) | (keep_unused or column.kind == "logical"))
        levels = tuple(factor.levels[code] for code in kept.tolist())
        return cls(levels, counts[kept] / max(counts.sum(), 1), column.kind == "ordered")

    def width(self, full: bool) -> int:
        """How many columns: one per level if `full`, else one per contrast."""
        return max(len(self.levels) - (not full), 0)

    def suffixes(self, full: bool) -> list[str]:
        """What R appends to the variable's name for each column."""
        if self.endings:
            return list(self.endings[full])
        if full or not self.ordered:
            return list(self.levels[not full :])
        return [".L", ".Q", ".C", *(f"^{d}" for d in range(4, len(self.levels)))][
            : self.width(full)
        ]

    def codes(self, column: Column, name: str, fate: str = _AVERAGED) -> Ints:
        """Each row's position in `levels`; -1 if missing, and one past the end if unseen."""
        factor = column.as_factor()
        codes = factor.recode(self.levels).values
        if factor.levels != self.levels and (unseen := (codes < 0) & (factor.values >= 0)).any():
            codes[unseen] = len(self.levels)
            note(unseen_text(name, factor.take(unseen), fate), location="preprocessor")
        return codes

    def columns(self, codes: Ints, full: bool) -> Floats:
        """The columns for some `codes`: NaN where missing, and the average coding where unseen."""
        if not full and self._table is not None:
            return self._table[codes]
        first, count = int(not full), len(self.levels)
        block = np.zeros((len(codes), count + 2))
        block[np.arange(len(codes)), codes] = 1
        block[codes == count, :count] = self.shares
        block[codes < 0] = np.nan
        return block[:, first:count]

    def sparse_columns(self, codes: Ints, full: bool) -> "csr_array":
        """`columns`, without ever holding their zeros."""
        from scipy import sparse

        if not full and self._table is not None:
            return sparse.csr_array(self._table)[codes]
        count = len(self.levels)
        others = sparse.csr_array(np.array([self.shares, np.full(count, np.nan)]))
        table = sparse.vstack([sparse.eye_array(count, format="csr"), others], format="csr")
        return table[:, int(not full) :][codes]

    @cached_property
    def _table(self) -> Floats | None:
        """The contrasts of each level, then of an unseen and a missing one; None for dummies."""
        rows = self._polynomials() if self.ordered else self.contrasts
        if rows is None:
            return None
        return np.vstack([rows, self.shares @ rows, np.full(rows.shape[1], np.nan)])

    def _polynomials(self) -> Floats:
        count = len(self.levels)
        if count > MAX_DEGREE + 1:
            raise DataError(
                f"An ordered factor of {count:,} levels is too long for polynomial contrasts (at "
                f"most {MAX_DEGREE + 1}).\n"
                "Write as.numeric() or factor(x, ordered = FALSE) round it."
            )
        scores = np.arange(count, dtype=float)
        return Polynomials.learn(scores, count - 1)(scores) if count > 1 else np.empty((count, 0))


def unseen_text(name: str, unseen: Column, fate: str = _AVERAGED) -> str:
    """The note about some rows of a factor, whose levels the training rows lack."""
    labels = [unseen.levels[code] for code in np.unique(unseen.values).tolist()]
    return (
        f"{name} has levels that the training rows lack, in {plural(len(unseen), 'row')}: "
        f"{preview(labels)}. They are {fate}."
    )
