"""Notes: what went less than perfectly, gathered so that a call warns once."""

import os
import re
import sys
import threading
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from resamplr.core.errors import ResamplrWarning
from resamplr.core.threads import SharedContext

__all__ = ["note"]

_PACKAGE = str(Path(__file__).parents[1]) + os.sep


class Note(NamedTuple):
    """One remark: where it arose, whether it is a "warning" or an "error", and its text."""

    location: str
    type: str
    text: str


_gatherers: dict[threading.Thread, "gathering"] = {}  # the innermost of each thread


def _gatherer() -> "gathering | None":
    """This thread's, or in one of joblib's threads that of the thread which started it."""
    thread: threading.Thread | None = threading.current_thread()
    while thread and not (found := _gatherers.get(thread)):
        thread = getattr(thread, "_parent", None)
    return found


def note(text: str, *, location: str = "model") -> None:
    """Report something that the user should know, from inside a model, step or metric.

    During resampling the text becomes a row of `collect_notes`; elsewhere it is a warning.

    Examples
    --------
    >>> import warnings
    >>> import resamplr as rs
    >>> with warnings.catch_warnings(record=True, action="always") as seen:
    ...     rs.note("The solver stopped early.")
    >>> print(seen[0].message)
    The solver stopped early.
    """
    pass_on([Note(location, "warning", text)])


def pass_on(notes: list[Note]) -> None:
    """Give notes to the enclosing gatherer, or make them one warning if there is none."""
    if gatherer := _gatherer():
        gatherer.notes += notes
    elif notes:
        warn("\n".join(dict.fromkeys(item.text for item in notes)))


class _ByThread(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _gatherer() is not None


class _Gathered(Warning, metaclass=_ByThread):
    """As a filter's category, it matches any warning on a thread that gathers, and no other."""


@contextmanager
def _warnings_taken_over() -> Iterator[None]:
    show = warnings.showwarning

    def keep(message: Warning | str, category: type[Warning], *args: Any, **kwargs: Any) -> None:
        if not (gatherer := _gatherer()):
            show(message, category, *args, **kwargs)
        elif not issubclass(category, gatherer.ignored):
            gatherer.notes.append(Note("model", "warning", str(message).strip()))

    with warnings.catch_warnings():
        warnings.showwarning = keep
        yield


_takeover = SharedContext(_warnings_taken_over)


class gathering:
    """A context that gathers its thread's notes, and the warnings of any library, in a list.

    Only the outermost touches Python's warnings, so one for each split costs next to nothing.
    """

    ignored: tuple[type[Warning], ...] = (DeprecationWarning, ResourceWarning)

    def __init__(self, *ignored: type[Warning]) -> None:
        self.notes: list[Note] = []
        self.thread = threading.current_thread()
        self.outer = _gatherers.get(self.thread)
        self.ignored = (self.outer or self).ignored + ignored

    def __enter__(self) -> list[Note]:
        if not self.outer:
            _takeover.__enter__()
            warnings.simplefilter("always", _Gathered)
        _gatherers[self.thread] = self
        return self.notes

    def __exit__(self, *_: object) -> None:
        if self.outer:
            _gatherers[self.thread] = self.outer
        else:
            del _gatherers[self.thread]
            _takeover.__exit__()


@contextmanager
def one_warning() -> Iterator[None]:
    """Turn all the notes of a block into one warning, or pass them to an enclosing gatherer."""
    with gathering() as notes:
        yield
    pass_on(notes)


@contextmanager
def silenced(category: type[Warning] = Warning) -> Iterator[None]:
    """Drop a library's warnings of one kind. Unlike `catch_warnings`, it is safe on threads."""
    with gathering(category) as notes:
        yield
    pass_on(notes)


def digest(texts: Iterable[str], most: int = 3) -> str:
    """The commonest texts, one to a line, with how often each arose."""
    counts, examples = Counter[str](), dict[str, str]()
    for text, count in Counter(texts).items():
        line = text.partition("\n")[0]
        kind = re.sub(r"\b\d[\d,]* rows?\b", "", line)
        counts[kind] += count
        examples.setdefault(kind, line)
    lines = [
        f"- {examples[kind]}" + (f" (and {count - 1:,} like it)" if count > 1 else "")
        for kind, count in counts.most_common(most)
    ]
    if len(counts) > most:
        lines.append(f"- and {len(counts) - most} more")
    return "\n".join(lines)


def warn(text: str) -> None:
    """Warn, blaming the user's line rather than one of ours."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and (
        frame.f_code.co_filename.startswith(_PACKAGE)
        or frame.f_globals.get("__name__") == "contextlib"
    ):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, ResamplrWarning, stacklevel=level)
