"""Steps that change the shape of a column's distribution."""

import math
from collections.abc import Callable
from typing import Annotated, Unpack

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import check_count, preview
from resamplr.core.errors import ArgumentError
from resamplr.core.notes import note
from resamplr.formula.functions.registry import Stage, stage
from resamplr.recipes.arguments import (
    Common,
    Count,
    Flag,
    Interval,
    Number,
    Options,
    Size,
    keyed_by,
)
from resamplr.recipes.data import Data
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned, listing, on_numbers
from resamplr.recipes.selectors import Selection

__all__ = ["step_BoxCox", "step_YeoJohnson", "step_log", "step_orderNorm", "step_sqrt"]

_NEAR = 1e-3  # as in R, a power this near to 0 is a log, and one this near to a limit has failed


@declare("numeric", depends="nothing", rescales=True)
def step_log(
    data: Data,
    /,
    *columns: Selection,
    base: Size = math.e,
    offset: Number = 0,
    signed: Flag = False,
    **_: Unpack[Common],
) -> Learned:
    """Take the logarithm of each value plus `offset`.

    With `signed`, take the sign times the logarithm of the size, and 0 between -1 and 1.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_log("body_mass_g", base=10).prep().juice()["body_mass_g"].round(3)[0].item()
    3.574
    """
    if base in (0, 1):
        raise ArgumentError(f"`base` must be positive and not 1, but it is {base:g}.")
    if signed and offset:
        raise ArgumentError("A signed logarithm takes no `offset`. Leave out one of the two.")
    parts = [on_numbers(name, _log(base, offset, signed)) for name in columns]
    return Learned(parts, tidy=listing(terms=columns, base=np.full(len(columns), base)))


@declare("numeric", depends="nothing", rescales=True)
def step_sqrt(data: Data, /, *columns: Selection, **_: Unpack[Common]) -> Learned:
    """Take square roots.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_sqrt("body_mass_g").prep().juice()["body_mass_g"].round(1)[0].item()
    61.2
    """
    return Learned([on_numbers(name, _sqrt()) for name in columns])


@declare("numeric", rescales=True)
def step_YeoJohnson(
    data: Data,
    /,
    *columns: Selection,
    limits: Interval = (-5, 5),
    num_unique: Count = 5,
    na_rm: Flag = True,
    **_: Unpack[Common],
) -> Learned:
    """Apply the Yeo-Johnson power that makes the training values most nearly normal.

    A column stays as it is if it has fewer than `num_unique` distinct values, or if its best
    power lies at one of the `limits`.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_YeoJohnson("bill_depth_mm").prep().tidy(1)["value"].round(2).tolist()
    [1.51]
    """
    powers = {}
    for name in columns:
        x = data.present(name, na_rm=na_rm)
        logs = np.log1p(np.abs(x))
        sides = logs[x >= 0], logs[x < 0]
        if len(np.unique(x)) >= num_unique:
            powers[name] = _best_power(*sides, limits)
    return _powered(_yeo_johnson, powers)


@declare("numeric", rescales=True)
def step_BoxCox(
    data: Data,
    /,
    *columns: Selection,
    limits: Interval = (-5, 5),
    num_unique: Count = 5,
    **_: Unpack[Common],
) -> Learned:
    """Apply the Box-Cox power that makes the training values most nearly normal.

    A column stays as it is, with a note, unless it is positive, has `num_unique` distinct values,
    and has its best power inside the `limits`.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_BoxCox("bill_depth_mm").prep().tidy(1)["value"].round(2).tolist()
    [1.47]
    """
    powers = {}
    for name in columns:
        x = data.present(name)
        if x.min() > 0 and len(np.unique(x)) >= num_unique:
            powers[name] = _best_power(np.log(x), np.empty(0), limits)
    if failed := [name for name in columns if powers.get(name) is None]:
        note(
            f"step_BoxCox() leaves {preview(failed)} unchanged: it needs {num_unique} distinct "
            "values, all positive, and a power inside `limits`. Try step_YeoJohnson().",
            location="preprocessor",
        )
    return _powered(_box_cox, powers)


