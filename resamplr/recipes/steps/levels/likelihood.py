"""Steps that replace each level with its effect on the outcome."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Unpack

import numpy as np

from resamplr.core.arrays import Bools, Floats, Ints
from resamplr.core.checks import preview
from resamplr.core.data.columns import Column
from resamplr.core.errors import ArgumentError, DataError
from resamplr.formula.functions.registry import stage
from resamplr.recipes.arguments import Common, Options, keyed_by
from resamplr.recipes.data import Data
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned, Part, as_columns, listing
from resamplr.recipes.selectors import Selection
from resamplr.recipes.steps.cross_fitting import cross_fitted, labelled, outcomes_of

__all__ = ["step_lencode_glm", "step_lencode_mixed"]

_NEW, _TRIM = "..new", 0.1
_MOST_SHARE = 1 - 1e-12
_MOST_VARIANCE = 1e4  # between levels, on the logit scale


@dataclass(frozen=True, eq=False)
class _Totals:
    """Each level's weight and mean outcome, the squares within levels, and the count of rows."""

    sizes: Floats
    means: Floats
    within: float
    n: float


@declare("text")
def step_lencode_glm(
    data: Data, /, *columns: Selection, outcome: Selection = None, **_: Unpack[Common]
) -> Learned:
    """Replace each level with its mean outcome, or with its log odds of the outcome's first class.

    A new or missing level gets the trimmed mean of those values. Each training row is encoded from
    the other four fifths of the rows, so that a model cannot read a row's outcome from it. Where
    some levels are rare, prefer `step_lencode_mixed`.

    Parameters
    ----------
    outcome : str, optional
        By default the recipe's.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("body_mass_g ~ .", rs.datasets.penguins())
    >>> birds.step_lencode_glm("island").prep().tidy(1)[["level", "value"]].round()
           level   value
    0     Biscoe  4716.0
    1      Dream  3713.0
    2  Torgersen  3706.0
    3      ..new  4045.0
    """
    [name] = outcomes_of(data, outcome)
    return _encoded(data, columns, name, _log_odds if data[name].is_nominal else _means)


@declare("text")
def step_lencode_mixed(
    data: Data,
    /,
    *columns: Selection,
    outcome: Selection = None,
    options: Annotated[Options, keyed_by("verbose")] | None = None,
    **_: Unpack[Common],
) -> Learned:
    """As `step_lencode_glm`, but a mixed model draws rare levels towards the overall mean.

    The model is lme4's ``y ~ 1 + (1 | level)``, for numbers or two classes.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("body_mass_g ~ .", rs.datasets.penguins())
    >>> birds.step_lencode_mixed("island").prep().tidy(1)["value"].round().tolist()
    [4711.0, 3716.0, 3714.0, 4047.0]
    """
    [name] = outcomes_of(data, outcome)
    if data[name].is_nominal and len(classes := data[name].drop_unused().levels) > 2:
        raise DataError(
            f"It needs numbers or two classes, but {name!r} has {preview(classes)}.\n"
            "Use step_sklearn() with scikit-learn's TargetEncoder."
        )
    pooled = _pooled_log_odds if data[name].is_nominal else _pooled_means
    return _encoded(data, columns, name, pooled)


def _encoded(
    data: Data, names: tuple[str, ...], outcome: str, effects: Callable[[_Totals], Floats]
) -> Learned:
    if outcome in names:
        raise ArgumentError(
            f"The outcome {outcome!r} cannot encode itself.\nChoose all_nominal_predictors()."
        )
    if not names:
        return Learned(tidy=listing(level=[], value=np.empty(0), terms=[]))
    y, known = data[outcome], labelled(data, [outcome])
    values = (y.drop_unused().values == 0).astype(float) if y.is_nominal else y.values
    weights = np.ones(len(data)) if data.weights is None else data.weights

    def table(column: Column, rows: Bools) -> Floats:
        """The effect of each level in some rows, and NaN for the others and for a missing one."""
        used = np.flatnonzero(rows & (column.values >= 0) & (weights > 0))
        found = np.full(len(column.levels) + 1, np.nan)
        if len(used):
            held, totals = _totals(column.values[used].astype(np.intp), values[used], weights[used])
            found[held] = effects(totals)
        return found

    def encode(rows: Bools, fold: Bools) -> Floats:
        return np.array([table(data[n], rows)[data[n].values[fold]] for n in names]).T

    parts, terms, levels, scores = [], [], list[str](), []
    for name in names:
        found = table(data[name], known)
        if not len(held := np.flatnonzero(~np.isnan(found))):
            raise DataError(f"No training row has both {name!r} and the outcome.\nRemove it.")
        cut = int(len(held) * _TRIM)
        seen = tuple(data[name].levels[code] for code in held)
        scores.append(np.append(found[held], np.sort(found[held])[cut : len(held) - cut].mean()))
        parts.append(Part((name,), (name,), _look_up(seen, scores[-1])))
        terms += [name] * (len(seen) + 1)
        levels += [*seen, _NEW]
    # One value serves the new levels of every fold, so that an id comes out constant.
    crossed = cross_fitted(data, known, encode)
    crossed = np.where(np.isnan(crossed), [own[-1] for own in scores], crossed)
    training = zip(names, as_columns(crossed), strict=True)
    tidy = listing(level=levels, value=np.concatenate(scores), terms=terms)
    return Learned(parts, tidy=tidy, training=data.assign(training))


