"""Models with parsnip's grammar: main arguments, a mode, an engine and the engine's arguments."""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np

from resamplr.core.checks import (
    check_choice,
    check_count,
    check_number,
    import_extra,
    preview,
    shown,
    verb,
)
from resamplr.core.data.frames import Backend, Frame, make_frame
from resamplr.core.errors import ArgumentError
from resamplr.core.interface.name_hints import instead_of_engine
from resamplr.core.interface.placeholder import Tune
from resamplr.core.interface.printing import Summary
from resamplr.formula.design import Needs
from resamplr.models.base import Model
from resamplr.models.engine import Engine
from resamplr.models.registry import ENGINES, EngineSpec, engines_of
from resamplr.models.sample import Sample
from resamplr.models.solvers.batched import Batch
from resamplr.models.supervised import Supervised, SupervisedTask
from resamplr.splits.plans import Plan

__all__ = ["set_args", "set_engine", "set_mode", "show_engines"]

M = TypeVar("M", bound=Model)
S = TypeVar("S", bound=Supervised)
E = TypeVar("E", bound="Spec")
T = TypeVar("T")

_NOT_SETTINGS = ("mode", "engine", "engine_args")


def setting(check: Callable[..., object], *, off: object = None, **limits: object) -> Any:
    """A main argument, whose values pass through `check`. None leaves it to the engine.

    An engine that does not take it still accepts the value `off`.
    """
    return field(default=None, metadata={"check": partial(check, **limits), "off": off})


def check_positive(value: object, *, arg: str, maximum: float = np.inf) -> float:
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
    engine     'ranger'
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


