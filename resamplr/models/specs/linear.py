"""Linear, logistic, Poisson and multinomial regression, plain or penalised."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import ClassVar

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import (
    check_choice,
    check_flag,
    check_number,
    plural,
    preview,
    shown,
    verb,
)
from resamplr.core.data.columns import Column
from resamplr.core.errors import ArgumentError, ModelError
from resamplr.core.threads import blas_for_design
from resamplr.formula.design import Needs
from resamplr.models.engine import Engine
from resamplr.models.engines.dense_path import Path, Penalty
from resamplr.models.engines.glm import fit_glm, learns_theta
from resamplr.models.engines.multinomial import ClassesEngine, MultinomEngine, Multinomial
from resamplr.models.engines.penalised import engines_of
from resamplr.models.engines.sparse_path import path_of
from resamplr.models.engines.two_part import fit_two_part
from resamplr.models.registry import EngineSpec, SubmodelSpec, add_engine
from resamplr.models.sample import Sample
from resamplr.models.solvers.absorbed import absorbed_batches
from resamplr.models.solvers.batched import Batch, BatchedGlm
from resamplr.models.solvers.families import (
    FAMILIES,
    Binomial,
    Family,
    Gaussian,
    Poisson,
    family_named,
    name_of,
)
from resamplr.models.solvers.two_part import TwoPart
from resamplr.models.spec import Spec, amount, either
from resamplr.models.supervised import SupervisedTask
from resamplr.scoring.outcomes import Classes, Outcome, Trials
from resamplr.splits.plans import Plan

__all__ = ["linear_reg", "logistic_reg", "multinom_reg", "poisson_reg"]

# glmnet approximates with these. Every penalty is solved exactly here, so they change nothing.
_PRECISION_ARGS = ("path_values", "nlambda", "lambda_min_ratio", "thresh", "maxit")
_LONG_PATH = 1e7


class Linear(Spec):
    """A model with linear predictors. Giving it a penalty chooses the engine "glmnet"."""

    distribution: ClassVar[Family | Multinomial]

    penalty: float | None = amount(off=0)
    mixture: float | None = amount(maximum=1)


class Glm(Linear):
    """A generalised linear model. An engine may swap its `distribution` for one of `families`."""

    distribution: ClassVar[Family]
    families: ClassVar[tuple[str, ...]]

    def chosen_family(self) -> Family:
        """By the engine's arguments `family`, `link` and `theta`, if it takes a `family`."""
        given = self.engine_args
        if not given or "family" not in (self.engine_spec().options or ()):
            return self.distribution
        name = given.get("family", self.families[0])
        family = family_named(name, given.get("link"), given.get("theta"), self.families)
        if isinstance(family, Binomial) and "regression" in self.modes:
            return replace(family, classes=False)
        return family

    def check(self) -> None:
        if "family" in self.engine_args and self.engine in ("lm", "glmnet"):
            raise ArgumentError(
                f"The engine {self.engine!r} takes no `family`.\n"
                'Write set_engine("glm", family=...).'
            )
        super().check()
        self.chosen_family()

    def check_outcome(self, outcome: Outcome, y: Column) -> None:
        family = self.chosen_family()
        if len(odd := y.values[np.isfinite(y.values) & ~family.admits(y.values)]):
            fix = "Use linear_reg() for an outcome that can be negative."
            if odd.min() >= 0:
                fix = 'The family "quasipoisson" takes any numbers from 0 up.'
            raise ModelError(
                f"{self.title()} needs {family.takes}, but {outcome.name} holds {shown(odd[0])}."
                f"\n{fix}"
            )

    def title(self) -> str:
        family = self.distribution if self.placeholders() else self.chosen_family()
        if family == self.distribution:
            return super().title()
        return f"Generalised linear model ({name_of(family)}, {family.link} link)"


class LinearReg(Glm):
    label, modes, distribution = "Linear regression", ("regression",), Gaussian()
    families = tuple(FAMILIES)


