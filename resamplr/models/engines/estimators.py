"""Fitting scikit-learn estimators, and declaring a model by the estimator that fits it."""

import re
from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import preview, suggest
from resamplr.core.data.frames import Values
from resamplr.core.errors import ArgumentError, ModelError, ResamplrError
from resamplr.core.notes import gathering, pass_on
from resamplr.formula.design import INTERCEPT, Design, Needs, Predictors
from resamplr.models.engine import Engine, Estimator, Tidying, importance_of
from resamplr.models.engines.class_settings import coded_outcome, coded_settings
from resamplr.models.engines.library_names import named
from resamplr.models.engines.positions import to_names, to_positions
from resamplr.models.engines.tables import by_class
from resamplr.models.engines.tree_counts import first_trees, tree_count_name
from resamplr.models.registry import EngineSpec
from resamplr.models.sample import Rows, Sample
from resamplr.models.spec import Spec

__all__ = ["ModelSpec"]

S = TypeVar("S", bound=Spec)

# XGBoost begins each message with the time and a line of its source, and may end with a trace.
_LOG_NOISE = re.compile(r"\[[\d:]{8}\] (WARNING: )?\S+:\d+:\s*|\s*Stack trace:.*", re.DOTALL)
_LIGHTEST = 0.1


@dataclass(frozen=True, eq=False)
class SklearnEngine(Engine):
    """A fitted estimator, whose classes 0, 1, ... are the `present` ones of the outcome's `levels`.

    With `likeliest`, the class is read from the probabilities. `bare` says that the estimator was
    given a matrix, without the columns' `names`, and `by_position` that this was in place of a
    frame.
    """

    estimator: Estimator
    names: tuple[str, ...]
    levels: tuple[str, ...]
    present: Ints
    likeliest: bool = False
    bare: bool = False
    by_position: bool = False

    def predict(self, new: Rows) -> tuple[Floats, Floats | None]:
        x, prob = inputs(new.design), None
        x = x.to_numpy(float) if self.by_position else x
        if not self.levels:
            return np.asarray(self.estimator.predict(x), dtype=float).reshape(-1), None
        if hasattr(self.estimator, "predict_proba"):
            prob = np.zeros((x.shape[0], len(self.levels)))  # a class absent from training gets 0
            prob[:, self.present] = self.estimator.predict_proba(x)
            if self.likeliest:
                return prob.argmax(axis=1), prob
        return self.present[np.asarray(self.estimator.predict(x), dtype=int).reshape(-1)], prob

    def tidy(self, options: Tidying, sample: Sample | None) -> dict[str, Values]:
        names, last = list(self.names), self.estimator
        if options.conf_int:
            self._lacks("intervals")
        if len(getattr(last, "steps", ())) > 1:
            try:
                names = last[:-1].get_feature_names_out(names).tolist()
            except AttributeError:
                self._lacks("names for the columns that its pipeline makes")
        last = last.steps[-1][1] if hasattr(last, "steps") else last
        if hasattr(last, "feature_importances_"):
            if options.exponentiate:
                self._lacks("coefficients to exponentiate")
            scores = last.feature_importances_.astype(float)
            if getattr(last, "importance_type", None) == "gain":  # LightGBM does not make shares
                scores /= scores.sum() or 1
            return {"term": names, "importance": scores}
        slopes = np.atleast_2d(getattr(last, "coef_", []))
        if slopes.shape[1] != len(names):
            self._lacks("coefficients")
        intercepts = np.broadcast_to(getattr(last, "intercept_", 0), len(slopes))
        estimates = np.column_stack([intercepts, slopes]).reshape(-1)
        if (np.diff(self.present) < 0).any():  # coefficients are always for the second level
            estimates = -estimates
        terms, shown = [INTERCEPT, *names], options.scaled(estimates)
        if len(slopes) == 1:
            return {"term": terms, "estimate": shown}
        if len(slopes) != len(self.present) or hasattr(last, "support_"):  # SVC's are for pairs
            self._lacks("coefficients for each class")
        return by_class("class", self.levels, self.present, terms) | {"estimate": shown}

    def importance(self, sample: Sample | None) -> dict[str, Values]:
        try:
            table = self.tidy(Tidying(), sample)
        except ModelError:
            return super().importance(sample)
        if "importance" in table:
            return {"Variable": table["term"], "Importance": table["importance"]}
        return importance_of(table["term"], table["estimate"])

    def native(self, sample: Sample | None) -> Estimator:
        if self.by_position:
            return to_names(self.estimator, self.names)
        return named(self.estimator, self.names) if self.bare else self.estimator

    def shortened(self, counts: Sequence[int]) -> list[Self]:
        """The fits that would have come from asking for fewer trees."""
        return [replace(self, estimator=first_trees(self.estimator, count)) for count in counts]


