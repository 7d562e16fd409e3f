"""Steps that make the spline bases of R's splines2."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Unpack

import numpy as np
from numpy.typing import ArrayLike

from resamplr.core.arrays import Floats, quantiles
from resamplr.core.errors import ArgumentError
from resamplr.core.notes import note
from resamplr.formula.functions.bases import MAX_DEGREE, Splines
from resamplr.recipes.arguments import Checked, Flag, Making, Options, keyed_by
from resamplr.recipes.data import Data
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned
from resamplr.recipes.selectors import Selection
from resamplr.recipes.steps.expansions.curves import (
    Freedom,
    boundary_of,
    check_whole,
    expanded,
    recipe_splines,
)

__all__ = ["step_spline_b", "step_spline_natural"]

_Options = Annotated[Options, keyed_by("knots", "Boundary_knots")]


@declare("numeric")
def step_spline_natural(
    data: Data,
    /,
    *columns: Selection,
    deg_free: Freedom = 10,
    complete_set: Flag = False,
    options: _Options | None = None,
    **_: Unpack[Making],
) -> Learned:
    """Replace numbers with `deg_free` natural cubic splines, none negative in the training range.

    With `complete_set` they span a constant too. `options` may hold "knots" and "Boundary_knots".

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ body_mass_g", rs.datasets.penguins())
    >>> list(birds.step_spline_natural("body_mass_g", deg_free=2).prep().juice())
    ['sex', 'body_mass_g_1', 'body_mass_g_2']
    """

    def learn(x: Floats) -> Splines:
        basis = _b_splines(x, max(deg_free - 1 - complete_set, 0), 3, True, **options or {})
        return replace(basis, mixing=_natural(basis.knots)[:, 1 - complete_set :], natural=True)

    if deg_free < 2:
        raise ArgumentError(f"`deg_free` must be at least 2, not {deg_free}.")
    return Learned(expanded(data, columns, "", learn))


@declare("numeric")
def step_spline_b(
    data: Data,
    /,
    *columns: Selection,
    deg_free: Freedom = 10,
    degree: Annotated[int, Checked(partial(check_whole, least=0, most=MAX_DEGREE))] = 3,
    complete_set: Flag = False,
    options: _Options | None = None,
    **_: Unpack[Making],
) -> Learned:
    """Replace numbers with `deg_free` B-splines of a `degree`; see `step_spline_natural`.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ body_mass_g", rs.datasets.penguins())
    >>> list(birds.step_spline_b("body_mass_g").prep().juice())[-1]
    'body_mass_g_10'
    """
    if (count := deg_free - degree - complete_set) < 0:
        raise ArgumentError(
            f"`deg_free` is {deg_free}, but splines of degree {degree} need at least "
            f"{deg_free - count}.\nRaise it, or lower `degree`."
        )
    learn = partial(_b_splines, count=count, degree=degree, whole=complete_set, **options or {})
    return Learned(expanded(data, columns, "", learn))


def _b_splines(
    x: Floats,
    count: int,
    degree: int,
    whole: bool,
    knots: ArrayLike | None = None,
    Boundary_knots: object = None,
) -> Splines:
    """With `count` knots at quantiles; or evenly spaced, where ties would make two meet."""
    low, high = boundary_of(x, Boundary_knots)
    if knots is None and len(inside := x[(x >= low) & (x <= high)]):
        knots = quantiles(inside, np.arange(1, count + 1) / (count + 1))
        if low < high and not np.diff([low, *knots, high]).all():
            knots = np.linspace(low, high, count + 2)[1:-1]
            note(
                "Tied values put spline knots together, so they were spaced evenly, as in R.",
                location="preprocessor",
            )
    return recipe_splines(
        x,
        natural=False,
        df=0,
        degree=degree,
        knots=knots,
        Boundary_knots=Boundary_knots,
        intercept=whole,
    )


def _natural(knots: Floats) -> Floats:
    """Weights, which sum to 1, that mix cubic B-splines into ones with no bend at either end."""
    size = len(knots) - 4
    near, far = knots[4:6] - knots[0], knots[-1] - knots[-5:-7:-1]
    left, right = near[0] / near.sum(), far[0] / far.sum()
    if size == 4:
        mixing = np.array([[3.0, 2, 1, 0], [0, 1, 2, 3]])
    elif size == 5:
        mixing = np.array([[1, 1 - left, 0, 0, 0], [0, left, 1, right, 0], [0, 0, 0, 1 - right, 1]])
    else:
        mixing = np.eye(size)[1:-1]
        mixing[0, :3], mixing[-1, -3:], mixing[1, 1], mixing[-2, -2] = 1, 1, left, right
    return mixing.T / mixing.sum(axis=1)
