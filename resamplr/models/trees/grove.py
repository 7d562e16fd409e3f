"""Grown trees, in flat arrays."""

from dataclasses import dataclass

import numpy as np

from resamplr.core.arrays import Array, Floats, Ints


@dataclass(frozen=True, eq=False)
class Grove:
    """Some trees, end to end. `starts[tree]` is where its nodes and its part of `pool` begin, and
    all its positions count from there.

    At a split, a row goes to the node `LEFT` if its value in `COLUMN` is below the node's entry in
    `cuts`, and to the next one otherwise. If it is `NOMINAL`, the value is a level, which is
    first looked up in `pool`, from `TABLE` on. A missing value goes by `GAPS_RIGHT`.

    A leaf has a `LEFT` of 0, and its content in `cuts`: the mean, or the share of the second of two
    classes. With more, it is a place in `pool` that has a count of classes, and then each one's
    code and share. A leaf of numbers has one of its training rows, drawn at random, in `TABLE`.
    """

    links: Array
    cuts: Floats
    pool: Floats
    starts: Ints

    def __len__(self) -> int:
        return len(self.starts)

    def part(self, first: int, stop: int) -> "Grove":
        """Some of the trees, in the same memory."""
        nodes, pooled = self.starts[stop] if stop < len(self) else (None, None)
        return Grove(
            self.links[:nodes], self.cuts[:nodes], self.pool[:pooled], self.starts[first:stop]
        )

    def add_to(self, totals: Floats, x: Floats) -> None:
        """Add the content of each tree's leaf to the rows of `totals`, tree after tree."""
        from resamplr.models.trees.kernel.descent import add_contents

        add_contents(self.links, self.cuts, self.pool, self.starts, x, totals, _lanes())

    def leaves(self, x: Floats) -> Ints:
        """For each tree and each row, the position of its leaf in `links` and `cuts`."""
        from resamplr.models.trees.kernel.descent import find_leaves

        found = np.empty((len(self), len(x)), np.intp)
        find_leaves(self.links, self.cuts, self.pool, self.starts, x, found, _lanes())
        return found


def _lanes() -> Array:
    """Room for the rows that go down a tree together."""
    return np.empty((3, 256), np.uint32)
