"""Running one job over many items: here, on joblib's worker processes, or on a Dask cluster.

The job carries the data. It is pickled once into an array, which joblib maps into its workers'
memory or Dask scatters, and each worker unpickles it once. Starting workers takes a second or two,
so the caller works through the items itself until it is plain that they would pay.
"""

import pickle
import sys
import threading
import time
import traceback
import uuid
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from resamplr.core.arrays import Array
from resamplr.core.checks import is_number, shown
from resamplr.core.errors import ArgumentError, ResamplrError
from resamplr.core.limits import LIMITS
from resamplr.core.threads import blas_for
from resamplr.formula.registry import FUNCTIONS, users_functions

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORTH_STARTING = 1.5  # seconds of work left
_WORTH_WAKING = 0.25  # likewise, when the workers are still there from an earlier call
_IDLE_WORKERS_LAST = 290
_ATTEMPTS = 3
_MOST_TASKS = 1_000

_last_used = -np.inf
_loaded: dict[str, Callable[[Any], Any]] = {}
_one_at_a_time = threading.RLock()


def check_jobs(n_jobs: Any) -> None:
    """Refuse what is not a number of workers."""
    if n_jobs is not None and not (is_number(n_jobs) and n_jobs % 1 == 0 and n_jobs):
        raise ArgumentError(
            f"`n_jobs` must be a number of workers, or -1 for every core, not {shown(n_jobs)}."
        )


def run_each(
    job: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> Generator[Result, None, None]:
    """`job(item)` for each item, in order. `n_jobs` of None follows ``joblib.parallel_config``.

    Closing the generator stops the workers.
    """
    check_jobs(n_jobs)
    # Nobody can have configured joblib without importing it.
    if len(items) < 2 or n_jobs == 1 or (n_jobs is None and "joblib" not in sys.modules):
        return (job(item) for item in items)
    import joblib

    backend, configured = joblib.parallel.get_active_backend()
    on_cluster = hasattr(backend, "client")
    workers = joblib.effective_n_jobs(int(n_jobs or configured or backend.default_n_jobs))
    threaded = getattr(backend, "uses_threads", False)  # but notes need a process each
    if threaded or (workers == 1 and not on_cluster):
        return (job(item) for item in items)
    return _Run(job, items, backend, workers, on_cluster).results()


class _Raised(NamedTuple):
    """The job's own error, as opposed to the loss of a worker."""

    error: Exception


class _Run(Generic[Item, Result]):
    def __init__(
        self,
        job: Callable[[Item], Result],
        items: Sequence[Item],
        backend: Any,
        workers: int,
        on_cluster: bool,
    ) -> None:
        self.job, self.items, self.backend, self.workers, self.on_cluster = (
            job,
            items,
            backend,
            workers,
            on_cluster,
        )
        self.token, self.taken = uuid.uuid4().hex, 0
        self.lock, self.settled = threading.Lock(), threading.Event()
        self.remote: Generator[Any, None, None] | None = None

    def results(self) -> Generator[Result, None, None]:
        try:
            if not self.on_cluster:
                yield from self._locally()
            yield from self._remotely()
        except BaseException:
            self.settled.set()
            with self.lock, suppress(KeyboardInterrupt):
                if self.remote is not None:
                    self.remote.throw(KeyboardInterrupt())  # joblib stops its workers on any error
            raise

    def _locally(self) -> Iterator[Result]:
        threading.Thread(target=self._watch, daemon=True).start()
        with blas_for(0):  # as in the workers
            while True:
                with self.lock:
                    if self.settled.is_set() or self.taken == len(self.items):
                        self.settled.set()
                        return
                    self.taken += 1
                yield self.job(self.items[self.taken - 1])

    def _watch(self) -> None:
        """Hand the remaining items to workers once they promise to take long enough."""
        start = time.monotonic()
        worth = _WORTH_WAKING if start - _last_used < _IDLE_WORKERS_LAST else _WORTH_STARTING
        while not self.settled.wait(0.05):
            with self.lock:
                spent, left = time.monotonic() - start, len(self.items) - self.taken
                if self.settled.is_set() or spent * left < worth * max(self.taken, 1):
                    continue
                self.settled.set()
                with suppress(Exception):  # the caller then tries, and gets the error
                    self.remote = self._dispatch()

    def _remotely(self) -> Iterator[Result]:
        global _last_used
        with self.lock:
            self.settled.set()
        for attempt in range(_ATTEMPTS):
            if self.taken == len(self.items):
                return
            self.remote = self.remote or self._dispatch()
            while True:
                try:
                    result = next(self.remote)
                except StopIteration:
                    _last_used = time.monotonic()
                    return
                except Exception as error:
                    if attempt == _ATTEMPTS - 1:
                        raise ResamplrError(
                            f"The workers failed {_ATTEMPTS} times running: {error}\n"
                            "Run with n_jobs=1, or give them more memory."
                        ) from error
                    self.remote = None
                    break
                if isinstance(result, _Raised):
                    raise result.error
                self.taken += 1
                yield result

    def _dispatch(self) -> Generator[Any, None, None]:
        import cloudpickle
        import joblib

        try:
            payload = np.frombuffer(
                cloudpickle.dumps((dict(LIMITS), users_functions(), self.job)), np.uint8
            )
        except Exception as error:
            raise ArgumentError(
                f"The work cannot be sent to workers: {error}.\n"
                "Keep open files and connections out of your functions, or set n_jobs=1."
            ) from error
        left = self.items[self.taken :]
        if self.on_cluster:
            return _on_cluster(self.backend, self.token, payload, left)
        options = {"return_as": "generator", "max_nbytes": 1 << 14, "pre_dispatch": "3 * n_jobs"}
        parallel = joblib.Parallel(self.workers, backend=self.backend, **options)
        return parallel(joblib.delayed(_run_one)(self.token, payload, item) for item in left)


def _on_cluster(
    backend: Any, token: str, payload: Array, items: Sequence[Any]
) -> Generator[Any, None, None]:
    """By the backend's own client: joblib would wait for ever on a task that Dask has given up."""
    client, step = backend.client, len(items) // _MOST_TASKS + 1
    # With a copy on every worker, losing one loses nothing.
    shared = client.scatter(payload, broadcast=True, hash=False)
    futures = [
        client.submit(
            _run_some,
            token,
            shared,
            pickle.dumps(items[i : i + step]),
            pure=False,
            **backend.submit_kwargs,
        )
        for i in range(0, len(items), step)
    ]
    try:
        for future in futures:
            yield from future.result()
    finally:
        client.cancel(futures)


def _run_some(token: str, payload: Array, items: bytes) -> list[Any]:
    return [_run_one(token, payload, item) for item in pickle.loads(items)]


def _run_one(token: str, payload: Array, item: Any) -> Any:
    with _one_at_a_time:  # a job keeps caches, and Python's warnings belong to the whole process
        try:
            if token not in _loaded:
                _loaded.clear()
                limits, functions, _loaded[token] = pickle.loads(payload.data)
                LIMITS.update(limits)
                FUNCTIONS.update(functions)
            return _loaded[token](item)
        except Exception as error:
            error.add_note("In a worker:\n" + "".join(traceback.format_tb(error.__traceback__, -2)))
            return _Raised(error)
