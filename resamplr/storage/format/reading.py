"""From a file's list of values back to a fit."""

import dataclasses
import datetime as dt
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from resamplr.core.data.frames import make_frame
from resamplr.core.data.tables import Table
from resamplr.core.errors import StorageError
from resamplr.formula.functions.registry import Stage, users_functions
from resamplr.models.spec import Spec
from resamplr.storage.format import libraries, own_code
from resamplr.storage.format.archive import Archive, Damaged, Json, check_bytes, read_array
from resamplr.storage.format.catalogue import (
    Entry,
    Unknown,
    catalogue,
    defaults_of,
    fields_of,
    parameters_of,
    rebuilt,
)

CONTAINERS: dict[str, type] = {"tuple": tuple, "list": list, "set": set, "frozenset": frozenset}
DEEPEST = 150

_LARGEST_KEY = 10_000
_SPARSE = ("csr_array", "csc_array", "csr_matrix", "csc_matrix")
_OF_TEXT = ("casefold", "lower", "upper", "title", "strip", "split", "isalpha", "isalnum")


def library_function(module: str, name: str) -> Callable[..., Any] | None:
    """One of the functions that need no leave from the user: a ufunc, or a method of text."""
    if module == "str":
        return getattr(str, name) if name in _OF_TEXT else None
    found = vars(import_module(module)).get(name) if module in ("numpy", "scipy.special") else None
    return found if isinstance(found, np.ufunc) else None


class Reader:
    """Builds a file's values in order. `given` holds the code that the user passed to `load`."""

    def __init__(self, archive: Archive, given: Sequence[object]) -> None:
        self.archive, self.given = archive, given
        self.values: list[Any] = []
        self._depths: list[int] = []
        self._sizes: list[int] = []  # with a shared value counted wherever it is used

    def read(self, records: list[Json]) -> Any:
        """The last value, which holds the others."""
        for record in records:
            self._measure(record)
        for record in records:
            items = [self._value(item) for item in record.get("items", ())]
            fields = {name: self._value(item) for name, item in record.get("fields", {}).items()}
            self.values.append(self._build(record, items, fields))
        return self.values[-1]

    def _measure(self, record: Json) -> None:
        keys = record.get("items" if "set" in record["type"] else "keys", ())
        held = [
            *record.get("keys", ()),
            *record.get("items", ()),
            *record.get("fields", {}).values(),
        ]
        inner = [item[0] for item in held if type(item) is list]
        if not all(type(at) is int and 0 <= at < len(self._sizes) for at in inner):
            raise Damaged("a value in it refers to one that is not there")
        self._depths.append(1 + max((self._depths[at] for at in inner), default=0))
        self._sizes.append(len(held) + sum(self._sizes[at] for at in inner))
        if self._depths[-1] > DEEPEST or any(
            self._sizes[key[0]] > _LARGEST_KEY for key in keys if type(key) is list
        ):
            raise Damaged("its values are nested too deeply")
        check_bytes(self._sizes[-1])

    def _value(self, item: Json) -> Any:
        return self.values[item[0]] if type(item) is list else item

    def _build(self, record: Json, items: list[Any], fields: dict[str, Any]) -> object:
        match kind := record["type"]:
            case "tuple" | "list" | "set" | "frozenset":
                return CONTAINERS[kind](items)
            case "dict":
                return dict(zip(map(self._value, record["keys"]), items, strict=True))
            case "float":
                return float(record["text"])
            case "range":
                return range(*items)
            case "slice":
                return slice(*items)
            case "offset":
                return dt.timezone(dt.timedelta(seconds=record["seconds"]))
            case "scalar":
                return _scalar(np.dtype(record["dtype"]), self._value(record["value"]))
            case "array":
                return read_array(self.archive.read(record["part"]))
            case "objects":
                return np.fromiter(items, object, len(items)).reshape(record["shape"])
            case "sparse":
                return _sparse(record["layout"], record["shape"], items)
            case "table":
                return Table(make_frame(fields, record["backend"]), record["backend"])
            case "object":
                entry = _entry(catalogue().classes, record["name"])
                known = fields_of(entry.as_class())
                return _object(entry.as_class(), entry.migrated(fields, known))
            case "stage":
                entry = _entry(catalogue().stages, record["name"])
                return Stage(entry.replay, state_of(entry, fields), self._value(record["reach"]))
            case "xgboost" | "lightgbm":
                return libraries.read_booster(kind, self.archive.read(record["part"]))
            case "skops":
                content = self.archive.read(record["part"])
                return libraries.read_estimator(content, items, self.given)
        return self._code(record, items, fields)

    def _code(self, record: Json, items: list[Any], fields: dict[str, Any]) -> object:
        name, module = record.get("name"), record.get("module")
        match record["type"]:
            case "library_function":
                if (function := library_function(module, name)) is None:
                    raise Unknown(f"the function {module[:80]}.{name[:80]}")
                return function
            case "formula_function":
                if name not in users_functions():
                    raise StorageError(
                        f"The fit's formula calls {name[:80]}(), which is stored by name only.\n"
                        "Define it with formula_function() before you call load()."
                    )
                return users_functions()[name]
            case "own":
                if (found := own_code.find(module, name, self.given)) is None:
                    raise own_code.undefined(name, module)
                return found
            case "closure":
                made = own_code.remade(items[0], record["position"], fields)
                made.__defaults__, made.__kwdefaults__ = items[1:]
                return made
            case "method":
                if (method := own_code.method_of(items[0], name)) is None:
                    raise own_code.undefined(name, f"the class {type(items[0]).__name__}")
                return method
            case "partial":
                return partial(items[0], *items[1], **items[2])
            case "instance":
                return _instance(items[0], fields)
        raise Unknown(f"a value of the type {record['type'][:80]!r}")


