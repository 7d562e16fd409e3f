"""The models of censored times as users ask for them, and their engines."""

from collections.abc import Sequence
from typing import ClassVar

from resamplr.core.checks import check_choice, verb
from resamplr.formula.design import Needs
from resamplr.models.engine import Engine
from resamplr.models.registry import EngineSpec, SubmodelSpec, add_engine
from resamplr.models.sample import Sample
from resamplr.models.spec import Spec, amount, either, setting
from resamplr.models.specs.linear import check_penalty
from resamplr.models.survival.cox import Cox, PenalisedCox
from resamplr.models.survival.parametric import NOISES, Parametric
from resamplr.scoring.survival.outcome import Censored

__all__ = ["proportional_hazards", "survival_reg"]


class ProportionalHazards(Spec):
    label, modes, outcomes = "Proportional hazards", (Censored.mode,), (Censored,)

    penalty: float | None = amount()
    mixture: float | None = amount(maximum=1)


class SurvivalReg(Spec):
    label, modes, outcomes = "Parametric survival regression", (Censored.mode,), (Censored,)

    dist: str | None = setting(check_choice, choices=tuple(NOISES))


@add_engine(ProportionalHazards)
class Coxph(EngineSpec[ProportionalHazards]):
    name, needs, options = "survival", Needs(offset=True, strata=True), ("ties",)

    def check(self, model: ProportionalHazards) -> None:
        check_choice(model.engine_args.get("ties", "efron"), ("efron", "breslow"), arg="ties")

    def train(self, model: ProportionalHazards, sample: Sample, seed: int) -> Engine:
        return Cox.learn(sample, efron=model.engine_args.get("ties") != "breslow")


@add_engine(ProportionalHazards)
class Coxnet(SubmodelSpec[ProportionalHazards]):
    name, needs, submodels = "glmnet", Coxph.needs, ("penalty", "mixture")
    arguments: ClassVar = {"penalty": "lambda", "mixture": "alpha"}

    def check(self, model: ProportionalHazards) -> None:
        check_penalty(model.penalty)

    def train_many(
        self, models: Sequence[ProportionalHazards], sample: Sample, seed: int
    ) -> Sequence[Engine]:
        settings = [(model.penalty or 0.0, either(model.mixture, 1.0)) for model in models]
        return PenalisedCox.path(sample, settings)


@add_engine(SurvivalReg)
class Survreg(EngineSpec[SurvivalReg]):
    name, needs = "survival", Needs(offset=True)
    arguments: ClassVar = {"dist": "dist"}

    def train(self, model: SurvivalReg, sample: Sample, seed: int) -> Engine:
        return Parametric.learn(sample, model.dist or "weibull")


@verb
def proportional_hazards(
    mode: str = Censored.mode,
    engine: str | None = None,
    penalty: float | None = None,
    mixture: float | None = None,
) -> ProportionalHazards:
    """Cox's model of ``Surv(time, status)``. Each level of a `strata()` term has its own baseline.

    It predicts `time` (the mean, up to the last time in the training rows), `survival`, a smoothed
    `hazard` and `linear_pred`. Ties are Efron's, or with ``set_engine("survival", ties="breslow")``
    Breslow's.

    Parameters
    ----------
    penalty : float, optional
        As in glmnet, which is then the engine.
    mixture : float, default 1
        The lasso's share of the penalty.

    Examples
    --------
    >>> import resamplr as rs
    >>> formula = "Surv(time, status) ~ arm + age + strata(site)"
    >>> cox = rs.proportional_hazards().fit(formula, rs.datasets.trial())
    >>> cox.tidy(exponentiate=True)["term"].tolist()
    ['armtreated', 'age']
    """
    return ProportionalHazards(mode, engine, penalty=penalty, mixture=mixture)


@verb
def survival_reg(
    mode: str = Censored.mode, engine: str | None = None, dist: str | None = None
) -> SurvivalReg:
    """A linear model of the log of ``Surv(time, status)``, as R's survreg().

    It predicts `time` (the exponential of `linear_pred`), `survival` and `hazard`.

    Parameters
    ----------
    dist : {"weibull", "exponential", "lognormal", "loglogistic"}, default "weibull"

    Examples
    --------
    >>> import resamplr as rs
    >>> trial = rs.datasets.trial()
    >>> fit = rs.survival_reg(dist="lognormal").fit("Surv(time, status) ~ arm + age", trial)
    >>> list(fit.predict(trial, type="hazard", eval_time=[12, 24]))
    ['.row', '.eval_time', '.pred_hazard']
    """
    return SurvivalReg(mode, engine, dist=dist)
