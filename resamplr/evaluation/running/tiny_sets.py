"""Assessment sets that are too small to score one by one, and what pooling them needs.

Leaving a row out moves the fit away from that row's class. Pooled, the held-out rows of each class
then rank below the others, even for noise. Rank metrics therefore use second fits, whose rows have
the same number of each class in every split.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from resamplr.core.arrays import Floats, Ints, group_rows
from resamplr.core.errors import ResamplrError
from resamplr.core.notes import gathering
from resamplr.evaluation.running.jobs import Job
from resamplr.scoring.prediction import Block
from resamplr.splits.plans import Plan

FEWEST_ROWS = 5
_SAMPLED_SPLITS = 7
_MOST_DROPPED = 2 * FEWEST_ROWS
_TIE_BITS = 40


def has_tiny_sets(plan: Plan, splits: Ints) -> bool:
    """Whether there are several splits, and their median assessment set is tiny."""
    some = splits[:: -(-len(splits) // _SAMPLED_SPLITS)].tolist()
    if len(splits) < 2 or all(len(plan.assessment(i)) >= 8 * FEWEST_ROWS for i in some):
        return False
    sizes = np.array([len(plan.assessment(i)) for i in splits.tolist()])
    return bool(sizes.any() and np.median(sizes[sizes > 0]) < FEWEST_ROWS)


class Levelled(Plan):
    """Another plan, less some random analysis rows, so that every split lacks as many of a class.

    `classes` holds a code from 1 for each row that can be fitted on, and 0 for the others.
    """

    def __init__(self, plan: Plan, classes: Ints) -> None:
        self.plan, self.classes, self.n, self.part = plan, classes, plan.n, plan.part
        self.members = group_rows(classes, int(classes.max()) + 1)
        most = np.max([self._held_out(i) for i in range(len(plan))], axis=0)
        self.lacking = np.minimum(most, np.minimum(np.bincount(classes) // 2, _MOST_DROPPED))

    def __len__(self) -> int:
        return len(self.plan)

    def _held_out(self, i: int) -> Ints:
        return np.bincount(self.classes[self.plan.assessment(i)], minlength=len(self.members))

    def assessment(self, i: int) -> Ints:
        return self.plan.assessment(i)

    def analysis(self, i: int) -> Ints:
        return np.flatnonzero(self.counts(i))

    def counts(self, i: int) -> Ints:
        counts, random = self.plan.counts(i).copy(), np.random.default_rng(i)
        owed = self.lacking - self._held_out(i)
        for code in np.flatnonzero(owed[1:] > 0) + 1:
            present = self.members[code][counts[self.members[code]] > 0]
            counts[random.choice(present, owed[code], replace=False)] = 0
        return counts


def levelled_job(job: Job) -> Job | None:
    """The job of the second fits, if its pooled rank metrics need them."""
    plan, rows = job.rset.plan, job.rset.population()
    if job.scored or not any(metric.ranks for metric in job.metrics):
        return None
    if len(plan.analysis(0)) + len(plan.assessment(0)) != len(rows):
        return None
    classes = np.zeros(plan.n, dtype=np.intp)
    for task, _, models in job.tasks.of([0]):
        with gathering(), suppress(ResamplrError):
            whole = task.predict(task.fit(models[0], rows, 0), rows)
            if whole.truth is not None and whole.truth.ndim == 1:
                classes[whole.rows] = np.where(whole.missing, 0, whole.truth + 1)
    if not classes.any():
        return None
    return replace(job, rset=replace(job.rset, plan=Levelled(plan, classes)), extract=None)


def with_ranking(block: Block, second: dict[int, Floats | None]) -> Block:
    """`block`, with the probabilities of the second fits by split; where one failed, its own."""
    if (own := block.prediction.prob) is None:
        return block
    ranking = own.copy()
    for k, split in enumerate(block.splits.tolist()):
        rows = slice(*block.bounds[k : k + 2])
        if (prob := second.get(split)) is not None and prob.shape == own[rows].shape:
            ranking[rows] = np.where(np.isnan(prob), own[rows], prob)
    mantissa, exponent = np.frexp(ranking)  # fits that are equal but for rounding must tie
    ranking = np.ldexp(np.round(mantissa * 2.0**_TIE_BITS), exponent - _TIE_BITS)
    extra = {**block.prediction.extra, "ranking": ranking}
    return replace(block, prediction=replace(block.prediction, extra=extra))


def probabilities_by_split(blocks: Sequence[Block]) -> dict[int, Floats | None]:
    """The held-out probabilities of each split of some blocks."""
    return {int(split): b.part(k).prob for b in blocks for k, split in enumerate(b.splits)}
