"""Turning what a user's function returns for each split into the columns of one frame."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import narwhals as nw
import numpy as np

from resamplr.core.arrays import Ints
from resamplr.core.checks import shown
from resamplr.core.data.frames import Values
from resamplr.core.data.reading import read_vector
from resamplr.core.data.stacking import stack
from resamplr.core.data.tables import as_table, backend_of
from resamplr.core.errors import DataError

_SCALARS = (int, float, str, np.generic, date, type(None))


def flatten(
    results: Sequence[Any], *, name: str, advice: str = ""
) -> tuple[dict[str, Values], Ints]:
    """The stacked columns, and which result each row came from. A bare value is called `name`."""
    if all(isinstance(result, _SCALARS) for result in results):
        return {name: _typed(list(results), name)}, np.arange(len(results))
    parts = [_as_columns(result, name, advice) for result in results]
    sizes = [max(map(len, part.values()), default=0) for part in parts]
    columns = {key: _typed(values, key) for key, values in stack(parts, sizes).items()}
    return columns, np.repeat(np.arange(len(parts)), sizes)


def _typed(values: Values, name: str) -> Values:
    return read_vector(values, name) if isinstance(values, list) else values


def _as_columns(result: Any, name: str, advice: str) -> dict[str, Values]:
    if backend_of(result):
        if backend_of(result) == "pandas" and any(result.index.names):
            result = result.reset_index()
        table = as_table(result, allow_empty=True)
        return {key: table.column(key) for key in table.names}
    if nw.dependencies.is_pandas_series(result) and result.index.inferred_type == "string":
        result = result.to_dict()
    columns = {
        str(key): _as_vector(value, advice)
        for key, value in (result if isinstance(result, Mapping) else {name: result}).items()
    }
    sizes = {len(values) for values in columns.values()} - {1}
    if len(sizes) > 1:
        raise DataError(f"The function returned columns of different lengths: {sorted(sizes)}.")
    size = sizes.pop() if sizes else 1
    return {
        key: values if len(values) == size else list(values) * size
        for key, values in columns.items()
    }


def _as_vector(value: Any, advice: str) -> Any:
    if isinstance(value, _SCALARS):
        return [value]
    values = (
        np.asarray(value)
        if hasattr(value, "__array__") or isinstance(value, list | tuple)
        else None
    )
    if (
        values is None
        or values.ndim > 1
        or (values.dtype == object and not all(isinstance(item, _SCALARS) for item in values.flat))
    ):
        raise DataError(
            f"The function returned {shown(value)}, which does not fit in a frame.\n"
            f"Return a number, a dict or a frame. {advice}".strip()
        )
    return values.reshape(-1)