def _check_kind(model: object, kind: type, name: str) -> None:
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

    The engines that `add_engine` offered it do the fitting. `called` is its function's name, if
    that is not the class's in snake case.
    """

    label: ClassVar[str] = ""
    called: ClassVar[str] = ""
    _main_rules: ClassVar[Mapping[str, Mapping[str, Any]]] = {}

    engine: str | None = None
    engine_args: Mapping[str, Any] = field(default_factory=dict)

    set_engine = set_engine
    set_mode = set_mode
    set_args = set_args

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False, repr=False)(cls)
        cls._main_rules = {f.name: f.metadata for f in fields(cls) if f.name not in _NOT_SETTINGS}

    def __post_init__(self) -> None:
        check_choice(self.mode, ("unknown", *self.modes), arg="mode")
        if self.engine is not None:
            names = {engine.name: engine.name for engine in self.engines()}
            for engine in self.engines():
                names |= {name: engine.name for name in engine.r_names if name not in names}
            if (advice := instead_of_engine(self.engine)) and self.engine not in names:
                raise ArgumentError(
                    f"There is no engine {self.engine!r}: {advice}\n"
                    f"This model's engines are: {preview(names, 12)}."
                )
            name = names[check_choice(self.engine, names, arg="engine")]
            object.__setattr__(self, "engine", name)
        for name, rules in self._main_rules.items():
            value = getattr(self, name)
            if "check" in rules and value is not None and not isinstance(value, Tune):
                object.__setattr__(self, name, rules["check"](value, arg=name))
        super().__post_init__()

    @classmethod
    def engines(cls) -> list[EngineSpec[Any]]:
        """The engines that can fit it, with the default first."""
        return engines_of(cls)

    @classmethod
    def modes_of(cls, engine: EngineSpec[Any]) -> tuple[str, ...]:
        """The modes that one of its engines fits."""
        named = {mode for other in cls.engines() for mode in other.modes}
        return engine.modes or tuple(mode for mode in cls.modes if mode not in named)

    def engine_spec(self) -> EngineSpec[Any]:
        """The engine that was set, or else the first that takes the arguments that were given."""
        engines = self.engines()
        if self.engine:
            return next(engine for engine in engines if engine.name == self.engine)
        engines = [engine for engine in engines if self.mode in engine.modes] or engines
        given = {name for name, value in self.main_settings().items() if value is not None}
        return next((engine for engine in engines if given <= engine.arguments.keys()), engines[0])

    @property
    def needs(self) -> Needs:
        return self.engine_spec().needs

    def gives_probabilities(self) -> bool:
        return self.engine_spec().probabilities

    def train(self, sample: Sample, seed: int) -> Engine:
        return self._engine_for(sample).train(self, sample, seed)

    def train_many(
        self, models: Sequence[Self], sample: Sample, seed: int
    ) -> Sequence[Engine] | None:
        return self._engine_for(sample).train_many(models, sample, seed)

    def _engine_for(self, sample: Sample) -> EngineSpec[Any]:
        """The outcome may be the first to tell the mode."""
        engine, mode = self.engine_spec(), sample.outcome.mode
        able = [own for own in self.engines() if mode in self.modes_of(own)]
        if engine in able or not able:
            return engine
        if self.engine:
            raise ArgumentError(
                f"The engine {engine.name!r} does not do {mode}, as {sample.outcome.name} needs.\n"
                f'Write set_engine("{able[0].name}").'
            )
        return able[0]

    def solve(
        self, models: Sequence[Self], task: SupervisedTask, plan: Plan
    ) -> Iterator[tuple[int, Batch]]:
        return self.engine_spec().solve(models, task, plan)

    def check(self) -> None:
        engine = self.engine_spec()
        known = self.engine_args if engine.options is None else engine.options
        if unknown := [name for name in self.engine_args if name not in known]:
            raise ArgumentError(
                f"The engine {engine.name!r} has no argument `{unknown[0]}`.\n"
                + (f"Its arguments are: {preview(known, 20)}." if known else "Leave it out.")
            )

    def check_settled(self) -> None:
        super().check_settled()
        engine = self.engine_spec()
        for name, value in self.main_settings().items():
            off = self._main_rules[name].get("off")
            if name not in engine.arguments and value not in (None, off):
                others = [other.name for other in self.engines() if name in other.arguments]
                raise ArgumentError(
                    f"The engine {engine.name!r} takes no {name}, but `{name}` is {shown(value)}.\n"
                    + (f'Write set_engine("{others[0]}").' if others else "Leave it out.")
                )
        if engine.extra:
            import_extra(engine.extra, extra=engine.extra)
        engine.check(self)

    def main_settings(self) -> dict[str, Any]:
        """The settings that do not depend on the engine."""
        return {name: getattr(self, name) for name in self._main_rules}

    def settings(self) -> dict[str, Any]:
        return {**self.main_settings(), **self.engine_args}

    def with_settings(self, settings: dict[str, Any]) -> Self:
        main = {k: v for k, v in settings.items() if k not in self.engine_args}
        engine_args = {k: settings.get(k, v) for k, v in self.engine_args.items()}
        return replace(self, engine_args=engine_args, **main)

    def family(self) -> Hashable:
        engine = self.engine_spec()
        others = {k: v for k, v in self.settings().items() if k not in engine.submodels}
        return type(self), self.mode, engine.name, frozen(others)

    def title(self) -> str:
        return self.label or super().title()

    def _summary(self) -> Summary:
        own = super()._summary().table or {"setting": [], "value": []}
        lead = {"engine": shown(self.engine_spec().name)}
        if self.mode != "unknown" and len(self.modes) > 1:
            lead = {"mode": shown(self.mode), **lead}
        return Summary(
            self.title(),
            {"setting": [*lead, *own["setting"]], "value": [*lead.values(), *own["value"]]},
        )


@verb
def show_engines(x: str | None = None, *, backend: Backend = "pandas") -> Frame:
    """A row for each engine and mode of the model named `x`, or of every model.

    `r_names` are the R engines that it stands in for, and `submodels` the arguments whose values
    share one fit. The first engine of a model is its default.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.show_engines("svm_linear")[["engine", "mode", "r_names"]].tail(2)
       engine            mode  r_names
    2  libsvm      regression  kernlab
    3  libsvm  classification  kernlab
    """
    kinds = {
        kind.called or re.sub("(?<=.)(?=[A-Z])", "_", kind.__name__).lower(): kind
        for kind, _ in ENGINES
        if issubclass(kind, Spec)
    }
    rows = [
        {
            "model": name,
            "engine": engine.name,
            "mode": mode,
            "r_names": ", ".join(engine.r_names),
            "arguments": ", ".join(engine.arguments),
            "submodels": ", ".join(engine.submodels),
            "predictors": engine.needs.predictors,
            "case_weights": engine.needs.weights,
            "missing": engine.needs.missing,
        }
        for name in (sorted(kinds) if x is None else [check_choice(x, kinds, arg="x")])
        for engine in kinds[name].engines()
        for mode in kinds[name].modes_of(engine)
    ]
    check_choice(backend, ("pandas", "polars"), arg="backend")
    return make_frame({name: np.array([row[name] for row in rows]) for name in rows[0]}, backend)


def frozen(value: object) -> Hashable:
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


def either(value: T | None, default: T) -> T:
    """`value`, unless it is None."""
    return default if value is None else value