class LogisticReg(Glm):
    label, modes, distribution = "Logistic regression", ("classification",), Binomial()
    outcomes, families = (Trials, Classes), ("binomial", "quasibinomial")

    def check_outcome(self, outcome: Outcome, y: Column) -> None:
        if len(outcome.levels) > 2:
            raise ModelError(
                f"Logistic regression needs two classes, but {outcome.name} has "
                f"{len(outcome.levels)}: {preview(outcome.levels)}.\n"
                "Use multinom_reg(), or reduce the outcome to two classes."
            )

    def rows_of(self, sample: Sample) -> Sample:
        """Successes and failures become a share, weighted by the trials."""
        if sample.y.ndim == 1:
            return sample
        trials = sample.y.sum(axis=1)
        if not (weights := trials * sample.weights_or_ones()).any():
            raise ModelError(f"No row to fit on has a trial of {sample.outcome.name}.")
        share = np.divide(sample.y[:, 0], trials, out=np.zeros(len(trials)), where=trials > 0)
        return replace(sample, y=share, weights=weights)


class PoissonReg(Glm):
    label, modes, distribution = "Poisson regression", ("regression",), Poisson()
    families = ("poisson", "quasipoisson", "negative.binomial")

    def title(self) -> str:
        kind = {"zeroinfl": "Zero-inflated", "hurdle": "Hurdle"}.get(self.engine or "")
        return f"{kind} count model" if kind else super().title()

    def check_outcome(self, outcome: Outcome, y: Column) -> None:
        super().check_outcome(outcome, y)
        if self.needs.parts and len(odd := y.values[y.values % 1 > 0]):
            raise ModelError(
                f"The engine {self.engine!r} needs whole counts, but {outcome.name} holds "
                f"{shown(odd[0])}.\nFor a rate, model the count and add offset(log(exposure))."
            )


class MultinomReg(Linear):
    label, modes, distribution = "Multinomial regression", ("classification",), Multinomial()


@add_engine(LinearReg, LogisticReg, PoissonReg)
class MaximumLikelihood(EngineSpec[Glm]):
    name, needs = "glm", Needs(offset=True)
    options: tuple[str, ...] = ("family", "link", "theta")

    def train(self, model: Glm, sample: Sample, seed: int) -> Engine:
        with _blas(sample):
            return fit_glm(model.chosen_family(), sample)

    def solve(
        self, models: Sequence[Glm], task: SupervisedTask, plan: Plan
    ) -> Iterator[tuple[int, Batch]]:
        for batch in self._batches(models[0].chosen_family(), task, plan):
            yield from ((k, batch) for k in range(len(models)))

    def _batches(self, family: Family, task: SupervisedTask, plan: Plan) -> Iterator[Batch]:
        if learns_theta(family):
            return
        closed_form = isinstance(family, Gaussian) and plan.left_out() is not None
        absorbable = not closed_form and not isinstance(task.outcome, Trials)  # some may have none
        if absorbable and (found := task.source.encoder.whole_but_factor()):
            absorbed = task.stand_in(found[0])
            with _blas(absorbed):
                yield from absorbed_batches(family, absorbed, *found[1:], plan)
        elif len(plan) > 1 and family.canonical and (sample := task.whole(span_only=True)):
            with _blas(sample):
                if solver := BatchedGlm.create(family, sample):
                    yield from solver.predictions(plan)


@add_engine(LinearReg)
class LeastSquares(MaximumLikelihood):
    name, default = "lm", True
    options = ()


