"""Steps on the levels of text and categories."""

import re
from dataclasses import replace
from typing import Unpack

import numpy as np

from resamplr.core.arrays import Ints
from resamplr.core.data.columns import Column, Kind
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.notes import note
from resamplr.formula.contrasts import Coding
from resamplr.formula.functions.registry import stage
from resamplr.formula.nodes import quoted
from resamplr.recipes.arguments import Common, Flag, Label, Making, Size
from resamplr.recipes.data import Data, with_levels
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned, Part, as_columns, check_size, listing, numbered
from resamplr.recipes.selectors import Selection

__all__ = ["step_dummy", "step_novel", "step_other", "step_unknown"]


@declare("nominal", depends="levels")
def step_dummy(
    data: Data, /, *columns: Selection, one_hot: Flag = False, **_: Unpack[Making]
) -> Learned:
    """Replace categories with a column of 0 and 1 for each level but the first.

    `one_hot` keeps the first too. Ordered categories get polynomial contrasts. A level that no
    training row holds is coded as the average training level, with a note, unless `step_other`,
    `step_novel` or `step_unknown` has taken it.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_dummy("island").prep().summary()["variable"].tolist()[-2:]
    ['island_Dream', 'island_Torgersen']
    """
    parts, terms, labels = [], [], list[str]()
    sparse = data.wants_sparse(max((len(data[name].levels) for name in columns), default=0))
    for name in columns:
        coding = Coding.learn(data[name], keep_unused=True)
        kept = coding.levels[not one_hot :]
        fix = "If it is an id, give it another role; or pool its levels with step_other()"
        check_size(len(kept), 1 if sparse else len(data), f"The dummies of {name!r}", fix)
        data.check_not_an_id(name)
        if len(coding.levels) < 2 - one_hot:
            note(
                f"{name} has fewer than two levels in the training rows, so it gives no dummies.",
                location="preprocessor",
            )
        known = [
            code
            for code, level in enumerate(coding.levels)
            if coding.shares[code] or (name, level) in data.catchalls
        ]
        seen = Coding(tuple(coding.levels[code] for code in known), coding.shares[known])
        places = np.array([*known, len(coding.levels), -1])
        names = numbered(f"{name}_", len(kept)) if coding.ordered else _dummy_names(name, kept)
        compute = _dummies(name, coding, seen, places, one_hot, sparse)
        parts.append(Part((name,), names, compute))
        terms += [name] * len(kept)
        labels += kept
    return Learned(parts, tidy=listing(terms=terms, columns=labels), sparse=sparse)


@declare("nominal")
def step_other(
    data: Data,
    /,
    *columns: Selection,
    threshold: Size = 0.05,
    other: Label = "other",
    **_: Unpack[Common],
) -> Learned:
    """Pool rare levels into one, which also takes levels that are new.

    A level is rare if its share of the training values is below `threshold`, or its count if that
    is 1 or more. A column with no rare level stays as it is.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_other("island", threshold=0.2).prep().tidy(1)["retained"].tolist()
    ['Biscoe', 'Dream']
    """
    if threshold > 1 and threshold % 1:
        raise ArgumentError(f"`threshold` must be a share or a whole count, not {threshold:g}.")
    parts, terms, retained = [], [], list[str]()
    for name in columns:
        counts = data.counts(name)
        common = (counts / (counts.sum() or 1) if threshold < 1 else counts) >= threshold
        pooling = not common.all()
        if pooling and not common.any():
            common[counts.argmax()] = True
        kept = tuple(level for level, keep in zip(data[name].levels, common, strict=True) if keep)
        if pooling:
            parts.append(_catching(name, kept, other, "factor", arg="other"))
        terms += [name] * len(kept)
        retained += kept
    catchalls = [(part.reads[0], other) for part in parts]
    return Learned(parts, tidy=listing(terms=terms, retained=retained), catchalls=catchalls)


@declare("nominal")
def step_novel(
    data: Data, /, *columns: Selection, new_level: Label = "new", **_: Unpack[Common]
) -> Learned:
    """Add a level, which takes any value outside the levels of training.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_novel("island").prep().juice()["island"].cat.categories.tolist()
    ['Biscoe', 'Dream', 'Torgersen', 'new']
    """
    parts = [
        _catching(name, data[name].levels, new_level, _factor_kind(data[name]), arg="new_level")
        for name in columns
    ]
    return _with_level(parts, new_level)


@declare("nominal")
def step_unknown(
    data: Data, /, *columns: Selection, new_level: Label = "unknown", **_: Unpack[Common]
) -> Learned:
    """Add a level, which takes the missing values.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_unknown("sex").prep().juice()["sex"].cat.categories.tolist()
    ['female', 'male', 'unknown']
    """
    parts = []
    for name in columns:
        levels = _extended(name, data[name].levels, new_level, "new_level")
        like = Column(np.empty(0), _factor_kind(data[name]), levels, declared=True)
        parts.append(Part((name,), (name,), fill_level(like, new_level)))
    return _with_level(parts, new_level)


@stage
def fill_level(like: Column, level: str, n: int, column: Column) -> list[Column]:
    """Put one of the levels of `like` in place of missing values."""
    column = with_levels(column, like)
    codes = np.where(column.values < 0, like.levels.index(level), column.values)
    return [replace(column, values=codes)]


def syntactic(text: str) -> str:
    """Some text as R's make.names would write it."""
    lead = "" if re.match(r"[^\W\d_]|\.(?!\d)", text) else "X"
    stem = lead + re.sub(r"[^\w.]", ".", text)
    return stem if quoted(stem) == stem else f"{stem}."


def _dummy_names(name: str, levels: tuple[str, ...]) -> tuple[str, ...]:
    """The column's name, and each level's `syntactic` name, made unique."""
    names: dict[str, None] = {}
    for level in levels:
        unique = stem = f"{name}_{syntactic(level)}"
        copies = 0
        while unique in names:
            copies += 1
            unique = f"{stem}.{copies}"
        names[unique] = None
    return tuple(names)


@stage
def _dummies(
    name: str,
    coding: Coding,
    seen: Coding,
    places: Ints,
    full: bool,
    sparse: bool,
    n: int,
    column: Column,
) -> list[Column]:
    columns = coding.sparse_columns if sparse else coding.columns
    return as_columns(columns(places[seen.codes(column, name)], full))


def _factor_kind(column: Column) -> Kind:
    return "ordered" if column.kind == "ordered" else "factor"


def _extended(name: str, levels: tuple[str, ...], level: str, arg: str) -> tuple[str, ...]:
    if level in levels:
        raise DataError(
            f"Column {name!r} already has the level {level!r}.\nChoose another `{arg}`."
        )
    return (*levels, level)


def _catching(name: str, kept: tuple[str, ...], level: str, kind: Kind, *, arg: str) -> Part:
    return Part((name,), (name,), _catch(_extended(name, kept, level, arg), kind))


@stage
def _catch(levels: tuple[str, ...], kind: Kind, n: int, column: Column) -> list[Column]:
    codes = column.recode(levels).values
    codes = np.where((codes < 0) & (column.values >= 0), len(levels) - 1, codes)
    return [Column(codes, kind, levels, declared=True)]


def _with_level(parts: list[Part], level: str) -> Learned:
    names = [part.reads[0] for part in parts]
    tidy = listing(terms=names, value=[level] * len(names))
    return Learned(parts, tidy=tidy, catchalls=[(name, level) for name in names])
