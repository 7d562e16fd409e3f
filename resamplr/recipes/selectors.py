"""Choosing columns by role, type or name, at the moment when a step is learned."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from inspect import isfunction
from typing import Any, TypeAlias

from resamplr.core.checks import (
    F,
    check_choice,
    check_count,
    check_flag,
    preview,
    shown,
    suggest,
    verb,
)
from resamplr.core.errors import ArgumentError, ColumnError
from resamplr.core.interface.chaining import Chainable
from resamplr.core.interface.printing import Summary
from resamplr.recipes.data import OUTCOME, PREDICTOR, Data

__all__ = [
    "Selector",
    "all_date",
    "all_date_predictors",
    "all_datetime",
    "all_datetime_predictors",
    "all_double",
    "all_double_predictors",
    "all_factor",
    "all_factor_predictors",
    "all_integer",
    "all_integer_predictors",
    "all_logical",
    "all_logical_predictors",
    "all_nominal",
    "all_nominal_predictors",
    "all_numeric",
    "all_numeric_predictors",
    "all_of",
    "all_ordered",
    "all_ordered_predictors",
    "all_outcomes",
    "all_predictors",
    "all_string",
    "all_string_predictors",
    "all_tokenized",
    "all_tokenized_predictors",
    "all_unordered",
    "all_unordered_predictors",
    "any_of",
    "contains",
    "ends_with",
    "everything",
    "has_role",
    "has_type",
    "matches",
    "num_range",
    "starts_with",
]

Selection: TypeAlias = Any
"""In a call: a name, "-name", "a:z", a `Selector`, or a list. In a step's body: a name."""

TYPES = {
    "numeric": ("number", "integer"),
    "double": ("number",),
    "integer": ("integer",),
    "logical": ("logical",),
    "date": ("date",),
    "datetime": ("datetime",),
    "nominal": ("text", "factor", "ordered"),
    "string": ("text",),
    "factor": ("text", "factor"),  # R has made text a factor by the first step
    "unordered": ("text", "factor"),
    "ordered": ("ordered",),
    "tokenlist": ("tokenlist",),
}


@dataclass(frozen=True, eq=False, repr=False)
class Selector(Chainable):
    """A rule for choosing columns. ``-a`` leaves its columns out of those chosen before it.

    Selectors and names also combine as sets: ``a | b``, ``a & b``, ``a - b`` and ``~a``.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.all_numeric_predictors() & ~rs.ends_with("_mm")
    (all_numeric_predictors() & !ends_with('_mm'))
    """

    text: str
    pick: Callable[[Data], list[str]]
    required: tuple[str, ...] = ()
    excluding: bool = False

    def __neg__(self) -> "Selector":
        text = self.text[1:] if self.excluding else f"-{self.text}"
        return replace(self, text=text, excluding=not self.excluding)

    def __invert__(self) -> "Selector":
        return replace(everything() - self, text=f"!{self.text}")

    def __or__(self, other: Selection) -> "Selector":
        return self._combine("|", other)

    def __and__(self, other: Selection) -> "Selector":
        return self._combine("&", other)

    def __sub__(self, other: Selection) -> "Selector":
        return self._combine("-", other)

    def _combine(self, sign: str, other: Selection) -> "Selector":
        others = as_selectors([other])
        required = (*self.required, *(name for item in others for name in item.required))
        text = f"({self.text} {sign} {' | '.join(item.text for item in others)})"
        return Selector(text, partial(_combined, sign, self, others), required)

    def _summary(self) -> Summary:
        return Summary(self.text)


def as_selectors(items: Iterable[Selection]) -> tuple[Selector, ...]:
    """Names, selectors and lists of them, as a flat tuple of selectors."""
    found: list[Selector] = []
    for item in items:
        if isinstance(item, Selector):
            found.append(item)
        elif isinstance(item, str | int):
            found.append(Selector(str(item), partial(_named, (str(item),)), (str(item),)))
        elif isinstance(item, list | tuple | set) or getattr(item, "ndim", None) == 1:
            found += as_selectors(sorted(item) if isinstance(item, set) else item)
        else:
            hint = " Call a selector, as in all_predictors()." if isfunction(item) else ""
            raise ArgumentError(
                f"Columns are chosen by name or by a selector, not by {shown(item)}.{hint}\n"
                "Give any other argument by its name, as in base=10."
            )
    return tuple(found)


