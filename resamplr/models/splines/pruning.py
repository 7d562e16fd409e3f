"""The pruning pass: a good subset of the terms for each size.

It works on the R of the QR decomposition of [terms, responses]. The intercept is first, and stays.
"""

import numpy as np
from scipy.linalg import lapack

from resamplr.core.arrays import Floats, Ints
from resamplr.core.notes import note

_MOST_BRANCHES = 20_000


class Subsets:
    """For each size, the `best` subset that a search has met, and its `rss`."""

    def __init__(self, r: Floats, count: int) -> None:
        self.r, self.count = r, count
        self.rss = np.full(count, np.inf)
        self.best: list[Ints] = [np.arange(size + 1) for size in range(count)]

    def triangle(self, order: Ints) -> Floats:
        """R for these terms, in this order."""
        return _triangle(self.r[:, np.append(order, np.arange(self.count, self.r.shape[1]))])

    def coefficients(self, subset: Ints) -> Floats:
        """A row for each term, and a column for each response."""
        r, k = self.triangle(subset), len(subset)
        return lapack.dtrtrs(r[:k, :k], r[:k, k:])[0]

    def meet(self, order: Ints, r: Floats | None = None, smallest: int = 1) -> Floats:
        """Consider each run of leading terms, and give their triangle."""
        r, k = self.triangle(order) if r is None else r, len(order)
        rss = _left_after(r, k)
        for size in np.flatnonzero(rss < self.rss[:k] * (1 - 1e-12)).tolist():
            if size + 1 >= smallest:
                self.rss[size], self.best[size] = rss[size], np.sort(order[: size + 1])
        return r

    def backward(self) -> None:
        """Drop the term that is missed least, in turn.

        As in earth, leading terms count too if there is one response.
        """
        order, r, single = np.arange(self.count), self.r, self.r.shape[1] == self.count + 1
        while True:
            self.meet(order, r, 1 if single else len(order))
            if len(order) == 1:
                return
            weakest = 1 + int(_losses(r, len(order))[1:].argmin())
            order, r = np.delete(order, weakest), _triangle(np.delete(r, weakest, axis=1))

    def forward(self) -> None:
        """Add the term that helps most, in turn."""
        order = np.arange(self.count)
        self.meet(order)
        for position in range(1, self.count):
            order = self._promote(order, position)

    def seqrep(self) -> None:
        """After each addition, replace terms one at a time for as long as that helps."""
        order = np.arange(self.count)
        self.meet(order)
        for last in range(1, self.count):
            order, unchanged = self._promote(order, last), 0
            for _ in range(10 * last):
                order[1 : last + 1] = np.roll(order[1 : last + 1], -1)
                tried, order = order[last], self._promote(order, last)
                if (unchanged := unchanged + 1 if order[last] == tried else 0) == last:
                    break

    def exhaustive(self) -> None:
        """Branch and bound: a branch keeps its first `fixed` terms, and drops some others."""
        self.backward()
        branches, visited = [(np.arange(self.count), 1, 0.0)], 0
        while branches:
            order, fixed, bound = branches.pop()
            if bound >= self.rss[fixed - 1]:
                continue
            if (visited := visited + 1) > _MOST_BRANCHES:
                return note(
                    f"There are too many subsets of {self.count} terms to try them all, so the "
                    'best so far were kept. Lower `nk`, or use prune_method="backward".'
                )
            r, k = self.triangle(order), len(order)
            losses = _losses(r, k)
            ranks = np.append(np.arange(fixed), fixed + np.argsort(-losses[fixed:]))
            order, bounds = order[ranks], _left_after(r, k)[-1] + losses[ranks]
            self.meet(order)
            branches += [
                (np.delete(order, i), i, bounds[i])
                for i in range(fixed, k - 1)
                if bounds[i] < self.rss[i]
            ]
        return None

    def _promote(self, order: Ints, position: int) -> Ints:
        """Move to `position` the term from there on that adds most to those before it."""
        rest = self.triangle(order)[position:, position:]
        terms, y = np.hsplit(rest, [self.count - position])
        gains = np.square(y.T @ terms).sum(axis=0) / np.square(terms).sum(axis=0)
        chosen = position + int(gains.argmax())
        order = np.insert(np.delete(order, chosen), position, order[chosen])
        self.meet(order)
        return order


def _triangle(columns: Floats) -> Floats:
    return np.triu(lapack.dgeqrf(columns)[0][: columns.shape[1]])


def _left_after(r: Floats, k: int) -> Floats:
    """The residual sum of squares after each of the first `k` terms."""
    squares = np.append(np.square(r[1:, k:]).sum(axis=1), 0)
    return squares[::-1].cumsum()[::-1][:k]


def _losses(r: Floats, k: int) -> Floats:
    """How much dropping each of the `k` terms would add to it."""
    inverse = lapack.dtrtri(r[:k, :k])[0]
    return np.square(inverse @ r[:k, k:]).sum(axis=1) / np.square(inverse).sum(axis=1)
