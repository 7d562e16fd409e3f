"""Reading catalogue.toml, which lists all of resamplr that a file may name."""

import dataclasses
import inspect
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module, resources
from typing import Any

from resamplr.formula.functions.registry import REPLAYS


class Unknown(Exception):
    """A file holds a name that this release does not have. The text says which."""


@dataclass(frozen=True)
class Entry:
    """A stored class or stage. catalogue.toml says what the fields mean."""

    name: str
    at: str
    renamed: Mapping[str, str] = field(default_factory=dict)
    dropped: Sequence[str] = ()
    added: Mapping[str, Any] = field(default_factory=dict)
    omitted: Sequence[str] = ()
    upgrade: str | None = None
    rows: Mapping[str, str] = field(default_factory=dict)

    @property
    def replay(self) -> str:
        """What a `Stage` calls this stage today."""
        return ".".join(self.at.split(".")[-2:])

    def as_class(self) -> type:
        """The class that it names."""
        return _imported(self.at)

    def as_stage(self) -> Callable[..., Any]:
        """The function that it names."""
        import_module(f"resamplr.{self.at.rpartition('.')[0]}")
        return REPLAYS[self.replay]

    def migrated(self, stored: Mapping[str, Any], known: Iterable[str]) -> dict[str, Any]:
        """The fields of a file from any release, under the names that are `known` today."""
        kept = {self.renamed.get(k, k): v for k, v in stored.items() if k not in self.dropped}
        fields = {**self.added, **(_imported(self.upgrade)(kept) if self.upgrade else kept)}
        if strange := fields.keys() - set(known):
            raise Unknown(f"the field {min(strange)[:80]!r} of {self.name}")
        return fields


@dataclass(frozen=True)
class Catalogue:
    """The entries by their stored names, and what is known of other libraries' objects."""

    classes: dict[str, Entry]
    stages: dict[str, Entry]
    trusted: frozenset[str]
    row_attributes: frozenset[str]


@cache
def catalogue() -> Catalogue:
    """The table, read once."""
    table = tomllib.loads((resources.files(__package__) / "catalogue.toml").read_text("utf-8"))
    classes, stages = (
        {
            name: Entry(name, line) if isinstance(line, str) else Entry(name, **line)
            for name, line in table[section].items()
        }
        for section in ("classes", "stages")
    )
    others = table["libraries"]
    trusted = (f"{module}.{n}" for module, names in others["trusted"].items() for n in names)
    return Catalogue(classes, stages, frozenset(trusted), frozenset(others["rows"]))


def place_of(kind: type) -> str:
    """Where one of our classes is today, as the catalogue writes it."""
    return f"{kind.__module__.removeprefix('resamplr.')}.{kind.__qualname__}"


def _imported(at: str) -> Any:
    module, _, name = at.rpartition(".")
    return getattr(import_module(f"resamplr.{module}"), name)


@cache
def fields_of(kind: type) -> tuple[str, ...]:
    """The fields of a dataclass or a named tuple. A kind of text has its `text` too."""
    if dataclasses.is_dataclass(kind):
        return tuple(item.name for item in dataclasses.fields(kind))
    return ("text", *kind.__annotations__) if issubclass(kind, str) else kind._fields  # type: ignore[attr-defined]


def defaults_of(kind: type) -> dict[str, Any]:
    """The values of the fields that a class does not have to be given."""
    if not dataclasses.is_dataclass(kind):
        return dict(getattr(kind, "_field_defaults", {}))
    return {
        item.name: item.default_factory() if callable(item.default_factory) else item.default
        for item in dataclasses.fields(kind)
        if callable(item.default_factory) or item.default is not dataclasses.MISSING
    }


@cache
def parameters_of(replay: Callable[..., Any]) -> tuple[str, ...]:
    """A stage's parameters. The first of them take its state."""
    found = inspect.signature(replay).parameters.values()
    return tuple(item.name for item in found if item.kind <= item.POSITIONAL_OR_KEYWORD)


def rebuilt(kind: type, fields: dict[str, Any]) -> object:
    """An object with these fields. None of its class's own code runs."""
    if issubclass(kind, tuple):
        return tuple.__new__(kind, [fields[name] for name in fields_of(kind)])
    made = str.__new__(kind, fields.pop("text")) if issubclass(kind, str) else object.__new__(kind)
    vars(made).update(fields)
    return made
