"""A progress bar that appears only when a run is long and someone is watching."""

import sys
import time
from types import TracebackType
from typing import Any, Self

DELAY = 2.0


def is_watched() -> bool:
    """True in a terminal or a live notebook. Quarto and nbconvert run cells that take no input."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if kernel := getattr(shell, "kernel", None):
        return bool(kernel.get_parent().get("content", {}).get("allow_stdin"))
    return bool(sys.stderr and sys.stderr.isatty())


class Progress:
    """Counts finished fits."""

    def __init__(self, total: int) -> None:
        self.total, self.done, self.due = total, 0, time.monotonic() + DELAY
        self.bar: Any = None

    def advance(self, count: int) -> None:
        """Add to the count."""
        self.done += count
        if self.bar is not None:
            self.bar.update(count)
        elif time.monotonic() >= self.due:
            from tqdm import tqdm

            self.bar = tqdm(
                total=self.total,
                initial=self.done,
                unit="fit",
                leave=False,
                disable=not is_watched(),
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self.bar is not None:
            self.bar.close()
