"""Fits on glmnet's scale, each at one penalty of a path."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.data.frames import Values
from resamplr.models.engine import Engine, Tidying, importance_of, needed
from resamplr.models.engines.dense_path import Path, Penalty
from resamplr.models.engines.glm import linear_predictor
from resamplr.models.engines.multinomial import ClassesEngine, Multinomial
from resamplr.models.engines.penalty_path import PenaltyPath, useful_steps, usual_penalties
from resamplr.models.engines.sparse_path import path_of
from resamplr.models.sample import Rows, Sample
from resamplr.models.solvers.families import Family, Gaussian

_ENDLESS = 1e100


@dataclass(frozen=True, eq=False)
class Rule:
    """All that a fit was given but the amount of its penalty, so that it can be made at another."""

    family: Family | Multinomial
    mixture: float
    factors: Floats
    standardize: bool

    def path(self, sample: Sample, amounts: Iterable[float]) -> Path:
        """The sample, to be fitted at these penalties."""
        penalties = [Penalty(amount, self.mixture) for amount in amounts]
        return path_of(self.family, sample, penalties, self.factors, standardize=self.standardize)

    def whole_path(self, sample: Sample) -> PenaltyPath:
        """The fits at glmnet's own penalties."""
        design, weights = sample.design, sample.weights_or_ones()
        closed = replace(self, mixture=1).path(sample, [_ENDLESS])
        y = closed.y if len(closed.present) else sample.y[None]

        def means(coefficients: Floats) -> Floats:
            return self.family.mean(np.array([linear_predictor(design, b) for b in coefficients]))

        def deviance(coefficients: Floats) -> float:
            return np.sum(self.family.deviance(y, means(coefficients), weights))

        largest = closed.entry(y - means(closed.coefficients()[0])) / max(self.mixture, 1e-3)
        amounts = usual_penalties(largest * (1 + 1e-10), len(weights), sample.width)
        coefficients = self.path(sample, amounts).coefficients()
        alone = replace(self, mixture=1, factors=np.ones(sample.width)).path(sample, [_ENDLESS])
        null = deviance(alone.coefficients()[0])
        explained = 1 - np.array(list(map(deviance, coefficients))) / (null or 1)
        steps = slice(useful_steps(explained, relative=isinstance(self.family, Gaussian)))
        classes = tuple(sample.outcome.levels[code] for code in closed.present)
        found = amounts[steps], coefficients[steps], explained[steps]
        return PenaltyPath(*found, design.names, classes, null, len(weights))


class Penalised(Engine):
    """A fit at one penalty. With the training rows, it can give those at others."""

    coefficients: Floats
    names: tuple[str, ...]
    facts: dict[str, float]
    rule: Rule

    def glance(self, sample: Sample | None) -> dict[str, float]:
        return self.facts

    def importance(self, sample: Sample | None) -> dict[str, Values]:
        rows = np.atleast_2d(self.coefficients)
        return importance_of(self.names * len(rows), rows.ravel())

    def at_penalty(self, penalty: float, sample: Sample | None) -> Engine:
        if penalty == self.facts["penalty"]:
            return self
        return engines_of(self.rule.path(needed(sample, "Another `penalty`"), [penalty]))[0]

    def autoplot(self, sample: Sample | None, /, *args: Any, **options: Any) -> Any:
        return self.rule.whole_path(needed(sample, "The path")).autoplot(*args, **options)

    def native(self, sample: Sample | None) -> "PenaltyPath | Self":
        return self.rule.whole_path(sample) if sample else self


@dataclass(frozen=True, eq=False)
class PenalisedEngine(Penalised):
    """A coefficient for each of the `names`, on the predictors' own scale."""

    family: Family
    coefficients: Floats
    names: tuple[str, ...]
    facts: dict[str, float]
    rule: Rule

    def predict(self, new: Rows) -> tuple[Floats, Floats | None]:
        return self.family.predictions(linear_predictor(new.design, self.coefficients))

    def predict_type(self, new: Rows, type: str, level: float) -> tuple[Floats, Floats | None]:
        if type != "raw":
            self._lacks("intervals")
        return linear_predictor(new.design, self.coefficients), None

    def tidy(self, options: Tidying, sample: Sample | None) -> dict[str, Values]:
        if options.conf_int:
            self._lacks("intervals")
        return {
            "term": list(self.names),
            "estimate": options.scaled(self.coefficients),
            "penalty": np.full(len(self.names), self.facts["penalty"]),
        }


@dataclass(frozen=True, eq=False)
class PenalisedClassesEngine(Penalised, ClassesEngine):
    facts: dict[str, float]
    rule: Rule

    def tidy(self, options: Tidying, sample: Sample | None) -> dict[str, Values]:
        penalty = np.full(self.coefficients.size, self.facts["penalty"])
        return {**super().tidy(options, sample), "penalty": penalty}


def engines_of(path: Path) -> list[Engine]:
    """A fit to the path's whole sample for each of its penalties."""
    family, names, levels = path.family, path.sample.design.names, path.sample.outcome.levels

    def engine(coefficients: Floats, penalty: Penalty) -> Engine:
        used = int(coefficients[:, path.first :].any(axis=0).sum())
        facts = {"penalty": penalty.amount, "df": used, "nobs": len(path.weights)}
        rule = Rule(family, penalty.mixture, path.given_factors, path.standardize)
        if not isinstance(family, Multinomial):
            return PenalisedEngine(family, coefficients[0], names, facts, rule)
        return PenalisedClassesEngine(coefficients, names, levels, path.present, facts, rule)

    return list(map(engine, path.coefficients(), path.penalties))
