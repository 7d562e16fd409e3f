"""What a step learns, and replaying it on any rows."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import plural, preview
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Values
from resamplr.core.errors import DataError
from resamplr.core.limits import check_limit
from resamplr.core.notes import note
from resamplr.core.streams import Stream
from resamplr.recipes.data import Data

Depends: TypeAlias = Literal["nothing", "levels", "span", "rows"]
"""How much of a step's result rests on the rows that it saw: nothing; only which levels they hold;
nothing that, beside an intercept, changes the span of the columns; or more."""

Tidy: TypeAlias = Mapping[str, Values]


class Part(NamedTuple):
    """Columns made from others: `compute` gets those it `reads`, and returns those it `writes`."""

    reads: tuple[str, ...]
    writes: tuple[str, ...]
    compute: Callable[..., Sequence[Column]]


@dataclass(frozen=True, eq=False)
class Learned:
    """What a step does to any rows: its `parts` in order, then `removes`, then `rows`.

    `tidy` holds the step's tables by their `type`, the usual one first. `depends` overrides the
    step's declaration where its arguments or columns call for it. `training` holds the columns
    written for the training rows, where the step has them already; it is not kept.
    """

    parts: Sequence[Part] = ()
    removes: Sequence[str] = ()
    rows: Callable[[Data], Ints] | None = None
    tidy: Mapping[str, Tidy] = field(default_factory=dict)
    catchalls: Sequence[tuple[str, str]] = ()
    depends: Depends | None = None
    training: Sequence[Column] | None = None

    @property
    def written(self) -> list[str]:
        """The names of the columns that are made or replaced."""
        return [name for part in self.parts for name in part.writes]

    def apply(self, data: Data) -> Data:
        """Make and remove columns. A part that lacks its columns leaves its own out."""
        columns = dict(data.columns)
        if self.training is not None:
            columns.update(zip(self.written, self.training, strict=True))
        for part in self.parts if self.training is None else ():
            if all(name in columns for name in part.reads):
                made = part.compute(*(columns[name] for name in part.reads), n=len(data))
                columns.update(zip(part.writes, made, strict=True))
            else:
                columns = {name: columns[name] for name in columns if name not in part.writes}
        for name in self.removes:
            columns.pop(name, None)
        return replace(data, columns=columns)

    def check_names(self, data: Data, *, keeping: bool) -> None:
        """Refuse new columns that are too many, or whose names are taken."""
        written = Counter(self.written)
        check_size(len(written), len(data), "This step's result", "Choose fewer columns")
        taken = [
            name
            for part in self.parts
            for name in part.writes
            if written[name] > 1 or (name in data.columns and (keeping or name not in part.reads))
        ]
        if taken:
            raise DataError(
                f"The new columns {preview(dict.fromkeys(taken))} have names that are in use.\n"
                "Rename the old columns, or give the step another prefix if it takes one."
            )


_followed: ContextVar[Stream | None] = ContextVar("followed", default=None)


@contextmanager
def following(stream: Stream) -> Iterator[None]:
    """Take from `stream` the draws that R's steps make in a block. A fit takes none."""
    token = _followed.set(stream)
    try:
        yield
    finally:
        _followed.reset(token)


def commonest(counts: Floats) -> int:
    """The first position of the highest count. R draws among the highest, even if there is one."""
    if stream := _followed.get():
        stream.skip(int((counts == counts.max()).sum()), 1)
    return int(counts.argmax())


def listing(**columns: Values) -> dict[str, Tidy]:
    """The `tidy` of a step that has one table."""
    return {"": columns}


def check_size(columns: int, rows: int, what: str, fix: str) -> None:
    """Refuse new columns past the limits, before they are built."""
    check_limit("columns", columns, what=what, fix=fix)
    check_limit("cells", columns * rows, what=what, fix=fix)


def numbered(prefix: str, count: int) -> tuple[str, ...]:
    """Names that count from 1, padded with zeros to one width."""
    return tuple(f"{prefix}{i:0{len(str(count))}d}" for i in range(1, count + 1))


def as_columns(values: Floats) -> list[Column]:
    """A vector, or each column of a matrix."""
    return [Column(row) for row in np.ascontiguousarray(np.atleast_2d(values.T), dtype=float)]


def on_numbers(
    name: str, function: Callable[[Floats], Floats], writes: Sequence[str] | None = None
) -> Part:
    """A function of one column's numbers, whose result replaces them or is called `writes`."""
    return Part((name,), tuple(writes or [name]), partial(_on_numbers, name, function))


def _on_numbers(
    name: str, function: Callable[[Floats], Floats], column: Column, *, n: int
) -> list[Column]:
    with np.errstate(all="ignore"):
        made = as_columns(function(column.values))
    lost = np.isnan(made[0].values)
    if lost.any() and (lost := lost & ~np.isnan(column.values)).any():
        note(
            f"A step has no result for {plural(int(lost.sum()), 'value')} of {name!r}, such as "
            f"{column.values[lost][0]:g}, so they are now missing.",
            location="preprocessor",
        )
    return made
