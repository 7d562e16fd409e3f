"""Compiling loops with Numba, which importing this module loads."""

from resamplr.core.compiling import compiled, inlined

__all__ = ["compiled", "inlined"]
