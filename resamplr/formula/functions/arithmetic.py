"""Operators, mathematical functions and aggregates, as R defines them."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from resamplr.core.arrays import Array, quantiles
from resamplr.core.checks import plural, preview
from resamplr.core.data.columns import SECONDS_PER_DAY, Column, text_column
from resamplr.core.data.frames import make_frame
from resamplr.core.data.levels import collation_key
from resamplr.core.data.reading import read_series
from resamplr.core.errors import FormulaError
from resamplr.core.notes import note
from resamplr.formula.functions.registry import define, stage
from resamplr.formula.functions.values import (
    Matrix,
    Value,
    check_recycling,
    column_of,
    is_text,
    labels_of,
    listed,
    numbers,
    scalar,
    spread,
)

_LONGEST_SEQUENCE = 10_000


def elementwise(function: Callable[..., Array], *args: Value) -> Value:
    """A function of arrays, applied to columns and constants."""
    rowwise = check_recycling(*args)
    result = function(*map(numbers, args))
    return Column(np.asarray(result, dtype=float)) if rowwise else np.asarray(result).tolist()


def logical(function: Callable[..., Array], *args: Value) -> Value:
    """`elementwise`, for a function that gives True, False or NaN."""
    result = elementwise(function, *args)
    if isinstance(result, Column):
        return Column(result.values, "logical")
    return result if isinstance(result, list) or result != result else bool(result)


def unless_missing(function: Callable[..., Array], *arrays: Array) -> Array:
    """The function's result, but NaN wherever an argument is."""
    return np.where(reduce(operator.or_, map(np.isnan, arrays)), np.nan, function(*arrays))


def applied(function: Callable[..., Array], count: int, *args: Value) -> Value:
    """`elementwise`, for a function that would take a further argument as where to write."""
    if len(args) != count:
        raise FormulaError(f"it takes {plural(count, 'argument')}, not {len(args)}")
    return elementwise(function, *args)


def _special(name: str, x: Array) -> Array:
    import scipy.special

    return getattr(scipy.special, name)(x)


_TRIGONOMETRY = ["sin", "cos", "tan", "sinh", "cosh", "tanh"]
_AS_IN_NUMPY = ["abs", "sqrt", "exp", "expm1", "log2", "log10", "log1p", "floor", "trunc", "sign"]
_UNARY = {name: getattr(np, name) for name in _AS_IN_NUMPY + _TRIGONOMETRY} | {"ceiling": np.ceil}
_UNARY |= {f"a{name}": getattr(np, f"arc{name}") for name in _TRIGONOMETRY}
_SPECIAL = {"gamma": "gamma", "lgamma": "gammaln", "digamma": "digamma", "factorial": "factorial"}
_SPECIAL |= {"plogis": "expit", "qlogis": "logit", "pnorm": "ndtr", "qnorm": "ndtri"}
_UNARY |= {name: partial(_special, theirs) for name, theirs in _SPECIAL.items()}
_BINARY = {
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
    "atan2": np.arctan2,
}
for _count, _table in ((1, _UNARY), (2, _BINARY)):
    for _name, _function in _table.items():
        define(_name)(partial(applied, _function, _count))


def _shift(function: Callable[..., Array], x: Value, y: Value = None) -> Value:
    if y is None:
        return elementwise(function, 0.0, x)
    kinds = [value.kind for value in (x, y) if isinstance(value, Column)]
    if set(kinds) == {"date", "datetime"}:
        x, y = x.conform("datetime", "x"), y.conform("datetime", "y")
    return elementwise(function, x, y)


define("+")(partial(_shift, np.add))
define("-")(partial(_shift, np.subtract))


@define("I", "offset", "identity")
def _identity(x: Value) -> Value:
    return x


@define("log")
def _log(x: Value, base: Value = None) -> Value:
    if base is None:
        return elementwise(np.log, x)
    exact = {2.0: np.log2, 10.0: np.log10}.get(base if isinstance(base, float) else 0.0)
    return (
        elementwise(exact, x) if exact else elementwise(lambda a, b: np.log(a) / np.log(b), x, base)
    )


@define("round")
def _round(x: Value, digits: Value = 0.0) -> Value:
    return elementwise(
        partial(_round_as_r, digits=int(np.clip(scalar(digits, "digits"), -300, 300))), x
    )


def _round_as_r(x: Array, digits: int) -> Array:
    """The nearer of the two decimal neighbours as doubles, and the even one on a tie."""
    scale, size = 10.0**digits, np.abs(x)
    steps = np.floor(size * scale)
    down, up = steps / scale, np.ceil(size * scale) / scale
    rise = (up - size < size - down) | ((up - size == size - down) & (steps % 2 == 1))
    return np.where(size * scale < 1e15, np.copysign(np.where(rise, up, down), x), x)


def _parallel(keep: np.ufunc, skip: np.ufunc, *args: Value, na_rm: Value = False) -> Value:
    return elementwise(lambda *arrays: reduce(skip if na_rm else keep, arrays), *args)


