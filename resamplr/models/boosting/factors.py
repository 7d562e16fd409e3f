"""How freely XGBoost may group a factor's levels."""

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.models.sample import Sample

_FEWEST, _MOST = 4, 64


def levels_per_split(sample: Sample) -> int:
    """A bound on the levels that one split may set apart: XGBoost's `max_cat_threshold`.

    At its own 64, a factor of many levels fits noise better than any other predictor fits the
    signal. So the bound is low, and grows with the levels of a factor that explains the outcome.
    """
    design, bound = sample.design, float(_FEWEST)
    rows = np.unique(design.rows, return_index=True)[1]  # copies would pass for agreement
    y = sample.y[rows]
    for j, levels in enumerate(design.levels):
        if levels and len(levels) > _FEWEST:
            column = design.x[:, [j]].toarray()[:, 0] if design.is_sparse else design.x[:, j]
            codes = np.fmax(column[rows], -1).astype(np.intp) + 1
            targets = (1.0 * (y == k) for k in np.unique(y)) if sample.has_classes else [y]
            bound = max(bound, len(levels) * max(_explained(t, codes) for t in targets) ** 2)
    return round(min(bound, _MOST))


def _explained(y: Floats, codes: Ints) -> float:
    """The adjusted share of the variance that lies between groups, or 0."""
    y, counts = y - y.mean(), np.bincount(codes)
    spare = len(y) - np.count_nonzero(counts)
    if 2 * spare < len(y) or not y.any():
        return 0.0
    # No dot product: it would wake BLAS's threads, which then spin against XGBoost's.
    within = np.square(y).sum() - (np.bincount(codes, y) ** 2 / np.maximum(counts, 1)).sum()
    return max(1 - within / spare / y.var(ddof=1), 0.0)
