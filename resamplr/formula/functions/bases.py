"""Scaling, polynomials and splines: each learns from some values and applies to any."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from resamplr.core.arrays import Floats, quantiles
from resamplr.core.checks import plural
from resamplr.core.data.columns import Column
from resamplr.core.errors import FormulaError
from resamplr.core.limits import check_limit
from resamplr.core.notes import note
from resamplr.formula.functions.registry import define, stage
from resamplr.formula.functions.values import (
    Value,
    column_of,
    is_constant,
    listed,
    numbered_matrix,
    numbers,
    scalar,
)

MAX_DEGREE = 30
MAX_KNOTS = 1_000


@dataclass(frozen=True, eq=False)
class Polynomials:
    """R's poly(): orthonormal on the values learned from, or plain powers if `raw`."""

    degree: int
    centres: tuple[float, ...] = ()
    norms: tuple[float, ...] = ()

    @classmethod
    def learn(cls, x: Floats, degree: int, *, raw: bool = False) -> "Polynomials":
        """Learn the three-term recurrence from the values that are not missing."""
        if raw:
            return cls(degree)
        x = x[~np.isnan(x)]
        x = x[:1] if len(x) and is_constant(x.min(), x.max()) else x
        if len(np.unique(x[:200])) <= degree and (distinct := len(np.unique(x))) <= degree:
            raise FormulaError(
                f"the degree {degree} must be less than the number of distinct values, {distinct}"
            )
        centres, norms = [], [float(np.sqrt(len(x)))]
        before, current = np.zeros(len(x)), np.full(len(x), 1 / norms[0])
        for _ in range(degree):
            centres.append(float(x * current @ current))
            following = (x - centres[-1]) * current - norms[-1] * before
            norms.append(float(np.linalg.norm(following)))
            before, current = current, following / norms[-1]
        return cls(degree, tuple(centres), tuple(norms))

    def __call__(self, x: Floats) -> Floats:
        if not self.norms:
            return x[:, None] ** np.arange(1, self.degree + 1)
        columns = [np.zeros(len(x)), np.full(len(x), 1 / self.norms[0])]
        for j, centre in enumerate(self.centres):
            columns.append(
                ((x - centre) * columns[-1] - self.norms[j] * columns[-2]) / self.norms[j + 1]
            )
        return np.column_stack(columns[2:])


@dataclass(frozen=True, eq=False)
class Splines:
    """R's bs() and ns(). Beyond the boundary, bs continues its end pieces and ns is linear."""

    knots: Floats
    degree: int
    mixing: Floats
    natural: bool

    @classmethod
    def learn(
        cls,
        x: Floats,
        *,
        natural: bool,
        df: int | None = None,
        knots: Floats | None = None,
        degree: int = 3,
        intercept: bool = False,
        boundary: Floats | None = None,
    ) -> "Splines":
        """Place the knots: as given, or at as many quantiles of `x` as `df` leaves room for."""
        x = x[~np.isnan(x)]
        low, high = (x.min(), x.max()) if boundary is None else np.sort(boundary)
        if is_constant(low, high):
            raise FormulaError("a spline needs at least two distinct values")
        if knots is None:
            count = max((df or 0) - intercept - (1 if natural else degree), 0)
            knots = _inner_knots(x[(x >= low) & (x <= high)], count, low, high)
        elif ((knots < low) | (knots > high)).any():
            raise FormulaError(
                f"the knots must lie between the boundary knots, {low:g} and {high:g}"
            )
        every = np.sort(np.concatenate([np.repeat([low, high], degree + 1), knots]))
        mixing = np.eye(len(knots) + degree + 1)[:, 1 - intercept :]
        if natural:
            bends = cls(every, degree, mixing, False)._evaluate(np.array([low, high]), 2)
            mixing = mixing @ np.linalg.qr(bends.T, mode="complete")[0][:, 2:]
        return cls(every, degree, mixing, natural)

    def __call__(self, x: Floats) -> Floats:
        if not self.natural:
            return self._evaluate(x)
        inside = np.clip(x, self.knots[0], self.knots[-1])
        basis = self._evaluate(inside)
        beyond = np.flatnonzero(np.abs(x - inside) > 0)
        if len(beyond):
            basis[beyond] += (x - inside)[beyond, None] * self._evaluate(inside[beyond], 1)
        return basis

    def _evaluate(self, x: Floats, derivative: int = 0) -> Floats:
        from scipy.interpolate import BSpline

        return BSpline.construct_fast(self.knots, np.ascontiguousarray(self.mixing), self.degree)(
            x, derivative
        )


