"""Keys, metadata and wider frames: the work on tables that lines and units share."""

from collections.abc import Mapping, Sequence

import numpy as np

from resamplr.core.arrays import Array, Floats, Ints
from resamplr.core.checks import plural
from resamplr.core.columns import rank_values
from resamplr.core.errors import DataError
from resamplr.core.frames import Frame, Values
from resamplr.core.tables import Table

_GLANCE = 256


def key_codes(table: Table, names: Sequence[str], *, arg: str) -> tuple[Ints, Ints]:
    """Number the distinct tuples of some columns, as `by_appearance` does."""
    parts = []
    for name in names:
        column = table.column(name, arg=arg)
        if (missing := column.missing()).any():
            raise DataError(
                f"Column {name!r}, in `{arg}`, is missing in {plural(int(missing.sum()), 'row')}, "
                f"first at position {missing.argmax()}.\nFill those values, or drop the rows."
            )
        parts.append(column.values if column.is_nominal else rank_values(column.values)[0])
    return by_appearance(parts, table.n)


def by_appearance(parts: Sequence[Ints], n: int) -> tuple[Ints, Ints]:
    """Each row's tuple of `parts`, numbered by first appearance, and each tuple's first row."""
    keys, size = np.zeros(n, dtype=np.intp), 1
    for codes in parts:
        count = int(codes.max(initial=0)) + 1
        keys, size = keys * count + codes, size * count
        if size > 4 * n:
            distinct, keys = np.unique(keys, return_inverse=True)
            size = len(distinct)
    seen = np.full(size, n)
    np.minimum.at(seen, keys, np.arange(n))
    first = np.sort(seen[seen < n])
    numbers = np.empty(size, dtype=np.intp)
    numbers[keys[first]] = np.arange(len(first))
    return numbers[keys], first


def sum_by(groups: Ints, values: Array, count: int) -> Floats:
    """The total of the rows of `values` in each of `count` groups."""
    from scipy.sparse import csc_array

    n = len(groups)
    return csc_array((np.ones(n), groups, np.arange(n + 1)), shape=(count, n)) @ values


def constant_columns(table: Table, names: Sequence[str], leaders: Ints) -> list[str]:
    """Those of the columns in which every row equals the row that `leaders` gives it."""
    followers = np.flatnonzero(leaders != np.arange(table.n))
    if not len(followers):
        return list(names)
    # Most columns that vary show it in a few rows, which spares copying a transcript.
    some = followers[:: max(len(followers) // _GLANCE, 1)]
    pairs = [(some, leaders[some]), (followers, leaders[followers])]

    def constant(name: str) -> bool:
        series = table.series(name)
        take = series.array.take if table.backend == "pandas" else series.gather
        return all(take(rows).equals(take(others)) for rows, others in pairs)

    return [name for name in names if constant(name)]


def widen(
    table: Table,
    names: Sequence[str],
    columns: Mapping[str, Values],
    rows: Ints | None = None,
    *,
    relabel: bool = False,
) -> Frame:
    """Some of a table's own columns and rows, and then new columns, which replace namesakes."""
    new = table.frame(columns)
    place = {name: j for j, name in enumerate(table.names)}
    kept = [place[name] for name in names if name not in columns]
    chosen = table.native if rows is None else table.rows(rows)
    if table.backend == "polars":
        return chosen[:, kept].hstack(new) if kept else new
    import pandas as pd

    own = chosen.take(kept, axis=1)
    if relabel:
        return pd.concat([own.set_axis(new.index), new], axis=1)
    return pd.concat([own, new.set_axis(own.index)], axis=1)
