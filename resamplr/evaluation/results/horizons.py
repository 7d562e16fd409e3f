"""Scoring forecasts by how far ahead they are."""

from dataclasses import replace

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.data.frames import FrameT
from resamplr.core.errors import ArgumentError
from resamplr.evaluation.results.base import Results
from resamplr.evaluation.results.ledger import FEWEST_ROWS, Entry, Ledger
from resamplr.evaluation.results.scores import score_splits
from resamplr.scoring.prediction import Block
from resamplr.splits.clock import period_numbers
from resamplr.splits.rset import Rset


def by_horizon(results: Results[FrameT]) -> Results[FrameT]:
    """The same predictions, with each split cut into one for each `horizon`."""
    rset, times = results.rset, _times(results.rset)
    origins, ahead = np.empty(len(rset)), []
    for k, (fitted, held_out) in enumerate(rset.plan.sides(np.arange(len(rset)))):
        origins[k] = times[fitted].max()
        ahead.append(times[held_out] - origins[k])
    horizons = np.unique(every := np.concatenate(ahead))
    if not len(horizons) or horizons[0] <= 0 or not results.ledger.separable:
        raise ArgumentError(
            'by="horizon" needs forecasts of rows that come after all those fitted on.\n'
            "Split with sliding_period(), rolling_origin(), panel_cv() or initial_time_split()."
        )
    owners = np.repeat(np.arange(len(rset)), [len(own) for own in ahead])
    keys = owners * len(horizons) + horizons.searchsorted(every)
    cells, sizes = np.unique(keys, return_counts=True)
    splits, steps = np.divmod(cells, len(horizons))
    pooled = len(rset) > 1 and bool(np.median(sizes) < FEWEST_ROWS)
    ledger = Ledger(len(cells), len(results.metrics), pooled=pooled, separable=True, saved=True)
    ledger.grow(len(results.candidates))
    for c in range(len(results.candidates)):
        for block in results.blocks(c):
            owners = block.owners.astype(np.int64)
            own = horizons.searchsorted(times[block.prediction.rows] - origins[owners])
            places = cells.searchsorted(owners * len(horizons) + own)
            order = np.argsort(places, kind="stable")
            used, starts = np.unique(places[order], return_index=True)
            cut = Block(used, np.append(starts, len(order)), block.prediction.part(order))
            if len(used):
                scores = None if pooled else score_splits(results.metrics, cut)[0]
                ledger.record(Entry(c, cut, scores, ()))
    for (c, split), choice in results.ledger.choices.items():
        ledger.choices |= {(c, cell): choice for cell in np.flatnonzero(splits == split).tolist()}
    labels = {name: values[splits] for name, values in results.split_labels.items()}
    labels["horizon"] = (horizons if (horizons % 1).any() else horizons.astype(np.int64))[steps]
    return replace(results, rset=rset[splits], ledger=ledger, split_labels=labels)


def _times(rset: Rset) -> Floats:
    """Each row's time, in the units in which the scheme counts its `assess_stop`."""
    made, index = rset.outer or rset, rset.ties.index
    if index is None:
        return np.arange(rset.table.n)
    column, given = rset.table.column(index), made.arguments
    if made.scheme == "sliding_index":
        return column.values
    return period_numbers(column, given.get("period"), given.get("every", 1), given.get("origin"))
