"""Reading columns of codes, and deriving new ones."""

from collections.abc import Sequence

import numpy as np

from resamplr import ArgumentError, DataError
from resamplr.ena.counts.tables import widen
from resamplr.extend.arrays import Array
from resamplr.extend.checks import describe_text, plural, preview, shown
from resamplr.extend.frames import FrameT, Table, as_table, label_text, read_vector
from resamplr.extend.verbs import verb


def read_amounts(table: Table, name: str, *, what: str = "Code", signed: bool = True) -> Array:
    """A column of finite numbers or Booleans. It is not kept: a transcript can be long."""
    name = table.check_name(name, arg="codes")
    series = table.series(name)
    whole = series.to_numpy()  # plain integers, the usual case, need no conversion or other check
    if whole.dtype.kind in "biu" and (signed or whole.min(initial=0) >= 0):
        return whole
    column = read_vector(series, name)
    if not (column.is_numeric or column.kind == "logical"):
        found = f", such as {preview(column.levels[:3])}" if column.levels else ""
        advice = describe_text(column) or "Recode it as 0 and 1."
        raise DataError(
            f"{what} {name!r} must be numeric or Boolean, but holds {column.holds}{found}.\n"
            f"{advice}"
        )
    values = column.values
    bad, fault = ~np.isfinite(values), "missing or infinite"
    if not signed and not bad.any():
        bad, fault = values < 0, "negative"
    if bad.any():
        raise DataError(
            f"{what} {name!r} is {fault} in {plural(int(bad.sum()), 'row')}, first at position "
            f"{bad.argmax()}.\nWrite 0 where it is absent, or drop those rows."
        )
    return values


def group_label(value: object) -> str:
    """The level that a user's value names, also if it was taken from an array."""
    return label_text(value.item() if isinstance(value, np.generic) else value)


def as_names(names: object, *, arg: str) -> tuple[str, ...]:
    """One column's name or several, all different."""
    listed = [names] if isinstance(names, str | int) else names
    if not hasattr(listed, "__iter__") or hasattr(listed, "columns") or isinstance(listed, set):
        raise ArgumentError(f"`{arg}` must be a list of column names, not {shown(names)}.")
    found: dict[str, None] = {}
    for name in listed:
        if not isinstance(name, str | int | np.integer):
            raise ArgumentError(f"`{arg}` must hold the names of columns, not {shown(name)}.")
        if str(name) in found:
            raise ArgumentError(f"`{arg}` names {shown(name)} twice. Give each name once.")
        found[str(name)] = None
    return tuple(found)


@verb
def derive_any_code(data: FrameT, /, name: str, *codes: str | Sequence[str]) -> FrameT:
    """A new frame with one more code, which is 1 where any of some codes is positive.

    The `codes` may be listed one by one, or in one list.

    Examples
    --------
    >>> import resamplr as rs
    >>> lines = rs.datasets.diary().pipe(rs.ena.derive_any_code, "Study", ["Read", "Watch"])
    >>> lines.query("Read == 1")["Study"].unique().tolist()
    [1]
    """
    return _derive(data, name, codes, np.logical_or)


@verb
def derive_all_code(data: FrameT, /, name: str, *codes: str | Sequence[str]) -> FrameT:
    """A new frame with one more code, which is 1 where all of some codes are positive.

    Examples
    --------
    >>> import resamplr as rs
    >>> lines = rs.datasets.diary().pipe(rs.ena.derive_all_code, "Rescue", "Struggle", "Help")
    >>> lines.query("Help == 0")["Rescue"].unique().tolist()
    [0]
    """
    return _derive(data, name, codes, np.logical_and)


def _derive(data: FrameT, name: str, codes: Sequence[object], combine: np.ufunc) -> FrameT:
    table = as_table(data)
    sources = as_names(codes[0] if len(codes) == 1 else codes, arg="codes")
    if not isinstance(name, str) or not sources:
        raise ArgumentError(
            'Give the new code\'s name and then its sources, as in "Study", ["Read", "Watch"]; '
            f"not {shown(name)}, {shown(sources)}."
        )
    present = combine.reduce([read_amounts(table, code) > 0 for code in sources])
    return widen(table, table.names, {name: present.astype(np.int64)})
