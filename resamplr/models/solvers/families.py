"""The exponential families: how an outcome varies round its mean."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.special import betaln, digamma, gammaln, xlogy

from resamplr.core.arrays import Bools, Floats
from resamplr.core.checks import check_choice, check_number
from resamplr.core.errors import ArgumentError
from resamplr.models.solvers.links import LINKS

THETA_RANGE = (1e-6, 1e6)


@dataclass(frozen=True)
class Family(ABC):
    """How the mean follows from the linear predictor `eta`, and how the outcome varies round it.

    `links` are those that it takes, and `takes` says in words which outcomes `admits` lets in.
    """

    name: ClassVar[str]
    links: ClassVar[tuple[str, ...]]
    takes: ClassVar[str] = "numbers"
    natural: ClassVar[str] = ""
    other_parameters: ClassVar[int] = 0
    """How many its likelihood has besides the coefficients."""

    link: str

    @property
    def canonical(self) -> bool:
        """Whether the mean's slope is the variance, so that reweighting is Newton's method."""
        return self.link == self.natural

    @property
    def dispersed(self) -> bool:
        """Whether the variance has a factor that is estimated from the residuals."""
        return True

    def mean(self, eta: Floats) -> Floats:
        return LINKS[self.link].mean(eta)

    def slope(self, eta: Floats) -> Floats:
        """The derivative of `mean`."""
        return LINKS[self.link].slope(eta)

    def information(self, eta: Floats) -> Floats:
        """Each row's working weight."""
        return self.slope(eta) ** 2 / self.variance(self.mean(eta))

    def start(self, y: Floats, weights: Floats) -> Floats:
        """R's first guess at `eta`."""
        return LINKS[self.link].eta(self._first_mean(y, weights))

    def deviance(self, y: Floats, mu: Floats, weights: Floats) -> float:
        return np.dot(self.deviances(y, mu), weights)

    def predictions(self, eta: Floats) -> tuple[Floats, Floats | None]:
        """Estimates, and probabilities if there are classes."""
        return self.mean(eta), None

    def admits(self, y: Floats) -> Bools:
        """Which values the outcome can have."""
        return np.isfinite(y)

    @np.errstate(all="ignore")
    def possible(self, eta: Floats) -> Bools:
        """Which linear predictors give a mean that the family can have."""
        mu = self.mean(eta)
        return self.admits(mu) & (self.variance(mu) > 0) & ((eta > 0) | (self.link != "sqrt"))

    @abstractmethod
    def variance(self, mu: Floats) -> Floats: ...

    @abstractmethod
    def deviances(self, y: Floats, mu: Floats) -> Floats:
        """Each row's part of the deviance, at a weight of 1."""

    @abstractmethod
    def log_likelihood(self, y: Floats, mu: Floats, weights: Floats) -> float: ...

    def _first_mean(self, y: Floats, weights: Floats) -> Floats:
        return y


@dataclass(frozen=True)
class Normal(Family):
    name, links, natural = "Gaussian", ("identity", "log", "inverse"), "identity"
    other_parameters = 1

    link: str = "identity"

    def variance(self, mu: Floats) -> Floats:
        return np.ones_like(mu)

    def deviances(self, y: Floats, mu: Floats) -> Floats:
        return (y - mu) ** 2

    def log_likelihood(self, y: Floats, mu: Floats, weights: Floats) -> float:
        n = np.count_nonzero(weights)
        spread = np.log(2 * np.pi * self.deviance(y, mu, weights) / n)
        return (np.log(weights[weights > 0]).sum() - n * (spread + 1)) / 2

    def _first_mean(self, y: Floats, weights: Floats) -> Floats:
        if self.canonical:
            return y
        return np.where(y > 0 if self.link == "log" else y != 0, y, np.abs(y).mean() or 1)


class Gaussian(Normal):
    """With the identity link: least squares, which needs no iterating."""


@dataclass(frozen=True)
class Binomial(Family):
    """It predicts one of two `classes`, or else a share."""

    name, natural, takes = "Binomial", "logit", "shares from 0 to 1"
    links = ("logit", "probit", "cloglog", "cauchit", "log", "identity")

    link: str = "logit"
    classes: bool = True

    @property
    def dispersed(self) -> bool:
        return False

    def admits(self, y: Floats) -> Bools:
        return (y >= 0) & (y <= 1)

    def variance(self, mu: Floats) -> Floats:
        return mu * (1 - mu)

    def deviances(self, y: Floats, mu: Floats) -> Floats:
        if not (y * (1 - y)).any():
            return -2 * np.log(np.abs(1 - y - mu))
        return 2 * (xlogy(y, y / mu) + xlogy(1 - y, (1 - y) / (1 - mu)))

    def log_likelihood(self, y: Floats, mu: Floats, weights: Floats) -> float:
        trials, wins = np.round(weights), np.round(weights * y)
        ways = gammaln(trials + 1) - gammaln(wins + 1) - gammaln(trials - wins + 1)
        return (ways + xlogy(wins, mu) + xlogy(trials - wins, 1 - mu)).sum()

    def predictions(self, eta: Floats) -> tuple[Floats, Floats | None]:
        second = self.mean(eta) if self.canonical else np.clip(self.mean(eta), 0, 1)
        if not self.classes:
            return second, None
        likelier = second >= 0.5 - 2.5e-13  # ties as in parsnip
        return likelier.astype(float), np.column_stack([1 - second, second])

    def _first_mean(self, y: Floats, weights: Floats) -> Floats:
        return np.minimum((weights * y + 0.5) / (weights + 1), 1 - 1e-15)


