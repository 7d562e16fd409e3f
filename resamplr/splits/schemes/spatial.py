"""Schemes whose folds are rows that lie near each other."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import Names, check_choice, check_count, check_number, shown
from resamplr.core.data.columns import rank_values
from resamplr.core.data.frames import FrameT
from resamplr.core.data.reading import read_vector
from resamplr.core.data.snapshots import snapshot
from resamplr.core.data.tables import Table
from resamplr.core.data.untidy import describe_text
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.limits import check_limit
from resamplr.core.notes import gathering
from resamplr.core.streams import Seed, Stream, stream_for
from resamplr.splits.balance import Dealer
from resamplr.splits.plans import Derived, Folds, Listed, Plan
from resamplr.splits.rset import Rset, scheme_along
from resamplr.splits.schemes.assembly import fold_rset
from resamplr.splits.schemes.groups import deal_groups
from resamplr.splits.schemes.random import check_row_folds
from resamplr.splits.units import column_names, complete_column, groups_of

__all__ = ["clustering_cv", "spatial_block_cv", "spatial_clustering_cv"]

_DISTANCES = {"dist": "euclidean", "manhattan": "cityblock", "maximum": "chebyshev"}


@scheme_along("place")
def spatial_block_cv(
    data: FrameT,
    coords: Sequence[str],
    v: int = 10,
    repeats: int = 1,
    *,
    block_size: float | None = None,
    buffer: float = 0,
    balance: str = "groups",
    seed: Seed = None,
) -> Rset[FrameT]:
    """Lay a grid over a map, and deal its blocks into `v` folds.

    Distances are straight lines in the coordinates' own units, so project longitude and latitude
    first unless the area is small.

    Parameters
    ----------
    coords : list of str
        The two columns of coordinates.
    block_size : float, optional
        The side of a square block. By default the rows' extent is cut ten by ten.
    buffer : float, default 0
        Rows within this distance of an assessment row are not fitted on.
    data, v, repeats, balance, seed
        As in `group_vfold_cv`, with blocks for groups.

    Examples
    --------
    >>> import resamplr as rs
    >>> ames = rs.datasets.ames()
    >>> split = rs.spatial_block_cv(ames, ["Longitude", "Latitude"], buffer=0.002, seed=1)[0]
    >>> len(split.in_id) + len(split.out_id) < len(ames)
    True
    """
    table, v = snapshot(data, trim=True), check_count(v, arg="v", minimum=2)
    repeats = check_count(repeats, arg="repeats")
    buffer = check_number(buffer, arg="buffer", minimum=0)
    points = _places(table, coords)
    offsets = points - points.min(axis=0)
    if block_size is None:
        cells = np.minimum(10 * offsets / np.maximum(offsets.max(axis=0), 1e-300), 9)
    elif check_number(block_size, arg="block_size", minimum=0) > 0:
        cells = offsets / block_size
    else:
        raise ArgumentError("`block_size` must be above 0, in the units of the coordinates.")
    blocks = groups_of(*(rank_values(axis)[0] for axis in np.floor(cells).T))
    what = "blocks with rows (a lower `block_size` gives more)"
    folds = deal_groups(Dealer(blocks), v, repeats, balance, stream_for(seed), what)
    plan = _Buffered(folds, points, buffer) if buffer else folds
    rset = fold_rset(table, plan, f"{v}-fold spatial block cross-validation", repeats)
    return replace(rset, title=f"{rset.title} with a buffer of {buffer:g}") if buffer else rset


@scheme_along("place")
def clustering_cv(
    data: FrameT,
    vars: Names,
    v: int = 10,
    repeats: int = 1,
    distance_function: str | Callable[[FrameT], ArrayLike] = "dist",
    cluster_function: str | Callable[[Floats, int], ArrayLike] = "kmeans",
    *,
    seed: Seed = None,
) -> Rset[FrameT]:
    """Cluster the rows, and assess on each of the `v` clusters in turn.

    Parameters
    ----------
    vars : str or list of str
        The numeric columns to cluster on. They are not rescaled.
    distance_function : {"dist", "manhattan", "maximum"} or callable
        "dist" is Euclidean. A function gets a frame of `vars`, and returns distances as
        ``scipy.spatial.distance.pdist`` does.
    cluster_function : {"kmeans", "hclust"} or callable
        "hclust" uses complete linkage. A function gets the distances and `v`, and returns a label
        for each row. Only k-means with "dist" does without all n² distances.
    data, v, repeats, seed
        As in `vfold_cv`.

    Examples
    --------
    >>> import resamplr as rs
    >>> len(rs.clustering_cv(rs.datasets.ames(), ["Longitude", "Latitude"], v=4, seed=1))
    4
    """
    table, v = snapshot(data, trim=True), check_count(v, arg="v", minimum=2)
    repeats, points = check_count(repeats, arg="repeats"), _points(table, vars, "vars")
    if not callable(cluster_function):
        check_choice(cluster_function, ("kmeans", "hclust"), arg="cluster_function")
    check_row_folds(table.n, v, repeats)
    if (distance_function, cluster_function) != ("dist", "kmeans"):
        points = _distances(table, column_names(table, vars, arg="vars"), points, distance_function)
    stream = stream_for(seed)
    labels = [_cluster(points, v, cluster_function, table.n, stream) for _ in range(repeats)]
    return fold_rset(table, Folds(labels, v), f"{v}-cluster cross-validation", repeats)


@scheme_along("place")
def spatial_clustering_cv(
    data: FrameT,
    coords: Sequence[str],
    v: int = 10,
    cluster_function: str | Callable[[Floats, int], ArrayLike] = "kmeans",
    radius: float = 0,
    buffer: float = 0,
    *,
    repeats: int = 1,
    distance_function: str | Callable[[FrameT], ArrayLike] = "dist",
    seed: Seed = None,
) -> Rset[FrameT]:
    """Cluster the places on a map, and assess on each of the `v` clusters in turn.

    Parameters
    ----------
    radius : float, default 0
        Rows within this distance of a cluster are assessed with it.
    coords, buffer
        As in `spatial_block_cv`.
    data, v, cluster_function, repeats, distance_function, seed
        As in `clustering_cv`.

    Examples
    --------
    >>> import resamplr as rs
    >>> len(rs.spatial_clustering_cv(rs.datasets.ames(), ["Longitude", "Latitude"], v=4, seed=1))
    4
    """
    radius = check_number(radius, arg="radius", minimum=0)
    buffer = check_number(buffer, arg="buffer", minimum=0)
    points = _places(table := snapshot(data, trim=True), coords)
    rset: Rset = clustering_cv(
        table, coords, v, repeats, distance_function, cluster_function, seed=seed
    )
    plan = rset.plan
    if radius:
        far = _Buffered(plan, points, radius, "radius")
        sides = [(far.analysis(i), np.flatnonzero(far.counts(i) == 0)) for i in range(len(far))]
        plan = Listed(sides, plan.n)
    plan = _Buffered(plan, points, buffer) if buffer else plan
    return fold_rset(rset.table, plan, f"{int(v)}-fold spatial cross-validation", int(repeats))


class _Buffered(Derived):
    """Folds, with a bit for each row that is far enough from the fold to be fitted on."""

    def __init__(self, folds: Plan, points: Floats, buffer: float, arg: str = "buffer") -> None:
        from scipy.spatial import KDTree

        self.plan, self.n, self.far = folds, folds.n, []
        check_limit("cells", len(folds) * self.n // 8, what="These buffers", fix="Lower `v`")
        reach = np.nextafter(buffer, np.inf)
        order = KDTree(points, balanced_tree=False).indices  # neighbours are looked up together
        for i in range(len(folds)):
            far = folds.counts(i).astype(bool)
            rows = order[far[order]]
            tree = KDTree(points[~far], balanced_tree=False)
            far[rows] = tree.query(points[rows], distance_upper_bound=reach)[0] > buffer
            if not far.any():
                raise ArgumentError(
                    f"`{arg}` is {buffer:g}, which leaves a fold no rows to fit on.\n"
                    "Lower it: it is in the units of the coordinates."
                )
            self.far.append(np.packbits(far))

    def assessment(self, i: int) -> Ints:
        return self.plan.assessment(i)

    def counts(self, i: int) -> Ints:
        return np.unpackbits(self.far[i], count=self.n)


def _places(table: Table, coords: Sequence[str]) -> Floats:
    points = _points(table, coords, "coords")
    if points.shape[1] != 2:
        raise ArgumentError(f'`coords` must name two columns, as ["x", "y"], not {shown(coords)}.')
    return points


def _points(table: Table, names: Names, arg: str) -> Floats:
    columns = []
    for name in column_names(table, names, arg=arg):
        column = complete_column(table, name, arg=arg, fix="fill in their values")
        if column.is_nominal or np.isinf(column.values).any():
            holds = column.holds if column.is_nominal else "an infinity"
            advice = describe_text(column) or "Name columns of finite numbers."
            raise DataError(f"`{arg}` names {name!r}, which holds {holds}.\n{advice}")
        columns.append(column.values)
    return np.column_stack(columns)


def _distances(
    table: Table, names: list[str], points: Floats, function: str | Callable[..., object]
) -> Floats:
    from scipy.spatial.distance import pdist, squareform

    fix = "Use the default k-means, or fewer rows"
    check_limit("cells", table.n**2, what="The distances between all rows", fix=fix)
    if not callable(function):
        return pdist(
            points, _DISTANCES[check_choice(function, _DISTANCES, arg="distance_function")]
        )
    found = np.asarray(function(table.frame({name: table.column(name) for name in names})), float)
    found = squareform(found, checks=False) if found.shape == (table.n, table.n) else found
    if found.shape != (table.n * (table.n - 1) // 2,) or not np.isfinite(found).all():
        raise ArgumentError(
            "`distance_function` must return a finite distance for each pair of rows, as "
            f"scipy.spatial.distance.pdist does, but it gave an array of shape {found.shape}."
        )
    return found


def _cluster(
    values: Floats, v: int, function: str | Callable[..., object], n: int, stream: Stream
) -> Ints:
    """A fold for each row, from a row of coordinates for each or from their distances."""
    from scipy.spatial.distance import squareform

    if function == "kmeans":
        from sklearn.cluster import KMeans

        points = squareform(values) if values.ndim == 1 else values
        state = int(stream.mark().resume().integers(2**31 - 1, 1)[0])
        stream.sample(n, v)  # R draws its first centres, and later calls have to stay in step
        with gathering():  # too few distinct points are refused below
            labels = KMeans(v, random_state=state).fit_predict(points)
    elif function == "hclust":
        from scipy.cluster.hierarchy import fcluster, linkage

        tree = linkage(values, "complete")
        tree[:, 2] = np.arange(n - 1)  # cut by the order of merging, since heights may tie
        labels = fcluster(tree, v, "maxclust")
    elif callable(function):
        labels = function(values, v)
    codes = read_vector(labels, "cluster_function").as_factor().values
    found = len(np.unique(codes[codes >= 0]))
    if len(codes) != n or found != v or (codes < 0).any():
        raise DataError(
            f"The clustering put {(codes >= 0).sum():,} of the {n:,} rows in {found:,} clusters, "
            f"but `v` is {v:,}.\nLower `v`, or check `vars` and `cluster_function`."
        )
    return groups_of(codes).codes
