"""Stacking many small tables of results into one, before any frame is built."""

from collections.abc import Callable, Mapping, Sequence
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
    def filled(missing: float, read: Callable[[Any], Any]) -> list[Any]:
        sized = zip(pieces, sizes, strict=True)
        return [np.full(n, missing) if piece is None else read(piece) for piece, n in sized]

    given = [piece for piece in pieces if piece is not None]
    if all(isinstance(piece, Column) and piece.is_nominal for piece in given):
        distinct = {id(piece.levels): piece.levels for piece in given}
        levels = tuple(dict.fromkeys(chain.from_iterable(distinct.values())))
        codes = filled(-1, lambda piece: piece.recode(levels).values)
        return Column(np.concatenate(codes), given[0].kind, levels, given[0].declared)
    if all(isinstance(piece, Column) and piece.kind == given[0].kind for piece in given):
        values = filled(np.nan, lambda piece: piece.values)
        return Column(np.concatenate(values), given[0].kind, zone=given[0].zone)
    plain = filled(np.nan, _plain)
    if all(isinstance(piece, np.ndarray) and piece.dtype.kind in "biuf" for piece in plain):
        return np.concatenate(plain)
    return [None if value != value else value for piece in plain for value in piece]


def _plain(values: Values) -> Any:
    if isinstance(values, Column):
        return values.values if values.is_numeric else values.labels()
    return values
