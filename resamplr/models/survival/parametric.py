"""Accelerated failure times, as R's survreg(): log(time) = x @ coefficients + scale * noise."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import plural
from resamplr.core.data.frames import Values
from resamplr.core.errors import DataError
from resamplr.core.least_squares import least_squares
from resamplr.core.notes import gathering
from resamplr.models.diagnostics.likelihoods import Likelihood
from resamplr.models.diagnostics.rows import Scores
from resamplr.models.engine import Engine, Tidying, importance_of, needed
from resamplr.models.engines.tables import criteria
from resamplr.models.sample import Rows, Sample
from resamplr.models.survival.newton import Point, check_events, inverse, maximise, row_products


class Terms(NamedTuple):
    """The log of the noise's density for an event, and of its survival for a censored row; with
    the slope of that, and its curvature as a positive number.
    """

    value: Floats
    slope: Floats
    curvature: Floats


def _extreme(z: Floats, events: Floats | float) -> Terms:
    hazard = np.exp(z)
    return Terms(events * z - hazard, events - hazard, hazard)


def _logistic(z: Floats, events: Floats | float) -> Terms:
    p, power = special.expit(z), 1 + events
    return Terms(events * z - power * np.logaddexp(0, z), events - power * p, power * p * (1 - p))


def _normal(z: Floats, events: Floats | float) -> Terms:
    density, tail = -(z**2 + np.log(2 * np.pi)) / 2, special.log_ndtr(-z)
    hazard = np.exp(density - tail)
    pairs = (density, tail), (-z, -hazard), (1, hazard * (hazard - z))
    return Terms(*(np.where(events, seen, censored) for seen, censored in pairs))


NOISES: dict[str, Callable[[Floats, Floats | float], Terms]] = {
    "weibull": _extreme,
    "exponential": _extreme,
    "lognormal": _normal,
    "loglogistic": _logistic,
}


@dataclass(frozen=True, eq=False)
class Parametric(Engine):
    """`covariance` is of the `kept` coefficients and then of log(scale), unless that is fixed."""

    dist: str
    names: tuple[str, ...]
    coefficients: Floats
    scale: float
    kept: Ints
    covariance: Floats
    log_likelihood: float
    n: int
    summary: dict[str, float] | None = None

    @classmethod
    def learn(cls, sample: Sample, dist: str) -> Self:
        """The likelihood is concave in coefficients / scale and 1 / scale, so those are sought."""
        y, design = _log_times(sample), sample.design
        weights, events = sample.weights_or_ones(), np.ascontiguousarray(sample.y[:, 1])
        start, free = least_squares(design.x, y, weights), dist != "exponential"
        kept, seen, total = start.kept, weights @ events, weights.sum()
        # Orthonormal columns, and the residuals of least squares, keep the steps well scaled.
        back = np.linalg.inv(start.r) * np.sqrt(total)
        residuals = y - design.x @ start.coefficients
        spread = max(np.sqrt(weights @ residuals**2 / total), 1e-8) if free else 1.0
        a = np.column_stack([design.x[:, kept] @ -back, residuals / spread])
        size, constant = len(kept) + free, -(weights * events) @ np.log(sample.y[:, 0] * spread)

        def at(found: Floats) -> Point:
            theta = found if free else np.append(found, 1)
            terms = NOISES[dist](a @ theta, events)
            root = a * np.sqrt(weights * np.maximum(terms.curvature, 0))[:, None]
            gradient, information = (weights * terms.slope) @ a, root.T @ root
            gradient[-1] += seen / theta[-1]
            information[-1, -1] += seen / theta[-1] ** 2
            value = weights @ terms.value + seen * np.log(theta[-1]) + constant
            return Point(value, gradient[:size], information[:size, :size])

        first = np.append(np.zeros(len(kept)), min(1, 5 / max(a[:, -1].max(), 1)))[:size]
        names = [design.names[j] for j in kept]
        found, best = maximise(at, first, at(first), weights.mean(), names)
        precision = found[-1] if free else 1.0
        scale, coefficients = spread / precision, start.coefficients.copy()
        shift = back @ found[: len(kept)] * scale
        coefficients[kept] += shift
        jacobian = np.zeros((len(kept) + 1,) * 2)
        jacobian[:-1, :-1], jacobian[:, -1] = back * scale, -np.append(shift, 1) / precision
        jacobian = jacobian[:size, :size]
        covariance = jacobian @ inverse(best.information) @ jacobian.T
        return cls(dist, design.names, coefficients, scale, kept, covariance, best.value, len(y))

    def predict(self, new: Rows) -> tuple[Floats, Floats | None]:
        return np.exp(self._linear(new)), None

    def predict_type(self, new: Rows, type: str, level: float) -> tuple[Floats, Floats | None]:
        return self._linear(new), None

    def curves(self, new: Rows, type: str, eval_time: Floats) -> Floats:
        linear = self._linear(new)[:, None]
        with np.errstate(all="ignore"):
            terms = NOISES[self.dist]((np.log(eval_time) - linear) / self.scale, 0.0)
            if type == "survival":
                return np.where(eval_time == 0, 1, np.exp(terms.value))
            near_zero = np.exp(-linear) * np.float64(0) ** (1 / self.scale - 1)
            at_zero = 0 if self.dist == "lognormal" else near_zero
            return np.where(eval_time == 0, at_zero, -terms.slope / (self.scale * eval_time))

    def tidy(self, options: Tidying, sample: Sample | None) -> dict[str, Values]:
        terms = [*self.names, "Log(scale)"][: len(self.names) + self._free]
        estimate, error = np.full((2, len(terms)), np.nan)
        estimate[self._rows] = np.append(self.coefficients, np.log(self.scale))[self._rows]
        error[self._rows] = np.sqrt(self.covariance.diagonal())
        return {"term": terms, **options.wald(estimate, error)}

    def importance(self, sample: Sample | None) -> dict[str, Values]:
        statistics = np.asarray(self.tidy(Tidying(), sample)["statistic"])
        return importance_of(list(self.names), statistics[: len(self.names)])

    def glance(self, sample: Sample | None) -> dict[str, float]:
        if self.summary:
            return self.summary
        rows = needed(sample, "glance()")
        ones = replace(rows.design, x=np.ones((self.n, 1)), names=("",), intercept=True)
        with gathering():
            null = self.learn(replace(rows, design=ones), self.dist)
        df, ratio = len(self.covariance), 2 * (self.log_likelihood - null.log_likelihood)
        return {
            "df": df,
            "statistic": ratio,
            **criteria(self.log_likelihood, df, self.n),
            "df.residual": self.n - df,
            "nobs": self.n,
            "p.value": special.chdtrc(df - len(null.covariance) or np.nan, max(ratio, 0)),
        }

    def summarised(self, sample: Sample) -> Self:
        return replace(self, summary=self.glance(sample))

    def likelihood(self, sample: Sample) -> Likelihood:
        kind = "weibull" if self.dist == "exponential" else self.dist  # it is nested in that
        return Likelihood(kind, self.log_likelihood, len(self.covariance), self.n)

    def scores(self, sample: Sample) -> Scores:
        z, events = (np.log(sample.y[:, 0]) - self._linear(sample)) / self.scale, sample.y[:, 1]
        slope = NOISES[self.dist](z, events).slope
        values = np.c_[
            sample.design.x[:, self.kept] * (slope / self.scale)[:, None], slope * z + events
        ]
        values = values[:, : len(self.covariance)] * -sample.weights_or_ones()[:, None]
        return Scores(values, self.covariance, self._rows, sample.design.intercept)

    @property
    def _free(self) -> bool:
        return len(self.covariance) > len(self.kept)

    @property
    def _rows(self) -> Ints:
        """Where the estimated parameters are in `tidy`."""
        return np.append(self.kept, len(self.names))[: len(self.covariance)]

    def _linear(self, new: Rows) -> Floats:
        linear = row_products(new.design.x, self.coefficients)
        return linear if new.design.offset is None else linear + new.design.offset


def _log_times(sample: Sample) -> Floats:
    """Less any offset."""
    check_events(sample)
    if zeros := int((sample.y[:, 0] == 0).sum()):
        raise DataError(
            f"survival_reg() models the log of the time, but {sample.outcome.name} has a time of 0 "
            f"in {plural(zeros, 'row')}.\n"
            "Shift the times a little, or use proportional_hazards()."
        )
    logs = np.log(sample.y[:, 0])
    return logs if sample.design.offset is None else logs - sample.design.offset
