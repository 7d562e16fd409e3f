"""Steps that remove columns."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Unpack

import numpy as np

from resamplr.core.arrays import Floats, group_rows
from resamplr.core.checks import check_column, check_number, preview
from resamplr.core.data.columns import Column
from resamplr.core.errors import DataError
from resamplr.core.least_squares import drop_aliased, triangle
from resamplr.core.limits import check_limit
from resamplr.core.notes import note
from resamplr.core.threads import blas_for
from resamplr.recipes.arguments import Checked, Common, Label, Share, Size, one_of
from resamplr.recipes.data import Data, SparseColumn, is_flat
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Depends, Learned, listing
from resamplr.recipes.selectors import Selection
from resamplr.recipes.steps.scaling import covariance

__all__ = ["step_corr", "step_lincomb", "step_nzv", "step_rm", "step_zv"]

_Use = Annotated[str, one_of("pairwise.complete.obs", "complete.obs", "everything")]


@declare(depends="nothing", rewrites=False)
def step_rm(data: Data, /, *columns: Selection, **_: Unpack[Common]) -> Learned:
    """Remove columns.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_rm(rs.ends_with("_mm")).prep().summary()["variable"].tolist()
    ['species', 'island', 'body_mass_g', 'sex']
    """
    return _removing(columns)


@declare(depends="span", rewrites=False)
def step_zv(
    data: Data, /, *columns: Selection, group: Label | None = None, **_: Unpack[Common]
) -> Learned:
    """Remove columns that hold at most one value: overall, or within any level of `group`.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_zv(rs.all_predictors(), group="species").prep().tidy(1)["terms"].tolist()
    ['island']
    """
    if group is None:
        return _removing([name for name in columns if _constant(data[name])])
    labels = data[check_column(group, data.columns, arg="group")].as_factor()
    parts = [
        rows for rows in group_rows(labels.values + 1, len(labels.levels) + 1)[1:] if len(rows)
    ]
    flat = [
        name
        for name in columns
        if name != group and any(_constant(data[name].take(rows)) for rows in parts)
    ]
    return _removing(flat, "rows")


@declare(rewrites=False)
def step_nzv(
    data: Data,
    /,
    *columns: Selection,
    freq_cut: Size = 95 / 5,
    unique_cut: Annotated[float, Checked(partial(check_number, minimum=0, maximum=100))] = 10,
    **_: Unpack[Common],
) -> Learned:
    """Remove columns that hardly vary.

    A column goes if it is constant; or if its commonest value is over `freq_cut` times as common
    as the next, and its distinct values number at most `unique_cut` percent of the rows.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_nzv(rs.all_predictors(), freq_cut=1.3).prep().tidy(1)["terms"].tolist()
    ['island']
    """

    def sparse(name: str) -> bool:
        if data[name].is_nominal:
            counts = data.counts(name)
        else:
            known = ~data[name].missing()
            values = data[name].values[known]
            counts = (
                np.unique(values, return_counts=True)[1]
                if data.weights is None
                else np.bincount(np.unique(values, return_inverse=True)[1], data.weights[known])
            )
        counts = np.sort(counts[counts > 0])
        return len(counts) < 2 or (
            counts[-1] / counts[-2] > freq_cut and 100 * len(counts) / len(data) <= unique_cut
        )

    return _removing([name for name in columns if sparse(name)])


@declare("numeric", rewrites=False)
def step_corr(
    data: Data,
    /,
    *columns: Selection,
    threshold: Share = 0.9,
    use: _Use = "pairwise.complete.obs",
    method: Annotated[str, one_of("pearson", "spearman", "kendall")] = "pearson",
    **_: Unpack[Common],
) -> Learned:
    """Of each pair correlated beyond `threshold`, remove the one more correlated with the rest.

    Parameters
    ----------
    use : {"pairwise.complete.obs", "complete.obs", "everything"}
        Which rows count where values are missing, as in R's cor. With frequency weights,
        Pearson's correlation takes the complete rows, and the other two ignore the weights.
    method : {"pearson", "spearman", "kendall"}

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_corr(rs.all_numeric(), threshold=0.8).prep().tidy(1)["terms"].tolist()
    ['flipper_length_mm']
    """
    if len(columns) < 2:
        return _removing([])
    check_limit("cells", len(columns) ** 2, what="The correlations", fix="Choose fewer columns")
    strength = np.abs(_correlations(data.matrix(columns), data.weights, use, method))
    np.fill_diagonal(strength, 1)
    if (gaps := np.isnan(strength).sum(axis=0)).any():
        worst = [columns[j] for j in np.flatnonzero(gaps == gaps.max())]
        note(
            f"step_corr() counts undefined correlations as 0, as for {preview(worst)}.",
            location="preprocessor",
        )
        strength = np.nan_to_num(strength)
    average = strength.mean(axis=0).round(13)  # copies of a column must tie
    later, earlier = np.nonzero(np.tril(strength, -1) > threshold)
    drop_later = average[later] > average[earlier]
    removed = dict.fromkeys([*later[drop_later].tolist(), *earlier[~drop_later].tolist()])
    return _removing([columns[j] for j in removed])


@declare("numeric", rewrites=False)
def step_lincomb(data: Data, /, *columns: Selection, **_: Unpack[Common]) -> Learned:
    """Remove each column that is, on the complete rows, a linear combination of earlier ones.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins()).step_mutate(kg="body_mass_g / 1000")
    >>> birds.step_lincomb(rs.all_numeric()).prep().tidy(2)["terms"].tolist()
    ['kg']
    """
    if not columns:
        return _removing([])
    x = data.matrix(columns)
    x = x[np.isfinite(x).all(axis=1)]
    if not len(x):
        raise DataError("No training row is complete.\nImpute in an earlier step.")
    with blas_for(x.size * len(columns)):
        kept = set(drop_aliased(triangle(x, np.zeros(len(x)), None))[1].tolist())
    return _removing([name for j, name in enumerate(columns) if j not in kept])


def _removing(names: Sequence[str], depends: Depends | None = None) -> Learned:
    return Learned(removes=names, tidy=listing(terms=names), depends=depends)


def _constant(column: Column) -> bool:
    column = column.held() if isinstance(column, SparseColumn) else column
    missing = column.missing()
    values = column.values[~missing] if missing.any() else column.values
    return not len(values) or is_flat(values)


def _correlations(x: Floats, weights: Floats | None, use: str, method: str) -> Floats:
    missing = np.isnan(x)
    if weights is not None and method == "pearson":
        if not weights[complete := ~missing.any(axis=1)].any():
            raise DataError("No training row with any weight is complete.\nImpute first.")
        with np.errstate(all="ignore"), blas_for(x.size * x.shape[1]):
            products = covariance(x[complete], weights[complete])
            return products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    if use == "complete.obs":
        x = x[~missing.any(axis=1)]
    elif use == "everything":
        x = np.where(missing.any(axis=0), np.nan, x)
    if method == "pearson" and len(x) > 1 and np.isfinite(x).all():
        with np.errstate(all="ignore"), blas_for(x.size * x.shape[1]):
            return np.corrcoef(x - x[0], rowvar=False)  # a constant column must be exactly 0
    import pandas as pd

    return pd.DataFrame(x).corr(method).to_numpy()