define("pmin")(partial(_parallel, np.minimum, np.fmin))
define("pmax")(partial(_parallel, np.maximum, np.fmax))


@define("!")
def _not(x: Value) -> Value:
    return logical(partial(unless_missing, np.logical_not), x)


@define("&")
def _and(x: Value, y: Value) -> Value:
    def both(a: Array, b: Array) -> Array:
        return np.where((a == 0) | (b == 0), 0, unless_missing(np.logical_and, a, b))

    return logical(both, x, y)


@define("|", "||")
def _or(x: Value, y: Value) -> Value:
    return _not(_and(_not(x), _not(y)))


@define("as.logical")
def _as_logical(x: Value) -> Value:
    return _not(_not(x))


def _ordering(x: Value, y: Value) -> Column | None:
    """The side whose levels say what is greater, if either's do."""
    factors = (side for side in (x, y) if isinstance(side, Column) and side.is_nominal)
    return next((side for side in factors if side.declared or side.kind == "ordered"), None)


def _orders_found_levels(x: Value, y: Value) -> bool:
    factor = _ordering(x, y)
    return factor is not None and not factor.declared


def _order(test: str, x: Value, y: Value) -> Value:
    """Settle the order of the levels, which new data may hold as plain text."""
    factor = _ordering(x, y)
    if factor is None:
        return _ordered(test, ())
    levels = (factor if factor.declared else factor.drop_unused()).levels
    constants = [label for v in (x, y) if not isinstance(v, Column) for label in labels_of(v)]
    if strays := [label for label in constants if label not in factor.levels]:
        raise FormulaError(f"{preview(strays)} is not among the levels {preview(levels)}")
    return _ordered(test, tuple(level for level in factor.levels if level in {*levels, *constants}))


def _compare(test: str, order: tuple[str, ...], x: Value, y: Value) -> Value:
    check_recycling(x, y)
    x, y = _as_time_of(x, y), _as_time_of(y, x)
    if is_text(x) or is_text(y):
        x, y = _ranks(x, y, order, ordering=test not in ("eq", "ne"))
    elif int in (type(x), type(y)):  # Python compares a long integer with a float exactly
        a, b = (v if type(v) is int else numbers(v).astype(object) for v in (x, y))
        sign = np.greater(a, b, dtype=object) * 1.0 - np.less(a, b, dtype=object)
        x, y = elementwise(partial(unless_missing, lambda *_: sign), x, y), 0.0
    return logical(partial(unless_missing, getattr(operator, test)), x, y)


_ordered = stage(_compare)


def _as_time_of(value: Value, other: Value) -> Value:
    """A date or time, as text or as a column, in the units of the `other` column."""
    if not (isinstance(other, Column) and other.kind in ("date", "datetime")):
        return value
    if isinstance(value, Column):
        return value.conform("datetime", "x") if value.kind == "date" else value
    if not isinstance(value, str):
        return value
    import pandas as pd

    seconds = pd.Timestamp(np.datetime64(value), tz=other.zone).timestamp()
    return seconds / SECONDS_PER_DAY if other.kind == "date" else seconds


def _ranks(x: Value, y: Value, order: Sequence[str], *, ordering: bool) -> tuple[Value, Value]:
    """Two values, one textual, as numbers that compare as their labels do."""
    n = max((len(value) for value in (x, y) if isinstance(value, Column)), default=1)
    sides = [spread(str(v) if type(v) is int else v, n).as_factor() for v in (x, y)]
    levels = list(dict.fromkeys(sides[0].levels + sides[1].levels))
    if order:
        held = {level for side in sides for level in side.drop_unused().levels}
        if strays := sorted(held - set(order)):
            note(
                f"{preview(strays)} is not among the ordered levels {preview(order)}, "
                "so a comparison with it is missing.",
                location="preprocessor",
            )
        levels = list(order)
    elif ordering and _are_long_integers(levels):
        levels.sort(key=int)
    elif ordering:
        if not (is_text(x) and is_text(y)):
            numbers(x), numbers(y)
        levels.sort(key=collation_key)
    codes = (side.recode(levels).values for side in sides)
    x, y = (Column(np.where(ranks < 0, np.nan, ranks)) for ranks in codes)
    return x, y


def _are_long_integers(labels: Sequence[str]) -> bool:
    """Integers that floats would merge are held as text."""
    digits = [label.removeprefix("-") for label in labels]
    return all(map(str.isdecimal, digits)) and any(int(text[:20]) >= 2**53 for text in digits)


define("==")(partial(_compare, "eq", ()))
define("!=")(partial(_compare, "ne", ()))
for _name, _test in {"<": "lt", "<=": "le", ">": "gt", ">=": "ge"}.items():
    define(_name, learns=_orders_found_levels)(partial(_order, _test))


@define("%in%")
def _among(x: Value, table: Value) -> Value:
    column = column_of(x)
    if column.is_nominal or is_text(table):
        factor, wanted = column.as_factor(), set(labels_of(table))
        found = np.array([level in wanted for level in factor.levels] + [False])[factor.values]
    else:
        found = np.isin(column.values, [item for item in listed(table) if float(item) == item])
    if any(item != item for item in listed(table)):
        found |= column.missing()
    return Column(found.astype(float), "logical")