def inputs(design: Design) -> Predictors:
    """The predictors. Level codes become a pandas frame's categories, whatever they were before."""
    if not (design.levels and isinstance(design.x, np.ndarray)):
        return narrow_indices(design.predictors)
    import pandas as pd

    columns = [
        pd.Categorical.from_codes(np.fmax(values, -1).astype(np.int32), levels)
        if levels
        else values
        for values, levels in zip(design.x.T, design.levels, strict=True)
    ]
    return pd.DataFrame(dict(enumerate(columns))).set_axis(list(design.names), axis=1)


def lift(sample: Sample) -> float:
    """What brings tiny case weights, such as shares of 1, to a mean of 1; and 1 for any others.

    A library that holds summed weights against a fixed cost or a least leaf would learn nothing.
    """
    mean = 1.0 if sample.weights is None else float(sample.weights.mean())
    return 1 / mean if mean < _LIGHTEST else 1.0


def narrow_indices(x: Predictors) -> Predictors:
    """`x`, with the 32-bit indices that scikit-learn's solvers need if it is sparse."""
    if not hasattr(type(x), "tocsr"):
        return x
    return type(x)((x.data, x.indices.astype(np.int32), x.indptr.astype(np.int32)), shape=x.shape)


@contextmanager
def fitting(library: str) -> Iterator[None]:
    """A context in which a library's errors become ours, and its warnings short notes."""
    try:
        with gathering() as notes:
            yield
    except (ResamplrError, MemoryError):
        raise
    except Exception as error:
        cause = _LOG_NOISE.sub("", str(error))
        raise ModelError(f"{library} could not be fitted: {cause}") from error
    finally:
        pass_on([item._replace(text=_LOG_NOISE.sub("", item.text)) for item in notes])


def check_known(name: str, known: Collection[str], engine: str) -> None:
    """Refuse an argument that an engine does not have."""
    if name not in known:
        raise ArgumentError(
            f"The engine, {engine}, has no argument `{name}`.\n"
            f"{suggest(name, known)}Its arguments are: {preview(known, 50)}."
        )


def fit_estimator(
    estimator: Estimator, sample: Sample, seed: int, *, event: int | None = None, **options: object
) -> SklearnEngine:
    """Fit an estimator of our own in place, seeding each `random_state` that is not set."""
    design, levels = sample.design, sample.outcome.levels
    sample.check_predictors()
    event, settings = sample.outcome.event if event is None else event, estimator.get_params()
    present, y = coded_outcome(settings, sample, event)
    changes = {k: seed for k, v in settings.items() if k.endswith("random_state") and v is None}
    if levels:
        changes |= coded_settings(settings, sample.outcome, present, event)
    if changes:
        estimator.set_params(**changes)
    if sample.weights is not None:
        options[_weights_argument(estimator)] = sample.weights
    x, names = inputs(design), sample.names
    by_position, bare = to_positions(estimator, x), not hasattr(x, "columns")
    with fitting(type(estimator).__name__):
        estimator.fit(x.to_numpy(float) if by_position else x, y, **options)
    return SklearnEngine(estimator, names, levels, present, bare=bare, by_position=by_position)


def _weights_argument(estimator: Estimator) -> str:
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
        raise ModelError(
            f"{type(estimator).__name__} cannot use case weights.\n"
            "Leave out `case_weights`, or choose another model."
        )
    return _weights_argument(inner)


