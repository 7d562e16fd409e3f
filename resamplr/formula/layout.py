"""Laying terms out as the columns of a matrix, with R's contrasts, names and order."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import product, starmap
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from resamplr.core.arrays import Array, Floats, row_blocks
from resamplr.core.data.columns import Column
from resamplr.core.limits import check_limit
from resamplr.core.notes import note
from resamplr.formula.contrasts import Coding, Part
from resamplr.formula.design import INTERCEPTS, Predictors
from resamplr.formula.functions.values import Matrix
from resamplr.formula.python.codings import coding_of, spanning_parts
from resamplr.formula.python.translation import PythonFormula
from resamplr.formula.terms import Terms

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Layout:
    """Which columns each term becomes. `codings` holds None for a numeric variable."""

    terms: Terms
    codings: tuple[Coding | None, ...]
    parts: tuple[tuple[Part, ...], ...]
    names: tuple[str, ...]
    sources: tuple[tuple[str, ...], ...] = ()
    products: tuple[tuple[str, ...], ...] = field(default=(), kw_only=True)
    order: ClassVar[Literal["C", "F"]] = "C"

    @classmethod
    def learn(cls, terms: Terms, values: Sequence[Column]) -> "Layout":
        """From each variable's values on the complete training rows."""
        codings = tuple(map(coding_of, terms.variables, values))
        python = isinstance(terms.text, PythonFormula)
        parts = (spanning_parts if python else _choose_contrasts)(terms, codings)
        for node, coding in zip(terms.variables, codings, strict=True):
            if coding and len(coding.levels) == 1:
                note(
                    f"{node.text} has only the level {coding.levels[0]!r} in the training rows, "
                    "so it has no effect.",
                    location="preprocessor",
                )

        def suffixes(i: int, full: bool) -> Sequence[str]:
            coding, value = codings[i], values[i]
            if coding:
                return coding.suffixes(full)
            ends = value.suffixes if isinstance(value, Matrix) else ()
            if terms.variables[i].python and ends:
                return [f"[{end}]" for end in ends]
            return ends if len(ends) > 1 else [""]

        endings = [[suffixes(*part) for part in term] for term in parts]
        if widths := [math.prod(map(len, term)) for term in endings]:
            label = ":".join(terms.variables[i].text for i, _ in parts[widths.index(max(widths))])
            cause = f"The term {label} alone makes {max(widths):,} columns."
            cls._check_size(sum(widths), len(values[0]), f"{cause} If it is an id, leave it out")
        names = [INTERCEPTS[python]] if terms.intercept else []
        sources: list[tuple[str, ...]] = [()] * len(names)
        products = sources.copy()
        for term, choices in zip(parts, endings, strict=True):
            labels = [
                [terms.variables[i].text + end for end in ends]
                for (i, _), ends in zip(term, choices, strict=True)
            ]
            names += [":".join(reversed(chosen)) for chosen in product(*reversed(labels))]
            read = terms.sources[term[0][0]]
            for i, _ in term[1:]:
                read = tuple(dict.fromkeys(read + terms.sources[i]))
            sources += [read] * (len(names) - len(sources))
            texts = tuple(terms.variables[i].text for i, _ in term)
            products += [texts] * (len(names) - len(products))
        return cls(terms, codings, parts, tuple(names), tuple(sources), products=tuple(products))

    @staticmethod
    def _check_size(width: int, n: int, fix: str) -> None:
        check_limit("columns", width, what="The design matrix", fix=fix)
        check_limit("cells", n * width, what="The design matrix", fix=fix)

    def column_codings(self) -> Sequence[Coding | None]:
        """The levels of each column, in a layout whose columns have levels."""
        return ()

    def matrix(self, values: Sequence[Column], n: int) -> Predictors:
        """The matrix for `n` rows, filled a cache-sized block at a time."""
        check_limit(
            "cells", n * len(self.names), what="The design matrix", fix="Use fewer rows or terms"
        )
        arrays = self._arrays(values)
        x = np.empty((n, len(self.names)), order=self.order)
        # Single columns are quickest to write in one piece each, and to turn round together.
        turn = self.order == "C" and len(self.names) <= len(self.parts) + 1
        for rows in row_blocks(n, len(self.names)):
            block = np.empty(x[rows].shape, order="F") if turn else x[rows]
            block[:, : (start := int(self.terms.intercept))] = 1
            for term in self.parts:
                columns = self._columns(term[0], arrays, rows)
                for part in term[1:]:  # the first variable varies fastest
                    later = self._columns(part, arrays, rows)
                    columns = (later[:, :, None] * columns[:, None, :]).reshape(len(block), -1)
                block[:, start : start + columns.shape[1]] = columns
                start += columns.shape[1]
            if turn:
                x[rows] = block
        return x

    def _arrays(self, values: Sequence[Column]) -> list[Array]:
        return [
            coding.codes(value, node.text) if coding else value.values
            for node, coding, value in zip(self.terms.variables, self.codings, values, strict=True)
        ]

    def _columns(self, part: Part, arrays: Sequence[Array], rows: slice) -> Floats:
        coding, values = self.codings[part[0]], arrays[part[0]][rows]
        return coding.columns(values, part[1]) if coding else values.reshape(len(values), -1)


class ColumnLayout(Layout):
    """The same matrix, with each column in one piece."""

    order = "F"


class SparseLayout(Layout):
    """The same columns in a CSR array."""

    @staticmethod
    def _check_size(width: int, n: int, fix: str) -> None:
        # A column's name takes as much memory as 100 cells.
        check_limit("cells", 100 * width, what="The design's names", fix=fix)

    def matrix(self, values: Sequence[Column], n: int) -> "csr_array":
        from scipy import sparse

        arrays = self._arrays(values)

        def columns(i: int, full: bool) -> "csr_array":
            if coding := self.codings[i]:
                return coding.sparse_columns(arrays[i], full)
            return sparse.csr_array(arrays[i] if arrays[i].ndim == 2 else arrays[i][:, None])

        blocks = [sparse.csr_array(np.ones((n, int(self.terms.intercept))))]
        blocks += [reduce(_row_products, starmap(columns, term)) for term in self.parts]
        return sparse.hstack(blocks, format="csr")


def _row_products(first: "csr_array", later: "csr_array") -> "csr_array":
    """Every column of one times every column of the other, with the first's varying fastest."""
    from scipy import sparse

    entries = later.tocoo()
    pairs = first[entries.row].tocoo()  # a row of `first` for each entry of `later`
    columns = entries.col[pairs.row] * first.shape[1] + pairs.col
    return sparse.csr_array(
        (entries.data[pairs.row] * pairs.data, (entries.row[pairs.row], columns)),
        shape=(first.shape[0], first.shape[1] * later.shape[1]),
    )


def _choose_contrasts(
    terms: Terms, codings: Sequence[Coding | None]
) -> tuple[tuple[Part, ...], ...]:
    """R's rule: a factor gets contrasts if the term without it lies within an earlier term."""
    holding: dict[int, set[int]] = defaultdict(set)
    lacks_intercept, chosen = not terms.intercept, []
    for position, term in enumerate(terms.terms):
        parts = []
        for i in term:
            full = False
            if coding := codings[i]:
                others = [holding[j] for j in term if j != i]
                full = bool(others) and not set.intersection(*others)
                if lacks_intercept and len(coding.levels) > 1:
                    full, lacks_intercept = True, False
            parts.append((i, full))
        for i in term:
            holding[i].add(position)
        chosen.append(tuple(parts))
    return tuple(chosen)
