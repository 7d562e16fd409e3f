"""One fitted linear or generalised linear model, with R's inference."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import linalg, special

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import plural, preview
from resamplr.core.data.frames import Values
from resamplr.core.errors import ModelError
from resamplr.core.least_squares import Solution
from resamplr.core.notes import note
from resamplr.formula.design import Design
from resamplr.models.diagnostics.likelihoods import Deviance, Likelihood, Squares, ThetaDeviance
from resamplr.models.diagnostics.rows import Influence, Scores
from resamplr.models.engine import Engine, Tidying, needed
from resamplr.models.engines.tables import criteria, spread
from resamplr.models.sample import Rows, Sample
from resamplr.models.solvers.families import (
    THETA_RANGE,
    Binomial,
    Family,
    Gaussian,
    NegativeBinomial,
    name_of,
)
from resamplr.models.solvers.links import LINKS
from resamplr.models.solvers.reweighting import learn_theta, maximise

if TYPE_CHECKING:
    import pandas as pd


AS_POISSON = (
    "The counts vary no more than a Poisson model expects, so theta has no finite estimate and "
    "the fit is in effect a Poisson one."
)


def fit_glm(family: Family, sample: Sample, *, learn: bool = True) -> "GlmEngine":
    """Fit, and note a likelihood that has no maximum. Unless it may `learn`, theta is held."""
    design = sample.design
    given = design.x, sample.y, sample.weights, design.offset
    if learn and learns_theta(family):
        assert isinstance(family, NegativeBinomial)
        family, estimate = learn_theta(family, *given)
        if family.theta > THETA_RANGE[1] / 10:
            note(AS_POISSON)
    else:
        estimate = maximise(family, *given)
    if complaint := estimate.complaint():
        note(complaint)
    n = len(sample.y) if sample.weights is None else int(np.count_nonzero(sample.weights))
    linear, solution = isinstance(family, Gaussian), estimate.solution
    kind = LmEngine if linear else GlmEngine
    engine = kind(family, design.names, solution, estimate.deviance, n, estimate.before)
    pearson = family.dispersed and not linear
    if not pearson and len(solution.kept) == len(design.names):
        return engine
    weights, residuals = engine.working(sample)
    aliasing = Aliasing.learn(design.x, solution, weights, sample.weights_or_ones())
    return replace(engine, aliasing=aliasing, pearson=weights @ residuals**2 if pearson else np.nan)


def learns_theta(family: Family) -> bool:
    """Whether the family has a parameter that each fit must learn along with the coefficients."""
    return isinstance(family, NegativeBinomial) and not family.given


@dataclass(frozen=True, eq=False)
class Aliasing:
    """In training, the aliased `columns` were within `allowed` of the kept ones times `blend`."""

    columns: Ints
    blend: Floats
    allowed: Floats

    @classmethod
    def learn(cls, x: Floats, solution: Solution, weights: Floats, prior: Floats) -> Self | None:
        """From a solution under these working `weights`; None if no column is aliased."""
        kept = solution.kept
        if not len(columns := np.setdiff1d(np.arange(x.shape[1]), kept)):
            return None
        seen, blend = x[:, columns], np.zeros((len(kept), len(columns)))
        if not seen.any():
            return cls(columns, blend, np.zeros(len(columns)))
        x, root = x[:, kept], linalg.solve_triangular(solution.r, np.eye(len(kept)))
        blend = root @ (root.T @ (x.T @ (seen * weights[:, None])))
        usual = np.abs(seen - x @ blend)[prior > 0].max(axis=0)
        return cls(columns, blend, 10 * usual + 1e-6 * np.abs(seen).max(axis=0))

    def check(self, design: Design, kept: Ints) -> None:
        """Note new rows in which that does not hold."""
        off = np.abs(design.x[:, self.columns] - design.x[:, kept] @ self.blend) > self.allowed
        if off.any():
            names = [design.names[j] for j in self.columns[off.any(axis=0)]]
            note(
                f"The training rows could not determine {preview(names, 3)}, "
                "so the predictions for "
                f"{plural(int(off.any(axis=1).sum()), 'row')} take their effect to be 0, as in R."
            )


@dataclass(frozen=True, eq=False)
class GlmEngine(Engine):
    """A model fitted to `n` rows with some weight. For `before`, see `Estimate`."""

    family: Family
    names: tuple[str, ...]
    solution: Solution
    deviance: float
    n: int
    before: Floats | None = None
    pearson: float = np.nan
    aliasing: Aliasing | None = None
    statistics: dict[str, float] | None = None

    @property
    def df_residual(self) -> int:
        return self.n - len(self.solution.kept)

    @property
    def df_tests(self) -> float:
        """The degrees of freedom of its t tests, which with a known dispersion are z tests."""
        return self.df_residual if self.family.dispersed else np.inf

    def dispersion(self) -> float:
        if not self.family.dispersed:
            return 1.0
        return self.pearson / self.df_residual if self.df_residual else np.nan

    def r_inverse(self) -> Floats:
        return linalg.solve_triangular(self.solution.r, np.eye(len(self.solution.kept)))

    def mean(self, design: Design) -> Floats:
        return self.family.mean(linear_predictor(design, self.solution.coefficients))

    def working(self, sample: Sample) -> tuple[Floats, Floats]:
        """The weights of the last step of the fit, and the residuals on the scale of the link."""
        family, design, prior = self.family, sample.design, sample.weights_or_ones()
        eta = linear_predictor(design, self.solution.coefficients)
        before = self.before
        last = family.start(sample.y, prior) if before is None else linear_predictor(design, before)
        return prior * family.information(last), (sample.y - family.mean(eta)) / family.slope(eta)

    def predict(self, new: Rows) -> tuple[Floats, Floats | None]:
        eta = self._link(new.design)
        if self.family.canonical:
            return self.family.predictions(eta)
        if odd := int((~self.family.possible(eta)).sum()):
            note(
                f"With the link {self.family.link!r}, the model gives {plural(odd, 'row')} a mean "
                "that its family cannot have. The logit link for shares, or else log, never does."
            )
        with np.errstate(all="ignore"):
            return self.family.predictions(eta)

    def predict_type(self, new: Rows, type: str, level: float) -> tuple[Floats, Floats | None]:
        eta = self._link(new.design)
        if type == "raw":
            return eta, None
        error = np.linalg.norm(new.design.x[:, self.solution.kept] @ self.r_inverse(), axis=1)
        error = width = error * np.sqrt(self.dispersion())
        if type == "pred_int":
            check_linear(self.family)
            width = np.sqrt(error**2 + self.dispersion())
        margin = special.stdtrit(self.df_residual, (1 + level) / 2) * width  # as parsnip does
        limits = eta + np.outer([-1, 1], margin)
        if LINKS[self.family.link].one_sided:
            limits = np.where(limits * eta > 0, limits, np.copysign(0, eta))
        with np.errstate(all="ignore"):
            limits = np.sort(self.family.mean(limits.T), axis=1)
        return np.clip(limits, 0, 1) if isinstance(self.family, Binomial) else limits, error

    def tidy(self, options: Tidying, sample: Sample | None) -> dict[str, Values]:
        kept = self.solution.kept
        estimate = spread(self.solution.coefficients[kept], kept, len(self.names))
        error = spread(np.linalg.norm(self.r_inverse(), axis=1), kept, len(self.names))
        error *= np.sqrt(self.dispersion())
        columns = {"term": list(self.names), **options.wald(estimate, error, self.df_tests)}
        if options.conf_int and not isinstance(self.family, Gaussian):
            with np.errstate(all="ignore"):
                limits = self._profile(estimate, error, options.conf_level, sample)
                columns["conf.low"], columns["conf.high"] = options.scaled(limits)
        return columns

    def scores(self, sample: Sample) -> Scores:
        (weights, residuals), kept = self.working(sample), self.solution.kept
        x, root, pulls = sample.design.x[:, kept], self.r_inverse(), weights * residuals
        return Scores(
            x * pulls[:, None],
            root @ root.T,
            kept,
            sample.design.intercept,
            self.df_tests,
            "HC1" if isinstance(self.family, Gaussian) else "HC0",
            (x @ root, root, weights, pulls),
        )

    @np.errstate(all="ignore")
    def influence(self, sample: Sample) -> Influence:
        design, y, kept = sample.design, sample.y, self.solution.kept
        prior = sample.weights_or_ones()
        eta, mu = linear_predictor(design, self.solution.coefficients), self.mean(design)
        hat = self.working(sample)[0] * np.square(design.x[:, kept] @ self.r_inverse()).sum(axis=1)
        hat[hat > 1 - 1e-10] = 1
        squares = prior * np.maximum(self.family.deviances(y, mu), 0)
        residual, free = np.sign(y - mu) * np.sqrt(squares), np.where(hat < 1, 1 - hat, np.nan)
        pearson = prior * (y - mu) ** 2 / self.family.variance(mu)
        return Influence(
            eta,
            np.sign(y - mu) * np.sqrt(pearson),  # unlike the deviance residual, its mean is 0
            residual / np.sqrt(self.dispersion() * free),
            hat,
            np.sqrt((self.deviance - np.nan_to_num(squares / free)) / (self.df_residual - 1)),
            pearson * hat / (free**2 * self.dispersion() * len(kept)),
        )

    def likelihood(self, sample: Sample) -> Likelihood:
        family = self.family
        kind = ThetaDeviance if learns_theta(family) else Deviance
        return (Squares if isinstance(family, Gaussian) else kind)(
            f"{name_of(family)} ({family.link})",
            self._likelihood(sample)["logLik"],
            self._parameters,
            self.n,
            self.deviance,
            self.df_residual,
            self.dispersion() if family.dispersed else None,
        )

    def refit(self, sample: Sample) -> "GlmEngine":
        return fit_glm(self.family, sample, learn=False)

    def glance(self, sample: Sample | None) -> dict[str, float]:
        return self.statistics or self._statistics(needed(sample, "glance()"))

    def summarised(self, sample: Sample) -> Self:
        return replace(self, statistics=self.glance(sample))

    def native(self, sample: Sample | None) -> Any:
        import pandas as pd

        sample, kept = needed(sample, "statsmodels' results object"), self.solution.kept
        x = pd.DataFrame(sample.design.x[:, kept], columns=[self.names[j] for j in kept])
        return self._statsmodels(pd.Series(sample.y, name=sample.outcome.name), x, sample)

    def _statsmodels(self, y: "pd.Series", x: "pd.DataFrame", sample: Sample) -> Any:
        from statsmodels.genmod import families
        from statsmodels.genmod.generalized_linear_model import GLM

        own, weights = self.family, sample.weights_or_ones()
        link = getattr(families.links, LINKS[own.link].statsmodels)()
        shape = {"alpha": 1 / own.theta} if isinstance(own, NegativeBinomial) else {}
        family = getattr(families, own.name)(link, **shape)
        model = GLM(y, x, family, offset=sample.design.offset, var_weights=weights)
        return model.fit(
            self.solution.coefficients[self.solution.kept], scale="X2" if own.dispersed else 1.0
        )

    def _link(self, design: Design) -> Floats:
        if self.aliasing:
            self.aliasing.check(design, self.solution.kept)
        return linear_predictor(design, self.solution.coefficients)

    @property
    def _parameters(self) -> int:
        return len(self.solution.kept) + self.family.other_parameters + learns_theta(self.family)

    def _statistics(self, sample: Sample) -> dict[str, float]:
        design = sample.design
        ones = design.x[:, : int(design.intercept)]
        null = np.nan  # without an intercept, some links give no possible mean
        with suppress(ModelError):
            null = maximise(self.family, ones, sample.y, sample.weights, design.offset).deviance
        return {
            "null.deviance": null,
            "df.null": self.n - design.intercept,
            **self._likelihood(sample),
            **({"theta": self.family.theta} if isinstance(self.family, NegativeBinomial) else {}),
        }

    def _likelihood(self, sample: Sample) -> dict[str, float]:
        with np.errstate(all="ignore"):
            fitted = self.mean(sample.design)
            value = self.family.log_likelihood(sample.y, fitted, sample.weights_or_ones())
        return {
            **criteria(value, self._parameters, self.n),
            "deviance": self.deviance,
            "df.residual": self.df_residual,
            "nobs": self.n,
        }

    def _profile(
        self, estimate: Floats, error: Floats, level: float, sample: Sample | None
    ) -> Floats:
        """Profile-likelihood limits, as R's confint gives; missing where there is none."""
        from scipy.optimize import brentq

        rows = needed(sample, "Profiling the likelihood for `conf_int`")
        x, kept, cutoff = rows.design.x, self.solution.kept, special.ndtri((1 + level) / 2)
        shift = 0 if rows.design.offset is None else rows.design.offset
        limits = np.full((2, len(estimate)), np.nan)
        for j in kept:
            others = x[:, kept[kept != j]]

            def excess(value: float, j: int = j, others: Floats = others) -> float:
                held = maximise(self.family, others, rows.y, rows.weights, shift + value * x[:, j])
                return np.sqrt(max(held.deviance - self.deviance, 0) / self.dispersion()) - cutoff

            for side, sign in enumerate((-1, 1)):
                reaches = estimate[j] + sign * cutoff * error[j] * np.array([1.2, 2, 4, 8])
                with suppress(ModelError):
                    far = next((value for value in reaches if excess(value) > 0), None)
                    if far is not None:
                        limits[side, j] = brentq(excess, estimate[j], far, xtol=1e-8 * error[j])
        return limits


