"""One design of the whole table, whose rows serve each split in place of a design of its own."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from resamplr.core.arrays import Floats, Ints, run_sums
from resamplr.core.data.columns import Column
from resamplr.core.notes import Note
from resamplr.formula.assembly import Assembly
from resamplr.formula.contrasts import Coding
from resamplr.formula.design import Design
from resamplr.formula.functions.bases import far_text, reach_of
from resamplr.formula.variables import FrameLayout

if TYPE_CHECKING:
    from resamplr.splits.plans import Plan


@dataclass(frozen=True, eq=False)
class WholeDesign:
    """The design of row-wise terms without gaps, and the values of its `factors` by position."""

    assembly: Assembly
    design: Design
    factors: dict[int, Column]

    def learn(self, rows: Ints) -> Assembly | None:
        """What `rows` alone would teach, if that codes them as the whole table does."""
        layout = self.assembly.layout
        codings = list(layout.codings)
        for i, factor in self.factors.items():
            whole, own = codings[i], Coding.learn(factor.take(rows))
            if whole and own.levels == whole.levels:
                codings[i] = replace(whole, shares=own.shares) if whole.endings else own
            elif isinstance(layout, FrameLayout) and (factor.declared or factor.kind == "text"):
                codings[i] = own
            else:
                return None
        return Assembly(replace(layout, codings=tuple(codings)), self.assembly.takes_missing)

    def serves(self, assembly: Assembly) -> bool:
        """Whether `assembly` came from `learn`."""
        return assembly.layout.sources is self.assembly.layout.sources

    def take(self, assembly: Assembly, rows: Ints) -> Design:
        """The design of `rows`, for an assembly that this serves."""
        design = self.design.take(rows)
        if not design.levels:
            return design
        levels = tuple(c.levels if c else None for c in assembly.layout.column_codings())
        return replace(design, levels=levels)


def swamped(x: Floats, degree: int = 1) -> bool:
    """Whether an outlier would cost the other rows their digits, in a basis learned from all."""
    present = x[~np.isnan(x)]
    low, high = np.quantile(present[:: max(len(present) // 1000, 1)], [0.25, 0.75])
    return not np.ptp(present) <= (high - low) * 1e7 ** (1 / degree)


def far_notes(
    design: Design, plan: "Plan", splits: Ints, rows: Ints, bounds: Ints
) -> Iterator[tuple[int, Note]]:
    """The notes that each split's own design would give about the `curves` of a whole one.

    The `splits` hold out the `rows` between successive `bounds`.
    """
    for name, x in design.curves:
        held_out, exposed = x[rows], np.arange(len(splits))
        if plan.complementary:  # a split's range is narrower only if it holds out a whole extreme
            lost = [run_sums(held_out == end, bounds) == (x == end).sum() for end in reach_of(x)]
            exposed = np.flatnonzero(lost[0] | lost[1])
        for i, split in zip(exposed.tolist(), splits[exposed].tolist(), strict=True):
            reach = reach_of(x[plan.analysis(split)])
            if text := far_text(name, held_out[bounds[i] : bounds[i + 1]], reach):
                yield split, Note("preprocessor", "warning", text)
