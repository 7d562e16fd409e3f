"""Which edges a kind of model has, and what they are called."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from resamplr.extend.arrays import Bools, Floats, Ints
from resamplr.extend.checks import check_choice

KINDS = ("undirected", "digraph", "ordered", "biplot", "codewise")


@dataclass(frozen=True)
class Graph:
    """Edges are pairs of positions among the codes; an echo or a count has both ends on one."""

    codes: tuple[str, ...]
    kind: str
    echoes: bool = False
    mask: tuple[tuple[str, str], ...] = ()

    @property
    def counts_codes(self) -> bool:
        """Whether an edge stands for one code, rather than a pair."""
        return self.kind in ("biplot", "codewise")

    @property
    def directed(self) -> bool:
        """Whether an edge runs from a ground to a response."""
        return self.kind in ("digraph", "ordered")

    @cached_property
    def ends(self) -> tuple[Ints, Ints]:
        """Each edge's first code (a digraph's ground) and its second (the response)."""
        first, second = np.indices((len(self.codes),) * 2)
        if self.counts_codes:
            kept = first == second
        elif self.directed:
            kept = (first != second) | self.echoes | (self.kind == "ordered")
        else:
            kept = first < second
        return first[kept], second[kept]

    @cached_property
    def names(self) -> list[str]:
        """Each edge's name. Backticks keep a code that looks like an edge from making two alike."""
        if self.counts_codes:
            return list(self.codes)
        link = "&" if self.kind == "undirected" else "->"
        codes = [
            f"`{code.replace('`', '``')}`" if link in code or "`" in code else code
            for code in self.codes
        ]
        return [f"{codes[a]} {link} {codes[b]}" for a, b in zip(*self.ends, strict=True)]

    @cached_property
    def masked(self) -> Bools:
        """Which edges are held at zero."""
        grid = np.zeros((len(self.codes),) * 2, dtype=bool)
        for pair in self.mask:
            grid[tuple(self.positions(pair, arg="mask"))] = True
        return (grid | grid.T if self.kind == "undirected" else grid)[self.ends]

    @cached_property
    def incidence(self) -> Floats:
        """Edges by codes: what each edge gives to the nodes at its ends."""
        first, second = (np.eye(len(self.codes))[end] for end in self.ends)
        if self.kind == "ordered":  # a self-connection pulls on its node as one end does
            return np.maximum(first, second) / 2
        return second - first if self.kind == "digraph" else (first + second) / 2

    def node_totals(self, weights: Floats) -> Floats:
        """Half the weight of the edges at each code, or all of a count's. In an ordered network,
        the weight of the edges that it is the response of.
        """
        if self.kind == "ordered":
            return np.bincount(self.ends[1], weights, len(self.codes)).astype(float)
        return np.mean([np.bincount(end, weights, len(self.codes)) for end in self.ends], axis=0)

    def positions(self, codes: Sequence[str], *, arg: str) -> list[int]:
        """Where some codes are among all of them."""
        return [self.codes.index(check_choice(code, self.codes, arg=arg)) for code in codes]
