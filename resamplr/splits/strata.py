"""Strata: the classes or quantile bins within which rows are drawn."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from resamplr.core.arrays import Floats, Ints, group_rows, quantiles
from resamplr.core.checks import Names, check_count, check_number, shown, verb
from resamplr.core.data.censored import plain_parts
from resamplr.core.data.columns import Column, rank_values
from resamplr.core.data.frames import make_frame
from resamplr.core.data.levels import interval_names
from resamplr.core.data.reading import read_vector
from resamplr.core.data.tables import Table
from resamplr.core.data.untidy import check_text, note_twins
from resamplr.core.errors import DataError
from resamplr.core.notes import note
from resamplr.core.streams import Seed, Stream, stream_for
from resamplr.splits.units import column_names

__all__ = ["make_strata"]

RARE = 0.1
_CLASSES_UP_TO = 5
_BIN_DEPTH = 20


@dataclass(frozen=True, eq=False)
class Strata:
    """A stratum per row, and -1 for rows that are dealt to a stratum at random.

    `rare` says that rsample would have pooled a class away, so its rows need not be matched.
    `unlike_r` says that the same call gives other rows in R, and ``pool=0.1`` would give those.
    """

    codes: Ints
    levels: tuple[str, ...]
    rare: bool = False
    unlike_r: bool = False

    @property
    def count(self) -> int:
        """How many strata there are."""
        return len(self.levels)

    def fewest(self) -> int:
        """The size of the smallest stratum, if it were dealt every row that has none."""
        loose, *sizes = np.bincount(self.codes + 1).tolist()
        return loose + min(filter(None, sizes))

    def take(self, rows: Ints) -> "Strata | None":
        """The strata that occur in some of the rows, if any does."""
        column = Column(self.codes[rows], "factor", self.levels).drop_unused()
        found = _pool(column, "", None)
        return replace(found, rare=found.rare or self.rare) if column.levels else None

    def fill(self, stream: Stream) -> Ints:
        """A stratum for every row."""
        codes, loose = self.codes, self.codes < 0
        if loose.any():
            codes = codes.copy()
            codes[loose] = stream.integers(self.count, int(loose.sum()))
        return codes

    def deal(self, stream: Stream) -> list[Ints]:
        """The rows of each stratum."""
        return members_of(self.fill(stream), self.count)


def members_of(codes: Ints, count: int) -> list[Ints]:
    """The positions of each code that occurs."""
    return [rows for rows in group_rows(codes, count) if len(rows)]


def remark_on(strata: Strata | None, stream: Stream) -> str:
    """What a printout says if a seed that should give R's rows did not, for rare classes."""
    if not (strata and strata.unlike_r and stream.in_step):
        return ""
    return (
        f"These are not R's rows: rsample does not stratify classes under {RARE:.0%}.\n"
        f"For R's rows, set pool={RARE}."
    )


@verb
def make_strata(
    x: Any,
    breaks: int = 4,
    nunique: int = _CLASSES_UP_TO,
    pool: float | None = None,
    depth: int = _BIN_DEPTH,
    *,
    seed: Seed = None,
) -> Any:
    """The stratum that a scheme would give each value, as a categorical series.

    Parameters
    ----------
    x : Series, array or list
        A polars series gives a polars series, and anything else a pandas one.
    breaks : int, default 4
        How many quantile bins numbers are cut into.
    nunique : int, default 5
        Numbers with no more distinct values than this are classes.
    pool : float, optional
        Classes rarer than this share are dealt at random among the others, as missing values are.
    depth : int, default 20
        The fewest rows for each bin; fewer bins are cut if need be.
    seed : int or numpy.random.Generator, optional
        An integer deals them as R does after ``set.seed(seed)``.

    Examples
    --------
    >>> import resamplr as rs
    >>> list(rs.make_strata(range(1, 101), breaks=2).unique())
    ['[1,50.5]', '(50.5,100]']
    """
    breaks, pool = _check_options(breaks, pool)
    nunique, depth = check_count(nunique, arg="nunique"), check_count(depth, arg="depth")
    found = _pool(_cut(read_vector(x, "x"), "x", breaks, nunique, depth), "x", pool)
    column = Column(found.fill(stream_for(seed)), "factor", found.levels)
    library = type(x).__module__.partition(".")[0]
    series = make_frame({"strata": column}, "polars" if library == "polars" else "pandas")["strata"]
    return series.set_axis(x.index) if library == "pandas" and hasattr(x, "index") else series


