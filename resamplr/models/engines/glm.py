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
from resamplr.models.engine import Engine, Tidying, needed
from resamplr.models.sample import Rows, Sample
from resamplr.models.solvers.families import Family, Gaussian
from resamplr.models.solvers.reweighting import maximise

if TYPE_CHECKING:
    import pandas as pd


def fit_glm(family: Family, sample: Sample) -> "GlmEngine":
    """Fit, and note a likelihood that has no maximum."""
    design = sample.design
    estimate = maximise(family, design.x, sample.y, sample.weights, design.offset)
    if complaint := estimate.complaint():
        note(complaint)
    n = len(sample.y) if sample.weights is None else int(np.count_nonzero(sample.weights))
    kind = LmEngine if isinstance(family, Gaussian) else GlmEngine
    engine = kind(family, design.names, estimate.solution, estimate.deviance, n)
    if len(estimate.solution.kept) == len(design.names):
        return engine
    return replace(engine, aliasing=Aliasing.learn(engine, sample))


@dataclass(frozen=True, eq=False)
class Aliasing:
    """In training, the aliased `columns` were within `allowed` of the kept ones times `blend`."""

    columns: Ints
    blend: Floats
    allowed: Floats

    @classmethod
    def learn(cls, engine: "GlmEngine", sample: Sample) -> Self:
        x, kept, weights = sample.design.x, engine.solution.kept, sample.weights_or_ones()
        columns = np.setdiff1d(np.arange(x.shape[1]), kept)
        seen, blend = x[:, columns], np.zeros((len(kept), len(columns)))
        if not seen.any():
            return cls(columns, blend, np.zeros(len(columns)))
        x, root = x[:, kept], engine.r_inverse()
        weighted = seen * (weights * engine.family.variance(engine.mean(sample.design)))[:, None]
        blend = root @ (root.T @ (x.T @ weighted))
        usual = np.abs(seen - x @ blend)[weights > 0].max(axis=0)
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
    """A model with a known dispersion, logistic or Poisson, fitted to `n` rows with some weight."""

    family: Family
    names: tuple[str, ...]
    solution: Solution
    deviance: float
    n: int
    aliasing: Aliasing | None = None
    statistics: dict[str, float] | None = None

    @property
    def df_residual(self) -> int:
        return self.n - len(self.solution.kept)

    def dispersion(self) -> float:
        return 1.0

    def r_inverse(self) -> Floats:
        return linalg.solve_triangular(self.solution.r, np.eye(len(self.solution.kept)))

    def mean(self, design: Design) -> Floats:
        return self.family.mean(linear_predictor(design, self.solution.coefficients))

    def predict(self, new: Rows) -> tuple[Floats, Floats | None]:
        return self.family.predictions(self._link(new.design))

    def predict_type(self, new: Rows, type: str, level: float) -> tuple[Floats, Floats | None]:
        eta = self._link(new.design)
        if type == "raw":
            return eta, None
        error = np.linalg.norm(new.design.x[:, self.solution.kept] @ self.r_inverse(), axis=1)
        error = spread = error * np.sqrt(self.dispersion())
        if type == "pred_int":
            if not isinstance(self.family, Gaussian):
                raise ModelError(
                    'Only linear regression has prediction intervals. Use type="conf_int".'
                )
            spread = np.sqrt(error**2 + self.dispersion())
        return self.family.mean(self._t_limits(eta, spread, level).T), error  # as parsnip does

    def tidy(self, options: Tidying, sample: Sample | None) -> dict[str, Values]:
        kept = self.solution.kept
        estimate, error = np.full((2, len(self.names)), np.nan)
        estimate[kept] = self.solution.coefficients[kept]
        error[kept] = np.linalg.norm(self.r_inverse(), axis=1) * np.sqrt(self.dispersion())
        with np.errstate(all="ignore"):
            statistic = estimate / error
            columns: dict[str, Values] = {
                "term": list(self.names),
                "estimate": options.scaled(estimate),
                "std.error": error,
                "statistic": statistic,
                "p.value": self._p_values(statistic),
            }
            if options.conf_int:
                limits = self._limits(estimate, error, options.conf_level, sample)
                columns["conf.low"], columns["conf.high"] = options.scaled(limits)
        return columns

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

        family, weights = getattr(families, self.family.name)(), sample.weights_or_ones()
        model = GLM(y, x, family, offset=sample.design.offset, var_weights=weights)
        return model.fit(self.solution.coefficients[self.solution.kept])

    def _link(self, design: Design) -> Floats:
        if self.aliasing:
            self.aliasing.check(design, self.solution.kept)
        return linear_predictor(design, self.solution.coefficients)

    def _t_limits(self, centre: Floats, error: Floats, level: float) -> Floats:
        return centre + np.outer(
            [-1, 1], special.stdtrit(self.df_residual, (1 + level) / 2) * error
        )

    def _p_values(self, statistic: Floats) -> Floats:
        return 2 * special.ndtr(-np.abs(statistic))

    def _statistics(self, sample: Sample) -> dict[str, float]:
        design = sample.design
        ones = design.x[:, : int(design.intercept)]
        null = maximise(self.family, ones, sample.y, sample.weights, design.offset)
        return {
            "null.deviance": null.deviance,
            "df.null": self.n - design.intercept,
            **self._likelihood(sample, len(self.solution.kept)),
        }

    def _likelihood(self, sample: Sample, parameters: int) -> dict[str, float]:
        with np.errstate(all="ignore"):
            fitted = self.mean(sample.design)
            value = self.family.log_likelihood(sample.y, fitted, sample.weights_or_ones())
        return {
            "logLik": value,
            "AIC": 2 * (parameters - value),
            "BIC": parameters * np.log(self.n) - 2 * value,
            "deviance": self.deviance,
            "df.residual": self.df_residual,
            "nobs": self.n,
        }

    def _limits(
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
                return np.sqrt(max(held.deviance - self.deviance, 0)) - cutoff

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
            **self._likelihood(sample, rank + 1),
        }

    def _statsmodels(self, y: "pd.Series", x: "pd.DataFrame", sample: Sample) -> Any:
        from statsmodels.regression.linear_model import OLS, WLS

        y = y if sample.design.offset is None else y - sample.design.offset
        return (OLS(y, x) if sample.weights is None else WLS(y, x, sample.weights)).fit()

    def _p_values(self, statistic: Floats) -> Floats:
        return 2 * special.stdtr(self.df_residual, -np.abs(statistic))

    def _limits(
        self, estimate: Floats, error: Floats, level: float, sample: Sample | None
    ) -> Floats:
        return self._t_limits(estimate, error, level)


def linear_predictor(design: Design, coefficients: Floats) -> Floats:
    """With the offset, if there is one."""
    eta = design.x @ coefficients
    return eta if design.offset is None else eta + design.offset
