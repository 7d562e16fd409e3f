"""The one runner: every verb and every field evaluates its models on splits through `evaluate`."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any

from resamplr.core.checks import plural, shown
from resamplr.core.errors import ArgumentError
from resamplr.core.limits import check_limit
from resamplr.core.notes import digest, gathering, note
from resamplr.core.streams import Seed, split_seeds
from resamplr.evaluation.ledger import NO_SPLIT, Candidate, Ledger
from resamplr.evaluation.results import Results, pooled_scores
from resamplr.evaluation.running.interruption import salvaging
from resamplr.evaluation.running.jobs import Job
from resamplr.evaluation.running.progress import Progress
from resamplr.evaluation.running.workers import check_jobs, run_each
from resamplr.splits.rset import Rset


def evaluate(
    candidates: Sequence[Candidate],
    rset: Rset[Any],
    *,
    metrics: Any = None,
    extract: Callable[[Any], Any] | None = None,
    n_jobs: int | None = None,
    seed: Seed = None,
    split_labels: dict[str, Any] | None = None,
) -> Results:
    """Evaluate every candidate on every split, and warn once if anything was noted.

    `split_labels` holds arrays with a value per split; summaries group by them.
    """
    _check(candidates, rset, extract, n_jobs)
    job = Job(candidates, rset, split_seeds(seed, len(rset)), metrics, extract)
    ledger = Ledger(len(candidates), len(rset), len(job.metrics))
    ledger.notes += [(g.positions[0], NO_SPLIT, item) for g in job.groups for item in g.notes]
    results = Results(
        rset,
        tuple(candidates),
        job.metrics,
        ledger,
        split_labels or {},
        default_metrics=metrics is None,
    )
    with salvaging(lambda: results), Progress(ledger.fitted.size) as progress, gathering() as stray:
        for entry in job.batches():
            ledger.record(entry)
            progress.advance(len(entry.block.splits) if entry.block else 0)
        with closing(run_each(job, job.items(ledger.fitted), n_jobs)) as outcomes:
            for entries in outcomes:
                for entry in entries:
                    ledger.record(entry, extracting=extract is not None)
                progress.advance(len(entries))
    ledger.notes += [(0, NO_SPLIT, item) for item in dict.fromkeys(stray)]
    if ledger.error and not ledger.fitted.any():
        raise ledger.error
    for position in range(len(candidates)) if job.pooled else ():
        with gathering() as notes:
            pooled_scores(results, position)
        ledger.notes += [(position, NO_SPLIT, item) for item in notes]
    warn_of(ledger)
    return results


def _check(candidates: Sequence[Candidate], rset: Rset[Any], extract: Any, n_jobs: Any) -> None:
    check_jobs(n_jobs)
    if extract is not None and not callable(extract):
        raise ArgumentError(
            f"`extract` must be a function of a fit, such as rs.tidy, not {shown(extract)}."
        )
    if not len(rset):
        raise ArgumentError("The rset has no splits.")
    held_out = rset.table.n if rset.permuted else len(rset.plan.assessment(0))
    check_limit(
        "cells",
        len(candidates) * len(rset) * max(held_out, 8),
        what="The predictions of this run",
        fix="Use fewer splits or candidates",
    )


def warn_of(ledger: Ledger, tried: int | None = None) -> None:
    """The one summary warning of a call, in which so many fits were `tried` (by default, all)."""
    tried = ledger.fitted.size if tried is None else tried
    if ledger.notes:
        lead = f"The run left {plural(len(ledger.notes), 'note')}"
        if failed := tried - int(ledger.fitted.sum()):
            lead = f"{failed:,} of {tried:,} fits failed"
        note(f"{lead}; see collect_notes().\n{digest(item.text for _, _, item in ledger.notes)}")