def _entry(entries: dict[str, Entry], name: str) -> Entry:
    if name not in entries:
        raise Unknown(repr(name[:80]))
    return entries[name]


def _scalar(dtype: np.dtype, value: object) -> object:
    if dtype.kind not in "biufUMm" or isinstance(value, list | tuple | range):
        raise Damaged("a number in it is of no plain type")
    return np.array(value, str if dtype.kind == "U" else dtype)[()]


def _sparse(layout: str, shape: list[int], arrays: list[Any]) -> object:
    from scipy import sparse

    if layout not in _SPARSE or not all(isinstance(array, np.ndarray) for array in arrays):
        raise Damaged("a sparse matrix in it has no known layout")
    matrix = getattr(sparse, layout)(tuple(arrays), shape=tuple(shape))
    matrix.check_format()
    return matrix


def state_of(entry: Entry, stored: dict[str, Any]) -> tuple[Any, ...]:
    """A stage's state, in the order of today's parameters."""
    known = parameters_of(entry.as_stage())
    fields = entry.migrated(stored, known)
    if lacking := [name for name in known[: len(fields)] if name not in fields]:
        raise Damaged(f"{entry.name} lacks its {lacking[0]}")
    return tuple(fields[name] for name in known[: len(fields)])


def completed(kind: type, fields: dict[str, Any]) -> dict[str, Any]:
    """The stored fields, and the defaults of those that the class has gained since."""
    fields = defaults_of(kind) | fields
    if lacking := [name for name in fields_of(kind) if name not in fields]:
        raise Damaged(f"{kind.__name__} lacks its {lacking[0]}")
    return fields


def _object(kind: type, fields: dict[str, Any]) -> object:
    made = rebuilt(kind, completed(kind, fields))
    if isinstance(made, Spec) and made.engine not in (None, *(e.name for e in made.engines())):
        raise StorageError(
            f"The fit's engine is {str(made.engine)[:80]!r}, which is stored by name only.\n"
            "Define it with add_engine() before you call load()."
        )
    return made


def _instance(kind: type, fields: dict[str, Any]) -> object:
    """An object of a user's class."""
    if not isinstance(kind, type) or own_code.is_ours(kind):
        raise Damaged("an object in it has no class")
    if not (dataclasses.is_dataclass(kind) or issubclass(kind, tuple)):
        return rebuilt(kind, fields)
    try:
        return _object(kind, fields)
    except Damaged as error:
        raise StorageError(
            f"Your class has changed since the fit was saved: the stored {error}.\n"
            "Define it as it was, give the new field a default, or fit again."
        ) from None
