"""The arguments of ranger and rpart, checked."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import (
    check_choice,
    check_count,
    check_flag,
    plural,
    preview,
    shown,
    suggest,
)
from resamplr.core.data.levels import label_text
from resamplr.core.errors import ArgumentError
from resamplr.models.sample import Sample
from resamplr.models.spec import Spec, check_positive

Checks: TypeAlias = Mapping[str, Callable[..., Any]]
Amounts: TypeAlias = tuple[float, ...] | dict[str, float]

_whole = partial(check_count, minimum=0)


def _listed(value: object) -> list[Any]:
    return list(value) if isinstance(value, Collection) and not isinstance(value, str) else [value]


def _amounts(value: object, *, arg: str, maximum: float = np.inf) -> Amounts:
    """Positive numbers, as a tuple or by class."""
    check = partial(check_positive, arg=arg, maximum=maximum)
    if isinstance(value, Mapping):
        return {label_text(label): check(amount) for label, amount in value.items()}
    return tuple(map(check, _listed(value)))


def _factor_rule(value: object, *, arg: str) -> str:
    if isinstance(value, bool):
        return "order" if value else "ignore"
    return check_choice(value, ("order", "partition", "ignore"), arg=arg)


def _importance(value: object, *, arg: str) -> str:
    if isinstance(value, bool):  # as randomForest takes it
        return "permutation" if value else "impurity"
    return check_choice(value, ("none", "impurity", "permutation"), arg=arg)


def _parms(value: object, *, arg: str) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ArgumentError(
            f'`{arg}` must be a dict such as {{"split": "information"}}, not {shown(value)}.'
        )
    checks: Checks = {
        "split": partial(check_choice, choices=("gini", "information")),
        "prior": _amounts,
    }
    return {k: checks[check_choice(k, checks, arg=arg)](v, arg=k) for k, v in value.items()}


def _unused(value: object, *, arg: str) -> None:
    """For what R needs in order to keep or print something, and changes no prediction."""


RANGER: Checks = {
    "importance": _importance,
    "max_depth": _whole,
    "min_bucket": _whole,
    "replace": check_flag,
    "sample_fraction": partial(_amounts, maximum=1),
    "num_threads": _whole,
    "seed": _whole,
    "splitrule": partial(check_choice, choices=("variance", "gini", "extratrees")),
    "num_random_splits": check_count,
    "class_weights": _amounts,
    "always_split_variables": lambda value, arg: _listed(value),
    "respect_unordered_factors": _factor_rule,
    "scale_permutation_importance": check_flag,
    **dict.fromkeys(
        ("keep_inbag", "oob_error", "probability", "quantreg", "save_memory", "verbose"), _unused
    ),
}
RPART: Checks = {
    "minbucket": _whole,
    "parms": _parms,
    **dict.fromkeys(("maxcompete", "model", "xval"), _unused),
}
BAGGING: Checks = {"times": check_count, "num_threads": _whole, **RPART}
_MAIN_ARGUMENTS = {
    "cp": "cost_complexity",
    "maxdepth": "tree_depth",
    **dict.fromkeys(("min_node_size", "minsplit", "nodesize"), "min_n"),
    **dict.fromkeys(("ntree", "num_trees"), "trees"),
}


def options_of(model: Spec, checks: Checks) -> dict[str, Any]:
    """The engine's arguments, without those that are None."""
    for name in model.engine_args:
        if hasattr(model, main := _MAIN_ARGUMENTS.get(name, "")):
            raise ArgumentError(f"`{name}` is the model's `{main}`.\nWrite set_args({main}=...).")
        if name not in checks:
            theirs = any(engine.name == "sklearn" for engine in model.engines())
            raise ArgumentError(
                f"The engine {model.engine_spec().name!r} has no argument `{name}`.\n"
                f"{suggest(name, checks)}Its arguments are: {preview(checks, 30)}."
                + ' For those of scikit-learn, write set_engine("sklearn").'
                * theirs
            )
    return {k: checks[k](v, arg=k) for k, v in model.engine_args.items() if v is not None}


def by_class(amounts: Amounts, sample: Sample, arg: str) -> Floats:
    """An amount for each class, from a list in the order of the levels or a dict by their names."""
    levels, name = sample.outcome.levels, sample.outcome.name
    if not levels:
        raise ArgumentError(f"`{arg}` is given by class, but {name} holds numbers.")
    if len(amounts) != len(levels):
        raise ArgumentError(
            f"`{arg}` has {plural(len(amounts), 'value')}, but the classes of {name} are "
            f"{preview(levels)}.\nGive one for each."
        )
    if isinstance(amounts, Mapping):
        named = {check_choice(label, levels, arg=arg): amounts[label] for label in amounts}
        amounts = tuple(named[level] for level in levels)
    return np.array(amounts, dtype=float)
