"""The evidence on a rank that two halves give. `split_half` reports all of it by default."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from resamplr import Undefined, model_metric
from resamplr.extend.arrays import Floats, Ints
from resamplr.extend.models import Prediction
from resamplr.tensor.data.labelled import other_axes
from resamplr.tensor.solving.solutions import Solution

__all__ = [
    "core_consistency",
    "cv_rmse",
    "degeneracy",
    "explained_variance",
    "fms",
    "fms_min",
    "start_agreement",
]


@dataclass(frozen=True, eq=False)
class Pair:
    """The solutions for the two sides of a split along the mode `axis`, and the `slices` of each.

    They are compared in the `shared` modes, on the cells that both sides have `seen`.
    """

    solutions: tuple[Solution, Solution]
    axis: int
    slices: tuple[Ints, Ints]
    seen: Floats | None

    @property
    def shared(self) -> list[int]:
        """The modes whose loadings the two sides should have in common."""
        first = self.solutions[0]
        return [k for k in other_axes(self.axis, len(first.model.factors)) if k not in first.loose]

    @cached_property
    def matched(self) -> tuple[Floats, list[Floats], list[Floats]]:
        """Each component's score, and each side's factors in the shared modes, aligned."""
        one, other = ([side.model.factors[k] for k in self.shared] for side in self.solutions)
        scores, aligned = self.solutions[0].align(one, other, self.seen)
        return scores, one, aligned

    @property
    def identified(self) -> bool:
        """Whether the components are unique on both sides, so that a match means something."""
        return all(solution.identified for solution in self.solutions)

    def following(self, reference: list[Floats]) -> tuple[Floats, list[Floats], list[Floats]]:
        """`matched`, in the order and with the signs of some other factors."""
        align = self.solutions[0].align
        one = align(reference, self.matched[1], self.seen)[1]
        scores, other = align(one, self.matched[2], self.seen)
        return scores, one, other


@dataclass(frozen=True, eq=False)
class Replication(Prediction):
    """What becomes of a fit when the assessment slices are fitted on their own."""

    pair: Pair | None = None

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        joined = super().join(parts)
        return joined if len(parts) == 1 else replace(joined, pair=None)


def _pair(prediction: Replication) -> Pair:
    if prediction.pair is None:
        raise Undefined("the factors of different splits cannot be pooled")
    return prediction.pair


def _matches(prediction: Replication) -> Floats:
    pair = _pair(prediction)
    if not pair.identified:
        raise Undefined("the components are not unique at this rank")
    return pair.matched[0]


def _both(prediction: Replication, measure: str) -> Floats:
    return np.array([getattr(solution, measure) for solution in _pair(prediction).solutions])


@model_metric(direction="maximize", range=(0, 1))
def fms(prediction: Replication) -> float:
    """The factor match score of the two halves, in the modes that were not split.

    Only cells that both halves observed count.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((10, 12, 14), rank=2, seed=1)
    >>> results = x.split_half(2, metrics=tensor.metrics.fms, seed=1)
    >>> results.collect_metrics()["mean"].item() > 0.98
    True
    """
    return float(_matches(prediction).mean())


@model_metric(direction="maximize", range=(0, 1))
def fms_min(prediction: Replication) -> float:
    """The score of the worst matched component. One spurious component takes it to about 0.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((10, 12, 14), rank=2, seed=1)
    >>> results = x.split_half(3, metrics=tensor.metrics.fms_min, seed=1)
    >>> results.collect_metrics()["mean"].item() < 0.5
    True
    """
    return float(_matches(prediction).min())


@model_metric(direction="maximize", range=(-np.inf, 1))
def explained_variance(prediction: Replication) -> float:
    """The share of a half's sum of squares, once centred and scaled, that its own model explains.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((10, 12, 14), rank=2, seed=1)
    >>> results = x.split_half(2, metrics=tensor.metrics.explained_variance, seed=1)
    >>> round(results.collect_metrics()["mean"].item(), 2)
    0.99
    """
    return float(_both(prediction, "explained_variance").mean())


@model_metric(direction="maximize", range=(-np.inf, 100))
def core_consistency(prediction: Replication) -> float:
    """The mean core consistency of the two halves: at most 100.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((10, 12, 14), rank=2, seed=1)
    >>> results = x.split_half(2, metrics=tensor.metrics.core_consistency, seed=1)
    >>> round(results.collect_metrics()["mean"].item())
    100
    """
    if np.isnan(value := _both(prediction, "core_consistency").mean()):
        raise Undefined("the core is too large to compute, or the model is not PARAFAC")
    return float(value)


@model_metric(direction="maximize", range=(-1, 1))
def degeneracy(prediction: Replication) -> float:
    """The lowest product of cosines between two components of either half: trouble below -0.85.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((10, 12, 14), rank=2, seed=1)
    >>> results = x.split_half(2, metrics=tensor.metrics.degeneracy, seed=1)
    >>> results.collect_metrics()["mean"].item() > -0.85
    True
    """
    if np.isnan(value := _both(prediction, "degeneracy").min()):
        raise Undefined("the components of a Tucker model cannot cancel")
    return float(value)


@model_metric(direction="maximize", range=(0, 1))
def start_agreement(prediction: Replication) -> float:
    """The share of random starts whose every component matches their half's best above 0.99.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((10, 12, 14), rank=2, seed=1)
    >>> results = x.split_half(2, metrics=tensor.metrics.start_agreement, seed=1)
    >>> results.collect_metrics()["mean"].item()
    1.0
    """
    return float(_both(prediction, "start_agreement").mean())


@model_metric(direction="minimize", range=(0, np.inf))
def cv_rmse(prediction: Replication) -> float:
    """The error on the cells that `holdout` hid from a second fit of each half.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((10, 12, 14), rank=2, seed=1)
    >>> results = x.split_half([1, 2], holdout=0.1, metrics=tensor.metrics.cv_rmse, seed=1)
    >>> results.collect_metrics()["mean"].is_monotonic_decreasing
    True
    """
    if np.isnan(value := np.mean(_both(prediction, "cv_rmse") ** 2)):
        raise Undefined("no held-out cell was predicted; set `holdout` to a share such as 0.1")
    return float(np.sqrt(value))


GENERAL = (fms, fms_min, explained_variance, start_agreement)
TRILINEAR = (fms, fms_min, explained_variance, core_consistency, degeneracy, start_agreement)
