"""Steps that invent training rows, to balance the classes."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import plural, preview
from resamplr.core.data.columns import Column
from resamplr.core.errors import DataError
from resamplr.core.limits import check_limit
from resamplr.core.notes import note
from resamplr.core.streams import Stream, stream_for
from resamplr.formula.functions.registry import stage
from resamplr.recipes.arguments import Count, Share, Size
from resamplr.recipes.data import PREDICTOR, Data, SparseColumn
from resamplr.recipes.declaring import Seeds, declare
from resamplr.recipes.learned import Learned, Part, as_columns, check_types
from resamplr.recipes.selectors import Selection
from resamplr.recipes.steps.rows.sampling import AlwaysSkipped, rows_by_class
from resamplr.recipes.steps.seeds import StepSeed

__all__ = ["step_rose", "step_smote"]


@declare(rewrites=False, seeds=Seeds(after_id=True, kept=True))
def step_smote(
    data: Data,
    /,
    *columns: Selection,
    over_ratio: Size = 1,
    neighbors: Count = 5,
    seed: StepSeed | None = None,
    skip: AlwaysSkipped = True,
    id: str | None = None,
) -> Learned:
    """Add training rows until each class has `over_ratio` times the commonest's.

    Each lies between a row and one of its nearest `neighbors` in its class, and takes the columns
    that are not predictors from that row. The predictors must be numbers without gaps. New rows
    are never touched, and no invented row is scored. With a `seed`, or after `set_seed`, the rows
    are those that R's themis preps; otherwise the seed of `prep` or of the fit serves.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("species ~ bill_length_mm + body_mass_g", rs.datasets.penguins().dropna())
    >>> birds.step_smote("species").prep().juice()["species"].value_counts().tolist()
    [146, 146, 146]
    """
    from scipy import sparse
    from sklearn.neighbors import NearestNeighbors

    groups = rows_by_class(data, columns)[1]
    names = [name for name in data.having(PREDICTOR) if name not in columns]
    if not names:
        raise DataError("There is no predictor to make new rows from.\nUse step_upsample().")
    check_types("numeric", names, data)
    thin = any(type(data[name]) is SparseColumn for name in names)
    x = data.sparse_block(names).tocsr() if thin else data.matrix(names)
    for name in () if np.isfinite(x.data if thin else x).all() else names:
        data.present(name, na_rm=False)
    size = math.floor(max(map(len, groups.values()), default=0) * over_ratio)
    _check_rows(size * len(groups), data, 1 + x.size // len(data) if thin else len(data.columns))
    stream = _stream_of(data, seed)
    starts, ends, shares = [np.arange(len(data))], [np.arange(len(data))], [np.zeros(len(data))]
    for label, rows in groups.items():
        if (wanted := size - len(rows)) <= 0:
            continue
        # A row's copies, from a bootstrap, are not its neighbours.
        _, first, copies = np.unique(data.rows[rows], return_index=True, return_inverse=True)
        count = _neighbour_count(label, len(first), neighbors)
        near = NearestNeighbors(n_neighbors=count).fit(x[rows[first]]).kneighbors()[1]
        chosen = np.sort(np.resize(stream.sample(len(rows), len(rows)), wanted))
        starts.append(rows[chosen])
        ends.append(rows[first[near[copies[chosen], stream.integers(count, wanted)]]])
        shares.append(stream.uniform(wanted))
    start, end, share = np.concatenate(starts), np.concatenate(ends), np.concatenate(shares)
    made = x[start] + sparse.diags_array(share) @ (x[end] - x[start])
    return _invented(data, start, names, as_columns(made), sparse=thin)


@declare(rewrites=False, seeds=Seeds(kept=True))
def step_rose(
    data: Data,
    /,
    *columns: Selection,
    over_ratio: Size = 1,
    minority_prop: Share = 0.5,
    minority_smoothness: Size = 1,
    majority_smoothness: Size = 1,
    seed: StepSeed | None = None,
    skip: AlwaysSkipped = True,
    id: str | None = None,
) -> Learned:
    """Replace the training rows of two classes with a sample whose numeric predictors have noise.

    New rows are never touched, and no invented row is scored. `seed` is as in `step_smote`.

    Parameters
    ----------
    over_ratio : float, default 1
        The sample has this many times twice the rows of the commoner class.
    minority_prop : float, default 0.5
        The chance that a row is of the rarer class.
    minority_smoothness, majority_smoothness : float, default 1
        Multiply the noise, whose size is Silverman's bandwidth for the class.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins().dropna())
    >>> birds.step_rose("sex").prep().juice().shape
    (336, 7)
    """
    unlabelled, groups = rows_by_class(data, columns)
    if len(groups) != 2:
        raise DataError(
            f"It needs two classes, but the training rows hold {preview(groups) or 'none'}.\n"
            "Use step_smote() or step_upsample()."
        )
    names = [n for n in data.having(PREDICTOR) if data[n].is_numeric and n not in columns]
    rare, common = sorted(groups.values(), key=len)
    size = math.floor(2 * len(common) * over_ratio)
    _check_rows(size, data, len(data.columns))
    for name in names:
        data.present(name)
    x, stream = data.matrix(names), _stream_of(data, seed)
    chances = stream.uniform(size)  # R's rbinom reads them from the likelier end
    count = int(
        (chances >= 1 - minority_prop if minority_prop <= 0.5 else chances < minority_prop).sum()
    )
    drawn = [
        common[stream.integers(len(common), size - count)],
        rare[stream.integers(len(rare), count)],
    ]
    made = []
    for rows, chosen, smoothness in (
        (common, drawn[0], majority_smoothness),
        (rare, drawn[1], minority_smoothness),
    ):
        width = (4 / ((len(names) + 2) * len(rows))) ** (1 / (len(names) + 4))
        spread = np.ma.filled(np.ma.masked_invalid(x[rows]).std(axis=0, ddof=1), 0)
        noise = _normals(stream, len(names) * len(chosen)).reshape(len(names), len(chosen)).T
        made.append(x[chosen] + smoothness * width * spread * noise)
    start = np.concatenate([*drawn, unlabelled])
    return _invented(data, start, names, as_columns(np.vstack([*made, x[unlabelled]])))


def _stream_of(data: Data, seed: int | None) -> Stream:
    """With a seed of the step's own, the draws are those of themis."""
    return stream_for(np.random.default_rng(data.seed) if seed is None else seed % 2**32)


