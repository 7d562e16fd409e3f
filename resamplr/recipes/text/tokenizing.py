"""Cutting text into words, characters and other units."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Annotated, Any, Unpack

from resamplr.core.checks import check_count, check_flag, shown
from resamplr.core.data.columns import Column
from resamplr.core.errors import DataError
from resamplr.formula.functions.registry import stage
from resamplr.recipes.arguments import Checked, Common, Options, check_label, check_options, one_of
from resamplr.recipes.data import Data
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned, Part, listing
from resamplr.recipes.selectors import Selection
from resamplr.recipes.steps.rowwise import foreign
from resamplr.recipes.text.settings import Function, check_string, check_words
from resamplr.recipes.text.units import UNITS
from resamplr.recipes.tokens import Cutter, remembered

__all__ = ["step_tokenize"]

_OPTIONS: dict[str, Callable[..., object]] = {
    **dict.fromkeys(
        ["lowercase", "strip_punct", "strip_numeric", "strip_non_alphanum"], check_flag
    ),
    **dict.fromkeys(["n", "n_min"], check_count),
    **dict.fromkeys(["pattern", "paragraph_break", "language"], check_label),
    "k": partial(check_count, minimum=0),
    "ngram_delim": check_string,
    "stopwords": check_words,
}


def _check_options(value: object, *, arg: str) -> dict[str, object]:
    given = check_options(value, arg=arg, names=_OPTIONS)
    return {name: _OPTIONS[name](option, arg=name) for name, option in given.items()}


@declare("text", depends="nothing")
def step_tokenize(
    data: Data,
    /,
    *columns: Selection,
    options: Annotated[Options, Checked(_check_options)] | None = None,
    token: Annotated[str, one_of(*UNITS)] = "words",
    engine: Annotated[str, one_of("tokenizers")] = "tokenizers",
    custom_token: Function | None = None,
    **_: Unpack[Common],
) -> Learned:
    """Cut text into tokens, for `step_tf`, `step_tfidf` or `step_texthash` to count.

    Each text is cut once, however many splits and candidates use it. Missing text has no tokens.

    Parameters
    ----------
    options : dict, optional
        The arguments of the unit's function in R's tokenizers package, such as "lowercase",
        "strip_punct", "strip_numeric", "stopwords", "n", "n_min" and "pattern".
    token : str, default "words"
        Or "characters", "character_shingle", "ngrams", "skip_ngrams", "word_stems", "sentences",
        "lines", "paragraphs" or "regex".
    custom_token : function, optional
        In place of `token`: it takes one text, and returns a list of strings.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> notes = rs.recipe("~ text", pd.DataFrame({"text": ["It's 3.5 km, uphill!"]}))
    >>> notes.step_tokenize("text").prep().juice()["text"][0]
    ["it's", '3.5', 'km', 'uphill']
    """
    own = () if custom_token else inspect.signature(UNITS[token]).parameters
    arg = f"options of {'custom_token' if custom_token else token}"
    settings = tuple(sorted(check_options(options or {}, arg=arg, names=own).items()))
    parts = [Part((n,), (n,), _cut(n, custom_token or token, settings)) for n in columns]
    return Learned(parts, tidy=listing(terms=columns, value=[token] * len(columns)))


@stage
def _cut(
    name: str,
    unit: str | Callable[[str], object],
    options: tuple[tuple[str, object], ...],
    n: int,
    column: Column,
) -> list[Column]:
    def cutter() -> Cutter:
        if isinstance(unit, str):
            return Cutter(partial(map, UNITS[unit](**dict(options))))
        return Cutter(partial(_users_tokens, unit))

    key = unit if isinstance(unit, str) else id(unit), options
    return [remembered(name, key, cutter)(column)]


def _users_tokens(cut: Callable[[str], object], texts: list[str]) -> Iterator[list[str]]:
    for text in texts:
        with foreign("`custom_token`"):
            given = cut(text)
            tokens: list[Any] = list(given) if isinstance(given, Iterable) else [given]
        if isinstance(given, str) or not all(isinstance(token, str) for token in tokens):
            raise DataError(
                f"`custom_token` returned {shown(given)} for {shown(text)}.\n"
                "It must take one text and return a list of strings, as str.split does."
            )
        yield tokens
