"""The table of functions that formulas may call. Nothing else can be reached from a formula."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, overload

import numpy as np

from resamplr.core.checks import F, check_flag, shown, verb
from resamplr.core.data.columns import Column
from resamplr.core.data.reading import read_vector
from resamplr.core.errors import ArgumentError, FormulaError
from resamplr.formula.functions.values import Value, numbered_matrix

__all__ = ["formula_function"]


@dataclass(frozen=True)
class Function:
    """A function of `Value`s.

    One that `learns` depends on which rows it sees, so it sees analysis rows only. It does not
    return its result, but a stage: a constant, or a function of its first argument alone, which is
    replayed on new data. `learns` may be a test of the arguments; when that fails, the stage is
    made once from the whole table.
    `keeps_span` says that, beside an intercept, what it learns cannot change least squares' fit.
    """

    call: Callable[..., Value]
    learns: bool | Callable[..., bool] = False
    keeps_span: bool = False


FUNCTIONS: dict[str, Function] = {}


def define(
    *names: str,
    learns: bool | Callable[..., bool] = False,
    keeps_span: bool = False,
) -> Callable[[F], F]:
    """Enter a built-in function in the table."""

    def enter(call: F) -> F:
        FUNCTIONS.update(dict.fromkeys(names, Function(call, learns, keeps_span)))
        return call

    return enter


@overload
def formula_function(function: F, /, *, name: str | None = None, learns: bool = False) -> F: ...
@overload
def formula_function(*, name: str | None = None, learns: bool = False) -> Callable[[F], F]: ...
@verb
def formula_function(
    function: Any = None, /, *, name: str | None = None, learns: bool = False
) -> Any:
    """Let formulas call a function of your own. Use it as a decorator.

    The function gets each column as a NumPy array (float64 with NaN where missing, or strings with
    None), and returns a value per row, or a matrix with a row per row.

    Parameters
    ----------
    name : str, optional
        What formulas call it; by default the function's own name.
    learns : bool, default False
        Set this if a row's result depends on other rows. The function then gets the analysis rows
        alone, and returns a number, or a function to apply to its first argument on any rows.

    Examples
    --------
    >>> import numpy as np
    >>> import resamplr as rs
    >>> @rs.formula_function(learns=True)
    ... def capped(x, share=0.99):
    ...     top = np.nanquantile(x, share)
    ...     return lambda new: np.minimum(new, top)
    >>> fit = rs.linear_reg().fit("Sale_Price ~ capped(Lot_Area)", rs.datasets.ames())
    >>> fit.tidy()["term"].tolist()
    ['(Intercept)', 'capped(Lot_Area)']
    """
    if function is None:
        return partial(formula_function, name=name, learns=learns)
    name = name or getattr(function, "__name__", "")
    if not callable(function) or not name.replace(".", "_").isidentifier():
        raise ArgumentError(
            f"formula_function() needs a function with a name, not {shown(name or function)}.\n"
            "Give a lambda one with name=."
        )
    caller = _learn_with if check_flag(learns, arg="learns") else _call_rowwise
    FUNCTIONS[name] = Function(partial(caller, function), learns)
    return function


def users_functions() -> dict[str, Function]:
    """What `formula_function` has added, which a worker process does not know."""
    callers = (_learn_with, _call_rowwise)
    return {name: f for name, f in FUNCTIONS.items() if getattr(f.call, "func", None) in callers}


def _plain(value: Value) -> Any:
    if isinstance(value, Column):
        return value.labels() if value.is_nominal else value.values.copy()
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _call(function: Callable[..., Any], /, *args: Value, **kwargs: Value) -> Any:
    return function(*map(_plain, args), **{key: _plain(value) for key, value in kwargs.items()})


def _as_value(result: Any) -> Value:
    if np.ndim(result) == 0:
        return np.asarray(result).item()
    if np.ndim(result) == 2:
        return numbered_matrix(np.asarray(result, dtype=float))
    return read_vector(result, "the result")


def _replay(function: Callable[..., Any], x: Value) -> Value:
    return _as_value(_call(function, x))


def _learn_with(function: Callable[..., Any], /, *args: Value, **kwargs: Value) -> Value:
    learned = _call(function, *args, **kwargs)
    if callable(learned):
        return partial(_replay, learned)
    if np.ndim(learned):
        raise FormulaError(
            "a function that learns must return a number, or a function to apply to new rows"
        )
    return _as_value(learned)


def _call_rowwise(function: Callable[..., Any], /, *args: Value, **kwargs: Value) -> Value:
    """Call it, and try it on a few rows: if they come out differently, it would leak."""
    result = _as_value(_call(function, *args, **kwargs))
    n = max((len(v) for v in (*args, *kwargs.values()) if isinstance(v, Column)), default=0)
    if n < 2 or (isinstance(result, Column) and len(result) != n):
        return result
    for rows in (np.arange(n - 1, 0, -max(n // 7, 2)), np.array([0])):

        def cut(value: Value, rows: Any = rows) -> Value:
            return value.take(rows) if isinstance(value, Column) else value

        again = _as_value(
            _call(function, *map(cut, args), **{k: cut(v) for k, v in kwargs.items()})
        )
        if not _agree(_plain(cut(result)), _plain(again)):
            raise FormulaError(
                "its result for a row depends on other rows, "
                "so assessment rows would leak into the "
                "fit. Register it with formula_function(learns=True)"
            )
    return result


def _agree(one: Any, other: Any) -> bool:
    one, other = np.asarray(one), np.asarray(other)
    if one.dtype.kind == other.dtype.kind == "f" and one.shape == other.shape:
        return bool(np.allclose(one, other, rtol=1e-9, atol=0, equal_nan=True))
    return np.array_equal(one, other) or bool(((one != one) | np.equal(one, None)).all())  # type: ignore[call-overload]
