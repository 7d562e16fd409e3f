"""Principal components, and what the steps that make other components share with them."""

from typing import Annotated, Unpack

import numpy as np
from scipy import linalg

from resamplr.core.arrays import Floats
from resamplr.core.checks import check_flag, preview
from resamplr.core.data.columns import Column
from resamplr.core.errors import DataError
from resamplr.core.threads import blas_for
from resamplr.formula.functions.registry import stage
from resamplr.recipes.arguments import Label, Making, Options, Share, at_least, keyed_by
from resamplr.recipes.data import Data
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned, Part, Tidy, as_columns, check_size, numbered
from resamplr.recipes.selectors import Selection
from resamplr.recipes.steps.scaling import covariance

__all__ = ["step_pca"]

Components = Annotated[int, at_least(0)]
_VARIANCES = ("variance", "cumulative variance", "percent variance", "cumulative percent variance")


@declare("numeric")
def step_pca(
    data: Data,
    /,
    *columns: Selection,
    num_comp: Components = 5,
    threshold: Share | None = None,
    options: Annotated[Options, keyed_by("center", "scale")] | None = None,
    prefix: Label = "PC",
    **_: Unpack[Making],
) -> Learned:
    """Replace numbers with their principal components. Put `step_normalize` first.

    Parameters
    ----------
    num_comp : int, default 5
        How many to keep; 0 leaves the columns as they are.
    threshold : float, optional
        In place of `num_comp`, the share of the variance to keep.
    options : dict, optional
        "center" and "scale", which are both False by default, as in R.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins().dropna())
    >>> reduced = birds.step_normalize(rs.all_numeric()).step_pca(rs.all_numeric(), threshold=0.8)
    >>> list(reduced.prep().juice())
    ['species', 'island', 'sex', 'PC1', 'PC2']
    """
    if not num_comp or not columns:
        return Learned(tidy=dict.fromkeys(("coef", "variance"), no_loadings(columns)))
    x, flags = complete_matrix(data, columns), options or {}
    weights = data.present_weights(columns[0])
    shift, unit = np.zeros(len(columns)), np.ones(len(columns))
    if check_flag(flags.get("center", False), arg="center"):
        shift = x[0] + np.average(x - x[0], axis=0, weights=weights)
    x -= shift
    if check_flag(flags.get("scale", False), arg="scale"):
        squares = np.average(np.square(x), axis=0, weights=weights)
        unit = np.sqrt(squares * len(x) / max(len(x) - 1, 1))
        if not unit.all():
            flat = [name for name, size in zip(columns, unit, strict=True) if not size]
            raise DataError(
                f"{preview(flat)} cannot be scaled, being constant.\nPut step_zv() first."
            )
        x /= unit
    with blas_for(x.size * min(x.shape)):
        variances, axes = _components(x, weights)
    shares = variances / (variances.sum() or 1)
    count = num_comp if threshold is None else int((np.cumsum(shares) < threshold).sum()) + 1
    kept = axes[:count].copy()
    part = Part(columns, numbered(prefix, len(kept)), project(shift, unit, kept))
    scores = part.compute(len(data), *(data[name] for name in columns))
    noise = 1e-12 * np.abs(kept) @ np.abs(x).max(axis=0)
    scores = [  # dependent columns leave components of mere rounding, which must not be scaled up
        score if np.abs(score.values).max() > floor else Column(np.zeros(len(data)))
        for score, floor in zip(scores, noise, strict=True)
    ]
    tidy = _pca_tables(columns, axes, variances, shares)
    return Learned([part], tidy=tidy, training=data.assign(zip(part.writes, scores, strict=True)))


def complete_matrix(data: Data, names: tuple[str, ...]) -> Floats:
    """Training columns side by side, which must be finite throughout."""
    if not np.isfinite(x := data.matrix(names)).all():
        for name in names:
            data.present(name, na_rm=False)
    return x


def no_loadings(names: tuple[str, ...]) -> Tidy:
    """The table of a step that makes no components."""
    return {"terms": names, "value": np.full(len(names), np.nan), "component": [None] * len(names)}


def _components(x: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """The variances and the axes. Each way is R's own, for the sake of the axes' signs."""
    if weights is not None:
        check_size(x.shape[1], x.shape[1], "The covariances", "Choose fewer columns")
        variances, axes = linalg.eigh(covariance(x, weights), driver="evr")
        return variances[::-1].clip(0), axes.T[::-1]
    tall = len(x) >= x.shape[1] * 11 // 6  # LAPACK itself reduces such a matrix by QR
    _, sizes, axes = np.linalg.svd(np.linalg.qr(x, "r") if tall else x, full_matrices=False)
    return sizes**2 / max(len(x) - 1, 1), axes


@stage
def project(shift: Floats, unit: Floats, axes: Floats, n: int, *columns: Column) -> list[Column]:
    """The scores of some columns on `axes`, once they are shifted and put in other units."""
    x = (np.array([column.values for column in columns]) - shift[:, None]) / unit[:, None]
    with blas_for(axes.size * n), np.errstate(invalid="ignore"):
        return as_columns((axes @ x).T)


def _pca_tables(
    names: tuple[str, ...], axes: Floats, variances: Floats, shares: Floats
) -> dict[str, Tidy]:
    components, terms = np.indices(axes.shape, dtype=np.int32).reshape(2, -1)
    labels = tuple(f"PC{k + 1}" for k in range(len(axes)))
    return {
        "coef": {
            "terms": Column(terms, "text", names),
            "value": axes.reshape(-1),
            "component": Column(components, "text", labels),
        },
        "variance": {
            "terms": Column(np.arange(4).repeat(len(axes)), "text", _VARIANCES),
            "value": np.concatenate(
                [variances, variances.cumsum(), 100 * shares, 100 * shares.cumsum()]
            ),
            "component": np.tile(np.arange(1, len(axes) + 1), 4),
        },
    }
