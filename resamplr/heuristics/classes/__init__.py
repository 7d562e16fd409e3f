"""Heuristics that put one row in one of two classes: fast-and-frugal trees, and tallying."""

from importlib import import_module
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    if name != "plots":  # which loads plotnine, so only when it is used
        raise AttributeError(name)
    return import_module(f"{__name__}.plots")
