"""Python's syntax as our nodes. It is parsed, and never run."""

import ast
import re
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NoReturn, Protocol, TypeAlias, TypeVar

from resamplr.core.errors import FormulaError
from resamplr.formula.nodes import (
    MAX_DEPTH,
    Node,
    call_node,
    constant_node,
    marked,
    name_node,
    operator_node,
    sum_node,
)


class _Parsed(Protocol):
    """A `formulaic.Formula`. That package has no types, and loads only if it is used."""

    def get_model_matrix(self, data: Any) -> Any: ...


Formula: TypeAlias = str | _Parsed

T = TypeVar("T")
Fail = Callable[[str, str, int], NoReturn]
"""Raises an error from its cause, its fix, and a position in the source."""

OPENING = re.compile(r"\{|(?:(?:np|numpy)\.\w+|Q|cr|cs|cc|standardize)\s*\(")
"""What starts a stretch of text that R does not have."""

_PIECE = re.compile(r"""`[^`]*`|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[(){}\[\]]""")
_OPERATORS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "^",
    ast.Mod: "%%",
    ast.FloorDiv: "%/%",
    ast.UAdd: "+",
    ast.USub: "-",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Invert: "np.invert",
    ast.BitAnd: "np.bitwise_and",
    ast.BitOr: "np.bitwise_or",
    ast.BitXor: "np.bitwise_xor",
}
_UNLIKE_R = ("bs", "poly", "contr.treatment", "contr.SAS", "contr.helmert", "contr.poly")
_FIXES: dict[type, str] = {
    ast.BoolOp: "Write & for and, and | for or, with each side in parentheses.",
    ast.Compare: "Write one comparison at a time, each in parentheses, or use np.isin().",
    ast.IfExp: "Write np.where(test, yes, no).",
}


class PythonFormula(str):
    """A formulaic.Formula as text, with its `outcome` and the variables of each of its `terms`."""

    outcome: Node | None
    terms: tuple[tuple[Node, ...], ...]

    def __eq__(self, other: object) -> bool:  # the same text would mean something else in R
        return isinstance(other, PythonFormula) and str.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__

    def sides(self) -> tuple[Node | None, Node]:
        """The outcome, and the sum of the variables."""
        variables = [constant_node(1), *(node for term in self.terms for node in term)]
        return self.outcome, sum_node(["+"] * (len(variables) - 1), variables)


def as_formula(given: T) -> "T | PythonFormula":
    """A formulaic.Formula as text that keeps its meaning; anything else as it is."""
    library = sys.modules.get("formulaic")
    if library is None or not isinstance(given, library.Formula):
        return given
    left, right = getattr(given, "lhs", None), getattr(given, "rhs", given)
    simple = library.SimpleFormula
    if not isinstance(right, simple) or not (
        left is None or (isinstance(left, simple) and len(left) == len(left[0].factors) == 1)
    ):
        raise FormulaError(
            f"A Formula must have one outcome and one part on the right, unlike:\n{given}"
        )
    terms = tuple(
        tuple(_variable(factor) for factor in term.factors if factor.expr != "1") for term in right
    )
    written = " + ".join(["0"] * (() not in terms) + [str(term) for term in right])
    formula = PythonFormula(f"{left or ''} ~ {written}".strip())
    formula.outcome, formula.terms = _variable(left[0].factors[0]) if left else None, terms
    return formula


def _variable(factor: Any) -> Node:
    def fail(cause: str, fix: str, start: int) -> NoReturn:
        raise FormulaError(
            f"Cannot read the formula: {cause}.\n{marked(factor.expr, start)}\n{fix}"
        )

    method = factor.eval_method.value
    if method == "literal":
        fail("a number multiplies a term", "Put arithmetic in braces, as in {2 * x}.", 0)
    node = name_node(factor.expr) if method == "lookup" else translate(factor.expr, fail)
    return replace(node, text=factor.expr, python=True)


def closing(text: str, start: int) -> int | None:
    """Just past the bracket that closes the first one from `start` on."""
    depth = 0
    for piece in _PIECE.finditer(text, start):
        depth += (piece[0] in "({[") - (piece[0] in ")}]")
        if not depth:
            return piece.end()
    return None