class LmEngine(GlmEngine):
    """Least squares, whose dispersion is estimated."""

    def dispersion(self) -> float:
        return self.deviance / self.df_residual if self.df_residual else np.nan

    def _statistics(self, sample: Sample) -> dict[str, float]:
        design, rank, weights = sample.design, len(self.solution.kept), sample.weights_or_ones()
        df, fitted = rank - design.intercept, design.x @ self.solution.coefficients
        centre = np.average(fitted, weights=weights) if design.intercept else 0
        explained = (fitted - centre) ** 2 @ weights
        with np.errstate(all="ignore"):
            r2 = explained / (explained + self.deviance) if df else 0.0
            f = explained / df / self.dispersion() if df else np.nan
            adjusted = 1 - (1 - r2) * np.float64(self.n - design.intercept) / self.df_residual
        return {
            "r.squared": r2,
            "adj.r.squared": adjusted,
            "sigma": np.sqrt(self.dispersion()),
            "statistic": f,
            "p.value": special.fdtrc(df, self.df_residual, f),
            "df": df or np.nan,
            **self._likelihood(sample),
        }

    def _statsmodels(self, y: "pd.Series", x: "pd.DataFrame", sample: Sample) -> Any:
        from statsmodels.regression.linear_model import OLS, WLS

        y = y if sample.design.offset is None else y - sample.design.offset
        return (OLS(y, x) if sample.weights is None else WLS(y, x, sample.weights)).fit()


def check_linear(family: Family) -> None:
    """Refuse prediction intervals for any other family."""
    if not isinstance(family, Gaussian):
        raise ModelError('Only linear regression has prediction intervals. Use type="conf_int".')


def linear_predictor(design: Design, coefficients: Floats) -> Floats:
    """With the offset, if there is one."""
    eta = design.x @ coefficients
    return eta if design.offset is None else eta + design.offset
