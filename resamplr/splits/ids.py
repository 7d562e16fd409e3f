"""The ids of an rset's splits, spelled out only when asked for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from resamplr.core.arrays import Ints
from resamplr.core.data.columns import Column

APPARENT = "Apparent"


@dataclass(frozen=True, eq=False)
class Labels:
    """One id column: a code per split, into `count` numbered labels and then the `named` ones."""

    codes: Ints
    prefix: str = ""
    count: int = 0
    named: Sequence[str] = ()
    pad: bool = True

    def text(self, code: int) -> str:
        """The label with this code."""
        if code >= self.count:
            return self.named[code - self.count]
        return self.prefix + str(code + 1).zfill(len(str(self.count)) * self.pad)

    def column(self, splits: Ints) -> Column:
        """The labels of the given splits."""
        codes = self.codes[splits]
        used = np.bincount(codes) > 0
        levels = tuple(map(self.text, np.flatnonzero(used).tolist()))
        return Column((np.cumsum(used) - 1)[codes], "text", levels)


def numbered(
    prefix: str, count: int, *, repeats: int = 1, apparent: bool = False, pad: bool = True
) -> dict[str, Labels]:
    """Ids such as Fold01; with repeats, Repeat1 in `id` and Fold01 in `id2`."""
    codes = np.arange(count + apparent, dtype=np.int32)
    if repeats == 1:
        return {"id": Labels(codes, prefix, count, (APPARENT,), pad)}
    return {
        "id": Labels(np.repeat(np.arange(repeats, dtype=np.int32), count), "Repeat", repeats),
        "id2": Labels(np.tile(codes, repeats), prefix, count),
    }


def named(ids: Sequence[str]) -> dict[str, Labels]:
    """Ids given one by one."""
    return {"id": Labels(np.arange(len(ids)), named=tuple(ids))}
