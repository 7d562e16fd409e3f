"""Steps that turn numbers into splines or polynomials."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Unpack

import numpy as np
from numpy.typing import ArrayLike

from resamplr.core.arrays import Floats, quantiles
from resamplr.core.checks import check_count, check_flag, check_number
from resamplr.core.errors import ArgumentError, DataError, FormulaError
from resamplr.formula.functions.bases import MAX_DEGREE, MAX_KNOTS, Polynomials, Splines, reach_of
from resamplr.recipes.arguments import Checked, Making, Options, check_interval, keyed_by
from resamplr.recipes.data import Data
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned, Part, check_size, listing, numbered, on_numbers
from resamplr.recipes.selectors import Selection

__all__ = ["step_bs", "step_ns", "step_poly"]


def check_whole(value: object, *, arg: str, most: int, least: int = 1) -> int:
    """A whole number in a range."""
    count = check_count(value, arg=arg, minimum=least)
    return int(check_number(count, arg=arg, minimum=least, maximum=most))


Freedom = Annotated[int, Checked(partial(check_whole, most=MAX_KNOTS))]
_Degree = Annotated[int, Checked(partial(check_whole, most=MAX_DEGREE))]
_SplineOptions = Annotated[Options, keyed_by("knots", "Boundary_knots", "intercept")]


@declare("numeric")
def step_ns(
    data: Data,
    /,
    *columns: Selection,
    deg_free: Freedom = 2,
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
    learn = partial(recipe_splines, natural=True, df=deg_free, degree=3, **options or {})
    return Learned(expanded(data, columns, "ns_", learn))


@declare("numeric")
def step_bs(
    data: Data,
    /,
    *columns: Selection,
    deg_free: Freedom | None = None,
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
    learn = partial(recipe_splines, natural=False, df=deg_free or 0, degree=degree, **options or {})
    return Learned(expanded(data, columns, "bs_", learn))


@declare("numeric", depends="span")
def step_poly(
    data: Data,
    /,
    *columns: Selection,
    degree: _Degree = 2,
    options: Annotated[Options, keyed_by("raw")] | None = None,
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
    parts = expanded(data, columns, "poly_", partial(Polynomials.learn, degree=degree, raw=raw))
    return Learned(parts, tidy=listing(terms=columns, degree=np.full(len(columns), degree)))


def expanded(
    data: Data, names: tuple[str, ...], word: str, learn: Callable[[Floats], Polynomials | Splines]
) -> list[Part]:
    """A part for each column, which makes its basis under numbered names that hold `word`."""
    parts = []
    for name in names:
        try:
            basis = learn(data.present(name))
        except FormulaError as error:
            raise DataError(f"Column {name!r} cannot be expanded: {error}.") from None
        if isinstance(basis, Polynomials):
            made = tuple(f"{name}_{word}{power + 1}" for power in range(basis.degree))
        else:
            made = numbered(f"{name}_{word}", basis.mixing.shape[1])
        check_size(len(made), len(data), f"The basis of {name!r}", "Ask for fewer columns")
        parts.append(replace(on_numbers(name, basis, made), reach=reach_of(data[name].values)))
    return parts


def boundary_of(x: Floats, given: object) -> tuple[float, float]:
    """The boundary knots: as given, or the ends of the training values."""
    return (x.min(), x.max()) if given is None else check_interval(given, arg="Boundary_knots")


def recipe_splines(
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
    low, high = boundary_of(x, Boundary_knots)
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
