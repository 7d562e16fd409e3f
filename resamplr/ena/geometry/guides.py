"""What the leading axes are meant to show: regressions on, and groups in, the units' metadata."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from resamplr import ColumnError, ModelError
from resamplr.ena.counts.tables import mean_by
from resamplr.extend.arrays import Bools, Floats, Ints, least_squares
from resamplr.extend.checks import preview, suggest
from resamplr.extend.frames import Column, Table
from resamplr.extend.models import Design


@dataclass(frozen=True, eq=False)
class Guide:
    """One leading axis's purpose, with a row for each of some units.

    It follows the `coefficient` of a `design`, whose incomplete rows hold NaN; or it separates the
    `groups` of a `variable`; or both. A formula can `encode` other rows of the table. `turned` is
    what the axis is called if it runs against the `term`.
    """

    term: str
    design: Floats | None = None
    coefficient: int = 1
    encode: Callable[[Ints], Design] | None = None
    variable: str = ""
    groups: Column | None = None
    turned: str = ""

    @property
    def label(self) -> str:
        """What the axis follows, read from its negative end to its positive one."""
        return self.turned or self.term

    @property
    def reads_metadata(self) -> bool:
        """Whether it has a design or groups."""
        return self.design is not None or self.groups is not None

    def targets(self) -> Floats:
        """What the axis follows, in centred columns that are 0 where it is unknown."""
        if self.design is not None:
            values = self.design[:, [self.coefficient]]
        else:
            assert self.groups is not None
            codes = self.groups.values[:, None]
            values = np.where(codes < 0, np.nan, codes == np.arange(len(self.groups.levels)))
        return np.nan_to_num(values - np.nanmean(values, axis=0))

    def slopes(self, x: Floats) -> Floats:
        """The chosen coefficient in the regression of each column of `x` on the design."""
        assert self.design is not None
        known = complete_rows(self.design)
        design = self.design[known]
        solution = least_squares(design, np.zeros(len(design))) if len(design) else None
        if solution is None or self.coefficient not in solution.kept:
            raise ModelError(
                f"The effect of {self.term} cannot be estimated from these {len(design):,} units: "
                "it is constant, or other terms explain it.\nChange the rotation."
            )
        chosen = linalg.cho_solve((solution.r, False), solution.kept == self.coefficient)
        weights = np.zeros(len(x))
        weights[known] = design[:, solution.kept] @ chosen
        slopes = weights @ x
        return np.where(np.abs(slopes) > 1e-12 * np.abs(weights).sum(), slopes, 0)


def complete_rows(values: Floats) -> Bools:
    """Which rows hold no NaN."""
    return np.asarray(~np.isnan(values).any(axis=1))


def check_variable(table: Table, name: str, *, arg: str = "group") -> str:
    """The name of a column of metadata, which `accumulate` may have left out."""
    try:
        return table.check_name(name, arg=arg)
    except ColumnError:
        raise ColumnError(
            f"The units have no column {name!r}.\n{suggest(name, table.names)}"
            "accumulate() leaves out a column that varies within a unit: add it to `units`, or "
            f"keep its first value with first={name!r}. The columns are: {preview(table.names)}."
        ) from None


def read_groups(table: Table, name: str) -> Column:
    """A column of metadata as groups."""
    return table.column(check_variable(table, name)).as_factor()


def group_means(values: Floats, groups: Column) -> Floats:
    """The mean row of `values` in each group, and NaN for a group with no units."""
    return mean_by(groups.values + 1, values, len(groups.levels) + 1)[1:]
