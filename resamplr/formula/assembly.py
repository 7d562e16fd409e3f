"""From the values of some terms to the design that a model needs. Recipes end here too."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from resamplr.core.arrays import Bools, Ints
from resamplr.core.checks import plural, preview
from resamplr.core.data.columns import Column
from resamplr.core.data.untidy import describe_text
from resamplr.core.errors import DataError, FormulaError
from resamplr.core.notes import note
from resamplr.formula.contrasts import Coding
from resamplr.formula.design import PLAIN, Design, Group, Needs
from resamplr.formula.functions.values import numbers
from resamplr.formula.layout import ColumnLayout, Layout, SparseLayout
from resamplr.formula.nodes import Node
from resamplr.formula.terms import Terms
from resamplr.formula.variables import CodesLayout, FrameLayout

Read = Callable[[Node], Column]
"""Gives the values of a variable, an offset or the outcome on the rows in question."""

_ID_LEVELS, _ID_REPEATS = 250, 5
_LAYOUTS: dict[str, type[Layout]] = {
    "dense": Layout,
    "columns": ColumnLayout,
    "sparse": SparseLayout,
    "codes": CodesLayout,
    "frame": FrameLayout,
}


@dataclass(frozen=True, eq=False)
class Assembly:
    """How values become a design: the layout, and the levels and layout of each group."""

    layout: Layout
    takes_missing: bool = False
    groups: tuple[tuple[Coding, Layout], ...] = ()
    second: "Assembly | None" = None

    @classmethod
    def learn(cls, terms: Terms, values: Mapping[Node, Column], needs: Needs) -> "Assembly":
        """From the values on the rows that will be fitted on."""
        variables = [values[node] for node in terms.variables]
        if not needs.factors:
            variables = list(map(_as_number, terms.variables, variables))
        layout = _LAYOUTS[needs.predictors].learn(terms, variables)
        groups = tuple(
            (Coding.learn(values[factor]), Layout.learn(own, [values[v] for v in own.variables]))
            for factor, own in terms.groups
        )
        second = cls.learn(terms.second, values, needs) if terms.second else None
        return cls(layout, needs.missing, groups, second)

    def apply(self, read: Read, rows: Ints, *, outcome: bool = True) -> Design:
        """The design of all the `rows` that `read` gives, with their outcome if asked."""
        terms = self.layout.terms
        values = {node: read(node) for node in (terms.nodes if outcome else terms.inputs)}
        gaps = find_gaps(terms, values, self.takes_missing)
        return self.design(values, rows, _without(gaps, len(rows), terms.response))

    def design(self, values: Mapping[Node, Column], rows: Ints, complete: Bools) -> Design:
        """The design of values that have been checked."""
        layout, terms = self.layout, self.layout.terms
        try:
            offsets = [numbers(values[node]) for node in terms.offsets]
        except FormulaError as error:
            raise FormulaError(f"Cannot compute the offset: {error}.") from None
        groups = []
        for (factor, own), (coding, inner) in zip(terms.groups, self.groups, strict=True):
            codes = values[factor].as_factor().recode(coding.levels).values
            x = inner.matrix([values[node] for node in own.variables], len(rows))
            groups.append(Group(factor.text, codes, coding.levels, x, inner.names))
        return Design(
            layout.matrix([values[node] for node in terms.variables], len(rows)),
            layout.names,
            terms.intercept,
            rows,
            complete,
            values.get(terms.response) if terms.response else None,
            np.sum(offsets, axis=0) if offsets else None,
            variables=layout.sources,
            levels=tuple(c.levels if c else None for c in layout.column_codings()),
            ordered=tuple(bool(c and c.ordered) for c in layout.column_codings()),
            groups=tuple(groups),
            terms=layout.products,
            second=self.second.design(values, rows, complete) if self.second else None,
        )


def learn_design(
    terms: Terms, read: Read, rows: Ints, needs: Needs = PLAIN, *, keep_all: bool = False
) -> tuple[Assembly, Design]:
    """Learn from those of the `rows` that the model can be fitted on, and give their design.

    The rest are left out with a note; or, with `keep_all`, they stay, and `Design.gaps` says why.
    For plain columns, use `Terms.of_columns`, and read each node's `value` from them.
    """
    values = {node: read(node) for node in terms.nodes}
    gaps = find_gaps(terms, values, needs.missing)
    usable, names = _without(gaps, len(rows)), tuple(node.text for node in gaps)
    if not usable.any():
        raise DataError(
            "No row is left to fit on: "
            f"all {len(rows):,} have a missing value in {preview(names)}.\n"
            "Leave out the columns that are mostly missing, or impute them."
        )
    kept = {node: value.take(usable) for node, value in values.items()} if gaps else values
    if gaps and not keep_all:
        note(dropped_text(int((~usable).sum()), names), location="preprocessor")
    assembly = Assembly.learn(terms, kept, needs)
    if keep_all:
        design = assembly.design(values, rows, _without(gaps, len(rows), terms.response))
        return assembly, replace(design, gaps=names)
    return assembly, assembly.design(kept, rows[usable] if gaps else rows, usable[usable])


def is_like_an_id(column: Column) -> bool:
    """Whether it has hundreds of levels, with so few rows each that a model would only overfit."""
    count = np.count_nonzero(column.counts()) if len(column.levels) >= _ID_LEVELS else 0
    return bool(count >= _ID_LEVELS and count * _ID_REPEATS >= len(column))


def dropped_text(count: int, variables: Sequence[str]) -> str:
    """The note that some rows were left out of a fit."""
    return (
        f"Left out of the fit: {plural(count, 'row')} with missing values in {preview(variables)}."
    )


def find_gaps(
    terms: Terms, values: Mapping[Node, Column], takes_missing: bool
) -> dict[Node, Bools]:
    """Where each value is missing, if that costs rows. Infinities are refused."""
    gaps, optional = {}, set(terms.variables if takes_missing else ())
    for node, value in values.items():
        if not value.is_nominal:
            if np.isfinite(value.values).all():
                continue
            if infinite := int(np.isinf(value.values).sum()):
                raise DataError(
                    f"{node.text} is infinite in {plural(infinite, 'row')}.\n"
                    "Drop those rows, make the values missing, "
                    "or change the term (log1p for zeros)."
                )
        if node not in optional and (missing := value.missing()).any():
            gaps[node] = missing
    return gaps


def _as_number(node: Node, value: Column) -> Column:
    if value.is_nominal:
        advice = describe_text(value) or (
            f'Leave it out with "- {node.text}", or make a number of one value: '
            f'I({node.text} == "...").'
        )
        raise DataError(
            f"This model takes only numbers or True and False, but {node.text} holds "
            f"{value.holds}: {preview(value.levels, 3)}.\n{advice}"
        )
    return Column(value.values) if value.kind == "logical" else value


def _without(gaps: Mapping[Node, Bools], n: int, ignored: Node | None = None) -> Bools:
    complete = np.ones(n, dtype=bool)
    for node in gaps.keys() - {ignored}:
        complete &= ~gaps[node]
    return complete
