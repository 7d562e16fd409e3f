"""An estimator's settings that name or favour a class, put in terms of the codes that it gets."""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np

from resamplr.core.arrays import Array, Ints
from resamplr.core.checks import preview, shown
from resamplr.core.data.levels import label_text
from resamplr.core.errors import ArgumentError
from resamplr.models.sample import Sample
from resamplr.scoring.outcomes import Outcome, as_flag

_GRIDS = ("param_grid", "param_distributions")
_ABOUT_CODE_ONE = {
    "scale_pos_weight",
    "monotone_constraints",
    "pos_bagging_fraction",
    "neg_bagging_fraction",
}


def coded_outcome(settings: Mapping[str, Any], sample: Sample, event: int) -> tuple[Ints, Array]:
    """`Sample.classes`, but with the event as 1 if a setting can only speak of that code.

    The `settings` include those of nested estimators. Numbers stay as they are.
    """
    given, two = set(_given(settings)), len(sample.outcome.levels) == 2
    if "scale_pos_weight" in given and not two:
        raise ArgumentError(
            f"`scale_pos_weight` has no effect, as {sample.outcome.name} is not of two classes.\n"
            "Use `case_weights`."
        )
    if not sample.has_classes:
        return np.empty(0, dtype=np.intp), sample.y
    present, y = sample.classes()
    return (present[::-1], 1 - y) if two and not event and given & _ABOUT_CODE_ONE else (present, y)


def _given(settings: Mapping[str, Any]) -> Iterator[str]:
    """The names of the settings that are not None, and of those in any grid among them."""
    for key, value in settings.items():
        if value is not None:
            yield (name := str(key).rpartition("__")[2])
            if name in _GRIDS:
                yield from _searched(value)


def _searched(value: object) -> Iterator[str]:
    if hasattr(value, "get_params") and not isinstance(value, type):
        yield from _given(value.get_params())
    elif isinstance(value, Mapping):
        yield from _given(value)
        yield from _searched(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _searched(item)


def coded_settings(
    settings: Mapping[str, Any], outcome: Outcome, present: Ints, event: int
) -> dict[str, Any]:
    """Those of an estimator's settings that change when its classes are the `present` ones."""
    return _Coding(outcome, present.tolist(), event).changes(settings)


@dataclass(frozen=True)
class _Coding:
    outcome: Outcome
    present: list[int]
    event: int

    @property
    def event_is_zero(self) -> bool:
        return len(self.outcome.levels) == 2 and self.present[0] == self.event

    def changes(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        coded = {key: self.setting(key, value) for key, value in settings.items()}
        return {key: value for key, value in coded.items() if value is not settings[key]}

    def setting(self, key: str, value: Any) -> Any:
        name = key.rpartition("__")[2]
        if name == "class_weight" and isinstance(value, Mapping):
            named = {self.level(label, name): weight for label, weight in value.items()}
            return {k: named.get(level, 1.0) for k, level in enumerate(self.present)}
        if name == "pos_label" and value is None and self.event_is_zero:
            return 0
        if name in ("pos_label", "constant") and isinstance(value, str | int):
            return self.code(value, name)
        if name == "scoring":
            return self.scoring(value)
        if name in _GRIDS:
            return self.grid(value)
        return value

    def level(self, label: object, arg: str) -> int:
        levels = self.outcome.levels
        if (text := label_text(label)) in levels:
            return levels.index(text)
        if label in (0, 1) and label in (flags := [as_flag(level) for level in levels]):
            return flags.index(bool(label))
        raise ArgumentError(
            f"`{arg}` names {shown(label)}, which is not a class of {self.outcome.name}.\n"
            f"Its classes are: {preview(levels)}."
        )

    def code(self, label: object, arg: str) -> int:
        """A class that these rows lack gets a code that no row has."""
        level = self.level(label, arg)
        return self.present.index(level) if level in self.present else len(self.present)

    def grid(self, grid: Any) -> Any:
        if not isinstance(grid, Mapping):
            return [self.grid(part) for part in grid]
        return {
            key: [self.choice(key, value) for value in values]
            if isinstance(values, list | tuple)
            else values
            for key, values in grid.items()
        }

    def choice(self, key: str, value: Any) -> Any:
        """One value in a grid, which may be a whole estimator."""
        if hasattr(value, "set_params") and not isinstance(value, type):
            return value.set_params(**self.changes(value.get_params()))
        return self.setting(key, value)

    def scoring(self, scoring: Any) -> Any:
        from sklearn.metrics import get_scorer, get_scorer_names

        if isinstance(scoring, list | tuple | set):
            scoring = {name: name for name in scoring}
        if isinstance(scoring, Mapping):
            return {name: self.scoring(item) for name, item in scoring.items()}
        scorer = get_scorer(scoring) if scoring in get_scorer_names() else scoring
        if not hasattr(scorer, "_kwargs"):  # scikit-learn has no public way to read a scorer
            return scoring
        given, changes = scorer._kwargs, dict[str, Any]()
        declared = signature(scorer._score_func).parameters.get("pos_label")
        if given.get("pos_label") is not None:
            changes["pos_label"] = self.code(given["pos_label"], "pos_label")
        elif declared and isinstance(declared.default, str):
            changes["pos_label"] = self.code(declared.default, "pos_label")
        elif declared and given.get("average", "binary") == "binary" and self.event_is_zero:
            changes["pos_label"] = 0
        if given.get("labels") is not None:
            changes["labels"] = [self.code(label, "labels") for label in given["labels"]]
        if not changes:
            return scoring
        scorer = copy(scorer)
        scorer._kwargs = {**given, **changes}
        return scorer
