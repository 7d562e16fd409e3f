"""The metric object: arithmetic written once serves frames, vectors and resampling."""

import inspect
import math
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter, itemgetter
from pkgutil import resolve_name
from typing import Any, ClassVar, Self

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import (
    check_choice,
    check_flag,
    preview,
    shown,
    suggest,
    verb,
)
from resamplr.core.data.frames import Frame, Values, repeat_values
from resamplr.core.data.tables import as_table
from resamplr.core.errors import ArgumentError, ResamplrError
from resamplr.core.interface.chaining import Chainable, Summary
from resamplr.core.notes import note, one_warning
from resamplr.core.outcomes import Outcome
from resamplr.scoring.inputs import from_frame, from_vectors, group_by
from resamplr.scoring.prediction import Block, Prediction

__all__ = ["Metric", "MetricSet", "Undefined", "metric_set", "metric_tweak"]

_SHARED_OPTIONS = ("estimator", "na_rm", "event_level")


class Undefined(ResamplrError):
    """Raise this in a metric that has no value. The score is then missing, with the reason noted.

    Examples
    --------
    >>> import resamplr as rs
    >>> str(rs.Undefined("the truth is constant"))
    'the truth is constant'
    """


@dataclass(frozen=True, eq=False, repr=False)
class Metric(Chainable):
    """A score for predictions. Call it on a frame, use `vec` on vectors, or give it to a resampler.

    Make one with `numeric_metric`, `class_metric`, `prob_metric` or `model_metric`.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> rs.mae(pd.DataFrame({"y": [1, 4], "p": [2, 2]}), truth="y", estimate="p")
      .metric .estimator  .estimate
    0     mae   standard        1.5
    """

    kind: ClassVar[str]

    function: Callable[..., float]
    name: str
    direction: str
    estimators: tuple[str, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)
    range: tuple[float, float] = (-math.inf, math.inf)
    ranks: bool = False
    learn: Callable[..., dict[str, float]] | None = None

    def __post_init__(self) -> None:
        check_choice(self.direction, ("minimize", "maximize", "zero"), arg="direction")
        described = {key: getattr(self.function, key, None) for key in ("__doc__", "__module__")}
        self.__dict__.update(
            described, __name__=self.name, __qualname__=self.name, __wrapped__=self.function
        )
        self.__dict__["__signature__"] = inspect.signature(self.__call__)

    def __reduce__(self) -> Any:
        return _restore, (
            type(self),
            _Arithmetic(self.function),
            self.name,
            self.direction,
            self.estimators,
            self.options,
            self.range,
            self.ranks,
            self.learn,
        )

    @verb
    def __call__(
        self,
        data: Frame,
        /,
        truth: str,
        estimate: str | Sequence[str],
        *,
        estimator: str | None = None,
        na_rm: bool | None = None,
        case_weights: str | None = None,
        event_level: str | None = None,
        by: str | Sequence[str] | None = None,
        **options: Any,
    ) -> Frame:
        """Score columns of a frame: one row, or one for each group of the columns `by`."""
        metric = self.tweak(estimator=estimator, na_rm=na_rm, event_level=event_level, **options)
        return MetricSet((metric,))(data, truth, estimate, case_weights=case_weights, by=by)

    @verb
    def vec(
        self,
        truth: Any,
        estimate: Any,
        *,
        estimator: str | None = None,
        na_rm: bool | None = None,
        case_weights: Any = None,
        event_level: str | None = None,
        **options: Any,
    ) -> float:
        """Score two vectors, and return a number: NaN if the metric is undefined."""
        metric = self.tweak(estimator=estimator, na_rm=na_rm, event_level=event_level, **options)
        metric.check_stands_alone()
        prediction = from_vectors(
            self.kind, truth, estimate, case_weights, metric.options.get("event_level")
        )
        with np.errstate(all="ignore"):
            return metric.score(prediction)

    def tweak(self, name: str | None = None, **options: Any) -> Self:
        """This metric with some options fixed, and perhaps another name."""
        given = {key: value for key, value in options.items() if value is not None}
        if not given and name is None:
            return self
        parameters = inspect.signature(self.function).parameters.values()
        known = [*_SHARED_OPTIONS, *(p.name for p in parameters if p.default is not p.empty)]
        if unknown := [key for key in given if key not in known]:
            raise ArgumentError(
                f"{self.name} has no option `{unknown[0]}`.\n"
                f"{suggest(unknown[0], known)}Its options are: {', '.join(known)}."
            )
        check_flag(given.get("na_rm", True), arg="na_rm")
        check_choice(given.get("event_level", "first"), ("first", "second"), arg="event_level")
        return replace(self, name=name or self.name, options=self.options | given)

    def estimator_for(self, outcome: Outcome, weighted: bool = False) -> str:
        """The `.estimator` that results show."""
        return "standard"

    def event_of(self, outcome: Outcome) -> str | None:
        """The class that this metric scores as the event, where there are two."""
        return None

    def learned(self, training_truth: Floats, prediction: Prediction) -> Prediction:
        """`prediction`, with the options that `learn` takes from the analysis rows' truth."""
        if self.learn is None:
            return prediction
        found = self.learn(training_truth, **self.own_options)
        rows = len(prediction.rows)
        extra = {f"{self.name}:{key}": np.full(rows, value) for key, value in found.items()}
        return replace(prediction, extra={**prediction.extra, **extra})

    @cached_property
    def own_options(self) -> dict[str, Any]:
        """The options that the metric's function takes."""
        return {key: value for key, value in self.options.items() if key not in _SHARED_OPTIONS}

    def check_stands_alone(self) -> None:
        """Refuse to score plain columns if the metric needs a fitted model."""

    def score(self, prediction: Prediction) -> float:
        """The score of one prediction. If it is undefined, that is noted and it is NaN."""
        own = self.own_options
        if prediction.pooled and "pooled" in inspect.signature(self.function).parameters:
            own = own | {"pooled": True}
        if self.learn:
            own = own | {
                key.removeprefix(f"{self.name}:"): values[~prediction.missing]
                for key, values in prediction.extra.items()
                if key.startswith(f"{self.name}:")
            }
        try:
            if not len(prediction.rows):
                raise Undefined("there are no rows to score")
            if not self.options.get("na_rm", True) and prediction.missing.any():
                return math.nan
            value = float(self.function(*self.arguments(prediction), **own))
            if value != value:
                raise Undefined("its arithmetic gives 0/0 for these rows")
        except Undefined as reason:
            note(f"{self.name} is undefined, and so missing: {reason}.", location="metric")
            return math.nan
        return value

    def score_block(self, block: Block) -> Floats:
        """The scores of many splits at once, where a subclass has a way. NaN leaves a split to
        `score`, which gives the reason if the metric is undefined.
        """
        return np.full(len(block.splits), np.nan)

    def arguments(self, prediction: Prediction) -> tuple[Any, ...]:
        """What this kind of metric's function takes."""
        raise NotImplementedError

    def _summary(self) -> Summary:
        options = "".join(f", {key}={shown(value)}" for key, value in self.options.items())
        return Summary(f"{self.name}: a {self.kind} metric, direction={self.direction!r}{options}")


