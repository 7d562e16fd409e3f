"""Declaring a step, one use of it, and the list of them that a recipe is."""

import functools
import inspect
import reprlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import (
    Any,
    Concatenate,
    NamedTuple,
    ParamSpec,
    Self,
    TypeVar,
    Unpack,
    get_args,
    get_origin,
    get_type_hints,
)

from resamplr.core.checks import check_flag, preview, shown, suggest, verb
from resamplr.core.data.untidy import check_text
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.interface.chaining import Chainable
from resamplr.core.interface.placeholder import Tune
from resamplr.core.streams import stream_for
from resamplr.recipes.arguments import DEFAULTS, check_label, check_of
from resamplr.recipes.data import PREDICTOR, Data, SparseColumn
from resamplr.recipes.learned import (
    Depends,
    Learned,
    Takes,
    Trained,
    blamed,
    check_size,
    check_types,
)
from resamplr.recipes.selectors import Selector, as_selectors, select
from resamplr.recipes.tables import Card

P = ParamSpec("P")
R = TypeVar("R", bound="StepList")

USERS_STEPS: dict[str, Callable[..., object]] = {}
"""The functions that `recipe_step` was given, which a saved fit refers to by name."""


class Seeds(NamedTuple):
    """R draws a `number` of seeds up to `largest` for a new step, before its id or `after_id`.

    If `kept`, the step takes that seed under `set_seed`, since it goes on to draw what R does.
    """

    largest: int = 100_000
    number: int = 1
    after_id: bool = False
    kept: bool = False


_ONE_SEED = Seeds()


@dataclass(frozen=True, eq=False)
class Declaration:
    """A step's function of training rows, with what `declare` was told about it."""

    learn: Callable[..., Learned]
    takes: Takes | None
    depends: Depends
    rewrites: bool
    rescales: bool
    looks_back: bool
    seeds: Seeds
    signature: inspect.Signature

    def checked(self, name: str, value: object) -> object:
        """An argument's value, once it has passed its check."""
        parameter = self.signature.parameters.get(name)
        if parameter is None or isinstance(value, Tune) or value is parameter.default:
            return value
        check = check_of(parameter.annotation)
        return check(value, arg=name) if check else value


def declare(
    takes: Takes | None = None,
    *,
    depends: Depends = "rows",
    rewrites: bool = True,
    rescales: bool = False,
    looks_back: bool = False,
    seeds: Seeds = _ONE_SEED,
) -> Callable[[Callable[Concatenate[Data, P], Learned]], Callable[Concatenate[R, P], R]]:
    """Turn a function that learns from training rows into the verb that adds it to a recipe.

    The function has the verb's signature, but gets `Data` for the recipe and names for selectors.
    The arguments `skip`, `id`, `role` and `keep_original_cols` are acted on for it; see `Making`.

    Parameters
    ----------
    takes : {"numeric", "nominal", "date", "text", "tokens"}, optional
        The type that the chosen columns must have. "text" is "nominal" that need not be categories.
    depends : str, default "rows"
        See `Depends`. It decides how much work splits can share.
    rewrites : bool, default True
        Whether the values of a chosen column may change.
    rescales : bool, default False
        Whether it only changes a column's scale. An outcome is then scored on that scale, `skip`
        or not.
    looks_back : bool, default False
        Whether it reads earlier rows, through a `Past`.
    seeds : Seeds
        What R draws if `seed` or `seed_val` is not given.
    """

    def make_verb(learn: Callable[..., Learned]) -> Any:
        signature = inspect.signature(learn)
        hints = get_type_hints(learn)  # without the checks, which would clutter help()
        *own, last = signature.parameters.values()
        if get_origin(last.annotation) is Unpack:
            [shared] = get_args(last.annotation)
            own += [
                inspect.Parameter(name, last.KEYWORD_ONLY, default=default, annotation=annotation)
                for name, default in DEFAULTS.items()
                if (annotation := shared.__annotations__.get(name))
            ]
            signature, hints = signature.replace(parameters=own), hints | get_type_hints(shared)
        first, *rest = (
            item.replace(annotation=hints.get(name, item.annotation))
            for name, item in signature.parameters.items()
        )

        def add(recipe: StepList, /, *args: object, **kwargs: object) -> StepList:
            bound = signature.bind(recipe, *args, **kwargs)
            bound.apply_defaults()
            if not isinstance(recipe, StepList):
                raise ArgumentError(
                    f"{learn.__name__}() needs an unprepared recipe first, not {shown(recipe)}.\n"
                    'Start from rs.recipe("y ~ .", data).'
                )
            return recipe.with_step(Step.of_call(public, bound).after_draws())

        functools.update_wrapper(add, learn)
        add.__dict__.update(
            declaration=Declaration(
                learn, takes, depends, rewrites, rescales, looks_back, seeds, signature
            ),
            __signature__=inspect.Signature(
                [first.replace(name="recipe", annotation="Recipe"), *rest],
                return_annotation="Recipe",
            ),
        )
        public = verb(add)
        return public

    return make_verb


