"""Computing expressions on rows of a table, learning only from the rows asked for."""

import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from resamplr.core.arrays import Ints
from resamplr.core.checks import suggest
from resamplr.core.data.columns import Column, Kind
from resamplr.core.errors import FormulaError, LimitError
from resamplr.core.notes import note
from resamplr.formula.functions import arithmetic, bases, factors, survival  # noqa: F401
from resamplr.formula.functions.registry import (
    BUILT_IN,
    FUNCTIONS,
    Function,
    Stage,
    users_functions,
)
from resamplr.formula.functions.users import Learned
from resamplr.formula.functions.values import Matrix, Value, numbers, spread
from resamplr.formula.nodes import Node, marked
from resamplr.formula.python import codings, transforms  # noqa: F401
from resamplr.formula.terms import BUILT_IN_NAMES

Stages = dict[str, Value]
"""What each call that learns settled on, by the call's text."""

_ELSEWHERE = {
    "Q": 'Give it a column\'s name, as in Q("a b"). ',
    "s": "Write ns(x, df = 4) for a smooth term. ",
    "int": "Write np.trunc(x). ",
    "lag": "Compute it as a column before splitting. ",
}


@dataclass(frozen=True, eq=False)
class Program:
    """What it takes to compute expressions again on new data.

    `functions` has the users' own, and `columns` the kind and time zone of each one read.
    """

    functions: dict[str, Function]
    columns: dict[str, tuple[Kind, Any]] = field(default_factory=dict)
    stages: Stages = field(default_factory=dict)


def functions_for(nodes: Iterable[Node], text: str = "") -> dict[str, Function]:
    """The users' functions that `nodes` call, which travel with the formula in pickles."""
    parts = [inner for outer in nodes for inner in outer.walk()]
    if any(node.type == "dot" for node in parts):
        raise FormulaError(
            "A . stands for columns only among the terms on the right, "
            "not inside a function or on the left.\nName the column."
        )
    names = check_calls(parts, text)
    return {name: function for name, function in users_functions().items() if name in names}


def check_calls(nodes: Iterable[Node], text: str) -> set[str]:
    """The functions that these very nodes call, if the table has them all."""
    names = {node.value for node in nodes if node.type in ("call", "operator")}
    for name in sorted(name for name in names if name not in FUNCTIONS):
        owner, _, method = name.rpartition(".")
        hint = _ELSEWHERE.get(name) or suggest(name, (f for f in FUNCTIONS if f[0].isalpha()))
        if owner and f"np.{method}" in FUNCTIONS:
            hint = f"Write np.{method}({'' if owner == 'math' else owner}). "
        spot = re.search(rf"(?<![\w.]){re.escape(name)}", text)
        raise FormulaError(
            f"The formula calls {name[:80]}(), which is not a function that formulas know.\n"
            + (f"{marked(text, spot.start())}\n" if spot else "")
            + f"{hint}To add your own, use formula_function()."
        )
    return names


class _NeedsRows(Exception):
    """An expression that learns was asked for its value on the whole frame."""