@define("is.na")
def _is_na(x: Value) -> Value:
    return Column(column_of(x).missing().astype(float), "logical")


@define("ifelse", "if_else")
def _ifelse(test: Value, yes: Value, no: Value) -> Value:
    check_recycling(test, yes, no)
    condition = numbers(column_of(test))
    sides = [spread(value, len(condition)) for value in (yes, no)]
    if any(side.is_nominal for side in sides):
        sides = [side.as_factor() for side in sides]
        levels = text_column(sides[0].levels + sides[1].levels).levels
        codes = np.where(condition != 0, *(side.recode(levels).values for side in sides))
        return Column(np.where(np.isnan(condition), -1, codes), "text", levels)
    chosen = np.where(np.isnan(condition), np.nan, np.where(condition != 0, *map(numbers, sides)))
    both = all(
        side.kind == "logical" or value != value
        for side, value in zip(sides, (yes, no), strict=True)
    )
    return Column(chosen, "logical" if both else "number")


@define("case_when")
def _case_when(*sides: Value, _default: Value = math.nan) -> Value:
    """The parser gives each `test ~ value` as two arguments. A missing test does not hold."""
    n = max((len(side) for side in sides if isinstance(side, Column)), default=0)
    if len(sides) % 2 or not any(isinstance(side, Column) for side in sides):
        raise FormulaError(
            'write it as case_when(x > 1 ~ "high", x > 0 ~ "low", .default = "none")'
        )
    result = _default
    for test, value in zip(sides[-2::-2], sides[::-2], strict=True):
        holds = Column(np.nan_to_num(numbers(spread(test, n))), "logical")
        result = value if test is True else _ifelse(holds, value, result)
    return result


@define("c")
def _combine(*args: Value) -> Value:
    return [item for arg in args for item in listed(arg)]


@define("seq", ":")
def _sequence(start: Value, to: Value, by: Value = None, length_out: Value = None) -> Value:
    first, last = scalar(start, "from"), scalar(to, "to")
    step = math.copysign(1, last - first) if by is None else scalar(by, "by")
    count = (
        math.floor((last - first) / step + 1e-10) + 1
        if length_out is None
        else int(scalar(length_out, "length.out"))
    )
    if not 0 < count <= _LONGEST_SEQUENCE:
        raise FormulaError(
            f"a sequence must have from 1 to {_LONGEST_SEQUENCE:,} values, not {count:,}"
        )
    return (
        first + step * np.arange(count) if length_out is None else np.linspace(first, last, count)
    ).tolist()


@define("cbind")
def _cbind(*args: Value, **named: Value) -> Value:
    columns = [numbers(column_of(value)) for value in (*args, *named.values())]
    return Matrix(np.column_stack(columns), suffixes=("",) * len(args) + tuple(named))


@define("as.Date")
def _as_date(x: Value) -> Value:
    if isinstance(x, str):
        return float(np.datetime64(x, "D").astype(int))
    column = column_of(x)
    if column.is_nominal:
        days = np.array([*column.levels, "NaT"], dtype="datetime64[D]")
        return Column(np.where(np.isnat(days), np.nan, days.astype(float))[column.values], "date")
    if column.kind != "datetime":
        return Column(np.floor(column.values), "date")
    local = make_frame({"x": column}, "pandas")["x"].dt.tz_localize(None).dt.normalize()
    return read_series(local, "x")


def aggregate(function: Callable[[Array], Any], x: Value, *, na_rm: Value = True) -> Value:
    """One number from the values that are not missing."""
    values = np.atleast_1d(numbers(x))
    values = values[~np.isnan(values)]
    return float(function(values)) if len(values) else math.nan


def _mad(x: Array) -> float:
    return 1.4826 * np.median(np.abs(x - np.median(x)))


def _iqr(x: Array) -> float:
    return np.diff(quantiles(x, np.array([0.25, 0.75])))[0]


_AGGREGATES: dict[str, Callable[[Array], Any]] = {
    "mean": np.mean,
    "median": np.median,
    "sum": np.sum,
    "min": np.min,
    "max": np.max,
    "sd": partial(np.std, ddof=1),
    "var": partial(np.var, ddof=1),
    "mad": _mad,
    "IQR": _iqr,
}
for _name, _function in _AGGREGATES.items():
    define(_name, learns=True)(partial(aggregate, _function))


@define("quantile", learns=True)
def _quantile(x: Value, probs: Value = (0, 0.25, 0.5, 0.75, 1), na_rm: Value = True) -> Value:
    shares = np.atleast_1d(numbers(list(probs) if isinstance(probs, tuple) else listed(probs)))
    if not ((shares >= 0) & (shares <= 1)).all():
        raise FormulaError("`probs` must be from 0 to 1")
    found = quantiles(numbers(column_of(x)), shares).tolist()
    return found[0] if len(found) == 1 else found
