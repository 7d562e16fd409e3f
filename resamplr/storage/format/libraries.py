"""Other libraries' objects, each in its own format: XGBoost's, LightGBM's, and skops for the rest.

skops is given only what belongs to scikit-learn and its kin. Whatever else an estimator holds is
taken out and stored as any other value is, with a mark in its place.
"""

import inspect
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from typing import Any
from zipfile import ZIP_STORED, ZipFile

import numpy as np

from resamplr.core.checks import import_extra
from resamplr.storage.format.archive import Damaged, Json, check_array, check_bytes, read_json
from resamplr.storage.format.catalogue import catalogue
from resamplr.storage.format.own_code import module_of, undefined

_WITH_ESTIMATORS = ("sklearn", "xgboost", "lightgbm")
_MARK = "\0resamplr:"
_DEEPEST = 200


def library_of(value: object) -> str:
    """The package that defines a function, a class, or any other value's class."""
    code = value if inspect.isroutine(value) or isinstance(value, type) else type(value)
    return module_of(code).partition(".")[0]


def format_of(value: object) -> str | None:
    """Which library's format stores a value, if any."""
    if (library := library_of(value)) in _WITH_ESTIMATORS:
        return library if type(value).__name__ == "Booster" else "skops"
    return "skops" if isinstance(value, np.random.RandomState | np.random.Generator) else None


def write_booster(booster: Any) -> bytes:
    """XGBoost's binary JSON, or LightGBM's text."""
    if library_of(booster) == "xgboost":
        return bytes(booster.save_raw("ubj"))
    return booster.model_to_string().encode()


def read_booster(library: str, content: bytes) -> Any:
    """What `write_booster` wrote."""
    if library == "lightgbm":
        return import_extra("lightgbm", extra="lightgbm").Booster(model_str=content.decode())
    from xgboost import Booster

    return Booster(model_file=bytearray(content))


def _mapped(root: object, change: Callable[[Any], Any]) -> Any:
    """`root`, with `change` applied to all that it holds. What does not change is not copied."""
    done: dict[int, tuple[object, object]] = {}

    def visit(value: object) -> object:
        if id(value) not in done:
            done[id(value)] = value, (changed := change(value))
            held = _held(value) if changed is value else {}
            if changes := {k: new for k, old in held.items() if (new := visit(old)) is not old}:
                done[id(value)] = value, _changed(value, changes)
        return done[id(value)][1]

    return visit(root)


def _held(value: Any) -> dict[Any, object]:
    if isinstance(value, dict):
        return value
    if type(value) in (list, tuple):
        return dict(enumerate(value))
    if isinstance(value, np.ndarray) and value.dtype == object:
        return dict(np.ndenumerate(value))
    is_code = isinstance(value, type) or inspect.isroutine(value)
    return getattr(value, "__dict__", {}) if format_of(value) == "skops" and not is_code else {}


def _changed(value: Any, changes: dict[Any, object]) -> object:
    if isinstance(value, tuple):
        return tuple(changes.get(position, old) for position, old in enumerate(value))
    made = copy(value)
    for key, new in changes.items():
        (made if isinstance(made, dict | list | np.ndarray) else vars(made))[key] = new
    return made


def _stays(value: object) -> bool:
    if library_of(value) in ("builtins", "collections", "numpy"):
        return not inspect.isroutine(value)
    return format_of(value) == "skops"


def has_each_row(values: Iterable[object], n: int | None) -> bool:
    """Whether any of some values is an array with something for each of `n` rows."""
    return any(isinstance(v, np.ndarray) and v.shape[:1] == (n,) for v in values)


def write_estimator(
    estimator: object, n: int | None
) -> tuple[bytes, list[object], list[str], list[str]]:
    """The skops file, what was taken out, the parts made of rows, and the types not trusted."""
    from skops.io import dumps, get_untrusted_types, loads

    taken, with_rows = list[object](), list[str]()

    def marked(value: object) -> object:
        held = getattr(value, "__dict__", {})
        if catalogue().row_attributes & held.keys() or has_each_row(held.values(), n):
            with_rows.append(type(value).__name__)
        if _stays(value):
            return value
        taken.append(value)
        return f"{_MARK}{len(taken) - 1}"

    content = dumps(_mapped(estimator, marked))
    named = get_untrusted_types(data=content)
    loads(content, trusted=named)  # skops writes some objects that it cannot read
    return content, taken, with_rows, [name for name in named if name not in catalogue().trusted]


def read_estimator(content: bytes, taken: Sequence[object], given: Sequence[Any]) -> object:
    """What `write_estimator` wrote, if its types are in the catalogue or `given` by the user."""
    from skops.io import get_untrusted_types, loads

    _check_skops(content)
    named = get_untrusted_types(data=content)
    vouched = {f"{module_of(code)}.{code.__name__}" for code in given}
    for name in set(named) - catalogue().trusted - vouched:
        raise undefined(*name.rpartition(".")[::-2])
    if any(name.startswith("lightgbm.") for name in named):
        import_extra("lightgbm", extra="lightgbm")
    marks = {f"{_MARK}{position}": value for position, value in enumerate(taken)}
    estimator = loads(content, trusted=named)
    return (
        _mapped(estimator, lambda v: marks.get(v, v) if type(v) is str else v)
        if marks
        else estimator
    )


def _check_skops(content: bytes) -> None:
    """A skops file is a zip too. Ours hold only plain arrays, and nothing that inflates."""
    with ZipFile(io.BytesIO(content)) as inner:
        sizes = {info.filename: info.file_size for info in inner.infolist()}
        packed = any(info.compress_type != ZIP_STORED for info in inner.infolist())
        if packed or sum(sizes.values()) > len(content):
            raise Damaged("an estimator in it is compressed twice")
        nodes = list(_nodes(read_json(inner.read("schema.json"), _DEEPEST)))
        if any(node["__loader__"] == "SparseMatrixNode" for node in nodes):
            raise Damaged("an estimator in it is compressed twice")
        check_bytes(sum(sizes[node["file"]] for node in nodes if "file" in node))
        for name in {n["file"] for n in nodes if "file" in n and n["__loader__"] == "NdArrayNode"}:
            check_array(inner.read(name))


def _nodes(schema: Json) -> Iterator[dict[str, Any]]:
    waiting = [schema]
    while waiting:
        if isinstance(item := waiting.pop(), dict):
            if "__loader__" in item:
                yield item
            waiting += item.values()
        elif isinstance(item, list):
            waiting += item
