"""Reading a data file into the frame type that the user asks for."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, overload

from resamplr.extend.checks import check_choice
from resamplr.extend.frames import Backend, Frame, as_table, make_frame
from resamplr.extend.verbs import verb

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

    class _Loader(Protocol):
        @overload
        def __call__(self, backend: Literal["pandas"] = ...) -> pd.DataFrame: ...
        @overload
        def __call__(self, backend: Literal["polars"]) -> pl.DataFrame: ...

    def dataset(function: Callable[[Backend], Frame]) -> _Loader:
        """`verb`, for a function whose `backend` tells an editor the type of its frame."""

else:
    dataset = verb

# The wheel holds data/ inside this package; a checkout holds it at the top.
_HERE = Path(__file__).parent
_FOLDER = _HERE / "data" if (_HERE / "data").is_dir() else _HERE.parents[1] / "data"


def convert(frame: Frame, backend: Backend) -> Frame:
    """A pandas frame as the `backend`'s kind of frame."""
    if check_choice(backend, ("pandas", "polars"), arg="backend") == "pandas":
        return frame
    table = as_table(frame)
    return make_frame({name: table.column(name) for name in table.names}, backend)


def load(name: str, backend: Backend) -> Frame:
    """NAME.csv.gz, with the pandas dtypes or the lists of levels that NAME.json gives, if any."""
    import pandas as pd

    schema = _FOLDER / f"{name}.json"
    declared = json.loads(schema.read_text("utf-8")) if schema.exists() else {}
    dtypes = {
        key: pd.CategoricalDtype(kind) if isinstance(kind, list) else kind
        for key, kind in declared.items()
    }
    frame = pd.read_csv(
        _FOLDER / f"{name}.csv.gz",
        dtype=dtypes,
        keep_default_na=False,
        na_values=[""],
    )
    return convert(frame, backend)
