"""Counting tokens or levels into a fixed number of columns, by their MurmurHash3."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np

from resamplr.core.arrays import Ints
from resamplr.core.data.columns import Column
from resamplr.core.limits import check_limit
from resamplr.formula.functions.registry import stage
from resamplr.recipes.arguments import Count, Flag, Label, Making
from resamplr.recipes.data import Data
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned, Part, as_columns, listing, numbered
from resamplr.recipes.selectors import Selection
from resamplr.recipes.text.settings import Sparsity
from resamplr.recipes.tokens import Corpus, Tokens
from resamplr.splits.units import groups_of

__all__ = ["step_dummy_hash", "step_texthash"]

_PLACE_SEED, _SIGN_SEED = 3120602769, 79193439  # those of R's text2vec, for the same columns


@declare("tokens", depends="nothing")
def step_texthash(
    data: Data,
    /,
    *columns: Selection,
    signed: Flag = True,
    num_terms: Count = 1024,
    prefix: Label = "texthash",
    sparse: Sparsity = "auto",
    **_: Unpack[Making],
) -> Learned:
    """Replace tokens with `num_terms` columns of counts, each token's chosen by its hash.

    No vocabulary is learned. If `signed`, half of all tokens count -1, so that those that share a
    column tend to cancel.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> words = rs.recipe("~ text", pd.DataFrame({"text": ["the a the"]})).step_tokenize("text")
    >>> words.step_texthash("text", num_terms=2).prep().juice()
       texthash_text_1  texthash_text_2
    0                0                3
    """
    compute, count = _hashed(num_terms, signed, sparse != "no"), len(columns)
    parts = [Part((name,), _names(prefix, name, num_terms), compute) for name in columns]
    tidy = listing(terms=columns, value=np.full(count, signed), length=np.full(count, num_terms))
    return Learned(parts, tidy=tidy, sparse=sparse != "no")


@declare("text", depends="nothing")
def step_dummy_hash(
    data: Data,
    /,
    *columns: Selection,
    signed: Flag = True,
    num_terms: Count = 32,
    collapse: Flag = False,
    prefix: Label = "dummyhash",
    sparse: Sparsity = "auto",
    **_: Unpack[Making],
) -> Learned:
    """Replace categories with `num_terms` columns, of which each level's hash marks one.

    New levels need no care, and a missing value counts as the level "NA". `signed` is as in
    `step_texthash`. With `collapse`, the columns' levels are joined and hashed as one.

    Examples
    --------
    >>> import resamplr as rs
    >>> homes = rs.recipe("Sale_Price ~ Neighborhood", rs.datasets.ames())
    >>> list(homes.step_dummy_hash("Neighborhood", num_terms=2).prep().juice())
    ['Sale_Price', 'dummyhash_Neighborhood_1', 'dummyhash_Neighborhood_2']
    """
    kept = sparse == "yes" or (sparse == "auto" and data.wants_sparse(num_terms))
    groups = [columns] if collapse and columns else [(name,) for name in columns]
    compute, count = _hashed_levels(num_terms, signed, kept), len(columns)
    parts = [Part(group, _names(prefix, "_".join(group), num_terms), compute) for group in groups]
    tidy = listing(
        terms=columns,
        value=np.full(count, signed),
        num_terms=np.full(count, num_terms),
        collapse=np.full(count, collapse),
    )
    return Learned(parts, tidy=tidy, sparse=kept)


def _names(prefix: str, name: str, width: int) -> tuple[str, ...]:
    check_limit("sparse_columns", width, what=f"The hashes of {name!r}", fix="Lower `num_terms`")
    return numbered(f"{prefix}_{name}_", width)


def _hashes(words: Sequence[str], seed: int) -> Ints:
    from sklearn.utils import murmurhash3_32

    return np.array([murmurhash3_32(word, seed, positive=True) for word in words], dtype=np.int64)


def _counted(column: Tokens, width: int, signed: bool, sparse: bool) -> list[Column]:
    from scipy.sparse import csr_array

    words = column.held()
    signs = (
        np.where(_hashes(words, _SIGN_SEED) < 2**31, 1.0, -1.0) if signed else np.ones(len(words))
    )
    places = signs, _hashes(words, _PLACE_SEED) % width, np.arange(len(words) + 1)
    counts = column.tally(words) @ csr_array(places, shape=(len(words), width))
    return as_columns(counts, "integer", sparse=sparse)


@stage
def _hashed(width: int, signed: bool, sparse: bool, n: int, column: Tokens) -> list[Column]:
    return _counted(column, width, signed, sparse)


@stage
def _hashed_levels(
    width: int, signed: bool, sparse: bool, n: int, *columns: Column
) -> list[Column]:
    groups = groups_of(*(column.values + 1 for column in columns))
    labels = [np.array([*c.levels, "NA"], dtype=object)[c.values[groups.first]] for c in columns]
    corpus = Corpus.of(["".join(row)] for row in zip(*labels, strict=True))
    return _counted(Tokens.of(corpus, groups.codes), width, signed, sparse)
