"""Moving parts of one run's ledger into another."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from resamplr.evaluation.ledger import NO_SPLIT, Entry, Ledger
from resamplr.scoring.prediction import Block


def some_candidates(ledger: Ledger, positions: Sequence[int]) -> Ledger:
    """The ledger of the given candidates alone."""
    new = {old: k for k, old in enumerate(positions)}
    part = Ledger(0, *ledger.scores.shape[1:])
    part.scores, part.fitted = ledger.scores[list(new)], ledger.fitted[list(new)]
    part.blocks = [ledger.blocks[old] for old in new]
    part.notes = [(new[c], split, item) for c, split, item in ledger.notes if c in new]
    part.extracts = {(new[c], split): v for (c, split), v in ledger.extracts.items() if c in new}
    return part


def entries_of(
    ledger: Ledger, positions: Sequence[int], splits: Sequence[int]
) -> dict[tuple[int, int], Entry]:
    """Each candidate's outcome on each split, renumbered for a run of which this was a part.

    `positions` and `splits` give the numbers in that run. Notes about no split are left out.
    """
    notes, blocks = defaultdict(list), {}
    for c, k, item in ledger.notes:
        if k != NO_SPLIT:
            notes[c, k].append((splits[k], item))
    for c, own in enumerate(ledger.blocks):
        for block in own:
            for place, k in enumerate(block.splits.tolist()):
                blocks[c, k] = Block.single(splits[k], block.part(place))
    return {
        (positions[c], splits[k]): Entry(
            positions[c],
            blocks.get((c, k)),
            ledger.scores[c, k],
            notes[c, k],
            ledger.extracts.get((c, k)),
        )
        for c, k in np.ndindex(ledger.fitted.shape)
    }
