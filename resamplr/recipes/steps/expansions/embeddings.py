"""Steps that replace numbers with coordinates which follow curves in the data."""

import warnings
from collections.abc import Callable
from typing import Annotated, Unpack

import numpy as np

from resamplr.core.arrays import Bools, Floats, row_blocks
from resamplr.core.checks import check_choice, check_number, import_extra
from resamplr.core.data.columns import Column
from resamplr.core.errors import DataError
from resamplr.core.limits import check_limit
from resamplr.formula.functions.registry import stage
from resamplr.recipes.arguments import (
    Count,
    Label,
    Making,
    Options,
    Share,
    Size,
    at_least,
    check_options,
    keyed_by,
    one_of,
)
from resamplr.recipes.data import Data
from resamplr.recipes.declaring import Seeds, declare
from resamplr.recipes.learned import Learned, Part, as_columns, numbered
from resamplr.recipes.selectors import Selection
from resamplr.recipes.steps.cross_fitting import cross_fitted, labelled, outcomes_of
from resamplr.recipes.steps.expansions.principal import Components, complete_matrix
from resamplr.recipes.steps.rowwise import foreign
from resamplr.recipes.steps.seeds import StepSeed, seed_of

__all__ = ["step_kpca", "step_umap"]

# kernlab's kernels in scikit-learn, with the defaults of their parameters.
_KERNELS: dict[str, tuple[str, dict[str, float]]] = {
    "rbfdot": ("rbf", {"sigma": 0.2}),
    "polydot": ("poly", {"degree": 1, "scale": 1, "offset": 1}),
    "tanhdot": ("sigmoid", {"scale": 1, "offset": 1}),
    "vanilladot": ("linear", {}),
}
_KERNEL_WORDS = {"sigma": "gamma", "scale": "gamma", "offset": "coef0", "degree": "degree"}
_UMAP_OPTIONS = ("spread", "set_op_mix_ratio", "local_connectivity", "repulsion_strength")
_UMAP_IGNORED = ("verbose", "n_threads")
_BLOCK_CELLS = 1 << 22

_Metric = Annotated[str, one_of("euclidean", "cosine", "manhattan", "hamming", "correlation")]


@declare("numeric")
def step_kpca(
    data: Data,
    /,
    *columns: Selection,
    num_comp: Components = 5,
    options: Annotated[Options, keyed_by("kernel", "kpar")] | None = None,
    prefix: Label = "kPC",
    **_: Unpack[Making],
) -> Learned:
    """Replace numbers with kernel principal components. Put `step_normalize` first.

    Parameters
    ----------
    options : dict, optional
        A "kernel" of R's kernlab ("rbfdot", "polydot", "tanhdot" or "vanilladot") and its
        parameters "kpar". The default is ``{"kernel": "rbfdot", "kpar": {"sigma": 0.2}}``.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins().dropna())
    >>> scaled = birds.step_normalize(rs.all_numeric())
    >>> list(scaled.step_kpca(rs.all_numeric(), num_comp=2).prep().juice())
    ['species', 'island', 'sex', 'kPC1', 'kPC2']
    """
    from sklearn.decomposition import KernelPCA
    from sklearn.metrics import pairwise_kernels

    if not num_comp or not columns:
        return Learned()
    given = options or {}
    kernel, usual = _KERNELS[check_choice(given.get("kernel", "rbfdot"), _KERNELS, arg="kernel")]
    settings = {
        _KERNEL_WORDS[name]: check_number(value, arg=name)
        for name, value in (
            usual | check_options(given.get("kpar", {}), arg="kpar", names=usual)
        ).items()
    }
    check_limit("cells", len(data) ** 2, what="The kernel", fix="Use fewer rows, or step_pca()")
    x = complete_matrix(data, columns)
    count = min(num_comp, len(x))
    solver = "arpack" if len(x) > 20 * count + 100 else "dense"
    fitted = KernelPCA(
        count, kernel="precomputed", eigen_solver=solver, random_state=0, copy_X=False
    )
    with foreign("Finding the components"):
        means = (likeness := pairwise_kernels(x, metric=kernel, **settings)).mean(axis=0)
        scores = fitted.fit_transform(likeness) * np.sqrt(len(x))  # kernlab's scale
    axes = scores / np.where(fitted.eigenvalues_ > 0, fitted.eigenvalues_, np.inf)
    embed = _kernel_scores(x, kernel, settings, means, axes - axes.mean(axis=0))
    return _embedded(data, columns, prefix, scores, embed)