def _inner_knots(x: Floats, count: int, low: float, high: float) -> Floats:
    knots = quantiles(x, np.linspace(0, 1, count + 2)[1:-1])
    at_low, at_high = knots == low, knots == high
    if count and (at_low.all() or at_high.all()):
        raise FormulaError(
            "so many values are tied that every inner knot falls on the boundary. Give `knots`"
        )
    if at_low.any():
        knots[at_low] = low + (knots[~at_low].min() - low) / 8
    if at_high.any():
        knots[at_high] = high - (high - knots[~at_high].max()) / 8
    if at_low.any() or at_high.any():
        note(
            "Tied values put spline knots on the boundary, so they were moved inside, as in R.",
            location="preprocessor",
        )
    return knots


def reach_of(x: Floats) -> tuple[float, float]:
    """The range of the values that are not missing."""
    return float(np.fmin.reduce(x)), float(np.fmax.reduce(x))


def far_text(name: str, x: Floats, reach: tuple[float, float]) -> str | None:
    """The note, if any, that a curve is used beyond its training range by over half that range."""
    low, high = reach
    far = x[np.abs(x - (low / 2 + high / 2)) > high - low]
    if not len(far):
        return None
    return (
        f"{name} is used far outside its training range in {plural(len(far), 'row')}, where the "
        f"curve is a guess.\nIt was learned from {low:.4g} to {high:.4g}, but got {far[0]:.4g}."
    )


def whole(value: Value, what: str, most: int) -> int:
    """A constant that must be a whole number from 1 to `most`."""
    number = scalar(value, what)
    if not 1 <= number <= most or number % 1:
        raise FormulaError(f"`{what}` must be a whole number from 1 to {most:,}, not {number:g}")
    return int(number)


def finite(x: Value) -> Floats:
    """A column's numbers, if a basis can be learned from them."""
    values = numbers(column_of(x))
    if np.isinf(values).any() or np.isnan(values).all():
        raise FormulaError("it needs finite values to learn from")
    return values


@stage
def _expand(basis: Polynomials | Splines, x: Value) -> Value:
    width = basis.degree if isinstance(basis, Polynomials) else basis.mixing.shape[1]
    check_limit("cells", len(x) * width, what="This basis", fix="Ask for fewer columns")
    return numbered_matrix(basis(numbers(x)))


@define("poly", learns=True, keeps_span=True)
def _poly(x: Value, degree: Value = 1.0, *, raw: Value = False) -> Value:
    values = finite(x)
    basis = Polynomials.learn(values, whole(degree, "degree", MAX_DEGREE), raw=bool(raw))
    return _expand(basis, reach=reach_of(values))


@define("bs", learns=True)
def _bs(
    x: Value,
    df: Value = None,
    knots: Value = None,
    degree: Value = 3.0,
    intercept: Value = False,
    Boundary_knots: Value = None,
    *,
    natural: bool = False,
) -> Value:
    if Boundary_knots is not None and len(listed(Boundary_knots)) != 2:
        raise FormulaError("`Boundary.knots` must be two numbers")
    if len(listed(knots)) > MAX_KNOTS:
        raise FormulaError(f"a spline takes at most {MAX_KNOTS:,} knots")
    splines = Splines.learn(
        finite(x),
        natural=natural,
        df=None if df is None else whole(df, "df", MAX_KNOTS),
        knots=None if knots is None else numbers(listed(knots)),
        degree=whole(degree, "degree", MAX_DEGREE),
        intercept=bool(intercept),
        boundary=None if Boundary_knots is None else numbers(Boundary_knots),
    )
    return _expand(splines, reach=reach_of(numbers(x)))


@define("ns", learns=True)
def _ns(
    x: Value,
    df: Value = None,
    knots: Value = None,
    intercept: Value = False,
    Boundary_knots: Value = None,
) -> Value:
    return _bs(x, df, knots, 3.0, intercept, Boundary_knots, natural=True)


@define("scale", learns=True, keeps_span=True)
def _scale(x: Value, center: Value = True, scale: Value = True, ddof: Value = 1.0) -> Value:
    values = finite(x)
    values = values[~np.isnan(values)]
    shift = values.mean() * center if isinstance(center, bool) else scalar(center, "center")
    count = max(len(values) - scalar(ddof, "ddof"), 1)
    spread = np.sqrt(np.square(values - shift).sum() / count)
    unit = (spread if scale else 1.0) if isinstance(scale, bool) else scalar(scale, "scale")
    constant = center is True and is_constant(*reach_of(values))
    if unit == 0 or (scale is True and constant):
        raise FormulaError("the values do not vary, so they cannot be scaled")
    return _rescale(shift, unit, np.abs(values - shift).max() if constant else 0.0)


define("center", learns=True, keeps_span=True)(partial(_scale, scale=False))


@stage
def _rescale(shift: float, unit: float, rounding: float, x: Value) -> Value:
    centred = numbers(x) - shift
    return Column((centred * (np.abs(centred) > rounding) if rounding else centred) / unit)
