"""Coefficients in standard errors: statistics whose null distribution is much the same for all."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.errors import ModelError
from resamplr.inference.statistics import Replicates
from resamplr.models.engine import needed
from resamplr.models.engines.glm import GlmEngine, LmEngine
from resamplr.models.engines.multinomial import MultinomEngine
from resamplr.models.fits import ModelFit
from resamplr.models.sample import Sample
from resamplr.models.solvers.families import Binomial, Family
from resamplr.models.solvers.reweighting import maximise

_STEEP = 4  # on the link's scale, across a column's range
_ROUNDING = 1e-10
_EXACT = 1e6


def pivots(fit: object, found: Replicates) -> Replicates:
    """The t or z statistic of each of a fit's coefficients, or the estimate if it has no error.

    A z statistic falls back towards 0 as an effect grows very large (Hauck and Donner), so a steep
    one gets the signed root of its likelihood ratio, which is on the same scale.
    """
    if found.error is None:
        return found
    estimate = found.estimate[0]
    with np.errstate(all="ignore"):
        values = estimate / found.error[0]
    if isinstance(fit, ModelFit) and isinstance(engine := fit.engine, GlmEngine | MultinomEngine):
        sample = needed(fit.sample, "The test")
        spans = np.ptp(sample.design.x, axis=0)
        spans[spans == 0] = np.nan  # the intercept is not tested
        effects = np.abs(estimate).reshape(-1, len(spans)) * spans
        if isinstance(engine, LmEngine):  # an exact fit leaves rounding over rounding
            values = exact(np.where(effects[0] < _ROUNDING * np.ptp(sample.y), 0, values))
        for k, j in np.argwhere(effects > (np.inf if isinstance(engine, LmEngine) else _STEEP)):
            with suppress(ModelError):
                at = k * effects.shape[1] + j
                values[at] = np.sign(estimate[at]) * _likelihood_root(engine, sample, k, j)
    return replace(found, estimate=values[None], error=None)


def exact(values: Floats) -> Floats:
    """With the t statistics of exact fits as infinite, so that they tie."""
    return np.where(np.abs(values) > _EXACT, np.copysign(np.inf, values), values)


def _likelihood_root(engine: GlmEngine | MultinomEngine, sample: Sample, k: int, j: int) -> float:
    """Of column `j`; of several classes, on the rows of the first and the `k`th of the others."""
    x, y, offset = sample.design.x, sample.y, sample.design.offset
    weights = np.ones(len(y)) if sample.weights is None else sample.weights
    family: Family
    if isinstance(engine, MultinomEngine):
        rows = np.isin(y, engine.present[[0, k + 1]])
        family, x, weights = Binomial(), x[rows], weights[rows]
        y = 1.0 * (y[rows] > engine.present[0])
    else:
        family, x = engine.family, x * np.isin(np.arange(x.shape[1]), engine.solution.kept)

    full, less = (maximise(family, part, y, weights, offset) for part in (x, np.delete(x, j, 1)))
    rise = less.deviance - full.deviance
    if isinstance(engine, GlmEngine):
        rise /= engine.dispersion()
    return round(float(np.sqrt(max(rise, 0))), 4)  # the fits converge no further, and must tie
