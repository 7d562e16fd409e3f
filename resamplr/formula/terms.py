"""R's algebra of terms: from a formula to its variables and their products, in R's order."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import or_
from typing import cast

from resamplr.core.checks import preview, shown, suggest
from resamplr.core.errors import ColumnError, FormulaError
from resamplr.core.limits import check_limit
from resamplr.core.notes import note
from resamplr.formula.nodes import Node, call_node, constant_node, name_node, quoted
from resamplr.formula.python.translation import Formula, PythonFormula, as_formula
from resamplr.formula.syntax import parse_formula

BUILT_IN_NAMES = {"pi": math.pi, "None": None, "T": True, "F": False, "True": True, "False": False}
BUILT_IN_NAMES |= {"np.pi": math.pi, "np.e": math.e, "np.inf": math.inf, "np.nan": math.nan}
_FIX = "Remove some interactions"


@dataclass(frozen=True, eq=False)
class Terms:
    """An expanded formula. Each term is a product of `variables`, given by their positions."""

    text: str
    response: Node | None
    variables: tuple[Node, ...]
    terms: tuple[tuple[int, ...], ...]
    intercept: bool
    offsets: tuple[Node, ...] = ()
    groups: tuple[tuple[Node, "Terms"], ...] = ()
    """For each term such as ``(1 + x | g)``, the factor and the terms that vary by it."""
    constants: frozenset[str] = frozenset()
    """The built-in names, such as pi, that no column hides."""
    second: "Terms | None" = None
    """The terms after the bar of ``y ~ x | z``, for a model with two parts."""

    @classmethod
    def of_columns(cls, predictors: Sequence[str], outcome: str | None = None) -> "Terms":
        """``outcome ~ .``, where the dot stands for `predictors`."""
        response = None if outcome is None else name_node(outcome)
        singles = tuple((i,) for i in range(len(predictors)))
        return cls("", response, tuple(map(name_node, predictors)), singles, True)

    @cached_property
    def inputs(self) -> tuple[Node, ...]:
        """All that a prediction reads: the variables, then the offsets and the groups' parts."""
        grouping = (node for factor, terms in self.groups for node in (factor, *terms.variables))
        later = self.second.inputs if self.second else ()
        return tuple(dict.fromkeys((*self.variables, *self.offsets, *grouping, *later)))

    def beside_matrix(self) -> tuple[str, ...]:
        """The columns that the offsets, the groups and the second part read."""
        others = replace(self, variables=()).inputs
        names = dict.fromkeys(name for node in others for name in node.names())
        return tuple(name for name in names if name not in self.constants)

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """The inputs, then the outcome if there is one."""
        return (*self.inputs, self.response) if self.response else self.inputs

    @cached_property
    def sources(self) -> tuple[tuple[str, ...], ...]:
        """The columns that each variable reads."""
        return tuple(
            tuple(name for name in node.names() if name not in self.constants)
            for node in self.variables
        )

    def labels(self) -> list[str]:
        """R's label for each term."""
        return [":".join(self.variables[i].text for i in term) for term in self.terms]


def expand(
    given: Formula,
    columns: Sequence[str],
    *,
    exclude: Collection[str] = (),
    check_response: bool = True,
    parts: bool = False,
) -> Terms:
    """Expand a formula over `columns`; a dot stands for all but the outcome's and `exclude`."""
    formula = cast(str, as_formula(given))
    left, right = parse_formula(formula)
    known = dict.fromkeys(columns)
    for side in [left, right] if left and check_response else [right]:
        check_names(side, known)
    if "Surv" in formula:
        inner = [right, *(left.args if left else ())]
        if any(node.calls("Surv") for side in inner for node in side.walk()):
            raise FormulaError(
                "Surv() can only be the whole left side of a formula.\n"
                "Compute inside it, as in Surv(time / 365, status) ~ x."
            )
    taken = {*exclude, *(left.names() if left else ())}
    dot = [name for name in columns if name not in taken]
    constants = frozenset(BUILT_IN_NAMES.keys() - known.keys())
    if parts and _is_bar(right) and right.value == "|":
        first, second = (_terms(formula, left, side, dot, constants) for side in right.args)
        groups = first.groups + second.groups
        return replace(first, groups=groups, second=replace(second, response=None))
    terms = _terms(formula, left, right, dot, constants)
    if not isinstance(formula, PythonFormula):
        return terms
    place = {_key(node): i for i, node in enumerate(terms.variables)}  # formulaic did the algebra
    keyed = ([_key(node) for node in term] for term in formula.terms)
    kept = (
        tuple(map(place.__getitem__, keys)) for keys in keyed if keys and place.keys() >= {*keys}
    )
    return replace(terms, terms=tuple(kept), intercept=() in formula.terms)


