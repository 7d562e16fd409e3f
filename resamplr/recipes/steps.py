"""Declaring a step, and one use of it in a recipe."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, get_type_hints

from resamplr.core.checks import check_flag, shown, verb
from resamplr.core.data.untidy import check_text, describe_text
from resamplr.core.errors import ArgumentError, DataError, ResamplrError
from resamplr.core.interface.placeholder import Tune
from resamplr.core.streams import stream_for
from resamplr.recipes.arguments import check_label, check_of
from resamplr.recipes.data import PREDICTOR, Data
from resamplr.recipes.learned import Depends, Learned
from resamplr.recipes.selectors import TYPES, Selector, as_selectors, select

if TYPE_CHECKING:
    from resamplr.recipes.specification import Recipe

P = ParamSpec("P")

_TAKES = {
    "numeric": (
        TYPES["numeric"],
        "numbers",
        "Choose all_numeric_predictors(), or put step_dummy() first.",
    ),
    "nominal": (
        TYPES["nominal"],
        "text or categories",
        'Choose all_nominal_predictors(), or convert it: step_mutate(x="factor(x)").',
    ),
    "date": (("date", "datetime"), "dates", 'Convert it first, as in step_mutate(x="as.Date(x)").'),
}


@dataclass(frozen=True, eq=False)
class Declaration:
    """A step's function of training rows, with what `declare` was told about it."""

    learn: Callable[..., Learned]
    takes: str | None
    depends: Depends
    rewrites: bool
    rescales: bool
    signature: inspect.Signature

    def checked(self, name: str, value: Any) -> Any:
        """An argument's value, once it has passed its check."""
        parameter = self.signature.parameters.get(name)
        if parameter is None or isinstance(value, Tune) or value is parameter.default:
            return value
        check = check_of(parameter.annotation)
        return check(value, arg=name) if check else value


