"""Users' functions and classes, which a file names and the program that loads it must define.

A name is never imported. It is looked for only among what the user registered, gave to `load`, or
wrote in modules that are not installed packages, so a file cannot reach a library's functions.
"""

import inspect
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any

from resamplr.core.errors import StorageError
from resamplr.formula.functions.registry import users_functions
from resamplr.models.base import Model
from resamplr.models.engine import Engine
from resamplr.recipes.declaring import USERS_STEPS


def module_of(code: object) -> str:
    """The module of a function or a class."""
    return getattr(code, "__module__", None) or "builtins"


def is_ours(code: object) -> bool:
    """Whether a function or a class is part of resamplr."""
    return module_of(code).startswith("resamplr.")


@cache
def _installed() -> tuple[Path, ...]:
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    folders += [*site.getsitepackages(), site.getusersitepackages()]
    return tuple(Path(folder).resolve() for folder in folders)


def is_users(code: object) -> bool:
    """Whether a function or a class is written in a script, a notebook or a module beside them."""
    if (module := module_of(code)) == "__main__":
        return True
    file = getattr(sys.modules.get(module), "__file__", None)
    if not file or is_ours(code):
        return False
    path = Path(file).resolve()
    return "site-packages" not in path.parts and not any(map(path.is_relative_to, _installed()))


def _descendants(kind: type) -> Iterator[type]:
    children: list[type] = kind.__subclasses__()
    for child in reversed(children):  # in a notebook, the last definition counts
        yield child
        yield from _descendants(child)


def registered() -> list[Any]:
    """The functions of users' steps and formula functions, and their models and engines."""
    functions = [function.call.args[0] for function in users_functions().values()]  # type: ignore[attr-defined]
    classes = [kind for base in (Model, Engine) for kind in _descendants(base) if not is_ours(kind)]
    return [*USERS_STEPS.values(), *functions, *classes]


def find(module: str, name: str, given: Sequence[object]) -> Any:
    """What this program calls `name`, or None. Of several, that in `module` comes first."""
    written = (vars(sys.modules[m]).get(name) for m in (module, "__main__") if m in sys.modules)
    own = [c for c in written if isinstance(c, type | FunctionType) and is_users(c)]
    for choices in (given, [*registered(), *own]):
        if named := [code for code in choices if getattr(code, "__name__", None) == name]:
            return min(named, key=lambda code: module_of(code) != module)
    return None


def method_of(owner: object, name: str) -> MethodType | None:
    """A public method that the user wrote for a class of their own."""
    function = inspect.getattr_static(type(owner), name, None)
    if isinstance(function, FunctionType) and is_users(function) and not name.startswith("_"):
        return MethodType(function, owner)
    return None


def undefined(name: str, module: str) -> StorageError:
    """The error for a name that `find` does not find."""
    return StorageError(
        f"The fit uses {name[:80]}, from {module[:80]}, which is stored by name only.\n"
        "Define or import it before you call load(). If it comes from an installed package or "
        f"is defined inside a function, pass it too: load(path, using=[{name[:80]}])."
    )


def _inner_code(code: CodeType) -> list[CodeType]:
    """The functions inside one, in order. Comprehensions have code in only some Pythons."""
    found = []
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            is_function = inner.co_name == "<lambda>" or inner.co_name.isidentifier()
            found += [inner] * is_function + _inner_code(inner)
    return found


def maker_of(function: FunctionType) -> tuple[FunctionType, int] | None:
    """The user's function that defined this one, and its position among those it defines."""
    outermost = function.__globals__.get(function.__code__.co_qualname.partition(".")[0])
    for maker in [*registered(), outermost]:
        if isinstance(maker, FunctionType) and maker.__name__.isidentifier():
            inner = _inner_code(inspect.unwrap(maker).__code__)
            if function.__code__ in inner:
                return maker, inner.index(function.__code__)
    return None


def enclosed(function: FunctionType) -> dict[str, object]:
    """The values that a function keeps from the call that defined it."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: cell.cell_contents for name, cell in cells}


def remade(maker: FunctionType, position: int, values: Mapping[str, object]) -> FunctionType:
    """One of the functions that `maker` defines, with the values that it had enclosed."""
    maker = inspect.unwrap(maker)
    inner = _inner_code(maker.__code__)[position:]
    if not inner or set(inner[0].co_freevars) != values.keys():
        raise StorageError(
            f"{maker.__name__}() has changed since the fit was saved: the function that it "
            f"returned then used {', '.join(values)[:200] or 'none of its variables'}.\n"
            "Define it as it was, or fit again."
        )
    cells = tuple(CellType(values[name]) for name in inner[0].co_freevars)
    return FunctionType(inner[0], maker.__globals__, closure=cells)
