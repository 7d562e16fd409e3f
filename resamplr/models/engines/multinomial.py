"""Several classes, each with a linear predictor of its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, special

from resamplr.core.arrays import Floats, Ints
from resamplr.core.data.frames import Values
from resamplr.models.engine import Engine, Sample
from resamplr.models.solvers.elastic_net import class_information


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

    def predict(self, x: Floats, offset: Floats | None) -> tuple[Floats, Floats | None]:
        return class_predictions(self.coefficients @ x.T, self.present, len(self.levels))

    def tidy(self, *, conf_int: bool, conf_level: float, exponentiate: bool) -> dict[str, Values]:
        if conf_int:
            self._lacks("intervals")
        estimate = self.coefficients.ravel()
        return {
            "class": [self.levels[code] for code in self.present for _ in self.names],
            "term": [*self.names] * len(self.present),
            "estimate": np.exp(estimate) if exponentiate else estimate,
        }

    def native(self) -> Any:
        return self


@dataclass(frozen=True, eq=False)
class MultinomEngine(ClassesEngine):
    """The unpenalised fit, reported as nnet reports it: each class against the first."""

    sample: Sample

    def _fitted(self) -> tuple[Floats, Floats]:
        sample = self.sample
        weights = np.ones(len(sample.y)) if sample.weights is None else sample.weights
        return Multinomial().mean(self.coefficients @ sample.design.x.T), weights

    def tidy(self, *, conf_int: bool, conf_level: float, exponentiate: bool) -> dict[str, Values]:
        prob, weights = self._fitted()
        information = class_information(self.sample.design.x, prob[1:], weights)
        norms = np.sqrt(np.maximum(information.diagonal(), np.finfo(float).tiny))
        error = (
            np.sqrt(np.abs(linalg.pinvh(information / norms / norms[:, None]).diagonal())) / norms
        )
        estimate = (self.coefficients[1:] - self.coefficients[0]).ravel()
        scale = np.exp if exponentiate else np.asarray
        with np.errstate(all="ignore"):
            columns: dict[str, Values] = {
                "y.level": [self.levels[code] for code in self.present[1:] for _ in self.names],
                "term": [*self.names] * (len(self.present) - 1),
                "estimate": scale(estimate),
                "std.error": error,
                "statistic": estimate / error,
                "p.value": 2 * special.ndtr(-np.abs(estimate / error)),
            }
            if conf_int:
                margin = special.ndtri((1 + conf_level) / 2) * error
                columns["conf.low"] = scale(estimate - margin)
                columns["conf.high"] = scale(estimate + margin)
        return columns

    def glance(self) -> dict[str, Any]:
        prob, weights = self._fitted()
        deviance = Multinomial().deviance(self.sample.y == self.present[:, None], prob, weights)
        x = self.sample.design.x
        rank = np.linalg.matrix_rank(x / np.maximum(np.abs(x).max(axis=0), np.finfo(float).tiny))
        edf = (len(self.present) - 1) * int(rank)
        return {"edf": edf, "deviance": deviance, "AIC": deviance + 2 * edf, "nobs": len(x)}
