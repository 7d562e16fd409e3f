"""Handing a search the options that `option_add` stored in a workflow set."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any, cast

from resamplr.core.checks import F, preview, verb
from resamplr.core.errors import ArgumentError
from resamplr.splits.rset import Rset
from resamplr.workflows.sets import OWN_OPTIONS, WorkflowSet


@dataclass(frozen=True)
class ByWorkflow:
    """An option's values by `wflow_id`, and the value for the other workflows."""

    values: Mapping[str | None, Any]
    default: Any = None


def own_option(option: Any, id: str | None) -> Any:
    """One workflow's value of an option."""
    return option.values.get(id, option.default) if isinstance(option, ByWorkflow) else option


def map_option(option: Any, function: Callable[[Any], Any]) -> Any:
    """An option with `function` applied to each workflow's value."""
    if not isinstance(option, ByWorkflow):
        return function(option)
    return ByWorkflow({k: function(v) for k, v in option.values.items()}, function(option.default))


def search_verb(function: F) -> F:
    """`verb`, for a function that takes what it was not given from a set's stored options."""
    parameters, checked = inspect.signature(function).parameters, verb(function)

    @wraps(function)
    def filled(*args: Any, **kwargs: Any) -> Any:
        given = [*args, kwargs.get("preprocessor"), kwargs.get("resamples")]
        stored = next((part.options for part in given if isinstance(part, WorkflowSet)), {})
        names = {name for own in stored.values() for name in own}
        for name in sorted(names & parameters.keys() - kwargs.keys()):
            values: dict[str | None, Any] = {k: o[name] for k, o in stored.items() if name in o}
            if name in OWN_OPTIONS:
                kwargs[name] = ByWorkflow(values, parameters[name].default)
            elif name != "resamples" or not any(isinstance(part, Rset) for part in given):
                kwargs[name] = _shared(name, values)
        return checked(*args, **kwargs)

    return cast(F, filled)


def _shared(name: str, values: Mapping[str | None, Any]) -> Any:
    first, *others = values.values()
    if any(other is not first and repr(other) != repr(first) for other in others) or (
        name == "resamples" and any(other.fingerprint() != first.fingerprint() for other in others)
    ):
        raise ArgumentError(
            f"The workflows {preview(values)} store different `{name}`, but one run compares them "
            f"all.\nStore one for all, or give `{name}` in the call."
        )
    return first