def _normals(stream: Stream, size: int) -> Floats:
    """R's ``rnorm(size)``, which makes each from two uniforms."""
    from scipy.special import ndtri

    if not stream.in_step:
        return stream.generator.standard_normal(size)
    coarse, fine = stream.uniform(2 * size).reshape(-1, 2).T
    return ndtri((np.floor(coarse * 2**27) + fine) / 2**27)


def _check_rows(count: int, data: Data, width: int) -> None:
    check_limit("cells", (count + len(data)) * width, what="The sample", fix="Lower `over_ratio`")


def _neighbour_count(label: str, rows: int, neighbors: int) -> int:
    if rows < 2:
        raise DataError(
            f"The class {label!r} has one training row, so no row can lie between two of it.\n"
            "Use step_upsample(), or split with `strata`."
        )
    if rows <= neighbors:
        note(
            f"The class {label!r} has {rows} training rows, so step_smote() uses "
            f"{plural(rows - 1, 'neighbour')}, not {neighbors}.",
            location="preprocessor",
        )
    return min(neighbors, rows - 1)


def _invented(
    data: Data, rows: Ints, names: Sequence[str], made: Sequence[Column], *, sparse: bool = False
) -> Learned:
    """Training rows that stand for `rows`, with other values in the columns `names`."""
    given = dict(zip(names, made, strict=True))
    rest = replace(data, columns={n: c for n, c in data.columns.items() if n not in given})
    rest = rest.take(rows)
    columns = {name: given[name] if name in given else rest[name] for name in data.columns}
    parts = [Part((name,), (name,), _unchanged()) for name in names]
    return Learned(parts, sparse=sparse, training=replace(rest, columns=columns))


@stage
def _unchanged(n: int, column: Column) -> list[Column]:
    return [column]
