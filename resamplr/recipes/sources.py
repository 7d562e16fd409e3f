"""Where a recipe's columns come from: the table, or for Surv() a formula over the table."""

from resamplr.core.data.columns import Column, text_column
from resamplr.core.data.tables import Table
from resamplr.formula.expressions import Evaluator, Program, functions_for
from resamplr.formula.nodes import Node
from resamplr.formula.syntax import parse_formula
from resamplr.formula.terms import BUILT_IN_NAMES


def source_names(table: Table, name: str) -> list[str]:
    """The table's columns that make a recipe's column; none if it lacks any of them."""
    if name in table:
        return [name]
    node = _surv_call(name)
    names = [n for n in node.names() if n in table or n not in BUILT_IN_NAMES] if node else []
    return names if all(n in table for n in names) else []


def read_column(table: Table, name: str) -> Column:
    """A recipe's column."""
    node = None if name in table else _surv_call(name)
    if node is None:
        return table.column(name)
    program = Program(functions_for([node]))
    evaluator = Evaluator(lambda n: table.column(n) if n in table else None, table.n, program)
    return evaluator.column(node, None, {})


def read_type(table: Table, name: str) -> Column:
    """`read_column` for its type alone. A column of strings is not read, since they may be long."""
    if name in table and str(table.series(name).dtype).lower() in ("str", "string"):
        return text_column([])
    return read_column(table, name)


def _surv_call(name: str) -> Node | None:
    is_call = name.removeprefix("survival::").startswith("Surv(")
    return parse_formula(f"{name} ~ 1")[0] if is_call else None
