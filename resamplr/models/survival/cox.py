"""Cox's proportional hazards, as R's coxph() fits them and as glmnet does."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from resamplr.core.arrays import Floats, Ints, group_rows
from resamplr.core.checks import plural
from resamplr.core.data.frames import Values
from resamplr.core.errors import ModelError
from resamplr.core.notes import note
from resamplr.models.diagnostics.likelihoods import Likelihood
from resamplr.models.diagnostics.rows import Scores
from resamplr.models.engine import Engine, Tidying, importance_of, needed
from resamplr.models.engines.tables import criteria, spread
from resamplr.models.sample import Rows, Sample
from resamplr.models.solvers.elastic_net import Quadratic
from resamplr.models.survival.baseline import Baseline
from resamplr.models.survival.newton import (
    MOST_STEPS,
    Point,
    check_events,
    independent,
    inverse,
    maximise,
    row_products,
)
from resamplr.models.survival.risk_sets import RiskSets, strata_of
from resamplr.scoring.survival.pairs import ordered_pairs


@dataclass(frozen=True, eq=False)
class Hazards(Engine):
    """A `baseline` at the columns' `centres`, and a coefficient for each of `names`."""

    names: tuple[str, ...]
    coefficients: Floats
    centres: Floats
    baseline: Baseline

    def predict(self, new: Rows) -> tuple[Floats, Floats | None]:
        strata = strata_of(new)
        if unseen := int((strata < 0).sum()):
            note(f"The prediction is missing for {plural(unseen, 'row')} of a stratum never seen.")
        return self.baseline.predict(self._linear(new), strata), None

    def curves(self, new: Rows, type: str, eval_time: Floats) -> Floats:
        return self.baseline.predict(self._linear(new), strata_of(new), eval_time, type)

    def predict_type(self, new: Rows, type: str, level: float) -> tuple[Floats, Floats | None]:
        """The sign is turned, as in parsnip, so that more means a longer time in every model."""
        return -(self._linear(new) + self.centres @ self.coefficients), None

    def _linear(self, new: Rows) -> Floats:
        linear = row_products(new.design.predictors - self.centres, self.coefficients)
        return linear if new.design.offset is None else linear + new.design.offset


def _risk_sets(sample: Sample) -> RiskSets:
    check_events(sample)
    return sample.shared("risk sets", lambda: RiskSets(sample))


def _learned(
    sample: Sample, sets: RiskSets, beta: Floats, efron: bool
) -> tuple[tuple[str, ...], Floats, Floats, Baseline]:
    """The fields of `Hazards`, from the coefficients of the standardised columns."""
    baseline = Baseline.learn(sets, beta @ sets.x, efron)
    return sample.names, beta / sets.scales, sets.centres, baseline


@dataclass(frozen=True, eq=False)
class Cox(Hazards):
    """The columns that are not `kept` are aliased. `tests` has the likelihood ratio, score and Wald
    statistics. Under weights that are not whole numbers, as in R, tests are `robust`.
    """

    kept: Ints
    covariance: Floats
    efron: bool
    log_likelihood: float
    tests: tuple[float, float, float]
    n: int
    events: int
    robust: bool
    robust_errors: Floats | None = None
    concordance: float | None = None

    @classmethod
    def learn(cls, sample: Sample, efron: bool) -> Self:
        """By Newton's method from 0."""
        sets = _risk_sets(sample)
        beta, names = np.zeros(len(sets.x)), sample.names
        null = sets.point(sets.x, beta, efron)
        kept = independent(null.information, 1e-11 * sets.mean_weights.sum())
        x = sets.x if len(kept) == len(beta) else sets.x[kept]
        null = Point(null.value, null.gradient[kept], null.information[np.ix_(kept, kept)])
        found, best = maximise(
            lambda b: sets.point(x, b, efron),
            beta[kept],
            null,
            sets.weights.mean(),
            [names[j] for j in kept],
        )
        beta[kept], scales = found, sets.scales[kept]
        tests = (
            2 * (best.value - null.value),
            float(null.gradient @ inverse(null.information) @ null.gradient),
            float(found @ best.information @ found),
        )
        return cls(
            *_learned(sample, sets, beta, efron),
            kept,
            inverse(best.information) / np.outer(scales, scales),
            efron,
            best.value,
            tests,
            len(sample.y),
            len(sets.deaths),
            robust=bool((sets.weights % 1).any()),
        )

    def tidy(self, options: Tidying, sample: Sample | None) -> dict[str, Values]:
        estimate = spread(self.coefficients[self.kept], self.kept, len(self.names))
        error = spread(np.sqrt(self.covariance.diagonal()), self.kept, len(self.names))
        if not self.robust:
            return {"term": list(self.names), **options.wald(estimate, error)}
        robust = spread(self._robust_errors(sample), self.kept, len(self.names))
        tested = options.wald(estimate, robust)
        lead = {"estimate": tested.pop("estimate"), "std.error": error}
        return {"term": list(self.names), **lead, "robust.se": tested.pop("std.error"), **tested}

    def glance(self, sample: Sample | None) -> dict[str, float]:
        df, found = len(self.kept), dict[str, float](n=self.n, nevent=self.events)
        for name, value in zip(("log", "sc", "wald"), self.tests, strict=True):
            if not (self.robust and name == "wald"):
                found[f"statistic.{name}"] = value
                found[f"p.value.{name}"] = special.chdtrc(df or np.nan, value)
        return found | {
            "r.squared": -np.expm1(-self.tests[0] / self.n),
            "r.squared.max": -np.expm1((2 * self.log_likelihood - self.tests[0]) / self.n),
            "concordance": self._concordance(sample),
            **criteria(self.log_likelihood, df, self.events),
            "nobs": self.n,
        }

    def summarised(self, sample: Sample) -> Self:
        errors = self._robust_errors(sample) if self.robust else None
        return replace(self, robust_errors=errors, concordance=self._concordance(sample))

    def likelihood(self, sample: Sample) -> Likelihood:
        if self.robust:
            raise ModelError(
                "Under case weights that are not whole numbers, a likelihood ratio is no test.\n"
                "Use the robust tests of tidy()."
            )
        strata = "".join(f", {group.name}" for group in sample.design.groups)
        kind = f"Cox ({'Efron' if self.efron else 'Breslow'}{strata})"
        return Likelihood(kind, self.log_likelihood, len(self.kept), self.events)

    def scores(self, sample: Sample) -> Scores:
        sets = RiskSets(sample)
        scales = sets.scales[self.kept]
        values = sets.scores(sets.x[self.kept], self.coefficients[self.kept] * scales, self.efron)
        return Scores(values * scales, self.covariance, self.kept)

    def _robust_errors(self, sample: Sample | None) -> Floats:
        if self.robust_errors is not None:
            return self.robust_errors
        values = self.scores(needed(sample, "A robust standard error")).values
        return np.asarray(np.linalg.norm(values @ self.covariance, axis=0))

    def _concordance(self, sample: Sample | None) -> float:
        if self.concordance is not None:
            return self.concordance
        rows = needed(sample, "The concordance")
        safety, weights, strata = -self._linear(rows), rows.weights_or_ones(), strata_of(rows)
        members = group_rows(strata, strata.max() + 1)
        right, known = np.sum([ordered_pairs(rows.y[m], safety[m], weights[m]) for m in members], 0)
        return right / known if known else np.nan


