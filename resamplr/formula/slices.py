"""One design of the whole table, whose rows serve each split in place of a design of its own."""

from dataclasses import dataclass, replace

from resamplr.core.arrays import Ints
from resamplr.core.data.columns import Column
from resamplr.formula.assembly import Assembly
from resamplr.formula.contrasts import Coding
from resamplr.formula.design import Design
from resamplr.formula.variables import FrameLayout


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
            as_it_is = isinstance(layout, FrameLayout) and (
                factor.declared or factor.kind == "text"
            )
            if whole and own.levels != whole.levels and not as_it_is:
                return None
            codings[i] = own
        return replace(self.assembly, layout=replace(layout, codings=tuple(codings)))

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