def select(selectors: Sequence[Selector], data: Data, *, strict: bool = True) -> list[str]:
    """The names chosen, in order. Unless `strict`, a name that is not a column is passed over."""
    chosen: dict[str, None] = {}
    for position, selector in enumerate(selectors):
        text = selector.text
        if selector.required == (text,) and text not in data.columns:
            selector = _spelt(selector)
        for name in selector.required if strict else ():
            if name not in data.columns:
                raise ColumnError(
                    f"There is no column {shown(name)} at this point of the recipe.\n"
                    f"{suggest(name, data.columns)}The columns are: {preview(data.columns)}."
                )
        if not selector.excluding:
            chosen.update(dict.fromkeys(selector.pick(data)))
            continue
        left_out = set(selector.pick(data))
        chosen = {
            name: None for name in (chosen if position else data.columns) if name not in left_out
        }
    return list(chosen)


def _spelt(selector: Selector) -> Selector:
    """What text that names no column may mean: "-name", or "first:last"."""
    text = selector.text
    if text.startswith("-"):
        return -as_selectors([text[1:]])[0]
    first, _, last = map(str.strip, text.partition(":"))
    return Selector(text, partial(_between, first, last), (first, last)) if last else selector


def _between(first: str, last: str, data: Data) -> list[str]:
    names = list(data.columns)
    if first not in names or last not in names:  # until both are made, any column may lie between
        return names
    start, end = names.index(first), names.index(last)
    return names[start : end + 1] if start <= end else names[end : start + 1][::-1]


def _combined(sign: str, left: Selector, right: Sequence[Selector], data: Data) -> list[str]:
    names, others = select([left], data, strict=False), select(right, data, strict=False)
    if sign == "|":
        return list(dict.fromkeys(names + others))
    among = set(others)
    return [name for name in names if (name in among) == (sign == "&")]


def _named(names: Sequence[str], data: Data) -> list[str]:
    return [name for name in names if name in data.columns]


def _typed(type: str | None, role: str | None, data: Data) -> list[str]:
    names = data.having(role) if role else data.columns
    return [name for name in names if type is None or data[name].kind in TYPES[type]]


def _matching(patterns: Sequence[re.Pattern[str]], data: Data) -> list[str]:
    found = (name for pattern in patterns for name in data.columns if pattern.search(name))
    return list(dict.fromkeys(found))


def _texts(values: object, arg: str) -> tuple[str, ...]:
    texts = (values,) if isinstance(values, str) or not isinstance(values, Iterable) else (*values,)
    if not all(isinstance(text, str) and text for text in texts):
        raise ArgumentError(f"`{arg}` must be some text or a list of texts, not {shown(values)}.")
    return texts


SELECTORS: dict[str, Callable[..., Selector]] = {}
"""The selectors by name, for those written inside the terms of `step_interact`."""


def _by_type(name: str, type: str | None, role: str | None = None) -> Callable[[], Selector]:
    def selector() -> Selector:
        return Selector(f"{name}()", partial(_typed, type, role))

    selector.__name__ = selector.__qualname__ = name
    selector.__doc__ = f"""Choose all the {f"{type} " if type else ""}{role or "column"}s.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.recipe("sex ~ .", rs.datasets.penguins()).step_rm(rs.{name}()).tidy(1)["terms"].item()
    '{name}()'
    """
    return _selector(selector)


def _selector(function: F) -> F:
    SELECTORS[function.__name__] = checked = verb(function)
    return checked


def _by_pattern(name: str, template: str | None, match: object, ignore_case: bool) -> Selector:
    flags = re.IGNORECASE if check_flag(ignore_case, arg="ignore_case") else 0
    texts = _texts(match, "match")
    try:
        patterns = [
            re.compile(template.format(re.escape(text)) if template else text, flags)
            for text in texts
        ]
    except re.error as error:
        raise ArgumentError(f"{shown(match)} is not a regular expression: {error}.") from None
    options = "" if ignore_case else ", ignore.case = FALSE"
    listed = repr(texts[0]) if len(texts) == 1 else f"c({', '.join(map(repr, texts))})"
    return Selector(f"{name}({listed}{options})", partial(_matching, patterns))


