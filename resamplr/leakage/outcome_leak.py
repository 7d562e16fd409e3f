"""Whether a model's predictors fix its outcome exactly, which a real prediction never does."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from resamplr.core.arrays import Floats
from resamplr.core.data.columns import Column
from resamplr.core.least_squares import least_squares, triangle
from resamplr.core.threads import blas_for
from resamplr.leakage.variables import Variables

_EXACT = 1e-8
_ROWS = 20_000
_ROWS_COMPARED = 2_000
_SPARE_ROWS = 5
_PRUNED = 100
_BY_CHANCE = np.log(1e-6)


class Dependence(NamedTuple):
    """The share of the outcome's variance that is explained and, if all of it, by what."""

    share: float
    culprits: tuple[str, ...] = ()


def dependence(variables: Variables, y: Column) -> Dependence:
    """Look for a sum, a product, a look-up or a set of thresholds that gives the outcome."""
    for name, column in (variables.factors | variables.predictors).items():
        if column.values.ndim == y.values.ndim == 1 and (
            _looks_up(column, y) or _thresholds(column, y)
        ):
            return Dependence(1.0, (name,))
    rows = slice(None, None, -(-len(y) // _ROWS))
    columns, raw = dict(variables.matrices(rows)), list(variables.outcomes.values())
    outcomes = [y.values.reshape(len(y), -1)[rows, 0] * 1.0]
    if y.is_nominal:
        outcomes[0][outcomes[0] < 0] = np.nan
    elif len(raw) == 1 and raw[0].is_numeric and raw[0] is not y:
        outcomes.append(raw[0].values[rows])
    with np.errstate(all="ignore"), blas_for(0):
        logs = {
            name: np.log(np.where(x > 0, x, np.nan))
            for name, x in columns.items()
            if not (x < 0).any()
        }
        tries = [(columns, values) for values in outcomes]
        tries += [(logs, np.log(values)) for values in outcomes if not y.is_nominal]
        found = [_linear(*pair) for pair in tries]
    return next((item for item in found if item.culprits), found[0])


def _linear(columns: Mapping[str, Floats], y: Floats) -> Dependence:
    """Least squares on complete rows. The gappiest columns go if too few rows are complete."""
    known, chosen, width = np.isfinite(y), [], 0
    filled = {name: np.isfinite(x).all(axis=1) for name, x in columns.items()}
    for name in sorted(columns, key=lambda name: (columns[name].shape[1], -filled[name].sum())):
        if (known & filled[name]).sum() > width + columns[name].shape[1] + _SPARE_ROWS:
            known, width = known & filled[name], width + columns[name].shape[1]
            chosen.append(name)
    y = y[known]
    if not width or np.ptp(y) == 0:
        return Dependence(np.nan)
    x = np.hstack([columns[name][known] for name in chosen])
    x, y = x - x.mean(axis=0), y - y.mean()
    coefficients, unexplained = _explain(x, y)
    if unexplained > _EXACT:
        return Dependence(1 - unexplained)
    if (
        len(np.unique(x[:_ROWS_COMPARED], axis=0))
        <= np.count_nonzero(coefficients) + 1
        > len(y) / 4
    ):
        return Dependence(1.0)  # a few rows, repeated, can be fitted whatever their outcome
    parts = np.abs(coefficients) * np.linalg.norm(x, axis=0) / np.linalg.norm(y)
    used = np.flatnonzero(parts > max(_EXACT, np.sqrt(unexplained)))
    owners = np.repeat(chosen, [columns[name].shape[1] for name in chosen])[used]
    r, needed = triangle(x[:, used], y, None), parts[used] > 0
    for name in dict.fromkeys(owners[np.argsort(parts[used])][:_PRUNED].tolist()):
        fewer = needed & (owners != name)
        if fewer.any() and _explain(r[:, :-1][:, fewer], r[:, -1])[1] <= _EXACT:
            needed = fewer
    return Dependence(1.0, tuple(name for name in columns if name in owners[needed]))


def _explain(x: Floats, y: Floats) -> tuple[Floats, float]:
    """The coefficients, and the share of the sum of squares that they leave."""
    coefficients = least_squares(x, y).coefficients
    return coefficients, np.square(y - x @ coefficients).sum() / (y @ y)


def _pairs(x: Column, y: Column) -> tuple[Floats, Floats]:
    known = ~x.missing() & ~y.missing()
    return x.values[known], y.values[known]


def _looks_up(x: Column, y: Column) -> bool:
    """Whether each level of a predictor always comes with one outcome."""
    if not x.is_nominal:
        return False
    codes, values = _pairs(x, y)
    one = np.full(len(x.levels), np.nan)
    one[codes] = values
    levels = int((~np.isnan(one)).sum())
    if not levels or 2 * levels > len(codes) or (one[codes] != values).any():
        return False
    commonest = np.unique(values, return_counts=True)[1].max() / len(values)
    return (len(codes) - levels) * np.log(commonest) < _BY_CHANCE


def _thresholds(x: Column, y: Column) -> bool:
    """Whether each class has a range of a numeric predictor to itself."""
    if x.is_nominal or not y.is_nominal:
        return False
    values, codes = _pairs(x, y)
    low, high = np.full((2, len(y.levels)), [[np.inf], [-np.inf]])
    np.minimum.at(low, codes, values)
    np.maximum.at(high, codes, values)
    order = np.argsort(low)[: int((low <= high).sum())]
    if len(order) < 2 or (high[order[:-1]] >= low[order[1:]]).any():
        return False
    ways = gammaln(len(codes) + 1) - gammaln(np.bincount(codes) + 1).sum()
    return gammaln(len(order) + 1) - ways < _BY_CHANCE
