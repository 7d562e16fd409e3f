"""Steps that turn numbers into splines, polynomials or principal components."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from resamplr.core.arrays import Floats, quantiles
from resamplr.core.checks import check_count, check_flag, check_number, preview
from resamplr.core.data.columns import Column
from resamplr.core.errors import ArgumentError, DataError, FormulaError
from resamplr.core.threads import blas_for
from resamplr.formula.functions.bases import MAX_DEGREE, MAX_KNOTS, Polynomials, Splines, reach_of
from resamplr.formula.functions.registry import stage
from resamplr.recipes.arguments import (
    Checked,
    Label,
    Making,
    Share,
    check_interval,
    check_options,
)
from resamplr.recipes.data import Data
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import (
    Learned,
    Part,
    Tidy,
    as_columns,
    check_size,
    listing,
    numbered,
    on_numbers,
)
from resamplr.recipes.selectors import Selection
from resamplr.recipes.steps.scaling import covariance

__all__ = ["step_bs", "step_ns", "step_pca", "step_poly"]


def _check_whole(value: object, *, arg: str, most: int) -> int:
    return int(check_number(check_count(value, arg=arg), arg=arg, minimum=1, maximum=most))


_Freedom = Annotated[int, Checked(partial(_check_whole, most=MAX_KNOTS))]
_Degree = Annotated[int, Checked(partial(_check_whole, most=MAX_DEGREE))]
_Components = Annotated[int, Checked(partial(check_count, minimum=0))]
_SplineOptions = Annotated[
    Mapping[str, Any],
    Checked(partial(check_options, names=("knots", "Boundary_knots", "intercept"))),
]
_PolyOptions = Annotated[Mapping[str, Any], Checked(partial(check_options, names=("raw",)))]
_PcaOptions = Annotated[
    Mapping[str, Any], Checked(partial(check_options, names=("center", "scale")))
]
_VARIANCES = ("variance", "cumulative variance", "percent variance", "cumulative percent variance")


@declare("numeric")
def step_ns(
    data: Data,
    /,
    *columns: Selection,
    deg_free: _Freedom = 2,
    options: _SplineOptions | None = None,
    **_: Unpack[Making],
) -> Learned:
    """Replace numbers with `deg_free` natural cubic splines, with knots at training quantiles.

    `options` may hold the "knots", "Boundary_knots" and "intercept" of R's ns.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_ns("body_mass_g").prep().summary()["variable"].tolist()[-2:]
    ['body_mass_g_ns_1', 'body_mass_g_ns_2']
    """
    learn = partial(_splines, natural=True, df=deg_free, degree=3, **options or {})
    return Learned(_expanded(data, columns, "ns", learn))


@declare("numeric")
def step_bs(
    data: Data,
    /,
    *columns: Selection,
    deg_free: _Freedom | None = None,
    degree: _Degree = 3,
    options: _SplineOptions | None = None,
    **_: Unpack[Making],
) -> Learned:
    """Replace numbers with `deg_free` B-splines of a `degree`; `options` is as in `step_ns`.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_bs("body_mass_g", deg_free=4).prep().summary()["variable"].tolist()[-1]
    'body_mass_g_bs_4'
    """
    learn = partial(_splines, natural=False, df=deg_free or 0, degree=degree, **options or {})
    return Learned(_expanded(data, columns, "bs", learn))


@declare("numeric", depends="span")
def step_poly(
    data: Data,
    /,
    *columns: Selection,
    degree: _Degree = 2,
    options: _PolyOptions | None = None,
    **_: Unpack[Making],
) -> Learned:
    """Replace numbers with orthogonal polynomials, or with powers if ``options={"raw": True}``.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_poly("body_mass_g").prep().summary()["variable"].tolist()[-2:]
    ['body_mass_g_poly_1', 'body_mass_g_poly_2']
    """
    raw = check_flag((options or {}).get("raw", False), arg="raw")
    parts = _expanded(data, columns, "poly", partial(Polynomials.learn, degree=degree, raw=raw))
    return Learned(parts, tidy=listing(terms=columns, degree=np.full(len(columns), degree)))


@declare("numeric")
def step_pca(
    data: Data,
    /,
    *columns: Selection,
    num_comp: _Components = 5,
    threshold: Share | None = None,
    options: _PcaOptions | None = None,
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
        gaps = np.full(len(columns), np.nan)
        blank: Tidy = {"terms": columns, "value": gaps, "component": [None] * len(columns)}
        return Learned(tidy={"coef": blank, "variance": blank})
    for name in columns:
        data.present(name, na_rm=False)
    weights = data.present_weights(columns[0])
    x, flags = data.matrix(columns), options or {}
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
    part = Part(columns, numbered(prefix, len(kept)), _project(shift, unit, kept))
    scores = part.compute(len(data), *(data[name] for name in columns))
    noise = 1e-12 * np.abs(kept) @ np.abs(x).max(axis=0)
    scores = [  # dependent columns leave components of mere rounding, which must not be scaled up
        score if np.abs(score.values).max() > floor else Column(np.zeros(len(data)))
        for score, floor in zip(scores, noise, strict=True)
    ]
    tidy = _pca_tables(columns, axes, variances, shares)
    return Learned([part], tidy=tidy, training=data.assign(zip(part.writes, scores, strict=True)))


def _expanded(
    data: Data, names: tuple[str, ...], word: str, learn: Callable[[Floats], Polynomials | Splines]
) -> list[Part]:
    parts = []
    for name in names:
        try:
            basis = learn(data.present(name))
        except FormulaError as error:
            raise DataError(f"Column {name!r} cannot be expanded: {error}.") from None
        if isinstance(basis, Polynomials):
            made = tuple(f"{name}_{word}_{power + 1}" for power in range(basis.degree))
        else:
            made = numbered(f"{name}_{word}_", basis.mixing.shape[1])
        check_size(len(made), len(data), f"The basis of {name!r}", "Ask for fewer columns")
        parts.append(replace(on_numbers(name, basis, made), reach=reach_of(data[name].values)))
    return parts


def _splines(
    x: Floats,
    *,
    natural: bool,
    df: int,
    degree: int,
    knots: ArrayLike | None = None,
    Boundary_knots: object = None,
    intercept: bool = False,
) -> Splines:
    """A recipe, unlike a formula, leaves a knot that ties with the lower boundary where it is."""
    low, high = (
        (x.min(), x.max())
        if Boundary_knots is None
        else check_interval(Boundary_knots, arg="Boundary_knots")
    )
    count = df - check_flag(intercept, arg="intercept") - (1 if natural else degree)
    if knots is not None:
        knots = np.array([check_number(knot, arg="knots") for knot in np.ravel(knots)])
        if len(knots) > MAX_KNOTS:
            raise ArgumentError(f"A spline takes at most {MAX_KNOTS:,} knots, not {len(knots):,}.")
    elif not len(inside := x[(x >= low) & (x <= high)]):
        raise FormulaError("no training value lies between the boundary knots")
    elif count > 0:
        found = quantiles(inside, np.arange(1, count + 1) / (count + 1))
        knots = found if found[-1] < high else None
    return Splines.learn(
        x,
        natural=natural,
        df=df,
        knots=knots,
        degree=degree,
        intercept=intercept,
        boundary=np.array([low, high]),
    )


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
def _project(shift: Floats, unit: Floats, axes: Floats, n: int, *columns: Column) -> list[Column]:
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
