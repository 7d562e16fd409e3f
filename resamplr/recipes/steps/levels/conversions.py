"""Steps that turn text and numbers into categories, and back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Unpack

import numpy as np
from numpy.typing import ArrayLike

from resamplr.core.arrays import Array, Bools
from resamplr.core.checks import check_flag, plural, preview, shown, suggest
from resamplr.core.data.columns import Column, Kind
from resamplr.core.data.levels import label_text
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.notes import note
from resamplr.formula.functions.registry import stage
from resamplr.recipes.arguments import (
    Checked,
    Common,
    Flag,
    Label,
    check_function,
    keyed_by,
)
from resamplr.recipes.data import PREDICTOR, Data
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned, Part, Tidy, listing
from resamplr.recipes.selectors import Selection
from resamplr.recipes.steps.levels.dummies import syntactic
from resamplr.recipes.steps.rowwise import foreign, users_step

__all__ = [
    "step_bin2factor",
    "step_integer",
    "step_num2factor",
    "step_regex",
    "step_relevel",
    "step_string2factor",
]


def check_levels(value: object, *, arg: str) -> tuple[str, ...]:
    """Some distinct labels."""
    listed = isinstance(value, list | tuple | range) or getattr(value, "ndim", None) == 1
    levels = tuple(map(label_text, np.array(value, dtype=object))) if listed else ()
    if not levels or len(set(levels)) < len(levels):
        raise ArgumentError(f"`{arg}` must be a list of distinct labels, not {shown(value)}.")
    return levels


_Levels = Annotated[Sequence[str], Checked(check_levels)]


@declare("text", depends="nothing")
def step_string2factor(
    data: Data,
    /,
    *columns: Selection,
    levels: _Levels | None = None,
    ordered: Flag = False,
    **_: Unpack[Common],
) -> Learned:
    """Make text into categories: those that training rows hold, or the given `levels`.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> sizes = rs.recipe("~ size", pd.DataFrame({"size": ["large", "small"]}))
    >>> sizes.step_string2factor("size", levels=["small", "large"]).prep().juice()["size"].cat.codes
    0    1
    1    0
    dtype: int8
    """
    parts = [Part((name,), (name,), _as_factor(name, levels, _kind(ordered))) for name in columns]
    return Learned(parts, tidy=_orders(columns, ordered))


@declare("numeric", depends="nothing")
def step_num2factor(
    data: Data,
    /,
    *columns: Selection,
    transform: Annotated[Callable[[Array], ArrayLike], Checked(check_function)] | None = None,
    levels: _Levels,
    ordered: Flag = False,
    **_: Unpack[Common],
) -> Learned:
    """Make the numbers 1, 2 and so on into `levels`. `transform` turns other numbers into those.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> coded = rs.recipe("~ size", pd.DataFrame({"size": [1, 0]}))
    >>> named = coded.step_num2factor("size", transform=lambda x: x + 1, levels=["small", "large"])
    >>> named.prep().juice()["size"].tolist()
    ['large', 'small']
    """
    parts = []
    for name in columns:
        parts += [Part((name,), (name,), users_step(name, transform))] if transform else []
        parts.append(Part((name,), (name,), _number_levels(name, levels, _kind(ordered))))
    return Learned(parts, tidy=_orders(columns, ordered))


@declare(depends="nothing")
def step_bin2factor(
    data: Data,
    /,
    *columns: Selection,
    levels: _Levels = ("yes", "no"),
    ref_first: Flag = True,
    **_: Unpack[Common],
) -> Learned:
    """Make 1 or True into the first of two `levels`, and any other value into the second.

    With ``ref_first=False`` the second comes first among the categories.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> flags = rs.recipe("~ paid", pd.DataFrame({"paid": [1, 0]}))
    >>> flags.step_bin2factor("paid").prep().juice()["paid"].tolist()
    ['yes', 'no']
    """
    if len(levels) != 2:
        raise ArgumentError(f"`levels` must hold two labels, not {preview(levels)}.")
    for name in columns:
        if not data[name].is_numeric and data[name].kind != "logical":
            raise DataError(
                f"It needs 0 and 1, or True and False, but column {name!r} holds "
                f"{data[name].holds}.\nChoose other columns."
            )
    return Learned([Part((name,), (name,), _two_levels(levels, ref_first)) for name in columns])


@declare("nominal")
def step_relevel(
    data: Data, /, *columns: Selection, ref_level: Label, **_: Unpack[Common]
) -> Learned:
    """Put `ref_level` first, so that dummies compare the other levels with it.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ island", rs.datasets.penguins())
    >>> list(birds.step_relevel("island", ref_level="Dream").step_dummy("island").prep().juice())
    ['sex', 'island_Biscoe', 'island_Torgersen']
    """
    for name in columns:
        if data[name].kind == "ordered":
            raise DataError(
                f"Column {name!r} is ordered, so no level can be moved.\n"
                "Make it unordered first, with step_string2factor()."
            )
        if ref_level not in (levels := data[name].levels):
            raise DataError(
                f"Column {name!r} has no level {ref_level!r} in the training rows.\n"
                f"{suggest(ref_level, levels)}Set `ref_level` to one of: {preview(levels)}."
            )
    parts = [Part((name,), (name,), _leading(ref_level)) for name in columns]
    return Learned(parts, tidy=listing(terms=columns, value=[ref_level] * len(columns)))


@declare()
def step_integer(
    data: Data,
    /,
    *columns: Selection,
    strict: Flag = True,
    zero_based: Flag = False,
    role: Label = PREDICTOR,
    **_: Unpack[Common],
) -> Learned:
    """Number the distinct training values, in their order, from 1. A new value gets 0.

    With `zero_based` they count from 0, and a new value gets the number after the last. Unless
    `strict`, the numbers are floats.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_integer("island").prep().tidy(1)[["value", "integer"]]
           value  integer
    0     Biscoe        1
    1      Dream        2
    2  Torgersen        3
    """
    keys = {name: data[name].as_factor().levels for name in columns}
    first, kind = int(not zero_based), "integer" if strict else "number"
    tidy = listing(
        terms=[name for name, key in keys.items() for _ in key],
        value=[level for key in keys.values() for level in key],
        integer=np.array([first + i for key in keys.values() for i in range(len(key))], dtype=int),
    )
    parts = [Part((name,), (name,), _positions(key, first, kind)) for name, key in keys.items()]
    return Learned(parts, tidy=tidy)


@declare("text", depends="nothing", rewrites=False)
def step_regex(
    data: Data,
    /,
    *columns: Selection,
    pattern: Label = ".",
    options: Annotated[Mapping[str, bool], keyed_by("ignore_case", "fixed", "perl")] | None = None,
    result: Label | None = None,
    keep_original_cols: Flag = True,
    role: Label = PREDICTOR,
    **_: Unpack[Common],
) -> Learned:
    """Add a column that is 1 where the text matches a regular expression, and otherwise 0.

    Parameters
    ----------
    options : dict, optional
        "ignore_case", and "fixed" to take the pattern as plain text.
    result : str, optional
        The new column's name; by default made from the pattern. With several columns, it follows
        the name of each.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ island", rs.datasets.penguins())
    >>> birds.step_regex("island", pattern="^[BD]", result="big").prep().juice()["big"].sum().item()
    292
    """
    import regex  # which, unlike re, knows R's classes such as [[:alpha:]]

    flags = {name: check_flag(value, arg=name) for name, value in (options or {}).items()}
    result = result or syntactic(pattern)
    source = regex.escape(pattern) if flags.get("fixed") else pattern
    mode = regex.S * (not flags.get("perl")) | regex.I * flags.get("ignore_case", False)
    with foreign(f"Reading the pattern {shown(pattern)}"):
        regex.compile(source, mode)
    made = [f"{name}_{result}" for name in columns] if len(columns) != 1 else [result]
    parts = [
        Part((name,), (new,), _matching(source, mode))
        for name, new in zip(columns, made, strict=True)
    ]
    return Learned(parts, tidy=listing(terms=columns, result=made))


def note_lost(name: str, column: Column, lost: Bools, why: str) -> None:
    """Say that some values of a column, which were not missing, get no level."""
    if (lost := lost & ~column.missing()).any():
        note(
            f"{name} is now missing in {plural(int(lost.sum()), 'row')} with a value {why}, such "
            f"as {column.take(np.flatnonzero(lost)[:1]).labels()[0]}.",
            location="preprocessor",
        )


def _kind(ordered: bool) -> Kind:
    return "ordered" if ordered else "factor"


def _orders(names: Sequence[str], ordered: bool) -> dict[str, Tidy]:
    return listing(terms=names, ordered=np.full(len(names), ordered))


@stage
def _as_factor(
    name: str, levels: Sequence[str] | None, kind: Kind, n: int, column: Column
) -> list[Column]:
    if levels is None:
        return [replace(column, kind=kind)]
    codes = column.recode(levels).values
    note_lost(name, column, codes < 0, "that is not in `levels`")
    return [Column(codes, kind, tuple(levels), declared=True)]


@stage
def _number_levels(
    name: str, levels: Sequence[str], kind: Kind, n: int, column: Column
) -> list[Column]:
    if column.is_nominal:
        raise DataError(f"`transform` must give numbers for {name!r}, not {column.holds}.")
    inside = (column.values >= 1) & (column.values < len(levels) + 1)
    note_lost(name, column, ~inside, f"outside 1 to {len(levels)}, the positions of `levels`")
    codes = np.where(inside, column.values, 0).astype(np.int32) - 1
    return [Column(codes, kind, tuple(levels), declared=True)]


@stage
def _two_levels(levels: Sequence[str], ref_first: bool, n: int, column: Column) -> list[Column]:
    codes = np.where(column.missing(), -1, column.values != 1).astype(np.int32)
    factor = Column(codes, "factor", tuple(levels), declared=True)
    return [factor if ref_first else factor.recode(levels[::-1])]


@stage
def _leading(level: str, n: int, column: Column) -> list[Column]:
    return [replace(column.recode(list(dict.fromkeys((level, *column.levels)))), kind="factor")]


@stage
def _positions(key: Sequence[str], first: int, kind: Kind, n: int, column: Column) -> list[Column]:
    codes = column.as_factor().recode(key).values
    numbers = np.where(codes < 0, 0 if first else len(key), codes + first)
    return [Column(np.where(column.missing(), np.nan, numbers), kind)]


@stage
def _matching(pattern: str, mode: int, n: int, column: Column) -> list[Column]:
    import regex

    column, search = column.drop_unused(), regex.compile(pattern, mode).search
    found = np.array([*(search(level) is not None for level in column.levels), False], dtype=float)
    return [Column(found[column.values], "integer")]
