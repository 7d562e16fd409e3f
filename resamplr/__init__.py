"""Split, fit, score and get a tidy frame: rsample and tidymodels for Python."""

from importlib import import_module as _import
from typing import TYPE_CHECKING

__version__ = "0.1.0"

# Each subpackage lists its public names in `__all__`, and loads when one is first used.
_GRAMMAR = (
    "core",
    "splits",
    "formula",
    "scoring",
    "models",
    "evaluation",
    "recipes",
    "tuning",
    "inference",
)
_FIELDS = ("datasets", "ena", "heuristics", "plots", "tensor")

if TYPE_CHECKING:
    from resamplr import datasets as datasets
    from resamplr import ena as ena
    from resamplr import heuristics as heuristics
    from resamplr import plots as plots
    from resamplr import tensor as tensor
    from resamplr.core import *  # noqa: F403
    from resamplr.evaluation import *  # noqa: F403
    from resamplr.formula import *  # noqa: F403
    from resamplr.inference import *  # noqa: F403
    from resamplr.models import *  # noqa: F403
    from resamplr.recipes import *  # noqa: F403
    from resamplr.scoring import *  # noqa: F403
    from resamplr.splits import *  # noqa: F403
    from resamplr.tuning import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        if name in _GRAMMAR or name in _FIELDS:
            return _import(f"resamplr.{name}")
        if name == "__all__":
            return __dir__()
        if name.startswith("_"):
            raise AttributeError(f"resamplr has no attribute {name!r}.")
        for package in map(__getattr__, _GRAMMAR):
            if name in package.__all__:
                return globals().setdefault(name, getattr(package, name))
        hint = _import("resamplr.core.habits").instead_of(name)
        hint = hint or _import("resamplr.core.checks").suggest(name, __dir__())
        raise AttributeError(f"resamplr has no attribute {name!r}. {hint}".strip())

    def __dir__() -> list[str]:
        names = [name for package in map(__getattr__, _GRAMMAR) for name in package.__all__]
        return sorted([*names, *_FIELDS])
