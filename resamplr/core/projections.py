"""Partial least squares, for the step and for the model."""

import numpy as np

from resamplr.core.arrays import Bools, Floats


def centred(x: Floats) -> tuple[Floats, Floats]:
    """The columns, centred in place, and their means. A constant becomes exactly 0."""
    x -= (first := x[0].copy())
    x -= (shift := x.mean(axis=0))
    return x, first + shift


def pls_components(
    x: Floats, squares: Floats | None, y: Floats, count: int, keep: int, rows: Bools
) -> tuple[Floats, Floats, Floats, Floats]:
    """The centre, units and axes of some `rows`, and the scores of all. Each variable is a row.

    With the `squares` of `x`, variables are scaled. Once nothing is left to explain, axes are 0.
    """
    n = int(rows.sum())
    share = rows / n
    centre, unit = x @ share, np.ones(len(x))
    y = (y - y[:, [rows.argmax()]]) * rows
    y = (y - (y @ share)[:, None]) * rows
    if squares is not None:
        variance = (raw := squares @ share) - np.square(centre)
        unit = np.sqrt(np.where(variance > 1e-13 * raw, variance * n / max(n - 1, 1), 1))
        y /= np.linalg.norm(y, axis=1, keepdims=True).clip(np.finfo(float).tiny)
    axes, loadings = np.zeros((2, count, len(x)))
    scores, cross = np.zeros((count, len(rows))), x @ y.T / unit[:, None]
    floor = 1e-12 * np.abs(cross).max()
    for k in range(count):
        if np.abs(cross).max() <= floor:
            break
        weights = _direction(cross, keep) / unit
        axes[k] = weights - (loadings @ weights) @ axes
        scores[k] = axes[k] @ x - axes[k] @ centre
        own = scores[k] * rows
        loadings[k] = x @ own / (own @ own)
        cross -= np.outer(loadings[k] / unit, y @ own)
    return centre, unit, axes, scores.T


def _direction(cross: Floats, keep: int) -> Floats:
    """The leading left singular vector; softly thresholded, in turns, to `keep` entries."""
    weights = np.linalg.svd(cross, full_matrices=False)[0][:, 0]
    for _ in range(100 if keep < len(weights) else 0):
        pull = cross @ (weights @ cross)
        shrunk = np.sign(pull) * (np.abs(pull) - np.sort(np.abs(pull))[-keep - 1]).clip(0)
        if not shrunk.any():  # the largest are tied
            shrunk = np.where(np.abs(pull) == np.abs(pull).max(), pull, 0)
        weights, before = shrunk / np.linalg.norm(shrunk), weights
        if np.abs(weights - before).max() < 1e-9:
            break
    return weights
