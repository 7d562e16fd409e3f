"""Simple counts that describe a text's style."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from numbers import Real
from typing import Annotated, TypeAlias, Unpack

import numpy as np
import regex

from resamplr.core.checks import check_choice
from resamplr.core.data.columns import Column
from resamplr.formula.functions.registry import stage
from resamplr.recipes.arguments import Checked, Label, Making, check_function, check_label
from resamplr.recipes.data import Data
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned, Part, as_columns, listing
from resamplr.recipes.selectors import Selection
from resamplr.recipes.text.settings import answers, check_words
from resamplr.recipes.text.units import words
from resamplr.recipes.tokens import remembered

__all__ = ["step_textfeature"]

Feature: TypeAlias = Callable[[str], float]

_WORD_CLASSES = {
    "first_person": "i me myself my mine this",
    "first_personp": "we us our ours these",
    "second_person": "you yours your yourself",
    "second_personp": "he she it its his hers",
    "third_person": "they them theirs their they're their's those that",
    "to_be": "am is are was were being been be",
    "prepositions": (
        "about above across after against along among around at before behind below beneath "
        "between beyond but by concerning despite down during except excepting for from in inside "
        "into like near of off on onto out outside over past regarding since through throughout "
        "to toward under underneath until up upon with within without"
    ),
}


@cache
def _usual_features() -> dict[str, Feature]:
    into_words = lru_cache(1)(words(lowercase=False))
    lowered = lru_cache(1)(lambda text: [word.lower() for word in into_words(text)])

    def matches(pattern: str) -> Feature:
        find = regex.compile(pattern).findall
        return lambda text: len(find(text))

    def distinct(pattern: str) -> Feature:
        find = regex.compile(pattern).findall
        return lambda text: len(set(find(text)))

    def among(listed: frozenset[str]) -> Feature:
        return lambda text: sum(map(listed.__contains__, lowered(text)))

    return {
        "n_words": lambda text: len(into_words(text)),
        "n_uq_words": lambda text: len(set(into_words(text))),
        "n_charS": lambda text: sum(map(len, text.split())),
        "n_uq_charS": distinct(r"(?=\S)\X"),
        "n_digits": matches(r"\d"),
        "n_hashtags": matches(r"#\w+"),
        "n_uq_hashtags": distinct(r"#\w+"),
        "n_mentions": matches(r"@\S+"),
        "n_uq_mentions": distinct(r"@\S+"),
        "n_commas": matches(","),
        "n_periods": matches(r"\."),
        "n_exclaims": matches("!"),
        "n_extraspaces": matches(r"\s{2}|\t|\n"),
        "n_caps": lambda text: sum(map(str.isupper, text)),
        "n_lowers": lambda text: sum(map(str.islower, text)),
        "n_urls": matches("https?"),
        "n_uq_urls": distinct("https?"),
        "n_nonasciis": lambda text: len(text.encode()) - len(text.encode("ascii", "ignore")),
        "n_puncts": matches(r"[^\P{P}!.,]"),
        **{name: among(frozenset(listed.split())) for name, listed in _WORD_CLASSES.items()},
    }


def _check_features(value: object, *, arg: str) -> Mapping[str, Feature] | Sequence[str]:
    if isinstance(value, Mapping):
        return {check_label(k, arg=arg): check_function(v, arg=arg) for k, v in value.items()}
    return [check_choice(name, _usual_features(), arg=arg) for name in check_words(value, arg=arg)]


@declare("text", depends="nothing")
def step_textfeature(
    data: Data,
    /,
    *columns: Selection,
    extract_functions: Annotated[Mapping[str, Feature] | Sequence[str], Checked(_check_features)]
    | None = None,
    prefix: Label = "textfeature",
    **_: Unpack[Making],
) -> Learned:
    """Replace text with 26 counts: of words, capitals, digits, hashtags, pronouns and the like.

    Parameters
    ----------
    extract_functions : list or dict, optional
        The names of some of those counts; or your own functions by name, each of which takes one
        text and returns a number.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> notes = rs.recipe("~ text", pd.DataFrame({"text": ["Stop it, NOW!"]}))
    >>> notes.step_textfeature("text", extract_functions=["n_words", "n_caps"]).prep().juice()
       textfeature_text_n_words  textfeature_text_n_caps
    0                       3.0                      4.0
    """
    given = _usual_features().keys() if extract_functions is None else extract_functions
    features = tuple(given.values() if isinstance(given, Mapping) else given)
    parts = [
        Part((name,), tuple(f"{prefix}_{name}_{own}" for own in given), _measured(name, features))
        for name in columns
    ]
    terms = [name for name in columns for _ in given]
    return Learned(parts, tidy=listing(terms=terms, functions=[*given] * len(columns)))


@stage
def _measured(
    name: str, features: tuple[str | Feature, ...], n: int, column: Column
) -> list[Column]:
    """Each feature is one of the usual ones by name, or a user's function."""
    known, usual = (
        remembered(name, ("features", features), dict[str, list[float]]),
        _usual_features(),
    )
    column = column.drop_unused()
    for text in column.levels:
        if text not in known:
            known[text] = [
                usual[own](text)
                if isinstance(own, str)
                else answers(own, [text], "extract_functions", Real | np.bool_, "a number")[0]
                for own in features
            ]
    rows = [*map(known.__getitem__, column.levels), [np.nan] * len(features)]
    return as_columns(np.array(rows, dtype=float)[column.values])
