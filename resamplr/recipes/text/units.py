"""The ways to cut one text, with the names and the options of R's tokenizers package."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TypeAlias

import regex

from resamplr.core.checks import check_choice
from resamplr.core.errors import ArgumentError
from resamplr.core.limits import check_limit

Cut: TypeAlias = Callable[[str], list[str]]

# Unicode's rules for word boundaries (UAX 29). Scripts without spaces get no dictionary.
_LETTER = r"\p{WB=ALetter}\p{WB=Hebrew_Letter}\p{Line_Break=SA}"
_DIGIT, _JOINER = r"\p{WB=Numeric}", r"\p{WB=ExtendNumLet}"
_MARK = r"\p{WB=Extend}\p{WB=Format}\p{WB=ZWJ}"
_START = rf"0-9a-zA-Z{_LETTER}{_DIGIT}"
_RUN = rf"[{_START}{_JOINER}{_MARK}]*+"
_IN_WORD = (
    r"[\p{WB=MidLetter}\p{WB=MidNumLet}']"
    rf"(?<=[{_LETTER}][{_MARK}]*.)[{_LETTER}]"
)
_IN_NUMBER = rf"[\p{{WB=MidNum}}\p{{WB=MidNumLet}}'](?<=[{_DIGIT}].)[{_DIGIT}]"
_WORD = (
    rf"(?:[{_START}]|[{_JOINER}](?=[{_START}{_JOINER}])){_RUN}"
    rf"(?:(?! )(?:{_IN_WORD}|{_IN_NUMBER}){_RUN})*+"
    r"|\p{WB=Katakana}+|[\p{Ideographic}\p{Hiragana}]"
)
_NUMBER = rf".*[{_DIGIT}]"

# Its rules for sentences. A full stop ends none within a number or a name, or before lower case.
_STOP, _END, _CLOSE = r"\p{SB=ATerm}", r"\p{SB=STerm}", r"\p{SB=Close}"
_SENTENCE_END = (
    rf"(?<=[{_STOP}{_END}]{_CLOSE}* *)(?![ ;{_STOP}{_END}\p{{SB=SContinue}}])(?!(?<! ){_CLOSE})"
    rf"(?!(?<={_STOP})\d|(?<=\p{{L}}{_STOP})\p{{Lu}})"
    rf"(?!(?<={_STOP}{_CLOSE}* *)[^\p{{L}}{_STOP}{_END}]*+\p{{Ll}})"
)


def stemmer(language: str) -> Callable[[str], str]:
    """One of Snowball's stemmers, which keeps its answers."""
    import snowballstemmer

    check_choice(language, snowballstemmer.algorithms(), arg="language")
    return cache(snowballstemmer.stemmer(language).stemWord)


def grams(tokens: Sequence[str], sizes: range, delim: str) -> list[str]:
    """The runs of each size, by where they start."""
    n = len(tokens)
    joined = sum(size * (n - size + 1) for size in sizes[: max(n - sizes[0] + 1, 0)])
    check_limit("cells", joined, what="A text's runs", fix="Lower `n`, or raise `n_min`")
    return [
        delim.join(tokens[i : i + k])
        for i in range(n)
        for k in sizes[: max(n - i - sizes[0] + 1, 0)]
    ]


def words(
    lowercase: bool = True,
    stopwords: Sequence[str] = (),
    strip_punct: bool = True,
    strip_numeric: bool = False,
) -> Cut:
    find = regex.compile(_WORD if strip_punct else rf"{_WORD}|(?=\S)\X").findall
    stop, is_number = frozenset(stopwords), regex.compile(_NUMBER).fullmatch

    def cut(text: str) -> list[str]:
        found = find(text.lower() if lowercase else text)
        found = [word for word in found if word not in stop] if stop else found
        return [word for word in found if not is_number(word)] if strip_numeric else found

    return cut


def characters(lowercase: bool = True, strip_non_alphanum: bool = True) -> Cut:
    find, marks = regex.compile(r"\X").findall, regex.compile(r"[\p{P}\s]+")

    def cut(text: str) -> list[str]:
        text = text.lower() if lowercase else text
        return find(marks.sub("", text) if strip_non_alphanum else text)

    return cut


def character_shingle(
    n: int = 3, n_min: int | None = None, lowercase: bool = True, strip_non_alphanum: bool = True
) -> Cut:
    cut, sizes = characters(lowercase, strip_non_alphanum), _sizes(n, n_min)
    return lambda text: grams(cut(text), sizes, "")


def ngrams(
    lowercase: bool = True,
    n: int = 3,
    n_min: int | None = None,
    stopwords: Sequence[str] = (),
    ngram_delim: str = " ",
) -> Cut:
    cut, sizes = words(lowercase, stopwords), _sizes(n, n_min)
    return lambda text: grams(cut(text), sizes, ngram_delim)


def skip_ngrams(
    lowercase: bool = True, n_min: int = 1, n: int = 3, k: int = 1, stopwords: Sequence[str] = ()
) -> Cut:
    into_words, sizes = words(lowercase, stopwords), _sizes(n, n_min)

    def cut(text: str) -> list[str]:
        tokens, found = into_words(text), list[str]()
        longest = min(n, len(tokens))
        most = min(len(tokens) * (k + 1) ** max(longest - 1, 0), 2 ** len(tokens))
        check_limit("cells", most * longest, what="A text's skip-grams", fix="Lower `n` or `k`")
        for start, first in enumerate(tokens):
            runs = [(first, start)]
            for size in range(1, longest + 1):
                found += [run for run, _ in runs if size in sizes]
                runs = [
                    (f"{run} {tokens[at]}", at)
                    for run, end in (runs if size < n else ())
                    for at in range(end + 1, min(end + k + 2, len(tokens)))
                ]
        return found

    return cut


def word_stems(language: str = "english", stopwords: Sequence[str] = ()) -> Cut:
    cut, stem = words(stopwords=stopwords), stemmer(language)
    return lambda text: list(map(stem, cut(text)))


def sentences(lowercase: bool = False, strip_punct: bool = False) -> Cut:
    split = regex.compile(_SENTENCE_END).split

    def cut(text: str) -> list[str]:
        found = [part.strip() for part in split(regex.sub(r"\s", " ", text))]
        found = [regex.sub(r"\p{P}", "", part) if strip_punct else part for part in found]
        return [part.lower() if lowercase else part for part in found if part]

    return cut


def lines() -> Cut:
    return lambda text: [line for line in text.splitlines() if line]


def paragraphs(paragraph_break: str = "\n\n") -> Cut:
    return lambda text: [regex.sub(r"\s", " ", p) for p in text.split(paragraph_break) if p]


def between_matches(pattern: str = r"\s+") -> Cut:
    try:
        compiled = regex.compile(pattern)
    except regex.error as error:
        raise ArgumentError(f"`pattern` {pattern!r} is no regular expression: {error}.") from None
    return lambda text: [part for part in compiled.split(text)[:: compiled.groups + 1] if part]


def _sizes(n: int, n_min: int | None) -> range:
    if n_min is not None and n_min > n:
        raise ArgumentError(f"`n_min` is {n_min}, which is more than `n`, {n}. Lower it.")
    return range(n_min or n, n + 1)


UNITS: dict[str, Callable[..., Cut]] = {
    "words": words,
    "characters": characters,
    "character_shingle": character_shingle,
    "character_shingles": character_shingle,
    "lines": lines,
    "ngrams": ngrams,
    "paragraphs": paragraphs,
    "regex": between_matches,
    "sentences": sentences,
    "skip_ngrams": skip_ngrams,
    "word_stems": word_stems,
}
