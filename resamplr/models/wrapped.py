"""Any scikit-learn estimator as a model."""

from collections.abc import Hashable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from resamplr.core.checks import check_choice, shown, verb
from resamplr.core.errors import ArgumentError
from resamplr.core.interface.printing import Summary
from resamplr.formula.design import Needs
from resamplr.models.base import Model
from resamplr.models.engine import Engine, Estimator
from resamplr.models.engines.estimators import fit_estimator, fit_tree_counts
from resamplr.models.engines.tree_counts import tree_count_name
from resamplr.models.fits import ModelFit
from resamplr.models.sample import Sample
from resamplr.models.spec import frozen, set_args, set_engine, set_mode
from resamplr.models.supervised import Supervised

__all__ = ["sklearn_model"]

_READ_TEXT = ("Encoder", "Vectorizer", "FunctionTransformer", "Imputer")
_LINEAR_MODULES = ("sklearn.linear_model.", "sklearn.pipeline", "sklearn.compose._column")
_SCALERS = ("StandardScaler", "MinMaxScaler", "RobustScaler")


@dataclass(frozen=True, eq=False, repr=False)
class SklearnModel(Supervised):
    """An estimator that is cloned for every fit. Its parameters are the model's settings."""

    estimator: Estimator = None
    by_name: bool = False

    set_args = set_args
    set_engine = set_engine
    set_mode = set_mode

    def title(self) -> str:
        return type(self.estimator).__name__

    def settings(self) -> dict[str, Any]:
        return self.estimator.get_params()

    def with_settings(self, settings: dict[str, Any]) -> Self:
        from sklearn.base import clone

        copies = clone(settings, safe=False)
        return replace(self, estimator=self._clone().set_params(**copies))

    def gives_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    @property
    def needs(self) -> Needs:
        missing = _takes_missing(self.estimator)
        if not self.by_name:
            return Needs("dense", missing)
        return Needs("codes" if _wants_categories(self.estimator) else "frame", missing)

    def family(self) -> Hashable:
        if (name := tree_count_name(self.estimator)) is None:
            return self
        return self.mode, self.by_name, frozen(self._clone().set_params(**{name: 1}))

    def train(self, sample: Sample, seed: int) -> Engine:
        from sklearn import config_context

        if not self._is_linear:
            return fit_estimator(self._clone(), sample, seed)
        # The design was checked once for all splits, and the first fit checks the parameters.
        with config_context(assume_finite=True, skip_parameter_validation="_valid" in vars(self)):
            engine = fit_estimator(deepcopy(self.estimator), sample, seed)
        vars(self)["_valid"] = True
        return engine

    @cached_property
    def _is_linear(self) -> bool:
        """Whether it has only scikit-learn's linear models and scalers, which make no gaps."""
        return all(
            type(part).__module__.startswith(_LINEAR_MODULES) or type(part).__name__ in _SCALERS
            for part in _parts(self.estimator)
        ) and not _takes_missing(self.estimator)

    def train_many(
        self, models: Sequence[Self], sample: Sample, seed: int
    ) -> Sequence[Engine] | None:
        estimators = [model._clone() for model in models]
        return fit_tree_counts(estimators, sample, seed)

    def _clone(self) -> Estimator:
        from sklearn.base import clone

        return clone(self.estimator)

    def _summary(self) -> Summary:
        return Summary(f"scikit-learn's {self.estimator!r}")


def _parts(estimator: Estimator) -> list[Estimator]:
    """An estimator and all those inside it."""
    return [estimator, *(v for v in estimator.get_params().values() if hasattr(v, "get_params"))]


def _takes_missing(estimator: Estimator) -> bool:
    """Whether it has an imputer, or each of its parts says that it takes NaN."""
    from sklearn.utils import get_tags

    parts = _parts(estimator)
    if any(type(part).__name__.endswith("Imputer") for part in parts):
        return True
    return all(
        hasattr(part, "__sklearn_tags__") and get_tags(part).input_tags.allow_nan
        for part in parts
        if not (hasattr(part, "steps") or hasattr(part, "transformers"))
    )


def _encodes(estimator: Estimator) -> bool:
    """Whether it picks its own columns or codes its own categories."""
    return any(
        hasattr(part, "transformers")
        or type(part).__name__.endswith(("Encoder", "TableVectorizer"))
        or not isinstance(getattr(part, "categorical_features", None), str | None)
        or getattr(part, "enable_categorical", False)
        for part in _parts(estimator)
    )


def _wants_categories(estimator: Estimator) -> bool:
    """Whether a part splits on categories, with none before it that may want text as text."""
    parts = _parts(estimator)
    names = [type(part).__name__ for part in parts]
    return not any(name.endswith(_READ_TEXT) for name in names) and any(
        name.startswith(("HistGradientBoosting", "LGBM"))
        or getattr(part, "enable_categorical", False)
        for name, part in zip(names, parts, strict=True)
    )


@verb
def sklearn_model(estimator: Estimator, *, indicators: str | None = None) -> SklearnModel:
    """Wrap a scikit-learn estimator, to chain from it. Verbs that take a model do this themselves.

    Any parameter, however deeply nested, may be `tune()`. A `random_state` that is None is set from
    the call's `seed`. Classes arrive as the codes 0, 1, ... of their levels, but `class_weight`
    and `pos_label` go by the outcome's own values, and the positive class is by default the event.
    Rows with missing predictors are kept if the estimator holds an imputer or all its parts take
    NaN; otherwise they are left out and noted.

    Parameters
    ----------
    indicators : {"traditional", "none"}, optional
        "traditional" gives the estimator the design matrix, with dummy columns and no intercept.
        "none" gives it a pandas frame of the formula's variables as they are, or of a recipe's
        columns. That is the default if it holds a ColumnTransformer or an encoder, or is given
        `categorical_features` or `enable_categorical`. Histogram boosting, XGBoost and LightGBM
        get text as categories.

    Examples
    --------
    >>> import resamplr as rs
    >>> from sklearn.linear_model import Ridge
    >>> fit = rs.sklearn_model(Ridge()).fit("Sale_Price ~ Street", rs.datasets.ames())
    >>> fit.tidy()["term"].tolist()
    ['(Intercept)', 'StreetPave']
    """
    if isinstance(estimator, type) or (callable(estimator) and not hasattr(estimator, "fit")):
        name = getattr(estimator, "__name__", "model")
        raise ArgumentError(f"The model must be called first: write {name}(), with parentheses.")
    final = getattr(estimator, "_final_estimator", estimator)
    if not hasattr(estimator, "get_params") or not all(
        hasattr(type(final), name) for name in ("fit", "predict")
    ):
        raise ArgumentError(
            "The model must be one such as linear_reg(), or a scikit-learn estimator that "
            f"predicts, not {shown(estimator)}."
        )
    from sklearn.base import clone

    if indicators is None:
        by_name = _encodes(estimator)
    else:
        by_name = check_choice(indicators, ("traditional", "none"), arg="indicators") == "none"
    return SklearnModel(_mode_of(estimator), clone(estimator), by_name)


def _mode_of(estimator: Estimator) -> str:
    from sklearn.base import is_classifier, is_regressor

    if not hasattr(estimator, "__sklearn_tags__"):
        return "unknown"
    if is_classifier(estimator):
        return "classification"
    return "regression" if is_regressor(estimator) else "unknown"


def as_model(model: Model | Estimator) -> Model:
    """A model, from a model or an estimator."""
    if isinstance(model, ModelFit):
        raise ArgumentError(
            "This model is fitted already.\nGive the workflow or the model as it was before fit()."
        )
    return model if isinstance(model, Model) else sklearn_model(model)
