"""The estimators that `to_sklearn` gives."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from resamplr.core.arrays import Array, Floats
from resamplr.core.data.frames import make_frame
from resamplr.core.data.tables import backend_of
from resamplr.core.errors import DataError, ModelError
from resamplr.formula.design import Blueprint
from resamplr.formula.encoder import FormulaBlueprint
from resamplr.models.fits import ModelFit
from resamplr.recipes.data import PREDICTOR
from resamplr.recipes.prepared import PreparedRecipe
from resamplr.tuning.stacking.fitted import Members


class FittedWorkflow(BaseEstimator):
    """`X` is a frame, a dict for one row, or an array whose columns are `feature_names_in_`."""

    def __init__(self, workflow: ModelFit) -> None:
        self.workflow = workflow

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return (
            f"{type(self).__name__}({self.workflow.model.title()} of {self.workflow.outcome.name})"
        )

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    @property
    def feature_names_in_(self) -> Array:
        """The user's columns that a prediction needs."""
        return np.array(list(dict.fromkeys(_inputs(self.workflow.blueprint))), dtype=object)

    @property
    def n_features_in_(self) -> int:
        """How many they are."""
        return len(self.feature_names_in_)

    def fit(self, X: object, y: object = None, **_: object) -> NoReturn:
        """Refuse. Were it to do nothing, cross-validation would score rows that it has seen."""
        raise ModelError(
            "This estimator is fitted already, and cannot be fitted again.\n"
            "Resample the workflow with fit_resamples(), or keep this fit as it is with "
            "sklearn.frozen.FrozenEstimator(estimator)."
        )

    def _predicted(self, X: Any, type: str | None = None) -> Any:
        if not (backend_of(X) or isinstance(X, Mapping)):
            names, X = self.feature_names_in_, np.asarray(X, dtype=object)
            if X.shape[1:] != names.shape:
                raise DataError(
                    f"`X` has the shape {X.shape}, but the fit takes the columns "
                    f"{names.tolist()}.\nGive a frame, or those columns in that order."
                )
            X = pd.DataFrame(X, columns=names).infer_objects()
        return self.workflow.predict(X, type)

    def predict(self, X: Any) -> Array:
        """A number or a class for each row."""
        predicted = self._predicted(X)
        return predicted[predicted.columns[0]].to_numpy().copy()


class FittedRegressor(RegressorMixin, FittedWorkflow):
    """A fit that predicts numbers."""


class FittedClassifier(ClassifierMixin, FittedWorkflow):
    """A fit that predicts classes, by its tailor's threshold if it has one."""

    @cached_property
    def _labels(self) -> Array:
        outcome = self.workflow.outcome
        column = outcome.decode(np.arange(len(outcome.levels), dtype=float))
        return make_frame({"": column}, "pandas")[""].to_numpy()

    @property
    def classes_(self) -> Array:
        """The classes, sorted, as scikit-learn's metrics expect."""
        return np.sort(self._labels)

    @available_if(lambda self: self.workflow.model.gives_probabilities())
    def predict_proba(self, X: Any) -> Floats:
        """A column for each of `classes_`."""
        return self._predicted(X, "prob").to_numpy()[:, np.argsort(self._labels)]


def _inputs(blueprint: Blueprint) -> list[str]:
    if isinstance(blueprint, Members):
        return [name for fit in blueprint.fits.values() for name in _inputs(fit.blueprint)]
    if isinstance(blueprint, PreparedRecipe):
        read = [name for name in blueprint.beside_matrix() if name in blueprint.before.columns]
        return [*blueprint.before.having(PREDICTOR), *read]
    assert isinstance(blueprint, FormulaBlueprint)
    names = (name for node in blueprint.layout.terms.inputs for name in node.names())
    return [name for name in names if name in blueprint.program.columns]
