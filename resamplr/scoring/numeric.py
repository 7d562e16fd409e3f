"""Metrics for predicted numbers."""

import math

import numpy as np

from resamplr.core.arrays import Floats, quantiles
from resamplr.core.checks import check_count, check_flag, check_number
from resamplr.scoring.kinds import numeric_metric
from resamplr.scoring.metric import Undefined

__all__ = [
    "ccc",
    "huber_loss",
    "huber_loss_pseudo",
    "iic",
    "mae",
    "mape",
    "mase",
    "mpe",
    "msd",
    "mse",
    "poisson_log_loss",
    "rmse",
    "rpd",
    "rpiq",
    "rsq",
    "rsq_trad",
    "smape",
]


def mean(values: Floats, weights: Floats) -> float:
    """The weighted mean, at a fraction of `numpy.average`'s cost per call."""
    return values @ weights / weights.sum()


def _deviations(values: Floats, weights: Floats, name: str) -> Floats:
    deviations = values - mean(values, weights)
    # Rounding makes a constant prediction wobble, and the wobble would correlate with anything.
    if mean(deviations**2, weights) <= (1e-13 * values[0]) ** 2:
        raise Undefined(f"the {name} is constant")
    return deviations


def _correlation(truth: Floats, estimate: Floats, weights: Floats) -> float:
    x, y = _deviations(truth, weights, "truth"), _deviations(estimate, weights, "estimate")
    return x * y @ weights / math.sqrt((x * x @ weights) * (y * y @ weights))


def _covariance(x: Floats, y: Floats, weights: Floats) -> float:
    """Unbiased under reliability weights, as R's cov.wt is."""
    if np.count_nonzero(weights) < 2:
        raise Undefined("a variance needs two rows")
    shares = weights / weights.sum()
    return (x - x @ shares) * (y - y @ shares) @ shares / (1 - shares @ shares)


def _relative(errors: Floats, sizes: Floats, weights: Floats) -> float:
    if not sizes[weights > 0].all():
        raise Undefined("it divides by a truth of 0")
    return 100 * mean(errors / np.where(sizes == 0, 1, sizes), weights)


@numeric_metric(direction="minimize", range=(0, math.inf))
def rmse(truth: Floats, estimate: Floats, case_weights: Floats) -> float:
    """Root mean squared error, in the outcome's units.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.rmse.vec([1, 5], [3, 3])
    2.0
    """
    return math.sqrt(mse.function(truth, estimate, case_weights))


@numeric_metric(direction="minimize", range=(0, math.inf))
def mae(truth: Floats, estimate: Floats, case_weights: Floats) -> float:
    """Mean absolute error, in the outcome's units.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.mae.vec([1, 4], [2, 2])
    1.5
    """
    return mean(np.abs(truth - estimate), case_weights)


@numeric_metric(direction="maximize", range=(0, 1))
def rsq(truth: Floats, estimate: Floats, case_weights: Floats, *, pooled: bool = False) -> float:
    """The squared correlation of truth and estimate. It is blind to bias; see `rsq_trad`.

    Pooled over fits, it is missing unless the correlation is positive: leaving a row out moves the
    fit away from it, so even the mean correlates perfectly, and negatively, with the truth.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.rsq.vec([1, 2, 3], [11, 12, 13])
    1.0
    """
    correlation = _correlation(truth, estimate, case_weights)
    if pooled and correlation <= 0:
        raise Undefined("the pooled predictions do not rise with the truth")
    return correlation**2


@numeric_metric(direction="maximize", range=(-math.inf, 1))
def rsq_trad(truth: Floats, estimate: Floats, case_weights: Floats) -> float:
    """One minus the squared error over the truth's own variation: scikit-learn's `r2_score`.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.rsq_trad.vec([1, 2, 3], [1, 2, 4])
    0.5
    """
    total = _deviations(truth, case_weights, "truth") ** 2 @ case_weights
    return 1 - (truth - estimate) ** 2 @ case_weights / total


@numeric_metric(direction="minimize", range=(0, math.inf))
def mse(truth: Floats, estimate: Floats, case_weights: Floats) -> float:
    """Mean squared error.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.mse.vec([1, 5], [3, 3])
    4.0
    """
    errors = truth - estimate
    return mean(np.square(errors, out=errors), case_weights)


@numeric_metric(direction="zero")
def msd(truth: Floats, estimate: Floats, case_weights: Floats) -> float:
    """Mean signed deviation: positive if the estimates are too low.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.msd.vec([1, 4], [2, 2])
    0.5
    """
    return mean(truth - estimate, case_weights)


@numeric_metric(direction="zero")
def mpe(truth: Floats, estimate: Floats, case_weights: Floats) -> float:
    """Mean signed error, as a percentage of the truth.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.mpe.vec([1, 4], [2, 2])
    -25.0
    """
    return _relative(truth - estimate, truth, case_weights)


@numeric_metric(direction="minimize", range=(0, math.inf))
def mape(truth: Floats, estimate: Floats, case_weights: Floats) -> float:
    """Mean absolute error, as a percentage of the truth.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.mape.vec([1, 4], [2, 2])
    75.0
    """
    return _relative(np.abs(truth - estimate), np.abs(truth), case_weights)


@numeric_metric(direction="minimize", range=(0, 200))
def smape(truth: Floats, estimate: Floats, case_weights: Floats) -> float:
    """Mean absolute error, as a percentage of the mean size of truth and estimate.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.smape.vec([1, 3], [3, 3])
    50.0
    """
    return _relative(np.abs(truth - estimate), (np.abs(truth) + np.abs(estimate)) / 2, case_weights)


