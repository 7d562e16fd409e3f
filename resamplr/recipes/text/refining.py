"""Steps from tokens to other tokens: stop words, stems, n-grams and the vocabulary."""

import gzip
import json
import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib import resources
from itertools import chain
from typing import Annotated, Unpack

import numpy as np

from resamplr.core.checks import check_choice, check_count, check_number
from resamplr.core.data.columns import Column
from resamplr.core.errors import ArgumentError
from resamplr.core.limits import check_limit
from resamplr.core.notes import note
from resamplr.formula.functions.registry import Stage, stage
from resamplr.recipes.arguments import (
    Checked,
    Common,
    Count,
    Flag,
    Label,
    Making,
    Options,
    Size,
    keyed_by,
)
from resamplr.recipes.data import Data
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned, Part, listing
from resamplr.recipes.selectors import Selection
from resamplr.recipes.text.settings import Function, String, Words, answers
from resamplr.recipes.text.units import grams, stemmer
from resamplr.recipes.tokens import Corpus, Tokens

__all__ = ["step_ngram", "step_stem", "step_stopwords", "step_tokenfilter", "step_tokenmerge"]


def _unless_infinite(check: Callable[..., float], value: object, *, arg: str) -> float:
    return math.inf if value == math.inf else check(value, arg=arg, minimum=0)


@declare("tokens", depends="nothing")
def step_stopwords(
    data: Data,
    /,
    *columns: Selection,
    language: Label = "en",
    keep: Flag = False,
    stopword_source: Label = "snowball",
    custom_stopword_source: Words | None = None,
    **_: Unpack[Common],
) -> Learned:
    """Drop the tokens that are stop words, or with `keep` all the others.

    Parameters
    ----------
    language : str, default "en"
        A two-letter code.
    stopword_source : {"snowball", "smart", "stopwords-iso"}
        The lists of R's stopwords package.
    custom_stopword_source : list of str, optional
        Your own words, in place of those.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> notes = rs.recipe("~ text", pd.DataFrame({"text": ["The end of the road"]}))
    >>> notes.step_tokenize("text").step_stopwords("text").prep().juice()["text"][0]
    ['end', 'road']
    """
    if (words := custom_stopword_source) is None:
        lists = _stop_lists()[check_choice(stopword_source, _stop_lists(), arg="stopword_source")]
        words = lists[check_choice(language, lists, arg="language")]
    count = len(columns)
    tidy = listing(terms=columns, value=[stopword_source] * count, keep=np.full(count, keep))
    return Learned(_each(columns, _without_stopwords(tuple(words), keep)), tidy=tidy)


@declare("tokens", depends="nothing")
def step_stem(
    data: Data,
    /,
    *columns: Selection,
    options: Annotated[Options, keyed_by("language")] | None = None,
    custom_stemmer: Function | None = None,
    **_: Unpack[Common],
) -> Learned:
    """Cut each token down to its stem.

    Parameters
    ----------
    options : dict, optional
        "language" names one of Snowball's stemmers, such as "french"; by default "porter".
    custom_stemmer : function, optional
        In place of that: it takes one token, and returns its stem.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> notes = rs.recipe("~ text", pd.DataFrame({"text": ["walked, walking, ponies"]}))
    >>> notes.step_tokenize("text").step_stem("text").prep().juice()["text"][0]
    ['walk', 'walk', 'poni']
    """
    how = custom_stemmer or (options or {}).get("language", "porter")
    tidy = listing(terms=columns, is_custom_stemmer=np.full(len(columns), callable(how)))
    return Learned(_each(columns, _stemmed(how)), tidy=tidy)


@declare("tokens", depends="nothing")
def step_ngram(
    data: Data,
    /,
    *columns: Selection,
    num_tokens: Count = 3,
    min_num_tokens: Count = 3,
    delim: String = "_",
    **_: Unpack[Common],
) -> Learned:
    """Replace tokens with their runs of `min_num_tokens` to `num_tokens`, joined by `delim`.

    If `num_tokens` is the smaller, all the runs are that long.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> words = rs.recipe("~ text", pd.DataFrame({"text": ["not very good"]})).step_tokenize("text")
    >>> words.step_ngram("text", num_tokens=2).prep().juice()["text"][0]
    ['not_very', 'very_good']
    """
    return Learned(_each(columns, _runs(min(min_num_tokens, num_tokens), num_tokens, delim)))


