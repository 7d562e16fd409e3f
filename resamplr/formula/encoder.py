"""From a formula and a table to designs."""

import math
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from resamplr.core.arrays import Ints
from resamplr.core.checks import preview
from resamplr.core.data.columns import Column
from resamplr.core.data.tables import Table
from resamplr.core.data.untidy import check_text
from resamplr.core.errors import ColumnError, DataError, FormulaError
from resamplr.core.limits import LIMITS
from resamplr.core.notes import gathering
from resamplr.formula.assembly import Assembly, is_like_an_id, learn_design
from resamplr.formula.design import PLAIN, Blueprint, Design, Encoder, Needs
from resamplr.formula.expressions import Evaluator, Program, Stages, check_calls, functions_for
from resamplr.formula.functions.values import numbers
from resamplr.formula.layout import Layout
from resamplr.formula.nodes import Node, quoted
from resamplr.formula.python.translation import Formula, as_formula
from resamplr.formula.slices import WholeDesign, swamped
from resamplr.formula.syntax import parse_formula
from resamplr.formula.terms import Terms, expand

if TYPE_CHECKING:
    from resamplr.splits.plans import Plan

_MANY_LEVELS = 50
_KEPT_CELLS = 1 << 24


@dataclass(frozen=True, eq=False)
class FormulaBlueprint(Blueprint):
    """A formula's levels, knots, centres and the like, as learned from analysis rows."""

    assembly: Assembly
    program: Program

    @property
    def layout(self) -> Layout:
        """The terms, and the columns that each becomes."""
        return self.assembly.layout

    def beside_matrix(self) -> tuple[str, ...]:
        return self.layout.terms.beside_matrix()

    def encode(self, table: Table) -> Design:
        terms = self.layout.terms

        def absent(*nodes: Node) -> list[str]:
            names = dict.fromkeys(name for node in nodes for name in node.names())
            return [name for name in names if name in self.program.columns and name not in table]

        if lacking := absent(*terms.inputs):
            raise ColumnError(
                f"The new data lacks {preview(lacking)}, which the model was fitted with.\n"
                f"Its columns are: {preview(table.names)}."
            )
        evaluator = Evaluator(partial(_read, table), table.n, self.program)
        read = partial(evaluator.column, rows=None, stages=dict(self.program.stages))
        design = self.assembly.apply(read, np.arange(table.n), outcome=False)
        if terms.response and not absent(terms.response):
            with suppress(DataError, FormulaError):  # a placeholder must not stop a prediction
                return replace(design, y=read(terms.response))
        return design


