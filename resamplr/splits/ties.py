"""What a scheme keeps together or in order, and a further split of some rows that does so too."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import Names, plural
from resamplr.core.data.tables import Table
from resamplr.core.errors import DataError
from resamplr.splits.units import find_groups

Along: TypeAlias = Literal["future", "series", "place"] | None
_SHARE, _SHARE_OF_BOTH = 1 / 4, 1 / 3


@dataclass(frozen=True)
class Ties:
    """Rows of one `group` belong together. With `along`, so do those that are near in `index`,
    or without one near in position: in time, where the splits assess on the "future" or cut a
    "series" anywhere, or in "place", of which `index` is the first coordinate.
    """

    group: Names | None = None
    along: Along = None
    index: str | None = None

    @staticmethod
    def of_scheme(along: Along, arguments: Mapping[str, Names | None]) -> "Ties":
        """From the arguments of a function that made splits."""
        axes = arguments.get("coords") or arguments.get("vars") or arguments.get("index")
        index = axes[0] if isinstance(axes, list | tuple) else axes
        return Ties(arguments.get("group"), along, None if index is None else str(index))

    def units(self, table: Table) -> Ints:
        """A code for each row's group. Without groups, each row is its own."""
        return np.arange(table.n) if self.group is None else find_groups(table, self.group).codes

    def set_aside(
        self, table: Table, rows: Ints, seed: int, classes: Floats | None = None
    ) -> tuple[Ints, Ints]:
        """Cut `rows` into those to fit on and about a quarter to calibrate on.

        The second part holds whole groups, the latest rows, or the latest rows of some groups. The
        copies of a row stay together. Random parts have even shares of the table's `classes`.
        """
        times = None
        if self.along:
            times = rows if self.index is None else table.column(self.index).values[rows]
            times = times if np.ptp(times) else None  # rows of one time are in no order
        both = times is not None and self.group is not None
        share, cuts = _SHARE_OF_BOTH if both else _SHARE, []
        if times is not None:
            distinct, sizes = np.unique(times, return_counts=True)
            cuts.append(times > distinct[_nearest_cut(sizes, 1 - share)])
        if times is None or both:
            own = None if classes is None else classes[rows]
            cuts.append(_some_units(self.units(table)[rows], own, share, seed))
        fitted, spare = rows[~np.any(cuts, axis=0)], rows[np.all(cuts, axis=0)]
        if not len(fitted) or not len(spare):
            raise DataError(
                f"The {plural(len(rows), 'row')} to fit on hold too few groups or times to set "
                "some aside for a calibration.\nUse more of them, or leave out the calibration."
            )
        return fitted, spare


def _nearest_cut(sizes: Ints, share: float) -> int:
    """The last of the first few `sizes` that come nearest to a share of all, but are not all."""
    return int(np.abs(np.cumsum(sizes)[:-1] - share * sizes.sum()).argmin())


def _some_units(units: Ints, classes: Floats | None, share: float, seed: int) -> np.ndarray:
    """Which rows are in a random share of the units, taken evenly by the rarest class in each."""
    _, codes, sizes = np.unique(units, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return np.zeros(len(units), dtype=bool)
    order, strata = np.random.default_rng([seed, 1]).permutation(len(sizes)), np.zeros(len(sizes))
    if classes is not None:
        _, own, counts = np.unique(classes, return_inverse=True, return_counts=True)
        rarity = np.argsort(np.argsort(-counts, kind="stable"))
        np.maximum.at(strata, codes, rarity[own])
    chosen = np.zeros(len(sizes), dtype=bool)
    parts = [order[strata[order] == stratum] for stratum in np.unique(strata)]
    for part in [part for part in parts if len(part) > 1] or [order]:
        chosen[part[: _nearest_cut(sizes[part], share) + 1]] = True
    return chosen[codes]