@declare("numeric", seeds=Seeds(number=2))
def step_umap(
    data: Data,
    /,
    *columns: Selection,
    outcome: Selection = None,
    neighbors: Annotated[int, at_least(2)] = 15,
    num_comp: Components = 2,
    min_dist: Size = 0.01,
    metric: _Metric = "euclidean",
    learn_rate: Size = 1,
    epochs: Count | None = None,
    initial: Annotated[str, one_of("spectral", "random", "pca")] = "spectral",
    target_weight: Share = 0.5,
    options: Annotated[Options, keyed_by(*_UMAP_OPTIONS, *_UMAP_IGNORED)] | None = None,
    seed: StepSeed | None = None,
    prefix: Label = "UMAP",
    **_: Unpack[Making],
) -> Learned:
    """Replace numbers with a UMAP embedding. It needs the "umap" extra.

    A new row is placed among its nearest training rows, whatever other rows come with it.

    Parameters
    ----------
    outcome : str, optional
        A column that guides the embedding, as much as `target_weight` says. Training rows are
        then placed as new rows are, among the other four fifths of the rows.
    num_comp : int, default 2
        At most one fewer than the columns, as in R.
    options : dict, optional
        "spread", "set_op_mix_ratio", "local_connectivity" and "repulsion_strength".

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins().dropna())
    >>> birds.step_normalize(rs.all_numeric()).step_umap(rs.all_numeric(), neighbors=10)
    Recipe: 6 predictors, 1 outcome, 2 steps
    step            columns        settings
    step_normalize  all_numeric()
    step_umap       all_numeric()  neighbors=10
    """
    if not num_comp or not columns:
        return Learned()
    x, known, guide = complete_matrix(data, columns), np.ones(len(data), dtype=bool), {}
    count = min(num_comp, max(len(columns) - 1, 1))
    if outcome is not None:
        [name] = outcomes_of(data, outcome)
        known, y = labelled(data, [name]), data[name]
        classes = y.is_nominal or y.kind == "logical"
        guide = {
            "target_metric": "categorical" if classes else "l2",
            "target_weight": target_weight,
        }
    if known.sum() < count + 2:
        raise DataError(f"It needs at least {count + 2} training rows, not {known.sum()}.")
    with foreign("UMAP"), warnings.catch_warnings(action="ignore"):
        places = np.full((len(x), count), np.nan)
        places[known] = (
            import_extra("umap", extra="umap")
            .UMAP(
                n_neighbors=min(neighbors, known.sum() - 1),
                n_components=count,
                min_dist=min_dist,
                metric=metric,
                learning_rate=learn_rate,
                n_epochs=epochs,
                init=initial,
                random_state=seed_of(data, seed),
                **guide,
                **{key: value for key, value in (options or {}).items() if key in _UMAP_OPTIONS},
            )
            .fit_transform(x[known], y.values[known] if guide else None)
        )

    def among(rows: Bools) -> Callable[[Floats], Floats]:
        return _place(x[rows], places[rows], neighbors, metric, not guide)

    scores = cross_fitted(data, known, lambda rows, fold: among(rows)(x[fold])) if guide else places
    return _embedded(data, columns, prefix, scores, among(known))


def _embedded(
    data: Data,
    columns: tuple[str, ...],
    prefix: str,
    scores: Floats,
    embed: Callable[[Floats], Floats],
) -> Learned:
    names = numbered(prefix, scores.shape[1])
    training = data.assign(zip(names, as_columns(scores), strict=True))
    return Learned([Part(columns, names, _embed(embed, len(names), len(data)))], training=training)


@stage
def _embed(
    embed: Callable[[Floats], Floats], width: int, learned_from: int, n: int, *columns: Column
) -> list[Column]:
    x, made = np.column_stack([column.values for column in columns]), np.full((n, width), np.nan)
    complete = np.flatnonzero(np.isfinite(x).all(axis=1))
    for block in row_blocks(len(complete), learned_from, _BLOCK_CELLS):
        made[complete[block]] = embed(x[complete[block]])
    return as_columns(made)


@stage
def _kernel_scores(
    known: Floats, kernel: str, settings: dict[str, float], means: Floats, axes: Floats, x: Floats
) -> Floats:
    from sklearn.metrics import pairwise_kernels

    return (pairwise_kernels(x, known, metric=kernel, **settings) - means) @ axes


@stage
def _place(known: Floats, places: Floats, count: int, metric: str, snap: bool, x: Floats) -> Floats:
    """The mean of the nearest rows' places, weighted by UMAP's memberships, which sum to log2(k).

    UMAP's own transform goes on to move all the new rows together, so that each would depend on
    the others. With `snap`, a row that equals a training row takes its place.
    """
    from scipy.spatial.distance import cdist

    distances = np.nan_to_num(cdist(x, known, metric.replace("manhattan", "cityblock")), nan=1)
    count = min(count, len(known))
    near = np.argpartition(distances, count - 1, axis=1)[:, :count]
    gaps = np.take_along_axis(distances, near, axis=1)
    gaps -= (least := gaps.min(axis=1, keepdims=True))
    gaps /= np.maximum(gaps.max(axis=1, keepdims=True), np.finfo(float).tiny)
    rate = np.zeros((len(x), 1))  # its logarithm, by bisection
    for step in 16 * 0.5 ** np.arange(30):
        weights = np.exp(-gaps * np.exp(rate))
        rate += np.where(weights.sum(axis=1, keepdims=True) > np.log2(count), step, -step)
    weights = np.where(snap & (least < 1e-12), gaps == 0, weights)
    return np.einsum("ik,ikj->ij", weights / weights.sum(axis=1, keepdims=True), places[near])
