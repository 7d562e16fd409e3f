"""`tidy` and `glance` for the objects that `extract_fit_engine` gives."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from resamplr.core.checks import check_flag, check_prop, verb
from resamplr.core.data.frames import Frame, Values, make_frame
from resamplr.models.engine import Engine, Estimator, Tidying
from resamplr.models.engines.estimators import SklearnEngine


@dataclass(frozen=True)
class _Statsmodels:
    """The results of a statsmodels fit, under broom's names."""

    results: Any

    def tidy(self, options: Tidying, sample: None) -> dict[str, Values]:
        own = self.results
        columns: dict[str, Values] = {
            "term": list(getattr(own.params, "index", own.model.exog_names)),
            "estimate": options.scaled(np.asarray(own.params)),
            "std.error": np.asarray(own.bse),
            "statistic": np.asarray(own.tvalues),
            "p.value": np.asarray(own.pvalues),
        }
        if options.conf_int:
            limits = options.scaled(np.asarray(own.conf_int(1 - options.conf_level)))
            columns["conf.low"], columns["conf.high"] = limits.T
        return columns

    def glance(self, sample: None) -> dict[str, float]:
        own, found = self.results, dict[str, float]()
        n = int(own.model.endog.shape[0])
        rank, family = n - int(own.df_resid), getattr(own.model, "family", None)
        if least_squares := hasattr(own, "rsquared"):
            found = {
                "r.squared": own.rsquared,
                "adj.r.squared": own.rsquared_adj,
                "sigma": np.sqrt(own.scale),
                "statistic": own.fvalue,
                "p.value": own.f_pvalue,
                "df": own.df_model,
            }
        elif family:
            found = {"null.deviance": own.null_deviance, "df.null": n - own.model.k_constant}
        # R counts a dispersion among the parameters, where there is one to estimate.
        count = rank + (least_squares or (family is not None and own.scale != 1))
        return found | {
            "logLik": own.llf,
            "AIC": 2 * (count - own.llf),
            "BIC": count * np.log(n) - 2 * own.llf,
            "deviance": own.ssr if least_squares else getattr(own, "deviance", -2 * own.llf),
            "df.residual": n - rank,
            "nobs": n,
        }


def _of_estimator(estimator: Estimator) -> SklearnEngine:
    numbered = (f"x{j}" for j in range(estimator.n_features_in_))
    names = tuple(map(str, getattr(estimator, "feature_names_in_", numbered)))
    levels = tuple(map(str, getattr(estimator, "classes_", ())))
    return SklearnEngine(estimator, names, levels, np.arange(len(levels)))


@dataclass(frozen=True)
class Native:
    """A library's fitted object, which does not know the user's kind of frame. It gives pandas."""

    engine: Engine | _Statsmodels

    @verb
    def tidy(
        self, *, conf_int: bool = False, conf_level: float = 0.95, exponentiate: bool = False
    ) -> Frame:
        """As for a fit."""
        options = Tidying(
            check_flag(conf_int, arg="conf_int"),
            check_prop(conf_level, arg="conf_level"),
            check_flag(exponentiate, arg="exponentiate"),
        )
        return make_frame(self.engine.tidy(options, None), "pandas")

    @verb
    def glance(self) -> Frame:
        """As for a fit."""
        return make_frame({name: [v] for name, v in self.engine.glance(None).items()}, "pandas")


def readable(x: Any) -> Any:
    """An object with `tidy` and `glance` if `x` is an engine's; otherwise `x`."""
    if isinstance(x, Engine):
        return Native(x)
    if type(x).__module__.startswith("statsmodels.") and hasattr(x, "params"):
        return Native(_Statsmodels(x))
    if hasattr(type(x), "get_params") and hasattr(x, "n_features_in_"):
        return Native(_of_estimator(x))
    return x