@stage
def _look_up(levels: tuple[str, ...], scores: Floats, n: int, column: Column) -> list[Column]:
    return [Column(scores[column.recode(levels).values])]


def _totals(codes: Ints, y: Floats, weights: Floats) -> tuple[Ints, _Totals]:
    sizes = np.bincount(codes, weights)
    means = np.bincount(codes, weights * y) / np.where(sizes > 0, sizes, 1)
    held, within = np.flatnonzero(sizes), float(weights @ np.square(y - means[codes]))
    return held, _Totals(sizes[held], means[held], within, weights.sum())


def _means(totals: _Totals) -> Floats:
    return totals.means


def _log_odds(totals: _Totals) -> Floats:
    """By the steps of R's glm, whose stopping point decides the value of a level of one class."""
    share, before = totals.means, np.inf
    eta = (2 * share - 1) * (np.log(3) + 4 / 3)
    for _ in range(24):
        deviance = _deviance(totals, eta)
        if abs(deviance - before) < 1e-8 * (deviance + 0.1):
            break
        p, before = 1 / (1 + np.exp(-eta)), deviance
        eta = eta + (share - p) / (p * (1 - p))
    return eta


def _deviance(totals: _Totals, eta: Floats) -> float:
    return float(2 * totals.sizes @ (np.logaddexp(0, eta) - totals.means * eta))


def _pooled_means(totals: _Totals) -> Floats:
    """The levels' predicted means, at the ratio of variances that REML finds."""
    from scipy.optimize import brentq

    sizes, means = totals.sizes, totals.means
    if not totals.within > 1e-24 * (sizes @ np.square(means)) or np.ptp(means) == 0:
        return means if totals.n > len(sizes) else np.full(len(sizes), means.mean())

    def solve(share: float) -> tuple[float, Floats]:
        """The slope of the criterion, and the means, where levels hold this share of variance."""
        ratio = share / (1 - share)
        precision = sizes / (1 + ratio * sizes)
        gaps = means - (centre := precision @ means / (total := precision.sum()))
        pulls = precision * gaps
        explained = (totals.n - 1) * (pulls @ pulls) / (totals.within + pulls @ gaps)
        return 1 - (explained + precision @ precision / total) / total, centre + ratio * pulls

    for end, sign in ((0, 1), (_MOST_SHARE, -1)):
        if sign * (found := solve(end))[0] >= 0:
            return found[1]
    return solve(brentq(lambda share: solve(share)[0], 0, _MOST_SHARE, xtol=1e-12, rtol=1e-7))[1]


def _pooled_log_odds(totals: _Totals) -> Floats:
    """The levels' predicted log odds, at the maximum of Laplace's approximate likelihood."""
    from scipy.optimize import minimize
    from scipy.special import expit, logit

    sizes, events = totals.sizes, totals.sizes * totals.means
    overall = float(logit(np.clip(events.sum() / totals.n, 1e-12, 1 - 1e-12)))
    eta = np.full(len(sizes), overall)
    if np.ptp(totals.means) == 0 or totals.n <= len(sizes):
        return eta

    def loss(point: Floats) -> tuple[float, Floats]:
        nonlocal eta
        centre, variance = point[0], np.expm1(point[1])
        for _ in range(100):
            p = expit(eta)
            gap, curve = events - sizes * p, sizes * p * (1 - p)
            stiffness = 1 + variance * curve
            step = (centre + variance * gap - eta) / stiffness
            if np.abs(step).max() < 1e-10:
                break
            eta = eta + step.clip(-1, 1)
        drift = variance * curve * (1 - 2 * p) / np.square(stiffness)
        by_variance = (curve / stiffness - gap * (gap - drift)).sum() * (1 + variance)
        value = _deviance(totals, eta) + variance * gap @ gap + np.log(stiffness).sum()
        return value, np.array([(drift - 2 * gap).sum(), by_variance])

    bounds = [(-30, 30), (0, np.log1p(_MOST_VARIANCE))]
    loss(minimize(loss, [overall, 0.3], jac=True, bounds=bounds, options={"ftol": 1e-12}).x)
    return eta if np.ptp(eta) > 1e-9 else np.full(len(sizes), overall)
