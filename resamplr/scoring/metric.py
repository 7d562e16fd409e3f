"""The metric object: arithmetic written once serves frames, vectors and resampling."""

import inspect
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import (
    Names,
    check_choice,
    check_flag,
    preview,
    repeats,
    shown,
    suggest,
    verb,
)
from resamplr.core.data.frames import FrameT, Values, repeat_values
from resamplr.core.data.tables import Table, as_table
from resamplr.core.errors import ArgumentError, ResamplrError
from resamplr.core.interface.chaining import Chainable
from resamplr.core.interface.printing import Summary
from resamplr.core.notes import note, one_warning
from resamplr.scoring.inputs import Inputs, group_by
from resamplr.scoring.outcomes import Outcome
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

    Make one with `numeric_metric`, `class_metric`, `prob_metric` or `model_metric`. Each takes:

    - `range`, the lowest and highest values, within which intervals stay.
    - `ranks`, True if it uses only the order of the rows' probabilities.
    - `stacks`, True if it also takes a stack of binary confusion tables, and gives NaN for any
      that it leaves to be scored alone.
    - `learn`, a function of the analysis rows' truth and the metric's options. It gives a dict of
      numbers, which in resampling arrive as options with a value for each row.

    A function with the option `pooled` is told when its rows were predicted by different fits.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> rs.mae(pd.DataFrame({"y": [1, 4], "p": [2, 2]}), truth="y", estimate="p")
      .metric .estimator  .estimate
    0     mae   standard        1.5
    """

    kind: ClassVar[str]  # the kind of prediction that it scores
    subject: ClassVar[str | None] = None  # the outcomes, in a word: a set keeps to one
    timed: ClassVar[bool] = False  # whether it needs `eval_time`

    function: Callable[..., float]
    name: str
    direction: str
    estimators: tuple[str, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)
    range: tuple[float, float] = (-math.inf, math.inf)
    ranks: bool = False
    learn: Callable[..., dict[str, float]] | None = None
    stacks: bool = False
    pools: bool = True  # False if the predictions of nearly equal fits cannot be scored as one
    eval_time: tuple[float, ...] = ()
    stem: str = ""  # where a metric became one for each time, its name before that

    def __post_init__(self) -> None:
        check_choice(self.direction, ("minimize", "maximize", "zero", "one"), arg="direction")
        described = {key: getattr(self.function, key, None) for key in ("__doc__", "__module__")}
        self.__dict__.update(
            described, __name__=self.name, __qualname__=self.name, __wrapped__=self.function
        )
        self.__dict__["__signature__"] = inspect.signature(self.__call__)

    def __reduce__(self) -> tuple[Any, ...]:
        """A decorated function is pickled by way of the metric, which took over its name."""
        state = {item.name: getattr(self, item.name) for item in fields(self)}
        module, name = self.__module__, getattr(self.function, "__name__", "")
        holder = getattr(sys.modules.get(module), name, None)
        if module != "__main__" and isinstance(holder, Metric) and holder.function is self.function:
            state["function"] = f"{module}:{name}.function"
        return _restore, (type(self), state)

    @verb
    def __call__(
        self,
        data: FrameT,
        /,
        truth: Names,
        estimate: Names,
        *,
        estimator: str | None = None,
        na_rm: bool | None = None,
        case_weights: str | None = None,
        event_level: str | None = None,
        by: Names | None = None,
        **options: Any,
    ) -> FrameT:
        """Score columns of a frame: one row, or one for each group of the columns `by`."""
        metric = self.tweak(estimator=estimator, na_rm=na_rm, event_level=event_level, **options)
        return MetricSet((metric,))(data, truth, estimate, case_weights=case_weights, by=by)

    @verb
    def vec(
        self,
        truth: ArrayLike,
        estimate: ArrayLike,
        *,
        estimator: str | None = None,
        na_rm: bool | None = None,
        case_weights: ArrayLike | None = None,
        event_level: str | None = None,
        **options: Any,
    ) -> float:
        """Score two vectors, and return a number: NaN if the metric is undefined."""
        metric = self.tweak(estimator=estimator, na_rm=na_rm, event_level=event_level, **options)
        prediction = metric.read(Inputs.of_vectors(truth, estimate, case_weights))
        with np.errstate(all="ignore"):
            return metric.score(prediction)

    def tweak(self, name: str | None = None, **options: Any) -> Self:
        """This metric with some options fixed, and perhaps another name."""
        given = {key: value for key, value in options.items() if value is not None}
        if not given and name is None:
            return self
        known = [*_SHARED_OPTIONS, *(name for name in self._parameters if name != "pooled")]
        if unknown := [key for key in given if key not in known]:
            raise ArgumentError(
                f"{self.name} has no option `{unknown[0]}`.\n"
                f"{suggest(unknown[0], known)}Its options are: {', '.join(known)}."
            )
        check_flag(given.get("na_rm", True), arg="na_rm")
        check_choice(given.get("event_level", "first"), ("first", "second"), arg="event_level")
        return replace(self, name=name or self.name, options=self.options | given)

    def at_times(self, eval_time: tuple[float, ...]) -> list[Self]:
        """The metrics that a `timed` one becomes, once the times are known."""
        return [self]

    def on(self, table: Table) -> Self:
        """This metric, ready to score rows of `table`, of which it may read other columns."""
        return self

    def name_columns(self) -> dict[str, str]:
        """The columns that name it in results."""
        return {".metric": self.stem or self.name}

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
    def _parameters(self) -> list[str]:
        parameters = inspect.signature(self.function).parameters.values()
        return [p.name for p in parameters if p.default is not p.empty]

    @cached_property
    def own_options(self) -> dict[str, Any]:
        """The options that the metric's function takes."""
        return {key: value for key, value in self.options.items() if key not in _SHARED_OPTIONS}

    def read(self, inputs: Inputs) -> Prediction:
        """A user's columns as what this kind of metric scores."""
        raise ArgumentError(
            f"{self.name} needs a fitted model, not columns. "
            "Give it to fit_resamples() in `metrics`."
        )

    def score(self, prediction: Prediction) -> float:
        """The score of one prediction. If it is undefined, that is noted and it is NaN."""
        own = self.own_options
        if prediction.pooled and "pooled" in self._parameters:
            own = own | {"pooled": True}
        if self.learn:
            learned, prefix = prediction.cases().extra, f"{self.name}:"
            own = own | {k: learned[prefix + k] for k in self._parameters if prefix + k in learned}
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


