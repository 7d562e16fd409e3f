"""The kinds of outcome, and the kinds of prediction that each one has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

import resamplr
from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import check_choice, preview, shown
from resamplr.core.data.columns import Column, Kind
from resamplr.core.data.frames import Values
from resamplr.core.errors import ArgumentError, DataError

_TRUE, _FALSE = ("1", "1.0", "true", "t"), ("0", "0.0", "false", "f", "-1", "-1.0")


class PredictionKind(NamedTuple):
    """One `type` of `predict`, which is also the `kind` of the metrics that score it.

    `columns(outcome, values)` lays its array out for a frame. `field` is where a `Prediction` keeps
    that array, "estimate" or "prob"; without one, it is computed only when `predict` asks for it.
    A `long` kind, such as a curve, gives each row as many lines as its outcome's `lines`.
    """

    name: str
    columns: Callable[[Any, Floats], dict[str, Values]]
    field: str | None = None
    long: bool = False


class Outcome(ABC):
    """What a model predicts. Each kind is a frozen dataclass that derives from this.

    Its values travel as float64, with NaN for missing: one for each row, or a row of several.
    A kind declares the `mode` of its models, and its `predictions` with the default first. `lines`
    is how many lines of a frame one row's predictions take, as when a curve comes back long.
    Curves are predicted at `eval_time`, and `shown_extras` names the `extras` that frames show.
    """

    mode: ClassVar[str]
    predictions: ClassVar[tuple[PredictionKind, ...]]
    shown_extras: ClassVar[tuple[str, ...]] = ()

    name: str
    levels: tuple[str, ...] = ()
    event: int = 0
    lines: int = 1
    eval_time: tuple[float, ...] = ()

    @classmethod
    @abstractmethod
    def read(cls, name: str, column: Column) -> Self | None:
        """The outcome that a column holds, or None if it is not of this kind."""

    @abstractmethod
    def default_metrics(self) -> list["resamplr.Metric"]:
        """What scores it if the user names no metric."""

    @property
    def metric_kinds(self) -> list[str]:
        """The kinds of metric that can score it."""
        return [*(kind.name for kind in self.predictions if kind.field), "model"]

    def prediction_kind(self, type: str | None) -> PredictionKind:
        """The kind that ``predict(type=)`` asks for."""
        kinds = {kind.name: kind for kind in self.predictions}
        return kinds[check_choice(type or self.predictions[0].name, kinds, arg="type")]

    def at_times(self, eval_time: tuple[float, ...]) -> Self:
        """This outcome with its curves predicted at some times."""
        raise ArgumentError(
            f"`eval_time` is for censored outcomes, and {self.name} is not one.\n"
            'Leave it out, or write the outcome as in "Surv(time, status) ~ x".'
        )

    def trained(self, truth: Floats, weights: Floats | None) -> Self:
        """This outcome with whatever its metrics need to know of the rows that were fitted on."""
        return self

    def extras(self, truth: Floats | None) -> dict[str, Floats]:
        """What that says of some other rows, for `Prediction.extra`."""
        return {}

    def event_code(self, event_level: str | None) -> int:
        """The `event`, unless `event_level` chooses one."""
        if event_level is None:
            return self.event
        return int(check_choice(event_level, ("first", "second"), arg="event_level") == "second")

    def encode(self, column: Column) -> Floats:
        """A column's values in this outcome's coding."""
        return column.values.reshape(-1) if column.values.size == len(column) else column.values

    def decode(self, values: Floats) -> Column:
        """Estimates as a column of the user's own type."""
        return Column(values)

    def truth(self, column: Column | None) -> Floats | None:
        """`encode`, or None if new data have no column that could be this outcome."""
        if column is None or (column.is_nominal and not self.levels):
            return None
        return self.encode(column)

    def truth_columns(self, truth: Floats) -> dict[str, Column]:
        """The truth, laid out for a frame."""
        return {self.name: self.decode(truth)}

    def residuals(self, truth: Floats, estimate: Floats) -> dict[str, Values]:
        """The columns that `augment` adds to the predictions."""
        return {}

    def cases(self, truth: Floats) -> tuple[Ints, Floats, Floats] | None:
        """Where a row stands for several cases: the row, the truth and the count of each."""
        return None

    def average(
        self, estimate: Floats | None, prob: Floats | None, mean: Callable[[Floats], Floats]
    ) -> tuple[Floats | None, Floats | None]:
        """The estimate and probabilities of rows that were predicted many times, from `mean`."""
        return None if estimate is None else mean(estimate), None if prob is None else mean(prob)

    def pool(self, others: Sequence[Self]) -> Self:
        """The outcome of several splits' predictions together."""
        if odd := next((other for other in others if other is not self and other != self), None):
            raise DataError(
                f"The splits' outcomes differ, so they cannot be pooled: {self} and {odd}.\n"
                "Compute the outcome as a column before splitting."
            )
        return self


def _limits(outcome: Outcome, limits: Floats) -> dict[str, Values]:
    return {".pred_lower": limits[:, 0], ".pred_upper": limits[:, 1]}


def _class_limits(outcome: Outcome, limits: Floats) -> dict[str, Values]:
    """From the limits of the second class's probability."""
    return {
        f"{name}_{level}": values
        for level, own in zip(outcome.levels, (1 - limits[:, ::-1], limits), strict=True)
        for name, values in _limits(outcome, own).items()
    }


def _probabilities(outcome: "Classes", prob: Floats) -> dict[str, Values]:
    return dict(zip(outcome.prob_names, prob.T, strict=True))


RAW = PredictionKind("raw", lambda _, link: {".pred_raw": link})


