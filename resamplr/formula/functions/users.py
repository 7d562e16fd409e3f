"""Users' own functions, which never get rows together unless those are analysis rows."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, overload

import numpy as np

from resamplr.core.checks import F, check_flag, shown, verb
from resamplr.core.data.columns import Column
from resamplr.core.data.reading import read_vector
from resamplr.core.errors import ArgumentError, FormulaError
from resamplr.core.notes import gathering
from resamplr.formula.functions.registry import FUNCTIONS, Function, Stage, stage
from resamplr.formula.functions.values import Value, numbered_matrix

__all__ = ["formula_function"]

_Call = Callable[..., Any]
_TRIAL = np.append(np.cos(np.arange(60)) + np.pi, [1e6 / 7, 1e-6 / 7])
"""Made-up rows, with outliers, on which to see whether a function treats each row by itself."""


class Learned(NamedTuple):
    """A user's stage, and its value on the analysis rows, which it may see all at once."""

    stage: Stage
    value: Value


@overload
def formula_function(function: F, /, *, name: str | None = None, learns: bool = False) -> F: ...
@overload
def formula_function(*, name: str | None = None, learns: bool = False) -> Callable[[F], F]: ...
@verb
def formula_function(
    function: Callable[..., Any] | None = None, /, *, name: str | None = None, learns: bool = False
) -> Callable[..., Any]:
    """Let formulas call a function of your own. Use it as a decorator.

    The function gets each column as a NumPy array (float64 with NaN where missing, or strings with
    None), and returns a value per row, or a matrix with a row per row. It is called on one row at a
    time, once for each distinct row, so that no row can touch another. That takes a few seconds for
    a million rows; a NumPy or SciPy ufunc gets them all at once.

    Parameters
    ----------
    name : str, optional
        What formulas call it; by default the function's own name.
    learns : bool, default False
        Set this if a row's result depends on other rows. The function then gets the analysis rows
        alone, and returns a number, or a function to apply to its first argument. That one gets
        each new row by itself.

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
    caller = _learn_with if check_flag(learns, arg="learns") else _call_checked
    FUNCTIONS[name] = Function(partial(caller, function), learns)
    return function


def _learn_with(function: _Call, /, *args: Value, **kwargs: Value) -> Value:
    learned = _call(function, *args, **kwargs)
    if callable(learned):
        x = kwargs.get("x", [*args, *kwargs.values()][0])
        _check_rowwise(learned, x)
        return Learned(_users_stage(learned), _as_value(_call(learned, x)))
    if np.ndim(learned):
        raise FormulaError(
            "a function that learns must return a number, or a function to apply to new rows"
        )
    return _as_value(learned)


@stage
def _users_stage(function: _Call, x: Value) -> Value:
    return _row_by_row(function, x)


def _call_checked(function: _Call, /, *args: Value, **kwargs: Value) -> Value:
    _check_rowwise(function, *args, **kwargs)
    return _row_by_row(function, *args, **kwargs)


def _row_by_row(function: _Call, /, *args: Value, **kwargs: Value) -> Value:
    given = [*args, *kwargs.values()]
    columns = {i: value for i, value in enumerate(given) if isinstance(value, Column)}
    if isinstance(function, np.ufunc) or not any(map(len, columns.values())):
        return _as_value(_call(function, *args, **kwargs))
    keys = np.column_stack([column.values.astype(float) for column in columns.values()])
    keys = np.ascontiguousarray(keys).view(f"V{8 * keys.shape[1]}").ravel()
    _, distinct, inverse = np.unique(keys, return_index=True, return_inverse=True)
    current, count, results = [_plain(value) for value in given], len(args), []
    arrays = {i: current[i] for i in columns}
    for row in distinct.tolist():
        for i, array in arrays.items():
            current[i] = array[row : row + 1].copy()  # a view would lead back to the other rows
        named = dict(zip(kwargs, current[count:], strict=True)) if kwargs else kwargs
        results.append(function(*current[:count], **named))
    joined = _as_value(_joined(results))
    if len(joined) != len(distinct):
        raise FormulaError("it must give one value for each row")
    return joined.take(inverse)


def _joined(results: list[Any]) -> Any:
    if str(getattr(results[0], "dtype", "")) == "category":
        from pandas.api.types import union_categoricals

        return union_categoricals(results, sort_categories=len({r.dtype for r in results}) > 1)
    arrays = [r if type(r) is np.ndarray and r.ndim else np.atleast_1d(r) for r in results]
    kinds = {array.dtype.kind for array in arrays}
    return np.concatenate(arrays, dtype=object if "U" in kinds else None)


def _check_rowwise(function: _Call, /, *args: Value, **kwargs: Value) -> None:
    """Refuse a function that was plainly written to see other rows: alone, a row would mislead."""
    generator = np.random.default_rng(0)

    def made_up(value: Value) -> Value:
        if not isinstance(value, Column):
            return value
        if value.is_nominal:
            return Column(generator.choice(2, len(_TRIAL)), "text", ("one", "other"))
        return Column(generator.permutation(_TRIAL))

    args, kwargs = tuple(map(made_up, args)), {key: made_up(v) for key, v in kwargs.items()}
    with gathering():
        try:
            alone = np.asarray(_plain(_row_by_row(function, *args, **kwargs)))
            together = np.asarray(_plain(_as_value(_call(function, *args, **kwargs))))
        except Exception:  # it is no fault to refuse values that are not in the data
            return
    if alone.shape == together.shape and (
        np.allclose(alone, together, rtol=1e-7, equal_nan=True)
        if alone.dtype.kind == together.dtype.kind == "f"
        else np.array_equal(alone, together)
    ):
        return
    raise FormulaError(
        "its result for a row depends on other rows. Register it with "
        "formula_function(learns=True), and return a function that treats each row by itself"
    )


def _call(function: _Call, /, *args: Value, **kwargs: Value) -> Any:
    return function(*map(_plain, args), **{key: _plain(value) for key, value in kwargs.items()})


def _plain(value: Value) -> Any:
    if isinstance(value, Column):
        return value.labels() if value.is_nominal else value.values.copy()
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _as_value(result: Any) -> Value:
    if np.ndim(result) == 0:
        return np.asarray(result).item()
    if np.ndim(result) == 2:
        return numbered_matrix(np.asarray(result, dtype=float))
    return read_vector(result, "the result")
