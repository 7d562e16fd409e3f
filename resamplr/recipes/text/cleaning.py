"""Tidying the names of columns and levels, as R's janitor does."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Unpack

import regex
from anyascii import anyascii

from resamplr.core.data.columns import Column, Kind
from resamplr.formula.functions.registry import stage
from resamplr.recipes.arguments import Common
from resamplr.recipes.data import Data
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned, Part, listing
from resamplr.recipes.selectors import Selection

__all__ = ["step_clean_levels", "step_clean_names"]

_SPELLED = str.maketrans({"'": "", '"': "", "%": "_percent_", "#": "_number_"})


@declare(depends="nothing")
def step_clean_names(data: Data, /, *columns: Selection, **_: Unpack[Common]) -> Learned:
    """Rename columns so that they hold only lower-case letters, digits and underscores.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> shares = rs.recipe(pd.DataFrame({"% Owned": [3], "houseAge": [9]}))
    >>> list(shares.step_clean_names(rs.everything()).prep().juice())
    ['percent_owned', 'house_age']
    """
    cleaned = clean_names(columns, taken=list(data.columns.keys() - columns))
    renames = {old: new for old, new in zip(columns, cleaned, strict=True) if old != new}
    return Learned(renames=renames, tidy=listing(terms=cleaned, value=columns))


@declare("text")
def step_clean_levels(data: Data, /, *columns: Selection, **_: Unpack[Common]) -> Learned:
    """Rename levels as `step_clean_names` does columns. Levels that differ stay apart.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> shops = rs.recipe("~ shop", pd.DataFrame({"shop": ["Zoë's Café", "7-Eleven"]}))
    >>> shops.step_clean_levels("shop").prep().juice()["shop"].tolist()
    ['zoes_cafe', 'x7_eleven']
    """
    found = {name: (data[name].levels, clean_names(data[name].levels)) for name in columns}
    tidy = listing(
        terms=[name for name, (old, _) in found.items() for _ in old],
        original=[level for old, _ in found.values() for level in old],
        value=[level for _, new in found.values() for level in new],
    )
    return Learned([Part((n,), (n,), _relabelled(*found[n])) for n in columns], tidy=tidy)


def clean_names(names: Sequence[str], taken: Sequence[str] = ()) -> tuple[str, ...]:
    """Each name in snake case, with a number after any that is `taken` or came before."""
    used, times = dict.fromkeys(taken), Counter[str]()
    for name in names:
        new = base = _snake_case(name)
        while new in used:
            times[base] += 1
            new = f"{base}_{times[base] + 1}"
        used[new] = None
    return tuple(used)[len(taken) :]


@lru_cache(10_000)  # every split has much the same levels
def _snake_case(name: str) -> str:
    name = regex.sub(r"[\p{P}\p{S}]", " ", name.translate(_SPELLED))
    name = anyascii(name).translate(_SPELLED)
    name = regex.sub(r"(?<=[a-z])(?=[A-Z])|(?=[A-Z][a-z])", "_", name)
    name = "_".join(regex.findall("[a-z0-9]+", name.lower()))
    return name if name[:1].isalpha() else f"x{name}"


@stage
def _relabelled(old: tuple[str, ...], new: tuple[str, ...], n: int, column: Column) -> list[Column]:
    """A level that training lacked is cleaned too, but never into one that it had."""
    names = dict(zip(old, new, strict=True))
    novel = [level for level in column.levels if level not in names]
    names.update(zip(novel, clean_names(novel, taken=new), strict=True))
    kind: Kind = "ordered" if column.kind == "ordered" else "factor"
    return [replace(column, kind=kind, levels=tuple(names[level] for level in column.levels))]
