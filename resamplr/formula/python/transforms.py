"""NumPy's functions and formulaic's splines, as entries in the table of functions."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from resamplr.core.arrays import Array, Floats
from resamplr.core.data.columns import Column
from resamplr.core.errors import FormulaError
from resamplr.core.limits import check_limit
from resamplr.formula.functions.arithmetic import (
    aggregate,
    applied,
    elementwise,
    logical,
    unless_missing,
)
from resamplr.formula.functions.bases import MAX_DEGREE, MAX_KNOTS, finite, reach_of, whole
from resamplr.formula.functions.registry import BUILT_IN, define, stage
from resamplr.formula.functions.values import (
    Matrix,
    Value,
    listed,
    numbered_matrix,
    numbers,
    scalar,
)


def _define_numpy(name: str, call: Callable[..., Value], *, learns: bool = False) -> None:
    define(f"np.{name}", f"numpy.{name}", learns=learns)(call)


def _ufunc(function: np.ufunc, *args: Value) -> Value:
    if f"{'d' * function.nin}->d" in function.types:
        return applied(function, function.nin, *args)
    looks_at_gaps = function in (np.isnan, np.isfinite, np.isinf)
    test = function if looks_at_gaps else partial(unless_missing, function)
    return logical(np.asarray, applied(test, function.nin, *args))


def _is_real(function: np.ufunc) -> bool:
    return any(f"{'d' * function.nin}->{result}" in function.types for result in "d?")


def _bitwise(function: np.ufunc, in_r: str, *args: Value) -> Value:
    """Logic on True and False, and otherwise arithmetic on the bits of whole numbers."""
    if all(isinstance(arg, bool) or getattr(arg, "kind", "") == "logical" for arg in args):
        return BUILT_IN[in_r].call(*args)
    if any((numbers(arg) % 1 > 0).any() for arg in args):
        raise FormulaError("in Python, & | ^ and ~ need whole numbers. For a power, write **")

    def on_integers(*arrays: Array) -> Array:
        return function(*(np.nan_to_num(array).astype(np.int64) for array in arrays))

    return elementwise(partial(unless_missing, on_integers), *args)


def _round(a: Value, decimals: Value = 0.0) -> Value:
    places = int(scalar(decimals, "decimals"))
    return elementwise(lambda x: x.round(places), a)


def _clip(
    a: Value, a_min: Value = None, a_max: Value = None, *, min: Value = None, max: Value = None
) -> Value:
    low = next(end for end in (a_min, min, -math.inf) if end is not None)
    high = next(end for end in (a_max, max, math.inf) if end is not None)
    return elementwise(np.clip, a, low, high)


def _spread(function: Callable[..., float], a: Value, *, ddof: Value = 0.0) -> Value:
    return aggregate(partial(function, ddof=scalar(ddof, "ddof")), a)


def _percentile(a: Value, q: Value) -> Value:
    return BUILT_IN["quantile"].call(a, (numbers(q) / 100).tolist())


for _name, _found in vars(np).items():
    if isinstance(_found, np.ufunc) and not _found.signature and _is_real(_found):
        _define_numpy(_name, partial(_ufunc, _found))
for _name, _in_r in [
    ("bitwise_and", "&"),
    ("bitwise_or", "|"),
    ("bitwise_xor", "!="),
    ("invert", "!"),
]:
    _define_numpy(_name, partial(_bitwise, getattr(np, _name), _in_r))
for _name in ["mean", "median", "sum", "min", "max", "quantile", "std", "var"]:
    _call = (
        partial(_spread, getattr(np, _name)) if _name in ("std", "var") else BUILT_IN[_name].call
    )
    _define_numpy(_name, _call, learns=True)
    _define_numpy(f"nan{_name}", _call, learns=True)
_define_numpy("percentile", _percentile, learns=True)
_define_numpy("where", BUILT_IN["ifelse"].call)
_define_numpy("isin", BUILT_IN["%in%"].call)
_define_numpy("round", _round)
_define_numpy("clip", _clip)
define("exp2")(partial(_ufunc, np.exp2))


@define("standardize", learns=True, keeps_span=True)
def _standardize(x: Value, center: Value = True, rescale: Value = True, ddof: Value = 0.0) -> Value:
    return BUILT_IN["scale"].call(x, center, rescale, ddof)


@define("py.poly", learns=True, keeps_span=True)
def _poly(x: Value, degree: Value = 1.0, raw: Value = False) -> Value:
    powers = BUILT_IN["poly"].call(x, degree, raw=raw)
    return _numbered_from_zero(powers, reach=powers.reach) if raw else powers


@stage
def _numbered_from_zero(powers: Callable[[Value], Matrix], x: Value) -> Matrix:
    matrix = powers(x)
    return replace(matrix, suffixes=tuple(map(str, range(len(matrix.suffixes)))))


def _spline(transform: str, x: Value, df: Value, knots: Value, **options: Value) -> Value:
    """formulaic places the knots, in a dictionary that it reads again for new rows."""
    values = finite(x)
    if len(listed(knots)) > MAX_KNOTS:
        raise FormulaError(f"a spline takes at most {MAX_KNOTS:,} knots")
    options["df"] = None if df is None else whole(df, "df", MAX_KNOTS)
    options["knots"] = None if knots is None else numbers(listed(knots)).tolist()
    cells = len(values) * (options["df"] or len(listed(knots)))
    check_limit("cells", cells, what="This basis", fix="Ask for fewer columns")
    state: dict[str, Any] = {}
    width = _basis(transform, options, state, values[~np.isnan(values)]).shape[1]
    extends = options["extrapolation"] == "extend" and not transform.startswith("cyclic")
    return _their_spline(
        transform, options, state, width, reach=reach_of(values) if extends else None
    )


def _basis(transform: str, options: dict[str, Value], state: dict[str, Any], x: Floats) -> Floats:
    from formulaic import transforms

    return np.column_stack(
        list(getattr(transforms, transform)(x, _state=state, **options).values())
    )


@stage
def _their_spline(
    transform: str, options: dict[str, Value], state: dict[str, Any], width: int, x: Column
) -> Matrix:
    values = numbers(x)
    basis, present = np.full((len(values), width), np.nan), np.isfinite(values)
    basis[np.isinf(values)] = np.inf
    if present.any():
        basis[present] = _basis(transform, options, dict(state), values[present])
    return numbered_matrix(basis)


def _cubic(
    transform: str,
    x: Value,
    df: Value = None,
    knots: Value = None,
    lower_bound: Value = None,
    upper_bound: Value = None,
    constraints: Value = None,
    *,
    extrapolation: Value = "extend",
) -> Value:
    bounds = {"lower_bound": lower_bound, "upper_bound": upper_bound}
    return _spline(
        transform, x, df, knots, **bounds, constraints=constraints, extrapolation=extrapolation
    )


define("cr", "cs", learns=True)(partial(_cubic, "natural_cubic_spline"))
define("cc", learns=True)(partial(_cubic, "cyclic_cubic_spline"))


@define("py.bs", learns=True)
def _bs(
    x: Value,
    df: Value = None,
    knots: Value = None,
    degree: Value = 3.0,
    include_intercept: Value = False,
    lower_bound: Value = None,
    upper_bound: Value = None,
    extrapolation: Value = "extend",  # formulaic's "raise" would fail each fold with an extreme
) -> Value:
    if include_intercept:
        raise FormulaError("leave out `include_intercept`, and keep the formula's own intercept")
    bounds = {"lower_bound": lower_bound, "upper_bound": upper_bound}
    order = whole(degree, "degree", MAX_DEGREE)
    return _spline(
        "basis_spline", x, df, knots, **bounds, degree=order, extrapolation=extrapolation
    )
