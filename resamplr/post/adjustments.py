"""The adjustments that a tailor can hold. Each learns a function of predictions."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self, TypeAlias

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import check_choice, check_number, is_number, shown
from resamplr.core.errors import ArgumentError
from resamplr.core.interface.placeholder import Tune
from resamplr.post.calibrators import CLASS_METHODS, NUMERIC_METHODS, Calibrator, Method
from resamplr.scoring.prediction import Prediction

Adjust: TypeAlias = Callable[[Prediction], Prediction]


@dataclass(frozen=True)
class Adjustment(ABC):
    """One adjustment's settings, of which those in `tunable` may be `tune()`.

    It adjusts `input` ("numeric" or "prob") into `output` ("numeric", "prob" or "class").
    """

    name: ClassVar[str]
    input: ClassVar[str]
    output: ClassVar[str]
    tunable: ClassVar[dict[str, str]]  # each field's name as a tuning parameter

    def __post_init__(self) -> None:
        self.check()

    @abstractmethod
    def check(self) -> None:
        """Refuse impossible settings."""

    @abstractmethod
    def learn(self, known: Prediction | None, seed: int) -> Adjust:
        """Its function. If it `learns`, it is given predictions with their truth."""

    @property
    def learns(self) -> bool:
        """Whether it needs rows that the model was not fitted on."""
        return False

    @cached_property
    def placeholders(self) -> dict[str, Tune]:
        """The fields that are still `tune()`."""
        return {k: v for k in self.tunable if isinstance(v := getattr(self, k), Tune)}

    def settings(self) -> str:
        """Its settings, for print."""
        values = {name: getattr(self, name) for name in self.tunable}
        return ", ".join(
            f"{name}={value if isinstance(value, Tune) else shown(value)}"
            for name, value in values.items()
            if value is not None
        )


@dataclass(frozen=True)
class ProbabilityCalibration(Adjustment):
    """Probabilities become the shares that were observed at them."""

    name, input, output = "probability_calibration", "prob", "prob"
    tunable: ClassVar = {"method": "method"}
    methods: ClassVar[tuple[str, ...]] = CLASS_METHODS

    method: str | Tune | None = None
    options: tuple[tuple[str, int], ...] = ()

    def check(self) -> None:
        if not self.placeholders:
            self._method(self.methods[0])

    @property
    def learns(self) -> bool:
        return self.method != "none"

    def learn(self, known: Prediction | None, seed: int) -> Adjust:
        if known is None:
            return Calibrator("none")
        several = len(known.outcome.levels) > 2 and not self.options
        return self._method("multinomial" if several else self.methods[0]).learn(known, seed)

    def _method(self, default: str) -> Method:
        name = default if self.method is None else self.method
        return Method.of(name, self.methods, dict(self.options))


@dataclass(frozen=True)
class NumericCalibration(ProbabilityCalibration):
    """Numbers become the means that were observed at them."""

    name, input, output = "numeric_calibration", "numeric", "numeric"
    methods = NUMERIC_METHODS


@dataclass(frozen=True)
class NumericRange(Adjustment):
    """Numbers are kept within limits."""

    name, input, output = "numeric_range", "numeric", "numeric"
    tunable: ClassVar = {"lower_limit": "lower_limit", "upper_limit": "upper_limit"}

    lower_limit: float = -math.inf
    upper_limit: float = math.inf

    def check(self) -> None:
        for name in self.tunable:
            if name not in self.placeholders and not is_number(value := getattr(self, name)):
                raise ArgumentError(f"`{name}` must be a number, not {shown(value)}.")
        if not self.placeholders and self.lower_limit > self.upper_limit:
            raise ArgumentError(
                f"`lower_limit` is {shown(self.lower_limit)}, which is above `upper_limit`, "
                f"{shown(self.upper_limit)}. Swap them."
            )

    def learn(self, known: Prediction | None, seed: int) -> Adjust:
        return self

    def __call__(self, prediction: Prediction) -> Prediction:
        assert prediction.estimate is not None
        limited = np.clip(prediction.estimate, self.lower_limit, self.upper_limit)
        return replace(prediction, estimate=limited)


@dataclass(frozen=True)
class Rule:
    """The event is predicted from `threshold` up, and nothing within any `buffer` of that."""

    threshold: float = 0.5
    event_level: str | None = None
    buffer: float | None = None

    def __call__(self, prediction: Prediction) -> "Decided":
        assert prediction.prob is not None
        event = prediction.outcome.event_code(self.event_level)
        return self.deciding(prediction, prediction.prob[:, event], event)

    def deciding(self, prediction: Prediction, chance: Floats, event: int) -> "Decided":
        """The same, given each row's `chance` of the `event`."""
        codes = (chance >= self.threshold if event else chance < self.threshold).view(np.int8)
        if prediction.missing.any():
            codes = np.where(np.isnan(chance), np.nan, codes)
        if self.buffer:
            near = (chance >= self.threshold - self.buffer) & (
                chance <= self.threshold + self.buffer
            )
            codes = np.where(near, np.nan, codes)
        p = prediction
        return Decided(
            p.rows,
            p.outcome,
            p.truth,
            codes,
            p.prob,
            p.weights,
            extra=p.extra,
            pooled=p.pooled,
            rule=self,
        )


@dataclass(frozen=True, eq=False)
class Decided(Prediction):
    """Predictions whose classes follow from their probabilities by a `rule`."""

    rule: Rule = field(kw_only=True)

    def averaged(self) -> Self:
        return replace(once := super().averaged(), estimate=self.rule(once).estimate)

    def committed(self) -> Prediction:
        if not self.rule.buffer:
            return self
        return replace(self, estimate=replace(self.rule, buffer=None)(self).estimate)


@dataclass(frozen=True)
class ProbabilityThreshold(Adjustment):
    """The event is predicted from some probability up."""

    name, input, output = "probability_threshold", "prob", "class"
    tunable: ClassVar = {"threshold": "threshold"}

    threshold: float = 0.5
    event_level: str | None = None

    def check(self) -> None:
        if not isinstance(self.threshold, Tune):
            check_number(self.threshold, arg="threshold", minimum=0, maximum=1)
        if self.event_level is not None:
            check_choice(self.event_level, ("first", "second"), arg="event_level")

    def learn(self, known: Prediction | None, seed: int) -> Rule:
        return Rule(self.threshold, self.event_level)


@dataclass(frozen=True)
class EquivocalZone(Adjustment):
    """No class is predicted near the threshold."""

    name, input, output = "equivocal_zone", "prob", "class"
    tunable: ClassVar = {"value": "buffer", "threshold": "threshold"}

    value: float = 0.1
    threshold: float | None = None

    def check(self) -> None:
        if "value" not in self.placeholders:
            check_number(self.value, arg="value", minimum=0, maximum=0.5)
        if self.threshold is not None and "threshold" not in self.placeholders:
            check_number(self.threshold, arg="threshold", minimum=0, maximum=1)

    def learn(self, known: Prediction | None, seed: int) -> Rule:
        return self.around(Rule())

    def around(self, rule: Rule) -> Rule:
        """An earlier adjustment's rule, with this zone."""
        threshold = rule.threshold if self.threshold is None else self.threshold
        return Rule(threshold, rule.event_level, self.value)
