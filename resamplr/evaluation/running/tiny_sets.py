"""Assessment sets that are too small to score one by one, and what pooling them needs.

Leaving a row out moves the fit away from that row's class. Pooled, the held-out rows of each class
then rank below the others, even for noise. Rank metrics therefore use second fits, whose rows have
the same number of each class in every split. The rows that these leave out also give pairs that one
fit has ranked, which show how much of the shift is left.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from resamplr.core.arrays import Floats, Ints, group_rows
from resamplr.core.notes import gathering
from resamplr.evaluation.results.ledger import FEWEST_ROWS
from resamplr.evaluation.running.jobs import Job
from resamplr.scoring.prediction import Block, Prediction
from resamplr.splits.plans import Derived, Plan

_SAMPLED_SPLITS = 7
_MOST_DROPPED = 2 * FEWEST_ROWS
_ROUNDING_BITS, _SOLVER_BITS = 40, 20  # those that equal fits share, from equal and unequal rows


def has_tiny_sets(plan: Plan, splits: Ints) -> bool:
    """Whether there are several splits, and their median assessment set is tiny."""
    some = splits[:: -(-len(splits) // _SAMPLED_SPLITS)].tolist()
    if len(splits) < 2 or all(len(plan.assessment(i)) >= 8 * FEWEST_ROWS for i in some):
        return False
    sizes = np.array([len(plan.assessment(i)) for i in splits.tolist()])
    return bool(sizes.any() and np.median(sizes[sizes > 0]) < FEWEST_ROWS)


class _Levelled(Derived):
    """Another plan, with more rows held out at random, so that each split lacks as many of a class.

    `classes` holds a code from 1 for each row that can be fitted on, and 0 for the others.
    """

    def __init__(self, plan: Plan, classes: Ints) -> None:
        super().__init__(plan)
        self.classes, self.members = classes, group_rows(classes, int(classes.max()) + 1)
        most = np.max([self._held_out(i) for i in range(len(plan))], axis=0)
        self.lacking = np.minimum(most, np.minimum(np.bincount(classes) // 2, _MOST_DROPPED))

    def _held_out(self, i: int) -> Ints:
        return np.bincount(self.classes[self.plan.assessment(i)], minlength=len(self.members))

    def assessment(self, i: int) -> Ints:
        parts, random = [self.plan.assessment(i)], np.random.default_rng(i)
        owed = self.lacking - self._held_out(i)
        for code in np.flatnonzero(owed[1:] > 0) + 1:
            left = np.setdiff1d(self.members[code], parts[0], assume_unique=True)
            parts.append(random.choice(left, owed[code], replace=False))
        return np.concatenate(parts)

    def counts(self, i: int) -> Ints:
        counts = self.plan.counts(i).copy()
        counts[self.assessment(i)] = 0
        return counts


def whole_prediction(job: Job) -> Prediction | None:
    """The prediction for all rows, for its truth, if the job's pooled rank metrics are shifted."""
    plan, rows = job.rset.plan, job.rset.population()
    if job.scored or not any(metric.ranks for metric in job.metrics):
        return None
    if len(plan.analysis(0)) + len(plan.assessment(0)) == len(rows):
        ((task, _, models),) = job.tasks.of([0])
        with gathering(), suppress(Exception):  # the splits then meet the fault, and report it
            whole = task.predict(task.fit(models[0], rows, 0), rows)
            return whole.part(~whole.missing)
    return None


def levelled_job(job: Job, whole: Prediction | None) -> Job | None:
    """The job of the second fits. Rows that hold several classes, as trials do, have none."""
    if whole is None or whole.truth is None or whole.truth.ndim > 1 or not len(whole.rows):
        return None
    classes = np.zeros(job.rset.plan.n, dtype=np.intp)
    classes[whole.rows] = whole.truth + 1
    return replace(
        job, rset=replace(job.rset, plan=_Levelled(job.rset.plan, classes)), extract=None
    )


def with_level_odds(block: Block, whole: Prediction) -> Block:
    """Without second fits: a "ranking" that undoes each split's change in the classes' totals."""
    if (prob := block.prediction.prob) is None:
        return block
    ranking, total = prob.copy(), _class_totals(whole)
    for k in range(len(block.splits)):
        left = total - _class_totals(block.part(k))
        ranking[slice(*block.bounds[k : k + 2])] *= total / np.where(left > 0, left, total)
    extra = {
        **block.prediction.extra,
        "ranking": _tied(ranking / ranking.sum(1, keepdims=True), _SOLVER_BITS),
    }
    return replace(block, prediction=replace(block.prediction, extra=extra))


def _class_totals(prediction: Prediction) -> Floats:
    truth, _, _, weights = prediction.scorable
    return np.bincount(truth.astype(np.intp), weights, len(prediction.outcome.levels))


def _tied(prob: Floats, bits: int) -> Floats:
    """Rounded, since fits that are equal but for their arithmetic must tie."""
    mantissa, exponent = np.frexp(prob)
    return np.ldexp(np.round(mantissa * 2.0**bits), exponent - bits)


class SecondFits:
    """One candidate's second fits, from which its blocks get what rank metrics use."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.by_split: dict[int, Prediction] = {}
        self.latest: dict[int, Floats] = {}

    def add(self, block: Block) -> None:
        """Take in some second fits."""
        if block.prediction.prob is None:
            return
        prob = _tied(block.prediction.prob, _ROUNDING_BITS)
        block = replace(block, prediction=replace(block.prediction, prob=prob))
        for k, split in enumerate(block.splits.tolist()):
            part = block.part(k)
            part = self.by_split[split] = part.part(~part.missing)
            own = np.isin(part.rows, self.plan.assessment(split))
            self.latest.update(
                zip(part.rows[own].tolist(), np.asarray(part.prob)[own], strict=True)
            )

    def complete(self, block: Block) -> Block:
        """`block`, with the second fits' probabilities as its "ranking", and each row's
        "pair_shift": how much more often it ranks above rows of other classes within one fit than
        when each row has a fit of its own.
        """
        prediction = block.prediction
        if prediction.prob is None:
            return block
        ranking, shift = prediction.prob.copy(), np.zeros(len(prediction.rows))
        splits = block.owners.tolist()
        for k, (split, row) in enumerate(zip(splits, prediction.rows.tolist(), strict=True)):
            second = self.by_split.get(split)
            if second is None or row not in (rows := second.rows.tolist()):
                continue
            assert second.prob is not None and second.truth is not None
            place, codes = rows.index(row), second.truth.astype(np.intp).tolist()
            ranking[k], code = second.prob[place], codes[place]
            gaps = [
                np.sign(ranking[k, code] - prob[code])
                - np.sign(ranking[k, code] - self.latest[other][code])
                for other, other_code, prob in zip(rows, codes, second.prob, strict=True)
                if other_code != code and other in self.latest
            ]
            shift[k] = sum(gaps) / (2 * len(gaps) or 1)
        extra = {**prediction.extra, "ranking": ranking, "pair_shift": shift}
        return replace(block, prediction=replace(prediction, extra=extra))
