"""Dealing similar slices to different parts, so that each part holds every component."""

import numpy as np

from resamplr.extend.arrays import Floats, Ints, blas_for
from resamplr.tensor.solving.factors import unit_columns

_BLOCK = 256


def directions(values: Floats, axis: int) -> Floats | None:
    """What each slice is made of, as a row of length 1; None if nothing stands above the noise.

    Slices paired on their noise would give both halves the same noise, which would pass as stable.
    So only the singular vectors above Gavish and Donoho's (2014) threshold count. They are weighted
    by the roots of their singular values, so that a faint component has a say too.
    """
    rows = np.moveaxis(values, axis, 0).reshape(values.shape[axis], -1)
    rows = rows[:, ~np.isnan(rows).all(axis=0)]
    rows = np.where(np.isnan(rows), np.nanmean(rows, axis=0), rows)
    rows /= np.abs(rows).max() or 1
    wide = len(rows) <= rows.shape[1]
    with blas_for(rows.size * min(rows.shape)):
        squares, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    sizes, ratio = np.sqrt(squares.clip(0)), min(rows.shape) / max(rows.shape)
    noise = np.polyval([0.56, -0.95, 1.82, 1.43], ratio) * np.median(sizes)
    if (kept := sizes > max(noise, 1e-6 * sizes[-1])).sum() < 2:
        return None
    scores = vectors[:, kept] * sizes[kept] if wide else rows @ vectors[:, kept]
    return unit_columns((scores / np.sqrt(sizes[kept])).T).T


def bundles(points: Floats, size: int) -> Ints:
    """Rows of 2 or 4 similar slices. A last row that is not full is padded with -1."""
    found = _pairs(points)
    if size == 4:
        one, other = points[found[:, 0]], points[found[:, 1]]
        middles = one + other * np.sign((one * other).sum(axis=1, keepdims=True))
        found = found[_pairs(unit_columns(middles.T).T)].reshape(-1, 4)
    spare = np.setdiff1d(np.arange(len(points)), found)
    return np.concatenate([found.ravel(), spare, np.full(-len(spare) % size, -1)]).reshape(-1, size)


def deal(found: Ints, rng: np.random.Generator) -> list[Ints]:
    """Parts that each get one slice of every bundle, at random."""
    return [np.sort(part[part >= 0]) for part in rng.permuted(found, axis=1).T]


def _pairs(points: Floats) -> Ints:
    """The most similar pair, then the most similar of the rest, and so on."""
    if len(points) > _BLOCK:  # many slices are first parted along their widest direction
        order = np.argsort(points[:, points.var(axis=0).argmax()], kind="stable")
        sides = np.split(order, [len(order) // 4 * 2])
        return np.vstack([side[_pairs(points[side])] for side in sides])
    alike, pairs = np.abs(points @ points.T), []
    np.fill_diagonal(alike, -1)
    for _ in range(len(points) // 2):
        pairs.append(pair := list(divmod(int(alike.argmax()), len(points))))
        alike[pair] = alike[:, pair] = -1
    return np.array(pairs, dtype=np.intp).reshape(-1, 2)
