"""What a formula, a recipe or a workflow makes of the whole frame, as the checks need it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.data.columns import Column
from resamplr.core.data.tables import Table
from resamplr.core.errors import ArgumentError
from resamplr.core.notes import gathering
from resamplr.formula.design import Needs
from resamplr.formula.encoder import FormulaEncoder
from resamplr.formula.python.translation import Formula
from resamplr.recipes.specification import Recipe
from resamplr.workflows.single import Workflow

_MOST_DUMMIES = 50
_ANYTHING = Needs("codes", missing=True, groups=True, offset=True, ids=True)


@dataclass(frozen=True, eq=False)
class Variables:
    """The outcome and the predictors as the model gets them, each with a value for every row.

    `behind` holds the frame's columns that predictors are computed from, and `outcomes` those of
    the outcome. `products` has the predictors of each interaction, and `factors` those with levels.
    """

    name: str
    y: Column | None
    outcomes: dict[str, Column]
    predictors: dict[str, Column]
    behind: dict[str, Column]
    products: dict[str, list[str]]
    factors: dict[str, Column]

    def matrices(self, rows: slice | Ints) -> Iterator[tuple[str, Floats]]:
        """The numbers behind the predictors, the predictors and their products, as matrices."""
        plain = {}
        for name, column in self.behind.items():
            if column.is_numeric:
                yield name, column.values[rows, None]
        for name, column in self.predictors.items():
            values = column.values[rows]
            if not column.is_nominal:
                plain[name] = values.reshape(len(values), -1)
                yield name, plain[name]
            elif len(column.levels) <= _MOST_DUMMIES:
                yield name, 1.0 * (values[:, None] == np.arange(1, len(column.levels)))
        for label, names in self.products.items():
            if all(name in plain and plain[name].shape[1] == 1 for name in names):
                yield label, np.prod([plain[name] for name in names], axis=0)


def read_variables(
    given: Formula | Recipe | Workflow, table: Table, exclude: list[str]
) -> Variables:
    """A dot, or a recipe's predictors, leave out the columns `exclude` and any case weights."""
    source: Any = given
    if isinstance(given, Workflow):
        weights = [given.case_weights.column] if given.case_weights else []
        source, exclude = given.preprocessor, exclude + weights
    with gathering():  # the notes belong to a fit, which will give them
        if isinstance(source, Recipe):
            return _of_recipe(source, table, exclude)
        if source is None:
            raise ArgumentError("The workflow has no formula or recipe for audit() to check.")
        return _of_formula(FormulaEncoder(source, table, exclude=exclude, needs=_ANYTHING), table)


def _of_formula(encoder: FormulaEncoder, table: Table) -> Variables:
    terms, nodes = encoder.terms, (*encoder.terms.variables, *encoder.terms.offsets)
    nodes += terms.second.inputs if terms.second else ()
    predictors = {node.text: encoder.evaluator.column(node, None, {}) for node in nodes}
    response = terms.response
    return Variables(
        str(encoder.outcome_name),
        None if response is None else encoder.evaluator.column(response, None, {}),
        table.readable(() if response is None else response.names()),
        predictors,
        table.readable(name for node in nodes if node.type != "name" for name in node.names()),
        {
            label: [terms.variables[i].text for i in term]
            for term, label in zip(terms.terms, terms.labels(), strict=True)
            if len(term) > 1
        },
        _factors(predictors),
    )


def _of_recipe(recipe: Recipe, table: Table, exclude: list[str]) -> Variables:
    settled = tuple(takewhile(lambda step: not step.placeholders(), recipe.steps))
    encoder = replace(recipe, steps=settled).encoder(table, exclude=exclude, needs=_ANYTHING)
    rows = np.arange(table.n)
    design = encoder.apply(encoder.learn(rows, 0)[0], rows)
    predictors = {
        name: Column(x)
        if levels is None
        else Column(np.nan_to_num(x, nan=-1).astype(np.intp), "factor", levels)
        for name, x, levels in zip(design.names, np.asarray(design.x).T, design.levels, strict=True)
    }
    behind = table.readable(name for names in design.variables for name in names)
    name = str(encoder.outcome_name)
    return Variables(
        name, design.y, table.readable([name]), predictors, behind, {}, _factors(behind)
    )


def _factors(columns: dict[str, Column]) -> dict[str, Column]:
    return {
        name: column.as_factor()
        for name, column in columns.items()
        if column.is_nominal or (column.kind == "logical" and column.values.ndim == 1)
    }
