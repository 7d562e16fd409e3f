"""The arrays in which a run's outcome is kept until a frame is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.notes import Note
from resamplr.scoring.prediction import Block
from resamplr.workflows.stages import Workflow

NO_SPLIT = -1


@dataclass(frozen=True, eq=False)
class Candidate:
    """A workflow to evaluate. Its `labels`, such as tuned values, lead its rows in every result."""

    workflow: Workflow
    labels: dict[str, Any] = field(default_factory=dict)
    config: str = "pre0_mod0_post0"


class Entry(NamedTuple):
    """What became of one candidate on some splits. `block` is None if it failed with `error`."""

    candidate: int
    block: Block | None
    scores: Floats | None
    notes: Sequence[tuple[int, Note]]
    extract: Any = None
    error: Exception | None = None


class Ledger:
    """Scores by candidate, split and metric, with the predictions, notes and extracts."""

    def __init__(self, candidates: int, splits: int, metrics: int) -> None:
        self.scores = np.full((candidates, splits, metrics), np.nan)
        self.fitted = np.zeros((candidates, splits), dtype=bool)
        self.blocks: list[list[Block]] = [[] for _ in range(candidates)]
        self.notes: list[tuple[int, int, Note]] = []
        self.extracts: dict[tuple[int, int], Any] = {}
        self.error: Exception | None = None

    def record(self, entry: Entry, *, extracting: bool = False) -> None:
        """Enter one outcome."""
        self.notes += [(entry.candidate, split, note) for split, note in entry.notes]
        self.error = self.error or entry.error
        if block := entry.block:
            self.blocks[entry.candidate].append(block)
            self.fitted[entry.candidate, block.splits] = True
            if entry.scores is not None:
                self.scores[entry.candidate, block.splits] = entry.scores
            if extracting:
                self.extracts[entry.candidate, int(block.splits[0])] = entry.extract
