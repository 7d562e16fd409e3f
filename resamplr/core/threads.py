"""Settings of the whole process that calls on several threads share, such as BLAS's threads."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from typing import TYPE_CHECKING

from resamplr.core.arrays import BLOCK_ROWS

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

_THREADED_FROM = 2e9
_LONGEST_UNTHREADED_DOT = 10_000  # in OpenBLAS
_limiting = threading.Lock()


class SharedContext:
    """A context that the first thread in enters, and the last one out leaves.

    If each saved and restored the setting for itself, one would restore what another had set.
    """

    def __init__(self, context: Callable[[], AbstractContextManager[object]]) -> None:
        self.context, self.entered, self.users = context, ExitStack(), 0
        self._new_lock()
        if os.name == "posix":  # a fork may copy the lock while another thread holds it
            os.register_at_fork(after_in_child=self._new_lock)

    def _new_lock(self) -> None:
        self.lock = threading.RLock()

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.entered.enter_context(self.context())
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.entered.close()


@cache
def _controller() -> "ThreadpoolController":
    import scipy.linalg  # noqa: F401  SciPy's own BLAS must be loaded to be found
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def blas_for(operations: float) -> Iterator[None]:
    """A context for matrix products of about so many `operations` each.

    It keeps BLAS to one thread where its threads cost more than they give. Only the thread that
    set a limit can lift it, so a call leaves BLAS alone while another thread's has it limited.
    """
    if operations >= _THREADED_FROM or not _limiting.acquire(blocking=False):
        yield
        return
    try:
        with _controller().limit(limits=1, user_api="blas"):
            yield
    finally:
        _limiting.release()


def blas_for_design(rows: int, columns: int) -> AbstractContextManager[None]:
    """`blas_for` the cross-products of a design, which are summed a block of rows at a time."""
    return blas_for(columns**2 * min(rows, BLOCK_ROWS))


def blas_for_vectors(size: int) -> AbstractContextManager[None]:
    """`blas_for` dot products. Once woken, BLAS's threads spin against those of the next fit."""
    return blas_for(size) if size > _LONGEST_UNTHREADED_DOT else nullcontext()
