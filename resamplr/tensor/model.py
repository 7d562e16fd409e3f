"""The PARAFAC model's settings."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from resamplr.core.checks import check_choice, check_count, check_number, check_prop, shown, verb
from resamplr.core.data.frames import Frame
from resamplr.core.errors import ArgumentError
from resamplr.core.interface.placeholder import Tune
from resamplr.core.notes import one_warning
from resamplr.core.streams import Seed, split_seeds
from resamplr.models.base import Model, Task
from resamplr.models.source import Source
from resamplr.tensor.engines import ENGINES
from resamplr.tensor.fits import ParafacFit, fit_tensor
from resamplr.tensor.labelled import Tensor
from resamplr.tensor.reading import as_tensor
from resamplr.tensor.tasks import CellTask, SliceTask

Modes: TypeAlias = str | int | Sequence[str | int]


@dataclass(frozen=True, eq=False, repr=False)
class Parafac(Model):
    """The settings of a PARAFAC model; see `parafac`."""

    rank: Any
    n_init: Any
    non_negative: Any
    center: Any
    scale: Any
    holdout: Any
    max_iter: Any
    tol: Any
    engine: str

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

    def family(self) -> Hashable:
        return Parafac, self.holdout is None

    def task(self, source: Source) -> Task:
        given = source.preprocessor
        task: CellTask | SliceTask
        if source.case_weights:
            raise ArgumentError("parafac() takes no case weights. To even out slices, use `scale`.")
        if isinstance(given, str):
            task = CellTask(given, source.table)
        elif isinstance(given, Tensor):
            task = SliceTask(given, source.table, cross_validated=self.holdout is not None)
        else:
            raise ArgumentError(
                "parafac() needs a tensor, as in rs.workflow(x, parafac(...)), or a formula for "
                f"a long frame, but was given {shown(given)}."
            )
        self.modes_in(task.x)
        return task

    @verb
    def fit(
        self,
        formula: Any = None,
        data: Frame = None,
        *,
        case_weights: Any = None,
        seed: Seed = None,
    ) -> ParafacFit:
        """Fit to a tensor, an array or a DataArray; or, with a formula, to a long frame."""
        if isinstance(formula, Tensor) and isinstance(data, Tensor):
            formula = None  # a workflow's own tensor gives way to the one that it is fitted to
        if isinstance(formula, str) or case_weights or (formula is not None and data is not None):
            return super().fit(formula, data, case_weights=case_weights, seed=seed)
        self.check_settled()
        with one_warning():
            x = as_tensor(data if formula is None else formula)
            return fit_tensor(self, x, int(split_seeds(seed, 1)[0]))

    def title(self) -> str:
        return "PARAFAC"


def _listed(modes: Any) -> Sequence[Any]:
    if modes is None or modes is False or modes is np.False_:
        return []
    return modes if isinstance(modes, list | tuple | range) else [modes]


@verb
def parafac(
    rank: int | Tune,
    n_init: int | Tune = 10,
    *,
    non_negative: bool | Modes | Tune = False,
    center: Modes | Tune | None = None,
    scale: str | int | Tune | None = None,
    holdout: float | None = None,
    max_iter: int | Tune = 2000,
    tol: float | Tune = 1e-8,
    engine: str = "batched",
) -> Parafac:
    """A tensor as the sum of `rank` outer products, by least squares on its observed cells.

    Parameters
    ----------
    rank : int
        How many components.
    n_init : int, default 10
        How many random starts. The best is kept.
    non_negative : bool, mode or list of modes, default False
        Keep the loadings at or above 0, in every mode or in some.
    center : mode or list of modes, optional
        Take away the mean across these modes, such as the mean over samples.
    scale : mode, optional
        Give each slice of this mode, such as each variable, the same root mean square.
    holdout : float, optional
        Also fit with this share of the cells blanked out; the error on them is `cv_rmse`.
    max_iter : int, default 2000
        The most sweeps over the modes that a start may take.
    tol : float, default 1e-8
        A start has converged when its relative error falls by less than this in a sweep.
    engine : {"batched", "tensorly"}
        "batched" runs all the starts at once, and tries to better the best if they disagree.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((10, 12, 14), rank=3, seed=1)
    >>> tensor.parafac(rank=3).fit(x, seed=1)
    PARAFAC of rank 3 on a 10 × 12 × 14 tensor: 99...% explained, 10 of 10 starts converged
    component  weight
    1          ...
    """
    non_negative, center = (tuple(m) if isinstance(m, list) else m for m in (non_negative, center))  # type: ignore[assignment]
    return Parafac(rank, n_init, non_negative, center, scale, holdout, max_iter, tol, engine)