class _Arithmetic:
    """Pickles a metric's function by way of the metric, which took over its name in its module."""

    def __init__(self, function: Callable[..., float]) -> None:
        self.function = function

    def __reduce__(self) -> Any:
        module, name = (
            getattr(self.function, "__module__", ""),
            getattr(self.function, "__name__", ""),
        )
        holder = getattr(sys.modules.get(module), name, None)
        if module != "__main__" and isinstance(holder, Metric) and holder.function is self.function:
            return attrgetter("function"), (_Global(module, name),)
        return itemgetter(0), ((self.function,),)


@dataclass(frozen=True)
class _Global:
    module: str
    name: str

    def __reduce__(self) -> Any:
        return resolve_name, (f"{self.module}:{self.name}",)


def _restore(kind: type[Metric], *values: Any) -> Metric:
    return kind(*values)


@dataclass(frozen=True, eq=False, repr=False)
class MetricSet(Chainable):
    """Several metrics that are computed together; see `metric_set`.

    Examples
    --------
    >>> import resamplr as rs
    >>> [metric.name for metric in rs.metric_set(rs.rmse, rs.rsq)]
    ['rmse', 'rsq']
    """

    metrics: tuple[Metric, ...]

    def __iter__(self) -> Iterator[Metric]:
        return iter(self.metrics)

    def __len__(self) -> int:
        return len(self.metrics)

    @verb
    def __call__(
        self,
        data: Frame,
        /,
        truth: str,
        estimate: str | Sequence[str],
        *,
        estimator: str | None = None,
        na_rm: bool | None = None,
        case_weights: str | None = None,
        event_level: str | None = None,
        by: str | Sequence[str] | None = None,
    ) -> Frame:
        """Score columns of a frame. For class and probability metrics together, list the column of
        classes and the columns of probabilities in `estimate`.
        """
        table = as_table(data)
        metrics = [m.tweak(estimator=estimator, na_rm=na_rm, event_level=event_level) for m in self]
        keys, groups = group_by(table, by)
        mixed = {metric.kind for metric in metrics} == {"class", "prob"}
        estimators, scores = [], []
        with one_warning(), np.errstate(all="ignore"):
            for metric in metrics:
                metric.check_stands_alone()
                whole = from_frame(
                    table,
                    metric.kind,
                    truth,
                    estimate,
                    case_weights,
                    metric.options.get("event_level"),
                    mixed,
                )
                estimators.append(metric.estimator_for(whole.outcome, case_weights is not None))
                scores += [metric.score(whole.part(rows)) for rows in groups]
        which, group = np.divmod(np.arange(len(scores)), len(groups))
        result: dict[str, Values] = {name: repeat_values(key, group) for name, key in keys.items()}
        result[".metric"] = repeat_values([metric.name for metric in metrics], which)
        return table.frame(
            {
                **result,
                ".estimator": repeat_values(estimators, which),
                ".estimate": np.array(scores),
            }
        )

    def _summary(self) -> Summary:
        table = {
            "metric": [m.name for m in self],
            "kind": [m.kind for m in self],
            "direction": [m.direction for m in self],
        }
        return Summary("A metric set", table)