class _OnPath(SubmodelSpec[Linear]):
    """Fits all its models along one path of penalties."""

    def penalty(self, model: Linear) -> Penalty:
        return Penalty(0, 0)

    def train_many(self, models: Sequence[Linear], sample: Sample, seed: int) -> list[Engine]:
        with _blas(sample):
            return engines_of(self._path(models, sample))

    def solve(
        self, models: Sequence[Linear], task: SupervisedTask, plan: Plan
    ) -> Iterator[tuple[int, Batch]]:
        sample = task.whole() if len(plan) > 1 else None
        if sample is None or sample.design.is_sparse:
            return
        iterative = not isinstance(models[0].distribution, Gaussian)
        if iterative and len(models) > 1 and len(models) * sample.design.x.size > _LONG_PATH:
            return  # the splits share little, and one by one they can go to other workers
        with _blas(sample):
            yield from self._path(models, sample).batches(plan)

    def _path(self, models: Sequence[Linear], sample: Sample) -> Path:
        given, penalties = models[0].engine_args, list(map(self.penalty, models))
        factors = _penalty_factors(given.get("penalty_factor", {}), sample)
        standardize = given.get("standardize", True)
        return path_of(models[0].distribution, sample, penalties, factors, standardize=standardize)


@add_engine(MultinomReg)
class Nnet(_OnPath):
    name = "nnet"

    def train_many(self, models: Sequence[Linear], sample: Sample, seed: int) -> list[Engine]:
        fit = super().train_many(models[:1], sample, seed)[0]
        assert isinstance(fit, ClassesEngine)
        return [MultinomEngine(fit.coefficients, fit.names, fit.levels, fit.present)] * len(models)


@add_engine(LinearReg, LogisticReg, PoissonReg)
class Glmnet(_OnPath):
    name, needs, submodels = "glmnet", Needs(offset=True, keeps_sparse=True), ("penalty", "mixture")
    arguments: ClassVar = {"penalty": "lambda", "mixture": "alpha"}
    options = ("standardize", "penalty_factor", *_PRECISION_ARGS)

    def check(self, model: Linear) -> None:
        check_flag(model.engine_args.get("standardize", True), arg="standardize")
        check_penalty(model.penalty)

    def penalty(self, model: Linear) -> Penalty:
        return Penalty(model.penalty or 0, either(model.mixture, 1))


@add_engine(PoissonReg)
class ZeroInflated(EngineSpec[PoissonReg]):
    name, needs, options = "zeroinfl", Needs(offset=True, parts=True), ("dist", "link")

    def check(self, model: PoissonReg) -> None:
        self._law(model)

    def train(self, model: PoissonReg, sample: Sample, seed: int) -> Engine:
        with _blas(sample):
            return fit_two_part(self._law(model), sample)

    def _law(self, model: PoissonReg) -> TwoPart:
        dist = model.engine_args.get("dist", "poisson")
        link = model.engine_args.get("link", "logit")
        return TwoPart(
            self.name == "hurdle",
            check_choice(dist, ("poisson", "negbin", "geometric"), arg="dist"),
            check_choice(link, ("logit", "probit", "cloglog", "cauchit"), arg="link"),
        )


@add_engine(PoissonReg)
class Hurdle(ZeroInflated):
    name = "hurdle"


@add_engine(MultinomReg)
class MultinomialGlmnet(Glmnet):
    needs = Needs(keeps_sparse=True)


def check_penalty(penalty: float | None) -> None:
    """Refuse to fit glmnet without one."""
    if penalty is None:
        raise ArgumentError(
            "The engine 'glmnet' needs a `penalty`.\nGive one, such as 0.01, or tune()."
        )


def _blas(sample: Sample) -> AbstractContextManager[object]:
    return blas_for_design(*sample.design.x.shape)


def _penalty_factors(given: Mapping[str, float] | Sequence[float], sample: Sample) -> Floats:
    """From a list, or a dict by column name; rescaled to a mean of 1, as in glmnet."""
    names = sample.names
    if isinstance(given, Mapping):
        if unknown := [name for name in given if name not in names]:
            raise ArgumentError(
                f"`penalty_factor` names {shown(unknown[0])}, which is not a column of the design."
                f"\nIts columns are: {preview(names)}."
            )
        if not given:
            return np.ones(len(names))
        given = [given.get(name, 1) for name in names]
    if np.shape(given) != (len(names),):
        raise ArgumentError(
            f"`penalty_factor` needs {plural(len(names), 'number')}, not {shown(given)}.\n"
            f"Give one for each of {preview(names)}, or a dict for some of them."
        )
    factors = np.array([check_number(value, arg="penalty_factor", minimum=0) for value in given])
    return factors / (factors.mean() or 1)


