"""How loops are compiled. Importing this module loads Numba.

They work in arrays that NumPy made for them, so they count no references and need no lock.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy"}


def compiled(function: F) -> F:
    """A function for Python to call. Its code is kept on disk until its own file changes."""
    try:
        return cast(F, njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # Numba can write neither beside the source nor in the user's folder
        return cast(F, njit(nogil=True, **_OPTIONS)(function))


def inlined(function: F) -> F:
    """A part of a `compiled` function."""
    return cast(F, register_jitable(forceinline=True, no_cfunc_wrapper=True, **_OPTIONS)(function))