def _key(node: Node) -> str:
    """What tells variables apart: Q("a") and a are one."""
    return quoted(node.value) if node.type == "name" else node.text


def _terms(
    text: str, left: Node | None, right: Node, dot: list[str], constants: frozenset[str]
) -> Terms:
    algebra = _Algebra(dot)
    masks = sorted(algebra.terms(right, True), key=int.bit_count)
    nodes = algebra.nodes
    if left and (own := algebra.bits.get(_key(left))) and any(mask & own for mask in masks):
        note(
            f"The outcome {left.text} is also on the right of the formula, where it is left out.",
            location="preprocessor",
        )
        masks = [mask for mask in masks if not mask & own]
    offsets = sum(1 << i for i, node in enumerate(nodes) if node.calls("offset"))
    shifts = tuple(nodes[i] for i in _positions(offsets & reduce(or_, masks, 0)))
    bars = sum(1 << i for i, node in enumerate(nodes) if _is_bar(node))
    if crossed := [mask & bars for mask in masks if mask & bars and mask.bit_count() > 1]:
        raise FormulaError(
            f"({nodes[_positions(crossed[0])[0]].text[:80]}) is a random effect, which cannot be "
            "in an interaction.\nAdd it with +; for a logical or, write it inside I()."
        )
    groups = tuple(
        group
        for i in _positions(bars & reduce(or_, masks, 0))
        for group in _groups(nodes[i], _terms(text, None, nodes[i].args[0], dot, constants))
    )
    strata = {1 << i: node for i, node in enumerate(nodes) if node.calls("strata")}
    if crossing := [arg for mask in masks if mask in strata for arg in strata[mask].args]:
        factor = call_node("strata", crossing, [""] * len(crossing))
        groups += ((factor, Terms(text, None, (), (), True)),)
    masks = [mask for mask in masks if not mask & (offsets | bars) and mask not in strata]
    used = {old: new for new, old in enumerate(_positions(reduce(or_, masks, 0)))}
    terms = tuple(tuple(used[i] for i in _positions(mask)) for mask in masks)
    variables = tuple(nodes[i] for i in used)
    return Terms(text, left, variables, terms, algebra.intercept, shifts, groups, constants)


def _is_bar(node: Node) -> bool:
    return node.type == "operator" and node.value in ("|", "||") and not node.python


def _groups(bar: Node, inner: Terms) -> list[tuple[Node, Terms]]:
    """As in lme4, g/h stands for h:g and g, and || gives each term a group of its own."""
    parts = [inner]
    if bar.value == "||":
        parts = [replace(inner, variables=(), terms=())] * inner.intercept + [
            replace(
                inner,
                variables=tuple(inner.variables[i] for i in term),
                terms=(tuple(range(len(term))),),
                intercept=False,
            )
            for term in inner.terms
        ]
    return [(_crossing(nodes), part) for part in parts for nodes in _nestings(bar.args[1])]


def _nestings(node: Node) -> list[list[Node]]:
    if node.type == "group":
        return _nestings(node.args[0])
    if node.type != "operator" or node.value not in ("/", ":"):
        return [[node]]
    outer, inner = map(_nestings, node.args)
    if node.value == ":":
        return [outer[0] + inner[0]]
    return [factors + outer[0] for factors in inner] + outer


def _crossing(factors: list[Node]) -> Node:
    if len(factors) == 1:
        return factors[0]
    arguments = [*factors, constant_node(":"), constant_node(True)]
    call = call_node("interaction", arguments, [""] * len(factors) + ["sep", "lex_order"])
    return replace(call, text=":".join(node.text for node in factors))


def check_names(node: Node, columns: Collection[str]) -> None:
    """Refuse an expression that reads a column which is not there."""
    for name in node.names():
        if name not in columns and name not in BUILT_IN_NAMES:
            odd = next((c for c in columns if c.startswith(name) and quoted(c) != c), None)
            hint = f"Write {quoted(odd)} with its backticks. " if odd else suggest(name, columns)
            raise ColumnError(
                f"The formula names {shown(name)}, but the data has no such column.\n"
                f"{hint}The columns are: {preview(columns)}."
            )