@verb
def linear_reg(
    mode: str = "regression",
    engine: str | None = None,
    penalty: float | None = None,
    mixture: float | None = None,
) -> LinearReg:
    """Least squares, as R's lm fits it; or with a penalty, as glmnet does.

    Parameters
    ----------
    engine : {"lm", "glm", "glmnet", "lmer"}, optional
        "lmer" fits terms such as ``(1 + x | g)``, by REML unless it is given ``REML=False``.
        By default "glmnet" if there is a penalty. Its engine arguments are `standardize`, and
        `penalty_factor` as a list or as a dict by column name. "glm" takes `family` and `link`
        by R's names: "gaussian", "Gamma", "inverse.gaussian", "poisson", "quasipoisson",
        "negative.binomial" (whose `theta` is learned unless given), "binomial" or "quasibinomial".
    penalty : float, optional
        glmnet's lambda. It applies to standardised predictors; coefficients are on their own scale.
    mixture : float, default 1
        glmnet's alpha: 1 is the lasso, and 0 is ridge regression.

    Examples
    --------
    >>> import resamplr as rs
    >>> fit = rs.linear_reg().fit("log10(Sale_Price) ~ log10(Gr_Liv_Area)", rs.datasets.ames())
    >>> fit.tidy()["estimate"].round(3).tolist()
    [2.358, 0.908]
    """
    return LinearReg(**locals())


@verb
def logistic_reg(
    mode: str = "classification",
    engine: str | None = None,
    penalty: float | None = None,
    mixture: float | None = None,
) -> LogisticReg:
    """Logistic regression, as R's glm fits it: the coefficients are for the second level.

    `penalty` and `mixture` are as in `linear_reg`. The engine "glm" takes a `link` such as "probit"
    or "cloglog", and ``family="quasibinomial"``. The engine "glmer" fits terms such as ``(1 | g)``.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.datasets.penguins().dropna()
    >>> list(rs.logistic_reg().fit("sex ~ body_mass_g", birds).predict(birds, type="prob"))
    ['.pred_female', '.pred_male']
    """
    return LogisticReg(**locals())


@verb
def poisson_reg(
    mode: str = "regression",
    engine: str | None = None,
    penalty: float | None = None,
    mixture: float | None = None,
) -> PoissonReg:
    """Poisson regression with a log link. Give the exposure as ``offset(log(exposure))``.

    `penalty` and `mixture` are as in `linear_reg`. The engine "glm" takes a `link`, and the family
    "quasipoisson" or "negative.binomial". The engines "zeroinfl" and "hurdle" model the zeros by
    the terms after the bar of ``y ~ x | z``; they take pscl's `dist` and `link`. The engine
    "glmer" fits terms such as ``(1 | g)``.

    Examples
    --------
    >>> import resamplr as rs
    >>> fit = rs.poisson_reg().fit("Fireplaces ~ offset(log(Gr_Liv_Area))", rs.datasets.ames())
    >>> fit.tidy(exponentiate=True)["estimate"].round(4).tolist()
    [0.0004]
    """
    return PoissonReg(**locals())


@verb
def multinom_reg(
    mode: str = "classification",
    engine: str | None = None,
    penalty: float | None = None,
    mixture: float | None = None,
) -> MultinomReg:
    """Logistic regression for any number of classes.

    Without a penalty, the coefficients compare each class with the first, as in nnet. With
    `penalty` and `mixture`, as in `linear_reg`, each class has its own, as in glmnet.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.datasets.penguins().dropna()
    >>> fit = rs.multinom_reg(penalty=0.01).fit("species ~ bill_length_mm + bill_depth_mm", birds)
    >>> list(fit.tidy())
    ['class', 'term', 'estimate', 'penalty']
    """
    return MultinomReg(**locals())
