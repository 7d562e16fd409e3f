"""Fitting scikit-learn estimators, and declaring a model by the estimator that fits it."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import preview, suggest
from resamplr.core.data.frames import Values
from resamplr.core.errors import ArgumentError, ModelError, ResamplrError
from resamplr.formula.design import INTERCEPT
from resamplr.models.engine import Engine, Sample
from resamplr.models.engines.class_settings import class_codes, coded_settings
from resamplr.models.engines.tree_counts import first_trees, tree_count_name
from resamplr.models.spec import Spec
from resamplr.models.variables import as_variables

__all__ = ["ModelSpec"]


@dataclass(frozen=True, eq=False)
class SklearnEngine(Engine):
    """A fitted estimator, whose classes 0, 1, ... are the `present` ones of the outcome's `levels`.

    It takes a frame if `by_name`. With `likeliest`, the class is read from the probabilities.
    """

    estimator: Any
    names: tuple[str, ...]
    intercept: bool
    levels: tuple[str, ...]
    present: Ints
    by_name: bool = False
    likeliest: bool = False

    def inputs(self, x: Floats) -> Any:
        """What the estimator takes, from a design's `x`."""
        if self.by_name:
            return as_variables(x, self.names, self.intercept)
        return x[:, int(self.intercept) :]

    def predict(self, x: Floats, offset: Floats | None) -> tuple[Floats, Floats | None]:
        x, prob = self.inputs(x), None
        if not self.levels:
            return np.asarray(self.estimator.predict(x), dtype=float).reshape(-1), None
        if hasattr(self.estimator, "predict_proba"):
            prob = np.zeros((len(x), len(self.levels)))  # a class absent from training gets 0
            prob[:, self.present] = self.estimator.predict_proba(x)
            if self.likeliest:
                return prob.argmax(axis=1), prob
        return self.present[np.asarray(self.estimator.predict(x), dtype=int).reshape(-1)], prob

    def tidy(self, *, conf_int: bool, conf_level: float, exponentiate: bool) -> dict[str, Values]:
        names, last = list(self.names[self.intercept :]), self.estimator
        if conf_int:
            self._lacks("intervals")
        if len(getattr(last, "steps", ())) > 1:
            try:
                names = last[:-1].get_feature_names_out(names).tolist()
            except AttributeError:
                self._lacks("names for the columns that its pipeline makes")
        last = last.steps[-1][1] if hasattr(last, "steps") else last
        if hasattr(last, "feature_importances_"):
            if exponentiate:
                self._lacks("coefficients to exponentiate")
            return {"term": names, "importance": last.feature_importances_.astype(float)}
        slopes = np.atleast_2d(getattr(last, "coef_", []))
        if slopes.shape[1] != len(names):
            self._lacks("coefficients")
        intercepts = np.broadcast_to(getattr(last, "intercept_", 0), len(slopes))
        estimates = np.column_stack([intercepts, slopes]).reshape(-1)
        if (np.diff(self.present) < 0).any():  # coefficients are always for the second level
            estimates = -estimates
        columns: dict[str, Values] = {
            "term": [INTERCEPT, *names] * len(slopes),
            "estimate": np.exp(estimates) if exponentiate else estimates,
        }
        if len(slopes) == 1:
            return columns
        if len(slopes) != len(self.present) or hasattr(last, "support_"):  # SVC's are for pairs
            self._lacks("coefficients for each class")
        classes = [self.levels[code] for code in self.present for _ in range(len(names) + 1)]
        return {"class": classes, **columns}

    def native(self) -> Any:
        return self.estimator

    def shortened(self, counts: Sequence[int]) -> list[Self]:
        """The fits that would have come from asking for fewer trees."""
        return [replace(self, estimator=first_trees(self.estimator, count)) for count in counts]


def fit_estimator(
    estimator: Any,
    sample: Sample,
    seed: int,
    *,
    by_name: bool = False,
    event: int | None = None,
    **options: Any,
) -> SklearnEngine:
    """Fit an estimator of our own in place, seeding each `random_state` that is not set."""
    design, levels = sample.design, sample.outcome.levels
    check_predictors(sample)
    present, y, settings = np.empty(0, dtype=int), sample.y, estimator.get_params()
    changes = {k: seed for k, v in settings.items() if k.endswith("random_state") and v is None}
    if levels:
        event = sample.outcome.event if event is None else event
        present, y = class_codes(estimator, sample, event)
        changes |= coded_settings(settings, sample.outcome, present, event)
    if changes:
        estimator.set_params(**changes)
    if sample.weights is not None:
        options[_weights_argument(estimator)] = sample.weights
    engine = SklearnEngine(estimator, design.names, design.intercept, levels, present, by_name)
    try:
        estimator.fit(engine.inputs(design.x), y, **options)
    except (ResamplrError, MemoryError):
        raise
    except Exception as error:
        raise ModelError(f"{type(estimator).__name__} could not be fitted: {error}") from error
    return engine


