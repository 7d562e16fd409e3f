"""Applying any function to each split."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from resamplr.core.checks import preview, shown, verb
from resamplr.core.data.frames import Frame, FrameT
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.notes import Note, digest, gathering, note
from resamplr.evaluation.flatten import flatten
from resamplr.evaluation.running.interruption import salvaging
from resamplr.evaluation.running.progress import Progress
from resamplr.evaluation.running.workers import run_each
from resamplr.splits.rset import Rset
from resamplr.splits.split import Split

__all__ = ["map_splits"]


@dataclass(frozen=True)
class _Job:
    rset: Rset[Any]
    function: Callable[[Split[Any]], Any]

    def __call__(self, position: int) -> tuple[Any, list[Note]]:
        split = self.rset[position]
        with gathering() as notes:
            try:
                return self.function(split), notes
            except Exception as error:
                error.add_note(f"This happened on the split {' '.join(split.ids.values())}.")
                raise


def apply_to_splits(
    rset: Rset[Any], function: Callable[[Split[Any]], Any], n_jobs: int | None
) -> list[Any]:
    """What `function` returns for each split, with one warning for all that it noted."""
    if not callable(function):
        raise ArgumentError(f"Give a function of a split, not {shown(function)}.")
    results, texts = list[Any](), list[str]()
    with (
        salvaging(lambda: _frame(rset, results)),
        Progress(len(rset)) as progress,
        gathering() as stray,
        closing(run_each(_Job(rset, function), range(len(rset)), n_jobs)) as outcomes,
    ):
        for result, notes in outcomes:
            results.append(result)
            texts += (item.text for item in notes)
            progress.advance(1)
    if texts := texts + [item.text for item in stray]:
        note(f"Some splits left notes.\n{digest(texts)}")
    return results


def _frame(rset: Rset[Any], results: list[Any]) -> Frame:
    columns, splits = flatten(results, name="value")
    if clashes := [name for name in columns if name in rset.labels]:
        raise DataError(f"The function returned {preview(clashes)}, an id's name. Rename it.")
    return rset.table.frame({**rset.id_columns(splits), **columns})


@verb
def map_splits(
    rset: Rset[FrameT], /, function: Callable[[Split[FrameT]], Any], *, n_jobs: int | None = None
) -> FrameT:
    """Call a function on each split and stack the results under the ids. Also ``rset.map``.

    The function returns a number (the column `value`), a dict or a frame. Its errors stop the run.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.penguins(), v=2, seed=1)
    >>> folds.map(lambda split: {"held_out": len(split.assessment())})
          id  held_out
    0  Fold1       172
    1  Fold2       172
    """
    if not isinstance(rset, Rset):
        raise ArgumentError(f"map_splits() needs an rset first, not {shown(rset)}.")
    return _frame(rset, apply_to_splits(rset, function, n_jobs))