@dataclass(frozen=True)
class Numbers(Outcome):
    """A number for each row."""

    mode = "regression"
    predictions = (
        PredictionKind("numeric", lambda _, estimate: {".pred": Column(estimate)}, "estimate"),
        PredictionKind("conf_int", _limits),
        PredictionKind("pred_int", _limits),
        PredictionKind("quantile", lambda _, values: {".pred_quantile": values.reshape(-1)}),
        RAW,
    )

    name: str

    @classmethod
    def read(cls, name: str, column: Column) -> Self | None:
        single = column.values.size == len(column) and column.kind != "censored"
        return cls(name) if single and not column.is_nominal else None

    def default_metrics(self) -> list["resamplr.Metric"]:
        return [resamplr.rmse, resamplr.rsq]

    def residuals(self, truth: Floats, estimate: Floats) -> dict[str, Values]:
        return {".resid": truth - estimate}


def as_flag(level: str) -> bool | None:
    """Whether a level spells True or 1, or False or 0; None if it spells neither."""
    text = level.strip().casefold()
    return True if text in _TRUE else False if text in _FALSE else None


@dataclass(frozen=True)
class Classes(Outcome):
    """One of some `levels` for each row, as a code. `kind` is the type of the user's column."""

    mode = "classification"
    predictions = (
        PredictionKind("class", lambda own, codes: {".pred_class": own.decode(codes)}, "estimate"),
        PredictionKind("prob", _probabilities, "prob"),
        PredictionKind("conf_int", _class_limits),
        PredictionKind("pred_int", _class_limits),
        RAW,
    )

    name: str
    levels: tuple[str, ...] = ("0", "1")
    kind: Kind = "integer"
    named_event: int | None = None

    def __str__(self) -> str:
        return f"the classes {preview(self.levels)}"

    @classmethod
    def read(cls, name: str, column: Column) -> Self | None:
        """The classes of text, categories, Booleans or 0 and 1; None for other numbers."""
        if column.is_nominal:
            return cls(name, column.levels, "ordered" if column.kind == "ordered" else "factor")
        if column.kind == "logical":
            return cls(name, ("FALSE", "TRUE"), "logical")
        values = column.values
        if not column.is_numeric or values.ndim != 1:
            return None
        return None if ((values != 0) & (values != 1) & (values == values)).any() else cls(name)

    def default_metrics(self) -> list["resamplr.Metric"]:
        return [resamplr.accuracy, resamplr.roc_auc, resamplr.brier_class]

    @cached_property
    def event(self) -> int:  # type: ignore[override]
        """The code of the class that the user named, else of True or 1, else of the first level."""
        if self.named_event is not None:
            return self.named_event
        return int([as_flag(level) for level in self.levels[:3]] == [False, True])

    @property
    def is_coded(self) -> bool:
        """Whether the user's own values are the codes: 0 and 1, or Booleans."""
        return self.kind in ("logical", "integer")

    @cached_property
    def prob_names(self) -> list[str]:
        """Each class's column of probabilities. That of a level "class" ends in an underscore."""
        spare = "class_"
        while spare in self.levels:
            spare += "_"
        return [f".pred_{spare if level == 'class' else level}" for level in self.levels]

    def encode(self, column: Column) -> Floats:
        if self.is_coded and not column.is_nominal:
            return column.values
        codes = column.as_factor().recode(self.levels).values
        return np.where(codes < 0, np.nan, codes)

    def decode(self, values: Floats) -> Column:
        if self.is_coded:
            return Column(values, self.kind)
        return Column(np.nan_to_num(values, nan=-1).astype(np.int32), self.kind, self.levels, True)

    def average(
        self, estimate: Floats | None, prob: Floats | None, mean: Callable[[Floats], Floats]
    ) -> tuple[Floats | None, Floats | None]:
        """The likeliest class, or without probabilities the commonest."""
        if estimate is None:
            return super().average(estimate, prob, mean)
        votes = prob
        if votes is None:
            codes = estimate[:, None]
            votes = np.where(np.isnan(codes), np.nan, codes == np.arange(len(self.levels)))
        shares = mean(votes)
        likeliest = np.where(np.isnan(shares[:, 0]), np.nan, shares.argmax(axis=1))
        return likeliest, None if prob is None else shares


@dataclass(frozen=True)
class Trials(Classes):
    """Counts of successes and of failures, as from ``cbind(wins, losses)``.

    A row is predicted as one trial is, with 1 for a success, and scored as all its trials are.
    """

    counts: tuple[str, ...] = ("successes", "failures")

    @classmethod
    def read(cls, name: str, column: Column) -> Self | None:
        if column.values.shape[1:] != (2,):
            return None
        if len(wrong := column.values[(column.values < 0) | np.isinf(column.values)]):
            raise DataError(
                f"{name} must count successes and failures, but holds {shown(wrong[0])}.\n"
                "Give the failures, not the total, as in cbind(wins, games - wins)."
            )
        given = getattr(column, "suffixes", None) or cls.counts
        counts = tuple(own or usual for own, usual in zip(given, cls.counts, strict=True))
        return cls(name, counts=counts if counts[0] != counts[1] else cls.counts)

    def truth_columns(self, truth: Floats) -> dict[str, Column]:
        return {name: Column(values) for name, values in zip(self.counts, truth.T, strict=True)}

    def cases(self, truth: Floats) -> tuple[Ints, Floats, Floats] | None:
        if truth.ndim == 1:  # they are cases already
            return None
        rows, failed = np.nonzero(truth)
        return rows, 1.0 - failed, truth[rows, failed]