def metric_set(*metrics: Metric | MetricSet) -> MetricSet:
    """Combine metrics, for a frame or for the `metrics` argument of a resampler.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.metric_set(rs.rmse, rs.rsq)
    A metric set
    metric  kind     direction
    rmse    numeric  minimize
    rsq     numeric  maximize
    """
    flat: list[Any] = [
        m
        for item in metrics
        for m in (item if isinstance(item, MetricSet | list | tuple) else [item])
    ]
    for metric in flat or [None]:
        if not isinstance(metric, Metric):
            hint = (
                f"Write rs.{metric}, without quotes."
                if isinstance(metric, str)
                else "Make your own with rs.numeric_metric and its kin."
            )
            raise ArgumentError(
                f"Metrics must be objects such as rs.rmse, not {shown(metric)}.\n{hint}"
            )
    if repeated := [name for name, count in Counter(m.name for m in flat).items() if count > 1]:
        raise ArgumentError(
            f"The metrics repeat the name {preview(repeated)}.\n"
            'Rename one, as in .tweak("new_name").'
        )
    kinds = {metric.kind: metric.name for metric in flat}
    if "numeric" in kinds and (other := kinds.get("class") or kinds.get("prob")):
        raise ArgumentError(
            f"{kinds['numeric']} scores numbers and {other} scores classes. "
            "Keep to one kind of outcome."
        )
    return MetricSet(tuple(flat))


def metric_tweak(name: str, metric: Metric, /, **options: Any) -> Metric:
    """A metric under a new name, with some options fixed. Also ``metric.tweak(name, ...)``.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.metric_tweak("f2", rs.f_meas, beta=2)
    f2: a class metric, direction='maximize', beta=2
    """
    return metric_set(metric).metrics[0].tweak(name, **options)
