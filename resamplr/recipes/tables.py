"""The tables that describe a recipe, before or after it is prepared."""

import reprlib
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from resamplr.core.checks import check_choice, check_count, plural, shown
from resamplr.core.data.frames import Frame, make_frame
from resamplr.core.errors import ArgumentError
from resamplr.core.interface.chaining import Summary
from resamplr.recipes.data import Data
from resamplr.recipes.selectors import Selector
from resamplr.recipes.steps import Step

_TYPES = {"number": "double", "text": "string"}
_SHOWN_TERMS = 3


def list_steps(steps: Sequence[Step], data: Data, *, trained: bool) -> Frame:
    """A row for each step."""
    columns: dict[str, Any] = {
        "number": np.arange(1, len(steps) + 1),
        "operation": ["step"] * len(steps),
        "type": [step.name.removeprefix("step_") for step in steps],
        "trained": np.full(len(steps), trained),
        "skip": np.array([step.skip for step in steps], dtype=bool),
        "id": [step.settings["id"] for step in steps],
    }
    return make_frame(columns, data.backend)


def find_step(steps: Sequence[Step], number: int | None, id: str | None) -> int:
    """The position of the step with a `number`, which counts from 1, or an `id`."""
    if number is not None and id is not None:
        raise ArgumentError("Give either `number` or `id`, not both.")
    if id is not None:
        ids = [step.settings["id"] for step in steps]
        return ids.index(check_choice(id, ids, arg="id"))
    if (position := check_count(number, arg="number") - 1) >= len(steps):
        raise ArgumentError(
            f"`number` is {number}, but the recipe has {plural(len(steps), 'step')}."
        )
    return position


def step_table(step: Step, columns: Any, data: Data) -> Frame:
    """One step's table, with its id."""
    ids = [step.settings["id"]] * len(columns["terms"])
    return make_frame({**columns, "id": ids}, data.backend)


def written_terms(step: Step) -> list[str]:
    """What a step was asked to work on, as it was written."""
    if step.selectors:
        return [selector.text for selector in step.selectors]
    known = step.declaration.signature.parameters
    return [name for name in step.settings if name not in known] or [
        str(step.settings.get("terms", ""))
    ]


def list_variables(data: Data, original: Collection[str]) -> Frame:
    """A row for each column and role."""
    pairs = [(name, role) for name in data.columns for role in data.roles[name] or [None]]
    columns: dict[str, Any] = {
        "variable": [name for name, _ in pairs],
        "type": [_TYPES.get(data[name].kind, data[name].kind) for name, _ in pairs],
        "role": [role for _, role in pairs],
        "source": ["original" if name in original else "derived" for name, _ in pairs],
    }
    return make_frame(columns, data.backend)


def describe(
    title: str, data: Data, steps: Sequence[Step], terms: Sequence[Sequence[str]]
) -> Summary:
    """How a recipe prints: the count of each role, over its steps."""
    roles = dict.fromkeys(role for name in data.columns for role in data.roles[name])
    counts = [plural(len(data.having(role)), role) for role in roles]
    title = f"{title}: {', '.join([*counts, plural(len(steps), 'step')])}"
    table = {
        "step": [step.name for step in steps],
        "columns": [_listed(names) for names in terms],
        "settings": [_settings(step) for step in steps],
    }
    return Summary(title, {key: cells for key, cells in table.items() if any(cells)})


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _SHOWN_TERMS:,} more" if len(names) > _SHOWN_TERMS else ""
    return ", ".join(names[:_SHOWN_TERMS]) + more


def _settings(step: Step) -> str:
    parameters = step.declaration.signature.parameters
    given = {
        name: _setting(value)
        for name, value in step.settings.items()
        if name in parameters
        and name not in ("id", "terms")
        and _setting(value) != _setting(parameters[name].default)
    }
    given |= {name: repr(value) for name, value in step.placeholders().items()}
    return ", ".join(f"{name}={text}" for name, text in given.items())


def _setting(value: Any) -> str:
    if isinstance(value, Selector):
        return value.text
    if isinstance(value, dict):
        return reprlib.repr(value)
    return f"{value:g}" if isinstance(value, float) else shown(value)
