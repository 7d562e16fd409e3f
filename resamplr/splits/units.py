"""The columns that a scheme names, and the groups of rows that it keeps together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from resamplr.core.arrays import Ints
from resamplr.core.checks import Names, plural, shown
from resamplr.core.data.columns import Column, rank_values
from resamplr.core.data.tables import Table
from resamplr.core.data.untidy import note_twins
from resamplr.core.errors import ArgumentError, DataError
from resamplr.splits.plans import Derived, Plan


def column_names(table: Table, names: Names, *, arg: str) -> list[str]:
    """One column's name or several, as a list of at least one."""
    listed = names if isinstance(names, list | tuple) else [names]
    if not listed:
        raise ArgumentError(f"`{arg}` must name at least one column, not {shown(names)}.")
    return list(dict.fromkeys(table.check_name(name, arg=arg) for name in listed))


def complete_column(table: Table, name: str, *, arg: str, fix: str) -> Column:
    """A column that may have no missing value."""
    column = table.column(name, arg=arg)
    if (missing := column.missing()).any():
        raise DataError(
            f"`{arg}` names {name!r}, which is missing in {plural(int(missing.sum()), 'row')}, "
            f"the first at position {missing.argmax()}.\nDrop those rows, or {fix}."
        )
    return column


@dataclass(frozen=True, eq=False)
class Groups:
    """Each row's group, numbered by first appearance, and where each group's first row is."""

    codes: Ints
    first: Ints

    @property
    def count(self) -> int:
        """How many groups there are."""
        return len(self.first)

    @cached_property
    def sizes(self) -> Ints:
        """How many rows each group has."""
        return np.bincount(self.codes)


def groups_of(codes: Ints, *others: Ints) -> Groups:
    """The groups of rows that share a code, and each of any `others`."""
    n = len(codes)
    for more in others:
        codes = codes * (more.max(initial=0) + np.int64(1)) + more
        if codes.max(initial=0) > 4 * n:
            codes = np.unique(codes, return_inverse=True)[1]
    seen = np.full(int(codes.max(initial=0)) + 1, n)
    np.minimum.at(seen, codes, np.arange(n))
    first = np.sort(seen[seen < n])
    numbers = np.empty(len(seen), dtype=np.int32)
    numbers[codes[first]] = np.arange(len(first))
    return Groups(numbers.take(codes), first)


def group_codes(table: Table, name: str, *, arg: str) -> Ints:
    """A code for each distinct value of a column that says where every row belongs."""
    column = complete_column(table, name, arg=arg, fix="fill in their group")
    note_twins(column, name)
    return column.values if column.is_nominal else rank_values(column.values)[0]


def find_groups(table: Table, group: Names) -> Groups:
    """The groups that a scheme's `group` argument describes: one for each combination of values."""
    names = column_names(table, group, arg="group")
    groups = groups_of(*(group_codes(table, name, arg="group") for name in names))
    if groups.count < 2:
        raise DataError(
            f"`group` is {shown(group)}, which puts every row in one group.\n"
            "Name a column that tells at least two groups apart."
        )
    return groups


class Grouped(Derived):
    """A plan of whole groups, as rows in the frame's order."""

    def __init__(self, plan: Plan, codes: Ints) -> None:
        super().__init__(plan)
        self.codes, self.n = codes, len(codes)

    def analysis(self, i: int) -> Ints:
        return np.repeat(np.arange(self.n), self.counts(i))

    def assessment(self, i: int) -> Ints:
        return np.flatnonzero((self.plan.counts(i) == 0).take(self.codes))

    def counts(self, i: int) -> Ints:
        return self.plan.counts(i).take(self.codes)
