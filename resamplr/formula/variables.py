"""Layouts with one column for each variable, for models that need no dummies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Values, make_frame
from resamplr.core.errors import FormulaError
from resamplr.formula.contrasts import Coding
from resamplr.formula.design import Predictors
from resamplr.formula.functions.values import Matrix
from resamplr.formula.layout import Layout
from resamplr.formula.terms import Terms


@dataclass(frozen=True, eq=False)
class CodesLayout(Layout):
    """Numbers as they are, and factors as level codes. An interaction gives its variables."""

    owners: tuple[int, ...] = ()
    """The variable of each column; one such as poly() has several."""

    @classmethod
    def learn(cls, terms: Terms, values: Sequence[Column]) -> "CodesLayout":
        columns = [
            (i, node.label + end)
            for i, (node, value) in enumerate(zip(terms.variables, values, strict=True))
            for end in (value.suffixes if isinstance(value, Matrix) else [""])
        ]
        owners, names = tuple(i for i, _ in columns), tuple(name for _, name in columns)
        sources = tuple(terms.sources[i] for i in owners)
        codings = tuple(map(Coding.of_variable, values))
        return cls(replace(terms, intercept=False), codings, (), names, sources, owners)

    def column_codings(self) -> Sequence[Coding | None]:
        return [self.codings[i] for i in self.owners]

    def matrix(self, values: Sequence[Column], n: int) -> Predictors:
        columns = [np.empty((n, 0))]
        for node, coding, value in zip(self.terms.variables, self.codings, values, strict=True):
            column = value.values
            if coding:
                codes = coding.codes(value, node.text, "treated as missing")
                column = np.where((codes < 0) | (codes == len(coding.levels)), np.nan, codes)
            columns.append(column)
        return np.column_stack(columns)


@dataclass(frozen=True, eq=False)
class FrameLayout(CodesLayout):
    """A pandas frame of the variables. A factor's categories start with those of training."""

    templates: tuple[Column, ...] = ()
    """Each variable as it was in training, without its rows."""

    @classmethod
    def learn(cls, terms: Terms, values: Sequence[Column]) -> "FrameLayout":
        for label, term in zip(terms.labels(), terms.terms, strict=True):
            if len(term) > 1:
                raise FormulaError(
                    f"This model takes each variable as it is, so it cannot use {label}.\n"
                    "Remove the interaction, or write a product of numbers as I(a * b)."
                )
        layout = super().learn(terms, values)
        assert isinstance(layout, FrameLayout)
        codings, templates = [], []
        for coding, value in zip(layout.codings, values, strict=True):
            codings.append(coding if value.is_nominal else None)
            levels = value.levels if value.declared or not coding else coding.levels
            templates.append(Column(np.empty(0), value.kind, levels * (value.kind != "text")))
        return replace(layout, codings=tuple(codings), templates=tuple(templates))

    def matrix(self, values: Sequence[Column], n: int) -> Predictors:
        columns: list[Values] = []
        for template, value in zip(self.templates, values, strict=True):
            if isinstance(value, Matrix):
                columns += list(value.values.T)
            elif template.kind in ("factor", "ordered"):
                levels = dict.fromkeys(template.levels + value.drop_unused().levels)
                columns.append(replace(value.recode(list(levels)), kind=template.kind))
            else:
                gapped = value.kind in ("integer", "logical") and value.missing().any()
                columns.append(value.values if gapped else value)  # NaN, as scikit-learn expects
        frame = make_frame(dict(zip(self.names, columns, strict=True)), "pandas")
        return frame.copy() if values else frame.reindex(range(n))  # a copy is faster to slice
