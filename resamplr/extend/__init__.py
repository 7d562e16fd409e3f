"""What a new kind of model may use besides resamplr's public names.

The heuristics, networks and tensors use nothing else. Import a name from here, or from its topic:

- `checks`: refusing bad arguments and data, in the package's words.
- `verbs`: making functions and objects that chain, print, seed and warn as ours do.
- `arrays`: array types and a few kernels.
- `frames`: reading any frame by position, and giving back one of the same type.
- `models`: what a `Model` and its `Task` are made of.
- `running`: evaluating candidates, or any job, over splits and workers.
- `steps`: declaring a recipe step.
- `tails`: percentile intervals and permutation p-values.
- `checking`: `check_model`.
- `plots`: the plots' theme. It loads plotnine, so its names come only from there.
- `compiling`: compiled loops. It loads Numba, so its names too come only from there.
"""

from importlib import import_module as _import
from typing import TYPE_CHECKING

_TOPICS = ("checks", "verbs", "frames", "arrays", "models", "running", "steps", "tails", "checking")

if TYPE_CHECKING:
    from resamplr.extend.arrays import *
    from resamplr.extend.checking import *
    from resamplr.extend.checks import *
    from resamplr.extend.frames import *
    from resamplr.extend.models import *
    from resamplr.extend.running import *
    from resamplr.extend.steps import *
    from resamplr.extend.tails import *
    from resamplr.extend.verbs import *
else:

    def __getattr__(name: str) -> object:
        if name in (*_TOPICS, "plots", "compiling"):
            return _import(f"{__name__}.{name}")
        if name == "__all__":
            return __dir__()
        for topic in () if name.startswith("_") else map(__getattr__, _TOPICS):
            if name in topic.__all__:
                return getattr(topic, name)
        raise AttributeError(f"resamplr.extend has no attribute {name!r}.")

    def __dir__() -> list[str]:
        return sorted(name for topic in map(__getattr__, _TOPICS) for name in topic.__all__)
