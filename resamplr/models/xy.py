"""parsnip's helpers for predictors and outcomes that are kept apart."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from resamplr.core.checks import verb
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Frame, FrameT
from resamplr.core.data.reading import read_vector
from resamplr.core.data.tables import Table, as_table, backend_of
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.interface.shared_verbs import fit
from resamplr.core.streams import Seed

__all__ = ["add_rowindex", "fit_xy"]

_OUTCOME, _WEIGHTS = ".outcome", ".case_weights"


@verb
def fit_xy(
    object: Any,
    /,
    x: Frame,
    y: ArrayLike | Frame,
    case_weights: ArrayLike | None = None,
    *,
    seed: Seed = None,
) -> Any:
    """Fit a model to a frame of predictors and a vector of outcomes, which are paired by position.

    It is ``fit("y ~ .")``, so factors get the coding that the model needs.

    Examples
    --------
    >>> import resamplr as rs
    >>> ames = rs.datasets.ames()
    >>> rs.linear_reg().fit_xy(ames[["Lot_Area"]], ames["Sale_Price"]).tidy()["term"].tolist()
    ['(Intercept)', 'Lot_Area']
    """
    table = as_table(x, arg="x")
    if backend_of(y):
        if len((outcomes := as_table(y, arg="y")).names) != 1:
            raise ArgumentError(f"`y` must be one column, not {len(outcomes.names)}.")
        y = outcomes.series(outcomes.names[0])
    name = getattr(y, "name", None)
    name = name if isinstance(name, str) and name.isidentifier() else _OUTCOME
    columns = {name: _beside(table, y, "y")}
    if name in table:
        if np.array_equal(table.column(name).values, columns[name].values, equal_nan=True):
            raise DataError(f"`x` holds the outcome {name!r} itself. Drop that column from `x`.")
        columns = {(name := _OUTCOME): columns.popitem()[1]}
    if case_weights is not None:
        columns[_WEIGHTS] = _beside(table, case_weights, "case_weights")
    weights = None if case_weights is None else _WEIGHTS
    return fit(object, f"`{name}` ~ .", table.beside(columns), case_weights=weights, seed=seed)


def _beside(table: Table, values: ArrayLike, arg: str) -> Column:
    if len(column := read_vector(values, arg)) != table.n:
        raise DataError(
            f"`x` has {table.n:,} rows, but `{arg}` has {len(column):,} values. Give one for each."
        )
    return column


@verb
def add_rowindex(x: FrameT, /) -> FrameT:
    """A frame with each row's position as a last column, `.row`, as in `collect_predictions`.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.add_rowindex(rs.datasets.penguins())[".row"].tolist()[:3]
    [0, 1, 2]
    """
    table = as_table(x, arg="x", allow_empty=True)
    rows = np.arange(table.n)
    if table.backend == "pandas":
        return table.native.assign(**{".row": rows})
    return table.native.with_columns(table.frame({".row": rows}))
