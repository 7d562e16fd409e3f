"""A formula for models that take missing values, or that take factors without dummy columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from resamplr.core.arrays import Ints
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Values, make_frame
from resamplr.core.data.tables import Table
from resamplr.core.errors import DataError, FormulaError
from resamplr.core.notes import note
from resamplr.formula.design import Blueprint, Design
from resamplr.formula.encoder import FormulaBlueprint, FormulaEncoder, dropped_text
from resamplr.formula.expressions import Stages
from resamplr.formula.layout import Layout
from resamplr.formula.terms import Terms
from resamplr.formula.values import Matrix
from resamplr.models.source import Source

_variants: "WeakKeyDictionary[Source, dict[Lenient, Source]]" = WeakKeyDictionary()


def source_for(source: Source, *, missing: bool, variables: bool) -> Source:
    """`source`, or a copy that keeps rows with `missing` predictors or gives `variables` uncoded.

    A recipe says for itself what the model gets, so its source is left alone.
    """
    if not isinstance(source.preprocessor, str) or not (missing or variables):
        return source
    wanted, known = (
        Lenient(source.preprocessor, missing, variables),
        _variants.setdefault(source, {}),
    )
    if wanted not in known:
        known[wanted] = Source(source.table, wanted, source.case_weights)
    return known[wanted]


@dataclass(frozen=True)
class Lenient:
    """A formula, with what its model can take."""

    formula: str
    missing: bool
    variables: bool

    def encoder(self, table: Table, *, exclude: Collection[str] = ()) -> FormulaEncoder:
        return _LenientEncoder(self, table, exclude)


class _VariableLayout(Layout):
    """Each variable as itself. The "matrix" is a pandas frame, and has no intercept."""

    @classmethod
    def learn(cls, terms: Terms, values: Sequence[Column]) -> "_VariableLayout":
        if crossed := [
            label for label, term in zip(terms.labels(), terms.terms, strict=True) if len(term) > 1
        ]:
            raise FormulaError(
                f"This model takes each variable as it is, so it cannot use {crossed[0]}.\n"
                "Remove the interaction, or write a product of numbers as I(a * b)."
            )
        names = tuple(_variable_columns(terms, values))
        return cls(replace(terms, intercept=False), (), (), names)

    def matrix(self, values: Sequence[Column], n: int) -> Any:
        frame = make_frame(_variable_columns(self.terms, values), "pandas")
        return frame.copy() if values else frame.reindex(range(n))  # a copy is faster to slice


def _variable_columns(terms: Terms, values: Sequence[Column]) -> dict[str, Values]:
    columns: dict[str, Values] = {}
    for node, value in zip(terms.variables, values, strict=True):
        name = node.value if node.type == "name" else node.text
        if isinstance(value, Matrix):
            columns |= {name + end: value.values[:, j] for j, end in enumerate(value.suffixes)}
        else:
            gapped = value.kind in ("integer", "logical") and value.missing().any()
            columns[name] = value.values if gapped else value  # NaN, as scikit-learn expects
    return columns


@dataclass(frozen=True, eq=False)
class _LenientBlueprint(FormulaBlueprint):
    missing: bool

    def encode(self, table: Table) -> Design:
        return self.admit(super().encode(table))

    def admit(self, design: Design) -> Design:
        return replace(design, complete=np.ones_like(design.complete)) if self.missing else design


class _LenientEncoder(FormulaEncoder):
    def __init__(self, wanted: Lenient, table: Table, exclude: Collection[str]) -> None:
        super().__init__(wanted.formula, table, exclude=exclude)
        self.wanted = wanted
        self.shared: tuple[_LenientBlueprint, Design] | None = None

    def learn(self, rows: Ints, seed: int = 0) -> tuple[FormulaBlueprint, Design]:
        if self.shared and not self.shared[1].gaps:
            return self.shared[0], self.apply(self.shared[0], rows)
        stages: Stages = {}
        values = {node: self.evaluator.column(node, rows, stages) for node in self.nodes}
        needed = self.nodes[len(self.terms.variables) :] if self.wanted.missing else self.nodes
        gaps = {node.text: gap for node in needed if (gap := values[node].missing()).any()}
        variables = [values[node] for node in self.terms.variables]
        if gaps:
            kept = ~np.any(list(gaps.values()), axis=0)
            text = dropped_text(int((~kept).sum()), list(gaps))
            if not kept.any():
                raise DataError(f"No row is left to fit on. {text}")
            note(text, location="preprocessor")
            rows, variables = rows[kept], [value.take(kept) for value in variables]
        layout = (_VariableLayout if self.wanted.variables else Layout).learn(self.terms, variables)
        blueprint = _LenientBlueprint(layout, self.evaluator.program(stages), self.wanted.missing)
        if self.wanted.variables and not (self.learning or self.shared):  # one frame serves all
            whole = self.apply(blueprint, np.arange(self.evaluator.n))
            gapped = [n.text for n in needed if self.evaluator.column(n, None, {}).missing().any()]
            self.shared = blueprint, replace(whole, gaps=tuple(gapped))
        return blueprint, self.apply(blueprint, rows)

    def apply(self, blueprint: Blueprint, rows: Ints) -> Design:
        assert isinstance(blueprint, _LenientBlueprint)
        if not self.shared:
            return blueprint.admit(super().apply(blueprint, rows))
        whole = self.shared[1]
        return replace(
            whole,
            x=whole.x.take(rows, axis=0),
            rows=rows,
            complete=whole.complete[rows],
            y=None if whole.y is None else whole.y.take(rows),
            offset=None if whole.offset is None else whole.offset[rows],
        )

    def whole(self, *, span_only: bool = False) -> None:
        return None


def as_variables(x: Any, names: Sequence[str], intercept: bool) -> Any:
    """A design's `x` as a pandas frame of predictors, which it may already be."""
    import pandas as pd

    if isinstance(x, pd.DataFrame):
        return x
    return pd.DataFrame(x[:, int(intercept) :], columns=list(names[intercept:]))
