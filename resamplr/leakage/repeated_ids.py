"""Finding an id that nobody declared, whose rows share what the predictors cannot explain."""

import math
import re
from collections.abc import Iterator, Mapping

import numpy as np
from scipy import special

from resamplr.core.arrays import Floats, Ints
from resamplr.core.data.columns import Column
from resamplr.core.least_squares import least_squares
from resamplr.core.threads import blas_for
from resamplr.leakage.variables import Variables

_NAMED_ID = re.compile(r"(^|[^a-zA-Z])[iI][dD]$|[a-z]I[dD]$|^[iI][dD][^a-zA-Z]")
_LEVELS = (15, 60)
_FEWEST_NAMED = 5
_ROWS_OF_A_PREDICTOR = 8
_LEAST_CORRELATION = 0.1
_FALSE_ALARMS = 0.001
_ROWS, _WIDTH, _CLASSES, _KNOTS = 20_000, 200, 10, 10


def repeated_ids(
    columns: Mapping[str, Column], variables: Variables, distinct: Ints
) -> Iterator[tuple[str, Ints]]:
    """The name and the codes of each such column. `distinct` has the rows that are not copies."""
    y, used = variables.y, {*variables.predictors, *variables.behind}
    if y is None or y.values.ndim > 1:
        return
    suspects = {
        name: codes
        for name, column in columns.items()
        if name not in variables.outcomes
        and (codes := _codes_if_like_an_id(name, column, name in used)) is not None
    }
    distinct = distinct[~y.missing()[distinct]]
    for name, codes in suspects.items():
        rows = distinct[codes[distinct] >= 0]
        rows = rows[codes[rows] % max(-(-len(rows) // _ROWS), 1) == 0]  # whole ids, if too many
        if len(rows) < 2 * _FEWEST_NAMED:
            continue
        x = [x for key, x in variables.matrices(rows) if not _comes_from(key, name, variables)]
        if columns[name].is_numeric:  # a smooth effect is that of a measurement, such as age
            x.insert(0, _smooth_basis(columns[name].values[rows]))
        residuals = _residuals(y.take(rows), x)
        rarely = _FALSE_ALARMS / (len(suspects) * max(len(residuals), 1))
        if any(_alike(values, codes[rows], rarely) for values in residuals):
            yield name, codes


def _codes_if_like_an_id(name: str, column: Column, in_model: bool) -> Ints | None:
    """An id has many values with a few rows each, where a category has a few with many rows.

    More is asked of a predictor, whose effect is meant; less of a column that is called an id.
    """
    named, known = bool(_NAMED_ID.search(name)), ~column.missing()
    if not column.is_nominal and (
        not column.is_numeric or (in_model and not named) or (column.values[known] % 1).any()
    ):
        return None
    codes = np.full(len(column), -1)
    _, codes[known], sizes = np.unique(
        column.values[known], return_inverse=True, return_counts=True
    )
    n, repeated = sizes.sum(), sizes[sizes > 1]
    if named:
        return codes if len(repeated) >= _FEWEST_NAMED else None
    fewest = np.clip(math.sqrt(n), *_LEVELS)
    if in_model:
        fewest = max(2 * _LEVELS[0], n / _ROWS_OF_A_PREDICTOR)
    if len(sizes) < fewest or len(repeated) < _LEVELS[0]:
        return None
    return None if column.is_numeric and _lumpy(sizes) else codes


def _lumpy(sizes: Ints) -> bool:
    """Whether rows crowd into some ordered values, or seldom share one, as in a measurement."""
    fifths = np.array([part.mean() for part in np.array_split(sizes, 5)])
    return fifths.max() > 2 * fifths.min() or sizes.mean() < 2


def _comes_from(key: str, name: str, variables: Variables) -> bool:
    """Whether a predictor is the column itself, or a term or a dummy made of it."""
    return key == name or (name in variables.behind and name in key)


def _smooth_basis(values: Floats) -> Floats:
    distinct = np.unique(values)
    knots = np.quantile(distinct, np.linspace(0, 1, min(len(distinct) // 8, _KNOTS) + 2))
    return np.column_stack([np.interp(values, knots, peak) for peak in np.eye(len(knots))[1:]])


def _residuals(y: Column, parts: list[Floats]) -> list[Floats]:
    """From least squares, for the outcome or for each of its commonest classes."""
    x = np.hstack([np.ones((len(y), 1)), *parts])[:, : min(len(y) // 4, _WIDTH)]
    known = np.isfinite(x)
    x = np.where(known, x, x.sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1))
    outcomes = [y.values]
    if y.is_nominal:
        outcomes = [1.0 * (y.values == code) for code in np.argsort(-y.counts())[:_CLASSES]]
    with blas_for(0):
        found = [(v, v - x @ least_squares(x, v).coefficients) for v in outcomes if np.ptp(v)]
    return [left for v, left in found if left.std() > 1e-6 * v.std()]


def _alike(residuals: Floats, codes: Ints, rarely: float) -> bool:
    """Whether pairs of rows with one id have correlated residuals, by a margin and beyond chance.

    The spread comes from the pairs' own squares, so a rare class or an outlier cannot pass alone.
    """
    sizes, first, second, fourth = (np.bincount(codes, residuals**k) for k in (0, 1, 2, 4))
    share, df = np.where(sizes > 1, 1 / np.maximum(sizes - 1, 1), 0), np.count_nonzero(sizes > 1)
    pairs = (first**2 - second) @ share
    spread = 2 * (second**2 - fourth) @ share**2
    if spread <= 0 or pairs < _LEAST_CORRELATION * second[sizes > 1].sum():
        return False
    return special.chdtrc(df, df + pairs * np.sqrt(2 * df / spread)) < rarely
