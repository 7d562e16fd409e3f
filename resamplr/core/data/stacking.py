"""Stacking many small tables of results into one, before any frame is built."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Values


def stack(parts: Sequence[Mapping[str, Values]], sizes: Sequence[int]) -> dict[str, Values]:
    """Tables of the given `sizes`, one below the other; absent columns are missing."""
    names = dict.fromkeys(chain.from_iterable(parts))
    return {name: _join([part.get(name) for part in parts], sizes) for name in names}


def _join(pieces: list[Any], sizes: Sequence[int]) -> Values:
    given = [piece for piece in pieces if piece is not None]
    if all(isinstance(piece, Column) and piece.is_nominal for piece in given):
        levels = tuple(
            dict.fromkeys(chain.from_iterable({id(p.levels): p.levels for p in given}.values()))
        )
        codes = [
            np.full(n, -1) if p is None else p.recode(levels).values
            for p, n in zip(pieces, sizes, strict=True)
        ]
        return Column(np.concatenate(codes), given[0].kind, levels, given[0].declared)
    kinds = {piece.kind if isinstance(piece, Column) else None for piece in given}
    if len(kinds) == 1 and None not in kinds:
        values = [
            np.full(n, np.nan) if p is None else p.values
            for p, n in zip(pieces, sizes, strict=True)
        ]
        return Column(np.concatenate(values), given[0].kind, zone=given[0].zone)
    plain = [
        np.full(n, np.nan) if p is None else _plain(p) for p, n in zip(pieces, sizes, strict=True)
    ]
    if all(isinstance(piece, np.ndarray) and piece.dtype.kind in "biuf" for piece in plain):
        return np.concatenate(plain)
    return [None if value != value else value for piece in plain for value in piece]


def _plain(values: Values) -> Any:
    if isinstance(values, Column):
        return values.values if values.is_numeric else values.labels()
    return values
