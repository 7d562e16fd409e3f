"""Steps that replace numbers with components that are independent, or that follow the outcome."""

import math
import warnings
from functools import partial
from typing import Annotated, Unpack

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import check_choice, check_count, check_flag, check_number
from resamplr.core.data.columns import Column
from resamplr.core.data.levels import collation_order
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.notes import note
from resamplr.core.projections import centred, pls_components
from resamplr.core.threads import blas_for
from resamplr.recipes.arguments import (
    Label,
    Making,
    Options,
    Share,
    keyed_by,
)
from resamplr.recipes.data import Data
from resamplr.recipes.declaring import Seeds, declare
from resamplr.recipes.learned import Learned, Part, Tidy, as_columns, listing, numbered
from resamplr.recipes.selectors import Selection
from resamplr.recipes.steps.cross_fitting import cross_fitted, labelled, outcomes_of, turned
from resamplr.recipes.steps.expansions.principal import (
    Components,
    complete_matrix,
    no_loadings,
    project,
)
from resamplr.recipes.steps.seeds import StepSeed, seed_of

__all__ = ["step_ica", "step_pls"]

_IcaOptions = Annotated[Options, keyed_by("method", "alg_typ", "fun", "alpha", "maxit", "tol")]


@declare("numeric")
def step_pls(
    data: Data,
    /,
    *columns: Selection,
    num_comp: Components = 2,
    predictor_prop: Share = 1,
    outcome: Selection = None,
    options: Annotated[Options, keyed_by("scale")] | None = None,
    prefix: Label = "PLS",
    **_: Unpack[Making],
) -> Learned:
    """Replace numbers with the components that vary most with the outcome: partial least squares.

    Each training row is scored by components from the other four fifths of the rows, so that a
    model cannot read a row's outcome from them. `bake` uses the components of all the rows.

    Parameters
    ----------
    predictor_prop : float, default 1
        The share of the columns that each component may draw on.
    outcome : names, optional
        Classes, or one or more columns of numbers; by default the recipe's.
    options : dict, optional
        "scale", which is True by default.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("species ~ .", rs.datasets.penguins().dropna())
    >>> list(birds.step_pls(rs.all_numeric_predictors(), outcome="species").prep().juice())
    ['island', 'sex', 'species', 'PLS1', 'PLS2']
    """
    outcomes = outcomes_of(data, outcome, several=True)
    if not num_comp or not columns:
        return Learned(tidy={"": no_loadings(columns)})
    if both := {*outcomes} & {*columns}:
        raise ArgumentError(
            f"The outcome {min(both)!r} is among the columns.\nChoose all_numeric_predictors()."
        )
    x, known = complete_matrix(data, columns), labelled(data, outcomes)
    y = np.column_stack([_indicators(data[name]) for name in outcomes])
    scale = check_flag((options or {}).get("scale", True), arg="scale")
    count, keep = min(num_comp, len(columns)), max(math.ceil(predictor_prop * len(columns)), 1)

    x, origin = centred(x)
    x, y = np.ascontiguousarray(x.T), np.ascontiguousarray(np.nan_to_num(y).T)
    learn = partial(pls_components, x, np.square(x) if scale else None, y, count, keep)
    with blas_for(x.size * count):
        centre, unit, axes, whole = learn(known)
        crossed = cross_fitted(
            data, known, lambda rows, fold: turned(learn(rows)[-1], whole, rows)[fold]
        )
    names = numbered(prefix, count)
    part = Part(columns, names, project(centre + origin, np.ones(len(columns)), axes))
    tidy = listing(
        terms=[name for name in columns for _ in names],
        value=(axes * unit).T.reshape(-1),
        component=[f"PLS{k + 1}" for k in range(count)] * len(columns),
    )
    training = data.assign(zip(names, as_columns(crossed), strict=True))
    return Learned([part], tidy=tidy, training=training)


@declare("numeric", seeds=Seeds(10_000, 5))
def step_ica(
    data: Data,
    /,
    *columns: Selection,
    num_comp: Components = 5,
    options: _IcaOptions | None = None,
    seed: StepSeed | None = None,
    prefix: Label = "IC",
    **_: Unpack[Making],
) -> Learned:
    """Replace numbers with independent components, by FastICA. Their order and signs are random.

    `options` may hold the "alg_typ", "fun", "alpha", "maxit" and "tol" of R's fastICA. Without a
    `seed`, that of `prep` or of the fit serves.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins().dropna())
    >>> list(birds.step_ica(rs.all_numeric(), num_comp=2, seed=1).prep().juice())
    ['species', 'island', 'sex', 'IC1', 'IC2']
    """
    from sklearn.decomposition import FastICA

    if not num_comp or not columns:
        blank = no_loadings(columns)
        return Learned(tidy={"": {key: blank[key] for key in ("terms", "component", "value")}})
    given = {"alg_typ": "parallel", "fun": "logcosh", "alpha": 1, "maxit": 200, "tol": 1e-4}
    given |= options or {}
    search = FastICA(
        algorithm=check_choice(given["alg_typ"], ("parallel", "deflation"), arg="alg_typ"),
        whiten=False,
        fun=check_choice(given["fun"], ("logcosh", "exp"), arg="fun"),
        fun_args={"alpha": check_number(given["alpha"], arg="alpha", minimum=1, maximum=2)},
        max_iter=check_count(given["maxit"], arg="maxit"),
        tol=check_number(given["tol"], arg="tol", minimum=0),
        random_state=seed_of(data, seed),
    )
    (x, centre), unit = centred(complete_matrix(data, columns)), np.ones(len(columns))
    with blas_for(x.size * min(x.shape)), warnings.catch_warnings(action="ignore"):
        whitening = _whitening(x, num_comp)
        axes = search.fit(x @ whitening.T).components_ @ whitening
    if search.n_iter_ >= search.max_iter:
        note(
            "step_ica() did not converge, as when several components are nearly normal. Lower "
            '`num_comp`, or raise "maxit" in `options`.',
            location="preprocessor",
        )
    names = numbered(prefix, len(axes))
    return Learned(
        [Part(columns, names, project(centre, unit, axes))], tidy=_mixing(columns, names, axes)
    )


def _indicators(column: Column) -> Floats:
    if not column.is_nominal:
        return column.values
    column = column.drop_unused()
    return (column.values[:, None] == np.arange(len(column.levels))).astype(float)


def _whitening(x: Floats, count: int) -> Floats:
    """Rows that turn centred `x` into principal components of variance 1, as many as it has."""
    _, sizes, axes = np.linalg.svd(np.linalg.qr(x, "r"), full_matrices=False)
    if not (count := min(count, int((sizes > 1e-10 * sizes[0]).sum()))):
        raise DataError("All the columns are constant.\nChoose others.")
    return axes[:count] * (math.sqrt(len(x)) / sizes[:count, None])


def _mixing(columns: tuple[str, ...], names: tuple[str, ...], axes: Floats) -> dict[str, Tidy]:
    order = collation_order(columns)
    return listing(
        terms=[columns[j] for j in order for _ in names],
        component=names * len(columns),
        value=axes.T[order].reshape(-1),
    )
