"""Split, fit, score and get a tidy frame: rsample and tidymodels for Python."""

from importlib import import_module as _import
from types import ModuleType as _Module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

# A subpackage gathers the `__all__` of its modules, and loads when one of those is first used.
_GRAMMAR = (
    "core",
    "splits",
    "formula",
    "scoring",
    "post",
    "models",
    "workflows",
    "evaluation",
    "recipes",
    "tuning",
    "inference",
    "leakage",
    "explain",
    "contract",
    "storage",
)
_FIELDS = ("datasets", "ena", "extend", "heuristics", "plots", "tensor")


def _public(package: _Module) -> list[str]:
    names = vars(package).items()
    return [name for name, value in names if name[0] != "_" and not isinstance(value, _Module)]


if TYPE_CHECKING:
    from resamplr import datasets as datasets
    from resamplr import ena as ena
    from resamplr import extend as extend
    from resamplr import heuristics as heuristics
    from resamplr import plots as plots
    from resamplr import tensor as tensor
    from resamplr.contract import *
    from resamplr.core import *
    from resamplr.evaluation import *
    from resamplr.explain import *
    from resamplr.formula import *
    from resamplr.inference import *
    from resamplr.leakage import *
    from resamplr.models import *
    from resamplr.post import *
    from resamplr.recipes import *
    from resamplr.scoring import *
    from resamplr.splits import *
    from resamplr.storage import *
    from resamplr.tuning import *
    from resamplr.workflows import *
else:

    def __getattr__(name: str) -> object:
        if name in _GRAMMAR or name in _FIELDS:
            return _import(f"resamplr.{name}")
        if name == "__all__":
            return __dir__()
        if name.startswith("_"):
            raise AttributeError(f"resamplr has no attribute {name!r}.")
        for package in map(__getattr__, _GRAMMAR):
            if name in _public(package):
                return globals().setdefault(name, getattr(package, name))
        hint = _import("resamplr.core.interface.name_hints").instead_of(name)
        hint = hint or _import("resamplr.core.checks").suggest(name, __dir__())
        raise AttributeError(f"resamplr has no attribute {name!r}. {hint}".strip())

    def __dir__() -> list[str]:
        names = [name for package in map(__getattr__, _GRAMMAR) for name in _public(package)]
        return sorted([*names, *_FIELDS])
