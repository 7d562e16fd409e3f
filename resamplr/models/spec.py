"""Models with parsnip's grammar: main arguments, a mode, an engine and the engine's arguments."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np

from resamplr.core.checks import check_choice, check_count, check_number, preview, shown, verb
from resamplr.core.errors import ArgumentError
from resamplr.core.interface.chaining import Summary
from resamplr.core.interface.placeholder import Tune
from resamplr.models.base import Model
from resamplr.models.supervised import Supervised

__all__ = ["set_args", "set_engine", "set_mode"]

M = TypeVar("M", bound=Model)
S = TypeVar("S", bound=Supervised)
E = TypeVar("E", bound="Spec")

_NOT_SETTINGS = ("mode", "engine", "engine_args")


def setting(check: Callable[..., Any], **limits: Any) -> Any:
    """A main argument, whose values pass through `check`. None leaves it to the engine."""
    return field(default=None, metadata={"check": partial(check, **limits)})


def check_positive(value: Any, *, arg: str, maximum: float = np.inf) -> float:
    """A finite number above 0."""
    if not (number := check_number(value, arg=arg, minimum=0, maximum=maximum)):
        raise ArgumentError(f"`{arg}` must be above 0.")
    return number


count = partial(setting, check_count)
amount = partial(setting, check_number, minimum=0)
positive = partial(setting, check_positive)


@verb
def set_mode(object: S, /, mode: str) -> S:
    """Say whether a model does "regression" or "classification". Most outcomes make it plain.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.rand_forest().set_mode("classification").mode
    'classification'
    """
    _check_kind(object, Supervised, "set_mode")
    return replace(object, mode=mode)


@verb
def set_args(object: M, /, **settings: Any) -> M:
    """Change some of a model's arguments.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.rand_forest().set_args(trees=200).trees
    200
    """
    _check_kind(object, Model, "set_args")
    return object.update(**settings)


@verb
def set_engine(object: E, /, engine: str, **engine_args: Any) -> E:
    """Choose what fits a model, and give it arguments of its own, which may be `tune()`.

    The name of the usual R package works too, and chooses the engine that stands in for it.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.rand_forest(trees=200).set_engine("ranger", max_depth=rs.tune())
    Random forest
    setting    value
    engine     'sklearn'
    trees      200
    max_depth  tune()
    """
    _check_kind(object, Spec, "set_engine")
    engine_args = {name.replace(".", "_"): value for name, value in engine_args.items()}
    if main := [name for name in engine_args if name in object.main_settings()]:
        raise ArgumentError(
            f"`{main[0]}` is an argument of the model, not of its engine.\n"
            f"Write set_args({main[0]}={shown(engine_args[main[0]])})."
        )
    return replace(object, engine=engine, engine_args=engine_args)


def _check_kind(model: Any, kind: type, name: str) -> None:
    if not isinstance(model, kind):
        hint = (
            "\nGive a scikit-learn estimator its arguments directly."
            if hasattr(model, "get_params") or hasattr(model, "estimator")
            else ""
        )
        raise ArgumentError(
            f"{name}() needs a model such as rand_forest() first, not {shown(model)}.{hint}"
        )


@dataclass_transform(frozen_default=True, eq_default=False)
@dataclass(frozen=True, eq=False, repr=False)
class Spec(Supervised):
    """A subclass is a dataclass by itself, and its fields are the model's main arguments.

    `engines` starts with the default, and `stand_ins` gives the engine for each R package's name.
    """

    label: ClassVar[str] = ""
    engines: ClassVar[tuple[str, ...]] = ("sklearn",)
    stand_ins: ClassVar[Mapping[str, str]] = {}

    engine: str | None = None
    engine_args: Mapping[str, Any] = field(default_factory=dict)

    set_engine = set_engine
    set_mode = set_mode
    set_args = set_args

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False, repr=False)(cls)

    def __post_init__(self) -> None:
        check_choice(self.mode, ("unknown", *self.modes), arg="mode")
        if self.engine is not None:
            name = check_choice(self.engine, [*self.engines, *self.stand_ins], arg="engine")
            object.__setattr__(self, "engine", self.stand_ins.get(name, name))
        for item in fields(self):
            value = getattr(self, item.name)
            if "check" in item.metadata and value is not None and not isinstance(value, Tune):
                object.__setattr__(self, item.name, item.metadata["check"](value, arg=item.name))
        super().__post_init__()

    def engine_name(self) -> str:
        """The engine that was set, or else the default."""
        return self.engine or self.engines[0]

    def check_engine_args(self, *known: str) -> None:
        """Refuse engine arguments other than these."""
        if unknown := [name for name in self.engine_args if name not in known]:
            raise ArgumentError(
                f"The engine {self.engine_name()!r} has no argument `{unknown[0]}`.\n"
                + (f"Its arguments are: {preview(known, 20)}." if known else "Leave it out.")
            )

    def main_settings(self) -> dict[str, Any]:
        """The settings that do not depend on the engine."""
        return {k: v for k, v in super().settings().items() if k not in _NOT_SETTINGS}

    def settings(self) -> dict[str, Any]:
        return {**self.main_settings(), **self.engine_args}

    def with_settings(self, settings: dict[str, Any]) -> Self:
        main = {k: v for k, v in settings.items() if k not in self.engine_args}
        engine_args = {k: settings.get(k, v) for k, v in self.engine_args.items()}
        return replace(self, engine_args=engine_args, **main)

    def all_but(self, *names: str) -> Hashable:
        """A `family` of the models that differ from this one in the named settings at most."""
        others = {k: v for k, v in self.settings().items() if k not in names}
        return type(self), self.mode, self.engine_name(), frozen(others)

    def title(self) -> str:
        return self.label or super().title()

    def _summary(self) -> Summary:
        own = super()._summary().table or {"setting": [], "value": []}
        lead = {"engine": shown(self.engine_name())}
        if self.mode != "unknown" and len(self.modes) > 1:
            lead = {"mode": shown(self.mode), **lead}
        return Summary(
            self.title(),
            {"setting": [*lead, *own["setting"]], "value": [*lead.values(), *own["value"]]},
        )


def frozen(value: Any) -> Hashable:
    """A key that is equal for equal settings, be they lists, arrays or estimators."""
    if hasattr(value, "get_params") and not isinstance(value, type):
        return frozen([type(value), value.get_params(deep=False)])
    if isinstance(value, Mapping):
        return tuple((key, frozen(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(frozen, value))
    if isinstance(value, np.ndarray):
        return frozen(value.tolist())
    return (type(value), value) if isinstance(value, Hashable) else id(value)


def either(value: Any, default: Any) -> Any:
    """`value`, unless it is None."""
    return default if value is None else value
