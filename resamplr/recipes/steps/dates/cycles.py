"""The step that turns times and numbers into waves."""

import datetime
from collections.abc import Sequence
from typing import Annotated, Any, Unpack

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import check_number, is_number, plural, shown
from resamplr.core.data.columns import SECONDS_PER_DAY, Column
from resamplr.core.data.levels import number_text
from resamplr.core.errors import ArgumentError, DataError
from resamplr.formula.functions.registry import stage
from resamplr.recipes.arguments import Checked, Making, as_list
from resamplr.recipes.data import Data
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned, check_size, listing, on_numbers
from resamplr.recipes.selectors import Selection
from resamplr.recipes.steps.rowwise import foreign

__all__ = ["step_harmonic"]

_Start = float | str | datetime.date


def _check_positive(value: object, *, arg: str) -> tuple[float, ...]:
    numbers = tuple(check_number(item, arg=arg) for item in as_list(value))
    if not numbers or min(numbers) <= 0:
        raise ArgumentError(f"`{arg}` must be one or more positive numbers, not {shown(value)}.")
    return numbers


_Positive = Annotated[float | Sequence[float], Checked(_check_positive)]


@declare(depends="nothing")
def step_harmonic(
    data: Data,
    /,
    *columns: Selection,
    frequency: _Positive,
    cycle_size: _Positive,
    starting_val: _Start | Sequence[_Start] = 0,
    **_: Unpack[Making],
) -> Learned:
    """Replace numbers, dates or times with a sine and a cosine for each `frequency`.

    Parameters
    ----------
    frequency : float or list
        How many waves there are in a cycle.
    cycle_size : float, or one for each column
        In the column's units: days for dates, and seconds for times.
    starting_val : float or date, or one for each column
        Where the waves start.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> hours = rs.recipe("~ hour", pd.DataFrame({"hour": [0, 6]}))
    >>> hours.step_harmonic("hour", frequency=1, cycle_size=24).prep().juice().round(2)
       hour_sin_1  hour_cos_1
    0         0.0         1.0
    1         1.0         0.0
    """
    rates = np.unique(frequency)
    check_size(2 * len(rates) * len(columns), len(data), "The waves", "Give fewer frequencies")
    sizes = _for_each(cycle_size, len(columns), "cycle_size")
    given = _for_each(starting_val, len(columns), "starting_val")
    parts, starts, keys = [], [], []
    for name, size, start in zip(columns, sizes, given, strict=True):
        starts.append(_as_number(start, name, data[name]))
        stems = [f"{name}_sin_", f"{name}_cos_"]
        made = [f"{stem}{i + 1}" for stem in stems for i in range(len(rates))]
        parts.append(on_numbers(name, _waves(rates, starts[-1], size), made))
        keys += [stem + number_text(rate) for stem in stems for rate in rates]
    tidy = listing(
        terms=[name for name in columns for _ in range(2 * len(rates))],
        starting_val=np.repeat(starts, 2 * len(rates)),
        cycle_size=np.repeat(sizes, 2 * len(rates)),
        frequency=np.tile(rates, 2 * len(columns)),
        key=keys,
    )
    return Learned(parts, tidy=tidy)


def _for_each(value: object, count: int, arg: str) -> list[Any]:
    if len(values := as_list(value)) not in (1, count):
        raise ArgumentError(
            f"`{arg}` has {len(values)} values for {plural(count, 'column')}.\n"
            "Give one, or one for each."
        )
    return values * count if len(values) == 1 else values


def _as_number(start: Any, name: str, column: Column) -> float:
    """A starting value in a column's units."""
    import pandas as pd

    if column.is_nominal:
        raise DataError(
            f"It needs numbers or dates, but column {name!r} holds {column.holds}.\n"
            "Choose other columns."
        )
    if is_number(start) or column.kind not in ("date", "datetime"):
        return check_number(start, arg="starting_val")
    with foreign("Reading `starting_val` as a time"):
        time = pd.Timestamp(start)
        seconds = (time if time.tz else time.tz_localize(column.zone)).timestamp()
    return seconds / SECONDS_PER_DAY if column.kind == "date" else seconds


@stage
def _waves(rates: Floats, start: float, size: float, x: Floats) -> Floats:
    angles = np.outer(2 * np.pi * ((x - start) / size), rates)
    waves = np.hstack([np.sin(angles), np.cos(angles)])
    # A wave that is only ever met at its zeros must not leave rounding for a model to magnify.
    return np.where(np.abs(waves) < 1e-15 * np.abs(np.tile(angles, 2)), 0, waves)
