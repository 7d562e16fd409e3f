"""Argument checks whose errors name the cause, the value and the fix."""

import difflib
import functools
import importlib
import inspect
import math
import numbers
import re
import reprlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import islice
from types import ModuleType
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar, cast

import numpy as np

from resamplr.core.errors import ArgumentError, ColumnError, MissingExtraError

Names: TypeAlias = str | Sequence[str]
"""One column's name, or several."""

F = TypeVar("F", bound=Callable[..., Any])
P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")


def shown(value: object) -> str:
    """A short description of any value, for a message."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str):
        return repr(value if len(value) <= 80 else value[:77] + "...")
    if _is_plain(value):
        return reprlib.repr(value)
    name = type(value).__name__
    return f"{'an' if name[0] in 'AEIOUaeio' or name == 'Rset' else 'a'} {name}"


def _is_plain(value: object, depth: int = 3) -> bool:
    if isinstance(value, list | tuple):
        return depth > 0 and all(_is_plain(item, depth - 1) for item in value[:8])
    return value is None or isinstance(value, str | numbers.Number | np.generic)


def preview(values: Collection[object], most: int = 8) -> str:
    """The first few values, quoted, and how many more there are."""
    text = ", ".join(shown(value) for value in islice(values, most))
    return text if len(values) <= most else f"{text} and {len(values) - most:,} more"


def repeats(names: Iterable[str]) -> list[str]:
    """The names that occur more than once."""
    return [name for name, count in Counter(names).items() if count > 1]


def plural(count: int, noun: str) -> str:
    """A count with its noun: "1 row", "2 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggest(name: object, choices: Iterable[str]) -> str:
    """ "Did you mean ...? " for the nearest choice, or nothing if none is much like `name`."""
    given = str(name)[:200].casefold().strip()
    folded = {choice.casefold().strip(): choice for choice in choices}
    nearest = difflib.get_close_matches(given, folded, n=10, cutoff=0.4)
    close = next((folded[choice] for choice in nearest if _alike(given, choice)), None)
    return "" if close is None else f"Did you mean {close!r}? "