@dataclass(frozen=True, eq=False)
class PenalisedCox(Hazards):
    """glmnet's objective: Breslow's likelihood per unit of weight, on standardised columns."""

    penalty: float
    mixture: float
    scales: Floats
    n: int

    @classmethod
    def path(cls, sample: Sample, settings: Sequence[tuple[float, float]]) -> list[Self]:
        """A fit for each penalty and mixture. Each starts from the one with more penalty."""
        sample.check_predictors()
        sets, fits = _risk_sets(sample), {}
        beta, n = np.zeros(len(sets.x)), len(sample.y)
        for penalty, mixture in sorted(set(settings), reverse=True):
            beta = _shrunk(sets, penalty * mixture, penalty * (1 - mixture), beta.copy())
            learned = _learned(sample, sets, beta, efron=True)  # as R's survfit() of a glmnet fit
            fits[penalty, mixture] = cls(*learned, penalty, mixture, sets.scales, n)
        return [fits[setting] for setting in settings]

    def at_penalty(self, penalty: float, sample: Sample | None) -> Engine:
        rows = replace(needed(sample, "Another `penalty`"))
        return self.path(rows, [(penalty, self.mixture)])[0]

    def tidy(self, options: Tidying, sample: Sample | None) -> dict[str, Values]:
        if options.conf_int:
            self._lacks("confidence intervals, as it is penalised")
        return {
            "term": list(self.names),
            "estimate": options.scaled(self.coefficients),
            "penalty": np.full(len(self.names), self.penalty),
        }

    def glance(self, sample: Sample | None) -> dict[str, float]:
        return {"df": int(np.count_nonzero(self.coefficients)), "nobs": self.n}

    def importance(self, sample: Sample | None) -> dict[str, Values]:
        return importance_of(list(self.names), self.coefficients * np.nan_to_num(self.scales))


def _shrunk(sets: RiskSets, l1: float, l2: float, beta: Floats) -> Floats:
    """Newton's steps on the columns that are in the model, and those that most want to enter."""
    total = sets.weights.sum()

    def loss(b: Floats) -> float:
        with np.errstate(all="ignore"):
            value = sets.risks(b @ sets.x, False)[0]
        return l1 * np.abs(b).sum() + l2 * b @ b / 2 - (value if value < np.inf else np.nan) / total

    for _ in range(MOST_STEPS + len(beta)):
        slopes = np.abs(sets.x @ sets.residuals(beta @ sets.x, False)) / total
        waiting = np.flatnonzero((slopes > l1) & (beta == 0))
        entering = waiting[np.argsort(-slopes[waiting])[: 50 + np.count_nonzero(beta)]]
        active = np.union1d(np.flatnonzero(beta), entering)
        if not len(active):
            return beta
        point, ones = sets.point(sets.x[active], beta[active], False), np.ones(len(active))
        hessian = point.information / total + 1e-10 * np.eye(len(active))
        pull = point.gradient / total + hessian @ beta[active]
        step, before = np.zeros(len(beta)), loss(beta)
        target = Quadratic(hessian).minimise(pull, l1 * ones, l2 * ones, beta[active])
        step[active] = target - beta[active]
        while not loss(beta + step) <= before + 1e-13 * abs(before):
            step /= 2
        beta = beta + step
        if np.abs(step).max() < 1e-8:
            return beta
    note("The penalised fit did not converge.\nUse a larger `penalty`.")
    return beta
