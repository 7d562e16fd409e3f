"""How well a model fits its own rows, and the tables that compare such figures, as broom's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self, TypeAlias

import numpy as np
from scipy import special

from resamplr.core.arrays import Floats
from resamplr.core.data.frames import Values

Columns: TypeAlias = dict[str, Values]


@dataclass(frozen=True)
class Likelihood:
    """A maximised log likelihood with so many `parameters`, on `n` rows.

    Only models of one `kind` can be compared. The tables take the smallest model first, but
    `deletions` the whole model first. `tests` are those on offer, with the default first.
    """

    kind: str
    value: float
    parameters: int
    n: int

    @property
    def tests(self) -> tuple[str, ...]:
        return ("Chisq",)

    @classmethod
    def nested(cls, names: list[str], fits: Sequence[Self], test: str) -> Columns:
        """Each model against the one before."""
        value, count = _each(fits, "value"), _each(fits, "parameters")
        df = _steps(count)
        statistic = np.maximum(2 * _steps(value) * np.sign(df), 0)
        return {
            "term": names,
            "npar": count,
            "AIC": 2 * (count - value),
            "BIC": count * np.log(fits[0].n) - 2 * value,
            "logLik": value,
            "minus2logL": -2 * value,
            "statistic": statistic,
            "df": df,
            "p.value": _chi_square(statistic, df),
        }

    @classmethod
    def sequential(cls, terms: list[str], fits: Sequence[Self], test: str) -> Columns:
        """From a model without terms, and one for each term that is added."""
        return cls.nested(["NULL", *terms], fits, test)

    @classmethod
    def deletions(cls, terms: list[str], fits: Sequence[Self], test: str) -> Columns:
        """From the whole model, and one without each term."""
        value, count = _each(fits, "value"), _each(fits, "parameters")
        df, ratio = _gaps(-count), np.maximum(_gaps(-2 * value), 0)
        return {
            "term": ["<none>", *terms],
            "df": df,
            "AIC": 2 * (count - value),
            "LRT": ratio,
            "p.value": _chi_square(ratio, df),
        }


@dataclass(frozen=True)
class Deviance(Likelihood):
    """That of a generalised linear model, whose `dispersion` is None if it is known to be 1."""

    deviance: float
    df_residual: int
    dispersion: float | None

    sums: ClassVar = ("residual.deviance", "deviance")

    @property
    def tests(self) -> tuple[str, ...]:
        return ("Chisq",) if self.dispersion is None else ("F", "Chisq")

    @classmethod
    def nested(cls, names: list[str], fits: Sequence[Self], test: str) -> Columns:
        left, deviance = _each(fits, "df_residual"), _each(fits, "deviance")
        df, fall, largest = _steps(-left), _steps(-deviance), fits[int(left.argmin())]
        scaled = np.maximum(fall * np.sign(df), 0) / largest._scale
        return {
            "term": names,
            "df.residual": left,
            cls.sums[0]: deviance,
            "df": df,
            cls.sums[1]: fall,
            **largest._test(scaled, df, test),
        }

    @classmethod
    def sequential(cls, terms: list[str], fits: Sequence[Self], test: str) -> Columns:
        table = Deviance.nested(["NULL", *terms], fits, test)
        return {name: table[name] for name in ("term", "df", "deviance")} | table

    @classmethod
    def deletions(cls, terms: list[str], fits: Sequence[Self], test: str) -> Columns:
        whole, deviance, df = fits[0], _each(fits, "deviance"), _gaps(_each(fits, "df_residual"))
        rise = np.maximum(_gaps(deviance), 0)
        ratio = rise / whole._scale
        if whole.kind.startswith("gaussian"):
            ratio = whole.n * np.log1p(rise / whole.deviance)
        if test == "F":  # R's drop1 scales by the deviance, where its anova takes Pearson's figure
            tested = whole._test(rise * whole.df_residual / whole.deviance, df, test)
        else:
            tested = {"LRT": ratio, "p.value": _chi_square(ratio, df)}
        aic = 2 * (whole.parameters - whole.value) + np.append(0, (ratio - 2 * df)[1:])
        known = {} if np.isnan(whole.value) else {"AIC": aic}
        return {"term": ["<none>", *terms], "df": df, "deviance": deviance, **known, **tested}

    @property
    def _scale(self) -> float:
        return 1 if self.dispersion is None else self.dispersion

    def _test(self, scaled: Floats, df: Floats, test: str) -> Columns:
        if test != "F":
            return {"p.value": _chi_square(scaled, df)}
        f = scaled / np.where(df == 0, np.nan, np.abs(df))
        return {"statistic": f, "p.value": special.fdtrc(np.abs(df), self.df_residual, f)}


class ThetaDeviance(Deviance):
    """Negative binomial fits each have a theta of their own, so only their likelihoods compare."""

    @classmethod
    def nested(cls, names: list[str], fits: Sequence[Self], test: str) -> Columns:
        return Likelihood.nested(names, fits, test)

    @classmethod
    def deletions(cls, terms: list[str], fits: Sequence[Self], test: str) -> Columns:
        """Theta is not refitted."""
        held = [replace(fit, parameters=fit.parameters - 1) for fit in fits]
        return super().deletions(terms, held, test)


class Squares(Deviance):
    """That of least squares."""

    sums = ("rss", "sumsq")

    @classmethod
    def sequential(cls, terms: list[str], fits: Sequence[Self], test: str) -> Columns:
        whole, steps = fits[-1], -np.diff(_each(fits, "df_residual"))
        df = np.append(steps[steps > 0], whole.df_residual)
        falls = np.maximum(-np.diff(_each(fits, "deviance")), 0)[steps > 0]
        squares = np.append(falls, whole.deviance)
        return {
            "term": [*(term for term, step in zip(terms, steps, strict=True) if step), "Residuals"],
            "df": df,
            "sumsq": squares,
            "meansq": squares / df,
            **whole._test(np.append(falls, np.nan) / whole._scale, df, test),
        }

    @classmethod
    def deletions(cls, terms: list[str], fits: Sequence[Self], test: str) -> Columns:
        table, n = super().deletions(terms, fits, test), fits[0].n
        rss, rank = np.asarray(table.pop("deviance")), n - _each(fits, "df_residual")
        table["AIC"] = n * np.log(rss / n) + 2 * rank
        return {"term": table["term"], "df": table["df"], "sumsq": _gaps(rss), "rss": rss} | table


def _each(fits: Sequence[Likelihood], field: str) -> Floats:
    return np.array([getattr(fit, field) for fit in fits], dtype=float)


def _steps(values: Floats) -> Floats:
    return np.diff(values, prepend=np.nan)


def _gaps(values: Floats) -> Floats:
    return np.append(np.nan, values[1:] - values[0])


def _chi_square(statistic: Floats, df: Floats) -> Floats:
    return special.chdtrc(np.where(df == 0, np.nan, np.abs(df)), statistic)
