"""R's link functions, with its guards against a mean that reaches the end of its range."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from resamplr.core.arrays import Floats

_EPSILON = np.finfo(float).eps
_Map = Callable[[Floats], Floats]


class Link(NamedTuple):
    """The linear predictor `eta` of a mean, the way back, and the `slope` of the way back.

    A `one_sided` link folds or jumps where the linear predictor passes 0.
    """

    eta: _Map
    mean: _Map
    slope: _Map
    statsmodels: str
    one_sided: bool = False


def _logistic(eta: Floats) -> Floats:
    odds_against = np.clip(eta, -36.0, 36.0)
    np.exp(np.negative(odds_against, out=odds_against), out=odds_against)
    odds_against += 1
    return np.reciprocal(odds_against, out=odds_against)


def _share(values: Floats) -> Floats:
    return np.clip(values, _EPSILON, 1 - _EPSILON)


def _exp(values: Floats) -> Floats:
    return np.maximum(np.exp(values), _EPSILON)


def _rate(eta: Floats) -> Floats:
    return np.exp(np.minimum(eta, 700))


LINKS = {
    "identity": Link(lambda mu: mu, lambda eta: eta, np.ones_like, "Identity"),
    "log": Link(np.log, _exp, _exp, "Log"),
    "logit": Link(
        lambda mu: np.log(mu / (1 - mu)),
        _logistic,
        lambda eta: _logistic(eta) * _logistic(-eta),
        "Logit",
    ),
    "probit": Link(
        special.ndtri,
        lambda eta: _share(special.ndtr(eta)),
        lambda eta: _exp(-(eta**2 + np.log(2 * np.pi)) / 2),
        "Probit",
    ),
    "cloglog": Link(
        lambda mu: np.log(-np.log1p(-mu)),
        lambda eta: _share(-np.expm1(-_rate(eta))),
        lambda eta: _exp(eta - _rate(eta)),
        "CLogLog",
    ),
    "cauchit": Link(
        lambda mu: np.tan(np.pi * (mu - 0.5)),
        lambda eta: _share(0.5 + np.arctan(eta) / np.pi),
        lambda eta: np.maximum(1 / (np.pi * (1 + eta**2)), _EPSILON),
        "Cauchy",
    ),
    "inverse": Link(np.reciprocal, np.reciprocal, lambda eta: -1 / eta**2, "InversePower", True),
    "1/mu^2": Link(
        lambda mu: 1 / mu**2,
        lambda eta: 1 / np.sqrt(eta),
        lambda eta: -0.5 / eta**1.5,
        "InverseSquared",
        True,
    ),
    "sqrt": Link(np.sqrt, np.square, lambda eta: 2 * eta, "Sqrt", True),
}
