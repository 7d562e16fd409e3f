"""How loops are compiled. Importing this module loads Numba.

They work in arrays that NumPy made for them, so they count no references and need no lock.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
_EDITION = zlib.crc32(b"".join(path.read_bytes() for path in _SOURCES))


def compiled(function: F) -> F:
    """A function for Python to call. Its code is kept on disk until the kernel's source changes."""
    function.__qualname__ += f"_{_EDITION:x}"  # by itself, Numba watches only the function's file
    try:
        return cast(F, njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # Numba can write neither beside the source nor in the user's folder
        return cast(F, njit(nogil=True, **_OPTIONS)(function))


def inlined(function: F) -> F:
    """A part of a `compiled` function."""
    return cast(F, register_jitable(forceinline=True, no_cfunc_wrapper=True, **_OPTIONS)(function))
