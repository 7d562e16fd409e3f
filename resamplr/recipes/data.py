"""Rows on their way through a recipe."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from resamplr.core.arrays import Bools, Floats, Ints
from resamplr.core.checks import plural
from resamplr.core.data.columns import Column, Kind
from resamplr.core.data.frames import Backend
from resamplr.core.data.tables import Table
from resamplr.core.errors import DataError
from resamplr.formula.assembly import is_like_an_id
from resamplr.formula.functions.values import is_constant
from resamplr.recipes.sources import read_column

if TYPE_CHECKING:
    from scipy.sparse import csc_array

Roles: TypeAlias = Mapping[str, tuple[str, ...]]

PREDICTOR, OUTCOME = "predictor", "outcome"

_MANY_LEVELS = 200  # below this, dense dummies are as quick, and splits can share one design


class SparseColumn(Column):
    """A column of a sparse `block`. Its `values` are laid out only while a step reads them."""

    def __init__(self, block: "csc_array", position: int, kind: Kind = "number") -> None:
        self.block, self.position = block, position
        vars(self)["kind"] = kind

    @property
    def values(self) -> Floats:
        """The numbers, zeros included."""
        values, span = np.zeros(self.block.shape[0]), self._span
        values[self.block.indices[span]] = self.block.data[span]
        return values

    def take(self, rows: Ints | Bools | slice) -> Column:
        empty = not isinstance(rows, slice) and not len(rows)
        return Column(np.empty(0) if empty else self.values[rows], self.kind)

    def held(self) -> Column:
        """The same distinct values, with at most one of the zeros."""
        entries = self.block.data[self._span]
        return Column(np.append(entries, [0] * (len(entries) < self.block.shape[0])))

    @property
    def _span(self) -> slice:
        return slice(*self.block.indptr[self.position : self.position + 2])


@dataclass(frozen=True, eq=False)
class Data:
    """Columns and their roles. Row `i` came from position `rows[i]` of the table.

    `catchalls` holds each column and level that a step added for values that training rows lack.
    `weights` holds the rows' frequency weights, if there are any. `sparse` says that the model
    takes a sparse matrix, so a step that makes mostly zeros should leave them out;
    `keeps_sparse` that it takes one if there is much to gain. `dotted` names the columns that only
    a formula's dot let in. `shared` says that the rows are those of all splits, on trial for
    whether the steps learn anything. `revealing` names the columns made from their row's outcome.
    `whole` is the table that the rows come from, for steps that look back, if it is at hand.
    """

    columns: dict[str, Column]
    roles: Roles
    rows: Ints
    backend: Backend
    seed: int = 0
    catchalls: frozenset[tuple[str, str]] = frozenset()
    weights: Floats | None = None
    sparse: bool = False
    dotted: frozenset[str] = frozenset()
    shared: bool = False
    keeps_sparse: bool = False
    revealing: frozenset[str] = frozenset()
    whole: "Data | None" = None

    @classmethod
    def read(cls, table: Table, roles: Roles, weights: Floats | None = None) -> "Data":
        """All the rows of the columns that `roles` lists."""
        columns = {name: read_column(table, name) for name in roles}
        return cls(columns, roles, np.arange(table.n), table.backend, weights=weights)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def take(self, rows: Ints) -> "Data":
        """The given rows."""
        blocks = {id(c.block): c.block for c in self.columns.values() if type(c) is SparseColumn}
        blocks = {key: block[rows] for key, block in blocks.items()}
        columns = {
            name: SparseColumn(blocks[id(c.block)], c.position, c.kind)
            if type(c) is SparseColumn and len(rows)
            else c.take(rows)
            for name, c in self.columns.items()
        }
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, columns=columns, rows=self.rows[rows], weights=weights)

    def assign(self, columns: Iterable[tuple[str, Column]]) -> "Data":
        """With some columns added or replaced."""
        return replace(self, columns=self.columns | dict(columns))

    def wants_sparse(self, levels: int) -> bool:
        """Whether the dummies of this many levels should be sparse."""
        return self.sparse or (self.keeps_sparse and levels >= _MANY_LEVELS)

    def laid_out(self, names: Iterable[str]) -> "Data":
        """With the zeros of these columns written out, if they are sparse."""
        found = [(name, self.columns.get(name)) for name in names]
        return self.assign(
            (n, Column(c.values, c.kind)) for n, c in found if type(c) is SparseColumn
        )

    def renamed(self, names: Mapping[str, str]) -> "Data":
        """With new names for some columns, which keep their places and roles."""
        columns = {names.get(name, name): column for name, column in self.columns.items()}
        if len(columns) < len(self.columns):
            new = [names.get(name, name) for name in self.columns]
            raise DataError(
                f"More than one column would be named {max(new, key=new.count)!r}.\n"
                "Choose another name."
            )
        return replace(
            self,
            columns=columns,
            roles={**self.roles, **{new: self.roles.get(old, ()) for old, new in names.items()}},
            catchalls=frozenset((names.get(name, name), level) for name, level in self.catchalls),
            dotted=frozenset(names.get(name, name) for name in self.dotted),
            revealing=frozenset(names.get(name, name) for name in self.revealing),
        )

    def outline(self, keeping: Collection[str] = ()) -> "Data":
        """The columns without their rows, or undeclared levels but those of `keeping`."""
        return self.take(np.empty(0, dtype=np.intp)).settle(self.columns.keys() - keeping)

    def blank(self, names: Iterable[str | None], rows: Bools) -> "Data":
        """With these columns missing in some rows."""
        return self.assign(
            (name, replace(c, values=np.where(rows, -1 if c.is_nominal else np.nan, c.values)))
            for name in (self.columns.keys() & names if rows.any() else ())
            if type(c := self[name]) is not SparseColumn
        )

    def settle(self, names: Iterable[str]) -> "Data":
        """These columns as steps should learn from them; see `_settled`."""
        return self.assign((name, _settled(self[name])) for name in names)

    def gaps(self, name: str | None) -> Bools:
        """Which rows are missing in a column; none if there is no such column."""
        return self[name].missing() if name in self.columns else np.zeros(len(self), dtype=bool)

    def having(self, role: str) -> list[str]:
        """The names of the columns with a role."""
        return [name for name in self.columns if role in self.roles[name]]

    def reveals(self, name: str) -> bool:
        """Whether a column is an outcome, or was made from its row's outcome."""
        return OUTCOME in self.roles.get(name, ()) or name in self.revealing

    def check_not_an_id(self, name: str) -> None:
        """Refuse to give the model an id that nobody asked for."""
        if name in self.dotted and not self.sparse and is_like_an_id(self[name]):
            raise DataError(
                f"The . in the formula lets in {name!r}, which looks like an id: it has "
                f"{len(self[name].levels):,} levels in {len(self):,} rows.\n"
                f'Keep it out with update_role({name!r}, new_role="id"), or pool it with '
                "step_other(). To keep it, add it to the formula by name."
            )

    def present(self, name: str, *, na_rm: bool = True) -> Floats:
        """A column's numbers to learn from: those not missing, which must be finite."""
        values = self[name].values
        if np.isfinite(values).all():
            return values
        if infinite := int(np.isinf(values).sum()):
            raise DataError(
                f"Column {name!r} is infinite in {plural(infinite, 'row')}.\n"
                "Drop those rows or make the values missing; for a log of zero, give `offset`."
            )
        kept = values[~np.isnan(values)]
        if not len(kept) or not na_rm:
            raise DataError(
                f"Column {name!r} is missing in {len(values) - len(kept):,} of "
                f"{plural(len(values), 'training row')}.\n"
                + ("Impute it in an earlier step." if len(kept) else "Remove it with step_zv().")
            )
        return kept

    def present_weights(self, name: str) -> Floats | None:
        """The weights of the values that are `present`."""
        if self.weights is None:
            return None
        if not (weights := self.weights[~self[name].missing()]).any():
            raise DataError(
                f"Column {name!r} has no value in a training row whose case weight is above 0.\n"
                "Remove the column, or change the weights."
            )
        return weights

    def counts(self, name: str) -> Floats:
        """How many rows, by weight, hold each level of a column."""
        column = self[name]
        return np.bincount(column.values + 1, self.weights, len(column.levels) + 1)[1:]

    def matrix(self, names: Sequence[str]) -> Floats:
        """Numeric columns side by side."""
        return np.array([self[name].values for name in names]).reshape(-1, len(self)).T

    def sparse_block(self, names: Sequence[str]) -> "csc_array":
        """`matrix` without the zeros of sparse columns. It may be shared, so never write to it."""
        from scipy import sparse

        blocks = []
        for _, run in groupby(names, self.storage):
            columns = [self[name] for name in run]
            kept = [column for column in columns if type(column) is SparseColumn]
            block = kept[0].block if kept else sparse.csc_array(columns[0].values[:, None])
            positions = [column.position for column in kept] or [0]
            blocks.append(block if positions == [*range(block.shape[1])] else block[:, positions])
        return blocks[0] if len(blocks) == 1 else sparse.hstack(blocks, format="csc")

    def storage(self, name: str) -> int | str:
        """A key that only the columns of one sparse block share."""
        return id(column.block) if type(column := self[name]) is SparseColumn else name


def is_flat(values: Floats) -> bool:
    """Whether some numbers, none missing, are equal but for rounding. Whole numbers are exact."""
    low, high = float(values.min()), float(values.max())
    return low == high or (high - low < 1 and is_constant(low, high))


def _settled(column: Column) -> Column:
    """Without levels that only other rows hold and nobody declared, and exactly constant if it is
    constant but for rounding, so that no step can magnify the rounding.
    """
    if column.is_nominal:
        return column if column.declared else column.drop_unused()
    if column.kind != "number" or type(column) is SparseColumn or not len(values := column.values):
        return column
    first, last = values.item(0), values.item(-1)
    if not first or abs(first - last) > 1e-12 * abs(first):  # most columns show it at once
        return column
    known = values[~np.isnan(values)]
    if not len(known) or not is_flat(known):
        return column
    return Column(np.where(np.isnan(values), np.nan, known[0]))


def with_levels(column: Column, like: Column) -> Column:
    """A column of the kind of `like`, with its levels and then any others that the rows hold."""
    if column.levels != like.levels:
        column = column.recode(list(dict.fromkeys(like.levels + column.drop_unused().levels)))
    return replace(like, values=column.values, levels=column.levels)
