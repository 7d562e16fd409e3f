"""A parser for R expressions and formulas, with R's precedence."""

import math
import re
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, NoReturn

from resamplr.core.checks import shown
from resamplr.core.errors import ArgumentError, FormulaError
from resamplr.formula.nodes import (
    MAX_DEPTH,
    Node,
    call_node,
    constant_node,
    group_node,
    marked,
    name_node,
    operator_node,
    sum_node,
)
from resamplr.formula.python import translation
from resamplr.formula.python.translation import Formula, PythonFormula, as_formula

MAX_LENGTH = 500_000

_TOKEN = re.compile(
    r"""(?P<space>\s+)
      | (?P<number>([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?L?)
      | (?P<name>(?:[^\W\d]|\.)[\w.\u0300-\u036f\u0900-\u0dff]*(?::::?[^\W\d][\w.]*)?)
      | (?P<backtick>`(?:[^`\\]|\\.)*`)
      | (?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
      | (?P<symbol>%[\w/*]*%|\*\*|[<>=!]=|&&|\|\||[-+*/^:~!&|<>=(),\[\]])""",
    re.VERBOSE | re.DOTALL,
)
_SPELLINGS = {"**": "^", "&&": "&"}
_BINARY = {"|": 1, "||": 1, "&": 2, "+": 5, "-": 5, "*": 6, "/": 6, ":": 8, "^": 10}
_BINARY |= dict.fromkeys(["<", ">", "<=", ">=", "==", "!="], 4)
_SPECIAL = 7
_UNARY = {"!": 3, "+": 9, "-": 9}
_WORDS = {
    "TRUE": True,
    "FALSE": False,
    "NULL": None,
    "NA": math.nan,
    "NaN": math.nan,
    "Inf": math.inf,
}
_WORDS |= dict.fromkeys(["NA_character_", "NA_real_", "NA_integer_"], math.nan)
_ADVICE = {
    "`": "Close the backtick.",
    '"': "Close the quotation mark.",
    "'": "Close the quotation mark.",
    "$": "Name the column alone, as in x rather than data$x.",
    "[": "Name columns directly; a name with odd characters goes in `backticks`.",
}
_BACKTICKS = "Join terms with +, and put a name with spaces or odd characters in `backticks`."


class _Token(NamedTuple):
    type: str
    text: str
    start: int


def parse_formula(formula: Formula) -> tuple[Node | None, Node]:
    """The left side, if there is one, and the right side."""
    text = as_formula(formula)
    if isinstance(text, PythonFormula):
        return text.sides()
    if not isinstance(text, str):
        raise ArgumentError(f'The formula must be text such as "y ~ x", not {shown(text)}.')
    return _sides(text)


@lru_cache(maxsize=128)
def _sides(text: str) -> tuple[Node | None, Node]:
    parser = _Parser(text)
    left = None if parser.peek("~") else parser.expression()
    if not parser.accept("~"):
        if parser.token.type == "end" or parser.peek("="):
            parser.fail("a formula needs a ~", 'Write it as "outcome ~ predictor + predictor".')
        parser.unexpected()
    return left, parser.rest()


def parse_expression(text: str) -> Node:
    """One expression, with no ~."""
    return _Parser(text).rest()