@declare("tokens")
def step_tokenfilter(
    data: Data,
    /,
    *columns: Selection,
    max_times: Annotated[float, Checked(partial(_unless_infinite, check_number))] = math.inf,
    min_times: Size = 0,
    percentage: Flag = False,
    max_tokens: Annotated[float, Checked(partial(_unless_infinite, check_count))] = 100,
    filter_fun: Function | None = None,
    **_: Unpack[Common],
) -> Learned:
    """Keep the `max_tokens` tokens that are commonest in the training rows.

    Parameters
    ----------
    max_times, min_times : float
        First drop the tokens that occur more often, or less often, than this.
    percentage : bool, default False
        Whether those two are shares of all tokens, from 0 to 1.
    max_tokens : int, default 100
        Or ``math.inf``. Of equally common tokens, those that sort first are kept.
    filter_fun : function, optional
        In place of all those: it takes one token, and says whether to keep it.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> words = rs.recipe("~ text", pd.DataFrame({"text": ["b a c b a"]})).step_tokenize("text")
    >>> words.step_tokenfilter("text", max_tokens=2).prep().juice()["text"][0]
    ['b', 'a', 'b', 'a']
    """
    if percentage and (min_times > 1 or 1 < max_times < math.inf):
        raise ArgumentError(
            f"With percentage=True, `min_times` and `max_times` are shares from 0 to 1, not "
            f"{min_times:g} and {max_times:g}."
        )
    parts, distinct = [], []
    for name in columns:
        column = data[name]
        assert isinstance(column, Tokens)
        counts = column.frequencies()
        distinct.append(np.count_nonzero(counts))
        if filter_fun:
            parts += _each([name], _passing(filter_fun))
            continue
        times = counts / (counts.sum() or 1) if percentage else counts
        found = np.flatnonzero((counts > 0) & (times >= min_times) & (times <= max_times))
        if len(found) < max_tokens < math.inf:
            note(
                f"`max_tokens` is {max_tokens:,}, but {name!r} has fewer tokens, so all are kept.",
                location="preprocessor",
            )
        if len(found) > max_tokens:
            found = found[counts[found] >= np.sort(counts[found])[-int(max_tokens)]]
        words = [column.corpus.words[id] for id in found.tolist()]
        ranked = sorted(zip((-counts[found]).tolist(), words, strict=True))
        kept = tuple(word for _, word in ranked[: int(min(max_tokens, len(ranked)))])
        parts += _each([name], _only(kept))
    return Learned(parts, tidy=listing(terms=columns, value=np.array(distinct, dtype=int)))


@declare("tokens", depends="nothing")
def step_tokenmerge(
    data: Data, /, *columns: Selection, prefix: Label = "tokenmerge", **_: Unpack[Making]
) -> Learned:
    """Join the tokens of several columns in one, whose name is the `prefix`.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> mail = rs.recipe("~ .", pd.DataFrame({"subject": ["Hello"], "body": ["Call me"]}))
    >>> mail.step_tokenize(rs.all_string()).step_tokenmerge(rs.all_tokenized()).prep().juice()
              tokenmerge
    0  [hello, call, me]
    """
    return Learned([Part(columns, (prefix,), _merged())] if columns else [])


def _each(names: Sequence[str], compute: Stage) -> list[Part]:
    return [Part((name,), (name,), compute) for name in names]


@cache
def _stop_lists() -> dict[str, dict[str, list[str]]]:
    packed = resources.files(__package__).joinpath("stopwords.json.gz").read_bytes()
    return json.loads(gzip.decompress(packed))


@stage
def _without_stopwords(words: tuple[str, ...], keep: bool, n: int, column: Tokens) -> list[Column]:
    def make(corpus: Corpus) -> Corpus:
        listed = set(words)
        return corpus.renamed(word if (word in listed) == keep else None for word in corpus.words)

    return [column.derived(("stopwords", words, keep), make)]


@stage
def _stemmed(how: str | Callable[[str], object], n: int, column: Tokens) -> list[Column]:
    def make(corpus: Corpus) -> Corpus:
        stem = how if callable(how) else stemmer(how)
        return corpus.renamed(answers(stem, corpus.words, "custom_stemmer", str, "a string"))

    return [column.derived(("stem", how), make)]


@stage
def _passing(test: Callable[[str], object], n: int, column: Tokens) -> list[Column]:
    def make(corpus: Corpus) -> Corpus:
        passed = answers(test, corpus.words, "filter_fun", bool | np.bool_, "True or False")
        return corpus.renamed(w if ok else None for w, ok in zip(corpus.words, passed, strict=True))

    return [column.derived(("filter", test), make)]


@stage
def _runs(least: int, most: int, delim: str, n: int, column: Tokens) -> list[Column]:
    def cut(tokens: list[str]) -> list[str]:
        sizes = range(least, min(most, len(tokens)) + 1)
        return [gram for size in sizes for gram in grams(tokens, range(size, size + 1), delim)]

    def make(corpus: Corpus) -> Corpus:
        lengths, counts = np.unique(np.diff(corpus.bounds), return_counts=True)
        sizes = range(least, min(most, lengths.max(initial=0)) + 1)
        total = sum(size * int(counts @ (lengths - size + 1).clip(0)) for size in sizes)
        check_limit("cells", total, what="The runs of tokens", fix="Lower `num_tokens`")
        return Corpus.of(map(cut, corpus))

    return [column.derived(("ngram", least, most, delim), make)]


@stage
def _merged(n: int, *columns: Tokens) -> list[Column]:
    rows = zip(*(column.lists() for column in columns), strict=True)
    return [Tokens.of(Corpus.of(map(chain.from_iterable, rows)))]


@stage
def _only(vocabulary: tuple[str, ...], n: int, column: Tokens) -> list[Column]:
    return [Tokens.of(column.only(vocabulary))]
