"""The table of functions that formulas may call. Nothing else can be reached from a formula."""

from collections import ChainMap
from collections.abc import Callable
from dataclasses import dataclass

from resamplr.core.checks import F
from resamplr.formula.functions.values import Value


@dataclass(frozen=True)
class Function:
    """A function of `Value`s.

    One that `learns` depends on which rows it sees, so it sees analysis rows only. It does not
    return its result, but a constant or a `Stage`, which is replayed on new data. `learns` may be a
    test of the arguments; when that fails, the stage is made once from the whole table.
    `keeps_span` says that, beside an intercept, what it learns cannot change least squares' fit.
    """

    call: Callable[..., Value]
    learns: bool | Callable[..., bool] = False
    keeps_span: bool = False


@dataclass(frozen=True, eq=False)
class Stage:
    """What a call settled on: the name of a function, and the plain state to call it with.

    The call's first argument follows the state, or both sides of an operator do. `reach` is the
    range of values that a curve was learned on.
    """

    replay: str
    state: tuple[Value, ...]
    reach: tuple[float, float] | None = None

    def __call__(self, *args: Value) -> Value:
        return REPLAYS[self.replay](*self.state, *args)


BUILT_IN: dict[str, Function] = {}
FUNCTIONS = ChainMap[str, Function]({}, BUILT_IN)
REPLAYS: dict[str, Callable[..., Value]] = {}


def define(
    *names: str, learns: bool | Callable[..., bool] = False, keeps_span: bool = False
) -> Callable[[F], F]:
    """Enter a built-in function in the table."""

    def enter(call: F) -> F:
        BUILT_IN.update(dict.fromkeys(names, Function(call, learns, keeps_span)))
        return call

    return enter


def stage(replay: Callable[..., Value]) -> Callable[..., Stage]:
    """Make a function of some state and a call's argument into one that stores the state."""
    name = f"{replay.__module__.rpartition('.')[2]}.{replay.__name__.lstrip('_')}"
    assert name not in REPLAYS, name
    REPLAYS[name] = replay
    return lambda *state, reach=None: Stage(name, state, reach)


def users_functions() -> dict[str, Function]:
    """What `formula_function` has added, which a worker process does not know."""
    return dict(FUNCTIONS.maps[0])