def _positions(mask: int) -> list[int]:
    positions = []
    while mask:
        positions.append((mask & -mask).bit_length() - 1)
        mask &= mask - 1
    return positions


class _Algebra:
    """Terms as bit masks over the variables, in order of first mention."""

    def __init__(self, dot: list[str]) -> None:
        self.dot, self.intercept, self.work = dot, True, 0
        self.nodes: list[Node] = []
        self.bits: dict[str, int] = {}

    def variable(self, node: Node) -> int:
        if (key := _key(node)) not in self.bits:
            check_limit("terms", len(self.nodes) + 1, what="The formula", fix="Use fewer columns")
            self.bits[key] = 1 << len(self.nodes)
            self.nodes.append(node)
        return self.bits[key]

    def terms(self, node: Node, adding: bool) -> list[int]:
        found = list(dict.fromkeys(self.unchecked(node, adding)))
        check_limit("terms", len(found), what="The formula", fix=_FIX)
        self.spend(len(found))
        return found

    def spend(self, steps: int) -> None:
        """Bound the work too: products that mostly repeat each other could still take hours."""
        self.work += steps
        check_limit(
            "terms", self.work // 200, what="On the way to its expansion, the formula", fix=_FIX
        )

    def unchecked(self, node: Node, adding: bool) -> list[int]:
        if node.python:
            return [self.variable(node)]
        if node.type == "dot":
            return [self.variable(name_node(name)) for name in self.dot]
        if node.type == "group":
            return self.terms(node.args[0], adding)
        if node.type == "constant":
            if node.value not in (0, 1, None):
                raise FormulaError(
                    f"{node.text[:80]} cannot be a term: the only constants are 0 and 1, "
                    "for the intercept.\n"
                    "Put arithmetic inside I(), and a column's name in `backticks`, not quotes."
                )
            if node.value is not None:
                self.intercept = bool(node.value) == adding
            return []
        if node.type == "sum":
            found: dict[int, None] = {}
            for sign, arg in zip(("+", *node.value), node.args, strict=True):
                for term in self.terms(arg, adding == (sign == "+")):
                    if sign == "+":
                        found[term] = None
                    else:
                        found.pop(term, None)
            return list(found)
        if node.type == "operator" and node.value in ("+", "-"):
            inner = self.terms(node.args[0], adding == (node.value == "+"))
            return inner if node.value == "+" else []
        if node.type == "operator" and node.value in (":", "*", "/", "%in%", "^"):
            return self.combine(node, adding)
        return [self.variable(node)]

    def combine(self, node: Node, adding: bool) -> list[int]:
        left = self.terms(node.args[0], adding)
        if node.value == "^":
            return self.power(left, node)
        right = self.terms(node.args[1], adding)
        if not (left and right) and any(arg.type == "constant" for arg in node.args):
            raise FormulaError(
                f"{node.text[:80]} combines terms with a number.\n"
                f"For arithmetic, write I({node.text[:80]})."
            )
        if node.value == "%in%":
            outer = reduce(or_, right, 0)
            return [term | outer for term in left]
        if node.value == "/":
            outer = reduce(or_, left, 0)
            return left + [outer | term for term in right]
        products = self.cross(left, right)
        return products if node.value == ":" else left + right + products

    def cross(self, left: list[int], right: list[int]) -> list[int]:
        products: dict[int, None] = {}
        for one in left:
            products.update((one | other, None) for other in right)
            check_limit(
                "terms",
                len(products),
                what="Before it was even fully expanded, the formula",
                fix=_FIX,
            )
            self.spend(len(right))
        return list(products)

    def power(self, base: list[int], node: Node) -> list[int]:
        degree = node.args[1].value
        if (
            node.args[1].type != "constant"
            or not isinstance(degree, float)
            or degree < 1
            or degree % 1
        ):
            raise FormulaError(
                f"In {node.text[:80]}, ^ crosses terms, so its power must be a whole number.\n"
                f"For arithmetic, write I({node.text[:80]})."
            )
        if len(base) == 1 and degree > 1:
            note(
                f"{node.text} is just {node.args[0].text}, as in R. For the power, "
                f"write I({node.text}).",
                location="preprocessor",
            )
        found = base
        for _ in range(int(min(degree, len(base) + 1)) - 1):
            found = self.cross(base, found)
        return found
