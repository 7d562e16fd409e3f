"""The tree of an R expression. Each node knows its text as R would print it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from resamplr.core.data.levels import number_text

MAX_DEPTH = 64

_SYNTACTIC = re.compile(r"([^\W\d_]|\.(?!\d))[\w.]*")
_RESERVED = re.compile(
    "if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN"
    "|NA(_character_|_real_|_integer_)?"
)
_TIGHT = frozenset(["/", "^", ":", "%%", "%/%"])


@dataclass(frozen=True, eq=False)
class Node:
    """A "name", "constant", "dot", "call", "operator", "sum", or "group" in parentheses.

    `value` is the name, the constant, the function's name, the operator, or a sum's signs.
    `keywords` holds the name given to each of a call's `args`, or "". A `python` node is one
    variable whatever its operator, and its columns are coded and named as formulaic does it.
    """

    type: str
    value: Any
    text: str
    args: tuple["Node", ...] = ()
    keywords: tuple[str, ...] = ()
    depth: int = 0
    python: bool = False

    def walk(self) -> Iterator["Node"]:
        """This node and all below it."""
        yield self
        for arg in self.args:
            yield from arg.walk()

    def names(self) -> list[str]:
        """The names that the expression reads."""
        if self.type == "name":
            return [self.value]
        return list(dict.fromkeys(node.value for node in self.walk() if node.type == "name"))

    @property
    def label(self) -> str:
        """What a column of its values is called: its text, but a name without backticks."""
        return self.value if self.type == "name" else self.text

    def subjects(self) -> tuple["Node", ...]:
        """What it acts on: both sides of an operator, or a call's `x` or first argument."""
        keys = self.keywords
        first = keys.index("x") if "x" in keys else keys.index("") if "" in keys else 0
        return self.args if self.type == "operator" else self.args[first : first + 1]

    def calls(self, function: str) -> bool:
        """Whether this node is a call of `function`."""
        return self.type == "call" and self.value == function


def quoted(name: str) -> str:
    """A column's name as it is written in a formula."""
    if _SYNTACTIC.fullmatch(name) and not _RESERVED.fullmatch(name):
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def marked(text: str, start: int) -> str:
    """Two lines for a message: the text round position `start`, and a mark under it."""
    first = max(start - 60, 0)
    line = re.sub(r"\s", " ", text[first : start + 30])
    return f"  {line}\n  {' ' * (start - first)}^"


def name_node(name: str) -> Node:
    """A reference to a column."""
    return Node("name", name, quoted(name))


def constant_node(value: float | str) -> Node:
    """A number or a string."""
    if isinstance(value, str):
        return Node("constant", value, '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"')
    if isinstance(value, int) and 2**53 <= abs(value) < 10**80:  # an id, which a float would round
        return Node("constant", value, str(value))
    return Node("constant", float(value), number_text(float(value)))


def operator_node(operator: str, *args: Node) -> Node:
    """A unary or binary operation."""
    if operator == "-" and len(args) == 1 and type(args[0].value) is int:
        return constant_node(-args[0].value)
    joint = operator if operator in _TIGHT else f" {operator} "
    text = operator + args[0].text if len(args) == 1 else joint.join(arg.text for arg in args)
    return _parent("operator", operator, text, args)


def sum_node(signs: list[str], args: list[Node]) -> Node:
    """A chain of + and -, kept flat so that a formula of thousands of terms is not deep."""
    rest = (f" {sign} {arg.text}" for sign, arg in zip(signs, args[1:], strict=True))
    return _parent("sum", tuple(signs), args[0].text + "".join(rest), tuple(args))


def group_node(inner: Node) -> Node:
    """An expression in parentheses."""
    return _parent("group", None, f"({inner.text})", (inner,))


def call_node(function: str, args: list[Node], keywords: list[str]) -> Node:
    """A call. A package prefix, as in splines::ns, shows in the text and is otherwise ignored.

    The keyword "~" joins an argument to the one before, as in case_when(), and is in the text only.
    """
    joints = {"": ", ", "~": " ~ "}
    listing = "".join(
        joints.get(key, f", {key} = ") + arg.text for key, arg in zip(keywords, args, strict=True)
    )
    names = tuple(key.strip("~") for key in keywords)
    return _parent(
        "call", function.rpartition(":")[2], f"{function}({listing[2:]})", tuple(args), names
    )


def _parent(
    type: str, value: Any, text: str, args: tuple[Node, ...], keywords: tuple[str, ...] = ()
) -> Node:
    depth = 1 + max((arg.depth for arg in args), default=0)
    return Node(type, value, text, args, keywords or ("",) * len(args), depth)
