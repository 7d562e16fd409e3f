"""Any scikit-learn estimator as a model."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import shown, verb
from resamplr.core.errors import ArgumentError, ModelError
from resamplr.core.frames import Values
from resamplr.core.objects import Summary
from resamplr.formula.design import INTERCEPT
from resamplr.models.base import Model
from resamplr.models.engine import Engine, Sample
from resamplr.models.supervised import Supervised


@dataclass(frozen=True, eq=False)
class SklearnEngine(Engine):
    """A fitted estimator, whose classes are the codes of the outcome's `levels`."""

    estimator: Any
    names: tuple[str, ...]
    intercept: bool
    levels: tuple[str, ...]

    def predict(self, x: Floats, offset: Floats | None) -> tuple[Floats, Floats | None]:
        x = x[:, int(self.intercept) :]
        estimate = np.asarray(self.estimator.predict(x), dtype=float).reshape(-1)
        if not self.levels or not hasattr(self.estimator, "predict_proba"):
            return estimate, None
        prob = np.zeros((len(x), len(self.levels)))  # a class absent from training gets 0
        prob[:, self.estimator.classes_] = self.estimator.predict_proba(x)
        return estimate, prob

    def tidy(self, *, conf_int: bool, conf_level: float, exponentiate: bool) -> dict[str, Values]:
        names = list(self.names[self.intercept :])
        if conf_int:
            self._lacks("intervals")
        if hasattr(self.estimator, "feature_importances_"):
            return {"term": names, "importance": self.estimator.feature_importances_}
        slopes = np.atleast_2d(getattr(self.estimator, "coef_", []))
        if slopes.shape[1] != len(names):
            self._lacks("coefficients")
        estimates = np.column_stack(
            [np.broadcast_to(self.estimator.intercept_, len(slopes)), slopes]
        ).reshape(-1)
        columns: dict[str, Values] = {
            "term": [INTERCEPT, *names] * len(slopes),
            "estimate": np.exp(estimates) if exponentiate else estimates,
        }
        if len(slopes) == 1:
            return columns
        if len(slopes) != len(self.estimator.classes_):
            self._lacks("coefficients for each class")
        return {
            "class": [
                self.levels[code] for code in self.estimator.classes_ for _ in range(len(names) + 1)
            ],
            **columns,
        }

    def native(self) -> Any:
        return self.estimator


def fit_estimator(estimator: Any, sample: Sample, seed: int) -> SklearnEngine:
    """Fit an estimator of our own in place, seeding each `random_state` that is not set."""
    design = sample.design
    if not design.predictors.shape[1]:
        raise ModelError("This model needs at least one predictor. For none, use null_model().")
    unseeded = [
        key
        for key, value in estimator.get_params().items()
        if key.rpartition("__")[2] == "random_state" and value is None
    ]
    if unseeded:
        estimator.set_params(**dict.fromkeys(unseeded, seed))
    y = sample.y.astype(np.intp) if sample.outcome.levels else sample.y
    extra = {} if sample.weights is None else {_weights_argument(estimator): sample.weights}
    estimator.fit(design.predictors, y, **extra)
    return SklearnEngine(estimator, design.names, design.intercept, sample.outcome.levels)


def _weights_argument(estimator: Any) -> str:
    from sklearn.utils.validation import has_fit_parameter

    if hasattr(estimator, "steps"):
        return f"{estimator.steps[-1][0]}__{_weights_argument(estimator.steps[-1][1])}"
    if not has_fit_parameter(estimator, "sample_weight"):
        raise ModelError(
            f"{type(estimator).__name__} cannot use case weights.\nLeave out `case_weights`, or choose another model."
        )
    return "sample_weight"


@dataclass(frozen=True, eq=False, repr=False)
class SklearnModel(Supervised):
    """An estimator that is cloned for every fit. Its parameters are the model's settings."""

    estimator: Any = None

    def title(self) -> str:
        return type(self.estimator).__name__

    def settings(self) -> dict[str, Any]:
        return self.estimator.get_params()

    def with_settings(self, settings: dict[str, Any]) -> Self:
        return replace(self, estimator=self._clone().set_params(**settings))

    def gives_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    def train(self, sample: Sample, seed: int) -> Engine:
        return fit_estimator(self._clone(), sample, seed)

    def _clone(self) -> Any:
        from sklearn.base import clone

        return clone(self.estimator)

    def _summary(self) -> Summary:
        return Summary(f"scikit-learn's {self.estimator!r}")


@verb
def sklearn_model(estimator: Any) -> SklearnModel:
    """Wrap a scikit-learn estimator, to chain from it. Verbs that take a model do this themselves.

    The estimator gets the design matrix without its intercept, and classes as the codes 0, 1, ...
    of their levels. A `random_state` that is None is set from the call's `seed`.

    Examples
    --------
    >>> import resamplr as rs
    >>> from sklearn.linear_model import Ridge
    >>> fit = rs.sklearn_model(Ridge()).fit("Sale_Price ~ Street", rs.datasets.ames())
    >>> fit.tidy()["term"].tolist()
    ['(Intercept)', 'StreetPave']
    """
    if isinstance(estimator, type) or (callable(estimator) and not hasattr(estimator, "fit")):
        raise ArgumentError(
            f"The model must be called first: write {getattr(estimator, '__name__', 'model')}(), with parentheses."
        )
    if not all(hasattr(estimator, name) for name in ("fit", "predict", "get_params")):
        raise ArgumentError(
            f"The model must be one such as linear_reg(), or a scikit-learn estimator that predicts, not {shown(estimator)}."
        )
    from sklearn.base import clone, is_classifier, is_regressor

    mode = (
        "classification"
        if is_classifier(estimator)
        else "regression"
        if is_regressor(estimator)
        else "unknown"
    )
    return SklearnModel(mode, clone(estimator))


def as_model(model: Any) -> Model:
    """A model, from a model or an estimator."""
    return model if isinstance(model, Model) else sklearn_model(model)
