"""Running one job over many items, here or on joblib's workers."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from resamplr.core.checks import is_number, shown
from resamplr.core.errors import ArgumentError
from resamplr.core.limits import LIMITS

Item = TypeVar("Item")
Result = TypeVar("Result")


def check_jobs(n_jobs: Any) -> None:
    """Refuse what is not a number of workers."""
    if n_jobs is not None and not (is_number(n_jobs) and n_jobs % 1 == 0 and n_jobs):
        raise ArgumentError(
            f"`n_jobs` must be a number of workers, or -1 for every core, not {shown(n_jobs)}."
        )


def run_each(
    job: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> Iterator[Result]:
    """`job(item)` for each item, in order. The job carries the data, and a worker gets it once."""
    check_jobs(n_jobs)
    if len(items) < 2 or n_jobs == 1:
        yield from map(job, items)
        return
    import joblib

    workers = min(joblib.effective_n_jobs(n_jobs), len(items))
    if workers == 1:
        yield from map(job, items)
        return
    shares = (
        items[len(items) * k // workers : len(items) * (k + 1) // workers] for k in range(workers)
    )
    calls = (joblib.delayed(_run_share)(job, share, dict(LIMITS)) for share in shares)
    for results in joblib.Parallel(workers, return_as="generator")(calls):
        yield from results


def _run_share(
    job: Callable[[Item], Result], items: Sequence[Item], limits: dict[str, int]
) -> list[Result]:
    LIMITS.update(limits)
    return [job(item) for item in items]
