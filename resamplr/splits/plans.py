"""Plans: the row positions of a series of splits, each kind stored in its smallest form."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from resamplr.core.arrays import Ints, smallest
from resamplr.core.streams import Mark, Stream

KEPT_BYTES = 64 << 20
_MARK_BYTES = 3_000


class Plan(ABC):
    """The analysis and assessment rows of several splits of `n` rows.

    `complementary` promises that each split's two sides hold every row exactly once between them.
    """

    n: int
    complementary = False

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def analysis(self, i: int) -> Ints:
        """The rows that split `i` fits on, in order and with any repeats."""

    def assessment(self, i: int) -> Ints:
        """The rows that split `i` scores on; by default those that it does not fit on."""
        return other_rows(self.analysis(i), self.n)

    def counts(self, i: int) -> Ints:
        """How many times split `i` fits on each row."""
        return np.bincount(self.analysis(i), minlength=self.n)

    def left_out(self) -> Ints | None:
        """If each split holds out one row and fits on all the rest, that row of each."""
        return None


def other_rows(rows: Ints, n: int) -> Ints:
    """The positions below `n` that are not in `rows`, ascending."""
    unused = np.ones(n, dtype=bool)
    unused[rows] = False
    return np.flatnonzero(unused)


class Folds(Plan):
    """A fold label per row, for each repeat."""

    complementary = True

    def __init__(self, labels: Sequence[Ints], v: int) -> None:
        self.labels, self.v, self.n = [smallest(row, v) for row in labels], v, len(labels[0])

    def __len__(self) -> int:
        return len(self.labels) * self.v

    def analysis(self, i: int) -> Ints:
        return np.flatnonzero(self.counts(i))

    def assessment(self, i: int) -> Ints:
        return np.flatnonzero(self.labels[i // self.v] == int(i % self.v))

    def counts(self, i: int) -> Ints:
        return (self.labels[i // self.v] != int(i % self.v)).view(np.uint8)


class LeaveOneOut(Plan):
    """The one row that each split holds out."""

    complementary = True

    def __init__(self, rows: Ints) -> None:
        self.rows, self.n = rows, len(rows)

    def __len__(self) -> int:
        return self.n

    def analysis(self, i: int) -> Ints:
        return other_rows(self.assessment(i), self.n)

    def assessment(self, i: int) -> Ints:
        return self.rows[i : i + 1].astype(np.intp)

    def left_out(self) -> Ints:
        return self.rows


class Listed(Plan):
    """Both sides of each split, written out."""

    def __init__(self, pairs: Sequence[tuple[Ints, Ints]], n: int) -> None:
        self.pairs, self.n = pairs, n

    def __len__(self) -> int:
        return len(self.pairs)

    def analysis(self, i: int) -> Ints:
        return self.pairs[i][0].astype(np.intp)

    def assessment(self, i: int) -> Ints:
        return self.pairs[i][1].astype(np.intp)


class Draws:
    """Successive draws from a stream: kept if `keep`, else made again from the stream's state."""

    def __init__(
        self,
        draw: Callable[[Stream, int], Ints],
        times: int,
        stream: Stream,
        *,
        bound: int,
        keep: bool,
    ) -> None:
        self.draw = draw
        self.items: list[Ints | Mark] = []
        for i in range(times):
            mark = None if keep else stream.mark()
            rows = smallest(draw(stream, i), bound)
            self.items.append(rows if mark is None or rows.nbytes < _MARK_BYTES else mark)

    def __getitem__(self, i: int) -> Ints:
        item = self.items[i]
        return self.draw(item.resume(), i) if isinstance(item, Mark) else item


def fits_in_memory(draws: int, n: int) -> bool:
    """Whether so many positions below `n` are few enough to keep."""
    return draws * np.min_scalar_type(n).itemsize <= KEPT_BYTES


class Drawn(Plan):
    """Analysis rows drawn at random, in one part for each stratum."""

    def __init__(self, parts: Sequence[Draws], times: int, n: int, *, replace: bool) -> None:
        self.parts, self.times, self.n, self.complementary = parts, times, n, not replace

    def __len__(self) -> int:
        return self.times

    def analysis(self, i: int) -> Ints:
        return np.concatenate([part[i] for part in self.parts], dtype=np.intp)


class WithApparent(Plan):
    """Another plan, and then a split that fits and scores on every row."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.n = plan, plan.n

    def __len__(self) -> int:
        return len(self.plan) + 1

    def analysis(self, i: int) -> Ints:
        return self.plan.analysis(i) if i < len(self.plan) else np.arange(self.n)

    def assessment(self, i: int) -> Ints:
        return self.plan.assessment(i) if i < len(self.plan) else np.arange(self.n)


class Chosen(Plan):
    """Some of another plan's splits."""

    def __init__(self, plan: Plan, chosen: Ints) -> None:
        self.plan, self.chosen, self.n, self.complementary = (
            plan,
            chosen,
            plan.n,
            plan.complementary,
        )

    def __len__(self) -> int:
        return len(self.chosen)

    def analysis(self, i: int) -> Ints:
        return self.plan.analysis(int(self.chosen[i]))

    def assessment(self, i: int) -> Ints:
        return self.plan.assessment(int(self.chosen[i]))

    def counts(self, i: int) -> Ints:
        return self.plan.counts(int(self.chosen[i]))

    def left_out(self) -> Ints | None:
        rows = self.plan.left_out()
        return None if rows is None else rows[self.chosen]
