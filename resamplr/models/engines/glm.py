"""One fitted linear or generalised linear model, with R's inference."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, special

from resamplr.core.arrays import Floats
from resamplr.core.checks import plural, preview
from resamplr.core.data.frames import Values
from resamplr.core.errors import ModelError
from resamplr.core.least_squares import Solution
from resamplr.core.notes import note
from resamplr.core.threads import blas_for
from resamplr.models.engine import Engine, Sample
from resamplr.models.solvers.families import Family, Gaussian, maximise


def fit_glm(family: Family, sample: Sample) -> "GlmEngine":
    """Fit, and note a likelihood that has no maximum."""
    design = sample.design
    estimate = maximise(family, design.x, sample.y, sample.weights, design.offset)
    if complaint := estimate.complaint():
        note(complaint)
    return (LmEngine if isinstance(family, Gaussian) else GlmEngine)(
        family, sample, estimate.solution
    )


@dataclass(frozen=True, eq=False)
class GlmEngine(Engine):
    """A model with a known dispersion: logistic or Poisson."""

    family: Family
    sample: Sample
    solution: Solution

    @cached_property
    def weights(self) -> Floats:
        return np.ones(len(self.sample.y)) if self.sample.weights is None else self.sample.weights

    @cached_property
    def fitted(self) -> Floats:
        return self.family.mean(self._eta(self.sample.design.x, self.sample.design.offset))

    @cached_property
    def deviance(self) -> float:
        return self.family.deviance(self.sample.y, self.fitted, self.weights)

    @property
    def n(self) -> int:
        return int(np.count_nonzero(self.weights))

    @property
    def df_residual(self) -> int:
        return self.n - len(self.solution.kept)

    def dispersion(self) -> float:
        return 1.0

    def predict(self, x: Floats, offset: Floats | None) -> tuple[Floats, Floats | None]:
        return self.family.predictions(self.link(x, offset))

    def link(self, x: Floats, offset: Floats | None) -> Floats:
        if len(self.solution.kept) < x.shape[1]:
            self._check_estimable(x)
        return self._eta(x, offset)

    def interval(
        self, x: Floats, offset: Floats | None, type: str, level: float
    ) -> dict[str, Floats]:
        if type == "pred_int":
            raise ModelError(
                'Only linear regression has prediction intervals. Use type="conf_int".'
            )
        eta, error = self.link(x, offset), self._standard_errors(x)
        margin = special.stdtrit(self.df_residual, (1 + level) / 2) * error  # as parsnip does
        low, high = self.family.mean(eta - margin), self.family.mean(eta + margin)
        if not (levels := self.sample.outcome.levels):
            return {".pred_lower": low, ".pred_upper": high, ".std_error": error}
        ends = {levels[0]: (1 - high, 1 - low), levels[1]: (low, high)}
        columns = {
            f".pred_{end}_{name}": pair[i]
            for name, pair in ends.items()
            for i, end in enumerate(["lower", "upper"])
        }
        return {**columns, ".std_error": error}

    def tidy(self, *, conf_int: bool, conf_level: float, exponentiate: bool) -> dict[str, Values]:
        kept, names = self.solution.kept, self.sample.design.names
        estimate, error = np.full((2, len(names)), np.nan)
        estimate[kept] = self.solution.coefficients[kept]
        error[kept] = np.linalg.norm(self._r_inverse, axis=1) * np.sqrt(self.dispersion())
        with np.errstate(all="ignore"):
            statistic = estimate / error
            scale = np.exp if exponentiate else np.asarray
            columns: dict[str, Values] = {
                "term": list(names),
                "estimate": scale(estimate),
                "std.error": error,
                "statistic": statistic,
                "p.value": self._p_values(statistic),
            }
            if conf_int:
                columns["conf.low"], columns["conf.high"] = scale(
                    self._limits(estimate, error, conf_level)
                )
        return columns

    def glance(self) -> dict[str, Any]:
        design = self.sample.design
        return {
            "null.deviance": self._deviance_of(design.x[:, : int(design.intercept)], design.offset),
            "df.null": self.n - design.intercept,
            **self._likelihood(len(self.solution.kept)),
        }

    def native(self) -> Any:
        import pandas as pd
        from statsmodels.genmod import families
        from statsmodels.genmod.generalized_linear_model import GLM

        y = pd.Series(self.sample.y, name=self.sample.outcome.name)
        family = getattr(families, self.family.name)()
        model = GLM(
            y,
            self._kept_frame(),
            family,
            offset=self.sample.design.offset,
            var_weights=self.weights,
        )
        return model.fit(self.solution.coefficients[self.solution.kept])

    def _kept_frame(self) -> Any:
        import pandas as pd

        design, kept = self.sample.design, self.solution.kept
        return pd.DataFrame(design.x[:, kept], columns=[design.names[j] for j in kept])

    def _eta(self, x: Floats, offset: Floats | None) -> Floats:
        eta = x @ self.solution.coefficients
        return eta if offset is None else eta + offset

    @cached_property
    def _r_inverse(self) -> Floats:
        return linalg.solve_triangular(self.solution.r, np.eye(len(self.solution.kept)))

    def _standard_errors(self, x: Floats) -> Floats:
        return np.linalg.norm(x[:, self.solution.kept] @ self._r_inverse, axis=1) * np.sqrt(
            self.dispersion()
        )

    def _p_values(self, statistic: Floats) -> Floats:
        return 2 * special.ndtr(-np.abs(statistic))

    def _deviance_of(self, x: Floats, offset: Floats | None) -> float:
        eta = (
            x @ maximise(self.family, x, self.sample.y, self.weights, offset).solution.coefficients
        )
        return self.family.deviance(
            self.sample.y, self.family.mean(eta if offset is None else eta + offset), self.weights
        )

    def _likelihood(self, parameters: int) -> dict[str, Any]:
        with np.errstate(all="ignore"):
            value = self.family.log_likelihood(self.sample.y, self.fitted, self.weights)
        return {
            "logLik": value,
            "AIC": 2 * (parameters - value),
            "BIC": parameters * np.log(self.n) - 2 * value,
            "deviance": self.deviance,
            "df.residual": self.df_residual,
            "nobs": self.n,
        }

    def _limits(self, estimate: Floats, error: Floats, level: float) -> Floats:
        """Profile-likelihood limits, as R's confint gives; missing where there is none."""
        from scipy.optimize import brentq

        design, kept = self.sample.design, self.solution.kept
        cutoff, shift = (
            special.ndtri((1 + level) / 2),
            0 if design.offset is None else design.offset,
        )
        limits = np.full((2, len(estimate)), np.nan)
        for j in kept:
            others = design.x[:, kept[kept != j]]

            def excess(value: float, j: int = j, others: Floats = others) -> float:
                rise = self._deviance_of(others, shift + value * design.x[:, j]) - self.deviance
                return np.sqrt(max(rise, 0)) - cutoff

            for side, sign in enumerate((-1, 1)):
                reaches = estimate[j] + sign * cutoff * error[j] * np.array([1.2, 2, 4, 8])
                with suppress(ModelError):
                    if (
                        far := next((value for value in reaches if excess(value) > 0), None)
                    ) is not None:
                        limits[side, j] = brentq(excess, estimate[j], far, xtol=1e-8 * error[j])
        return limits

    def _check_estimable(self, x: Floats) -> None:
        """Note rows in which an aliased column is not what the kept columns made it in training."""
        kept, train = self.solution.kept, self.sample.design.x
        aliased = np.setdiff1d(np.arange(x.shape[1]), kept)
        seen, off = train[:, aliased], x[:, aliased] != 0
        if seen.any():
            with blas_for(0):
                weighted = seen * (self.weights * self.family.variance(self.fitted))[:, None]
                recipe = self._r_inverse @ (self._r_inverse.T @ (train[:, kept].T @ weighted))
                usual = np.abs(seen - train[:, kept] @ recipe)[self.weights > 0].max(axis=0)
                allowed = 10 * usual + 1e-6 * np.abs(seen).max(axis=0)
                off = np.abs(x[:, aliased] - x[:, kept] @ recipe) > allowed
        if off.any():
            names = [self.sample.design.names[j] for j in aliased[off.any(axis=0)]]
            note(
                f"The training rows could not determine {preview(names, 3)}, "
                "so the predictions for "
                f"{plural(int(off.any(axis=1).sum()), 'row')} take their effect to be 0, as in R."
            )


