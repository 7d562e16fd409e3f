"""Several classes, each with a linear predictor of its own."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import linalg

from resamplr.core.arrays import Floats, Ints
from resamplr.core.data.frames import Values
from resamplr.models.diagnostics.likelihoods import Likelihood
from resamplr.models.engine import Engine, Tidying, needed
from resamplr.models.engines.tables import by_class
from resamplr.models.sample import Rows, Sample
from resamplr.models.solvers.elastic_net import class_information


@dataclass(frozen=True)
class Multinomial:
    """The counterpart of a `Family`. Outcomes and predictors have a row for each class."""

    def mean(self, eta: Floats) -> Floats:
        odds = eta - eta.max(axis=0)
        np.exp(np.maximum(odds, -700, out=odds), out=odds)
        odds /= odds.sum(axis=0)
        return odds

    def variance(self, mu: Floats) -> Floats:
        return mu * (1 - mu)

    def deviance(self, y: Floats, mu: Floats, weights: Floats) -> float:
        return -2 * (np.log(np.einsum("kn,kn->n", y, mu)) @ weights)


def class_predictions(eta: Floats, present: Ints, levels: int) -> tuple[Floats, Floats | None]:
    """The likeliest class and the probabilities, from a row of `eta` for each `present` class."""
    prob = np.zeros((eta.shape[1], levels))
    prob[:, present] = Multinomial().mean(eta).T
    return prob.argmax(axis=1).astype(float), prob


@dataclass(frozen=True, eq=False)
class ClassesEngine(Engine):
    """A row of coefficients for each of the outcome's `levels` that is `present`."""

    coefficients: Floats
    names: tuple[str, ...]
    levels: tuple[str, ...]
    present: Ints

    def predict(self, new: Rows) -> tuple[Floats, Floats | None]:
        return class_predictions(self.coefficients @ new.design.x.T, self.present, len(self.levels))

    def tidy(self, options: Tidying, sample: Sample | None) -> dict[str, Values]:
        if options.conf_int:
            self._lacks("intervals")
        labels = by_class("class", self.levels, self.present, self.names)
        return labels | {"estimate": options.scaled(self.coefficients.ravel())}


@dataclass(frozen=True, eq=False)
class MultinomEngine(ClassesEngine):
    """The unpenalised fit, reported as nnet reports it: each class against the first."""

    errors: Floats | None = None
    statistics: dict[str, float] | None = None

    def summarised(self, sample: Sample) -> Self:
        return replace(self, errors=self._errors(sample), statistics=self.glance(sample))

    def _fitted(self, sample: Sample) -> Floats:
        return Multinomial().mean(self.coefficients @ sample.design.x.T)

    def _errors(self, sample: Sample) -> Floats:
        prob, weights = self._fitted(sample), sample.weights_or_ones()
        information = class_information(sample.design.x, prob[1:], weights)
        norms = np.sqrt(np.maximum(information.diagonal(), np.finfo(float).tiny))
        scaled = linalg.pinvh(information / norms / norms[:, None])
        return np.sqrt(np.abs(scaled.diagonal())) / norms

    def tidy(self, options: Tidying, sample: Sample | None) -> dict[str, Values]:
        error = self._errors(needed(sample, "tidy()")) if self.errors is None else self.errors
        estimate = (self.coefficients[1:] - self.coefficients[0]).ravel()
        labels = by_class("y.level", self.levels, self.present[1:], self.names)
        return labels | options.wald(estimate, error)

    def likelihood(self, sample: Sample) -> Likelihood:
        facts = self.glance(sample)
        return Likelihood("multinomial", -facts["deviance"] / 2, int(facts["edf"]), len(sample.y))

    def glance(self, sample: Sample | None) -> dict[str, float]:
        if self.statistics:
            return self.statistics
        sample = needed(sample, "glance()")
        x, y = sample.design.x, sample.y == self.present[:, None]
        deviance = Multinomial().deviance(y, self._fitted(sample), sample.weights_or_ones())
        rank = np.linalg.matrix_rank(x / np.maximum(np.abs(x).max(axis=0), np.finfo(float).tiny))
        edf = (len(self.present) - 1) * int(rank)
        return {"edf": edf, "deviance": deviance, "AIC": deviance + 2 * edf, "nobs": len(x)}