class _Parser:
    def __init__(self, text: str, depth: int = 0, *, opened: bool = False) -> None:
        """If `opened`, the text is itself a call of Python's, to be read as R."""
        if len(text) > MAX_LENGTH:
            raise FormulaError(
                f"The formula has {len(text):,} characters, past the limit of {MAX_LENGTH:,}.\n"
                "Write . for all the other columns."
            )
        self.text, self.at, self.depth, self.calls = text, 0, depth, 0
        self.tokens: list[_Token] = []
        start = 0
        while start < len(text):
            if (start or not opened) and translation.OPENING.match(text, start):
                end = translation.closing(text, start)
                if end is None:
                    self.fail("it ends too soon", "Close the bracket or the brace.", start)
                self.tokens.append(_Token("python", text[start:end], start))
                start = end
                continue
            match = _TOKEN.match(text, start)
            if match is None:
                advice = _ADVICE.get(text[start], _BACKTICKS)
                self.fail(f"{text[start]!r} is not expected", advice, start)
            if match.lastgroup != "space":
                self.tokens.append(
                    _Token(str(match.lastgroup), _SPELLINGS.get(match[0], match[0]), start)
                )
            start = match.end()
        self.tokens.append(_Token("end", "", len(text)))

    @property
    def token(self) -> _Token:
        return self.tokens[self.at]

    def peek(self, symbol: str) -> bool:
        return self.token.type == "symbol" and self.token.text == symbol

    def accept(self, symbol: str) -> bool:
        found = self.peek(symbol)
        self.at += found
        return found

    def fail(self, cause: str, fix: str, start: int | None = None) -> NoReturn:
        start = self.token.start if start is None else start
        raise FormulaError(f"Cannot read the formula: {cause}.\n{marked(self.text, start)}\n{fix}")

    def unexpected(self) -> NoReturn:
        if self.token.type == "end":
            self.fail("it ends too soon", "Add the missing term or closing parenthesis.")
        fix = (
            _ADVICE.get(self.token.text, "Remove it, or add what is missing before it.")
            if self.token.type == "symbol"
            else _BACKTICKS
        )
        if {"and", "or", "not"} & {token.text for token in self.tokens[self.at - 1 : self.at + 1]}:
            fix = "Write & for and, | for or, and ! for not."
        self.fail(f"{self.token.text[:40]!r} is not expected", fix)

    def rest(self) -> Node:
        node = self.expression()
        if self.token.type != "end":
            self.unexpected()
        return node

    def power(self) -> int:
        if self.token.type != "symbol":
            return 0
        return _SPECIAL if self.token.text[0] == "%" else _BINARY.get(self.token.text, 0)

    def expression(self, above: int = 0) -> Node:
        self.depth += 1
        self.check_depth(self.depth)
        node = self.operand()
        while (power := self.power()) > above:
            if power == _BINARY["+"]:
                node = self.sum(node)
            else:
                operator = self.token.text
                self.at += 1
                node = operator_node(operator, node, self.expression(power - (operator == "^")))
                if power == self.power() == _BINARY["<"]:
                    self.fail("comparisons cannot be chained", "Write (a < x) & (x < b).")
            self.check_depth(node.depth)
        self.depth -= 1
        return node

    def check_depth(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            self.fail(f"it nests more than {MAX_DEPTH} deep", "Compute part of it as a column.")

    def sum(self, first: Node) -> Node:
        signs, args = [], [first]
        while self.power() == _BINARY["+"]:
            signs.append(self.token.text)
            self.at += 1
            args.append(self.expression(_BINARY["+"]))
        return sum_node(signs, args)

    def operand(self) -> Node:
        type, text, start = self.token
        if self.accept("["):
            listing = self.call("c", "]")
            return replace(listing, text=f"[{listing.text[2:-1]}]")
        if type == "end" or (type == "symbol" and text != "(" and text not in _UNARY):
            self.unexpected()
        self.at += 1
        if type == "python":
            return self.python(text, start)
        if type == "number":
            digits = text.removesuffix("L")
            number = constant_node(
                int(digits) if digits.isdigit() and len(digits) < 80 else float(digits)
            )
            return Node("constant", number.value, text) if text.endswith("L") else number
        if type in ("string", "backtick"):
            inner = re.sub(r"\\([\\`\"'])", r"\1", text[1:-1])
            return constant_node(inner) if type == "string" else name_node(inner)
        if type == "name":
            if self.accept("("):
                return self.call(text)
            if text == ".":
                return Node("dot", None, ".")
            return Node("constant", _WORDS[text], text) if text in _WORDS else name_node(text)
        if text in _UNARY:
            return operator_node(text, self.expression(_UNARY[text]))
        node = self.expression()
        if not self.accept(")"):
            self.unexpected()
        return group_node(node)

    def python(self, text: str, start: int) -> Node:
        """{...} or a call that R lacks. It has formulaic's name, and R's meaning if it has one."""
        braced = text[0] == "{"
        source = text[1:-1] if braced else text

        def fail(cause: str, fix: str, at: int) -> NoReturn:
            self.fail(cause, fix, start + braced + at)

        if text[-1] != ")}"[braced]:
            fail(f"{text[-1]!r} is not expected", "Close the brackets in order.", len(source))
        try:
            node = _Parser(source, self.depth, opened=not braced).rest()
        except FormulaError:
            if "^" in source:
                fail("^ is a power in R but not in Python", "Write ** for it.", source.index("^"))
            node = translation.translate(source, fail)
        name = None if "^" in source else translation.python_text(source)
        node = replace(node, text=name or node.text, python=True)
        return group_node(node) if braced and self.calls else node

    def call(self, function: str, end: str = ")") -> Node:
        self.calls += 1
        args: list[Node] = []
        keywords = []
        while not self.accept(end):
            if args and not self.accept(","):
                self.unexpected()
            named = self.token.type == "name" and self.tokens[self.at + 1].text == "="
            keywords.append(self.token.text if named else "")
            self.at += 2 * named
            args.append(self.expression())
            if function.endswith("case_when") and not named:
                if not self.accept("~"):
                    self.fail("a case needs a ~", 'Write it as x > 1 ~ "high".')
                keywords.append("~")
                args.append(self.expression())
        self.calls -= 1
        return translation.read_names(call_node(function, args, keywords))
