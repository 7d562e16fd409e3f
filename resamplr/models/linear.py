"""Linear, logistic and Poisson regression."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from resamplr.core.checks import check_choice, preview, shown, verb
from resamplr.core.columns import Column
from resamplr.core.errors import ModelError
from resamplr.core.outcomes import Outcome
from resamplr.core.threads import blas_for
from resamplr.models.batched import BatchedGlm
from resamplr.models.engine import Engine, Sample
from resamplr.models.families import Binomial, Family, Gaussian, Poisson
from resamplr.models.glm import fit_glm
from resamplr.models.supervised import Solved, Supervised, SupervisedTask
from resamplr.splits.plans import Plan


@dataclass(frozen=True, eq=False, repr=False)
class Glm(Supervised):
    """A generalised linear model with its canonical link."""

    takes_offset = True
    distribution: ClassVar[Family]
    engines: ClassVar[tuple[str, ...]] = ("glm",)

    engine: str = "glm"

    def check(self) -> None:
        super().check()
        check_choice(self.engine, self.engines, arg="engine")

    def train(self, sample: Sample, seed: int) -> Engine:
        with blas_for(sample.design.x.shape[1] ** 2 * min(len(sample.y), 4096)):
            return fit_glm(self.distribution, sample)

    def solve(
        self, models: Sequence[Any], task: SupervisedTask, plan: Plan
    ) -> Iterator[tuple[int, Solved]]:
        sample = task.whole(span_only=True) if len(plan) > 1 else None
        if sample is None:
            return
        with blas_for(sample.design.x.shape[1] ** 2 * min(len(sample.y), 4096)):
            if solver := BatchedGlm.create(self.distribution, sample):
                for batch in solver.predictions(plan):
                    yield from ((k, batch) for k in range(len(models)))


class LinearReg(Glm):
    modes, distribution, engines = ("regression",), Gaussian(), ("lm", "glm")

    def title(self) -> str:
        return "Linear regression"


class LogisticReg(Glm):
    modes, distribution = ("classification",), Binomial()

    def title(self) -> str:
        return "Logistic regression"

    def outcome_of(self, name: str, y: Column) -> Outcome:
        if y.values.ndim == 2 and y.values.shape[1] == 2 and not (y.values < 0).any():
            return Outcome(name, ("0", "1"), "integer")  # cbind(successes, failures)
        return super().outcome_of(name, y)

    def check_outcome(self, outcome: Outcome, y: Column) -> None:
        if len(outcome.levels) > 2:
            raise ModelError(
                f"Logistic regression needs two classes, but {outcome.name} has {len(outcome.levels)}: {preview(outcome.levels)}.\n"
                "Use multinom_reg(), or reduce the outcome to two classes."
            )

    def train(self, sample: Sample, seed: int) -> Engine:
        if sample.y.ndim == 2:
            trials = sample.y.sum(axis=1)
            share = np.divide(sample.y[:, 0], trials, out=np.zeros(len(trials)), where=trials > 0)
            sample = replace(
                sample,
                y=share,
                weights=trials if sample.weights is None else trials * sample.weights,
            )
        return super().train(sample, seed)


class PoissonReg(Glm):
    modes, distribution = ("regression",), Poisson()

    def title(self) -> str:
        return "Poisson regression"

    def check_outcome(self, outcome: Outcome, y: Column) -> None:
        super().check_outcome(outcome, y)
        if len(negative := y.values[y.values < 0]):
            raise ModelError(
                f"Poisson regression needs counts, but {outcome.name} holds {shown(negative[0])}.\nUse linear_reg() for an outcome that can be negative."
            )


@verb
def linear_reg(mode: str = "regression", engine: str = "lm") -> LinearReg:
    """Least squares, as R's lm fits it.

    Examples
    --------
    >>> import resamplr as rs
    >>> fit = rs.linear_reg().fit("log10(Sale_Price) ~ log10(Gr_Liv_Area)", rs.datasets.ames())
    >>> fit.tidy()["estimate"].round(3).tolist()
    [2.358, 0.908]
    """
    return LinearReg(mode, engine)


@verb
def logistic_reg(mode: str = "classification", engine: str = "glm") -> LogisticReg:
    """Logistic regression, as R's glm fits it: the coefficients are for the second level.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.datasets.penguins().dropna()
    >>> list(rs.logistic_reg().fit("sex ~ body_mass_g", birds).predict(birds, type="prob"))
    ['.pred_female', '.pred_male']
    """
    return LogisticReg(mode, engine)


@verb
def poisson_reg(mode: str = "regression", engine: str = "glm") -> PoissonReg:
    """Poisson regression with a log link. Give the exposure as ``offset(log(exposure))``.

    Examples
    --------
    >>> import resamplr as rs
    >>> fit = rs.poisson_reg().fit("Fireplaces ~ offset(log(Gr_Liv_Area))", rs.datasets.ames())
    >>> fit.tidy(exponentiate=True)["estimate"].round(4).tolist()
    [0.0004]
    """
    return PoissonReg(mode, engine)
