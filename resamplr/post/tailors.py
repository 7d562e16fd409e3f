"""A tailor: the adjustments that follow a model's predictions, in order."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

import resamplr
from resamplr.core.checks import Names, preview, shown, verb
from resamplr.core.data.frames import Frame, FrameT, make_frame
from resamplr.core.data.tables import as_table
from resamplr.core.errors import ArgumentError, ModelError
from resamplr.core.interface.chaining import Chainable, chained
from resamplr.core.interface.printing import Summary
from resamplr.core.streams import Seed, fit_seed
from resamplr.post.adjustments import (
    Adjust,
    Adjustment,
    EquivocalZone,
    NumericCalibration,
    NumericRange,
    ProbabilityCalibration,
    ProbabilityThreshold,
    Rule,
)
from resamplr.post.reading import Columns, check_two_classes, read_predictions
from resamplr.scoring.outcomes import Classes, Numbers, Outcome
from resamplr.scoring.prediction import Prediction

__all__ = [
    "Tailor",
    "TrainedTailor",
    "adjust_equivocal_zone",
    "adjust_numeric_calibration",
    "adjust_numeric_range",
    "adjust_probability_calibration",
    "adjust_probability_threshold",
    "tailor",
]

_CLASS_ORDER = (ProbabilityCalibration.name, ProbabilityThreshold.name, EquivocalZone.name)


@verb
def tailor() -> "Tailor":
    """Start a post-processor. Add adjustments to it, and give it to a workflow's `add_tailor`.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.tailor().adjust_probability_calibration("beta").adjust_probability_threshold(rs.tune())
    A tailor
    adjustment               settings
    probability_calibration  method='beta'
    probability_threshold    threshold=tune()
    """
    return Tailor()


@verb
def adjust_probability_calibration(
    x: "Tailor", /, method: str | None = None, **options: int
) -> "Tailor":
    """Calibrate the probabilities, on rows that the model is not fitted on.

    Parameters
    ----------
    method : {"logistic", "multinomial", "beta", "isotonic", "isotonic_boot", "none"}, optional
        By default "logistic" for two classes, and "multinomial" for more.
    **options
        Those of the method's function, such as `cal_estimate_isotonic_boot`.

    Examples
    --------
    >>> import resamplr as rs
    >>> post = rs.tailor().adjust_probability_calibration("isotonic_boot", times=20)
    """
    return _with(x, ProbabilityCalibration(method, tuple(options.items())))


@verb
def adjust_probability_threshold(
    x: "Tailor", /, threshold: float = 0.5, *, event_level: str | None = None
) -> "Tailor":
    """Predict the event wherever its probability is at least `threshold`.

    The event is True or 1, and otherwise the first level, unless `event_level` is "first" or
    "second".

    Examples
    --------
    >>> import resamplr as rs
    >>> post = rs.tailor().adjust_probability_threshold(0.1)
    """
    return _with(x, ProbabilityThreshold(threshold, event_level))


@verb
def adjust_equivocal_zone(
    x: "Tailor", /, value: float = 0.1, threshold: float | None = None
) -> "Tailor":
    """Leave the class missing wherever the event's probability is within `value` of a threshold.

    That is by default the one of `adjust_probability_threshold`, or else 0.5. Metrics of classes
    leave those rows out; see `reportable_rate`. Whatever compares candidates scores every row, by
    its side of the threshold. As a tuning parameter, `value` is called `buffer`.

    Examples
    --------
    >>> import resamplr as rs
    >>> post = rs.tailor().adjust_probability_threshold(0.3).adjust_equivocal_zone(0.05)
    """
    return _with(x, EquivocalZone(value, threshold))


@verb
def adjust_numeric_calibration(
    x: "Tailor", /, method: str | None = None, **options: int
) -> "Tailor":
    """Calibrate a regression's predictions, on rows that the model is not fitted on.

    Parameters
    ----------
    method : {"linear", "isotonic", "isotonic_boot", "none"}, default "linear"
    **options
        Those of the method's function, such as `cal_estimate_linear`.

    Examples
    --------
    >>> import resamplr as rs
    >>> post = rs.tailor().adjust_numeric_calibration("linear", smooth=False)
    """
    return _with(x, NumericCalibration(method, tuple(options.items())))


@verb
def adjust_numeric_range(
    x: "Tailor", /, lower_limit: float = -math.inf, upper_limit: float = math.inf
) -> "Tailor":
    """Keep a regression's predictions within limits, on the scale of the model's outcome.

    Examples
    --------
    >>> import resamplr as rs
    >>> post = rs.tailor().adjust_numeric_range(lower_limit=0)
    """
    return _with(x, NumericRange(lower_limit, upper_limit))


def check_tailor(x: object) -> "Tailor":
    """Refuse anything but a tailor that has learned nothing yet."""
    if not isinstance(x, Tailor):
        raise ArgumentError(
            f"This verb needs a tailor that is not yet fitted, not {shown(x)}.\n"
            "Start from rs.tailor()."
        )
    return x


def _with(x: "Tailor", new: Adjustment) -> "Tailor":
    for old in check_tailor(x).adjustments:
        pair = f"adjust_{new.name}() cannot follow adjust_{old.name}()"
        if old.name == new.name:
            raise ArgumentError(f"The tailor has adjust_{new.name}() already. Give it once.")
        if old.input != new.input:
            raise ArgumentError(f"{pair}: one is for classes and one for numbers. Keep to one.")
        if new.input == "prob" and _CLASS_ORDER.index(new.name) < _CLASS_ORDER.index(old.name):
            raise ArgumentError(f"{pair}, which depends on it. Swap them.")
    return Tailor((*x.adjustments, new))


def _tidy(adjustments: tuple[Adjustment, ...], trained: bool) -> dict[str, Any]:
    columns: dict[str, Any] = {
        "number": np.arange(1, len(adjustments) + 1),
        "name": [a.name for a in adjustments],
        "input": [a.input for a in adjustments],
    }
    for kind in ("numeric", "prob", "class"):
        columns[f"output_{kind}"] = np.array([a.output == kind for a in adjustments], dtype=bool)
    return columns | {
        "trained": np.full(len(adjustments), trained),
        "requires_training": np.array([a.learns for a in adjustments], dtype=bool),
    }


def _listing(adjustments: tuple[Adjustment, ...]) -> dict[str, list[str]] | None:
    names, settings = [a.name for a in adjustments], [a.settings() for a in adjustments]
    return {"adjustment": names, "settings": settings} if names else None


@dataclass(frozen=True, eq=False, repr=False)
class Tailor(Chainable):
    """Adjustments that have learned nothing yet; see `tailor`.

    Examples
    --------
    >>> import resamplr as rs
    >>> isinstance(rs.tailor(), rs.Tailor)
    True
    """

    adjustments: tuple[Adjustment, ...] = ()

    adjust_probability_calibration = adjust_probability_calibration
    adjust_probability_threshold = adjust_probability_threshold
    adjust_equivocal_zone = adjust_equivocal_zone
    adjust_numeric_calibration = adjust_numeric_calibration
    adjust_numeric_range = adjust_numeric_range
    finalize_tailor = chained(lambda: resamplr.finalize_tailor)
    extract_parameter_set_dials = chained(lambda: resamplr.extract_parameter_set_dials)
    extract_parameter_dials = chained(lambda: resamplr.extract_parameter_dials)

    @verb
    def fit(
        self,
        data: Frame,
        outcome: str,
        estimate: str | None = None,
        probabilities: Names | None = None,
        *,
        seed: Seed = None,
    ) -> "TrainedTailor":
        """Learn from a frame of held-out predictions. `estimate` names its predicted numbers or
        classes, and `probabilities` its probabilities; by default they have their usual names.
        """
        self.check_settled()
        classes = any(a.input == "prob" for a in self.adjustments) or probabilities is not None
        reading = read_predictions(
            data, outcome, probabilities if classes else estimate, classes=classes
        )
        self.check_outcome(known := reading.whole.outcome, probabilities=classes)
        trained = self.learn(known, reading.whole, fit_seed(seed))
        return replace(trained, columns=Columns.of(reading, estimate or ".pred_class"))

    @verb
    def tidy(self) -> Frame:
        """A row for each adjustment, as a pandas frame."""
        return make_frame(_tidy(self.adjustments, trained=False), "pandas")

    @cached_property
    def learns(self) -> bool:
        """Whether it needs rows that the model was not fitted on."""
        return any(adjustment.learns for adjustment in self.adjustments)

    def tunable(self) -> list[tuple[str, str, str]]:
        """The id, the parameter and the adjustment of each `tune()`."""
        return [
            (mark.id or a.tunable[name], a.tunable[name], a.name)
            for a in self.adjustments
            for name, mark in a.placeholders.items()
        ]

    def settled(self, values: Mapping[str, Any]) -> "Tailor":
        """With `values` in place of the `tune()`s that have those ids."""
        adjustments = []
        for a in self.adjustments:
            ids = {name: mark.id or a.tunable[name] for name, mark in a.placeholders.items()}
            own = {name: values[id] for name, id in ids.items() if id in values}
            adjustments.append(replace(a, **own) if own else a)
        return Tailor(tuple(adjustments))

    def check_settled(self) -> None:
        """Refuse to go on while a setting is still `tune()`."""
        if ids := [id for id, _, _ in self.tunable()]:
            raise ArgumentError(
                f"{preview(ids)} is still tune(), so the tailor cannot be applied.\n"
                "Search with tune_grid(), then finalize_workflow(); or give it a value."
            )

    def check_outcome(self, outcome: Outcome, *, probabilities: bool) -> None:
        """Refuse predictions that the adjustments do not suit."""
        for adjustment in self.adjustments:
            name, numeric = f"adjust_{adjustment.name}()", adjustment.input == "numeric"
            if not isinstance(outcome, Numbers if numeric else Classes):
                raise ModelError(
                    f"{name} adjusts {'numbers' if numeric else 'classes'}, which is not what the "
                    f"model predicts of {outcome.name}.\nChange the tailor or the model."
                )
            if not numeric and not probabilities:
                raise ModelError(
                    f"{name} needs probabilities, and this model gives none. Choose another model."
                )
            if adjustment.output == "class":
                check_two_classes(outcome, name)

    def learn(
        self,
        outcome: Outcome,
        known: Prediction | None,
        seed: int,
        learned: dict[Hashable, Adjust] | None = None,
    ) -> "TrainedTailor":
        """From predictions with their truth, if it `learns`. Tailors that learn from the same ones
        share their work through `learned`.
        """
        learned = {} if learned is None else learned
        steps, rule = list[Adjust](), None
        for k, adjustment in enumerate(self.adjustments):
            if isinstance(adjustment, ProbabilityThreshold):
                rule = adjustment.learn(None, seed)
            elif isinstance(adjustment, EquivocalZone):
                rule = adjustment.around(rule or Rule())
            else:
                if (key := self.adjustments[: k + 1]) not in learned:
                    seen = _through(steps, known) if known and adjustment.learns else None
                    learned[key] = adjustment.learn(seen, seed)
                steps.append(learned[key])
        return TrainedTailor(self, outcome, tuple(steps), rule)

    def _summary(self) -> Summary:
        return Summary("A tailor", _listing(self.adjustments))


def _through(steps: list[Adjust] | tuple[Adjust, ...], prediction: Prediction) -> Prediction:
    for step in steps:
        prediction = step(prediction)
    return prediction


@dataclass(frozen=True, eq=False, repr=False)
class TrainedTailor(Chainable):
    """What a tailor learned: `steps` that change numbers or probabilities, then any `rule` that
    makes classes of them. One that was fitted to a frame knows its `columns`.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> held_out = pd.DataFrame({"y": [0.0, 2.0], ".pred": [-1.0, 3.0]})
    >>> rs.tailor().adjust_numeric_range(0).fit(held_out, "y").predict(held_out)
         y  .pred
    0  0.0    0.0
    1  2.0    3.0
    """

    tailor: Tailor
    outcome: Outcome
    steps: tuple[Adjust, ...] = ()
    rule: Rule | None = None
    columns: Columns | None = None

    save = chained(lambda: resamplr.save)

    def __call__(self, prediction: Prediction) -> Prediction:
        prediction = self.calibrated(prediction)
        return self.rule(prediction) if self.rule else prediction

    def calibrated(self, prediction: Prediction) -> Prediction:
        """After the steps, and before the rule."""
        return _through(self.steps, prediction)

    @verb
    def predict(self, new_data: FrameT) -> FrameT:
        """A frame of predictions, with those adjusted."""
        columns, outcome = self.columns, self.outcome
        if columns is None and isinstance(outcome, Classes):
            codes = tuple(range(len(outcome.levels)))
            columns = Columns(outcome, tuple(outcome.prob_names), codes, ".pred_class")
        columns = columns or Columns(outcome, (".pred",))
        return columns.adjusted(as_table(new_data, arg="new_data", allow_empty=True), self)

    @verb
    def tidy(self) -> Frame:
        """A row for each adjustment, as a pandas frame."""
        return make_frame(_tidy(self.tailor.adjustments, trained=True), "pandas")

    def _summary(self) -> Summary:
        title = f"A trained tailor of {self.outcome.name}"
        if self.rule:
            event = self.outcome.levels[self.outcome.event_code(self.rule.event_level)]
            title += f", with the event {event!r}"
        return Summary(title, _listing(self.tailor.adjustments))