class FormulaEncoder(Encoder):
    """A formula bound to a table. With `outcome=False` its left side is ignored."""

    def __init__(
        self,
        formula: Formula,
        table: Table,
        *,
        exclude: Collection[str] = (),
        needs: Needs = PLAIN,
        outcome: bool = True,
    ) -> None:
        formula = as_formula(formula)
        left, right = parse_formula(formula)
        check_calls([*right.walk(), *(left.walk() if left and outcome else ())], str(formula))
        named = dict.fromkeys((left.names() if left else []) + right.names())
        for name in named:
            table.check_not_in_index(name, arg="formula")
        terms = expand(
            formula, table.names, exclude=exclude, check_response=outcome, parts=needs.parts
        )
        check_groups(terms, needs)
        self.terms, self.needs = terms if outcome else replace(terms, response=None), needs
        self.outcome_name = self.terms.response.label if self.terms.response else None
        self.nodes = self.terms.nodes
        self.evaluator = Evaluator(
            partial(_read, table), table.n, Program(functions_for(self.nodes, terms.text))
        )
        self.learning = [node for node in self.nodes if self.evaluator.learns(node)]
        variables = terms.variables + (terms.second.variables if terms.second else ())
        dotted = [node for node in variables if node.type == "name"]
        self._ids = {
            node.value: table.column(node.value)
            for node in (dotted if needs.refuses_ids else ())
            if node.value not in named and is_like_an_id(table.column(node.value))
        }
        self._repeated = False  # a single fit never pays for a design of the whole table
        for node in self.nodes:
            if node.type == "name" and node.value in table:
                check_text(table.column(node.value), node.value)

    def check_plan(self, plan: "Plan") -> None:
        self._repeated |= len(plan) > 1

    def learn(self, rows: Ints, seed: int = 0) -> tuple[FormulaBlueprint, Design]:
        for name, column in self._ids.items():
            raise DataError(
                f"The . in the formula lets in {name!r}, which looks like an id: it has "
                f"{np.count_nonzero(column.counts()):,} levels in {len(column):,} rows.\n"
                f'Leave it out with "- {quoted(name)}". To keep it, add it by name.'
            )
        whole, self._repeated = self._repeated and self._whole, True
        if whole and len(rows) and (assembly := whole.learn(rows)):
            blueprint = FormulaBlueprint(assembly, self.evaluator.program({}))
            return blueprint, whole.take(assembly, rows)
        stages: Stages = {}
        every = len(rows) == self.evaluator.n and np.array_equal(rows, np.arange(len(rows)))
        read = partial(self.evaluator.column, rows=None if every else rows, stages=stages)
        assembly, design = learn_design(self.terms, read, rows, self.needs)
        return FormulaBlueprint(assembly, self.evaluator.program(stages)), design

    def apply(self, blueprint: Blueprint, rows: Ints) -> Design:
        assert isinstance(blueprint, FormulaBlueprint)
        if (whole := vars(self).get("_whole")) and whole.serves(blueprint.assembly):
            return whole.take(blueprint.assembly, rows)
        read = partial(self.evaluator.column, rows=rows, stages=blueprint.program.stages)
        return blueprint.assembly.apply(read, rows)

    def outcome(self) -> Column | None:
        response = self.terms.response
        if response is None or response in self.learning:
            return None
        return self.evaluator.column(response, None, {})

    def outcome_like(self, rows: Ints) -> Column | None:
        response = self.terms.response
        return self.evaluator.column(response, rows, {}) if response else None

    def whole(self, *, span_only: bool = False) -> Design | None:
        found = self._learn_all(span_only, {})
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
        found = self._learn_all(True, {node: codes})
        return (found[1], node.text, factor) if found else None

    @cached_property
    def _whole(self) -> WholeDesign | None:
        """The design of the whole table, if it has no gaps and is small enough to keep."""
        if self.learning or self.terms.groups or self.terms.second:
            return None
        small = self.evaluator.n * self._most_cells_in_a_row() <= _KEPT_CELLS
        found = self._learn_all(False, {}) if small else None
        if found is None or found[1].gaps:
            return None
        factors = {}
        for i, coding in enumerate(found[0].layout.codings):
            if coding:
                values = self.evaluator.column(self.terms.variables[i], None, {})
                in_order = values.kind == "logical" or not coding.endings
                factors[i] = values if in_order else values.recode(coding.levels)
        return WholeDesign(*found, factors)

    def _most_cells_in_a_row(self) -> int:
        dummies, widths = self.needs.predictors in ("dense", "columns"), []
        for node in self.terms.variables:
            value = self.evaluator.column(node, None, {})
            widths.append((dummies and len(value.levels)) or value.values.size // len(value))
        return sum(math.prod(widths[i] for i in term) for term in self.terms.terms)

    @cached_property
    def _main_effects(self) -> dict[Node, None]:
        """The variables that are in no interaction, provided that there is an intercept."""
        crossed = {i for term in self.terms.terms if len(term) > 1 for i in term}
        variables = enumerate(self.terms.variables if self.terms.intercept else ())
        return dict.fromkeys(node for i, node in variables if i not in crossed)

    def _learn_all(
        self, span_only: bool, given: dict[Node, Column]
    ) -> tuple[Assembly, Design] | None:
        """Learn from every row, if no split could tell. A fault or a note is left to each split."""
        if self._ids or not all(span_only and self._keeps_span(node) for node in self.learning):
            return None
        stages: Stages = {}

        @cache
        def read(node: Node) -> Column:
            return given.get(node) or self.evaluator.column(node, None, stages)

        with gathering() as notes, suppress(DataError, FormulaError):
            rows = np.arange(self.evaluator.n)
            assembly, design = learn_design(self.terms, read, rows, self.needs, keep_all=True)
            inputs = {node: numbers(read(node.subjects()[0])) for node in self.learning}
            if notes or any(
                swamped(x, read(node).values.size // len(x)) for node, x in inputs.items()
            ):
                return None
            curves = tuple((node.text, x) for node, x in inputs.items() if stages[node.text].reach)
            return assembly, replace(design, curves=curves)
        return None

    def _keeps_span(self, node: Node) -> bool:
        return (
            node in self._main_effects
            and node.type == "call"
            and self.evaluator.functions[node.value].keeps_span
            and not any(map(self.evaluator.learns, node.args))
        )


def check_groups(terms: Terms, needs: Needs) -> None:
    """Refuse random effects and strata, unless the model fits them."""
    strata = [factor for factor, _ in terms.groups if factor.calls("strata")]
    if strata and not needs.strata:
        raise FormulaError(
            f"The formula has {strata[0].text[:80]}, which this model does not fit.\n"
            "Use proportional_hazards(), or add the column as an ordinary term."
        )
    if len(terms.groups) > len(strata) and not needs.groups:
        raise FormulaError(
            f"The formula has a random effect for {terms.groups[0][0].text[:80]}, which this "
            "model does not fit.\n"
            'Use the engine "lmer" or "glmer", or add the group as an ordinary term. For counts in '
            'two parts, y ~ x | z, use "zeroinfl" or "hurdle". '
            "For a logical or, write it inside I()."
        )


def _read(table: Table, name: str) -> Column | None:
    return table.column(name) if name in table else None