@dataclass(frozen=True, eq=False)
class Step:
    """A step's verb, its selectors, and its other arguments by name."""

    verb: Any  # a function, so that a step pickles by its name
    selectors: tuple[Selector, ...]
    settings: Mapping[str, Any]

    @classmethod
    def of_call(cls, public: Any, bound: inspect.BoundArguments) -> "Step":
        """From the arguments that a step's verb was called with."""
        columns: tuple[Any, ...] = ()
        settings: dict[str, Any] = {}
        for name, parameter in list(bound.signature.parameters.items())[1:]:
            value = bound.arguments[name]
            if parameter.kind is parameter.VAR_POSITIONAL and not check_of(parameter.annotation):
                if not value:
                    raise ArgumentError(
                        f"{public.__name__}() was given no columns.\n"
                        "Name some, or give a selector such as all_predictors()."
                    )
                columns = value
            else:
                settings |= value if parameter.kind is parameter.VAR_KEYWORD else {name: value}
        return replace(cls(public, (), {}).update(settings), selectors=as_selectors(columns))

    @property
    def name(self) -> str:
        """Such as "step_log"."""
        return str(self.verb.__name__)

    @property
    def declaration(self) -> Declaration:
        """How the step was declared."""
        return self.verb.declaration

    @property
    def skip(self) -> bool:
        """Whether the step is for training rows only."""
        return bool(self.settings["skip"])

    @property
    def depends(self) -> Depends:
        """The most that can be said before it learns. A user's function is shown no other rows."""
        return "rows" if any(map(callable, self.settings.values())) else self.declaration.depends

    @functools.cached_property
    def card(self) -> Card:
        """The step as it was written."""
        own = self.declaration.signature.parameters
        terms = [selector.text for selector in self.selectors]
        terms = terms or [name for name in self.settings if name not in own]
        given = {
            name: _setting(value)
            for name, value in self.settings.items()
            if name in own
            and name not in ("id", "terms")
            and _setting(value) != _setting(own[name].default)
        }
        given |= {name: repr(value) for name, value in self.placeholders().items()}
        return Card(
            self.name,
            self.settings["id"],
            self.skip,
            tuple(terms or [str(self.settings.get("terms", ""))]),
            ", ".join(f"{name}={text}" for name, text in given.items()),
            bool(self.selectors),
        )

    def after_draws(self) -> "Step":
        """Take what R draws for a new step: its seeds, and five marks for an id."""
        stream, seeds, step = stream_for(None), self.declaration.seeds, self
        own, marks = self.declaration.signature.parameters, 5 * (self.settings["id"] is None)
        stream.skip(62, marks * seeds.after_id)
        if any(name in own and self.settings[name] is None for name in ("seed", "seed_val")):
            if seeds.kept and stream.in_step:
                step = self.update({"seed": stream.integers(seeds.largest, 1).item() + 1})
            else:
                for taken in range(seeds.number):
                    stream.skip(seeds.largest - taken, 1)
        stream.skip(62, marks * (not seeds.after_id))
        return step

    def placeholders(self) -> dict[str, Tune]:
        """The arguments that are still `tune()`, those of a scikit-learn object included."""
        found = dict(self.settings)
        for value in filter(_has_parameters, self.settings.values()):
            found = value.get_params() | found
        return {name: value for name, value in found.items() if isinstance(value, Tune)}

    def update(self, values: Mapping[str, object]) -> "Step":
        """With other values for some arguments, or for parameters of a scikit-learn object."""
        settings = dict(self.settings)
        holder = next((name for name in settings if _has_parameters(settings[name])), None)
        with blamed(self.name):
            for name, value in values.items():
                if holder and not isinstance(settings.get(name), Tune) and name != "id":
                    from sklearn.base import clone

                    settings[holder] = clone(settings[holder]).set_params(**{name: value})
                else:
                    settings[name] = self.declaration.checked(name, value)
            if not isinstance(settings["skip"], Tune):
                check_flag(settings["skip"], arg="skip")
            if settings["id"] is not None:
                check_label(settings["id"], arg="id")
        return replace(self, settings=settings)

    def may_rewrite(self, name: str, data: Data) -> bool:
        """Whether the step could change a column of `data`, whatever happens to the others."""
        if name in self.settings and name not in self.declaration.signature.parameters:
            return True
        return self.declaration.rewrites and name in select(self.selectors, data, strict=False)

    def train(self, data: Data) -> tuple[Trained, Data]:
        """Learn from training rows, and give them as the next step sees them."""
        with blamed(self.name):
            names = select(self.selectors, data)
            check_types(self.declaration.takes, names, data)
            for name in names if self.declaration.takes == "nominal" else ():
                check_text(data[name], name)
            learned = self._learn(names, data)
            written = learned.written
            widens = any(type(data[name]) is SparseColumn for name in names)
            if (
                not learned.sparse
                and learned.parts
                and (widens or "keep_original_cols" in self.settings)
            ):
                check_size(len(written), len(data), "This step's result", "Choose fewer columns")
            if (keeping := self.settings.get("keep_original_cols")) is not None:
                learned.check_names(data, keeping=keeping)
                used = [n for part in learned.parts for n in part.reads if n not in part.writes]
                learned = learned if keeping else replace(learned, removes=used)
            role = (self.settings.get("role") or PREDICTOR,)
            roles = {**data.roles, **{name: role for name in written if name not in data.columns}}
            if not self.settings.get("role"):
                roles |= {new: data.roles[old] for old, new in learned.renames.items()}
            revealing = learned.revealing(data)
            data = learned.apply(data)
            data = replace(data, revealing=data.revealing | revealing)
            catchalls = data.catchalls.union(learned.catchalls)
            data = replace(data, roles=roles, catchalls=catchalls).settle(written)
            if not len(data := data.take(learned.rows(data)) if learned.rows else data):
                raise DataError("No training row is left.\nChoose other columns or settings.")
        predictors = frozenset(name for name in written if PREDICTOR in roles[name])
        takes, rescales = self.declaration.takes, self.declaration.rescales
        depends, learned = learned.depends or self.depends, replace(learned, training=None)
        return Trained(self.card, takes, rescales, depends, (*names,), learned, predictors), data

    def _learn(self, names: list[str], data: Data) -> Learned:
        settings = dict(self.settings)
        leading = []
        for name, parameter in list(self.declaration.signature.parameters.items())[1:]:
            if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
                leading.append(settings.pop(name))
            elif parameter.kind is parameter.VAR_POSITIONAL:  # a setting, if it carries a check
                leading += settings.pop(name, ())
        return self.declaration.learn(data, *leading, *names, **settings)


