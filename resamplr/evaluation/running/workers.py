"""Running one job over many items: here, on joblib's worker processes, or on a Dask cluster.

The job carries the data. It is pickled once into an array, which joblib maps into its workers'
memory or Dask scatters, and each worker unpickles it once. Starting workers takes a second or two,
so the caller works through the items itself until they would pay, in this call or over several.
"""

import pickle
import sys
import threading
import time
import traceback
import uuid
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import numpy as np

from resamplr.core.arrays import Array
from resamplr.core.checks import is_number, shown
from resamplr.core.errors import ArgumentError, ResamplrError
from resamplr.core.notes import Note, gathering, pass_on
from resamplr.core.threads import blas_for
from resamplr.evaluation.running.sending import Settings, pack

if TYPE_CHECKING:
    from joblib import ParallelBackendBase

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORTH_STARTING = 1.5  # seconds of work left
_WORTH_WAKING = 0.25  # likewise, when the workers are still there from an earlier call
_IDLE_WORKERS_LAST = 290
_ATTEMPTS = 3
_MOST_TASKS = 1_000

_last_used = -np.inf
_done_alone = 0.0  # seconds of earlier calls that workers could have shared
_loaded: dict[str, tuple[Settings, Callable[[Any], object]]] = {}
_one_at_a_time = threading.RLock()
_pool = threading.Lock()  # joblib has one pool, and two runs on it would stop each other


def check_jobs(n_jobs: int | None) -> None:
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
    threaded = getattr(backend, "uses_threads", False)  # but a job keeps caches
    if threaded or (workers == 1 and not on_cluster):
        return (job(item) for item in items)
    return _Run(job, items, backend, workers, on_cluster).results()


class _Reply(NamedTuple):
    """A worker's answer. `error` is the job's own, as opposed to the loss of a worker."""

    result: Any
    notes: list[Note]
    error: Exception | None = None
    drew: bool = False


