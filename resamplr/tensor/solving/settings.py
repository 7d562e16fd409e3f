"""The settings of a PARAFAC model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from resamplr import ArgumentError
from resamplr.extend.checks import check_choice, check_count, check_number, check_prop, shown
from resamplr.extend.models import Model
from resamplr.tensor.data.labelled import Tensor
from resamplr.tensor.solving.engines import ENGINES

Modes: TypeAlias = str | int | Sequence[str | int]


@dataclass(frozen=True, eq=False, repr=False)
class ParafacSettings(Model):
    """The settings of a PARAFAC model; see `parafac`."""

    rank: int
    n_init: int
    non_negative: bool | Modes
    center: Modes | None
    scale: str | int | None
    holdout: float | None
    max_iter: int
    tol: float
    engine: str

    def __post_init__(self) -> None:
        for name in ("non_negative", "center"):  # settings are hashed
            if isinstance(modes := getattr(self, name), list):
                object.__setattr__(self, name, tuple(modes))
        super().__post_init__()

    def check(self) -> None:
        for name in ("rank", "n_init", "max_iter"):
            check_count(getattr(self, name), arg=name)
        check_number(self.tol, arg="tol", minimum=1e-15, maximum=1)
        check_choice(self.engine, ENGINES, arg="engine")
        if self.holdout is not None:
            check_prop(self.holdout, arg="holdout")
        for name in ("center", "scale"):
            if getattr(self, name) is True:
                raise ArgumentError(f"`{name}` needs a mode, not True. Write, say, {name}=0.")
        if len(_listed(self.scale)) > 1:
            raise ArgumentError(
                f"`scale` takes one mode, not {shown(self.scale)}: each would undo the other."
            )

    def modes_in(self, x: Tensor) -> tuple[list[int], int | None, list[bool]]:
        """The modes to centre across, the one to scale within, and which are non-negative."""
        everywhere = self.non_negative is True or self.non_negative is np.True_
        given = {
            "center": self.center,
            "scale": self.scale,
            "non_negative": x.modes if everywhere else self.non_negative,
        }
        center, scale, clipped = (
            sorted({x.axis(mode, arg=name) for mode in _listed(modes)})
            for name, modes in given.items()
        )
        if both := [x.modes[k] for k in center if k in clipped]:
            raise ArgumentError(
                f"Centring across {both[0]!r} makes its loadings sum to 0, so they cannot be "
                "non-negative.\nDrop `center`, or list only the other modes in `non_negative`."
            )
        return center, scale[0] if scale else None, [k in clipped for k in range(len(x.modes))]


def _listed(modes: object) -> Sequence[object]:
    if modes is None or modes is False or modes is np.False_:
        return []
    return modes if isinstance(modes, list | tuple | range) else [modes]
