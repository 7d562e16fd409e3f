"""The types of the text steps' arguments, and calling those that are functions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from types import UnionType
from typing import Annotated, Any, TypeAlias

from resamplr.core.checks import shown
from resamplr.core.errors import ArgumentError, DataError
from resamplr.recipes.arguments import Checked, check_function, one_of
from resamplr.recipes.steps.rowwise import foreign


def check_words(value: object, *, arg: str) -> tuple[str, ...]:
    """Some tokens, without repeats."""
    if isinstance(value, Iterable) and not isinstance(value, Mapping):
        words = [value] if isinstance(value, str) else list(value)
        if all(isinstance(word, str) for word in words):
            return tuple(
                dict.fromkeys(map(str, sorted(words) if isinstance(value, set) else words))
            )
    raise ArgumentError(f"`{arg}` must be a list of words, not {shown(value)}.")


def check_string(value: object, *, arg: str) -> str:
    """Text, which may be empty."""
    if not isinstance(value, str):
        raise ArgumentError(f"`{arg}` must be text, not {shown(value)}.")
    return value


def answers(
    function: Callable[[str], Any],
    texts: Sequence[str],
    arg: str,
    kind: type | UnionType,
    what: str,
) -> list[Any]:
    """What a user's function makes of each text, which must be of a `kind`, called `what`."""
    with foreign(f"`{arg}`"):
        found = list(map(function, texts))
    for text, answer in zip(texts, found, strict=True):
        if not isinstance(answer, kind):
            raise DataError(
                f"`{arg}` returned {shown(answer)} for {shown(text)}.\n"
                f"It must take one string and return {what}."
            )
    return found


Words: TypeAlias = Annotated[Sequence[str], Checked(check_words)]
Function: TypeAlias = Annotated[Callable[[str], Any], Checked(check_function)]
String: TypeAlias = Annotated[str, Checked(check_string)]
Sparsity: TypeAlias = Annotated[str, one_of("auto", "yes", "no")]