@declare("numeric", rescales=True)
def step_orderNorm(
    data: Data,
    /,
    *columns: Selection,
    transform_options: Annotated[Options, keyed_by("n_logit_fit", "warn")] | None = None,
    num_unique: Count = 5,
    **_: Unpack[Common],
) -> Learned:
    """Replace numbers with the normal scores of their ranks among the training values.

    New values are interpolated. Beyond the training range they follow a logistic curve, fitted to
    at most "n_logit_fit" (10,000) of the ranks, which `transform_options` may set. A column with
    fewer than `num_unique` distinct values stays as it is.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_orderNorm("body_mass_g").prep().juice()["body_mass_g"].std().round(2).item()
    1.0
    """
    from scipy.special import ndtri

    most = (transform_options or {}).get("n_logit_fit", 10_000)
    most, parts = check_count(most, arg="n_logit_fit", minimum=2), []
    for name in columns:
        x = np.sort(data.present(name))
        values, _counts, shares = _ranked(x)
        if len(values) >= max(num_unique, 2):
            if len(x) > most:
                x = x[np.linspace(0, len(x) - 1, most).round().astype(int)]
            parts.append(on_numbers(name, _normal_scores(values, ndtri(shares), *_logistic(x))))
    return Learned(parts)


def _ranked(x: Floats) -> tuple[Floats, Floats, Floats]:
    """The distinct values, their counts, and the share of the values below the middle of each."""
    values, counts = np.unique(x, return_counts=True)
    return values, counts, (counts.cumsum() - counts / 2) / len(x)


def _logistic(x: Floats) -> tuple[float, float]:
    """The midpoint and the slope of a logistic regression of the ranks' shares on sorted values."""
    from scipy.special import expit, logit

    values, counts, shares = _ranked(x)
    centre, unit = x[len(x) // 2], x[-1] - x[0]
    z, eta = (values - centre) / unit, logit(shares)
    for _ in range(50):
        p = expit(eta.clip(-30, 30))
        weights = counts * p * (1 - p)
        pull, middle = weights * eta + counts * (shares - p), weights @ z / weights.sum()
        level, slope = (
            pull.sum() / weights.sum(),
            pull @ (z - middle) / (weights @ (z - middle) ** 2),
        )
        eta, before = level + slope * (z - middle), eta
        if weights @ np.square(eta - before) < 1e-12 * len(x):
            break
    return centre + unit * (middle - level / slope), slope / unit


@stage
def _normal_scores(
    values: Floats, scores: Floats, midpoint: float, slope: float, x: Floats
) -> Floats:
    from scipy.special import log_expit, ndtri_exp

    def curve(x: Floats) -> Floats:
        eta = slope * (x - midpoint)
        return -np.sign(eta) * ndtri_exp(log_expit(-np.abs(eta)))

    made, inside = np.interp(x, values, scores), x.clip(values[0], values[-1])
    if len(beyond := np.flatnonzero(np.abs(x - inside) > 0)):
        made[beyond] += curve(x[beyond]) - curve(inside[beyond])
    return made


@stage
def _log(base: float, offset: float, signed: bool, x: Floats) -> Floats:
    size = np.maximum(np.abs(x), 1) if signed else x + offset
    logs = (
        np.log10(size)
        if base == 10
        else np.log2(size)
        if base == 2
        else np.log(size) / math.log(base)
    )
    return np.sign(x) * logs if signed else logs


@stage
def _sqrt(x: Floats) -> Floats:
    return np.sqrt(x)


def _bend(power: float, logs: Floats) -> Floats:
    """The Box-Cox transform of the numbers with these logarithms."""
    return logs if abs(power) < _NEAR else np.expm1(power * logs) / power


@stage
def _box_cox(power: float, x: Floats) -> Floats:
    return _bend(power, np.log(x))


@stage
def _yeo_johnson(power: float, x: Floats) -> Floats:
    logs = np.log1p(np.abs(x))
    return np.where(x < 0, -_bend(2 - power, logs), _bend(power, logs))


def _best_power(upper: Floats, lower: Floats, limits: tuple[float, float]) -> float | None:
    """Maximise the normal likelihood, given the logarithms on each side of zero.

    The search and its tolerance are those of R's optimize, so it stops where R does.
    """
    from scipy.optimize import minimize_scalar

    if not len(lower):  # this moves the likelihood by a constant, and saves the digits of years
        upper = upper - upper.mean()
    n, total = len(upper) + len(lower), upper.sum() - lower.sum()

    def loss(power: float) -> float:
        bent = np.concatenate([_bend(power, upper), -_bend(2 - power, lower)])
        bent -= bent.sum() / n
        value = n / 2 * np.log(bent @ bent / n) - (power - 1) * total
        return value if math.isfinite(value) else np.finfo(float).max

    with np.errstate(all="ignore"):
        power = minimize_scalar(loss, bounds=limits, method="bounded", options={"xatol": 1e-4}).x
    return float(power) if limits[0] + _NEAR < power < limits[1] - _NEAR else None


def _powered(transform: Callable[[float], Stage], powers: dict[str, float | None]) -> Learned:
    found = {name: power for name, power in powers.items() if power is not None}
    parts = [on_numbers(name, transform(power)) for name, power in found.items()]
    return Learned(parts, tidy=listing(terms=list(found), value=np.array(list(found.values()))))