class LmEngine(GlmEngine):
    """Least squares, whose dispersion is estimated."""

    def dispersion(self) -> float:
        return self.deviance / self.df_residual if self.df_residual else np.nan

    def interval(
        self, x: Floats, offset: Floats | None, type: str, level: float
    ) -> dict[str, Floats]:
        centre, error = self.link(x, offset), self._standard_errors(x)
        spread = np.sqrt(error**2 + self.dispersion()) if type == "pred_int" else error
        margin = special.stdtrit(self.df_residual, (1 + level) / 2) * spread
        return {".pred_lower": centre - margin, ".pred_upper": centre + margin, ".std_error": error}

    def glance(self) -> dict[str, Any]:
        design, rank = self.sample.design, len(self.solution.kept)
        df = rank - design.intercept
        fitted = self.fitted if design.offset is None else self.fitted - design.offset
        centre = np.average(fitted, weights=self.weights) if design.intercept else 0
        explained = (fitted - centre) ** 2 @ self.weights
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
            **self._likelihood(rank + 1),
        }

    def native(self) -> Any:
        import pandas as pd
        from statsmodels.regression.linear_model import OLS, WLS

        sample, offset = self.sample, self.sample.design.offset
        y = pd.Series(sample.y if offset is None else sample.y - offset, name=sample.outcome.name)
        x = self._kept_frame()
        return (OLS(y, x) if sample.weights is None else WLS(y, x, sample.weights)).fit()

    def _p_values(self, statistic: Floats) -> Floats:
        return 2 * special.stdtr(self.df_residual, -np.abs(statistic))

    def _limits(self, estimate: Floats, error: Floats, level: float) -> Floats:
        return estimate + np.outer(
            [-1, 1], special.stdtrit(self.df_residual, (1 + level) / 2) * error
        )