@dataclass(eq=False)
class _Run(Generic[Item, Result]):
    """One call's items. Those before `taken` are done or begun here; `remote` streams the next."""

    job: Callable[[Item], Result]
    items: Sequence[Item]
    backend: "ParallelBackendBase"
    workers: int
    on_cluster: bool

    def __post_init__(self) -> None:
        import joblib

        self.token, self.taken, self.sent = uuid.uuid4().hex, 0, 0
        self.lock, self.settled = threading.Lock(), threading.Event()
        self.remote: list[Generator[bytes, None, None]] = []
        self.held = ExitStack()
        # These belong to the calling thread, and another may start the workers.
        self.settings = Settings.here(same_machine=not self.on_cluster)
        with joblib.parallel_config() as self.config:
            pass

    def results(self) -> Generator[Result, None, None]:
        try:
            if not self.on_cluster:
                yield from self._locally()
            yield from self._remotely()
        finally:
            self._stop()
            self.held.close()
        # What is left draws from set_seed()'s stream, so each item must wait for the one before.
        yield from (self.job(item) for item in self.items[self.taken :])

    def _stop(self) -> None:
        self.settled.set()
        with self.lock:
            while self.remote:
                with suppress(KeyboardInterrupt):  # joblib stops its workers on any error
                    self.remote.pop().throw(KeyboardInterrupt())
            self.sent = 0

    def _locally(self) -> Iterator[Result]:
        import joblib

        nested, _ = self.backend.get_nested_backend()
        with blas_for(0):  # as in the workers
            threading.Thread(target=self._watch, args=[threading.get_ident()], daemon=True).start()
            while True:
                with self.lock:
                    if self.settled.is_set() or self.taken == len(self.items):
                        self.settled.set()
                        return
                    self.taken += 1
                # Also as in the workers, an estimator's own n_jobs gets threads and not our pool.
                with joblib.parallel_config(nested, n_jobs=None, prefer=None):
                    result = self.job(self.items[self.taken - 1])
                yield result

    def _watch(self, caller: int) -> None:
        """Once the rest promises to take long, start the workers that there is room for."""
        global _done_alone
        start = time.monotonic()
        repaid = start - _last_used < _IDLE_WORKERS_LAST or _done_alone > _WORTH_STARTING
        worth = _WORTH_WAKING if repaid else _WORTH_STARTING
        while not self.settled.wait(0.05):
            with self.lock:
                spent, left = time.monotonic() - start, len(self.items) - self.taken
                due = not self.settled.is_set() and spent * left >= worth * max(self.taken, 1)
                if due and _pool.acquire(blocking=False):
                    self.held.callback(_pool.release)
                    self.settled.set()
                    # The multiprocessing back end forks, which must wait until no job runs here.
                    with suppress(Exception):  # the caller then tries, and gets the error
                        ready = self.backend.supports_return_generator and len(self._payload)
                        if ready and not _uses_pool(caller):
                            self._send(self.taken + self.workers - 1)
        spent = time.monotonic() - start
        _done_alone = 0 if self.sent else _done_alone + spent * (spent > _WORTH_WAKING)

    def _remotely(self) -> Iterator[Result]:
        """The results of the items left, up to the first that draws from the shared stream."""
        global _last_used
        for attempts_left in reversed(range(_ATTEMPTS)):
            if self.settings.stream_moved():
                return
            self._send(len(self.items))
            try:
                for reply in map(pickle.loads, chain(*self.remote)):
                    if reply.drew:
                        return
                    if reply.error is not None:
                        break
                    self.taken, _last_used = self.taken + 1, time.monotonic()
                    pass_on(reply.notes)
                    yield reply.result
                else:
                    return
            except Exception as error:
                if not attempts_left:
                    raise ResamplrError(
                        f"The workers failed {_ATTEMPTS} times running: {error}\n"
                        "Run with n_jobs=1, or give them more memory."
                    ) from error
                self._stop()
            else:
                raise reply.error

    def _send(self, stop: int) -> None:
        """Hand workers the items before `stop` that nobody has."""
        import joblib

        items = self.items[max(self.taken, self.sent) : stop]
        if not len(items):
            return
        token, payload = self.token, self._payload
        if self.on_cluster:
            self.remote.append(_on_cluster(self.backend, token, payload, items))
        else:
            return_as = "generator" if self.backend.supports_return_generator else "list"
            with joblib.parallel_config(max_nbytes=1 << 14), joblib.parallel_config(**self.config):
                # A backend serves one Parallel at a time. The copies share the worker processes.
                parallel = joblib.Parallel(self.workers, copy(self.backend), return_as)
            replies = parallel(joblib.delayed(_run_one)(token, payload, item) for item in items)
            self.remote.append((r for r in replies) if return_as == "list" else replies)
        self.sent = stop

    @cached_property
    def _payload(self) -> Array:
        return np.frombuffer(pack((self.settings, self.job), "The work"), np.uint8)


def _uses_pool(thread: int) -> bool:
    """Whether a job has named joblib's pool itself. Taking it away would hang that job."""
    import joblib

    frames = (frame for frame, _ in traceback.walk_stack(sys._current_frames()[thread]))
    users = (f.f_locals.get("self") for f in frames if f.f_globals is vars(joblib.parallel))
    return any(isinstance(getattr(u, "_backend", None), joblib.parallel.LokyBackend) for u in users)


def _on_cluster(
    backend: "ParallelBackendBase", token: str, payload: Array, items: Sequence[object]
) -> Generator[bytes, None, None]:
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


def _run_some(token: str, payload: Array, items: bytes) -> list[bytes]:
    return [_run_one(token, payload, item) for item in pickle.loads(items)]


def _run_one(token: str, payload: Array, item: object) -> bytes:
    """The pickled `_Reply`. A pool that met a bad pickle itself would break, or wait for ever."""
    with _one_at_a_time:  # a job keeps caches
        try:
            if token not in _loaded:
                _loaded.clear()
                _loaded[token] = pickle.loads(payload.data)
            settings, job = _loaded[token]
            with settings.applied(), gathering() as notes:
                result = job(item)
            return pack(_Reply(result, notes, drew=settings.stream_moved()), "A result")
        except Exception as error:
            error.add_note("In a worker:\n" + "".join(traceback.format_tb(error.__traceback__, -2)))
            return pack(_Reply(None, [], error), "An error")
