"""Notes: what went less than perfectly, gathered so that a call warns once."""

import os
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from resamplr.core.errors import ResamplrWarning

__all__ = ["note"]

_PACKAGE = str(Path(__file__).parents[1]) + os.sep


class Note(NamedTuple):
    """One remark: where it arose, whether it is a "warning" or an "error", and its text."""

    location: str
    type: str
    text: str


_gathered: ContextVar[list[Note] | None] = ContextVar("notes", default=None)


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
    notes = _gathered.get()
    if notes is None:
        warn(text)
    else:
        notes.append(Note(location, "warning", text))


class gathering:
    """A context that gathers notes, and the warnings of any library, in a list.

    Only the outermost takes over Python's warnings, so one for each split costs next to nothing.
    """

    def __enter__(self) -> list[Note]:
        self.notes: list[Note] = []
        self.caught = warnings.catch_warnings(action="always") if _gathered.get() is None else None
        if self.caught:
            self.caught.__enter__()
            warnings.simplefilter("ignore", DeprecationWarning)
            warnings.simplefilter("ignore", ResourceWarning)
            warnings.showwarning = self._keep
        self.token = _gathered.set(self.notes)
        return self.notes

    def __exit__(self, *_: object) -> None:
        _gathered.reset(self.token)
        if self.caught:
            self.caught.__exit__(None, None, None)

    def _keep(self, message: Any, *_: Any, **__: Any) -> None:
        notes = _gathered.get()  # None in a library's own thread
        (self.notes if notes is None else notes).append(
            Note("model", "warning", str(message).strip())
        )


@contextmanager
def one_warning() -> Iterator[None]:
    """Turn all the notes of a block into one warning, or pass them to an enclosing gatherer."""
    with gathering() as notes:
        yield
    outer = _gathered.get()
    if outer is not None:
        outer.extend(notes)
    elif notes:
        warn("\n".join(dict.fromkeys(item.text for item in notes)))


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
