"""What travels between the caller and a worker besides the job: settings out, and errors back."""

import io
import os
import pickle
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from resamplr.core.errors import ArgumentError, ResamplrError
from resamplr.core.limits import LIMITS
from resamplr.core.notes import silenced
from resamplr.core.streams import Stream, set_seed, stream_for
from resamplr.formula.functions.registry import FUNCTIONS, Function, users_functions
from resamplr.models.registry import ENGINES, EngineSpec, users_engines

_PANDAS_GROUPS = ("compute", "future", "mode")  # the options that can change a result


@dataclass(eq=False)
class Settings:
    """What the calling thread has set, here and in other libraries, that a job may need."""

    limits: dict[str, int]
    functions: dict[str, Function]
    engines: dict[tuple[type, str], EngineSpec[Any]]
    numpy: dict[str, Any]
    pandas: dict[str, object]
    sklearn: dict[str, object]
    folder: str | None
    stream: Stream | None
    stream_state: bytes

    @classmethod
    def here(cls, *, same_machine: bool) -> Self:
        """The present settings."""
        stream = _seeded_stream()
        return cls(
            dict(LIMITS),
            users_functions(),
            users_engines(),
            {**np.geterr(), "call": np.geterrcall()},
            _pandas_options(),
            _sklearn_changes(),
            os.getcwd() if same_machine else None,  # workers outlive the call that started them
            stream,
            _state(stream),
        )

    def stream_moved(self) -> bool:
        """Whether anything in this process has since drawn from the stream of `set_seed`."""
        return _state(self.stream) != self.stream_state

    @contextmanager
    def applied(self) -> Iterator[None]:
        """A worker's context for one item."""
        LIMITS.update(self.limits)
        FUNCTIONS.update(self.functions)
        ENGINES.update(self.engines)
        if self.folder:
            os.chdir(self.folder)
        with ExitStack() as stack:
            stack.enter_context(np.errstate(**self.numpy))
            stack.callback(set_seed, _seeded_stream())  # type: ignore[arg-type]
            set_seed(self.stream)  # type: ignore[arg-type]
            if self.pandas:
                import pandas as pd

                own = _pandas_options()
                if other := {k: v for k, v in self.pandas.items() if own.get(k, v) != v}:
                    stack.enter_context(pd.option_context(other))
            if self.sklearn:
                import sklearn

                stack.enter_context(sklearn.config_context(**self.sklearn))
            yield


def _seeded_stream() -> Stream | None:
    stream = stream_for(None)
    return stream if stream is stream_for(None) else None


def _state(stream: Stream | None) -> bytes:
    """The stream's next draws, which tell its place."""
    return stream.mark().resume().generator.bytes(16) if stream else b""


def _pandas_options() -> dict[str, object]:
    if not (pd := sys.modules.get("pandas")):
        return {}
    names = [f"{g}.{name}" for g in _PANDAS_GROUPS for name in dir(getattr(pd.options, g))]
    with silenced():  # some are deprecated
        return {name: pd.get_option(name) for name in names}


def _sklearn_changes() -> dict[str, object]:
    """Only what differs from the defaults, so that workers need not import it for nothing."""
    if not (sklearn := sys.modules.get("sklearn")):
        return {}
    with ThreadPoolExecutor(1) as fresh:  # a new thread starts from the defaults
        defaults = fresh.submit(sklearn.get_config).result()
    return {name: value for name, value in sklearn.get_config().items() if value != defaults[name]}


def pack(value: object, what: str) -> bytes:
    """`value` pickled for another process, with each error in it made `sendable`."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, part: object) -> object:
            if isinstance(part, BaseException):
                cause = None if part.__cause__ is part else part.__cause__
                return _with_cause, (sendable(part), cause)
            return super().reducer_override(part)

    file = io.BytesIO()
    try:
        Pickler(file).dump(value)
    except Exception as error:
        raise ArgumentError(
            f"{what} cannot be sent between processes: {error}.\n"
            "Keep open files and connections out of your functions and their results, "
            "or set n_jobs=1."
        ) from error
    return file.getvalue()


@dataclass(frozen=True)
class _Parts:
    """An error in pieces. It unpickles as the error, without a call to its `__init__`."""

    kind: type[BaseException]
    args: tuple[object, ...]
    attributes: dict[str, object]

    def __reduce__(self) -> tuple[Any, ...]:
        return _assemble, (self.kind, self.args, self.attributes)


def _assemble(
    kind: type[BaseException], args: tuple[object, ...], attributes: dict[str, object]
) -> BaseException:
    error = kind.__new__(kind)
    error.args = args
    vars(error).update(attributes)
    return error


def _with_cause(pickled: bytes, cause: BaseException | None) -> BaseException:
    error: BaseException = pickle.loads(pickled)
    error.__cause__ = cause
    return error


def _pickled(value: object) -> bytes | None:
    """The value's pickle, if it has one that can be read back."""
    import cloudpickle

    with suppress(Exception):
        pickle.loads(pickled := cloudpickle.dumps(value))
        return pickled
    return None


def sendable(error: BaseException) -> bytes:
    """A pickle that gives back the error's text and notes, and its type wherever that can be."""
    kind, text = type(error), str(error)
    attributes = {name: value for name, value in vars(error).items() if _pickled(value)}
    for form in error, _Parts(kind, error.args, attributes), _Parts(kind, (text,), attributes):
        with suppress(Exception):
            if (pickled := _pickled(form)) and str(pickle.loads(pickled)) == text:
                return pickled
    notes = {"__notes__": getattr(error, "__notes__", [])}
    return pickle.dumps(_Parts(ResamplrError, (f"{kind.__name__}: {text}",), notes))