def _naive_error(truth: Floats, m: int = 1, mae_train: float | None = None) -> dict[str, float]:
    """The mean absolute error of repeating the truth from `m` rows before, unless it is given."""
    if mae_train is not None:
        return {"mae_train": check_number(mae_train, arg="mae_train", minimum=0)}
    m = check_count(m, arg="m")
    errors = np.abs(truth[m:] - truth[:-m])
    errors = errors[~np.isnan(errors)]
    return {"mae_train": errors.mean() if len(errors) else math.nan}


@numeric_metric(direction="minimize", range=(0, math.inf), learn=_naive_error)
def mase(
    truth: Floats,
    estimate: Floats,
    case_weights: Floats,
    m: int = 1,
    mae_train: float | Floats | None = None,
) -> float:
    """Mean absolute error over that of repeating the truth from `m` rows before, or `mae_train`.

    In resampling that naive error is the analysis rows', in the frame's order.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.mase.vec([1, 3, 5], [2, 2, 4])
    0.5
    """
    scale = mae_train
    if not isinstance(scale, np.ndarray):
        scale = _naive_error(truth, m, scale)["mae_train"]
    if np.isnan(scale).any():
        raise Undefined(f"it needs more than m = {m} rows")
    if not np.all(scale):
        raise Undefined("the naive forecast has no error")
    return mean(np.abs(truth - estimate) / scale, case_weights)


@numeric_metric(direction="maximize", range=(-1, 1))
def ccc(truth: Floats, estimate: Floats, case_weights: Floats, bias: bool = False) -> float:
    """Lin's concordance correlation; with `bias`, from variances that divide by n.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.ccc.vec([1, 2, 3], [3, 4, 5])
    0.333...
    """
    pairs = ((truth, truth), (estimate, estimate), (truth, estimate))
    first, second, shared = (_covariance(x, y, case_weights) for x, y in pairs)
    shrink = 1 - 1 / case_weights.sum() if check_flag(bias, arg="bias") else 1
    return 2 * shared / (first + second + mean(truth - estimate, case_weights) ** 2 / shrink)


@numeric_metric(direction="maximize", range=(0, math.inf))
def rpd(truth: Floats, estimate: Floats, case_weights: Floats) -> float:
    """The truth's standard deviation over the root mean squared error.

    Examples
    --------
    >>> import resamplr as rs
    >>> round(rs.rpd.vec([1, 3, 5], [2, 4, 6]), 6)
    2.0
    """
    return np.sqrt(
        _covariance(truth, truth, case_weights) / mse.function(truth, estimate, case_weights)
    )


@numeric_metric(direction="maximize", range=(0, math.inf))
def rpiq(truth: Floats, estimate: Floats, case_weights: Floats) -> float:
    """The truth's interquartile range over the root mean squared error.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.rpiq.vec([1, 3, 5], [2, 4, 6])
    2.0
    """
    quartiles = np.array([0.25, 0.75])
    if (case_weights == 1).all():
        low, high = quantiles(truth, quartiles)
    else:
        order = np.argsort(truth, kind="stable")
        low, high = np.interp(
            quartiles, np.cumsum(case_weights[order]) / case_weights.sum(), truth[order]
        )
    return (high - low) / rmse.function(truth, estimate, case_weights)


@numeric_metric(direction="minimize", range=(0, math.inf))
def huber_loss(truth: Floats, estimate: Floats, case_weights: Floats, delta: float = 1) -> float:
    """Half the squared error up to `delta`, and linear beyond it.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.huber_loss.vec([0, 0], [1, 3])
    1.5
    """
    size = np.abs(truth - estimate)
    near = np.minimum(size, check_number(delta, arg="delta", minimum=0))
    return mean(near * (size - near / 2), case_weights)


@numeric_metric(direction="minimize", range=(0, math.inf))
def huber_loss_pseudo(
    truth: Floats, estimate: Floats, case_weights: Floats, delta: float = 1
) -> float:
    """A smooth form of `huber_loss`.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.huber_loss_pseudo.vec([0], [4], delta=3)
    6.0
    """
    delta = check_number(delta, arg="delta", minimum=0)
    return delta * mean(np.hypot(delta, truth - estimate) - delta, case_weights)


@numeric_metric(direction="maximize", range=(-1, 1))
def iic(truth: Floats, estimate: Floats, case_weights: Floats) -> float:
    """The index of ideality of correlation: the correlation, shrunk by lopsided errors.

    Examples
    --------
    >>> import resamplr as rs
    >>> round(rs.iic.vec([1, 2, 3], [0, 2, 4]), 6)
    0.5
    """
    errors = truth - estimate
    sides = (errors < 0, errors >= 0)
    if not all(case_weights[side].any() for side in sides):
        raise Undefined("all the errors have one sign")
    sizes = [mean(np.abs(errors[side]), case_weights[side]) for side in sides]
    return _correlation(truth, estimate, case_weights) * min(sizes) / max(sizes)


@numeric_metric(direction="minimize", range=(0, math.inf))
def poisson_log_loss(truth: Floats, estimate: Floats, case_weights: Floats) -> float:
    """The mean negative log-likelihood of counts, given their predicted means.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.poisson_log_loss.vec([0, 1], [1, 1])
    1.0
    """
    from scipy.special import gammaln, xlogy

    if (truth < 0).any() or (truth % 1).any() or (estimate < 0).any():
        raise Undefined("it needs whole counts, and no negative value")
    return mean(estimate - xlogy(truth, estimate) + gammaln(truth + 1), case_weights)