def _alike(one: str, other: str) -> bool:
    """Whether two names differ by a slip, or one is part of the other.

    The words that both have do not count, or step_foo would be like step_log.
    """
    words, others = (re.findall(r"[^\W_]+", name) or [name] for name in (one, other))
    own = "".join(word for word in words if word not in others)
    short, long = sorted([own, "".join(word for word in others if word not in words)], key=len)
    if set(short) == set(long) and len(long) - len(short) <= 1:  # letters swapped or doubled
        return True
    if difflib.SequenceMatcher(None, short, long).ratio() >= 0.75:
        return True
    slips = sum(map(str.__ne__, short, long))
    near = slips == 0 or (slips == 1 and len(long) - len(short) <= len(short) // 4)
    return near and len(short or min(one, other, key=len)) >= 3


def is_number(value: object) -> bool:
    """Whether `value` is a real number, and neither a Boolean nor NaN."""
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and value == value


def check_count(value: Any, *, arg: str, minimum: int = 1) -> int:
    """A whole number of at least `minimum`; 5.0 counts, as in R."""
    if is_number(value) and minimum <= value < math.inf and value == int(value):
        return int(value)
    raise ArgumentError(
        f"`{arg}` must be a whole number of at least {minimum}, not {shown(value)}."
    )


def check_number(
    value: Any, *, arg: str, minimum: float = -math.inf, maximum: float = math.inf
) -> float:
    """A finite number from `minimum` to `maximum`."""
    if is_number(value) and math.isfinite(value) and minimum <= value <= maximum:
        return float(value)
    span = f" of at least {minimum:g}" if minimum > -math.inf else ""
    if maximum < math.inf:
        span = f" from {minimum:g} to {maximum:g}"
    raise ArgumentError(f"`{arg}` must be a finite number{span}, not {shown(value)}.")


def check_times(value: Any, *, arg: str = "eval_time") -> tuple[float, ...]:
    """One time or several, without repeats; none for None."""
    if value is None:
        return ()
    listed = [value] if isinstance(value, str) or not np.iterable(value) else list(value)
    if not listed:
        raise ArgumentError(f"`{arg}` is empty.\nGive at least one time, as in {arg}=[30, 90].")
    return tuple(dict.fromkeys(float(check_number(time, arg=arg, minimum=0)) for time in listed))


def check_prop(value: Any, *, arg: str = "prop") -> float:
    """A share strictly between 0 and 1."""
    if is_number(value) and 0 < value < 1:
        return float(value)
    hint = (
        f" For {value:g}%, write {value / 100:g}." if is_number(value) and 1 < value < 100 else ""
    )
    raise ArgumentError(f"`{arg}` must be a number between 0 and 1, not {shown(value)}.{hint}")


def check_flag(value: object, *, arg: str) -> bool:
    """True or False, and nothing that merely looks like them."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise ArgumentError(f"`{arg}` must be True or False, not {shown(value)}.")


def check_choice(value: object, choices: Collection[str], *, arg: str) -> str:
    """One of a fixed set of words."""
    if isinstance(value, str) and value in choices:
        return value
    raise ArgumentError(
        f"`{arg}` cannot be {shown(value)}.\n"
        f"{suggest(value, choices)}Set `{arg}` to one of: {preview(choices, 12)}."
    )


def check_column(name: object, columns: Collection[str], *, arg: str) -> str:
    """The name of one column. A column labelled by an integer goes by that integer's text."""
    if not isinstance(name, str | numbers.Integral):
        raise ArgumentError(f"`{arg}` must be the name of a column, not {shown(name)}.")
    if str(name) in columns:
        return str(name)
    is_range = ":" in str(name) and all(end in columns for end in str(name).split(":"))
    hint = "List the columns one by one. " if is_range else suggest(name, columns)
    raise ColumnError(
        f"`{arg}` names {shown(name)}, but `data` has no such column.\n"
        f"{hint}Set `{arg}` to one of: {preview(columns)}."
    )


def check_columns(names: object, columns: Collection[str], *, arg: str) -> list[str]:
    """One column's name or a list of them, as a list."""
    listed = names if isinstance(names, Sequence) and not isinstance(names, str) else [names]
    return [check_column(name, columns, arg=arg) for name in listed]


def import_extra(module: str, *, extra: str) -> ModuleType:
    """Import an optional dependency, or name the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {module}, which is not installed.\n"
            f'Install resamplr with its "{extra}" extra: pip install ".[{extra}]" in a clone.'
        ) from error


def verb(function: F) -> F:
    """Mark a public function: a misspelt or missing argument gets an error that names the fix."""

    @functools.wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except TypeError:
            _explain_call(function, args, kwargs)
            raise

    return cast(F, checked)


def verb_for(
    function: Callable[Concatenate[T, P], R], first: T, name: str, doc: str | None
) -> Callable[P, R]:
    """One of a family of verbs, which `function` tells apart by its `first` argument."""

    def member(*args: P.args, **kwargs: P.kwargs) -> R:
        return function(first, *args, **kwargs)

    member.__name__ = member.__qualname__ = name
    member.__doc__, member.__module__ = doc, function.__module__
    vars(member)["__signature__"] = inspect.signature(functools.partial(function, first))
    return verb(member)


def _explain_call(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> None:
    signature = inspect.signature(function)
    try:
        signature.bind(*args, **kwargs)
    except TypeError as error:
        names = [
            name
            for name, parameter in signature.parameters.items()
            if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
            and name != "self"
        ]
        unknown = [name for name in kwargs if name not in signature.parameters]
        cause = f"has no argument `{unknown[0]}`" if unknown else f"was called wrongly: {error}"
        hint = suggest(unknown[0], names) if unknown else ""
        method = getattr(type(args[0]), function.__name__, None) if args else None
        if method and inspect.unwrap(method) is not inspect.unwrap(function):
            hint = f"For {shown(args[0])}, call its own method, .{function.__name__}(). "
        takes = f"Its arguments are: {', '.join(names)}." if names else "It takes no options."
        raise ArgumentError(f"{function.__name__}() {cause}.\n{hint}{takes}") from None