def with_times(metrics: Iterable[Metric], eval_time: tuple[float, ...]) -> list[Metric]:
    """The metrics, of which those that still lack their times get these."""
    return [own for m in metrics for own in ([m] if m.eval_time else m.at_times(eval_time))]


def event_level_of(metrics: Sequence[Metric]) -> str | None:
    """The event of a run's metrics, which the first of them sets."""
    return metrics[0].options.get("event_level") if metrics else None


def times_of(metrics: Iterable[Metric]) -> tuple[float, ...]:
    """All the times at which some metrics score."""
    return tuple({time: None for metric in metrics for time in metric.eval_time})


def metric_keys(
    metrics: Sequence[Metric], which: Ints, estimators: Values | None = None
) -> dict[str, Values]:
    """The columns that name each row's metric: `.metric`; any `.by`, `.estimator`, `.eval_time`."""
    names, keys = [m.name_columns() for m in metrics], dict[str, Values]()
    for own in names:
        keys |= {k: repeat_values([n.get(k) for n in names], which) for k in own if k not in keys}
        if estimators is not None:
            keys[".estimator"] = estimators
    if any(m.stem for m in metrics):
        keys[".eval_time"] = np.array([m.eval_time[0] if m.stem else np.nan for m in metrics])[
            which
        ]
    return keys


def _restore(kind: type[Metric], state: dict[str, Any]) -> Metric:
    function = state.pop("function")
    return kind(resolve_name(function) if isinstance(function, str) else function, **state)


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
        data: FrameT,
        /,
        truth: Names,
        estimate: Names,
        *,
        estimator: str | None = None,
        na_rm: bool | None = None,
        case_weights: str | None = None,
        event_level: str | None = None,
        by: Names | None = None,
    ) -> FrameT:
        """Score columns of a frame. For class and probability metrics together, list the column of
        classes and the columns of probabilities in `estimate`.
        """
        table = as_table(data)
        metrics = [m.tweak(estimator=estimator, na_rm=na_rm, event_level=event_level) for m in self]
        metrics = [metric.on(table) for metric in metrics]
        keys, groups = group_by(table, by)
        inputs = Inputs.of_frame(table, truth, estimate, case_weights, *(m.kind for m in self))
        estimators, scores, scored = [], [], []
        with one_warning(), np.errstate(all="ignore"):
            for metric in metrics:
                whole = metric.read(inputs)
                for own in with_times([metric], whole.outcome.eval_time):
                    scored.append(own)
                    estimators.append(own.estimator_for(whole.outcome, case_weights is not None))
                    scores += [own.score(whole.part(rows)) for rows in groups]
        which, group = np.divmod(np.arange(len(scores)), len(groups))
        result: dict[str, Values] = {name: repeat_values(key, group) for name, key in keys.items()}
        result |= metric_keys(scored, which, repeat_values(estimators, which))
        return table.frame(result | {".estimate": np.array(scores)})

    def _summary(self) -> Summary:
        table = {
            "metric": [m.name for m in self],
            "kind": [m.kind for m in self],
            "direction": [m.direction for m in self],
        }
        return Summary("A metric set", table)


Metrics: TypeAlias = Metric | MetricSet | Sequence[Metric | MetricSet]
"""What a `metrics` argument takes."""


def metric_set(*metrics: Metrics) -> MetricSet:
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
        for part in (item if isinstance(item, list | tuple) else [item])
        for m in (part if isinstance(part, MetricSet) else [part])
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
    if repeated := repeats(m.name for m in flat):
        raise ArgumentError(
            f"The metrics repeat the name {preview(repeated)}.\n"
            'Rename one, as in .tweak("new_name").'
        )
    if len(subjects := {m.subject: f"{m.name} scores {m.subject}" for m in flat if m.subject}) > 1:
        raise ArgumentError(f"{' and '.join(subjects.values())}. Keep to one kind of outcome.")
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
