"""Keys, metadata and wider frames: the work on tables that lines and units share."""

from collections.abc import Mapping, Sequence

import numpy as np

from resamplr.extend.arrays import Array, Floats, Ints, group_codes, groups_of
from resamplr.extend.frames import Frame, Table, Values

_GLANCE = 256


def key_codes(table: Table, names: Sequence[str], *, arg: str) -> tuple[Ints, Ints]:
    """Each row's tuple of some columns, numbered by first appearance, and each one's first row."""
    parts = [group_codes(table, name, arg=arg) for name in names]
    groups = groups_of(*parts or [np.zeros(table.n, dtype=np.int32)])
    return groups.codes, groups.first


def sum_by(groups: Ints, values: Array, count: int) -> Floats:
    """The total of the rows of `values` in each of `count` groups."""
    from scipy.sparse import csc_array

    n = len(groups)
    return csc_array((np.ones(n), groups, np.arange(n + 1)), shape=(count, n)) @ values


def mean_by(groups: Ints, values: Array, count: int) -> Floats:
    """The mean row of `values` in each of `count` groups; NaN in one that has no rows."""
    with np.errstate(invalid="ignore"):
        return (sum_by(groups, values, count).T / np.bincount(groups, minlength=count)).T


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