@dataclass(frozen=True)
class Poisson(Family):
    name, links, natural, takes = "Poisson", ("log", "identity", "sqrt"), "log", "counts"

    link: str = "log"

    @property
    def dispersed(self) -> bool:
        return False

    def admits(self, y: Floats) -> Bools:
        return y >= 0

    def variance(self, mu: Floats) -> Floats:
        return mu

    def deviances(self, y: Floats, mu: Floats) -> Floats:
        return 2 * (xlogy(y, y / mu) - (y - mu))

    def log_likelihood(self, y: Floats, mu: Floats, weights: Floats) -> float:
        return np.dot(self.log_densities(y, mu), weights)

    def log_densities(self, y: Floats, mu: Floats) -> Floats:
        """Each row's log likelihood."""
        return xlogy(y, mu) - mu - gammaln(y + 1)

    def _first_mean(self, y: Floats, weights: Floats) -> Floats:
        return y + 0.1


class _Quasi:
    """The estimates of another family, with a dispersion and no likelihood."""

    @property
    def dispersed(self) -> bool:
        return True

    def log_likelihood(self, y: Floats, mu: Floats, weights: Floats) -> float:
        return np.nan


class QuasiBinomial(_Quasi, Binomial):
    pass


class QuasiPoisson(_Quasi, Poisson):
    pass


@dataclass(frozen=True)
class NegativeBinomial(Poisson):
    """Counts of variance ``mu + mu**2 / theta``. Unless theta is `given`, the fit learns it."""

    name, natural = "NegativeBinomial", ""

    theta: float = THETA_RANGE[1]
    given: bool = False

    @property
    def dispersed(self) -> bool:
        return self.given

    def variance(self, mu: Floats) -> Floats:
        return mu + mu**2 / self.theta

    def deviances(self, y: Floats, mu: Floats) -> Floats:
        return 2 * (xlogy(y, y / mu) - (y + self.theta) * np.log1p((y - mu) / (mu + self.theta)))

    def log_densities(self, y: Floats, mu: Floats) -> Floats:
        ways = -betaln(self.theta, y + 1) - np.log(self.theta + y)
        return ways + xlogy(y, mu / (mu + self.theta)) - self.theta * np.log1p(mu / self.theta)

    def theta_scores(self, y: Floats, mu: Floats) -> Floats:
        """The derivative of `log_densities` by theta."""
        theta = self.theta
        return digamma(theta + y) - digamma(theta) - np.log1p(mu / theta) + (mu - y) / (mu + theta)

    def _first_mean(self, y: Floats, weights: Floats) -> Floats:
        return y + (y == 0) / 6


@dataclass(frozen=True)
class Gamma(Family):
    name, takes = "Gamma", "numbers above 0"
    links: ClassVar[tuple[str, ...]] = ("inverse", "log", "identity")
    other_parameters = 1

    link: str = "inverse"

    def admits(self, y: Floats) -> Bools:
        return y > 0

    def variance(self, mu: Floats) -> Floats:
        return mu**2

    def deviances(self, y: Floats, mu: Floats) -> Floats:
        return 2 * ((y - mu) / mu - np.log(y / mu))

    def log_likelihood(self, y: Floats, mu: Floats, weights: Floats) -> float:
        shape = weights.sum() / self.deviance(y, mu, weights)
        scaled = shape * y / mu
        return (shape * np.log(scaled) - scaled - np.log(y) - gammaln(shape)) @ weights


@dataclass(frozen=True)
class InverseGaussian(Gamma):
    name, links = "InverseGaussian", ("1/mu^2", *Gamma.links)

    link: str = "1/mu^2"

    def variance(self, mu: Floats) -> Floats:
        return mu**3

    def deviances(self, y: Floats, mu: Floats) -> Floats:
        return (y - mu) ** 2 / (y * mu**2)

    def log_likelihood(self, y: Floats, mu: Floats, weights: Floats) -> float:
        spread = np.log(2 * np.pi * self.deviance(y, mu, weights) / weights.sum())
        return -((1 + spread + 3 * np.log(y)) @ weights) / 2


FAMILIES: dict[str, Family] = {
    "gaussian": Gaussian(),
    "Gamma": Gamma(),
    "inverse.gaussian": InverseGaussian(),
    "poisson": Poisson(),
    "quasipoisson": QuasiPoisson(),
    "negative.binomial": NegativeBinomial(),
    "binomial": Binomial(),
    "quasibinomial": QuasiBinomial(),
}
"""By R's names, with their default links."""


def family_named(
    name: object, link: object = None, theta: object = None, among: Collection[str] = FAMILIES
) -> Family:
    """The family that a user's arguments ask for. Case does not matter, nor _ for a dot."""
    spellings = {known.lower(): known for known in among}
    name = spellings.get(str(name).lower().replace("_", "."), name)
    family = FAMILIES[check_choice(name, among, arg="family")]
    if link is not None and link != family.link:
        link = check_choice(link, family.links, arg="link")
        family = Normal(link) if isinstance(family, Gaussian) else replace(family, link=link)
    if theta is None:
        return family
    if not isinstance(family, NegativeBinomial):
        raise ArgumentError(
            f'The family {name!r} has no `theta`.\nLeave it out, or set family="negative.binomial".'
        )
    theta = check_number(theta, arg="theta", minimum=THETA_RANGE[0])
    return replace(family, theta=theta, given=True)


def name_of(family: Family) -> str:
    """R's name for a family."""
    names = (name for name, known in FAMILIES.items() if type(known) is type(family))
    return next(names, "gaussian")
