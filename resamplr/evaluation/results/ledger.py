"""The arrays in which a run's outcome is kept until a frame is asked for."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from resamplr.core.arrays import Floats, bounds_of
from resamplr.core.notes import Note
from resamplr.scoring.outcomes import Outcome
from resamplr.scoring.prediction import Block, Prediction
from resamplr.workflows.candidates import Candidate

NO_SPLIT = -1
FEWEST_ROWS = 5  # assessment sets whose median is smaller are pooled


class Choice(NamedTuple):
    """What one outer split's search found: the position of the candidate that it chose, if any,
    and the inner mean, count and standard error, each by candidate and metric. The candidates that
    it `proposed` itself come last.
    """

    split: int
    position: int | None
    summaries: Floats
    proposed: tuple[Candidate, ...] = ()


class Entry(NamedTuple):
    """What became of one candidate on some splits. `block` is None if it failed with `error`."""

    candidate: int
    block: Block | None
    scores: Floats | None
    notes: Sequence[tuple[int, Note]]
    extracts: Sequence[object] = ()
    error: Exception | None = None
    choice: Choice | None = None


class Ledger:
    """Scores by candidate, split and metric, with the predictions, notes and extracts.

    It is `pooled` if the splits are scored as one, and `separable` if any of a split's rows can be
    scored without the others. Unless `saved`, predictions go as soon as they are scored.
    `samples` holds one row of each candidate's predictions, which tells what it predicts.
    """

    def __init__(
        self, splits: int, metrics: int, *, pooled: bool, separable: bool, saved: bool
    ) -> None:
        self.pooled, self.separable, self.saved = pooled, separable, saved
        self.scores = np.empty((0, splits, metrics))
        self.fitted = np.empty((0, splits), dtype=bool)
        self.blocks: list[list[Block]] = []
        self.samples: list[Prediction | None] = []
        self.notes: list[tuple[int, int, Note]] = []
        self.extracts: dict[tuple[int, int], object] = {}
        self.choices: dict[tuple[int, int], Choice] = {}
        self._marks, self._marked = np.empty((0, splits, 4)), list[int]()

    def grow(self, count: int) -> None:
        """Make room for more candidates."""
        self.scores, self.fitted, self._marks = (
            np.concatenate([old, np.full((count, *old.shape[1:]), blank)])
            for old, blank in ((self.scores, np.nan), (self.fitted, False), (self._marks, 0.0))
        )
        self.blocks += [[] for _ in range(count)]
        self.samples += [None] * count
        self._marked += [0] * count

    def record(self, entry: Entry) -> None:
        """Enter one outcome."""
        c, block = entry.candidate, entry.block
        self.notes += [(c, split, note) for split, note in entry.notes]
        if entry.choice:
            self.choices[c, entry.choice.split] = entry.choice
        if block is None:
            return
        self.fitted[c, block.splits] = True
        self.samples[c] = self.samples[c] or block.prediction.part(
            np.arange(min(block.bounds[-1], 1))
        )
        if entry.scores is not None:
            self.scores[c, block.splits] = entry.scores
        for split, extracted in zip(block.splits, entry.extracts, strict=False):
            self.extracts[c, int(split)] = extracted
        if self.saved or self.pooled:
            self.blocks[c].append(block)
        else:
            self._marks[c, block.splits] = _marks_of(block)

    def marks(self) -> Floats:
        """By candidate and split, checksums of what was scored: the number of rows, which rows,
        their weights and their truth. They show whether scores compare like with like.
        """
        for c, blocks in enumerate(self.blocks):
            if fresh := blocks[self._marked[c] :]:
                whole = join_blocks(fresh) if self.pooled else None
                for block in [whole] if whole else fresh:
                    self._marks[c, block.splits] = _marks_of(block)
                self._marked[c] = len(blocks)
        return self._marks

    def only(self, positions: Iterable[int]) -> "Ledger":
        """The ledger of the given candidates alone, with arrays of its own."""
        new = {int(old): k for k, old in enumerate(positions)}
        part, kept = copy(self), list(new)
        part.scores, part.fitted = self.scores[kept], self.fitted[kept]
        part._marks, part._marked = self._marks[kept], [self._marked[c] for c in kept]
        part.blocks = [list(self.blocks[c]) for c in kept]
        part.samples = [self.samples[c] for c in kept]
        part.notes = [(new[c], split, item) for c, split, item in self.notes if c in new]
        part.extracts = {(new[c], k): v for (c, k), v in self.extracts.items() if c in new}
        part.choices = {(new[c], k): v for (c, k), v in self.choices.items() if c in new}
        return part

    def adopt(self, candidate: int, other: "Ledger", position: int) -> None:
        """Enter, for a blank candidate, all that a ledger of the same splits and metrics has."""
        own = other.only([position])
        self.scores[candidate], self.fitted[candidate] = own.scores[0], own.fitted[0]
        self._marks[candidate], self.samples[candidate] = own.marks()[0], own.samples[0]
        self.exchange(candidate, own.blocks[0] if self.saved or self.pooled else [])
        self.notes += [(candidate, split, item) for _, split, item in own.notes]
        self.extracts |= {(candidate, split): v for (_, split), v in own.extracts.items()}
        self.choices |= {(candidate, split): v for (_, split), v in own.choices.items()}

    def exchange(self, candidate: int, blocks: list[Block]) -> None:
        """Put other predictions in place of a candidate's."""
        self.blocks[candidate], self._marked[candidate] = blocks, 0


def join_blocks(blocks: Sequence[Block]) -> Block:
    """Several blocks of one candidate as one."""
    if len(blocks) == 1:
        return blocks[0]
    return Block(
        np.concatenate([block.splits for block in blocks]),
        bounds_of(np.concatenate([np.diff(block.bounds) for block in blocks])),
        type(blocks[0].prediction).join([block.prediction for block in blocks]),
    )


def cut_block(block: Block, kept: np.ndarray) -> Block:
    """A block with some of its rows."""
    bounds = bounds_of(block.totals(kept).astype(np.intp))
    return replace(block, bounds=bounds, prediction=block.prediction.part(kept))


def _marks_of(block: Block) -> Floats:
    prediction = block.prediction
    scored = ~prediction.missing
    lots = (prediction.rows.astype(np.int64) * 2_654_435_761 % 1_048_573 + 1.0) * scored
    weights = 1.0 if prediction.weights is None else prediction.weights
    truth = 0.0 if prediction.truth is None else _comparable(prediction.outcome, prediction.truth)
    parts = scored, lots, np.where(scored, lots * weights, 0), np.where(scored, lots * truth, 0)
    return np.column_stack([block.totals(part) for part in parts])


def _comparable(outcome: Outcome, truth: Floats) -> Floats:
    """A number for each row's truth, which does not depend on how classes are typed or ordered."""
    if truth.ndim == 2:
        return truth @ np.arange(1, truth.shape[1] + 1)
    if len(outcome.levels) == 2:
        return truth == outcome.event
    if outcome.levels:
        return np.argsort(np.argsort(outcome.levels))[np.nan_to_num(truth).astype(np.intp)]
    return truth
