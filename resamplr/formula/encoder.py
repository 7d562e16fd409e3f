"""From a formula and a table to design matrices."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from resamplr.core.arrays import Bools, Ints
from resamplr.core.checks import plural, preview
from resamplr.core.data.columns import Column
from resamplr.core.data.tables import Table
from resamplr.core.data.untidy import check_text
from resamplr.core.errors import ColumnError, DataError, FormulaError
from resamplr.core.limits import LIMITS
from resamplr.core.notes import gathering, note
from resamplr.formula.contrasts import Coding
from resamplr.formula.design import Blueprint, Design, Encoder
from resamplr.formula.expressions import Evaluator, Program, Stages, functions_for
from resamplr.formula.layout import Layout
from resamplr.formula.nodes import Node
from resamplr.formula.syntax import parse_formula
from resamplr.formula.terms import Terms, expand
from resamplr.formula.values import numbers

_MANY_LEVELS = 50
_KEPT_CELLS = 1 << 24


@dataclass(frozen=True, eq=False)
class FormulaBlueprint(Blueprint):
    """A formula's levels, knots, centres and the like, as learned from analysis rows."""

    layout: Layout
    program: Program

    def encode(self, table: Table) -> Design:
        terms, kinds = self.layout.terms, self.program.kinds
        needed = dict.fromkeys(
            name for node in (*terms.variables, *terms.offsets) for name in node.names()
        )
        if absent := [name for name in needed if name in kinds and name not in table]:
            raise ColumnError(
                f"The new data lacks {preview(absent)}, which the model was fitted with.\n"
                f"Its columns are: {preview(table.names)}."
            )
        evaluator = Evaluator(partial(_read, table), table.n, self.program)
        design = _design(self.layout, evaluator, None, dict(self.program.stages), None)
        if terms.response is None or any(
            name in kinds and name not in table for name in terms.response.names()
        ):
            return design
        try:
            return replace(
                design, y=evaluator.column(terms.response, None, dict(self.program.stages))
            )
        except (
            DataError,
            FormulaError,
        ):  # a placeholder for an unknown outcome cannot stop a prediction
            return design


class FormulaEncoder(Encoder):
    """A formula bound to a table. With `outcome=False` its left side is ignored."""

    def __init__(
        self, formula: str, table: Table, *, exclude: Collection[str] = (), outcome: bool = True
    ) -> None:
        for name in (name for side in parse_formula(formula) if side for name in side.names()):
            table.check_not_in_index(name, arg="formula")
        terms = expand(formula, table.names, exclude=exclude, check_response=outcome)
        self.terms = terms if outcome else replace(terms, response=None)
        response = self.terms.response
        self.outcome_name = None
        if response:
            self.outcome_name = response.value if response.type == "name" else response.text
        self.nodes = (*terms.variables, *terms.offsets, *([response] if response else []))
        self.evaluator = Evaluator(
            partial(_read, table), table.n, Program(functions_for(self.nodes))
        )
        self.learning = [node for node in self.nodes if self.evaluator.learns(node)]
        self._width = 0  # of the latest design; from the second split on, slices may serve
        for node in self.nodes:
            if node.type == "name" and node.value in table:
                check_text(table.column(node.value), node.value)

    def learn(self, rows: Ints, seed: int = 0) -> tuple[FormulaBlueprint, Design]:
        if self._width and (sliced := self._slice(rows)):
            return sliced
        stages: Stages = {}
        values = [self.evaluator.column(node, rows, stages) for node in self.nodes]
        complete, gaps = completeness(self.nodes, values, len(rows))
        if not complete.any():
            raise DataError(
                "No row is left to fit on: "
                f"all {len(rows):,} have a missing value in {preview(gaps)}.\n"
                "Leave out the columns that are mostly missing, or impute them."
            )
        if gaps:
            note(dropped_text(int((~complete).sum()), gaps), location="preprocessor")
            rows, values = rows[complete], [value.take(complete) for value in values]
        layout = Layout.learn(self.terms, values[: len(self.terms.variables)])
        self._width = len(layout.names)
        design = _assemble(layout, values, rows, np.ones(len(rows), dtype=bool))
        return FormulaBlueprint(layout, self.evaluator.program(stages)), design

    def apply(self, blueprint: Blueprint, rows: Ints) -> Design:
        assert isinstance(blueprint, FormulaBlueprint)
        if (kept := vars(self).get("_kept")) and blueprint.layout.names is kept[0].names:
            return kept[1].take(rows)
        return _design(
            blueprint.layout, self.evaluator, rows, blueprint.program.stages, self.terms.response
        )

    def outcome(self) -> Column | None:
        response = self.terms.response
        return (
            None
            if response is None or response in self.learning
            else self.evaluator.column(response, None, {})
        )

    def whole(self, *, span_only: bool = False) -> Design | None:
        found = self._whole(span_only, {})
        return found[1] if found else None

    def whole_but_factor(self) -> tuple[Design, str, Column] | None:
        factors = {
            node: self.evaluator.column(node, None, {})
            for node in self._main_effects
            if node not in self.learning
        }
        node = max(factors, key=lambda node: len(factors[node].levels), default=None)
        if node is None or factors[node].kind == "ordered":
            return None
        factor = factors[node].drop_unused() if factors[node].is_nominal else factors[node]
        if not _MANY_LEVELS <= len(factor.levels) <= LIMITS["columns"]:
            return None
        codes = Column(np.where(factor.missing(), np.nan, factor.values))
        found = self._whole(True, {node: codes})
        return (found[1], node.text, factor) if found else None

    @cached_property
    def _kept(self) -> tuple[Layout, Design] | None:
        """The design of the whole table, if it has no gaps and is small enough to keep."""
        small = self.evaluator.n * self._width <= _KEPT_CELLS
        found = self._whole(False, {}) if small else None
        return found if found and not found[1].gaps else None

    def _slice(self, rows: Ints) -> tuple[FormulaBlueprint, Design] | None:
        """`learn` by taking rows of the kept design, where they hold every level."""
        if self._kept is None or not len(rows):
            return None
        layout, design = self._kept
        codings = list(layout.codings)
        for i, whole in enumerate(layout.codings):
            if whole:
                own = codings[i] = Coding.learn(self.evaluator.column(self.nodes[i], rows, {}))
                if own.levels != whole.levels:
                    return None
        blueprint = FormulaBlueprint(
            replace(layout, codings=tuple(codings)), self.evaluator.program({})
        )
        return blueprint, design.take(rows)

    @cached_property
    def _main_effects(self) -> dict[Node, None]:
        """The variables that are in no interaction, provided that there is an intercept."""
        crossed = {i for term in self.terms.terms if len(term) > 1 for i in term}
        variables = enumerate(self.terms.variables if self.terms.intercept else ())
        return dict.fromkeys(node for i, node in variables if i not in crossed)

    def _whole(self, span_only: bool, given: dict[Node, Column]) -> tuple[Layout, Design] | None:
        if not all(span_only and self._keeps_span(node) for node in self.learning):
            return None
        n, count = self.evaluator.n, len(self.terms.variables)
        stages: Stages = {}
        with gathering() as notes:
            try:
                values = [
                    given.get(node) or self.evaluator.column(node, None, stages)
                    for node in self.nodes
                ]
                usable, gaps = completeness(self.nodes, values, n)
            except (DataError, FormulaError):  # each split will meet the fault, or not, by itself
                return None
            if not usable.any():
                return None
            layout = Layout.learn(
                self.terms, [v.take(usable) if gaps else v for v in values[:count]]
            )
            known = count + len(self.terms.offsets)
            complete = completeness(self.nodes[:known], values[:known], n)[0] if gaps else usable
            design = _assemble(layout, values, np.arange(n), complete)
        return None if notes else (layout, replace(design, gaps=tuple(gaps)))

    def _keeps_span(self, node: Node) -> bool:
        return (
            node in self._main_effects
            and node.type == "call"
            and self.evaluator.functions[node.value].keeps_span
            and not any(map(self.evaluator.learns, node.args))
        )