class Evaluator:
    """Computes expressions over `n` rows, whose columns `read` gives by name (None if absent).

    Parts that learn nothing are computed once, on all the rows, and then only indexed.
    """

    def __init__(self, read: Callable[[str], Column | None], n: int, program: Program) -> None:
        self.read, self.n, self.own = read, n, program.functions
        self.functions = BUILT_IN | self.own if self.own else BUILT_IN
        self.columns, self.stages = dict(program.columns), dict(program.stages)
        self._whole: dict[str, Value] = {}
        self._learning: set[str] = set()

    def program(self, stages: Stages) -> Program:
        """All that has been settled, with the `stages` learned from some rows."""
        return Program(self.own, self.columns, self.stages | stages)

    def learns(self, node: Node) -> bool:
        """Whether the expression's value depends on which rows it is learned from."""
        if node.text not in self._whole and node.text not in self._learning:
            try:
                self._whole[node.text] = self._compute(node, self._static, self.stages, None)
            except _NeedsRows:
                self._learning.add(node.text)
        return node.text in self._learning

    def column(self, node: Node, rows: Ints | None, stages: Stages) -> Column:
        """The value on `rows` (None for all). What `stages` lacks is learned from them, into it."""
        n = self.n if rows is None else len(rows)
        value = self._value(node, rows, stages, n)
        try:
            return spread(value, n)
        except FormulaError as error:
            raise FormulaError(f"Cannot compute {node.text[:200]}: {error}.") from None

    def _static(self, node: Node) -> Value:
        if self.learns(node):
            raise _NeedsRows
        return self._whole[node.text]

    def _value(self, node: Node, rows: Ints | None, stages: Stages, n: int) -> Value:
        if self.learns(node):
            return self._compute(node, lambda arg: self._value(arg, rows, stages, n), stages, n)
        value = self._whole[node.text]
        return value.take(rows) if rows is not None and isinstance(value, Column) else value

    def _compute(
        self, node: Node, value_of: Callable[[Node], Value], stages: Stages, n: int | None
    ) -> Value:
        """One node from its arguments; `n` is None while nothing may be learned."""
        if node.type == "constant":
            return node.value
        if node.type == "name":
            return self._name(node.value)
        if node.type == "group":
            return value_of(node.args[0])
        if node.type == "sum":
            total = value_of(node.args[0])
            for sign, arg in zip(node.value, node.args[1:], strict=True):
                total = _guarded(node, self.functions[sign].call, total, value_of(arg))
            return total
        function = self.functions[node.value]
        if fresh := node.text not in stages:
            args, kwargs = _arguments(node, value_of)
            learns = (
                _guarded(node, function.learns, *args, **kwargs)
                if callable(function.learns)
                else function.learns
            )
            if learns and n is None:
                raise _NeedsRows
            result = _guarded(node, function.call, *args, **kwargs)
            if not function.learns:
                return self._checked(node, result, n)
            if isinstance(result, Learned):
                stages[node.text] = result.stage
                return self._checked(node, result.value, n)
            stages[node.text] = result
        stage = stages[node.text]
        if not isinstance(stage, Stage):
            return stage
        given = [value_of(arg) for arg in node.subjects()]
        result = self._checked(node, _guarded(node, stage, *given), n)
        reach = None if fresh else stage.reach
        if reach and (text := bases.far_text(node.text, numbers(given[0]), reach)):
            note(text, location="preprocessor")
        return result

    def _name(self, name: str) -> Value:
        # A column called pi in new data must not replace the constant that training used.
        settled = name in BUILT_IN_NAMES and name not in self.columns and name in self.stages
        column = None if settled else self.read(name)
        if column is None:
            return self.stages.setdefault(name, BUILT_IN_NAMES[name])
        if name in self.columns:
            return column.as_trained(*self.columns[name], name)
        self.columns[name] = column.kind, column.zone
        return column

    def _checked(self, node: Node, value: Value, n: int | None) -> Value:
        rows = self.n if n is None else n
        if isinstance(value, Column) and len(value) != rows:
            raise FormulaError(
                f"{node.text[:200]} gives {len(value):,} values for {rows:,} rows.\n"
                "It must give one for each."
            )
        if isinstance(value, Matrix) and node.calls("cbind"):
            plain = [
                arg.value if arg.type == "name" else ""
                for arg, key in zip(node.args, node.keywords, strict=True)
                if not key
            ]
            return replace(value, suffixes=(*plain, *value.suffixes[len(plain) :]))
        return value


def _arguments(
    node: Node, value_of: Callable[[Node], Value]
) -> tuple[list[Value], dict[str, Value]]:
    args, kwargs = [], {}
    for key, arg in zip(node.keywords, node.args, strict=True):
        if key:
            kwargs["start" if key == "from" else key.replace(".", "_")] = value_of(arg)
        else:
            args.append(value_of(arg))
    return args, kwargs


def _guarded(node: Node, call: Callable[..., Value], /, *args: Value, **kwargs: Value) -> Value:
    """Call a function of the table, naming the term in whatever goes wrong."""
    try:
        with np.errstate(all="ignore"):
            return call(*args, **kwargs)
    except LimitError:
        raise
    except FormulaError as error:
        raise FormulaError(f"Cannot compute {node.text[:200]}: {error}.") from None
    except Exception as error:
        cause = str(error)
        try:
            inspect.signature(call).bind(*args, **kwargs)
        except TypeError as mismatch:
            cause = f"its arguments do not fit ({mismatch})"
        raise FormulaError(f"Cannot compute {node.text[:200]}: {cause}.") from error
