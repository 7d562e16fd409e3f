"""Linear, logistic, Poisson and multinomial regression, plain or penalised."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import check_flag, check_number, plural, preview, shown, verb
from resamplr.core.data.columns import Column
from resamplr.core.errors import ArgumentError, ModelError
from resamplr.core.threads import blas_for_design
from resamplr.models.engine import Engine, Sample
from resamplr.models.engines.glm import fit_glm
from resamplr.models.engines.multinomial import ClassesEngine, MultinomEngine, Multinomial
from resamplr.models.engines.penalised import Path, Penalty
from resamplr.models.solvers.absorbed import absorbed_batches
from resamplr.models.solvers.batched import Batch, BatchedGlm
from resamplr.models.solvers.families import Binomial, Family, Gaussian, Poisson
from resamplr.models.spec import Spec, amount, either
from resamplr.models.supervised import Solved, SupervisedTask
from resamplr.scoring.outcomes import Outcome, Trials
from resamplr.splits.plans import Plan

__all__ = ["linear_reg", "logistic_reg", "multinom_reg", "poisson_reg"]

# glmnet approximates with these. Every penalty is solved exactly here, so they change nothing.
_PRECISION_ARGS = ("path_values", "nlambda", "lambda_min_ratio", "thresh", "maxit")
_LONG_PATH = 1e7


class Linear(Spec):
    """A model with linear predictors. Giving it a penalty chooses the engine "glmnet"."""

    distribution: ClassVar[Family | Multinomial]

    penalty: float | None = amount()
    mixture: float | None = amount(maximum=1)

    @property
    def penalised(self) -> bool:
        """Whether it is fitted on glmnet's objective."""
        return self.engine_name() == "glmnet"

    def engine_name(self) -> str:
        unpenalised = self.penalty is None and self.mixture is None
        return self.engine or (self.engines[0] if unpenalised else "glmnet")

    def check(self) -> None:
        if self.penalised:
            self.check_engine_args("standardize", "penalty_factor", *_PRECISION_ARGS)
            check_flag(self.engine_args.get("standardize", True), arg="standardize")
        else:
            self.check_engine_args()

    def check_settled(self) -> None:
        super().check_settled()
        if self.penalised and self.penalty is None:
            raise ArgumentError(
                "The engine 'glmnet' needs a `penalty`.\nGive one, such as 0.01, or tune()."
            )
        if (self.penalty or self.mixture is not None) and not self.penalised:
            name = "penalty" if self.penalty else "mixture"
            raise ArgumentError(
                f"The engine {self.engine!r} takes no penalty, "
                f"but `{name}` is {getattr(self, name):g}.\n"
                'Write set_engine("glmnet").'
            )

    def family(self) -> Hashable:
        return self.all_but("penalty", "mixture")

    def rows_of(self, sample: Sample) -> Sample:
        """The sample with one value of the outcome for each row."""
        return sample

    def train(self, sample: Sample, seed: int) -> Engine:
        return self.train_many([self], sample, seed)[0]

    def train_many(self, models: Sequence[Self], sample: Sample, seed: int) -> list[Engine]:
        with _blas(sample):
            return self._path(models, self.rows_of(sample)).engines()

    def solve(
        self, models: Sequence[Any], task: SupervisedTask, plan: Plan
    ) -> Iterator[tuple[int, Solved]]:
        sample = task.whole() if len(plan) > 1 else None
        if sample is None:
            return
        iterative = not isinstance(self.distribution, Gaussian)
        if iterative and len(models) > 1 and len(models) * sample.design.x.size > _LONG_PATH:
            return  # the splits share little, and one by one they can go to other workers
        with _blas(sample):
            yield from self._path(models, sample).batches(plan)

    def _path(self, models: Sequence[Self], sample: Sample) -> Path:
        penalties = [
            Penalty(model.penalty or 0, either(model.mixture, 1) if model.penalised else 0)
            for model in models
        ]
        standardize = self.engine_args.get("standardize", True)
        factors = _penalty_factors(self.engine_args.get("penalty_factor", {}), sample)
        return Path(self.distribution, sample, penalties, factors, standardize=standardize)


def _blas(sample: Sample) -> Any:
    return blas_for_design(*sample.design.x.shape)


def _penalty_factors(given: Any, sample: Sample) -> Floats:
    """From a list, or a dict by column name; rescaled to a mean of 1, as in glmnet."""
    names = sample.design.names[sample.design.intercept :]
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