def train_steps(steps: Sequence[Step], data: Data, seed: int) -> tuple[list[Trained], Data]:
    """Each step as learned from what the one before left, and what the last one leaves."""
    data, done = data.settle(data.columns), []
    for position, step in enumerate(steps):
        trained, data = step.train(replace(data, seed=seed + position))
        done.append(trained)
    return done, data


@dataclass(frozen=True, eq=False, repr=False)
class StepList(Chainable):
    """The part of a `Recipe` that steps and roles change. `inputs` holds no rows."""

    inputs: Data
    steps: tuple[Step, ...]

    def with_step(self, step: Step) -> Self:
        """With one more step, whose id by default is its type and number."""
        id = step.settings["id"] or f"{step.name.removeprefix('step_')}_{len(self.steps) + 1}"
        if any(other.settings["id"] == id for other in self.steps):
            raise ArgumentError(f"Two steps have the id {id!r}. Give each its own.")
        return replace(self, steps=(*self.steps, step.update({"id": id})))

    def tunable(self) -> dict[str, tuple[str, str]]:
        """The step and the argument of each `tune()`, by its id."""
        return {id: (self.steps[i].name, arg) for id, (i, arg) in self._placeholders().items()}

    def update(self, /, **values: object) -> Self:
        """With a value in place of each `tune()` whose id is given."""
        found, steps = self._placeholders(), list(self.steps)
        for id, value in values.items():
            if id not in found:
                raise ArgumentError(
                    f"The recipe has no tune() with the id {id!r}.\n"
                    f"{suggest(id, found)}Its ids are: {preview(found, 20) or 'none'}."
                )
            position, arg = found[id]
            steps[position] = steps[position].update({arg: value})
        return replace(self, steps=tuple(steps))

    def _placeholders(self) -> dict[str, tuple[int, str]]:
        found: dict[str, tuple[int, str]] = {}
        for position, step in enumerate(self.steps):
            for arg, mark in step.placeholders().items():
                if (id := mark.id or arg) in found:
                    raise ArgumentError(
                        f"{self.steps[found[id][0]].name}() and {step.name}() both have a tune() "
                        f'with the id {id!r}.\nGive each its own, as in {arg}=rs.tune("{arg}_2").'
                    )
                found[id] = position, arg
        return found


def _setting(value: object) -> str:
    if isinstance(value, Selector):
        return value.text
    if isinstance(value, dict):
        return reprlib.repr(value)
    return f"{value:g}" if isinstance(value, float) else shown(value)


def _has_parameters(value: object) -> bool:
    return hasattr(type(value), "get_params")