def python_text(source: str) -> str | None:
    """The name that formulaic gives some code, if it is Python."""
    try:
        reader = _Reader(source)
        return reader.text(reader.tree())
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def translate(source: str, fail: Fail) -> Node:
    """An expression with the meaning that it has in formulaic."""
    reader = _Reader(source)
    try:
        tree = reader.tree()
    except SyntaxError as error:
        fail(error.msg, "Write it as in R, or as in Python.", max((error.offset or 1) - 2, 0))
    except (ValueError, RecursionError, MemoryError):
        fail("it is too long or too deep", "Compute part of it as a column.", 0)
    return reader.node(tree, fail, 0)


def read_names(call: Node) -> Node:
    """A call in which Q("a b") is a column, and the second argument of C() is not."""
    if call.calls("Q") and len(call.args) == 1 and isinstance(call.args[0].value, str):
        return name_node(call.args[0].value) if call.args[0].type == "constant" else call
    if not call.calls("C"):
        return call
    args = (
        constant_node(arg.value)
        if arg.type == "name" and (key in ("contr", "contrasts") or (i == 1 and not key))
        else arg
        for i, (key, arg) in enumerate(zip(call.keywords, call.args, strict=True))
    )
    return replace(call, args=tuple(args))


class _Reader:
    """Each name in backticks gets an alias of its length, so that positions stay true."""

    def __init__(self, source: str) -> None:
        self.aliases: dict[str, str] = {}
        self.code = "(" + re.sub(r"\s", " ", _PIECE.sub(self._alias, source), flags=re.ASCII) + ")"

    def _alias(self, piece: re.Match[str]) -> str:
        if piece[0][0] != "`":
            return piece[0]
        alias = f"ǂ{len(self.aliases)}".ljust(len(piece[0]), "ǂ")
        self.aliases[alias] = piece[0][1:-1]
        return alias

    def tree(self) -> ast.expr:
        return ast.parse(self.code, mode="eval").body

    def text(self, tree: ast.expr) -> str:
        def written(alias: re.Match[str]) -> str:
            name = self.aliases.get(alias[0], alias[0])
            return name if name.isidentifier() else f"`{name}`"

        return re.sub(r"ǂ\d+ǂ*", written, ast.unparse(tree))

    def node(self, tree: ast.expr, fail: Fail, depth: int) -> Node:
        def refuse(cause: str, fix: str) -> NoReturn:
            fail(cause, fix, len(self.code.encode()[1 : tree.col_offset].decode()))

        def read(*parts: ast.expr) -> list[Node]:
            return [self.node(part, fail, depth + 1) for part in parts]

        if depth > MAX_DEPTH:
            refuse(f"it nests more than {MAX_DEPTH} deep", "Compute part of it as a column.")
        match tree:
            case ast.Constant(value=None | bool()):
                return Node("constant", tree.value, str(tree.value))
            case ast.Constant(value=int() | float() | str() as value):
                return constant_node(value)
            case ast.Name() | ast.Attribute() if name := _dotted(tree):
                return name_node(self.aliases.get(name, name))
            case ast.List(elts=parts) | ast.Tuple(elts=parts):
                node = call_node("c", read(*parts), [""] * len(parts))
            case ast.UnaryOp() if type(tree.op) in _OPERATORS:
                node = operator_node(_OPERATORS[type(tree.op)], *read(tree.operand))
            case ast.BinOp() if type(tree.op) in _OPERATORS:
                node = operator_node(_OPERATORS[type(tree.op)], *read(tree.left, tree.right))
            case ast.Compare(ops=[test]) if type(test) in _OPERATORS:
                node = operator_node(_OPERATORS[type(test)], *read(tree.left, *tree.comparators))
            case ast.Call() if (name := _dotted(tree.func)) and all(k.arg for k in tree.keywords):
                args = read(*tree.args, *(keyword.value for keyword in tree.keywords))
                keys = [""] * len(tree.args) + [str(keyword.arg) for keyword in tree.keywords]
                node = read_names(call_node("py." * (name in _UNLIKE_R) + name, args, keys))
            case _:
                refuse(
                    "formulas do not run this kind of Python",
                    _FIXES.get(type(tree), "Compute it as a column, or use formula_function()."),
                )
        return replace(node, text=self.text(tree))


def _dotted(tree: ast.expr) -> str | None:
    if isinstance(tree, ast.Attribute):
        return (owner := _dotted(tree.value)) and f"{owner}.{tree.attr}"
    return tree.id if isinstance(tree, ast.Name) else None
