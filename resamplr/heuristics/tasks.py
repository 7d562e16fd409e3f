"""The base of the heuristics, and how the runner fits and scores them."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from resamplr import note
from resamplr.extend.arrays import Ints
from resamplr.extend.frames import FrameT
from resamplr.extend.models import Block, Model, Plan, Preprocessor, Source, Task
from resamplr.extend.verbs import Note, Seed
from resamplr.heuristics.cues import Reader, Rows
from resamplr.heuristics.fits import PairFit
from resamplr.heuristics.metrics import PairPrediction, percent_correct
from resamplr.heuristics.pairs.rules import Rule, tally
from resamplr.heuristics.pairs.samples import Samples
from resamplr.heuristics.pairs.solvers import SMALL

_STACK_CELLS = 1 << 18
_MOST_BATCHED_ROWS = 2_048
_SEPARATED = Note(
    "model",
    "warning",
    "Some cues separate the training pairs perfectly, so their logistic weights have no finite "
    "best value.\nThe fit stopped where R's glm() stops; tidy() marks the cues as diverged.",
)


@dataclass(frozen=True, eq=False, repr=False)
class PairModel(Model):
    """A model that says which of two rows is the larger."""

    if TYPE_CHECKING:

        def fit(  # type: ignore[override]
            self, formula: str | Preprocessor, data: FrameT, *, seed: Seed = None
        ) -> PairFit[FrameT]: ...


@dataclass(frozen=True, eq=False, repr=False)
class CueModel(PairModel):
    """A model that answers pairs from their cues. A subclass defines `rule`."""

    label: ClassVar[str] = ""
    needs_every_cue: ClassVar[bool] = False
    stacks: ClassVar[bool] = True

    @abstractmethod
    def rule(self, samples: Samples, names: tuple[str, ...]) -> Rule:
        """Fit to each of some samples, or to one if the model does not take `stacks`."""

    def task(self, source: Source) -> "CueTask":
        return CueTask(source)

    def family(self) -> Hashable:
        return CueModel

    def title(self) -> str:
        return self.label or super().title()


class CueTask(Task):
    """Runs every `CueModel` of a source, so that they share each split's counts."""

    metrics = (percent_correct,)
    pools = False  # a pair is answered by one fit, and each split has its own pairs

    def __init__(self, source: Source) -> None:
        self.reader = Reader(source)
        self._latest: tuple[Ints, Samples] | None = None

    def fit(self, model: CueModel, rows: Ints, seed: int) -> PairFit:
        blueprint, found, samples = self.reader.learn(rows, seed, complete=model.needs_every_cue)
        if len(found.y) == len(rows) and isinstance(self.reader.source.preprocessor, str):
            if self._latest is None or self._latest[0] is not rows:
                self._latest = rows, samples
            samples = self._latest[1]
        rule = model.rule(samples, found.names)
        if len(_separated(rule)):
            note(_SEPARATED.text)
        name, backend, n = self.reader.criterion, self.reader.source.table.backend, len(found.y)
        complete = model.needs_every_cue
        return PairFit(model, blueprint, rule, name, found.names, n, seed, backend, complete)

    def predict(self, fit: PairFit, rows: Ints) -> PairPrediction:
        return fit.prediction(rows, fit.prepare(self.reader.apply(fit.blueprint, rows), True))

    def batch(
        self, models: Sequence[CueModel], plan: Plan, seeds: Ints
    ) -> Iterator[tuple[int, Block]]:
        stacks = plan.n <= _MOST_BATCHED_ROWS and any(model.stacks for model in models)
        if not (stacks and (whole := self.reader.whole())):
            return
        lacks_cue = np.isnan(whole.x).sum(axis=0)
        for splits, train, test in _stacks(plan, whole):
            complete = ~(lacks_cue[train].any(axis=1) | lacks_cue[test].any(axis=1))
            shared: dict[bool, Samples] = {}
            for position, model in enumerate(models):
                fewer = model.needs_every_cue and not complete.all()
                some = complete if fewer else np.ones_like(complete)
                if not model.stacks or not some.any():
                    continue
                if fewer not in shared:
                    x, y = whole.stacked(train[some])
                    shared[fewer] = Samples(x, y, seeds[splits[some]], whole.intercept)
                rule = model.rule(shared[fewer], whole.names)
                name = self.reader.criterion
                yield position, tallied(rule, whole, name, splits[some], test[some])


def tallied(rule: Rule, rows: Rows, criterion: str, splits: Ints, test: Ints) -> Block:
    """The block of some splits, each of which scores on the rows in one row of `test`."""
    x, y = rows.stacked(test)
    prediction = PairPrediction.of(criterion, test, y, *tally(rule, x, y))
    notes = [(split, _SEPARATED) for split in splits[_separated(rule)].tolist()]
    return Block(splits, np.arange(len(splits) + 1) * test.shape[1], prediction, notes)


def _separated(rule: Rule) -> Ints:
    return np.flatnonzero(rule.about.get("diverged", np.zeros((0, 0))).any(axis=1))


def _stacks(plan: Plan, whole: Rows) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Small splits of equal sizes, with their two sides. Any that needs a note is left out."""
    waiting: dict[tuple[int, int], list[tuple[int, Ints, Ints]]] = defaultdict(list)

    def stack(sizes: tuple[int, int]) -> Iterator[tuple[Ints, Ints, Ints]]:
        splits, train, test = map(np.array, zip(*waiting.pop(sizes), strict=True))
        sound = (np.ptp(whole.y[train], axis=1) > 0) & ~np.isnan(whole.y[test]).any(axis=1)
        if sound.any():
            yield splits[sound], train[sound], test[sound]

    for split in range(len(plan)):
        train, test = plan.analysis(split), plan.assessment(split)
        sizes = len(train), len(test)
        if min(sizes) >= 2 and len(train) <= SMALL:
            waiting[sizes].append((split, train, test))
            if len(waiting[sizes]) * max(sizes) * max(len(whole.x), max(sizes) // 8) > _STACK_CELLS:
                yield from stack(sizes)
    for sizes in list(waiting):
        yield from stack(sizes)