everything = _by_type("everything", None)
all_predictors = _by_type("all_predictors", None, PREDICTOR)
all_outcomes = _by_type("all_outcomes", None, OUTCOME)
all_numeric = _by_type("all_numeric", "numeric")
all_numeric_predictors = _by_type("all_numeric_predictors", "numeric", PREDICTOR)
all_double = _by_type("all_double", "double")
all_double_predictors = _by_type("all_double_predictors", "double", PREDICTOR)
all_integer = _by_type("all_integer", "integer")
all_integer_predictors = _by_type("all_integer_predictors", "integer", PREDICTOR)
all_logical = _by_type("all_logical", "logical")
all_logical_predictors = _by_type("all_logical_predictors", "logical", PREDICTOR)
all_date = _by_type("all_date", "date")
all_date_predictors = _by_type("all_date_predictors", "date", PREDICTOR)
all_datetime = _by_type("all_datetime", "datetime")
all_datetime_predictors = _by_type("all_datetime_predictors", "datetime", PREDICTOR)
all_nominal = _by_type("all_nominal", "nominal")
all_nominal_predictors = _by_type("all_nominal_predictors", "nominal", PREDICTOR)
all_string = _by_type("all_string", "string")
all_string_predictors = _by_type("all_string_predictors", "string", PREDICTOR)
all_factor = _by_type("all_factor", "factor")
all_factor_predictors = _by_type("all_factor_predictors", "factor", PREDICTOR)
all_unordered = _by_type("all_unordered", "unordered")
all_unordered_predictors = _by_type("all_unordered_predictors", "unordered", PREDICTOR)
all_ordered = _by_type("all_ordered", "ordered")
all_ordered_predictors = _by_type("all_ordered_predictors", "ordered", PREDICTOR)
all_tokenized = _by_type("all_tokenized", "tokenlist")
all_tokenized_predictors = _by_type("all_tokenized_predictors", "tokenlist", PREDICTOR)


@_selector
def starts_with(match: str | Sequence[str], ignore_case: bool = True) -> Selector:
    """Choose the columns whose names start with some text.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins()).prep()
    >>> list(birds.juice(rs.starts_with("bill")))
    ['bill_length_mm', 'bill_depth_mm']
    """
    return _by_pattern("starts_with", r"\A{}", match, ignore_case)


@_selector
def ends_with(match: str | Sequence[str], ignore_case: bool = True) -> Selector:
    """Choose the columns whose names end with some text.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins()).prep()
    >>> list(birds.juice(rs.ends_with("_g")))
    ['body_mass_g']
    """
    return _by_pattern("ends_with", r"{}\Z", match, ignore_case)


@_selector
def contains(match: str | Sequence[str], ignore_case: bool = True) -> Selector:
    """Choose the columns whose names contain some text.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins()).prep()
    >>> list(birds.juice(rs.contains("length")))
    ['bill_length_mm', 'flipper_length_mm']
    """
    return _by_pattern("contains", "{}", match, ignore_case)


@_selector
def matches(match: str | Sequence[str], ignore_case: bool = True) -> Selector:
    """Choose the columns whose names match a regular expression.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins()).prep()
    >>> list(birds.juice(rs.matches("^s.*[sx]$")))
    ['species', 'sex']
    """
    return _by_pattern("matches", None, match, ignore_case)


@_selector
def all_of(x: str | Sequence[str]) -> Selector:
    """Choose columns by name; each must be there.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins()).prep()
    >>> list(birds.juice(rs.all_of(["sex", "island"])))
    ['sex', 'island']
    """
    names = _texts(x, "x")
    return Selector(f"all_of({preview(names)})", partial(_named, names), names)


@_selector
def any_of(x: str | Sequence[str]) -> Selector:
    """Choose those of the named columns that are there.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins()).prep()
    >>> list(birds.juice(rs.any_of(["sex", "age"])))
    ['sex']
    """
    names = _texts(x, "x")
    return Selector(f"any_of({preview(names)})", partial(_named, names))


@_selector
def has_role(match: str = "predictor") -> Selector:
    """Choose the columns with a role.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins()).prep()
    >>> list(birds.juice(rs.has_role("outcome")))
    ['sex']
    """
    return Selector(f"has_role({match!r})", partial(_typed, None, _texts([match], "match")[0]))


@_selector
def has_type(match: str = "numeric") -> Selector:
    """Choose the columns of a type, named as in the ``all_*`` selectors.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins()).prep()
    >>> list(birds.juice(rs.has_type("nominal")))
    ['species', 'island', 'sex']
    """
    check_choice(match, TYPES, arg="match")
    return Selector(f"has_type({match!r})", partial(_typed, match, None))


@_selector
def num_range(prefix: str, range: Iterable[int], suffix: str = "", width: int = 0) -> Selector:
    """Choose numbered columns, such as x1, x2 and x3; `width` pads the numbers with zeros.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> waves = rs.recipe("~ .", pd.DataFrame({"w1": [1], "w2": [2], "w3": [3]})).prep()
    >>> list(waves.juice(rs.num_range("w", [2, 3])))
    ['w2', 'w3']
    """
    if not isinstance(range, Iterable):
        raise ArgumentError(f"`range` must list the numbers, as in [1, 2, 3], not {shown(range)}.")
    digits = check_count(width, arg="width", minimum=0)
    numbers = [check_count(number, arg="range", minimum=0) for number in range]
    return any_of([f"{prefix}{number:0{digits}d}{suffix}" for number in numbers])
