"""From a fit to a flat list of values, in which each refers only to those before it."""

import dataclasses
import datetime as dt
import inspect
import math
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from types import FunctionType
from typing import Any, NoReturn

import numpy as np

from resamplr.core.arrays import Array
from resamplr.core.checks import shown
from resamplr.core.data.tables import Table
from resamplr.core.errors import StorageError
from resamplr.formula.functions.registry import Function, Stage
from resamplr.storage.format import libraries, own_code
from resamplr.storage.format.archive import Json, write_array
from resamplr.storage.format.catalogue import Entry, catalogue, fields_of, parameters_of, place_of
from resamplr.storage.format.reading import CONTAINERS, DEEPEST, library_function

_EXTENSIONS = {"array": "npy", "skops": "skops", "xgboost": "ubj", "lightgbm": "txt"}
_AS_TEXT = 'Write a step\'s expression as text, such as "log(x)", or as a function with a name.'


class Writer:
    """Gathers the `values` and the `members` of one file, of a fit to `n` rows.

    `rows` says which training rows they hold, `needs` names the user's code that they use, and
    `passed` that part of it which `load` will have to be given.
    """

    def __init__(self, n: int | None) -> None:
        self.n = n
        self.values: list[Json] = []
        self.members: dict[str, bytes] = {}
        self.rows: dict[str, None] = {}
        self.needs: dict[str, None] = {}
        self.passed: dict[str, None] = {}
        self.libraries = {"numpy"}
        self._classes = {entry.at: entry for entry in catalogue().classes.values()}
        self._stages = {entry.replay: entry for entry in catalogue().stages.values()}
        self._seen: dict[int, tuple[object, Json]] = {}  # holding a value keeps its id its own
        self._depth = 0

    def add(self, value: object) -> Json:
        """A value that JSON has, as it is; or else its position among the `values`, in a list."""
        if value is None or type(value) in (bool, int, str):
            return value
        if type(value) is float and math.isfinite(value):
            return value
        if id(value) not in self._seen:
            self._depth += 1
            if self._depth > DEEPEST:
                _refuse(f"values inside one another more than {DEEPEST} deep", "")
            self.values.append(self._describe(value))
            self._seen[id(value)] = value, [len(self.values) - 1]
            self._depth -= 1
        return self._seen[id(value)][1]

    def _all(self, values: Iterable[object]) -> list[Json]:
        return [self.add(value) for value in values]

    def _named(self, values: Mapping[str, object]) -> dict[str, Json]:
        return {name: self.add(value) for name, value in values.items()}

    def _member(self, type: str, content: bytes) -> Json:
        name = f"parts/{len(self.members)}.{_EXTENSIONS[type]}"
        self.members[name] = content
        return {"type": type, "part": name}

    def _describe(self, value: Any) -> Json:
        kind = type(value)
        if kind in CONTAINERS.values():
            items = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
            return {"type": kind.__name__, "items": self._all(items)}
        if kind is float:
            return {"type": "float", "text": str(value)}
        if kind is Stage:
            return self._stage(value)
        if kind is Table:
            return self._table(value)
        if own_code.is_ours(kind):
            return self._object(value.butcher() if hasattr(kind, "butcher") else value)
        if kind is np.ndarray:
            return self._array(value)
        if isinstance(value, np.generic):
            return {"type": "scalar", "dtype": value.dtype.str, "value": self.add(value.item())}
        if format := libraries.format_of(value):
            return self._library(format, value)
        if isinstance(value, Mapping):
            items = [self._function(k) if type(v) is Function else v for k, v in value.items()]
            return {"type": "dict", "keys": self._all(value), "items": self._all(items)}
        if kind in (range, slice):
            return {
                "type": kind.__name__,
                "items": self._all([value.start, value.stop, value.step]),
            }
        if kind is dt.timezone:
            return {"type": "offset", "seconds": value.utcoffset(None).total_seconds()}
        if kind is partial:
            held = [value.func, value.args, value.keywords]
            return {"type": "partial", "items": self._all(held)}
        if kind.__module__.startswith("scipy.sparse."):
            return self._sparse(value)
        if inspect.isroutine(value) or isinstance(value, type | np.ufunc):
            return self._code(value)
        return self._instance(value)

    def _array(self, array: Array) -> Json:
        if array.dtype.hasobject:
            return {"type": "objects", "shape": array.shape, "items": self._all(array.flat)}
        return self._member("array", write_array(array))

    def _sparse(self, matrix: Any) -> Json:
        layout = "csc" if matrix.format == "csc" else "csr"
        held = matrix.asformat(layout)
        return {
            "type": "sparse",
            "layout": f"{layout}_{type(matrix).__name__.rpartition('_')[2]}",
            "shape": [int(size) for size in matrix.shape],
            "items": self._all([held.data, held.indices, held.indptr]),
        }

    def _table(self, table: Table) -> Json:
        columns = {name: table.column(name) for name in table.names}
        self.rows.setdefault("the table that it was fitted to")
        return {"type": "table", "backend": table.backend, "fields": self._named(columns)}

    def _object(self, value: object) -> Json:
        kind: type = type(value)
        if (entry := self._classes.get(place_of(kind))) is None:
            _refuse(f"resamplr's {kind.__name__}, which has no stored form", "")
        text = {"text": str.__str__(value)} if isinstance(value, str) else {}
        fields = {name: getattr(value, name) for name in fields_of(kind) if name not in text} | text
        return {"type": "object", "name": entry.name, "fields": self._fields(entry, fields)}

    def _stage(self, stage: Stage) -> Json:
        if (entry := self._stages.get(stage.replay)) is None:
            _refuse(f"the stage {stage.replay}, which has no stored form", "")
        names = parameters_of(entry.as_stage())[: len(stage.state)]
        fields = self._fields(entry, dict(zip(names, stage.state, strict=True)))
        return {
            "type": "stage",
            "name": entry.name,
            "fields": fields,
            "reach": self.add(stage.reach),
        }

    def _fields(self, entry: Entry, fields: Mapping[str, object]) -> dict[str, Json]:
        self.rows |= {text: None for name, text in entry.rows.items() if fields[name] is not None}
        return self._named({**fields, **dict.fromkeys(entry.omitted)})

    def _library(self, format: str, value: object) -> Json:
        self.libraries |= {format, libraries.library_of(value)}
        if format != "skops":
            return self._member(format, libraries.write_booster(value))
        try:
            content, taken, with_rows, untrusted = libraries.write_estimator(value, self.n)
        except Exception as error:
            _refuse(f"a {type(value).__name__} that skops cannot store ({error})", "")
        self.rows |= {f"what {name} keeps of the rows": None for name in with_rows}
        self.passed |= dict.fromkeys(untrusted)
        return {"items": self._all(taken), **self._member(format, content)}

    def _function(self, name: str) -> object:
        """Stands for the `Function` that formulas know by this name."""
        self.needs.setdefault(name)
        self.values.append({"type": "formula_function", "name": name})
        mark = object()
        self._seen[id(mark)] = mark, [len(self.values) - 1]
        return mark

    def _code(self, code: Any) -> Json:
        name = getattr(code, "__name__", "")
        for library in ("str", "numpy", "scipy.special"):
            if library_function(library, name) is code:
                return {"type": "library_function", "module": library, "name": name}
        if inspect.ismethod(code) and own_code.method_of(code.__self__, name) == code:
            return {"type": "method", "name": name, "items": [self.add(code.__self__)]}
        if own_code.is_ours(code) or inspect.ismethod(code):
            _refuse(f"the function {code.__qualname__}, which has no stored form", _AS_TEXT)
        module = own_code.module_of(code)
        found = own_code.find(module, name, ()) is code
        if not found and isinstance(code, FunctionType) and (made := own_code.maker_of(code)):
            is_declared = made[0] in own_code.registered()
            if is_declared or code.__closure__:
                return self._closure(code, *made)
        if not name.isidentifier():
            _refuse("a lambda, which has no name to be stored by", _AS_TEXT)
        self.needs.setdefault(name)
        if not found:
            self.passed.setdefault(name)
        return {"type": "own", "module": module, "name": name}

    def _closure(self, function: FunctionType, maker: FunctionType, position: int) -> Json:
        values = own_code.enclosed(function)
        self._note_columns(maker.__name__, [*values.values(), *(function.__defaults__ or ())])
        return {
            "type": "closure",
            "position": position,
            "items": self._all([maker, function.__defaults__, function.__kwdefaults__]),
            "fields": self._named(values),
        }

    def _instance(self, value: Any) -> Json:
        kind = type(value)
        is_users = own_code.is_users(kind) or kind in own_code.registered()
        if not (is_users or hasattr(kind, "get_params")):
            _refuse(f"{shown(value)}, of {kind.__module__}'s type {kind.__name__}", _AS_TEXT)
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            fields = value._asdict()  # type: ignore[attr-defined]
        elif kind.__new__ is not object.__new__ or not hasattr(value, "__dict__"):
            _refuse(f"a {kind.__name__}, which is not made of plain attributes", "")
        elif dataclasses.is_dataclass(kind) and kind.__dataclass_params__.frozen:  # type: ignore[attr-defined]
            fields = {name: getattr(value, name) for name in fields_of(kind)} | vars(value)
        else:
            fields = vars(value)
        self._note_columns(kind.__name__, fields.values())
        return {"type": "instance", "items": [self.add(kind)], "fields": self._named(fields)}

    def _note_columns(self, owner: str, values: Collection[Any]) -> None:
        if libraries.has_each_row(values, self.n):
            self.rows.setdefault(f"a value for each training row, which {owner} keeps")


def _refuse(what: str, fix: str) -> NoReturn:
    raise StorageError(
        f"The fit cannot be saved, because it holds {what}.\n"
        + (fix or "Keep it with pickle, and load that only where you trust the file.")
    )
