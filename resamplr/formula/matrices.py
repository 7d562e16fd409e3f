"""The design matrix of a formula, as a frame."""

import numpy as np

from resamplr.core.checks import preview, repeats, verb
from resamplr.core.data.frames import FrameT
from resamplr.core.data.tables import as_table
from resamplr.core.errors import DataError
from resamplr.core.notes import one_warning
from resamplr.formula.encoder import FormulaEncoder
from resamplr.formula.python.translation import Formula

__all__ = ["model_matrix"]


@verb
def model_matrix(formula: Formula, data: FrameT) -> FrameT:
    """The columns that a linear model would be fitted on, as with R's ``model.matrix``.

    Rows with a missing value are left out, with a warning; the rest keep their pandas labels.
    Levels, knots and centres are learned from all of `data`, so resample the formula itself and
    not this frame.

    Parameters
    ----------
    formula : str or formulaic.Formula
        With or without an outcome, which is not among the columns.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> rs.model_matrix("~ g + np.log10(x)", pd.DataFrame({"g": ["a", "b"], "x": [1, 100]}))
       (Intercept)   gb  np.log10(x)
    0          1.0  0.0          0.0
    1          1.0  1.0          2.0
    """
    table = as_table(data)
    with one_warning():
        design = FormulaEncoder(formula, table).learn(np.arange(table.n))[1]
    if repeated := repeats(design.names):
        raise DataError(
            f"More than one column would be named {preview(repeated)}.\nRename a variable."
        )
    return table.take(design.rows).aligned(dict(zip(design.names, design.x.T, strict=True)))
