"""What a step learns, and replaying it on any rows.

It is all plain state: arrays, names, numbers, and frozen dataclasses of those. Our functions appear
only by name, in a `Stage`.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import plural, preview
from resamplr.core.data.columns import Column, Kind
from resamplr.core.data.frames import Values
from resamplr.core.data.untidy import describe_text
from resamplr.core.errors import ColumnError, DataError, ResamplrError
from resamplr.core.limits import check_limit
from resamplr.core.notes import note
from resamplr.core.streams import Stream
from resamplr.formula.functions.bases import far_text
from resamplr.formula.functions.registry import Stage, stage
from resamplr.recipes.data import Data, SparseColumn
from resamplr.recipes.past import Past
from resamplr.recipes.selectors import TYPES
from resamplr.recipes.tables import Card

if TYPE_CHECKING:
    from scipy.sparse import sparray

Depends: TypeAlias = Literal["nothing", "levels", "span", "rows"]
"""How much of a step's result rests on the rows that it saw: nothing; only which levels they hold;
nothing that, beside an intercept, changes the span of the columns; or more."""

Tidy: TypeAlias = Mapping[str, Values]
Takes: TypeAlias = Literal["numeric", "nominal", "date", "text", "tokens"]

COUNT_FIRST = "Count them with step_tf(), step_tfidf() or step_texthash()."

_TAKES = {
    "numeric": (
        TYPES["numeric"],
        "numbers",
        "Choose all_numeric_predictors(), or put step_dummy() first.",
    ),
    "nominal": (
        TYPES["nominal"],
        "text or categories",
        'Choose all_nominal_predictors(), or convert it: step_mutate(x="factor(x)").',
    ),
    "date": (("date", "datetime"), "dates", 'Convert it first, as in step_mutate(x="as.Date(x)").'),
    "text": (TYPES["nominal"], "text", "Choose a column of text, before it is made into tokens."),
    "tokens": (TYPES["tokenlist"], "tokens", "Put step_tokenize() first."),
}


@dataclass(frozen=True, eq=False)
class Part:
    """Columns made from others: `compute` gets the number of rows and the columns it `reads`, and
    returns those it `writes`.

    A curve has the `reach` of the values that it was learned on. A `Past` reads other rows, so
    it gets all the `Data`, and can do without its column.
    """

    reads: tuple[str, ...]
    writes: tuple[str, ...]
    compute: Callable[..., Sequence[Column]]
    reach: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Learned:
    """What a step does to any rows: its `parts` in order, then `removes`, `renames` and `rows`.

    `tidy` holds the step's tables by their `type`, the usual one first. `depends` overrides the
    step's declaration where its arguments or columns call for it. `training` is what the step
    makes of the training rows, if it has that already or if it differs from the replay, as when it
    samples rows or encodes out of fold; it is not kept. `sparse` says that its columns are.
    `order`, if it is given, lists the columns that are left.
    """

    parts: Sequence[Part] = ()
    removes: Sequence[str] = ()
    rows: Stage | None = None
    tidy: Mapping[str, Tidy] = field(default_factory=dict)
    catchalls: Sequence[tuple[str, str]] = ()
    depends: Depends | None = None
    sparse: bool = False
    training: Data | None = None
    renames: Mapping[str, str] = field(default_factory=dict)
    order: Sequence[str] = ()

    @property
    def written(self) -> list[str]:
        """The names of the columns that are made or replaced."""
        return [name for part in self.parts for name in part.writes] + [*self.renames.values()]

    @property
    def pasts(self) -> list[Past]:
        """What its parts read from earlier rows."""
        return [part.compute for part in self.parts if isinstance(part.compute, Past)]

    def revealing(self, data: Data) -> frozenset[str]:
        """`Data.revealing`, with what the parts make of those columns and of the outcome."""
        parts = () if self.pasts else self.parts
        return data.revealing.union(*(p.writes for p in parts if any(map(data.reveals, p.reads))))

    def apply(self, data: Data) -> Data:
        """Make and remove columns. A part that lacks its columns leaves its own out."""
        data, parts = (data, self.parts) if self.training is None else (self.training, ())
        columns = dict(data.columns)
        for part in parts:
            if isinstance(part.compute, Past):
                columns.update(zip(part.writes, part.compute(data), strict=True))
            elif all(name in columns for name in part.reads):
                made = part.compute(len(data), *(columns[name] for name in part.reads))
                columns.update(zip(part.writes, made, strict=True))
            else:
                columns = {name: columns[name] for name in columns if name not in part.writes}
        for name in self.removes:
            columns.pop(name, None)
        if self.order:
            columns = {name: columns[name] for name in self.order if name in columns}
        data = replace(data, columns=columns)
        return data.renamed(self.renames) if self.renames else data

    def check_names(self, data: Data, *, keeping: bool) -> None:
        """Refuse new columns whose names are taken."""
        written, keeping = Counter(self.written), keeping and not self.pasts  # windows replace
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


@dataclass(frozen=True, eq=False)
class Trained:
    """A step as declared, the names it chose, what it learned, and the predictors it writes."""

    card: Card
    takes: Takes | None
    rescales: bool
    depends: Depends
    names: tuple[str, ...]
    learned: Learned
    predictors: frozenset[str]

    def label(self, part: Part) -> str:
        """Such as "step_ns(age)"."""
        return f"{self.card.name}({', '.join(part.reads)})"

    def replay(self, data: Data) -> Data:
        """Make and remove the columns of new rows."""
        with blamed(self.card.name):
            check_types(self.takes, self.names, data)  # a skipped step may have changed a type
            result = self.learned.apply(data)
            for part in self.learned.parts:
                if any(n in self.predictors and n not in result.columns for n in part.writes):
                    absent = [name for name in part.reads if name not in data.columns]
                    raise ColumnError(
                        f"The new data lacks {preview(absent)}.\n"
                        f"It is needed to make the predictor {part.writes[0]!r}."
                    )
                x = data.columns.get(part.reads[0]) if part.reach else None
                if x and part.reach and (text := far_text(self.label(part), x.values, part.reach)):
                    note(text, location="preprocessor")
        return result


def last_name(steps: Sequence[Trained], name: str | None) -> str | None:
    """What a column is called after some steps."""
    for trained in steps:
        name = name and trained.learned.renames.get(name, name)
    return name


def check_types(takes: Takes | None, names: Sequence[str], data: Data) -> None:
    """Refuse a column of a type that a step does not take."""
    if takes is None:
        return
    kinds, wanted, fix = _TAKES[takes]
    for name in names:
        if (column := data.columns.get(name)) is not None and column.kind not in kinds:
            fix = COUNT_FIRST if column.kind == "tokenlist" and takes == "numeric" else fix
            raise DataError(
                f"It needs {wanted}, but column {name!r} holds {column.holds}.\n"
                f"{(takes != 'tokens' and describe_text(column)) or fix}"
            )


@contextmanager
def blamed(step: str) -> Iterator[None]:
    """Name a step in any error of the block."""
    try:
        yield
    except ResamplrError as error:
        raise type(error)(f"In {step}(): {error}") from error.__cause__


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


def as_columns(
    values: "Floats | sparray", kind: Kind = "number", *, sparse: bool = True
) -> list[Column]:
    """A vector, or each column of a matrix. A sparse one stays so, if `sparse`."""
    if not isinstance(values, np.ndarray):
        if sparse:
            block = values.tocsc()
            return [SparseColumn(block, j, kind) for j in range(block.shape[1])]
        check_size(values.shape[1], values.shape[0], "This step's result", "Ask for fewer columns")
        values = values.toarray(order="F")
    rows = np.ascontiguousarray(np.atleast_2d(values.T), dtype=float)
    return [Column(row, kind) for row in rows]


def on_numbers(
    name: str, function: Callable[[Floats], Floats], writes: Sequence[str] | None = None
) -> Part:
    """A function of one column's numbers, whose result replaces them or is called `writes`."""
    return Part((name,), tuple(writes or [name]), _on_numbers(name, function))


@stage
def _on_numbers(
    name: str, function: Callable[[Floats], Floats], n: int, column: Column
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