def check_predictors(sample: Sample) -> None:
    """Refuse a design that has none."""
    if not sample.width:
        raise ModelError("This model needs at least one predictor. For none, use null_model().")


def refuse_weights(name: str, sample: Sample) -> None:
    """Refuse case weights, for a model that has no use for them."""
    if sample.weights is not None:
        raise _no_weights(name)


def _no_weights(name: str) -> ModelError:
    return ModelError(
        f"{name} cannot use case weights.\nLeave out `case_weights`, or choose another model."
    )


def _weights_argument(estimator: Any) -> str:
    from sklearn import get_config
    from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
    from sklearn.utils.validation import has_fit_parameter

    routing = get_config()["enable_metadata_routing"]
    if routing and isinstance(get_routing_for_object(estimator), MetadataRouter):
        return "sample_weight"
    if hasattr(estimator, "steps"):
        return f"{estimator.steps[-1][0]}__{_weights_argument(estimator.steps[-1][1])}"
    if has_fit_parameter(estimator, "sample_weight") or hasattr(estimator, "estimators"):
        return "sample_weight"
    if (inner := getattr(estimator, "regressor", getattr(estimator, "estimator", None))) is None:
        raise _no_weights(type(estimator).__name__)
    return _weights_argument(inner)


def fit_tree_counts(
    estimators: Sequence[Any], sample: Sample, seed: int, **options: Any
) -> list[SklearnEngine] | None:
    """Fit ensembles that differ only in their number of trees, by fitting the largest."""
    if (name := tree_count_name(estimators[0])) is None:
        return None
    counts = [estimator.get_params()[name] for estimator in estimators]
    if not all(isinstance(count, int | np.integer) and count > 0 for count in counts):
        return None
    largest = estimators[int(np.argmax(counts))]
    return fit_estimator(largest, sample, seed, **options).shortened(counts)


class ModelSpec(Spec):
    """Declare a model: its arguments are annotated attributes, and `estimator` makes the estimator.

    It can then be resampled and tuned, and arguments given to `set_engine` reach the estimator.
    These attributes may be set too: `label`, to print; `modes`; `scaled = True`, to standardise the
    predictors first; `takes_missing = True`; and `probabilities = False`.

    Examples
    --------
    >>> import resamplr as rs
    >>> from sklearn.cross_decomposition import PLSRegression
    >>> class Pls(rs.ModelSpec):
    ...     modes = ("regression",)
    ...     num_comp: int = 2
    ...
    ...     def estimator(self, sample):
    ...         return PLSRegression(self.num_comp)
    >>> Pls(num_comp=rs.tune()).placeholders()
    {'num_comp': tune()}
    >>> Pls(num_comp=1).fit("Sale_Price ~ Lot_Area + Year_Built", rs.datasets.ames()).n
    2930
    """

    scaled: ClassVar[bool] = False
    renamed: ClassVar[Mapping[str, str | None]] = {}
    """R's engine arguments, each with its name here; None if it would change nothing."""

    @abstractmethod
    def estimator(self, sample: Sample) -> Any:
        """A new estimator for these training rows; `sample.has_classes` tells the mode."""

    def configured(self, sample: Sample) -> Any:
        """`estimator`, with the engine's arguments."""
        estimator = self.estimator(sample)
        given = {self.renamed.get(name, name): value for name, value in self.engine_args.items()}
        given.pop(None, None)
        if not given:
            return estimator
        known = estimator.get_params()
        if unknown := [name for name in given if name not in known]:
            raise ArgumentError(
                f"The engine, {type(estimator).__name__}, has no argument `{unknown[0]}`.\n"
                f"{suggest(unknown[0], known)}Its arguments are: {preview(known, 50)}."
            )
        from sklearn.base import clone

        return estimator.set_params(**clone(given, safe=False))

    def completed(self, estimator: Any, sample: Sample) -> Any:
        """The configured estimator inside whatever must surround it."""
        if not self.scaled:
            return estimator
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        return make_pipeline(StandardScaler(), estimator)

    def event_of(self, sample: Sample) -> int:
        """The code of the class that settings such as `scale_pos_weight` favour."""
        return sample.outcome.event

    def train(self, sample: Sample, seed: int) -> SklearnEngine:
        from sklearn import config_context

        check_predictors(sample)
        estimator = self.completed(inner := self.configured(sample), sample)
        wanted = sample.has_classes and self.gives_probabilities()
        if wanted and not hasattr(estimator, "predict_proba"):
            raise ModelError(
                f"The estimator of {self.title()} gives no probabilities.\n"
                "Set `probabilities = False` in its class."
            )
        # Wrappers that the user did not make have asked for no metadata.
        with config_context(enable_metadata_routing=None if estimator is inner else False):
            return fit_estimator(estimator, sample, seed, event=self.event_of(sample))
