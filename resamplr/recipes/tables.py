"""The tables that describe a recipe, before or after it is prepared."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from resamplr.core.checks import check_choice, check_count, plural
from resamplr.core.data.frames import Frame, Values, make_frame
from resamplr.core.errors import ArgumentError
from resamplr.core.interface.printing import Summary
from resamplr.recipes.data import Data

_TYPES = {"number": "double", "text": "string"}
_SHOWN_TERMS = 3


@dataclass(frozen=True)
class Card:
    """A step as it was written: its terms, and as text the settings that are not the defaults."""

    name: str
    id: str
    skip: bool
    terms: tuple[str, ...]
    settings: str
    selects: bool


def list_steps(steps: Sequence[Card], data: Data, *, trained: bool) -> Frame:
    """A row for each step."""
    columns: dict[str, Values] = {
        "number": np.arange(1, len(steps) + 1),
        "operation": ["step"] * len(steps),
        "type": [step.name.removeprefix("step_") for step in steps],
        "trained": np.full(len(steps), trained),
        "skip": np.array([step.skip for step in steps], dtype=bool),
        "id": [step.id for step in steps],
    }
    return make_frame(columns, data.backend)


def find_step(steps: Sequence[Card], number: int | None, id: str | None) -> int:
    """The position of the step with a `number`, which counts from 1, or an `id`."""
    if number is not None and id is not None:
        raise ArgumentError("Give either `number` or `id`, not both.")
    if id is not None:
        ids = [step.id for step in steps]
        return ids.index(check_choice(id, ids, arg="id"))
    if (position := check_count(number, arg="number") - 1) >= len(steps):
        raise ArgumentError(
            f"`number` is {number}, but the recipe has {plural(len(steps), 'step')}."
        )
    return position


def step_table(step: Card, columns: Mapping[str, Values], data: Data) -> Frame:
    """One step's table, with its id."""
    ids = [step.id] * len(columns["terms"])
    return make_frame({**columns, "id": ids}, data.backend)


def list_variables(data: Data, original: Collection[str]) -> Frame:
    """A row for each column and role."""
    pairs = [(name, role) for name in data.columns for role in data.roles[name] or [None]]
    columns: dict[str, Values] = {
        "variable": [name for name, _ in pairs],
        "type": [_TYPES.get(data[name].kind, data[name].kind) for name, _ in pairs],
        "role": [role for _, role in pairs],
        "source": ["original" if name in original else "derived" for name, _ in pairs],
    }
    return make_frame(columns, data.backend)


def describe(title: str, data: Data, steps: Sequence[Card]) -> Summary:
    """How a recipe prints: the count of each role, over its steps."""
    roles = dict.fromkeys(role for name in data.columns for role in data.roles[name])
    counts = [plural(len(data.having(role)), role) for role in roles]
    title = f"{title}: {', '.join([*counts, plural(len(steps), 'step')])}"
    table = {
        "step": [step.name for step in steps],
        "columns": [_listed(step.terms) for step in steps],
        "settings": [step.settings for step in steps],
    }
    return Summary(title, {key: cells for key, cells in table.items() if any(cells)})


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _SHOWN_TERMS:,} more" if len(names) > _SHOWN_TERMS else ""
    return ", ".join(names[:_SHOWN_TERMS]) + more