def dropped_text(count: int, variables: Sequence[str]) -> str:
    """The note that some rows were left out of a fit."""
    return (
        f"Left out of the fit: {plural(count, 'row')} with missing values in {preview(variables)}."
    )


def _read(table: Table, name: str) -> Column | None:
    return table.column(name) if name in table else None


def completeness(
    nodes: Sequence[Node], values: Sequence[Column], n: int
) -> tuple[Bools, list[str]]:
    """Which rows have every value, and which variables have gaps. Infinities are refused."""
    complete, gaps = np.ones(n, dtype=bool), []
    for node, value in zip(nodes, values, strict=True):
        if not value.is_nominal:
            if np.isfinite(value.values).all():
                continue
            if infinite := int(np.isinf(value.values).sum()):
                raise DataError(
                    f"{node.text} is infinite in {plural(infinite, 'row')}.\n"
                    "Drop those rows, make the values missing, "
                    "or change the term (log1p for zeros)."
                )
        if (missing := value.missing()).any():
            complete &= ~missing
            gaps.append(node.text)
    return complete, gaps


def _design(
    layout: Layout, evaluator: Evaluator, rows: Ints | None, stages: Stages, response: Node | None
) -> Design:
    nodes = (*layout.terms.variables, *layout.terms.offsets)
    values = [evaluator.column(node, rows, stages) for node in nodes]
    positions = np.arange(evaluator.n) if rows is None else rows
    complete = completeness(nodes, values, len(positions))[0]
    if response:
        values.append(evaluator.column(response, rows, stages))
        completeness([response], values[-1:], len(positions))
    return _assemble(layout, values, positions, complete)


def _assemble(layout: Layout, values: Sequence[Column], rows: Ints, complete: Bools) -> Design:
    """`values` holds the variables, then the offsets, then perhaps the outcome."""
    terms: Terms = layout.terms
    count, known = len(terms.variables), len(terms.variables) + len(terms.offsets)
    try:
        offset = (
            np.sum([numbers(value) for value in values[count:known]], axis=0)
            if terms.offsets
            else None
        )
    except FormulaError as error:
        raise FormulaError(f"Cannot compute the offset: {error}.") from None
    x = layout.matrix(values[:count], len(rows))
    y = values[known] if len(values) > known else None
    return Design(x, layout.names, terms.intercept, rows, complete, y, offset)