def declare(
    takes: str | None = None,
    *,
    depends: Depends = "rows",
    rewrites: bool = True,
    rescales: bool = False,
) -> Callable[
    [Callable[Concatenate[Data, P], Learned]], Callable[Concatenate["Recipe", P], "Recipe"]
]:
    """Turn a function that learns from training rows into the verb that adds it to a recipe.

    The function has the verb's signature, but gets `Data` for the recipe and names for selectors.
    The arguments `skip`, `id`, `role` and `keep_original_cols` are acted on for it.

    Parameters
    ----------
    takes : {"numeric", "nominal", "date"}, optional
        The type that the chosen columns must have.
    depends : str, default "rows"
        See `Depends`. It decides how much work splits can share.
    rewrites : bool, default True
        Whether the values of a chosen column may change.
    rescales : bool, default False
        Whether it only changes a column's scale. An outcome is then scored on that scale, `skip`
        or not.
    """

    def make_verb(learn: Callable[..., Learned]) -> Any:
        signature = inspect.signature(learn)
        hints = get_type_hints(learn)  # without the checks, which would clutter help()
        first, *rest = (
            item.replace(annotation=hints.get(name, item.annotation))
            for name, item in signature.parameters.items()
        )

        def add(recipe: Any, /, *args: Any, **kwargs: Any) -> Any:
            bound = signature.bind(recipe, *args, **kwargs)
            bound.apply_defaults()
            if not hasattr(type(recipe), "with_step"):
                raise ArgumentError(
                    f"{learn.__name__}() needs an unprepared recipe first, not {shown(recipe)}.\n"
                    'Start from rs.recipe("y ~ .", data).'
                )
            step = Step.of_call(public, bound)
            step.take_draws()
            return recipe.with_step(step)

        functools.update_wrapper(add, learn)
        add.__dict__.update(
            declaration=Declaration(learn, takes, depends, rewrites, rescales, signature),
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

    verb: Any
    selectors: tuple[Selector, ...]
    settings: Mapping[str, Any]

    @classmethod
    def of_call(cls, public: Any, bound: inspect.BoundArguments) -> "Step":
        """From the arguments that a step's verb was called with."""
        columns: tuple[Any, ...] = ()
        settings: dict[str, Any] = {}
        for name, parameter in list(bound.signature.parameters.items())[1:]:
            value = bound.arguments[name]
            if parameter.kind is parameter.VAR_POSITIONAL:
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

    def take_draws(self) -> None:
        """Pass over what R draws for a new step: a seed up to 10^5, and five marks for an id."""
        stream, own = stream_for(None), self.declaration.signature.parameters
        if "seed" in own and self.settings["seed"] is None:
            stream.skip(100_000, 1)
        if self.settings["id"] is None:
            stream.skip(62, 5)

    def placeholders(self) -> dict[str, Tune]:
        """The arguments that are still `tune()`, those of a scikit-learn object included."""
        found = dict(self.settings)
        for value in filter(_has_parameters, self.settings.values()):
            found = value.get_params() | found
        return {name: value for name, value in found.items() if isinstance(value, Tune)}

    def update(self, values: Mapping[str, Any]) -> "Step":
        """With other values for some arguments, or for parameters of a scikit-learn object."""
        settings = dict(self.settings)
        holder = next((name for name in settings if _has_parameters(settings[name])), None)
        with self.blamed():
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

    def train(self, data: Data) -> tuple["Trained", Data]:
        """Learn from training rows, and give them as the next step sees them."""
        with self.blamed():
            names = select(self.selectors, data)
            self.check_types(names, data)
            for name in names if self.declaration.takes else ():
                check_text(data[name], name)
            learned = self._learn(names, data)
            if (keeping := self.settings.get("keep_original_cols")) is not None:
                learned.check_names(data, keeping=keeping)
                used = [n for part in learned.parts for n in part.reads if n not in part.writes]
                learned = learned if keeping else replace(learned, removes=used)
            written = learned.written
            role = (self.settings.get("role") or PREDICTOR,)
            roles = {**data.roles, **{name: role for name in written if name not in data.columns}}
            catchalls = data.catchalls.union(learned.catchalls)
            data = replace(learned.apply(data), roles=roles, catchalls=catchalls).settle(written)
            if learned.rows and not len(data := data.take(learned.rows(data))):
                raise DataError("No training row is left.\nChoose other columns or settings.")
        predictors = frozenset(name for name in written if PREDICTOR in roles[name])
        return Trained(self, tuple(names), replace(learned, training=None), predictors), data

    def check_types(self, names: Sequence[str], data: Data) -> None:
        """Refuse a column of a type that the step does not take."""
        if self.declaration.takes is None:
            return
        kinds, wanted, fix = _TAKES[self.declaration.takes]
        for name in names:
            column = data.columns.get(name)
            if column is not None and column.kind not in kinds:
                raise DataError(
                    f"It needs {wanted}, but column {name!r} holds {column.holds}.\n"
                    f"{describe_text(column) or fix}"
                )

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Name this step in any error of the block."""
        try:
            yield
        except ResamplrError as error:
            raise type(error)(f"In {self.name}(): {error}") from error.__cause__

    def _learn(self, names: list[str], data: Data) -> Learned:
        settings = dict(self.settings)
        leading = [
            settings.pop(name)
            for name, parameter in list(self.declaration.signature.parameters.items())[1:]
            if parameter.kind is parameter.POSITIONAL_OR_KEYWORD
        ]
        return self.declaration.learn(data, *leading, *names, **settings)


@dataclass(frozen=True, eq=False)
class Trained:
    """A step, the names that it chose, what it learned, and which predictors it writes."""

    step: Step
    names: tuple[str, ...]
    learned: Learned
    predictors: frozenset[str]

    @property
    def depends(self) -> Depends:
        """How much of the result rests on the training rows."""
        return self.learned.depends or self.step.depends


def _has_parameters(value: Any) -> bool:
    return hasattr(type(value), "get_params")
