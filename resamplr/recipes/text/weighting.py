"""Counting tokens into a sparse column for each."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Unpack

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.data.columns import Column
from resamplr.core.data.levels import collation_key
from resamplr.core.limits import check_limit
from resamplr.formula.functions.registry import stage
from resamplr.recipes.arguments import Flag, Label, Making, Number, one_of
from resamplr.recipes.data import Data
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned, Part, as_columns, listing
from resamplr.recipes.selectors import Selection
from resamplr.recipes.text.settings import Sparsity, Words
from resamplr.recipes.tokens import Tokens

if TYPE_CHECKING:
    from scipy.sparse import csr_array

__all__ = ["step_tf", "step_tfidf"]

_SCHEMES = ("raw count", "binary", "term frequency", "log normalization", "double normalization")


@declare("tokens")
def step_tf(
    data: Data,
    /,
    *columns: Selection,
    weight_scheme: Annotated[str, one_of(*_SCHEMES)] = "raw count",
    weight: Number = 0.5,
    vocabulary: Words | None = None,
    prefix: Label = "tf",
    sparse: Sparsity = "auto",
    **_: Unpack[Making],
) -> Learned:
    """Replace tokens with a column of counts for each one that the training rows hold.

    Parameters
    ----------
    weight_scheme : str, default "raw count"
        Or "binary"; "term frequency", the share of the row's counts; "log normalization", the log
        of 1 plus the count; or "double normalization", which is `weight` times 1 plus the count
        over the row's highest.
    vocabulary : list of str, optional
        The tokens to count, in place of those of the training rows.
    sparse : {"auto", "yes", "no"}
        The columns are sparse for every model that can take them so, unless it is "no".

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> words = rs.recipe("~ text", pd.DataFrame({"text": ["b a b", "a"]})).step_tokenize("text")
    >>> words.step_tf("text").prep().juice()
       tf_text_a  tf_text_b
    0          1          2
    1          1          0
    """
    parts, kept = [], sparse != "no" and weight_scheme != "double normalization"
    for name in columns:
        words = _vocabulary(data, name, vocabulary)
        compute = _frequencies(words, weight_scheme, weight, kept)
        parts.append(Part((name,), _names(prefix, name, words), compute))
    tidy = listing(terms=columns, value=[weight_scheme] * len(columns))
    return Learned(parts, tidy=tidy, sparse=kept)


@declare("tokens")
def step_tfidf(
    data: Data,
    /,
    *columns: Selection,
    vocabulary: Words | None = None,
    smooth_idf: Flag = True,
    norm: Annotated[str, one_of("l1", "l2", "none")] = "l1",
    sublinear_tf: Flag = False,
    prefix: Label = "tfidf",
    sparse: Sparsity = "auto",
    **_: Unpack[Making],
) -> Learned:
    """`step_tf`, with each token weighted by how few of the training rows hold it.

    Parameters
    ----------
    smooth_idf : bool, default True
        The weight is the log of 1 plus the rows over those that hold the token; if False, without
        the 1. A token of the `vocabulary` that none holds has the weight 0.
    norm : {"l1", "l2", "none"}
        Divide each row's counts by their sum, by their length, or by nothing.
    sublinear_tf : bool, default False
        Then take 1 plus the log of those that are not 0. It suits ``norm="none"``.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> words = rs.recipe("~ text", pd.DataFrame({"text": ["b a b", "a"]})).step_tokenize("text")
    >>> words.step_tfidf("text").prep().juice().round(3)
       tfidf_text_a  tfidf_text_b
    0         0.231         0.732
    1         0.693         0.000
    """
    parts, made, kept = [], list[tuple[str, Column]](), sparse != "no"
    terms, tokens, weights = list[str](), list[str](), [np.empty(0)]
    for name in columns:
        words, column = _vocabulary(data, name, vocabulary), data[name]
        assert isinstance(column, Tokens)
        counts = column.tally(words)
        holding = np.bincount(counts.indices, minlength=len(words))
        idf = np.log(smooth_idf + len(data) / np.maximum(holding, 1)) * (holding > 0)
        part = Part(
            (name,), _names(prefix, name, words), _tfidf(words, idf, norm, sublinear_tf, kept)
        )
        made += zip(part.writes, _weighted(counts, idf, norm, sublinear_tf, kept), strict=True)
        parts.append(part)
        terms += [name] * len(words)
        tokens += words
        weights.append(idf)
    tidy = listing(terms=terms, token=tokens, weight=np.concatenate(weights))
    return Learned(parts, tidy=tidy, sparse=kept, training=data.assign(made))


def _vocabulary(data: Data, name: str, given: Sequence[str] | None) -> tuple[str, ...]:
    column = data[name]
    assert isinstance(column, Tokens)
    if given is not None:
        return tuple(given)
    held = column.held()
    fix = "Keep the commonest with step_tokenfilter()"
    check_limit("sparse_columns", len(held), what=f"The tokens of {name!r}", fix=fix)
    return tuple(sorted(sorted(held), key=collation_key))


def _names(prefix: str, name: str, words: Sequence[str]) -> tuple[str, ...]:
    return tuple(f"{prefix}_{name}_{word}" for word in words)


def _divide_rows(counts: "csr_array", sizes: Floats) -> None:
    counts.data /= sizes.repeat(np.diff(counts.indptr))


@stage
def _frequencies(
    words: tuple[str, ...], scheme: str, weight: float, sparse: bool, n: int, column: Tokens
) -> list[Column]:
    counts = column.tally(words)
    if scheme == "binary":
        counts.data[:] = 1
    elif scheme == "log normalization":
        counts = counts.log1p()
    elif scheme == "term frequency":
        _divide_rows(counts, counts.sum(axis=1))
    elif scheme == "double normalization" and words:
        _divide_rows(counts, counts.max(axis=1).toarray().ravel())
        return [Column(weight + weight * share.values) for share in as_columns(counts)]
    return as_columns(counts, "integer" if scheme in _SCHEMES[:2] else "number", sparse=sparse)


def _weighted(
    counts: "csr_array", idf: Floats, norm: str, sublinear: bool, sparse: bool
) -> list[Column]:
    if norm != "none":
        _divide_rows(
            counts, counts.sum(axis=1) if norm == "l1" else counts.power(2).sum(axis=1) ** 0.5
        )
    if sublinear:
        counts.data = 1 + np.log(counts.data)
    counts.data *= idf[counts.indices]
    return as_columns(counts, sparse=sparse)


@stage
def _tfidf(
    words: tuple[str, ...],
    idf: Floats,
    norm: str,
    sublinear: bool,
    sparse: bool,
    n: int,
    column: Tokens,
) -> list[Column]:
    return _weighted(column.tally(words), idf, norm, sublinear, sparse)
