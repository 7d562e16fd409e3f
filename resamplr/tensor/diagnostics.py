"""Measures of a set of factors, for a fit of ours or any tensorly `CPTensor`."""

from typing import Any, TypeAlias

import numpy as np

from resamplr import ArgumentError, DataError
from resamplr.extend.arrays import Floats
from resamplr.extend.checks import shown
from resamplr.extend.verbs import verb
from resamplr.tensor.data.labelled import Tensor, find_mode
from resamplr.tensor.data.reading import TensorLike, as_tensor
from resamplr.tensor.solving.factors import (
    Factors,
    best_matching,
    congruence,
    consistency_of,
    seen_by,
    unit_columns,
)

Factored: TypeAlias = Any
"""A `ParafacFit`, a tensorly `CPTensor` (which has no types) or a pair (weights, factors)."""


@verb
def factor_match_score(
    fit: Factored, /, other: Factored, *, skip_mode: str | int | None = None
) -> float:
    """How alike two models are, from 0 to 1, whatever their components' order, sign and weight.

    It is the mean, over optimally matched components, of the absolute product of their cosines.
    If the ranks differ, the surplus components are left unmatched. A fit is judged only on the
    cells that it observed.

    Parameters
    ----------
    fit, other : ParafacFit, CPTensor or (weights, factors)
    skip_mode : str or int, optional
        A mode to leave out, such as the one along which the data were split.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, truth = tensor.simulate((10, 12, 14), rank=3, seed=1)
    >>> round(tensor.parafac(3).fit(x, seed=1).factor_match_score(truth), 2)
    1.0
    """
    one, two = _components(fit).factors, _components(other).factors
    skipped = (
        None if skip_mode is None else _axis(fit if _data(fit) else other, skip_mode, "skip_mode")
    )
    one, two = ([f for k, f in enumerate(side) if k != skipped] for side in (one, two))
    if (shapes := [tuple(map(len, side)) for side in (one, two)])[0] != shapes[1]:
        raise DataError(
            f"The models' modes have the lengths {shapes[0]} and {shapes[1]}, so they cannot be "
            "compared.\nLeave out the mode that differs with `skip_mode`."
        )
    tensors = [x for x in (_data(fit), _data(other)) if x]
    if len(tensors) == 2:
        _check_labels(tensors[0], tensors[1], skipped)
    seen = seen_by([x.values for x in tensors], () if skipped is None else [skipped])
    return float(best_matching(congruence(one, two, seen))[0].mean())


@verb
def core_consistency(fit: Factored, /, x: "TensorLike | None" = None) -> float:
    """Bro and Kiers's CORCONDIA: 100 if the components do not interact, and far less if they do.

    Missing cells take the model's values.

    Parameters
    ----------
    fit : ParafacFit, CPTensor or (weights, factors)
    x : Tensor or array, optional
        The tensor that the factors model. A fit brings its own, centred and scaled.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((10, 12, 14), rank=3, seed=1)
    >>> round(tensor.parafac(3).fit(x, seed=1).core_consistency())
    100
    """
    model = _components(fit)
    if x is None and not _data(fit):
        raise ArgumentError(
            "Give core_consistency() the tensor too, as `x`: factors alone do not hold it."
        )
    values = fit.prepared() if x is None else as_tensor(x).values
    if (shape := tuple(map(len, model.factors))) != values.shape:
        raise DataError(
            f"The factors model a tensor of shape {shape}, but `x` has shape {values.shape}."
        )
    return consistency_of(model, values)


@verb
def degeneracy(fit: Factored, /) -> float:
    """The lowest product of cosines between two components. Near -1 they cancel each other.

    Examples
    --------
    >>> from resamplr import tensor
    >>> _, truth = tensor.simulate((10, 12, 14), rank=3, seed=1)
    >>> tensor.degeneracy(truth) > -0.85
    True
    """
    if _data(fit):
        return fit.solution.degeneracy
    factors = _factors(fit).factors
    return float(congruence(factors, factors).min())


@verb
def leverage(fit: Factored, /, mode: str | int = 0) -> Floats:
    """How much each slice of a mode sways the model, from 0 to 1. The values sum to the rank.

    Examples
    --------
    >>> from resamplr import tensor
    >>> _, truth = tensor.simulate((10, 12, 14), rank=3, seed=1)
    >>> float(tensor.leverage(truth, mode=1).sum().round(6))
    3.0
    """
    factor = _factors(fit).factors[_axis(fit, mode, "mode")]
    known = unit_columns(np.nan_to_num(factor))
    return np.where(np.isnan(factor[:, 0]), np.nan, (known * np.linalg.pinv(known).T).sum(axis=1))


def _data(fit: Factored) -> Tensor | None:
    return data if isinstance(data := getattr(fit, "data", None), Tensor) else None


def _axis(fit: Factored, mode: str | int, arg: str) -> int:
    if data := _data(fit):
        return data.axis(mode, arg=arg)
    return find_mode(mode, [f"mode{k}" for k in range(len(_factors(fit).factors))], arg=arg)


def _components(fit: Factored) -> Factors:
    """The factors of a model that is a sum of their outer products."""
    if _data(fit) and not hasattr(type(fit), "cp"):
        raise ArgumentError(
            f"This measure is for PARAFAC, not {fit.spec.title()}. Use split_half() instead."
        )
    return _factors(fit)


def _factors(fit: Factored) -> Factors:
    if _data(fit):
        return fit.solution.model
    try:
        weights, given = fit
        factors = [np.asarray(factor, dtype=float) for factor in given]
        ((rank,),) = {factor.shape[1:] for factor in factors}
        return Factors(np.ones(rank) * (1 if weights is None else np.asarray(weights)), factors)
    except (TypeError, ValueError):
        raise ArgumentError(
            f"This needs a PARAFAC fit, a CPTensor or a pair (weights, factors), not {shown(fit)}."
        ) from None


def _check_labels(x: Tensor, y: Tensor, skipped: int | None) -> None:
    for k, (one, other) in enumerate(zip(x.axes, y.axes, strict=True)):
        if k != skipped and not np.array_equal(one.labels.labels(), other.labels.labels()):
            raise DataError(
                f"The fits have different labels along mode {one.name!r}, so its loadings do not "
                "line up.\nLeave it out with `skip_mode`, or compare their .cp by position."
            )
