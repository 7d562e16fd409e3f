"""What every public object shares: verbs as methods, `pipe`, and a printout."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Concatenate, Self, cast

from resamplr.core.checks import F, P, R
from resamplr.core.interface.name_hints import instead_of
from resamplr.core.interface.printing import Summary


class Chainable:
    """The base of public objects. A subclass is a frozen dataclass that defines `_summary`."""

    def _summary(self) -> Summary:
        return Summary(type(self).__name__)

    def pipe(
        self, function: Callable[Concatenate[Self, P], R], /, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        """Call `function` with this object first."""
        return function(self, *args, **kwargs)

    if not TYPE_CHECKING:  # which would otherwise accept any name

        def __getattr__(self, name: str) -> object:
            if advice := instead_of(name):
                message = f"{type(self).__name__} has no attribute {name!r}.\n{advice}"
                raise AttributeError(message, name=name, obj=self)
            return object.__getattribute__(self, name)  # Python's own error, or a property's

    def __repr__(self) -> str:
        return self._summary().text()

    def _repr_html_(self) -> str:
        return self._summary().html()

    def _repr_markdown_(self) -> str:
        return self._summary().markdown()


class _Chained:
    def __init__(self, find: Callable[[], Callable[..., Any]]) -> None:
        self.find = find

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self.find().__get__(instance, owner)


def chained(find: Callable[[], F]) -> F:
    """Bind a verb of a higher layer as a method, without importing it until it is used.

    In a class body: ``fit_resamples = chained(lambda: resamplr.fit_resamples)``.
    """
    return cast(F, _Chained(find))
