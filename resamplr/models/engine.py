"""A trained model: the middle stage of a fit."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, ClassVar, NamedTuple, NoReturn, Self, TypeAlias

import numpy as np
from scipy import special

from resamplr.core.arrays import Floats
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Values
from resamplr.core.errors import ModelError
from resamplr.formula.design import INTERCEPTS
from resamplr.models.diagnostics.likelihoods import Likelihood
from resamplr.models.diagnostics.rows import Influence, Scores
from resamplr.models.sample import Rows, Sample

Estimator: TypeAlias = Any
"""Anything with scikit-learn's interface."""


class Tidying(NamedTuple):
    """The arguments of `tidy`."""

    conf_int: bool = False
    conf_level: float = 0.95
    exponentiate: bool = False
    effects: str | Sequence[str] | None = None
    scales: str | None = None
    conf_method: str | None = None

    def scaled(self, values: Floats) -> Floats:
        """Estimates or limits as they are to be shown."""
        return np.exp(values) if self.exponentiate else values

    def wald(self, estimate: Floats, error: Floats, df: float = np.inf) -> dict[str, Values]:
        """The columns from `estimate` on, by the t distribution or by default the normal."""
        with np.errstate(all="ignore"):
            statistic = estimate / error
            columns: dict[str, Values] = {
                "estimate": self.scaled(estimate),
                "std.error": error,
                "statistic": statistic,
                "p.value": 2 * special.stdtr(df, -np.abs(statistic)),
            }
            if self.conf_int:
                margin = special.stdtrit(df, (1 + self.conf_level) / 2) * error
                columns["conf.low"] = self.scaled(estimate - margin)
                columns["conf.high"] = self.scaled(estimate + margin)
        return columns


class Engine(ABC):
    """What a model learned, as a frozen dataclass of arrays, names and numbers.

    It keeps no training rows unless it predicts from them. A method that may want them gets them
    as `sample`, which is None after `butcher`.
    """

    tidy_options: ClassVar[tuple[str, ...]] = ()
    """Which of `effects`, `scales` and `conf_method` its `tidy` takes."""

    @abstractmethod
    def predict(self, new: Rows) -> tuple[Floats, Floats | None]:
        """Numbers or class codes, and each class's probability if the model has one."""

    def with_probabilities(self, sample: Sample) -> Self:
        """This engine with its probabilities, if they take a fit of their own that was put off.

        `summarised` must then do that fit too.
        """
        return self

    def predict_type(self, new: Rows, type: str, level: float) -> tuple[Floats, Floats | None]:
        """The values of any other kind of prediction, and their standard errors if they have any.

        "raw" is the linear predictor, and an interval is two columns of limits.
        """
        self._lacks(f'predictions of type="{type}"')

    def predict_from(
        self, sample: Sample | None, new: Rows, type: str, level: float
    ) -> tuple[Floats, Floats | None]:
        """`predict_type`, for an engine that needs its training rows for some of those kinds."""
        return self.predict_type(new, type, level)

    def curves(self, new: Rows, type: str, eval_time: Floats) -> Floats:
        """A long kind of prediction, such as "survival", with a column for each time."""
        self._lacks(f'predictions of type="{type}"')

    def quantiles(self, new: Rows, levels: Sequence[float]) -> Floats:
        """The outcome's predicted quantiles, with a column for each level."""
        self._lacks("quantiles, which rand_forest() has")

    def in_words(self) -> str:
        """What a fit prints in place of its `tidy` table, if anything."""
        return ""

    def autoplot(self, sample: Sample | None, /, *args: Any, **options: Any) -> Any:
        """A plotnine figure of what was learned. With None, a fit draws its `influence`."""
        return None

    def tidy(self, options: Tidying, sample: Sample | None) -> dict[str, Values]:
        """A row per coefficient."""
        self._lacks("coefficients")

    def glance(self, sample: Sample | None) -> dict[str, float]:
        """Summary statistics."""
        self._lacks("summary statistics")

    def importance(self, sample: Sample | None) -> dict[str, Values]:
        """A row per predictor, in any order: Variable, Importance, and Sign if there is one.

        By default it is the size of each term's statistic in `tidy`.
        """
        with suppress(ModelError):
            if "statistic" in (table := self.tidy(Tidying(), sample)):
                return importance_of(table["term"], table["statistic"])
        raise ModelError(
            "This model does not have an importance of its own.\n"
            "Resample it and call permutation_importance() on the results."
        )

    def sweep(self, new: Rows, column: int, values: Floats) -> tuple[Floats, Floats | None] | None:
        """Optionally, what `predict` would give with a `column` set to each of some `values` in
        turn, end to end, from one computation.
        """
        return None

    def at_penalty(self, penalty: float, sample: Sample | None) -> "Engine":
        """The fit at another penalty on its path."""
        raise ModelError(
            "`penalty` is for fits that have a path of penalties, as the engine 'glmnet' does.\n"
            "Leave it out, or give the model a `penalty` before it is fitted."
        )

    def scores(self, sample: Sample) -> Scores:
        """For ``tidy(vcov=, cluster=)``."""
        self._lacks("robust or clustered standard errors")

    def influence(self, sample: Sample) -> Influence:
        """For `augment` without new data, and the plots of `autoplot`."""
        self._lacks("residual diagnostics")

    def likelihood(self, sample: Sample) -> Likelihood:
        """For `anova` and `drop1`."""
        self._lacks("a likelihood to test terms by")

    def refit(self, sample: Sample) -> "Engine | None":
        """For them too: the fit to the same rows with fewer columns, if not the model's `train`."""
        return None

    def native(self, sample: Sample | None) -> Any:
        """The underlying library's own fitted object, if it is not this one."""
        return self

    def summarised(self, sample: Sample) -> Self:
        """This engine with all that `tidy` and `glance` will need once the rows are gone."""
        return self

    def _lacks(self, what: str) -> NoReturn:
        raise ModelError(
            f"This model does not have {what}.\nSee what it does have with extract_fit_engine()."
        )


def importance_of(terms: Values, effects: Values) -> dict[str, Values]:
    """Each term's largest effect by size, with its sign if no term has several.

    Intercepts and missing effects are left out.
    """
    found: dict[str, list[float]] = {}
    names = terms.labels() if isinstance(terms, Column) else terms
    for name, effect in zip(names, np.asarray(effects, dtype=float).tolist(), strict=True):
        if name not in INTERCEPTS and effect == effect:
            found.setdefault(name, []).append(effect)
    sizes = np.array([max(map(abs, own)) for own in found.values()])
    columns: dict[str, Values] = {"Variable": list(found), "Importance": sizes}
    if all(len(own) == 1 for own in found.values()):
        columns["Sign"] = ["POS" if effect > 0 else "NEG" for (effect,) in found.values()]
    return columns


def needed(sample: Sample | None, what: str) -> Sample:
    """The training rows, for something that cannot do without them."""
    if sample is None:
        raise ModelError(
            f"{what} needs the training rows, which butcher() or save() dropped.\n"
            "Use the fit as it was before, or fit it again."
        )
    return sample
