"""A fitted zero-inflated or hurdle model, with pscl's estimates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from resamplr.core.arrays import Floats, Ints
from resamplr.core.data.frames import Values
from resamplr.core.errors import ModelError
from resamplr.core.least_squares import least_squares
from resamplr.core.notes import note
from resamplr.formula.design import INTERCEPTS, Design
from resamplr.models.diagnostics.likelihoods import Likelihood
from resamplr.models.diagnostics.rows import Influence, Scores
from resamplr.models.engine import Engine, Tidying, importance_of
from resamplr.models.engines.glm import AS_POISSON, Aliasing, linear_predictor
from resamplr.models.engines.tables import criteria, spread
from resamplr.models.sample import Rows, Sample
from resamplr.models.solvers.families import THETA_RANGE, Binomial, Poisson
from resamplr.models.solvers.reweighting import maximise
from resamplr.models.solvers.two_part import Surface, TwoPart, climb


def fit_two_part(law: TwoPart, sample: Sample) -> "TwoPartEngine":
    """Start from a Poisson and a binomial regression, as pscl does."""
    y, weights, parts = sample.y, sample.weights_or_ones(), _parts(sample.design)
    if y.all() or not y.any():
        raise ModelError(
            f"{sample.outcome.name} has {'no' if y.all() else 'only'} zeros in the rows to fit on, "
            'but this model needs both zeros and larger counts.\nUse the engine "glm".'
        )
    seen = [weights * (y > 0) if law.hurdle else weights, weights]
    targets = [(Poisson(), y), (Binomial(law.link), 1.0 * ((y > 0) == law.hurdle))]
    kept, starts, aliasing = [], [], []
    for part, own, (family, target) in zip(parts, seen, targets, strict=True):
        solution = least_squares(part.x, y, own)
        first = maximise(family, part.x[:, solution.kept], target, own / own.mean(), part.offset)
        kept.append(solution.kept)
        starts.append(first.solution.coefficients)
        aliasing.append(Aliasing.learn(part.x, solution, own, own))
    surface = _surface(law, sample, kept)
    peak = climb(surface, np.concatenate([*starts, np.zeros(int(law.dist == "negbin"))]))
    theta = surface.theta(peak.point)
    if theta > THETA_RANGE[1] / 10:
        note(AS_POISSON)
    elif peak.flat:
        note(
            "Some coefficients have no finite estimate: in part of the data the zeros need no "
            "model of their own, or are all there is. Use fewer terms, such as | 1 for the zeros."
        )
    elif not peak.converged:
        note("The fit did not converge.")
    return TwoPartEngine(
        law,
        (parts[0].names, parts[1].names),
        (kept[0], kept[1]),
        (aliasing[0], aliasing[1]),
        peak.point,
        peak.covariance,
        theta,
        peak.value,
        len(y),
    )


def _parts(design: Design) -> tuple[Design, Design]:
    """Without a bar, the zeros have the counts' terms and offset, as in pscl."""
    return design, design.second or design


def _surface(law: TwoPart, sample: Sample, kept: Sequence[Ints]) -> Surface:
    parts = _parts(sample.design)
    return Surface(
        law,
        [part.x[:, own] for part, own in zip(parts, kept, strict=True)],
        [0.0 if part.offset is None else part.offset for part in parts],
        sample.y,
        sample.weights_or_ones(),
    )