def find_strata(
    table: Table, strata: Names | None, breaks: int, pool: float | None, *, as_classes: bool = False
) -> Strata | None:
    """The strata that a scheme's `strata`, `breaks` and `pool` arguments describe."""
    breaks, pool = _check_options(breaks, pool)
    if strata is None:
        return None
    found = cut_strata(table, strata, breaks, pool, as_classes=as_classes)
    if found.rare and (alone := (np.bincount(found.codes + 1)[1:] == 1).sum()) > table.n / 2:
        raise DataError(
            f"`strata` names {shown(strata)}, but {alone:,} of its {table.n:,} rows "
            "are alone in their class, so nothing can be spread evenly.\n"
            "Stratify on fewer classes; if a column holds numbers as text, convert it."
        )
    return found


def cut_strata(
    table: Table, strata: Names, breaks: int, pool: float | None, *, as_classes: bool = False
) -> Strata:
    """Strata for arguments that are checked already. Several columns are crossed."""
    if (parts := plain_parts(strata)) and strata not in table:
        strata = parts[1]  # as in rsample, a censored outcome is stratified by its status
    names, nunique = column_names(table, strata, arg="strata"), _CLASSES_UP_TO
    columns = [
        _cut(table.column(name), name, breaks, table.n if as_classes else nunique, _BIN_DEPTH)
        for name in names
    ]
    if len(columns) == 1:
        found = _pool(columns[0], names[0], pool)
        return replace(found, unlike_r=found.rare)
    codes = columns[0].values
    for more in (column.values for column in columns[1:]):
        joint = codes * (more.max() + 1.0) + more
        codes = rank_values(np.where((codes < 0) | (more < 0), np.nan, joint))[0]
    if codes.max() < 0:
        raise DataError(f"`strata` names {shown(strata)}, but no row has a value in all of them.")
    return _pool(Column(codes, "factor", tuple(map(str, range(codes.max() + 1)))), strata, pool)


def _check_options(breaks: int, pool: float | None) -> tuple[int, float | None]:
    share = None if pool is None else check_number(pool, arg="pool", minimum=0, maximum=1)
    return check_count(breaks, arg="breaks", minimum=2), share


def _cut(column: Column, name: str, breaks: int, nunique: int, depth: int) -> Column:
    """Classes as a factor in the order of their text, or bins as an ordered factor."""
    if column.missing().all():
        raise DataError(f"`strata` names {name!r}, in which every value is missing.")
    n, values = len(column), column.values
    if column.is_nominal or _has_few_values(values, nunique):
        classes = column.as_factor().drop_unused()
        if len(classes.levels) > n / 4:  # with fewer, numbers or dates as text serve as classes
            check_text(classes, name)
        else:
            note_twins(classes, name)
        return replace(classes.sort_levels(), kind="factor")
    if n // depth < 2:
        note(f"{n} rows are too few to cut {name!r} into bins of {depth}, so it is not stratified.")
        return Column(np.zeros(n, dtype=np.int32), "ordered", ("strata1",))
    if n // depth < breaks:
        breaks = n // depth
        note(f"{name!r} is cut into {breaks} bins, so that each has {depth} rows.")
    edges = np.unique(quantiles(values, np.arange(breaks + 1) / breaks))
    codes = np.searchsorted(edges[1:-1], values)
    codes[np.isnan(values)] = -1
    return Column(
        codes, "ordered", tuple(interval_names(edges, 3, right=True, include_lowest=True))
    )


def _has_few_values(values: Floats, most: int) -> bool:
    parts = (values[: 20 * most], values)
    return all(len(np.unique(part[part == part])) <= most for part in parts)


def _pool(column: Column, name: Names, pool: float | None) -> Strata:
    if column.kind == "ordered":
        return Strata(column.values, column.levels)
    shares = column.counts() / len(column)
    if pool is None:
        return Strata(column.values, column.levels, rare=bool((shares < RARE).any()))
    if (shares < pool).all():
        note(f"Every class of {shown(name)} is under {pool:.0%} of the rows; none is stratified.")
        return Strata(np.zeros(len(column), dtype=np.int32), ("strata1",))
    kept = column.recode([column.levels[code] for code in np.flatnonzero(shares >= pool)])
    return Strata(kept.values, kept.levels)
