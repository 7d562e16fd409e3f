"""Which rows of a frame of units belong to one person, and so are not independent."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from resamplr.ena.counts.tables import key_codes, mean_by
from resamplr.extend.arrays import Floats, Ints, groups_of
from resamplr.extend.frames import Column, Table

Id = str | Sequence[str] | Literal[False] | None
"""Columns that name the person; None to find them among the keys; False if rows are independent."""

_FEWEST_NAMED = 5


class Cells(NamedTuple):
    """A mean for each person in each group that they are in."""

    values: Floats
    groups: Column
    person: Ints


@dataclass(frozen=True, eq=False)
class People:
    """Each row's person as a code, each person's first row, and the columns that name them."""

    codes: Ints
    first: Ints
    names: tuple[str, ...] = ()

    @classmethod
    def by(cls, table: Table, names: Sequence[str]) -> "People":
        """The distinct values of some columns; with none, every row."""
        if not names:
            return cls(np.arange(table.n), np.arange(table.n))
        return cls(*key_codes(table, names, arg="id"), tuple(names))

    @classmethod
    def among(cls, table: Table, keys: Sequence[str], tested: Sequence[str]) -> "People":
        """The people that a model's `units` imply, for a test of some variables.

        Nested keys, such as class and pupil, name one person between them. Of crossed keys, such as
        writer and week, one is the person and the others are occasions.
        """
        keys = [key for key in keys if key in table]
        whole = cls.by(table, keys)
        single = [cls.by(table, [key]) for key in keys]
        if len(keys) < 2 or any(len(own) == len(whole) for own in single):
            return whole
        finest = [
            a for a in single if not any(len(b) > len(a) and b.shares(a.codes) for b in single)
        ]
        rivals = [own for own in finest if own.names[0] not in tested]
        values = [table.column(name).as_factor().values for name in tested if name in table]

        def likelihood(own: People) -> tuple[bool, bool, bool, int]:
            named = table.column(own.names[0]).is_nominal and len(own) >= _FEWEST_NAMED
            plain = named and own is rivals[0] and len(own) == max(map(len, rivals))
            return plain, any(map(own.shares, values)), named, len(own)

        person = max(rivals, key=likelihood, default=whole)
        # A few namesakes, such as a messenger in each of two plays, do not make a repeated design.
        occasions = np.bincount(person.codes[whole.first])
        return person if 2 * occasions[occasions > 1].sum() > len(whole) else whole

    def __len__(self) -> int:
        return len(self.first)

    @property
    def repeat(self) -> bool:
        """Whether anyone has several rows."""
        return len(self) < len(self.codes)

    def shares(self, values: Ints) -> bool:
        """Whether each person's rows all have one value."""
        return bool((values == values[self.first][self.codes]).all())

    def means(self, values: Floats) -> Floats:
        """Each person's mean."""
        return mean_by(self.codes, values, len(self))

    def cells(self, values: Floats, groups: Column) -> Cells:
        """The means of the rows that are in a group."""
        known = np.flatnonzero(~groups.missing())
        if not (self.repeat and len(known)):
            return Cells(values[known], groups.take(known), known)
        cells = groups_of(self.codes[known], groups.values[known])
        rows = known[cells.first]
        means = mean_by(cells.codes, values[known], cells.count)
        return Cells(means, groups.take(rows), self.codes[rows])