@dataclass(frozen=True, eq=False)
class TwoPartEngine(Engine):
    """`point` holds the coefficients of each part's `kept` columns, and then any log theta."""

    law: TwoPart
    names: tuple[tuple[str, ...], tuple[str, ...]]
    kept: tuple[Ints, Ints]
    aliasing: tuple[Aliasing | None, Aliasing | None]
    point: Floats
    covariance: Floats
    theta: float
    log_likelihood: float
    n: int

    def predict(self, new: Rows) -> tuple[Floats, Floats | None]:
        return np.exp(self.law.log_mean(*self._etas(new.design), self.theta)), None

    def predict_type(self, new: Rows, type: str, level: float) -> tuple[Floats, Floats | None]:
        count, zero = self._etas(new.design)
        if type == "raw":
            return count, None
        if type != "conf_int":
            self._lacks("prediction intervals")

        def log_mean(by: Floats) -> Floats:
            return self.law.log_mean(count + by[0], zero + by[1], self.theta * np.exp(by[2]))

        xs = [part.x[:, own] for part, own in zip(_parts(new.design), self.kept, strict=True)]
        xs.append(np.ones((len(count), int(self.law.dist == "negbin"))))
        slopes = [(log_mean(by) - log_mean(-by)) / 2e-5 for by in 1e-5 * np.eye(3)]
        gradient = np.hstack([x * slope[:, None] for x, slope in zip(xs, slopes, strict=True)])
        error = np.sqrt(np.abs(np.einsum("ij,ij->i", gradient @ self.covariance, gradient)))
        margins = np.outer(error, [-1, 1]) * special.ndtri((1 + level) / 2)
        with np.errstate(over="ignore"):
            return np.exp(log_mean(np.zeros(3))[:, None] + margins), error

    def tidy(self, options: Tidying, sample: Sample | None) -> dict[str, Values]:
        count, zero = self.names
        estimate = self._spread(self.point, np.nan)
        error = self._spread(np.sqrt(self.covariance.diagonal()), np.nan)
        return {
            "term": [*count, *zero],
            "type": ["count"] * len(count) + ["zero"] * len(zero),
            **options.wald(estimate, error),
        }

    def glance(self, sample: Sample | None) -> dict[str, float]:
        return {
            **criteria(self.log_likelihood, len(self.point), self.n),
            "df.residual": self.n - len(self.point),
            "nobs": self.n,
            **({"theta": self.theta} if self.law.dist == "negbin" else {}),
        }

    def importance(self, sample: Sample | None) -> dict[str, Values]:
        table = self.tidy(Tidying(), sample)
        marks = [""] * len(self.names[0]) + ["zero_"] * len(self.names[1])
        terms = zip(marks, self.names[0] + self.names[1], strict=True)
        names = [term if term in INTERCEPTS else mark + term for mark, term in terms]
        return importance_of(names, table["statistic"])

    def likelihood(self, sample: Sample) -> Likelihood:
        law = self.law
        kind = f"{'hurdle' if law.hurdle else 'zeroinfl'} ({law.dist}, {law.link})"
        return Likelihood(kind, self.log_likelihood, len(self.point), self.n)

    def scores(self, sample: Sample) -> Scores:
        k = len(self._positions)
        values = _surface(self.law, sample, self.kept).scores(self.point)
        return Scores(values, self.covariance[:k, :k], self._positions)

    def influence(self, sample: Sample) -> Influence:
        count, zero = self._etas(sample.design)
        mean = np.exp(self.law.log_mean(count, zero, self.theta))
        extra = 0 if self.law.dist == "poisson" else 1 / self.theta
        variance = mean * (1 + np.exp(count) * (1 + extra) - mean)
        pearson = (sample.y - mean) * np.sqrt(sample.weights_or_ones() / variance)
        return Influence(np.log(mean), pearson, pearson)

    @property
    def _positions(self) -> Ints:
        return np.append(self.kept[0], len(self.names[0]) + self.kept[1])

    def _spread(self, values: Floats, aliased: float) -> Floats:
        kept = self._positions
        return spread(values[: len(kept)], kept, sum(map(len, self.names)), aliased)

    def _etas(self, design: Design) -> tuple[Floats, Floats]:
        count, zero = _parts(design)
        for part, kept, aliasing in zip((count, zero), self.kept, self.aliasing, strict=True):
            if aliasing:
                aliasing.check(part, kept)
        first, second = np.split(self._spread(self.point, 0.0), [len(count.names)])
        return linear_predictor(count, first), linear_predictor(zero, second)
