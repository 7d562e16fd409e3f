"""A formula for models that take missing values, or that take factors without dummy columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from resamplr.core.data.tables import Table
from resamplr.formula.design import Needs
from resamplr.formula.encoder import FormulaEncoder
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
        needs = Needs("frame" if self.variables else "dense", self.missing)
        return FormulaEncoder(self.formula, table, exclude=exclude, needs=needs)


def as_variables(x: Any, names: Sequence[str], intercept: bool) -> Any:
    """A design's `x` as a pandas frame of predictors, which it may already be."""
    import pandas as pd

    if isinstance(x, pd.DataFrame):
        return x
    return pd.DataFrame(x[:, int(intercept) :], columns=list(names[intercept:]))
