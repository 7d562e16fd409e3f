"""dplyr's case_when(), read as a chain of ifelse()."""

import math
import re
from dataclasses import replace

from resamplr.core.errors import FormulaError
from resamplr.formula.nodes import Node, call_node, operator_node
from resamplr.formula.syntax import MAX_DEPTH, parse_expression

_QUOTED_OR_TILDE = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`)|~""")
_TRUE = Node("constant", True, "TRUE")
_MISSING = Node("constant", math.nan, "NA")


def parse_with_cases(text: str) -> Node:
    """An expression, in which the two sides of each `test ~ value` are read as two arguments."""
    if "case_when" not in text:
        return parse_expression(text)
    return _chained(parse_expression(_QUOTED_OR_TILDE.sub(lambda found: found[1] or ",", text)))


def _chained(node: Node) -> Node:
    if node.type == "name" and node.value in ("NA_character_", "NA_real_", "NA_integer_"):
        return _MISSING
    args = tuple(map(_chained, node.args))
    if not node.calls("case_when"):
        return replace(node, args=args)
    sides = [arg for arg, key in zip(args, node.keywords, strict=True) if not key]
    named = {key: arg for arg, key in zip(args, node.keywords, strict=True) if key}
    result = named.pop(".default", _MISSING)
    if named or len(sides) % 2 or not 0 < len(sides) <= 2 * MAX_DEPTH:
        raise FormulaError(
            f"case_when() takes 1 to {MAX_DEPTH} cases, and no option but .default.\n"
            'Write it as case_when(x > 1 ~ "high", x > 0 ~ "low", .default = "none").'
        )
    for test, value in zip(sides[-2::-2], sides[::-2], strict=True):
        known = call_node("as.logical", [test], [""])
        holds = operator_node("%in%", known, _TRUE)  # a missing test passes to the next case
        always = test.text in ("TRUE", "True")
        result = value if always else call_node("ifelse", [holds, value, result], [""] * 3)
    return result
