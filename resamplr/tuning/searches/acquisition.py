"""What makes a candidate worth trying next, given a forecast of its loss."""

from collections.abc import Callable
from dataclasses import dataclass
from math import exp, pi, sqrt
from sys import float_info

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import check_number, shown, verb
from resamplr.core.interface.chaining import Chainable
from resamplr.core.interface.printing import Summary

__all__ = ["conf_bound", "exp_improve", "expo_decay", "prob_improve"]

Schedule = float | Callable[[int], float]
"""A number, or a function of the iteration that gives one."""


@dataclass(frozen=True, eq=False, repr=False)
class Acquisition(Chainable):
    """`worth` is a function of the forecast gain on the best, its deviation, and the `setting`."""

    label: str
    worth: Callable[[Floats, Floats, float], Floats]
    arg: str
    setting: Schedule
    eps: float = float_info.epsilon

    def __post_init__(self) -> None:
        self._setting_at(1)
        check_number(self.eps, arg="eps", minimum=0)

    def __call__(self, gain: Floats, sd: Floats, iteration: int) -> Floats:
        return self.worth(gain, np.maximum(sd, self.eps or 1e-100), self._setting_at(iteration))

    def _setting_at(self, iteration: int) -> float:
        value = self.setting(iteration) if callable(self.setting) else self.setting
        return check_number(value, arg=self.arg)

    def _summary(self) -> Summary:
        return Summary(f"{self.label}, {self.arg}={shown(self.setting)}")


def _expected(gain: Floats, sd: Floats, trade_off: float) -> Floats:
    z = (gain - trade_off) / sd
    return sd * (z * _chance(gain, sd, trade_off) + np.exp(-(z**2) / 2) / sqrt(2 * pi))


def _chance(gain: Floats, sd: Floats, trade_off: float) -> Floats:
    from scipy.special import ndtr

    return ndtr((gain - trade_off) / sd)


def _bound(gain: Floats, sd: Floats, kappa: float) -> Floats:
    return gain + kappa * sd


@verb
def exp_improve(trade_off: Schedule = 0, eps: float = float_info.epsilon) -> Acquisition:
    """For `tune_bayes`: try the candidate whose expected improvement on the best is greatest.

    Parameters
    ----------
    trade_off : float or callable, default 0
        Only improvement beyond this counts, in the metric's units, so more of it explores more.
        A function gets the iteration; see `expo_decay`.
    eps : float
        The least standard deviation of a forecast.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.exp_improve(trade_off=0.01)
    Expected improvement, trade_off=0.01
    """
    return Acquisition("Expected improvement", _expected, "trade_off", trade_off, eps)


@verb
def prob_improve(trade_off: Schedule = 0, eps: float = float_info.epsilon) -> Acquisition:
    """For `tune_bayes`: try the candidate that is likeliest to improve. See `exp_improve`.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.prob_improve()
    Probability of improvement, trade_off=0
    """
    return Acquisition("Probability of improvement", _chance, "trade_off", trade_off, eps)


@verb
def conf_bound(kappa: Schedule = 0.1) -> Acquisition:
    """For `tune_bayes`: try the best forecast, after a benefit of `kappa` standard deviations.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.conf_bound(kappa=2)
    Confidence bound, kappa=2
    """
    return Acquisition("Confidence bound", _bound, "kappa", kappa)


@verb
def expo_decay(iter: int, start_val: float, limit_val: float, slope: float = 1 / 5) -> float:
    """A value that goes from `start_val` at iteration 1 towards `limit_val`, for a `trade_off`.

    Examples
    --------
    >>> import resamplr as rs
    >>> objective = rs.exp_improve(lambda i: rs.expo_decay(i, start_val=0.01, limit_val=0))
    >>> round(rs.expo_decay(6, start_val=1, limit_val=0), 3)
    0.368
    """
    start = check_number(start_val, arg="start_val")
    limit = check_number(limit_val, arg="limit_val")
    steps = check_number(iter, arg="iter", minimum=0) - 1
    return limit + (start - limit) * exp(-check_number(slope, arg="slope", minimum=0) * steps)
