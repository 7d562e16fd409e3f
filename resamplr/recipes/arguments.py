"""The types of steps' arguments. Each carries the check that runs when a step is added."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, TypeAlias, TypedDict, get_args

import numpy as np

from resamplr.core.checks import check_choice, check_count, check_flag, check_number, shown
from resamplr.core.errors import ArgumentError
from resamplr.recipes.data import PREDICTOR


def as_list(value: object) -> list[Any]:
    """One value or several, as a list."""
    return np.ravel(np.array(value, dtype=object)).tolist()


def check_label(value: object, *, arg: str) -> str:
    """Text that is not empty."""
    if isinstance(value, str) and value:
        return value
    raise ArgumentError(f"`{arg}` must be some text, not {shown(value)}.")


def check_options(value: object, *, arg: str, names: Collection[str]) -> dict[str, Any]:
    """A dict with some of the keys `names`, which may be spelt with R's dots."""
    if not isinstance(value, Mapping):
        raise ArgumentError(f"`{arg}` must be a dict, not {shown(value)}.")
    return {
        check_choice(str(key).rstrip("._").replace(".", "_"), names, arg=arg): option
        for key, option in value.items()
    }


def check_function(value: object, *, arg: str) -> Callable[..., Any]:
    """Something to call."""
    if not callable(value):
        raise ArgumentError(f"`{arg}` must be a function, not {shown(value)}.")
    return value


def check_interval(value: object, *, arg: str) -> tuple[float, float]:
    """Two different numbers, in order."""
    if not isinstance(value, list | tuple) or len(value) != 2 or value[0] == value[1]:
        raise ArgumentError(f"`{arg}` must be two different numbers, not {shown(value)}.")
    low, high = sorted(check_number(end, arg=arg) for end in value)
    return low, high


@dataclass(frozen=True)
class Checked:
    """Marks, inside `Annotated`, a function of a value and its argument's name `arg`."""

    check: Callable[..., Any]


def check_of(annotation: Any) -> Callable[..., Any] | None:
    """The check that an annotation carries, also inside a union with None."""
    if isinstance(annotation, Checked):
        return annotation.check
    return next(filter(None, map(check_of, get_args(annotation))), None)


def one_of(*choices: str) -> Checked:
    """Marks a word among some `choices`."""
    return Checked(partial(check_choice, choices=choices))


def keyed_by(*names: str) -> Checked:
    """Marks `Options` that may hold these `names`."""
    return Checked(partial(check_options, names=names))


def at_least(minimum: int) -> Checked:
    """Marks a whole number from `minimum` up."""
    return Checked(partial(check_count, minimum=minimum))


Options: TypeAlias = Mapping[str, Any]
Flag: TypeAlias = Annotated[bool, Checked(check_flag)]
Label: TypeAlias = Annotated[str, Checked(check_label)]
Number: TypeAlias = Annotated[float, Checked(check_number)]
Size: TypeAlias = Annotated[float, Checked(partial(check_number, minimum=0))]
Share: TypeAlias = Annotated[float, Checked(partial(check_number, minimum=0, maximum=1))]
Count: TypeAlias = Annotated[int, Checked(check_count)]
Interval: TypeAlias = Annotated[tuple[float, float], Checked(check_interval)]


class Common(TypedDict, total=False):
    """The arguments of every step: end its signature with ``**_: Unpack[Common]``."""

    skip: bool
    id: str | None


class Making(Common, total=False):
    """The arguments of a step that makes new columns in place of the chosen ones."""

    keep_original_cols: Flag
    role: Label


DEFAULTS = {"keep_original_cols": False, "role": PREDICTOR, "skip": False, "id": None}
