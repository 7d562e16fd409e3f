"""Plans: the row positions of a series of splits, each kind stored in its smallest form."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from resamplr.core.arrays import Ints, smallest
from resamplr.core.streams import Mark, Stream

KEPT_BYTES = 64 << 20
_MARK_BYTES = 3_000
_DRAWN_TOGETHER = 1 << 16


class Plan(ABC):
    """The analysis and assessment rows of several splits of `n` rows.

    `complementary` promises that each split's two sides hold every row exactly once between them.
    `part` holds the rows that the splits keep to, if they are inner resamples.
    """

    n: int
    complementary = False
    part: Ints | None = None

    @abstractmethod
    def __len__(self) -> int: ...

    def analysis(self, i: int) -> Ints:
        """The rows that split `i` fits on, in order and with any repeats.

        A plan defines this, or else `counts` if it fits on each row at most once.
        """
        return np.flatnonzero(self.counts(i))

    def assessment(self, i: int) -> Ints:
        """The rows that split `i` scores on; by default those that it does not fit on."""
        return other_rows(self.analysis(i), self.n)

    def counts(self, i: int) -> Ints:
        """How many times split `i` fits on each row."""
        return np.bincount(self.analysis(i), minlength=self.n)

    def sides(self, chosen: Ints) -> Iterator[tuple[Ints, Ints]]:
        """The analysis and assessment rows of each `chosen` split."""
        return ((self.analysis(i), self.assessment(i)) for i in chosen.tolist())

    def left_out(self) -> Ints | None:
        """If each split holds out one row and fits on all the rest, that row of each."""
        return None

    def pooled(self) -> bool:
        """Whether the splits leave out one row each, and so are scored as one."""
        return self.left_out() is not None

    def sums(self, values: Ints) -> Ints:
        """For each split, the totals of `values` over its analysis and its assessment rows."""
        sides = self.sides(np.arange(len(self)))
        totals = [[values[rows].sum() for rows in pair] for pair in sides]
        return np.array(totals, dtype=values.dtype).reshape(-1, 2)


class Derived(Plan):
    """A plan with a split for each of another's, and by default its promises."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.n = plan, plan.n
        self.complementary, self.part = plan.complementary, plan.part

    def __len__(self) -> int:
        return len(self.plan)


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

    def assessment(self, i: int) -> Ints:
        return (self.labels[i // self.v] == int(i % self.v)).nonzero()[0]

    def counts(self, i: int) -> Ints:
        return (self.labels[i // self.v] != int(i % self.v)).view(np.uint8)

    def sums(self, values: Ints) -> Ints:
        held_out = np.zeros((len(self.labels), self.v), dtype=values.dtype)
        for totals, labels in zip(held_out, self.labels, strict=True):
            np.add.at(totals, labels, values)
        return np.column_stack([values.sum() - held_out.ravel(), held_out.ravel()])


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

    def sums(self, values: Ints) -> Ints:
        return np.column_stack([values.sum() - values[self.rows], values[self.rows]])


class Ranges(Plan):
    """Runs of rows. A row of `edges` has the analysis run's start and stop, then the other's."""

    def __init__(self, edges: Ints, n: int) -> None:
        self.edges, self.n = smallest(edges, n), n

    def __len__(self) -> int:
        return len(self.edges)

    def analysis(self, i: int) -> Ints:
        return np.arange(self.edges.item(i, 0), self.edges.item(i, 1))

    def assessment(self, i: int) -> Ints:
        return np.arange(self.edges.item(i, 2), self.edges.item(i, 3))

    def sides(self, chosen: Ints) -> Iterator[tuple[Ints, Ints]]:
        a, b, c, d = self.edges.take(chosen, axis=0).T.astype(np.intp)
        return zip(_views(a, b), _views(c, d), strict=True)

    def sums(self, values: Ints) -> Ints:
        before = np.cumulative_sum(values, include_initial=True)
        return before[self.edges[:, 1::2]] - before[self.edges[:, ::2]]


def _views(starts: Ints, stops: Ints) -> Iterator[Ints]:
    """Runs of positions as views of one array, which is quicker than making each anew."""
    first, sizes, steps = starts.min(initial=2**62), stops - starts, starts[1:] - starts[:-1]
    rows = np.arange(first, stops.max(initial=first))
    if len(steps) and (sizes == sizes[0]).all() and (steps == abs(steps[0])).all():
        strides = steps[0] * rows.itemsize, rows.itemsize
        return iter(np.ndarray((len(starts), sizes[0]), rows.dtype, rows, strides=strides))
    return (
        rows[a:b] for a, b in zip((starts - first).tolist(), (stops - first).tolist(), strict=True)
    )


class Listed(Plan):
    """Both sides of each split, written out."""

    def __init__(self, pairs: Sequence[tuple[Ints, Ints]], n: int) -> None:
        self.pairs, self.n = [(smallest(a, n), smallest(b, n)) for a, b in pairs], n

    def __len__(self) -> int:
        return len(self.pairs)

    def analysis(self, i: int) -> Ints:
        return self.pairs[i][0].astype(np.intp)

    def assessment(self, i: int) -> Ints:
        return self.pairs[i][1].astype(np.intp)


class Draws:
    """Successive draws from a stream: kept if `keep`, else made again from the stream's state.

    A pickle holds only the state, wherever that is the smaller.
    """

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
        self.kept: dict[int, Ints] = {}
        large = True
        for i in range(times):
            mark = stream.mark() if large or not keep else None
            rows = smallest(draw(stream, i), bound)
            large = rows.nbytes > _MARK_BYTES
            self.items.append(mark if mark and large else rows)
            if keep:
                self.kept[i] = rows

    def __getitem__(self, i: int) -> Ints:
        if (rows := self.kept.get(i)) is not None:
            return rows
        if not isinstance(item := self.items[i], Mark):
            return item
        rows = self.draw(item.resume(), i)
        self.kept = {i: rows}  # a split's two sides are asked for one after the other
        return rows

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "kept": {}}


class Samples:
    """Samples of `size` of some `rows`, or of all `n`, drawn and marked many samples at a time.

    Without a `size` they are bootstrap samples.
    """

    def __init__(
        self, rows: Ints | None, n: int, size: int | None, times: int, stream: Stream, *, keep: bool
    ) -> None:
        self.rows, self.step = rows, -(-_DRAWN_TOGETHER // (n if size is None else max(size, 500)))
        draw = partial(_draw_batch, n, size, self.step, times)
        self.batches = Draws(draw, -(-times // self.step), stream, bound=n, keep=keep)

    def __getitem__(self, i: int) -> Ints:
        drawn = self.batches[i // self.step][i % self.step]
        return drawn if self.rows is None else self.rows[np.sort(drawn.astype(np.int32))]


def _draw_batch(n: int, size: int | None, step: int, times: int, stream: Stream, i: int) -> Ints:
    count = min(step, times - i * step)
    if size is None:
        return stream.integers(n, n * count).reshape(-1, n)
    return np.array([smallest(stream.sample(n, size), n) for _ in range(count)])


def fits_in_memory(draws: int, n: int) -> bool:
    """Whether so many positions below `n` are few enough to keep."""
    return draws * np.min_scalar_type(n).itemsize <= KEPT_BYTES


class Drawn(Plan):
    """Analysis rows drawn at random, in one part for each stratum."""

    def __init__(
        self, parts: Sequence[Draws | Samples], times: int, n: int, *, replace: bool
    ) -> None:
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


class Chosen(Derived):
    """Some of another plan's splits."""

    def __init__(self, plan: Plan, chosen: Ints) -> None:
        super().__init__(plan)
        self.chosen = chosen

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

    def pooled(self) -> bool:
        return self.plan.pooled()

    def sums(self, values: Ints) -> Ints:
        few = len(self) <= 100 and 2 * len(self) < len(self.plan)
        return super().sums(values) if few else self.plan.sums(values)[self.chosen]
