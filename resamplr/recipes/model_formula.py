"""A model's own formula, over the columns that a recipe's last step leaves."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from resamplr.core.checks import preview
from resamplr.core.data.columns import Column
from resamplr.core.errors import ColumnError, FormulaError
from resamplr.formula.assembly import Assembly, learn_design
from resamplr.formula.design import Design, Needs
from resamplr.formula.encoder import check_groups
from resamplr.formula.expressions import Evaluator, Program, Stages, functions_for
from resamplr.formula.nodes import name_node, quoted
from resamplr.formula.terms import expand
from resamplr.recipes.coding import Sources, behind
from resamplr.recipes.data import PREDICTOR, Data


@dataclass(frozen=True, eq=False)
class FormulaCoder:
    """Codes the columns as a formula does. It may name any, but its dot is the predictors."""

    outcome: str | None
    sources: Sources
    assembly: Assembly
    program: Program

    @classmethod
    def learn(
        cls, formula: str, data: Data, outcome: str | None, sources: Sources, needs: Needs
    ) -> tuple["FormulaCoder", Design]:
        """With the design of the rows that the model can be fitted on."""
        others = data.columns.keys() - data.having(PREDICTOR)
        terms = expand(
            formula, list(data.columns), exclude=others, check_response=False, parts=needs.parts
        )
        if terms.response and terms.response.calls("Surv") and terms.response.text == outcome:
            terms = replace(terms, response=name_node(terms.response.text))
        check_groups(terms, needs)
        left = terms.response
        if left is None or left.type != "name" or left.value != outcome:
            raise FormulaError(
                f"The model's formula has {left.text if left else 'nothing'} on its left, but the "
                f'recipe\'s outcome is {outcome!r}.\nWrite "{quoted(outcome or "y")} ~ ...", and '
                "change the outcome's scale with a step."
            )
        program = Program(functions_for(terms.nodes, terms.text))
        evaluator, stages = Evaluator(partial(_read, data), len(data), program), Stages()
        read = partial(evaluator.column, rows=None, stages=stages)
        assembly, design = learn_design(terms, read, np.arange(len(data)), needs)
        coder = cls(outcome, sources, assembly, evaluator.program(stages))
        return coder, coder._finished(design, data)

    def apply(self, data: Data) -> Design:
        """The design of any rows, with the outcome if they have it."""
        if lacking := self.program.columns.keys() - data.columns.keys() - {self.outcome}:
            raise ColumnError(
                f"The new data lacks {preview(sorted(lacking))}, which the model's formula reads.\n"
                "Add it; or if a step with skip=True makes it, set skip=False."
            )
        evaluator = Evaluator(partial(_read, data), len(data), self.program)
        read = partial(evaluator.column, rows=None, stages=dict(self.program.stages))
        known = self.outcome in data.columns
        return self._finished(self.assembly.apply(read, np.arange(len(data)), outcome=known), data)

    def _finished(self, design: Design, data: Data) -> Design:
        variables = tuple(behind(read, self.sources) for read in design.variables)
        return replace(design, rows=data.rows[design.rows], variables=variables)


def _read(data: Data, name: str) -> Column | None:
    return data.laid_out([name])[name] if name in data.columns else None