def fit_tree_counts(
    estimators: Sequence[Estimator], sample: Sample, seed: int, event: int | None = None
) -> list[SklearnEngine] | None:
    """Fit ensembles that differ only in their number of trees, by fitting the largest."""
    if (name := tree_count_name(estimators[0])) is None:
        return None
    counts = [estimator.get_params()[name] for estimator in estimators]
    if not all(isinstance(count, int | np.integer) and count > 0 for count in counts):
        return None
    largest = estimators[int(np.argmax(counts))]
    return fit_estimator(largest, sample, seed, event=event).shortened(counts)


class EstimatorSpec(EngineSpec[S]):
    """An engine that is a scikit-learn estimator. A subclass defines `estimator`.

    The arguments of `set_engine` reach it. `renamed` has R's names for them, each with its name
    here, or None if it would change nothing. With `scaled`, the predictors are standardised first.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.rand_forest(engine="sklearn").engine_spec().renamed["num_threads"]
    'n_jobs'
    """

    name, options = "sklearn", None
    renamed: ClassVar[Mapping[str, str | None]] = {}
    scaled: bool = False

    @abstractmethod
    def estimator(self, model: S, sample: Sample) -> Estimator:
        """A new estimator for these training rows; `sample.has_classes` tells the mode."""

    def check(self, model: S) -> None:
        mains = {own: name for name, own in self.arguments.items() if own}
        for name in model.engine_args:
            main = mains.get(self.renamed.get(name) or name)
            if main and getattr(model, main) is not None:
                raise ArgumentError(f"`{name}` would override `{main}`.\nGive only one of them.")

    def configured(self, model: S, sample: Sample) -> Estimator:
        """`estimator`, with the engine's arguments."""
        from sklearn.base import clone

        sample.check_predictors()
        estimator = self.estimator(model, sample)
        given = {self.renamed.get(name, name): value for name, value in model.engine_args.items()}
        given.pop(None, None)
        if not given:
            return estimator
        known = estimator.get_params()
        for name in filter(None, given):
            check_known(name, known, type(estimator).__name__)
        return estimator.set_params(**clone(given, safe=False))

    def completed(self, estimator: Estimator, sample: Sample) -> Estimator:
        """The configured estimator inside whatever must surround it."""
        if not self.scaled:
            return estimator
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        return make_pipeline(StandardScaler(), estimator)

    def event(self, model: S, sample: Sample) -> int:
        """The code of the class that settings such as `scale_pos_weight` favour."""
        return sample.outcome.event_code(model.engine_args.get("event_level"))

    def train(self, model: S, sample: Sample, seed: int) -> SklearnEngine:
        from sklearn import config_context

        estimator = self.completed(inner := self.configured(model, sample), sample)
        if sample.has_classes and self.probabilities and not hasattr(estimator, "predict_proba"):
            raise ModelError(
                f"The estimator of {model.title()} gives no probabilities.\n"
                "Set `probabilities = False` in its class."
            )
        # Wrappers that the user did not make have asked for no metadata.
        with config_context(enable_metadata_routing=None if estimator is inner else False):
            return fit_estimator(estimator, sample, seed, event=self.event(model, sample))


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
    takes_missing: ClassVar[bool] = False
    probabilities: ClassVar[bool] = True

    @abstractmethod
    def estimator(self, sample: Sample) -> Estimator:
        """A new estimator for these training rows; `sample.has_classes` tells the mode."""

    @classmethod
    def engines(cls) -> list[EngineSpec[Any]]:
        return [_Declared(cls), *super().engines()]


class _Declared(EstimatorSpec[ModelSpec]):
    """The engine that a `ModelSpec` brings with it."""

    def __init__(self, kind: type[ModelSpec]) -> None:
        self.scaled, self.probabilities = kind.scaled, kind.probabilities
        self.needs = Needs(missing=kind.takes_missing)
        self.arguments = dict.fromkeys(kind.__dataclass_fields__)  # type: ignore[misc]

    def estimator(self, model: ModelSpec, sample: Sample) -> Estimator:
        return model.estimator(sample)