class Glm(Linear):
    """A generalised linear model with its canonical link."""

    takes_offset = True
    engines: ClassVar[tuple[str, ...]] = ("glm", "glmnet")
    distribution: ClassVar[Family]

    def train_many(self, models: Sequence[Self], sample: Sample, seed: int) -> list[Engine]:
        if self.penalised:
            return super().train_many(models, sample, seed)
        with _blas(sample):
            return [fit_glm(self.distribution, self.rows_of(sample))] * len(models)

    def solve(
        self, models: Sequence[Any], task: SupervisedTask, plan: Plan
    ) -> Iterator[tuple[int, Solved]]:
        if self.penalised:
            yield from super().solve(models, task, plan)
        else:
            for batch in self._batches(task, plan):
                yield from ((k, batch) for k in range(len(models)))

    def _batches(self, task: SupervisedTask, plan: Plan) -> Iterator[Batch]:
        weights = task.source.weights
        closed_form = isinstance(self.distribution, Gaussian) and plan.left_out() is not None
        absorbable = not closed_form and (weights is None or weights.all())
        if absorbable and (found := task.source.encoder.whole_but_factor()):
            absorbed = task.stand_in(found[0])
            with _blas(absorbed):
                yield from absorbed_batches(self.distribution, absorbed, *found[1:], plan)
        elif len(plan) > 1 and (sample := task.whole(span_only=True)):
            with _blas(sample):
                if solver := BatchedGlm.create(self.distribution, sample):
                    yield from solver.predictions(plan)


class LinearReg(Glm):
    modes, distribution, engines = ("regression",), Gaussian(), ("lm", "glm", "glmnet")
    label = "Linear regression"


class LogisticReg(Glm):
    modes, distribution = ("classification",), Binomial()
    label = "Logistic regression"

    def outcome_of(self, name: str, y: Column) -> Outcome:
        if trials := Trials.read(name, y):
            return trials
        return super().outcome_of(name, y)

    def check_outcome(self, outcome: Outcome, y: Column) -> None:
        if len(outcome.levels) > 2:
            raise ModelError(
                f"Logistic regression needs two classes, but {outcome.name} has "
                f"{len(outcome.levels)}: {preview(outcome.levels)}.\n"
                "Use multinom_reg(), or reduce the outcome to two classes."
            )

    def rows_of(self, sample: Sample) -> Sample:
        if sample.y.ndim == 2:
            trials = sample.y.sum(axis=1)
            share = np.divide(sample.y[:, 0], trials, out=np.zeros(len(trials)), where=trials > 0)
            sample = replace(
                sample,
                y=share,
                weights=trials if sample.weights is None else trials * sample.weights,
            )
        return sample


class PoissonReg(Glm):
    modes, distribution = ("regression",), Poisson()
    label = "Poisson regression"

    def check_outcome(self, outcome: Outcome, y: Column) -> None:
        super().check_outcome(outcome, y)
        if len(negative := y.values[y.values < 0]):
            raise ModelError(
                f"Poisson regression needs counts, but {outcome.name} holds {shown(negative[0])}."
                "\nUse linear_reg() for an outcome that can be negative."
            )


class MultinomReg(Linear):
    modes, distribution, engines = ("classification",), Multinomial(), ("nnet", "glmnet")
    label = "Multinomial regression"

    def train_many(self, models: Sequence[Self], sample: Sample, seed: int) -> list[Engine]:
        engines = super().train_many(models, sample, seed)
        if self.penalised:
            return engines
        fit = engines[0]
        assert isinstance(fit, ClassesEngine)
        engine = MultinomEngine(fit.coefficients, fit.names, fit.levels, fit.present, sample)
        return [engine] * len(models)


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
    engine : {"lm", "glm", "glmnet"}, optional
        By default "glmnet" if there is a penalty. Its engine arguments are `standardize`, and
        `penalty_factor` as a list or as a dict by column name.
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
    return LinearReg(mode, engine, penalty=penalty, mixture=mixture)


@verb
def logistic_reg(
    mode: str = "classification",
    engine: str | None = None,
    penalty: float | None = None,
    mixture: float | None = None,
) -> LogisticReg:
    """Logistic regression, as R's glm fits it: the coefficients are for the second level.

    `penalty` and `mixture` are as in `linear_reg`.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.datasets.penguins().dropna()
    >>> list(rs.logistic_reg().fit("sex ~ body_mass_g", birds).predict(birds, type="prob"))
    ['.pred_female', '.pred_male']
    """
    return LogisticReg(mode, engine, penalty=penalty, mixture=mixture)


@verb
def poisson_reg(
    mode: str = "regression",
    engine: str | None = None,
    penalty: float | None = None,
    mixture: float | None = None,
) -> PoissonReg:
    """Poisson regression with a log link. Give the exposure as ``offset(log(exposure))``.

    `penalty` and `mixture` are as in `linear_reg`.

    Examples
    --------
    >>> import resamplr as rs
    >>> fit = rs.poisson_reg().fit("Fireplaces ~ offset(log(Gr_Liv_Area))", rs.datasets.ames())
    >>> fit.tidy(exponentiate=True)["estimate"].round(4).tolist()
    [0.0004]
    """
    return PoissonReg(mode, engine, penalty=penalty, mixture=mixture)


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
    return MultinomReg(mode, engine, penalty=penalty, mixture=mixture)
