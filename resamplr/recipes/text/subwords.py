"""Cutting words into pieces, with the tokenizers library."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Annotated, Any, TypeAlias, Unpack

import numpy as np

from resamplr.core.checks import check_number, import_extra
from resamplr.core.data.columns import Column
from resamplr.core.errors import ArgumentError
from resamplr.core.limits import check_limit
from resamplr.formula.functions.registry import stage
from resamplr.recipes.arguments import (
    Checked,
    Common,
    Count,
    Label,
    Options,
    keyed_by,
)
from resamplr.recipes.data import Data
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned, Part
from resamplr.recipes.selectors import Selection
from resamplr.recipes.text.settings import check_words
from resamplr.recipes.tokens import Cutter, remembered

__all__ = ["step_tokenize_bpe", "step_tokenize_wordpiece"]

Tokenizer: TypeAlias = Any
"""The library's own, whose JSON is what a step keeps."""

_BPE_MARKS = ["<PAD>", "<UNK>", "<BOS>", "<EOS>"]
_BERT_SIZE = 30_522
_BATCH = 500


def _check_vocab(value: object, *, arg: str) -> tuple[str, ...]:
    if isinstance(value, str | Path):
        if not Path(value).is_file():
            raise ArgumentError(
                f"`{arg}` names the file {str(value)!r}, which does not exist.\n"
                "Give a file with a token on each line, or a list of tokens."
            )
        value = Path(value).read_text("utf-8").removesuffix("\n").split("\n")
    return check_words(value, arg=arg)


@declare("text")
def step_tokenize_bpe(
    data: Data,
    /,
    *columns: Selection,
    vocabulary_size: Count = 1000,
    options: Annotated[Options, keyed_by("coverage")] | None = None,
    **_: Unpack[Common],
) -> Learned:
    """Cut text into pieces of words, by byte pair encoding learned from the training rows.

    A piece that starts a word starts with "▁". It needs the extra "tokenizers".

    Parameters
    ----------
    options : dict, optional
        "coverage" is the share of the training characters that get a token, by default 0.9999.
        The rarest become "<UNK>".

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> notes = rs.recipe("~ text", pd.DataFrame({"text": ["low lower", "low slow"]}))
    >>> notes.step_tokenize_bpe("text", vocabulary_size=14).prep().juice()["text"][0]
    ['▁low', '▁low', 'e', 'r']
    """
    library, parts = import_extra("tokenizers", extra="tokenizers"), []
    coverage = (options or {}).get("coverage", 0.9999)
    coverage = check_number(coverage, arg="coverage", minimum=0, maximum=1)
    check_limit("sparse_columns", vocabulary_size, what="The pieces", fix="Lower `vocabulary_size`")
    for name in columns:
        alphabet = _alphabet(texts := _texts(data[name]), coverage)
        if vocabulary_size < (least := len(alphabet) + len(_BPE_MARKS)):
            raise ArgumentError(
                f"`vocabulary_size` is {vocabulary_size}, but the characters of {name!r} alone "
                f"need {least:,} tokens.\nRaise it."
            )
        tokenizer, before = (
            library.Tokenizer(library.models.BPE(unk_token="<UNK>")),
            library.pre_tokenizers,
        )
        tokenizer.pre_tokenizer = before.Sequence([before.WhitespaceSplit(), before.Metaspace()])
        trainer = library.trainers.BpeTrainer(
            vocab_size=vocabulary_size,
            special_tokens=_BPE_MARKS,
            initial_alphabet=alphabet,
            limit_alphabet=len(alphabet),
            show_progress=False,
        )
        tokenizer.train_from_iterator(texts, trainer)
        parts.append(Part((name,), (name,), _pieces(tokenizer.to_str(), name)))
    return Learned(parts)


@declare("text")
def step_tokenize_wordpiece(
    data: Data,
    /,
    *columns: Selection,
    vocab: Annotated[Sequence[str] | Path, Checked(_check_vocab)] | None = None,
    unk_token: Label = "[UNK]",
    max_chars: Count = 100,
    **_: Unpack[Common],
) -> Learned:
    """Cut words into the longest pieces that a vocabulary has, as BERT does.

    A piece within a word starts with "##". It needs the extra "tokenizers".

    Parameters
    ----------
    vocab : list of str or path, optional
        The pieces, or a file with one on each line, such as BERT's vocab.txt. If none starts with
        a capital, text loses its case and accents. By default it is learned from the training rows.
    unk_token : str, default "[UNK]"
        Stands for a word that cannot be cut, or that is longer than `max_chars`.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> notes = rs.recipe("~ text", pd.DataFrame({"text": ["Walked home"]}))
    >>> notes.step_tokenize_wordpiece("text", vocab=["walk", "##ed"]).prep().juice()["text"][0]
    ['walk', '##ed', '[UNK]']
    """
    parts = []
    for name in columns:
        pieces = _learn_pieces(_texts(data[name]), max_chars) if vocab is None else vocab
        assert not isinstance(pieces, Path)
        saved = _wordpiece(pieces, unk_token, max_chars).to_str()
        parts.append(Part((name,), (name,), _pieces(saved, name)))
    return Learned(parts)


def _texts(column: Column) -> list[str]:
    return [text for text in column.labels() if text is not None]


def _alphabet(texts: list[str], coverage: float) -> list[str]:
    """The commonest characters, as many as make up that share of the text."""
    counts = Counter("".join("".join(texts).split()))
    ranked = sorted(counts, key=lambda char: (-counts[char], char))
    covered = np.cumsum([counts[char] for char in ranked])
    return sorted({"▁", *ranked[: np.searchsorted(covered, coverage * counts.total()) + 1]})


def _wordpiece(pieces: Sequence[str], unknown: str, longest: int) -> Tokenizer:
    library = import_extra("tokenizers", extra="tokenizers")
    ids = {piece: id for id, piece in enumerate(dict.fromkeys([unknown, *pieces]))}
    model = library.models.WordPiece(ids, unk_token=unknown, max_input_chars_per_word=longest)
    tokenizer = library.Tokenizer(model)
    cased = any("A" <= piece[:1] <= "Z" for piece in pieces if piece != unknown)
    tokenizer.normalizer = library.normalizers.BertNormalizer(lowercase=not cased)
    tokenizer.pre_tokenizer = library.pre_tokenizers.BertPreTokenizer()
    return tokenizer


def _learn_pieces(texts: list[str], longest: int) -> list[str]:
    """The trainer breaks ties by id, and numbers inner letters at random unless given them."""
    tokenizer = _wordpiece([], "[UNK]", longest)
    letters = set(tokenizer.normalizer.normalize_str(" ".join(set("".join(texts))))) - {" "}
    trainer = import_extra("tokenizers", extra="tokenizers").trainers.WordPieceTrainer(
        vocab_size=_BERT_SIZE,
        min_frequency=2,
        special_tokens=[f"##{letter}" for letter in sorted(letters)],
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return sorted(tokenizer.get_vocab())


@stage
def _pieces(saved: str, name: str, n: int, column: Column) -> list[Column]:
    """No piece spans a space, so each distinct word is cut once."""
    tokenizer = import_extra("tokenizers", extra="tokenizers").Tokenizer.from_str(saved)
    spaced = remembered(name, " ", lambda: Cutter(partial(map, methodcaller("split", " "))))
    return [spaced(column).split(partial(_encoded, tokenizer))]


def _encoded(tokenizer: Tokenizer, words: list[str]) -> Iterator[list[str]]:
    for start in range(0, len(words), _BATCH):
        yield from (found.tokens for found in tokenizer.encode_batch(words[start : start + _BATCH]))
