"""How loops are compiled. Importing this module loads Numba.

They work in arrays that NumPy made for them, so they count no references and need no lock.
"""

import zlib
from pathlib import Path
from typing import cast

from numba import njit
from numba.extending import register_jitable

from resamplr.core.checks import F

_OPTIONS = {"_nrt": False, "error_model": "numpy"}


def compiled(function: F) -> F:
    """A function for Python to call. Its code is kept on disk until its folder's source changes."""
    # By itself, Numba watches only the function's own file, and not those of its parts.
    sources = sorted(Path(function.__code__.co_filename).parent.glob("*.py"))
    function.__qualname__ += f"_{zlib.crc32(b''.join(map(Path.read_bytes, sources))):x}"
    try:
        return cast(F, njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # Numba can write neither beside the source nor in the user's folder
        return cast(F, njit(nogil=True, **_OPTIONS)(function))


def inlined(function: F) -> F:
    """A part of a `compiled` function."""
    return cast(F, register_jitable(forceinline=True, no_cfunc_wrapper=True, **_OPTIONS)(function))
