"""The values of one parameter, which may be any objects: their order, and their flat labels."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np

from resamplr.core.checks import is_number, plural, shown
from resamplr.core.data.frames import Backend, Frame, make_frame
from resamplr.core.data.tables import Table, as_table, backend_of
from resamplr.core.errors import ArgumentError
from resamplr.core.limits import check_limit

_LONGEST_LABEL = 60

Parameters: TypeAlias = Frame | Mapping[str, Any]
"""Chosen values: the rows of a frame, or a dict by id."""


def check_grid_size(size: int, splits: int = 1) -> None:
    """Refuse a grid of absurdly many candidates before any is built."""
    check_limit(
        "resamples",
        size * splits,
        what=f"A search of {plural(size, 'candidate')}",
        fix="Use fewer values, or grid_space_filling()",
    )


def native(value: Any) -> Any:
    """A NumPy scalar as Python's own, and anything else as it is."""
    return value.item() if isinstance(value, np.generic) else value


def identity(value: Any) -> Any:
    """What equal values share. 1 and 1.0 differ, as they do to scikit-learn."""
    try:
        hash(value)
    except TypeError:
        import joblib

        return joblib.hash(value)
    return type(value), value


def ranks(values: Sequence[Any]) -> list[int]:
    """Each value's place among the distinct ones: by size if they have one, else as they came."""
    keys = [identity(value) for value in values]
    distinct = dict(zip(keys, values, strict=True))
    order = sorted(distinct, key=distinct.__getitem__) if is_flat(values) else distinct
    place = {key: k for k, key in enumerate(order)}
    return [place[key] for key in keys]


def is_flat(values: Sequence[Any]) -> bool:
    """Whether the values make an ordinary column: all numbers, all flags or all text."""
    return all(map(is_number, values)) or any(
        all(isinstance(value, kind) for value in values) for kind in (bool, str)
    )


def labels(values: Sequence[Any]) -> list[Any]:
    """The values if they are flat, and otherwise a short text that tells each from the others."""
    if is_flat(values):
        return list(values)
    places, seen, texts = ranks(values), Counter[str](), {}
    for place, value in dict(zip(places, values, strict=True)).items():
        text = _text(value)
        seen[text] += 1
        texts[place] = text if seen[text] == 1 else f"{text} #{seen[text]}"
    return [texts[place] for place in places]


def values_frame(columns: Mapping[str, list[Any]], backend: Backend) -> Frame:
    """A frame that gives back the very values that it was given, as objects if need be."""
    kept = {k: v for k, v in columns.items() if not is_flat(v) or len(set(map(type, v))) > 1}
    frame = make_frame({k: [0] * len(v) if k in kept else v for k, v in columns.items()}, backend)
    if backend == "pandas":
        import pandas as pd

        for name, values in kept.items():
            frame[name] = pd.Series(values, dtype=object)
        return frame
    import polars as pl

    return frame.with_columns(pl.Series(k, v, dtype=pl.Object) for k, v in kept.items())


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else getattr(value, "__name__", None) or repr(value)
    text = " ".join(re.sub(r" at 0x[0-9a-fA-F]+", "", text).split())
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 3] + "..."


def cells(table: Table, name: str) -> list[Any]:
    """A column's own values, with None for each that is missing."""
    series = table.series(name)
    if table.backend == "pandas":
        series = series.astype(object).where(series.notna(), None)
    return [None if isinstance(v, float) and v != v else native(v) for v in series.to_list()]


def chosen_rows(parameters: Parameters) -> list[dict[str, Any]]:
    """The rows of a `parameters` argument, each as values by id."""
    if nw.dependencies.is_pandas_series(parameters):
        parameters = parameters.to_dict()
    if isinstance(parameters, Mapping):
        return [{str(id): native(value) for id, value in parameters.items()}]
    if not backend_of(parameters):
        hint = " Call select_best() on them." if hasattr(parameters, "ledger") else ""
        raise ArgumentError(
            f"`parameters` must be one row, as from select_best(), or a dict, "
            f"not {shown(parameters)}.{hint}"
        )
    table = as_table(parameters, arg="parameters")
    rows = zip(*(cells(table, id) for id in table.names), strict=True)
    return [dict(zip(table.names, row, strict=True)) for row in rows]


def one_row(parameters: Parameters) -> dict[str, Any]:
    """`chosen_rows`, where there must be just one."""
    if len(rows := chosen_rows(parameters)) > 1:
        raise ArgumentError(
            f"`parameters` has {plural(len(rows), 'row')}.\nGive one, as from select_best()."
        )
    return rows[0]
